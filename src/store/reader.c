/* reader.c - reads a collection's columns by following its pointers. Consecutive rows pass through without a copy. */
#include "column/gather.h"
#include "source/columns.h"
#include "store/collection.h"

/* In a store file, rows further apart than this are read separately, which skips the chunks between them. */
enum { FAR_APART = 1 << 14 };

/* The way to one component's columns. */
typedef struct {
    GArray *columns; /* size_t: of the collection's schema, in the order of the inner reader's slots */
    store_target *target;
    barn_reader *inner;
    int64_t partition; /* that `inner` is on, or -1 */
    uint64_t start;    /* of that partition */
    barn_read_cost counted;
} lane;

typedef struct {
    size_t component, inner;
    barn_gather gathered;
    barn_buffer widened;
} slot;

typedef struct {
    barn_reader base;
    store_source *source;
    const store_header *header;
    size_t segment;
    lane *lanes;
    slot *slots;
    size_t slot_count;
    barn_buffer *lists; /* for each channel: its rows in this segment, or nothing yet */
    barn_buffer coded, picked, wanted;
} follower;

bool store_find_column(const barn_source *source, const char *name, size_t guess, size_t *column, barn_error *err) {
    const barn_schema *schema = &source->info.schema;
    *column = guess;
    return (guess < schema->count && g_str_equal(schema->fields[guess].name, name)) ||
           barn_source_find(source, name, column, err);
}

bool store_widen(barn_column *column, barn_type wide, barn_buffer *storage, barn_error *err) {
    if (column->type == wide) return true;
    barn_type both;
    if (!barn_type_widen(column->type, wide, &both) || both != wide)
        return barn_fail(err, BARN_ERROR_FORMAT, "it is %s, where %s was expected", barn_type_name(column->type),
                         barn_type_name(wide));
    size_t begin, end;
    barn_column_span(column, column->depth, &begin, &end);
    storage->size = 0;
    if (!barn_buffer_resize(storage, end, barn_type_size(wide), err) ||
        !barn_values_widen((const char *)column->values + begin * barn_type_size(column->type), column->type,
                           end - begin, (char *)storage->data + begin * barn_type_size(wide), wide, err))
        return false;
    column->type = wide;
    column->values = storage->data;
    return true;
}

const int64_t *store_reader_rows(barn_reader *reader, size_t channel, barn_error *err) {
    follower *r = (follower *)reader;
    const store_pointer *pointers = store_pointers_at(r->header, r->segment);
    const store_rowlist *list = &pointers[channel].rows;
    for (channel = 0; memcmp(&pointers[channel].rows, list, sizeof *list) != 0;) channel++;
    barn_buffer *rows = &r->lists[channel];
    if (rows->size) return rows->data;
    size_t count = store_segment_at(r->header, r->segment).events;
    bool ok = (!list->size || h5_file_read_bytes(r->source->collection->first_file, STORE_POINTER_TABLE,
                                                 STORE_BYTES_COLUMN, list->offset, list->size, &r->coded, err)) &&
              barn_buffer_resize(rows, count, sizeof(int64_t), err) &&
              store_rowlist_decode(list, r->coded.data, count, rows->data, err);
    if (!ok) rows->size = 0;
    return ok ? rows->data : NULL;
}

static void count_cost(follower *r, lane *l) {
    barn_read_cost now = barn_reader_cost(l->inner), *total = &r->base.cost;
    total->read_ns += now.read_ns - l->counted.read_ns;
    total->read_bytes += now.read_bytes - l->counted.read_bytes;
    total->requests += now.requests - l->counted.requests;
    total->decompress_ns += now.decompress_ns - l->counted.decompress_ns;
    total->decompressed_bytes += now.decompressed_bytes - l->counted.decompressed_bytes;
    total->join_ns += now.join_ns - l->counted.join_ns;
    l->counted = now;
}

static void leave_file(lane *l) {
    barn_reader_free(l->inner);
    store_target_release(l->target);
    *l = (lane){.columns = l->columns, .partition = -1};
}

