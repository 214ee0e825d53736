/* sample_joins.h - the keys of a sample that give it friends, or take its duplicates away.
 *
 *   friends: [PATH, NAME=PATH, ...]     or one of these, or {NAME: PATH, ...}
 *   friend_key: [run, event]            or run,event
 *   unique: [run, luminosityBlock, event] */
#ifndef BARN_DATASET_SAMPLE_JOINS_H
#define BARN_DATASET_SAMPLE_JOINS_H

#include "dataset/dataset.h"
#include <yaml.h>

typedef struct {
    const yaml_node_t *friends, *friend_key, *unique; /* each may be NULL */
} barn_sample_joins;

/* Keeps the value, if the key is one of these. */
bool barn_sample_joins_take(barn_sample_joins *joins, const char *key, const yaml_node_t *value);
/* Applies them to the inputs from `first` on, which are the sample's. */
bool barn_sample_joins_apply(const barn_sample_joins *joins, yaml_document_t *document, barn_dataset *dataset,
                             size_t first, const char *directory, barn_error *err);

#endif
