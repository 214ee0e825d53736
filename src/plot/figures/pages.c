/* pages.c - lays figures out as the pages of a PDF, or as the panels of an SVG or PNG picture. */
#include "base/buffer.h"
#include "plot/figures/book.h"
#include "plot/figures/pen.h"
#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <math.h>

enum { MOST_PANELS = 36, PIXELS_A_POINT = 2 };

typedef struct {
    barn_buffer bytes;
    cairo_surface_t *surface;
    cairo_t *cr;
    bool is_png, is_pdf;
    size_t columns;
} picture;

static void close_picture(picture *p) {
    g_clear_pointer(&p->cr, cairo_destroy);
    g_clear_pointer(&p->surface, cairo_surface_destroy);
    barn_buffer_clear(&p->bytes);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(picture, close_picture)

static cairo_status_t take_bytes(void *bytes, const unsigned char *data, unsigned size) {
    return barn_buffer_append(bytes, data, size, NULL) ? CAIRO_STATUS_SUCCESS : CAIRO_STATUS_NO_MEMORY;
}

static bool open_picture(picture *p, const char *format, size_t panels, barn_error *err) {
    p->is_png = g_strcmp0(format, "png") == 0;
    p->is_pdf = g_strcmp0(format, "pdf") == 0;
    if (!p->is_png && !p->is_pdf && g_strcmp0(format, "svg") != 0)
        return barn_fail(err, BARN_ERROR_USAGE, "a picture is in the format svg, png, pdf or html");
    if (panels == 0) return barn_fail(err, BARN_ERROR_FAILED, "there is no histogram to draw");
    if (panels > MOST_PANELS && !p->is_pdf)
        return barn_fail(err, BARN_ERROR_LIMIT,
                         "%zu histograms are more than the %d of one picture; name some, or write a PDF or HTML",
                         panels, MOST_PANELS);
    if (p->is_pdf)
        p->columns = 1;
    else if (panels == 3)
        p->columns = 3;
    else
        p->columns = (size_t)ceil(sqrt((double)panels));
    int width = (int)p->columns * PANEL_WIDTH;
    int height = (p->is_pdf ? 1 : (int)((panels + p->columns - 1) / p->columns)) * PANEL_HEIGHT;
    if (p->is_png) {
        p->surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, PIXELS_A_POINT * width, PIXELS_A_POINT * height);
        cairo_surface_set_device_scale(p->surface, PIXELS_A_POINT, PIXELS_A_POINT);
    } else {
        p->surface = (p->is_pdf ? cairo_pdf_surface_create_for_stream
                                : cairo_svg_surface_create_for_stream)(take_bytes, &p->bytes, width, height);
    }
    barn_use_carried_fonts();
    p->cr = cairo_create(p->surface);
    cairo_font_options_t *font = cairo_font_options_create();
    cairo_font_options_set_antialias(font, CAIRO_ANTIALIAS_GRAY);
    cairo_font_options_set_hint_style(font, CAIRO_HINT_STYLE_NONE);
    cairo_font_options_set_hint_metrics(font, CAIRO_HINT_METRICS_OFF);
    cairo_set_font_options(p->cr, font);
    cairo_font_options_destroy(font);
    set_colour(p->cr, WHITE, 1);
    cairo_paint(p->cr);
    return true;
}

static bool draw_panel(picture *p, size_t index, const GArray *subjects, const barn_plot_options *options,
                       barn_error *err) {
    g_auto(figure) f = {0};
    if (!figure_make(&f, (subject *)subjects->data, subjects->len, options, err)) return false;
    size_t column = index % p->columns, row = p->is_pdf ? 0 : index / p->columns;
    cairo_save(p->cr);
    cairo_translate(p->cr, (double)column * PANEL_WIDTH, (double)row * PANEL_HEIGHT);
    heading_choose_font(p->cr, &f);
    (f.bins.axis_count == 1 ? draw_stack : draw_map)(p->cr, &f);
    cairo_restore(p->cr);
    if (p->is_pdf) cairo_show_page(p->cr);
    return true;
}

static void *finish_picture(picture *p, size_t *size, barn_error *err) {
    cairo_status_t status = cairo_status(p->cr);
    if (!status && p->is_png) status = cairo_surface_write_to_png_stream(p->surface, take_bytes, &p->bytes);
    cairo_surface_finish(p->surface);
    if (!status) status = cairo_surface_status(p->surface);
    if (!status) return g_memdup2(p->bytes.data, *size = p->bytes.size);
    barn_fail(err, BARN_ERROR_FAILED, "cannot draw the picture: %s", cairo_status_to_string(status));
    return NULL;
}

void *book_draw(const book *b, size_t first, size_t count, const char *format, size_t *size, barn_error *err) {
    g_auto(picture) p = {0};
    if (!open_picture(&p, format, count, err)) return NULL;
    for (size_t i = 0; i < count; i++)
        if (!draw_panel(&p, i, b->figures->pdata[first + i], b->options, err)) return NULL;
    return finish_picture(&p, size, err);
}
