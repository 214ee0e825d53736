/* verb_batchjob.c - barn batchjob: one job of a run with --batch; and the options of such a run. */
#include "batch.h"
#include "grid.h"

barn_batch_options cli_batch;
static char *folder;

bool cli_batch_check(barn_error *err) {
    if (!cli_batch.system)
        return !(cli_batch.requests || cli_batch.directory) ||
               barn_fail(err, BARN_ERROR_USAGE, "--batch-option and --batch-dir need --batch slurm or htcondor");
    if (cli_grid.wanted) return barn_fail(err, BARN_ERROR_USAGE, "give --batch or --grid, not both");
    static char *program;
    const char *starter = g_getenv("BARN_PROGRAM");
    if (!program) program = starter ? g_canonicalize_filename(starter, NULL) : g_file_read_link("/proc/self/exe", NULL);
    cli_batch.program = program;
    cli_batch.jobs = cli_grid.split.jobs;
    cli_batch.kept = &folder;
    cli_catch_interrupt();
    return program || barn_fail(err, BARN_ERROR_FAILED, "cannot find barn's own program; set BARN_PROGRAM");
}

void cli_batch_finish(void) {
    if (folder && fflush(stdout) == 0 && !ferror(stdout)) barn_batch_forget(folder);
}

static bool run(cli_call *call, barn_error *err) {
    guint64 index;
    if (!g_ascii_string_to_unsigned(call->arguments[1], 10, 0, G_MAXUINT, &index, NULL))
        return barn_fail(err, BARN_ERROR_USAGE, "'%s' is not the number of a job", call->arguments[1]);
    return barn_batch_job(call->arguments[0], (unsigned)index, (unsigned)call->threads, err);
}

const cli_verb cli_verb_batchjob = {
    .name = "batchjob",
    .group = CLI_GROUP_SCALE,
    .usage = "FOLDER NUMBER",
    .summary = "Do one job of a run with --batch",
    .example = "barn batchjob barn-batch/5f0c3a9e41d27b68 7",
    .shared = CLI_THREADS,
    .min_arguments = 2,
    .max_arguments = 2,
    .hidden = true,
    .run = run,
};
