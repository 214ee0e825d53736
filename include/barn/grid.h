/* grid.h - the workload system: its client, its server and its pilots. docs/grid.md describes the JSON.
 * A barn_grid is for one thread at a time. The caller frees returned texts and arrays with barn_free. */
#ifndef BARN_GRID_H
#define BARN_GRID_H

#include <barn/store.h>

BARN_BEGIN_DECLS

typedef struct barn_grid barn_grid;

/* Asked a few times a second, from any thread, whether to give up. */
typedef struct {
    bool (*asked)(void *context); /* or NULL */
    void *context;
} barn_stop;

/* `config` is a client.conf, the directory that holds one, "-" for standard input, or NULL for $BARN_GRID. */
BARN_API barn_grid *barn_grid_open(const char *config, barn_error *err);
BARN_API void barn_grid_close(barn_grid *grid);
/* Calls that wait ask this now and then whether to give up. */
BARN_API void barn_grid_set_stop(barn_grid *grid, barn_stop stop);

/* Any route of the server: a GET if `json` is NULL, and else a POST. Returns the body of the answer. */
BARN_API char *barn_grid_request(barn_grid *grid, const char *path, const char *json, barn_error *err);

/* Submits a job or an array of jobs, all or none, and returns their ids. Their files are sought in `directory` (NULL:
 * the current one). A second submission with the same `key` (or NULL) returns the ids of the first. */
BARN_API int64_t *barn_grid_submit(barn_grid *grid, const char *json, const char *directory, const char *key,
                                   size_t *count, barn_error *err);

/* Each returns an array of the jobs as they stand afterwards. */
BARN_API char *barn_grid_status(barn_grid *grid, const int64_t *jobs, size_t count, barn_error *err);
/* Waits until all have ended, in whatever way, or for `seconds` (negative: without limit). */
BARN_API char *barn_grid_wait(barn_grid *grid, const int64_t *jobs, size_t count, double seconds, barn_error *err);
BARN_API char *barn_grid_kill(barn_grid *grid, const int64_t *jobs, size_t count, barn_error *err);
/* Removes jobs that have ended, with their outputs. */
BARN_API bool barn_grid_delete(barn_grid *grid, const int64_t *jobs, size_t count, barn_error *err);

/* Writes what a job that has ended printed: "stdout" or "stderr". */
BARN_API bool barn_grid_print(barn_grid *grid, int64_t job, const char *stream, int fd, barn_error *err);
/* Unpacks its output sandbox, with the files "stdout" and "stderr", into `directory`, which is made if need be.
 * It fails, with nothing written, where that would replace other events that barn did not write. */
BARN_API bool barn_grid_fetch(barn_grid *grid, int64_t job, const char *directory, barn_error *err);

/* Publishes a directory or a tar archive as software that jobs can name. */
BARN_API bool barn_grid_publish(barn_grid *grid, const char *name, const char *version, const char *path,
                                barn_error *err);

typedef struct {
    const char *config; /* as for barn_grid_open */
    unsigned jobs;      /* about how many to make; 0: chosen from the inputs and the pilots */
} barn_grid_options;

/* barn_run, as grid jobs split by where the data is. `threads` is for each job (0: one). Cancelling kills the jobs. */
BARN_API barn_result *barn_grid_run(barn_analysis *analysis, barn_dataset *dataset, const barn_run_options *options,
                                    const barn_grid_options *grid, barn_error *err);

/* barn_store_skim likewise. Each job skims whole inputs into the store, and the caller's process joins the parts. */
BARN_API barn_result *barn_grid_skim(barn_analysis *analysis, barn_dataset *dataset, const char *name,
                                     const barn_store_options *store, const barn_run_options *options,
                                     const barn_grid_options *grid, barn_error *err);

BARN_END_DECLS
#endif
