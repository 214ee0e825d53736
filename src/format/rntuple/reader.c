/* reader.c - turns a run of rows into a column, by following the column's steps from the rows down to the values.
 * A step is followed once for a run of rows, so the columns of one collection get the very same offsets. */
#include "column/offsets.h"
#include "format/rntuple/pages.h"
#include "format/rntuple/source.h"

enum { MAX_ITEMS = 1 << 28 }; /* at one level of one read */

/* The items at one level of a run of rows. Those that are there are the elements first to first + stored - 1. */
typedef struct {
    size_t items, stored;
    uint64_t first;
    const uint8_t *present; /* for each item; NULL if all are there */
} extent;

/* A step, as followed for the current rows. */
typedef struct level {
    struct level *parent;
    const rntuple_step *step;
    rntuple_cursor cursor;
    uint64_t stamp; /* the reader's, when the following were made */
    extent outer, inner;
    barn_buffer offsets; /* of lists: outer.items + 1, from 0 */
    barn_buffer present;
    struct {
        const rntuple_cluster *cluster;
        uint64_t element;
        uint32_t value;
    } last_end; /* spares a look back into the page before */
} level;

typedef struct {
    const barn_field *field;
    level *last; /* or NULL */
    rntuple_cursor cursor;
    barn_buffer values;
} slot;

typedef struct {
    barn_reader base;
    const rntuple_source *source;
    rntuple_pager pager;
    GHashTable *levels; /* by step */
    GPtrArray *tracks;  /* all that may be read */
    slot *slots;
    size_t slot_count;
    uint64_t slice_start; /* the partition's first row within the cluster */
    extent rows;
    uint64_t stamp; /* changes with the rows */
    barn_buffer scratch;
} rntuple_reader;

static bool damaged(const rntuple_reader *r, const char *how, barn_error *err) {
    return barn_fail(err, BARN_ERROR_FORMAT, "the cluster at entry %" PRIu64 " is damaged: %s",
                     r->pager.cluster->first_row, how);
}

static bool check_size(uint64_t items, barn_error *err) {
    return items <= MAX_ITEMS ||
           barn_fail(err, BARN_ERROR_LIMIT, "one batch of events holds %" PRIu64 " values; the limit is 2^28", items);
}

/* Writes outer.stored + 1 offsets that start at 0, and sets where the lists are among the elements below. */
static bool read_ends(rntuple_reader *r, level *l, barn_error *err) {
    uint64_t first = l->outer.first;
    size_t count = l->outer.stored;
    if (!rntuple_cursor_check(&l->cursor, &r->pager, first, count, err) ||
        !barn_buffer_resize(&l->offsets, l->outer.items + 1, sizeof(uint32_t), err))
        return false;
    uint32_t *offsets = l->offsets.data;
    bool follows = l->last_end.cluster == r->pager.cluster && l->last_end.element == first;
    size_t known = first == 0 || count == 0 || follows;
    offsets[0] = follows ? l->last_end.value : 0;
    if (!rntuple_cursor_read(&l->cursor, &r->pager, first + known - 1, count + 1 - known, sizeof *offsets,
                             offsets + known, err))
        return false;
    uint32_t start = offsets[0];
    if (!barn_offsets_never_fall(offsets, count + 1)) return damaged(r, "a list ends before it starts", err);
    if (count) {
        l->last_end.cluster = r->pager.cluster;
        l->last_end.element = first + count;
        l->last_end.value = offsets[count];
    }
    barn_offsets_rebase(offsets, count + 1, start, offsets);
    l->inner = (extent){offsets[count], offsets[count], start, NULL};
    return check_size(offsets[count], err);
}

static bool count_off_arrays(level *l, barn_error *err) {
    uint64_t size = l->step->size, total = l->outer.stored * size;
    if (!check_size(total, err) || !barn_buffer_resize(&l->offsets, l->outer.items + 1, sizeof(uint32_t), err))
        return false;
    uint32_t *offsets = l->offsets.data;
    for (size_t i = 0; i <= l->outer.stored; i++) offsets[i] = (uint32_t)(i * size);
    l->inner = (extent){total, total, l->outer.first * size, NULL};
    return true;
}

/* Moves the values of the items that are there to their places among all items, and zeroes the others. */
static void spread_values(const extent *e, size_t width, uint8_t *values) {
    for (size_t i = e->items, stored = e->stored; i > stored;)
        if (e->present[--i])
            memcpy(values + i * width, values + --stored * width, width);
        else
            memset(values + i * width, 0, width);
}

/* Likewise for lists: one that is not there is empty. */
static void spread_offsets(const extent *e, uint32_t *offsets) {
    for (size_t i = e->items, stored = e->stored; i > stored; stored -= e->present[--i]) offsets[i] = offsets[stored];
}

static bool mark_options(rntuple_reader *r, level *l, uint8_t *present, barn_error *err) {
    if (!read_ends(r, l, err)) return false;
    const uint32_t *offsets = l->offsets.data;
    for (size_t i = 0; i < l->outer.stored; i++) {
        if (offsets[i + 1] - offsets[i] > 1) return damaged(r, "an optional holds several values", err);
        present[i] = offsets[i + 1] != offsets[i];
    }
    return true;
}

