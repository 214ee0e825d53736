/* reader.c - one thread's reader of a tree: sets up the branches that its columns need, and no others. */
#include "format/root/reader.h"

typedef struct {
    barn_reader base;
    const root_tree *tree;
    root_loader loader;
    root_slot *slots;
    size_t slot_count;
    GHashTable *tracks;   /* by branch */
    GHashTable *counters; /* by their column */
    size_t span;          /* SIZE_MAX before the first seek */
    barn_buffer scratch;
    const uint8_t **marks;
} tree_reader;

/* Widens a run of entries to the whole baskets of every branch that the counter counts. */
static void widen_to_baskets(const tree_reader *r, const root_counter *counter, uint64_t *first, uint64_t *end) {
    uint64_t low = *first, last = *end - 1;
    for (const root_slot *slot = r->slots; slot < r->slots + r->slot_count; slot++) {
        if (slot->counter != counter) continue;
        const root_baskets *baskets = &slot->track->baskets;
        *first = MIN(*first, root_baskets_start(baskets, root_baskets_find(baskets, low)));
        *end = MAX(*end, root_baskets_start(baskets, root_baskets_find(baskets, last) + 1));
    }
    *end = MAX(last + 1, MIN(*end, counter->slot.track->baskets.entries));
}

static bool cover_partition(tree_reader *r, const root_slot *slot, const root_request *request, barn_error *err) {
    root_counter *counter = slot->counter;
    if (counter->covered) return true;
    uint64_t first = r->base.partition.first_row, end = first + r->base.partition.rows;
    widen_to_baskets(r, counter, &first, &end);
    counter->covered = root_counter_cover(counter, first, end, request, err);
    if (counter->covered) return true;
    root_text name = root_get_text(counter->slot.column->layout.branch, "fName");
    return barn_error_prefix(err, "its lengths, in the branch %.*s", (int)name.size, name.text);
}

static bool reader_read(barn_reader *base, size_t index, const barn_rows *rows, barn_column *out, barn_error *err) {
    tree_reader *r = (tree_reader *)base;
    root_slot *slot = &r->slots[index];
    const barn_field *field = &r->tree->base.info.schema.fields[base->columns[index]];
    root_request request = {*rows, &r->scratch, r->marks};
    request.rows.first += base->partition.first_row;
    *out = (barn_column){.type = field->type, .depth = field->depth, .rows = rows->count};
    if (slot->counter && !cover_partition(r, slot, &request, err)) return false;
    if (slot->method == ROOT_READ_FIXED) return root_read_fixed(slot, &request, out, err);
    if (slot->method == ROOT_READ_VECTOR) return root_read_vector(slot, &request, out, err);
    if (slot->method == ROOT_READ_COUNTED && !root_read_counted(slot, &request, out, err)) return false;
    return slot->method != ROOT_READ_WALK || root_read_walk(slot, &request, out, err);
}

static bool list_track(const root_track *track, uint64_t first, uint64_t end, barn_buffer *ranges, barn_error *err) {
    const root_baskets *baskets = &track->baskets;
    for (size_t i = root_baskets_find(baskets, first); i < baskets->count && root_baskets_start(baskets, i) < end;
         i++) {
        barn_range range = root_baskets_range(baskets, i);
        if (range.size && !barn_buffer_append(ranges, &range, sizeof range, err)) return false;
    }
    return true;
}

static bool list_baskets(void *reader, uint64_t span, barn_buffer *ranges, barn_error *err) {
    const tree_reader *r = reader;
    uint64_t first = root_tree_span(r->tree, span)->first_entry, end = root_tree_span(r->tree, span + 1)->first_entry;
    GHashTableIter each;
    void *value;
    for (g_hash_table_iter_init(&each, r->tracks); g_hash_table_iter_next(&each, NULL, &value);)
        if (!list_track(value, first, end, ranges, err)) return false;
    for (g_hash_table_iter_init(&each, r->counters); g_hash_table_iter_next(&each, NULL, &value);) {
        const root_counter *counter = value;
        uint64_t wide_first = first, wide_end = end;
        widen_to_baskets(r, counter, &wide_first, &wide_end);
        if (wide_first < first && !list_track(counter->slot.track, wide_first, first, ranges, err)) return false;
        if (wide_end > end && !list_track(counter->slot.track, end, wide_end, ranges, err)) return false;
    }
    return true;
}

