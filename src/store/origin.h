/* origin.h - gives the collections of a transaction their ledger, and each segment its ancestor. */
#ifndef BARN_STORE_ORIGIN_H
#define BARN_STORE_ORIGIN_H

#include "store/transaction.h"

/* Until the ledger is known, a segment names its ancestor by the input and the place in that input's ledger. */
enum { STORE_ANCESTOR_BITS = 28 };

static inline uint64_t store_ancestor_of(const barn_place *place) {
    return (uint64_t)place->input << STORE_ANCESTOR_BITS |
           barn_ledger_ancestor_at(barn_ledger_of(&place->source->info), place->index);
}

/* The hash of the analysis that made a collection. NULL if none did, or for NULL. */
const char *store_analysis_of(const store_collection *collection);

/* Sets the ledger of the plan's output and, for a skim or what is made of one, its origin. The builders must have all
 * the segments that come from this rank's inputs, and no others. Collective if each rank has inputs of its own. */
bool store_trace_inputs(store_transaction *transaction, barn_error *err);

#endif
