/* lumps.h - what a collection without a ledger, as version 1 has them, descends from. It has only its parents' names
 * and the sums of the events that these held. */
#ifndef BARN_DATASET_LUMPS_H
#define BARN_DATASET_LUMPS_H

#include "dataset/ancestors.h"

/* Follows the parents to the generated files, and completes the ancestor from these. Where they are gone and its totals
 * may be wrong, it is left doubted. `schema` is that of the collection. */
void barn_lump_trace(const barn_dataset *dataset, barn_schema schema, barn_ancestor *lump);
/* Whether the events look like NanoAOD's, which may be fewer than its table Runs states. */
bool barn_may_have_runs(barn_schema schema);

#endif
