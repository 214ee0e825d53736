/* source.h - the parts of sources that only barn needs. */
#ifndef BARN_INTERNAL_SOURCE_H
#define BARN_INTERNAL_SOURCE_H

#include <barn/source.h>
#include <internal/export.h>

/* An option of some format, such as "event-key". The command offers each as --NAME. */
typedef struct {
    const char *name;
    const char *argument; /* its placeholder in help; NULL for a switch, whose value is "true" */
    const char *help;
} barn_setting;

/* The settings of all formats, one by one; NULL past the last. */
BARN_INTERNAL const barn_setting *barn_setting_at(size_t index);

/* Writes each row's index in the file that it first came from: rows->count numbers. */
BARN_INTERNAL bool barn_reader_entries(barn_reader *reader, const barn_rows *rows, int64_t *entries, barn_error *err);

/* What a reader has spent since it was made. */
typedef struct {
    uint64_t read_ns, read_bytes, requests;
    uint64_t decompress_ns, decompressed_bytes;
    uint64_t join_ns;
    uint64_t slow_bytes;   /* those of the decompressed ones that took LZMA or zlib */
    uint64_t cached_bytes; /* taken from the cache on disk */
} barn_read_cost;

BARN_INTERNAL void barn_read_cost_add(barn_read_cost *sum, barn_read_cost more);

BARN_INTERNAL barn_read_cost barn_reader_cost(const barn_reader *reader);

#endif
