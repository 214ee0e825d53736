/* axis.c - what all kinds of axis share, and the choice between them. */
#include "result/histogram/axis.h"
#include <internal/histogram.h>

#define KIND_ENTRY(name) &barn_##name##_axis,
static const barn_axis_kind *const kinds[] = {BARN_AXIS_KINDS(KIND_ENTRY)};

/* A user's program names no kind. */
static const barn_axis_kind *kind_of(const barn_axis_spec *axis) {
    if (axis->kind) return axis->kind;
    return axis->edges ? &barn_variable_axis : &barn_regular_axis;
}

double barn_axis_spec_edge(const barn_axis_spec *axis, uint32_t index) { return kind_of(axis)->edge(axis, index); }

bool barn_axis_is_regular(const barn_axis_spec *axis) { return kind_of(axis) == &barn_regular_axis; }

void barn_axis_read_edges(const barn_axis_spec *axis, double *edges) {
    const barn_axis_kind *kind = kind_of(axis);
    for (uint32_t i = 0; i <= axis->bins; i++) edges[i] = kind->edge(axis, i);
}

bool barn_axis_check(const barn_axis_spec *axis, barn_error *err) {
    if (axis->bins == 0 && barn_axis_growth(axis) == BARN_LISTED)
        return barn_fail(err, BARN_ERROR_USAGE, "an axis needs at least one bin");
    return kind_of(axis)->check(axis, err);
}

bool barn_axis_same_bins(const barn_axis_spec *a, const barn_axis_spec *b) {
    const barn_axis_kind *a_kind = kind_of(a), *b_kind = kind_of(b);
    if (a->bins != b->bins) return false;
    if (a_kind == b_kind && a_kind->same_bins) return a_kind->same_bins(a, b);
    if (barn_axis_is_category(a) || barn_axis_is_category(b)) return false;
    for (uint32_t i = 0; i <= a->bins; i++)
        if (a_kind->edge(a, i) != b_kind->edge(b, i)) return false;
    return true;
}

bool barn_axis_rebin(const barn_axis_spec *axis, uint32_t group, barn_axis_spec *out, barn_error *err) {
    const barn_axis_kind *kind = kind_of(axis);
    g_assert(group > 0 && axis->bins % group == 0);
    *out = (barn_axis_spec){.bins = axis->bins / group,
                            .low = kind->edge(axis, 0),
                            .high = kind->edge(axis, axis->bins),
                            .label = g_strdup(axis->label),
                            .kind = kind};
    return !kind->rebin || kind->rebin(axis, group, out, err);
}

bool barn_axis_copy(const barn_axis_spec *axis, barn_axis_spec *out, barn_error *err) {
    return barn_axis_rebin(axis, 1, out, err);
}

void barn_axis_clear(barn_axis_spec *axis) {
    if (axis->kind && axis->kind->clear) axis->kind->clear(axis);
    g_free((void *)axis->label);
    *axis = (barn_axis_spec){0};
}

bool barn_axis_from_request(const barn_axis_request *request, barn_axis_spec *out) {
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        *out = (barn_axis_spec){.kind = kinds[i]};
        if (kinds[i]->from_request && kinds[i]->from_request(request, out)) return true;
    }
    return false;
}

bool barn_axis_make_finder(const barn_axis_spec *axis, double *edges, barn_bin_finder *finder, barn_error *err) {
    barn_axis_read_edges(axis, edges);
    *finder = (barn_bin_finder){.axis = axis, .bins = axis->bins, .edges = edges, .find = barn_search_edges};
    return kind_of(axis)->prepare_finder(finder, err);
}

json_object *barn_axis_to_uhi(const barn_axis_spec *axis, barn_error *err) {
    const barn_axis_kind *kind = kind_of(axis);
    g_autoptr(json_object) json = json_object_new_object();
    json_put(json, "type", json_object_new_string(kind->name));
    if (!kind->to_uhi(axis, json, err)) return NULL;
    if (!barn_axis_is_category(axis)) {
        json_put(json, "underflow", json_object_new_boolean(true));
        json_put(json, "overflow", json_object_new_boolean(true));
        json_put(json, "circular", json_object_new_boolean(false));
    }
    if (axis->label) {
        json_object *metadata = json_put(json, "metadata", json_object_new_object());
        json_put(metadata, "label", barn_json_text(axis->label));
    }
    return g_steal_pointer(&json);
}

static bool fail_unknown_kind(barn_error *err) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = G_N_ELEMENTS(kinds); i-- > 0;)
        g_string_append_printf(names, "%s%s", kinds[i]->name, i ? " nor " : "");
    return barn_fail(err, BARN_ERROR_UNSUPPORTED, "an axis is neither %s", names->str);
}

bool barn_axis_from_uhi(json_object *json, barn_axis_spec *out, barn_error *err) {
    const char *type = barn_json_optional_text(json, "type");
    const char *label = barn_json_optional_text(json_object_object_get(json, "metadata"), "label");
    *out = (barn_axis_spec){.label = g_strdup(label)};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (g_strcmp0(type, kinds[i]->name) != 0) continue;
        out->kind = kinds[i];
        return kinds[i]->from_uhi(json, out, err);
    }
    return fail_unknown_kind(err);
}

bool barn_axis_set_bins(barn_axis_spec *axis, uint64_t bins, barn_error *err) {
    if (bins == 0 || bins > BARN_MAX_CELLS)
        return barn_fail(err, BARN_ERROR_FORMAT, "an axis has %" PRIu64 " bins", bins);
    axis->bins = (uint32_t)bins;
    return true;
}

bool barn_axis_to_root(const barn_axis_spec *axis, barn_buffer *room, root_axis *out, barn_error *err) {
    const barn_axis_kind *kind = kind_of(axis);
    *out = (root_axis){.bins = axis->bins, .low = axis->low, .high = axis->high, .title = axis->label};
    if (kind->to_root) {
        kind->to_root(axis, out);
        return true;
    }
    if (!barn_buffer_resize(room, (size_t)axis->bins + 1, sizeof(double), err)) return false;
    barn_axis_read_edges(axis, room->data);
    out->edges = room->data;
    return true;
}

barn_axis_spec barn_axis_from_root(const root_axis *stored) {
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        barn_axis_spec axis = {
            .bins = stored->bins, .low = stored->low, .high = stored->high, .label = stored->title, .kind = kinds[i]};
        if (kinds[i]->from_root && kinds[i]->from_root(stored, &axis)) return axis;
    }
    g_assert_not_reached(); /* a TAxis has edges or has none */
}
