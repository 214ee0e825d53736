/* algebra.c - histograms made from others: sums, wider bins and projections. */
#include "result/histogram/axis.h"
#include "result/state.h"

static bool add_scaled(barn_histogram *into, const barn_histogram *from, double factor, barn_error *err) {
    size_t count = from->cells.count;
    g_autofree double *arrays = barn_histogram_read_arrays(from, err);
    if (!arrays) return false;
    for (size_t i = 0; i < count; i++) {
        arrays[i] *= factor;
        arrays[count + i] *= factor * factor;
    }
    return barn_cells_add_arrays(&into->cells, arrays, arrays + count, err);
}

barn_histogram *barn_histogram_combine(const barn_histogram *a, double a_factor, const barn_histogram *b,
                                       double b_factor, barn_error *err) {
    if (b && !barn_histogram_has_bins(a, b->axes, b->axis_count)) {
        barn_fail(err, BARN_ERROR_USAGE, "histograms '%s' and '%s' have different bins", a->name, b->name);
        return NULL;
    }
    g_autoptr(barn_histogram) sum = barn_histogram_new(a->name, a->axes, a->axis_count, NULL, NULL, err);
    if (!sum || !add_scaled(sum, a, a_factor, err) || (b && !add_scaled(sum, b, b_factor, err))) return NULL;
    return g_steal_pointer(&sum);
}

/* How one axis of the old histogram moves a cell of the new one. */
typedef struct {
    size_t stride; /* 0 if the axis is summed over */
    uint32_t group;
} axis_mapping;

static barn_histogram *regroup(const barn_histogram *old, const axis_mapping *mappings, const barn_axis_spec *axes,
                               size_t axis_count, barn_error *err) {
    size_t count = 1;
    for (size_t i = 0; i < axis_count; i++) count *= axes[i].bins + 2;
    g_autofree double *from = barn_histogram_read_arrays(old, err);
    g_autofree double *into = from ? barn_histogram_arrays_new(count, err) : NULL;
    if (!into) return NULL;
    for (size_t cell = 0; cell < old->cells.count; cell++) {
        size_t target = 0, rest = cell;
        for (size_t i = old->axis_count; i-- > 0;) {
            size_t extent = old->axes[i].bins + 2, bin = rest % extent;
            target += (bin + mappings[i].group - 1) / mappings[i].group * mappings[i].stride;
            rest /= extent;
        }
        into[target] += from[cell];
        into[count + target] += from[old->cells.count + cell];
    }
    return barn_histogram_new(old->name, axes, axis_count, into, into + count, err);
}

static bool check_axis_index(const barn_histogram *histogram, size_t axis, barn_error *err) {
    return axis < histogram->axis_count ||
           barn_fail(err, BARN_ERROR_USAGE, "histogram '%s' has no axis %zu", histogram->name, axis);
}

barn_histogram *barn_histogram_rebin(const barn_histogram *histogram, size_t axis, uint32_t group, barn_error *err) {
    if (!check_axis_index(histogram, axis, err)) return NULL;
    const barn_axis_spec *old = &histogram->axes[axis];
    if (group == 0 || old->bins % group) {
        barn_fail(err, BARN_ERROR_USAGE, "the %u bins of histogram '%s' do not divide into groups of %u", old->bins,
                  histogram->name, group);
        return NULL;
    }
    barn_axis_spec axes[BARN_MAX_AXES];
    memcpy(axes, histogram->axes, histogram->axis_count * sizeof *axes);
    g_auto(barn_axis_spec) wider = {0};
    if (!barn_axis_rebin(old, group, &wider, err)) return NULL;
    axes[axis] = wider;

    axis_mapping mappings[BARN_MAX_AXES];
    for (size_t i = histogram->axis_count, stride = 1; i-- > 0; stride *= axes[i].bins + 2)
        mappings[i] = (axis_mapping){stride, i == axis ? group : 1};
    return regroup(histogram, mappings, axes, histogram->axis_count, err);
}

barn_histogram *barn_histogram_project(const barn_histogram *histogram, const size_t *axes, size_t count,
                                       barn_error *err) {
    if (count == 0 || count > histogram->axis_count) {
        barn_fail(err, BARN_ERROR_USAGE, "a projection of histogram '%s' keeps 1 to %zu axes, not %zu", histogram->name,
                  histogram->axis_count, count);
        return NULL;
    }
    barn_axis_spec kept[BARN_MAX_AXES];
    axis_mapping mappings[BARN_MAX_AXES];
    for (size_t i = 0; i < BARN_MAX_AXES; i++) mappings[i] = (axis_mapping){0, 1};
    for (size_t i = count, stride = 1; i-- > 0; stride *= kept[i].bins + 2) {
        if (!check_axis_index(histogram, axes[i], err)) return NULL;
        if (mappings[axes[i]].stride) {
            barn_fail(err, BARN_ERROR_USAGE, "a projection cannot keep axis %zu twice", axes[i]);
            return NULL;
        }
        kept[i] = histogram->axes[axes[i]];
        mappings[axes[i]].stride = stride;
    }
    return regroup(histogram, mappings, kept, count, err);
}
