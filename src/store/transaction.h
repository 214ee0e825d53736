/* transaction.h - what import, skim and merge share: the collections that they write, from the start to the commit. */
#ifndef BARN_STORE_TRANSACTION_H
#define BARN_STORE_TRANSACTION_H

#include "store/builder.h"

typedef struct {
    store_plan *plan;
    barn_run_options run; /* the caller's, but with the transaction as the context of its callbacks */
    barn_run_options callers;
    barn_pool *pool;
    GPtrArray *builders;
    GHashTable *skipped;  /* the URLs of the inputs that were left out */
    char *table;          /* of the first events */
    barn_buffer *repeats; /* in an import or merge, for each input the rows that an earlier one has */
    bool leads;
    bool mixes_analyses; /* not all inputs were made by that of the first */
} store_transaction;

/* Under ranks, all make the calls that return bool, and all fail if one does. */
bool store_transaction_init(store_transaction *transaction, store_kind kind, barn_dataset *dataset, const char *name,
                            const barn_store_options *options, const barn_run_options *run, barn_error *err);
/* Starts the collection `name` or, if there are `marks`, one below it for each. */
bool store_transaction_begin(store_transaction *transaction, const char *name, const barn_batch *marks,
                             barn_analysis *analysis, barn_error *err);
/* `ok` is false if this rank has failed since store_transaction_begin. */
bool store_transaction_commit(store_transaction *transaction, bool ok, barn_error *err);
void store_transaction_clear(store_transaction *transaction);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(store_transaction, store_transaction_clear)

#endif
