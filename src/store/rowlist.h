/* rowlist.h - ascending row numbers, in a few bits each. docs/store-format.md specifies the coding. */
#ifndef BARN_STORE_ROWLIST_H
#define BARN_STORE_ROWLIST_H

#include "base/buffer.h"

/* A list as a header describes it. Its length is that of its segment. */
typedef struct {
    uint64_t first, last;
    uint64_t offset, size; /* of its bytes among the collection's; no bytes if the rows are consecutive */
    uint64_t checksum;
} store_rowlist;

/* The rows 64 * index + i, for each bit i of a mask that is not 0. */
typedef struct {
    uint64_t index, mask;
} store_word;

/* Turns ascending rows into store_words. */
bool store_words_from_rows(const int64_t *rows, size_t count, barn_buffer *words, barn_error *err);

/* Rows while they are collected: a bitmap that starts with the word of `first`. A zeroed one is empty. */
typedef struct {
    uint64_t first, last, count;
    barn_buffer bits;
} store_rowset;

/* Adds the rows of `words`, which come after `last`: all, or those that the bitmap `marks` picks, which are not none.
 */
bool store_rowset_add(store_rowset *set, const barn_buffer *words, const uint64_t *marks, barn_error *err);
/* Appends the coded rows to `bytes`, and empties the set. */
bool store_rowset_finish(store_rowset *set, barn_buffer *bytes, store_rowlist *list, barn_error *err);

/* `bytes` are the list's own, followed by BARN_BUFFER_SLACK more that may be read. */
bool store_rowlist_decode(const store_rowlist *list, const uint8_t *bytes, size_t count, int64_t *rows,
                          barn_error *err);

#endif
