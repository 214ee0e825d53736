/* scan.h - what a scan tells the rest of the library. */
#ifndef BARN_RUN_SCAN_H
#define BARN_RUN_SCAN_H

#include <barn/run.h>
#include <glib.h>

/* Rows are nominal. After the last, this names the variations that would have kept other events, one a line, so that an
 * analysis of the rows can be refused these. NULL if there are none. The caller frees it. */
char *barn_scan_variations_left_out(barn_scan *scan);
/* The same text, for a set of names. */
char *barn_variations_as_lines(GHashTable *variations);

/* As barn_scan_open without `gather`, but no input is divided between ranks. */
barn_scan *barn_scan_open_whole_inputs(barn_analysis *analysis, barn_dataset *dataset, const barn_scan_options *scan,
                                       const barn_run_options *options, barn_error *err);
/* This rank reads from the inputs `first` to `end` - 1. */
void barn_scan_own_inputs(const barn_scan *scan, size_t *first, size_t *end);

/* Ends the scan with the caller's error, which the other ranks then get too, unless it has ended. Returns false. */
bool barn_scan_fail(barn_scan *scan, barn_error *err);

/* Keeps the batch and the product that barn_scan_next gave last, until any thread releases them. That must be before
 * the scan is closed. */
typedef struct barn_scan_hold barn_scan_hold;
barn_scan_hold *barn_scan_keep(barn_scan *scan);
void barn_scan_release(barn_scan_hold *hold);

#endif
