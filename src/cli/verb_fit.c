/* verb_fit.c - barn fit: a peak on a background, fitted to a histogram of a result. */
#include "cli.h"
#include <barn/fit.h>
#include <barn/output.h>
#include <internal/processes.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_fit, barn_fit_free)

static char *signal_shape, *background_shape, *range, *sample_name, *variation, *sweights, **starts, **fixes;
static gboolean is_log;

/* Each word is NAME=VALUE, or several with commas. The names stay in the words. */
static bool read_parameters(char **words, bool fixed, GArray *given, barn_error *err) {
    for (; words && *words; words++) {
        for (char *rest = *words, *item; (item = strsep(&rest, ","));) {
            char *equals = strchr(item, '='), *end = NULL;
            barn_fit_parameter parameter = {.value = equals ? g_ascii_strtod(equals + 1, &end) : 0, .fixed = fixed};
            if (!equals || end == equals + 1 || *g_strchomp(end))
                return barn_fail(err, BARN_ERROR_USAGE, "--%s needs NAME=NUMBER, not '%s'", fixed ? "fix" : "start",
                                 item);
            *equals = '\0';
            parameter.name = g_strstrip(item);
            g_array_append_val(given, parameter);
        }
    }
    return true;
}

/* The sample that was named; or else the data, if there are any; or else all. */
static barn_result *choose_events(const barn_result *result, barn_error *err) {
    g_autoptr(GString) known = g_string_new(NULL);
    const barn_result *sample;
    const char *name;
    bool has_data = false;
    for (size_t i = 0; (sample = barn_result_sample_at(result, i, &name)); i++) {
        if (g_strcmp0(name, sample_name) == 0) return barn_result_total(sample, BARN_ALL_SAMPLES, err);
        has_data |= barn_sample_role(sample, name) == BARN_ROLE_DATA;
        g_string_append_printf(known, "%s '%s'", i ? "," : ", only", name);
    }
    if (!sample_name) return barn_result_total(result, has_data ? BARN_DATA_SAMPLES : BARN_ALL_SAMPLES, err);
    barn_fail(err, BARN_ERROR_NOT_FOUND, "the result has no sample '%s'%s", sample_name, known->str);
    return NULL;
}

static const barn_histogram *choose_histogram(const barn_result *result, const char *name, barn_error *err) {
    const barn_histogram *histogram = barn_result_histogram_at(result, NULL, 0);
    if (!name && histogram && !barn_result_histogram_at(result, NULL, 1)) name = barn_histogram_name(histogram);
    if (name) return barn_result_histogram(result, variation, name, err);
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; (histogram = barn_result_histogram_at(result, NULL, i)); i++)
        g_string_append_printf(known, " '%s'", barn_histogram_name(histogram));
    barn_fail(err, BARN_ERROR_USAGE, "name one of the result's histograms:%s",
              known->len ? known->str : " it has none");
    return NULL;
}

static void print_fit(const barn_fit *fit, const char *name) {
    g_autofree char *text = barn_fit_to_text(fit), *printable = cli_printable(name, -1);
    printf("%s: signal %s, background %s, %zu bins from %g to %g\n\n%s\n", printable, fit->signal, fit->background,
           fit->bins, fit->low, fit->high, text);
}

static bool save_picture(const char *path, const barn_fit *fit, const barn_histogram *histogram, barn_error *err) {
    size_t size;
    barn_plot_options options = {.log = is_log};
    g_autofree void *picture = barn_fit_plot(fit, histogram, barn_plot_format(path), &options, &size, err);
    return picture && barn_output_save(path, 0, picture, size, err);
}

static bool check_sweights(const cli_call *call, barn_error *err) {
    if (!(cli_output_kind(sweights) & (CLI_TO_JSON | CLI_TO_ROOT)))
        return barn_fail(err, BARN_ERROR_USAGE, "--sweights takes a name that ends in .json or .root");
    return cli_check_apart(call, sweights, err) && cli_check_writable(sweights, err) &&
           cli_check_replaced(call, sweights, 0, err);
}

static bool save_sweights(const barn_fit *fit, barn_error *err) {
    g_autoptr(barn_result) table = barn_fit_sweights(fit, err);
    return table && (cli_ends_with(sweights, ".root") ? barn_result_save_root(table, sweights, NULL, err)
                                                      : barn_result_save(table, sweights, err));
}

