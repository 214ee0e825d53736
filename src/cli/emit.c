/* emit.c - sends a result where -o and --json say. */
#include "verbs.h"
#include <barn/output.h>

static const struct {
    const char *ending;
    unsigned kind;
} endings[] = {
    {".json", CLI_TO_RESULT}, {".root", CLI_TO_RESULT}, {".svg", CLI_TO_PICTURE},
    {".png", CLI_TO_PICTURE}, {".pdf", CLI_TO_PICTURE}, {".csv", CLI_TO_ROWS},
    {".jsonl", CLI_TO_ROWS},  {".h5", CLI_TO_ROWS},     {".hdf5", CLI_TO_ROWS},
};

bool cli_ends_with(const char *path, const char *ending) {
    size_t size = strlen(path), tail = strlen(ending);
    return size >= tail && g_ascii_strcasecmp(path + size - tail, ending) == 0;
}

unsigned cli_output_kind(const char *path) {
    for (size_t i = 0; path && i < G_N_ELEMENTS(endings); i++)
        if (cli_ends_with(path, endings[i].ending)) return endings[i].kind;
    return 0;
}

bool cli_check_output(const cli_call *call, unsigned kinds, barn_error *err) {
    if (!call->output || !cli_speaks()) return true;
    if (cli_output_kind(call->output) & kinds) {
        g_autoptr(barn_output) trial = barn_output_open(call->output, 0, err);
        return trial != NULL;
    }
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        if (endings[i].kind & kinds) g_string_append_printf(known, " %s", endings[i].ending);
    return barn_fail(err, BARN_ERROR_USAGE, "cannot tell what to write to '%s'; end its name with one of%s",
                     call->output, known->str);
}

bool cli_save_picture(const char *path, const barn_result *result, const char *const *names,
                      const barn_plot_options *options, barn_error *err) {
    size_t size;
    g_autofree void *picture = barn_plot_result(result, names, barn_plot_format(path), options, &size, err);
    return picture && barn_output_save(path, 0, picture, size, err);
}

static bool save(const char *path, const barn_result *result, const cli_result_style *style, barn_error *err) {
    if (cli_output_kind(path) == CLI_TO_PICTURE) return cli_save_picture(path, result, NULL, &style->plot, err);
    if (cli_ends_with(path, ".root")) return barn_result_save_root(result, path, style->root_names, err);
    return barn_result_save(result, path, err);
}

bool cli_emit_result(const cli_call *call, const barn_result *result, const cli_result_style *style, barn_error *err) {
    if (!cli_speaks()) return true;
    cli_progress_clear();
    cli_result_style chosen = style ? *style : (cli_result_style){0};
    bool is_saved = call->output && cli_output_kind(call->output) != CLI_TO_ROWS;
    if (is_saved && !save(call->output, result, &chosen, err)) return false;
    if (call->json) {
        g_autofree char *text = barn_result_to_json(result, err);
        if (text) puts(text);
        return text != NULL;
    }
    return is_saved || cli_report(result, &chosen.plot, err);
}

bool cli_emit_run(const cli_job *job, barn_result *result, const cli_result_style *style, barn_error *err) {
    g_autofree char *profile = job->options.profile && job->speaks ? barn_profile_json(job->options.profile) : NULL;
    return (!profile || barn_result_set_extra(result, "profile", profile, err)) &&
           cli_emit_result(job->call, result, style, err);
}
