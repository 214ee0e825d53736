/* described.h - the keys of a file of samples that plots and cards go by. They travel as a sample's constants. */
#ifndef BARN_DATASET_DESCRIBED_H
#define BARN_DATASET_DESCRIBED_H

#include "base/json.h"
#include "dataset/dataset.h"
#include <yaml.h>

/* The constant that holds the file's uncertainties, as JSON. */
#define BARN_UNCERTAINTIES_CONSTANT "described_uncertainties"

/* It borrows from the sample. */
barn_sample_info barn_sample_info_of(const barn_sample *sample);
/* Sets only those members of the description for which the sample has a key. */
void barn_sample_describe(const barn_sample *sample, barn_sample_info *info);

/* Whether an uncertainty with `keep_total` has that variation of the sample. With NULL: may have any. */
bool barn_sample_keeps_total(const barn_sample *sample, const char *variation);

/* The value of the key `uncertainties`, checked. `path` is for messages. */
json_object *barn_read_uncertainties(yaml_document_t *document, const yaml_node_t *node, const char *path,
                                     barn_error *err);
/* Fails if a variation or an uncertainty names a sample that the result lacks. `uncertainties` may be NULL. */
bool barn_check_described(const barn_result *samples, json_object *uncertainties, barn_error *err);

#endif