static bool emit(const cli_call *call, const barn_fit *fit, const barn_histogram *histogram, barn_error *err) {
    g_autofree char *json = barn_fit_to_json(fit, err);
    if (!json || (sweights && !save_sweights(fit, err))) return false;
    for (char **path = call->outputs; *path; path++)
        if (!(barn_plot_format(*path) ? save_picture(*path, fit, histogram, err)
                                      : barn_output_save(*path, 0, json, strlen(json), err)))
            return false;
    if (fit->warning) cli_warn("%s", fit->warning);
    if (call->json)
        puts(json);
    else
        print_fit(fit, barn_histogram_name(histogram));
    return true;
}

static bool fit(cli_call *call, barn_error *err) {
    if (is_log && !cli_output_of(call, CLI_TO_PICTURE))
        return barn_fail(err, BARN_ERROR_USAGE, "--log is for a picture; add an -o that ends in .svg, .png or .pdf");
    barn_guard_add_input(cli_guard(), call->arguments[0]);
    if (!cli_check_output(call, CLI_TO_JSON | CLI_TO_PICTURE, err) || !cli_check_all_replaced(call, err)) return false;
    if (sweights && !check_sweights(call, err)) return false;
    g_autoptr(GArray) given = g_array_new(false, false, sizeof(barn_fit_parameter));
    barn_fit_options options = {.signal = signal_shape, .background = background_shape};
    if (!(!range || cli_read_range(range, &options.low, &options.high, err)) ||
        !read_parameters(starts, false, given, err) || !read_parameters(fixes, true, given, err))
        return false;
    options.given = (barn_fit_parameter *)given->data;
    options.given_count = given->len;
    barn_result_choice choice = {.histograms = call->arguments[1] ? (const char *const *)call->arguments + 1 : NULL,
                                 .nominal_only = !variation,
                                 .without_cuts = true};
    g_autoptr(barn_result) result = barn_result_load_part(call->arguments[0], &choice, err);
    g_autoptr(barn_result) chosen = result ? choose_events(result, err) : NULL;
    const barn_histogram *histogram = chosen ? choose_histogram(chosen, call->arguments[1], err) : NULL;
    g_autoptr(barn_fit) found = histogram ? barn_fit_new(histogram, &options, err) : NULL;
    return found && emit(call, found, histogram, err);
}

static const GOptionEntry options[] = {
    {"signal", 0, 0, G_OPTION_ARG_STRING, &signal_shape, "The peak (default: gaussian)", "SHAPE"},
    {"background", 0, 0, G_OPTION_ARG_STRING, &background_shape, "What lies under it (default: exponential)", "SHAPE"},
    {"range", 0, 0, G_OPTION_ARG_STRING, &range, "Fit the bins whose centres lie between these", "LO HI"},
    {"start", 0, 0, G_OPTION_ARG_STRING_ARRAY, &starts, "Start a parameter at this value", "NAME=VALUE"},
    {"fix", 0, 0, G_OPTION_ARG_STRING_ARRAY, &fixes, "Hold a parameter at this value", "NAME=VALUE"},
    {"sample", 0, 0, G_OPTION_ARG_STRING, &sample_name, "The sample (default: the data, or else all)", "NAME"},
    {"variation", 0, 0, G_OPTION_ARG_STRING, &variation, "A variation in place of the nominal result", "NAME"},
    {"sweights", 0, 0, G_OPTION_ARG_FILENAME, &sweights, "Write the sWeights as a table for lookup()", "FILE"},
    CLI_LOG_OPTION(is_log),
    {0},
};

const cli_verb cli_verb_fit = {
    .name = "fit",
    .group = CLI_GROUP_RESULTS,
    .usage = "RESULT [HISTOGRAM]",
    .summary = "Fit a peak on a background",
    .example = "barn fit result.json mass --signal breit-wigner --range 70 110 -o fit.png",
    .description = "A binned, extended likelihood fit, which finds its own starting values. The parameters\n"
                   "'signal' and 'background' are the yields within the range. RESULT may be a ROOT file.\n"
                   "-o takes .svg, .png, .pdf or .json. A fit that does not converge says why, and fails.\n"
                   "A SHAPE is gaussian, crystal-ball, double-crystal-ball, breit-wigner, voigtian or none; for\n"
                   "the background also exponential, poly0 to poly9 or argus. It may be a sum, as in\n"
                   "gaussian+gaussian, or an expression of x whose parameters have a --start.",
    .shared = CLI_JSON | CLI_OUTPUT,
    .options = options,
    .min_arguments = 1,
    .max_arguments = 2,
    .run = fit,
};
