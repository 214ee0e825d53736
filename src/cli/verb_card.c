/* verb_card.c - barn card: the input of a fit, for Combine or pyhf. */
#include "cli.h"
#include <internal/card.h>
#include <internal/processes.h>

static char *samples, *signal_pattern;
static gboolean is_blind;

static bool check_path(const cli_call *call, const char *path, barn_error *err) {
    if (!cli_ends_with(path, ".txt") && !cli_ends_with(path, ".json"))
        return barn_fail(err, BARN_ERROR_USAGE,
                         "cannot tell what to write to '%s'; end its name with .txt for Combine, or .json for pyhf",
                         path);
    g_autofree char *shapes = barn_card_shapes_path(path);
    return cli_check_apart(call, path, err) && cli_check_writable(path, err) &&
           cli_check_replaced(call, path, 0, err) && (!shapes || cli_check_replaced(call, shapes, 0, err));
}

static bool card(cli_call *call, barn_error *err) {
    if (!call->output)
        return barn_fail(err, BARN_ERROR_USAGE, "add -o card.txt for Combine, or -o workspace.json for pyhf");
    barn_guard_add_input(cli_guard(), call->arguments[0]);
    if (samples) barn_guard_add_file(cli_guard(), samples, "the file of samples");
    for (char **path = call->outputs; *path; path++)
        if (!check_path(call, *path, err)) return false;
    const char *const *names = (const char *const *)call->arguments + 1;
    barn_result_choice choice = {.histograms = names, .without_cuts = true};
    g_autoptr(barn_result) result = barn_result_load_part(call->arguments[0], &choice, err);
    if (!result || (samples && !barn_result_describe(result, samples, NULL, err))) return false;
    g_autoptr(barn_card) made = barn_card_new(result, names, &(barn_card_options){signal_pattern, is_blind}, err);
    if (!made) return false;
    for (char **path = call->outputs; *path; path++)
        if (!barn_card_save(made, *path, err)) return false;
    for (size_t i = 0; barn_card_note_at(made, i); i++) {
        g_autofree char *note = cli_printable(barn_card_note_at(made, i), -1);
        cli_warn("%s", note);
    }
    return true;
}

static const GOptionEntry options[] = {
    {"signal", 0, 0, G_OPTION_ARG_STRING, &signal_pattern,
     "Take this process as the signal, and leave out other signals", "PATTERN"},
    {"blind", 0, 0, G_OPTION_ARG_NONE, &is_blind, "Put the sum of the backgrounds in place of the data", NULL},
    {"samples", 0, 0, G_OPTION_ARG_FILENAME, &samples, "Take roles and uncertainties from this file of samples",
     "FILE"},
    {0},
};

const cli_verb cli_verb_card = {
    .name = "card",
    .group = CLI_GROUP_RESULTS,
    .usage = "RESULT HISTOGRAM...",
    .summary = "Write a Combine datacard or a pyhf workspace",
    .example = "barn card result.json mass -o card.txt\n"
               "barn card result.json 'signal/*' control/ht -o workspace.json",
    .description = "Each HISTOGRAM is a channel, and each group of samples a process, with its uncertainties\n"
                   "and statistical errors. card.txt gets its shapes in card.shapes.root. Flow bins are left\n"
                   "out, negative bins are set to 0, and a bin with no background gets 1e-6.",
    .shared = CLI_OUTPUT,
    .options = options,
    .min_arguments = 2,
    .run = card,
};
