/* lineage.h - the ledger of an input, and that of an output which is made from a dataset. */
#ifndef BARN_DATASET_LINEAGE_H
#define BARN_DATASET_LINEAGE_H

#include "dataset/dataset.h"
#include "format/ledger.h"
#include "result/sums/exact.h"

/* A copy of the input's ledger, or one with the input as its only ancestor. Nothing is read. */
barn_ledger *barn_input_ledger(const barn_dataset *dataset, size_t input, const barn_source *source, barn_arena *arena);
/* The same, with what the table Runs of an input that is its own ancestor states. */
barn_ledger *barn_input_ledger_read(barn_dataset *dataset, size_t input, barn_source *source, barn_arena *arena,
                                    barn_error *err);
/* Adds up what `name` stands for in an ancestor of the input: TABLE.COLUMN, or HISTOGRAM[BIN]. */
bool barn_ancestor_named_sum(barn_dataset *dataset, size_t input, barn_source *source, const barn_ancestor *ancestor,
                             const char *name, barn_exact *sum, barn_error *err);

/* Adds the values of the reader's partition, each times `factor`. One that is missing makes the sum NaN. `mask` is the
 * slot that tells which rows count, or SIZE_MAX for all. */
bool barn_sum_column(barn_reader *reader, size_t slot, size_t mask, double factor, barn_exact *sum, barn_error *err);
/* Whether two spellings name one column. */
bool barn_same_column(const char *a, const char *b);
/* Adds the sum of a column. False if there is none. */
bool barn_origin_sum(const barn_origin *origin, const char *column, barn_exact *sum);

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
/* Sets the ledger's origin to the count, and the sums that all its ancestors have. */
void barn_ledger_add_up(barn_ledger *ledger, barn_arena *arena);

#endif
