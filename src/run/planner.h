/* planner.h - the plans of one analysis over a dataset: one for each sample and distinct schema. Any thread may ask. */
#ifndef BARN_RUN_PLANNER_H
#define BARN_RUN_PLANNER_H

#include "dataset/dataset.h"
#include "engine/engine.h"

typedef struct barn_planner barn_planner;

barn_planner *barn_planner_new(barn_analysis *analysis, const barn_dataset *dataset, barn_row_mode rows);
void barn_planner_free(barn_planner *planner);

/* The plan for an open input. It lasts until it has been dropped as often as it was got or held. */
const barn_plan *barn_planner_get(barn_planner *planner, size_t input, const barn_source *source, barn_error *err);
/* For each constant of the plan's sample, whether the analysis reads it. It lasts as long as the plan. */
const bool *barn_planner_sample_read(barn_planner *planner, const barn_plan *plan);
void barn_planner_hold(barn_planner *planner, const barn_plan *plan);
void barn_planner_drop(barn_planner *planner, const barn_plan *plan);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_planner, barn_planner_free)

#endif
