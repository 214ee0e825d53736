/* reuse.c - see reuse.h. An entry is one output of one input, as in result/piece.h. That of the totals has the number
 * of partitions first, and that of the checks is empty: it only tells that they passed. */
#include "run/reuse.h"
#include "io/stream.h"
#include "result/fill.h"
#include "source/source.h"
#include <gnu/libc-version.h>

/* What keeping costs, ten times over, in values of the input that could be analysed in that time. */
enum { VALUES_AN_ENTRY = 3000, VALUES_A_CELL = 10, BYTES_A_VALUE = 4 };

struct barn_reuse {
    barn_disk_cache *cache;
    barn_planner *planner;
    barn_traversal_input *input;
    const barn_plan *whole; /* held; or NULL */
    barn_plan_keys *saved;  /* or NULL */
    const barn_plan_keys *keys;
    const bool *sample_read;
    size_t count;        /* of the keys */
    barn_key *entries;   /* for each of them */
    barn_buffer *pieces; /* likewise, where it was found */
    bool *missing;       /* likewise */
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_reuse, barn_reuse_free)

static const barn_output_key *key_at(const barn_reuse *reuse, size_t index) {
    return &g_array_index(reuse->keys->outputs, barn_output_key, index);
}

static bool gains(const barn_source *source, uint64_t columns, uint64_t entries, uint64_t cells) {
    double values = (double)source->info.events * (double)MAX(columns, 1);
    if (source->info.events < 0) values = (double)barn_stream_size(source->file->stream) / BYTES_A_VALUE;
    return values >= (double)entries * VALUES_AN_ENTRY + (double)cells * VALUES_A_CELL;
}

barn_reuse *barn_reuse_new(barn_disk_cache *cache, barn_planner *planner, barn_traversal_input *input) {
    const barn_source *source = input->source;
    if (!input->has_key || input->partitions == 0 ||
        !gains(source, source->info.schema.count, BARN_KEY_FIRST_OUTPUT, 0))
        return NULL;
    g_autoptr(barn_reuse) reuse = g_new(barn_reuse, 1);
    *reuse = (barn_reuse){.cache = cache, .planner = planner, .input = input};
    reuse->keys = reuse->saved = barn_planner_load_keys(planner, input->index, source, cache);
    if (reuse->saved) {
        reuse->sample_read = (const bool *)reuse->saved->sample_read->data;
    } else {
        barn_error ignored; /* the run compiles again, and tells of it */
        if (!(reuse->whole = barn_planner_get(planner, input->index, source, &ignored))) return NULL;
        reuse->keys = barn_planner_keys(planner, reuse->whole);
        reuse->sample_read = barn_planner_sample_read(planner, reuse->whole);
    }
    if (!gains(source, reuse->keys->columns, reuse->keys->outputs->len, reuse->keys->cells)) return NULL;
    if (!reuse->saved) barn_planner_save_keys(planner, input->index, source, reuse->whole, cache);
    reuse->count = reuse->keys->outputs->len;
    reuse->entries = g_new0(barn_key, reuse->count);
    reuse->pieces = g_new0(barn_buffer, reuse->count);
    reuse->missing = g_new0(bool, reuse->count);
    return g_steal_pointer(&reuse);
}

void barn_reuse_free(barn_reuse *reuse) {
    if (!reuse) return;
    if (reuse->whole) barn_planner_drop(reuse->planner, reuse->whole);
    for (size_t i = 0; i < reuse->count; i++) barn_buffer_clear(&reuse->pieces[i]);
    barn_plan_keys_free(reuse->saved);
    g_free(reuse->entries);
    g_free(reuse->pieces);
    g_free(reuse->missing);
    g_free(reuse);
}

const bool *barn_reuse_sample_read(const barn_reuse *reuse) { return reuse->sample_read; }

static barn_key entry_key(const barn_reuse *reuse, size_t index, const barn_total *total) {
    g_autoptr(GString) parts = g_string_new(NULL);
    barn_key_add_key(parts, reuse->input->key);
    barn_key_add_key(parts, key_at(reuse, index)->key);
    barn_key_add_text(parts, gnu_get_libc_version()); /* a correction's formulas use its maths */
    for (int64_t i = 0; index == BARN_KEY_TOTALS && total && i < MAX(reuse->input->partitions, 1); i++)
        g_string_append_c(parts, barn_total_sums_events(total, (uint64_t)i));
    return barn_key_of(parts);
}

