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

/* Rows while they are collected: a bit for each from `first` on. A zeroed one is empty. */
typedef struct {
    uint64_t first, last, count;
    barn_buffer bits;
} store_rowset;

/* Adds rows[chosen[0]], rows[chosen[1]]..., or with `chosen` NULL the first `count` rows. They ascend from past `last`.
 */
bool store_rowset_add(store_rowset *set, const int64_t *rows, const uint32_t *chosen, size_t count, barn_error *err);
/* Appends the coded rows to `bytes`, and empties the set. */
bool store_rowset_finish(store_rowset *set, barn_buffer *bytes, store_rowlist *list, barn_error *err);

/* `bytes` are the list's own, followed by BARN_BUFFER_SLACK more that may be read. */
bool store_rowlist_decode(const store_rowlist *list, const uint8_t *bytes, size_t count, int64_t *rows,
                          barn_error *err);

#endif
