/* series.c - see series.h. */
#include "plot/figures/series.h"
#include <internal/histogram.h>
#include <math.h>

static series *new_series(mark_kind mark, size_t count) {
    series *s = g_new(series, 1);
    *s = (series){.mark = mark, .count = count, .spots = g_new0(spot, count), .part = "", .curve_scale = 1};
    return s;
}

series *series_of_note(char *label) {
    series *s = new_series(MARK_NOTE, 0);
    s->label = label;
    return s;
}

void series_free(series *s) {
    g_free(s->label);
    g_free(s->spots);
    g_free(s);
}

/* The central 68% interval of a count, in Wilson and Hilferty's approximation. */
static void give_poisson_interval(spot *at) {
    double n = at->value;
    at->below = n > 0 ? n - n * pow(1 - 1 / (9 * n) - 1 / (3 * sqrt(n)), 3) : 0;
    at->above = (n + 1) * pow(1 - 1 / (9 * (n + 1)) + 1 / (3 * sqrt(n + 1)), 3) - n;
}

static bool holds_counts(const barn_bins *bins) {
    for (uint32_t i = 0; i < bins->counts[0]; i++)
        if (bins->values[i] != bins->variances[i] || bins->values[i] != floor(bins->values[i])) return false;
    return true;
}

series *series_of_bins(const barn_bins *bins, mark_kind mark) {
    series *s = new_series(mark, bins->counts[0]);
    s->shows_width = mark == MARK_MEASURE || !barn_bins_are_even(bins);
    bool is_counted = mark == MARK_POINT && holds_counts(bins);
    for (size_t i = 0; i < s->count; i++) {
        double left = bins->edges[0][i], right = bins->edges[0][i + 1], error = sqrt(bins->variances[i]);
        s->spots[i] = (spot){left, left / 2 + right / 2, right, bins->values[i], error, error};
        if (is_counted) give_poisson_interval(&s->spots[i]);
    }
    return s;
}

series *series_of_measures(const barn_histogram *histogram, const barn_bins *bins) {
    series *s = series_of_bins(bins, MARK_MEASURE);
    size_t cells = s->count + 2;
    g_autofree double *low = g_new(double, cells), *high = g_new(double, cells), *x = g_new(double, cells);
    barn_histogram_read_intervals(histogram, low, high);
    for (size_t i = 0; i < s->count; i++) {
        spot *at = &s->spots[i];
        at->below = at->value - low[i + 1];
        at->above = high[i + 1] - at->value;
        if (isnan(low[i + 1])) at->value = NAN;
    }
    if (!barn_storage_is_graph(barn_histogram_storage(histogram))) return s;
    barn_histogram_read_x(histogram, x, low, high);
    for (size_t i = 0; i < s->count; i++) {
        s->spots[i].left = low[i];
        s->spots[i].x = x[i];
        s->spots[i].right = high[i];
    }
    return s;
}

/* NaN beyond the curve's ends. */
static double curve_at(const barn_plot_curve *curve, double x) {
    size_t low = 0, high = curve->count;
    if (high < 2 || x < curve->x[0] || x > curve->x[--high]) return NAN;
    while (high - low > 1) *(curve->x[(low + high) / 2] <= x ? &low : &high) = (low + high) / 2;
    return curve->y[low] + (curve->y[high] - curve->y[low]) * (x - curve->x[low]) / (curve->x[high] - curve->x[low]);
}

series *series_of_curve(const barn_plot_curve *curve, const series *like) {
    series *s = new_series(curve->dashed ? MARK_DASHED_CURVE : MARK_CURVE, like->count);
    for (size_t i = 0; i < s->count; i++) {
        const spot *at = &like->spots[i];
        s->spots[i] = (spot){at->left, at->x, at->right, curve_at(curve, at->x), 0, 0};
    }
    return s;
}

bool series_same_bins(const series *a, const series *b) {
    for (size_t i = 0; i < MIN(a->count, b->count); i++) {
        const spot *one = &a->spots[i], *other = &b->spots[i];
        if (fabs(one->left - other->left) + fabs(one->right - other->right) > 1e-6 * (one->right - one->left))
            return false;
    }
    return a->count == b->count;
}

static void scale_spot(spot *at, double factor) {
    at->value *= factor;
    at->below *= factor;
    at->above *= factor;
}

void series_scale(series *s, double factor) {
    for (size_t i = 0; i < s->count; i++) scale_spot(&s->spots[i], factor);
    s->curve_scale *= factor;
}

void series_divide_by_widths(series *s) {
    for (size_t i = 0; i < s->count; i++) scale_spot(&s->spots[i], 1 / (s->spots[i].right - s->spots[i].left));
}

bool is_blinded(const barn_plot_style *style, double left, double right) {
    double slack = 1e-9 * fmin(right - left, 1); /* an edge may be a rounding away from what was typed */
    for (guint i = 0; i < style->blind->len; i++) {
        barn_plot_range range = g_array_index(style->blind, barn_plot_range, i);
        if (left == right ? left >= range.low && left <= range.high
                          : right - slack > range.low && left + slack < range.high)
            return true;
    }
    return false;
}
