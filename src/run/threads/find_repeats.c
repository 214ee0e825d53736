/* find_repeats.c - see find_repeats.h. They come from an earlier run, the cache on disk, another rank, or a search. */
#include "run/threads/find_repeats.h"
#include "run/ranks/ranks.h"
#include "run/threads/search_keys.h"
#include "run/threads/traversal.h"
#include "source/disk_columns.h"

/* Some inputs of one barn_unique, by their positions there. */
typedef struct {
    barn_unique *unique;
    size_t first, end;
} range;

/* An input's entry in the cache. */
typedef struct {
    bool has_key;
    barn_key key;
    barn_repeats *repeats; /* empty until the entry is found */
} entry;

static bool is_known(const range *r, size_t position) {
    g_autoptr(barn_repeats) repeats = barn_repeats_box_get(r->unique->box, position);
    return repeats != NULL;
}

static void narrow_to_unknown(range *r) {
    while (r->first < r->end && is_known(r, r->first)) r->first++;
    while (r->first < r->end && is_known(r, r->end - 1)) r->end--;
}

static bool note_input(void *context, barn_traversal_input *input, G_GNUC_UNUSED barn_error *err) {
    entry *own = (entry *)context + input->index;
    own->has_key = barn_source_key(input->source, &own->key);
    own->repeats = barn_repeats_new(input->source->info.identity, input->source->info.stamp);
    return true;
}

/* An entry's key has those of all the inputs up to its own, and none of a later one. */
static bool find_entries(const range *r, entry *entries, const barn_run_options *options, barn_error *err) {
    static const barn_traversal_ops ops = {.open = note_input};
    g_autoptr(barn_dataset) inputs = barn_unique_inputs(r->unique, 0, r->end);
    if (!barn_traversal_run(inputs, options, BARN_TRAVERSAL_SHARED, &ops, entries, err)) return false;
    for (size_t i = 0; i < r->end; i++) {
        g_autoptr(GString) parts = g_string_new("duplicates");
        barn_key_add_text(parts, r->unique->key);
        barn_key_add_key(parts, entries[i].key);
        if (i > 0) barn_key_add_key(parts, entries[i - 1].key);
        entries[i].key = barn_key_of(parts);
        entries[i].has_key &= i == 0 || entries[i - 1].has_key;
    }
    return true;
}

static bool search_through_cache(range r, barn_disk_cache *cache, const barn_run_options *options, barn_error *err) {
    size_t count = r.end;
    g_autofree entry *entries = g_new0(entry, count);
    bool ok = find_entries(&r, entries, options, err);
    for (size_t i = r.first; ok && i < r.end && entries[i].has_key; i++)
        if (barn_disk_cache_get(cache, BARN_ENTRY_OUTPUT, entries[i].key, &entries[i].repeats->packed))
            barn_repeats_box_put(r.unique->box, i, entries[i].repeats);
    narrow_to_unknown(&r);
    ok = ok && (r.first == r.end || barn_search_keys(r.unique, r.first, r.end, options, err));
    for (size_t i = r.first; ok && i < r.end && entries[i].has_key; i++) {
        g_autoptr(barn_repeats) found = barn_repeats_box_get(r.unique->box, i);
        barn_disk_cache_put(cache, BARN_ENTRY_OUTPUT, entries[i].key, found->packed.data, found->packed.size);
    }
    for (size_t i = 0; i < count; i++) barn_repeats_unref(entries[i].repeats);
    return ok;
}

static bool find_range(range r, const barn_run_options *given, barn_error *err) {
    bool in_memory = false;
    for (size_t i = 0; i < r.end; i++) in_memory |= barn_dataset_member(r.unique->inputs, i)->source != NULL;
    if (!in_memory) narrow_to_unknown(&r); /* data in memory may be different in each run */
    if (r.first == r.end) return true;
    for (size_t i = 0; i < r.end; i++) {
        const barn_member *member = barn_dataset_member(r.unique->inputs, i);
        if (member->source ? member->source->info.partitions < 0 : barn_url_is_pipe(member->url))
            return barn_fail(err, BARN_ERROR_USAGE,
                             "'%s' can be read only once, and --unique needs two passes; save it to a file first",
                             member->url);
    }
    g_autoptr(barn_disk_cache) cache = NULL;
    if (!in_memory && !barn_disk_cache_open(barn_ranks_size(given->ranks) > 1, &cache, err)) return false;
    barn_run_options options = {
        .threads = barn_run_threads(given), .context = given->context, .on_progress = given->on_progress};
    return cache ? search_through_cache(r, cache, &options, err)
                 : barn_search_keys(r.unique, r.first, r.end, &options, err);
}

