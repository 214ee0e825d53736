/* outputs.c - what -o may be, and all that can be checked of it before the work. */
#include "rows.h"
#include "verbs.h"
#include <barn/output.h>
#include <internal/plot.h>
#include <internal/sink.h>

/* The endings for rows are those of the sinks. */
static const struct {
    const char *ending;
    unsigned kind;
} endings[] = {
    {".json", CLI_TO_JSON},   {".zip", CLI_TO_ZIP},     {".root", CLI_TO_ROOT},    {".svg", CLI_TO_PICTURE},
    {".png", CLI_TO_PICTURE}, {".pdf", CLI_TO_PICTURE}, {".html", CLI_TO_PICTURE},
};

bool cli_ends_with(const char *path, const char *ending) {
    size_t size = strlen(path), tail = strlen(ending);
    return size >= tail && g_ascii_strcasecmp(path + size - tail, ending) == 0;
}

unsigned cli_output_kind(const char *path) {
    if (path && barn_is_name_for_each(path)) return barn_sink_format_of(path) ? CLI_TO_ROWS : 0;
    if (path && cli_ends_with(path, ".root")) return path == cli_rows.path ? CLI_TO_ROWS : cli_rows.root_kinds;
    for (size_t i = 0; path && i < G_N_ELEMENTS(endings); i++)
        if (cli_ends_with(path, endings[i].ending)) return endings[i].kind;
    return path && barn_sink_format_of(path) ? CLI_TO_ROWS : 0;
}

const char *cli_output_of(const cli_call *call, unsigned kinds) {
    char **path = call->outputs;
    while (*path && !(cli_output_kind(*path) & kinds)) path++;
    return *path;
}

static bool check_ending(const char *path, unsigned kinds, barn_error *err) {
    if (cli_output_kind(path) & kinds) return true;
    if (barn_is_name_for_each(path))
        return barn_fail(err, BARN_ERROR_USAGE, "'%s' is a file for each input, which is only for rows", path);
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        if (endings[i].kind & kinds) g_string_append_printf(known, " %s", endings[i].ending);
    for (size_t i = 0; kinds & CLI_TO_ROWS && barn_sink_format_at(i); i++)
        for (const char *const *ending = barn_sink_format_at(i)->endings; *ending; ending++)
            if (!strstr(known->str, *ending)) g_string_append_printf(known, " %s", *ending);
    return barn_fail(err, BARN_ERROR_USAGE, "cannot tell what to write to '%s'; end its name with one of%s", path,
                     known->str);
}

bool cli_check_writable(const char *path, barn_error *err) {
    if (barn_is_name_for_each(path)) return true; /* each input's is tried once the inputs are known */
    g_autoptr(barn_output) trial = barn_output_open(path, 0, err);
    return trial != NULL;
}

bool cli_check_apart(const cli_call *call, const char *path, barn_error *err) {
    for (char **other = call->outputs; *other && *other != path; other++)
        if (!barn_guard_check_apart(*other, path, err)) return false;
    return true;
}

bool cli_check_output(const cli_call *call, unsigned kinds, barn_error *err) {
    if (kinds == CLI_TO_ROWS) cli_rows.root_kinds = CLI_TO_ROWS;
    for (char **path = call->outputs; *path && cli_speaks(); path++)
        if (!check_ending(*path, kinds, err) || !cli_check_apart(call, *path, err) || !cli_check_writable(*path, err))
            return false;
    return true;
}

bool cli_check_root_names(const cli_call *call, const char *names, barn_error *err) {
    if (!names) return true;
    return barn_result_check_root_names(names, err) &&
           (cli_output_of(call, CLI_TO_ROOT) ||
            barn_fail(err, BARN_ERROR_USAGE, "--root-names is for a ROOT file; add -o NAME.root"));
}

barn_guard *cli_guard(void) {
    static barn_guard *guard;
    if (!guard) guard = barn_guard_new();
    return guard;
}

bool cli_check_replaced(const cli_call *call, const char *path, unsigned flags, barn_error *err) {
    if (call->force) flags |= BARN_GUARD_FORCE;
    if (cli_output_kind(path) & CLI_TO_ROWS) flags |= BARN_GUARD_ROWS;
    return !cli_speaks() || barn_guard_check(cli_guard(), path, flags, err);
}

bool cli_check_all_replaced(const cli_call *call, barn_error *err) {
    for (char **path = call->outputs; *path; path++)
        if (!cli_check_replaced(call, *path, 0, err)) return false;
    return true;
}

