/* keys.h - the keys that tie the rows of a table to events, and what is known of their order.
 * A key is `width` int64s. Where they come from is the provider's business: it embeds these structs first in its own.
 */
#ifndef BARN_SOURCE_KEYS_H
#define BARN_SOURCE_KEYS_H

#include "base/buffer.h"
#include "source/source.h"
#include <pthread.h>

/* Each implies the one before. */
typedef enum { BARN_KEYS_UNSORTED, BARN_KEYS_SORTED, BARN_KEYS_ASCENDING } barn_key_order;

enum { BARN_KEY_SAMPLE_ROWS = 1024, BARN_KEY_BLOCK_ROWS = 1 << 17 };

typedef struct barn_keys barn_keys;

/* One thread's place in the keys. */
typedef struct {
    barn_keys *keys;
} barn_key_reader;

typedef struct {
    /* Checks that the table holds as many keys as it claims, before they size anything; or NULL. */
    bool (*check)(barn_keys *keys, barn_error *err);
    /* A reader that is fastest for runs of `step` rows in turn, among the first `rows`. */
    barn_key_reader *(*new_reader)(barn_keys *keys, uint64_t step, uint64_t rows);
    /* The keys last until the next call. */
    const int64_t *(*read)(barn_key_reader *reader, uint64_t first, uint64_t count, barn_error *err);
    void (*free_reader)(barn_key_reader *reader);
    /* Such as "run=1, evt=438"; the caller frees it. */
    char *(*text)(const barn_keys *keys, const int64_t *key);
    void (*free)(barn_keys *keys); /* frees the struct too */
} barn_keys_ops;

/* Shared by all threads. */
struct barn_keys {
    /* Set by the provider, which then calls barn_keys_init. */
    const barn_keys_ops *ops;
    const char *table;
    uint64_t rows;
    size_t width;
    uint64_t block_rows; /* that a thread orders at once: BARN_KEY_BLOCK_ROWS times a power of 2 */
    bool remote;         /* so they are kept in memory, and travel once */

    pthread_mutex_t lock;
    pthread_cond_t progress;
    uint64_t blocks, claimed, finished;
    barn_error failure;
    barn_buffer lasts; /* the last key of each block */
    /* Known after barn_keys_find_order. */
    barn_key_order order;
    barn_buffer samples; /* of sorted keys that are not remote: that of every BARN_KEY_SAMPLE_ROWS-th row */
    /* Known after barn_keys_load. */
    bool loaded;
    barn_buffer all;
};

void barn_keys_init(barn_keys *keys);
void barn_keys_free(barn_keys *keys);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_keys, barn_keys_free)

/* The keys that are in these columns of any source, which hold one integer a row. `names` ends with NULL. */
barn_keys *barn_keys_of_columns(barn_source *source, const char *const *names, barn_error *err);

/* Threads that call this at the same time share the work. */
bool barn_keys_find_order(barn_keys *keys, barn_error *err);
/* Brings all keys into memory. */
bool barn_keys_load(barn_keys *keys, barn_error *err);
/* Finds whether a key repeats; if `quickly`, only among neighbours in the first rows. */
bool barn_keys_repeat(barn_keys *keys, bool quickly, bool *repeat, barn_error *err);

static inline const int64_t *barn_key_read(barn_key_reader *reader, uint64_t first, uint64_t count, barn_error *err) {
    return reader->keys->ops->read(reader, first, count, err);
}

static inline void barn_key_reader_free(barn_key_reader *reader) {
    if (reader) reader->keys->ops->free_reader(reader);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_key_reader, barn_key_reader_free)

static inline int barn_key_compare(const int64_t *a, const int64_t *b, size_t width) {
    for (size_t i = 0; i < width; i++)
        if (a[i] != b[i]) return a[i] < b[i] ? -1 : 1;
    return 0;
}

/* A hash table from the loaded keys to their rows. */
typedef struct {
    const barn_keys *keys;
    barn_buffer slots;
    size_t mask;
    const int64_t *repeated; /* a key that two rows have, or NULL */
} barn_key_index;

bool barn_key_index_build(barn_key_index *index, barn_keys *keys, barn_error *err);
/* The row, or -1. */
int64_t barn_key_index_find(const barn_key_index *index, const int64_t *key);
static inline void barn_key_index_clear(barn_key_index *index) { barn_buffer_clear(&index->slots); }
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(barn_key_index, barn_key_index_clear)

#endif
