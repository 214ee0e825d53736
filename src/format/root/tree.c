/* tree.c - opens a TTree, and cuts its entries into partitions.
 *
 * Cuts follow the baskets and not the tree's list of clusters, which many writers leave out. A cut is made where it
 * goes through no basket that is long beside the span before it, so little is ever unpacked or fetched twice. */
#include "format/root/tree.h"
#include "format/root/basket.h"
#include "source/identity.h"
#include <barn/number.h>

enum {
    SAMPLED_BRANCHES = 24,
    SHORT_SPAN_ROWS = 1 << 14, /* a span is shorter only if it has SHORT_SPAN_BYTES */
    SHORT_SPAN_BYTES = 16 << 20,
    LONG_SPAN_ROWS = 1 << 22, /* after this or LONG_SPAN_BYTES, any cut will do */
    LONG_SPAN_BYTES = 256 << 20,
    SPAN_PER_SHARED_BASKET = 8,
    PARTITION_ROWS = 1 << 19, /* at most */
};

static void tree_close(barn_source *base) {
    root_tree *tree = (root_tree *)base;
    g_array_unref(tree->fields);
    g_array_unref(tree->spans);
    g_ptr_array_unref(tree->columns);
    g_ptr_array_unref(tree->branches);
    g_hash_table_unref(tree->counters);
    g_clear_pointer(&tree->friend_files, g_ptr_array_unref);
    root_document_clear(&tree->document);
    g_free(tree);
}

static bool is_cheap_cut(const root_baskets *sample, size_t count, uint64_t entry, uint64_t span_rows) {
    for (const root_baskets *baskets = sample; baskets < sample + count; baskets++) {
        size_t index = root_baskets_find(baskets, entry);
        uint64_t start = root_baskets_start(baskets, index), rows = root_baskets_start(baskets, index + 1) - start;
        if (start != entry && rows > span_rows / SPAN_PER_SHARED_BASKET) return false;
    }
    return true;
}

static void end_span(root_tree *tree, uint64_t entry) {
    const root_span *last = root_tree_span(tree, tree->spans->len - 1);
    root_span next = {entry, last->first_partition + (entry - last->first_entry + PARTITION_ROWS - 1) / PARTITION_ROWS};
    g_array_append_val(tree->spans, next);
}

static root_baskets largest_branch(const root_tree *tree) {
    const root_object *largest = NULL;
    int64_t most = -1;
    for (size_t i = 0; i < tree->branches->len; i++) {
        int64_t bytes = root_get_integer(tree->branches->pdata[i], "fZipBytes", 0);
        if (bytes > most) largest = tree->branches->pdata[i];
        most = MAX(most, bytes);
    }
    return root_baskets_of(largest);
}

static void cut_spans(root_tree *tree, uint64_t entries) {
    root_baskets sample[SAMPLED_BRANCHES], guide = largest_branch(tree);
    size_t sample_count = MIN(tree->branches->len, SAMPLED_BRANCHES);
    for (size_t i = 0; i < sample_count; i++)
        sample[i] = root_baskets_of(tree->branches->pdata[i * tree->branches->len / sample_count]);
    double row_bytes = root_get_real(tree->document.object, "fZipBytes", 0) / (double)entries;
    uint64_t start = 0;
    for (size_t i = 1; i < guide.count; i++) {
        uint64_t entry = root_baskets_start(&guide, i), rows = entry - start;
        if (entry <= start || entry >= entries) continue;
        double bytes = (double)rows * row_bytes;
        if (rows < SHORT_SPAN_ROWS && bytes < SHORT_SPAN_BYTES) continue;
        if (rows < LONG_SPAN_ROWS && bytes < LONG_SPAN_BYTES && !is_cheap_cut(sample, sample_count, entry, rows))
            continue;
        end_span(tree, entry);
        start = entry;
    }
    end_span(tree, entries);
}

size_t root_tree_partition(const root_tree *tree, uint64_t index, barn_partition *partition) {
    size_t low = 0, high = tree->spans->len - 1;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(root_tree_span(tree, middle)->first_partition <= index ? &low : &high) = middle;
    }
    const root_span *span = root_tree_span(tree, low), *next = span + 1;
    uint64_t parts = next->first_partition - span->first_partition, part = index - span->first_partition;
    uint64_t rows = next->first_entry - span->first_entry, each = rows / parts, longer = rows % parts;
    *partition =
        (barn_partition){true, each + (part < longer), (int64_t)(span->first_entry + part * each + MIN(part, longer))};
    return low;
}

/* A writer that fills the branches one by one, and forgets TTree::SetEntries, leaves the tree's own count at 0.
 * Branches of unequal lengths are not events, though: POOL keeps unrelated lists so. */