static bool check_opened(const cli_call *call, barn_analysis *analysis, barn_error *err) {
    g_autoptr(barn_guard) guard = barn_guard_new();
    barn_guard_add_analysis(guard, analysis);
    for (char **path = call->outputs; *path; path++)
        if (!barn_guard_check_needed(guard, *path, err)) return false;
    return true;
}

bool cli_request_check_opened(const cli_request *request, barn_error *err) {
    return !request->analysis || !request->speaks || check_opened(request->call, request->analysis, err);
}

static bool holds_summary(const barn_result *result) {
    const char *name;
    const barn_result *sample;
    for (size_t i = 0; (sample = barn_result_sample_at(result, i, &name)); i++)
        if (holds_summary(sample)) return true;
    return barn_result_summary_at(result, NULL, 0, &name) != NULL;
}

/* Of the plot's options only the blinding is tried, since an empty result has nothing for a log scale or a ratio. */
static bool check_picture(const char *path, const barn_result *result, const barn_plot_options *plot, barn_error *err) {
    if (!barn_plot_settings_check_blinding(plot->settings, result, err)) return false;
    size_t size;
    g_autofree void *trial = barn_plot_result(result, NULL, barn_plot_format(path), NULL, &size, err);
    return trial || barn_error_prefix(err, "cannot write '%s'", path);
}

/* Whether every output can hold its part of a result, and no summary is left without one. */
static bool check_result_fits(const cli_call *call, const barn_result *outline, const cli_result_style *style,
                              barn_error *err) {
    for (char **path = call->outputs; *path; path++) {
        unsigned kind = cli_output_kind(*path);
        if (kind & CLI_TO_ROOT && !barn_result_check_root(outline, style->root_names, err))
            return barn_error_prefix(err, "cannot write '%s'", *path);
        if (kind == CLI_TO_PICTURE && !check_picture(*path, outline, &style->plot, err)) return false;
    }
    return !holds_summary(outline) || call->json || cli_output_of(call, CLI_TO_WHOLE) ||
           barn_fail(err, BARN_ERROR_USAGE, "'%s' cannot hold what summarize() gives; add -o NAME.json", call->output);
}

/* Such as ".csv, .h5 or .jsonl". The caller frees it. */
static char *list_row_endings(void) {
    GString *text = g_string_new(NULL);
    for (size_t i = 0; barn_sink_format_at(i); i++) {
        if (i > 0) g_string_append(text, barn_sink_format_at(i + 1) ? ", " : " or ");
        g_string_append(text, barn_sink_format_at(i)->endings[0]);
    }
    return g_string_free(text, FALSE);
}

static bool check_rows_fit(const cli_call *call, barn_error *err) {
    if (cli_output_of(call, CLI_TO_ROWS)) return true;
    g_autofree char *known = list_row_endings();
    return barn_fail(err, BARN_ERROR_USAGE,
                     "'%s' cannot hold the rows of keep(); give them an -o that ends in %s, "
                     "or leave them out with --no-rows",
                     call->output, known);
}

static bool foresee(cli_request *request, const cli_result_style *style, barn_error *err) {
    size_t kept;
    g_autoptr(barn_result) outline = barn_run_outline(request->analysis, request->dataset, &request->options, &kept);
    if (!cli_request_check_opened(request, err)) return false;
    if (style && kept == 0 && (outline || cli_rows.are_unlikely)) cli_rows.root_kinds = CLI_TO_ROOT;
    if (!outline || !style) return true;
    return (kept == 0 || style->rows_need_no_output || check_rows_fit(request->call, err)) &&
           check_result_fits(request->call, outline, style, err);
}

bool cli_request_foresee(cli_request *request, barn_analysis *analysis, const cli_result_style *style,
                         barn_error *err) {
    request->analysis = analysis;
    return !request->call->output || cli_agree(!request->speaks || foresee(request, style, err), err);
}

bool cli_request_foresee_expressions(const cli_request *request, const char *const *texts, size_t count,
                                     barn_error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < count && request->call->output && request->speaks; i++) {
        barn_error ignored;
        size_t kept;
        g_autoptr(barn_analysis) analysis = texts[i] ? barn_analysis_select(texts[i], &ignored) : NULL;
        if (!analysis) continue;
        barn_result_free(barn_run_outline(analysis, request->dataset, &request->options, &kept));
        ok = check_opened(request->call, analysis, err);
    }
    return cli_agree(ok, err);
}
