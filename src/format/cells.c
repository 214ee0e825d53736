/* cells.c - see cells.h. */
#include "format/cells.h"
#include <barn/number.h>
#include <internal/sink.h>
#include <json.h>
#include <math.h>

static void append_integer(GString *out, uint64_t magnitude, bool negative) {
    char text[BARN_NUMBER_SIZE], *end = text + sizeof text, *start = end;
    for (; magnitude || start == end; magnitude /= 10) *--start = (char)('0' + magnitude % 10);
    if (negative) *--start = '-';
    g_string_append_len(out, start, end - start);
}

static void append_signed(GString *out, int64_t value) {
    append_integer(out, value < 0 ? -(uint64_t)value : (uint64_t)value, value < 0);
}

/* In JSON a whole number keeps its point, so that it reads back as a float, and -0.0 with its sign. */
static void append_double(GString *out, double value, const char *brief_format, barn_cell_style style) {
    char text[BARN_NUMBER_SIZE];
    if (style != BARN_CELL_BRIEF || !isfinite(value) || value == floor(value))
        barn_format_double(value, text);
    else
        g_ascii_formatd(text, sizeof text, brief_format, value);
    if (style == BARN_CELL_JSON && !isfinite(value)) {
        g_string_append_printf(out, "\"%s\"", text);
        return;
    }
    g_string_append(out, text);
    if (style == BARN_CELL_JSON && !strpbrk(text, ".e")) g_string_append(out, ".0");
}

static void append_quoted(GString *out, const char *text, size_t size) {
    json_object *string = json_object_new_string_len(text, (int)size);
    g_string_append(out, json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(string);
}

/* GLib would replace a zero byte too, which JSON can hold. */
void barn_json_append_text(GString *out, const char *text, size_t size) {
    g_autoptr(GString) valid = g_string_sized_new(size);
    for (const char *end = text + size, *stop; text < end; text = stop + 1) {
        bool is_whole = g_utf8_validate_len(text, (gsize)(end - text), &stop);
        g_string_append_len(valid, text, stop - text);
        if (!is_whole) g_string_append_unichar(valid, *stop ? 0xFFFD : 0);
    }
    append_quoted(out, valid->str, valid->len);
}

static void append_text(GString *out, const barn_column *column, size_t index, barn_cell_style style) {
    size_t size = column->text_offsets[index + 1] - column->text_offsets[index];
    const char *text = size ? (const char *)column->values + column->text_offsets[index] : "";
    switch (style) {
    case BARN_CELL_JSON: barn_json_append_text(out, text, size); break;
    case BARN_CELL_CSV: append_quoted(out, text, size); break;
    case BARN_CELL_BRIEF: g_string_append_len(out, text, (gssize)size); break;
    }
}

static void append_value(GString *out, const barn_column *column, size_t index, barn_cell_style style) {
    static const char *const truths[2][2] = {{"False", "True"}, {"false", "true"}};
    const void *values = column->values;
    if (column->valid && !column->valid[index]) {
        g_string_append(out, style == BARN_CELL_BRIEF ? "None" : "null");
        return;
    }
    switch (column->type) {
    case BARN_BOOL:
        g_string_append(out, truths[style != BARN_CELL_BRIEF][((const uint8_t *)values)[index] != 0]);
        break;
    case BARN_I8: append_signed(out, ((const int8_t *)values)[index]); break;
    case BARN_U8: append_signed(out, ((const uint8_t *)values)[index]); break;
    case BARN_I16: append_signed(out, ((const int16_t *)values)[index]); break;
    case BARN_U16: append_signed(out, ((const uint16_t *)values)[index]); break;
    case BARN_I32: append_signed(out, ((const int32_t *)values)[index]); break;
    case BARN_U32: append_signed(out, ((const uint32_t *)values)[index]); break;
    case BARN_I64: append_signed(out, ((const int64_t *)values)[index]); break;
    case BARN_U64: append_integer(out, ((const uint64_t *)values)[index], false); break;
    case BARN_F32: append_double(out, ((const float *)values)[index], "%.7g", style); break;
    case BARN_F64: append_double(out, ((const double *)values)[index], "%.9g", style); break;
    case BARN_STRING: append_text(out, column, index, style); break;
    }
}

static void append_element(GString *out, const barn_column *column, int level, size_t index, barn_cell_style style) {
    if (level == column->depth) {
        append_value(out, column, index, style);
        return;
    }
    const uint32_t *offsets = column->offsets[level];
    g_string_append_c(out, '[');
    for (size_t i = offsets[index]; i < offsets[index + 1]; i++) {
        if (i > offsets[index]) g_string_append(out, ", ");
        append_element(out, column, level + 1, i, style);
    }
    g_string_append_c(out, ']');
}

void barn_cell_append(GString *out, const barn_column *column, size_t row, barn_cell_style style) {
    append_element(out, column, 0, row, style);
}

char *barn_cell_brief(const barn_column *column, size_t row, size_t *size) {
    GString *text = g_string_new(NULL);
    barn_cell_append(text, column, row, BARN_CELL_BRIEF);
    *size = text->len;
    return g_string_free(text, false);
}
