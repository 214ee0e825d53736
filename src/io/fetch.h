/* fetch.h - one reader's way to the bytes of its partition.
 *
 * A local file is read piece by piece, as the pieces are asked for. From a server, all the ranges of a partition come
 * in one batch, and those of the partitions after it are fetched meanwhile, for whichever reader gets there.
 * A fetch is used by one thread at a time. */
#ifndef BARN_IO_FETCH_H
#define BARN_IO_FETCH_H

#include "base/buffer.h"
#include "io/stream.h"
#include <internal/source.h>

typedef struct barn_fetch barn_fetch;

/* Appends a barn_range (in any order, `out` unused) for each piece of a partition that the reader may ask for.
 * It is called only for a remote file, from within barn_fetch_seek, also for partitions after the one sought. */
typedef bool (*barn_list_ranges)(void *reader, uint64_t partition, barn_buffer *ranges, barn_error *err);

/* Keeps the stream alive, and adds what it spends to `cost`. */
BARN_INTERNAL barn_fetch *barn_fetch_new(barn_stream *stream, uint64_t partition_count, barn_list_ranges list,
                                         void *reader, barn_read_cost *cost);
BARN_INTERNAL void barn_fetch_free(barn_fetch *fetch);

BARN_INTERNAL bool barn_fetch_seek(barn_fetch *fetch, uint64_t partition, barn_error *err);

/* Gives any bytes of the file, listed or not, after checking that they lie within it. They are either in `scratch` or
 * in memory that lasts until the next seek; they need not be aligned, and BARN_BUFFER_SLACK more may be read. */
BARN_INTERNAL const uint8_t *barn_fetch_read(barn_fetch *fetch, uint64_t offset, size_t size, barn_buffer *scratch,
                                             barn_error *err);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_fetch, barn_fetch_free)

#endif
