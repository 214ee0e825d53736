/* axis_variable.c - an axis of given edges, of which the outer two may be infinite. */
#include "result/histogram/axis.h"

static bool check(const barn_axis_spec *axis, barn_error *err) {
    for (uint32_t i = 0; i < axis->bins; i++)
        if (!(axis->edges[i] < axis->edges[i + 1]))
            return barn_fail(err, BARN_ERROR_USAGE, "edges must ascend, but %g follows %g", axis->edges[i + 1],
                             axis->edges[i]);
    return true;
}

static double edge(const barn_axis_spec *axis, uint32_t index) { return axis->edges[index]; }

static bool rebin(const barn_axis_spec *axis, uint32_t group, barn_axis_spec *out, barn_error *err) {
    double *edges = g_try_new(double, (size_t)out->bins + 1);
    if (!edges) return barn_fail(err, BARN_ERROR_LIMIT, "out of memory for the edges of %u bins", out->bins);
    for (size_t i = 0; i <= out->bins; i++) edges[i] = axis->edges[i * group];
    out->edges = edges;
    return true;
}

static void clear(barn_axis_spec *axis) { g_free((void *)axis->edges); }

static bool prepare_finder(barn_bin_finder *finder, barn_error *err) {
    return barn_finder_edges_ascend(finder) || barn_fail(err, BARN_ERROR_USAGE, "the edges must ascend");
}

static bool to_uhi(const barn_axis_spec *axis, json_object *json, barn_error *err) {
    return barn_uhi_put_numbers(json, "edges", axis->edges, (size_t)axis->bins + 1, err);
}

static bool from_uhi(json_object *json, barn_axis_spec *out, barn_error *err) {
    g_auto(barn_buffer) edges = {0};
    if (!barn_uhi_get_numbers(json, "edges", &edges, err)) return false;
    size_t count = edges.size / sizeof(double);
    out->edges = g_steal_pointer(&edges.data);
    return barn_axis_set_bins(out, count ? count - 1 : 0, err);
}

static bool from_root(const root_axis *stored, barn_axis_spec *out) {
    out->edges = stored->edges;
    return stored->edges != NULL;
}

static bool from_request(const barn_axis_request *request, barn_axis_spec *out) {
    if (!request->numbers) return false;
    out->bins = request->count - 1;
    out->edges = request->numbers;
    out->low = out->edges[0];
    out->high = out->edges[out->bins];
    return true;
}

const barn_axis_kind barn_variable_axis = {
    .name = "variable",
    .check = check,
    .edge = edge,
    .rebin = rebin,
    .clear = clear,
    .prepare_finder = prepare_finder,
    .to_uhi = to_uhi,
    .from_uhi = from_uhi,
    .from_root = from_root,
    .from_request = from_request,
};
