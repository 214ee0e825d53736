/* search_keys.c - see search_keys.h. Workers read the keys, and the calling thread takes them in input order.
 * Where there are earlier inputs, a first pass makes a sieve of the wanted keys, through which theirs then go. */
#include "run/threads/search_keys.h"
#include "column/masks.h"
#include "source/duplicates.h"
#include "source/key_sieve.h"
#include "source/row_keys.h"
#include "source/wrap.h"

enum { KEY_MEMORY = 128 << 20 };

/* An input whose duplicates are wanted. */
typedef struct {
    barn_repeats *repeats;
    barn_buffer starts; /* as in wrap.h, once it is complete */
    uint64_t rows, first_bit;
} wanted;

typedef struct {
    const char *key;
    size_t width;
    size_t earlier; /* how many inputs of this pass come before the wanted ones */
    wanted *inputs;
    barn_key_sieve sieve;
    barn_duplicates *finder;
} search;

typedef struct {
    barn_buffer keys;
    barn_buffer are_events; /* under any variation; empty where all rows are */
    size_t count;           /* of the keys */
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
    wanted *own = input < s->earlier ? NULL : &s->inputs[input - s->earlier];
    if (own && !own->repeats) own->repeats = barn_repeats_new(source->info.identity, source->info.stamp);
    return true;
}

static bool read_masks(const search *s, barn_reader *reader, partition_keys *p, barn_error *err) {
    if (reader->column_count == s->width) return true;
    if (!barn_buffer_resize(&p->are_events, p->count, 1, err)) return false;
    uint8_t *are_events = memset(p->are_events.data, 0, p->count);
    for (size_t slot = s->width; slot < reader->column_count; slot++) {
        barn_column mask;
        if (!barn_reader_read(reader, slot, &(barn_rows){.count = p->count}, &mask, err)) return false;
        for (size_t i = 0; i < p->count; i++) are_events[i] |= ((const uint8_t *)mask.values)[i];
    }
    return true;
}

static void sift(const search *s, partition_keys *p) {
    const uint8_t *are_events = p->are_events.data;
    int64_t *keys = p->keys.data;
    size_t events = 0;
    for (size_t i = 0; are_events && i < p->count; i++)
        if (are_events[i]) memmove(keys + events++ * s->width, keys + i * s->width, s->width * sizeof *keys);
    p->count = barn_key_sieve_sift(&s->sieve, keys, are_events ? events : p->count);
}

static bool read_keys(void *context, const barn_place *place, barn_reader *reader, void **product, barn_error *err) {
    const search *s = context;
    partition_keys *p = *product = g_new0(partition_keys, 1);
    p->count = place->partition.rows;
    if (!barn_row_keys_read(reader, s->width, 0, p->count, &p->keys, err) || !read_masks(s, reader, p, err))
        return false;
    if (place->input < s->earlier) sift(s, p);
    return true;
}

static bool add_to_sieve(void *context, G_GNUC_UNUSED const barn_place *place, void *product,
                         G_GNUC_UNUSED barn_error *err) {
    const partition_keys *p = product;
    if (p) barn_key_sieve_add(&((search *)context)->sieve, p->keys.data, p->count);
    return true;
}

static bool add_to_finder(void *context, const barn_place *place, void *product, barn_error *err) {
    search *s = context;
    const partition_keys *p = product;
    if (!p) return true; /* past the end of a stream */
    if (place->input < s->earlier) return barn_duplicates_add_earlier(s->finder, p->keys.data, p->count, err);
    wanted *own = &s->inputs[place->input - s->earlier];
    if (place->index == 0) own->first_bit = barn_duplicates_start_byte(s->finder);
    if (!barn_buffer_append(&own->starts, &own->rows, sizeof own->rows, err)) return false;
    own->rows += p->count;
    return barn_duplicates_add(s->finder, p->keys.data, p->are_events.data, p->count, err);
}

static void discard(G_GNUC_UNUSED void *context, void *product) {
    partition_keys *p = product;
    barn_buffer_clear(&p->keys);
    barn_buffer_clear(&p->are_events);
    g_free(p);
}

barn_dataset *barn_unique_inputs(const barn_unique *unique, size_t first, size_t end) {
    g_autofree size_t *numbers = g_new(size_t, end - first);
    for (size_t i = first; i < end; i++) numbers[i - first] = i;
    return barn_dataset_subset(unique->inputs, numbers, end - first);
}

static bool read_inputs(search *s, const barn_unique *unique, size_t first, size_t end, const barn_run_options *options,
                        barn_error *err) {
    if (first > 0) {
        g_autoptr(barn_dataset) own = barn_unique_inputs(unique, first, end);
        if (!barn_key_sieve_init(&s->sieve, s->width, err) ||
            !barn_visit(own, &(barn_visitor){s, choose, read_keys, add_to_sieve, discard}, options, err))
            return false;
        barn_key_sieve_shrink(&s->sieve);
    }
    s->earlier = first;
    g_autoptr(barn_dataset) all = barn_unique_inputs(unique, 0, end);
    return barn_visit(all, &(barn_visitor){s, choose, read_keys, add_to_finder, discard}, options, err);
}

bool barn_search_keys(barn_unique *unique, size_t first, size_t end, const barn_run_options *options, barn_error *err) {
    g_auto(GStrv) names = g_strsplit(unique->key, ",", -1);
    g_autoptr(barn_duplicates) finder = barn_duplicates_new(g_strv_length(names), KEY_MEMORY);
    g_autofree wanted *inputs = g_new0(wanted, end - first);
    g_auto(barn_buffer) bits = {0};
    search s = {.key = unique->key, .width = g_strv_length(names), .inputs = inputs, .finder = finder};
    bool ok = read_inputs(&s, unique, first, end, options, err);
    barn_key_sieve_clear(&s.sieve);
    ok = ok && barn_duplicates_finish(finder, &bits, err);
    for (wanted *own = inputs; own < inputs + (end - first); own++) {
        ok = ok && barn_buffer_append(&own->starts, &own->rows, sizeof own->rows, err) &&
             barn_repeats_fill(own->repeats, &own->starts, (const uint8_t *)bits.data + own->first_bit / 8, err);
        if (ok) barn_repeats_box_put(unique->box, first + (size_t)(own - inputs), own->repeats);
        barn_repeats_unref(own->repeats);
        barn_buffer_clear(&own->starts);
    }
    return ok;
}
