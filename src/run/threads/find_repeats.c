/* find_repeats.c - see find_repeats.h. Workers read the keys, and the calling thread takes them in input order. */
#include "run/threads/find_repeats.h"
#include "column/masks.h"
#include "dataset/unique.h"
#include "source/duplicates.h"
#include "source/identity.h"
#include "source/row_keys.h"

enum { KEY_MEMORY = 128 << 20 };

typedef struct {
    const char *key;
    size_t width;
    barn_duplicates *finder;
    barn_repeats *repeats;
    uint64_t rows;
} search;

typedef struct {
    barn_buffer keys;
    barn_buffer are_events; /* under any variation; empty where all rows are */
} partition_keys;

static bool choose(void *context, size_t input, barn_source *source, size_t *columns, size_t *count, barn_error *err) {
    search *s = context;
    barn_schema schema = source->info.schema;
    barn_key_columns key;
    if (!barn_key_columns_find(source, s->key, &key, err)) return false;
    g_autoptr(GArray) all = g_array_append_vals(g_array_new(false, false, sizeof(size_t)), key.columns, key.width);
    bool has_mask = barn_mask_find(schema, NULL) != SIZE_MAX;
    for (size_t i = 0; has_mask && i < schema.count; i++)
        if (barn_is_mask(&schema.fields[i]) && !schema.fields[i].unreadable) g_array_append_val(all, i);
    if (all->len > schema.count) return barn_fail(err, BARN_ERROR_USAGE, "the key '%s' names a column twice", s->key);
    *count = all->len;
    memcpy(columns, all->data, all->len * sizeof *columns);
    s->repeats->identities->pdata[input] = barn_identity_exact(&source->info);
    return true;
}

static bool read_keys(void *context, const barn_place *place, barn_reader *reader, void **product, barn_error *err) {
    const search *s = context;
    partition_keys *p = *product = g_new0(partition_keys, 1);
    size_t rows = place->partition.rows;
    if (!barn_row_keys_read(reader, s->width, 0, rows, &p->keys, err)) return false;
    if (reader->column_count == s->width) return true;
    if (!barn_buffer_resize(&p->are_events, rows, 1, err)) return false;
    uint8_t *are_events = memset(p->are_events.data, 0, rows);
    for (size_t slot = s->width; slot < reader->column_count; slot++) {
        barn_column mask;
        if (!barn_reader_read(reader, slot, &(barn_rows){.count = rows}, &mask, err)) return false;
        for (size_t i = 0; i < rows; i++) are_events[i] |= ((const uint8_t *)mask.values)[i];
    }
    return true;
}

static bool take_keys(void *context, const barn_place *place, void *product, barn_error *err) {
    search *s = context;
    const partition_keys *p = product;
    barn_buffer *starts = &s->repeats->starts;
    if (!p) return true; /* past the end of a stream */
    if (place->index == 0) g_array_index(s->repeats->firsts, uint64_t, place->input) = starts->size / sizeof s->rows;
    if (!barn_buffer_append(starts, &s->rows, sizeof s->rows, err)) return false;
    s->rows += place->partition.rows;
    return barn_duplicates_add(s->finder, p->keys.data, p->are_events.data, place->partition.rows, err);
}

static void discard(G_GNUC_UNUSED void *context, void *product) {
    partition_keys *p = product;
    barn_buffer_clear(&p->keys);
    barn_buffer_clear(&p->are_events);
    g_free(p);
}

static bool search_inputs(barn_unique *unique, size_t count, const barn_run_options *given, barn_error *err) {
    g_autofree size_t *numbers = g_new(size_t, count);
    for (size_t i = 0; i < count; i++) {
        numbers[i] = i;
        const barn_member *member = barn_dataset_member(unique->inputs, i);
        if (member->source ? member->source->info.partitions < 0 : barn_url_is_pipe(member->url))
            return barn_fail(err, BARN_ERROR_USAGE,
                             "'%s' can be read only once, and --unique needs two passes; save it to a file first",
                             member->url);
    }
    g_autoptr(barn_dataset) inputs = barn_dataset_subset(unique->inputs, numbers, count);
    g_auto(GStrv) names = g_strsplit(unique->key, ",", -1);
    size_t width = g_strv_length(names);
    g_autoptr(barn_duplicates) finder = barn_duplicates_new(width, KEY_MEMORY);
    g_autoptr(barn_repeats) repeats = barn_repeats_new();
    g_array_set_size(repeats->firsts, count);
    g_ptr_array_set_size(repeats->identities, (int)count);
    search s = {.key = unique->key, .width = width, .finder = finder, .repeats = repeats};
    barn_run_options options = {
        .threads = barn_run_threads(given), .context = given->context, .on_progress = given->on_progress};
    if (!barn_visit(inputs, &(barn_visitor){&s, choose, read_keys, take_keys, discard}, &options, err) ||
        !barn_buffer_append(&repeats->starts, &s.rows, sizeof s.rows, err) ||
        !barn_duplicates_finish(finder, &repeats->repeats, err))
        return false;
    barn_repeats_box_take(unique->box, g_steal_pointer(&repeats));
    return true;
}

/* Data in memory may be different in each run. */
static bool are_known(barn_unique *unique, size_t count) {
    g_autoptr(barn_repeats) repeats = barn_repeats_box_get(unique->box);
    for (size_t i = 0; repeats && i < count; i++)
        if (i == repeats->identities->len || barn_dataset_member(unique->inputs, i)->source) return false;
    return repeats != NULL;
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
    for (size_t input = first; input < end; input++) {
        const barn_member *member = barn_dataset_member(dataset, input);
        barn_unique *unique = member->unique;
        if (!unique || (input + 1 < end && barn_dataset_member(dataset, input + 1)->unique == unique)) continue;
        if (!check_run(dataset, options, err)) return false;
        size_t count = member->unique_position + 1;
        pthread_mutex_lock(&unique->search);
        bool ok = are_known(unique, count) || search_inputs(unique, count, options, err);
        pthread_mutex_unlock(&unique->search);
        if (!ok) return false;
    }
    return true;
}
