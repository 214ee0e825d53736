/* emit.c - sends a result where -o and --json say. */
#include "verbs.h"
#include <barn/output.h>
#include <internal/plot.h>
#include <math.h>

bool cli_save_picture(const char *path, const barn_result *result, const char *const *names,
                      const barn_plot_options *options, barn_error *err) {
    size_t size;
    g_autofree void *picture = barn_plot_result(result, names, barn_plot_format(path), options, &size, err);
    return picture && barn_output_save(path, 0, picture, size, err);
}

static bool save(const char *path, const barn_result *result, const cli_result_style *style, barn_error *err) {
    if (cli_output_kind(path) == CLI_TO_PICTURE)
        return barn_plot_settings_check_blinding(style->plot.settings, result, err) &&
               cli_save_picture(path, result, NULL, &style->plot, err);
    if (cli_ends_with(path, ".root")) return barn_result_save_root(result, path, style->root_names, err);
    return barn_result_save(result, path, err);
}

/* An output that fails does not cost the others. */
static bool save_all(const cli_call *call, const barn_result *result, const cli_result_style *style, barn_error *err) {
    bool ok = true;
    for (char **path = call->outputs; *path; path++) {
        barn_error later;
        if (cli_output_kind(*path) & CLI_TO_ROWS || save(*path, result, style, ok ? err : &later)) continue;
        if (!ok) cli_warn("%s", later.message);
        ok = false;
    }
    return ok;
}

static void warn_of_no_scale(const barn_result *result) {
    const char *name;
    const barn_result *sample;
    for (size_t i = 0; (sample = barn_result_sample_at(result, i, &name)); i++)
        if (isnan(barn_result_scale(sample)) && barn_result_generated(sample) == 0)
            cli_warn("the weights of sample '%s' add up to 0, so its yields are NaN; add more of its files", name);
}

bool cli_emit_result(const cli_call *call, const barn_result *result, const cli_result_style *style, barn_error *err) {
    if (!cli_speaks()) return true;
    cli_progress_clear();
    warn_of_no_scale(result);
    cli_result_style chosen = style ? *style : (cli_result_style){0};
    bool is_saved = cli_output_of(call, CLI_TO_RESULT | CLI_TO_PICTURE) != NULL;
    if (!save_all(call, result, &chosen, err)) return false;
    if (call->json) return barn_result_print(result, stdout, err);
    return is_saved || cli_report(result, &chosen.plot, err);
}

bool cli_emit_run(const cli_request *request, barn_result *result, const cli_result_style *style, barn_error *err) {
    g_autofree char *profile =
        request->options.profile && request->speaks ? barn_profile_json(request->options.profile) : NULL;
    return (!profile || barn_result_set_extra(result, "profile", profile, err)) &&
           cli_request_check_opened(request, err) && cli_emit_result(request->call, result, style, err);
}
