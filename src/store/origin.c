/* origin.c - see origin.h. */
#include "store/origin.h"
#include "run/lineage.h"
#include "store/cuts.h"

const char *store_analysis_of(const store_collection *collection) {
    return collection ? barn_json_optional_text(json_object_object_get(collection->header->about, "analysis"), "hash")
                      : NULL;
}

typedef struct {
    store_transaction *transaction;
    json_object *cuts; /* of all inputs */
} survey;

static void note_input(void *context, barn_source *source) {
    store_transaction *transaction = ((survey *)context)->transaction;
    store_gather_cuts(((survey *)context)->cuts, source);
    const store_source *input = store_source_of(source);
    transaction->mixes_analyses |= g_strcmp0(store_analysis_of(input ? input->collection : NULL),
                                             store_analysis_of(transaction->plan->parent)) != 0;
}

static bool check_ledger(const store_plan *plan, const barn_ledger *ledger, barn_error *err) {
    if (!barn_ledger_weight(ledger, &(double){0}))
        return barn_fail(err, BARN_ERROR_UNSUPPORTED,
                         "the inputs are trees with different weights of their own, and a collection has one; write "
                         "one for each weight");
    for (const char *const *wanted = plan->options.weights; plan->kind == STORE_SKIM && wanted && *wanted; wanted++)
        if (ledger->count > 0 && !barn_origin_sum(&ledger->origin, *wanted, &(barn_exact){0}))
            return barn_fail(err, BARN_ERROR_NOT_FOUND,
                             "cannot sum the weights '%s': each input needs one finite number an event under that "
                             "name or, if it is a skim, must have recorded the sum",
                             *wanted);
    return true;
}

/* Puts the ledgers of all ranks end to end, and tells where this one's begins. */
static bool join_ledgers(barn_ranks *ranks, barn_arena *arena, barn_ledger *ledger, size_t *start, barn_error *err) {
    g_autofree char *own = barn_json_take_print(barn_ledger_to_json(ledger), err);
    if (!barn_ranks_agree(ranks, own != NULL, err)) return false;
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(barn_ancestor));
    bool ok = true;
    for (int rank = 0; rank < barn_ranks_size(ranks); rank++) {
        size_t size = strlen(own);
        g_autofree char *text = barn_ranks_broadcast(ranks, rank, own, &size);
        g_autoptr(json_object) json = barn_json_parse(text, size, NULL);
        const barn_ledger *theirs = barn_ledger_parse(json, arena);
        if (rank == barn_ranks_rank(ranks)) *start = all->len;
        if (theirs) g_array_append_vals(all, theirs->ancestors, theirs->count);
        ok = ok && (theirs || barn_fail(err, BARN_ERROR_LIMIT, "there is no memory for the ledger of rank %d", rank));
    }
    ledger->count = all->len;
    ledger->ancestors = barn_arena_copy(arena, all->data, all->len * sizeof(barn_ancestor));
    return barn_ranks_agree(ranks, ok, err);
}

static bool place_segments(store_header *header, const barn_lineage *lineage, size_t start, barn_error *err) {
    for (size_t s = 0; s < store_segment_count(header); s++) {
        uint64_t *ancestor = &store_pointers_at(header, s)->file;
        const barn_lineage_input *input = &lineage->inputs[*ancestor >> STORE_ANCESTOR_BITS];
        uint64_t place = *ancestor % (1 << STORE_ANCESTOR_BITS);
        if (place >= input->count) return barn_fail(err, BARN_ERROR_FORMAT, "an input changed while it was read");
        *ancestor = start + input->places[place];
    }
    return true;
}

bool store_trace_inputs(store_transaction *transaction, barn_error *err) {
    const store_plan *plan = transaction->plan;
    store_header *output = plan->output;
    barn_ranks *ranks = plan->dataset->local ? transaction->run.ranks : NULL;
    g_autoptr(json_object) cuts = json_object_new_array();
    barn_lineage_options options = {.cuts = plan->kind == STORE_SKIM,
                                    .weights = plan->options.weights,
                                    .skipped = transaction->skipped,
                                    .threads = barn_run_threads(&transaction->run),
                                    .on_input = note_input,
                                    .context = &(survey){transaction, cuts}};
    barn_lineage lineage = {0};
    size_t start = 0;
    if (!barn_ranks_agree(ranks, barn_lineage_trace(plan->dataset, &options, &output->arena, &lineage, err), err) ||
        (barn_ranks_size(ranks) > 1 && !join_ledgers(ranks, &output->arena, lineage.ledger, &start, err)))
        return false;
    store_inherit_cuts(transaction, cuts);
    barn_ledger *ledger = output->ledger = lineage.ledger;
    barn_ledger_add_up(ledger, &output->arena);
    bool ok = check_ledger(plan, ledger, err), is_cut = options.cuts;
    for (size_t i = 0; i < ledger->count; i++) is_cut |= !ledger->ancestors[i].whole;
    output->origin = is_cut ? &ledger->origin : NULL;
    for (guint i = 0; ok && i < transaction->builders->len; i++)
        ok = place_segments(((store_builder *)transaction->builders->pdata[i])->header, &lineage, start, err);
    return barn_ranks_agree(ranks, ok, err);
}
