/* gather.h - a column that is put together from chosen rows of others. */
#ifndef BARN_COLUMN_GATHER_H
#define BARN_COLUMN_GATHER_H

#include "base/buffer.h"

/* A zeroed one may be started or cleared. */
typedef struct {
    barn_column column;                      /* what has been gathered; its offsets start at 0 */
    barn_buffer offsets[BARN_MAX_DEPTH + 1]; /* those of strings come after those of the lists */
    barn_buffer values, valid;
    barn_buffer chosen[2]; /* the elements of one level, and of the next */
} barn_gather;

/* Empties the column and keeps the memory. */
bool barn_gather_start(barn_gather *gather, barn_type type, int depth, barn_error *err);
/* Appends `count` rows of a column of the same type and depth, in any order; with `rows` NULL, its first ones. */
bool barn_gather_rows(barn_gather *gather, const barn_column *from, const int64_t *rows, size_t count, barn_error *err);
/* Appends a row that has nothing: an empty list, or a value that is missing. */
bool barn_gather_blank(barn_gather *gather, barn_error *err);
void barn_gather_clear(barn_gather *gather);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(barn_gather, barn_gather_clear)

#endif
