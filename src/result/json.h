/* json.h - the format "barn-result/1".
 *
 *   {"format", "events", "cutflow", "histograms", "summaries"?, "variations": {NAME: outputs},
 *    "samples": {NAME: {"events", outputs, "variations", "is_data", "cross_section", "luminosity", "generated",
 * "scale"}}, "skipped": [{"url", "reason", "sample"?}], "inputs": [{"url", "table", "identity", "partitions",
 * "sample"?}], "state": {"cutflow", "histograms", "summaries"?, "variations": {NAME: state}, "generated"?, "samples":
 * {NAME: state}}}
 *
 * The outputs are rounded and scaled, for people and programs. "state" gives, by name, their unscaled sums as words of
 * barn_exact_print, or null where the numbers shown are exact. A variation's state leaves out the outputs that it
 * takes from the nominal result. With samples, the outputs at the top level are their total and are not read back. */
#ifndef BARN_RESULT_JSON_H
#define BARN_RESULT_JSON_H

#include "base/owned.h"
#include "result/state.h"
#include <json.h>

#define BARN_RESULT_FORMAT "barn-result/1"

/* The key of each kind of output, and of each kind of a histogram's sums. */
extern const char *const barn_output_keys[BARN_OUTPUT_KINDS];
extern const char *const barn_sum_keys[BARN_SUM_KINDS];

/* A value that is written as this JSON text, which it takes over. */
json_object *barn_json_take_verbatim(char *text);
json_object *barn_json_number(double value);
/* Bytes that are not UTF-8 are replaced. */
json_object *barn_json_text(const char *text);
/* Frees the value. The caller frees the text. */
char *barn_json_take_print(json_object *json, barn_error *err);
/* JSON's null is refused. */
json_object *barn_json_parse(const char *text, size_t size, barn_error *err);

/* These fail, naming the key, where it is missing or of another type. */
json_object *barn_json_member(json_object *json, const char *key, json_type type, barn_error *err);
bool barn_json_count(json_object *json, const char *key, uint64_t *count, barn_error *err);
bool barn_json_double(json_object *json, const char *key, double *value, barn_error *err);
/* A number, or one of the strings "nan", "inf" and "-inf". */
bool barn_json_to_double(json_object *json, double *value);
/* NULL where the member is missing or of another type. */
json_object *barn_json_optional(json_object *json, const char *key, json_type type);
const char *barn_json_optional_text(json_object *json, const char *key);

/* Fails because a file's numbers are not what its exact sums give. */
bool barn_fail_edited(barn_error *err);

/* The UHI form. If `exact` is not NULL, it is set to the exact sums, or to NULL where the form's numbers are these. */
json_object *barn_histogram_to_uhi(const barn_histogram *histogram, json_object **exact, barn_error *err);
/* Books a histogram and fills it. `exact` may be NULL. The result's scale must be known by now. */
bool barn_result_add_uhi(barn_result *result, const char *variation, const char *name, json_object *uhi,
                         json_object *exact, barn_error *err);

#endif