static bool reader_seek(barn_reader *base, uint64_t index, barn_partition *partition, barn_error *err) {
    tree_reader *r = (tree_reader *)base;
    for (root_slot *slot = r->slots; slot < r->slots + r->slot_count; slot++)
        if (slot->counter) slot->counter->covered = false;
    size_t span = root_tree_partition(r->tree, index, partition);
    if (span == r->span) return true;
    bool ok = barn_fetch_seek(r->loader.fetch, span, err);
    r->span = ok ? span : SIZE_MAX;
    return ok;
}

void root_slot_clear(root_slot *slot) {
    for (size_t i = 0; i < G_N_ELEMENTS(slot->offsets); i++) barn_buffer_clear(&slot->offsets[i]);
    barn_buffer_clear(&slot->values);
}

static void track_free(void *track) {
    root_track_clear(track);
    g_free(track);
}

static void counter_free(void *data) {
    root_counter *counter = data;
    root_slot_clear(&counter->slot);
    barn_buffer_clear(&counter->sums);
    barn_buffer_clear(&counter->offsets);
    g_free(counter);
}

static void reader_free(barn_reader *base) {
    tree_reader *r = (tree_reader *)base;
    for (size_t i = 0; i < r->slot_count; i++) root_slot_clear(&r->slots[i]);
    g_free(r->slots);
    g_hash_table_unref(r->counters);
    g_hash_table_unref(r->tracks);
    root_loader_clear(&r->loader);
    barn_buffer_clear(&r->scratch);
    g_free(r->marks);
    g_free(r);
}

static root_track *track_for(tree_reader *r, const root_object *branch) {
    root_track *track = branch ? g_hash_table_lookup(r->tracks, branch) : NULL;
    if (track || !branch) return track;
    track = g_new(root_track, 1);
    *track = (root_track){.loader = &r->loader, .baskets = root_baskets_of(branch)};
    g_hash_table_insert(r->tracks, (void *)branch, track);
    return track;
}

static root_counter *counter_for(tree_reader *r, const root_object *counted_by);

static void slot_init(tree_reader *r, root_slot *slot, const root_column *column) {
    *slot = (root_slot){.column = column,
                        .track = track_for(r, column->layout.branch),
                        .inner_track = track_for(r, column->layout.inner_counter),
                        .counter = counter_for(r, column->layout.counted_by)};
    root_slot_choose_method(slot);
}

static root_counter *counter_for(tree_reader *r, const root_object *counted_by) {
    const root_column *column = counted_by ? g_hash_table_lookup(r->tree->counters, counted_by) : NULL;
    root_counter *counter = column ? g_hash_table_lookup(r->counters, column) : NULL;
    if (counter || !column) return counter;
    counter = g_new0(root_counter, 1);
    slot_init(r, &counter->slot, column);
    g_hash_table_insert(r->counters, (void *)column, counter);
    return counter;
}

barn_reader *root_reader_new(barn_source *source, const size_t *columns, size_t count, barn_error *err G_GNUC_UNUSED) {
    static const barn_reader_ops ops = {.seek = reader_seek, .read = reader_read, .free = reader_free};
    const root_tree *tree = (const root_tree *)source;
    tree_reader *r = g_new0(tree_reader, 1);
    r->base.ops = &ops;
    r->tree = tree;
    r->span = SIZE_MAX;
    r->loader.fetch = barn_fetch_new(tree->stream, tree->spans->len - 1, list_baskets, r, &r->base.cost);
    r->loader.codec.cost = &r->base.cost;
    r->tracks = g_hash_table_new_full(NULL, NULL, NULL, track_free);
    r->counters = g_hash_table_new_full(NULL, NULL, NULL, counter_free);
    r->marks = g_new0(const uint8_t *, tree->mark_count + 1);
    r->slots = g_new(root_slot, count);
    r->slot_count = count;
    for (size_t i = 0; i < count; i++) slot_init(r, &r->slots[i], tree->columns->pdata[columns[i]]);
    return &r->base;
}
