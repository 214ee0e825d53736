/* rows.h - a dataset's rows as the file has them, whatever their layout and filters. */
#ifndef BARN_FORMAT_HDF5_ROWS_H
#define BARN_FORMAT_HDF5_ROWS_H

#include "format/hdf5/library.h"
#include "format/hdf5/shelf.h"
#include "io/codec.h"
#include "io/fetch.h"
#include <internal/source.h>

/* What one thread reads with. */
typedef struct {
    h5_container *file;
    barn_fetch *fetch;
    barn_codec codec;
    barn_buffer stored, scratch, chunk;
    h5_heap heap;
    const h5_library *library;
    void *library_file;
    size_t cursors; /* about how many read through it in turns */
} h5_io;

/* The last four arguments are those of barn_fetch_new. */
void h5_io_init(h5_io *io, h5_container *file, uint64_t partitions, barn_list_ranges list, void *context,
                barn_read_cost *cost);
void h5_io_clear(h5_io *io);

/* Remembers the rows that it read last, so that ascending reads unpack each chunk once.
 * Start it as {.dataset = dataset}. */
typedef struct {
    h5_dataset *dataset;
    bool ready;
    uint64_t first, count;
    const uint8_t *rows; /* those, in `window` or on loan */
    h5_loan loan;
    barn_buffer window, joined;
    uint64_t joined_first; /* `joined` holds the rows of the last read if they lay in several chunks */
} h5_cursor;

/* The rows are aligned like an array of them, and last until the next call. */
const uint8_t *h5_cursor_read(h5_cursor *cursor, h5_io *io, uint64_t first, uint64_t count, barn_error *err);
void h5_cursor_clear(h5_cursor *cursor);

/* Brings all rows into memory, for as long as the file is open; every cursor then takes them from there. */
const uint8_t *h5_load_whole(h5_io *io, h5_dataset *dataset, barn_error *err);

/* Fails unless the dataset has these rows. */
bool h5_check_rows(const h5_dataset *dataset, uint64_t first, uint64_t count, barn_error *err);

/* Appends the barn_ranges that reading these rows needs. */
bool h5_list_ranges(h5_container *file, h5_dataset *dataset, uint64_t first, uint64_t count, barn_buffer *ranges,
                    barn_error *err);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(h5_io, h5_io_clear)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(h5_cursor, h5_cursor_clear)

#endif
