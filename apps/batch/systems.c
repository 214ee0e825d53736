/* systems.c - how Slurm and HTCondor take a run's jobs, and tell which of them they still have. */
#include "batch/batch.h"

/* Runs a command in the user's directory, and returns what it printed. */
static char *ask(GStrvBuilder *builder, barn_error *err) {
    g_auto(GStrv) words = g_strv_builder_end(builder), names = g_listenv(), environment = g_get_environ();
    for (char **name = names; *name; name++) /* these would hide jobs */
        if (g_str_has_prefix(*name, "SQUEUE_")) environment = g_environ_unsetenv(environment, *name);
    g_autofree char *printed = NULL, *complaint = NULL;
    int status = 0;
    GError *error = NULL;
    if (!g_spawn_sync(NULL, words, environment, G_SPAWN_SEARCH_PATH, NULL, NULL, &printed, &complaint, &status, &error))
        barn_fail_take_gerror(err, BARN_ERROR_FAILED, error);
    else if (status != 0)
        barn_fail(err, BARN_ERROR_FAILED, "%s failed: %s", words[0], g_strstrip(complaint));
    else
        return g_steal_pointer(&printed);
    return NULL;
}

G_GNUC_PRINTF(2, 3) static void add_word(GStrvBuilder *words, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *word = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_strv_builder_add(words, word);
}

static GStrv known_clusters(const batch_run *run) {
    g_autofree char *path = g_build_filename(run->folder, "clusters", NULL), *text = NULL;
    return g_strsplit(g_file_get_contents(path, &text, NULL, NULL) ? text : "", "\n", -1);
}

/* With --clusters, sbatch prints "ID;CLUSTER", and only that cluster lists the job. */
static bool note_cluster(const batch_run *run, char *printed, barn_error *err) {
    char *mark = strchr(printed, ';');
    g_auto(GStrv) known = known_clusters(run);
    if (!mark || g_strv_contains((const char *const *)known, g_strstrip(mark + 1))) return true;
    g_autofree char *path = g_build_filename(run->folder, "clusters", NULL), *others = g_strjoinv("\n", known);
    g_autofree char *text = g_strconcat(others, *others ? "\n" : "", mark + 1, NULL);
    return barn_grid_save(path, text, true, err);
}

/* Each is split into words as an #SBATCH line is, so "-p long" is an option and its value. */
static bool add_requests(GStrvBuilder *words, const char *const *requests, barn_error *err) {
    for (; requests && *requests; requests++) {
        g_auto(GStrv) parts = NULL;
        if (!g_shell_parse_argv(*requests, NULL, &parts, NULL))
            return barn_fail(err, BARN_ERROR_USAGE, "the option \"%s\" for sbatch is empty or lacks a quote",
                             *requests);
        g_strv_builder_addv(words, (const char **)parts);
    }
    return true;
}

static bool submit_to_slurm(const batch_run *run, const char *indices, barn_error *err) {
    g_autofree char *program = g_shell_quote(run->batch.program), *folder = g_shell_quote(run->folder);
    g_autoptr(GString) logs = g_string_new(run->folder);
    g_string_replace(logs, "%", "%%", 0);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "sbatch", "--ntasks=1", NULL);
    add_word(words, "--cpus-per-task=%u", run->options.threads);
    if (!add_requests(words, run->batch.requests, err)) return false;
    /* The last of an option wins, and barn depends on these. */
    g_strv_builder_add_many(words, "--parsable", "--no-requeue", "--open-mode=truncate", NULL);
    add_word(words, "--job-name=%s", run->name);
    add_word(words, "--array=%s", indices);
    add_word(words, "--output=%s/%%a.log", logs->str);
    add_word(words, "--error=%s/%%a.log", logs->str);
    add_word(words, "--wrap=exec %s batchjob -j %u %s \"$SLURM_ARRAY_TASK_ID\"", program, run->options.threads, folder);
    g_autofree char *printed = ask(words, err);
    return printed && note_cluster(run, printed, err);
}

