/* uhi.c - one histogram in the JSON form of the Unified Histogram Interface. */
#include "result/histogram/axis.h"
#include "result/json.h"
#include <barn/number.h>
#include <math.h>

enum { PIECE_SIZE = 32 << 10 };

static void append_number(GString *out, double value) {
    char text[BARN_NUMBER_SIZE];
    if (value >= 0 && value < 1e15 && value == (double)(int64_t)value) { /* most cells of most histograms */
        char *end = text + sizeof text, *start = end;
        for (int64_t rest = (int64_t)value; rest || start == end; rest /= 10) *--start = (char)('0' + rest % 10);
        g_string_append_len(out, start, end - start);
    } else if (isfinite(value)) {
        g_string_append(out, barn_format_double(value, text));
    } else {
        g_string_append_printf(out, "\"%s\"", barn_format_double(value, text));
    }
}

/* The cells are written as text, since a JSON value for each would take ten times the time and memory.
 * Only its short end is in a GString, which would abort when memory runs out. A failure sticks. */
typedef struct {
    GString *end;
    barn_buffer whole;
    bool failed;
    barn_error *err;
} long_text;

static void settle(long_text *text, size_t least) {
    if (text->end->len < least) return;
    text->failed = text->failed || !barn_buffer_append(&text->whole, text->end->str, text->end->len, text->err);
    g_string_truncate(text->end, 0);
}

/* Makes the text so far a member of `json`, and starts anew. */
static void add_long_text(json_object *json, const char *key, long_text *text) {
    g_string_append_c(text->end, 0);
    settle(text, 0);
    if (!text->failed) json_object_object_add(json, key, barn_json_take_verbatim(g_steal_pointer(&text->whole.data)));
    barn_buffer_clear(&text->whole);
}

/* Returns the first number that it did not use. */
static const double *append_nested(long_text *text, const double *numbers, const size_t *extents, size_t levels) {
    g_string_append_c(text->end, '[');
    for (size_t i = 0; i < extents[0]; i++) {
        if (i) g_string_append_c(text->end, ',');
        if (levels > 1)
            numbers = append_nested(text, numbers, extents + 1, levels - 1);
        else
            append_number(text->end, *numbers++);
        settle(text, PIECE_SIZE);
    }
    g_string_append_c(text->end, ']');
    return numbers;
}

static void add_metadata(json_object *json, const char *key, const char *text) {
    json_object *metadata = json_object_new_object();
    json_object_object_add(metadata, key, barn_json_text(text));
    json_object_object_add(json, "metadata", metadata);
}

bool barn_uhi_put_numbers(json_object *json, const char *key, const double *numbers, size_t count, barn_error *err) {
    g_autoptr(GString) end = g_string_new(NULL);
    long_text text = {.end = end, .err = err};
    append_nested(&text, numbers, &count, 1);
    add_long_text(json, key, &text);
    return !text.failed;
}

static json_object *exact_to_json(const barn_cells *cells, long_text *text) {
    json_object *json = json_object_new_object();
    for (int kind = 0; kind < BARN_SUM_KINDS; kind++) {
        for (size_t i = 0; i < cells->count; i++) {
            g_string_append_c(text->end, i ? ' ' : '"');
            barn_cell_print(cells, i, kind, text->end);
            settle(text, PIECE_SIZE);
        }
        g_string_append_c(text->end, '"');
        add_long_text(json, barn_sum_keys[kind], text);
    }
    return json;
}

json_object *barn_histogram_to_uhi(const barn_histogram *histogram, json_object **exact, barn_error *err) {
    size_t count = histogram->cells.count, extents[BARN_MAX_AXES] = {0};
    g_autofree double *arrays = barn_histogram_arrays_new(count, err);
    if (!arrays) return NULL;
    bool is_exact = barn_histogram_round(histogram, arrays, arrays + count);
    g_autoptr(GString) end = g_string_new(NULL);
    long_text text = {.end = end, .err = err};
    g_autoptr(json_object) sums = exact && !is_exact ? exact_to_json(&histogram->cells, &text) : NULL;

    g_autoptr(json_object) json = json_object_new_object();
    json_object *axes = json_object_new_array(), *storage = json_object_new_object();
    for (size_t i = 0; i < histogram->axis_count; i++) {
        json_object *axis = barn_axis_to_uhi(&histogram->axes[i], err);
        text.failed |= !axis;
        json_object_array_add(axes, axis);
        extents[i] = histogram->axes[i].bins + 2;
    }
    json_object_object_add(storage, "type", json_object_new_string("weighted"));
    for (size_t kind = 0; kind < BARN_SUM_KINDS; kind++) {
        append_nested(&text, arrays + kind * count, extents, histogram->axis_count);
        add_long_text(storage, barn_sum_keys[kind], &text);
    }
    json_object_object_add(json, "uhi_schema", json_object_new_int(1));
    json_object_object_add(json, "axes", axes);
    json_object_object_add(json, "storage", storage);
    add_metadata(json, "name", histogram->name);
    if (text.failed) return NULL;
    if (exact) *exact = g_steal_pointer(&sums);
    return g_steal_pointer(&json);
}

char *barn_histogram_to_json(const barn_histogram *histogram, barn_error *err) {
    return barn_json_take_print(barn_histogram_to_uhi(histogram, NULL, err), err);
}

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
    double largest[BARN_SUM_KINDS], scale = barn_result_scale(histogram->owner);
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
    if (barn_result_scale(result) != 1) return barn_fail_edited(err);
    return barn_cells_add_arrays(&histogram->cells, shown, shown + histogram->cells.count, err);
}
