/* fill_cache.c - gives a dataset its cache in memory, and loads the columns that runs have read. */
#include "run/threads/traversal.h"
#include "source/memory_cache.h"

static barn_source *open_input(void *dataset, size_t input, bool to_read, barn_error *err) {
    return to_read ? barn_dataset_open_to_read(dataset, input, NULL, err) : barn_dataset_open(dataset, input, err);
}

static bool choose_used(void *context, barn_traversal_input *input, G_GNUC_UNUSED barn_error *err) {
    barn_dataset *dataset = context;
    barn_schema schema = input->source->info.schema;
    pthread_mutex_lock(&dataset->lock);
    for (size_t i = 0; i < schema.count; i++)
        if (!schema.fields[i].unreadable && g_hash_table_contains(dataset->used, schema.fields[i].name))
            input->columns[input->column_count++] = i;
    pthread_mutex_unlock(&dataset->lock);
    return true;
}

/* Seeking has loaded the columns. */
static bool pass(G_GNUC_UNUSED void *context, G_GNUC_UNUSED barn_traversal_input *input,
                 G_GNUC_UNUSED const barn_place *place, G_GNUC_UNUSED barn_reader *reader, G_GNUC_UNUSED void **product,
                 G_GNUC_UNUSED barn_error *err) {
    return true;
}

static bool fill(barn_dataset *dataset, const barn_run_options *options, barn_error *err) {
    static const barn_traversal_ops ops = {.open = choose_used, .visit = pass};
    g_autoptr(barn_traversal) traversal =
        barn_traversal_new(dataset, options, BARN_TRAVERSAL_DYNAMIC, &ops, dataset, err);
    if (!traversal || !barn_traversal_finish(traversal, err)) return false;
    size_t input = 0;
    const char *reason = NULL;
    for (size_t i = 0; barn_traversal_skipped(traversal, i, &input, &reason); i++)
        barn_cache_forget(dataset->cache, input, barn_ranks_rank(options->ranks) == 0);
    return barn_traversal_report(traversal, err);
}

bool barn_dataset_cache(barn_dataset *dataset, const barn_run_options *options, barn_error *err) {
    if (dataset->cache) return true;
    barn_run_options whole = options ? *options : (barn_run_options){0};
    whole.share = whole.shares = 0;
    dataset->cache = barn_cache_new(barn_dataset_size(dataset), open_input, dataset);
    bool several = barn_ranks_size(whole.ranks) > 1;
    if ((several || g_hash_table_size(dataset->used) > 0) && !fill(dataset, &whole, err)) {
        g_clear_pointer(&dataset->cache, barn_cache_free);
        return false;
    }
    barn_cache_set_spread(dataset->cache, several && !dataset->local);
    return true;
}
