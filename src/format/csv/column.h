/* column.h - one column of a block's rows: what its cells hold, and their values. */
#ifndef BARN_FORMAT_CSV_COLUMN_H
#define BARN_FORMAT_CSV_COLUMN_H

#include "format/csv/block.h"

typedef struct {
    const char *name;
    size_t index;
    barn_type type;   /* BARN_BOOL, BARN_I64, BARN_U64, BARN_F64 or BARN_STRING */
    bool stays_exact; /* doubles that have looked like whole numbers so far: one that would be rounded is an error */
} csv_column;

typedef struct {
    size_t kinds[CSV_TEXT + 1]; /* cells of each */
    size_t whole, signed_oddly;
    bool negative;
    uint64_t largest; /* magnitude of a whole number */
    /* For '.' and then ',': the numbers that have the mark, and those of them in which it cannot group thousands. */
    size_t marked[2], sure[2];
    bool grouped;
} csv_kinds;

csv_kinds barn_csv_count_kinds(const csv_block *block, const csv_dialect *dialect, size_t column);

typedef struct {
    barn_buffer values, valid, offsets;
} csv_column_memory;

/* Every row is converted, wanted or not: whether a bad cell is noticed must not depend on the cuts. */
bool barn_csv_decode(const csv_block *block, const csv_dialect *dialect, const csv_column *column, size_t first,
                     size_t count, csv_column_memory *memory, barn_column *out, barn_error *err);

#endif
