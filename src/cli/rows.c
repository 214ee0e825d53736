/* rows.c - the rows that an analysis keeps, to files or to standard output. */
#include "rows.h"
#include "batch.h"
#include "grid.h"
#include "row_table.h"
#include "verbs.h"
#include <errno.h>
#include <internal/guard.h>

cli_row_options cli_rows = {.root_kinds = CLI_TO_ROOT};

bool cli_rows_take_apart(cli_call *call, barn_error *err) {
    if (!cli_rows.path) return true;
    if (!barn_sink_format_of(cli_rows.path))
        return barn_fail(err, BARN_ERROR_USAGE, "'%s' is no file of rows; end its name in .root, .h5 or the like",
                         cli_rows.path);
    guint count = g_strv_length(call->outputs);
    call->outputs = g_renew(char *, call->outputs, count + 2);
    call->outputs[count] = cli_rows.path;
    call->outputs[count + 1] = NULL;
    call->output = call->outputs[0];
    return true;
}

bool cli_rows_settle(const cli_request *request, barn_error *err) {
    size_t size = sizeof cli_rows.root_kinds;
    g_autofree void *kinds = barn_ranks_broadcast(request->options.ranks, 0, &cli_rows.root_kinds, &size);
    memcpy(&cli_rows.root_kinds, kinds, sizeof cli_rows.root_kinds);
    return cli_rows.root_kinds & CLI_TO_ROWS || cli_agree(cli_check_all_replaced(request->call, err), err);
}

static bool print_bytes(const void *bytes, size_t size, barn_error *err) {
    cli_progress_clear();
    return fwrite(bytes, 1, size, stdout) == size ||
           barn_fail(err, BARN_ERROR_IO, "cannot write to standard output: %s", g_strerror(errno));
}

/* At least one barn_destination. */
static GArray *list_destinations(const cli_call *call, bool may_print) {
    GArray *all = g_array_new(FALSE, FALSE, sizeof(barn_destination));
    for (char **path = call->outputs; *path; path++) {
        barn_destination file = {.format = barn_sink_format_of(*path),
                                 .path = *path,
                                 .compression = cli_rows.compression,
                                 .rntuple = cli_rows.rntuple,
                                 .histograms = cli_output_kind(*path) & CLI_TO_ROOT,
                                 .root_names = cli_rows.root_names};
        if (cli_output_kind(*path) & CLI_TO_ROWS) g_array_append_val(all, file);
    }
    barn_destination printed = {.format = call->json ? barn_sink_format_of(".jsonl") : &cli_row_table,
                                .print = print_bytes,
                                .compression = cli_rows.compression,
                                .rntuple = cli_rows.rntuple};
    if (all->len == 0 || (may_print && call->json)) g_array_append_val(all, printed);
    return all;
}

static bool check_opened(void *request, barn_error *err) { return cli_request_check_opened(request, err); }

static bool check_path(void *context, const char *path, barn_error *err) {
    const cli_request *request = context;
    g_autoptr(barn_guard) opened = barn_guard_new();
    if (request->analysis) barn_guard_add_analysis(opened, request->analysis);
    for (char **other = request->call->outputs; *other; other++)
        if (!(cli_output_kind(*other) & CLI_TO_ROWS) && !barn_guard_check_apart(*other, path, err)) return false;
    barn_guard_remember(cli_guard());
    unsigned flags = BARN_GUARD_ROWS | (request->call->force ? BARN_GUARD_FORCE : 0);
    return barn_guard_check_needed(opened, path, err) && barn_guard_check(cli_guard(), path, flags, err);
}

bool cli_emit_rows(cli_request *request, barn_analysis *analysis, uint64_t limit, barn_result **result,
                   barn_error *err) {
    g_autoptr(GArray) all = list_destinations(request->call, result == NULL);
    barn_write_options write = {.destinations = (const void *)all->data,
                                .count = all->len,
                                .limit = limit,
                                .check = check_opened,
                                .context = request,
                                .aligned = cli_rows.aligned,
                                .check_path = check_path};
    if (result && cli_batch.system)
        return (*result =
                    barn_batch_write_rows(analysis, request->dataset, &write, &request->options, &cli_batch, err));
    if (result && cli_grid.wanted)
        return (*result =
                    barn_grid_write_rows(analysis, request->dataset, &write, &request->options, &cli_grid.split, err));
    return barn_write_rows(analysis, request->dataset, &write, &request->options, result, err);
}
