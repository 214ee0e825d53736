/* import.c - import and merge, which take every event of their inputs. */
#include "base/bits.h"
#include "column/masks.h"
#include "run/overlap.h"
#include "store/origin.h"

/* The parts of a merge may be removed afterwards, so nothing that only they hold may stay behind. */
static bool check_nothing_lost(const store_plan *plan, barn_source *source, barn_error *err) {
    const store_source *part = store_source_of(source);
    if (!part || plan->kind != STORE_MERGE || plan->options.borrow || plan->options.skim_of) return true;
    const store_header *header = part->collection->header;
    barn_schema merged = store_schema(plan->input), own = store_schema(header);
    for (const barn_field *field = merged.fields; field < merged.fields + merged.count; field++) {
        for (size_t i = 0; field->unreadable && !barn_is_mask(field) && i < own.count; i++) {
            size_t component = g_array_index(header->columns, store_column, i).component;
            if (own.fields[i].unreadable || !store_component_at(header, component)->own ||
                !g_str_equal(own.fields[i].name, field->name))
                continue;
            return barn_fail(err, BARN_ERROR_FAILED,
                             "the column '%s' of '%s' would be lost: %s. With --borrow it stays where it is",
                             field->name, source->info.url, field->unreadable);
        }
    }
    return true;
}

/* Of an event that two inputs have, the first is taken, so what they keep for it must be the same. */
static bool check_same_values(const store_transaction *transaction, size_t input, barn_source *source,
                              barn_error *err) {
    const store_source *part = store_source_of(source);
    if (transaction->repeats[input].size == 0 || !part ||
        g_strcmp0(store_analysis_of(part->collection), store_analysis_of(transaction->plan->parent)) == 0)
        return true;
    for (guint c = 0; c < part->collection->header->components->len; c++)
        if (g_str_has_prefix(store_component_at(part->collection->header, c)->name, STORE_USER_COMPONENT))
            return barn_fail(err, BARN_ERROR_ANALYSIS,
                             "'%s' overlaps an earlier input, for whose events another analysis kept the values; make "
                             "one skim of all the events that you need",
                             source->info.url);
    return true;
}

static bool choose(void *context, size_t input, barn_source *source, size_t *columns, size_t *count, barn_error *err) {
    const store_plan *plan = ((store_transaction *)context)->plan;
    return check_nothing_lost(plan, source, err) && check_same_values(context, input, source, err) &&
           store_choose_columns(plan, source, columns, count, err);
}

static bool visit(void *context, const barn_place *place, barn_reader *reader, void **product, barn_error *err) {
    const store_plan *plan = ((store_transaction *)context)->plan;
    size_t matches[STORE_MAX_COMPONENTS];
    return place->partition.rows == 0 ||
           (store_match_components(plan, place->source, matches, err) &&
            (*product = store_piece_new(plan, matches, reader, place->index, NULL, place->partition.rows, err)));
}

/* A bitmap of the partition's rows that are not among `repeats`. */
static uint64_t *mark_new(const barn_buffer *repeats, barn_partition partition) {
    uint64_t *marks = g_new0(uint64_t, barn_bitmap_words(partition.rows));
    for (uint64_t row = 0; row < partition.rows; row++)
        marks[row / 64] |= (uint64_t)!barn_is_listed(repeats, partition.first_row + row) << row % 64;
    return marks;
}

static bool deliver(void *context, const barn_place *place, void *product, barn_error *err) {
    store_transaction *transaction = context;
    const store_piece *piece = product;
    if (!piece) return true;
    if (!transaction->table) transaction->table = g_strdup(place->source->info.table);
    g_autofree barn_column *columns = g_new(barn_column, piece->column_count);
    for (size_t i = 0; i < piece->column_count; i++) columns[i] = piece->columns[i].column;
    const barn_buffer *repeats = &transaction->repeats[place->input];
    g_autofree uint64_t *marks = repeats->size ? mark_new(repeats, place->partition) : NULL;
    return store_builder_add(transaction->builders->pdata[0], place, piece, columns, piece->column_count, marks, err);
}

static void discard(void *context G_GNUC_UNUSED, void *product) { store_piece_free(product); }

static bool take_all(store_kind kind, barn_dataset *dataset, const char *name, const barn_store_options *options,
                     const barn_run_options *run, barn_error *err) {
    g_auto(store_transaction) transaction = {0};
    if (!store_transaction_init(&transaction, kind, dataset, name, options, run, err)) return false;
    g_autofree barn_buffer *repeats = transaction.repeats = g_new0(barn_buffer, barn_dataset_size(dataset) + 1);
    bool ok =
        barn_ranks_agree(transaction.run.ranks, barn_find_repeats(dataset, run, repeats, err), err) &&
        store_transaction_begin(&transaction, name, NULL, NULL, err) &&
        barn_visit(dataset, &(barn_visitor){&transaction, choose, visit, deliver, discard}, &transaction.run, err) &&
        store_transaction_commit(&transaction, true, err);
    for (size_t i = 0; i < barn_dataset_size(dataset); i++) barn_buffer_clear(&repeats[i]);
    return ok;
}

bool barn_store_import(barn_dataset *dataset, const char *name, const barn_store_options *options,
                       const barn_run_options *run, barn_error *err) {
    return take_all(STORE_IMPORT, dataset, name, options, run, err);
}

bool barn_store_merge(barn_dataset *dataset, const char *name, const barn_store_options *options,
                      const barn_run_options *run, barn_error *err) {
    return take_all(STORE_MERGE, dataset, name, options, run, err);
}
