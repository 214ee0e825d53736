/* friends.h - which friends an input has, and the opening of all its parts as one source. */
#ifndef BARN_DATASET_FRIENDS_H
#define BARN_DATASET_FRIENDS_H

#include "dataset/dataset.h"

#define BARN_EVENT_KEY "event-key"

/* As barn_dataset_befriend, for the inputs from `first` on, with relative paths counted from `directory` (or NULL). */
bool barn_dataset_befriend_from(barn_dataset *dataset, size_t first, const char *name, const char *input,
                                const char *key, const char *directory, barn_error *err);
/* Gives the input's own table its friends, and groups its rows by the dataset's event key.
 * `disk` is as for barn_dataset_open_to_read. */
barn_source *barn_dataset_join(barn_dataset *dataset, size_t input, barn_source *alone, barn_disk_cache *disk,
                               barn_error *err);
/* Whether the events of that table are groups of its rows. */
bool barn_dataset_groups_rows(const barn_dataset *dataset, const barn_source *alone);
/* Makes the next input that needs a friend by key read that anew. */
void barn_dataset_forget_lookups(barn_dataset *dataset);

#endif
