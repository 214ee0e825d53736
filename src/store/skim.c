/* skim.c - runs an analysis, and hands the events that it passes to the collections that it marks them for. */
#include "column/masks.h"
#include "result/fill.h"
#include "store/cuts.h"

/* A worker reads the columns to copy with a reader of its own, beside that of the analysis. */
typedef struct {
    barn_reader *reader;
    uint64_t partition;
    size_t matches[STORE_MAX_COMPONENTS];
} worker;

typedef struct {
    store_transaction transaction;
    worker *workers;
    unsigned worker_count;
    barn_scan *scan;
    size_t *masks; /* for each collection, the place of each of its masks among the columns of the rows */
} skimmer;

static void skimmer_clear(skimmer *s) {
    barn_scan_close(s->scan);
    for (unsigned i = 0; i < s->worker_count; i++) barn_reader_free(s->workers[i].reader);
    g_free(s->workers);
    g_free(s->masks);
    store_transaction_clear(&s->transaction);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(skimmer, skimmer_clear)

static bool follow(worker *w, const store_plan *plan, const barn_place *place, barn_error *err) {
    if (!w->reader || w->reader->source != place->source) {
        g_clear_pointer(&w->reader, barn_reader_free);
        g_autofree size_t *columns = g_new(size_t, plan->reads->len + 1);
        if (place->source->info.partitions < 0)
            return barn_fail(err, BARN_ERROR_UNSUPPORTED, "%s: a stream cannot be skimmed; import it first",
                             place->source->info.url);
        size_t count;
        if (!store_match_components(plan, place->source, w->matches, err) ||
            !store_choose_columns(plan, place->source, columns, &count, err) ||
            !(w->reader = barn_reader_new(place->source, columns, count, err)))
            return false;
    }
    if (w->reader->partition.exists && w->partition == place->index) return true;
    w->partition = place->index;
    return barn_reader_seek(w->reader, place->index, &(barn_partition){0}, err);
}

static bool prepare(void *context, const barn_place *place, const barn_batch *batch, void **product, barn_error *err) {
    skimmer *s = context;
    worker *w = &s->workers[place->thread];
    return batch->rows == 0 || (follow(w, s->transaction.plan, place, err) &&
                                (*product = store_piece_new(s->transaction.plan, w->matches, w->reader, place->index,
                                                            batch->partition_rows, batch->rows, err)));
}

static void discard(void *context G_GNUC_UNUSED, void *product) { store_piece_free(product); }

static void find_masks(skimmer *s) {
    const barn_batch *rows = barn_scan_schema(s->scan);
    size_t count = s->transaction.plan->mask_count;
    barn_schema output = store_schema(s->transaction.plan->output);
    s->masks = g_new(size_t, s->transaction.builders->len * count + 1);
    for (size_t i = 0; i < s->transaction.builders->len * count; i++) {
        const char *name = output.fields[output.count - count + i % count].name;
        g_autofree char *numbered = g_strdup_printf("%zu%s", i / count, name);
        s->masks[i] = barn_mask_match(rows->schema, &(barn_field){.name = rows->skim_count ? numbered : name});
    }
}

static bool distribute(skimmer *s, const barn_scan_rows *rows, barn_error *err) {
    const barn_batch *batch = rows->batch;
    const store_piece *piece = rows->product;
    size_t mask_count = s->transaction.plan->mask_count,
           first_mask = piece->column_count + s->transaction.plan->kept_count;
    size_t column_count = first_mask + mask_count;
    g_autofree barn_column *columns = g_new(barn_column, column_count);
    for (size_t i = 0; i < first_mask; i++)
        columns[i] = i < piece->column_count ? piece->columns[i].column : batch->columns[i - piece->column_count];
    if (!s->transaction.table) s->transaction.table = g_strdup(rows->place.source->info.table);
    for (guint i = 0; i < s->transaction.builders->len; i++) {
        for (size_t k = 0; k < mask_count; k++) columns[first_mask + k] = batch->columns[s->masks[i * mask_count + k]];
        const uint64_t *marks = batch->skim_count ? batch->skim_marks[i] : NULL;
        if (!store_builder_add(s->transaction.builders->pdata[i], &rows->place, piece, columns, column_count, marks,
                               err))
            return false;
    }
    return true;
}

static barn_result *take_rows(skimmer *s, barn_error *err) {
    for (barn_scan_rows rows; barn_scan_next(s->scan, &rows, err);) {
        if (!rows.batch) return barn_scan_finish(s->scan, err);
        if (!distribute(s, &rows, err)) break;
    }
    return NULL;
}

barn_result *barn_store_skim(barn_analysis *analysis, barn_dataset *dataset, const char *name,
                             const barn_store_options *options, const barn_run_options *run, barn_error *err) {
    g_auto(skimmer) s = {0};
    if (!store_transaction_init(&s.transaction, STORE_SKIM, dataset, name, options, run, err)) return NULL;
    s.workers = g_new0(worker, s.worker_count = barn_run_threads(run));
    barn_scan_options scan = {.skim = true, .same_types = true, .context = &s, .prepare = prepare, .discard = discard};
    if (!(s.scan = barn_scan_open(analysis, dataset, &scan, &s.transaction.run, err)) ||
        !store_transaction_begin(&s.transaction, name, barn_scan_schema(s.scan), analysis, err))
        return NULL;
    find_masks(&s);
    store_record_cuts(&s.transaction, analysis);
    g_autoptr(barn_result) result = take_rows(&s, err);
    g_clear_pointer(&s.scan, barn_scan_close);
    return store_transaction_commit(&s.transaction, result != NULL, err) ? g_steal_pointer(&result) : NULL;
}
