/* scales.h - the factor that normalises each sample, found before a run for the sake of event_weight(). */
#ifndef BARN_RUN_SCALES_H
#define BARN_RUN_SCALES_H

#include "dataset/dataset.h"

/* Collective. If the analysis, as far as it has been compiled, calls event_weight() and the samples lack their factors,
 * `scaled` gets a copy of the dataset in which they have them, as a constant. Otherwise it gets NULL.
 * The totals are those of the whole dataset, whatever share of it the options name. */
bool barn_find_scales(barn_analysis *analysis, barn_dataset *dataset, const barn_run_options *options,
                      barn_dataset **scaled, barn_error *err);
/* Fails unless the run that gave `result` came to the same factors, as it does not if it left a further file out. */
bool barn_check_scales(const barn_dataset *scaled, const barn_result *result, barn_error *err);

#endif
