/* reuse.h - takes the outputs that one whole input gave before from the disk cache, and keeps the others there.
 *
 *   barn_reuse_new   barn_reuse_find   barn_reuse_plan   ... its partitions are run ...   barn_reuse_finish */
#ifndef BARN_RUN_REUSE_H
#define BARN_RUN_REUSE_H

#include "dataset/totals.h"
#include "run/planner.h"
#include "run/threads/traversal.h"

typedef struct barn_reuse barn_reuse;

/* NULL if the input cannot be told from its later self, or is too small to gain. The input must outlive it. */
barn_reuse *barn_reuse_new(barn_disk_cache *cache, barn_planner *planner, barn_traversal_input *input);
void barn_reuse_free(barn_reuse *reuse);

/* As barn_planner_sample_read. */
const bool *barn_reuse_sample_read(const barn_reuse *reuse);
/* Looks the outputs up, and notes in the input how many it found. `total` may be NULL. True if it found them all. */
bool barn_reuse_find(barn_reuse *reuse, const barn_total *total);
/* As barn_planner_get, for the outputs that are missing. */
const barn_plan *barn_reuse_plan(barn_reuse *reuse, barn_error *err);

/* Keeps what the plan has put into `result`, which has all of this input and nothing else, and adds the other outputs.
 */
bool barn_reuse_finish(barn_reuse *reuse, barn_result *result, barn_error *err);
/* In its place where all were found: fills a new result with them. Sets the number of the input's partitions. */
bool barn_reuse_take_all(barn_reuse *reuse, barn_result *result, uint64_t *partitions, barn_error *err);

#endif
