/* inputs.c - a result's record of the partitions that it covers, and of the files that were left out. */
#include "result/record.h"
#include "result/state.h"
#include "source/identity.h"
#include <stdlib.h>

static int compare_inputs(const barn_input *a, const barn_input *b) {
    int order = g_strcmp0(a->url, b->url);
    if (!order) order = g_strcmp0(a->table, b->table);
    return order ? order : g_strcmp0(a->identity, b->identity);
}

/* The input's record, or NULL and the place where it belongs. */
static barn_coverage *find_coverage(const barn_result *result, const barn_input *input, guint *place) {
    guint low = 0, high = result->coverage->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        barn_coverage *coverage = result->coverage->pdata[middle];
        int order = compare_inputs(&coverage->input, input);
        if (order == 0) return coverage;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (place) *place = low;
    return NULL;
}

static barn_partition_run *run_at(const barn_coverage *coverage, guint index) {
    return &g_array_index(coverage->runs, barn_partition_run, index);
}

/* The index of the first run whose end is `end` or later. */
static guint find_run(const barn_coverage *coverage, uint64_t end) {
    guint low = 0, high = coverage->runs->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (run_at(coverage, middle)->end < end)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool covers_any(const barn_coverage *coverage, barn_partition_run run) {
    guint index = find_run(coverage, run.first + 1);
    return index < coverage->runs->len && run_at(coverage, index)->first < run.end;
}

void barn_coverage_free(void *memory) {
    barn_coverage *coverage = memory;
    g_free((void *)coverage->input.url);
    g_free((void *)coverage->input.table);
    g_free((void *)coverage->input.identity);
    g_array_unref(coverage->runs);
    g_free(coverage);
}

void barn_result_cover(barn_result *result, const barn_input *input, uint64_t first, uint64_t count) {
    guint place = 0;
    barn_coverage *coverage = find_coverage(result, input, &place);
    if (!coverage) {
        coverage = g_new(barn_coverage, 1);
        coverage->input = (barn_input){g_strdup(input->url), g_strdup(input->table), g_strdup(input->identity)};
        coverage->runs = g_array_new(FALSE, FALSE, sizeof(barn_partition_run));
        g_ptr_array_insert(result->coverage, (gint)place, coverage);
    }
    if (count == 0) return;
    barn_partition_run run = {first, first + count};
    guint begin = find_run(coverage, first), end = begin;
    for (; end < coverage->runs->len && run_at(coverage, end)->first <= run.end; end++) {
        run.first = MIN(run.first, run_at(coverage, end)->first);
        run.end = MAX(run.end, run_at(coverage, end)->end);
    }
    if (end > begin) g_array_remove_range(coverage->runs, begin, end - begin);
    g_array_insert_val(coverage->runs, begin, run);
}

const barn_input *barn_result_input_at(const barn_result *result, size_t index) {
    return index < result->coverage->len ? &((barn_coverage *)result->coverage->pdata[index])->input : NULL;
}

/* The first version of an identity has less in it, and may not be comparable with a later one. */
static bool is_older(const barn_input *input) { return !g_str_has_prefix(input->identity, "2:"); }

/* A copy is a file of its own, as it is in a run. But a file that was moved, or read from a server, has no second file
 * to show for it. */
static bool is_same_input(const barn_input *a, const barn_input *b) {
    if (g_strcmp0(a->table, b->table) != 0) return false;
    if (!a->identity || !b->identity) return g_str_equal(a->url, b->url);
    if (!barn_identity_same_events(a->identity, b->identity))
        return g_str_equal(a->url, b->url) && (g_str_equal(a->identity, b->identity) || is_older(a) != is_older(b));
    if (g_str_equal(a->url, b->url)) return true;
    g_autofree char *first = realpath(a->url, NULL), *second = realpath(b->url, NULL);
    if (first && second) return g_str_equal(first, second);
    g_autofree char *name = barn_identity_name(a->identity);
    return *name;
}

static bool overlaps(const barn_coverage *ours, const barn_coverage *theirs) {
    if (!is_same_input(&ours->input, &theirs->input)) return false;
    for (guint run = 0; run < theirs->runs->len; run++)
        if (covers_any(ours, *run_at(theirs, run))) return true;
    return false;
}

/* What an input may be found by under another URL: its writer's name for it, or else its content. */
static char *key_of(const barn_input *input) {
    g_autofree char *name = barn_identity_name(input->identity);
    return *name ? g_steal_pointer(&name) : barn_identity_key(input->identity);
}

static void index_under(GHashTable *index, const char *key, barn_coverage *coverage) {
    if (!key) return;
    if (!g_hash_table_contains(index, key)) g_hash_table_insert(index, g_strdup(key), g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(index, key), coverage);
}

static bool overlaps_under(GHashTable *index, const char *key, const barn_coverage *ours) {
    const GPtrArray *found = key ? g_hash_table_lookup(index, key) : NULL;
    for (guint i = 0; found && i < found->len; i++)
        if (overlaps(ours, found->pdata[i])) return true;
    return false;
}

static const char *find_overlap(const barn_result *a, const barn_result *b, bool (*counts)(const char *url)) {
    g_autoptr(GHashTable) index =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < b->coverage->len; i++) {
        barn_coverage *theirs = b->coverage->pdata[i];
        if (counts && !counts(theirs->input.url)) continue;
        g_autofree char *key = key_of(&theirs->input);
        index_under(index, theirs->input.url, theirs);
        index_under(index, key, theirs);
    }
    for (guint i = 0; g_hash_table_size(index) > 0 && i < a->coverage->len; i++) {
        const barn_coverage *ours = a->coverage->pdata[i];
        g_autofree char *key = key_of(&ours->input);
        if (overlaps_under(index, ours->input.url, ours) || overlaps_under(index, key, ours)) return ours->input.url;
    }
    return NULL;
}

const char *barn_result_overlap_among(const barn_result *a, const barn_result *b, bool (*counts)(const char *url)) {
    const char *url = find_overlap(a, b, counts);
    BARN_EACH_NAMED(sample, b->samples) {
        const barn_result *ours = barn_named_find(&a->samples, sample->name);
        if (ours && !url) url = barn_result_overlap_among(ours, sample->item, counts);
    }
    return url;
}

const char *barn_result_overlap(const barn_result *a, const barn_result *b) {
    return barn_result_overlap_among(a, b, NULL);
}

void barn_result_add_skipped(barn_result *result, const char *url, const char *reason) {
    g_free(barn_named_put(&result->skipped, url, g_strdup(reason)));
}

void barn_result_forget_skipped(barn_result *result) { barn_named_clear(&result->skipped, g_free); }

const char *barn_result_skipped_at(const barn_result *result, size_t index, const char **reason) {
    if (index >= result->skipped.count) return NULL;
    if (reason) *reason = result->skipped.entries[index].item;
    return result->skipped.entries[index].name;
}

void barn_result_merge_records(barn_result *into, const barn_result *from) {
    for (guint i = 0; i < from->coverage->len; i++) {
        const barn_coverage *coverage = from->coverage->pdata[i];
        barn_result_cover(into, &coverage->input, 0, 0);
        for (guint index = 0; index < coverage->runs->len; index++) {
            const barn_partition_run *run = run_at(coverage, index);
            barn_result_cover(into, &coverage->input, run->first, run->end - run->first);
        }
    }
    barn_result_merge_made_from(into, from);
    BARN_EACH_NAMED(file, from->skipped) barn_result_add_skipped(into, file->name, file->item);
}
