/* rebin.c - histograms with other bins: wider ones, a part of them, or fewer axes. */
#include "result/histogram/regroup.h"

static barn_histogram *regroup(const barn_histogram *old, barn_bin_map *map, bool keeps_axes,
                               const barn_axis_spec *axes, size_t axis_count, barn_error *err) {
    g_autoptr(barn_histogram) scaled = NULL;
    if (barn_histogram_scale(old) != 1 && !(old = scaled = barn_histogram_copy(old, err))) return NULL;
    g_autoptr(barn_histogram) made =
        barn_histogram_from_layers(old->name, old->storage, axes, axis_count, NULL, NULL, err);
    if (made && keeps_axes) barn_bin_map_keep_axes(map, made);
    return made && barn_histogram_add_mapped(made, old, map, err) ? g_steal_pointer(&made) : NULL;
}

static barn_histogram *with_axis(const barn_histogram *old, barn_bin_map *map, size_t axis, const barn_axis_spec *spec,
                                 barn_error *err) {
    barn_axis_spec axes[BARN_MAX_AXES];
    memcpy(axes, old->axes, old->axis_count * sizeof *axes);
    axes[axis] = *spec;
    return regroup(old, map, true, axes, old->axis_count, err);
}

static bool check_axis(const barn_histogram *histogram, size_t axis, barn_error *err) {
    if (barn_storage_is_graph(histogram->storage))
        return barn_fail(err, BARN_ERROR_USAGE, "'%s' is a graph, which has no bins", histogram->name);
    return axis < histogram->axis_count ||
           barn_fail(err, BARN_ERROR_USAGE, "histogram '%s' has no axis %zu", histogram->name, axis);
}

static bool check_numeric(const barn_histogram *histogram, size_t axis, barn_error *err) {
    if (!check_axis(histogram, axis, err)) return false;
    return !barn_axis_is_category(&histogram->axes[axis]) ||
           barn_fail(err, BARN_ERROR_USAGE, "axis %zu of '%s' has categories and no edges; pick() takes one of them",
                     axis, histogram->name);
}

static bool check_adds(const barn_histogram *histogram, barn_error *err) {
    return histogram->storage != BARN_RATIOS ||
           barn_fail(err, BARN_ERROR_USAGE, "'%s' holds ratios, which do not add; join the bins before dividing",
                     histogram->name);
}

barn_histogram *barn_histogram_rebin(const barn_histogram *histogram, size_t axis, uint32_t group, barn_error *err) {
    if (group == 1) return check_axis(histogram, axis, err) ? barn_histogram_copy(histogram, err) : NULL;
    if (!check_numeric(histogram, axis, err) || !check_adds(histogram, err)) return NULL;
    const barn_axis_spec *old = &histogram->axes[axis];
    if (group == 0 || old->bins % group) {
        barn_fail(err, BARN_ERROR_USAGE, "the %u bins of histogram '%s' do not divide into groups of %u", old->bins,
                  histogram->name, group);
        return NULL;
    }
    g_auto(barn_axis_spec) wider = {0};
    g_auto(barn_bin_map) map = {0};
    uint32_t *bins = barn_bin_map_open(&map, axis, old, err);
    if (!bins || !barn_axis_rebin(old, group, &wider, err)) return NULL;
    for (uint32_t i = 0; i < old->bins + 2; i++) bins[i] = (i + group - 1) / group;
    return with_axis(histogram, &map, axis, &wider, err);
}

/* Moves *index on to the edge that `wanted` is, but for rounding. */
static bool find_edge(const barn_histogram *histogram, size_t axis, double wanted, uint32_t *index, barn_error *err) {
    const barn_axis_spec *old = &histogram->axes[axis];
    while (*index < old->bins && barn_axis_spec_edge(old, *index + 1) <= wanted) ++*index;
    uint32_t bin = MIN(*index, old->bins - 1);
    double low = barn_axis_spec_edge(old, bin), high = barn_axis_spec_edge(old, bin + 1);
    double slack = isfinite(high - low) ? 1e-6 * (high - low) : 0;
    bool is_high = wanted == high || fabs(wanted - high) <= slack;
    *index = bin + is_high;
    return is_high || wanted == low || fabs(wanted - low) <= slack ||
           barn_fail(err, BARN_ERROR_USAGE, "%g is no edge of '%s'; the nearest are %g and %g", wanted, histogram->name,
                     low, high);
}

/* `kept` are the ascending numbers of the old edges that stay. */
static barn_histogram *keep_edges(const barn_histogram *histogram, size_t axis, const uint32_t *kept, size_t count,
                                  barn_error *err) {
    const barn_axis_spec *old = &histogram->axes[axis];
    g_auto(barn_bin_map) map = {0};
    g_auto(barn_buffer) room = {0};
    uint32_t *bins = barn_bin_map_open(&map, axis, old, err), bin = 0;
    if (!bins || !barn_buffer_resize(&room, count, sizeof(double), err)) return NULL;
    double *edges = room.data;
    for (size_t i = 0; i < count; i++) edges[i] = barn_axis_spec_edge(old, kept[i]);
    for (uint32_t i = 0; i < old->bins + 2; i++) {
        bin += bin < count && i > kept[bin];
        bins[i] = histogram->storage == BARN_RATIOS && (bin == 0 || bin == count) ? BARN_DROPPED : bin;
    }
    barn_axis_spec made = {(uint32_t)count - 1, edges[0], edges[count - 1], .label = old->label};
    for (uint32_t i = 0; i < count && !made.edges; i++)
        if (!barn_axis_is_regular(old) || barn_axis_spec_edge(&made, i) != edges[i]) made.edges = edges;
    return with_axis(histogram, &map, axis, &made, err);
}

