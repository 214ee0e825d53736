/* cutflow.h - the cut flows of a result's regions, and tables of them. */
#ifndef BARN_INTERNAL_CUTFLOW_H
#define BARN_INTERNAL_CUTFLOW_H

#include <barn/result.h>
#include <internal/export.h>

/* How many bytes of a cut's name name its region, with the slash; 0 outside regions. */
BARN_INTERNAL size_t barn_result_cut_region(const barn_result *result, size_t index);
/* Whether the events of cut `index` have all passed an earlier one; if so, *previous is the last such. */
BARN_INTERNAL bool barn_result_cut_before(const barn_result *result, size_t index, size_t *previous);

/* A zeroed one asks for plain text, with the nominal yields of all cuts and samples. */
typedef struct {
    const char *format;    /* "text", "markdown", "latex" or "html" */
    const char *variation; /* or NULL */
    const char *region;    /* only the cuts that lead to it, and those within it; or NULL */
    bool counts;           /* of events, in place of their summed weights */
    bool by_sample;        /* and not by group */
    bool without_data;
} barn_cutflow_options;

/* A row for each cut, and a column for each group of samples. The caller frees the text with barn_free. */
BARN_INTERNAL char *barn_result_cutflow_table(const barn_result *result, const barn_cutflow_options *options,
                                              barn_error *err);

#endif
