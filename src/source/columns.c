/* columns.c - windows on columns, and packed copies of them.
 *
 * Packed:  header | offsets of each level | text offsets | values | validity
 * Each part is padded to 16 bytes, and offsets start at 0. */
#include "source/columns.h"

typedef struct {
    uint64_t rows;
    uint8_t type, depth, has_validity, unused[5];
} header;

barn_column barn_column_window(const barn_column *column, size_t first, size_t rows) {
    barn_column window = *column;
    window.rows = rows;
    if (first == 0) return window;
    if (window.depth > 0) {
        window.offsets[0] += first;
        return window;
    }
    if (window.type == BARN_STRING)
        window.text_offsets += first;
    else
        window.values = (const char *)window.values + first * barn_type_size(window.type);
    if (window.valid) window.valid += first;
    return window;
}

size_t barn_column_packed_size(const barn_column *column, barn_type type) {
    size_t size = sizeof(header), begin = 0, end = 0;
    for (int level = 0; level <= column->depth; level++) {
        barn_column_span(column, level, &begin, &end);
        if (level < column->depth || type == BARN_STRING) size += barn_pad16((end - begin + 1) * sizeof(uint32_t));
    }
    size_t values = end - begin;
    if (type == BARN_STRING && values > 0) values = column->text_offsets[end] - column->text_offsets[begin];
    return size + barn_pad16(values * barn_type_size(type)) + (column->valid ? barn_pad16(end - begin) : 0);
}

/* Clears the padding of a part of `size` bytes, and returns its end. */
static char *end_part(char *part, size_t size) {
    memset(part + size, 0, barn_pad16(size) - size);
    return part + barn_pad16(size);
}

/* Packs the offsets of the elements *begin to *end - 1, and moves that span down a level. */
static char *pack_offsets(const uint32_t *offsets, size_t *begin, size_t *end, char *out) {
    size_t count = *end - *begin;
    uint32_t *packed = (uint32_t *)out, base = count > 0 ? offsets[*begin] : 0;
    packed[0] = 0;
    for (size_t i = 1; i <= count; i++) packed[i] = offsets[*begin + i] - base;
    *begin = base;
    *end = (size_t)base + packed[count];
    return end_part(out, (count + 1) * sizeof *packed);
}

bool barn_column_pack(const barn_column *column, barn_type type, void *out, barn_error *err) {
    *(header *)out = (header){column->rows, type, column->depth, column->valid != NULL, {0}};
    char *next = (char *)out + sizeof(header);
    size_t begin = 0, end = column->rows;
    for (int level = 0; level < column->depth; level++) next = pack_offsets(column->offsets[level], &begin, &end, next);
    size_t first = begin, count = end - begin;
    if (type == BARN_STRING) next = pack_offsets(column->text_offsets, &begin, &end, next);
    if (end > begin && !barn_values_widen((const char *)column->values + begin * barn_type_size(column->type),
                                          column->type, end - begin, next, type, err))
        return false;
    next = end_part(next, (end - begin) * barn_type_size(type));
    if (column->valid) end_part(memcpy(next, column->valid + first, count), count);
    return true;
}

static const uint32_t *unpack_offsets(const char **next, size_t *count) {
    const uint32_t *offsets = (const uint32_t *)*next;
    *next += barn_pad16((*count + 1) * sizeof *offsets);
    *count = offsets[*count];
    return offsets;
}

const void *barn_column_unpack(const void *packed, barn_column *column) {
    const header *head = packed;
    *column = (barn_column){.type = head->type, .depth = head->depth, .rows = head->rows};
    const char *next = (const char *)(head + 1);
    size_t count = head->rows;
    for (int level = 0; level < column->depth; level++) column->offsets[level] = unpack_offsets(&next, &count);
    size_t values = count;
    if (column->type == BARN_STRING) column->text_offsets = unpack_offsets(&next, &values);
    column->values = next;
    next += barn_pad16(values * barn_type_size(column->type));
    if (!head->has_validity) return next;
    column->valid = (const uint8_t *)next;
    return next + barn_pad16(count);
}

static bool skip_offsets(barn_cursor *packed, size_t *count) {
    const uint32_t *offsets = (const uint32_t *)barn_cursor_bytes(packed, barn_pad16((*count + 1) * sizeof *offsets));
    if (!offsets || offsets[0] != 0) return false;
    for (size_t i = 0; i < *count; i++)
        if (offsets[i] > offsets[i + 1]) return false;
    *count = offsets[*count];
    return true;
}

bool barn_column_skip_packed(barn_cursor *packed, const barn_field *field, size_t rows) {
    const header *head = (const header *)barn_cursor_bytes(packed, sizeof *head);
    if (!head || head->rows != rows || rows > UINT32_MAX || head->type != field->type || head->depth != field->depth)
        return false;
    size_t count = rows;
    for (int level = 0; level < field->depth; level++)
        if (!skip_offsets(packed, &count)) return false;
    size_t values = count;
    if (field->type == BARN_STRING && !skip_offsets(packed, &values)) return false;
    barn_cursor_bytes(packed, barn_pad16(values * barn_type_size(field->type)));
    if (head->has_validity) barn_cursor_bytes(packed, barn_pad16(count));
    return !packed->failed;
}

barn_field *barn_fields_copy(barn_arena *arena, barn_schema schema) {
    barn_field *fields = barn_arena_new(arena, barn_field, schema.count + 1);
    for (size_t i = 0; i < schema.count; i++) {
        fields[i] = schema.fields[i];
        fields[i].name = barn_arena_text_or_null(arena, fields[i].name);
        fields[i].stored_type = barn_arena_text_or_null(arena, fields[i].stored_type);
        fields[i].unreadable = barn_arena_text_or_null(arena, fields[i].unreadable);
    }
    return fields;
}
