/* verb_cutflow.c - barn cutflow: the cut flows of a saved result as one table. */
#include "verbs.h"
#include <internal/cutflow.h>

static char *format, *variation, *region;
static gboolean counts, by_sample, no_data;

static bool print_table(cli_call *call, barn_error *err) {
    g_autoptr(barn_result) result =
        barn_result_load_part(call->arguments[0], &(barn_result_choice){.histograms = (const char *[]){NULL}}, err);
    barn_cutflow_options options = {format, variation, region, counts, by_sample, no_data};
    g_autofree char *table = result ? barn_result_cutflow_table(result, &options, err) : NULL;
    if (table) fputs(table, stdout);
    return table != NULL;
}

const cli_verb cli_verb_cutflow = {
    .name = "cutflow",
    .group = CLI_GROUP_RESULTS,
    .usage = "RESULT",
    .summary = "Print the cut flows as a table by sample",
    .example = "barn cutflow result.json\n"
               "barn cutflow result.json --region signal --format latex",
    .description = "Each row has the summed weights of the events that passed a cut, scaled to the luminosity.\n"
                   "The columns are the backgrounds, their total, the signals and the data.",
    .options =
        (const GOptionEntry[]){
            {"format", 0, 0, G_OPTION_ARG_STRING, &format, "text (default), markdown, latex or html", "FORMAT"},
            {"region", 0, 0, G_OPTION_ARG_STRING, &region, "Only this region's cuts, and those before it", "NAME"},
            {"variation", 0, 0, G_OPTION_ARG_STRING, &variation, "The yields under this variation", "NAME"},
            {"counts", 0, 0, G_OPTION_ARG_NONE, &counts, "Count events, without weights", NULL},
            {"by-sample", 0, 0, G_OPTION_ARG_NONE, &by_sample, "A column for each sample, and not each group", NULL},
            {"no-data", 0, 0, G_OPTION_ARG_NONE, &no_data, "Leave out the data", NULL},
            {0}},
    .min_arguments = 1,
    .max_arguments = 1,
    .run = print_table,
};
