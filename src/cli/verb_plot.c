/* verb_plot.c - barn plot: pictures of a saved result. */
#include "cli.h"
#include <internal/plot.h>
#include <internal/processes.h>

static const char placeholder[] = "{histogram}";

static barn_plot_options style;
static char *samples;

/* Adds the histograms that a name or a pattern with * and ? stands for. */
static bool choose(const barn_result *total, const char *pattern, GPtrArray *names, barn_error *err) {
    const barn_histogram *histogram = barn_result_histogram(total, NULL, pattern, err);
    guint before = names->len;
    if (histogram && !g_str_equal(pattern, "*")) {
        g_ptr_array_add(names, (void *)barn_histogram_name(histogram));
        return true;
    }
    for (size_t i = 0; (histogram = barn_result_histogram_at(total, NULL, i)); i++)
        if (g_pattern_match_simple(pattern, barn_histogram_name(histogram)))
            g_ptr_array_add(names, (void *)barn_histogram_name(histogram));
    return names->len > before;
}

static bool print_chosen(const barn_result *total, const char *kind, const void *names, barn_error *err) {
    for (const char *const *name = names; *name; name++) {
        const barn_histogram *histogram = barn_result_histogram(total, NULL, *name, NULL);
        if (histogram && !cli_print_histogram_of_kind(histogram, kind, &style, err)) return false;
    }
    return true;
}

static char *path_for(const char *pattern, const char *histogram) {
    g_autofree char *stem = g_strdelimit(g_strdup(histogram), "/", '_');
    if (*stem == '.') *stem = '_';
    GString *path = g_string_new(pattern);
    g_string_replace(path, placeholder, stem, 0);
    return g_string_free(path, FALSE);
}

static bool check_each(const cli_call *call, const char *pattern, const char *const *names, barn_error *err) {
    g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (; *names; names++) {
        if (barn_plot_overlays(&style, *names))
            return barn_fail(err, BARN_ERROR_USAGE, "an overlay is one plot; name its file without %s", placeholder);
        char *path = path_for(pattern, *names);
        if (!g_hash_table_add(paths, path))
            return barn_fail(err, BARN_ERROR_FAILED, "two histograms would be drawn to '%s'", path);
        if (!cli_check_apart(call, path, err) || !cli_check_replaced(call, path, 0, err)) return false;
    }
    return true;
}

static bool save(const char *pattern, const barn_result *result, const char *const *names, barn_error *err) {
    if (!strstr(pattern, placeholder)) return cli_save_picture(pattern, result, names, &style, err);
    for (; *names; names++) {
        g_autofree char *path = path_for(pattern, *names);
        if (!cli_save_picture(path, result, (const char *[]){*names, NULL}, &style, err)) return false;
    }
    return true;
}

static bool has_page(const cli_call *call) {
    char **path = call->outputs;
    while (*path && !cli_ends_with(*path, ".html")) path++;
    return *path != NULL;
}

/* The patterns may be about histograms that were not loaded. */
static bool check_blinding(const cli_call *call, const barn_result *loaded, barn_error *err) {
    if (call->count == 1) return barn_plot_settings_check_blinding(style.settings, loaded, err);
    if (barn_plot_settings_check_blinding(style.settings, loaded, NULL)) return true;
    g_autoptr(barn_result) whole = barn_result_load(call->arguments[0], err);
    return whole && (!samples || barn_result_describe(whole, samples, NULL, err)) &&
           barn_plot_settings_check_blinding(style.settings, whole, err);
}

static bool plot(cli_call *call, barn_error *err) {
    if (!cli_read_plot_options(call, &style, err)) return false;
    if (samples) barn_guard_add_file(cli_guard(), samples, "the file of samples");
    barn_guard_add_input(cli_guard(), call->arguments[0]);
    if (!cli_check_output(call, CLI_TO_PICTURE, err) || !cli_check_all_replaced(call, err)) return false;
    barn_result_choice choice = {.histograms = call->count > 1 ? (const char *const *)call->arguments + 1 : NULL,
                                 .without_cuts = !has_page(call)};
    g_autoptr(barn_result) result = barn_result_load_part(call->arguments[0], &choice, err);
    if (!result || (samples && !barn_result_describe(result, samples, NULL, err))) return false;
    if (!check_blinding(call, result, err)) return false;
    g_autoptr(barn_result) total = barn_result_total(result, BARN_ALL_SAMPLES, err);
    if (!total || !cli_load_compared(call->arguments[0], &choice, samples, err)) return false;
    const char *idle;
    for (size_t i = 0; !choice.histograms && (idle = barn_plot_settings_idle_pattern(style.settings, total, i)); i++)
        cli_warn("the options for '%s' match no histogram", idle);
    bool is_bare = !barn_result_histogram_at(total, NULL, 0); /* a page still has the cut flows */
    if (is_bare && (call->count > 1 || !has_page(call)))
        return barn_fail(err, BARN_ERROR_FAILED, "'%s' holds no histogram", call->arguments[0]);
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    for (char **pattern = call->count > 1 ? call->arguments + 1 : (char *[]){"*", NULL}; *pattern; pattern++)
        if (!is_bare && !choose(total, *pattern, chosen, err)) return false;
    g_ptr_array_add(chosen, NULL);
    const char *const *names = (const char *const *)chosen->pdata;
    if (!call->output) return cli_each_kind_of_sample(result, print_chosen, names, err);
    for (char **path = call->outputs; *path; path++)
        if (strstr(*path, placeholder) && !check_each(call, *path, names, err)) return false;
    for (char **path = call->outputs; *path; path++)
        if (!save(*path, result, names, err)) return false;
    return true;
}

static const GOptionEntry options[] = {
    {"samples", 0, 0, G_OPTION_ARG_FILENAME, &samples, "Take roles, colours and uncertainties from this file", "FILE"},
    {0},
};

const cli_verb cli_verb_plot = {
    .name = "plot",
    .group = CLI_GROUP_RESULTS,
    .usage = "RESULT [HISTOGRAM]...",
    .summary = "Draw the histograms of a saved result or a ROOT file",
    .example = "barn plot result.json mass --log -o mass.png\n"
               "barn plot result.json --experiment CMS --energy 13 --blind 85 95 -o all.html",
    .description = "Backgrounds are stacked under the data and the signals, with a band of their uncertainty\n"
                   "and a ratio below. A HISTOGRAM may be a pattern such as 'muon_*'; the default is all.\n"
                   "-o takes .pdf (a page each), .svg or .png (a panel each, or a file each if the name holds\n"
                   "{histogram}), or .html (one page, with the cut flows). Without -o, they are drawn in the\n"
                   "terminal.",
    .shared = CLI_OUTPUT | CLI_PLOT,
    .options = options,
    .min_arguments = 1,
    .run = plot,
};
