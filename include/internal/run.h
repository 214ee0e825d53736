/* run.h - the steps of a run that the command and the Python package take one by one. */
#ifndef BARN_INTERNAL_RUN_H
#define BARN_INTERNAL_RUN_H

#include <barn/run.h>
#include <internal/export.h>

/* The result that a run would give for no events, from the first input of each sample, and the number of columns that
 * it would keep. NULL where the run would fail, and will say why. */
BARN_INTERNAL barn_result *barn_run_outline(barn_analysis *analysis, barn_dataset *dataset,
                                            const barn_run_options *options, size_t *kept_columns);

/* As barn_run, but the checkpoint stays, with the whole result in it. The caller removes it once that is safe. */
BARN_INTERNAL barn_result *barn_run_keeping_checkpoint(barn_analysis *analysis, barn_dataset *dataset,
                                                       const barn_run_options *options, barn_error *err);

/* Sets whether the events differ between the ranks, in which case the dataset can only be local. It may read them all,
 * on every rank, so it is meant for data in memory. */
BARN_INTERNAL bool barn_dataset_differs(barn_dataset *dataset, const barn_run_options *options, bool *differs,
                                        barn_error *err);

/* The number of ranks that mpirun or srun started, by its variables; 0 if no launcher started this process. */
BARN_INTERNAL int64_t barn_launched_size(void);
/* Returns a copy of the bytes of rank `root`, followed by a zero byte, and sets *size. Free it with barn_free. */
BARN_INTERNAL void *barn_ranks_broadcast(barn_ranks *ranks, int root, const void *bytes, size_t *size);

/* Compiles for as many inputs as it takes to see every file that the analysis will open: see lang/files.h.
 * It involves no other rank. Whatever fails here is left for the run to report. */
BARN_INTERNAL void barn_find_analysis_files(barn_analysis *analysis, barn_dataset *dataset,
                                            const barn_run_options *options);

/* An empty result with the record of a run, for barn_result_merge_part. */
BARN_INTERNAL barn_result *barn_run_new_total(barn_analysis *analysis, const barn_dataset *dataset);

#endif
