/* events.h - the sink of HDF5, which lays events out as tables: single values in the event table, and lists in particle
 * tables. */
#ifndef BARN_FORMAT_HDF5_WRITE_EVENTS_H
#define BARN_FORMAT_HDF5_WRITE_EVENTS_H

#include "format/hdf5/write/outfile.h"
#include "format/hdf5/write/packing.h"
#include "format/sink.h"

/* A column of an outfile, and how values get into it. */
typedef struct {
    h5_node *node;
    barn_type type;
    h5_packing packing;
} h5_outlet;

h5_outlet h5_outlet_new(h5_outfile *outfile, const char *name, barn_type type, size_t width,
                        const char *const *packing);

/* A sink within a file that the caller commits, and may add to. Committing the sink names the tables and columns, and
 * puts them into the file's root. After a failure the file is good only for closing.
 * Borrows the file, and copies what it needs of the rest. */
barn_sink *h5_events_new(h5_outfile *outfile, barn_schema schema, const char *const *packing, barn_error *err);
/* The most rows that any table has. */
uint64_t h5_events_longest_table(const barn_sink *base);

#endif
