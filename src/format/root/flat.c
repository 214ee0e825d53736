/* flat.c - reads the columns that most files consist of, a basket's worth at a time: numbers, arrays of them with a
 * fixed or counted length, and vectors. A basket in which no row is wanted is not loaded. */
#include "format/root/reader.h"

enum { VECTOR_HEADER = 10 }; /* byte count, version, length */

/* Leaves of fixed sizes are at fixed places. */
static void choose_for_leaf_list(root_slot *slot, const root_shape *record) {
    size_t size = 0;
    for (size_t i = 0; i < record->member_count; i++) {
        if (record->members[i].shape->size == 0) return;
        if (i == slot->column->path[0]) slot->item_start = size;
        size += record->members[i].shape->size;
    }
    slot->method = ROOT_READ_FIXED;
    slot->item = record->members[slot->column->path[0]].shape;
    slot->entry_size = size;
}

void root_slot_choose_method(root_slot *slot) {
    const root_shape *shape = slot->column->layout.shape, *item = shape->item;
    if (shape->size) {
        slot->method = ROOT_READ_FIXED;
        slot->item = shape;
        slot->entry_size = shape->size;
    } else if (shape->kind == ROOT_SHAPE_RECORD && !shape->framed) {
        choose_for_leaf_list(slot, shape);
    } else if (shape->kind == ROOT_SHAPE_REPEAT && shape->length_from == ROOT_LENGTH_REST && !shape->flagged &&
               slot->counter) {
        slot->method = ROOT_READ_COUNTED;
        slot->item = item;
    } else if (shape->kind == ROOT_SHAPE_FRAME && !shape->pointed && item->kind == ROOT_SHAPE_REPEAT &&
               item->length_from == ROOT_LENGTH_PREFIX && item->item->kind == ROOT_SHAPE_NUMBER) {
        slot->method = ROOT_READ_VECTOR;
    }
}

/* The rows of a request, in pieces that each start at a wanted row and end with its basket. Zero it to begin. */
typedef struct {
    size_t row, end;
    size_t next_wanted;
} piece;

/* Moves to the next piece, and leaves its end to end_piece. */
static bool next_piece(const barn_rows *rows, piece *p) {
    p->row = p->end;
    if (!rows->wanted) return p->row < rows->count;
    if (rows->wanted_count == 0 || (size_t)rows->wanted[rows->wanted_count - 1] < p->row) return false;
    while ((size_t)rows->wanted[p->next_wanted] < p->row) p->next_wanted++;
    p->row = rows->wanted[p->next_wanted];
    return true;
}

static void end_piece(const root_track *track, const barn_rows *rows, piece *p) {
    size_t end = rows->wanted ? (size_t)rows->wanted[rows->wanted_count - 1] + 1 : rows->count;
    p->end = MIN(track->end - rows->first, end);
}

static bool load_piece(root_track *track, const barn_rows *rows, piece *p, bool with_table, barn_error *err) {
    if (!root_track_load(track, rows->first + p->row, with_table, err)) return false;
    end_piece(track, rows, p);
    return true;
}

/* Makes the offsets of the slot's fixed dimensions from `level` down, and room for the values of so many items. */
static bool make_arrays(root_slot *slot, int level, uint64_t items, barn_column *out, barn_error *err) {
    if (!root_check_items(items, err)) return false;
    for (const root_shape *shape = slot->item; shape->item; shape = shape->item, level++) {
        uint32_t length = shape->length;
        if (!root_check_items(items * length, err) ||
            !barn_buffer_resize(&slot->offsets[level], items + 1, sizeof(uint32_t), err))
            return false;
        uint32_t *offsets = slot->offsets[level].data;
        for (size_t i = 0; i <= items; i++) offsets[i] = i * length;
        out->offsets[level] = offsets;
        items *= length;
    }
    slot->values.size = 0;
    if (!barn_buffer_resize(&slot->values, items, barn_type_size(out->type), err)) return false;
    out->values = slot->values.data;
    return true;
}

static void decode_items(root_slot *slot, const uint8_t *stored, size_t first, size_t count) {
    const root_number *number = &slot->column->leaf->number;
    size_t each = slot->item->size / number->width;
    root_numbers_decode(number, stored, count * each,
                        (uint8_t *)slot->values.data + first * each * barn_type_size(number->type));
}

/* Copies in steps of 32 bytes, so both sides need that much slack. */
static inline void copy_roughly(uint8_t *restrict to, const uint8_t *restrict from, size_t size) {
    size_t done = 0;
    do {
        memcpy(to + done, from + done, 32);
        done += 32;
    } while (done < size);
}

