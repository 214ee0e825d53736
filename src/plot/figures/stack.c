/* stack.c - the panel for one axis: layers, their band, lines, curves and points, on a scale that spares the legend. */
#include "plot/figures/marks.h"
#include "plot/ticks.h"
#include <internal/histogram.h>
#include <math.h>

enum { LOWER_HEIGHT = 96, LOWER_GAP = 12 };

typedef struct {
    cairo_t *cr;
    const figure *f;
    frame main;
} panel;

/* The highest mark between two places on the page, or -INFINITY. A stack's band is over its layers. */
static double highest_between(const panel *p, double left, double right) {
    const scale *x = &p->main.x;
    double highest = -INFINITY;
    for (guint i = 0; i < p->f->series->len; i++) {
        const series *s = figure_series(p->f, i);
        bool has_errors = s->mark == MARK_POINT || s->mark == MARK_MEASURE || s->mark == MARK_BAND || s->has_bars;
        for (const spot *at = s->spots; s->mark != MARK_LAYER && at < s->spots + s->count; at++) {
            double top = at->value + (has_errors && at->value != 0 && isfinite(at->above) ? at->above : 0);
            if (isfinite(top) && scale_place(x, at->right) > left && scale_place(x, at->left) < right)
                highest = fmax(highest, top);
        }
    }
    return highest;
}

/* INFINITY if nothing is positive. */
static double peak_of(const series *s) {
    double peak = 0;
    for (size_t i = 0; i < s->count; i++) peak = fmax(peak, s->spots[i].value);
    return peak > 0 ? peak : INFINITY;
}

/* Sums stand on 0, while means and efficiencies fill the frame. */
static double bottom_of_scale(const panel *p, double top) {
    bool log = p->main.y.log, stands = figure_holds_sums(p->f);
    double least = log || !stands ? top : 0;
    size_t layers = 0;
    for (guint i = 0; i < p->f->series->len; i++) {
        const series *s = figure_series(p->f, i);
        layers += s->mark == MARK_LAYER;
        if (log && layers && s->mark == MARK_STEPS) { /* a signal's far tails would flatten the stack */
            least = fmin(least, peak_of(s));
            continue;
        }
        for (const spot *at = s->spots; s->mark != MARK_LAYER && !s->curve && at < s->spots + s->count; at++) {
            double value = at->value - (stands || log || !isfinite(at->below) ? 0 : at->below);
            bool is_shown = at->right > p->main.x.low && at->left < p->main.x.high;
            if (is_shown && isfinite(value) && (!log || value > 0)) least = fmin(least, value);
        }
    }
    if (log) return fmax(least / (layers > 1 ? 6 : 2), 1e-10 * top);
    if (stands) return 1.15 * least;
    double bottom = least - 0.1 * (top > least ? top - least : fabs(top));
    return least >= 0 && bottom < 0.15 * top && barn_histogram_storage(p->f->like) == BARN_EFFICIENCY ? 0 : bottom;
}

