/* figure.h - what one picture shows: series along one axis, or the cells of a map. */
#ifndef BARN_PLOT_FIGURES_FIGURE_H
#define BARN_PLOT_FIGURES_FIGURE_H

#include "plot/figures/series.h"
#include "plot/figures/source.h"

/* One histogram of one result. */
typedef struct {
    source *from;
    const char *name;
} subject;

typedef struct {
    const char *name;
    const barn_plot_options *options;
    barn_plot_style style;
    const source *from;         /* of the first subject */
    const barn_histogram *like; /* that subject, for its axes and its storage */
    barn_bins bins;             /* its axes; for a map, also what is shown */
    const char *kind;           /* what of its result a map shows, or NULL */
    GPtrArray *categories[2];   /* the names of an axis's bins, or NULL */
    GPtrArray *series;          /* in the order of the legend, which has a stack from the top down */
    const series *reference;    /* the first that others are compared with, or NULL */
    bool is_overlay, is_simulation;
} figure;

/* Several subjects are laid over each other, and have one axis. Clear the figure after a failure too. */
bool figure_make(figure *f, const subject *subjects, size_t count, const barn_plot_options *options, barn_error *err);
void figure_clear(figure *f);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(figure, figure_clear)

/* NULL, with the nearest name, if the result has none. */
const barn_histogram *subject_histogram(const subject *s, barn_error *err);
/* The axis that numbers a graph's points does not count. */
bool has_categories(const barn_histogram *histogram, size_t axis);
bool figure_holds_sums(const figure *f);
static inline series *figure_series(const figure *f, size_t index) { return f->series->pdata[index]; }

/* The two halves of figure_make: gather.c takes the numbers from the results, and adjust.c applies the style. */
bool figure_gather(figure *f, const subject *subjects, size_t count, barn_error *err);
bool figure_adjust(figure *f, barn_error *err);

#endif
