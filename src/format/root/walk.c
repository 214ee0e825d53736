/* walk.c - reads a column of any shape, by walking each entry's bytes and keeping those on the column's path.
 * Every frame, and the entry itself, must be used up exactly: a class that is not stored as the file describes it is
 * refused, not misread. */
#include "format/root/reader.h"

/* How a run of items is stored. */
typedef enum {
    OBJECTWISE,
    AS_BASE,          /* objectwise, and never passed over: the derived class may take lengths from it */
    MEMBERWISE_BELOW, /* the frame above said so of the next collection */
    MEMBERWISE,       /* the items are that collection's */
} order;

/* How far down the column's path a shape is. Shapes off the path are walked with none. */
typedef struct {
    const uint32_t *path;
    int level;
} place;

typedef struct {
    barn_cursor c;
    root_slot *slot;
    barn_buffer *kept; /* numbers as they are stored, or the bytes of strings */
    uint64_t totals[BARN_MAX_DEPTH + 1];
    const uint8_t **marks;
    uint32_t outer_length;
    barn_cursor inner_lengths;
    barn_error *err;
    bool has_error; /* `err` is set; any other failure of the cursor means that the entry does not fit */
} walker;

static void *extend(walker *w, barn_buffer *buffer, size_t size) {
    if (w->c.failed) return NULL;
    if (buffer->capacity - buffer->size >= size) {
        buffer->size += size;
        return (uint8_t *)buffer->data + buffer->size - size;
    }
    void *end = barn_buffer_extend(buffer, size, 1, w->err);
    if (!end) w->c.failed = w->has_error = true;
    return end;
}

static void keep(walker *w, const void *bytes, size_t size) {
    void *end = extend(w, w->kept, size);
    if (end) memcpy(end, bytes, size);
}

static void add_list(walker *w, int level, uint64_t length) {
    uint32_t *offset = extend(w, &w->slot->offsets[level], sizeof *offset);
    if (offset) *offset = w->totals[level] += length;
}

static void walk(walker *w, const root_shape *shape, uint64_t count, order stored, const place *at);

static void walk_bits(walker *w, uint64_t count, const place *at) {
    for (; count > 0 && !w->c.failed; count--) {
        const uint8_t *bits = barn_cursor_bytes(&w->c, 4);
        if (at) keep(w, bits, 4);
        if (bits && barn_load_be32(bits) & ROOT_REFERENCED) barn_cursor_be16(&w->c);
    }
}

static root_text read_text(barn_cursor *c, const root_shape *shape) {
    if (shape->kind == ROOT_SHAPE_STRING)
        return shape->may_be_absent && !barn_cursor_left(c) ? (root_text){"", 0} : root_string(c);
    size_t size = barn_cursor_be32(c);
    return (root_text){(const char *)barn_cursor_bytes(c, size), size};
}

static void walk_texts(walker *w, const root_shape *shape, uint64_t count, const place *at) {
    for (; count > 0 && !w->c.failed; count--) {
        root_text text = read_text(&w->c, shape);
        if (!at) continue;
        keep(w, text.text, text.size);
        add_list(w, at->level, text.size);
    }
}

/* The length of list number `index` of a run. */
static uint64_t read_length(walker *w, const root_shape *list, uint64_t index) {
    barn_cursor *c = &w->c;
    uint64_t length = 0;
    bool is_null = list->flagged && !barn_cursor_u8(c);
    switch (list->length_from) {
    case ROOT_LENGTH_FIXED: return list->length;
    case ROOT_LENGTH_PREFIX: return barn_cursor_be32(c);
    case ROOT_LENGTH_REST: length = list->item->size ? barn_cursor_left(c) / list->item->size : 0; break;
    case ROOT_LENGTH_COUNTER:
        c->failed |= !w->slot->counter;
        length = w->outer_length;
        break;
    case ROOT_LENGTH_INNER_COUNTER:
        length = (int32_t)barn_cursor_be32(&w->inner_lengths);
        c->failed |= w->inner_lengths.failed;
        break;
    case ROOT_LENGTH_MEMBER: {
        const root_member *member = list->length_member;
        const root_number *number = &member->shape->number;
        const uint8_t *first = w->marks[member->mark];
        c->failed |= !first || first < c->data || (size_t)(first - c->data) + (index + 1) * number->width > c->size;
        if (!c->failed) length = root_number_integer(number->type, first + index * number->width);
    }
    }
    c->failed |= (int64_t)length > INT32_MAX;
    return is_null || (int64_t)length < 0 ? 0 : length;
}

static void walk_lists(walker *w, const root_shape *list, uint64_t count, order stored, const place *at) {
    place inner = at ? (place){at->path, at->level + 1} : (place){0};
    order items = stored == MEMBERWISE_BELOW ? MEMBERWISE : OBJECTWISE;
    if (list->length_from == ROOT_LENGTH_FIXED && stored == MEMBERWISE_BELOW) items = MEMBERWISE_BELOW;
    for (uint64_t i = 0; i < count && !w->c.failed; i++) {
        uint64_t length = read_length(w, list, i);
        if (at) add_list(w, at->level, length);
        if (length) walk(w, list->item, length, items, at ? &inner : NULL);
    }
}

