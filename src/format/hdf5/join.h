/* join.h - which rows of a particle table belong to each event.
 *
 * Where both tables are sorted, each partition is merged by whichever thread reads it, in constant memory. Otherwise
 * the whole tables are joined once, in memory. */
#ifndef BARN_FORMAT_HDF5_JOIN_H
#define BARN_FORMAT_HDF5_JOIN_H

#include "format/hdf5/ids.h"

/* Shared by all threads. */
typedef struct {
    h5_ids *events, *particles;
    pthread_mutex_t lock;
    /* Known after h5_join_prepare. */
    bool ready, in_memory;
    barn_buffer starts; /* in memory: uint32, where each event's particles start, and the last one's end */
    barn_buffer order;  /* uint32: the row of each particle as `starts` counts them; NULL data if that is the same */
} h5_join;

h5_join *h5_join_new(h5_ids *events, h5_ids *particles);
void h5_join_free(h5_join *join);
bool h5_join_prepare(h5_join *join, barn_error *err);

/* One thread's part of a prepared join. Start it as {.join = join}. */
typedef struct {
    h5_join *join;
    h5_id_cursor events, particles;
    barn_buffer merged;
    /* Event i of those sought has the particles from base + starts[i] up to base + starts[i + 1]. */
    uint64_t base;
    const uint32_t *starts;
} h5_join_cursor;

bool h5_join_seek(h5_join_cursor *cursor, h5_io *io, uint64_t first, size_t count, barn_error *err);
void h5_join_cursor_clear(h5_join_cursor *cursor);

#endif
