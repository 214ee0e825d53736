/* each_names.h - the names of the files of rows that each input gets, and all that can be checked of them. */
#ifndef BARN_RUN_EACH_NAMES_H
#define BARN_RUN_EACH_NAMES_H

#include "dataset/dataset.h"
#include <internal/sink.h>

/* Whether the options ask for a file for each input, or for a row for each event. */
bool barn_writes_each(const barn_write_options *write);
/* Before the work: that each input has names of its own, which may and can be written. */
bool barn_each_check_names(const barn_dataset *dataset, const barn_write_options *write, barn_error *err);
/* Asks the caller's `check_path` about the files of one input. */
bool barn_each_check_input(const barn_dataset *dataset, const barn_write_options *write, size_t input, barn_error *err);
/* Collective: whether the names mean the same places on all ranks, as they do not on a disk that each node has. */
bool barn_each_is_shared(const barn_dataset *dataset, const barn_write_options *write, barn_ranks *ranks);

#endif
