/* reader.c - reads rows of a column: down through its levels of lists, then the values. */
#include "column/gather.h"
#include "format/hdf5/layout.h"
#include "format/hdf5/lists.h"
#include "format/hdf5/source.h"
#include "source/columns.h"
#include <math.h>

/* One of the joins on the way from the events to a column's table. */
typedef struct {
    h5_lists *lists;
    bool is_record;
    barn_column whole; /* of the joined table, where its rows are not in the order of those that they belong to */
    barn_gather sorted;
} stage;

typedef struct {
    const h5_column *column;
    stage *stages;
    size_t stage_count;
    h5_lists *lists[BARN_MAX_DEPTH];
    h5_cursor *rows, valid;
    barn_buffer axes[BARN_MAX_DEPTH], spans, values, unscaled, present;
    barn_gather records; /* with blanks for those that are missing */
} slot;

typedef struct {
    barn_reader base;
    const h5_source *source;
    h5_io io;
    h5_span partition;
    slot *slots;
    size_t slot_count;
    GHashTable *lists, *cursors; /* that slots share, by their way down from the events */
} reader;

static bool add_axis(barn_buffer *offsets, uint64_t *count, uint32_t extent, barn_error *err) {
    if (*count > UINT32_MAX / MAX(extent, 1)) return barn_fail(err, BARN_ERROR_LIMIT, "a batch holds over 2^32 values");
    size_t known = offsets->size / sizeof(uint32_t);
    if (known <= *count && !barn_buffer_resize(offsets, *count + 1, sizeof(uint32_t), err)) return false;
    for (size_t i = known; i <= *count; i++) ((uint32_t *)offsets->data)[i] = i * extent;
    *count *= extent;
    return true;
}

static const void *unscale(slot *s, const uint8_t *rows, size_t row_count, barn_error *err) {
    const h5_column *column = s->column;
    size_t count = row_count * h5_values_in_row(&column->values);
    const int64_t *codes = h5_decode_integers(&column->values, rows, row_count, &s->values, err);
    if (!codes || !barn_buffer_resize(&s->unscaled, count, barn_type_size(column->unscaled_type), err)) return NULL;
    for (size_t i = 0; i < count; i++) {
        double value = codes[i] == column->nan_code ? NAN : (double)codes[i] * column->scale + column->offset;
        if (column->unscaled_type == BARN_F32)
            ((float *)s->unscaled.data)[i] = (float)value;
        else
            ((double *)s->unscaled.data)[i] = value;
    }
    return s->unscaled.data;
}

static bool read_validity(reader *r, slot *s, h5_span span, barn_column *out, barn_error *err) {
    if (!(out->valid = h5_cursor_read(&s->valid, &r->io, span.first, span.count, err))) return false;
    uint8_t bits = 0;
    for (size_t i = 0; i < span.count; i++) bits |= out->valid[i];
    return bits <= 1 || barn_fail(err, BARN_ERROR_FORMAT, "the flags that say which values it has are damaged");
}

static bool find_missing_times(slot *s, size_t count, barn_column *out, barn_error *err) {
    if (!barn_buffer_resize(&s->present, count, 1, err)) return false;
    for (size_t i = 0; i < count; i++) ((uint8_t *)s->present.data)[i] = ((const int64_t *)out->values)[i] != INT64_MIN;
    out->valid = s->present.data;
    return true;
}

static bool read_values(reader *r, slot *s, h5_span span, barn_column *out, barn_error *err) {
    const h5_values *values = &s->column->values;
    const uint8_t *rows = h5_cursor_read(s->rows, &r->io, span.first, span.count, err);
    if (!rows || (s->valid.dataset && !read_validity(r, s, span, out, err))) return false;
    if (values->type->kind == H5_NUMBER) {
        out->values = s->column->scaled ? unscale(s, rows, span.count, err)
                                        : h5_decode_numbers(values, rows, span.count, &s->values, err);
        return out->values &&
               (!s->column->is_time || find_missing_times(s, span.count * h5_values_in_row(values), out, err));
    }
    if (!h5_decode_spans(r->io.file, &r->io.heap, values, rows, span.count, &s->spans, &s->values, err)) return false;
    *(values->type->kind == H5_SEQUENCE ? &out->offsets[out->depth++] : &out->text_offsets) = s->spans.data;
    out->values = s->values.data;
    return true;
}

/* Reads rows of the column's own table, adding levels to `out`. */
static bool read_table(reader *r, slot *s, h5_span span, bool offsets_only, barn_column *out, barn_error *err) {
    const h5_column *column = s->column;
    for (int i = 0; i < column->list_count; i++) {
        if (!h5_lists_read(s->lists[i], &r->io, r->partition, span, err)) return false;
        out->offsets[out->depth++] = s->lists[i]->offsets.data;
        span = s->lists[i]->items;
    }
    if (!h5_check_rows(column->values.dataset, span.first, span.count, err)) return false;
    uint64_t count = span.count;
    for (int i = 0; i < column->axis_count; i++) {
        if (!add_axis(&s->axes[i], &count, column->axes[i], err)) return false;
        out->offsets[out->depth++] = s->axes[i].data;
    }
    return (offsets_only && column->values.type->kind == H5_NUMBER) || read_values(r, s, span, out, err);
}

