/* keyed_friend.c - a friend by key: see friend.h. The keys of a batch are looked up once, for all its columns. */
#include "column/gather.h"
#include "source/disk_columns.h"
#include "source/identity.h"
#include "source/lookup.h"
#include "source/wrap.h"

typedef struct {
    barn_source base;
    barn_arena arena;
    barn_source *events;
    barn_lookup *lookup;
    barn_key_columns key; /* in `events` */
    size_t *theirs;
} keyed_source;

typedef struct {
    size_t event_slot; /* or SIZE_MAX for a column of the friend */
    barn_gather gathered;
} slot;

typedef struct {
    barn_reader base;
    barn_inner events; /* its first slots are the key's columns, which the analysis shares */
    /* Of the batch at hand. */
    uint64_t first, count;
    bool has_keys, has_rows;
    barn_column key_columns[BARN_MAX_KEY_WIDTH];
    barn_buffer keys, rows, matched;
    size_t slot_count;
    slot slots[];
} keyed_reader;

static bool seek(barn_reader *base, uint64_t index, barn_partition *partition, barn_error *err) {
    keyed_reader *r = (keyed_reader *)base;
    r->count = 0;
    if (!barn_inner_seek(&r->events, index, err)) return false;
    *partition = r->events.reader->partition;
    return true;
}

static bool read_key_columns(keyed_reader *r, barn_error *err) {
    size_t width = ((keyed_source *)r->base.source)->key.width;
    barn_rows all = {.first = r->first, .count = r->count};
    for (size_t i = 0; i < width && !r->has_keys; i++)
        if (!barn_inner_read(&r->events, i, &all, &r->key_columns[i], err)) return false;
    return r->has_keys = true;
}

static bool match(keyed_reader *r, barn_error *err) {
    const keyed_source *source = (keyed_source *)r->base.source;
    if (r->has_rows) return true;
    if (!read_key_columns(r, err)) return false;
    r->keys.size = 0;
    uint64_t start = barn_now_ns();
    if (!barn_row_keys_append(r->events.reader, r->key_columns, source->key.width, &r->keys, err) ||
        !barn_buffer_resize(&r->rows, r->count, sizeof(int64_t), err) ||
        !barn_lookup_find(source->lookup, r->keys.data, r->count, r->rows.data, err) ||
        !barn_buffer_resize(&r->matched, r->count, 1, err))
        return false;
    const int64_t *rows = r->rows.data;
    uint8_t *matched = r->matched.data;
    for (size_t i = 0, count = r->count; i < count; i++) matched[i] = rows[i] > 0;
    r->base.cost.join_ns += barn_now_ns() - start;
    return r->has_rows = true;
}

static bool read_slot(barn_reader *base, size_t index, const barn_rows *rows, barn_column *out, barn_error *err) {
    keyed_reader *r = (keyed_reader *)base;
    const keyed_source *source = (keyed_source *)base->source;
    slot *s = &r->slots[index];
    if (r->first != rows->first || r->count != rows->count) r->has_keys = r->has_rows = false;
    r->first = rows->first;
    r->count = rows->count;
    if (s->event_slot < source->key.width) {
        if (!read_key_columns(r, err)) return false;
        *out = r->key_columns[s->event_slot];
        return true;
    }
    if (s->event_slot != SIZE_MAX) return barn_inner_read(&r->events, s->event_slot, rows, out, err);
    barn_column all;
    if (!match(r, err) || !barn_lookup_column(source->lookup, source->theirs[base->columns[index]], &all, err) ||
        !barn_gather_start(&s->gathered, all.type, all.depth, err) ||
        !barn_gather_rows(&s->gathered, &all, r->rows.data, rows->count, err))
        return false;
    *out = s->gathered.column;
    if (out->depth == 0 && !out->valid && memchr(r->matched.data, 0, rows->count)) out->valid = r->matched.data;
    return true;
}

static bool read_entries(barn_reader *base, const barn_rows *rows, int64_t *entries, barn_error *err) {
    return barn_reader_entries(((keyed_reader *)base)->events.reader, rows, entries, err);
}

static void free_reader(barn_reader *base) {
    keyed_reader *r = (keyed_reader *)base;
    barn_inner_close(&r->events);
    barn_buffer_clear(&r->keys);
    barn_buffer_clear(&r->rows);
    barn_buffer_clear(&r->matched);
    for (size_t i = 0; i < r->slot_count; i++) barn_gather_clear(&r->slots[i].gathered);
    g_free(r);
}

static barn_reader *new_reader(barn_source *base, const size_t *columns, size_t count, barn_error *err) {
    static const barn_reader_ops ops = {.seek = seek, .read = read_slot, .entries = read_entries, .free = free_reader};
    const keyed_source *source = (keyed_source *)base;
    keyed_reader *r = g_malloc0(sizeof *r + count * sizeof(slot));
    r->base.ops = &ops;
    r->slot_count = count;
    g_autoptr(GArray) own = g_array_new(false, false, sizeof(size_t));
    g_array_append_vals(own, source->key.columns, source->key.width);
    for (size_t i = 0; i < count; i++) {
        r->slots[i].event_slot = SIZE_MAX;
        if (source->theirs[columns[i]] != SIZE_MAX) continue;
        size_t place = 0;
        while (place < source->key.width && source->key.columns[place] != columns[i]) place++;
        r->slots[i].event_slot = place < source->key.width ? place : own->len;
        if (place == source->key.width) g_array_append_val(own, columns[i]);
    }
    if (barn_inner_open(&r->events, source->events, (const void *)own->data, own->len, &r->base.cost, err))
        return &r->base;
    free_reader(&r->base);
    return NULL;
}

static void close_source(barn_source *base) {
    keyed_source *source = (keyed_source *)base;
    barn_source_close(source->events);
    barn_lookup_unref(source->lookup);
    barn_arena_clear(&source->arena);
    g_free(source);
}

static bool add_key(const barn_source *base, GString *parts) {
    const keyed_source *source = (const keyed_source *)base;
    barn_key_add_text(parts, base->info.identity);
    return barn_source_add_key(source->events, parts) && barn_lookup_add_key(source->lookup, parts);
}

barn_source *barn_source_befriend_by_key(barn_source *events, barn_lookup *lookup, const char *name, barn_error *err) {
    static const barn_source_ops ops = {.new_reader = new_reader, .close = close_source, .add_key = add_key};
    keyed_source *source = g_new(keyed_source, 1);
    *source = (keyed_source){
        .base = barn_source_around(events, &ops), .events = barn_source_ref(events), .lookup = barn_lookup_ref(lookup)};
    g_autoptr(barn_source) base = &source->base;
    const barn_source_info *other = barn_lookup_describe(lookup);
    const char *key = barn_lookup_key_names(lookup);
    if (!barn_key_columns_find(events, key, &source->key, err)) return NULL;
    if (events->info.partitions < 0) {
        barn_fail(err, BARN_ERROR_USAGE, "'%s' can be read only once; to give it a friend, save it to a plain file",
                  events->info.url);
        return NULL;
    }
    source->theirs = barn_friend_join_schemas(&base->info, other, name, barn_lookup_key(lookup), &source->arena, err);
    if (!source->theirs) return NULL;
    barn_field *fields = (barn_field *)base->info.schema.fields;
    for (size_t i = 0; i < base->info.schema.count; i++)
        fields[i].nullable |= source->theirs[i] != SIZE_MAX && fields[i].depth == 0;
    barn_identity_add_source(&base->info, other, barn_arena_printf(&source->arena, "%s by %s", name ? name : "", key),
                             &source->arena);
    return g_steal_pointer(&base);
}
