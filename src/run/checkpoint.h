/* checkpoint.h - the file from which a killed run goes on. Only rank 0 touches it. */
#ifndef BARN_RUN_CHECKPOINT_H
#define BARN_RUN_CHECKPOINT_H

#include "dataset/dataset.h"
#include "run/partial.h"

typedef struct barn_checkpoint barn_checkpoint;

/* Collective. On rank 0, adds what an earlier run saved to `total`. */
barn_checkpoint *barn_checkpoint_open(barn_analysis *analysis, barn_dataset *dataset, const barn_run_options *options,
                                      barn_partial *total, barn_error *err);
void barn_checkpoint_free(barn_checkpoint *checkpoint);

/* The next two may be called from any thread. */

/* Whether the earlier run did a partition, or with BARN_ANY_PARTITION, all of an input. */
bool barn_checkpoint_has(const barn_checkpoint *checkpoint, size_t input, uint64_t partition);
/* Takes the stamp of an open input. Fails if the earlier run read another file under that name. */
bool barn_checkpoint_stamp(const barn_checkpoint *checkpoint, size_t input, const barn_source *source, uint64_t *stamp,
                           barn_error *err);

bool barn_checkpoint_pack(const barn_checkpoint *checkpoint, barn_partial *total, barn_buffer *out, barn_error *err);
bool barn_checkpoint_save(const barn_checkpoint *checkpoint, const barn_buffer *packed, barn_error *err);
void barn_checkpoint_remove(const barn_checkpoint *checkpoint);

#endif
