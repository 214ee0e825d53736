/* map.c - the panel for two axes: cells in colour, beside their scale. */
#include "plot/figures/marks.h"
#include "plot/ticks.h"
#include <math.h>

enum { BAR_ROOM = 84, BAR_WIDTH = 18, BAR_GAP = 12, BAR_STEPS = 8, MOST_DRAWN_CELLS = 40000, PIXELS_A_POINT = 2 };

/* Nine stops of viridis (van der Walt and Smith, CC0), which is even in lightness and survives grey print. */
static uint32_t colour_at(double share) {
    static const uint32_t stops[] = {0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c,
                                     0x28ae80, 0x5ec962, 0xaddc30, 0xfde725};
    const size_t last = G_N_ELEMENTS(stops) - 1;
    double place = CLAMP(share, 0, 1) * (double)last;
    size_t below = MIN((size_t)place, last - 1);
    uint32_t colour = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        double from = stops[below] >> shift & 255, to = stops[below + 1] >> shift & 255;
        colour |= (uint32_t)lround(from + (to - from) * (place - (double)below)) << shift;
    }
    return colour;
}

static bool is_shown(double value, bool log) { return isfinite(value) && (!log || value > 0); }

/* From contents to shares of the colour bar. */
static scale fit_colours(const barn_bins *bins, bool log) {
    scale z = {INFINITY, -INFINITY, log, .to = 1};
    for (size_t i = 0; i < (size_t)bins->counts[0] * bins->counts[1]; i++) {
        if (!is_shown(bins->values[i], log)) continue;
        z.low = fmin(z.low, bins->values[i]);
        z.high = fmax(z.high, bins->values[i]);
    }
    if (z.low > z.high) z.low = z.high = 1;
    if (!log && z.low > 0 && z.low < 0.25 * z.high) z.low = 0;
    if (z.low == z.high) z = (scale){z.low - fabs(z.low) / 2, z.high + fabs(z.high) / 2, log, .to = 1};
    if (z.low == z.high) z.high = 1;
    return z;
}

static void draw_cells(cairo_t *cr, const frame *f, const barn_bins *bins, const scale *z) {
    cairo_set_antialias(cr, CAIRO_ANTIALIAS_NONE); /* or seams would show between the cells */
    for (size_t cell = 0; cell < (size_t)bins->counts[0] * bins->counts[1]; cell++) {
        if (!is_shown(bins->values[cell], z->log)) continue;
        size_t i = cell / bins->counts[1], j = cell % bins->counts[1];
        double left = scale_place(&f->x, bins->edges[0][i]), bottom = scale_place(&f->y, bins->edges[1][j]);
        double width = scale_place(&f->x, bins->edges[0][i + 1]) - left;
        double height = bottom - scale_place(&f->y, bins->edges[1][j + 1]), share = scale_place(z, bins->values[cell]);
        set_colour(cr, colour_at(share), 1);
        cairo_rectangle(cr, left, bottom - height, width, height);
        cairo_fill(cr);

        char text[BARN_NUMBER_SIZE];
        if (height < 2 * NOTE_SIZE || width < 3 * NOTE_SIZE ||
            label_width(cr, barn_plot_number(bins->values[cell], text), NOTE_SIZE) > width - 4)
            continue;
        set_colour(cr, share > 0.6 ? BLACK : WHITE, 1);
        label_draw(cr, text, NOTE_SIZE, left + width / 2, bottom - height / 2 + 0.36 * NOTE_SIZE, 0.5);
    }
}

/* As an image, so that the file does not grow with the cells. */
static void draw_many_cells(cairo_t *cr, const frame *f, const barn_bins *bins, const scale *z) {
    cairo_surface_t *image =
        cairo_image_surface_create(CAIRO_FORMAT_ARGB32, PIXELS_A_POINT * PANEL_WIDTH, PIXELS_A_POINT * PANEL_HEIGHT);
    cairo_surface_set_device_scale(image, PIXELS_A_POINT, PIXELS_A_POINT);
    cairo_t *on_image = cairo_create(image);
    draw_cells(on_image, f, bins, z);
    cairo_destroy(on_image);
    cairo_set_source_surface(cr, image, 0, 0);
    cairo_paint(cr);
    cairo_surface_destroy(image);
}

static void draw_bar(cairo_t *cr, const frame *f, scale z) {
    frame bar = {{.from = f->x.to + BAR_GAP, .to = f->x.to + BAR_GAP + BAR_WIDTH},
                 {z.low, z.high, z.log, .from = f->y.from, .to = f->y.to}};
    cairo_pattern_t *gradient = cairo_pattern_create_linear(0, bar.y.from, 0, bar.y.to);
    for (int step = 0; step <= BAR_STEPS; step++) {
        uint32_t rgb = colour_at((double)step / BAR_STEPS);
        cairo_pattern_add_color_stop_rgb(gradient, (double)step / BAR_STEPS, (rgb >> 16) / 255.0,
                                         (rgb >> 8 & 255) / 255.0, (rgb & 255) / 255.0);
    }
    cairo_save(cr);
    frame_clip(cr, &bar);
    cairo_set_source(cr, gradient);
    cairo_paint(cr);
    cairo_restore(cr);
    cairo_pattern_destroy(gradient);
    frame_draw_bar(cr, &bar);
}

/* On a pale ground, since the cells may have any colour. */
static void draw_note(cairo_t *cr, const figure *f, const frame *box) {
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    g_auto(legend) note = {0};
    heading_list_inside(f, lines);
    if (!lines->len) return;
    for (guint i = 0; i < lines->len; i++) legend_add(&note, MARK_NOTE, BLACK, lines->pdata[i]);
    legend_measure(cr, &note, box->x.to - box->x.from - 2 * INSET);
    set_colour(cr, WHITE, 0.85);
    cairo_rectangle(cr, box->x.from + INSET - 4, box->y.to + INSET - 4, note.width + 8, note.height + 8);
    cairo_fill(cr);
    legend_draw(cr, &note, box->x.from + INSET, box->y.to + INSET);
}

void draw_map(cairo_t *cr, const figure *f) {
    const barn_plot_style *style = &f->style;
    const barn_bins *bins = &f->bins;
    frame box = {scale_of_axis(f, 0, LEFT_MARGIN, PANEL_WIDTH - RIGHT_MARGIN - BAR_ROOM),
                 scale_of_axis(f, 1, PANEL_HEIGHT - BOTTOM_MARGIN, TOP_MARGIN)};
    box.x.from += frame_room_beside(cr, &box.y);
    box.y.from -= frame_room_below(cr, &box.x);
    scale z = fit_colours(bins, style->log);
    scale_limit(&z, style->z_range);
    cairo_save(cr);
    frame_clip(cr, &box);
    ((size_t)bins->counts[0] * bins->counts[1] > MOST_DRAWN_CELLS ? draw_many_cells : draw_cells)(cr, &box, bins, &z);
    cairo_restore(cr);
    const char *x_title = style->x_label ? style->x_label : bins->labels[0];
    const char *y_title = style->y_label ? style->y_label : bins->labels[1];
    frame_draw(cr, &box, x_title ? x_title : "", y_title ? y_title : "");
    draw_bar(cr, &box, z);
    heading_draw(cr, f, &box);
    draw_note(cr, f, &box);
}
