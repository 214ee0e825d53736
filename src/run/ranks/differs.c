/* differs.c - tells whether the ranks hold the same events, by a hash of all their columns. */
#include "run/threads/traversal.h"
#include "source/columns.h"
#include <xxhash.h>

static bool choose_all(G_GNUC_UNUSED void *context, barn_traversal_input *input, G_GNUC_UNUSED barn_error *err) {
    barn_schema schema = barn_source_describe(input->source)->schema;
    for (size_t i = 0; i < schema.count; i++)
        if (!schema.fields[i].unreadable) input->columns[input->column_count++] = i;
    return true;
}

static bool hash_partition(void *context, barn_traversal_input *input, const barn_place *place, barn_reader *reader,
                           G_GNUC_UNUSED void **product, barn_error *err) {
    const uint64_t where[] = {place->input, place->index};
    uint64_t hash = XXH3_64bits(where, sizeof where);
    g_auto(barn_buffer) packed = {0};
    for (size_t slot = 0; slot < input->column_count; slot++) {
        barn_column column;
        if (!barn_reader_read(reader, slot, &(barn_rows){.count = place->partition.rows}, &column, err) ||
            !barn_buffer_resize(&packed, barn_column_packed_size(&column, column.type), 1, err) ||
            !barn_column_pack(&column, column.type, packed.data, err))
            return false;
        hash = XXH3_64bits_withSeed(packed.data, packed.size, hash);
    }
    *(atomic_uint_fast64_t *)context += hash;
    return true;
}

/* Compares the last of so many shares. */
static bool compare(barn_dataset *dataset, const barn_run_options *options, uint64_t shares, bool *differs,
                    barn_error *err) {
    static const barn_traversal_ops ops = {.open = choose_all, .visit = hash_partition};
    barn_run_options alone = {.threads = barn_run_threads(options), .share = shares - 1, .shares = shares};
    atomic_uint_fast64_t sum = 0;
    if (!barn_ranks_agree(options->ranks, barn_traversal_run(dataset, &alone, BARN_TRAVERSAL_DYNAMIC, &ops, &sum, err),
                          err))
        return false;
    uint64_t mine = sum;
    size_t size = sizeof mine;
    g_autofree uint64_t *first = barn_ranks_broadcast(options->ranks, 0, &mine, &size);
    *differs = !barn_ranks_agree(options->ranks, mine == *first, NULL);
    return true;
}

bool barn_dataset_differs(barn_dataset *dataset, const barn_run_options *options, bool *differs, barn_error *err) {
    enum { GLANCE = 1 << 20 }; /* the last partition alone nearly always shows a difference */
    *differs = false;
    if (!options || barn_ranks_size(options->ranks) == 1) return true;
    return compare(dataset, options, GLANCE, differs, err) && (*differs || compare(dataset, options, 1, differs, err));
}
