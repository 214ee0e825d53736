/* varied_totals.c - see varied_totals.h. */
#include "run/varied_totals.h"
#include "dataset/described.h"
#include "engine/plan/plan.h"
#include "lang/kept_totals.h"
#include "source/source.h"
#include <math.h>

/* NanoAOD's lists of weights, and the lists of Runs that hold the mean of each item under the generator weight. */
static const char *const stated_lists[][2] = {
    {"LHEScaleWeight", "LHEScaleSumw"}, {"LHEPdfWeight", "LHEPdfSumw"}, {"PSWeight", "PSSumw"}};

typedef struct {
    barn_analysis *analysis;
    barn_dataset *dataset;
    const barn_sample *sample;
    GArray *terms;
} search;

static bool keeps_total(const void *sample, const char *variation) {
    return barn_sample_keeps_total(sample, variation);
}

static barn_plan *compile_for(const search *s, const barn_source *source, barn_error *err) {
    const barn_source_info *info = &source->info;
    barn_plan_options options = {info->table,
                                 info->schema,
                                 s->sample->constants,
                                 s->sample->constant_count,
                                 s->sample->weight_column,
                                 .table_weight = info->has_weight ? &info->weight : NULL,
                                 .kept_totals = &(barn_kept_totals){keeps_total, s->sample, s->terms}};
    g_array_set_size(s->terms, 0);
    return barn_plan_compile(s->analysis, &options, err);
}

/* Runs a plan over the partitions of one ancestor of the source. `ledger` may be NULL. */
static barn_result *run_plan(const barn_plan *plan, barn_source *source, const barn_ledger *ledger, size_t ancestor,
                             barn_error *err) {
    size_t count;
    const size_t *columns = barn_plan_columns(plan, &count);
    g_autoptr(barn_result) result = barn_result_new();
    g_autoptr(barn_executor) executor = barn_executor_new(plan, result, err);
    g_autoptr(barn_reader) reader = executor ? barn_reader_new(source, columns, count, err) : NULL;
    barn_partition partition;
    for (uint64_t index = 0; reader && barn_reader_seek(reader, index, &partition, err); index++) {
        if (!partition.exists) return g_steal_pointer(&result);
        if (barn_ledger_ancestor_at(ledger, index) == ancestor &&
            !barn_executor_run(executor, reader, partition.rows, &(barn_run_hooks){0}, err))
            break;
    }
    return NULL;
}

static double weight_at(const barn_result *result, const char *variation) {
    barn_cut_row row;
    return barn_result_cut_at(result, variation, 0, &row) ? row.weight : NAN;
}

static const barn_weight_term *term_at(const search *s, size_t index) {
    return &g_array_index(s->terms, barn_weight_term, index);
}

/* The sums are in the order of the terms. */
static bool sum_events(const search *s, const barn_plan *plan, barn_source *source, const barn_ledger *ledger,
                       size_t ancestor, double *sums, barn_error *err) {
    g_autoptr(barn_result) result = run_plan(plan, source, ledger, ancestor, err);
    for (guint i = 0; result && i < s->terms->len; i++) {
        const char *variation = term_at(s, i)->variation;
        if (!isfinite(sums[i] = weight_at(result, variation)))
            return barn_fail(err, BARN_ERROR_ANALYSIS, "the weight of '%s' is None or not finite in some event",
                             variation ? variation : "nominal");
    }
    return result != NULL;
}

/* Some productions spell the names with a final _. */
static const char *ending_of(barn_source *runs, const char *name) {
    return barn_source_find(runs, name, &(size_t){0}, NULL) ? "" : "_";
}

static const char *stated_list(const barn_weight_term *term) {
    for (size_t i = 0; i < G_N_ELEMENTS(stated_lists); i++)
        if (g_str_equal(term->list, stated_lists[i][0])) return stated_lists[i][1];
    return NULL;
}

/* An analysis of Runs whose variation tN has the sum of term N, or NULL if a term has no such sum. */
static char *text_for_runs(const search *s, barn_source *runs) {
    const char *total = s->sample->weight_column ? "genEventSumw" : "genEventCount";
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "weight(%s%s * vary(1.0", total, ending_of(runs, total));
    for (guint i = 0; i < s->terms->len; i++) {
        const barn_weight_term *term = term_at(s, i);
        const char *list = term->list ? stated_list(term) : NULL;
        if (!term->is_simple || (term->list && !list)) return NULL;
        if (list)
            g_string_append_printf(text, ", t%u=%s%s[%" PRId64 "]", i, list, ending_of(runs, list), term->item);
        else
            g_string_append_printf(text, ", t%u=1.0", i);
    }
    return g_strconcat(text->str, "))\ncut('all', True)\n", NULL);
}

