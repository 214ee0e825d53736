/* inputs.c - a result's record of the partitions that it covers, and of the files that were left out. */
#include "result/state.h"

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

bool barn_result_covers(const barn_result *result, const barn_input *input, uint64_t partition) {
    const barn_coverage *coverage = find_coverage(result, input, NULL);
    return coverage && covers_any(coverage, (barn_partition_run){partition, partition + 1});
}

const barn_input *barn_result_input_at(const barn_result *result, size_t index) {
    return index < result->coverage->len ? &((barn_coverage *)result->coverage->pdata[index])->input : NULL;
}

const char *barn_result_overlap(const barn_result *a, const barn_result *b) {
    for (guint i = 0; i < b->coverage->len; i++) {
        const barn_coverage *theirs = b->coverage->pdata[i], *ours = find_coverage(a, &theirs->input, NULL);
        for (guint run = 0; ours && run < theirs->runs->len; run++)
            if (covers_any(ours, *run_at(theirs, run))) return theirs->input.url;
    }
    BARN_EACH_NAMED(sample, b->samples) {
        const barn_result *ours = barn_named_find(&a->samples, sample->name);
        const char *url = ours ? barn_result_overlap(ours, sample->item) : NULL;
        if (url) return url;
    }
    return NULL;
}

void barn_result_add_skipped(barn_result *result, const char *url, const char *reason) {
    g_free(barn_named_put(&result->skipped, url, g_strdup(reason)));
}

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
    BARN_EACH_NAMED(file, from->skipped) barn_result_add_skipped(into, file->name, file->item);
}
