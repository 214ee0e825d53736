/* plot_options.c - the options of a plot, which the library lists, for the verbs that draw. */
#include "verbs.h"
#include <internal/plot.h>
#include <internal/processes.h>

enum { MOST_OPTIONS = 64 };

static struct {
    gboolean flag;
    char *one, **several;
} given[MOST_OPTIONS];
static char **files, **compared;
/* These last as long as the process. */
static barn_plot_settings *settings;
static GPtrArray *compared_results;

void cli_add_plot_options(GArray *entries) {
    const GOptionEntry own[] = {
        {"options", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &files, "Take the plot's options from a YAML file", "FILE"},
        {"compare", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &compared, "Overlay another result; may be repeated", "RESULT"},
    };
    g_array_append_vals(entries, own, G_N_ELEMENTS(own));
    const barn_plot_option *option;
    for (size_t i = 0; (option = barn_plot_option_at(i)); i++) {
        g_assert(i < MOST_OPTIONS);
        GOptionEntry entry = {option->name, 0, 0, G_OPTION_ARG_FILENAME, &given[i].one, option->help, option->argument};
        if (option->value == BARN_PLOT_FLAG) {
            entry.arg = G_OPTION_ARG_NONE;
            entry.arg_data = &given[i].flag;
        } else if (option->value == BARN_PLOT_TEXTS || option->value == BARN_PLOT_RANGES) {
            entry.arg = G_OPTION_ARG_FILENAME_ARRAY;
            entry.arg_data = (void *)&given[i].several;
        }
        g_array_append_val(entries, entry);
    }
}

static bool check_drawn(const cli_call *call, const char *name, bool suits_text, barn_error *err) {
    return cli_output_of(call, CLI_TO_PICTURE) || (suits_text && !call->output && !call->json) ||
           barn_fail(err, BARN_ERROR_USAGE, "--%s is for a picture; add an -o that ends in .svg, .png, .pdf or .html",
                     name);
}

static bool set(const cli_call *call, const barn_plot_option *option, const char *value, barn_error *err) {
    return check_drawn(call, option->name, option->suits_text, err) &&
           barn_plot_settings_set(settings, option->name, value, err);
}

bool cli_read_plot_options(const cli_call *call, barn_plot_options *options, barn_error *err) {
    options->settings = settings = barn_plot_settings_new();
    for (char **path = files; path && *path; path++) {
        barn_guard_add_file(cli_guard(), *path, "the file of options");
        if (!check_drawn(call, "options", false, err) || !barn_plot_settings_load(settings, *path, NULL, err))
            return false;
    }
    for (char **path = compared; path && *path; path++) barn_guard_add_input(cli_guard(), *path);
    const barn_plot_option *option;
    for (size_t i = 0; (option = barn_plot_option_at(i)); i++) {
        if (given[i].flag && !set(call, option, "true", err)) return false;
        /* In the terminal, the command adds the kind of sample to the title. */
        if (given[i].one && g_str_equal(option->name, "title") && !call->output && !call->json)
            options->title = given[i].one;
        else if (given[i].one && !set(call, option, given[i].one, err))
            return false;
        for (char **value = given[i].several; value && *value; value++)
            if (!set(call, option, *value, err)) return false;
    }
    return !compared || check_drawn(call, "compare", false, err);
}

static char *stem_of(const char *path) {
    char *stem = g_path_get_basename(path), *dot = strrchr(stem, '.');
    if (dot && dot > stem) *dot = 0;
    return stem;
}

/* Files go by their stems if these tell them apart. */
static bool are_stems_apart(const char *first) {
    g_autoptr(GHashTable) stems = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_add(stems, stem_of(first));
    for (char **path = compared; path && *path; path++)
        if (!g_hash_table_add(stems, stem_of(*path))) return false;
    return true;
}

bool cli_load_compared(const char *first, const barn_result_choice *choice, const char *samples, barn_error *err) {
    char *(*name_of)(const char *) = are_stems_apart(first) ? stem_of : g_strdup;
    g_autofree char *first_name = name_of(first);
    barn_plot_settings_name_first(settings, first_name);
    compared_results = g_ptr_array_new();
    for (char **path = compared; path && *path; path++) {
        barn_result *result = choice ? barn_result_load_part(*path, choice, err) : barn_result_load(*path, err);
        if (!result) return false;
        g_ptr_array_add(compared_results, result);
        if (samples && barn_result_sample_at(result, 0, NULL) && !barn_result_describe(result, samples, NULL, err))
            return false;
        g_autofree char *name = name_of(*path);
        barn_plot_settings_compare(settings, result, name);
    }
    return true;
}
