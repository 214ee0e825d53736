/* verb_run.c - barn run: the main request. */
#include "batch.h"
#include "grid.h"
#include "rows.h"
#include <errno.h>
#include <unistd.h>

#define NO_LIMIT G_MININT64

static char *samples, *checkpoint, *root_names;
static double checkpoint_seconds;
static char **chosen_samples, **variations;
static gint64 limit = NO_LIMIT;
static gboolean no_rows;

static bool note_analysis(barn_result *result, barn_analysis *analysis, barn_error *err) {
    g_autofree char *hash = barn_analysis_hash(analysis, err);
    g_autofree char *json = hash ? g_strdup_printf("\"%s\"", hash) : NULL;
    return json && barn_result_set_extra(result, "analysis", json, err);
}

static barn_result *run_job(cli_request *request, barn_analysis *analysis, barn_error *err) {
    if (cli_output_of(request->call, CLI_TO_ROWS)) {
        g_autoptr(barn_result) result = NULL;
        return cli_emit_rows(request, analysis, 0, &result, err) ? g_steal_pointer(&result) : NULL;
    }
    if (cli_rows.aligned) {
        barn_fail(err, BARN_ERROR_USAGE,
                  "--aligned is for the rows of keep(); give them an output, such as -o '{file}.h5'");
        return NULL;
    }
    request->options.checkpoint = checkpoint;
    request->options.checkpoint_seconds = checkpoint_seconds;
    if (checkpoint) cli_catch_interrupt();
    if (cli_batch.system) return barn_batch_run(analysis, request->dataset, &request->options, &cli_batch, err);
    return cli_grid.wanted ? barn_grid_run(analysis, request->dataset, &request->options, &cli_grid.split, err)
                           : barn_run_keeping_checkpoint(analysis, request->dataset, &request->options, err);
}

static bool check_checkpoint(const cli_call *call, barn_error *err) {
    const char *rows = cli_output_of(call, CLI_TO_ROWS);
    if (!checkpoint)
        return checkpoint_seconds == 0 ||
               barn_fail(err, BARN_ERROR_USAGE, "--checkpoint-every needs --checkpoint FILE");
    if (cli_batch.system)
        return barn_fail(err, BARN_ERROR_USAGE, "leave out --checkpoint: --batch keeps its own state");
    if (!(checkpoint_seconds >= 0))
        return barn_fail(err, BARN_ERROR_USAGE, "--checkpoint-every needs a positive number of seconds");
    if (rows)
        return barn_fail(err, BARN_ERROR_USAGE, "--checkpoint keeps results, and cannot keep the rows for '%s'", rows);
    return cli_check_apart(call, checkpoint, err);
}

/* Kept rows would pass for those of the whole run. */
static bool check_quick_look(const cli_call *call, barn_error *err) {
    const char *rows = cli_output_of(call, CLI_TO_ROWS);
    if (limit != NO_LIMIT && limit <= 0)
        return barn_fail(err, BARN_ERROR_USAGE, "--limit needs a positive number of events");
    if (rows && limit != NO_LIMIT)
        return barn_fail(err, BARN_ERROR_USAGE,
                         "--limit is for results; for the first rows of '%s', use barn scan --limit", rows);
    return !rows || !variations ||
           barn_fail(err, BARN_ERROR_USAGE, "--variations is for results; the rows of '%s' are nominal without it",
                     rows);
}

static bool take_dataset(cli_request *request, barn_dataset *dataset) {
    if (!dataset) return false;
    barn_dataset_free(request->dataset);
    request->dataset = dataset;
    return true;
}

static bool narrow(cli_request *request, barn_analysis *analysis, barn_error *err) {
    g_autofree char *patterns = variations ? g_strjoinv(",", variations) : NULL;
    if (patterns) barn_analysis_choose_variations(analysis, patterns);
    const char *const *names = (const char *const *)chosen_samples;
    return (!names || take_dataset(request, barn_dataset_choose_samples(request->dataset, names, err))) &&
           (limit == NO_LIMIT || take_dataset(request, barn_dataset_limit(request->dataset, (uint64_t)limit, err)));
}

/* Until the last byte of output is out, the checkpoint is the only copy of the work. */
static bool remove_checkpoint(const cli_request *request, barn_error *err) {
    if (!checkpoint || !request->speaks) return true;
    if (fflush(stdout) != 0 || ferror(stdout))
        return barn_fail(err, BARN_ERROR_IO, "cannot write to standard output: %s", g_strerror(errno));
    unlink(checkpoint);
    return true;
}

