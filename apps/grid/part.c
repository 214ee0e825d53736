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

static barn_dataset *inputs_of(const json_object *task, const json_object *part, barn_error *err) {
    g_autoptr(barn_dataset) all = barn_dataset_unpack(json_text_or(task, "dataset", ""), err);
    if (!all) return NULL;
    size_t first = MIN((size_t)json_integer(part, "first"), barn_dataset_size(all));
    size_t count = MIN((size_t)json_integer(part, "count"), barn_dataset_size(all) - first);
    if (json_get(task, "skim")) { /* a skim records the totals of whole inputs */
        size_t share = number_in("BARN_INDEX"), shares = MAX((size_t)json_integer(part, "shares"), share + 1);
        first += count * share / shares;
        count = count * (share + 1) / shares - count * share / shares;
    }
    g_autofree size_t *inputs = g_new(size_t, count);
    for (size_t i = 0; i < count; i++) inputs[i] = first + i;
    return barn_dataset_subset(all, inputs, count);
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
    g_autoptr(barn_analysis) analysis = barn_analysis_unpack(json_text_or(task, "analysis", ""), err);
    g_autoptr(barn_dataset) dataset = analysis ? inputs_of(task, part, err) : NULL;
    if (!dataset) return false;
    const json_object *skim = json_get(task, "skim");
    barn_run_options options = {.threads = (unsigned)number_in("BARN_CORES"),
                                .share = skim ? 0 : number_in("BARN_INDEX"),
                                .shares = skim ? 0 : (uint64_t)json_integer(part, "shares"),
                                .skip_bad_files = json_flag(task, "skip_bad_files")};
    g_autoptr(barn_result) result =
        skim ? barn_grid_skim_part(analysis, dataset, skim, &options, err) : barn_run(analysis, dataset, &options, err);
    return result && barn_result_save(result, SPLIT_RESULT, err);
}
