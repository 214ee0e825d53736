/* ancestors.h - the ledger of an input, and the sums that it holds. */
#ifndef BARN_DATASET_ANCESTORS_H
#define BARN_DATASET_ANCESTORS_H

#include "dataset/dataset.h"
#include "result/sums/exact.h"
#include "source/ledger.h"

/* A copy of the input's ledger, or one with the input as its only ancestor. Nothing is read. */
barn_ledger *barn_input_ledger(const barn_source *source, barn_arena *arena);
/* The same, with what the table Runs of an input that is its own ancestor states. */
barn_ledger *barn_input_ledger_read(barn_dataset *dataset, size_t input, barn_source *source, barn_arena *arena,
                                    barn_error *err);
/* Notes what the table Runs of a file states, if it has one. */
bool barn_ancestor_read_runs(barn_file *file, barn_ancestor *ancestor, barn_error *err);
/* Fails, and not as a bad input does, if the file is gone or has changed. */
barn_source *barn_ancestor_open(const barn_dataset *dataset, const barn_ancestor *ancestor, barn_error *err);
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

#endif
