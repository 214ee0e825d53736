/* pages.c - a cluster of a column as the pages of an RNTuple: one for each level of lists, then one for whether there
 * is a value, one for the ends of strings, and one for the values. A missing value is left out of those last two.
 *
 * Numbers are split: all first bytes, then all second bytes, and so on. Lists that share a counter share a page. */
#include "format/root/write/table.h"
#include <xxhash.h>

enum { SPLIT_INDEX_64 = 0x1b };

static const uint16_t value_codes[BARN_TYPE_COUNT] = {
    [BARN_BOOL] = 0x00, [BARN_I8] = 0x03,  [BARN_U8] = 0x04,  [BARN_I16] = 0x11,
    [BARN_U16] = 0x12,  [BARN_I32] = 0x13, [BARN_U32] = 0x14, [BARN_I64] = 0x15,
    [BARN_U64] = 0x16,  [BARN_F32] = 0x18, [BARN_F64] = 0x19, [BARN_STRING] = 0x02,
};

static size_t slot_count(const root_kept *column) {
    if (column->field.type == BARN_STRING) return root_offset_count(&column->text_offsets);
    return column->values.size / barn_type_size(column->field.type);
}

static size_t present_count(const root_kept *column) {
    if (!column->field.nullable) return slot_count(column);
    size_t count = 0;
    for (size_t i = 0; i < column->valid.size; i++) count += ((const uint8_t *)column->valid.data)[i];
    return count;
}

static uint8_t *zeroed_room(root_pen *pen, size_t size) {
    uint8_t *room = root_extend(pen, size);
    return room ? memset(room, 0, size) : NULL;
}

/* An index is stored as the lengths, since it is the differences of the ends. `valid` may be NULL. */
static void put_lengths(root_pen *pen, const barn_buffer *offsets, const uint8_t *valid, size_t count) {
    const uint32_t *ends = offsets->data;
    uint8_t *out = zeroed_room(pen, 8 * count);
    for (size_t i = 0, at = 0; out && at < count; i++) {
        if (valid && !valid[i]) continue;
        for (size_t byte = 0; byte < 4; byte++) out[byte * count + at] = (ends[i + 1] - ends[i]) >> 8 * byte;
        at++;
    }
}

static void encode_lists(const root_piece *piece, root_pen *pen) {
    const barn_buffer *offsets = &piece->column->offsets[piece->level];
    put_lengths(pen, offsets, NULL, root_offset_count(offsets));
}

static void encode_presence(const root_piece *piece, root_pen *pen) {
    const barn_buffer *valid = &piece->column->valid;
    root_put_bytes(pen, valid->data, valid->size);
    zeroed_room(pen, 7 * valid->size);
}

static void encode_text_ends(const root_piece *piece, root_pen *pen) {
    const root_kept *column = piece->column;
    put_lengths(pen, &column->text_offsets, column->field.nullable ? column->valid.data : NULL, present_count(column));
}

static void encode_text(const root_piece *piece, root_pen *pen) {
    root_put_bytes(pen, piece->column->values.data, piece->column->values.size);
}

static void encode_bits(const root_piece *piece, root_pen *pen) {
    const root_kept *column = piece->column;
    const uint8_t *values = column->values.data, *valid = column->field.nullable ? column->valid.data : NULL;
    size_t count = present_count(column);
    uint8_t *out = zeroed_room(pen, (count + 7) / 8);
    for (size_t i = 0, at = 0; out && at < count; i++) {
        if (valid && !valid[i]) continue;
        out[at / 8] |= values[i] << at % 8;
        at++;
    }
}

/* Inlined for each width. A signed number has its sign moved to the lowest bit. */
static inline __attribute__((always_inline)) void split(const root_kept *column, size_t width, size_t count,
                                                        uint8_t *restrict out) {
    const uint8_t *values = column->values.data, *valid = column->field.nullable ? column->valid.data : NULL;
    barn_type type = column->field.type;
    bool is_signed = type == BARN_I16 || type == BARN_I32 || type == BARN_I64;
    for (size_t i = 0, at = 0; at < count; i++) {
        if (valid && !valid[i]) continue;
        uint64_t value = 0;
        memcpy(&value, values + i * width, width);
        if (is_signed) value = value << 1 ^ -(value >> (8 * width - 1));
        for (size_t byte = 0; byte < width; byte++) out[byte * count + at] = value >> 8 * byte;
        at++;
    }
}

static void encode_numbers(const root_piece *piece, root_pen *pen) {
    size_t width = barn_type_size(piece->column->field.type), count = present_count(piece->column);
    uint8_t *out = root_extend(pen, count * width);
    if (!out) return;
    switch (width) {
    case 1: split(piece->column, 1, count, out); break;
    case 2: split(piece->column, 2, count, out); break;
    case 4: split(piece->column, 4, count, out); break;
    default: split(piece->column, 8, count, out);
    }
}

size_t root_page_kinds(const root_kept *column, root_page_kind kinds[ROOT_MOST_PIECES]) {
    root_page_kind *next = kinds;
    barn_type type = column->field.type;
    for (int level = 0; level < column->field.depth; level++)
        *next++ = (root_page_kind){encode_lists, level, SPLIT_INDEX_64, 64, root_offset_count(&column->offsets[level])};
    if (column->field.nullable) *next++ = (root_page_kind){encode_presence, 0, SPLIT_INDEX_64, 64, column->valid.size};
    root_page_kind values = {encode_numbers, 0, value_codes[type], 8 * barn_type_size(type), present_count(column)};
    if (type == BARN_STRING) {
        *next++ = (root_page_kind){encode_text_ends, 0, SPLIT_INDEX_64, 64, values.count};
        values.encode = encode_text, values.count = column->values.size;
    }
    if (type == BARN_BOOL) values.encode = encode_bits, values.bits = 1;
    *next++ = values;
    return next - kinds;
}

static bool follows(const root_kept *column) { return column->is_counted && column->counter->leader != column; }

void root_pages_start_column(root_table *table, root_kept *column) {
    root_page_kind kinds[ROOT_MOST_PIECES];
    size_t count = root_page_kinds(column, kinds);
    for (size_t i = follows(column); i < count; i++)
        if (kinds[i].count) root_piece_start(table, column, i, kinds[i].encode, kinds[i].level);
}

root_place root_put_blob(root_writer *file, bool compressed) {
    root_record record = {"RBlob", "", "", .compressed = compressed};
    root_place place = root_put_record(file, file->top, &record);
    return (root_place){place.position + root_key_size(&record), place.size - root_key_size(&record)};
}

static root_place store_page(root_table *table, const root_piece *piece) {
    root_pen *pen = &table->file->object;
    root_pieces_put(table, &piece, 1);
    uint64_t checksum = GUINT64_TO_LE(XXH3_64bits(pen->bytes.data, pen->bytes.size));
    root_put_bytes(pen, &checksum, sizeof checksum);
    root_place place = root_put_blob(table->file, false);
    place.size -= sizeof checksum;
    return place;
}

void root_pages_store_column(root_table *table, root_kept *column) {
    root_page_kind kinds[ROOT_MOST_PIECES];
    if (follows(column)) {
        const root_kept *leader = column->counter->leader;
        size_t first = leader->stored->len - root_page_kinds(leader, kinds);
        g_array_append_val(column->stored, g_array_index(leader->stored, root_stored, first));
    }
    size_t count = root_page_kinds(column, kinds);
    for (size_t i = follows(column); i < count; i++) {
        root_stored page = {.count = kinds[i].count};
        if (page.count) page.place = store_page(table, &column->pieces[i]);
        g_array_append_val(column->stored, page);
    }
}
