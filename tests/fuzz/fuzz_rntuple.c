/* An RNTuple without the ROOT file around it: an anchor, then the bytes that it points into. Every column is read. */
#include "format/rntuple/rntuple.h"
#include "io/stream.h"
#include "read_column.h"
#include <xxhash.h>

enum { ANCHOR_SIZE = 78, MAX_COLUMNS = 64 };

static const void *anchor_fields;

/* Stands in for the library's function, or no mutation would get past the checksums. Each follows what it covers. */
XXH64_hash_t XXH3_64bits(const void *data, size_t len) {
    XXH64_hash_t stored;
    memcpy(&stored, (const char *)data + len, sizeof stored);
    return data == anchor_fields ? GUINT64_FROM_BE(stored) : GUINT64_FROM_LE(stored);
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