/* A file that was merged from others may hold a class in several versions, and a column follows only one. */
static void check_version(walker *w, const root_class *klass, root_frame frame) {
    const root_class *stored = klass && klass->older ? root_class_version(klass, frame.version, frame.checksum) : NULL;
    if (!stored || stored == klass || w->c.failed) return;
    barn_fail(w->err, BARN_ERROR_UNSUPPORTED, "its unsplit %s is of version %d, and the file also holds version %d",
              klass->name, stored->version, klass->version);
    w->c.failed = w->has_error = true;
}

/* After a memberwise frame comes the version of the items' class. */
static void read_item_version(walker *w, const root_shape *shape, int frame_version) {
    enum { FIRST_WITH_ITEM_VERSION = 8 };
    if (frame_version < FIRST_WITH_ITEM_VERSION) return;
    while (shape->item) shape = shape->item;
    root_frame frame = {.version = barn_cursor_be16(&w->c)};
    if (frame.version == 0 && !(shape->klass && shape->klass->version == 0)) frame.checksum = barn_cursor_be32(&w->c);
    check_version(w, shape->klass, frame);
}

/* A null pointer is 0. Any other has a byte count, then a class tag with its top bit set where a frame has a version.
 */
static bool starts_pointer(barn_cursor c) { return barn_cursor_be32(&c) == 0 || barn_cursor_u8(&c) & 0x80; }

static void walk_pointed_lists(walker *w, const root_shape *list, uint64_t count, const place *at) {
    for (; count > 0 && !w->c.failed; count--) {
        bool is_null = barn_cursor_be32(&w->c) == 0;
        if (is_null && at) add_list(w, at->level, 0);
        if (is_null) continue;
        if (barn_cursor_be32(&w->c) == UINT32_MAX)
            while (barn_cursor_u8(&w->c)) continue; /* the class's name */
        walk(w, list, 1, OBJECTWISE, at);
    }
}

static void walk_frame(walker *w, const root_shape *shape, uint64_t count, const place *at) {
    if (shape->pointed && starts_pointer(w->c)) {
        walk_pointed_lists(w, shape->item, count, at);
        return;
    }
    root_frame frame = root_frame_open(&w->c);
    if (!at && frame.end) {
        root_frame_skip(&w->c, frame);
        return;
    }
    bool memberwise = frame.version & ROOT_MEMBERWISE;
    if (memberwise) read_item_version(w, shape, frame.version & ~ROOT_MEMBERWISE);
    walk(w, shape->item, count, memberwise ? MEMBERWISE_BELOW : OBJECTWISE, at);
    root_frame_close(&w->c, frame);
}

static void walk_members(walker *w, const root_shape *record, uint64_t count, order stored, const place *at) {
    place inner = at ? (place){at->path + 1, at->level} : (place){0};
    for (size_t i = 0; i < record->member_count && !w->c.failed; i++) {
        const root_member *member = &record->members[i];
        const root_shape *shape = member->shape;
        if (record->is_map_item && stored != MEMBERWISE && shape->kind == ROOT_SHAPE_FRAME) shape = shape->item;
        if (member->mark) w->marks[member->mark] = w->c.data + w->c.pos;
        bool on_path = at && *at->path == i;
        if (shape->size && !on_path) {
            barn_cursor_bytes(&w->c, count * shape->size);
        } else {
            order base = member->spreads && stored == MEMBERWISE ? MEMBERWISE : AS_BASE;
            walk(w, shape, count, member->is_base ? base : OBJECTWISE, on_path ? &inner : NULL);
        }
    }
}

/* A base with no members is stored as such a frame, or not at all. */
static bool starts_empty_frame(barn_cursor c) {
    root_frame frame = root_frame_open(&c);
    return !c.failed && frame.end == c.pos;
}

static void walk_records(walker *w, const root_shape *record, uint64_t count, order stored, const place *at) {
    if (stored == MEMBERWISE || record->spread) {
        walk_members(w, record, count, MEMBERWISE, at);
        return;
    }
    if (stored == AS_BASE && record->member_count == 0 && !starts_empty_frame(w->c)) return;
    for (; count > 0 && !w->c.failed; count--) {
        root_frame frame = record->framed ? root_frame_open(&w->c) : (root_frame){0};
        if (!at && frame.end && stored != AS_BASE) {
            root_frame_skip(&w->c, frame);
            continue;
        }
        if (record->framed) check_version(w, record->klass, frame);
        walk_members(w, record, 1, OBJECTWISE, at);
        root_frame_close(&w->c, frame);
    }
}

static void walk_clones(walker *w, const root_shape *shape, const place *at) {
    barn_cursor *c = &w->c;
    root_clones clones = root_clones_begin(c);
    c->failed |= clones.length && !root_text_is(clones.item_class, shape->item->klass->name);
    place inner = {at->path, at->level + 1};
    add_list(w, at->level, clones.length);
    if (clones.memberwise && clones.length) walk(w, shape->item, clones.length, MEMBERWISE, &inner);
    for (uint32_t i = 0; !clones.memberwise && i < clones.length && !c->failed; i++) {
        c->failed |= !barn_cursor_u8(c);
        walk(w, shape->item, 1, OBJECTWISE, &inner);
    }
    root_frame_close(c, clones.frame);
}

