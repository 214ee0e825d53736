/* print.c - JSON values and tables on standard output. */
#include "cli.h"
#include <barn/number.h>
#include <math.h>

void cli_print_take_json(json_object *value) {
    puts(json_print(value));
    json_object_put(value);
}

char *cli_printable(const char *text, gssize size) {
    char *valid = g_utf8_make_valid(size ? text : "", size);
    for (char *c = valid; *c; c = g_utf8_next_char(c))
        if (g_unichar_iscntrl(g_utf8_get_char(c))) memset(c, ' ', (size_t)(g_utf8_next_char(c) - c));
    return valid;
}

struct cli_table {
    char *alignment;
    GPtrArray *cells;
};

cli_table *cli_table_new(const char *alignment) {
    cli_table *table = g_new(cli_table, 1);
    *table = (cli_table){g_strdup(alignment), g_ptr_array_new_with_free_func(g_free)};
    return table;
}

void cli_table_add(cli_table *table, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(table->cells, cli_printable(text, -1));
}

void cli_table_add_all(cli_table *table, ...) {
    va_list cells;
    va_start(cells, table);
    for (const char *cell; (cell = va_arg(cells, const char *));) cli_table_add(table, "%s", cell);
    va_end(cells);
}

void cli_table_print(cli_table *table) {
    size_t columns = strlen(table->alignment), count = table->cells->len;
    char **cells = (char **)table->cells->pdata;
    g_autofree long *widths = g_new0(long, columns);
    for (size_t i = 0; i < count; i++) widths[i % columns] = MAX(widths[i % columns], g_utf8_strlen(cells[i], -1));
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        int padding = (int)(widths[i % columns] - g_utf8_strlen(cells[i], -1));
        int before = table->alignment[i % columns] == 'r' ? padding : 0;
        g_string_append_printf(line, "%*s%s%*s  ", before, "", cells[i], padding - before, "");
        if ((i + 1) % columns && i + 1 < count) continue;
        puts(g_strchomp(line->str));
        g_string_truncate(line, 0);
    }
    g_ptr_array_unref(table->cells);
    g_free(table->alignment);
    g_free(table);
}
