/* batch.h - a run as the jobs of a batch system, with no server. docs/batch.md describes it. */
#ifndef BARN_INTERNAL_BATCH_H
#define BARN_INTERNAL_BATCH_H

#include <barn/store.h>
#include <internal/export.h>
#include <internal/sink.h>

typedef struct {
    const char *system;          /* "slurm" or "htcondor" */
    const char *program;         /* the absolute path of the barn command */
    const char *directory;       /* in which each run has a folder for its state; NULL: barn-batch */
    const char *const *requests; /* options of sbatch, or lines of a submit file, ending with NULL; or NULL */
    unsigned jobs;               /* 0: one for each input, up to 100 */
    /* If not NULL, it gets the name of the run's folder, which then stays for barn_batch_forget. */
    char **kept;
} barn_batch_options;

/* barn_run, as jobs with `threads` each (0: one). After a failure or a cancellation the jobs go on, and the same call
 * picks them up. */
BARN_INTERNAL barn_result *barn_batch_run(barn_analysis *analysis, barn_dataset *dataset,
                                          const barn_run_options *options, const barn_batch_options *batch,
                                          barn_error *err);
/* barn_write_rows likewise. Every destination has a path, and there is no limit. */
BARN_INTERNAL barn_result *barn_batch_write_rows(barn_analysis *analysis, barn_dataset *dataset,
                                                 const barn_write_options *write, const barn_run_options *options,
                                                 const barn_batch_options *batch, barn_error *err);
/* barn_store_skim likewise. */
BARN_INTERNAL barn_result *barn_batch_skim(barn_analysis *analysis, barn_dataset *dataset, const char *name,
                                           const barn_store_options *store, const barn_run_options *options,
                                           const barn_batch_options *batch, barn_error *err);
/* Removes a run's folder, once its result is safe. */
BARN_INTERNAL void barn_batch_forget(const char *folder);

/* The work of one job. */
BARN_INTERNAL bool barn_batch_job(const char *folder, unsigned index, unsigned threads, barn_error *err);

#endif
