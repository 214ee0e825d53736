/* baskets.c - a cluster of a column as the baskets of a TTree.
 *
 *   basket   key and header | the entries, big-endian | where each starts, if their sizes differ
 *
 * The starts count from the key. All keys here have one size, so lists that share a counter and the width of their
 * values have the same starts. These are compressed once, as blocks of their own. */
#include "format/root/write/table.h"

enum { VALUES, STARTS, FLAGS, FLAG_STARTS }; /* the pieces of a column */
enum { BASKET_HEADER_SIZE = 19, VECTOR_VERSION = 9 };

static const root_record basket_record = {"TBasket", "", "", .extra_size = BASKET_HEADER_SIZE};

static void put_numbers(root_pen *pen, const void *values, size_t count, size_t width) {
    uint8_t *restrict out = root_extend(pen, count * width);
    const uint8_t *restrict in = values;
    if (!out || count == 0) return;
    if (width == 1) memcpy(out, in, count);
    for (size_t i = 0; width == 2 && i < count; i++)
        memcpy(out + 2 * i, &(uint16_t){GUINT16_TO_BE(((const uint16_t *)values)[i])}, 2);
    for (size_t i = 0; width == 4 && i < count; i++)
        memcpy(out + 4 * i, &(uint32_t){GUINT32_TO_BE(((const uint32_t *)values)[i])}, 4);
    for (size_t i = 0; width == 8 && i < count; i++)
        memcpy(out + 8 * i, &(uint64_t){GUINT64_TO_BE(((const uint64_t *)values)[i])}, 8);
}

static barn_field field_of(const root_kept *column, int piece) {
    return (barn_field){.type = piece == VALUES ? column->field.type : BARN_BOOL, .depth = column->field.depth};
}

static const barn_buffer *values_of(const root_kept *column, int piece) {
    return piece == VALUES ? &column->values : &column->valid;
}

/* `level` is VALUES or FLAGS, here and for objects. */
static void encode_numbers(const root_piece *piece, root_pen *pen) {
    const barn_buffer *values = values_of(piece->column, piece->level);
    size_t width = barn_type_size(field_of(piece->column, piece->level).type);
    put_numbers(pen, values->data, values->size / width, width);
}

/* `level` is the width of a value. */
static void encode_starts(const root_piece *piece, root_pen *pen) {
    const uint32_t *offsets = piece->column->offsets[0].data;
    uint32_t first = root_key_size(&basket_record), width = piece->level;
    size_t rows = piece->table->rows;
    root_put(pen, 4, rows + 1);
    uint8_t *out = root_extend(pen, 4 * rows);
    for (size_t i = 0; out && i < rows; i++)
        memcpy(out + 4 * i, &(uint32_t){GUINT32_TO_BE(first + offsets[i] * width)}, 4);
    root_put(pen, 4, 0);
}

static void put_items(const root_piece *piece, root_pen *pen, int level, size_t begin, size_t end) {
    const root_kept *column = piece->column;
    barn_type type = field_of(column, piece->level).type;
    const char *values = values_of(column, piece->level)->data;
    if (level < column->field.depth) {
        const uint32_t *offsets = column->offsets[level].data;
        for (size_t i = begin; i < end; i++) {
            root_put(pen, 4, offsets[i + 1] - offsets[i]);
            put_items(piece, pen, level + 1, offsets[i], offsets[i + 1]);
        }
    } else if (type == BARN_STRING) {
        const uint32_t *offsets = column->text_offsets.data;
        for (size_t i = begin; i < end; i++) root_put_text(pen, values + offsets[i], offsets[i + 1] - offsets[i]);
    } else if (begin < end) {
        put_numbers(pen, values + begin * barn_type_size(type), end - begin, barn_type_size(type));
    }
}

/* A string or a vector for each entry, and then their starts. */
static void encode_objects(const root_piece *piece, root_pen *pen) {
    size_t origin = pen->bytes.size;
    g_auto(root_pen) starts = {.err = pen->err};
    root_put(&starts, 4, piece->table->rows + 1);
    for (size_t row = 0; row < piece->table->rows; row++) {
        root_put(&starts, 4, root_key_size(&basket_record) + pen->bytes.size - origin);
        size_t frame = piece->column->field.depth ? root_begin_frame(pen, VECTOR_VERSION) : 0;
        put_items(piece, pen, 0, row, row + 1);
        if (piece->column->field.depth) root_end_count(pen, frame);
    }
    root_put(&starts, 4, 0);
    pen->failed |= starts.failed;
    root_put_bytes(pen, starts.bytes.data, starts.bytes.size);
}

/* The first piece of the table that has the starts of this one's lists. */
static root_piece *starts_of(const root_table *table, root_kept *column, int piece) {
    size_t width = barn_type_size(field_of(column, piece).type);
    for (size_t i = 0; i < table->given; i++) {
        root_kept *other = root_table_column(table, i);
        if (other->counter != column->counter || !other->is_counted) continue;
        if (!root_needs_class(other, other->field.type) && barn_type_size(other->field.type) == width)
            return &other->pieces[STARTS];
        if (other == column) break;
    }
    return &column->pieces[piece + 1];
}

static void start_branch(root_table *table, root_kept *column, int piece) {
    barn_field field = field_of(column, piece);
    root_piece_start(table, column, piece, root_needs_class(column, field.type) ? encode_objects : encode_numbers,
                     piece);
    if (field.depth && !root_needs_class(column, field.type) &&
        starts_of(table, column, piece) == &column->pieces[piece + 1])
        root_piece_start(table, column, piece + 1, encode_starts, (int)barn_type_size(field.type));
}

void root_baskets_start_column(root_table *table, root_kept *column) {
    start_branch(table, column, VALUES);
    if (column->field.nullable) start_branch(table, column, FLAGS);
}

static void store_basket(root_table *table, root_kept *column, int piece) {
    barn_field field = field_of(column, piece);
    const root_piece *pieces[2] = {&column->pieces[piece]};
    if (field.depth && !root_needs_class(column, field.type)) pieces[1] = starts_of(table, column, piece);
    bool has_starts = field.depth || root_needs_class(column, field.type);
    root_record record = basket_record;
    record.plain_size = pieces[0]->plain_size + (pieces[1] ? pieces[1]->plain_size : 0);
    size_t whole = root_key_size(&record) + record.plain_size;

    root_pen *pen = &table->file->object;
    root_put(pen, 2, 3); /* the version */
    root_put(pen, 4, whole);
    root_put(pen, 4, has_starts ? table->rows + 1 : barn_type_size(field.type));
    root_put(pen, 4, table->rows);
    root_put(pen, 4, whole - (has_starts ? 4 * (table->rows + 2) : 0)); /* where the entries end */
    root_put(pen, 1, 0);                                                /* the header is all that the key holds */
    root_pieces_put(table, pieces, pieces[1] ? 2 : 1);
    root_stored stored = {root_put_record(table->file, table->file->top, &record), whole};
    g_array_append_val(column->stored, stored);
}

void root_baskets_store_column(root_table *table, root_kept *column) {
    store_basket(table, column, VALUES);
    if (column->field.nullable) store_basket(table, column, FLAGS);
}
