/* site.c - see site.h. */
#include "engine/graph/site.h"

enum { CONTEXT = 100 }; /* characters shown on either side of the caret, where a line is very long */

unsigned site_line(site where) {
    unsigned line = 1;
    for (uint32_t i = 0; i < where.begin; i++) line += where.file->text[i] == '\n';
    return line;
}

static void quote_line(GString *out, site where, const char *line) {
    const char *begin = where.file->text + where.begin, *end = where.file->text + where.end;
    const char *line_end = begin + strcspn(begin, "\n");
    if (g_utf8_strlen(line, begin - line) > CONTEXT) line = g_utf8_offset_to_pointer(begin, -CONTEXT);
    if (g_utf8_strlen(begin, line_end - begin) > CONTEXT) line_end = g_utf8_offset_to_pointer(begin, CONTEXT);
    g_string_append_printf(out, "\n%5u | %.*s\n      | ", site_line(where), (int)(line_end - line), line);
    for (const char *p = line; p < begin; p = g_utf8_next_char(p)) g_string_append_c(out, *p == '\t' ? '\t' : ' ');
    g_string_append_c(out, '^');
    if (begin == line_end) return;
    for (const char *p = g_utf8_next_char(begin); p < MIN(end, line_end); p = g_utf8_next_char(p))
        g_string_append_c(out, '~');
}

bool site_fail(site where, barn_error *err, barn_code code, const char *format, ...) {
    g_autoptr(GString) out = g_string_new(NULL);
    const char *line = NULL;
    if (where.file) {
        const char *begin = line = where.file->text + where.begin;
        while (line > where.file->text && line[-1] != '\n') line--;
        g_string_printf(out, "%s:%u:%ld: ", where.file->name, site_line(where), g_utf8_strlen(line, begin - line) + 1);
    }
    va_list args;
    va_start(args, format);
    g_string_append_vprintf(out, format, args);
    va_end(args);
    if (line) quote_line(out, where, line);
    return barn_fail(err, code, "%s", out->str);
}
