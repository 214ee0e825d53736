/* verb_model.c - barn model: linear, logistic, pca, bayes and kmeans, and predict to apply what they saved. */
#include "model_table.h"
#include "stats/model/formula.h"
#include "verbs.h"
#include <barn/output.h>

static barn_model_options chosen = {.tolerance = 1e-4};
static gboolean no_intercept, correlation;
static int components, clusters, max_rounds;
static char *summary_path, *start, *also;
static double interval;

static bool complete_options(const cli_call *call, barn_model_kind kind, barn_error *err) {
    if (components < 0 || clusters < 0 || max_rounds < 0)
        return barn_fail(err, BARN_ERROR_USAGE, "a number of components, clusters or rounds must be positive");
    if (summary_path && !cli_ends_with(summary_path, ".json"))
        return barn_fail(err, BARN_ERROR_USAGE, "summaries are saved under names that end in .json");
    chosen.kind = kind;
    chosen.where = call->where;
    chosen.seed = (uint64_t)call->seed;
    chosen.no_intercept = no_intercept;
    chosen.correlation = correlation;
    chosen.components = (size_t)components;
    chosen.clusters = (size_t)clusters;
    chosen.max_rounds = (unsigned)max_rounds;
    return cli_check_output(call, CLI_TO_JSON, err) &&
           (!summary_path || !cli_speaks() ||
            (cli_check_apart(call, summary_path, err) && cli_check_writable(summary_path, err)));
}

static bool open_job(cli_request *request, const cli_call *call, char *const *inputs, barn_error *err) {
    g_autoptr(GPtrArray) expressions = barn_model_expressions(&chosen);
    const char *const *texts = (const char *const *)expressions->pdata;
    if (!cli_request_open(request, call, inputs, NULL, err)) return false;
    cli_request for_summary = *request;
    for_summary.call = &(cli_call){.output = summary_path, .outputs = (char *[]){summary_path, NULL}};
    return cli_request_foresee_expressions(request, texts, expressions->len, err) &&
           cli_request_foresee_expressions(&for_summary, texts, expressions->len, err);
}

static bool emit(const cli_call *call, const char *text, barn_error *err) {
    cli_progress_clear();
    for (char **path = call->outputs; *path; path++)
        if (!barn_output_save(*path, 0, text, strlen(text), err)) return false;
    json_object *model = json_tokener_parse(text), *warnings = json_get(model, "warnings");
    for (size_t i = 0; i < json_object_array_length(warnings); i++) {
        g_autofree char *warning = cli_printable(json_object_get_string(json_at(warnings, i)), -1);
        cli_warn("%s", warning);
    }
    if (call->json)
        puts(text);
    else
        cli_print_model(chosen.kind, model);
    json_object_put(model);
    return true;
}

/* Loads the argument that is a saved summary, if one is, and lists the others. */
static bool sort_inputs(const cli_call *call, barn_result **saved, GPtrArray *inputs, barn_error *err) {
    /* What is saved again must be whole. */
    barn_result_choice choice = {.histograms = summary_path ? NULL : (const char *[]){NULL}};
    for (char **argument = call->arguments; *argument; argument++) {
        if (!(cli_output_kind(*argument) & CLI_TO_WHOLE))
            g_ptr_array_add(inputs, *argument);
        else if (*saved)
            return barn_fail(err, BARN_ERROR_USAGE, "only one input can be a summary; `barn merge` adds several");
        else if (!(*saved = barn_result_load_part(*argument, &choice, err)))
            return false;
        else
            barn_guard_add_input(cli_guard(), *argument);
    }
    g_ptr_array_add(inputs, NULL);
    return true;
}

static bool solve(cli_call *call, barn_model_kind kind, barn_error *err) {
    g_autoptr(barn_result) saved = NULL, summed = NULL;
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    /* The summary may replace the one that it adds to, so it is checked before that is guarded. */
    if (!complete_options(call, kind, err) || (summary_path && !cli_check_replaced(call, summary_path, 0, err)) ||
        !sort_inputs(call, &saved, inputs, err) || !cli_check_all_replaced(call, err))
        return false;
    if (!inputs->pdata[0] && (call->tree || *call->settings || call->skip_bad_files || call->profile))
        return barn_fail(err, BARN_ERROR_USAGE,
                         "the only input is a summary; leave out the options for reading events");
    g_auto(cli_request) request = {0};
    if (inputs->pdata[0] && (!open_job(&request, call, (char **)inputs->pdata, err) ||
                             !(summed = barn_model_summarize(request.dataset, &chosen, saved, &request.options, err))))
        return false;
    if (!cli_speaks()) return true;
    /* The summary is saved first, so that a model which is refused does not cost the pass. */
    const barn_result *result = summed ? summed : saved;
    if (summary_path && !barn_result_save(result, summary_path, err)) return false;
    g_autofree char *model = barn_model_solve(result, &chosen, err);
    return model && emit(call, model, err);
}

