/* verb_skim.c - barn skim: the events that pass, as a collection of pointers. */
#include "batch.h"
#include "grid.h"
#include "store_options.h"
#include <json.h>

static char *samples, *sample_name;

static bool note_written(barn_result *result, barn_error *err) {
    json_object *written = cli_store_written();
    bool ok = barn_result_set_extra(result, "collections", json_object_to_json_string(written), err);
    json_object_put(written);
    return ok;
}

/* A collection does not say which sample an event is of, so it takes only one. */
static bool choose_sample(cli_request *request, barn_error *err) {
    if (!samples) return !sample_name || barn_fail(err, BARN_ERROR_USAGE, "--sample needs --samples");
    if (sample_name) {
        barn_dataset *chosen = barn_dataset_choose_samples(request->dataset, (const char *[]){sample_name, NULL}, err);
        if (!chosen) return false;
        barn_dataset_free(request->dataset);
        request->dataset = chosen;
    }
    for (size_t i = 1; i < barn_dataset_size(request->dataset); i++) {
        const char *before = barn_dataset_sample(request->dataset, i - 1)->name;
        const char *name = barn_dataset_sample(request->dataset, i)->name;
        if (!g_str_equal(before, name))
            return barn_fail(err, BARN_ERROR_USAGE,
                             "one skim would mix the samples '%s' and '%s'; name one with --sample", before, name);
    }
    return true;
}

static barn_result *skim(const cli_request *request, barn_analysis *analysis, const barn_store_options *store,
                         barn_error *err) {
    if (cli_batch.system)
        return barn_batch_skim(analysis, request->dataset, cli_store.to, store, &request->options, &cli_batch, err);
    if (cli_grid.wanted)
        return barn_grid_skim(analysis, request->dataset, cli_store.to, store, &request->options, &cli_grid.split, err);
    return barn_store_skim(analysis, request->dataset, cli_store.to, store, &request->options, err);
}

static bool run(cli_call *call, barn_error *err) {
    barn_store_options options;
    if (!cli_store_options(call, &options, err) || !cli_check_output(call, CLI_TO_RESULT | CLI_TO_PICTURE, err))
        return false;
    g_autoptr(barn_analysis) analysis = cli_take_analysis(call, barn_analysis_load(call->arguments[0], err), err);
    g_auto(cli_request) request = {0};
    if (!analysis || !cli_grid_check(err) || !cli_request_open(&request, call, call->arguments + 1, samples, err) ||
        !cli_agree(choose_sample(&request, err), err) ||
        !cli_request_foresee(&request, analysis, &(cli_result_style){.rows_need_no_output = true}, err))
        return false;
    g_autoptr(barn_result) result = skim(&request, analysis, &options, err);
    if (!result || (call->json && !note_written(result, err))) return false;
    return !(call->json || call->output) || cli_emit_run(&request, result, NULL, err);
}

static const GOptionEntry options[] = {
    CLI_SAMPLES_OPTION(samples),
    {"sample", 0, 0, G_OPTION_ARG_STRING, &sample_name, "The one of these samples to skim", "NAME"},
    CLI_STORE_OPTIONS,
    CLI_STORE_OWN_OPTION,
    {"weight", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &cli_store.weights,
     "Record this column's sum before the cuts (default: those named *weight*)", "COLUMN"},
    CLI_GRID_OPTIONS,
    CLI_BATCH_OPTIONS,
    {0},
};

const cli_verb cli_verb_skim = {
    .name = "skim",
    .group = CLI_GROUP_STORE,
    .usage = "ANALYSIS INPUT... --to /store/NAME",
    .summary = "Save the events that pass, as pointers, with their kept columns",
    .example = "barn skim dimuon.barn events.root --to /store/skims/zmumu\n"
               "barn skim dimuon.barn events.root --to /store/skims/zmumu_copy --own Muon\n"
               "barn skim dimuon.barn --samples samples.yaml --sample data --to /store/skims/data",
    .description =
        "A skim has every column of its input and takes a few bits an event; what the analysis keeps becomes\n"
        "the component 'usr'. If the analysis calls skim(\"a\"), the marked events go to /store/NAME/a.\n"
        "It holds the events of every variation, and a later variation of the same name sees its own.\n"
        "-o and --json give the cut flow and histograms, as for 'barn run'.",
    .shared = CLI_INPUT | CLI_THREADS | CLI_JSON | CLI_OUTPUT | CLI_WHERE | CLI_RUN | CLI_SEED,
    .options = options,
    .min_arguments = 1,
    .run = run,
};
