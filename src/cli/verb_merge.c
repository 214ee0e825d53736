/* verb_merge.c - barn merge: the exact sum of saved results. */
#include "verbs.h"

static char *root_names;

static bool differ(const barn_result *a, const barn_result *b, const char *key) {
    const char *ours = barn_result_extra(a, key), *theirs = barn_result_extra(b, key);
    return ours && theirs && !g_str_equal(ours, theirs);
}

static bool merge_file(barn_result *sum, const char *path, barn_error *err) {
    g_autoptr(barn_result) part = barn_result_load(path, err);
    if (!part) return false;
    const char *twice = barn_result_overlap(sum, part);
    if (twice) cli_warn("'%s' and an earlier result both cover '%s', whose events now count twice", path, twice);
    if (differ(sum, part, "analysis")) cli_warn("'%s' comes from another analysis than the first result", path);
    if (differ(sum, part, "model"))
        cli_warn("'%s' has another target, --where or --weight than the first summary, whose are recorded", path);
    return barn_result_set_extra(part, "profile", NULL, err) &&
           (barn_result_merge(sum, part, err) || barn_error_prefix(err, "cannot add '%s'", path));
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
        bool adds_to_it = cli_output_kind(*path) == CLI_TO_JSON && is_among(*path, files);
        if (!(adds_to_it ? barn_guard_check(NULL, *path, 0, err)
                         : cli_check_replaced(call, *path, BARN_GUARD_SUM, err)))
            return false;
    }
    return true;
}

static bool merge(cli_call *call, barn_error *err) {
    g_autoptr(barn_dataset) files = barn_dataset_new(NULL, NULL); /* expands globs and lists */
    g_autoptr(barn_result) sum = barn_result_new();
    if (!cli_check_output(call, CLI_TO_RESULT | CLI_TO_PICTURE, err) || !cli_check_root_names(call, root_names, err))
        return false;
    for (char **argument = call->arguments; *argument; argument++)
        if (!barn_dataset_add(files, *argument, err)) return false;
    if (!check_replaced(call, files, err)) return false;
    for (size_t i = 0; i < barn_dataset_size(files); i++)
        if (!merge_file(sum, barn_dataset_url(files, i), err)) return false;
    return cli_emit_result(call, sum, &(cli_result_style){.root_names = root_names}, err);
}

const cli_verb cli_verb_merge = {
    .name = "merge",
    .group = CLI_GROUP_RESULTS,
    .usage = "RESULT...",
    .summary = "Add saved results, exactly",
    .example = "barn merge first.json second.json -o all.json",
    .description = "The sum has the bits of one run over all the inputs, in any order, and samples are\n"
                   "normalised anew. A RESULT may also be a glob, @list.txt or a ROOT file of histograms.\n"
                   "With one RESULT, this converts it: -o takes .json, .root, .svg, .png or .pdf.",
    .shared = CLI_JSON | CLI_OUTPUT,
    .options = (const GOptionEntry[]){CLI_NAMES_OPTION(root_names), {0}},
    .min_arguments = 1,
    .run = merge,
};
