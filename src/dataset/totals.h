/* totals.h - what one input adds to the total by which its sample is normalised. */
#ifndef BARN_DATASET_TOTALS_H
#define BARN_DATASET_TOTALS_H

#include "dataset/ancestors.h"
#include "result/generated.h"

typedef struct barn_total barn_total;

/* The constant of a sample that has a key of samples.c in any of its spellings, or NULL. */
const barn_constant *barn_sample_key(const barn_sample *sample, const char *key);
bool barn_sample_is_normalised(const barn_sample *sample);
/* Whether the total is a number in the file of samples, and so stays the same whichever inputs are read. */
bool barn_sample_states_total(const barn_sample *sample);

/* What is left to apply, where `read` tells for each constant whether the analysis reads it. */
barn_scaling barn_sample_scaling(const barn_sample *sample, const bool *read);

/* For an input of a simulated sample. `read` tells for each of its constants whether the analysis reads it. */
barn_total *barn_total_new(barn_dataset *dataset, size_t input, barn_source *source, const bool *read, barn_error *err);
void barn_total_free(barn_total *total);

const barn_ledger *barn_total_ledger(const barn_total *total);
/* How much was generated for an ancestor: its events, or its total where these are not known. It is 0 if the events
 * that are read add their own weights. */
double barn_total_size(const barn_total *total, size_t ancestor);
/* Copies what is to be the `varied` of an ancestor: see result/generated.h. */
void barn_total_set_varied(barn_total *total, size_t ancestor, const char *varied);

/* Whether the events of a partition add their own weights. */
bool barn_total_sums_events(const barn_total *total, uint64_t partition);
/* Enters a partition of so many nominal events in its sample's result. The ledger goes with partition 0. */
bool barn_total_enter(const barn_total *total, barn_result *sample, uint64_t partition, uint64_t events,
                      barn_error *err);

#endif