bool root_read_fixed(root_slot *slot, const root_request *request, barn_column *out, barn_error *err) {
    const barn_rows *rows = &request->rows;
    root_track *track = slot->track;
    size_t item_size = slot->item->size;
    if (!make_arrays(slot, 0, rows->count, out, err)) return false;
    for (piece p = {0}; !rows->offsets_only && next_piece(rows, &p);) {
        if (!load_piece(track, rows, &p, false, err)) return false;
        if (track->size % slot->entry_size || track->size / slot->entry_size != track->end - track->first)
            return root_track_damaged(track, "its size does not fit its entries", err);
        const uint8_t *stored =
            track->data + (rows->first + p.row - track->first) * slot->entry_size + slot->item_start;
        size_t count = p.end - p.row;
        if (item_size != slot->entry_size) {
            if (!barn_buffer_resize(request->scratch, count, item_size, err)) return false;
            uint8_t *gathered = request->scratch->data;
            for (size_t i = 0; i < count; i++)
                copy_roughly(gathered + i * item_size, stored + i * slot->entry_size, item_size);
            stored = gathered;
        }
        decode_items(slot, stored, p.row, count);
    }
    return true;
}

bool root_read_counted(root_slot *slot, const root_request *request, barn_column *out, barn_error *err) {
    const barn_rows *rows = &request->rows;
    root_track *track = slot->track;
    const uint32_t *offsets = out->offsets[0] = root_counter_offsets(slot->counter, rows, err);
    if (!offsets || !make_arrays(slot, 1, offsets[rows->count], out, err)) return false;
    const root_lengths lengths = {slot->counter->sums.data, slot->counter->first, slot->counter->end, slot->item->size};
    for (piece p = {0}; !rows->offsets_only && next_piece(rows, &p);) {
        if (!root_track_load_counted(track, rows->first + p.row, &lengths, err)) return false;
        end_piece(track, rows, &p);
        const uint32_t *sums = root_counter_sums(slot->counter, track);
        if (!sums || (uint64_t)(sums[track->end - track->first] - sums[0]) * slot->item->size != track->size) {
            if (!track->has_table)
                return root_track_damaged(track, "its size does not fit the lengths of its lists", err);
            slot->method = ROOT_READ_WALK;
            return true;
        }
        size_t skipped = sums[rows->first + p.row - track->first] - sums[0];
        decode_items(slot, track->data + skipped * slot->item->size, offsets[p.row], offsets[p.end] - offsets[p.row]);
    }
    return true;
}

/* Gathers the numbers of some entries without their headers, and continues the offsets at offsets[0]. */
static bool gather_vectors(const uint8_t *data, const uint32_t *starts, size_t count, uint32_t width, uint8_t *gathered,
                           uint32_t *offsets) {
    uint32_t total = offsets[0];
    for (size_t i = 0; i < count; i++) {
        const uint8_t *entry = data + starts[i];
        uint32_t length = barn_load_be32(entry + VECTOR_HEADER - 4);
        uint64_t size = (uint64_t)length * width;
        if (size + VECTOR_HEADER != starts[i + 1] - starts[i]) return false;
        copy_roughly(gathered, entry + VECTOR_HEADER, size);
        gathered += size;
        offsets[i + 1] = total += length;
    }
    return true;
}

bool root_read_vector(root_slot *slot, const root_request *request, barn_column *out, barn_error *err) {
    const barn_rows *rows = &request->rows;
    const root_number *number = &slot->column->leaf->number;
    root_track *track = slot->track;
    slot->values.size = 0;
    if (!barn_buffer_resize(&slot->offsets[0], rows->count + 1, sizeof(uint32_t), err) ||
        !barn_buffer_resize(&slot->values, 0, 1, err))
        return false;
    uint32_t *offsets = slot->offsets[0].data;
    size_t done = offsets[0] = 0;
    for (piece p = {0}; next_piece(rows, &p); done = p.end) {
        for (; done < p.row; done++) offsets[done + 1] = offsets[done];
        if (!load_piece(track, rows, &p, true, err) || !root_track_delimit(track, NULL, err)) return false;
        const uint32_t *starts = track->starts + (rows->first + p.row - track->first);
        size_t count = p.end - p.row;
        if (!barn_buffer_resize(request->scratch, starts[count] - starts[0], 1, err)) return false;
        if (!gather_vectors(track->data, starts, count, number->width, request->scratch->data, offsets + p.row))
            return root_track_damaged(track, "a vector's length does not fit its size", err);
        size_t added = offsets[p.end] - offsets[p.row];
        if (!root_check_items(offsets[p.end], err)) return false;
        void *values = barn_buffer_extend(&slot->values, added, barn_type_size(out->type), err);
        if (!values) return false;
        root_numbers_decode(number, request->scratch->data, added, values);
    }
    for (; done < rows->count; done++) offsets[done + 1] = offsets[done];
    out->offsets[0] = offsets;
    out->values = slot->values.data;
    return true;
}