static bool enter_file(follower *r, lane *l, uint64_t file, barn_error *err) {
    if (l->inner && l->target == &r->source->targets[file]) return true;
    leave_file(l);
    if (!(l->target = store_target_acquire(r->source, file, err))) return false;
    const barn_source *source = l->target->source;
    g_autofree size_t *columns = g_new(size_t, l->columns->len);
    for (guint i = 0; i < l->columns->len; i++) {
        size_t own = g_array_index(l->columns, size_t, i);
        const char *name = g_array_index(r->header->columns, store_column, own).stored_as;
        if (!store_find_column(source, name, i ? columns[i - 1] + 1 : own, &columns[i], err)) return false;
        if (source->info.schema.fields[columns[i]].depth != store_schema(r->header).fields[own].depth)
            return barn_fail(err, BARN_ERROR_FORMAT, "%s: '%s' has another shape than the collection says",
                             source->info.url, name);
    }
    return (l->inner = barn_reader_new(l->target->source, columns, l->columns->len, err)) != NULL;
}

/* Moves a component's reader to the partition that holds `row`. */
static bool seek_row(follower *r, size_t component, uint64_t row, barn_error *err) {
    lane *l = &r->lanes[component];
    const uint64_t *starts = l->target->starts.data;
    int64_t index = 0;
    if (starts) {
        for (int64_t past = (int64_t)(l->target->starts.size / sizeof *starts) - 1; past - index > 1;) {
            int64_t middle = index + (past - index) / 2;
            *(starts[middle] <= row ? &index : &past) = middle;
        }
    } else {
        index = ((uint32_t *)r->source->places.data)[r->segment * (r->header->components->len + 1) + 1 + component];
    }
    if (index == l->partition) return true;
    barn_partition partition;
    l->partition = -1;
    if (!barn_reader_seek(l->inner, index, &partition, err)) return false;
    l->partition = index;
    l->start = starts ? starts[index] : (uint64_t)partition.first_row;
    return true;
}

static bool read_inner(follower *r, slot *s, const barn_rows *rows, barn_type type, barn_column *out, barn_error *err) {
    lane *l = &r->lanes[s->component];
    if (!barn_reader_read(l->inner, s->inner, rows, out, err)) return false;
    count_cost(r, l);
    /* A collection of version 1 lists an RNTuple's char as uint8, and keeps that type. */
    if (out->type == BARN_I8 && type == BARN_U8) out->type = type;
    if (!rows->offsets_only) return store_widen(out, type, &s->widened, err);
    out->type = type;
    return true;
}

/* Gathers the events from number *done of the batch on, as far as one read of the file gives them. */
static bool gather_run(follower *r, slot *s, const barn_rows *batch, const int64_t *rows, size_t *done,
                       size_t *wanted_done, barn_error *err) {
    const lane *l = &r->lanes[s->component];
    if (!seek_row(r, s->component, rows[*done], err)) return false;
    int64_t *picked = r->picked.data, *wanted = r->wanted.data;
    int64_t first = rows[*done], end = (int64_t)(l->start + l->inner->partition.rows);
    int64_t widest_gap = l->target->starts.data ? INT64_MAX : FAR_APART;
    size_t count = 1, wanted_count = 0;
    for (picked[0] = 0; *done + count < batch->count; count++) {
        int64_t row = rows[*done + count];
        if (row >= end || row - rows[*done + count - 1] > widest_gap) break;
        picked[count] = row - first;
    }
    for (; batch->wanted && *wanted_done < batch->wanted_count && (size_t)batch->wanted[*wanted_done] < *done + count;
         ++*wanted_done)
        wanted[wanted_count++] = rows[batch->wanted[*wanted_done]] - first;
    barn_rows run = {first - l->start, picked[count - 1] + 1, batch->wanted ? wanted : picked,
                     batch->wanted ? wanted_count : count, false};
    *done += count;
    barn_column column;
    return read_inner(r, s, &run, s->gathered.column.type, &column, err) &&
           barn_gather_rows(&s->gathered, &column, picked, count, err);
}

