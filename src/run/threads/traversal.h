/* traversal.h - worker threads that go through the partitions of a dataset. Runs, scans and visits are traversals.
 *
 * A worker stays with its input while that has partitions left, then opens the next, and helps the others once none is
 * left to open. In an ordered traversal, partitions are taken in input order instead, inputs are opened a little ahead,
 * and workers pause while too many products wait for the calling thread. */
#ifndef BARN_RUN_THREADS_TRAVERSAL_H
#define BARN_RUN_THREADS_TRAVERSAL_H

#include "dataset/dataset.h"
#include "io/disk_cache.h"
#include "run/profile.h"
#include "source/source.h"
#include <stdatomic.h>

typedef struct barn_traversal barn_traversal;

/* An input while this process has it open. */
typedef struct {
    size_t index;
    barn_source *source;
    size_t *columns, column_count; /* for readers; `open` fills them in */
    void *state;                   /* for the operations */
    bool starts;                   /* its beginning is in the traversal's share */
    int64_t partitions;            /* -1 until a stream has ended */
    bool has_key;                  /* in the cache on disk */
    barn_key key;
    /* `open` and `close` may set these. */
    bool passed_over; /* none of its partitions is visited */
    barn_cached cached;
} barn_traversal_input;

/* All but `open` may be NULL. */
typedef struct {
    /* Worker. A failure is never put down to a bad file. */
    bool (*open)(void *context, barn_traversal_input *input, barn_error *err);
    /* Worker. Without it, inputs are only opened. */
    bool (*visit)(void *context, barn_traversal_input *input, const barn_place *place, barn_reader *reader,
                  void **product, barn_error *err);
    /* Worker, when it turns from an input to another or ends. */
    bool (*leave)(void *context, barn_traversal_input *input, unsigned worker, barn_error *err);
    /* Any thread, after every `open` that succeeded. `good` is false if the input is left out, or the traversal has
     * failed.
     */
    bool (*close)(void *context, barn_traversal_input *input, bool good, barn_error *err);
    void (*discard)(void *context, void *product);
    /* Any thread: false for what is to be passed over. The partition BARN_ANY_PARTITION asks about the whole input. */
    bool (*wants)(void *context, size_t input, uint64_t partition);
    /* Supervisor, about 20 times a second. */
    bool (*tick)(void *context, barn_error *err);
    /* Supervisor of rank 0: what another rank gave to barn_traversal_deposit. */
    bool (*receive)(void *context, const void *bytes, size_t size, barn_error *err);
    /* In place of its share, a rank may take the partitions that it holds in the dataset's cache. */
    bool takes_held;
    bool whole_inputs; /* no share ends inside an input */
} barn_traversal_ops;

/* The errors of `visit` for which an input is left out, where bad ones are skipped. */
static inline bool barn_is_files_fault(const barn_error *error) {
    return error->code == BARN_ERROR_NOT_FOUND || error->code == BARN_ERROR_IO || error->code == BARN_ERROR_FORMAT ||
           error->code == BARN_ERROR_UNSUPPORTED;
}

typedef enum {
    BARN_TRAVERSAL_DYNAMIC, /* any order; ranks take work as they go */
    BARN_TRAVERSAL_SHARED,  /* any order; each rank takes one share */
    BARN_TRAVERSAL_ORDERED, /* products come in input order; each rank takes one share */
} barn_traversal_mode;

/* Collective, and starts no thread yet. `options` is copied. */
barn_traversal *barn_traversal_new(barn_dataset *dataset, const barn_run_options *options, barn_traversal_mode mode,
                                   const barn_traversal_ops *ops, void *context, barn_error *err);
/* Stops the workers. Under ranks, a traversal that has started must have been finished. */
void barn_traversal_free(barn_traversal *traversal);

/* The next product of an ordered traversal, which the caller then owns; `place` is valid until the next call.
 * place->source is NULL at the end. */
bool barn_traversal_next(barn_traversal *traversal, barn_place *place, void **product, barn_error *err);
/* From the calling thread: ends the traversal early, with an error or with none (NULL). */
void barn_traversal_stop(barn_traversal *traversal, const barn_error *error);
/* Collective: works until the end, and fails on all ranks if on one. */
bool barn_traversal_finish(barn_traversal *traversal, barn_error *err);
/* Collective, after the results are reduced: reports the profile and the inputs that were left out. */
bool barn_traversal_report(barn_traversal *traversal, barn_error *err);

/* Its share lies in the inputs from `first` to `end` - 1. */
void barn_traversal_inputs(const barn_traversal *traversal, size_t *first, size_t *end);
/* NULL if the cache on disk is off. */
barn_disk_cache *barn_traversal_disk_cache(const barn_traversal *traversal);
/* For `visit`: set when there is no use in going on. */
const atomic_bool *barn_traversal_cancelled(const barn_traversal *traversal);
/* For `tick` on ranks other than 0, in a traversal where ranks take work as they go. */
bool barn_traversal_deposit(barn_traversal *traversal, const void *bytes, size_t size, barn_error *err);
/* After barn_traversal_finish: the inputs that any rank left out, in order. False past the last. */
bool barn_traversal_skipped(const barn_traversal *traversal, size_t index, size_t *input, const char **reason);

/* Runs a traversal from start to report. */
bool barn_traversal_run(barn_dataset *dataset, const barn_run_options *options, barn_traversal_mode mode,
                        const barn_traversal_ops *ops, void *context, barn_error *err);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_traversal, barn_traversal_free)

#endif
