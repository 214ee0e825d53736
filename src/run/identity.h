/* identity.h - what a run is made from. The record that results keep of it is in result/record.h. */
#ifndef BARN_RUN_IDENTITY_H
#define BARN_RUN_IDENTITY_H

#include "run/dataset.h"

/* Compiles for as many inputs as it takes to see every file that the analysis will open: see lang/files.h.
 * It involves no other rank. Whatever fails here is left for the run to report. */
BARN_INTERNAL void barn_find_analysis_files(barn_analysis *analysis, barn_dataset *dataset,
                                            const barn_run_options *options);

#endif