/* Whether a ROOT file gets rows is known only once the analysis is compiled, so the options are checked again then. */
static bool settle_rows(const cli_request *request, barn_error *err) {
    const cli_call *call = request->call;
    if (!cli_rows_settle(request, err)) return false;
    if (!cli_output_of(call, CLI_TO_ROWS))
        return !(cli_rows.compression || cli_rows.rntuple) ||
               barn_fail(err, BARN_ERROR_USAGE, "--compression and --rntuple are for rows, and no output gets any");
    if (check_checkpoint(call, err) && check_quick_look(call, err)) return true;
    g_autofree char *cause = g_strdup(err->message);
    return barn_fail(err, BARN_ERROR_USAGE, "%s; --no-rows writes the histograms alone", cause);
}

static bool run(cli_call *call, barn_error *err) {
    if (!cli_rows_take_apart(call, err) || !check_checkpoint(call, err) || !check_quick_look(call, err)) return false;
    const char *rows = cli_output_of(call, CLI_TO_ROWS);
    if (no_rows && rows) return barn_fail(err, BARN_ERROR_USAGE, "'%s' is for rows, which --no-rows leaves out", rows);
    cli_result_style style = {.root_names = root_names, .rows_need_no_output = no_rows};
    g_autoptr(barn_analysis) analysis = cli_take_analysis(call, barn_analysis_load(call->arguments[0], err), err);
    g_auto(cli_request) request = {0};
    if (!analysis || !cli_grid_check(err) ||
        !cli_check_output(call, CLI_TO_RESULT | CLI_TO_PICTURE | CLI_TO_ROWS, err) ||
        !cli_check_root_names(call, root_names, err))
        return false;
    if (!cli_read_plot_options(call, &style.plot, err) || !cli_load_compared(call->arguments[0], NULL, NULL, err))
        return false;
    cli_rows.root_names = root_names;
    cli_rows.are_unlikely = checkpoint || limit != NO_LIMIT || variations || !barn_analysis_may_keep(analysis);
    if (!no_rows && !cli_rows.path && cli_output_of(call, CLI_TO_ROOT)) cli_rows.root_kinds |= CLI_TO_ROWS;
    if (!cli_request_open(&request, call, call->arguments + 1, samples, err) ||
        !cli_agree(narrow(&request, analysis, err), err) || !cli_request_foresee(&request, analysis, &style, err) ||
        !settle_rows(&request, err))
        return false;
    g_autoptr(barn_result) result = run_job(&request, analysis, err);
    if (!result || !note_analysis(result, analysis, err) || !cli_emit_run(&request, result, &style, err)) return false;
    cli_batch_finish();
    return remove_checkpoint(&request, err);
}

static const GOptionEntry options[] = {
    CLI_SAMPLES_OPTION(samples),
    {"limit", 'n', 0, G_OPTION_ARG_INT64, &limit, "Read only the first N events of each sample", "N"},
    {"sample", 0, 0, G_OPTION_ARG_STRING_ARRAY, &chosen_samples, "Only this sample or group; may be repeated", "NAME"},
    {"variations", 0, 0, G_OPTION_ARG_STRING_ARRAY, &variations, "Only those that match, such as 'jes*'; or none",
     "PATTERN"},
    {"checkpoint", 0, 0, G_OPTION_ARG_FILENAME, &checkpoint, "Save the state there, and go on from it if it exists",
     "FILE"},
    {"checkpoint-every", 0, 0, G_OPTION_ARG_DOUBLE, &checkpoint_seconds, "Time between saves (default: 30)", "SECONDS"},
    {"no-rows", 0, 0, G_OPTION_ARG_NONE, &no_rows, "Write the result without the rows of keep()", NULL},
    {"rows", 0, 0, G_OPTION_ARG_FILENAME, &cli_rows.path, "Write those rows there, and not into the ROOT file of -o",
     "FILE"},
    CLI_ROW_OPTIONS,
    CLI_NAMES_OPTION(root_names),
    CLI_GRID_OPTIONS,
    CLI_BATCH_OPTIONS,
    {0},
};

const cli_verb cli_verb_run = {
    .name = "run",
    .group = CLI_GROUP_ANALYSE,
    .usage = "ANALYSIS INPUT...",
    .summary = "Run an analysis over events",
    .example = "barn run dimuon.barn events.root\n"
               "barn run dimuon.barn --samples samples.yaml -o result.json",
    .description = "Without -o or --json, histograms are drawn in the terminal. The ending of each -o chooses:\n"
                   "  .json             the whole result, for merge, plot and fit\n"
                   "  .zip              the same, smaller, and read only as far as needed\n"
                   "  .root             histograms, for ROOT, Combine and cabinetry; and the kept columns, as a tree\n"
                   "  .svg .png .pdf    pictures\n"
                   "  .parquet .h5      the columns that the analysis keeps; so do .csv and .jsonl",
    .shared = CLI_INPUT | CLI_THREADS | CLI_JSON | CLI_OUTPUT | CLI_WHERE | CLI_RUN | CLI_SEED | CLI_PLOT,
    .options = options,
    .min_arguments = 1,
    .run = run,
};
