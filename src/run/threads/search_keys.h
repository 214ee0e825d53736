/* search_keys.h - the passes over the keys that find the duplicates of some inputs. */
#ifndef BARN_RUN_THREADS_SEARCH_KEYS_H
#define BARN_RUN_THREADS_SEARCH_KEYS_H

#include "dataset/unique.h"

/* Puts those of the inputs from `first` to `end` - 1 into the box. It reads the keys of all the inputs before them
 * too, but keeps few of those, so its memory and its file grow with the wanted inputs alone. */
bool barn_search_keys(barn_unique *unique, size_t first, size_t end, const barn_run_options *options, barn_error *err);

/* The inputs from `first` to `end` - 1, with their duplicates still in. */
barn_dataset *barn_unique_inputs(const barn_unique *unique, size_t first, size_t end);

#endif
