/* neighbours.h - opening an input among the others of its dataset, on which two things depend: whether an option that
 * does not apply to it is a mistake, and which columns it has if it is empty and names none. */
#ifndef BARN_DATASET_NEIGHBOURS_H
#define BARN_DATASET_NEIGHBOURS_H

#include "dataset/dataset.h"

/* Fails for an option that neither this input heeds nor any other. */
bool barn_dataset_check_options(barn_dataset *dataset, size_t input, const barn_source *source, barn_error *err);
/* Gives a freshly opened table without events and columns, such as a tree that no event was selected for, the columns
 * of another input. It then counts as any empty input does. */
void barn_dataset_lend_columns(barn_dataset *dataset, size_t input, barn_source *source);

#endif