static bool read_slot(barn_reader *base, size_t index, const barn_rows *rows, barn_column *out, barn_error *err) {
    follower *r = (follower *)base;
    slot *s = &r->slots[index];
    lane *l = &r->lanes[s->component];
    const barn_field *field = &store_schema(r->header).fields[base->columns[index]];
    const store_pointer *pointer = &store_pointers_at(r->header, r->segment)[1 + s->component];
    if (!enter_file(r, l, pointer->file, err)) return false;
    if (pointer->rows.size == 0) {
        barn_rows same = *rows;
        if (!seek_row(r, s->component, pointer->rows.first + rows->first, err)) return false;
        same.first += pointer->rows.first - l->start;
        if (same.first + same.count <= l->inner->partition.rows) return read_inner(r, s, &same, field->type, out, err);
    }
    const int64_t *list = store_reader_rows(base, 1 + s->component, err);
    if (!list || !barn_buffer_resize(&r->picked, rows->count, sizeof(int64_t), err) ||
        !barn_buffer_resize(&r->wanted, rows->count, sizeof(int64_t), err) ||
        !barn_gather_start(&s->gathered, field->type, field->depth, err))
        return false;
    for (size_t done = 0, wanted_done = 0; done < rows->count;)
        if (!gather_run(r, s, rows, list + rows->first, &done, &wanted_done, err)) return false;
    *out = s->gathered.column;
    return true;
}

static bool read_entries(barn_reader *base, const barn_rows *rows, int64_t *entries, barn_error *err) {
    const int64_t *all = store_reader_rows(base, 0, err);
    return all && memcpy(entries, all + rows->first, rows->count * sizeof *entries);
}

static bool seek(barn_reader *base, uint64_t index, barn_partition *partition, barn_error *err G_GNUC_UNUSED) {
    follower *r = (follower *)base;
    r->segment = index;
    for (guint channel = 0; channel <= r->header->components->len; channel++) r->lists[channel].size = 0;
    store_segment segment = store_segment_at(r->header, index);
    *partition = (barn_partition){true, segment.events, (int64_t)segment.first};
    return true;
}

static void free_reader(barn_reader *base) {
    follower *r = (follower *)base;
    for (guint i = 0; i <= r->header->components->len; i++) {
        leave_file(&r->lanes[i]);
        if (r->lanes[i].columns) g_array_unref(r->lanes[i].columns);
        barn_buffer_clear(&r->lists[i]);
    }
    for (size_t i = 0; i < r->slot_count; i++) {
        barn_gather_clear(&r->slots[i].gathered);
        barn_buffer_clear(&r->slots[i].widened);
    }
    barn_buffer_clear(&r->coded);
    barn_buffer_clear(&r->picked);
    barn_buffer_clear(&r->wanted);
    g_free(r->lanes);
    g_free(r->slots);
    g_free(r->lists);
    g_free(r);
}

barn_reader *store_reader_new(barn_source *source, const size_t *columns, size_t count, barn_error *err G_GNUC_UNUSED) {
    static const barn_reader_ops ops = {.seek = seek, .read = read_slot, .entries = read_entries, .free = free_reader};
    const store_header *header = store_source_of(source)->collection->header;
    follower *r = g_new(follower, 1);
    *r = (follower){.base.ops = &ops,
                    .source = store_source_of(source),
                    .header = header,
                    .lanes = g_new0(lane, header->components->len + 1),
                    .slots = g_new0(slot, count),
                    .slot_count = count,
                    .lists = g_new0(barn_buffer, header->components->len + 1)};
    for (size_t i = 0; i < count; i++) {
        size_t component = g_array_index(header->columns, store_column, columns[i]).component;
        lane *l = &r->lanes[component];
        if (!l->columns) l->columns = g_array_new(false, false, sizeof(size_t));
        r->slots[i] = (slot){.component = component, .inner = l->columns->len};
        g_array_append_val(l->columns, columns[i]);
    }
    return &r->base;
}
