/* scan.h - what a scan tells the rest of the library. */
#ifndef BARN_RUN_SCAN_H
#define BARN_RUN_SCAN_H

#include <barn/run.h>

/* Rows are nominal. After the last, this names the variations that would have kept other events, one a line, so that an
 * analysis of the rows can be refused these. NULL if there are none. The caller frees it. */
char *barn_scan_variations_left_out(barn_scan *scan);

#endif
