/* write_rows.c - takes the rows of a scan to their sinks. */
#include "format/root/write/sink.h"
#include "lang/sample_uses.h"
#include "run/lineage.h"
#include "run/root_extras.h"
#include "run/scan.h"
#include "run/write_each.h"

static bool prepare(void *context, G_GNUC_UNUSED const barn_place *place, const barn_batch *batch, void **product,
                    barn_error *err) {
    const barn_destination *to = context;
    return to->format->prepare(to, batch, product, err);
}

static void discard(void *context, void *product) { ((const barn_destination *)context)->format->discard(product); }

/* The workers prepare the batches for the first destination. */
static barn_scan_options scan_options(const barn_write_options *write) {
    barn_scan_options how = {.limit = write->limit, .gather = true};
    if (write->destinations->format->prepare && !write->limit) {
        how.context = (void *)write->destinations;
        how.prepare = prepare;
        how.discard = discard;
    }
    for (size_t i = 0; i < write->count; i++) how.same_types |= write->destinations[i].format->same_types;
    return how;
}

/* A choice that no destination heeds is a mistake. */
static bool check_choices(const barn_write_options *write, barn_error *err) {
    bool compresses = false, is_root = false;
    for (const barn_destination *to = write->destinations; to < write->destinations + write->count; to++) {
        compresses |= to->format->takes_compression;
        is_root |= to->format == &barn_sink_root;
    }
    if (write->destinations->compression && !compresses)
        return barn_fail(err, BARN_ERROR_USAGE, "this kind of file has no choice of compression, as a .root file has");
    return !write->destinations->rntuple || is_root ||
           barn_fail(err, BARN_ERROR_USAGE, "an RNTuple needs an output that ends in .root");
}

static bool open_sinks(const barn_write_options *write, barn_schema schema, unsigned threads, GPtrArray *sinks,
                       barn_error *err) {
    for (const barn_destination *to = write->destinations; to < write->destinations + write->count; to++) {
        if (to->path && schema.count == 0)
            return barn_fail(err, BARN_ERROR_ANALYSIS, "'%s' is for rows, but the analysis does not call keep()",
                             to->path);
        barn_sink *sink = to->format->open(to, schema, threads, err);
        if (!sink) return false;
        g_ptr_array_add(sinks, sink);
    }
    return true;
}

static bool pour(barn_scan *scan, const GPtrArray *sinks, barn_error *err) {
    for (barn_scan_rows rows; barn_scan_next(scan, &rows, err);) {
        if (!rows.batch) return true;
        for (guint i = 0; i < sinks->len; i++)
            if (!barn_sink_write(sinks->pdata[i], rows.batch, i == 0 ? rows.product : NULL, err)) return false;
    }
    return false;
}

/* The ledger may take a pass over the inputs, so it is made at most once, and only for a sink that keeps it. */
static bool give_notes(barn_scan *scan, barn_dataset *dataset, const barn_result *result, bool weighted,
                       unsigned threads, const GPtrArray *sinks, barn_error *err) {
    g_autofree char *ledger = NULL;
    for (guint i = 0; i < sinks->len; i++) {
        barn_sink *sink = sinks->pdata[i];
        if (!sink->ops->note) continue;
        if (!ledger)
            ledger = barn_lineage_of_rows(dataset, barn_scan_schema(scan)->schema, result, weighted, threads, err);
        g_autofree char *left_out = barn_scan_variations_left_out(scan);
        if (!ledger || !sink->ops->note(sink, &(barn_sink_notes){ledger, left_out}, err)) return false;
    }
    return true;
}

static void close_sink(void *sink) { barn_sink_close(sink); }

bool barn_write_rows(barn_analysis *analysis, barn_dataset *dataset, const barn_write_options *write,
                     const barn_run_options *options, barn_result **result, barn_error *err) {
    if (!check_choices(write, err)) return false;
    if (barn_writes_each(write)) return barn_write_each(analysis, dataset, write, options, result, err);
    barn_scan_options how = scan_options(write);
    g_autoptr(barn_scan) scan = barn_scan_open(analysis, dataset, &how, options, err);
    if (!scan) return false;
    g_autoptr(GPtrArray) sinks = g_ptr_array_new_with_free_func(close_sink);
    unsigned threads = barn_run_threads(options);
    bool writes = !options || barn_ranks_rank(options->ranks) == 0;
    if (writes && !open_sinks(write, barn_scan_schema(scan)->schema, threads, sinks, err)) return false;
    if (!pour(scan, sinks, err)) return false;
    g_autoptr(barn_result) finished = write->limit ? NULL : barn_scan_finish(scan, err);
    if (!write->limit && !finished) return false;
    if (write->check && !write->check(write->context, err)) return false;
    if (!give_notes(scan, dataset, finished, barn_analysis_uses_scale(analysis), threads, sinks, err)) return false;
    for (guint i = 0; finished && i < sinks->len; i++)
        if (!barn_add_root_extras(&write->destinations[i], sinks->pdata[i], dataset, finished, err)) return false;
    for (guint i = 0; i < sinks->len; i++)
        if (!barn_sink_commit(sinks->pdata[i], err)) return false;
    if (result) *result = g_steal_pointer(&finished);
    return true;
}
