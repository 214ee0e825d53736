/* join.h - which rows of a particle table belong to each event, by the keys of both tables.
 *
 * Where both tables are sorted, each partition is merged by whichever thread reads it, in constant memory. Otherwise
 * the whole tables are joined once, in memory. */
#ifndef BARN_SOURCE_JOIN_H
#define BARN_SOURCE_JOIN_H

#include "column/gather.h"
#include "source/keys.h"

/* Shared by all threads. */
typedef struct {
    barn_keys *events, *particles;
    pthread_mutex_t lock;
    /* Known after barn_join_prepare. */
    bool ready, in_memory;
    barn_buffer starts; /* in memory: uint32, where each event's particles start, and the last one's end */
    barn_buffer order;  /* uint32: the row of each particle as `starts` counts them; NULL data if that is the same */
} barn_join;

/* Borrows the keys. */
barn_join *barn_join_new(barn_keys *events, barn_keys *particles);
void barn_join_free(barn_join *join);
/* Fails if an event's key repeats, or, perhaps only at a seek, if a particle's is that of no event. */
bool barn_join_prepare(barn_join *join, barn_error *err);

/* Whether the particles must be put into the order of their events, by barn_join_gather. */
static inline bool barn_join_is_shuffled(const barn_join *join) { return join->order.data != NULL; }

/* One thread's part of a prepared join. Start it with the join and a reader for each side, which it takes over. */
typedef struct {
    barn_join *join;
    barn_key_reader *events, *particles;
    barn_buffer merged, rows;
    /* Event i of those sought has the particles from base + starts[i] up to base + starts[i + 1]. */
    uint64_t base;
    const uint32_t *starts;
} barn_join_cursor;

/* Finds the particles of a run of events, such as a partition. */
bool barn_join_seek(barn_join_cursor *cursor, uint64_t first, size_t count, barn_error *err);
/* Writes the `count + 1` offsets, from 0, of the lists of some of those events. `first` counts within the run.
 * Returns the number of their first particle, which is its row unless the join is shuffled. */
uint64_t barn_join_offsets(const barn_join_cursor *cursor, size_t first, size_t count, uint32_t *offsets);
/* Takes the particles with these numbers from a column that holds the whole table. */
bool barn_join_gather(barn_join_cursor *cursor, const barn_column *whole, uint64_t first, size_t count,
                      barn_gather *sorted, barn_error *err);
void barn_join_cursor_clear(barn_join_cursor *cursor);

#endif
