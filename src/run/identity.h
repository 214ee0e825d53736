/* identity.h - what a run is made from. The record that results keep of it is in result/record.h. */
#ifndef BARN_RUN_IDENTITY_H
#define BARN_RUN_IDENTITY_H

#include "dataset/dataset.h"

/* The record of a run as far as it has come. The caller frees it. */
json_object *barn_run_record(barn_analysis *analysis, const barn_dataset *dataset);
/* Puts this rank's record into its part of the result, which is made if it is NULL. */
void barn_run_note(barn_analysis *analysis, const barn_dataset *dataset, barn_ranks *ranks, barn_result **result);
/* Fails if the parts that were merged into a run's result had different records: each rank reads its own files. */
bool barn_run_check_ranks(const barn_result *result, barn_error *err);

#endif
