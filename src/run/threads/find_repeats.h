/* find_repeats.h - finds the duplicates before a traversal of inputs with --unique. */
#ifndef BARN_RUN_THREADS_FIND_REPEATS_H
#define BARN_RUN_THREADS_FIND_REPEATS_H

#include "dataset/dataset.h"

/* Finds the duplicates of the inputs from `first` to `end` - 1, unless they are known. It reads the keys of all the
 * inputs before them too, and asks no other rank, so the answer is the same however the work is split. */
bool barn_find_duplicates(barn_dataset *dataset, size_t first, size_t end, const barn_run_options *options,
                          barn_error *err);
/* The same for all the inputs, and for ranks that have the same ones. All call it, and rank 0 alone searches. */
bool barn_share_duplicates(barn_dataset *dataset, const barn_run_options *options, barn_error *err);

#endif
