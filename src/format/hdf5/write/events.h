/* events.h - lays events out as tables: single values in the event table, and lists in particle tables. */
#ifndef BARN_FORMAT_HDF5_WRITE_EVENTS_H
#define BARN_FORMAT_HDF5_WRITE_EVENTS_H

#include "format/hdf5/write/packing.h"
#include "format/hdf5/write/sink.h"

/* A column of a sink, and how values get into it. */
typedef struct {
    h5_node *node;
    barn_type type;
    h5_packing packing;
} h5_outlet;

h5_outlet h5_outlet_new(h5_sink *sink, const char *name, barn_type type, size_t width, const char *const *packing);

typedef struct h5_events h5_events;

/* Borrows the sink, and copies what it needs of the rest. */
h5_events *h5_events_new(h5_sink *sink, barn_schema schema, const char *const *packing, barn_error *err);
/* After a failure the sink is good only for closing. */
bool h5_events_append(h5_events *events, const barn_column *columns, size_t count, barn_error *err);
/* The most rows that any table has. */
uint64_t h5_events_longest_table(const h5_events *events);
/* Names the tables and columns, and puts them into the sink's root. */
void h5_events_finish(h5_events *events);
void h5_events_free(h5_events *events);

#endif