static int64_t count_entries(const root_object *tree) {
    int64_t entries = root_get_integer(tree, "fEntries", -1);
    const root_object *branches = entries == 0 ? root_get_object(tree, "fBranches") : NULL;
    int64_t first = root_get_integer(root_item(branches, 0), "fEntries", entries);
    for (size_t i = 1; i < root_item_count(branches); i++)
        if (root_get_integer(root_item(branches, i), "fEntries", 0) != first) return entries;
    return first;
}

/* Nothing else would stop a run that reads no column from counting to a number that damage made. */
static bool check_entries(const root_tree *tree, int64_t entries, barn_error *err) {
    bool backed = entries <= (tree->branches->len ? 0 : UINT32_MAX);
    for (size_t i = 0; i < tree->branches->len && !backed; i++)
        backed = root_get_integer(tree->branches->pdata[i], "fEntries", 0) >= entries;
    return (entries >= 0 && backed) ||
           barn_fail(err, BARN_ERROR_FORMAT, "it is damaged: no branch has the %" PRId64 " entries that it claims",
                     entries);
}

static const char *const *make_notes(root_tree *tree) {
    barn_arena *arena = &tree->document.arena;
    const char **notes = barn_arena_new(arena, const char *, 7), **next = notes;
    root_text title = root_get_text(tree->document.object, "fTitle");
    if (title.size && !root_text_is(title, tree->base.info.table)) {
        *next++ = "title";
        *next++ = barn_arena_text(arena, title.text, title.size);
    }
    if (tree->base.info.has_weight) {
        char text[BARN_NUMBER_SIZE];
        *next++ = "weight";
        *next++ = barn_arena_printf(arena, "%s", barn_format_double(tree->base.info.weight, text));
    }
    if (root_item_count(root_get_object(tree->document.object, "fFriends"))) {
        *next++ = "friends";
        *next = "the columns of its friend trees are listed with its own";
    }
    return notes;
}

/* A tree that is written again may take the place of the old one, and have its sizes. */
static bool mark_content(root_tree *tree, barn_error *err) {
    barn_range ranges[BARN_MARKED_RANGES];
    size_t count = tree->branches->len ? BARN_MARKED_RANGES : 0;
    for (size_t i = 0; i < count; i++) {
        root_baskets baskets = root_baskets_of(tree->branches->pdata[i * tree->branches->len / count]);
        ranges[i] = root_baskets_range(&baskets, i * baskets.count / count);
    }
    barn_marks_add(&tree->base.marks, tree->document.bytes.data, tree->document.bytes.size);
    return barn_marks_add_ranges(&tree->base.marks, tree->stream, ranges, count, err);
}

static bool describe(root_tree *tree, barn_root_container *container, const barn_root_key *key, barn_error *err) {
    if (!root_document_read(&tree->document, container, key, err)) return false;
    barn_source_info *info = &tree->base.info;
    info->table = key->path;
    info->events = count_entries(tree->document.object);
    if (!root_tree_make_columns(tree, err) || !root_tree_add_aliases(tree, err) ||
        !check_entries(tree, info->events, err))
        return false;
    g_array_append_vals(tree->spans, &(root_span){0}, 1);
    if (info->events > 0) cut_spans(tree, info->events);
    info->schema = (barn_schema){tree->fields->len, (const barn_field *)(void *)tree->fields->data};
    info->partitions = (int64_t)root_tree_span(tree, tree->spans->len - 1)->first_partition;
    info->identity = barn_arena_printf(&tree->document.arena, "%s-%" PRIx64 "-%" PRIx64,
                                       barn_root_container_uuid(container), key->position, info->events);
    info->weight = root_get_real(tree->document.object, "fWeight", 1);
    info->has_weight = info->weight != 1;
    info->notes = make_notes(tree);
    return mark_content(tree, err);
}

barn_source *root_tree_open(barn_root_container *container, const barn_root_key *key, barn_error *err) {
    static const barn_source_ops ops = {.new_reader = root_alias_reader_new, .close = tree_close};
    root_tree *tree = g_new0(root_tree, 1);
    tree->base.ops = &ops;
    tree->stream = barn_root_container_stream(container);
    tree->fields = g_array_new(FALSE, FALSE, sizeof(barn_field));
    tree->spans = g_array_new(FALSE, FALSE, sizeof(root_span));
    tree->columns = g_ptr_array_new();
    tree->branches = g_ptr_array_new();
    tree->counters = g_hash_table_new(NULL, NULL);
    if (describe(tree, container, key, err)) return &tree->base;
    barn_error_prefix(err, "tree '%s'", key->path);
    tree_close(&tree->base);
    return NULL;
}