/* The top of the scale that keeps the marks between two places below a box of that height. */
static double top_under(const panel *p, double left, double right, double height) {
    const scale *y = &p->main.y;
    double highest = fmax(y->low, highest_between(p, left, right));
    double share = fmax(1 - (height + INSET) / (y->from - y->to), 0.3);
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

/* Sets the y scale, and returns whether the legend goes to the right, with the note at the left. */
static bool fit_scale(panel *p, const legend *keys, const legend *note, bool is_note_fixed) {
    scale *y = &p->main.y;
    double top = highest_between(p, p->main.x.from, p->main.x.to), given = p->f->style.y_range.low;
    if (!isfinite(top) || (top <= 0 && (y->log || figure_holds_sums(p->f)))) top = 1;
    y->low = given > (y->log ? 0 : -INFINITY) ? given : bottom_of_scale(p, top);
    double right = top_for_boxes(p, note, keys), left = is_note_fixed ? INFINITY : top_for_boxes(p, keys, note);
    y->high = fmax(top_under(p, p->main.x.from, p->main.x.to, INSET / 2.0), fmin(right, left));
    if (y->low < 0 && figure_holds_sums(p->f)) y->high = fmax(y->high, -0.1 * y->low);
    if (!isfinite(y->high)) y->high = y->low;
    bool is_right = right <= y->high;
    scale_limit(y, p->f->style.y_range);
    return is_right || right <= y->high;
}

static void draw_layers(const panel *p) {
    g_autofree spot *sums = NULL;
    for (guint i = p->f->series->len; i-- > 0;) {
        const series *s = figure_series(p->f, i);
        if (s->mark != MARK_LAYER && s->mark != MARK_LONE_LAYER) continue;
        if (!sums) sums = g_new0(spot, s->count);
        for (size_t k = 0; k < s->count; k++) {
            const spot *at = &s->spots[k];
            sums[k] = (spot){at->left, at->x, at->right, sums[k].value + sums[k].above, 0, at->value};
        }
        trace_area(p->cr, &p->main, sums, s->count);
        fill_layer(p->cr, s->colour, s->mark == MARK_LONE_LAYER);
    }
}

static void draw_curve(const panel *p, const series *s) {
    const spot *bin = s->spots;
    for (size_t k = 0; k < s->curve->count && s->count; k++) {
        double x = s->curve->x[k];
        while (bin + 1 < s->spots + s->count && x >= bin->right) bin++;
        double y = s->curve->y[k] * s->curve_scale / (p->f->style.per_width ? bin->right - bin->left : 1);
        cairo_line_to(p->cr, scale_place(&p->main.x, x), scale_place(&p->main.y, y));
    }
    stroke_curve(p->cr, s->colour, s->mark == MARK_DASHED_CURVE);
}

static void draw_over_layers(const panel *p) {
    static const mark_kind from_back[] = {MARK_BAND,  MARK_STEPS,   MARK_DASHED_CURVE,
                                          MARK_CURVE, MARK_MEASURE, MARK_POINT};
    for (size_t depth = 0; depth < G_N_ELEMENTS(from_back); depth++)
        for (guint i = p->f->series->len; i-- > 0;) {
            const series *s = figure_series(p->f, i);
            if (s->mark != from_back[depth]) continue;
            if (s->mark == MARK_BAND) {
                trace_area(p->cr, &p->main, s->spots, s->count);
                fill_hatched(p->cr);
            } else if (s->curve) {
                draw_curve(p, s);
            } else {
                (s->mark == MARK_STEPS ? draw_steps : draw_points)(p->cr, &p->main, s);
            }
        }
}

/* What ends an axis's title in brackets, as in "mass [GeV]"; or NULL. */
static char *unit_of(const char *title) {
    const char *opening = strrchr(title, '[');
    if (!opening || opening == title || opening[-1] != ' ' || !g_str_has_suffix(opening, "]")) return NULL;
    return g_strndup(opening + 1, strlen(opening) - 2);
}

static bool have_all_same_bins(const figure *f) {
    for (guint i = 1; i < f->series->len; i++)
        if (figure_series(f, i)->count && !series_same_bins(figure_series(f, 0), figure_series(f, i))) return false;
    return true;
}

static const char *name_of_measure(barn_storage storage) {
    if (barn_storage_is_graph(storage)) return "";
    if (storage == BARN_EFFICIENCY) return "Efficiency";
    return storage == BARN_RATIOS ? "Ratio" : "Mean";
}

/* Such as "Events / 2 GeV". */
static char *make_y_title(const figure *f, const char *x_title) {
    if (f->style.y_label) return g_strdup(f->style.y_label);
    if (!figure_holds_sums(f)) return g_strdup(name_of_measure(barn_histogram_storage(f->like)));
    const char *what = f->from->has_samples ? "Events" : "Entries";
    if (f->style.shapes) what = "Fraction";
    if (f->categories[0]) return g_strdup(what);
    g_autofree char *unit = unit_of(x_title);
    if (f->style.per_width) return g_strdup_printf("%s / %s", what, unit ? unit : "unit");
    if (!barn_bins_are_even(&f->bins) || !have_all_same_bins(f)) return g_strdup_printf("%s / bin", what);
    char width[BARN_NUMBER_SIZE];
    uint32_t count = f->bins.counts[0];
    barn_plot_number((f->bins.edges[0][count] - f->bins.edges[0][0]) / count, width);
    if (unit) return g_strdup_printf("%s / %s %s", what, width, unit);
    return g_str_equal(width, "1") ? g_strdup(what) : g_strdup_printf("%s / %s", what, width);
}

/* Side by side, the two boxes share the frame's width. */
static void measure_boxes(const panel *p, legend *keys, legend *note) {
    double room = p->main.x.to - p->main.x.from - 2.5 * INSET;
    legend_measure(p->cr, note, keys->entries && keys->entries->len ? 0.55 * room : room);
    legend_measure(p->cr, keys, room - note->width);
}

void draw_stack(cairo_t *cr, const figure *f) {
    bool has_lower = f->style.panel != BARN_PANEL_NONE;
    panel p = {cr, f, .main.x = scale_of_axis(f, 0, LEFT_MARGIN, PANEL_WIDTH - RIGHT_MARGIN)};
    double bottom = PANEL_HEIGHT - BOTTOM_MARGIN - frame_room_below(cr, &p.main.x);
    p.main.y =
        (scale){.log = f->style.log, .from = bottom - (has_lower ? LOWER_HEIGHT + LOWER_GAP : 0), .to = TOP_MARGIN};
    g_auto(legend) keys = {0};
    g_auto(legend) note = {0};
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    bool is_note_fixed = heading_list_inside(f, lines);
    for (guint i = 0; i < lines->len; i++) legend_add(&note, MARK_NOTE, BLACK, lines->pdata[i]);
    for (guint i = 0; i < f->series->len; i++)
        legend_add(&keys, figure_series(f, i)->mark, figure_series(f, i)->colour, figure_series(f, i)->label);
    if (f->style.blind->len) legend_add(&keys, MARK_LAYER, PALE, "Blinded");
    measure_boxes(&p, &keys, &note);
    bool keys_at_right = fit_scale(&p, &keys, &note, is_note_fixed) || is_note_fixed;

    cairo_save(cr);
    frame_clip(cr, &p.main);
    shade_blinded(cr, &p.main, &f->style);
    draw_layers(&p);
    draw_over_layers(&p);
    legend_draw(cr, &keys, left_of(&p, &keys, keys_at_right), p.main.y.to + INSET - 2);
    legend_draw(cr, &note, left_of(&p, &note, !keys_at_right), p.main.y.to + INSET);
    cairo_restore(cr);

    const char *x_title = f->bins.labels[0] ? f->bins.labels[0] : f->name;
    if (f->style.x_label) x_title = f->style.x_label;
    g_autofree char *y_title = make_y_title(f, x_title);
    frame_draw(cr, &p.main, has_lower ? NULL : x_title, y_title);
    heading_draw(cr, f, &p.main);
    if (has_lower) draw_comparison(cr, f, &(frame){p.main.x, {.from = bottom, .to = bottom - LOWER_HEIGHT}}, x_title);
}
