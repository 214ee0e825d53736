/* origin.c - see origin.h. A sum is kept as doubles that add up to it exactly, so that merging loses nothing. */
#include "store/origin.h"
#include "result/exact.h"
#include "run/columns.h"
#include <math.h>

enum { STEP_ROWS = 1 << 12 };

typedef struct {
    const store_plan *plan;
    GHashTable *skipped;
    GPtrArray *names;
    const char *analysis;
    store_survey *survey;
    pthread_mutex_t lock;
    barn_exact *sums;
} surveyor;

/* A sum is lost to a value that is missing or not finite, or to an input that has no such sum. */
static void lose_if(barn_exact *sum, bool condition) { sum->infinities |= condition ? BARN_EXACT_NAN : 0; }

static const char *analysis_of(const store_collection *collection) {
    return collection ? barn_json_optional_text(json_object_object_get(collection->header->about, "analysis"), "hash")
                      : NULL;
}

static void add_skim(surveyor *s, const barn_origin *origin) {
    s->survey->any_skim = true;
    s->survey->origin.events += origin->events;
    for (guint k = 0; k < s->names->len; k++) {
        bool found = false;
        for (size_t i = 0; i < origin->sum_count; i++) {
            if (!g_str_equal(origin->sum_columns[i], s->names->pdata[k])) continue;
            barn_exact_add(&s->sums[k], 1, &origin->sums[i]);
            found = true;
        }
        lose_if(&s->sums[k], !found);
    }
}

static bool counts_itself(const surveyor *s, const barn_place *place) {
    return !place->source->info.origin &&
           !g_hash_table_contains(s->skipped, barn_dataset_url(s->plan->dataset, place->input));
}

/* An input that lacks a column loses its sum, and the reader then has no slot for it. */
static bool choose(void *context, size_t input, barn_source *source, size_t *columns, size_t *count,
                   barn_error *err G_GNUC_UNUSED) {
    surveyor *s = context;
    *count = 0;
    if (g_hash_table_contains(s->skipped, barn_dataset_url(s->plan->dataset, input))) return true;
    pthread_mutex_lock(&s->lock);
    const store_source *collection = store_source_of(source);
    s->survey->same_analysis &= g_strcmp0(analysis_of(collection ? collection->collection : NULL), s->analysis) == 0;
    if (source->info.origin) add_skim(s, source->info.origin);
    for (guint k = 0; k < s->names->len && !source->info.origin; k++) {
        bool found = barn_source_find(source, s->names->pdata[k], &columns[*count], NULL);
        const barn_field *field = found ? &source->info.schema.fields[columns[*count]] : NULL;
        found = field && g_str_equal(field->name, s->names->pdata[k]) && !field->unreadable && !field->depth &&
                field->type != BARN_STRING;
        *count += found;
        lose_if(&s->sums[k], !found);
    }
    pthread_mutex_unlock(&s->lock);
    return true;
}

static bool sum_column(barn_reader *reader, size_t slot, barn_exact *sum, barn_error *err) {
    double values[STEP_ROWS];
    for (barn_rows run = {0}; (run.count = MIN(STEP_ROWS, reader->partition.rows - run.first));
         run.first += run.count) {
        barn_column column;
        if (!barn_reader_read(reader, slot, &run, &column, err) ||
            !barn_values_widen(column.values, column.type, run.count, values, BARN_F64, err))
            return false;
        lose_if(sum, column.valid && memchr(column.valid, 0, run.count));
        barn_exact_add(sum, run.count, values);
    }
    return true;
}

