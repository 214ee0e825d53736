/* part.c - the work of one job of `barn run --grid` or `barn skim --grid`. */
#include "base/build.h"
#include "grid/split.h"

static uint64_t number_in(const char *variable) {
    return g_getenv(variable) ? g_ascii_strtoull(g_getenv(variable), NULL, 10) : 0;
}

/* A node with no rules of its own that can see the client's store shares a file system with it. */
static void choose_store(const json_object *task, const json_object *part) {
    if (g_getenv("BARN_RULES") || json_flag(part, "placed")) return;
    if (!g_file_test(json_text_or(task, "rules", json_text_or(task, "store", "")), G_FILE_TEST_EXISTS)) return;
    g_setenv("BARN_STORE", json_text_or(task, "store", ""), true);
    if (json_get(task, "rules")) g_setenv("BARN_RULES", json_text(task, "rules"), true);
}

static barn_result *work(const json_object *task, const json_object *part, barn_error *err) {
    g_autoptr(barn_analysis) analysis = barn_analysis_unpack(json_text_or(task, "analysis", ""), err);
    g_autoptr(barn_dataset) all = analysis ? barn_dataset_unpack(json_text_or(task, "dataset", ""), err) : NULL;
    if (!all) return NULL;
    size_t first = MIN((size_t)json_integer(part, "first"), barn_dataset_size(all));
    size_t count = MIN((size_t)json_integer(part, "count"), barn_dataset_size(all) - first);
    uint64_t share = number_in("BARN_INDEX"), shares = MAX((uint64_t)json_integer(part, "shares"), share + 1);
    if (count == 0) {
        barn_fail(err, BARN_ERROR_USAGE, "there is no input");
        return NULL;
    }
    barn_run_options options = {.threads = (unsigned)number_in("BARN_CORES"),
                                .skip_bad_files = json_flag(task, "skip_bad_files")};
    barn_slice slice = barn_slice_of(first, count, share, shares);
    const json_object *rows = json_get(task, "rows"), *skim = json_get(task, "skim");
    if (rows) return barn_row_job(analysis, all, slice, rows, SPLIT_ROWS, &options, err);
    /* A skim records the totals of whole inputs. */
    g_autoptr(barn_dataset) own = barn_slice_inputs(all, skim ? slice : (barn_slice){.first = first, .count = count});
    if (skim) return barn_grid_skim_part(analysis, own, skim, &options, err);
    options.share = share;
    options.shares = shares;
    return barn_run(analysis, own, &options, err);
}

bool barn_grid_part(barn_error *err) {
    const char *text = g_getenv(SPLIT_PART);
    if (!text) return barn_fail(err, BARN_ERROR_USAGE, "this is for the jobs of `barn run --grid`");
    g_autoptr(json_object) part = barn_grid_parse(text, strlen(text), err);
    g_autoptr(json_object) task = part ? barn_grid_read_json(SPLIT_TASK, err) : NULL;
    if (!task) return false;
    if (json_integer(task, "version") != SPLIT_VERSION || !json_text_is(task, "build", barn_build()))
        return barn_fail(err, BARN_ERROR_UNSUPPORTED, "this node has barn %s, and the client %s", barn_build(),
                         json_text_or(task, "build", "another"));
    choose_store(task, part);
    g_autoptr(barn_result) result = work(task, part, err);
    return result && barn_result_save(result, SPLIT_RESULT, err);
}
