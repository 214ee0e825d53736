/* pages.c - lays figures out as the pages of a PDF, or as the panels of an SVG or PNG picture. */
#include "base/buffer.h"
#include "plot/figures/pen.h"
#include "plot/maker.h"
#include "plot/ticks.h"
#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <math.h>

enum { MOST_PANELS = 36, MOST_DRAWN_BINS = 100000, PIXELS_A_POINT = 2 };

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
        return barn_fail(err, BARN_ERROR_USAGE, "a picture is in the format svg, png or pdf");
    if (panels == 0) return barn_fail(err, BARN_ERROR_FAILED, "there is no histogram to draw");
    if (panels > MOST_PANELS && !p->is_pdf)
        return barn_fail(err, BARN_ERROR_LIMIT,
                         "%zu histograms are more than the %d of one picture; name some, or write a PDF", panels,
                         MOST_PANELS);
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
    p->cr = cairo_create(p->surface);
    cairo_font_options_t *font = cairo_font_options_create();
    cairo_font_options_set_antialias(font, CAIRO_ANTIALIAS_GRAY);
    cairo_font_options_set_hint_style(font, CAIRO_HINT_STYLE_NONE);
    cairo_font_options_set_hint_metrics(font, CAIRO_HINT_METRICS_OFF);
    cairo_set_font_options(p->cr, font);
    cairo_font_options_destroy(font);
    cairo_select_font_face(p->cr, "DejaVu Sans", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    set_colour(p->cr, WHITE, 1);
    cairo_paint(p->cr);
    return true;
}

/* At the right stands the luminosity, or else what a lone histogram has outside its range. */
static char *make_corner(const figure *f) {
    char number[BARN_NUMBER_SIZE];
    double luminosity = f->totals->luminosity;
    if (luminosity > 0)
        return g_strdup_printf("%s %s^{−1}",
                               barn_plot_number(luminosity >= 1000 ? luminosity / 1000 : luminosity, number),
                               luminosity >= 1000 ? "fb" : "pb");
    const barn_bins *bins = figure_bins(f);
    double outside = bins->underflow + bins->overflow;
    return outside && !f->totals->all ? g_strdup_printf("%s out of range", barn_plot_number(outside, number))
                                      : g_strdup("");
}

static void draw_heading(cairo_t *cr, const figure *f) {
    const barn_bins *bins = figure_bins(f);
    bool is_map = bins->axis_count == 2, has_x_title = is_map || f->options->x_label || bins->labels[0];
    const char *title = "";
    if (f->options->title)
        title = f->options->title;
    else if (has_x_title)
        title = f->name;
    const char *kind = NULL;
    if (is_map && f->totals->all) kind = f->filled.axis_count ? "simulation" : "data";
    g_autofree char *heading = g_strjoin(", ", title, kind, NULL), *corner = make_corner(f);
    double right = PANEL_WIDTH - RIGHT_MARGIN, room = right - LEFT_MARGIN - label_width(cr, corner, TICK_SIZE) - 12;
    set_colour(cr, BLACK, 1);
    label_draw(cr, heading, TITLE_SIZE * fmin(1, room / label_width(cr, heading, TITLE_SIZE)), LEFT_MARGIN,
               TOP_MARGIN - 10, 0);
    label_draw(cr, corner, TICK_SIZE, right, TOP_MARGIN - 10, 1);
}

static bool draw_panel(picture *p, size_t index, const sample_totals *totals, const char *name,
                       const barn_plot_options *options, barn_error *err) {
    g_auto(figure) f = {0};
    if (!barn_result_histogram(totals->all ? totals->all : totals->filled, NULL, name, err) ||
        !figure_make(&f, totals, name, options, err))
        return false;
    const barn_bins *bins = figure_bins(&f);
    if (bins->axis_count == 1 && bins->counts[0] > MOST_DRAWN_BINS)
        return barn_fail(err, BARN_ERROR_LIMIT, "histogram '%s' has more than the %d bins that can be drawn", name,
                         MOST_DRAWN_BINS);
    size_t column = index % p->columns, row = p->is_pdf ? 0 : index / p->columns;
    cairo_save(p->cr);
    cairo_translate(p->cr, (double)column * PANEL_WIDTH, (double)row * PANEL_HEIGHT);
    (bins->axis_count == 1 ? draw_stack : draw_map)(p->cr, &f);
    draw_heading(p->cr, &f);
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

void *barn_picture_make(const barn_result *result, const char *const *names, const char *format,
                        const barn_plot_options *options, size_t *size, barn_error *err) {
    g_auto(sample_totals) totals = {0};
    if (!sample_totals_make(&totals, result, err)) return NULL;
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    const barn_histogram *histogram;
    while (names && *names) g_ptr_array_add(chosen, (void *)*names++);
    while (!names && (histogram = barn_result_histogram_at(totals.all ? totals.all : result, NULL, chosen->len)))
        g_ptr_array_add(chosen, (void *)barn_histogram_name(histogram));

    g_auto(picture) p = {0};
    if (!open_picture(&p, format, chosen->len, err)) return NULL;
    for (guint i = 0; i < chosen->len; i++)
        if (!draw_panel(&p, i, &totals, chosen->pdata[i], options, err)) return NULL;
    return finish_picture(&p, size, err);
}
