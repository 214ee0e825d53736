/* write.c - rows as CSV text. */
#include "format/csv/dialect.h"
#include <barn/csv.h>
#include <barn/number.h>
#include <json.h>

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

static void put_integer(GString *out, bool negative, uint64_t bits) {
    char digits[24], *first = digits + sizeof digits;
    uint64_t magnitude = negative ? -bits : bits;
    do *--first = (char)('0' + magnitude % 10);
    while (magnitude /= 10);
    if (negative) *--first = '-';
    g_string_append_len(out, first, digits + sizeof digits - first);
}

static void put_number(GString *out, const barn_column *column, size_t index) {
    char text[BARN_NUMBER_SIZE];
    const void *values = column->values;
    int64_t integer = 0;
    switch (column->type) {
    case BARN_BOOL: g_string_append(out, ((const uint8_t *)values)[index] ? "true" : "false"); return;
    case BARN_F32: g_string_append(out, barn_format_double(((const float *)values)[index], text)); return;
    case BARN_F64: g_string_append(out, barn_format_double(((const double *)values)[index], text)); return;
    case BARN_U64: put_integer(out, false, ((const uint64_t *)values)[index]); return;
    case BARN_I8: integer = (int64_t)((const int8_t *)values)[index]; break;
    case BARN_U8: integer = ((const uint8_t *)values)[index]; break;
    case BARN_I16: integer = ((const int16_t *)values)[index]; break;
    case BARN_U16: integer = ((const uint16_t *)values)[index]; break;
    case BARN_I32: integer = ((const int32_t *)values)[index]; break;
    case BARN_U32: integer = ((const uint32_t *)values)[index]; break;
    case BARN_I64: integer = ((const int64_t *)values)[index]; break;
    case BARN_STRING: g_assert_not_reached();
    }
    put_integer(out, integer < 0, integer);
}

static const char *text_at(const barn_column *column, size_t index, size_t *size) {
    *size = column->text_offsets[index + 1] - column->text_offsets[index];
    return *size ? (const char *)column->values + column->text_offsets[index] : "";
}

/* An element of list level `level`, as JSON writes it. */
static void put_nested(GString *out, const barn_column *column, int level, size_t index) {
    if (level < column->depth) {
        const uint32_t *offsets = column->offsets[level] + index;
        g_string_append_c(out, '[');
        for (size_t item = offsets[0]; item < offsets[1]; item++) {
            if (item > offsets[0]) g_string_append(out, ", ");
            put_nested(out, column, level + 1, item);
        }
        g_string_append_c(out, ']');
    } else if (column->valid && !column->valid[index]) {
        g_string_append(out, "null");
    } else if (column->type == BARN_STRING) {
        size_t size;
        const char *text = text_at(column, index, &size);
        json_object *string = json_object_new_string_len(text, (int)size);
        g_string_append(out, json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE));
        json_object_put(string);
    } else {
        put_number(out, column, index);
    }
}

static void put_value(GString *out, GString *scratch, const barn_column *column, size_t row) {
    if (column->depth) {
        put_nested(g_string_truncate(scratch, 0), column, 0, row);
        put_cell(out, scratch->str, scratch->len);
    } else if (column->valid && !column->valid[row]) {
        return;
    } else if (column->type == BARN_STRING) {
        size_t size;
        const char *text = text_at(column, row, &size);
        put_cell(out, text, size);
    } else {
        put_number(out, column, row);
    }
}

char *barn_csv_header(const barn_schema *schema, size_t *size) {
    GString *out = g_string_new(NULL);
    for (size_t i = 0; i < schema->count; i++) {
        if (i) g_string_append_c(out, ',');
        put_cell(out, schema->fields[i].name, strlen(schema->fields[i].name));
    }
    *size = g_string_append_c(out, '\n')->len;
    return g_string_free(out, false);
}

char *barn_csv_rows(const barn_batch *batch, size_t *size) {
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
    *size = out->len;
    return g_string_free(out, false);
}
