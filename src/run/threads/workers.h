/* workers.h - the state that the workers of a traversal (worker.c) share with its supervisor (traversal.c). */
#ifndef BARN_RUN_THREADS_WORKERS_H
#define BARN_RUN_THREADS_WORKERS_H

#include "run/ranks/work_queue.h"
#include "run/threads/traversal.h"
#include "source/memory_cache.h"

/* A point in the input: step 0 is the opening, and step p + 1 is partition p. */
typedef struct {
    size_t input;
    uint64_t step;
} barn_position;

static inline bool barn_position_before(barn_position a, barn_position b) {
    return a.input < b.input || (a.input == b.input && a.step < b.step);
}

typedef struct {
    barn_traversal_input public;
    barn_source *through_disk; /* to make readers from; or NULL */
    unsigned refs;             /* workers, turns, and one while it is opening or has partitions left */
    bool opening, stocked, opened, bad;
    bool stream;
    uint64_t next, end; /* the partitions that any worker here may take */
    uint64_t next_seek; /* of a stream */
    uint64_t sought;    /* the events in the partitions of a stream before that */
    unsigned running;   /* partitions that are taken and not done */
    double step;        /* the part of the input that one partition is; 0 if that is not known */
} barn_open_input;

/* The place of a partition in the queue of an ordered traversal. */
typedef struct {
    barn_open_input *input;
    barn_place place;
    void *product;
    bool done;
} barn_turn;

typedef struct {
    barn_traversal *traversal;
    pthread_t thread;
    barn_open_input *input;
    barn_reader *reader;
    uint64_t next, end; /* partitions of `input` that are this worker's alone */
    bool dealt_out;
    barn_spending spending;
} barn_worker;

typedef struct {
    size_t input;
    char *reason;
} barn_skip;

struct barn_traversal {
    barn_dataset *dataset;
    barn_run_options options;
    barn_traversal_ops ops;
    void *context;
    bool ordered;
    barn_work_queue *queue; /* or NULL */
    barn_cache *cache;      /* to read through, or NULL */
    bool placed;            /* each rank does the partitions that it has in the cache */
    barn_disk_cache *disk;  /* or NULL */
    atomic_uint_fast64_t cached_bytes;
    size_t first_input, end_input;
    /* Where the share starts in the first input and ends in the last, in units of 1 / `shares` of these. */
    uint64_t start, stop, shares;
    barn_worker *workers;
    unsigned threads;
    atomic_bool cancelled;

    pthread_mutex_t lock;
    pthread_cond_t work_changed, supervisor_needed;
    unsigned started, ended; /* workers */
    size_t next_input;
    GQueue inputs; /* of barn_open_input, in the order of opening */
    GQueue turns;
    barn_headway headway;
    barn_cached cached;
    barn_position horizon; /* nothing from here on is begun */
    bool failed;           /* at the horizon, with `error` */
    barn_error error;
    GArray *skips;

    /* The supervisor's own. */
    barn_turn *handed_out;
    unsigned joined, quiet_polls;
    bool begun;
    uint64_t begin_ns, tick_ns, failure_ns, finish_ns;
};

/* All of these are called with the lock held. Those marked "unlocks" let go of it for a while. */

/* Starts one more worker, if the traversal may have one and the system allows it. */
void barn_workers_grow(barn_traversal *traversal);
/* Records an error, unless there is an earlier one. */
void barn_workers_fail(barn_traversal *traversal, barn_position at, const barn_error *error);
/* Unlocks. */
void barn_workers_release(barn_traversal *traversal, barn_open_input *input);

#endif
