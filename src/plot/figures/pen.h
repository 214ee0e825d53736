/* pen.h - the pieces that pictures are drawn from: colours, labels, and a frame with axes. Lengths are in points. */
#ifndef BARN_PLOT_FIGURES_PEN_H
#define BARN_PLOT_FIGURES_PEN_H

#include "plot/figures/figure.h"
#include "plot/fonts/fonts.h"
#include <cairo.h>

enum {
    PANEL_WIDTH = 640,
    PANEL_HEIGHT = 500,
    LEFT_MARGIN = 88,
    RIGHT_MARGIN = 24,
    INSET = 16,
    TOP_MARGIN = 38,
    BOTTOM_MARGIN = 60
};
enum { TITLE_SIZE = 17, TICK_SIZE = 14, LEGEND_SIZE = 14, NOTE_SIZE = 12 };
enum { BLACK = 0x000000, WHITE = 0xffffff, GREY = 0x707070, PALE = 0xececec };

static inline void set_colour(cairo_t *cr, uint32_t rgb, double opacity) {
    cairo_set_source_rgba(cr, (rgb >> 16) / 255.0, (rgb >> 8 & 255) / 255.0, (rgb & 255) / 255.0, opacity);
}

/* A label may hold _{sub} and ^{super} scripts, commands such as \mu or #bf{...}, and TeX's dollars. */
double label_width(cairo_t *cr, const char *text, double size);
/* `size`, or less if the label would be wider than `room`. */
double label_size_within(cairo_t *cr, const char *text, double size, double room);
/* `y` is the baseline. `align` is the share of the label that lies left of `x`. */
void label_draw(cairo_t *cr, const char *text, double size, double x, double y, double align);
/* Turned anticlockwise about (x, y), in radians. */
void label_draw_turned(cairo_t *cr, const char *text, double size, double x, double y, double align, double angle);

/* Maps values to places on the page. */
typedef struct {
    double low, high;
    bool log;
    double from, to;
    const GPtrArray *categories; /* the names of equal bins from `start` to `end`; or NULL */
    double start, end;
} scale;

/* Values far outside come to a place a little outside. */
double scale_place(const scale *s, double value);
/* Takes the ends that are given, if they suit the scale. An open end gives way to the other. */
void scale_limit(scale *s, barn_plot_range range);
/* The scale over an axis of a figure, within its style's range. A log scale starts at the first edge above 0, and is
 * not used without one. */
scale scale_of_axis(const figure *f, size_t axis, double from, double to);

typedef struct {
    scale x, y;
} frame;

/* What the names of categories take beyond the usual margin, below an x axis or left of a y axis. */
double frame_room_below(cairo_t *cr, const scale *x);
double frame_room_beside(cairo_t *cr, const scale *y);
void frame_clip(cairo_t *cr, const frame *f);
/* The box, its ticks and their numbers. The x axis has numbers if it has a title, even an empty one. */
void frame_draw(cairo_t *cr, const frame *f, const char *x_title, const char *y_title);
/* Ticks and numbers at the right of a colour bar. */
void frame_draw_bar(cairo_t *cr, const frame *bar);

/* Sets the font of the figure's experiment. */
void heading_choose_font(cairo_t *cr, const figure *f);
/* Over a frame: the title or the experiment, and the luminosity. */
void heading_draw(cairo_t *cr, const figure *f, const frame *over);
/* The lines that stand in a corner of the frame, to be freed. Returns whether that must be the left one. */
bool heading_list_inside(const figure *f, GPtrArray *lines);

/* The panel of ratios or pulls, in a frame whose y scale it completes. */
void draw_comparison(cairo_t *cr, const figure *f, frame *in, const char *x_title);

/* These fill one panel, at the origin. */
void draw_stack(cairo_t *cr, const figure *f);
void draw_map(cairo_t *cr, const figure *f);

#endif