static void pass_over(barn_cursor *c, const root_shape *shape, uint64_t count) {
    for (; count > 0 && !c->failed; count--) {
        uint32_t word = barn_cursor_be32(c);
        if (word & ROOT_BYTE_COUNT) barn_cursor_bytes(c, word & ~ROOT_BYTE_COUNT);
        c->failed |= !(word & ROOT_BYTE_COUNT) && shape->kind != ROOT_SHAPE_POINTER;
    }
}

static void walk(walker *w, const root_shape *shape, uint64_t count, order stored, const place *at) {
    switch (shape->kind) {
    case ROOT_SHAPE_NUMBER: {
        const uint8_t *bytes = barn_cursor_bytes(&w->c, count * shape->size);
        if (at) keep(w, bytes, count * shape->size);
        break;
    }
    case ROOT_SHAPE_BITS: walk_bits(w, count, at); break;
    case ROOT_SHAPE_STRING:
    case ROOT_SHAPE_CHARS: walk_texts(w, shape, count, at); break;
    case ROOT_SHAPE_REPEAT: walk_lists(w, shape, count, stored, at); break;
    case ROOT_SHAPE_CLONES: walk_clones(w, shape, at); break; /* a branch has only one, so it is on the path */
    case ROOT_SHAPE_FRAME: walk_frame(w, shape, count, at); break;
    case ROOT_SHAPE_RECORD: walk_records(w, shape, count, stored, at); break;
    case ROOT_SHAPE_POINTER:
    case ROOT_SHAPE_OPAQUE: pass_over(&w->c, shape, count); break;
    }
}

static bool find_entry(root_track *track, const root_counter *counter, uint64_t entry, barn_cursor *c,
                       barn_error *err) {
    if (!root_track_load(track, entry, true, err) || !root_track_delimit(track, root_counter_sums(counter, track), err))
        return false;
    *c = root_track_entry(track, entry);
    return true;
}

static bool walk_entry(walker *w, uint64_t entry) {
    root_slot *slot = w->slot;
    const root_shape *shape = slot->column->layout.shape;
    if (!find_entry(slot->track, slot->counter, entry, &w->c, w->err)) return false;
    if (slot->inner_track && !find_entry(slot->inner_track, slot->counter, entry, &w->inner_lengths, w->err))
        return false;
    if (slot->counter) {
        const uint32_t *sums = (const uint32_t *)slot->counter->sums.data + (entry - slot->counter->first);
        w->outer_length = sums[1] - sums[0];
    }
    /* The members of an empty split collection may have a frame around nothing. */
    if (shape->kind == ROOT_SHAPE_REPEAT && shape->length_from == ROOT_LENGTH_COUNTER && w->outer_length == 0)
        w->c.pos = w->c.size;
    walk(w, shape, 1, OBJECTWISE, &(place){slot->column->path, 0});
    if (w->has_error) return false;
    if (!w->c.failed && barn_cursor_left(&w->c) == 0) return true;
    g_autofree char *how = g_strdup_printf(
        "entry %" PRIu64 " is not laid out as the file describes it; or its class has a Streamer of its own", entry);
    return root_track_damaged(slot->track, how, w->err);
}

static void add_blank(walker *w, int levels) {
    static const uint8_t zeros[sizeof(double)];
    if (levels) add_list(w, 0, 0);
    if (!levels) keep(w, zeros, w->slot->column->leaf->number.width);
}

bool root_read_walk(root_slot *slot, const root_request *request, barn_column *out, barn_error *err) {
    const barn_rows *rows = &request->rows;
    bool is_text = out->type == BARN_STRING;
    int levels = out->depth + is_text;
    walker w = {.slot = slot, .kept = is_text ? &slot->values : request->scratch, .marks = request->marks, .err = err};
    if (!barn_buffer_resize(w.kept, 0, 1, err)) return false;
    for (int level = 0; level < levels; level++) {
        slot->offsets[level].size = 0;
        add_list(&w, level, 0);
    }
    for (size_t row = 0, next = 0; row < rows->count && !w.has_error; row++) {
        if (rows->wanted && (next == rows->wanted_count || (size_t)rows->wanted[next] != row)) {
            add_blank(&w, levels);
            continue;
        }
        next++;
        if (!walk_entry(&w, rows->first + row)) return false;
        for (int level = 0; level < levels; level++)
            if (!root_check_items(w.totals[level], err)) return false;
    }
    if (w.has_error) return false;
    for (int level = 0; level < out->depth; level++) out->offsets[level] = slot->offsets[level].data;
    if (is_text) {
        out->text_offsets = slot->offsets[out->depth].data;
    } else {
        const root_number *number = &slot->column->leaf->number;
        size_t count = w.kept->size / number->width;
        if (!barn_buffer_resize(&slot->values, count, barn_type_size(out->type), err)) return false;
        root_numbers_decode(number, w.kept->data, count, slot->values.data);
    }
    out->values = slot->values.data;
    return true;
}
