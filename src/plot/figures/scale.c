/* scale.c - from values to places on the page. */
#include "plot/figures/pen.h"
#include <internal/histogram.h>
#include <math.h>

double scale_place(const scale *s, double value) {
    double share = s->log ? log(value / s->low) / log(s->high / s->low) : (value - s->low) / (s->high - s->low);
    return s->from + (share > -1 ? MIN(share, 2) : -1) * (s->to - s->from);
}

void scale_limit(scale *s, barn_plot_range range) {
    double floor = s->log ? 0 : -INFINITY;
    if (range.low > floor) s->low = range.low;
    if (range.high > floor) s->high = range.high;
    if (s->low < s->high) return;
    if (range.high > floor)
        s->low = s->log ? s->high / 100 : s->high - fmax(1, fabs(s->high));
    else
        s->high = s->log ? 100 * s->low : s->low + fmax(1, fabs(s->low));
}

typedef struct {
    double low, least_positive, high;
} extent;

static void extend(extent *e, double value) {
    if (!isfinite(value)) return;
    e->low = fmin(e->low, value);
    e->high = fmax(e->high, value);
    if (value > 0) e->least_positive = fmin(e->least_positive, value);
}

static extent find_extent(const figure *f, size_t axis) {
    extent e = {INFINITY, INFINITY, -INFINITY};
    for (uint32_t i = 0; f->bins.axis_count == 2 && i <= f->bins.counts[axis]; i++) extend(&e, f->bins.edges[axis][i]);
    for (guint i = 0; i < f->series->len; i++) {
        const series *s = figure_series(f, i);
        for (size_t k = 0; k < s->count; k++) {
            extend(&e, s->spots[k].left);
            extend(&e, s->spots[k].right);
        }
    }
    return e.low <= e.high ? e : (extent){0, INFINITY, 1};
}

scale scale_of_axis(const figure *f, size_t axis, double from, double to) {
    extent e = find_extent(f, axis);
    bool log = axis == 0 && f->style.log_x && !f->categories[0] && e.least_positive < e.high;
    scale s = {log ? e.least_positive : e.low, e.high, log, from, to, f->categories[axis], e.low, e.high};
    if (barn_storage_is_graph(barn_histogram_storage(f->like))) { /* no point should lie on the frame */
        double margin = 0.05 * (e.high > e.low ? e.high - e.low : 10), factor = log ? pow(s.high / s.low, 0.05) : 1;
        s.low = log ? s.low / factor : s.low - margin;
        s.high = log ? s.high * factor : s.high + margin;
    }
    scale_limit(&s, axis == 0 ? f->style.x_range : f->style.y_range);
    return s;
}
