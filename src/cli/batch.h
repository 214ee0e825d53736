/* batch.h - the options with which run and skim go to a batch system. */
#ifndef BARN_CLI_BATCH_H
#define BARN_CLI_BATCH_H

#include "cli.h"
#include <internal/batch.h>

extern barn_batch_options cli_batch;

/* clang-format off */
#define CLI_BATCH_OPTIONS \
    {"batch", 0, 0, G_OPTION_ARG_STRING, &cli_batch.system, "Run as jobs of slurm or htcondor; -j is for each", "SYSTEM"}, \
    {"batch-option", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&cli_batch.requests, "For sbatch or the submit file; may be repeated", "TEXT"}, \
    {"batch-dir", 0, 0, G_OPTION_ARG_FILENAME, &cli_batch.directory, "Where the jobs' state is kept (default: barn-batch)", "DIR"}
/* clang-format on */

/* Checks these options, and completes them. */
bool cli_batch_check(barn_error *err);
/* Once the outputs are whole, removes the state that could have made them again. */
void cli_batch_finish(void);

#endif
