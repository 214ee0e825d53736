/* verb_calc.c - barn calc: new histograms from those of a saved result. */
#include "verbs.h"
#include <internal/calc.h>

static gboolean with_variations;

static bool calculate(cli_call *call, barn_error *err) {
    const char *path = call->arguments[0];
    g_autoptr(barn_dataset) input = barn_dataset_new(NULL, NULL);
    cli_result_style style = {0};
    if (!cli_read_plot_options(call, &style.plot, err) || !cli_load_compared(path, NULL, NULL, err)) return false;
    if (!cli_check_output(call, CLI_TO_RESULT | CLI_TO_PICTURE, err) || !barn_dataset_add(input, path, err))
        return false;
    barn_guard_add_dataset(cli_guard(), input);
    if (!cli_check_all_replaced(call, err)) return false;
    g_autoptr(barn_result) result = barn_result_load(path, err);
    g_autofree char *text = g_strjoinv("\n", call->arguments + 1);
    g_autoptr(barn_result) made = result ? barn_result_calculate(result, text, with_variations, err) : NULL;
    return made && cli_emit_result(call, made, &style, err);
}

const cli_verb cli_verb_calc = {
    .name = "calc",
    .group = CLI_GROUP_RESULTS,
    .usage = "RESULT 'NAME = EXPRESSION'...",
    .summary = "Make ratios, efficiencies and other histograms from a result",
    .example = "barn calc result.json 'ratio = data[\"mass\"].rebin(4) / background[\"mass\"].rebin(4)'\n"
               "barn calc result.json 'rate = efficiency(result[\"tight/pt\"], result[\"pt\"])' -o rate.json",
    .description = "A histogram is result[\"NAME\"], or the same of data, signal, background, simulation, a\n"
                   "sample or a group. There are + - * /, efficiency(passed, all), and the methods rebin(n or\n"
                   "[edges]), slice(low, high), fold(), pick(label), project(axis, ...), scale(factor) and sum().\n"
                   "Each NAME goes into the new result, unless it starts with _. lookup() reads that.",
    .shared = CLI_JSON | CLI_OUTPUT | CLI_PLOT,
    .options = (const GOptionEntry[]){{"variations", 0, 0, G_OPTION_ARG_NONE, &with_variations,
                                       "Repeat the work under each variation", NULL},
                                      {0}},
    .min_arguments = 2,
    .run = calculate,
};
