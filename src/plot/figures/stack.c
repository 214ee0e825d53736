/* stack.c - the panel for one axis: layers, their band, points and curves, and under them the ratio. */
#include "plot/figures/marks.h"
#include "plot/ticks.h"
#include <math.h>

enum { RATIO_HEIGHT = 96, RATIO_GAP = 12, INSET = 16 };

typedef struct {
    cairo_t *cr;
    const figure *f;
    const barn_bins *bins;
    uint32_t count;
    frame main;
    bool has_band;
} panel;

typedef struct {
    double value, low, high;
} point;

/* A count gets the central 68% Poisson interval, in Wilson and Hilferty's approximation. */
static point point_at(const barn_bins *bins, uint32_t bin) {
    double n = bins->values[bin], error = sqrt(bins->variances[bin]);
    if (n <= 0 || n != bins->variances[bin] || n != floor(n)) return (point){n, n - error, n + error};
    return (point){n, n * pow(1 - 1 / (9 * n) - 1 / (3 * error), 3),
                   (n + 1) * pow(1 - 1 / (9 * (n + 1)) + 1 / (3 * sqrt(n + 1)), 3)};
}

static double centre_of(const panel *p, uint32_t bin) {
    return p->bins->edges[0][bin] / 2 + p->bins->edges[0][bin + 1] / 2;
}

/* NaN beyond the curve's ends. */
static double curve_at(const barn_plot_curve *curve, double x) {
    size_t low = 0, high = curve->count;
    if (high < 2 || x < curve->x[0] || x > curve->x[--high]) return NAN;
    while (high - low > 1) *(curve->x[(low + high) / 2] <= x ? &low : &high) = (low + high) / 2;
    return curve->y[low] + (curve->y[high] - curve->y[low]) * (x - curve->x[low]) / (curve->x[high] - curve->x[low]);
}

/* The highest mark in a bin. */
static double top_of(const panel *p, uint32_t bin) {
    const figure *f = p->f;
    double top = 0;
    if (f->filled.axis_count) top = f->filled.values[bin] + (p->has_band ? f->above[bin] : 0);
    if (f->points.axis_count) top = fmax(top, point_at(&f->points, bin).high);
    for (size_t i = 0; i < f->options->curve_count; i++)
        top = fmax(top, curve_at(&f->options->curves[i], centre_of(p, bin)));
    return isfinite(top) ? top : 0;
}

static double bottom_of_scale(const panel *p, double top) {
    const barn_bins *both[] = {&p->f->filled, &p->f->points};
    bool log = p->main.y.log;
    double least = log ? top : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(both); i++)
        for (uint32_t bin = 0; bin < both[i]->counts[0]; bin++) {
            double value = both[i]->values[bin];
            if (isfinite(value) && (!log || value > 0)) least = fmin(least, value);
        }
    if (!log) return 1.15 * least;
    return fmax(least / (p->f->layers->len > 1 ? 6 : 2), 1e-10 * top);
}

/* The top of the scale that keeps the marks between two places below a box of that height. */
static double top_under(const panel *p, double left, double right, double height) {
    const scale *x = &p->main.x, *y = &p->main.y;
    double highest = y->low, share = fmax(1 - (height + INSET) / (y->from - y->to), 0.3);
    for (uint32_t bin = 0; bin < p->count; bin++)
        if (scale_place(x, p->bins->edges[0][bin + 1]) >= left && scale_place(x, p->bins->edges[0][bin]) <= right)
            highest = fmax(highest, top_of(p, bin));
    return y->log ? y->low * pow(highest / y->low, 1 / share) : y->low + (highest - y->low) / share;
}

static double left_of(const panel *p, const legend *l, bool at_right) {
    return at_right ? p->main.x.to - INSET - l->width : p->main.x.from + INSET + 2;
}

static double top_for_boxes(const panel *p, const legend *at_left, const legend *at_right) {
    const scale *x = &p->main.x;
    return fmax(top_under(p, x->from, left_of(p, at_left, false) + at_left->width + 4, at_left->height + INSET / 2.0),
                top_under(p, left_of(p, at_right, true) - 4, x->to, at_right->height + INSET / 2.0));
}

/* Sets the y scale, and returns whether the legend fits better at the right, with the note at the left. */
static bool fit_scale(panel *p, const legend *keys, const legend *note) {
    double top = 0;
    for (uint32_t bin = 0; bin < p->count; bin++) top = fmax(top, top_of(p, bin));
    scale *y = &p->main.y;
    y->low = bottom_of_scale(p, top > 0 ? top : 1);
    double right = top_for_boxes(p, note, keys), left = top_for_boxes(p, keys, note);
    y->high = fmax(top_under(p, p->main.x.from, p->main.x.to, INSET / 2.0), fmin(right, left));
    if (!(y->high > y->low) || !isfinite(y->high)) y->high = y->log ? 100 * y->low : y->low + fmax(1, fabs(y->low));
    return right <= y->high;
}

