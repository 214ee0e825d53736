/* root_extras.h - what a ROOT file of rows holds beside them: histograms, and NanoAOD's tables of runs and of
 * luminosity blocks. */
#ifndef BARN_RUN_ROOT_EXTRAS_H
#define BARN_RUN_ROOT_EXTRAS_H

#include <internal/sink.h>

/* Before the commit, for a run that read all of `dataset` and gave `result`. Does nothing for another format. */
bool barn_add_root_extras(const barn_destination *to, barn_sink *sink, barn_dataset *dataset, const barn_result *result,
                          barn_error *err);

#endif
