/* description.h - what a file of samples says beyond the inputs: roles, and uncertainties.
 *
 * Each sample carries the whole "uncertainties" of its file as JSON, so that parts of a run and runs from different
 * files merge without a rule of their own. An entry is {"rate": UP or [DOWN, UP]}, {"up": NAME, "down": NAME}, or one
 * of "envelope", "replicas", "hessian" and "ignore" with patterns; and it may have "samples" and "keep_total". */
#ifndef BARN_RESULT_DESCRIBED_DESCRIPTION_H
#define BARN_RESULT_DESCRIBED_DESCRIPTION_H

#include "base/json.h"
#include "result/named.h"
#include <internal/processes.h>

/* The extra key under which a result without samples has them. */
#define BARN_UNCERTAINTIES_KEY "uncertainties"

typedef enum { BARN_PAIR, BARN_RATE, BARN_ENVELOPE, BARN_REPLICAS, BARN_HESSIAN, BARN_IGNORED } barn_combination;

/* Fails, and says what to write, unless this is a valid entry. The functions below take only such. */
bool barn_uncertainty_check(const char *name, json_object *entry, barn_error *err);
barn_combination barn_uncertainty_combination(json_object *entry);
void barn_uncertainty_rates(json_object *entry, double *up, double *down);
bool barn_uncertainty_has_variation(const char *name, json_object *entry, const char *variation);
/* `group` may be NULL. Data is left alone by a rate that does not name it. */
bool barn_uncertainty_has_sample(json_object *entry, const char *sample, const char *group, bool is_data);

/* `patterns` is a text or a list of texts, with * and ?. */
bool barn_patterns_match(json_object *patterns, const char *name);

/* What comes before an ending such as _up or Down, or NULL if there is none. The caller frees it. */
char *barn_variation_stem(const char *variation, bool *is_down);

bool barn_sample_is_observed(const barn_sample_info *info, const char *name);
/* Fails if no sample is observed while some data is a background only by a group whose name does not say so. */
bool barn_result_check_observed(const barn_result *result, barn_error *err);

/* Whether the sample `varied` stands in for `sample` under its variation. */
bool barn_sample_replaces(const barn_result *result, const barn_result *varied, const barn_named_entry *sample);

/* Replaces the members of a sample's info that take no part in its scale. */
void barn_sample_set_description(barn_result *sample, const barn_sample_info *info);
void barn_sample_write_description(const barn_sample_info *info, json_object *shown);
/* `info` borrows from `shown`. */
void barn_sample_read_description(barn_sample_info *info, json_object *shown);

#endif
