/* unique.c - see unique.h. The columns are those of the events, and a nominal mask if they have none. */
#include "source/unique.h"
#include "column/masks.h"
#include "source/disk_columns.h"
#include "source/identity.h"
#include "source/wrap.h"

typedef struct {
    barn_source base;
    barn_arena arena;
    barn_source *events;
    barn_repeats_box *box;
    size_t position;
} unique_source;

typedef struct {
    size_t event_slot; /* or SIZE_MAX for the added mask */
    barn_buffer mask;
} slot;

typedef struct {
    barn_reader base;
    barn_inner events;
    barn_repeats *repeats; /* once a mask is read */
    size_t slot_count;
    slot slots[];
} unique_reader;

static bool seek(barn_reader *base, uint64_t index, barn_partition *partition, barn_error *err) {
    barn_inner *events = &((unique_reader *)base)->events;
    if (!barn_inner_seek(events, index, err)) return false;
    *partition = events->reader->partition;
    return true;
}

/* `start` gets the place of the partition's first row among the bits. */
static const uint8_t *find_bits(unique_reader *r, uint64_t *start, barn_error *err) {
    const unique_source *source = (unique_source *)r->base.source;
    if (!r->repeats && !(r->repeats = barn_repeats_box_get(source->box, source->position))) {
        barn_fail(err, BARN_ERROR_USAGE, "its duplicates are known only in a run");
        return NULL;
    }
    const uint8_t *bits =
        barn_repeats_find(r->repeats, &source->events->info, r->events.partition, r->base.partition.rows, start);
    if (!bits) barn_fail(err, BARN_ERROR_FAILED, "it has changed since its duplicates were found; open it again");
    return bits;
}

static bool read_slot(barn_reader *base, size_t index, const barn_rows *rows, barn_column *out, barn_error *err) {
    unique_reader *r = (unique_reader *)base;
    slot *s = &r->slots[index];
    barn_column own = {0};
    if (s->event_slot != SIZE_MAX && !barn_inner_read(&r->events, s->event_slot, rows, &own, err)) return false;
    *out = own;
    if (!barn_is_mask(&base->source->info.schema.fields[base->columns[index]])) return true;
    uint64_t start = 0;
    const uint8_t *repeats = find_bits(r, &start, err), *passes = own.values;
    if (!repeats || !barn_buffer_resize(&s->mask, rows->count, 1, err)) return false;
    uint8_t *mask = s->mask.data;
    for (uint64_t i = 0, row = start + rows->first; i < rows->count; i++, row++)
        mask[i] = !(repeats[row / 8] >> row % 8 & 1) && (!passes || passes[i]);
    *out = (barn_column){.type = BARN_BOOL, .rows = rows->count, .values = mask};
    return true;
}

static bool read_entries(barn_reader *base, const barn_rows *rows, int64_t *entries, barn_error *err) {
    return barn_reader_entries(((unique_reader *)base)->events.reader, rows, entries, err);
}

static void free_reader(barn_reader *base) {
    unique_reader *r = (unique_reader *)base;
    barn_inner_close(&r->events);
    barn_repeats_unref(r->repeats);
    for (size_t i = 0; i < r->slot_count; i++) barn_buffer_clear(&r->slots[i].mask);
    g_free(r);
}

static barn_reader *new_reader(barn_source *base, const size_t *columns, size_t count, barn_error *err) {
    static const barn_reader_ops ops = {.seek = seek, .read = read_slot, .entries = read_entries, .free = free_reader};
    barn_source *events = ((unique_source *)base)->events;
    unique_reader *r = g_malloc0(sizeof *r + count * sizeof(slot));
    r->base.ops = &ops;
    r->slot_count = count;
    g_autofree size_t *own = g_new(size_t, count + 1);
    size_t own_count = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_own = columns[i] < events->info.schema.count;
        r->slots[i].event_slot = is_own ? own_count : SIZE_MAX;
        if (is_own) own[own_count++] = columns[i];
    }
    if (barn_inner_open(&r->events, events, own, own_count, &r->base.cost, err)) return &r->base;
    free_reader(&r->base);
    return NULL;
}

static void close_source(barn_source *base) {
    unique_source *source = (unique_source *)base;
    barn_source_close(source->events);
    barn_repeats_box_unref(source->box);
    barn_arena_clear(&source->arena);
    g_free(source);
}

/* The other inputs matter only through the duplicates. */
static bool add_key(const barn_source *base, GString *parts) {
    const unique_source *source = (const unique_source *)base;
    g_autoptr(barn_repeats) repeats = barn_repeats_box_get(source->box, source->position);
    if (!repeats) return false;
    barn_key_add_text(parts, "unique");
    barn_key_add_bytes(parts, repeats->packed.data, repeats->packed.size);
    return barn_source_add_key(source->events, parts);
}

barn_source *barn_source_unique(barn_source *events, barn_repeats_box *box, size_t position, const char *how) {
    static const barn_source_ops ops = {.new_reader = new_reader, .close = close_source, .add_key = add_key};
    unique_source *source = g_new(unique_source, 1);
    *source = (unique_source){.base = barn_source_around(events, &ops),
                              .events = barn_source_ref(events),
                              .box = barn_repeats_box_ref(box),
                              .position = position};
    barn_schema *schema = &source->base.info.schema;
    if (barn_mask_find(*schema, NULL) == SIZE_MAX) {
        barn_field *fields = barn_arena_new(&source->arena, barn_field, schema->count + 1);
        for (size_t i = 0; i < schema->count; i++) fields[i] = schema->fields[i];
        fields[schema->count++] = (barn_field){.name = BARN_MASK, .type = BARN_BOOL, .alias = true};
        schema->fields = fields;
    }
    barn_identity_add_source(&source->base.info, &(barn_source_info){.identity = "unique"}, how, &source->arena);
    return &source->base;
}
