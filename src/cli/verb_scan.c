/* verb_scan.c - barn scan: rows, in input order. */
#include "rows.h"

static gint64 limit = -1;

static bool scan(cli_call *call, barn_error *err) {
    if (limit == 0 || limit < -1) return barn_fail(err, BARN_ERROR_USAGE, "--limit needs a positive number of rows");
    g_autoptr(barn_analysis) analysis = cli_take_analysis(call, barn_analysis_select(call->arguments[0], err), err);
    g_auto(cli_request) request = {0};
    return analysis && cli_check_output(call, CLI_TO_ROWS, err) &&
           cli_request_open(&request, call, call->arguments + 1, NULL, err) &&
           cli_request_foresee(&request, analysis, NULL, err) &&
           cli_emit_rows(&request, analysis, (uint64_t)MAX(limit, 0), NULL, err);
}

const cli_verb cli_verb_scan = {
    .name = "scan",
    .group = CLI_GROUP_LOOK,
    .usage = "'EXPR, ...' INPUT...",
    .summary = "Print values, one row an event",
    .example = "barn scan 'event, MET.pt, Muon.pt' events.root --where 'len(Muon) >= 2' --limit 10",
    .description = "Rows come in input order. The table rounds numbers; --json (one object a line) and\n"
                   "-o (.root, .parquet, .csv, .jsonl or .h5) keep every digit.",
    .shared = CLI_INPUT | CLI_THREADS | CLI_JSON | CLI_OUTPUT | CLI_WHERE | CLI_RUN | CLI_SEED,
    .options = (const GOptionEntry[]){{"limit", 'n', 0, G_OPTION_ARG_INT64, &limit, "Stop after so many rows", "N"},
                                      CLI_ROW_OPTIONS,
                                      {0}},
    .min_arguments = 2,
    .run = scan,
};
