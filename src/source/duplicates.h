/* duplicates.h - finds the rows whose key an earlier row has, among more rows than memory holds. */
#ifndef BARN_SOURCE_DUPLICATES_H
#define BARN_SOURCE_DUPLICATES_H

#include "base/buffer.h"

typedef struct barn_duplicates barn_duplicates;

/* Keys beyond `memory` bytes wait in a nameless file in the temporary directory. */
barn_duplicates *barn_duplicates_new(size_t width, size_t memory);
void barn_duplicates_free(barn_duplicates *finder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_duplicates, barn_duplicates_free)

/* Adds the next rows. `counts` is NULL, or 0 for each row that is to be passed over. */
bool barn_duplicates_add(barn_duplicates *finder, const int64_t *keys, const uint8_t *counts, size_t rows,
                         barn_error *err);
/* Fills `repeats` with a bit for each row, from the lowest bit of the first byte on. */
bool barn_duplicates_finish(barn_duplicates *finder, barn_buffer *repeats, barn_error *err);

#endif
