/* uhi_write.c - writes one histogram in the JSON form of the Unified Histogram Interface, and its exact sums. */
#include "result/histogram/uhi_cells.h"
#include "result/json.h"

static bool write_axes(barn_json_stream *out, const void *subject, barn_error *err) {
    const barn_histogram *histogram = subject;
    barn_json_begin(out, NULL, "\"axes\":[");
    for (size_t i = 0; i < histogram->axis_count; i++)
        if (!barn_json_write_taken(out, NULL, barn_axis_to_uhi(&histogram->axes[i], err), err)) return false;
    const char *layers = barn_uhi_layout_of(histogram->storage, NULL, 0).layer_axis;
    if (layers) barn_json_begin(out, NULL, layers);
    barn_json_raw(out, "]");
    if (histogram->storage == BARN_SUMS) return true;
    barn_json_begin(out, "writer_info", "{\"barn\":{");
    barn_json_write_text(out, "holds", barn_storage_name(histogram->storage));
    barn_json_raw(out, "}}");
    return true;
}

char *barn_histogram_print_axes(const barn_histogram *histogram, barn_error *err) {
    return barn_json_write_string(write_axes, histogram, err);
}

bool barn_histogram_same_axes(const barn_histogram *a, const barn_histogram *b) {
    if (a->storage != b->storage || !barn_histogram_has_bins(a, b->axes, b->axis_count)) return false;
    for (size_t i = 0; i < a->axis_count; i++)
        if (a->axes[i].kind != b->axes[i].kind || g_strcmp0(a->axes[i].label, b->axes[i].label) != 0 ||
            barn_axis_growth(&a->axes[i]) != barn_axis_growth(&b->axes[i]))
            return false;
    return true;
}

typedef struct {
    const double *numbers;
    size_t count;
} number_list;

static bool write_list(barn_json_stream *out, const void *subject, G_GNUC_UNUSED barn_error *err) {
    const number_list *list = subject;
    barn_json_write_array(out, NULL, list->numbers, &list->count, 1);
    return true;
}

/* As text, since a JSON value for each number would take ten times the time and memory. */
bool barn_uhi_put_numbers(json_object *json, const char *key, const double *numbers, size_t count, barn_error *err) {
    char *text = barn_json_write_string(write_list, &(number_list){numbers, count}, err);
    if (text) json_object_object_add(json, key, barn_json_take_verbatim(text));
    return text != NULL;
}

bool barn_histogram_write_uhi(barn_json_stream *out, const char *key, const barn_histogram *histogram, const char *axes,
                              bool *is_exact, barn_error *err) {
    barn_uhi_layout layout = barn_uhi_layout_of(histogram->storage, histogram->axes, histogram->axis_count);
    g_autofree double *arrays = barn_uhi_show(histogram, is_exact, err);
    if (!arrays) return false;
    barn_json_begin(out, key, "{\"uhi_schema\":1");
    barn_json_begin(out, NULL, axes);
    barn_json_begin(out, "storage", "{");
    barn_json_write_text(out, "type", layout.type);
    for (size_t k = 0; k < layout.key_count; k++)
        barn_json_write_array(out, layout.keys[k], arrays + k * layout.size, layout.extents, layout.levels);
    barn_json_raw(out, "}");
    barn_json_begin(out, "metadata", "{");
    barn_json_write_text(out, "name", histogram->name);
    barn_json_raw(out, "}}");
    return true;
}

void barn_histogram_write_exact(barn_json_stream *out, const char *key, const barn_histogram *histogram) {
    barn_json_begin(out, key, "{");
    for (int kind = 0; kind < BARN_SUM_KINDS; kind++) {
        barn_json_next(out, barn_sum_keys[kind]);
        for (size_t i = 0; i < histogram->cells.count; i++) {
            g_string_append_c(out->piece, i ? ' ' : '"');
            barn_cell_print(&histogram->cells, i, kind, out->piece);
            barn_json_drain(out);
        }
        barn_json_raw(out, "\"");
    }
    barn_json_raw(out, "}");
}

static bool write_alone(barn_json_stream *out, const void *histogram, barn_error *err) {
    g_autofree char *axes = barn_histogram_print_axes(histogram, err);
    return axes && barn_histogram_write_uhi(out, NULL, histogram, axes, &(bool){false}, err);
}

char *barn_histogram_to_json(const barn_histogram *histogram, barn_error *err) {
    return barn_json_write_string(write_alone, histogram, err);
}
