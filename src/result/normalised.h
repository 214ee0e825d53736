/* normalised.h - tells a sum of ROOT files in which a sample was normalised more than once.
 *
 * Each part of a sample is scaled to the whole cross-section, so the parts do not add. A ROOT file with such histograms
 * has one more, with a labelled bin of 1 for each normalisation. hadd adds that too. */
#ifndef BARN_RESULT_NORMALISED_H
#define BARN_RESULT_NORMALISED_H

#include "base/json.h"
#include <barn/result.h>

#define BARN_NORMALISED_NAME "barn_normalised"

/* Enters the sample in a result's record, unless its parts add. */
void barn_normalised_note(json_object *record, const barn_result *sample, const char *name);
/* Sets *counts to the histogram for a record, or leaves it NULL if there is nothing to count. The caller frees it. */
bool barn_normalised_count(json_object *record, barn_histogram **counts, barn_error *err);
/* Enters what a file's histogram says in a record. Fails if it has counted a normalisation twice. */
bool barn_normalised_read(const barn_histogram *counts, json_object *record, barn_error *err);

#endif
