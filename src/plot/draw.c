/* draw.c - see draw.h. */
#include "base/base.h"
#include "base/owned.h"
#include "lang/analysis.h"
#include <barn/draw.h>
#include <float.h>
#include <internal/run.h>
#include <math.h>

enum { DEFAULT_BINS = 100, MOST_CHOSEN_BINS = 70, MOST_CHOSEN_MAP_BINS = 40 };

/* Of the finite values. low > high while there is none. */
typedef struct {
    double low, high;
    bool has_fractions;
} extent;

static barn_analysis *new_analysis(const barn_draw_options *draw, const barn_binning *binning, barn_error *err) {
    g_autoptr(barn_analysis) analysis = barn_analysis_draw(draw->expression, draw->where, binning, err);
    if (!analysis || (draw->weight && !analysis_set_draw_weight(analysis, draw->weight, err))) return NULL;
    for (const char *const *cut = draw->cuts; cut && *cut; cut++)
        if (!barn_analysis_where(analysis, *cut, err)) return NULL;
    barn_analysis_set_seed(analysis, draw->seed);
    return g_steal_pointer(&analysis);
}

static void join_extents(extent *into, extent from) {
    *into = (extent){MIN(into->low, from.low), MAX(into->high, from.high), into->has_fractions || from.has_fractions};
}

static void clear_extents(extent extents[BARN_MAX_AXES]) {
    for (size_t axis = 0; axis < BARN_MAX_AXES; axis++) extents[axis] = (extent){INFINITY, -INFINITY, false};
}

static extent measure_column(const barn_column *column) {
    extent found = {INFINITY, -INFINITY, false};
    const double *values = column->values;
    size_t begin, end;
    barn_column_span(column, column->depth, &begin, &end);
    for (size_t i = begin; i < end; i++) {
        double value = values[i];
        if (!isfinite(value) || (column->valid && !column->valid[i])) continue;
        found.low = MIN(found.low, value);
        found.high = MAX(found.high, value);
        if (!found.has_fractions) found.has_fractions = value != floor(value);
    }
    return found;
}

static bool measure_batch(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const barn_place *place, const barn_batch *batch,
                          void **product, G_GNUC_UNUSED barn_error *err) {
    extent *extents = *product = g_new(extent, BARN_MAX_AXES);
    clear_extents(extents);
    for (size_t axis = 0; axis < MIN(batch->schema.count, BARN_MAX_AXES); axis++)
        extents[axis] = measure_column(&batch->columns[axis]);
    return true;
}

static void discard_extents(G_GNUC_UNUSED void *context, void *extents) { g_free(extents); }

static void join_ranks(barn_ranks *ranks, extent extents[BARN_MAX_AXES]) {
    for (int rank = 0; rank < barn_ranks_size(ranks); rank++) {
        size_t size = BARN_MAX_AXES * sizeof *extents;
        g_autofree extent *theirs = barn_ranks_broadcast(ranks, rank, extents, &size);
        for (size_t axis = 0; axis < BARN_MAX_AXES; axis++) join_extents(&extents[axis], theirs[axis]);
    }
}

static size_t count_given(const barn_binning *binning) {
    size_t given = 0;
    while (given < BARN_MAX_AXES && (binning->bins[given] || binning->edges[given])) given++;
    return given;
}

static bool has_only_edges(const barn_binning *binning) {
    size_t with_edges = 0;
    while (with_edges < BARN_MAX_AXES && binning->edges[with_edges]) with_edges++;
    return with_edges == count_given(binning);
}

/* Bins for more axes than there are were meant for another expression, unless they are for all. */
static bool check_bins(const barn_binning *binning, size_t axes, barn_error *err) {
    size_t given = count_given(binning);
    return given <= axes || given == BARN_MAX_AXES ||
           barn_fail(err, BARN_ERROR_USAGE, "there are bins for %zu axes, but the expression has %zu", given, axes);
}

