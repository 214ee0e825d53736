/* offsets.h - the loops that every reader runs over the offsets of lists. */
#ifndef BARN_COLUMN_OFFSETS_H
#define BARN_COLUMN_OFFSETS_H

#include "base/base.h"

/* Subtracts `base` from each. `out` may be `offsets`. */
BARN_INTERNAL void barn_offsets_rebase(const uint32_t *offsets, size_t count, uint32_t base, uint32_t *out);
BARN_INTERNAL bool barn_offsets_never_fall(const uint32_t *offsets, size_t count);
/* Writes the running sums of the lengths, which go on from `sum`, and returns the last. `out` may be `lengths`. */
BARN_INTERNAL uint32_t barn_offsets_accumulate(const uint32_t *lengths, size_t count, uint32_t sum, uint32_t *out);

#endif
