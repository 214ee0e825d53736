/* pen.h - the pieces that pictures are drawn from: colours, labels, and a frame with axes. Lengths are in points. */
#ifndef BARN_PLOT_FIGURES_PEN_H
#define BARN_PLOT_FIGURES_PEN_H

#include "plot/figures/figure.h"
#include <cairo.h>

enum {
    PANEL_WIDTH = 640,
    PANEL_HEIGHT = 500,
    LEFT_MARGIN = 88,
    RIGHT_MARGIN = 24,
    TOP_MARGIN = 38,
    BOTTOM_MARGIN = 60
};
enum { TITLE_SIZE = 17, TICK_SIZE = 14, LEGEND_SIZE = 14, NOTE_SIZE = 12 };
enum { BLACK = 0x000000, WHITE = 0xffffff, GREY = 0x707070 };

static inline void set_colour(cairo_t *cr, uint32_t rgb, double opacity) {
    cairo_set_source_rgba(cr, (rgb >> 16) / 255.0, (rgb >> 8 & 255) / 255.0, (rgb & 255) / 255.0, opacity);
}

/* A label may hold _{sub} and ^{super} scripts, \mu or #mu for Greek letters and a few signs, and TeX's dollars. */
double label_width(cairo_t *cr, const char *text, double size);
/* `y` is the baseline. `align` is the share of the label that lies left of `x`. */
void label_draw(cairo_t *cr, const char *text, double size, double x, double y, double align);
/* Reads upwards, and ends at `y` if `align` is 1. */
void label_draw_upright(cairo_t *cr, const char *text, double size, double x, double y, double align);

/* Maps values to places on the page. */
typedef struct {
    double low, high;
    bool log;
    double from, to;
} scale;

/* Values far outside come to a place a little outside. */
double scale_place(const scale *s, double value);
/* The scale over an axis's edges. A log scale starts at the first edge above 0, and is not used without one. */
scale scale_of_edges(const double *edges, uint32_t bins, bool log, double from, double to);

typedef struct {
    scale x, y;
} frame;

void frame_clip(cairo_t *cr, const frame *f);
/* The box, its ticks and their numbers. The x axis has numbers if it has a title, even an empty one. */
void frame_draw(cairo_t *cr, const frame *f, const char *x_title, const char *y_title);
/* Ticks and numbers at the right of a colour bar. */
void frame_draw_bar(cairo_t *cr, const frame *bar);

/* These fill one panel, at the origin. */
void draw_stack(cairo_t *cr, const figure *f);
void draw_map(cairo_t *cr, const figure *f);

#endif
