/* row_schema.h - finds the columns of a scan's rows before it starts. */
#ifndef BARN_RUN_ROW_SCHEMA_H
#define BARN_RUN_ROW_SCHEMA_H

#include "run/planner.h"

/* Collective. Makes `shape`, in `arena`, a batch of no rows: that of the first input, or with `all`, one that is wide
 * enough for every input. Each rank opens its share of the inputs. */
bool barn_find_row_schema(barn_dataset *dataset, barn_planner *planner, bool all, const barn_run_options *options,
                          barn_arena *arena, barn_batch *shape, barn_error *err);

/* Makes `shape`, which is in `arena` and has the rows of `input`, wide enough for those of a later input too. */
bool barn_widen_row_schema(const barn_dataset *dataset, barn_batch *shape, size_t input, const barn_batch *later,
                           size_t later_input, barn_arena *arena, barn_error *err);

#endif
