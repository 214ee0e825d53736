/* row_jobs.h - rows from the jobs of a divided run, on the grid and on batch systems alike.
 *
 * The task's "rows" is {"files": [{"path", "compression", "rntuple", "histograms", "root_names"}], "aligned", "notes",
 * "in_place"}. In place, each job writes the files of its inputs where they belong. Otherwise it leaves a part
 * (run/part.h), which the grid or the batch system brings to the client. */
#ifndef BARN_GRID_ROW_JOBS_H
#define BARN_GRID_ROW_JOBS_H

#include "run/part.h"

/* The client's side. */
typedef struct {
    const barn_write_options *write;
    barn_dataset *dataset; /* for the jobs: the caller's, or `scaled` */
    barn_dataset *scaled;
    json_object *description; /* the task's "rows" */
    bool whole_inputs;        /* no more jobs than inputs */
    barn_parts *parts;        /* NULL in place */
    barn_run_options options; /* for the work that is done here */
} row_jobs;

/* Checks all that can be checked before the jobs. With `shared_disk`, they can write to the client's paths. */
bool barn_row_jobs_open(row_jobs *rows, barn_analysis *analysis, barn_dataset *dataset, const barn_write_options *write,
                        bool shared_disk, const barn_run_options *options, barn_error *err);
/* Once all parts are added, makes the outputs. `result` is the sum of the jobs'. */
bool barn_row_jobs_finish(const row_jobs *rows, const barn_result *result, barn_error *err);
void barn_row_jobs_close(row_jobs *rows);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(row_jobs, barn_row_jobs_close)

/* A job's side. */
barn_result *barn_row_job(barn_analysis *analysis, barn_dataset *all, barn_slice slice, const json_object *description,
                          const char *stem, const barn_run_options *options, barn_error *err);

#endif
