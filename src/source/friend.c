/* friend.c - see friend.h. The events' own columns pass through, and the friend is the one part of an aligner. */
#include "source/friend.h"
#include "source/align.h"
#include "source/identity.h"

typedef struct {
    barn_source base;
    barn_arena arena;
    barn_source *events, *other;
    barn_buffer event_starts, other_starts;
    size_t *theirs; /* for each column: its number in `other`, or SIZE_MAX for one of `events`, where it is the same */
} friend_source;

typedef struct {
    barn_reader base;
    barn_inner events;
    barn_aligner *aligner;
    size_t event_slots[]; /* for each slot: that of `events`, or SIZE_MAX */
} friend_reader;

static barn_align_pointer pointer_of(barn_reader *base, G_GNUC_UNUSED size_t part) {
    const uint64_t *starts = ((friend_source *)base->source)->event_starts.data;
    return (barn_align_pointer){.consecutive = true, .first = starts[((friend_reader *)base)->events.partition]};
}

static bool enter(barn_reader *base, G_GNUC_UNUSED uint64_t target, barn_align_target *out,
                  G_GNUC_UNUSED barn_error *err) {
    const friend_source *source = (friend_source *)base->source;
    *out = (barn_align_target){.source = source->other, .starts = &source->other_starts};
    return true;
}

static bool find(barn_reader *base, size_t column, G_GNUC_UNUSED const barn_source *target, size_t *found,
                 G_GNUC_UNUSED barn_error *err) {
    *found = ((friend_source *)base->source)->theirs[column];
    return true;
}

static bool seek(barn_reader *base, uint64_t index, barn_partition *partition, barn_error *err) {
    barn_inner *events = &((friend_reader *)base)->events;
    if (!barn_inner_seek(events, index, err)) return false;
    *partition = events->reader->partition;
    return true;
}

static bool read_slot(barn_reader *base, size_t slot, const barn_rows *rows, barn_column *out, barn_error *err) {
    friend_reader *reader = (friend_reader *)base;
    if (reader->event_slots[slot] == SIZE_MAX) return barn_aligner_read(reader->aligner, slot, rows, out, err);
    return barn_inner_read(&reader->events, reader->event_slots[slot], rows, out, err);
}

static bool read_entries(barn_reader *base, const barn_rows *rows, int64_t *entries, barn_error *err) {
    return barn_reader_entries(((friend_reader *)base)->events.reader, rows, entries, err);
}

static void free_reader(barn_reader *base) {
    friend_reader *reader = (friend_reader *)base;
    barn_aligner_free(reader->aligner);
    barn_inner_close(&reader->events);
    g_free(reader);
}

static barn_reader *new_reader(barn_source *base, const size_t *columns, size_t count, barn_error *err) {
    static const barn_reader_ops ops = {.seek = seek, .read = read_slot, .entries = read_entries, .free = free_reader};
    static const barn_align_ops align_ops = {.pointer = pointer_of, .enter = enter, .find = find};
    const friend_source *source = (friend_source *)base;
    friend_reader *reader = g_malloc0(sizeof *reader + count * sizeof(size_t));
    reader->base.ops = &ops;
    g_autofree size_t *parts = g_new(size_t, count + 1);
    g_autofree size_t *own = g_new(size_t, count + 1);
    size_t own_count = 0;
    for (size_t slot = 0; slot < count; slot++) {
        bool is_own = source->theirs[columns[slot]] == SIZE_MAX;
        parts[slot] = is_own ? SIZE_MAX : 0;
        reader->event_slots[slot] = is_own ? own_count : SIZE_MAX;
        if (is_own) own[own_count++] = columns[slot];
    }
    reader->aligner = barn_aligner_new(&align_ops, &reader->base, parts, count);
    if (barn_inner_open(&reader->events, source->events, own, own_count, &reader->base.cost, err)) return &reader->base;
    free_reader(&reader->base);
    return NULL;
}

static bool check_lengths(friend_source *source, barn_error *err) {
    if (!barn_source_find_starts(source->events, &source->event_starts, err) ||
        !barn_source_find_starts(source->other, &source->other_starts, err))
        return false;
    uint64_t events = barn_starts_total(&source->event_starts), rows = barn_starts_total(&source->other_starts);
    return events == rows ||
           barn_fail(err, BARN_ERROR_USAGE, "'%s' has %" PRIu64 " events, but its friend '%s' has %" PRIu64,
                     source->events->info.url, events, source->other->info.url, rows);
}

static bool join_schemas(friend_source *source, const char *name, barn_error *err) {
    barn_schema own = source->events->info.schema, more = source->other->info.schema;
    barn_field *fields = barn_arena_new(&source->arena, barn_field, own.count + more.count + 1);
    source->theirs = barn_arena_new(&source->arena, size_t, own.count + more.count + 1);
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    size_t count = 0;
    for (; count < own.count; count++) {
        fields[count] = own.fields[count];
        source->theirs[count] = SIZE_MAX;
        g_hash_table_insert(taken, (char *)fields[count].name, &fields[count]);
    }
    for (size_t i = 0; i < more.count; i++) {
        barn_field field = more.fields[i];
        field.original = 0; /* it counts in the friend's schema */
        if (name) field.name = barn_arena_printf(&source->arena, "%s.%s", name, field.name);
        barn_field *place = g_hash_table_lookup(taken, field.name);
        if (place && !place->unreadable)
            return barn_fail(err, BARN_ERROR_USAGE,
                             "'%s' and its friend '%s' both have a column '%s'; give the friend a name of its own",
                             source->events->info.url, source->other->info.url, field.name);
        if (!place) place = &fields[count++];
        *place = field;
        source->theirs[place - fields] = i;
    }
    source->base.info.schema = (barn_schema){count, fields};
    return true;
}

static void close_source(barn_source *base) {
    friend_source *source = (friend_source *)base;
    barn_buffer_clear(&source->event_starts);
    barn_buffer_clear(&source->other_starts);
    barn_source_close(source->events);
    barn_source_close(source->other);
    barn_arena_clear(&source->arena);
    g_free(source);
}

barn_source *barn_source_befriend(barn_source *events, barn_source *other, const char *name, barn_error *err) {
    static const barn_source_ops ops = {.new_reader = new_reader, .close = close_source};
    friend_source *source = g_new(friend_source, 1);
    *source = (friend_source){
        .base = barn_source_around(events, &ops), .events = barn_source_ref(events), .other = barn_source_ref(other)};
    g_autoptr(barn_source) base = &source->base;
    if (!check_lengths(source, err) || !join_schemas(source, name, err)) return NULL;
    barn_identity_add_source(&base->info, &other->info, name, &source->arena);
    return g_steal_pointer(&base);
}
