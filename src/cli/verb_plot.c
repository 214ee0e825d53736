/* verb_plot.c - barn plot: pictures of a saved result. */
#include "cli.h"

static const char placeholder[] = "{histogram}";

static barn_plot_options style;
static gboolean is_log, is_log_x, has_no_ratio;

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

static bool plot(cli_call *call, barn_error *err) {
    style.log = is_log;
    style.log_x = is_log_x;
    style.no_ratio = has_no_ratio;
    if (!call->output && (is_log_x || style.note))
        return barn_fail(err, BARN_ERROR_USAGE, "%s is for a picture; add an -o that ends in .svg, .png or .pdf",
                         is_log_x ? "--log-x" : "--note");
    barn_guard_add_input(cli_guard(), call->arguments[0]);
    if (!cli_check_output(call, CLI_TO_PICTURE, err) || !cli_check_all_replaced(call, err)) return false;
    barn_result_choice choice = {.histograms = call->count > 1 ? (const char *const *)call->arguments + 1 : NULL,
                                 .without_cuts = true};
    g_autoptr(barn_result) result = barn_result_load_part(call->arguments[0], &choice, err);
    g_autoptr(barn_result) total = result ? barn_result_total(result, BARN_ALL_SAMPLES, err) : NULL;
    if (!total) return false;
    if (!barn_result_histogram_at(total, NULL, 0))
        return barn_fail(err, BARN_ERROR_FAILED, "'%s' holds no histogram", call->arguments[0]);
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    for (char **pattern = call->count > 1 ? call->arguments + 1 : (char *[]){"*", NULL}; *pattern; pattern++)
        if (!choose(total, *pattern, chosen, err)) return false;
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
    CLI_LOG_OPTION(is_log),
    {"log-x", 0, 0, G_OPTION_ARG_NONE, &is_log_x, "Draw the first axis on a log scale", NULL},
    {"no-ratio", 0, 0, G_OPTION_ARG_NONE, &has_no_ratio, "Leave out the panel of data over simulation", NULL},
    {"title", 0, 0, G_OPTION_ARG_STRING, &style.title, "The heading (default: the histogram's name)", "TEXT"},
    {"x-label", 0, 0, G_OPTION_ARG_STRING, &style.x_label, "The title of the x axis", "TEXT"},
    {"y-label", 0, 0, G_OPTION_ARG_STRING, &style.y_label, "The title of the y axis", "TEXT"},
    {"note", 0, 0, G_OPTION_ARG_STRING, &style.note, "Lines of text for a corner", "TEXT"},
    {0},
};

const cli_verb cli_verb_plot = {
    .name = "plot",
    .group = CLI_GROUP_RESULTS,
    .usage = "RESULT [HISTOGRAM]...",
    .summary = "Draw the histograms of a saved result or a ROOT file",
    .example = "barn plot result.json mass --log -o mass.png\n"
               "barn plot result.json -o all.pdf",
    .description = "Simulated samples are stacked under the data, with a band from their statistics and\n"
                   "variations, and a ratio below. A HISTOGRAM may be a pattern such as 'muon_*'; the default\n"
                   "is all. -o takes .pdf (a page each), .svg or .png (a panel each, or a file each if the\n"
                   "name holds {histogram}). Without -o, they are drawn in the terminal.",
    .shared = CLI_OUTPUT,
    .options = options,
    .min_arguments = 1,
    .run = plot,
};
