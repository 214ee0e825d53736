/* rows.c - the rows that an analysis keeps, to files or to standard output. */
#include "row_table.h"
#include "verbs.h"
#include <errno.h>

static bool print_bytes(const void *bytes, size_t size, barn_error *err) {
    cli_progress_clear();
    return fwrite(bytes, 1, size, stdout) == size ||
           barn_fail(err, BARN_ERROR_IO, "cannot write to standard output: %s", g_strerror(errno));
}

/* At least one barn_destination. */
static GArray *list_destinations(const cli_call *call, bool may_print) {
    GArray *all = g_array_new(FALSE, FALSE, sizeof(barn_destination));
    for (char **path = call->outputs; *path; path++) {
        barn_destination file = {.format = barn_sink_format_of(*path), .path = *path};
        if (file.format) g_array_append_val(all, file);
    }
    barn_destination printed = {.format = call->json ? barn_sink_format_of(".jsonl") : &cli_row_table,
                                .print = print_bytes};
    if (all->len == 0 || (may_print && call->json)) g_array_append_val(all, printed);
    return all;
}

static bool check_opened(void *request, barn_error *err) { return cli_request_check_opened(request, err); }

bool cli_emit_rows(cli_request *request, barn_analysis *analysis, uint64_t limit, barn_result **result,
                   barn_error *err) {
    g_autoptr(GArray) all = list_destinations(request->call, result == NULL);
    barn_write_options write = {.destinations = (const void *)all->data,
                                .count = all->len,
                                .limit = limit,
                                .check = check_opened,
                                .context = request};
    return barn_write_rows(analysis, request->dataset, &write, &request->options, result, err);
}
