/* json.h - the format "barn-result/1".
 *
 *   outputs  "cutflow", "histograms", "summaries"?
 *   cutflow  [{"name", "events", "weight", "region"?}]
 *   result   {"format", "events", outputs, "variations": {NAME: {outputs}}, "samples": {NAME: sample},
 *             "skipped": [{"url", "reason", "sample"?}],
 *             "inputs": [{"url", "table", "identity", "partitions", "sample"?}],
 *             "state": state}
 *   sample   {"events", outputs, "variations", "is_data", "cross_section", "luminosity", "generated", "scale",
 *             "generated_events"?, "factor"?, "sum_of_weights"?, "label"?, "group"?, "color"?, "order"?,
 *             "is_signal"?, "variation_of"?, "variation"?, "uncertainties"?}
 *   state    {outputs, "variations": {NAME: state}, "generated"?, "samples": {NAME: state},
 *             "ledger"?: {KEY: {"url", "via"?, "events", "sum", "varied"?}}}
 *
 * The outputs are rounded and scaled, for people and programs. "state" gives, by name, their unscaled sums as words of
 * barn_exact_print, or null where the numbers shown are exact. A variation's state leaves out the outputs that it
 * takes from the nominal result. With samples, the outputs at the top level are their total and are not read back. */
#ifndef BARN_RESULT_JSON_H
#define BARN_RESULT_JSON_H

#include "result/archive.h"
#include "result/histogram/axis.h"
#include "result/json_stream.h"
#include "result/state.h"

#define BARN_RESULT_FORMAT "barn-result/1"

/* The key of each kind of output, and of each kind of a histogram's sums. */
extern const char *const barn_output_keys[BARN_OUTPUT_KINDS];
extern const char *const barn_sum_keys[BARN_SUM_KINDS];

/* Fails because a file's numbers are not what its exact sums give. */
bool barn_fail_edited(barn_error *err);

/* The JSON with no outputs and no variations. The caller frees the text. */
char *barn_result_print_outline(const barn_result *result, barn_error *err);
barn_result *barn_result_part_from_json(const char *text, size_t size, const barn_result_choice *choice,
                                        barn_error *err);
/* The JSON of a result, in which each chosen histogram and its exact sums are stood in for by their place in the text.
 */
json_object *barn_json_skeleton(const char *text, size_t size, const barn_result_choice *choice, barn_error *err);
/* Parses what such a place stands for. */
json_object *barn_json_flesh(const char *text, size_t size, json_object *place, barn_error *err);
bool barn_result_add_summary_json(barn_result *result, const char *variation, const char *name, json_object *json,
                                  barn_error *err);

/* Reads what barn_histogram_print_axes gives, from the object that has those members. */
bool barn_uhi_read_shape(json_object *uhi, barn_storage *storage, barn_axes *out, size_t *count, barn_error *err);
/* Books a histogram that has just these labels. */
barn_histogram *barn_result_book_read(barn_result *result, const char *variation, const char *name,
                                      barn_storage storage, const barn_axis_spec *axes, size_t count, barn_error *err);
/* The members of UHI's object that give the axes, and what the cells hold. The caller frees the text. */
char *barn_histogram_print_axes(const barn_histogram *histogram, barn_error *err);
/* Whether that text is the same for both. */
bool barn_histogram_same_axes(const barn_histogram *a, const barn_histogram *b);
/* Writes the UHI form, with that text of its axes, and tells whether its numbers are the exact sums. */
bool barn_histogram_write_uhi(barn_json_stream *out, const char *key, const barn_histogram *histogram, const char *axes,
                              bool *is_exact, barn_error *err);
void barn_histogram_write_exact(barn_json_stream *out, const char *key, const barn_histogram *histogram);
/* Books a histogram and fills it. `exact` may be NULL. The result's scale must be known by now. */
bool barn_result_add_uhi(barn_result *result, const char *variation, const char *name, json_object *uhi,
                         json_object *exact, barn_error *err);

#endif