/* False where Runs does not tell them all. */
static bool sum_runs(const search *s, barn_source *generated, double *sums) {
    barn_error ignored;
    g_autoptr(barn_source) runs = generated->file ? barn_source_open(generated->file, "Runs", &ignored) : NULL;
    g_autofree char *text = runs ? text_for_runs(s, runs) : NULL;
    g_autoptr(barn_analysis) analysis = text ? barn_analysis_new(text, "Runs", NULL, &ignored) : NULL;
    if (!analysis) return false;
    barn_plan_options options = {runs->info.table, .schema = runs->info.schema};
    g_autoptr(barn_plan) plan = barn_plan_compile(analysis, &options, &ignored);
    g_autoptr(barn_result) result = plan ? run_plan(plan, runs, NULL, 0, &ignored) : NULL;
    for (guint i = 0; result && i < s->terms->len; i++) {
        g_autofree char *name = g_strdup_printf("t%u", i);
        if (!isfinite(sums[i] = term_at(s, i)->factor * weight_at(result, name))) return false;
    }
    return result != NULL;
}

static bool sum_ancestor(const search *s, const barn_plan *plan, barn_source *source, const barn_ledger *ledger,
                         size_t index, double *sums, barn_error *err) {
    const barn_ancestor *a = &ledger->ancestors[index];
    const barn_constant *key = barn_sample_key(s->sample, "sum_of_weights");
    const char *weight = s->sample->weight_column;
    bool takes_events = key && g_strcmp0(key->text, "events") == 0;
    bool is_reduced = !takes_events && barn_ancestor_is_reduced(a);
    bool is_stated = weight ? !takes_events && g_str_equal(weight, "genWeight") && isfinite(a->stated_sum) : is_reduced;
    bool is_own = !source->info.origin;
    g_autoptr(barn_source) generated = NULL;
    if (!is_own && (is_reduced || !a->whole) && !(generated = barn_ancestor_open(s->dataset, a, err)))
        return barn_error_prefix(err, "it needs the file that the events were taken from");
    if (is_stated && sum_runs(s, generated ? generated : source, sums)) return true;
    if (is_reduced)
        return barn_fail(err, BARN_ERROR_ANALYSIS,
                         "'%s' has only some of the events that were generated, and its tree Runs does not tell these "
                         "sums. It can for weight(vary(1, NAME=LIST[i])) with LHEScaleWeight, LHEPdfWeight or PSWeight",
                         a->url);
    if (!generated) return sum_events(s, plan, source, ledger, index, sums, err);

    g_autoptr(GArray) terms = g_array_new(false, false, sizeof(barn_weight_term));
    g_autoptr(barn_plan) theirs = compile_for(&(search){s->analysis, s->dataset, s->sample, terms}, generated, err);
    return theirs && sum_events(s, theirs, generated, NULL, 0, sums, err);
}

/* In the form of barn_generated_file's `varied`. */
static char *print_sums(const search *s, const barn_plan *plan, const double *sums) {
    json_object *json = json_object_new_object();
    json_put_number(json, "", sums[0]);
    for (guint i = 0; i < plan->variations->len; i++) json_put_number(json, plan->variations->pdata[i], sums[0]);
    for (guint i = 1; i < s->terms->len; i++) json_put_number(json, term_at(s, i)->variation, sums[i]);
    return barn_json_take_print(json, NULL);
}

static bool find(const search *s, size_t input, barn_source *source, barn_total *total, barn_error *err) {
    g_autoptr(barn_plan) plan = compile_for(s, source, err);
    if (!plan) return false;
    if (plan->variations->len == 0) return true;
    if (source->info.partitions < 0 && barn_dataset_member(s->dataset, input)->source)
        return barn_fail(err, BARN_ERROR_USAGE, "the input can be read only once; save it to a file");
    /* A source from the cache has no file, and a stream is in use. */
    bool serves = source->file && source->info.partitions >= 0;
    g_autoptr(barn_source) own = serves ? barn_source_ref(source) : barn_dataset_open(s->dataset, input, err);
    if (!own) return false;
    g_autofree double *sums = g_new(double, s->terms->len);
    const barn_ledger *ledger = barn_total_ledger(total);
    for (size_t i = 0; i < ledger->count; i++) {
        if (!sum_ancestor(s, plan, own, ledger, i, sums, err)) return false;
        g_autofree char *text = print_sums(s, plan, sums);
        barn_total_set_varied(total, i, text);
    }
    return true;
}

bool barn_find_varied_totals(barn_analysis *analysis, barn_dataset *dataset, size_t input, barn_source *source,
                             barn_total *total, barn_error *err) {
    const barn_sample *sample = barn_dataset_sample(dataset, input);
    if (!barn_sample_keeps_total(sample, NULL)) return true;
    g_autoptr(GArray) terms = g_array_new(false, false, sizeof(barn_weight_term));
    return find(&(search){analysis, dataset, sample, terms}, input, source, total, err) ||
           barn_error_prefix(err, "sample '%s': keep_total", sample->name);
}
