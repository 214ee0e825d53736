/* An RNTuple without the ROOT file around it: an anchor, then the bytes that it points into. Every column is read. */
#include "format/rntuple/rntuple.h"
#include "io/stream.h"
#include <xxhash.h>

enum { ANCHOR_SIZE = 78, MAX_COLUMNS = 64, MAX_PARTITIONS = 8, BATCH = 61, MAX_ROWS = 3 * BATCH };

static const void *anchor_fields;

/* Stands in for the library's function, or no mutation would get past the checksums. Each follows what it covers. */
XXH64_hash_t XXH3_64bits(const void *data, size_t len) {
    XXH64_hash_t stored;
    memcpy(&stored, (const char *)data + len, sizeof stored);
    return data == anchor_fields ? GUINT64_FROM_BE(stored) : GUINT64_FROM_LE(stored);
}

/* Touches all that the column claims to hold. */
static void inspect(const barn_column *column) {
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

static void read_column(barn_source *source, size_t index) {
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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < ANCHOR_SIZE) return 0;
    anchor_fields = data + 6;
    barn_error err;
    g_autoptr(barn_stream) stream = barn_stream_from_memory("input", data, size);
    g_autoptr(barn_source) source = barn_rntuple_open(stream, "table", data, ANCHOR_SIZE, &err);
    if (!source) return 0;
    source->refs = 1;
    source->info.url = "input";
    for (size_t i = 0; i < MIN(source->info.schema.count, MAX_COLUMNS); i++) read_column(source, i);
    return 0;
}
