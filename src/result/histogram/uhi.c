/* uhi.c - reads one histogram in the JSON form of the Unified Histogram Interface. */
#include "result/histogram/uhi_cells.h"
#include "result/json.h"
#include <math.h>

/* The numbers grow with the text that holds them, whatever size it claims. */
static bool read_nested(json_object *json, const size_t *extents, size_t levels, barn_buffer *out, barn_error *err) {
    if (levels == 0) {
        double *number = barn_buffer_extend(out, 1, sizeof *number, err);
        return number && (barn_json_to_double(json, number) ||
                          barn_fail(err, BARN_ERROR_FORMAT, "%.40s is no number", json_object_to_json_string(json)));
    }
    if (!json_object_is_type(json, json_type_array) || json_object_array_length(json) != extents[0])
        return barn_fail(err, BARN_ERROR_FORMAT, "expected an array of %zu, with the flow bins", extents[0]);
    for (size_t i = 0; i < extents[0]; i++)
        if (!read_nested(json_object_array_get_idx(json, i), extents + 1, levels - 1, out, err)) return false;
    return true;
}

bool barn_uhi_get_numbers(json_object *json, const char *key, barn_buffer *numbers, barn_error *err) {
    json_object *list = barn_json_member(json, key, json_type_array, err);
    return list && read_nested(list, &(size_t){json_object_array_length(list)}, 1, numbers, err);
}

const char *barn_uhi_own_text(json_object *json, const char *key) {
    json_object *writers = barn_json_optional(json, "writer_info", json_type_object);
    return barn_json_optional_text(barn_json_optional(writers, "barn", json_type_object), key);
}

bool barn_fail_edited(barn_error *err) {
    return barn_fail(err, BARN_ERROR_FORMAT,
                     "the numbers differ from the exact sums under \"state\": the file was edited or damaged");
}

/* The numbers that people see must be the exact sums, or an edit to them would be lost without a word. */
static bool add_exact(barn_histogram *histogram, json_object *exact, const barn_buffer *shown, const double *sums,
                      barn_error *err) {
    size_t count = histogram->cells.count;
    const char *texts[BARN_SUM_KINDS];
    double largest[BARN_SUM_KINDS], scale = barn_histogram_scale(histogram);
    for (size_t kind = 0; kind < BARN_SUM_KINDS; kind++) {
        texts[kind] = json_object_get_string(barn_json_member(exact, barn_sum_keys[kind], json_type_string, err));
        if (!texts[kind]) return false;
        largest[kind] = barn_largest_magnitude(count, sums + kind * count) / (kind ? scale * scale : fabs(scale));
    }
    if (!barn_cells_add_text(&histogram->cells, texts, largest, err)) return false;
    g_autofree double *read = barn_uhi_show(histogram, &(bool){false}, err);
    if (!read) return false;
    for (size_t i = 0; i < shown->size / sizeof(double); i++)
        if (!barn_same_number(read[i], ((const double *)shown->data)[i])) return barn_fail_edited(err);
    return true;
}

bool barn_uhi_read_shape(json_object *uhi, barn_storage *storage, barn_axes *out, size_t *count, barn_error *err) {
    json_object *axes = barn_json_member(uhi, "axes", json_type_array, err);
    if (!axes) return false;
    const char *name = barn_uhi_own_text(uhi, "holds");
    for (*storage = BARN_SUMS; name && !g_str_equal(name, barn_storage_name(*storage));)
        if (++*storage == BARN_STORAGES)
            return barn_fail(err, BARN_ERROR_UNSUPPORTED, "it is a '%.40s', which needs a later barn", name);
    *count = json_object_array_length(axes);
    if (*count && barn_uhi_layout_of(*storage, NULL, 0).layer_axis) --*count;
    if (*count > BARN_MAX_AXES) return barn_fail(err, BARN_ERROR_LIMIT, "more than %d axes", BARN_MAX_AXES);
    for (size_t i = 0; i < *count; i++)
        if (!barn_axis_from_uhi(json_object_array_get_idx(axes, i), &out->axes[i], err)) return false;
    return true;
}

barn_histogram *barn_result_book_read(barn_result *result, const char *variation, const char *name,
                                      barn_storage storage, const barn_axis_spec *axes, size_t count, barn_error *err) {
    barn_histogram *histogram = barn_result_book_stored(result, variation, name, storage, axes, count, err);
    if (!histogram || barn_histogram_has_bins(histogram, axes, count)) return histogram;
    barn_fail(err, BARN_ERROR_FORMAT, "it is there twice, with different labels");
    return NULL;
}

bool barn_result_add_uhi(barn_result *result, const char *variation, const char *name, json_object *uhi,
                         json_object *exact, barn_error *err) {
    g_auto(barn_axes) read = {0};
    g_auto(barn_buffer) shown = {0};
    barn_storage storage = BARN_SUMS;
    size_t count = 0;
    if (!barn_uhi_read_shape(uhi, &storage, &read, &count, err)) return false;
    json_object *arrays = barn_json_member(uhi, "storage", json_type_object, err);
    if (!arrays) return false;
    barn_uhi_layout layout = barn_uhi_layout_of(storage, read.axes, count);
    for (size_t k = 0; k < layout.key_count; k++)
        if (!read_nested(json_object_object_get(arrays, layout.keys[k]), layout.extents, layout.levels, &shown, err))
            return barn_error_prefix(err, "\"%s\"", layout.keys[k]);
    barn_histogram *histogram = barn_result_book_read(result, variation, name, storage, read.axes, count, err);
    g_autofree double *sums = histogram ? barn_uhi_recover(histogram, shown.data, err) : NULL;
    if (!sums) return false;
    if (exact) return add_exact(histogram, exact, &shown, sums, err);
    if (barn_histogram_scale(histogram) != 1) return barn_fail_edited(err);
    return barn_cells_add_arrays(&histogram->cells, sums, sums + histogram->cells.count, err);
}
