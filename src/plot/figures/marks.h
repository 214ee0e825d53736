/* marks.h - the marks that show a histogram of one axis, and the legend that names them. */
#ifndef BARN_PLOT_FIGURES_MARKS_H
#define BARN_PLOT_FIGURES_MARKS_H

#include "plot/figures/pen.h"

/* A colour of a sequence that readers with any common colour blindness tell apart. */
uint32_t layer_colour(size_t index);
uint32_t curve_colour(size_t index);

/* Makes the path of the area between two rows of steps. `lower` NULL: down to 0. */
void trace_steps(cairo_t *cr, const frame *f, const barn_bins *bins, const double *lower, const double *upper);
/* Fill and clear the path. */
void fill_layer(cairo_t *cr, uint32_t colour, bool is_alone);
void fill_hatched(cairo_t *cr);
void stroke_curve(cairo_t *cr, uint32_t colour, bool dashed);
/* All in places on the page. */
void draw_point(cairo_t *cr, double x, double y, double y_low, double y_high, double radius);

typedef enum { MARK_POINT, MARK_LAYER, MARK_LONE_LAYER, MARK_BAND, MARK_CURVE, MARK_DASHED_CURVE, MARK_NOTE } mark_kind;

typedef struct {
    mark_kind kind;
    uint32_t colour;
    const char *label;
} legend_entry;

/* Entries in columns. Those of the kind MARK_NOTE are only text. */
typedef struct {
    GArray *entries;
    size_t rows;
    double column_width, width, height;
} legend;

void legend_add(legend *l, mark_kind kind, uint32_t colour, const char *label);
void legend_measure(cairo_t *cr, legend *l);
void legend_draw(cairo_t *cr, const legend *l, double left, double top);
void legend_clear(legend *l);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(legend, legend_clear)

#endif
