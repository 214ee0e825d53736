/* draw.h - one histogram of an expression, with bins that suit the data unless they are given. */
#ifndef BARN_DRAW_H
#define BARN_DRAW_H

#include <barn/result.h>
#include <barn/run.h>

BARN_BEGIN_DECLS

typedef struct {
    const char *expression;  /* "x", or "x, y" for more axes */
    const char *where;       /* selects events, or single values if it is a list; or NULL */
    const char *const *cuts; /* conditions for barn_analysis_where, ending with NULL; or NULL */
    uint64_t seed;
    /* With `axes` 0, a first pass over the events finds ranges that hold every finite value, unless all axes have
     * edges. Bins that are 0 are chosen too: round ones, or 100 over a given range. The same bins in all
     * BARN_MAX_AXES places serve an expression of any number of axes. */
    barn_binning binning;
    const char *weight; /* one number an event, or a list of the drawn shape; or NULL */
} barn_draw_options;

/* A result with the histogram "draw". */
BARN_API barn_result *barn_draw(barn_dataset *dataset, const barn_draw_options *draw, const barn_run_options *options,
                                barn_error *err);

BARN_END_DECLS
#endif