static bool measure(barn_dataset *dataset, const barn_draw_options *draw, const barn_run_options *given,
                    extent extents[BARN_MAX_AXES], size_t *axes, barn_error *err) {
    barn_run_options options = given ? *given : (barn_run_options){0};
    options.on_skipped = NULL; /* the second pass tells of them */
    g_autoptr(barn_analysis) analysis = new_analysis(draw, &draw->binning, err);
    barn_scan_options how = {.prepare = measure_batch, .discard = discard_extents};
    g_autoptr(barn_scan) scan = analysis ? barn_scan_open(analysis, dataset, &how, &options, err) : NULL;
    if (!scan) return false;
    *axes = MIN(barn_scan_schema(scan)->schema.count, BARN_MAX_AXES);
    if (!check_bins(&draw->binning, *axes, err)) return false;
    clear_extents(extents);
    for (barn_scan_rows rows;;) {
        if (!barn_scan_next(scan, &rows, err)) return false;
        if (!rows.batch) break;
        for (size_t axis = 0; axis < *axes; axis++) join_extents(&extents[axis], ((extent *)rows.product)[axis]);
    }
    g_clear_pointer(&scan, barn_scan_close);
    join_ranks(options.ranks, extents);
    return true;
}

/* count * 10^power, as the double that someone who typed it would get. */
static double decimal(double count, int power) { return power < 0 ? count / pow(10, -power) : count * pow(10, power); }

/* Tries round widths, narrowest first, until `wanted` bins of one (or at most `most`, if that is 0) hold the values. */
static bool choose_round_bins(extent values, uint32_t wanted, uint32_t most, barn_binning *binning, size_t axis) {
    static const int any_count[] = {10, 20, 50, 0}, fixed_count[] = {10, 12, 15, 20, 25, 30, 40, 50, 60, 80, 0};
    uint32_t limit = wanted ? wanted : most;
    int first_power = (int)floor(log10(values.high - values.low) - log10(limit)) - 1;
    for (int power = first_power; power < first_power + 4; power++)
        for (const int *digits = wanted ? fixed_count : any_count; *digits; digits++) {
            double width = decimal(*digits, power), first = floor(values.low / width);
            if (decimal(first * *digits, power) > values.low) first--;
            double needed = floor(values.high / width) + 1 - first;
            if (decimal((first + needed) * *digits, power) <= values.high) needed++;
            if (!(needed >= 1 && needed <= limit)) continue;
            binning->bins[axis] = wanted ? wanted : (uint32_t)needed;
            binning->low[axis] = decimal(first * *digits, power);
            binning->high[axis] = decimal((first + binning->bins[axis]) * *digits, power);
            if (isfinite(binning->high[axis] - binning->low[axis]) && binning->low[axis] <= values.low &&
                binning->high[axis] > values.high)
                return true;
        }
    return false;
}

static void choose_axis(extent values, barn_binning *binning, size_t axis) {
    uint32_t wanted = binning->bins[axis], most = binning->axes > 1 ? MOST_CHOSEN_MAP_BINS : MOST_CHOSEN_BINS;
    if (values.low > values.high) values = (extent){0, 0, false};
    double span = values.high - values.low;
    if (!values.has_fractions && span < (wanted ? wanted : most) && fabs(values.low) < 0x1p50) {
        binning->bins[axis] = wanted ? wanted : (uint32_t)span + 1; /* one for each whole number */
        binning->low[axis] = values.low - 0.5;
        binning->high[axis] = binning->low[axis] + binning->bins[axis];
        return;
    }
    double least_span = MAX(fabs(values.low) * (span ? 1e-9 : 0.1), DBL_MIN * 1e20);
    if (span < least_span) {
        values.low = MAX(values.low - least_span, -DBL_MAX);
        values.high = MIN(values.high + least_span, DBL_MAX);
    }
    if (isfinite(values.high - values.low) && choose_round_bins(values, wanted, most, binning, axis)) return;
    binning->bins[axis] = wanted ? wanted : most;
    binning->low[axis] = values.low;
    binning->high[axis] = nextafter(values.high, DBL_MAX);
}

barn_result *barn_draw(barn_dataset *dataset, const barn_draw_options *draw, const barn_run_options *options,
                       barn_error *err) {
    barn_binning binning = draw->binning;
    if (binning.axes == 0 && has_only_edges(&binning)) binning.axes = count_given(&binning);
    if (binning.axes == 0) {
        extent extents[BARN_MAX_AXES];
        if (!measure(dataset, draw, options, extents, &binning.axes, err)) return NULL;
        for (size_t axis = 0; axis < binning.axes; axis++)
            if (!binning.edges[axis]) choose_axis(extents[axis], &binning, axis);
    }
    for (size_t axis = 0; axis < MIN(binning.axes, BARN_MAX_AXES); axis++)
        if (binning.bins[axis] == 0 && !binning.edges[axis]) binning.bins[axis] = DEFAULT_BINS;
    g_autoptr(barn_analysis) analysis = new_analysis(draw, &binning, err);
    return analysis ? barn_run(analysis, dataset, options, err) : NULL;
}
