/* lineage.h - the ledger of an output that is made from a dataset. */
#ifndef BARN_RUN_LINEAGE_H
#define BARN_RUN_LINEAGE_H

#include "dataset/ancestors.h"

typedef struct {
    bool cuts;                  /* the output may lack events, so their sums are taken */
    bool count_is_known;        /* to the caller, so that no input is read only to count its events */
    const char *const *weights; /* the columns to sum; NULL: those that look like weights. Samples add their own */
    const barn_schema *among;   /* only the weights that have a column of their name here; or NULL */
    GHashTable *skipped;        /* the URLs of inputs to leave out; or NULL */
    unsigned threads;
    /* Sees each input, one at a time; or NULL. */
    void (*on_input)(void *context, barn_source *source);
    void *context;
} barn_lineage_options;

typedef struct {
    uint32_t *places; /* where each of its ancestors is in the union */
    size_t count;     /* 0 if it was left out */
} barn_lineage_input;

typedef struct {
    barn_ledger *ledger;
    barn_lineage_input *inputs;
} barn_lineage;

/* The union of the inputs' ledgers, in `arena`. */
bool barn_lineage_trace(barn_dataset *dataset, const barn_lineage_options *options, barn_arena *arena,
                        barn_lineage *lineage, barn_error *err);
/* For rows in which event_weight() has applied the weight of each input's table, and the normalisation of its sample.
 */
void barn_lineage_mark_weighted(barn_dataset *dataset, const barn_lineage *lineage);
/* As JSON, the ledger of the rows that a scan of `dataset` kept, with the columns `schema`. `result` is the scan's;
 * NULL, as after a limit, says that the totals are unknown. The inputs' weights are read once more.
 * Rows that are `weighted` were made with event_weight(). The caller frees the text. */
char *barn_lineage_of_rows(barn_dataset *dataset, barn_schema schema, const barn_result *result, bool weighted,
                           unsigned threads, barn_error *err);
/* The same in two steps, for processes that each read some inputs. The first appends a ledger for each input to an
 * array, or null for one that was left out. The second takes one for each input of the whole dataset. */
bool barn_lineage_describe(barn_dataset *dataset, barn_schema schema, const barn_result *result, unsigned threads,
                           json_object *ledgers, barn_error *err);
char *barn_lineage_join(barn_dataset *dataset, json_object *const *ledgers, bool weighted, barn_error *err);
/* The set of the inputs that a run left out. It borrows their URLs from the result. */
GHashTable *barn_skipped_urls(const barn_result *result);
/* Sets the ledger's origin to the count, and the sums that all its ancestors have. */
void barn_ledger_add_up(barn_ledger *ledger, barn_arena *arena);

#endif
