/* join.c - see join.h. */
#include "source/join.h"
#include "column/offsets.h"

enum { LANES = 4 };

barn_join *barn_join_new(barn_keys *events, barn_keys *particles) {
    barn_join *join = g_new0(barn_join, 1);
    join->events = events;
    join->particles = particles;
    pthread_mutex_init(&join->lock, NULL);
    return join;
}

void barn_join_free(barn_join *join) {
    if (!join) return;
    barn_buffer_clear(&join->starts);
    barn_buffer_clear(&join->order);
    pthread_mutex_destroy(&join->lock);
    g_free(join);
}

void barn_join_cursor_clear(barn_join_cursor *cursor) {
    barn_key_reader_free(cursor->events);
    barn_key_reader_free(cursor->particles);
    barn_buffer_clear(&cursor->merged);
    barn_buffer_clear(&cursor->rows);
}

static bool fail_orphan(const barn_join *join, const int64_t *id, barn_error *err) {
    g_autofree char *text = join->particles->ops->text(join->particles, id);
    return barn_fail(err, BARN_ERROR_FORMAT, "the table '%s' has a row of the event %s, which is not in '%s'",
                     join->particles->table, text, join->events->table);
}

/* The number of sorted ids below `id`. */
static size_t count_below(const int64_t *ids, size_t count, size_t width, const int64_t *id) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (barn_key_compare(ids + middle * width, id, width) < 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

typedef struct {
    const int64_t *events, *particles;
    size_t width;
    uint32_t *ends; /* for each event */
} merger;

/* Some events, and the particles that should be theirs. */
typedef struct {
    size_t event, event_end, particle, particle_end;
} lane;

/* A merge steps past a particle if it is the current event's, and else past the event. A particle without an event
 * is never passed. Returns whether all were. */
static bool finish_lane(const merger *m, lane *l) {
    for (; l->event < l->event_end; l->event++) {
        const int64_t *id = m->events + l->event * m->width;
        while (l->particle < l->particle_end &&
               barn_key_compare(m->particles + l->particle * m->width, id, m->width) == 0)
            l->particle++;
        m->ends[l->event] = l->particle;
    }
    return l->particle == l->particle_end;
}

/* The same steps for ids of one integer, without branches. Each waits for the one before, so the lanes take turns. */
static void step_lanes(const int64_t *events, const int64_t *particles, uint32_t *restrict ends, lane *lanes) {
    for (;;) {
        size_t steps = SIZE_MAX, event[LANES], particle[LANES];
        for (int k = 0; k < LANES; k++) {
            event[k] = lanes[k].event;
            particle[k] = lanes[k].particle;
            steps = MIN(steps, MIN(lanes[k].event_end - event[k], lanes[k].particle_end - particle[k]));
        }
        if (steps < 16) return;
        while (steps-- > 0) {
            for (int k = 0; k < LANES; k++) {
                size_t same = particles[particle[k]] == events[event[k]];
                ends[event[k]] = particle[k];
                particle[k] += same;
                event[k] += 1 - same;
            }
        }
        for (int k = 0; k < LANES; k++) {
            lanes[k].event = event[k];
            lanes[k].particle = particle[k];
        }
    }
}

/* Merges sorted ids. Returns a particle's id that no event has, or NULL. */
static const int64_t *merge_sorted(const merger *m, size_t event_count, size_t particle_count) {
    lane lanes[LANES];
    for (size_t k = 0; k < LANES; k++) {
        lane *l = &lanes[k];
        *l = (lane){k ? l[-1].event_end : 0, event_count * (k + 1) / LANES, k ? l[-1].particle_end : 0, particle_count};
        if (l->event_end < event_count)
            l->particle_end = count_below(m->particles, particle_count, m->width, m->events + l->event_end * m->width);
        l->particle_end = MAX(l->particle_end, l->particle); /* in case the file changed after its order was found */
    }
    if (m->width == 1) step_lanes(m->events, m->particles, m->ends, lanes);
    for (int k = 0; k < LANES; k++)
        if (!finish_lane(m, &lanes[k])) return m->particles + lanes[k].particle * m->width;
    return NULL;
}

/* Sorts the particles by their event's row, keeping their order within it. */
static bool sort_particles(barn_join *join, const barn_key_index *index, barn_error *err) {
    size_t event_count = join->events->rows, count = join->particles->rows;
    g_auto(barn_buffer) storage = {0};
    if (!barn_buffer_resize(&storage, count, sizeof(uint32_t), err) ||
        !barn_buffer_resize(&join->order, count, sizeof(uint32_t), err))
        return false;
    uint32_t *owners = storage.data, *starts = memset(join->starts.data, 0, join->starts.size),
             *order = join->order.data;
    for (size_t i = 0; i < count; i++) {
        const int64_t *id = (const int64_t *)join->particles->all.data + i * join->particles->width;
        int64_t event = barn_key_index_find(index, id);
        if (event < 0) return fail_orphan(join, id, err);
        starts[owners[i] = event]++;
    }
    for (size_t event = 0; event < event_count; event++) starts[event + 1] += starts[event];
    for (size_t i = count; i-- > 0;) order[--starts[owners[i]]] = i;
    return true;
}

static bool join_in_memory(barn_join *join, barn_error *err) {
    barn_keys *events = join->events, *particles = join->particles;
    g_auto(barn_key_index) index = {0};
    if (!barn_keys_load(events, err) ||
        (events->order != BARN_KEYS_ASCENDING && !barn_key_index_build(&index, events, err)))
        return false;
    if (index.repeated) {
        g_autofree char *text = events->ops->text(events, index.repeated);
        return barn_fail(err, BARN_ERROR_FORMAT, "the event %s is in '%s' twice; name more id columns with --event-key",
                         text, events->table);
    }
    if (!barn_keys_load(particles, err) || !barn_buffer_resize(&join->starts, events->rows + 1, sizeof(uint32_t), err))
        return false;
    uint32_t *starts = join->starts.data;
    starts[0] = 0;
    merger m = {events->all.data, particles->all.data, events->width, starts + 1};
    if (finish_lane(&m, &(lane){0, events->rows, 0, particles->rows})) return true;
    return (index.keys || barn_key_index_build(&index, events, err)) && sort_particles(join, &index, err);
}

bool barn_join_prepare(barn_join *join, barn_error *err) {
    barn_keys *events = join->events, *particles = join->particles;
    if (events->width != particles->width)
        return barn_fail(err, BARN_ERROR_FORMAT, "an id has %zu numbers in '%s', but %zu in '%s'", events->width,
                         events->table, particles->width, particles->table);
    if (!barn_keys_find_order(events, err) || !barn_keys_find_order(particles, err)) return false;
    pthread_mutex_lock(&join->lock);
    if (!join->ready) {
        join->in_memory = events->order != BARN_KEYS_ASCENDING || particles->order == BARN_KEYS_UNSORTED ||
                          events->remote || particles->remote;
        join->ready = !join->in_memory || join_in_memory(join, err);
    }
    bool ok = join->ready;
    pthread_mutex_unlock(&join->lock);
    return ok;
}

/* Merges a run of events with the particles from its first id up to the next run's, so that every particle is seen. */
static bool merge_run(barn_join_cursor *cursor, uint64_t first, size_t count, uint32_t *ends, uint64_t *base,
                      barn_error *err) {
    const barn_keys *ids = cursor->join->particles;
    size_t width = ids->width, sample_count = ids->samples.size / (width * sizeof(int64_t));
    bool last = first + count == cursor->join->events->rows;
    const int64_t *events = barn_key_read(cursor->events, first, count + !last, err);
    if (!events) return false;
    const int64_t *next = events + count * width;
    uint64_t begin = first ? count_below(ids->samples.data, sample_count, width, events) : 0;
    uint64_t end = last ? sample_count : count_below(ids->samples.data, sample_count, width, next);
    end = MIN(end * BARN_KEY_SAMPLE_ROWS, ids->rows);
    begin = MIN((begin ? begin - 1 : 0) * BARN_KEY_SAMPLE_ROWS, end);
    if (end - begin > UINT32_MAX) return barn_fail(err, BARN_ERROR_LIMIT, "a partition has over 2^32 particles");
    const int64_t *particles = barn_key_read(cursor->particles, begin, end - begin, err);
    if (!particles) return false;
    size_t to = last ? end - begin : count_below(particles, end - begin, width, next);
    size_t from = first ? count_below(particles, to, width, events) : 0;
    *base = begin + from;
    const int64_t *orphan = merge_sorted(&(merger){events, particles + from * width, width, ends}, count, to - from);
    return !orphan || fail_orphan(cursor->join, orphan, err);
}

bool barn_join_seek(barn_join_cursor *cursor, uint64_t first, size_t count, barn_error *err) {
    const barn_join *join = cursor->join;
    g_assert(join->ready);
    if (join->in_memory) {
        cursor->base = 0;
        cursor->starts = (const uint32_t *)join->starts.data + first;
        return true;
    }
    if (!barn_buffer_resize(&cursor->merged, count + 1, sizeof(uint32_t), err)) return false;
    uint32_t *starts = cursor->merged.data;
    starts[0] = 0;
    cursor->starts = starts;
    cursor->base = 0;
    if (count == 0 && join->events->rows > 0) return true; /* the runs around it see every particle */
    return merge_run(cursor, first, count, starts + 1, &cursor->base, err);
}

uint64_t barn_join_offsets(const barn_join_cursor *cursor, size_t first, size_t count, uint32_t *offsets) {
    const uint32_t *starts = cursor->starts + first;
    offsets[0] = 0;
    barn_offsets_rebase(starts + 1, count, starts[0], offsets + 1);
    return cursor->base + starts[0];
}

bool barn_join_gather(barn_join_cursor *cursor, const barn_column *whole, uint64_t first, size_t count,
                      barn_gather *sorted, barn_error *err) {
    g_assert(barn_join_is_shuffled(cursor->join));
    if (!barn_buffer_resize(&cursor->rows, count, sizeof(int64_t), err)) return false;
    const uint32_t *order = cursor->join->order.data;
    int64_t *rows = cursor->rows.data;
    for (size_t i = 0; i < count; i++) rows[i] = order[first + i];
    return barn_gather_start(sorted, whole->type, whole->depth, err) &&
           barn_gather_rows(sorted, whole, rows, count, err);
}
