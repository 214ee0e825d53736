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
/* Adds keys that come before all rows, and get no bits. */
bool barn_duplicates_add_earlier(barn_duplicates *finder, const int64_t *keys, size_t count, barn_error *err);
/* Leaves bits out until that of the next row starts a byte, and returns its number. */
uint64_t barn_duplicates_start_byte(barn_duplicates *finder);
/* Fills `repeats` with a bit for each row, from the lowest bit of the first byte on. */
bool barn_duplicates_finish(barn_duplicates *finder, barn_buffer *repeats, barn_error *err);

#endif
