/* uhi.c - reads one histogram in the JSON form of the Unified Histogram Interface. */
#include "result/histogram/axis.h"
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

bool barn_fail_edited(barn_error *err) {
    return barn_fail(err, BARN_ERROR_FORMAT,
                     "the numbers differ from the exact sums under \"state\": the file was edited or damaged");
}

/* The numbers that people see must be the exact sums, or an edit to them would be lost without a word. */
static bool add_exact(barn_histogram *histogram, json_object *exact, const double *shown, barn_error *err) {
    size_t count = histogram->cells.count;
    const char *texts[BARN_SUM_KINDS];
    double largest[BARN_SUM_KINDS], scale = barn_histogram_scale(histogram);
    for (size_t kind = 0; kind < BARN_SUM_KINDS; kind++) {
        texts[kind] = json_object_get_string(barn_json_member(exact, barn_sum_keys[kind], json_type_string, err));
        if (!texts[kind]) return false;
        largest[kind] = barn_largest_magnitude(count, shown + kind * count) / (kind ? scale * scale : fabs(scale));
    }
    if (!barn_cells_add_text(&histogram->cells, texts, largest, err)) return false;
    g_autofree double *read = barn_histogram_read_arrays(histogram, err);
    if (!read) return false;
    for (size_t i = 0; i < BARN_SUM_KINDS * count; i++)
        if (!barn_same_number(read[i], shown[i])) return barn_fail_edited(err);
    return true;
}

typedef struct {
    size_t axis_count;
    barn_axis_spec axes[BARN_MAX_AXES];
    barn_buffer numbers; /* the values, then the variances */
} uhi_parts;

static void clear_parts(uhi_parts *parts) {
    for (size_t i = 0; i < BARN_MAX_AXES; i++) barn_axis_clear(&parts->axes[i]);
    barn_buffer_clear(&parts->numbers);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(uhi_parts, clear_parts)

static bool read_parts(json_object *uhi, uhi_parts *parts, barn_error *err) {
    json_object *axes = barn_json_member(uhi, "axes", json_type_array, err);
    json_object *storage = axes ? barn_json_member(uhi, "storage", json_type_object, err) : NULL;
    if (!storage) return false;
    size_t extents[BARN_MAX_AXES] = {0};
    parts->axis_count = json_object_array_length(axes);
    if (parts->axis_count > BARN_MAX_AXES) return barn_fail(err, BARN_ERROR_LIMIT, "more than %d axes", BARN_MAX_AXES);
    for (size_t i = 0; i < parts->axis_count; i++) {
        if (!barn_axis_from_uhi(json_object_array_get_idx(axes, i), &parts->axes[i], err)) return false;
        extents[i] = parts->axes[i].bins + 2;
    }
    for (int kind = 0; kind < BARN_SUM_KINDS; kind++)
        if (!read_nested(json_object_object_get(storage, barn_sum_keys[kind]), extents, parts->axis_count,
                         &parts->numbers, err))
            return barn_error_prefix(err, "\"%s\"", barn_sum_keys[kind]);
    return true;
}

bool barn_result_add_uhi(barn_result *result, const char *variation, const char *name, json_object *uhi,
                         json_object *exact, barn_error *err) {
    g_auto(uhi_parts) parts = {0};
    if (!read_parts(uhi, &parts, err)) return false;
    barn_histogram *histogram = barn_result_book_histogram(result, variation, name, parts.axes, parts.axis_count, err);
    if (!histogram) return false;
    const double *shown = parts.numbers.data;
    if (exact) return add_exact(histogram, exact, shown, err);
    if (barn_histogram_scale(histogram) != 1) return barn_fail_edited(err);
    return barn_cells_add_arrays(&histogram->cells, shown, shown + histogram->cells.count, err);
}
