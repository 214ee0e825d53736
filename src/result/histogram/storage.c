/* storage.c - what the layers of a cell mean: sums, efficiencies, means and points, with their errors. */
#include "result/histogram/binomial.h"
#include "result/state.h"

static const char *const names[BARN_STORAGES] = {
    "histogram",   "ratio",       "efficiency", "profile",           "profile (s)",
    "profile (i)", "profile (g)", "graph",      "graph with errors", "graph with asymmetric errors"};

const char *barn_storage_name(barn_storage storage) { return names[storage]; }

bool barn_storage_is_profile(barn_storage storage) { return storage >= BARN_PROFILE && storage <= BARN_PROFILE_G; }

bool barn_storage_is_graph(barn_storage storage) { return storage >= BARN_GRAPH; }

size_t barn_storage_layers(barn_storage storage) {
    if (barn_storage_is_graph(storage)) return BARN_LAYER_Y_ABOVE + 1;
    if (barn_storage_is_profile(storage)) return BARN_LAYER_WYY + 1;
    return storage == BARN_EFFICIENCY ? 2 : 1;
}

barn_storage barn_histogram_storage(const barn_histogram *histogram) { return histogram->storage; }

typedef struct {
    double sums[BARN_LAYER_Y_ABOVE + 1], squares[BARN_LAYER_Y_ABOVE + 1];
} layers;

static layers read_cell(const barn_histogram *histogram, size_t cell) {
    layers own = {0};
    size_t count = barn_storage_layers(histogram->storage);
    for (size_t k = 0; k < count; k++) {
        own.sums[k] = barn_cell_round(&histogram->cells, cell * count + k, BARN_WEIGHTS);
        own.squares[k] = barn_cell_round(&histogram->cells, cell * count + k, BARN_SQUARES);
    }
    return own;
}

typedef struct {
    double value, variance, low, high;
} estimate;

static const estimate no_entries = {0, 0, NAN, NAN};

static estimate symmetric(double value, double variance) {
    return (estimate){value, variance, value - sqrt(variance), value + sqrt(variance)};
}

/* As TProfile has it. */
static estimate mean_of(barn_storage storage, const layers *cell, double scale) {
    double weight = cell->sums[BARN_LAYER_W];
    if (weight == 0 || scale == 0) return no_entries;
    double mean = cell->sums[BARN_LAYER_WY] / weight, spread = fabs(cell->sums[BARN_LAYER_WYY] / weight - mean * mean);
    if (storage == BARN_PROFILE_S) return symmetric(mean, spread);
    if (storage == BARN_PROFILE_G) return symmetric(mean, 1 / (weight * scale));
    if (storage == BARN_PROFILE_I && spread == 0) spread = 1.0 / 12;
    return symmetric(mean, spread * cell->squares[BARN_LAYER_W] / (weight * weight));
}

/* Entries of one weight have the interval of Clopper and Pearson, and others that of the normal approximation. That has
 * no width where all or none passed, so there the effective number of entries stands in for a count. */
static estimate efficiency_of(const layers *cell, bool with_interval) {
    double passed = cell->sums[BARN_LAYER_PASSED], failed = cell->sums[BARN_LAYER_FAILED], all = passed + failed;
    double of_passed = cell->squares[BARN_LAYER_PASSED], of_failed = cell->squares[BARN_LAYER_FAILED];
    if (all == 0) return no_entries;
    double share = passed / all, rest = failed / all;
    estimate e = symmetric(share, (of_passed * rest * rest + of_failed * share * share) / (all * all));
    if (!with_interval || !(share >= 0 && share <= 1)) return e;
    double entries = all * all / (of_passed + of_failed);
    bool is_uniform = fabs(of_passed * failed - of_failed * passed) <= 1e-12 * fabs(of_passed * failed);
    if (is_uniform && isfinite(entries)) barn_binomial_interval(share * entries, rest * entries, &e.low, &e.high);
    e.low = fmax(e.low, 0), e.high = fmin(e.high, 1);
    return e;
}

static estimate estimate_of(const barn_histogram *histogram, size_t index, double scale, bool with_interval) {
    layers cell = read_cell(histogram, index);
    if (histogram->storage == BARN_EFFICIENCY) return efficiency_of(&cell, with_interval);
    if (barn_storage_is_profile(histogram->storage)) return mean_of(histogram->storage, &cell, scale);
    if (!barn_storage_is_graph(histogram->storage))
        return symmetric(cell.sums[0] * scale, cell.squares[0] * (scale * scale));
    double y = cell.sums[BARN_LAYER_Y], below = cell.sums[BARN_LAYER_Y_BELOW], above = cell.sums[BARN_LAYER_Y_ABOVE];
    return (estimate){y, (below * below + above * above) / 2, y - below, y + above};
}

void barn_histogram_read(const barn_histogram *histogram, double *values, double *variances) {
    if (barn_storage_layers(histogram->storage) == 1) {
        barn_histogram_read_layers(histogram, values, variances);
        return;
    }
    double scale = barn_histogram_scale(histogram);
    for (size_t i = 0, cells = barn_histogram_cells(histogram); i < cells; i++) {
        estimate e = estimate_of(histogram, i, scale, false);
        if (values) values[i] = e.value;
        if (variances) variances[i] = e.variance;
    }
}

void barn_histogram_read_intervals(const barn_histogram *histogram, double *low, double *high) {
    double scale = barn_histogram_scale(histogram);
    for (size_t i = 0, cells = barn_histogram_cells(histogram); i < cells; i++) {
        estimate e = estimate_of(histogram, i, scale, true);
        low[i] = e.low, high[i] = e.high;
    }
}

void barn_histogram_read_x(const barn_histogram *graph, double *x, double *low, double *high) {
    for (size_t i = 0; i < graph->axes[0].bins; i++) {
        layers point = read_cell(graph, i + 1);
        x[i] = point.sums[BARN_LAYER_X];
        low[i] = x[i] - point.sums[BARN_LAYER_X_BELOW];
        high[i] = x[i] + point.sums[BARN_LAYER_X_ABOVE];
    }
}
