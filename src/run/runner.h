/* runner.h - a traversal that runs an analysis over partitions and gathers its result. barn_run and barn_scan drive
 * one. */
#ifndef BARN_RUN_RUNNER_H
#define BARN_RUN_RUNNER_H

#include "run/planner.h"
#include "run/threads/traversal.h"

typedef struct barn_runner barn_runner;

/* One partition, about to be run by a worker. */
typedef struct {
    const barn_place *place;
    const barn_plan *plan;
    barn_reader *reader;
    barn_executor *executor;
    barn_run_hooks hooks;
} barn_pass;

bool barn_pass_run(const barn_pass *pass, barn_error *err);

/* For a runner whose partitions leave products, in input order. */
typedef struct {
    void *context;
    /* Worker: sets the hooks that it needs, and calls barn_pass_run. */
    bool (*produce)(void *context, barn_pass *pass, void **product, barn_error *err);
    void (*discard)(void *context, void *product);
    bool takes_held, whole_inputs; /* as in barn_traversal_ops */
} barn_producer;

/* Collective. `producer` may be NULL. The planner must outlive the runner. */
barn_runner *barn_runner_new(barn_analysis *analysis, barn_dataset *dataset, barn_planner *planner,
                             const barn_producer *producer, const barn_run_options *options, barn_error *err);
void barn_runner_free(barn_runner *runner);
barn_traversal *barn_runner_traversal(barn_runner *runner);
/* Collective, after barn_traversal_finish has succeeded: the whole result, on every rank. */
barn_result *barn_runner_take_result(barn_runner *runner, barn_error *err);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_runner, barn_runner_free)

#endif
