/* split.h - an analysis as grid jobs, each of which runs `barn grid part` on a run of consecutive inputs.
 *
 * All share a sandbox with the file SPLIT_TASK: {"version", "build", "analysis": a bundle, "dataset", "skip_bad_files",
 * the client's "store" and "rules", and "skim" or "rows"}. A job's part of it is in the variable SPLIT_PART:
 * {"first", "count": its inputs, "shares": how many copies divide them, "placed": the catalogue chose its site}. */
#ifndef BARN_GRID_SPLIT_H
#define BARN_GRID_SPLIT_H

#include "base/owned.h"
#include "dataset/dataset.h"
#include "grid/client.h"
#include "grid/row_jobs.h"
#include <barn/result.h>
#include <internal/analysis.h>
#include <internal/dataset.h>
#include <internal/result.h>

#define SPLIT_TASK "task.json"
#define SPLIT_PART "BARN_PART"
#define SPLIT_SKIM_PARTS "BARN_SKIM_PARTS" /* tells the pilot a skim's "parts" */
#define SPLIT_RESULT "result.zip"
#define SPLIT_ROWS "rows"            /* the stem of a job's part */
#define SPLIT_WRITTEN "grid_written" /* a key of a skim's result */

enum { SPLIT_VERSION = 1 };

/* What the jobs write beside their results. Zeroed, it is nothing. */
typedef struct {
    json_object *skim;    /* the task's */
    json_object *written; /* gets what each job of the skim has written */
    const row_jobs *rows;
    const char *folder; /* for the parts of the rows */
} split_work;

barn_result *barn_grid_split(barn_analysis *analysis, barn_dataset *dataset, const barn_run_options *options,
                             const barn_grid_options *grid, split_work work, barn_error *err);
/* The client's steps of barn_grid_skim. The parts go to the directory NAME-parts-TOKEN. */
bool barn_skim_check_free(const char *name, barn_error *err);
json_object *barn_skim_describe(const char *name, const char *token, barn_store_options store);
bool barn_skim_join(const json_object *written, const char *name, const barn_dataset *dataset,
                    const barn_result *result, barn_store_options store, const barn_run_options *options,
                    barn_error *err);
void barn_skim_remove_parts(const char *parts, const barn_store_options *store);
/* A job's side of barn_grid_skim. */
barn_result *barn_grid_skim_part(barn_analysis *analysis, barn_dataset *dataset, const json_object *skim,
                                 const barn_run_options *options, barn_error *err);

#endif
