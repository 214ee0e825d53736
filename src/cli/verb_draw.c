/* verb_draw.c - barn draw: one histogram of an expression. */
#include "cli.h"
#include <barn/draw.h>
#include <errno.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_ROOT_AXES = 3 };

static char **bins, **ranges, *weight;

/* One number serves all axes. */
static bool read_bins(barn_binning *binning, barn_error *err) {
    g_autofree char *joined = bins ? g_strjoinv(",", bins) : g_strdup("");
    g_auto(GStrv) counts = g_strsplit(joined, ",", BARN_MAX_AXES);
    guint given = g_strv_length(counts);
    if (given > 1 && binning->axes && given != binning->axes)
        return barn_fail(err, BARN_ERROR_USAGE, "--bins is for %u axes, and --range for %zu", given, binning->axes);
    for (size_t axis = 0; axis < (given == 1 ? BARN_MAX_AXES : given); axis++) {
        guint64 count;
        if (!g_ascii_string_to_unsigned(g_strstrip(counts[given == 1 ? 0 : axis]), 10, 1, BARN_MAX_CELLS, &count, NULL))
            return barn_fail(err, BARN_ERROR_USAGE, "--bins needs a whole number from 1 to %d, not '%s'",
                             BARN_MAX_CELLS, joined);
        binning->bins[axis] = (uint32_t)count;
    }
    return true;
}

bool cli_read_range(const char *text, double *low, double *high, barn_error *err) {
    char *middle, *end;
    *low = g_ascii_strtod(text, &middle), *high = g_ascii_strtod(middle, &end);
    return (middle > text && *middle == ' ' && end > middle && !*end && *low < *high) ||
           barn_fail(err, BARN_ERROR_USAGE, "--range needs two ascending numbers, not '%s'", text);
}

static bool read_ranges(barn_binning *binning, barn_error *err) {
    for (char **range = ranges; range && *range; range++, binning->axes++) {
        double low, high;
        if (!cli_read_range(*range, &low, &high, err)) return false;
        if (isinf(low) || isinf(high))
            return barn_fail(err, BARN_ERROR_USAGE, "--range needs two ascending numbers that are finite, not '%s'",
                             *range);
        if (binning->axes == BARN_MAX_AXES)
            return barn_fail(err, BARN_ERROR_USAGE, "a histogram has at most %d axes", BARN_MAX_AXES);
        binning->low[binning->axes] = low;
        binning->high[binning->axes] = high;
    }
    return true;
}

/* Finding a range takes a second pass, which a pipe cannot give: it is read from a copy, whose name replaces it. */
static bool copy_if_pipe(char **input, barn_error *err) {
    struct stat status;
    const char *path = g_str_equal(*input, "-") ? "/dev/stdin" : *input;
    if (path == *input && (stat(path, &status) != 0 || !S_ISFIFO(status.st_mode))) return true;
    FILE *from = path == *input ? fopen(path, "rb") : stdin, *copy = tmpfile();
    char block[BUFSIZ];
    for (size_t got; from && copy && (got = fread(block, 1, sizeof block, from)) > 0;) fwrite(block, 1, got, copy);
    if (!from || !copy || ferror(from) || fflush(copy) != 0 || ferror(copy))
        return barn_fail(err, BARN_ERROR_IO, "cannot copy '%s' to find a range: %s; give --range", *input,
                         g_strerror(errno));
    *input = g_strdup_printf("/dev/fd/%d", fileno(copy));
    return true;
}

/* The axes are the columns that a first pass would keep. */
static bool check_axes_fit(const cli_request *request, const barn_draw_options *draw, barn_error *err) {
    const char *root = request->speaks ? cli_output_of(request->call, CLI_TO_ROOT) : NULL;
    g_autoptr(barn_analysis) points =
        root ? barn_analysis_draw(draw->expression, NULL, &(barn_binning){0}, NULL) : NULL;
    size_t axes = 0;
    if (points) barn_result_free(barn_run_outline(points, request->dataset, &request->options, &axes));
    return axes <= MOST_ROOT_AXES ||
           barn_fail(err, BARN_ERROR_USAGE, "'%s' cannot hold a histogram of %zu axes; write a .json", root, axes);
}

static bool draw(cli_call *call, barn_error *err) {
    barn_draw_options options = {
        .expression = call->arguments[0], .where = call->where, .seed = (uint64_t)call->seed, .weight = weight};
    g_autofree char *title = g_strjoin(" where ", options.expression, call->where, NULL);
    cli_result_style style = {.plot.title = title};
    if (!cli_read_plot_options(call, &style.plot, err) || !cli_load_compared(call->arguments[1], NULL, NULL, err))
        return false;
    if (!read_ranges(&options.binning, err) || !read_bins(&options.binning, err) ||
        !cli_check_output(call, CLI_TO_RESULT | CLI_TO_PICTURE, err))
        return false;
    for (char **input = call->arguments + 1; *input && !ranges; input++)
        if (!copy_if_pipe(input, err)) return false;
    g_auto(cli_request) request = {0};
    const char *const texts[] = {options.expression, options.where, weight};
    if (!cli_request_open(&request, call, call->arguments + 1, NULL, err) ||
        !cli_request_foresee_expressions(&request, texts, G_N_ELEMENTS(texts), err) ||
        !cli_agree(check_axes_fit(&request, &options, err), err))
        return false;
    g_autoptr(barn_result) result = barn_draw(request.dataset, &options, &request.options, err);
    return result && cli_emit_run(&request, result, &style, err);
}

static const GOptionEntry options[] = {
    {"bins", 0, 0, G_OPTION_ARG_STRING_ARRAY, &bins, "The number of bins; N,M for two axes", "N"},
    {"range", 0, 0, G_OPTION_ARG_STRING_ARRAY, &ranges, "The ends of an axis; once for each", "LO HI"},
    {"weight", 0, 0, G_OPTION_ARG_STRING, &weight, "The weight of each event, or of each value", "EXPR"},
    {0},
};

const cli_verb cli_verb_draw = {
    .name = "draw",
    .group = CLI_GROUP_LOOK,
    .usage = "EXPR INPUT...",
    .summary = "Draw a histogram of an expression",
    .example = "barn draw 'Muon.pt' events.root --where 'abs(Muon.eta) < 2.4'\n"
               "barn draw '(Muon[0] + Muon[1]).mass' events.root --bins 60 --range 60 120 -o mass.png",
    .description = "'X, Y' draws a map. A --where with one value an event selects events; one of the same\n"
                   "shape as EXPR selects single values. Without --range, a first pass finds one that holds\n"
                   "every finite value. -o takes .svg, .png, .pdf, .html, .json or .root.",
    .shared = CLI_INPUT | CLI_THREADS | CLI_JSON | CLI_OUTPUT | CLI_WHERE | CLI_RUN | CLI_SEED | CLI_PLOT,
    .options = options,
    .min_arguments = 2,
    .run = draw,
};
