/* row_keys.h - the key of each row, from columns that hold one number a row. A key is `width` int64s.
 * Equal numbers give equal keys, whatever their types. */
#ifndef BARN_SOURCE_ROW_KEYS_H
#define BARN_SOURCE_ROW_KEYS_H

#include "base/buffer.h"
#include "source/source.h"

enum { BARN_MAX_KEY_WIDTH = 16 };

typedef struct {
    size_t width;
    size_t columns[BARN_MAX_KEY_WIDTH];
} barn_key_columns;

/* `names` is such as "run,event". Where one is spelt A=B, the source has either. */
bool barn_key_columns_find(const barn_source *source, const char *names, barn_key_columns *key, barn_error *err);
/* Appends the keys of some rows. The reader's first `width` slots are the key's columns. */
bool barn_row_keys_read(barn_reader *reader, size_t width, uint64_t first, uint64_t count, barn_buffer *keys,
                        barn_error *err);
/* The same, for a caller that has read those slots. */
bool barn_row_keys_append(const barn_reader *reader, const barn_column *columns, size_t width, barn_buffer *keys,
                          barn_error *err);
/* Such as "run=1, event=438". The caller frees it. */
char *barn_row_key_text(const barn_source *source, const barn_key_columns *columns, const int64_t *key);

static inline bool barn_row_keys_equal(const int64_t *a, const int64_t *b, size_t width) {
    uint64_t differences = 0;
    for (size_t i = 0; i < width; i++) differences |= (uint64_t)(a[i] ^ b[i]);
    return differences == 0;
}

static inline uint64_t barn_row_key_hash(const int64_t *key, size_t width) {
    uint64_t hash = 0;
    for (size_t i = 0; i < width; i++) {
        hash = (hash ^ (uint64_t)key[i]) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    hash *= 0xd6e8feb86659fd93;
    return hash ^ hash >> 32;
}

#endif
