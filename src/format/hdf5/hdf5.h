/* hdf5.h - what the event store needs of the HDF5 reader, beyond a format. */
#ifndef BARN_FORMAT_HDF5_HDF5_H
#define BARN_FORMAT_HDF5_HDF5_H

#include "base/buffer.h"
#include "format/format.h"

/* Opens a store file as plain HDF5, whatever else it may be. Takes over the stream, on failure too. */
barn_file *h5_file_open(barn_stream *stream, const char *url, barn_error *err);

/* Reads a whole dataset of bytes, or `size` of them from `first` on. From any thread. */
bool h5_file_read_all(barn_file *file, const char *table, const char *column, barn_buffer *out, barn_error *err);
bool h5_file_read_bytes(barn_file *file, const char *table, const char *column, uint64_t first, uint64_t size,
                        barn_buffer *out, barn_error *err);

bool h5_file_is_remote(const barn_file *file);
/* Whether reading checks all the values that it gives. */
bool h5_file_is_guarded(const barn_file *file);
/* Whether a column outside the table `except` is not compressed. */
bool h5_file_has_plain_columns(const barn_file *file, const char *except);
/* Checks every byte of a file that barn wrote. */
bool h5_file_verify(barn_file *file, barn_error *err);

/* The partitions that a thread takes at once from a server, so that few chunks between two of them travel twice. */
enum { H5_REMOTE_TOGETHER = 4 };

typedef struct {
    uint64_t first, count;
} h5_span;

/* Gives a source that has no reader yet other partitions. They lie within its events, and may overlap. */
void h5_source_set_partitions(barn_source *source, const h5_span *spans, size_t count);

#endif
