/* series.h - one row of marks along the x axis, as plain numbers. */
#ifndef BARN_PLOT_FIGURES_SERIES_H
#define BARN_PLOT_FIGURES_SERIES_H

#include "plot/bins.h"
#include "plot/style.h"

typedef enum {
    MARK_POINT,
    MARK_MEASURE, /* a point that is no sum: a mean, an efficiency or a graph's */
    MARK_LAYER,
    MARK_LONE_LAYER,
    MARK_BAND,
    MARK_STEPS,
    MARK_CURVE,
    MARK_DASHED_CURVE,
    MARK_NOTE
} mark_kind;

/* A bin or a point. One whose value is NaN is not shown. `below` and `above` are distances. */
typedef struct {
    double left, x, right;
    double value, below, above;
} spot;

typedef struct series series;
struct series {
    mark_kind mark;
    uint32_t colour;
    char *label; /* or NULL */
    size_t count;
    spot *spots;
    bool may_be_data;             /* it is blinded */
    bool shows_width;             /* for points: a bar along x */
    bool has_bars;                /* for steps */
    double order;                 /* of a layer, or NaN */
    const barn_plot_curve *curve; /* what a curve's spots were taken from */
    double curve_scale;           /* what its numbers are multiplied by */
    const char *part;             /* what it is in its result, such as a group's name */
    const series *over;           /* what the lower panel compares it with, or NULL */
};

/* Of bins with one axis. Points that are counts get Poisson intervals, and all else the root of the variance. */
series *series_of_bins(const barn_bins *bins, mark_kind mark);
/* Of a histogram that holds no sums, and its bins. */
series *series_of_measures(const barn_histogram *histogram, const barn_bins *bins);
/* The curve at the centres of the spots of `like`. */
series *series_of_curve(const barn_plot_curve *curve, const series *like);
/* Only a line of the legend, whose text it takes. */
series *series_of_note(char *label);
void series_free(series *s);

bool series_same_bins(const series *a, const series *b);
void series_scale(series *s, double factor);
void series_divide_by_widths(series *s);
/* Whether the interval, or the point if its ends are equal, reaches into a range. */
bool is_blinded(const barn_plot_style *style, double left, double right);

#endif
