/* uhi_cells.c - see uhi_cells.h. */
#include "result/histogram/uhi_cells.h"
#include "result/json.h"

enum { WEIGHT, SQUARED_WEIGHT, MEAN, VARIANCE, MEAN_KEYS };

barn_uhi_layout barn_uhi_layout_of(barn_storage storage, const barn_axis_spec *axes, size_t axis_count) {
    static const char *const mean_keys[] = {"sum_of_weights", "sum_of_weights_squared", "values", "variances"};
    barn_uhi_layout layout = {"weighted", barn_sum_keys, BARN_SUM_KINDS, .size = 1};
    if (barn_storage_is_profile(storage)) layout = (barn_uhi_layout){"weighted_mean", mean_keys, MEAN_KEYS, .size = 1};
    if (storage == BARN_EFFICIENCY) layout.layer_axis = "{\"type\":\"boolean\",\"metadata\":{\"label\":\"passed\"}}";
    if (barn_storage_is_graph(storage))
        layout.layer_axis = "{\"type\":\"category_str\",\"flow\":false,\"categories\":"
                            "[\"x\",\"y\",\"x_below\",\"x_above\",\"y_below\",\"y_above\"]}";
    for (size_t k = 0; k < axis_count; k++)
        layout.extents[layout.levels++] = (size_t)axes[k].bins + 2 - barn_axis_is_category(&axes[k]);
    if (layout.layer_axis) layout.extents[layout.levels++] = barn_storage_layers(storage);
    for (size_t k = 0; k < layout.levels; k++) layout.size *= layout.extents[k];
    return layout;
}

/* The place among the sums of item `i` of an array; for a profile, that of the first layer. */
static size_t place_of(const barn_histogram *histogram, const barn_uhi_layout *layout, size_t i) {
    size_t stride = barn_storage_layers(histogram->storage), place = 0;
    if (layout->layer_axis) place = i % stride, i /= stride;
    for (size_t k = histogram->axis_count; k-- > 0;) {
        size_t bins = (size_t)histogram->axes[k].bins + 2, extent = layout->extents[k];
        place += (i % extent + bins - extent) * stride;
        i /= extent;
        stride *= bins;
    }
    return place;
}

/* What divides the squared deviations in UHI's unbiased variance; 0 for a single entry. */
static double freedom(double weight, double squared_weight) {
    double rest = weight == 0 ? 0 : weight - squared_weight / weight;
    return fabs(rest) > 1e-14 * fabs(weight) ? rest : 0;
}

double *barn_uhi_show(const barn_histogram *histogram, bool *is_exact, barn_error *err) {
    barn_uhi_layout layout = barn_uhi_layout_of(histogram->storage, histogram->axes, histogram->axis_count);
    size_t count = histogram->cells.count, size = layout.size;
    g_autofree double *sums = barn_histogram_arrays_new(count, err);
    if (!sums) return NULL;
    bool is_profile = barn_storage_is_profile(histogram->storage);
    *is_exact = barn_histogram_round(histogram, sums, sums + count) && !is_profile;
    if (size == count) return g_steal_pointer(&sums);
    double *shown = barn_histogram_arrays_new(size * layout.key_count / 2, err);
    for (size_t i = 0; shown && i < size; i++) {
        const double *cell = sums + place_of(histogram, &layout, i);
        shown[i] = cell[0];
        shown[size + i] = cell[count];
        if (!is_profile || cell[BARN_LAYER_W] == 0) continue;
        double mean = cell[BARN_LAYER_WY] / cell[BARN_LAYER_W], divisor = freedom(cell[0], cell[count]);
        shown[MEAN * size + i] = mean;
        if (divisor != 0)
            shown[VARIANCE * size + i] = fabs((cell[BARN_LAYER_WYY] - mean * cell[BARN_LAYER_WY]) / divisor);
    }
    return shown;
}

double *barn_uhi_recover(const barn_histogram *histogram, const double *shown, barn_error *err) {
    barn_uhi_layout layout = barn_uhi_layout_of(histogram->storage, histogram->axes, histogram->axis_count);
    size_t count = histogram->cells.count, size = layout.size;
    double *sums = barn_histogram_arrays_new(count, err);
    for (size_t i = 0; sums && i < size; i++) {
        double *cell = sums + (size == count ? i : place_of(histogram, &layout, i));
        cell[0] = shown[i];
        cell[count] = shown[size + i];
        if (!barn_storage_is_profile(histogram->storage)) continue;
        double mean = shown[MEAN * size + i];
        cell[BARN_LAYER_WY] = cell[0] * mean;
        cell[BARN_LAYER_WYY] = shown[VARIANCE * size + i] * freedom(cell[0], cell[count]) + cell[0] * mean * mean;
    }
    return sums;
}