static bool linear(cli_call *call, barn_error *err) { return solve(call, BARN_MODEL_LINEAR, err); }
static bool pca(cli_call *call, barn_error *err) { return solve(call, BARN_MODEL_PCA, err); }
static bool bayes(cli_call *call, barn_error *err) { return solve(call, BARN_MODEL_BAYES, err); }

static bool read_start(GArray *numbers, barn_error *err) {
    if (!start) return true;
    size_t centres = 1;
    for (char *text = start, *end;; text = end + 1) {
        double value = g_ascii_strtod(text, &end);
        bool is_number = end > text;
        end += strspn(end, " ");
        if (!is_number || !strchr(",;", *end))
            return barn_fail(err, BARN_ERROR_USAGE, "--start needs centres such as '0, 1.5; 2, 3', not '%s'", start);
        g_array_append_val(numbers, value);
        centres += *end == ';';
        if (!*end) break;
    }
    if (!chosen.clusters) chosen.clusters = centres;
    chosen.start = (double *)numbers->data;
    chosen.start_count = numbers->len;
    return true;
}

static bool kmeans(cli_call *call, barn_error *err) {
    g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(double));
    g_auto(cli_request) request = {0};
    if (!complete_options(call, BARN_MODEL_KMEANS, err) || !read_start(numbers, err)) return false;
    if (!chosen.clusters) return barn_fail(err, BARN_ERROR_USAGE, "give the number of clusters with -k N");
    if (!open_job(&request, call, call->arguments, err)) return false;
    g_autofree char *model = barn_model_cluster(request.dataset, &chosen, &request.options, err);
    return model && (!request.speaks || emit(call, model, err));
}

static bool logistic(cli_call *call, barn_error *err) {
    g_auto(cli_request) request = {0};
    if (!complete_options(call, BARN_MODEL_LOGISTIC, err) || !open_job(&request, call, call->arguments, err))
        return false;
    g_autofree char *model = barn_model_logistic(request.dataset, &chosen, &request.options, err);
    return model && (!request.speaks || emit(call, model, err));
}

static bool predict(cli_call *call, barn_error *err) {
    g_autofree char *model = NULL;
    size_t size;
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(call->arguments[0], &model, &size, &error))
        return barn_fail(err, BARN_ERROR_IO, "%s", error->message);
    g_autoptr(barn_analysis) analysis =
        cli_take_analysis(call, barn_model_interval_predictor(model, size, also, interval, err), err);
    if (!analysis && err->code != BARN_ERROR_ANALYSIS && err->code != BARN_ERROR_USAGE)
        barn_error_prefix(err, "cannot read '%s'", call->arguments[0]);
    g_auto(cli_request) request = {0};
    barn_guard_add_file(cli_guard(), call->arguments[0], "the model");
    return analysis && cli_check_output(call, CLI_TO_ROWS, err) &&
           cli_request_open(&request, call, call->arguments + 1, NULL, err) &&
           cli_request_foresee(&request, analysis, NULL, err) && cli_emit_rows(&request, analysis, 0, NULL, err);
}

/* clang-format off */
#define TEXT_OPTION(name, variable, help, placeholder) {name, 0, 0, G_OPTION_ARG_STRING, &(variable), help, placeholder}
#define FEATURE_OPTIONS(target_help) \
    TEXT_OPTION("target", chosen.target, target_help, "EXPR"), \
    TEXT_OPTION("features", chosen.features, "The features (default: every other column)", "'EXPR, ...'"), \
    TEXT_OPTION("weight", chosen.weight, "Each row's weight", "EXPR")
#define REGRESSION_OPTIONS \
    TEXT_OPTION("formula", chosen.formula, "The target and the terms, with interactions", "'y ~ x * region'"), \
    {"ridge", 0, 0, G_OPTION_ARG_DOUBLE, &chosen.ridge, "Add this times the squared slopes to the loss", "ALPHA"}, \
    {"no-intercept", 0, 0, G_OPTION_ARG_NONE, &no_intercept, "Fit through the origin", NULL}
#define SUMMARY_OPTIONS \
    TEXT_OPTION("save-summary", summary_path, "Save the sums, to add to or to solve again", "FILE"), \
    TEXT_OPTION("summary", chosen.summary, "In a saved result: the summary, if there are several", "NAME"), \
    TEXT_OPTION("sample", chosen.sample, "In a saved result: the sample", "NAME"), \
    TEXT_OPTION("variation", chosen.variation, "In a saved result: a variation", "NAME"), \
    TEXT_OPTION("group", chosen.group, "In a saved result: one group of the summary", "KEY")
/* clang-format on */

static const GOptionEntry linear_options[] = {
    FEATURE_OPTIONS("The number to predict"), REGRESSION_OPTIONS, SUMMARY_OPTIONS, {0}};

