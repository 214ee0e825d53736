/* marks.h - the marks that show a histogram of one axis, and the legend that names them. */
#ifndef BARN_PLOT_FIGURES_MARKS_H
#define BARN_PLOT_FIGURES_MARKS_H

#include "plot/figures/pen.h"

enum { LAYER_COLOURS = 10 };

/* A colour of a sequence that readers with any common colour blindness tell apart. */
uint32_t layer_colour(size_t index);
uint32_t curve_colour(size_t index);
/* "#rrggbb", "#rgb", or a common name of CSS. */
bool read_colour(const char *text, uint32_t *colour);

/* Makes the path of the area from `below` to `above` the spots. */
void trace_area(cairo_t *cr, const frame *f, const spot *spots, size_t count);
/* Fill and clear the path. */
void fill_layer(cairo_t *cr, uint32_t colour, bool is_alone);
void fill_hatched(cairo_t *cr);
void stroke_curve(cairo_t *cr, uint32_t colour, bool dashed);
void draw_steps(cairo_t *cr, const frame *f, const series *s);
/* Empty bins of counts are left out. */
void draw_points(cairo_t *cr, const frame *f, const series *s);
void shade_blinded(cairo_t *cr, const frame *f, const barn_plot_style *style);

typedef struct {
    mark_kind kind;
    uint32_t colour;
    const char *label;
} legend_entry;

/* Entries in columns. Those of the kind MARK_NOTE are only text. */
typedef struct {
    GArray *entries;
    size_t rows;
    double column_width, width, height, shrink;
} legend;

void legend_add(legend *l, mark_kind kind, uint32_t colour, const char *label);
/* One that would be wider than `room` shrinks. */
void legend_measure(cairo_t *cr, legend *l, double room);
void legend_draw(cairo_t *cr, const legend *l, double left, double top);
void legend_clear(legend *l);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(legend, legend_clear)

#endif
