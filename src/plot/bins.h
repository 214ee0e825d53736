/* bins.h - a histogram of one or two axes as plain numbers, for drawing. */
#ifndef BARN_PLOT_BINS_H
#define BARN_PLOT_BINS_H

#include "base/base.h"
#include <barn/histogram.h>

typedef struct {
    size_t axis_count;  /* 1 or 2: further axes are summed over */
    uint32_t counts[2]; /* of bins; the second is 1 where there is no second axis */
    double *edges[2];   /* an infinite edge is brought in to a finite distance */
    const char *labels[2];
    const barn_axis_spec *axes; /* the histogram's */
    double *values, *variances; /* with no flow bins; the first axis is outermost */
    double underflow, overflow; /* with two axes, all that is outside counts as overflow */
} barn_bins;

/* `bins` borrows the axes. Clear it after a failure too. */
BARN_INTERNAL bool barn_bins_read(barn_bins *bins, const barn_histogram *histogram, barn_error *err);
/* The same for other sums in the cells of `like`. */
BARN_INTERNAL bool barn_bins_of_cells(barn_bins *bins, const barn_histogram *like, const double *values,
                                      const double *variances, barn_error *err);
BARN_INTERNAL void barn_bins_clear(barn_bins *bins);
/* Whether the bins of the first axis are equally wide. */
BARN_INTERNAL bool barn_bins_are_even(const barn_bins *bins);

/* A copy that is valid UTF-8, with spaces for control characters. */
BARN_INTERNAL char *barn_plot_printable(const char *text);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(barn_bins, barn_bins_clear)

#endif
