/* lists.h - one level of lists, as one thread reads it: from some rows of a table to the rows of their items. */
#ifndef BARN_FORMAT_HDF5_LISTS_H
#define BARN_FORMAT_HDF5_LISTS_H

#include "format/hdf5/hdf5.h"
#include "format/hdf5/ids.h"
#include "source/join.h"

/* The lists come from a dataset of their ends, or from a join. All columns that are in them share the level. */
typedef struct {
    h5_cursor ends;
    barn_join_cursor join;
    bool join_sought;     /* to the reader's partition */
    h5_span rows, items;  /* of the last read */
    barn_buffer offsets;  /* uint32, from 0; empty if the last read is not valid */
    barn_buffer integers; /* the ends, where they need widening */
} h5_lists;

/* Sets `items` and `offsets`. A join is made for the whole `partition`, of which `rows` are a part. */
bool h5_lists_read(h5_lists *lists, h5_io *io, h5_span partition, h5_span rows, barn_error *err);
/* After a read from a join: the items of all of `partition`. */
static inline h5_span h5_lists_partition(const h5_lists *lists, h5_span partition) {
    const uint32_t *starts = lists->join.starts;
    return (h5_span){lists->join.base + starts[0], starts[partition.count] - starts[0]};
}
/* Turns rows into their items, without making offsets. The whole level is brought into memory for this. */
bool h5_lists_locate(h5_lists *lists, h5_io *io, h5_span *span, barn_error *err);
void h5_lists_clear(h5_lists *lists);

#endif
