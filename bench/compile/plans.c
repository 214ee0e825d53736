/* plans.c - gets the plan for each input of a file of samples, as a run does, and reads no event. Prints the number of
 * histograms that the last plan fills, with those of its variations. */
#include "base/owned.h"
#include "engine/plan/plan.h"
#include "run/planner.h"
#include <stdio.h>

static bool plan_all(const char *text, const char *samples, size_t *histograms, barn_error *err) {
    g_autoptr(barn_analysis) analysis = barn_analysis_load(text, err);
    g_autoptr(barn_dataset) dataset = barn_dataset_new(NULL, NULL);
    if (!analysis || !barn_dataset_add_samples(dataset, samples, err)) return false;
    g_autoptr(barn_planner) planner = barn_planner_new(analysis, dataset, BARN_ROWS_NONE);
    for (size_t input = 0; input < barn_dataset_size(dataset); input++) {
        g_autoptr(barn_source) source = barn_dataset_open(dataset, input, err);
        const barn_plan *plan = source ? barn_planner_get(planner, input, source, err) : NULL;
        if (!plan) return false;
        *histograms = 0;
        for (guint i = 0; i < plan->outputs->len; i++)
            *histograms += ((const output *)plan->outputs->pdata[i])->kind == OUTPUT_HISTOGRAM;
        barn_planner_drop(planner, plan);
    }
    return true;
}

int main(int count, char **arguments) {
    barn_error err = {BARN_ERROR_USAGE, "usage: compile_plans ANALYSIS SAMPLES"};
    size_t histograms = 0;
    if (count == 3 && plan_all(arguments[1], arguments[2], &histograms, &err)) return printf("%zu\n", histograms) < 0;
    fprintf(stderr, "%s\n", err.message);
    return 1;
}
