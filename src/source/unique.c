/* unique.c - see unique.h. The columns are those of the events, and a nominal mask if they have none. */
#include "source/unique.h"
#include "column/masks.h"
#include "source/identity.h"
#include "source/wrap.h"

struct barn_repeats_box {
    pthread_mutex_t lock;
    barn_repeats *repeats;
};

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

barn_repeats *barn_repeats_new(void) {
    barn_repeats *repeats = g_atomic_rc_box_new0(barn_repeats);
    repeats->firsts = g_array_new(false, true, sizeof(uint64_t));
    repeats->identities = g_ptr_array_new_with_free_func(g_free);
    return repeats;
}

static void clear_repeats(void *memory) {
    barn_repeats *repeats = memory;
    barn_buffer_clear(&repeats->repeats);
    barn_buffer_clear(&repeats->starts);
    g_array_unref(repeats->firsts);
    g_ptr_array_unref(repeats->identities);
}

void barn_repeats_unref(barn_repeats *repeats) {
    if (repeats) g_atomic_rc_box_release_full(repeats, clear_repeats);
}

barn_repeats_box *barn_repeats_box_new(void) {
    barn_repeats_box *box = g_atomic_rc_box_new0(barn_repeats_box);
    pthread_mutex_init(&box->lock, NULL);
    return box;
}

static void clear_box(void *memory) {
    barn_repeats_box *box = memory;
    barn_repeats_unref(box->repeats);
    pthread_mutex_destroy(&box->lock);
}

void barn_repeats_box_unref(barn_repeats_box *box) { g_atomic_rc_box_release_full(box, clear_box); }

barn_repeats *barn_repeats_box_get(barn_repeats_box *box) {
    pthread_mutex_lock(&box->lock);
    barn_repeats *repeats = box->repeats ? g_atomic_rc_box_acquire(box->repeats) : NULL;
    pthread_mutex_unlock(&box->lock);
    return repeats;
}

void barn_repeats_box_take(barn_repeats_box *box, barn_repeats *repeats) {
    pthread_mutex_lock(&box->lock);
    barn_repeats_unref(box->repeats);
    box->repeats = repeats;
    pthread_mutex_unlock(&box->lock);
}

static bool seek(barn_reader *base, uint64_t index, barn_partition *partition, barn_error *err) {
    barn_inner *events = &((unique_reader *)base)->events;
    if (!barn_inner_seek(events, index, err)) return false;
    *partition = events->reader->partition;
    return true;
}

/* The number that the partition's first row has among all inputs. */
static bool find_start(unique_reader *r, uint64_t *start, barn_error *err) {
    const unique_source *source = (unique_source *)r->base.source;
    if (!r->repeats) r->repeats = barn_repeats_box_get(source->box);
    if (!r->repeats || source->position >= r->repeats->identities->len)
        return barn_fail(err, BARN_ERROR_USAGE, "its duplicates are known only in a run");
    g_autofree char *identity = barn_identity_exact(&source->events->info);
    const uint64_t *starts = r->repeats->starts.data;
    uint64_t place = g_array_index(r->repeats->firsts, uint64_t, source->position) + r->events.partition;
    if (g_strcmp0(identity, r->repeats->identities->pdata[source->position]) != 0 ||
        place + 1 >= r->repeats->starts.size / sizeof *starts ||
        starts[place + 1] - starts[place] != r->base.partition.rows)
        return barn_fail(err, BARN_ERROR_FAILED, "it has changed since its duplicates were found; open it again");
    *start = starts[place];
    return true;
}

static bool read_slot(barn_reader *base, size_t index, const barn_rows *rows, barn_column *out, barn_error *err) {
    unique_reader *r = (unique_reader *)base;
    slot *s = &r->slots[index];
    barn_column own = {0};
    if (s->event_slot != SIZE_MAX && !barn_inner_read(&r->events, s->event_slot, rows, &own, err)) return false;
    *out = own;
    if (!barn_is_mask(&base->source->info.schema.fields[base->columns[index]])) return true;
    uint64_t start = 0;
    if (!find_start(r, &start, err) || !barn_buffer_resize(&s->mask, rows->count, 1, err)) return false;
    const uint8_t *repeats = r->repeats->repeats.data, *passes = own.values;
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

barn_source *barn_source_unique(barn_source *events, barn_repeats_box *box, size_t position, const char *how) {
    static const barn_source_ops ops = {.new_reader = new_reader, .close = close_source};
    unique_source *source = g_new(unique_source, 1);
    *source = (unique_source){.base = barn_source_around(events, &ops),
                              .events = barn_source_ref(events),
                              .box = g_atomic_rc_box_acquire(box),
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
