/* histogram.c - the life of a histogram. */
#include "result/histogram/axis.h"
#include "result/state.h"
#include <math.h>

static bool count_cells(barn_storage storage, const barn_axis_spec *axes, size_t axis_count, size_t *cells,
                        barn_error *err) {
    if (axis_count == 0 || axis_count > BARN_MAX_AXES)
        return barn_fail(err, BARN_ERROR_LIMIT, "%zu axes, where 1 to %d are possible", axis_count, BARN_MAX_AXES);
    if (barn_storage_is_graph(storage) && (axis_count != 1 || barn_axis_growth(axes) == BARN_LISTED))
        return barn_fail(err, BARN_ERROR_USAGE, "a graph has one axis, which counts its points");
    *cells = barn_storage_layers(storage);
    for (size_t i = 0; i < axis_count; i++) {
        *cells *= (size_t)axes[i].bins + 2;
        if (*cells > BARN_MAX_CELLS)
            return barn_fail(err, BARN_ERROR_LIMIT, "more than the limit of %d cells", BARN_MAX_CELLS);
        if (!barn_axis_check(&axes[i], err)) return false;
    }
    return true;
}

barn_histogram *barn_histogram_new(const char *name, const barn_axis_spec *axes, size_t axis_count,
                                   const double *values, const double *variances, barn_error *err) {
    return barn_histogram_from_layers(name, BARN_SUMS, axes, axis_count, values, variances, err);
}

barn_histogram *barn_histogram_from_layers(const char *name, barn_storage storage, const barn_axis_spec *axes,
                                           size_t axis_count, const double *sums, const double *squares,
                                           barn_error *err) {
    g_autoptr(barn_histogram) histogram = g_new0(barn_histogram, 1);
    histogram->storage = storage;
    if (!count_cells(storage, axes, axis_count, &histogram->cells.count, err) ||
        (sums && !barn_cells_add_arrays(&histogram->cells, sums, squares ? squares : sums, err))) {
        barn_error_prefix(err, "histogram '%s'", name);
        return NULL;
    }
    histogram->name = g_strdup(name);
    histogram->axes = g_new0(barn_axis_spec, axis_count);
    histogram->axis_count = axis_count;
    for (size_t i = 0; i < axis_count; i++)
        if (!barn_axis_copy(&axes[i], &histogram->axes[i], err)) return NULL;
    return g_steal_pointer(&histogram);
}

barn_histogram *barn_histogram_renamed(const barn_histogram *histogram, const char *name, barn_error *err) {
    g_autoptr(barn_histogram) copy =
        barn_histogram_from_layers(name, histogram->storage, histogram->axes, histogram->axis_count, NULL, NULL, err);
    if (!copy) return NULL;
    if (barn_histogram_scale(histogram) == 1)
        return barn_cells_merge(&copy->cells, &histogram->cells, err) ? g_steal_pointer(&copy) : NULL;
    g_autofree double *sums = barn_histogram_read_arrays(histogram, err);
    return sums && barn_cells_add_arrays(&copy->cells, sums, sums + copy->cells.count, err) ? g_steal_pointer(&copy)
                                                                                            : NULL;
}

barn_histogram *barn_histogram_copy(const barn_histogram *histogram, barn_error *err) {
    return barn_histogram_renamed(histogram, histogram->name, err);
}

void barn_histogram_free(barn_histogram *histogram) {
    if (!histogram) return;
    for (size_t i = 0; i < histogram->axis_count; i++) barn_axis_clear(&histogram->axes[i]);
    barn_cells_clear(&histogram->cells);
    barn_waiting_free(histogram->waiting);
    g_free(histogram->axes);
    g_free(histogram->name);
    g_free(histogram);
}

const char *barn_histogram_name(const barn_histogram *histogram) { return histogram->name; }

const barn_axis_spec *barn_histogram_axes(const barn_histogram *histogram, size_t *count) {
    *count = histogram->axis_count;
    return histogram->axes;
}

size_t barn_histogram_cells(const barn_histogram *histogram) {
    return histogram->cells.count / barn_storage_layers(histogram->storage);
}

bool barn_histogram_has_bins(const barn_histogram *histogram, const barn_axis_spec *axes, size_t axis_count) {
    if (histogram->axis_count != axis_count) return false;
    for (size_t i = 0; i < axis_count; i++)
        if (!barn_axis_same_bins(&histogram->axes[i], &axes[i])) return false;
    return true;
}

bool barn_histogram_add(barn_histogram *histogram, size_t n, const int64_t *cells, const double *weights,
                        barn_error *err) {
    return barn_cells_fill(&histogram->cells, n, cells, weights, err);
}

barn_cells *barn_histogram_sums(barn_histogram *histogram) { return &histogram->cells; }

double *barn_histogram_arrays_new(size_t cells, barn_error *err) {
    double *arrays = g_try_new0(double, 2 * cells);
    if (!arrays) barn_fail(err, BARN_ERROR_LIMIT, "out of memory: cannot read a histogram of %zu cells", cells);
    return arrays;
}

static bool read_scaled(const barn_cells *cells, int kind, double factor, double *out) {
    bool is_exact = barn_cells_round(cells, kind, out);
    if (factor == 1) return is_exact;
    for (size_t i = 0; i < cells->count; i++) out[i] = out[i] * factor + 0.0; /* never -0 */
    return false;
}

bool barn_histogram_round(const barn_histogram *histogram, double *values, double *variances) {
    double scale = barn_histogram_scale(histogram);
    bool is_exact = !values || read_scaled(&histogram->cells, BARN_WEIGHTS, scale, values);
    return (!variances || read_scaled(&histogram->cells, BARN_SQUARES, scale * scale, variances)) && is_exact;
}

void barn_histogram_read_layers(const barn_histogram *histogram, double *sums, double *squares) {
    barn_histogram_round(histogram, sums, squares);
}

double *barn_histogram_read_arrays(const barn_histogram *histogram, barn_error *err) {
    double *arrays = barn_histogram_arrays_new(histogram->cells.count, err);
    if (arrays) barn_histogram_read_layers(histogram, arrays, arrays + histogram->cells.count);
    return arrays;
}
