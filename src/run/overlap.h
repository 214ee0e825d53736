/* overlap.h - finds events that two inputs of one sample both have. */
#ifndef BARN_RUN_OVERLAP_H
#define BARN_RUN_OVERLAP_H

#include "base/buffer.h"
#include <barn/run.h>

/* Fails if an event would count twice, nominally or under a variation. Only samples with a collection among several
 * inputs are opened. Of `options`, which may be NULL, only the threads and `skip_bad_files` matter. */
BARN_INTERNAL bool barn_check_overlaps(barn_dataset *dataset, const barn_run_options *options, barn_error *err);

/* The same, but for each input it lists in `repeats` the rows that earlier ones have too, wherever these are events.
 * It fails only for a row that is new under some variations and not under others. The caller clears the buffers. */
bool barn_find_repeats(barn_dataset *dataset, const barn_run_options *options, barn_buffer *repeats, barn_error *err);

/* Fails if leaving an input out would lose its events, while a sibling keeps them in the total of their sample. */
bool barn_check_left_out(barn_dataset *dataset, size_t input, barn_error *err);

/* Rows or entries are listed as a bit each. */
static inline bool barn_is_listed(const barn_buffer *list, uint64_t number) {
    return number / 8 < list->size && (((const uint8_t *)list->data)[number / 8] >> number % 8 & 1);
}

#endif