static const GOptionEntry logistic_options[] = {
    FEATURE_OPTIONS("What to predict; it has two values"),
    REGRESSION_OPTIONS,
    {"max-rounds", 0, 0, G_OPTION_ARG_INT, &max_rounds, "Give up after so many passes (default: 40)", "N"},
    {0},
};

static const GOptionEntry pca_options[] = {
    FEATURE_OPTIONS("A column that is no feature"),
    {"correlation", 0, 0, G_OPTION_ARG_NONE, &correlation, "Standardise the features first", NULL},
    {"components", 0, 0, G_OPTION_ARG_INT, &components, "Keep only the first so many", "N"},
    SUMMARY_OPTIONS,
    {0},
};

static const GOptionEntry bayes_options[] = {FEATURE_OPTIONS("The class to predict"), SUMMARY_OPTIONS, {0}};

static const GOptionEntry kmeans_options[] = {
    {"clusters", 'k', 0, G_OPTION_ARG_INT, &clusters, "The number of clusters", "N"},
    FEATURE_OPTIONS("A column that is no feature"),
    TEXT_OPTION("start", start, "The first centres, in place of k-means++", "'X,Y;X,Y'"),
    {"max-rounds", 0, 0, G_OPTION_ARG_INT, &max_rounds, "Stop after so many passes (default: 300)", "N"},
    {"tolerance", 0, 0, G_OPTION_ARG_DOUBLE, &chosen.tolerance,
     "Stop at squared moves of this share of the variance (default: 1e-4)", "T"},
    {0},
};

static const GOptionEntry predict_options[] = {
    TEXT_OPTION("keep", also, "Further columns", "'EXPR, ...'"),
    {"interval", 0, 0, G_OPTION_ARG_DOUBLE, &interval, "Add a linear model's intervals at this level, such as 0.95",
     "LEVEL"},
    {0},
};

enum { SHARED = CLI_INPUT | CLI_THREADS | CLI_JSON | CLI_OUTPUT | CLI_WHERE | CLI_RUN | CLI_SEED };

#define ABOUT_INPUTS                                                                                                   \
    "Rows with a missing value are left out and counted. An INPUT that ends in .json is a\n"                           \
    "saved summary, to which the others are added. -o saves the model, for 'predict'."

static const cli_verb subverbs[] = {
    {.name = "linear",
     .usage = "INPUT... --target EXPR",
     .summary = "Least squares, with standard errors",
     .example = "barn model linear table.csv --target y --features 'x, x**2' -o model.json",
     .description = ABOUT_INPUTS,
     .shared = SHARED,
     .options = linear_options,
     .min_arguments = 1,
     .run = linear},
    {.name = "logistic",
     .usage = "INPUT... --target EXPR",
     .summary = "Logistic regression, with standard errors",
     .example = "barn model logistic table.csv --formula 'y > 0 ~ x'",
     .description = "One pass finds the two classes, and each round takes another. The model gives the\n"
                    "probability of the greater class. -o saves it, for 'predict'.",
     .shared = SHARED,
     .options = logistic_options,
     .min_arguments = 1,
     .run = logistic},
    {.name = "pca",
     .usage = "INPUT...",
     .summary = "Principal components",
     .example = "barn model pca table.csv --correlation --components 2",
     .description = ABOUT_INPUTS,
     .shared = SHARED,
     .options = pca_options,
     .min_arguments = 1,
     .run = pca},
    {.name = "bayes",
     .usage = "INPUT... --target EXPR",
     .summary = "Gaussian naive Bayes",
     .example = "barn model bayes table.csv --target 'y > 0'",
     .description = ABOUT_INPUTS,
     .shared = SHARED,
     .options = bayes_options,
     .min_arguments = 1,
     .run = bayes},
    {.name = "kmeans",
     .usage = "INPUT... -k N",
     .summary = "K-means clusters",
     .example = "barn model kmeans table.csv -k 3 --features 'x, y' --seed 1",
     .description = "One pass draws the start, by k-means++, and each round takes another. The same --seed\n"
                    "gives the same clusters on any threads and ranks.",
     .shared = SHARED,
     .options = kmeans_options,
     .min_arguments = 1,
     .run = kmeans},
    {.name = "predict",
     .usage = "MODEL INPUT...",
     .summary = "Apply a saved model",
     .example = "barn model predict model.json table.csv --keep y -o predictions.csv",
     .description = "One row an event, in input order; it is empty where a feature is missing.\n"
                    "-o takes .parquet, .csv, .jsonl or .h5.",
     .shared = SHARED,
     .options = predict_options,
     .min_arguments = 2,
     .run = predict},
    {0},
};

const cli_verb cli_verb_model = {
    .name = "model",
    .group = CLI_GROUP_ANALYSE,
    .usage = "linear|logistic|pca|bayes|kmeans|predict ...",
    .summary = "Statistical models from one pass over the events",
    .example = "barn model linear table.csv --target y",
    .subverbs = subverbs,
};
