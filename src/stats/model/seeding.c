/* seeding.c - greedy k-means++ on a uniform sample of the rows, which one pass in input order draws. */
#include "stats/model/seeding.h"
#include "base/buffer.h"
#include <internal/run.h>
#include <math.h>

enum { SAMPLE_VALUES = 2 << 20, MOST_ROWS = 100000, ROWS_A_CLUSTER = 4 };

typedef struct {
    size_t count; /* of features; in a row they are followed by the weight */
    size_t capacity, rows;
    uint64_t seen;
    barn_buffer values;
    GRand *random;
} sample;

static double *row_at(const sample *s, size_t row) { return (double *)s->values.data + row * (s->count + 1); }

static double value_at(const barn_column *column, size_t row) {
    return column->valid && !column->valid[row] ? NAN : ((const double *)column->values)[row];
}

static bool draw_from(sample *s, const barn_batch *batch, barn_error *err) {
    for (size_t i = 0; i <= s->count; i++)
        if (batch->schema.count != s->count + 1 || batch->columns[i].type != BARN_F64 || batch->columns[i].depth)
            return barn_fail(err, BARN_ERROR_ANALYSIS, "each feature must be one number an event");
    for (size_t row = 0; row < batch->rows; row++) {
        bool complete = value_at(&batch->columns[s->count], row) > 0;
        for (size_t i = 0; i < s->count; i++) complete &= isfinite(value_at(&batch->columns[i], row));
        if (!complete) continue;
        s->seen++;
        uint64_t place = s->rows < s->capacity ? s->rows++ : (uint64_t)(g_rand_double(s->random) * (double)s->seen);
        for (size_t i = 0; place < s->capacity && i <= s->count; i++)
            row_at(s, place)[i] = value_at(&batch->columns[i], row);
    }
    return true;
}

static bool draw(sample *s, barn_dataset *dataset, const model_recipe *recipe, uint64_t seed,
                 const barn_run_options *run, barn_error *err) {
    g_autoptr(GString) text = g_string_new("keep(");
    const char *weight = recipe->weight ? recipe->weight : "1";
    for (size_t i = 0; i <= s->count; i++)
        g_string_append_printf(text, "x%zu=float(\n%s\n), ", i, i < s->count ? recipe->features[i] : weight);
    g_autoptr(barn_analysis) analysis = barn_recipe_analysis(recipe, g_string_append(text, ")")->str, seed, err);
    barn_scan *scan =
        analysis ? barn_scan_open(analysis, dataset, &(barn_scan_options){.gather = true}, run, err) : NULL;
    if (!scan) return false;
    barn_scan_rows rows;
    bool ok = barn_buffer_resize(&s->values, s->capacity * (s->count + 1), sizeof(double), err);
    while (ok && (ok = barn_scan_next(scan, &rows, err)) && rows.batch) ok = draw_from(s, rows.batch, err);
    barn_scan_close(scan);
    return ok;
}

/* A row, with a chance in proportion to its share; `total` is the sum of these. */
static size_t pick(const sample *s, const double *shares, double total) {
    double left = g_rand_double(s->random) * total;
    size_t last = 0;
    for (size_t row = 0; row < s->rows && left >= 0; row++) {
        if (shares[row] > 0) last = row;
        left -= shares[row];
    }
    return last;
}

/* Each row's weighted, squared distance to the nearest centre once `centre` has joined. Returns their sum. */
static double with_centre(const sample *s, const double *centre, const double *before, double *after) {
    double total = 0;
    for (size_t row = 0; row < s->rows; row++) {
        const double *x = row_at(s, row);
        double distance = 0;
        for (size_t i = 0; i < s->count; i++) distance += (x[i] - centre[i]) * (x[i] - centre[i]);
        distance *= x[s->count];
        total += after[row] = before && before[row] < distance ? before[row] : distance;
    }
    return total;
}

static bool choose(const sample *s, size_t clusters, double *centres, barn_error *err) {
    g_autofree double *shares = g_new0(double, s->rows + 1), *trial = g_new(double, s->rows + 1);
    double total = 0;
    for (size_t row = 0; row < s->rows; row++) total += shares[row] = row_at(s, row)[s->count];
    for (size_t k = 0; k < clusters; k++) {
        if (!(total > 0))
            return barn_fail(err, BARN_ERROR_FAILED,
                             "%zu clusters need as many different rows with no missing value, but only %zu were found",
                             clusters, k);
        const double *best = row_at(s, pick(s, shares, total));
        double least = k ? with_centre(s, best, shares, trial) : 0;
        for (int rival = 0; k && rival <= (int)log((double)clusters); rival++) {
            const double *candidate = row_at(s, pick(s, shares, total));
            double sum = with_centre(s, candidate, shares, trial);
            if (sum < least) best = candidate;
            least = fmin(least, sum);
        }
        total = with_centre(s, best, k ? shares : NULL, shares);
        memcpy(centres + k * s->count, best, s->count * sizeof(double));
    }
    return true;
}

bool barn_seed_centres(barn_dataset *dataset, const model_recipe *recipe, const barn_model_options *options,
                       const barn_run_options *run, double *centres, barn_error *err) {
    barn_ranks *ranks = run ? run->ranks : NULL;
    sample s = {.count = g_strv_length(recipe->features),
                .random = g_rand_new_with_seed_array((guint32[]){options->seed, options->seed >> 32}, 2)};
    s.capacity = MAX(MIN(MOST_ROWS, SAMPLE_VALUES / (s.count + 1)), ROWS_A_CLUSTER * options->clusters);
    bool ok = draw(&s, dataset, recipe, options->seed, run, err) &&
              (barn_ranks_rank(ranks) > 0 || choose(&s, options->clusters, centres, err));
    g_rand_free(s.random);
    barn_buffer_clear(&s.values);
    if (!barn_ranks_agree(ranks, ok, err)) return false;
    size_t size = options->clusters * s.count * sizeof(double);
    g_autofree void *chosen = barn_ranks_broadcast(ranks, 0, centres, &size);
    memcpy(centres, chosen, size);
    return true;
}
