/* write_rows.c - takes the rows of a scan to their sinks. */
#include "lang/sample_uses.h"
#include "run/each_names.h"
#include "run/lineage.h"
#include "run/scan.h"
#include "run/sinks.h"
#include "run/write_each.h"

static bool prepare(void *context, G_GNUC_UNUSED const barn_place *place, const barn_batch *batch, void **product,
                    barn_error *err) {
    const barn_destination *to = context;
    return to->format->prepare(to, batch, product, err);
}

static void discard(void *context, void *product) { ((const barn_destination *)context)->format->discard(product); }

/* The workers prepare the batches for the first destination. */
static barn_scan_options scan_options(const barn_write_options *write) {
    barn_scan_options how = {.limit = write->limit, .gather = true, .same_types = barn_write_needs_same_types(write)};
    if (write->destinations->format->prepare && !write->limit) {
        how.context = (void *)write->destinations;
        how.prepare = prepare;
        how.discard = discard;
    }
    return how;
}

static bool pour(barn_scan *scan, const barn_sinks *sinks, barn_error *err) {
    for (barn_scan_rows rows; barn_scan_next(scan, &rows, err);) {
        if (!rows.batch) return true;
        if (!barn_sinks_write(sinks, rows.batch, rows.product, err)) return false;
    }
    return false;
}

static bool give_notes(barn_scan *scan, barn_dataset *dataset, const barn_result *result, bool weighted,
                       unsigned threads, const barn_sinks *sinks, barn_error *err) {
    if (!barn_sinks_keep_notes(sinks)) return true;
    g_autofree char *ledger =
        barn_lineage_of_rows(dataset, barn_scan_schema(scan)->schema, result, weighted, threads, err);
    g_autofree char *left_out = barn_scan_variations_left_out(scan);
    return ledger && barn_sinks_note(sinks, &(barn_sink_notes){ledger, left_out}, err);
}

bool barn_write_rows(barn_analysis *analysis, barn_dataset *dataset, const barn_write_options *write,
                     const barn_run_options *options, barn_result **result, barn_error *err) {
    if (!barn_check_write_choices(write, err) || !barn_check_write_samples(analysis, dataset, write, err)) return false;
    if (barn_writes_each(write)) return barn_write_each(analysis, dataset, write, options, result, err);
    barn_scan_options how = scan_options(write);
    g_autoptr(barn_scan) scan = barn_scan_open(analysis, dataset, &how, options, err);
    if (!scan) return false;
    g_auto(barn_sinks) sinks = {0};
    unsigned threads = barn_run_threads(options);
    barn_ranks *ranks = options ? options->ranks : NULL;
    bool ok = barn_ranks_rank(ranks) > 0 ||
              barn_sinks_open(&sinks, write->destinations, write->count, barn_scan_schema(scan)->schema, threads, err);
    if (!ok || !pour(scan, &sinks, err)) return barn_scan_fail(scan, err);
    g_autoptr(barn_result) finished = write->limit ? NULL : barn_scan_finish(scan, err);
    if (!write->limit && !finished) return false;
    ok = (!write->check || write->check(write->context, err)) &&
         give_notes(scan, dataset, finished, barn_analysis_uses_scale(analysis), threads, &sinks, err) &&
         barn_sinks_commit(&sinks, dataset, finished, err);
    if (!barn_ranks_agree(ranks, ok, err)) return false;
    if (result) *result = g_steal_pointer(&finished);
    return true;
}
