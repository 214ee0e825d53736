/* job.c - from a verb's arguments to a dataset, run options and ranks. */
#include "verbs.h"
#include <sys/stat.h>

static barn_ranks *ranks;
static bool all_have_failed;

bool cli_join_ranks(barn_error *err) { return ranks || (ranks = barn_ranks_open(err)); }

bool cli_agree(bool ok, barn_error *err) {
    if (!all_have_failed) all_have_failed = !barn_ranks_agree(ranks, ok, err);
    return !all_have_failed;
}

bool cli_speaks(void) { return barn_ranks_rank(ranks) == 0; }

void cli_leave_ranks(void) { g_clear_pointer(&ranks, barn_ranks_close); }

static bool show_progress(void *context, const barn_progress *progress) {
    const cli_job *job = context;
    if (job->speaks) cli_progress(progress->events, progress->fraction);
    return !cli_is_interrupted();
}

static void warn_of_skipped(void *context, const char *url, const char *reason) {
    const cli_job *job = context;
    if (job->speaks) cli_warn("left out '%s': %s", url, reason);
}

bool cli_check_not_input(const char *output, const char *input, barn_error *err) {
    struct stat written, read;
    if (g_str_has_prefix(input, "file://")) input += strlen("file://");
    if (!output || stat(output, &written) != 0 || !S_ISREG(written.st_mode) || stat(input, &read) != 0) return true;
    return read.st_dev != written.st_dev || read.st_ino != written.st_ino ||
           barn_fail(err, BARN_ERROR_FAILED, "'%s' is an input, and would be overwritten", output);
}

static bool fill_dataset(const cli_job *job, char *const *inputs, const char *samples, barn_error *err) {
    if (samples && *inputs)
        return barn_fail(err, BARN_ERROR_USAGE, "--samples names the inputs, so '%s' cannot be one too", *inputs);
    if (!samples && !*inputs) return barn_fail(err, BARN_ERROR_USAGE, "expected at least one INPUT");
    if (samples &&
        !(cli_check_not_input(job->call->output, samples, err) && barn_dataset_add_samples(job->dataset, samples, err)))
        return false;
    for (; *inputs; inputs++)
        if (!barn_dataset_add(job->dataset, *inputs, err)) return false;
    for (size_t i = 0; i < barn_dataset_size(job->dataset); i++)
        if (!cli_check_not_input(job->call->output, barn_dataset_url(job->dataset, i), err)) return false;
    return true;
}

bool cli_job_open(cli_job *job, const cli_call *call, char *const *inputs, const char *samples, barn_error *err) {
    if (!cli_join_ranks(err)) return false;
    *job = (cli_job){
        .call = call,
        .dataset = barn_dataset_new(call->tree, call->settings),
        .options = {.threads = (unsigned)call->threads,
                    .ranks = ranks,
                    .skip_bad_files = call->skip_bad_files,
                    .context = job,
                    .on_progress = show_progress,
                    .on_skipped = warn_of_skipped},
        .speaks = cli_speaks(),
    };
    if (!cli_agree(fill_dataset(job, inputs, samples, err), err)) return false;
    if (call->profile) job->options.profile = barn_profile_new();
    return true;
}

void cli_job_close(cli_job *job) {
    cli_progress_clear();
    if (job->options.profile && job->speaks) {
        g_autofree char *table = barn_profile_table(job->options.profile);
        fflush(stdout);
        fputs(table, stderr);
    }
    g_clear_pointer(&job->options.profile, barn_profile_free);
    g_clear_pointer(&job->dataset, barn_dataset_free);
}

barn_analysis *cli_take_analysis(const cli_call *call, barn_analysis *analysis, barn_error *err) {
    g_autoptr(barn_analysis) taken = analysis;
    if (!taken || (call->where && !barn_analysis_where(taken, call->where, err))) return NULL;
    barn_analysis_set_seed(taken, (uint64_t)call->seed);
    return g_steal_pointer(&taken);
}
