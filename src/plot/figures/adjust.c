/* adjust.c - applies a figure's style to its numbers: blinding, unit area, bin widths and the lower panel. */
#include "plot/figures/figure.h"
#include <internal/histogram.h>
#include <math.h>

/* An open end bin is drawn with a width that it does not have. */
static bool is_bin_blinded(const figure *f, double left, double right) {
    const barn_bins *bins = &f->bins;
    uint32_t count = bins->counts[0];
    if (count && left == bins->edges[0][0] && isinf(barn_axis_spec_edge(bins->axes, 0))) left = -G_MAXFLOAT;
    if (count && right == bins->edges[0][count] && isinf(barn_axis_spec_edge(bins->axes, count))) right = G_MAXFLOAT;
    return is_blinded(&f->style, left, right);
}

static void blind(const figure *f, series *s) {
    for (spot *at = s->spots; at < s->spots + s->count; at++)
        if (is_bin_blinded(f, at->left, at->right)) at->value = at->below = at->above = NAN;
}

/* Where data is hidden, all areas leave those bins out: the shapes stay comparable, and tell nothing of them. */
static double area_of(const figure *f, const series *s, bool has_hidden) {
    double area = 0;
    for (const spot *at = s->spots; at < s->spots + s->count; at++)
        if (isfinite(at->value) && !(has_hidden && is_bin_blinded(f, at->left, at->right))) area += at->value;
    return fabs(area);
}

static void give_unit_areas(const figure *f, bool has_hidden) {
    double factor = 1;
    for (guint i = 0; i < f->series->len; i++) {
        series *s = figure_series(f, i);
        if (s->mark == MARK_MEASURE) continue;
        double area = area_of(f, s, has_hidden);
        if (!s->curve) factor = area > 0 ? 1 / area : 1; /* a curve follows its histogram */
        series_scale(s, factor);
    }
}

static bool check_widths(const figure *f, barn_error *err) {
    for (size_t i = 0; i < f->bins.axis_count; i++) {
        const barn_axis_spec *axis = &f->bins.axes[i];
        if (axis->bins && (isinf(barn_axis_spec_edge(axis, 0)) || isinf(barn_axis_spec_edge(axis, axis->bins))))
            return barn_fail(err, BARN_ERROR_USAGE, "'%s' has a bin with no end, which cannot be divided by its width",
                             f->name);
    }
    return true;
}

/* A sum of 0 is an empty cell, while a mean or an efficiency of 0 is a value if it has an interval. */
static void hide_empty_cells(figure *f) {
    barn_bins *bins = &f->bins;
    size_t axis_count, cells = barn_histogram_cells(f->like);
    barn_histogram_axes(f->like, &axis_count);
    g_autofree double *bounds = !figure_holds_sums(f) && axis_count == 2 ? g_try_new(double, 2 * cells) : NULL;
    if (bounds) barn_histogram_read_intervals(f->like, bounds, bounds + cells);
    for (size_t x = 0; x < bins->counts[0]; x++)
        for (size_t y = 0; y < bins->counts[1]; y++) {
            double *value = &bins->values[x * bins->counts[1] + y];
            if (bounds ? isnan(bounds[(x + 1) * (bins->counts[1] + 2) + y + 1]) : *value == 0) *value = NAN;
        }
}

/* Marks the bins of a map's second axis that are blinded. A range is meant of that axis too if the first has
 * categories, as in (channel, mass), or does not reach it. */
static bool *find_blinded_rows(const figure *f) {
    const barn_bins *bins = &f->bins;
    const double *x = bins->edges[0], *y = bins->edges[1];
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(barn_plot_range));
    for (guint i = 0; i < f->style.blind->len; i++) {
        barn_plot_range range = g_array_index(f->style.blind, barn_plot_range, i);
        if (f->categories[0] || range.high <= x[0] || range.low >= x[bins->counts[0]])
            g_array_append_val(ranges, range);
    }
    const barn_plot_style style = {.blind = ranges};
    bool *rows = g_new0(bool, bins->counts[1]);
    for (uint32_t i = 0; i < bins->counts[1]; i++) {
        double low = y[i], high = y[i + 1];
        if (f->categories[1] && barn_axis_has_integer_labels(&bins->axes[1]))
            low = high = g_ascii_strtod(f->categories[1]->pdata[i], NULL);
        if (!f->categories[1] && isinf(barn_axis_spec_edge(&bins->axes[1], i))) low = -G_MAXFLOAT;
        if (!f->categories[1] && isinf(barn_axis_spec_edge(&bins->axes[1], i + 1))) high = G_MAXFLOAT;
        rows[i] = is_blinded(&style, low, high);
    }
    return rows;
}

