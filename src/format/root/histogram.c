/* histogram.c - see histogram.h. */
#include "format/root/histogram.h"
#include "format/root/axis.h"
#include "format/root/object.h"
#include <math.h>

enum { MOST_AXES = 3 };

size_t root_histogram_axis_count(const char *class_name) {
    static const char *const profiles[MOST_AXES] = {"TProfile", "TProfile2D", "TProfile3D"};
    for (size_t i = 0; i < MOST_AXES; i++)
        if (strcmp(class_name, profiles[i]) == 0) return i + 1;
    bool plain = strlen(class_name) == 4 && g_str_has_prefix(class_name, "TH") && strchr("123", class_name[2]) &&
                 strchr("CSILFD", class_name[3]);
    return plain ? class_name[2] - '0' : 0;
}

size_t root_histogram_cell(const barn_axis_spec *axes, size_t axis_count, size_t cell) {
    size_t place = 0;
    while (axis_count-- > 0) {
        size_t size = (size_t)axes[axis_count].bins + 2;
        place = place * size + cell % size;
        cell /= size;
    }
    return place;
}

static root_value get_array(const root_object *object, const char *name) {
    return root_get_numbers(root_get_object(object, name), "fArray");
}

static bool damaged(const char *how, barn_error *err) {
    return barn_fail(err, BARN_ERROR_FORMAT, "it is damaged: %s", how);
}

static bool read_axis(root_document *document, const char *name, barn_buffer *edges, barn_axis_spec *axis,
                      barn_error *err) {
    const root_object *stored = root_get_object(document->object, name);
    int64_t bins = root_get_integer(stored, "fNbins", 0);
    root_value stored_edges = get_array(stored, "fXbins");
    if (bins < 1 || bins > INT32_MAX || (stored_edges.count && stored_edges.count != bins + 1))
        return damaged("an axis has an impossible number of bins", err);
    root_text title = root_get_text(stored, "fTitle");
    root_axis plain = {.bins = bins,
                       .low = root_get_real(stored, "fXmin", 0),
                       .high = root_get_real(stored, "fXmax", 0),
                       .title = title.size ? barn_arena_text(&document->arena, title.text, title.size) : NULL};
    if (stored_edges.count) {
        if (!barn_buffer_resize(edges, stored_edges.count, sizeof(double), err)) return false;
        for (size_t i = 0; i < stored_edges.count; i++) ((double *)edges->data)[i] = root_real_at(stored_edges, i);
        plain.edges = edges->data;
    }
    *axis = barn_axis_from_root(&plain);
    return true;
}

/* A profile keeps the sums of w y, w y^2, w and w^2. */
typedef struct {
    root_value sums, squares, weights, squared_weights;
    int64_t error_mode;
} stored_cells;

/* A profile's writer chooses what its errors mean: that of the mean, or the options "s", "i" and "g". */
static double profile_variance(int64_t mode, double spread, double weight, double squared_weight) {
    enum { OF_MEAN, SPREAD, OF_INTEGERS, FROM_WEIGHTS };
    if (mode == SPREAD) return spread;
    if (mode == FROM_WEIGHTS) return 1 / weight;
    if (mode == OF_INTEGERS && spread == 0) spread = 1.0 / 12;
    return spread * squared_weight / (weight * weight);
}

static void read_cell(const stored_cells *cells, size_t i, double *value, double *variance) {
    *value = root_real_at(cells->sums, i);
    *variance = cells->squares.count ? root_real_at(cells->squares, i) : fabs(*value);
    if (cells->weights.count == 0) return;
    double weight = root_real_at(cells->weights, i);
    double squared = cells->squared_weights.count ? root_real_at(cells->squared_weights, i) : weight;
    *value = weight != 0 ? *value / weight : 0;
    double spread = weight != 0 ? fabs(*variance / weight - *value * *value) : 0;
    *variance = weight != 0 ? profile_variance(cells->error_mode, spread, weight, squared) : 0;
}

static bool read_cells(const root_object *object, const barn_axis_spec *axes, size_t axis_count, barn_buffer *values,
                       barn_buffer *variances, barn_error *err) {
    stored_cells cells = {root_get_numbers(object, "fArray"), get_array(object, "fSumw2"),
                          get_array(object, "fBinEntries"), get_array(object, "fBinSumw2"),
                          root_get_integer(object, "fErrorMode", 0)};
    double expected = 1;
    for (size_t i = 0; i < axis_count; i++) expected *= axes[i].bins + 2.0;
    size_t count = cells.sums.count;
    if (count != expected || (cells.squares.count && cells.squares.count != count) ||
        (cells.weights.count && cells.weights.count != count))
        return damaged("its axes and its cells do not agree", err);
    if (root_real_at(root_get_numbers(object, "fBuffer"), 0) > 0)
        return barn_fail(err, BARN_ERROR_UNSUPPORTED,
                         "its entries are still in a buffer; call BufferEmpty before Write");
    if (!barn_buffer_resize(values, count, sizeof(double), err) ||
        !barn_buffer_resize(variances, count, sizeof(double), err))
        return false;
    for (size_t i = 0; i < count; i++)
        read_cell(&cells, root_histogram_cell(axes, axis_count, i), (double *)values->data + i,
                  (double *)variances->data + i);
    return true;
}

barn_histogram *root_histogram_read(barn_root_container *container, const barn_root_key *key, barn_error *err) {
    static const char *const axis_names[MOST_AXES] = {"fXaxis", "fYaxis", "fZaxis"};
    g_auto(root_document) document = {0};
    g_auto(barn_buffer) values = {0}, variances = {0};
    barn_buffer edges[MOST_AXES] = {0};
    barn_axis_spec axes[MOST_AXES] = {0};
    size_t axis_count = root_histogram_axis_count(key->class_name);
    bool ok = root_document_read(&document, container, key, err);
    for (size_t i = 0; ok && i < axis_count; i++) ok = read_axis(&document, axis_names[i], &edges[i], &axes[i], err);
    ok = ok && read_cells(document.object, axes, axis_count, &values, &variances, err);
    barn_histogram *histogram =
        ok ? barn_histogram_new(key->path, axes, axis_count, values.data, variances.data, err) : NULL;
    for (size_t i = 0; i < MOST_AXES; i++) barn_buffer_clear(&edges[i]);
    if (!histogram) barn_error_prefix(err, "histogram '%s'", key->path);
    return histogram;
}
