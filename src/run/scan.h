/* scan.h - what the command needs of a scan, beyond <barn/run.h>. */
#ifndef BARN_RUN_SCAN_H
#define BARN_RUN_SCAN_H

#include "base/base.h"
#include <barn/run.h>

/* After the last rows, which are nominal: the variations that would have kept other events, one a line. NULL if there
 * is none. The caller frees it. */
BARN_INTERNAL char *barn_scan_left_out(barn_scan *scan);

#endif
