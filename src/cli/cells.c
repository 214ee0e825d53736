/* cells.c - one row of a column as text: JSON for programs, or shorter for people. */
#include "verbs.h"
#include <barn/number.h>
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
static void append_double(GString *out, double value, const char *short_format, bool json) {
    char text[BARN_NUMBER_SIZE];
    if (json || !isfinite(value) || value == floor(value))
        barn_format_double(value, text);
    else
        g_ascii_formatd(text, sizeof text, short_format, value);
    if (json && !isfinite(value))
        g_string_append_printf(out, "\"%s\"", text);
    else
        g_string_append(g_string_append(out, text), json && !strpbrk(text, ".e") ? ".0" : "");
}

void cli_append_json_text(GString *out, const char *text, gssize size) {
    json_object *string = cli_json_text(text, size);
    g_string_append(out, json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(string);
}

const char *cli_text_of(json_object *object, const char *key) {
    json_object *value = json_object_object_get(object, key);
    return value ? json_object_get_string(value) : "";
}

static void append_text(GString *out, const barn_column *column, size_t index, bool json) {
    const char *text = (const char *)column->values + column->text_offsets[index];
    gssize size = column->text_offsets[index + 1] - column->text_offsets[index];
    if (json) {
        cli_append_json_text(out, text, size);
        return;
    }
    g_autofree char *printable = cli_printable(text, size);
    g_string_append(out, printable);
}

static void append_value(GString *out, const barn_column *column, size_t index, bool json) {
    static const char *const truths[2][2] = {{"False", "True"}, {"false", "true"}};
    const void *values = column->values;
    if (column->valid && !column->valid[index]) {
        g_string_append(out, json ? "null" : "None");
        return;
    }
    switch (column->type) {
    case BARN_BOOL: g_string_append(out, truths[json][((const uint8_t *)values)[index] != 0]); break;
    case BARN_I8: append_signed(out, ((const int8_t *)values)[index]); break;
    case BARN_U8: append_signed(out, ((const uint8_t *)values)[index]); break;
    case BARN_I16: append_signed(out, ((const int16_t *)values)[index]); break;
    case BARN_U16: append_signed(out, ((const uint16_t *)values)[index]); break;
    case BARN_I32: append_signed(out, ((const int32_t *)values)[index]); break;
    case BARN_U32: append_signed(out, ((const uint32_t *)values)[index]); break;
    case BARN_I64: append_signed(out, ((const int64_t *)values)[index]); break;
    case BARN_U64: append_integer(out, ((const uint64_t *)values)[index], false); break;
    case BARN_F32: append_double(out, ((const float *)values)[index], "%.7g", json); break;
    case BARN_F64: append_double(out, ((const double *)values)[index], "%.9g", json); break;
    case BARN_STRING: append_text(out, column, index, json); break;
    }
}

static void append_element(GString *out, const barn_column *column, int level, size_t index, bool json) {
    if (level == column->depth) {
        append_value(out, column, index, json);
        return;
    }
    const uint32_t *offsets = column->offsets[level];
    g_string_append_c(out, '[');
    for (size_t i = offsets[index]; i < offsets[index + 1]; i++) {
        if (i > offsets[index]) g_string_append(out, ", ");
        append_element(out, column, level + 1, i, json);
    }
    g_string_append_c(out, ']');
}

void cli_append_cell(GString *out, const barn_column *column, size_t row, bool json) {
    append_element(out, column, 0, row, json);
}