static char *list_in_slurm(const batch_run *run, barn_error *err) {
    g_auto(GStrv) known = known_clusters(run);
    g_autofree char *clusters = g_strjoinv(",", known);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "squeue", "--me", "--all", "--array", "--noheader", "--format=%K", NULL);
    add_word(words, "--name=%s", run->name);
    if (*clusters) add_word(words, "--clusters=%s", clusters);
    return ask(words, err);
}

/* barn and the task travel to the node, and the result and rows come back as new files of the job's directory. */
static bool prepare_htcondor(const batch_run *run, barn_error *err) {
    static const char script[] = "#!/bin/sh\nset -e\ntar -xzf barn.tar.gz\n"
                                 "exec \"$PWD/barn/bin/barn\" batchjob -j \"$1\" . \"$2\"\n";
    g_autofree char *path = g_build_filename(run->folder, "job.sh", NULL);
    g_autofree char *runtime = g_build_filename(run->folder, "barn.tar.gz", NULL);
    if (g_file_test(path, G_FILE_TEST_EXISTS)) return true;
    g_autofree char *hash = barn_grid_pack_runtime(run->batch.program, runtime, err);
    GError *error = NULL;
    return hash && (g_file_set_contents_full(path, script, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0700, &error) ||
                    barn_fail_take_gerror(err, BARN_ERROR_IO, error));
}

static bool submit_to_htcondor(const batch_run *run, const char *indices, barn_error *err) {
    if (!prepare_htcondor(run, err)) return false;
    g_autoptr(GString) text = g_string_new("universe = vanilla\ngetenv = BARN_TOKEN_HOSTS, BARN_TIMEOUT\n");
    g_string_append_printf(text, "request_cpus = %u\n", run->options.threads);
    for (const char *const *line = run->batch.requests; line && *line; line++)
        g_string_append_printf(text, "%s\n", *line);
    g_string_append_printf(text, "initialdir = %s\nexecutable = %s/job.sh\narguments = %u $(part)\n", run->folder,
                           run->folder, run->options.threads);
    g_string_append_printf(text, "batch_name = %s\nMY.BarnPart = $(part)\n", run->name);
    /* A job that is held would wait for ever. It is removed, and the reason stays in its events. */
    g_string_append(text, "should_transfer_files = YES\nwhen_to_transfer_output = ON_EXIT\n"
                          "transfer_input_files = " BATCH_TASK ", barn.tar.gz\n"
                          "error = $(part).log\nlog = $(part).events\nperiodic_remove = JobStatus == 5\n");
    g_string_append_printf(text, "queue part in (%s)\n", indices);
    g_autofree char *path = g_build_filename(run->folder, "jobs.sub", NULL);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "condor_submit", "-terse", path, NULL);
    g_autofree char *printed = barn_grid_save(path, text->str, true, err) ? ask(words, err) : NULL;
    return printed != NULL;
}

static char *list_in_htcondor(const batch_run *run, barn_error *err) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "condor_q", "-constraint", NULL);
    add_word(words, "JobBatchName == \"%s\" && JobStatus != 3 && JobStatus != 4", run->name); /* removed, completed */
    g_strv_builder_add_many(words, "-af", "BarnPart", NULL);
    return ask(words, err);
}

static const batch_system systems[] = {
    {"slurm", true, "scancel --name=%s", submit_to_slurm, list_in_slurm},
    {"htcondor", false, "condor_rm -constraint 'JobBatchName == \"%s\"'", submit_to_htcondor, list_in_htcondor},
};

const batch_system *barn_batch_system(const char *name, barn_error *err) {
    for (size_t i = 0; i < G_N_ELEMENTS(systems); i++)
        if (g_strcmp0(name, systems[i].name) == 0) return &systems[i];
    barn_fail(err, BARN_ERROR_USAGE, "'%s' is no batch system that barn knows; write slurm or htcondor", name);
    return NULL;
}
