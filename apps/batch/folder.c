/* folder.c - describes a run's task, and finds or makes the folder that belongs to it. */
#include "base/build.h"
#include "batch/batch.h"
#include "run/overlap.h"
#include "source/identity.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

enum { USUAL_JOBS = 100, KEY_DIGITS = 16 };

/* An input that was rewritten makes another task. Those that this machine cannot open are the jobs' to report. */
static json_object *identify_inputs(barn_dataset *dataset) {
    json_object *identities = json_object_new_array();
    for (size_t i = 0; i < barn_dataset_size(dataset); i++) {
        barn_error ignored;
        g_autoptr(barn_source) source = barn_dataset_open(dataset, i, &ignored);
        g_autofree char *identity = source ? barn_identity_exact(&source->info) : NULL;
        json_append_raw_text(identities, identity ? identity : "");
    }
    return identities;
}

static bool describe_task(batch_run *run, barn_analysis *analysis, barn_dataset *dataset, barn_error *err) {
    g_autofree char *inputs = barn_dataset_pack(dataset, err);
    /* Each job sees only its own inputs. */
    if (!inputs || !barn_check_overlaps(dataset, &(barn_run_options){.skip_bad_files = true}, err)) return false;
    barn_find_analysis_files(analysis, dataset, &run->options);
    g_autofree char *bundle = barn_analysis_pack(analysis, err);
    if (!bundle) return false;
    const char *rules = g_getenv("BARN_RULES"), *store = g_getenv("BARN_STORE");
    g_autofree char *rules_path = rules && *rules ? g_canonicalize_filename(rules, NULL) : NULL;
    g_autofree char *store_path = barn_url_absolute(store && *store ? store : "store");
    if (json_get(run->task, "skim") && !rules_path && g_path_is_absolute(store_path))
        g_mkdir_with_parents(store_path, 0777);
    json_put_raw_text(run->task, "build", barn_build());
    json_put_raw_text(run->task, "system", run->system->name);
    json_put_raw_text(run->task, "analysis", bundle);
    json_put_raw_text(run->task, "dataset", inputs);
    json_put(run->task, "inputs", identify_inputs(dataset));
    json_put_raw_text(run->task, "rules", rules_path);
    json_put_raw_text(run->task, "store", store_path);
    json_put_flag(run->task, "skip_bad_files", run->options.skip_bad_files);
    return true;
}

/* Where the file system has no locks, two watchers only submit some jobs twice. */
static bool lock_folder(batch_run *run, barn_error *err) {
    g_autofree char *path = g_build_filename(run->folder, "lock", NULL);
    if ((run->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
        return barn_fail_errno(err, "cannot write in '%s'", run->folder);
    return flock(run->lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           barn_fail(err, BARN_ERROR_FAILED, "another barn is watching this run, in '%s'", run->folder);
}

/* A run that is picked up keeps its division into jobs, and the name for a skim's parts. */
static bool settle_task(batch_run *run, size_t inputs, barn_error *err) {
    g_autofree char *path = g_build_filename(run->folder, BATCH_TASK, NULL);
    if (g_file_test(path, G_FILE_TEST_EXISTS)) {
        json_object_put(run->task);
        return (run->task = barn_grid_read_json(path, err)) != NULL;
    }
    size_t jobs = run->batch.jobs ? run->batch.jobs : MIN(inputs, USUAL_JOBS);
    json_object *skim = json_get(run->task, "skim");
    if (skim || (run->rows && run->rows->whole_inputs) || run->options.skip_bad_files) jobs = MIN(jobs, inputs);
    json_put_count(run->task, "jobs", MAX(jobs, 1));
    g_autofree char *parts = skim ? g_strdup_printf("%s%08x", json_text(skim, "parts"), g_random_int()) : NULL;
    json_put_raw_text(skim, "parts", parts);
    return barn_grid_save(path, json_print(run->task), true, err);
}

bool barn_batch_open(batch_run *run, barn_analysis *analysis, barn_dataset *dataset, const char *kind,
                     json_object *work, barn_error *err) {
    run->task = json_with("version", json_object_new_int(BATCH_VERSION));
    json_put_optional(run->task, kind, work);
    const barn_run_options *options = &run->options;
    if (options->checkpoint || options->profile || options->shares || barn_ranks_size(options->ranks) > 1)
        return barn_fail(err, BARN_ERROR_USAGE, "a batch run takes no checkpoint, profile, share or MPI ranks");
    if (run->batch.jobs > BATCH_MAX_JOBS)
        return barn_fail(err, BARN_ERROR_USAGE, "the number of jobs must be from 1 to %d", BATCH_MAX_JOBS);
    if (!(run->system = barn_batch_system(run->batch.system, err)) || !describe_task(run, analysis, dataset, err))
        return false;
    run->options.threads = MAX(options->threads, 1);

    g_autofree char *home = g_canonicalize_filename(run->batch.directory ? run->batch.directory : "barn-batch", NULL);
    g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, json_print(run->task), -1);
    run->folder = g_strdup_printf("%s/%.*s", home, KEY_DIGITS, key);
    g_autofree char *place = g_compute_checksum_for_string(G_CHECKSUM_SHA256, run->folder, -1);
    run->name = g_strdup_printf("barn-%.*s", KEY_DIGITS, place);
    if (!barn_grid_make_directory(run->folder, err) || !lock_folder(run, err) ||
        !settle_task(run, barn_dataset_size(dataset), err))
        return false;
    run->jobs = (unsigned)CLAMP(json_integer(run->task, "jobs"), 1, BATCH_MAX_JOBS);
    return true;
}

/* NFS remembers that a name was missing, until its directory is opened again. */
bool barn_batch_has_arrived(const char *path) {
    g_autofree char *directory = g_path_get_dirname(path);
    int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) close(fd);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

void barn_batch_close(batch_run *run) {
    if (run->lock >= 0) close(run->lock);
    json_object_put(run->task);
    g_free(run->folder);
    g_free(run->name);
}

void barn_batch_forget(const char *folder) {
    barn_grid_remove_tree(folder);
    g_autofree char *home = g_path_get_dirname(folder);
    if (g_str_has_suffix(home, "/barn-batch")) rmdir(home); /* unless other runs are there */
}