static barn_histogram *fail_order(const barn_histogram *histogram, barn_error *err) {
    barn_fail(err, BARN_ERROR_USAGE, "'%s' needs at least two edges, which ascend", histogram->name);
    return NULL;
}

barn_histogram *barn_histogram_rebin_to(const barn_histogram *histogram, size_t axis, const double *edges, size_t count,
                                        barn_error *err) {
    g_auto(barn_buffer) room = {0};
    if (!check_numeric(histogram, axis, err) || !check_adds(histogram, err) ||
        !barn_buffer_resize(&room, count, sizeof(uint32_t), err))
        return NULL;
    uint32_t *kept = room.data, index = 0;
    for (size_t i = 0; i < count; i++) {
        if (i && !(edges[i] > edges[i - 1])) return fail_order(histogram, err);
        if (!find_edge(histogram, axis, edges[i], &index, err)) return NULL;
        if (i && index == kept[i - 1]) return fail_order(histogram, err);
        kept[i] = index;
    }
    return count < 2 ? fail_order(histogram, err) : keep_edges(histogram, axis, kept, count, err);
}

barn_histogram *barn_histogram_slice(const barn_histogram *histogram, size_t axis, double low, double high,
                                     barn_error *err) {
    if (!check_numeric(histogram, axis, err)) return NULL;
    uint32_t first = 0, last = high == INFINITY ? histogram->axes[axis].bins : 0;
    if ((low != -INFINITY && !find_edge(histogram, axis, low, &first, err)) ||
        (high != INFINITY && !find_edge(histogram, axis, high, &last, err)))
        return NULL;
    if (first >= last) return fail_order(histogram, err);
    g_auto(barn_buffer) kept = {0};
    if (!barn_buffer_resize(&kept, last - first + 1, sizeof(uint32_t), err)) return NULL;
    for (uint32_t i = first; i <= last; i++) ((uint32_t *)kept.data)[i - first] = i;
    return keep_edges(histogram, axis, kept.data, last - first + 1, err);
}

barn_histogram *barn_histogram_fold(const barn_histogram *histogram, barn_error *err) {
    if (!check_axis(histogram, 0, err) || !check_adds(histogram, err)) return NULL;
    g_auto(barn_bin_map) map = {0};
    for (size_t k = 0; k < histogram->axis_count; k++) {
        const barn_axis_spec *axis = &histogram->axes[k];
        if (barn_axis_is_category(axis)) continue;
        uint32_t *bins = barn_bin_map_open(&map, k, axis, err);
        if (!bins) return NULL;
        for (uint32_t i = 0; i < axis->bins + 2; i++) bins[i] = CLAMP(i, 1, axis->bins);
    }
    return regroup(histogram, &map, true, histogram->axes, histogram->axis_count, err);
}

static barn_histogram *keep_axes(const barn_histogram *histogram, barn_bin_map *map, const size_t *axes, size_t count,
                                 barn_error *err) {
    barn_axis_spec kept[BARN_MAX_AXES];
    for (size_t i = count, stride = 1; i-- > 0; stride *= kept[i].bins + 2) {
        if (!check_axis(histogram, axes[i], err)) return NULL;
        if (map->strides[axes[i]]) {
            barn_fail(err, BARN_ERROR_USAGE, "a projection cannot keep axis %zu twice", axes[i]);
            return NULL;
        }
        kept[i] = histogram->axes[axes[i]];
        map->strides[axes[i]] = stride;
    }
    return regroup(histogram, map, false, kept, count, err);
}

barn_histogram *barn_histogram_project(const barn_histogram *histogram, const size_t *axes, size_t count,
                                       barn_error *err) {
    if (count == 0 || count > histogram->axis_count) {
        barn_fail(err, BARN_ERROR_USAGE, "a projection of histogram '%s' keeps 1 to %zu axes, not %zu", histogram->name,
                  histogram->axis_count, count);
        return NULL;
    }
    if (count < histogram->axis_count && !check_adds(histogram, err)) return NULL;
    return keep_axes(histogram, &(barn_bin_map){0}, axes, count, err);
}

barn_histogram *barn_histogram_pick(const barn_histogram *histogram, size_t axis, const char *label, barn_error *err) {
    if (!check_axis(histogram, axis, err)) return NULL;
    const barn_axis_spec *old = &histogram->axes[axis];
    if (!barn_axis_is_category(old) || histogram->axis_count == 1) {
        barn_fail(err, BARN_ERROR_USAGE, "pick() needs an axis of categories and one more, unlike axis %zu of '%s'",
                  axis, histogram->name);
        return NULL;
    }
    g_auto(barn_bin_map) map = {0};
    uint32_t *bins = barn_bin_map_open(&map, axis, old, err);
    if (!bins) return NULL;
    bool found = false;
    for (uint32_t i = 0; i < old->bins + 2; i++) {
        bool is_it = i > 0 && g_strcmp0(barn_axis_bin_label(old, i - 1), label) == 0;
        bins[i] = is_it ? 0 : BARN_DROPPED;
        found |= is_it;
    }
    if (!found) {
        barn_fail(err, BARN_ERROR_NOT_FOUND, "'%s' has no category '%s'", histogram->name, label);
        return NULL;
    }
    size_t others[BARN_MAX_AXES];
    for (size_t k = 0; k + 1 < histogram->axis_count; k++) others[k] = k + (k >= axis);
    return keep_axes(histogram, &map, others, histogram->axis_count - 1, err);
}
