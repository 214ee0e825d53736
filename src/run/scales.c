/* scales.c - see scales.h. The totals come from a run of an empty analysis, which reads only generator weights. */
#include "run/scales.h"
#include "dataset/totals.h"
#include "lang/sample_uses.h"
#include "run/planner.h"
#include "source/source.h"
#include <barn/result.h>
#include <math.h>

static const barn_constant *scale_of(const barn_sample *sample) {
    for (size_t i = 0; i < sample->constant_count; i++)
        if (g_str_equal(sample->constants[i].key, BARN_SCALE_CONSTANT)) return &sample->constants[i];
    return NULL;
}

static bool lacks_scale(const barn_sample *sample) { return sample && !sample->is_data && !scale_of(sample); }

static const barn_result *result_of(const barn_result *result, const barn_sample *sample) {
    const char *name;
    const barn_result *found;
    for (size_t i = 0; (found = barn_result_sample_at(result, i, &name)); i++)
        if (g_str_equal(name, sample->name)) break;
    return found;
}

/* As barn_result_scale will give it, which depends on the constants that the analysis applies by itself. */
static bool find_scale(barn_planner *planner, barn_dataset *dataset, size_t input, const barn_result *totals,
                       double *scale, barn_error *err) {
    const barn_sample *sample = barn_dataset_sample(dataset, input);
    g_autoptr(barn_source) source = barn_dataset_open(dataset, input, err);
    const barn_plan *plan = source ? barn_planner_get(planner, input, source, err) : NULL;
    if (!plan) return false;
    barn_scaling scaling = barn_sample_scaling(sample, barn_planner_sample_read(planner, plan));
    barn_planner_drop(planner, plan);
    bool is_scaled = barn_ledger_is_scaled(barn_ledger_of(&source->info));
    *scale = is_scaled ? 1 : scaling.factor;
    if (is_scaled || !barn_sample_is_normalised(sample)) return true;
    const barn_result *own = result_of(totals, sample);
    double generated = isnan(scaling.total) ? barn_result_generated(own) : scaling.total;
    if (generated != 0) *scale = sample->cross_section * sample->luminosity * scaling.factor / generated;
    return generated != 0 || barn_result_events(own) == 0 ||
           barn_fail(err, BARN_ERROR_ANALYSIS, "the weights of sample '%s' add up to 0, so event_weight() has no value",
                     sample->name);
}

static void set_scale(barn_dataset *dataset, barn_sample *sample, double scale) {
    barn_constant *constants = barn_arena_new(&dataset->arena, barn_constant, sample->constant_count + 1);
    for (size_t i = 0; i < sample->constant_count; i++) constants[i] = sample->constants[i];
    constants[sample->constant_count++] =
        (barn_constant){.key = BARN_SCALE_CONSTANT, .type = BARN_F64, .number = scale};
    sample->constants = constants;
}

static bool is_skipped(const barn_result *totals, const char *url) {
    const char *skipped;
    for (size_t i = 0; (skipped = barn_result_skipped_at(totals, i, NULL)); i++)
        if (g_str_equal(skipped, url)) return true;
    return false;
}

static bool set_scales(barn_analysis *analysis, barn_dataset *dataset, const barn_result *totals, barn_dataset *copy,
                       barn_error *err) {
    g_autoptr(barn_planner) planner = barn_planner_new(analysis, dataset, BARN_ROWS_KEPT);
    for (size_t i = 0; i < barn_dataset_size(copy); i++) {
        barn_sample *sample = (barn_sample *)barn_dataset_sample(copy, i);
        if (!lacks_scale(sample) || is_skipped(totals, barn_dataset_url(dataset, i))) continue;
        double scale;
        if (!find_scale(planner, dataset, i, totals, &scale, err)) return false;
        set_scale(copy, sample, scale);
    }
    return true;
}

bool barn_find_scales(barn_analysis *analysis, barn_dataset *dataset, const barn_run_options *options,
                      barn_dataset **scaled, barn_error *err) {
    *scaled = NULL;
    size_t size = barn_dataset_size(dataset);
    bool lacks = false;
    for (size_t i = 0; i < size; i++) lacks |= lacks_scale(barn_dataset_sample(dataset, i));
    /* A rank that has compiled nothing has not seen the modules that the text imports. */
    if (barn_ranks_agree(options->ranks, !lacks || !barn_analysis_uses_scale(analysis), &(barn_error){0})) return true;

    barn_run_options whole = *options;
    whole.share = whole.shares = 0;
    whole.on_skipped = NULL;
    whole.profile = NULL;
    g_autoptr(barn_analysis) empty = barn_analysis_new("pass", "the totals", NULL, err);
    g_autoptr(barn_result) totals = empty ? barn_run(empty, dataset, &whole, err) : NULL;
    if (!totals) return false;
    g_autofree size_t *all = g_new(size_t, size + 1);
    for (size_t i = 0; i < size; i++) all[i] = i;
    g_autoptr(barn_dataset) copy = barn_dataset_subset(dataset, all, size);
    if (!barn_ranks_agree(options->ranks, set_scales(analysis, dataset, totals, copy, err), err)) return false;
    *scaled = g_steal_pointer(&copy);
    return true;
}

bool barn_check_scales(const barn_dataset *scaled, const barn_result *result, barn_error *err) {
    for (size_t i = 0; i < barn_dataset_size(scaled); i++) {
        const barn_sample *sample = barn_dataset_sample(scaled, i);
        if (!sample || (i > 0 && sample == barn_dataset_sample(scaled, i - 1))) continue;
        const barn_constant *used = scale_of(sample);
        const barn_result *own = result_of(result, sample);
        if (!used || !own || barn_result_events(own) == 0) continue;
        if (!(fabs(barn_result_scale(own) - used->number) <= 1e-12 * fabs(used->number)))
            return barn_fail(err, BARN_ERROR_ANALYSIS,
                             "the total of sample '%s' is not the one that event_weight() began with, since a file "
                             "was left out or has changed; run again without that file",
                             sample->name);
    }
    return true;
}
