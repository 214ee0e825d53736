/* job.c - the work of one job of a batch run. */
#include "base/build.h"
#include "batch/batch.h"

/* A node with no rules of its own uses the user's, if it can see them. */
static void choose_store(const json_object *task) {
    const char *store = json_text_or(task, "store", ""), *rules = json_text(task, "rules");
    if (rules && g_file_test(rules, G_FILE_TEST_EXISTS)) g_setenv("BARN_RULES", rules, true);
    if (!g_getenv("BARN_RULES") && (!barn_url_is_local_path(store) || g_file_test(store, G_FILE_TEST_EXISTS)))
        g_setenv("BARN_STORE", store, true);
}

/* Each attempt writes collections of its own, and its result names them. */
static barn_result *skim(barn_analysis *analysis, barn_dataset *dataset, const json_object *how, unsigned index,
                         const barn_run_options *options, barn_error *err) {
    g_autofree char *job = g_strdup_printf("%u", index), *attempt = g_strdup_printf("%08x", g_random_int());
    g_setenv("BARN_JOB", job, true);
    g_setenv("BARN_ATTEMPT", attempt, true);
    return barn_grid_skim_part(analysis, dataset, how, options, err);
}

static barn_result *work(const json_object *task, const char *folder, unsigned index, unsigned threads,
                         barn_error *err) {
    g_autoptr(barn_analysis) analysis = barn_analysis_unpack(json_text_or(task, "analysis", ""), err);
    g_autoptr(barn_dataset) all = analysis ? barn_dataset_unpack(json_text_or(task, "dataset", ""), err) : NULL;
    if (!all) return NULL;
    size_t jobs = (size_t)json_integer(task, "jobs");
    barn_run_options options = {.threads = threads, .skip_bad_files = json_flag(task, "skip_bad_files")};
    barn_slice slice = barn_slice_of(0, barn_dataset_size(all), index, jobs);
    g_autofree char *stem = batch_job_file(folder, index, "");
    if (json_get(task, "rows")) return barn_row_job(analysis, all, slice, json_get(task, "rows"), stem, &options, err);
    if (json_get(task, "skim")) {
        g_autoptr(barn_dataset) own = barn_slice_inputs(all, slice);
        return skim(analysis, own, json_get(task, "skim"), index, &options, err);
    }
    options.share = index;
    options.shares = jobs;
    return barn_run(analysis, all, &options, err);
}

bool barn_batch_job(const char *folder, unsigned index, unsigned threads, barn_error *err) {
    g_autofree char *path = g_build_filename(folder, BATCH_TASK, NULL), *output = batch_job_file(folder, index, ".zip");
    g_autoptr(json_object) task = barn_grid_read_json(path, err);
    if (!task) return false;
    if (json_integer(task, "version") != BATCH_VERSION || !json_text_is(task, "build", barn_build()))
        return barn_fail(err, BARN_ERROR_UNSUPPORTED, "this node has barn %s, and the run was started with %s",
                         barn_build(), json_text_or(task, "build", "another"));
    if (index >= json_integer(task, "jobs")) return barn_fail(err, BARN_ERROR_USAGE, "the run has no job %u", index);
    choose_store(task);
    g_autoptr(barn_result) result = work(task, folder, index, threads, err);
    return result && barn_result_save(result, output, err);
}
