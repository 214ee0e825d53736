/* run.c - the three kinds of batch run: for a result, for files of rows, and for a skim. */
#include "batch/batch.h"
#include "run/identity.h"
#include "run/lineage.h"

static batch_run new_run(const barn_run_options *options, const barn_batch_options *batch) {
    return (batch_run){.batch = *batch, .options = options ? *options : (barn_run_options){0}, .lock = -1};
}

static barn_result *gather(const batch_run *run, barn_analysis *analysis, const barn_dataset *dataset,
                           json_object *written, barn_error *err) {
    g_autoptr(barn_result) total = barn_run_new_total(analysis, dataset);
    if (!barn_batch_watch(run, total, written, err)) return NULL;
    const char *url, *reason;
    for (size_t i = 0; run->options.on_skipped && (url = barn_result_skipped_at(total, i, &reason)); i++)
        run->options.on_skipped(run->options.context, url, reason);
    if (!barn_result_skipped_at(total, barn_dataset_size(dataset) - 1, &reason)) return g_steal_pointer(&total);
    barn_fail(err, BARN_ERROR_FORMAT, "no input could be read: %s", reason);
    barn_batch_forget(run->folder);
    return NULL;
}

static barn_result *conclude(const batch_run *run, barn_result *result) {
    if (result && run->batch.kept) *run->batch.kept = g_strdup(run->folder);
    if (result && !run->batch.kept) barn_batch_forget(run->folder);
    return result;
}

barn_result *barn_batch_run(barn_analysis *analysis, barn_dataset *dataset, const barn_run_options *options,
                            const barn_batch_options *batch, barn_error *err) {
    g_auto(batch_run) run = new_run(options, batch);
    if (!barn_batch_open(&run, analysis, dataset, NULL, NULL, err)) return NULL;
    return conclude(&run, gather(&run, analysis, dataset, NULL, err));
}

/* A job may have written to a disk that only its node has. */
static bool check_arrived(const barn_dataset *dataset, const barn_write_options *write, const barn_result *result,
                          barn_error *err) {
    g_autoptr(GHashTable) skipped = barn_skipped_urls(result);
    for (size_t i = 0; i < barn_dataset_size(dataset); i++) {
        g_autofree char *input = barn_url_absolute(barn_dataset_url(dataset, i));
        for (size_t k = 0; k < write->count && !g_hash_table_contains(skipped, input); k++) {
            g_autofree char *path = barn_dataset_name_for(dataset, i, write->destinations[k].path);
            if (barn_url_is_local_path(path) && !barn_batch_has_arrived(path))
                return barn_fail(err, BARN_ERROR_FAILED,
                                 "a job wrote '%s', but it is not here; write to a shared disk or to a URL", path);
        }
    }
    return true;
}

barn_result *barn_batch_write_rows(barn_analysis *analysis, barn_dataset *dataset, const barn_write_options *write,
                                   const barn_run_options *options, const barn_batch_options *batch, barn_error *err) {
    const batch_system *system = barn_batch_system(batch->system, err);
    g_auto(row_jobs) rows = {0};
    if (!system || !barn_row_jobs_open(&rows, analysis, dataset, write, system->shares_disk, options, err)) return NULL;
    g_auto(batch_run) run = new_run(options, batch);
    run.rows = &rows;
    if (!barn_batch_open(&run, analysis, rows.dataset, "rows", json_object_get(rows.description), err)) return NULL;
    g_autoptr(barn_result) result = gather(&run, analysis, rows.dataset, NULL, err);
    /* After a failure to write, the parts stay, and the same call needs no job. */
    if (!result || !barn_row_jobs_finish(&rows, result, err)) return NULL;
    if (rows.parts || check_arrived(dataset, write, result, err)) return conclude(&run, g_steal_pointer(&result));
    barn_batch_forget(run.folder);
    return NULL;
}

barn_result *barn_batch_skim(barn_analysis *analysis, barn_dataset *dataset, const char *name,
                             const barn_store_options *store, const barn_run_options *options,
                             const barn_batch_options *batch, barn_error *err) {
    g_autofree char *stem = g_strndup(name, strlen(name) - g_str_has_suffix(name, "/"));
    g_auto(batch_run) run = new_run(options, batch);
    if (!barn_skim_check_free(stem, err) ||
        !barn_batch_open(&run, analysis, dataset, "skim", barn_skim_describe(stem, "", *store), err))
        return NULL;
    g_autoptr(json_object) written = json_object_new_array();
    g_autoptr(barn_result) result = gather(&run, analysis, dataset, written, err);
    if (!result || !barn_skim_join(written, stem, dataset, result, *store, options, err)) return NULL;
    barn_batch_forget(run.folder); /* it is of no use without the parts */
    barn_skim_remove_parts(json_text(json_get(run.task, "skim"), "parts"), store);
    return g_steal_pointer(&result);
}