/* Continues `out` with the levels and the values of `inner`. */
static void put_within(barn_column *out, const barn_column *inner) {
    for (int level = 0; level < inner->depth; level++) out->offsets[out->depth++] = inner->offsets[level];
    out->text_offsets = inner->text_offsets;
    out->values = inner->values;
    out->valid = inner->valid;
}

static bool read_stages(reader *r, slot *s, size_t first, h5_span partition, h5_span span, bool offsets_only,
                        barn_column *out, barn_error *err);

static bool read_unsorted(reader *r, slot *s, size_t index, barn_column *out, barn_error *err) {
    stage *at = &s->stages[index];
    if (!at->whole.rows) {
        h5_span all = {0, at->lists->join.join->particles->rows};
        barn_column whole = {.type = out->type, .rows = all.count};
        if (!h5_load_whole(&r->io, s->rows->dataset, err) ||
            !read_stages(r, s, index + 1, all, all, false, &whole, err))
            return false;
        at->whole = whole;
    }
    if (!barn_join_gather(&at->lists->join, &at->whole, at->lists->items.first, at->lists->items.count, &at->sorted,
                          err))
        return false;
    put_within(out, &at->sorted.column);
    return true;
}

/* Turns lists of one item or none into values that may be missing. */
static bool take_records(slot *s, const h5_lists *lists, const barn_column *items, barn_column *out, barn_error *err) {
    const uint32_t *offsets = lists->offsets.data;
    size_t rows = lists->rows.count;
    bool has_several = false;
    for (size_t i = 0; i < rows; i++) has_several |= offsets[i + 1] - offsets[i] > 1;
    const barn_join *join = lists->join.join;
    if (has_several)
        return barn_fail(err, BARN_ERROR_FORMAT,
                         "the table '%s' has several rows for one of '%s', but no column '%s_idx' to tell them apart",
                         join->particles->table, join->events->table, join->particles->table);
    if (items->rows == rows) {
        put_within(out, items);
        return true;
    }
    if (!barn_gather_start(&s->records, items->type, items->depth, err)) return false;
    for (size_t i = 0, run; i < rows; i += MAX(run, 1)) {
        for (run = 0; i + run < rows && offsets[i + run + 1] > offsets[i + run];) run++;
        barn_column present = barn_column_window(items, offsets[i], run);
        if (!(run ? barn_gather_rows(&s->records, &present, NULL, run, err) : barn_gather_blank(&s->records, err)))
            return false;
    }
    put_within(out, &s->records.column);
    return true;
}

/* Reads rows of the table before the stage `first`, which are part of `partition`, adding levels to `out`. */
static bool read_stages(reader *r, slot *s, size_t first, h5_span partition, h5_span span, bool offsets_only,
                        barn_column *out, barn_error *err) {
    if (first == s->stage_count) return read_table(r, s, span, offsets_only, out, err);
    h5_lists *lists = s->stages[first].lists;
    if (!h5_lists_read(lists, &r->io, partition, span, err)) return false;
    bool is_record = s->stages[first].is_record;
    barn_column items = {.type = out->type, .rows = lists->items.count};
    if (barn_join_is_shuffled(lists->join.join) ? !read_unsorted(r, s, first, &items, err)
                                                : !read_stages(r, s, first + 1, h5_lists_partition(lists, partition),
                                                               lists->items, offsets_only && !is_record, &items, err))
        return false;
    if (is_record) return take_records(s, lists, &items, out, err);
    out->offsets[out->depth++] = lists->offsets.data;
    put_within(out, &items);
    return true;
}

static bool read_slot(barn_reader *base, size_t index, const barn_rows *rows, barn_column *out, barn_error *err) {
    reader *r = (reader *)base;
    slot *s = &r->slots[index];
    h5_span span = {r->partition.first + rows->first, rows->count};
    *out = (barn_column){.type = h5_column_type(s->column), .rows = rows->count};
    return read_stages(r, s, 0, r->partition, span, rows->offsets_only, out, err);
}

static bool list_slot(reader *r, const slot *s, h5_span span, barn_buffer *ranges, barn_error *err) {
    for (const stage *at = s->stages; at < s->stages + s->stage_count; at++) {
        if (barn_join_is_shuffled(at->lists->join.join)) return true;
        if (!h5_lists_locate(at->lists, &r->io, &span, err)) return false;
    }
    for (int i = 0; i < s->column->list_count; i++)
        if (!h5_lists_locate(s->lists[i], &r->io, &span, err)) return false;
    return h5_list_ranges(r->io.file, s->rows->dataset, span.first, span.count, ranges, err) &&
           (!s->valid.dataset || h5_list_ranges(r->io.file, s->valid.dataset, span.first, span.count, ranges, err));
}

