/* friend.c - see friend.h. The events' own columns pass through, and the friend is the one part of an aligner. */
#include "source/friend.h"
#include "column/masks.h"
#include "source/align.h"
#include "source/disk_columns.h"
#include "source/identity.h"
#include "source/ledger.h"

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

/* The events for which a table's rows stand: those that it was written for, or else its own. */
static const char *parent_of(const barn_source_info *info) {
    const barn_ledger *ledger = barn_ledger_of(info);
    return ledger && ledger->aligned.parent ? ledger->aligned.parent : info->identity;
}

static bool check_parent(const barn_source_info *events, const barn_source_info *other, barn_error *err) {
    const barn_ledger *ledger = barn_ledger_of(other);
    if (!ledger || !ledger->aligned.parent || !parent_of(events) ||
        barn_identity_same_events(ledger->aligned.parent, parent_of(events)))
        return true;
    return barn_fail(err, BARN_ERROR_USAGE,
                     "the friend '%s' was written for the events that '%s' had then, and '%s' has others; write it "
                     "again, or join by --friend-key",
                     other->url, ledger->aligned.url, events->url);
}

/* Jet_pt and Jet.pt are one name to an analysis. */
static char *plain_name(const char *name) { return g_strdelimit(g_strdup(name), "_:", '.'); }

/* Such as nJet beside Jet_score: a tree cannot have the list without it. */
static bool is_counter(barn_schema schema, const barn_field *field) {
    if (field->name[0] != 'n' || field->depth > 0) return false;
    size_t size = strlen(field->name + 1);
    for (const barn_field *list = schema.fields; list < schema.fields + schema.count; list++)
        if (list->depth > 0 && g_str_has_prefix(list->name, field->name + 1) && strchr("_.", list->name[size]))
            return true;
    return false;
}

static bool is_in_key(const barn_key_columns *key, size_t column) {
    for (size_t i = 0; key && i < key->width; i++)
        if (key->columns[i] == column) return true;
    return false;
}

size_t *barn_friend_join_schemas(barn_source_info *joined, const barn_source_info *other, const char *name,
                                 const barn_key_columns *key, barn_arena *arena, barn_error *err) {
    barn_schema own = joined->schema, more = other->schema;
    barn_field *fields = barn_arena_new(arena, barn_field, own.count + more.count + 1);
    size_t *theirs = barn_arena_new(arena, size_t, own.count + more.count + 1);
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    size_t count = 0;
    uint32_t last_lengths = 0;
    for (; count < own.count; count++) {
        last_lengths = MAX(last_lengths, own.fields[count].lengths);
        fields[count] = own.fields[count];
        theirs[count] = SIZE_MAX;
        g_hash_table_insert(taken, plain_name(fields[count].name), &fields[count]);
    }
    for (size_t i = 0; i < more.count; i++) {
        barn_field field = more.fields[i];
        if (barn_is_mask(&field)) continue; /* a friend has no say in which rows are events */
        field.original = 0;                 /* it counts in the friend's schema */
        if (field.lengths) field.lengths += last_lengths;
        if (name) field.name = barn_arena_printf(arena, "%s.%s", name, field.name);
        g_autofree char *plain = plain_name(field.name);
        barn_field *place = g_hash_table_lookup(taken, plain);
        if (place && (field.alias || field.unreadable || is_in_key(key, i) || is_counter(more, &field))) continue;
        if (place && !place->unreadable) {
            barn_fail(err, BARN_ERROR_USAGE,
                      "'%s' and its friend '%s' both have a column '%s'; give the friend a name, as in NAME=%s",
                      joined->url, other->url, field.name, other->url);
            return NULL;
        }
        if (!place) place = &fields[count++];
        *place = field;
        theirs[place - fields] = i;
    }
    joined->schema = (barn_schema){count, fields};
    return theirs;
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

static bool add_key(const barn_source *base, GString *parts) {
    const friend_source *source = (const friend_source *)base;
    barn_key_add_text(parts, base->info.identity);
    return barn_source_add_key(source->events, parts) && barn_source_add_key(source->other, parts);
}

static friend_source *new_source(barn_source *events, barn_source *other) {
    static const barn_source_ops ops = {.new_reader = new_reader, .close = close_source, .add_key = add_key};
    friend_source *source = g_new(friend_source, 1);
    *source = (friend_source){
        .base = barn_source_around(events, &ops), .events = barn_source_ref(events), .other = barn_source_ref(other)};
    return source;
}

barn_source *barn_source_befriend(barn_source *events, barn_source *other, const char *name, barn_error *err) {
    friend_source *source = new_source(events, other);
    g_autoptr(barn_source) base = &source->base;
    if (!check_parent(&events->info, &other->info, err) || !check_lengths(source, err) ||
        !(source->theirs = barn_friend_join_schemas(&base->info, &other->info, name, NULL, &source->arena, err)))
        return NULL;
    barn_identity_add_source(&base->info, &other->info, name, &source->arena);
    return g_steal_pointer(&base);
}

barn_source *barn_source_fill_from(barn_source *events, barn_source *other, const size_t *theirs, barn_error *err) {
    friend_source *source = new_source(events, other);
    g_autoptr(barn_source) base = &source->base;
    if (!check_lengths(source, err)) return NULL;
    barn_schema *schema = &base->info.schema;
    barn_field *fields = barn_arena_copy(&source->arena, schema->fields, schema->count * sizeof *fields);
    for (size_t i = 0; i < schema->count; i++)
        if (theirs[i] != SIZE_MAX) fields[i].unreadable = other->info.schema.fields[theirs[i]].unreadable;
    schema->fields = fields;
    source->theirs = barn_arena_copy(&source->arena, theirs, schema->count * sizeof *theirs);
    base->marks = events->marks;
    return g_steal_pointer(&base);
}
