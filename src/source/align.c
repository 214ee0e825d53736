/* align.c - see align.h. */
#include "source/align.h"
#include "column/gather.h"
#include "source/columns.h"

/* Reading rows that are further apart than this separately skips the chunks between them. */
enum { FAR_APART = 1 << 14 };

/* The way to one part's columns. */
typedef struct {
    size_t column_count;
    barn_align_pointer pointer; /* its target is entered while `inner` is open */
    barn_align_target target;
    barn_inner inner;
    uint64_t start; /* of the partition that `inner` is on */
} route;

typedef struct {
    size_t part, inner_slot;
    barn_gather gathered;
    barn_buffer widened;
} slot;

struct barn_aligner {
    const barn_align_ops *ops;
    barn_reader *outer;
    route *routes; /* by part */
    slot *slots;
    size_t route_count, slot_count;
    barn_buffer counted, picked, wanted; /* int64_t, for the batch at hand */
};

barn_aligner *barn_aligner_new(const barn_align_ops *ops, barn_reader *outer, const size_t *parts, size_t slots) {
    barn_aligner *a = g_new(barn_aligner, 1);
    *a = (barn_aligner){ops, outer, .slots = g_new0(slot, slots), .slot_count = slots};
    for (size_t i = 0; i < slots; i++)
        if (parts[i] != SIZE_MAX) a->route_count = MAX(a->route_count, parts[i] + 1);
    a->routes = g_new0(route, a->route_count + 1);
    for (size_t i = 0; i < slots; i++) {
        a->slots[i].part = parts[i];
        if (parts[i] != SIZE_MAX) a->slots[i].inner_slot = a->routes[parts[i]].column_count++;
    }
    return a;
}

static void leave_target(barn_aligner *a, route *r) {
    barn_inner_close(&r->inner);
    if (r->target.source && a->ops->leave) a->ops->leave(a->outer, r->pointer.target);
    r->target.source = NULL;
}

void barn_aligner_free(barn_aligner *a) {
    if (!a) return;
    for (size_t i = 0; i < a->route_count; i++) leave_target(a, &a->routes[i]);
    for (size_t i = 0; i < a->slot_count; i++) {
        barn_gather_clear(&a->slots[i].gathered);
        barn_buffer_clear(&a->slots[i].widened);
    }
    barn_buffer_clear(&a->counted);
    barn_buffer_clear(&a->picked);
    barn_buffer_clear(&a->wanted);
    g_free(a->routes);
    g_free(a->slots);
    g_free(a);
}

/* Takes the part's pointer for the current partition, and opens its columns unless the target is the same. */
static bool follow_pointer(barn_aligner *a, size_t part, barn_error *err) {
    route *r = &a->routes[part];
    barn_align_pointer pointer = a->ops->pointer(a->outer, part);
    if (!r->inner.reader || r->pointer.target != pointer.target) leave_target(a, r);
    r->pointer = pointer;
    if (r->inner.reader) return true;
    barn_align_target target = {0};
    if (!a->ops->enter(a->outer, pointer.target, &target, err)) return false;
    r->target = target;
    g_autofree size_t *columns = g_new(size_t, r->column_count);
    for (size_t i = 0, done = 0; i < a->slot_count; i++) {
        if (a->slots[i].part != part) continue;
        columns[done] = done ? columns[done - 1] + 1 : a->outer->columns[i];
        if (!a->ops->find(a->outer, a->outer->columns[i], target.source, &columns[done++], err)) return false;
    }
    return barn_inner_open(&r->inner, target.source, columns, r->column_count, &a->outer->cost, err);
}

/* Moves a part's reader to the partition that holds `row`. */
static bool seek_row(route *r, uint64_t row, barn_error *err) {
    const barn_buffer *starts = r->target.starts;
    uint64_t partition = starts ? barn_starts_find(starts, row) : r->pointer.partition;
    if (!barn_inner_seek(&r->inner, partition, err)) return false;
    r->start = starts ? ((const uint64_t *)starts->data)[partition] : (uint64_t)r->inner.reader->partition.first_row;
    return true;
}