static bool list_ranges(void *context, uint64_t partition, barn_buffer *ranges, barn_error *err) {
    reader *r = context;
    for (size_t i = 0; i < r->slot_count; i++)
        if (!list_slot(r, &r->slots[i], h5_source_partition(r->source, partition), ranges, err)) return false;
    return true;
}

static bool seek(barn_reader *base, uint64_t index, barn_partition *partition, barn_error *err) {
    reader *r = (reader *)base;
    r->partition = h5_source_partition(r->source, index);
    *partition = (barn_partition){true, r->partition.count, (int64_t)r->partition.first};
    for (size_t i = 0; i < r->slot_count; i++)
        for (size_t k = 0; k < r->slots[i].stage_count; k++) r->slots[i].stages[k].lists->join_sought = false;
    return barn_fetch_seek(r->io.fetch, index, err);
}

static void free_reader(barn_reader *base) {
    reader *r = (reader *)base;
    for (slot *s = r->slots; s < r->slots + r->slot_count; s++) {
        h5_cursor_clear(&s->valid);
        for (int i = 0; i < BARN_MAX_DEPTH; i++) barn_buffer_clear(&s->axes[i]);
        barn_buffer_clear(&s->spans);
        barn_buffer_clear(&s->values);
        barn_buffer_clear(&s->unscaled);
        barn_buffer_clear(&s->present);
        barn_gather_clear(&s->records);
        for (size_t i = 0; i < s->stage_count; i++) barn_gather_clear(&s->stages[i].sorted);
        g_free(s->stages);
    }
    g_free(r->slots);
    g_hash_table_unref(r->lists);
    g_hash_table_unref(r->cursors);
    h5_io_clear(&r->io);
    g_free(r);
}

static void free_lists(gpointer lists) {
    h5_lists_clear(lists);
    g_free(lists);
}

static void free_cursor(gpointer cursor) {
    h5_cursor_clear(cursor);
    g_free(cursor);
}

/* The zeroed or used struct for `what` below the level `above`. */
static void *share(GHashTable *table, const h5_lists *above, const void *what, size_t size) {
    g_autoptr(GBytes) key = g_bytes_new((const void *[]){above, what}, 2 * sizeof(void *));
    void *shared = g_hash_table_lookup(table, key);
    if (!shared) g_hash_table_insert(table, g_bytes_ref(key), shared = g_malloc0(size));
    return shared;
}

static bool add_stages(reader *r, slot *s, const h5_tie *tie, barn_error *err) {
    if (tie->above && !add_stages(r, s, tie->above, err)) return false;
    uint64_t start = barn_now_ns();
    if (!barn_join_prepare(tie->join, err)) return false;
    r->base.cost.join_ns += barn_now_ns() - start;
    h5_lists *lists = share(r->lists, NULL, tie->join, sizeof(h5_lists));
    if (!lists->join.join)
        lists->join = (barn_join_cursor){.join = tie->join,
                                         .events = h5_ids_reader_new(tie->join->events, &r->io),
                                         .particles = h5_ids_reader_new(tie->join->particles, &r->io)};
    s->stages = g_renew(stage, s->stages, s->stage_count + 1);
    s->stages[s->stage_count++] = (stage){.lists = lists, .is_record = tie->is_record};
    return true;
}

static bool set_up(reader *r, slot *s, const h5_field *field, barn_error *err) {
    s->column = field->column;
    if (field->tie && !add_stages(r, s, field->tie, err)) return false;
    h5_lists *above = s->stage_count ? s->stages[s->stage_count - 1].lists : NULL;
    for (int i = 0; i < s->column->list_count; i++) {
        above = s->lists[i] = share(r->lists, above, s->column->ends[i], sizeof(h5_lists));
        above->ends.dataset = s->column->ends[i]->dataset;
    }
    s->rows = share(r->cursors, above, s->column->values.dataset, sizeof(h5_cursor));
    s->rows->dataset = s->column->values.dataset;
    s->valid.dataset = s->column->valid;
    return h5_load_chunks(r->io.file, s->rows->dataset, err);
}

barn_reader *h5_reader_new(barn_source *base, const size_t *columns, size_t count, barn_error *err) {
    static const barn_reader_ops ops = {.seek = seek, .read = read_slot, .free = free_reader};
    reader *r = g_new(reader, 1);
    *r = (reader){
        .base.ops = &ops,
        .source = (h5_source *)base,
        .slots = g_new0(slot, count + 1),
        .slot_count = count,
        .lists = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, free_lists),
        .cursors = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, free_cursor)};
    h5_io_init(&r->io, r->source->file->container, base->info.partitions, list_ranges, r, &r->base.cost);
    r->io.cursors = count;
    for (size_t i = 0; i < count; i++) {
        if (set_up(r, &r->slots[i], &r->source->fields[columns[i]], err)) continue;
        free_reader(&r->base);
        return NULL;
    }
    return &r->base;
}
