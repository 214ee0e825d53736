/* row_table.c - see row_table.h. */
#include "row_table.h"
#include "verbs.h"

enum { WIDEST_COLUMN = 48, MEASURED_ROWS = 1000 };

typedef struct {
    barn_sink base;
    const barn_destination *to;
    barn_schema schema;
    GArray *widths; /* of the columns, once the heading is out */
} table_sink;

/* The caller frees it. */
static char *cell_text(const barn_column *column, size_t row) {
    size_t size;
    g_autofree char *text = barn_cell_brief(column, row, &size);
    return column->type == BARN_STRING ? cli_printable(text, (gssize)size) : g_steal_pointer(&text);
}

static void append_spaces(GString *line, long count) {
    for (long i = 0; i < count; i++) g_string_append_c(line, ' ');
}

/* Single numbers stand to the right. A cell that is too wide pushes the rest of its line along. */
static void append_padded(GString *line, const char *cell, const barn_field *field, long width) {
    int padding = (int)MAX(width - g_utf8_strlen(cell, -1), 0);
    int before = field->depth == 0 && field->type != BARN_STRING ? padding : 0;
    append_spaces(line, before);
    g_string_append(line, cell);
    append_spaces(line, padding - before + 2);
}

static void end_line(GString *line) {
    while (line->len && line->str[line->len - 1] == ' ') g_string_truncate(line, line->len - 1);
    g_string_append_c(line, '\n');
}

/* The first rows set the widths. */
static void append_heading(table_sink *sink, const barn_batch *batch, GString *text) {
    sink->widths = g_array_new(FALSE, FALSE, sizeof(long));
    for (size_t i = 0; i < batch->schema.count; i++) {
        g_autofree char *name = cli_printable(batch->schema.fields[i].name, -1);
        long width = g_utf8_strlen(name, -1);
        for (size_t row = 0; row < MIN(batch->rows, MEASURED_ROWS); row++) {
            g_autofree char *cell = cell_text(&batch->columns[i], row);
            width = MAX(width, MIN(g_utf8_strlen(cell, -1), WIDEST_COLUMN));
        }
        g_array_append_val(sink->widths, width);
        append_padded(text, name, &batch->schema.fields[i], width);
    }
    end_line(text);
}

static bool write_table(barn_sink *base, const barn_batch *batch, G_GNUC_UNUSED void *prepared, barn_error *err) {
    table_sink *sink = (table_sink *)base;
    g_autoptr(GString) text = g_string_new(NULL);
    if (!sink->widths || sink->widths->len != batch->schema.count) {
        g_clear_pointer(&sink->widths, g_array_unref);
        append_heading(sink, batch, text);
    }
    for (size_t row = 0; row < batch->rows; row++) {
        for (size_t i = 0; i < batch->schema.count; i++) {
            g_autofree char *cell = cell_text(&batch->columns[i], row);
            append_padded(text, cell, &batch->schema.fields[i], g_array_index(sink->widths, long, i));
        }
        end_line(text);
    }
    return sink->to->print(text->str, text->len, err);
}

/* A table without rows still has its heading. */
static bool commit_table(barn_sink *base, barn_error *err) {
    const table_sink *sink = (table_sink *)base;
    return sink->widths || write_table(base, &(barn_batch){.schema = sink->schema}, NULL, err);
}

static void close_table(barn_sink *base) {
    table_sink *sink = (table_sink *)base;
    g_clear_pointer(&sink->widths, g_array_unref);
    g_free(sink);
}

static barn_sink *open_table(const barn_destination *to, barn_schema schema, G_GNUC_UNUSED unsigned threads,
                             G_GNUC_UNUSED barn_error *err) {
    static const barn_sink_ops ops = {.write = write_table, .commit = commit_table, .close = close_table};
    table_sink *sink = g_new(table_sink, 1);
    *sink = (table_sink){{&ops}, to, schema, NULL};
    return &sink->base;
}

const barn_sink_format cli_row_table = {.endings = (const char *const[]){NULL}, .open = open_table};
