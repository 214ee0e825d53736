/* batch.h - what the files of a batch run share.
 *
 * A run's folder is named by a hash of its task, and holds:
 *   task.json    {"version", "build", "system", "analysis": a bundle, "dataset", "inputs": their identities, "store",
 *                "rules", "skip_bad_files", "jobs"}, with "skim" (see grid/skim.c) or "rows" (grid/row_jobs.h)
 *   N.zip N.log  the result and the log of job N
 *   N.*          the part with its rows (run/part.h), unless it writes them in place
 *   clusters     those that sbatch has named, one a line
 * The queue knows the jobs by the run's name, so no list of their ids can be lost or go stale. */
#ifndef BARN_BATCH_BATCH_H
#define BARN_BATCH_BATCH_H

#include "grid/split.h"
#include <internal/batch.h>

#define BATCH_TASK "task.json"

enum { BATCH_VERSION = 1, BATCH_MAX_JOBS = 1000 /* Slurm's usual MaxArraySize */ };

typedef struct batch_system batch_system;

typedef struct {
    const batch_system *system;
    barn_batch_options batch;
    barn_run_options options;
    const row_jobs *rows; /* or NULL */
    json_object *task;
    char *folder; /* absolute */
    char *name;   /* in the queue */
    unsigned jobs;
    int lock;
} batch_run;

struct batch_system {
    const char *name;
    bool shares_disk;   /* its nodes have the client's files */
    const char *cancel; /* the command that ends all jobs of the run named %s */
    /* `indices` are separated by commas. */
    bool (*submit)(const batch_run *run, const char *indices, barn_error *err);
    /* The indices of the jobs that wait or run, one a line, perhaps among other lines. */
    char *(*list)(const batch_run *run, barn_error *err);
};

const batch_system *barn_batch_system(const char *name, barn_error *err);

/* Takes up the folder of this task or makes it. `work` (or NULL) is taken over, as the task's member `kind`. */
bool barn_batch_open(batch_run *run, barn_analysis *analysis, barn_dataset *dataset, const char *kind,
                     json_object *work, barn_error *err);
void barn_batch_close(batch_run *run);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(batch_run, barn_batch_close)

/* Submits what is missing until all jobs are done, and merges their results into `total`.
 * What the jobs of a skim have written is appended to `written`. */
bool barn_batch_watch(const batch_run *run, barn_result *total, json_object *written, barn_error *err);

/* Whether a file that another machine has made is there. */
bool barn_batch_has_arrived(const char *path);

static inline char *batch_job_file(const char *folder, unsigned index, const char *ending) {
    return g_strdup_printf("%s/%u%s", folder, index, ending);
}

#endif