static bool check_run(const barn_dataset *dataset, const barn_run_options *options, barn_error *err) {
    if (options->skip_bad_files)
        return barn_fail(err, BARN_ERROR_USAGE,
                         "--unique cannot go with --skip-bad-files: a file that is left out would take with it the "
                         "events that others have too; leave it out of the inputs");
    return !dataset->local || barn_ranks_size(options->ranks) == 1 ||
           barn_fail(err, BARN_ERROR_USAGE, "unique cannot compare the events that each rank has of its own");
}

bool barn_find_duplicates(barn_dataset *dataset, size_t first, size_t end, const barn_run_options *options,
                          barn_error *err) {
    for (size_t input = first; input < end;) {
        range r = {barn_dataset_member(dataset, input)->unique, SIZE_MAX, 0};
        for (; input < end && barn_dataset_member(dataset, input)->unique == r.unique; input++) {
            r.first = MIN(r.first, barn_dataset_member(dataset, input)->unique_position);
            r.end = MAX(r.end, barn_dataset_member(dataset, input)->unique_position + 1);
        }
        if (!r.unique) continue;
        if (!check_run(dataset, options, err)) return false;
        pthread_mutex_lock(&r.unique->search);
        bool ok = find_range(r, options, err);
        pthread_mutex_unlock(&r.unique->search);
        if (!ok) return false;
    }
    return true;
}

/* For each input: the size of its identity with the final 0, that of its packed repeats, and then both. A rank may read
 * a copy of its own, so the stamp stays behind. */
static bool pack_all(const barn_dataset *dataset, barn_buffer *out, barn_error *err) {
    for (size_t input = 0; input < barn_dataset_size(dataset); input++) {
        const barn_member *member = barn_dataset_member(dataset, input);
        if (!member->unique) continue;
        g_autoptr(barn_repeats) own = barn_repeats_box_get(member->unique->box, member->unique_position);
        size_t sizes[] = {own->identity ? strlen(own->identity) + 1 : 0, own->packed.size};
        if (!barn_buffer_append(out, sizes, sizeof sizes, err) ||
            !barn_buffer_append(out, own->identity ? own->identity : "", sizes[0], err) ||
            !barn_buffer_append(out, own->packed.data, sizes[1], err))
            return false;
    }
    return true;
}

static bool unpack_all(const barn_dataset *dataset, const barn_buffer *all, barn_error *err) {
    for (size_t input = 0, at = 0, sizes[2]; input < barn_dataset_size(dataset); input++) {
        const barn_member *member = barn_dataset_member(dataset, input);
        if (!member->unique) continue;
        if (at == all->size) return barn_fail(err, BARN_ERROR_USAGE, "the ranks differ in which inputs are unique");
        const char *next = (const char *)all->data + at;
        memcpy(sizes, next, sizeof sizes);
        g_autoptr(barn_repeats) own = barn_repeats_new(sizes[0] ? next + sizeof sizes : NULL, NULL);
        if (!barn_buffer_append(&own->packed, next + sizeof sizes + sizes[0], sizes[1], err)) return false;
        barn_repeats_box_put(member->unique->box, member->unique_position, own);
        at += sizeof sizes + sizes[0] + sizes[1];
    }
    return true;
}

bool barn_share_duplicates(barn_dataset *dataset, const barn_run_options *options, barn_error *err) {
    size_t inputs = barn_dataset_size(dataset);
    bool finds = barn_ranks_rank(options->ranks) == 0, any = false;
    for (size_t input = 0; input < inputs; input++) any |= barn_dataset_member(dataset, input)->unique != NULL;
    if (!any) return true;
    g_auto(barn_buffer) all = {0};
    bool ok = !finds || (barn_find_duplicates(dataset, 0, inputs, options, err) && pack_all(dataset, &all, err));
    return barn_ranks_agree(options->ranks, ok, err) && barn_ranks_concatenate(options->ranks, &all, err) &&
           barn_ranks_agree(options->ranks, finds || unpack_all(dataset, &all, err), err);
}
