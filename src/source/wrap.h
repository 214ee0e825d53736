/* wrap.h - what the sources that read other sources share. */
#ifndef BARN_SOURCE_WRAP_H
#define BARN_SOURCE_WRAP_H

#include "base/buffer.h"
#include "source/source.h"

/* The base of a source around `inner`, which it must keep alive. It starts with the same description, and has the same
 * file, in which the totals of a sample are looked up. */
barn_source barn_source_around(const barn_source *inner, const barn_source_ops *ops);

/* Whether opening its file again gives the same source, as it does not for one around it. */
static inline bool barn_source_is_its_file(const barn_source *source) {
    return source->file && source->info.identity == source->identity;
}

/* Fills `starts` with uint64_t: the first row of each partition, and then the number of rows. A stream is refused. */
bool barn_source_find_starts(barn_source *source, barn_buffer *starts, barn_error *err);
/* The partition that holds `row`. */
uint64_t barn_starts_find(const barn_buffer *starts, uint64_t row);

static inline uint64_t barn_starts_total(const barn_buffer *starts) {
    return ((const uint64_t *)starts->data)[starts->size / sizeof(uint64_t) - 1];
}

/* One thread's reader in a wrapped source. What it spends is added to `cost`, that of the reader around it.
 * A zeroed one is closed. */
typedef struct {
    barn_reader *reader;
    barn_read_cost *cost; /* or NULL */
    barn_read_cost counted;
    uint64_t partition; /* that it is on; BARN_ANY_PARTITION before the first seek, and after one that failed */
} barn_inner;

bool barn_inner_open(barn_inner *inner, barn_source *source, const size_t *columns, size_t count, barn_read_cost *cost,
                     barn_error *err);
/* Costs nothing if it is on that partition. The partition is then inner->reader->partition. */
bool barn_inner_seek(barn_inner *inner, uint64_t partition, barn_error *err);
bool barn_inner_read(barn_inner *inner, size_t slot, const barn_rows *rows, barn_column *out, barn_error *err);
void barn_inner_close(barn_inner *inner);

#endif