static void draw_layers(const panel *p) {
    const figure *f = p->f;
    if (f->layers->len == 0) {
        trace_steps(p->cr, &p->main, p->bins, NULL, f->filled.values);
        fill_layer(p->cr, layer_colour(0), true);
    }
    g_autofree double *lower = g_new0(double, p->count), *upper = g_new0(double, p->count);
    for (guint i = 0; i < f->layers->len; i++) {
        const layer *l = &g_array_index(f->layers, layer, i);
        for (uint32_t bin = 0; bin < p->count; bin++) {
            lower[bin] = upper[bin];
            upper[bin] += l->bins.values[bin];
        }
        trace_steps(p->cr, &p->main, p->bins, lower, upper);
        fill_layer(p->cr, layer_colour(l->colour), false);
    }
}

static void draw_band(const panel *p, const frame *in, bool is_ratio) {
    const figure *f = p->f;
    g_autofree double *lower = g_new(double, p->count), *upper = g_new(double, p->count);
    for (uint32_t bin = 0; bin < p->count; bin++) {
        double value = f->filled.values[bin], unit = is_ratio ? value : 1;
        lower[bin] = unit > 0 ? (value - f->below[bin]) / unit : 1;
        upper[bin] = unit > 0 ? (value + f->above[bin]) / unit : 1;
    }
    trace_steps(p->cr, in, p->bins, lower, upper);
    fill_hatched(p->cr);
}

static void draw_curves(const panel *p) {
    for (size_t i = p->f->options->curve_count; i-- > 0;) {
        const barn_plot_curve *curve = &p->f->options->curves[i];
        for (size_t k = 0; k < curve->count; k++)
            cairo_line_to(p->cr, scale_place(&p->main.x, curve->x[k]), scale_place(&p->main.y, curve->y[k]));
        stroke_curve(p->cr, curve_colour(i), curve->dashed);
    }
}

/* What the ratio divides by. */
static double expected_at(const panel *p, uint32_t bin) {
    const figure *f = p->f;
    return f->options->curve_count ? curve_at(f->options->curves, centre_of(p, bin)) : f->filled.values[bin];
}

static void draw_points(const panel *p, const frame *in, bool is_ratio) {
    double radius = CLAMP(0.42 * (in->x.to - in->x.from) / p->count, 1.2, 3.2);
    for (uint32_t bin = 0; bin < p->count; bin++) {
        point at = point_at(&p->f->points, bin);
        double unit = is_ratio ? expected_at(p, bin) : 1;
        if (at.value == 0 || !isfinite(at.value) || !(unit > 0)) continue;
        draw_point(p->cr, scale_place(&in->x, centre_of(p, bin)), scale_place(&in->y, at.value / unit),
                   scale_place(&in->y, at.low / unit), scale_place(&in->y, at.high / unit), radius);
    }
}

/* A round distance from 1 that holds nine in ten of the ratios. */
static double ratio_reach(const panel *p) {
    static const double reaches[] = {0.14, 0.28, 0.58};
    for (size_t i = 0; i < G_N_ELEMENTS(reaches); i++) {
        size_t shown = 0, outside = 0;
        for (uint32_t bin = 0; bin < p->count; bin++) {
            double expected = expected_at(p, bin), seen = p->f->points.values[bin];
            double band = p->has_band ? fmax(p->f->above[bin], p->f->below[bin]) : 0;
            shown += expected > 0 && seen != 0;
            outside += expected > 0 && seen != 0 && fmax(fabs(seen - expected), band) > 0.9 * reaches[i] * expected;
        }
        if (10 * outside <= shown) return reaches[i];
    }
    return 0.99;
}

static void draw_ratio(const panel *p, const char *x_title) {
    double reach = ratio_reach(p), bottom = PANEL_HEIGHT - BOTTOM_MARGIN;
    frame ratio = {p->main.x, {1 - reach, 1 + reach, false, bottom, bottom - RATIO_HEIGHT}};
    bool is_fit = p->f->options->curve_count > 0;
    cairo_save(p->cr);
    frame_clip(p->cr, &ratio);
    if (p->has_band && !is_fit) draw_band(p, &ratio, true);
    cairo_move_to(p->cr, ratio.x.from, scale_place(&ratio.y, 1));
    cairo_line_to(p->cr, ratio.x.to, scale_place(&ratio.y, 1));
    set_colour(p->cr, is_fit ? curve_colour(0) : GREY, 1);
    cairo_set_line_width(p->cr, 1);
    cairo_stroke(p->cr);
    draw_points(p, &ratio, true);
    cairo_restore(p->cr);
    frame_draw(p->cr, &ratio, x_title, is_fit ? "Data / fit" : "Data / sim.");
}