static bool visit(void *context, const barn_place *place, barn_reader *reader, void **product G_GNUC_UNUSED,
                  barn_error *err) {
    surveyor *s = context;
    if (!counts_itself(s, place)) return true;
    for (size_t slot = 0; slot < reader->column_count; slot++) {
        barn_exact sum = {0};
        guint k = 0;
        g_ptr_array_find_with_equal_func(s->names, place->source->info.schema.fields[reader->columns[slot]].name,
                                         g_str_equal, &k);
        if (!sum_column(reader, slot, &sum, err)) return false;
        pthread_mutex_lock(&s->lock);
        barn_exact_merge(&s->sums[k], &sum);
        pthread_mutex_unlock(&s->lock);
    }
    pthread_mutex_lock(&s->lock);
    s->survey->origin.events += place->partition.rows;
    pthread_mutex_unlock(&s->lock);
    return true;
}

static void add_name(GPtrArray *names, const char *name) {
    if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL)) g_ptr_array_add(names, (char *)name);
}

static bool is_named(const char *const *wanted, const char *name) {
    g_autofree char *plain = g_strdelimit(g_strdup(name), ".:", '_');
    for (; *wanted; wanted++) {
        g_autofree char *other = g_strdelimit(g_strdup(*wanted), ".:", '_');
        if (g_str_equal(plain, other)) return true;
    }
    return false;
}

static void choose_names(const store_plan *plan, GPtrArray *names) {
    static const char *const short_names[] = {"w", "wt", "wgt", "genw", NULL};
    const barn_origin *inherited = plan->parent ? plan->parent->header->origin : NULL;
    for (size_t i = 0; inherited && i < inherited->sum_count; i++) add_name(names, inherited->sum_columns[i]);
    barn_schema schema = store_schema(plan->input);
    for (size_t i = 0; !inherited && i < schema.count; i++) {
        g_autofree char *name = g_ascii_strdown(schema.fields[i].name, -1);
        if (plan->options.weights ? is_named(plan->options.weights, schema.fields[i].name)
                                  : strstr(name, "weight") || g_strv_contains(short_names, name))
            add_name(names, schema.fields[i].name);
    }
}

static bool keep_sums(const surveyor *s, barn_arena *arena, barn_error *err) {
    enum { MAX_PARTS = 41 }; /* each takes 53 of the 2,098 bits that doubles span */
    barn_origin *origin = &s->survey->origin;
    const char **columns = barn_arena_new(arena, const char *, s->names->len *MAX_PARTS + 1);
    double *sums = barn_arena_new(arena, double, s->names->len *MAX_PARTS + 1);
    for (guint k = 0; k < s->names->len; k++) {
        barn_exact rest = s->sums[k];
        for (bool more = isfinite(barn_exact_round(&rest, NULL)); more; origin->sum_count++) {
            more = false;
            columns[origin->sum_count] = s->names->pdata[k];
            sums[origin->sum_count] = barn_exact_round(&rest, &more);
            barn_exact_add(&rest, 1, &(double){-sums[origin->sum_count]});
        }
    }
    origin->sum_columns = columns;
    origin->sums = sums;
    for (const char *const *wanted = s->plan->options.weights; wanted && *wanted; wanted++)
        if (!is_named(columns, *wanted))
            return barn_fail(err, BARN_ERROR_NOT_FOUND,
                             "cannot sum the weights '%s': each input needs one finite number an event under that "
                             "name or, if it is a skim, must have recorded the sum",
                             *wanted);
    return true;
}

bool store_survey_inputs(const store_plan *plan, GHashTable *skipped, unsigned threads, barn_arena *arena,
                         store_survey *survey, barn_error *err) {
    *survey = (store_survey){.same_analysis = true};
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    choose_names(plan, names);
    g_autofree barn_exact *sums = g_new0(barn_exact, names->len);
    surveyor s = {plan, skipped, names, analysis_of(plan->parent), survey, PTHREAD_MUTEX_INITIALIZER, sums};
    barn_run_options options = {.threads = threads, .skip_bad_files = g_hash_table_size(skipped) > 0};
    return barn_visit(plan->dataset, &(barn_visitor){&s, choose, visit, NULL, NULL}, &options, err) &&
           keep_sums(&s, arena, err);
}
