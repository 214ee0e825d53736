/* source.h - an open file, and one of its tables as events: what file.c, source.c, fields.c and reader.c share. */
#ifndef BARN_FORMAT_HDF5_SOURCE_H
#define BARN_FORMAT_HDF5_SOURCE_H

#include "format/hdf5/hdf5.h"
#include "format/hdf5/ids.h"
#include "source/join.h"

typedef struct {
    barn_file base;
    h5_container *container;
    h5_catalog catalog;
    h5_key key;
    barn_keys **ids; /* for each table; NULL where it has none */
    bool nests;      /* see nest.h */
} h5_file;

/* How the rows of a table belong to the events, or to the rows of another. */
typedef struct h5_tie {
    const struct h5_tie *above; /* that of the other; or NULL */
    barn_join *join;
    bool is_record; /* each has one row or none, and not a list; no tie lies below such a one */
    int depth;      /* the levels of lists that this and those above it make */
} h5_tie;

/* Where a field of the schema is. */
typedef struct {
    const h5_column *column;
    const h5_tie *tie; /* NULL for a column of the event table */
} h5_field;

typedef struct {
    barn_source base;
    h5_file *file;
    barn_arena arena;
    GPtrArray *joins;
    GPtrArray *keys; /* those with index columns, which the file lacks */
    const h5_field *fields;
    uint64_t partition_rows;
    const h5_span *spans; /* the partitions, if they are not simply `partition_rows` each */
} h5_source;

/* Finds the table of that name, or with none the event table. `joined` tells whether other tables belong to it. */
const h5_table *h5_choose_table(h5_file *file, const char *name, bool *joined, barn_error *err);

/* Gives the source its schema, fields and joins. Returns the bytes of all columns, unpacked. */
double h5_list_fields(h5_source *source, const h5_table *table, bool joined);

barn_source *h5_source_open(barn_file *base, const char *name, barn_error *err);
h5_span h5_source_partition(const h5_source *source, uint64_t index);
barn_reader *h5_reader_new(barn_source *base, const size_t *columns, size_t count, barn_error *err);

#endif