static bool mark_alternatives(rntuple_reader *r, level *l, uint8_t *present, barn_error *err) {
    size_t count = l->outer.stored;
    if (!rntuple_cursor_check(&l->cursor, &r->pager, l->outer.first, count, err) ||
        !barn_buffer_resize(&r->scratch, count, sizeof(rntuple_switch), err) ||
        !rntuple_cursor_read(&l->cursor, &r->pager, l->outer.first, count, sizeof(rntuple_switch), r->scratch.data,
                             err))
        return false;
    const rntuple_switch *switches = r->scratch.data;
    l->inner = (extent){0};
    for (size_t i = 0; i < count; i++) {
        present[i] = switches[i].tag == l->step->size;
        if (!present[i]) continue;
        uint64_t index = (uint64_t)switches[i].index_high << 32 | switches[i].index_low;
        if (l->inner.stored == 0) l->inner.first = index;
        if (index != l->inner.first + l->inner.stored++) return damaged(r, "a variant's values are out of order", err);
    }
    return true;
}

static bool follow(rntuple_reader *r, level *l, barn_error *err) {
    if (l->stamp == r->stamp) return true;
    if (l->parent && !follow(r, l->parent, err)) return false;
    l->outer = l->parent ? l->parent->inner : r->rows;
    rntuple_step_kind kind = l->step->kind;
    if (kind == RNTUPLE_STEP_OPTION || kind == RNTUPLE_STEP_VARIANT) {
        if (!barn_buffer_resize(&l->present, l->outer.items, 1, err) ||
            !(kind == RNTUPLE_STEP_OPTION ? mark_options : mark_alternatives)(r, l, l->present.data, err))
            return false;
        spread_values(&l->outer, 1, l->present.data);
        l->inner.items = l->outer.items;
        l->inner.present = l->present.data;
    } else {
        if (!(kind == RNTUPLE_STEP_ARRAY ? count_off_arrays(l, err) : read_ends(r, l, err))) return false;
        spread_offsets(&l->outer, l->offsets.data);
    }
    l->stamp = r->stamp;
    return true;
}

/* Sets the offsets of the lists down to and including `l`. */
static void put_offsets(const level *l, barn_column *out) {
    if (!l) return;
    put_offsets(l->parent, out);
    if (l->step->kind == RNTUPLE_STEP_LIST || l->step->kind == RNTUPLE_STEP_ARRAY)
        out->offsets[out->depth++] = l->offsets.data;
    if (l->step->kind == RNTUPLE_STEP_TEXT) out->text_offsets = l->offsets.data;
}

static bool read_lengths(slot *s, barn_column *out, barn_error *err) {
    const level *l = s->last;
    if (!barn_buffer_resize(&s->values, l->outer.items, sizeof(uint32_t), err)) return false;
    const uint32_t *offsets = l->offsets.data;
    uint32_t *lengths = s->values.data;
    for (size_t i = 0; i < l->outer.items; i++) lengths[i] = offsets[i + 1] - offsets[i];
    put_offsets(l->parent, out);
    out->values = lengths;
    out->valid = l->outer.present;
    return true;
}

/* Finds the values from the first wanted row to the last. No page outside them need be unpacked. */
static void find_wanted(const barn_column *column, const barn_rows *rows, size_t *begin, size_t *end) {
    bool none = rows->offsets_only || (rows->wanted && rows->wanted_count == 0);
    *begin = none || !rows->wanted ? 0 : (size_t)rows->wanted[0];
    if (none)
        *end = 0;
    else if (rows->wanted)
        *end = (size_t)rows->wanted[rows->wanted_count - 1] + 1;
    else
        *end = rows->count;
    for (int i = 0; i < column->depth + (column->type == BARN_STRING); i++) {
        const uint32_t *offsets = i < column->depth ? column->offsets[i] : column->text_offsets;
        *begin = offsets[*begin];
        *end = offsets[*end];
    }
}

static bool read_values(rntuple_reader *r, slot *s, const barn_rows *rows, barn_column *out, barn_error *err) {
    const extent *e = s->last ? &s->last->inner : &r->rows;
    size_t width = barn_type_size(out->type), begin = 0, end = e->stored;
    if (!rntuple_cursor_check(&s->cursor, &r->pager, e->first, e->stored, err) ||
        !barn_buffer_resize(&s->values, e->items, width, err))
        return false;
    uint8_t *values = s->values.data;
    put_offsets(s->last, out);
    out->values = values;
    out->valid = out->type == BARN_STRING ? s->last->outer.present : e->present;
    if (e->stored == e->items) find_wanted(out, rows, &begin, &end);
    memset(values, 0, begin * width);
    memset(values + end * width, 0, (e->stored - end) * width);
    if (!rntuple_cursor_read(&s->cursor, &r->pager, e->first + begin, end - begin, width, values + begin * width, err))
        return false;
    spread_values(e, width, values);
    return true;
}