static bool read_inner(route *r, slot *s, const barn_rows *rows, barn_type type, barn_column *out, barn_error *err) {
    if (!barn_inner_read(&r->inner, s->inner_slot, rows, out, err)) return false;
    if (r->target.keeps_unsigned && out->type == BARN_I8 && type == BARN_U8) out->type = type;
    if (!rows->offsets_only) return barn_column_widen(out, type, &s->widened, err);
    out->type = type;
    return true;
}

/* Gathers the events from number *done of the batch on, as far as one read of the target gives them. */
static bool gather_run(barn_aligner *a, slot *s, const barn_rows *batch, const int64_t *rows, size_t *done,
                       size_t *wanted_done, barn_error *err) {
    route *r = &a->routes[s->part];
    if (!seek_row(r, rows[*done], err)) return false;
    int64_t *picked = a->picked.data, *wanted = a->wanted.data;
    int64_t first = rows[*done], end = (int64_t)(r->start + r->inner.reader->partition.rows);
    int64_t widest_gap = r->target.starts ? INT64_MAX : FAR_APART;
    size_t count = 1, wanted_count = 0;
    for (picked[0] = 0; *done + count < batch->count; count++) {
        int64_t row = rows[*done + count], gap = row - rows[*done + count - 1];
        if (row >= end || gap <= 0 || gap > widest_gap) break;
        picked[count] = row - first;
    }
    for (; batch->wanted && *wanted_done < batch->wanted_count && (size_t)batch->wanted[*wanted_done] < *done + count;
         ++*wanted_done)
        wanted[wanted_count++] = rows[batch->wanted[*wanted_done]] - first;
    barn_rows run = {first - r->start, picked[count - 1] + 1, batch->wanted ? wanted : picked,
                     batch->wanted ? wanted_count : count, false};
    *done += count;
    barn_column column;
    return read_inner(r, s, &run, s->gathered.column.type, &column, err) &&
           barn_gather_rows(&s->gathered, &column, picked, count, err);
}

/* The target's row for each event of the batch. */
static const int64_t *list_rows(barn_aligner *a, size_t part, const barn_rows *batch, barn_error *err) {
    const barn_align_pointer *pointer = &a->routes[part].pointer;
    if (!pointer->consecutive) {
        const int64_t *all = a->ops->rows(a->outer, part, err);
        return all ? all + batch->first : NULL;
    }
    if (!barn_buffer_resize(&a->counted, batch->count, sizeof(int64_t), err)) return NULL;
    int64_t *rows = a->counted.data;
    for (size_t i = 0; i < batch->count; i++) rows[i] = (int64_t)(pointer->first + batch->first + i);
    return rows;
}

bool barn_aligner_read(barn_aligner *a, size_t index, const barn_rows *rows, barn_column *out, barn_error *err) {
    slot *s = &a->slots[index];
    g_assert(s->part < a->route_count);
    route *r = &a->routes[s->part];
    const barn_field *field = &a->outer->source->info.schema.fields[a->outer->columns[index]];
    if (!follow_pointer(a, s->part, err)) return false;
    /* A batch that spans two partitions of the target is copied for every slot, so no seek spoils a column in use. */
    if (r->pointer.consecutive) {
        barn_rows same = *rows;
        if (!seek_row(r, r->pointer.first + rows->first, err)) return false;
        same.first += r->pointer.first - r->start;
        if (same.first + same.count <= r->inner.reader->partition.rows)
            return read_inner(r, s, &same, field->type, out, err);
    }
    const int64_t *list = list_rows(a, s->part, rows, err);
    if (!list || !barn_buffer_resize(&a->picked, rows->count, sizeof(int64_t), err) ||
        !barn_buffer_resize(&a->wanted, rows->count, sizeof(int64_t), err) ||
        !barn_gather_start(&s->gathered, field->type, field->depth, err))
        return false;
    for (size_t done = 0, wanted_done = 0; done < rows->count;)
        if (!gather_run(a, s, rows, list, &done, &wanted_done, err)) return false;
    *out = s->gathered.column;
    return true;
}