static void adjust_map(figure *f, const bool *blinded_rows) {
    hide_empty_cells(f);
    barn_bins *bins = &f->bins;
    bool may_be_data = !f->kind || g_str_equal(f->kind, "data");
    size_t cells = (size_t)bins->counts[0] * bins->counts[1];
    double area = 0;
    for (size_t cell = 0; cell < cells; cell++) {
        const double *x = &bins->edges[0][cell / bins->counts[1]], *y = &bins->edges[1][cell % bins->counts[1]];
        if (may_be_data && (is_bin_blinded(f, x[0], x[1]) || blinded_rows[cell % bins->counts[1]]))
            bins->values[cell] = NAN;
        if (isfinite(bins->values[cell])) area += bins->values[cell];
        if (f->style.per_width) bins->values[cell] /= (x[1] - x[0]) * (y[1] - y[0]);
    }
    for (size_t cell = 0; f->style.shapes && area != 0 && cell < cells; cell++) bins->values[cell] /= fabs(area);
}

/* A panel that was not asked for is left out where bins differ. */
static bool settle_panel(figure *f, barn_error *err) {
    barn_plot_panel *panel = &f->style.panel;
    for (guint i = 0; i < f->series->len && *panel != BARN_PANEL_NONE; i++) {
        series *s = figure_series(f, i);
        if (!s->over) continue;
        if (!f->reference) f->reference = s->over;
        if (series_same_bins(s, s->over)) continue;
        if (*panel != BARN_PANEL_AUTO)
            return barn_fail(err, BARN_ERROR_USAGE, "'%s' and '%s' have different bins, so no panel can compare them",
                             s->over->label, s->label);
        *panel = BARN_PANEL_NONE;
    }
    if (!f->reference) *panel = BARN_PANEL_NONE;
    if (*panel == BARN_PANEL_AUTO) *panel = f->options->pulls ? BARN_PANEL_PULL : BARN_PANEL_RATIO;
    return true;
}

/* Where the axis has a category: see match_categories for overlays. */
static barn_plot_range place_of_category(const figure *f, size_t axis, guint index) {
    if (f->is_overlay) return (barn_plot_range){index, index + 1.0};
    return (barn_plot_range){f->bins.edges[axis][index], f->bins.edges[axis][index + 1]};
}

/* On an axis of integers, ranges are meant of those numbers, and become ranges of places. */
static void place_ranges(figure *f, size_t axis) {
    const GPtrArray *names = f->categories[axis];
    if (!names || !barn_axis_has_integer_labels(&f->bins.axes[axis])) return;
    barn_plot_range *range = axis == 0 ? &f->style.x_range : &f->style.y_range, shown = {NAN, NAN};
    g_autoptr(GArray) hidden = g_array_new(false, false, sizeof(barn_plot_range));
    for (guint i = 0; i < names->len; i++) {
        double number = g_ascii_strtod(names->pdata[i], NULL);
        barn_plot_range place = place_of_category(f, axis, i);
        if (is_blinded(&f->style, number, number)) g_array_append_val(hidden, place);
        if (!(number < range->low || number > range->high))
            shown = (barn_plot_range){fmin(shown.low, place.low), fmax(shown.high, place.high)};
    }
    *range = shown;
    if (axis == 0) g_array_append_vals(g_array_set_size(f->style.blind, 0), hidden->data, hidden->len);
}

bool figure_adjust(figure *f, barn_error *err) {
    g_autofree bool *blinded_rows = f->bins.axis_count == 2 ? find_blinded_rows(f) : NULL;
    for (size_t axis = 0; axis < f->bins.axis_count; axis++) place_ranges(f, axis);
    if (!figure_holds_sums(f)) f->style.per_width = f->style.shapes = false;
    if (f->style.per_width && !check_widths(f, err)) return false;
    if (blinded_rows) adjust_map(f, blinded_rows);
    bool has_hidden = false;
    for (guint i = 0; i < f->series->len; i++) {
        has_hidden |= figure_series(f, i)->may_be_data;
        if (figure_series(f, i)->may_be_data) blind(f, figure_series(f, i));
    }
    if (f->style.shapes) give_unit_areas(f, has_hidden);
    for (guint i = 0; f->style.per_width && i < f->series->len; i++)
        if (figure_series(f, i)->mark != MARK_MEASURE) series_divide_by_widths(figure_series(f, i));
    return settle_panel(f, err);
}
