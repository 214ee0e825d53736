/* verb_merge.c - barn merge: the exact sum of saved results. */
#include "verbs.h"
#include <internal/processes.h>

static char *root_names, *samples;

/* A ROOT file from another program has no record of its events, but is the same file when it is named twice. */
static bool check_new(GHashTable *seen, const char *path, barn_error *err) {
    char *resolved = realpath(path, NULL);
    return g_hash_table_add(seen, resolved ? resolved : strdup(path)) ||
           barn_fail(err, BARN_ERROR_FAILED, "it is named twice, and its events would count twice");
}

/* `alone` is for a file that is only shown, or converted to another format: no sum stands in for it. */
static bool check_part(const cli_call *call, const barn_result *sum, const barn_result *part, const char *path,
                       GHashTable *seen, bool alone, barn_error *err) {
    if (!barn_result_check_merge(sum, part, true, err)) return false;
    if (call->force && barn_result_left_out(part)) cli_warn("left out %s of '%s'", barn_result_left_out(part), path);
    barn_error why;
    if (call->force || alone || (check_new(seen, path, &why) && barn_result_check_merge(sum, part, false, &why)))
        return true;
    return barn_fail(err, why.code, "%s; --force adds it all the same", why.message);
}

static bool merge_file(const cli_call *call, barn_result *sum, const char *path, GHashTable *seen, bool alone,
                       barn_error *err) {
    g_autoptr(barn_result) part = barn_result_load(path, err);
    if (!part) return false;
    return (check_part(call, sum, part, path, seen, alone, err) && barn_result_set_extra(part, "profile", NULL, err) &&
            barn_result_set_extra(part, "left_out", NULL, err) && barn_result_merge(sum, part, err)) ||
           barn_error_prefix(err, "cannot add '%s'", path);
}

/* A dataset takes a file once, so each argument is expanded by itself. */
static bool list_paths(char *const *arguments, barn_dataset *files, GPtrArray *paths, barn_error *err) {
    for (; *arguments; arguments++) {
        g_autoptr(barn_dataset) own = barn_dataset_new(NULL, NULL);
        if (!barn_dataset_add(own, *arguments, err)) return false;
        for (size_t i = 0; i < barn_dataset_size(own); i++) {
            g_ptr_array_add(paths, g_strdup(barn_dataset_url(own, i)));
            if (!barn_dataset_add(files, barn_dataset_url(own, i), err)) return false;
        }
    }
    return true;
}

static bool is_among(const char *path, const barn_dataset *files) {
    for (size_t i = 0; i < barn_dataset_size(files); i++)
        if (!barn_guard_check_apart(path, barn_dataset_url(files, i), NULL)) return true;
    return false;
}

/* A sum may replace a saved result, all of which it holds. A ROOT file may hold trees too. */
static bool check_replaced(const cli_call *call, const barn_dataset *files, barn_error *err) {
    barn_guard_add_dataset(cli_guard(), files);
    for (char **path = call->outputs; *path; path++) {
        bool adds_to_it = (cli_output_kind(*path) & CLI_TO_WHOLE) && is_among(*path, files);
        if (!(adds_to_it ? barn_guard_check(NULL, *path, 0, err)
                         : cli_check_replaced(call, *path, BARN_GUARD_SUM, err)))
            return false;
    }
    return true;
}

static bool merge(cli_call *call, barn_error *err) {
    g_autoptr(barn_dataset) files = barn_dataset_new(NULL, NULL);
    g_autoptr(barn_result) sum = barn_result_new();
    cli_result_style style = {.root_names = root_names};
    if (!cli_check_output(call, CLI_TO_RESULT | CLI_TO_PICTURE, err) || !cli_check_root_names(call, root_names, err) ||
        !cli_read_plot_options(call, &style.plot, err) || !cli_load_compared("sum", NULL, samples, err))
        return false;
    if (samples) barn_guard_add_file(cli_guard(), samples, "the file of samples");
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
    if (!list_paths(call->arguments, files, paths, err) || !check_replaced(call, files, err)) return false;
    bool alone = paths->len == 1 && !cli_output_of(call, CLI_TO_ROOT);
    for (guint i = 0; i < paths->len; i++)
        if (!merge_file(call, sum, paths->pdata[i], seen, alone, err)) return false;
    barn_error why;
    if (!call->force && paths->len > 1 && !barn_result_check_skims(sum, &why))
        return barn_fail(err, why.code, "%s; --force adds them all the same", why.message);
    if (samples && !barn_result_describe(sum, samples, NULL, err)) return false;
    return cli_emit_result(call, sum, &style, err);
}

static const GOptionEntry options[] = {
    CLI_NAMES_OPTION(root_names),
    {"samples", 0, 0, G_OPTION_ARG_FILENAME, &samples, "Take roles and uncertainties from this file of samples",
     "FILE"},
    {0},
};

const cli_verb cli_verb_merge = {
    .name = "merge",
    .group = CLI_GROUP_RESULTS,
    .usage = "RESULT...",
    .summary = "Add saved results, exactly",
    .example = "barn merge first.json second.json -o all.json",
    .description = "The sum has the bits of one run over all the inputs, in any order, and samples are\n"
                   "normalised anew. A RESULT may also be a glob, @list.txt or a ROOT file of histograms.\n"
                   "With one RESULT, this converts it: -o takes .json, .zip, .root, .svg, .png or .pdf.\n"
                   "Results that share events, or come from different analyses or sample constants, are added\n"
                   "only with --force.",
    .shared = CLI_JSON | CLI_OUTPUT | CLI_PLOT,
    .options = options,
    .min_arguments = 1,
    .run = merge,
};
