/* sinks.c - see sinks.h. */
#include "run/sinks.h"
#include "base/json.h"
#include "dataset/totals.h"
#include "engine/engine.h"
#include "format/parquet/parquet.h"
#include "format/root/write/sink.h"
#include "format/sink.h"
#include "lang/sample_uses.h"
#include "run/each_names.h"
#include "run/root_extras.h"

bool barn_check_write_choices(const barn_write_options *write, barn_error *err) {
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

bool barn_check_write_samples(const barn_analysis *analysis, const barn_dataset *dataset,
                              const barn_write_options *write, barn_error *err) {
    if (write->limit || barn_writes_each(write) || barn_analysis_uses_sample(analysis) ||
        !barn_dataset_has_several_samples(dataset))
        return true;
    for (size_t i = 0; i < write->count; i++)
        if (write->destinations[i].format != &barn_sink_root && write->destinations[i].format != &barn_sink_parquet)
            return true;
    for (size_t input = 0; input < barn_dataset_size(dataset); input++)
        if (barn_sample_is_normalised(barn_dataset_sample(dataset, input)))
            return barn_fail(
                err, BARN_ERROR_USAGE,
                "'%s' would mix the rows of several samples, which could then not be normalised; write them apart, "
                "as with -o '{sample}-{file}%s', or with their weight, as in keep(w=event_weight()); --no-rows writes "
                "the result alone",
                write->destinations->path, write->destinations->format->endings[0]);
    return true;
}

bool barn_write_needs_same_types(const barn_write_options *write) {
    for (size_t i = 0; i < write->count; i++)
        if (write->destinations[i].format->same_types) return true;
    return false;
}

bool barn_sinks_open(barn_sinks *sinks, const barn_destination *destinations, size_t count, barn_schema schema,
                     unsigned threads, barn_error *err) {
    *sinks = (barn_sinks){.destinations = destinations, .sinks = g_new(barn_sink *, count)};
    for (const barn_destination *to = destinations; to < destinations + count; to++) {
        if (to->path && schema.count == 0)
            return barn_fail(err, BARN_ERROR_ANALYSIS, "'%s' is for rows, but the analysis does not call keep()",
                             to->path);
        if (!(sinks->sinks[sinks->count] = to->format->open(to, schema, threads, err))) return false;
        sinks->count++;
    }
    return true;
}

bool barn_sinks_write(const barn_sinks *sinks, const barn_batch *batch, void *prepared, barn_error *err) {
    for (size_t i = 0; i < sinks->count; i++)
        if (!barn_sink_write(sinks->sinks[i], batch, i == 0 ? prepared : NULL, err)) return false;
    return true;
}

bool barn_sinks_keep_notes(const barn_sinks *sinks) {
    for (size_t i = 0; i < sinks->count; i++)
        if (sinks->sinks[i]->ops->note) return true;
    return false;
}

/* The cuts come among the variations, from whichever process had a plan, and are stored in the ledger. */
static void move_cuts(const char *lines, GString *variations, json_object *ledger) {
    g_auto(GStrv) items = g_strsplit(lines ? lines : "", "\n", -1);
    g_autoptr(json_object) cuts = json_object_new_array();
    for (char **item = items; *item; item++) {
        json_object *cut = g_str_has_prefix(*item, BARN_CUT_MARK "{") ? json_tokener_parse(*item) : NULL;
        if (cut)
            json_append(cuts, cut);
        else
            g_string_append_printf(variations, "%s%s", variations->len ? "\n" : "", *item);
    }
    if (json_length(cuts) && json_length(ledger)) json_put(json_at(ledger, 0), "cuts", g_steal_pointer(&cuts));
}

bool barn_sinks_note(const barn_sinks *sinks, const barn_sink_notes *given, barn_error *err) {
    g_autoptr(json_object) ledger = barn_json_parse(given->ledger, strlen(given->ledger), err);
    if (!ledger) return false;
    g_autoptr(GString) variations = g_string_new(NULL);
    move_cuts(given->variations_left_out, variations, ledger);
    g_autofree char *text = barn_json_take_print(g_steal_pointer(&ledger), err);
    if (!text) return false;
    const barn_sink_notes *notes = &(barn_sink_notes){text, variations->len ? variations->str : NULL};
    for (size_t i = 0; i < sinks->count; i++) {
        barn_sink *sink = sinks->sinks[i];
        if (sink->ops->note && !sink->ops->note(sink, notes, err)) return false;
    }
    return true;
}

bool barn_sinks_commit(const barn_sinks *sinks, barn_dataset *dataset, const barn_result *result, barn_error *err) {
    for (size_t i = 0; result && i < sinks->count; i++)
        if (!barn_add_root_extras(&sinks->destinations[i], sinks->sinks[i], dataset, result, err)) return false;
    for (size_t i = 0; i < sinks->count; i++)
        if (!barn_sink_commit(sinks->sinks[i], err)) return false;
    return true;
}

void barn_sinks_close(barn_sinks *sinks) {
    while (sinks->count > 0) barn_sink_close(sinks->sinks[--sinks->count]);
    g_clear_pointer(&sinks->sinks, g_free);
}
