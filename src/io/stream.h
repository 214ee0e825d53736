/* stream.h - the bytes of a file, wherever it is: on disk, on a server, in a pipe or in memory.
 * Every function but barn_stream_read and barn_stream_spool may be called from many threads at once.
 * `cost` may be NULL; errors of an open stream leave its name to the caller. */
#ifndef BARN_IO_STREAM_H
#define BARN_IO_STREAM_H

#include "base/base.h"
#include "io/range.h"
#include <barn/source.h>
#include <internal/source.h>

typedef struct barn_stream barn_stream;

enum { BARN_STREAM_HEAD = 4096 };

/* Opens a path, a URL (file, http, https, root, roots) or "-" for standard input. */
BARN_INTERNAL barn_stream *barn_stream_open(const char *url, barn_error *err);
/* Opens the first of several copies of a file that answers, and turns to the next if it fails later.
 * `urls` ends with NULL. The error is BARN_ERROR_NOT_FOUND only if every place said so. */
BARN_INTERNAL barn_stream *barn_stream_open_replicas(const char *const *urls, barn_error *err);
/* Borrows the bytes, which must outlive the stream. */
BARN_INTERNAL barn_stream *barn_stream_from_memory(const char *name, const void *bytes, size_t size);
/* Takes over a stream that has not been read yet. If it is a gzip, zstd or xz file, gives its content as a pipe;
 * otherwise gives it back. */
BARN_INTERNAL barn_stream *barn_stream_take_unwrapped(barn_stream *stream, barn_error *err);
BARN_INTERNAL barn_stream *barn_stream_ref(barn_stream *stream);
BARN_INTERNAL void barn_stream_close(barn_stream *stream);

/* Whether the name is that of a file on a server. */
BARN_INTERNAL bool barn_url_is_remote(const char *url);

/* The URL or path that was opened. */
BARN_INTERNAL const char *barn_stream_url(const barn_stream *stream);
/* The path of a regular local file, or NULL. */
BARN_INTERNAL const char *barn_stream_path(const barn_stream *stream);
/* The descriptor of a local file that can be mapped and read at any offset, or -1. */
BARN_INTERNAL int barn_stream_fd(const barn_stream *stream);
BARN_INTERNAL bool barn_stream_is_remote(const barn_stream *stream);
/* What any rewrite of the file changes: its size and time, or a server's tag. NULL if that is not known. */
BARN_INTERNAL const char *barn_stream_stamp(const barn_stream *stream);
/* -1 for a pipe, which only barn_stream_read can read. */
BARN_INTERNAL int64_t barn_stream_size(const barn_stream *stream);
/* The first bytes: BARN_STREAM_HEAD of them, or all that there are. Looking at them consumes nothing. */
BARN_INTERNAL const uint8_t *barn_stream_head(const barn_stream *stream, size_t *size);

/* Fails with BARN_ERROR_FORMAT unless the range lies within the file. Ask before allocating what a file claims. */
BARN_INTERNAL bool barn_stream_check(const barn_stream *stream, uint64_t offset, uint64_t size, barn_error *err);
/* Reads exactly `size` bytes. On a server that is one round trip: see fetch.h. */
BARN_INTERNAL bool barn_stream_read_at(barn_stream *stream, uint64_t offset, size_t size, void *out,
                                       barn_read_cost *cost, barn_error *err);
/* Asks the system to bring a range of a local file into memory meanwhile. */
BARN_INTERNAL void barn_stream_expect(const barn_stream *stream, uint64_t offset, size_t size);
/* Reads on from where the last call ended, in any kind of stream. `*got` is below `size` only at the end. */
BARN_INTERNAL bool barn_stream_read(barn_stream *stream, void *out, size_t size, size_t *got, barn_read_cost *cost,
                                    barn_error *err);
/* Gives a pipe that has not been read yet a size and offsets, by copying it to a nameless temporary file.
 * Does nothing to other streams. */
BARN_INTERNAL bool barn_stream_spool(barn_stream *stream, barn_error *err);

/* Reads many ranges in as few round trips as the transport allows. */
BARN_INTERNAL bool barn_stream_read_ranges(barn_stream *stream, const barn_range *ranges, size_t count,
                                           barn_read_cost *cost, barn_error *err);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_stream, barn_stream_close)

#endif
