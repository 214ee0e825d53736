/* histogram.h - a histogram of any number of axes, with the sum of weights and of squared weights in each cell.
 *
 * Cells count the flow bins: an axis of n bins has n + 2, underflow first, and the first axis is outermost.
 * Any number of threads may read a histogram that none is changing. */
#ifndef BARN_HISTOGRAM_H
#define BARN_HISTOGRAM_H

#include <barn/error.h>

BARN_BEGIN_DECLS

typedef struct barn_histogram barn_histogram;
typedef struct barn_axis_kind barn_axis_kind;

enum { BARN_MAX_CELLS = 100000000 };

typedef struct {
    uint32_t bins;
    double low, high;    /* in a histogram's own axes, these are set beside `edges` too */
    const double *edges; /* bins + 1 ascending edges, or NULL for equal bins over [low, high) */
    const char *label;   /* or NULL */
    /* The library sets these two in the axes that it hands out. Leave them NULL in your own. */
    const barn_axis_kind *kind;
    const void *details;
} barn_axis_spec;

/* Edge `index` (0 to bins) of an axis. For equal bins it is the double nearest to the true edge. */
BARN_API double barn_axis_spec_edge(const barn_axis_spec *axis, uint32_t index);

/* A histogram with a copy of the given cells. `values` NULL: empty. `variances` NULL: equal to the values. */
BARN_API barn_histogram *barn_histogram_new(const char *name, const barn_axis_spec *axes, size_t axis_count,
                                            const double *values, const double *variances, barn_error *err);
BARN_API barn_histogram *barn_histogram_copy(const barn_histogram *histogram, barn_error *err);
BARN_API void barn_histogram_free(barn_histogram *histogram);

BARN_API const char *barn_histogram_name(const barn_histogram *histogram);
BARN_API const barn_axis_spec *barn_histogram_axes(const barn_histogram *histogram, size_t *count);
BARN_API size_t barn_histogram_cells(const barn_histogram *histogram);
/* Writes each cell's sum, rounded once, then scaled if it belongs to a normalised sample. Either array may be NULL. */
BARN_API void barn_histogram_read(const barn_histogram *histogram, double *values, double *variances);

/* The next three make a new histogram, which the caller frees. */

/* a * a_factor + b * b_factor, with independent errors. `b` may be NULL; otherwise its bins must be those of `a`. */
BARN_API barn_histogram *barn_histogram_combine(const barn_histogram *a, double a_factor, const barn_histogram *b,
                                                double b_factor, barn_error *err);
/* Joins each `group` neighbouring bins of one axis. `group` must divide the number of bins. */
BARN_API barn_histogram *barn_histogram_rebin(const barn_histogram *histogram, size_t axis, uint32_t group,
                                              barn_error *err);
/* Keeps the listed axes, in that order, and sums over the others with their flow bins. */
BARN_API barn_histogram *barn_histogram_project(const barn_histogram *histogram, const size_t *axes, size_t count,
                                                barn_error *err);

/* The histogram in the UHI JSON form. The caller frees the text with barn_free. */
BARN_API char *barn_histogram_to_json(const barn_histogram *histogram, barn_error *err);

BARN_END_DECLS
#endif
