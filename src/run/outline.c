/* outline.c - what a run will give, from its plans alone. */
#include "lang/files.h"
#include "run/identity.h"
#include "run/planner.h"
#include <barn/result.h>
#include <math.h>

/* Books the outputs of an input's plan. False if it cannot be opened or compiled. */
static bool outline_input(barn_planner *planner, barn_dataset *dataset, size_t input, barn_result *outline,
                          size_t *kept_columns) {
    barn_error ignored;
    g_autoptr(barn_source) source = barn_dataset_open(dataset, input, &ignored);
    const barn_plan *plan = source ? barn_planner_get(planner, input, source, &ignored) : NULL;
    if (!plan) return false;
    const barn_sample *sample = barn_dataset_sample(dataset, input);
    barn_sample_info unscaled = {.is_data = sample && sample->is_data, .cross_section = NAN, .luminosity = NAN};
    barn_result *target = sample ? barn_result_book_sample(outline, sample->name, &unscaled, &ignored) : outline;
    barn_executor *executor = target ? barn_executor_new(plan, target, &ignored) : NULL;
    bool booked = executor != NULL;
    if (booked) barn_executor_free(executor);
    *kept_columns = MAX(*kept_columns, barn_plan_rows(plan)->schema.count);
    barn_planner_drop(planner, plan);
    return booked;
}

barn_result *barn_run_outline(barn_analysis *analysis, barn_dataset *dataset, const barn_run_options *options,
                              size_t *kept_columns) {
    g_autoptr(barn_planner) planner = barn_planner_new(analysis, dataset, BARN_ROWS_KEPT);
    g_autoptr(barn_result) outline = barn_result_new();
    bool sample_is_done = false, any = false;
    *kept_columns = 0;
    if (barn_analysis_file_choice(analysis) == BARN_FILES_BY_INPUT)
        barn_find_analysis_files(analysis, dataset, options);
    for (size_t i = 0; i < barn_dataset_size(dataset); i++) {
        if (i > 0 && barn_dataset_sample(dataset, i) != barn_dataset_sample(dataset, i - 1)) sample_is_done = false;
        if (sample_is_done) continue;
        sample_is_done = outline_input(planner, dataset, i, outline, kept_columns);
        if (!sample_is_done && !(options && options->skip_bad_files)) return NULL;
        any |= sample_is_done;
    }
    return any ? g_steal_pointer(&outline) : NULL;
}
