/* print.c - JSON values and tables on standard output. */
#include "cli.h"
#include <barn/number.h>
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

json_object *cli_json_text(const char *text, gssize size) {
    if (size < 0) size = (gssize)strlen(text);
    g_autoptr(GString) valid = g_string_sized_new((gsize)size);
    for (const char *end = text + size, *stop; text < end; text = stop + 1) {
        bool is_whole = g_utf8_validate_len(text, (gsize)(end - text), &stop);
        g_string_append_len(valid, text, stop - text);
        if (!is_whole) g_string_append_unichar(valid, *stop ? 0xFFFD : 0);
    }
    return json_object_new_string_len(valid->str, (int)valid->len);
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

const char *cli_text_of(json_object *object, const char *key) {
    json_object *value = json_object_object_get(object, key);
    return value ? json_object_get_string(value) : "";
}
