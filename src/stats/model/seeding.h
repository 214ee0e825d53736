/* seeding.h - the centres from which k-means starts. */
#ifndef BARN_STATS_MODEL_SEEDING_H
#define BARN_STATS_MODEL_SEEDING_H

#include "stats/model/features.h"

/* Writes options->clusters centres, which depend on the seed and on the order of the rows alone. */
bool barn_seed_centres(barn_dataset *dataset, const model_recipe *recipe, const barn_model_options *options,
                       const barn_run_options *run, double *centres, barn_error *err);

#endif
