/* rows.c - the rows that an analysis keeps, to a file or to standard output. */
#include "verbs.h"
#include <barn/csv.h>
#include <barn/output.h>
#include <barn/writer.h>
#include <errno.h>
#include <unistd.h>

enum { WIDEST_COLUMN = 48, MEASURED_ROWS = 1000 };

typedef enum { AS_TABLE, AS_JSON, AS_CSV, AS_HDF5 } row_format;

typedef struct {
    row_format format;
    const char *path; /* NULL for standard output */
    barn_output *output;
    barn_writer *writer;
    GArray *widths; /* of a table's columns, once its heading is out */
} row_sink;

static void close_sink(row_sink *sink) {
    g_clear_pointer(&sink->output, barn_output_close);
    g_clear_pointer(&sink->writer, barn_writer_close);
    g_clear_pointer(&sink->widths, g_array_unref);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_scan, barn_scan_close)

static GBytes *json_lines(const barn_batch *batch) {
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < batch->schema.count; i++) {
        GString *key = g_string_new(i ? ", " : "");
        cli_append_json_text(key, batch->schema.fields[i].name, -1);
        g_ptr_array_add(keys, g_string_free(g_string_append(key, ": "), FALSE));
    }
    GString *text = g_string_new(NULL);
    for (size_t row = 0; row < batch->rows; row++) {
        g_string_append_c(text, '{');
        for (size_t i = 0; i < batch->schema.count; i++)
            cli_append_cell(g_string_append(text, keys->pdata[i]), &batch->columns[i], row, true);
        g_string_append(text, "}\n");
    }
    return g_string_free_to_bytes(text);
}

static GBytes *lines_of(row_format format, const barn_batch *batch) {
    if (format == AS_JSON) return json_lines(batch);
    size_t size;
    char *text = barn_csv_rows(batch, &size);
    return g_bytes_new_with_free_func(text, size, barn_free, text);
}

static bool prepare_lines(void *sink, G_GNUC_UNUSED const barn_place *place, const barn_batch *batch, void **product,
                          G_GNUC_UNUSED barn_error *err) {
    *product = lines_of(((row_sink *)sink)->format, batch);
    return true;
}

static void discard_lines(G_GNUC_UNUSED void *sink, void *lines) { g_bytes_unref(lines); }

static bool write_bytes(row_sink *sink, const void *bytes, size_t size, barn_error *err) {
    if (sink->output) return barn_output_write(sink->output, bytes, size, err);
    cli_progress_clear();
    return fwrite(bytes, 1, size, stdout) == size ||
           barn_fail(err, BARN_ERROR_IO, "cannot write to standard output: %s", g_strerror(errno));
}

/* Single numbers stand to the right. A cell that is too wide pushes the rest of its line along. */
static void append_padded(GString *line, const char *cell, const barn_field *field, long width) {
    int padding = (int)MAX(width - g_utf8_strlen(cell, -1), 0);
    int before = field->depth == 0 && field->type != BARN_STRING ? padding : 0;
    g_string_append_printf(line, "%*s%s%*s  ", before, "", cell, padding - before, "");
}

static void end_line(GString *line) {
    while (line->len && line->str[line->len - 1] == ' ') g_string_truncate(line, line->len - 1);
    g_string_append_c(line, '\n');
}

/* The first rows set the widths. */
static void append_heading(row_sink *sink, const barn_batch *batch, GString *text) {
    sink->widths = g_array_new(FALSE, FALSE, sizeof(long));
    g_autoptr(GString) cell = g_string_new(NULL);
    for (size_t i = 0; i < batch->schema.count; i++) {
        g_autofree char *name = cli_printable(batch->schema.fields[i].name, -1);
        long width = g_utf8_strlen(name, -1);
        for (size_t row = 0; row < MIN(batch->rows, MEASURED_ROWS); row++) {
            cli_append_cell(g_string_truncate(cell, 0), &batch->columns[i], row, false);
            width = MAX(width, MIN(g_utf8_strlen(cell->str, -1), WIDEST_COLUMN));
        }
        g_array_append_val(sink->widths, width);
        append_padded(text, name, &batch->schema.fields[i], width);
    }
    end_line(text);
}

static bool write_table(row_sink *sink, const barn_batch *batch, barn_error *err) {
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) cell = g_string_new(NULL);
    if (!sink->widths || sink->widths->len != batch->schema.count) {
        g_clear_pointer(&sink->widths, g_array_unref);
        append_heading(sink, batch, text);
    }
    for (size_t row = 0; row < batch->rows; row++) {
        for (size_t i = 0; i < batch->schema.count; i++) {
            cli_append_cell(g_string_truncate(cell, 0), &batch->columns[i], row, false);
            append_padded(text, cell->str, &batch->schema.fields[i], g_array_index(sink->widths, long, i));
        }
        end_line(text);
    }
    return write_bytes(sink, text->str, text->len, err);
}

