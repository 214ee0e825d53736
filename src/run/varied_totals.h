/* varied_totals.h - the sums of weights before any cut, for the variations of a sample that keep its total. */
#ifndef BARN_RUN_VARIED_TOTALS_H
#define BARN_RUN_VARIED_TOTALS_H

#include "dataset/totals.h"

/* Gives `total` these sums for each file that the input descends from: from its table Runs, or else from its events.
 * It does nothing unless the sample's uncertainties ask for them. */
bool barn_find_varied_totals(barn_analysis *analysis, barn_dataset *dataset, size_t input, barn_source *source,
                             barn_total *total, barn_error *err);

#endif
