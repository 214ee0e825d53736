/* read_column.h - reads the start of a column, for the fuzzers of formats. */
#ifndef BARN_TESTS_FUZZ_READ_COLUMN_H
#define BARN_TESTS_FUZZ_READ_COLUMN_H

#include "format/format.h"

enum { MAX_PARTITIONS = 8, BATCH = 17, MAX_ROWS = 8 * BATCH };

/* Touches all that the column claims to hold. */
static inline void inspect(const barn_column *column) {
    size_t begin, end;
    for (int level = 0; level < column->depth; level++) {
        barn_column_span(column, level, &begin, &end);
        for (size_t i = begin; i < end; i++) g_assert(column->offsets[level][i] <= column->offsets[level][i + 1]);
    }
    barn_column_span(column, column->depth, &begin, &end);
    if (column->valid && end > begin) g_assert(column->valid[end - 1] <= 1);
    if (column->type == BARN_STRING) end = column->text_offsets[end];
    if (end > 0) (void)((const volatile char *)column->values)[end * barn_type_size(column->type) - 1];
}

static inline void read_column(barn_source *source, size_t index) {
    barn_error err;
    g_autoptr(barn_reader) reader = barn_reader_new(source, &index, 1, &err);
    barn_partition partition;
    for (uint64_t p = 0; reader && p < MAX_PARTITIONS && barn_reader_seek(reader, p, &partition, &err); p++)
        for (uint64_t first = 0; first < MIN(partition.rows, MAX_ROWS); first += BATCH) {
            barn_rows rows = {.first = first, .count = MIN(BATCH, partition.rows - first)};
            int64_t wanted = (int64_t)rows.count / 2;
            if (first == BATCH) rows = (barn_rows){first, rows.count, &wanted, 1, false};
            barn_column column;
            if (!barn_reader_read(reader, 0, &rows, &column, &err)) return;
            inspect(&column);
        }
}

#endif
