/* write.c - rows as CSV text that barn, pandas and spreadsheets read back.
 *
 * Numbers read back to the same double. A missing value is an empty cell, and a list is one cell: "[1, 2]". Text that
 * a spreadsheet would take for a formula gets a leading apostrophe. */
#include "format/csv/write.h"
#include "format/cells.h"
#include "format/csv/dialect.h"
#include "format/sink.h"

static bool needs_quotes(const char *text, size_t size) {
    if (barn_csv_is_missing_text((csv_cell){text, text + size, false})) return true;
    if (text[0] == '#' || text[0] == ' ' || text[size - 1] == ' ') return true;
    /* Other locales part cells at semicolons, and barn's reader tries tabs and bars too. */
    for (size_t i = 0; i < size; i++)
        if (strchr(",;|\"\t\r\n", text[i])) return true;
    return false;
}

static void put_cell(GString *out, const char *text, size_t size) {
    bool quoted = needs_quotes(text, size);
    if (quoted) g_string_append_c(out, '"');
    if (barn_csv_needs_guard(text, size)) g_string_append_c(out, '\'');
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '"') g_string_append_c(out, '"');
        g_string_append_c(out, text[i]);
    }
    if (quoted) g_string_append_c(out, '"');
}

static void put_value(GString *out, GString *scratch, const barn_column *column, size_t row) {
    if (column->depth) {
        barn_cell_append(g_string_truncate(scratch, 0), column, row, BARN_CELL_CSV);
        put_cell(out, scratch->str, scratch->len);
    } else if (column->valid && !column->valid[row]) {
        return;
    } else if (column->type == BARN_STRING) {
        size_t size = column->text_offsets[row + 1] - column->text_offsets[row];
        put_cell(out, size ? (const char *)column->values + column->text_offsets[row] : "", size);
    } else {
        barn_cell_append(out, column, row, BARN_CELL_CSV);
    }
}

GString *barn_csv_rows(const barn_batch *batch) {
    GString *out = g_string_new(NULL);
    g_autoptr(GString) scratch = g_string_new(NULL);
    for (size_t row = 0; row < batch->rows; row++) {
        size_t start = out->len;
        for (size_t i = 0; i < batch->schema.count; i++) {
            if (i) g_string_append_c(out, ',');
            put_value(out, scratch, &batch->columns[i], row);
        }
        /* Readers skip a row of nothing but separators. */
        if (out->len - start < batch->schema.count) g_string_append(out, "NA");
        g_string_append_c(out, '\n');
    }
    return out;
}

static bool prepare_lines(G_GNUC_UNUSED const barn_destination *to, const barn_batch *batch, void **lines,
                          G_GNUC_UNUSED barn_error *err) {
    *lines = barn_csv_rows(batch);
    return true;
}

static barn_sink *open_sink(const barn_destination *to, barn_schema schema, G_GNUC_UNUSED unsigned threads,
                            barn_error *err) {
    g_autoptr(GString) heading = g_string_new(NULL);
    for (size_t i = 0; i < schema.count; i++) {
        if (i) g_string_append_c(heading, ',');
        put_cell(heading, schema.fields[i].name, strlen(schema.fields[i].name));
    }
    return barn_text_sink_open(to, g_string_append_c(heading, '\n'), err);
}

const barn_sink_format barn_sink_csv = {.endings = (const char *const[]){".csv", NULL},
                                        .same_types = true,
                                        .open = open_sink,
                                        .prepare = prepare_lines,
                                        .discard = barn_text_discard};
