/* json.h - the format "barn-result/1".
 *
 *   outputs  "cutflow", "histograms", "summaries"?
 *   result   {"format", "events", outputs, "variations": {NAME: {outputs}}, "samples": {NAME: sample},
 *             "skipped": [{"url", "reason", "sample"?}],
 *             "inputs": [{"url", "table", "identity", "partitions", "sample"?}],
 *             "state": state}
 *   sample   {"events", outputs, "variations", "is_data", "cross_section", "luminosity", "generated", "scale",
 *             "generated_events"?, "factor"?, "sum_of_weights"?}
 *   state    {outputs, "variations": {NAME: state}, "generated"?, "samples": {NAME: state},
 *             "ledger"?: {KEY: {"url", "via"?, "events", "sum"}}}
 *
 * The outputs are rounded and scaled, for people and programs. "state" gives, by name, their unscaled sums as words of
 * barn_exact_print, or null where the numbers shown are exact. A variation's state leaves out the outputs that it
 * takes from the nominal result. With samples, the outputs at the top level are their total and are not read back. */
#ifndef BARN_RESULT_JSON_H
#define BARN_RESULT_JSON_H

#include "base/json.h"
#include "result/state.h"

#define BARN_RESULT_FORMAT "barn-result/1"

/* The key of each kind of output, and of each kind of a histogram's sums. */
extern const char *const barn_output_keys[BARN_OUTPUT_KINDS];
extern const char *const barn_sum_keys[BARN_SUM_KINDS];

/* Fails because a file's numbers are not what its exact sums give. */
bool barn_fail_edited(barn_error *err);

/* The UHI form. If `exact` is not NULL, it is set to the exact sums, or to NULL where the form's numbers are these. */
json_object *barn_histogram_to_uhi(const barn_histogram *histogram, json_object **exact, barn_error *err);
/* Books a histogram and fills it. `exact` may be NULL. The result's scale must be known by now. */
bool barn_result_add_uhi(barn_result *result, const char *variation, const char *name, json_object *uhi,
                         json_object *exact, barn_error *err);

#endif
