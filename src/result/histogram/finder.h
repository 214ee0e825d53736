/* finder.h - an axis made ready for finding the bins of a batch of values. */
#ifndef BARN_RESULT_HISTOGRAM_FINDER_H
#define BARN_RESULT_HISTOGRAM_FINDER_H

#include <barn/histogram.h>

typedef struct barn_bin_finder barn_bin_finder;

/* Gives each value's bin: 0 is the underflow, and bins + 1 the overflow, which also takes NaN. */
typedef void barn_find_bins(const barn_bin_finder *finder, size_t n, const double *x, int64_t *out);

struct barn_bin_finder {
    const barn_axis_spec *axis;
    uint32_t bins;
    const double *edges;
    barn_find_bins *find;
    /* With a scale, the bins are equally wide, and the engine's vector kernel does the work of `find`. */
    double scale;  /* bins per unit, or 0 */
    double margin; /* how far rounding can move a scaled value */
};

/* Serves any axis whose edges ascend. */
barn_find_bins barn_search_edges;
bool barn_finder_edges_ascend(const barn_bin_finder *finder);

#endif
