/* bins.c - see bins.h. */
#include "plot/bins.h"
#include "result/fill.h"
#include <math.h>

static double *new_numbers(size_t count, barn_error *err) {
    double *numbers = g_try_new0(double, MAX(count, 1));
    if (!numbers) barn_fail(err, BARN_ERROR_LIMIT, "out of memory: cannot draw %zu bins", count);
    return numbers;
}

static double *read_edges(const barn_axis_spec *axis, barn_error *err) {
    uint32_t last = axis->bins;
    double *edges = new_numbers(last + 1, err);
    if (!edges || last == 0) return edges;
    for (uint32_t i = 0; i <= last; i++) edges[i] = barn_axis_spec_edge(axis, i);
    double inner = last > 2 ? (edges[last - 1] - edges[1]) / 8 : 1;
    if (isinf(edges[0])) edges[0] = isinf(edges[1]) ? 0 : edges[1] - inner;
    if (isinf(edges[last])) edges[last] = edges[last - 1] + inner;
    return edges;
}

bool barn_bins_of_cells(barn_bins *bins, const barn_histogram *like, const double *values, const double *variances,
                        barn_error *err) {
    size_t axis_count, cells = barn_histogram_cells(like);
    const barn_axis_spec *axes = barn_histogram_axes(like, &axis_count);
    *bins = (barn_bins){.axis_count = MIN(axis_count, 2), .counts = {1, 1}, .axes = axes};
    for (size_t i = 0; i < bins->axis_count; i++) {
        bins->counts[i] = axes[i].bins;
        bins->labels[i] = axes[i].label;
        if (!(bins->edges[i] = read_edges(&axes[i], err))) return false;
    }
    size_t count = (size_t)bins->counts[0] * bins->counts[1];
    if (!(bins->values = new_numbers(count, err)) || !(bins->variances = new_numbers(count, err))) return false;
    size_t extent = bins->axis_count == 2 ? bins->counts[1] + 2 : 1, further = cells / extent / (bins->counts[0] + 2);
    for (size_t cell = 0; cell < cells; cell++) {
        size_t x = cell / further / extent, y = bins->axis_count == 2 ? cell / further % extent : 1;
        if (x == 0 && bins->axis_count == 1) {
            bins->underflow += values[cell];
        } else if (x == 0 || x > bins->counts[0] || y == 0 || y > bins->counts[1]) {
            bins->overflow += values[cell];
        } else {
            bins->values[(x - 1) * bins->counts[1] + y - 1] += values[cell];
            bins->variances[(x - 1) * bins->counts[1] + y - 1] += variances[cell];
        }
    }
    return true;
}

bool barn_bins_read(barn_bins *bins, const barn_histogram *histogram, barn_error *err) {
    size_t axis_count;
    const barn_axis_spec *axes = barn_histogram_axes(histogram, &axis_count);
    *bins = (barn_bins){0};
    g_autoptr(barn_histogram) projection = NULL;
    if (axis_count > 2 && !(histogram = projection = barn_histogram_project(histogram, (size_t[]){0, 1}, 2, err)))
        return false;
    size_t cells = barn_histogram_cells(histogram);
    g_autofree double *values = new_numbers(2 * cells, err);
    if (!values) return false;
    barn_histogram_read(histogram, values, values + cells);
    if (!barn_bins_of_cells(bins, histogram, values, values + cells, err)) return false;
    bins->axes = axes; /* those of a projection do not last */
    for (size_t i = 0; i < bins->axis_count; i++) bins->labels[i] = axes[i].label;
    return true;
}

void barn_bins_clear(barn_bins *bins) {
    g_free(bins->edges[0]);
    g_free(bins->edges[1]);
    g_free(bins->values);
    g_free(bins->variances);
    *bins = (barn_bins){0};
}

bool barn_bins_are_even(const barn_bins *bins) {
    const double *edges = bins->edges[0];
    double width = (edges[bins->counts[0]] - edges[0]) / bins->counts[0];
    for (uint32_t i = 0; i < bins->counts[0]; i++)
        if (fabs(edges[i + 1] - edges[i] - width) > 1e-6 * width) return false;
    return true;
}

char *barn_plot_printable(const char *text) {
    char *copy = g_utf8_make_valid(text, -1);
    for (char *c = copy; *c; c++)
        if (g_ascii_iscntrl(*c)) *c = ' ';
    return copy;
}
