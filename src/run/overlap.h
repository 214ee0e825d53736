/* overlap.h - finds events that two inputs of one sample both have. */
#ifndef BARN_RUN_OVERLAP_H
#define BARN_RUN_OVERLAP_H

#include "base/base.h"
#include <barn/dataset.h>

/* Fails if an event would count twice, nominally or under a variation. Only samples with a collection among several
 * inputs are opened, and an input that does not open is left for the run to report. */
BARN_INTERNAL bool barn_check_overlaps(barn_dataset *dataset, unsigned threads, barn_error *err);

#endif
