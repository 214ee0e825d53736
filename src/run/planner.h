/* planner.h - the plans of one analysis over a dataset: one for each distinct schema, and for each set of
 * samples that the text cannot tell apart. Any thread may ask. */
#ifndef BARN_RUN_PLANNER_H
#define BARN_RUN_PLANNER_H

#include "dataset/dataset.h"
#include "lang/output_keys.h"
#include <barn/run.h>

typedef struct barn_planner barn_planner;

barn_planner *barn_planner_new(barn_analysis *analysis, const barn_dataset *dataset, barn_row_mode rows);
void barn_planner_free(barn_planner *planner);

/* The plan for an open input. It lasts until it has been dropped as often as it was got or held. */
const barn_plan *barn_planner_get(barn_planner *planner, size_t input, const barn_source *source, barn_error *err);
/* For each constant of the plan's sample, whether the analysis reads it. It lasts as long as the plan. */
const bool *barn_planner_sample_read(barn_planner *planner, const barn_plan *plan);
void barn_planner_hold(barn_planner *planner, const barn_plan *plan);
void barn_planner_drop(barn_planner *planner, const barn_plan *plan);

/* For the cache of outputs. After the first of these, which comes before any plan is got, each plan has keys. */
void barn_planner_make_keys(barn_planner *planner);
const barn_plan_keys *barn_planner_keys(barn_planner *planner, const barn_plan *plan);
/* As barn_planner_get, but for those outputs of the input's whole plan whose keys are `needed`. */
const barn_plan *barn_planner_get_part(barn_planner *planner, size_t input, const barn_source *source,
                                       const barn_plan *whole, const bool *needed, barn_error *err);
void barn_planner_save_keys(barn_planner *planner, size_t input, const barn_source *source, const barn_plan *plan,
                            barn_disk_cache *cache);
/* The keys that the input's plan would have, or NULL. The caller frees them. */
barn_plan_keys *barn_planner_load_keys(barn_planner *planner, size_t input, const barn_source *source,
                                       barn_disk_cache *cache);

/* After a run: warns of the columns that were asked for and that no input has, if this process has seen all inputs. */
void barn_planner_warn(barn_planner *planner, const barn_run_options *options);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_planner, barn_planner_free)

#endif