static bool reader_read(barn_reader *base, size_t index, const barn_rows *rows, barn_column *out, barn_error *err) {
    rntuple_reader *r = (rntuple_reader *)base;
    slot *s = &r->slots[index];
    if (r->rows.first != r->slice_start + rows->first || r->rows.items != rows->count) {
        r->rows = (extent){rows->count, rows->count, r->slice_start + rows->first, NULL};
        r->stamp++;
    }
    if (s->last && !follow(r, s->last, err)) return false;
    *out = (barn_column){.type = s->field->type, .rows = rows->count};
    return s->cursor.track->column_count ? read_values(r, s, rows, out, err) : read_lengths(s, out, err);
}

static bool list_pages(void *reader, uint64_t cluster, barn_buffer *ranges, barn_error *err) {
    const rntuple_reader *r = reader;
    const rntuple_descriptor *d = r->pager.descriptor;
    for (size_t i = 0; i < r->tracks->len; i++) {
        uint32_t column;
        const rntuple_run *run = rntuple_track_run(d, r->tracks->pdata[i], rntuple_cluster_at(d, cluster), &column);
        for (size_t p = 0; run && p < run->page_count; p++) {
            const rntuple_page *page = rntuple_page_at(d, run, p);
            if (!barn_buffer_append(ranges, &(barn_range){page->offset, page->size, NULL}, sizeof(barn_range), err))
                return false;
        }
    }
    return true;
}

static bool reader_seek(barn_reader *base, uint64_t index, barn_partition *partition, barn_error *err) {
    rntuple_reader *r = (rntuple_reader *)base;
    size_t low = 0, high = r->pager.descriptor->clusters->len;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(r->source->first_partitions[middle] <= index ? &low : &high) = middle;
    }
    const rntuple_cluster *cluster = rntuple_cluster_at(r->pager.descriptor, low);
    if (cluster != r->pager.cluster && !barn_fetch_seek(r->pager.fetch, low, err)) return false;
    r->pager.cluster = cluster;
    r->slice_start = (index - r->source->first_partitions[low]) * RNTUPLE_SLICE_ROWS;
    r->rows = (extent){0};
    *partition = (barn_partition){true, MIN(RNTUPLE_SLICE_ROWS, cluster->rows - r->slice_start),
                                  (int64_t)(cluster->first_row + r->slice_start)};
    return true;
}

static void level_free(void *data) {
    level *l = data;
    barn_buffer_clear(&l->cursor.bytes);
    barn_buffer_clear(&l->offsets);
    barn_buffer_clear(&l->present);
    g_free(l);
}

static void reader_free(barn_reader *base) {
    rntuple_reader *r = (rntuple_reader *)base;
    for (slot *s = r->slots; s < r->slots + r->slot_count; s++) {
        barn_buffer_clear(&s->cursor.bytes);
        barn_buffer_clear(&s->values);
    }
    g_free(r->slots);
    g_hash_table_unref(r->levels);
    g_ptr_array_unref(r->tracks);
    barn_fetch_free(r->pager.fetch);
    barn_codec_clear(&r->pager.codec);
    barn_buffer_clear(&r->pager.stored);
    barn_buffer_clear(&r->pager.unpacked);
    barn_buffer_clear(&r->scratch);
    g_free(r);
}

static level *level_for(rntuple_reader *r, const rntuple_step *step) {
    level *l = step ? g_hash_table_lookup(r->levels, step) : NULL;
    if (l || !step) return l;
    l = g_new(level, 1);
    *l = (level){.parent = level_for(r, step->parent), .step = step, .cursor.track = &step->track};
    g_hash_table_insert(r->levels, (void *)step, l);
    g_ptr_array_add(r->tracks, (void *)&step->track);
    return l;
}

barn_reader *rntuple_reader_new(barn_source *source, const size_t *columns, size_t count, barn_error *err) {
    (void)err;
    static const barn_reader_ops ops = {.seek = reader_seek, .read = reader_read, .free = reader_free};
    rntuple_reader *r = g_new0(rntuple_reader, 1);
    r->base.ops = &ops;
    r->source = (const rntuple_source *)source;
    const rntuple_descriptor *d = &r->source->descriptor;
    r->pager.descriptor = d;
    r->pager.fetch = barn_fetch_new(d->stream, d->clusters->len, list_pages, r, &r->base.cost);
    r->pager.codec.cost = &r->base.cost;
    r->levels = g_hash_table_new_full(NULL, NULL, NULL, level_free);
    r->tracks = g_ptr_array_new();
    r->slots = g_new0(slot, count);
    r->slot_count = count;
    for (size_t i = 0; i < count; i++) {
        const rntuple_leaf *leaf = &g_array_index(r->source->layout.leaves, rntuple_leaf, columns[i]);
        const barn_field *field = &source->info.schema.fields[columns[i]];
        r->slots[i] = (slot){field, level_for(r, leaf->step), {.track = &leaf->track, .type = field->type}, {0}};
        g_ptr_array_add(r->tracks, (void *)&leaf->track);
    }
    return &r->base;
}
