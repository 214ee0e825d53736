/* implied.h - columns that a Parquet file has without storing them: the keys in the names of its folders, as in
 * year=2018/era=A/, and an index that pandas has noted as a range. */
#ifndef BARN_FORMAT_PARQUET_IMPLIED_H
#define BARN_FORMAT_PARQUET_IMPLIED_H

#include "base/arena.h"
#include <barn/arrow.h>

typedef struct {
    barn_field field;
    const char *text;    /* of a key, as the folder has it; NULL where it is missing, and for a range */
    int64_t start, step; /* of integers */
    double real;
} parquet_implied;

/* An array of parquet_implied, with texts in the arena. `pandas` is that library's metadata, or NULL. Names that are in
 * `stored` are left out. */
GArray *barn_parquet_implied(const char *url, const char *pandas, uint64_t rows, const struct ArrowSchema *stored,
                             barn_arena *arena);
/* Some of its rows, as a record batch of one column. */
bool barn_parquet_implied_rows(const parquet_implied *implied, uint64_t first, size_t rows, struct ArrowArray *out,
                               barn_error *err);

#endif
