/* print.c - JSON values and tables on standard output. */
#include "cli.h"
#include <barn/number.h>
#include <json.h>
#include <math.h>

void cli_print_take_json(json_object *value) {
    puts(json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(value);
}

json_object *cli_json_double(double value) {
    char text[BARN_NUMBER_SIZE];
    barn_format_double(value, text);
    return isfinite(value) ? json_object_new_double_s(value, text) : json_object_new_string(text);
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
    /* Names come from files, and must not steer the terminal. */
    for (char *c = text; *c; c++)
        if (g_ascii_iscntrl(*c)) *c = ' ';
    g_ptr_array_add(table->cells, g_utf8_make_valid(text, -1));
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