static void list_keys(const panel *p, legend *keys) {
    const figure *f = p->f;
    if (f->points.axis_count) legend_add(keys, MARK_POINT, BLACK, f->totals->all ? f->totals->data_label : "Data");
    for (guint i = f->layers->len; i-- > 0;) {
        const layer *l = &g_array_index(f->layers, layer, i);
        legend_add(keys, MARK_LAYER, layer_colour(l->colour), l->label);
    }
    if (f->is_varied && !f->layers->len) legend_add(keys, MARK_LONE_LAYER, layer_colour(0), "Nominal");
    if (p->has_band) legend_add(keys, MARK_BAND, BLACK, f->is_varied ? "Stat. ⊕ syst." : "Stat. unc.");
    for (size_t i = 0; i < f->options->curve_count; i++) {
        const barn_plot_curve *curve = &f->options->curves[i];
        legend_add(keys, curve->dashed ? MARK_DASHED_CURVE : MARK_CURVE, curve_colour(i), curve->label);
    }
}

/* Such as "Events / 2 GeV", with the unit that ends the x title in brackets. */
static char *make_y_title(const panel *p, const char *x_title) {
    if (p->f->options->y_label) return g_strdup(p->f->options->y_label);
    const char *what = p->f->totals->all ? "Events" : "Entries", *unit = strrchr(x_title, '[');
    if (!barn_bins_are_even(p->bins)) return g_strdup_printf("%s / bin", what);
    char width[BARN_NUMBER_SIZE];
    barn_plot_number((p->bins->edges[0][p->count] - p->bins->edges[0][0]) / p->count, width);
    if (!unit || unit == x_title || unit[-1] != ' ' || !g_str_has_suffix(unit, "]"))
        return g_str_equal(width, "1") ? g_strdup(what) : g_strdup_printf("%s / %s", what, width);
    return g_strdup_printf("%s / %s %.*s", what, width, (int)strlen(unit) - 2, unit + 1);
}

static bool is_weighted(const barn_bins *bins) {
    return memcmp(bins->values, bins->variances, bins->counts[0] * sizeof(double)) != 0;
}

void draw_stack(cairo_t *cr, const figure *f) {
    const barn_plot_options *options = f->options;
    const barn_bins *bins = figure_bins(f);
    bool has_ratio = !options->no_ratio && f->points.axis_count && (f->filled.axis_count || options->curve_count);
    panel p = {cr,
               f,
               bins,
               bins->counts[0],
               .main.x = scale_of_edges(bins->edges[0], bins->counts[0], options->log_x, LEFT_MARGIN,
                                        PANEL_WIDTH - RIGHT_MARGIN),
               .main.y = {.log = options->log,
                          .from = PANEL_HEIGHT - BOTTOM_MARGIN - (has_ratio ? RATIO_HEIGHT + RATIO_GAP : 0),
                          .to = TOP_MARGIN},
               .has_band = f->filled.axis_count && (f->is_varied || f->layers->len || is_weighted(&f->filled))};
    g_auto(legend) keys = {0};
    g_auto(legend) note = {0};
    g_auto(GStrv) lines = g_strsplit(options->note ? options->note : "", "\n", -1);
    list_keys(&p, &keys);
    for (char **line = lines; *line; line++) legend_add(&note, MARK_NOTE, BLACK, *line);
    legend_measure(cr, &keys);
    legend_measure(cr, &note);
    bool keys_at_right = fit_scale(&p, &keys, &note);

    cairo_save(cr);
    frame_clip(cr, &p.main);
    if (f->filled.axis_count) draw_layers(&p);
    if (p.has_band) draw_band(&p, &p.main, false);
    draw_curves(&p);
    if (f->points.axis_count) draw_points(&p, &p.main, false);
    legend_draw(cr, &keys, left_of(&p, &keys, keys_at_right), p.main.y.to + INSET - 2);
    legend_draw(cr, &note, left_of(&p, &note, !keys_at_right), p.main.y.to + INSET - 2);
    cairo_restore(cr);

    const char *x_title = bins->labels[0] ? bins->labels[0] : f->name;
    if (options->x_label) x_title = options->x_label;
    g_autofree char *y_title = make_y_title(&p, x_title);
    frame_draw(cr, &p.main, has_ratio ? NULL : x_title, y_title);
    if (has_ratio) draw_ratio(&p, x_title);
}
