/* comparison.c - the lower panel: series over their references, as ratios or as pulls. */
#include "plot/figures/marks.h"
#include <math.h>

enum { ARROW = 4 };

/* The reference's own uncertainty is the band around 1. */
static spot ratio_of(spot at, const spot *over) {
    double unit = over->value > 0 ? over->value : NAN;
    return (spot){at.left, at.x, at.right, at.value / unit, at.below / unit, at.above / unit};
}

/* Each side counts with the error that faces the other. */
static spot pull_of(spot at, const spot *over) {
    double excess = at.value - over->value;
    double error = excess > 0 ? hypot(at.below, over->above) : hypot(at.above, over->below);
    return (spot){at.left, at.x, at.right, error > 0 ? excess / error : NAN, 0, 0};
}

static series *compare(const figure *f, const series *s, const series *over) {
    series *compared = g_memdup2(s, sizeof *s);
    compared->label = NULL;
    compared->spots = g_new(spot, s->count);
    bool is_pull = f->style.panel == BARN_PANEL_PULL;
    for (size_t i = 0; i < s->count; i++) {
        compared->spots[i] = (is_pull ? pull_of : ratio_of)(s->spots[i], &over->spots[i]);
        if (is_pull && over->curve && f->options->pulls && !isnan(s->spots[i].value))
            compared->spots[i].value = f->options->pulls[i];
    }
    return compared;
}

static bool is_drawn(const frame *in, const spot *at) {
    return isfinite(at->value) && at->right >= in->x.low && at->left <= in->x.high;
}

/* A round distance from 1 that holds nine in ten of the ratios. */
static double ratio_reach(const frame *in, const GPtrArray *compared, const series *band) {
    static const double reaches[] = {0.14, 0.28, 0.58};
    for (size_t i = 0; i < G_N_ELEMENTS(reaches); i++) {
        size_t shown = 0, outside = 0;
        for (guint k = 0; k < compared->len; k++) {
            const series *s = compared->pdata[k];
            for (size_t bin = 0; bin < s->count; bin++) {
                if (!is_drawn(in, &s->spots[bin]) || s->spots[bin].value == 0) continue;
                double width = bin < band->count ? fmax(band->spots[bin].above, band->spots[bin].below) : 0;
                shown++;
                outside += fmax(fabs(s->spots[bin].value - 1), width) > 0.9 * reaches[i];
            }
        }
        if (10 * outside <= shown) return reaches[i];
    }
    return 0.99;
}

static double pull_reach(const frame *in, const GPtrArray *compared) {
    double largest = 0;
    for (guint k = 0; k < compared->len; k++) {
        const series *s = compared->pdata[k];
        for (size_t bin = 0; bin < s->count; bin++)
            if (is_drawn(in, &s->spots[bin])) largest = fmax(largest, fabs(s->spots[bin].value));
    }
    return largest < 3.5 ? 3.9 : fmin(1.15 * largest, 9.9);
}

/* What lies beyond the panel gets an arrowhead at its edge. */
static void draw_arrows(cairo_t *cr, const frame *in, const series *s) {
    for (const spot *at = s->spots; at < s->spots + s->count; at++) {
        bool is_high = at->value > in->y.high;
        if (!is_high && !(at->value < in->y.low && at->value != 0)) continue;
        double inward = is_high ? 1 : -1;
        cairo_move_to(cr, scale_place(&in->x, at->x), (is_high ? in->y.to : in->y.from) + inward);
        cairo_rel_line_to(cr, ARROW, 2 * ARROW * inward);
        cairo_rel_line_to(cr, -2 * ARROW, 0);
        cairo_close_path(cr);
    }
    set_colour(cr, s->colour, 1);
    cairo_fill(cr);
}

static void draw_pull_bars(cairo_t *cr, const frame *in, series *s) {
    for (spot *at = s->spots; at < s->spots + s->count; at++) at->below = at->value;
    trace_area(cr, in, s->spots, s->count);
    set_colour(cr, GREY, 0.75);
    cairo_fill(cr);
}

static void draw_level(cairo_t *cr, const frame *in, double value, uint32_t colour, bool is_dotted) {
    cairo_save(cr);
    cairo_move_to(cr, in->x.from, scale_place(&in->y, value));
    cairo_line_to(cr, in->x.to, scale_place(&in->y, value));
    set_colour(cr, colour, 1);
    cairo_set_line_width(cr, is_dotted ? 0.6 : 1);
    cairo_set_dash(cr, (double[]){2, 3}, is_dotted ? 2 : 0, 0);
    cairo_stroke(cr);
    cairo_restore(cr);
}

static const char *title_of(const figure *f) {
    if (f->style.panel_label) return f->style.panel_label;
    if (f->style.panel == BARN_PANEL_PULL) return "Pull";
    if (f->reference->curve) return "Data / fit";
    if (f->is_overlay || f->style.shapes) return "Ratio";
    return "Data / pred.";
}

void draw_comparison(cairo_t *cr, const figure *f, frame *in, const char *x_title) {
    g_autoptr(GPtrArray) compared = g_ptr_array_new_with_free_func((GDestroyNotify)series_free);
    for (guint i = 0; i < f->series->len; i++)
        if (figure_series(f, i)->over)
            g_ptr_array_add(compared, compare(f, figure_series(f, i), figure_series(f, i)->over));
    series *band = compare(f, f->reference, f->reference);
    bool is_pull = f->style.panel == BARN_PANEL_PULL;
    double level = is_pull ? 0 : 1, reach = is_pull ? pull_reach(in, compared) : ratio_reach(in, compared, band);
    in->y.low = level - reach;
    in->y.high = level + reach;
    scale_limit(&in->y, f->style.panel_range);

    cairo_save(cr);
    frame_clip(cr, in);
    shade_blinded(cr, in, &f->style);
    if (!is_pull && !f->reference->curve) {
        trace_area(cr, in, band->spots, band->count);
        fill_hatched(cr);
    }
    bool has_own_colour = f->reference->mark != MARK_BAND;
    draw_level(cr, in, level, has_own_colour ? f->reference->colour : GREY, false);
    for (int sign = -1; is_pull && sign <= 1; sign += 2) draw_level(cr, in, 2 * sign, GREY, true);
    for (guint i = 0; i < compared->len; i++) {
        series *s = compared->pdata[i];
        if (is_pull && compared->len == 1)
            draw_pull_bars(cr, in, s);
        else
            (is_pull || s->mark == MARK_STEPS ? draw_steps : draw_points)(cr, in, s);
        if (s->mark != MARK_STEPS) draw_arrows(cr, in, s);
    }
    cairo_restore(cr);
    series_free(band);
    frame_draw(cr, in, x_title, title_of(f));
}
