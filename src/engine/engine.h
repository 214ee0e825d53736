/* engine.h - compiles an analysis for a schema, and runs the plan over partitions on one thread. */
#ifndef BARN_ENGINE_ENGINE_H
#define BARN_ENGINE_ENGINE_H

#include "base/base.h"
#include <barn/analysis.h>
#include <stdatomic.h>

typedef struct barn_plan barn_plan; /* immutable, so threads share it */
typedef struct barn_executor barn_executor;
typedef struct barn_result barn_result;
typedef struct barn_kept_totals barn_kept_totals;

typedef enum {
    BARN_ROWS_NONE, /* keep() and skim() compute nothing */
    BARN_ROWS_KEPT, /* a row for each event that reaches a keep(); a kept record gives all its fields */
    BARN_ROWS_SKIM, /* a row for each event that passes all cuts (and is marked, if the text calls skim());
                       a kept record gives references: see barn_field */
} barn_row_mode;

typedef struct {
    const char *table; /* for messages */
    barn_schema schema;
    const barn_constant *sample; /* `name` and `is_data` default to "" and False */
    size_t sample_count;
    const char *weight_column; /* the generator weight, with which every event's weight starts; or NULL */
    barn_row_mode rows;
    const double *table_weight;          /* a further factor of that weight; or NULL */
    bool *sample_read;                   /* set for each constant of `sample` that the text reads; or NULL */
    const barn_kept_totals *kept_totals; /* NULL, but for the plan of lang/kept_totals.h */
    const char *skim_cuts;               /* that the input's events have passed, as a JSON array; or NULL */
} barn_plan_options;

/* The plan copies what it needs of `options` and borrows the analysis. It suits every source with an equal schema. */
BARN_INTERNAL barn_plan *barn_plan_compile(barn_analysis *analysis, const barn_plan_options *options, barn_error *err);
BARN_INTERNAL void barn_plan_free(barn_plan *plan);
/* The columns to make readers with, in slot order. */
BARN_INTERNAL const size_t *barn_plan_columns(const barn_plan *plan, size_t *count);
/* The plan's batches with no row in them: their schema and skim names. */
BARN_INTERNAL const barn_batch *barn_plan_rows(const barn_plan *plan);
/* What the rows lack, ending with NULL; or NULL. An item names a variation that would keep other events or, after
 * BARN_CUT_MARK, is the record of a cut (lang/control/skim_cuts.h). */
#define BARN_CUT_MARK "\t"
const char *const *barn_plan_left_out(const barn_plan *plan);
/* Of a skim's plan, as a JSON object: the record of the cuts of each collection, under its name or else "". */
const char *barn_plan_cuts(const barn_plan *plan);

/* Receives the rows of a partition in order. The batch is valid during the call. */
typedef bool barn_row_callback(void *context, const barn_batch *batch, barn_error *err);

typedef struct {
    barn_row_callback *on_rows; /* or NULL */
    void *context;
    const atomic_bool *cancel;         /* polled between blocks of work; or NULL */
    atomic_uint_fast64_t *events_done; /* advanced after each batch; or NULL */
    bool total_is_known;               /* the generator weights are not added to the result */
} barn_run_hooks;

/* Books the plan's outputs in `result`, which the executor borrows and fills. Several executors of one thread may
 * share a result: outputs of the same name are the same output. */
BARN_INTERNAL barn_executor *barn_executor_new(const barn_plan *plan, barn_result *result, barn_error *err);
BARN_INTERNAL void barn_executor_free(barn_executor *executor);
/* Runs the `rows` events of the partition that the reader is on. After a failure the result holds a part of them. */
BARN_INTERNAL bool barn_executor_run(barn_executor *executor, barn_reader *reader, uint64_t rows,
                                     const barn_run_hooks *hooks, barn_error *err);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_plan, barn_plan_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_executor, barn_executor_free)

#endif
