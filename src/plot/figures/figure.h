/* figure.h - what one picture shows: a histogram's layers of simulation, their uncertainty, and the data. */
#ifndef BARN_PLOT_FIGURES_FIGURE_H
#define BARN_PLOT_FIGURES_FIGURE_H

#include "plot/bins.h"
#include "result/fill.h"
#include <barn/plot.h>

/* A result's samples added up, once for all its figures. */
typedef struct {
    const barn_result *filled; /* the simulation, or the result itself if it has no samples */
    barn_result *simulation, *data, *all;
    GPtrArray *groups; /* barn_result */
    GPtrArray *labels; /* one for each group, borrowed */
    const char *data_label;
    double luminosity; /* in 1/pb, or NaN */
} sample_totals;

bool sample_totals_make(sample_totals *totals, const barn_result *result, barn_error *err);
void sample_totals_clear(sample_totals *totals);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sample_totals, sample_totals_clear)

typedef struct {
    const char *label;
    size_t colour; /* the group's place in the result, so that all figures agree */
    barn_bins bins;
    double sum;
} layer;

typedef struct {
    const char *name;
    const barn_plot_options *options;
    const sample_totals *totals;
    barn_bins filled, points; /* either may have no axes */
    GArray *layers;           /* those of `filled`, smallest first; none without samples */
    double *below, *above;    /* the uncertainty of `filled` */
    bool is_varied;
} figure;

bool figure_make(figure *f, const sample_totals *totals, const char *name, const barn_plot_options *options,
                 barn_error *err);
void figure_clear(figure *f);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(figure, figure_clear)

/* Whichever of `filled` and `points` is there, for its axes. */
static inline const barn_bins *figure_bins(const figure *f) { return f->filled.axis_count ? &f->filled : &f->points; }

#endif
