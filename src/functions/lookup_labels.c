/* lookup_labels.c - a stored histogram with axes of categories as a table. A label that it lacks is an error. */
#include "functions/loaders.h"
#include "result/histogram/axis.h"
#include "result/state.h"

typedef struct {
    barn_histogram *histogram;
    barn_type types[BARN_MAX_AXES];
    barn_buffer edges[BARN_MAX_AXES], values;
} table;

static void table_free(void *self) {
    table *t = self;
    for (size_t k = 0; k < BARN_MAX_AXES; k++) barn_buffer_clear(&t->edges[k]);
    barn_buffer_clear(&t->values);
    barn_histogram_free(t->histogram);
    g_free(t);
}

static bool find_bin(const table *t, size_t k, const barn_argument *given, size_t row, int64_t *bin, barn_error *err) {
    const barn_axis_spec *axis = &t->histogram->axes[k];
    if (t->types[k] == BARN_F64) {
        barn_bin_finder finder = {.bins = axis->bins, .edges = t->edges[k].data};
        barn_search_edges(&finder, 1, (const double *)given->values + row, bin);
        *bin = CLAMP(*bin, 1, axis->bins);
        return true;
    }
    barn_category label = {0};
    if (t->types[k] == BARN_I64)
        label.number = ((const int64_t *)given->values)[row];
    else
        label.text = ((const barn_text *)given->values)[row];
    if ((*bin = barn_category_find(axis, label)) <= axis->bins) return true;
    if (t->types[k] == BARN_I64)
        return barn_fail(err, BARN_ERROR_ANALYSIS, "the table has no category %" PRId64, label.number);
    return barn_fail(err, BARN_ERROR_ANALYSIS, "the table has no category '%.*s'", (int)MIN(label.text.size, 80),
                     label.text.size ? label.text.data : "");
}

static bool table_call(void *self, size_t rows, const barn_argument *arguments, size_t count, void *out,
                       size_t *failed_row, barn_error *err) {
    const table *t = self;
    for (size_t row = 0; row < rows; row++) {
        int64_t cell = 0, bin = 0;
        for (size_t k = 0; k < count; k++) {
            if (!find_bin(t, k, &arguments[k], row, &bin, err)) {
                *failed_row = row;
                return false;
            }
            cell = cell * (t->histogram->axes[k].bins + 2) + bin;
        }
        ((double *)out)[row] = ((const double *)t->values.data)[cell];
    }
    return true;
}

bool barn_lookup_take_labelled(barn_histogram *histogram, barn_function *out, barn_error *err) {
    table *t = g_new0(table, 1);
    t->histogram = histogram;
    bool ok = barn_buffer_resize(&t->values, barn_histogram_cells(histogram), sizeof(double), err);
    for (size_t k = 0; ok && k < histogram->axis_count; k++) {
        const barn_axis_spec *axis = &histogram->axes[k];
        t->types[k] = barn_axis_is_category(axis) ? BARN_STRING : BARN_F64;
        if (barn_axis_has_integer_labels(axis)) t->types[k] = BARN_I64;
        if ((ok = barn_buffer_resize(&t->edges[k], (size_t)axis->bins + 1, sizeof(double), err)))
            barn_axis_read_edges(axis, t->edges[k].data);
    }
    if (!ok) {
        table_free(t);
        return false;
    }
    barn_histogram_read(histogram, t->values.data, NULL);
    *out = (barn_function){t, (int)histogram->axis_count, t->types, BARN_F64, table_call, table_free};
    return true;
}
