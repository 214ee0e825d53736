/* verb_explain.c - barn explain: the plan that an analysis compiles to. */
#include "cli.h"

static char *samples, *sample_name;
static gboolean all_steps;

static bool find_input(const barn_dataset *dataset, size_t *input, barn_error *err) {
    for (*input = 0; *input < barn_dataset_size(dataset); ++*input) {
        const barn_sample *sample = barn_dataset_sample(dataset, *input);
        if (!sample_name || (sample && g_str_equal(sample->name, sample_name))) return true;
    }
    return sample_name ? barn_fail(err, BARN_ERROR_NOT_FOUND, "no input belongs to a sample '%s'", sample_name)
                       : barn_fail(err, BARN_ERROR_NOT_FOUND, "there is no input");
}

static bool explain(cli_call *call, barn_error *err) {
    g_autoptr(barn_analysis) analysis = cli_take_analysis(call, barn_analysis_load(call->arguments[0], err), err);
    g_auto(cli_request) request = {0};
    size_t input;
    if (!analysis || !cli_request_open(&request, call, call->arguments + 1, samples, err) ||
        !find_input(request.dataset, &input, err))
        return false;
    g_autoptr(barn_source) source = barn_dataset_open(request.dataset, input, err);
    if (!source) return false;
    const barn_sample *sample = barn_dataset_sample(request.dataset, input);
    if (!sample) sample = barn_dataset_stand_in(request.dataset, input, source);
    g_autofree char *text = (all_steps ? barn_analysis_explain : barn_analysis_overview)(
        analysis, source, sample ? sample->constants : NULL, sample ? sample->constant_count : 0, err);
    if (text && request.speaks) puts(g_strchomp(text));
    return text != NULL;
}

static const GOptionEntry options[] = {
    CLI_SAMPLES_OPTION(samples),
    {"sample", 0, 0, G_OPTION_ARG_STRING, &sample_name, "Explain this sample's plan (default: the first)", "NAME"},
    {"steps", 0, 0, G_OPTION_ARG_NONE, &all_steps, "List every step of the plan", NULL},
    {0},
};

const cli_verb cli_verb_explain = {
    .name = "explain",
    .group = CLI_GROUP_ANALYSE,
    .usage = "ANALYSIS INPUT...",
    .summary = "Check an analysis, and show what it reads, fills and costs",
    .example = "barn explain dimuon.barn events.root",
    .description = "The plan is that for the first input. No event is read.",
    .shared = CLI_INPUT | CLI_WHERE,
    .options = options,
    .min_arguments = 1,
    .run = explain,
};