static bool write_rows(row_sink *sink, const barn_batch *batch, GBytes *prepared, barn_error *err) {
    if (sink->format == AS_HDF5) return barn_writer_append(sink->writer, batch, err);
    if (sink->format == AS_TABLE) return write_table(sink, batch, err);
    g_autoptr(GBytes) lines = prepared ? g_bytes_ref(prepared) : lines_of(sink->format, batch);
    return write_bytes(sink, g_bytes_get_data(lines, NULL), g_bytes_get_size(lines), err);
}

static row_format format_of(const char *path) {
    if (cli_ends_with(path, ".csv")) return AS_CSV;
    return cli_ends_with(path, ".jsonl") ? AS_JSON : AS_HDF5;
}

/* At least one row_sink, and none is open yet. */
static GArray *list_sinks(const cli_call *call, bool may_print) {
    GArray *sinks = g_array_new(FALSE, FALSE, sizeof(row_sink));
    g_array_set_clear_func(sinks, (GDestroyNotify)close_sink);
    for (char **path = call->outputs; *path; path++) {
        row_sink file = {.format = format_of(*path), .path = *path};
        if (cli_output_kind(*path) == CLI_TO_ROWS) g_array_append_val(sinks, file);
    }
    row_sink printed = {.format = call->json ? AS_JSON : AS_TABLE};
    if (sinks->len == 0 || (may_print && call->json)) g_array_append_val(sinks, printed);
    return sinks;
}

static bool open_sink(row_sink *sink, const cli_request *request, const barn_batch *empty, barn_error *err) {
    const char *path = sink->path;
    if (path && empty->schema.count == 0)
        return barn_fail(err, BARN_ERROR_ANALYSIS, "'%s' is for rows, but the analysis does not call keep()", path);
    if (sink->format == AS_HDF5) {
        sink->writer =
            barn_writer_open(path, &(barn_writer_options){.threads = barn_run_threads(&request->options)}, err);
        return sink->writer && barn_writer_append(sink->writer, empty, err);
    }
    if (path && !(sink->output = barn_output_open(path, BARN_OUTPUT_ROWS, err))) return false;
    if (sink->format != AS_CSV) return true;
    size_t size;
    g_autofree char *header = barn_csv_header(&empty->schema, &size);
    return write_bytes(sink, header, size, err);
}

static bool commit_sink(row_sink *sink, const cli_request *request, barn_scan *scan, const barn_result *result,
                        barn_error *err) {
    const barn_batch *empty = barn_scan_schema(scan);
    if (sink->writer)
        return barn_writer_set_origin(sink->writer, request->dataset, empty->schema, result,
                                      barn_run_threads(&request->options), err) &&
               barn_scan_note_variations(scan, sink->writer, err) && barn_writer_commit(sink->writer, err);
    if (sink->output) return barn_output_commit(sink->output, err);
    return sink->format != AS_TABLE || sink->widths || write_table(sink, empty, err);
}

bool cli_emit_rows(cli_request *request, barn_analysis *analysis, uint64_t limit, barn_result **result,
                   barn_error *err) {
    g_autoptr(GArray) sinks = list_sinks(request->call, result == NULL);
    row_sink *first = (row_sink *)sinks->data, *end = first + sinks->len;
    /* The workers prepare the lines of the first. */
    bool is_prepared = !limit && (first->format == AS_JSON || first->format == AS_CSV);
    barn_scan_options how = {.limit = limit,
                             .gather = true,
                             .context = first,
                             .prepare = is_prepared ? prepare_lines : NULL,
                             .discard = discard_lines};
    for (row_sink *sink = first; sink < end; sink++)
        how.same_types |= sink->format == AS_CSV || sink->format == AS_HDF5;
    g_autoptr(barn_scan) scan = barn_scan_open(analysis, request->dataset, &how, &request->options, err);
    if (!scan) return false;
    for (row_sink *sink = first; sink < end && request->speaks; sink++)
        if (!open_sink(sink, request, barn_scan_schema(scan), err)) return false;
    for (barn_scan_rows rows;;) {
        if (!barn_scan_next(scan, &rows, err)) return false;
        if (!rows.batch) break;
        for (row_sink *sink = first; sink < end; sink++)
            if (!write_rows(sink, rows.batch, sink == first ? rows.product : NULL, err)) return false;
    }
    g_autoptr(barn_result) finished = limit ? NULL : barn_scan_finish(scan, err);
    if ((!limit && !finished) || !cli_request_check_opened(request, err)) return false;
    for (row_sink *sink = first; sink < end && request->speaks; sink++)
        if (!commit_sink(sink, request, scan, finished, err)) return false;
    if (result) *result = g_steal_pointer(&finished);
    return true;
}