bool barn_reuse_find(barn_reuse *reuse, const barn_total *total) {
    bool all = true;
    for (size_t i = 0; i < reuse->count; i++) {
        reuse->entries[i] = entry_key(reuse, i, total);
        reuse->missing[i] = !key_at(reuse, i)->is_complete ||
                            !barn_disk_cache_get(reuse->cache, BARN_ENTRY_OUTPUT, reuse->entries[i], &reuse->pieces[i]);
        all &= !reuse->missing[i];
    }
    if (all) reuse->input->cached.outputs = reuse->count - BARN_KEY_FIRST_OUTPUT;
    return all;
}

/* The work of a cut is mostly that of all that follows it, so leaving out cuts alone would not repay compiling again.
 */
static bool spares_work(const barn_reuse *reuse) {
    for (size_t i = BARN_KEY_FIRST_OUTPUT; i < reuse->count; i++)
        if (!reuse->missing[i] && key_at(reuse, i)->kind != BARN_PIECE_CUT) return true;
    return false;
}

const barn_plan *barn_reuse_plan(barn_reuse *reuse, barn_error *err) {
    barn_traversal_input *input = reuse->input;
    if (!reuse->whole && !(reuse->whole = barn_planner_get(reuse->planner, input->index, input->source, err)))
        return NULL;
    g_assert(barn_planner_keys(reuse->planner, reuse->whole)->outputs->len == reuse->count);
    g_autofree bool *needed = g_memdup2(reuse->missing, reuse->count);
    if (!spares_work(reuse)) {
        barn_planner_hold(reuse->planner, reuse->whole);
        return reuse->whole;
    }
    needed[BARN_KEY_TOTALS] = true;
    for (size_t i = BARN_KEY_FIRST_OUTPUT; i < reuse->count; i++) input->cached.outputs += !needed[i];
    return barn_planner_get_part(reuse->planner, input->index, input->source, reuse->whole, needed, err);
}

static void keep(const barn_reuse *reuse, size_t index, barn_result *result) {
    const barn_output_key *key = key_at(reuse, index);
    g_auto(barn_buffer) piece = {0};
    barn_error ignored;
    bool ok = index == BARN_KEY_CHECKS;
    if (index == BARN_KEY_TOTALS)
        ok = barn_buffer_append(&piece, &reuse->input->partitions, sizeof reuse->input->partitions, &ignored) &&
             barn_result_pack_totals(result, &piece, &ignored);
    if (index >= BARN_KEY_FIRST_OUTPUT) ok = barn_result_pack_piece(result, key->kind, key->name, &piece, &ignored);
    if (ok) barn_disk_cache_put(reuse->cache, BARN_ENTRY_OUTPUT, reuse->entries[index], piece.data, piece.size);
}

static bool add_found(const barn_reuse *reuse, barn_result *result, barn_error *err) {
    for (size_t i = BARN_KEY_FIRST_OUTPUT; i < reuse->count; i++) {
        const barn_output_key *key = key_at(reuse, i);
        if (!reuse->missing[i] && !barn_result_unpack_piece(result, key->kind, key->name, &reuse->pieces[i], err))
            return false;
    }
    return true;
}

bool barn_reuse_finish(barn_reuse *reuse, barn_result *result, barn_error *err) {
    for (size_t i = 0; i < reuse->count; i++)
        if (reuse->missing[i] && key_at(reuse, i)->is_complete) keep(reuse, i, result);
    return !spares_work(reuse) || add_found(reuse, result, err);
}

bool barn_reuse_take_all(barn_reuse *reuse, barn_result *result, uint64_t *partitions, barn_error *err) {
    const char *totals = reuse->pieces[BARN_KEY_TOTALS].data;
    memcpy(partitions, totals, sizeof *partitions);
    barn_result_unpack_totals(result, totals + sizeof *partitions);
    reuse->input->cached.events = barn_result_events(result);
    for (guint i = 0; i < reuse->keys->variations->len; i++)
        if (!barn_result_book_variation(result, reuse->keys->variations->pdata[i], err)) return false;
    return add_found(reuse, result, err);
}
