/* histogram.c - see histogram.h. */
#include "format/root/histogram.h"
#include "base/owned.h"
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

static const char *const graphs[] = {"TGraph", "TGraphErrors", "TGraphAsymmErrors", NULL};

bool root_is_graph(const char *class_name) { return g_strv_contains(graphs, class_name); }

bool root_is_histogram(const char *class_name) {
    return root_histogram_axis_count(class_name) || g_str_equal(class_name, "TEfficiency");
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

static bool read_axis(root_document *document, const root_object *stored, barn_buffer *edges, barn_axis_spec *axis,
                      barn_error *err) {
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

/* A label is a TObjString, whose fUniqueID is its bin. */
static root_labels read_labels(root_document *document, const root_object *stored, uint32_t bins) {
    enum { CAN_EXTEND = 2 };
    root_text mark = root_get_text(stored, "fTimeFormat");
    root_labels labels = {NULL, barn_arena_text(&document->arena, mark.text, mark.size),
                          root_get_integer(stored, "fBits2", 0) & CAN_EXTEND};
    const root_object *list = root_get_object(stored, "fLabels");
    if (root_item_count(list)) labels.texts = barn_arena_new(&document->arena, const char *, bins);
    for (size_t i = 0; i < root_item_count(list); i++) {
        const root_object *label = root_item(list, i);
        if (!label) continue;
        barn_cursor c = {.data = label->bytes, .size = label->size};
        root_frame_open(&c);
        root_frame_open(&c);
        uint32_t bin = barn_cursor_be32(&c);
        root_text text = root_get_text(label, "fName");
        g_autofree char *valid = g_utf8_make_valid(text.text, (gssize)text.size);
        if (bin >= 1 && bin <= bins) labels.texts[bin - 1] = barn_arena_text_or_null(&document->arena, valid);
    }
    return labels;
}

typedef struct {
    size_t axis_count, cells;
    barn_axis_spec axes[MOST_AXES];
    barn_buffer edges[MOST_AXES];
    barn_storage storage;
    barn_buffer numbers; /* the sums of all layers, then their squares */
} parts;

static void clear_parts(parts *p) {
    for (size_t i = 0; i < MOST_AXES; i++) barn_buffer_clear(&p->edges[i]);
    barn_buffer_clear(&p->numbers);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(parts, clear_parts)

/* Without squares, the entries had no weights. */
static bool read_layer(parts *p, size_t layer, root_value sums, root_value squares, bool has_squares, barn_error *err) {
    if (sums.count != p->cells || (squares.count && squares.count != p->cells))
        return damaged("its axes and its cells do not agree", err);
    size_t layers = barn_storage_layers(p->storage);
    for (size_t i = 0; i < p->cells; i++) {
        size_t cell = root_histogram_cell(p->axes, p->axis_count, i);
        double *sum = (double *)p->numbers.data + i * layers + layer, *square = sum + p->cells * layers;
        *sum = root_real_at(sums, cell);
        *square = squares.count ? root_real_at(squares, cell) : fabs(*sum);
        if (!has_squares) *square = 0;
    }
    return true;
}

static bool read_plain(parts *p, size_t layer, const root_object *object, barn_error *err) {
    return read_layer(p, layer, root_get_numbers(object, "fArray"), get_array(object, "fSumw2"), true, err);
}

static bool read_profile(parts *p, const root_object *object, barn_error *err) {
    return read_layer(p, BARN_LAYER_W, get_array(object, "fBinEntries"), get_array(object, "fBinSumw2"), true, err) &&
           read_layer(p, BARN_LAYER_WY, root_get_numbers(object, "fArray"), (root_value){0}, false, err) &&
           read_layer(p, BARN_LAYER_WYY, get_array(object, "fSumw2"), (root_value){0}, false, err);
}

static bool read_efficiency(parts *p, const root_object *all, const root_object *passed, barn_error *err) {
    if (!read_plain(p, BARN_LAYER_FAILED, all, err) || !read_plain(p, BARN_LAYER_PASSED, passed, err)) return false;
    double *end = (double *)p->numbers.data + p->numbers.size / sizeof(double);
    for (double *pair = p->numbers.data; pair < end; pair += 2) pair[BARN_LAYER_FAILED] -= pair[BARN_LAYER_PASSED];
    return true;
}

static barn_storage storage_of(const root_object *object) {
    if (g_str_equal(object->class_name, "TEfficiency")) return BARN_EFFICIENCY;
    if (!g_str_has_prefix(object->class_name, "TProfile")) return BARN_SUMS;
    int64_t mode = root_get_integer(object, "fErrorMode", 0);
    return mode > 0 && mode <= BARN_PROFILE_G - BARN_PROFILE ? BARN_PROFILE + (int)mode : BARN_PROFILE;
}

static bool read_cells(parts *p, const root_object *whole, const root_object *object, barn_error *err) {
    double expected = 1;
    for (size_t i = 0; i < p->axis_count; i++) expected *= p->axes[i].bins + 2.0;
    p->cells = root_get_numbers(object, "fArray").count;
    if ((double)p->cells != expected) return damaged("its axes and its cells do not agree", err);
    if (root_real_at(root_get_numbers(object, "fBuffer"), 0) > 0)
        return barn_fail(err, BARN_ERROR_UNSUPPORTED,
                         "its entries are still in a buffer; call BufferEmpty before Write");
    if (!barn_buffer_resize(&p->numbers, 2 * p->cells * barn_storage_layers(p->storage), sizeof(double), err))
        return false;
    if (p->storage == BARN_SUMS) return read_plain(p, 0, object, err);
    if (p->storage != BARN_EFFICIENCY) return read_profile(p, object, err);
    return read_efficiency(p, object, root_get_object(whole, "fPassedHistogram"), err);
}

static barn_histogram *read_binned(root_document *document, const char *name, bool by_label, barn_error *err) {
    static const char *const axis_names[MOST_AXES] = {"fXaxis", "fYaxis", "fZaxis"};
    g_auto(parts) p = {.storage = storage_of(document->object)};
    const root_object *object = document->object;
    if (p.storage == BARN_EFFICIENCY) object = root_get_object(object, "fTotalHistogram");
    p.axis_count = object ? root_histogram_axis_count(object->class_name) : 0;
    if (p.axis_count == 0) return damaged("it holds no histogram", err), NULL;
    for (size_t i = 0; i < p.axis_count; i++)
        if (!read_axis(document, root_get_object(object, axis_names[i]), &p.edges[i], &p.axes[i], err)) return NULL;
    if (!read_cells(&p, document->object, object, err)) return NULL;
    root_labels labels[MOST_AXES];
    for (size_t i = 0; i < p.axis_count; i++)
        labels[i] = read_labels(document, root_get_object(object, axis_names[i]), p.axes[i].bins);
    const double *sums = p.numbers.data, *squares = sums + p.numbers.size / sizeof(double) / 2;
    barn_histogram *histogram = barn_histogram_from_layers(name, p.storage, p.axes, p.axis_count, sums, squares, err);
    return histogram ? barn_histogram_take_labels(histogram, labels, by_label, err) : NULL;
}

static barn_histogram *read_graph(const root_object *object, const char *name, barn_error *err) {
    barn_storage storage = BARN_GRAPH;
    while (!g_str_equal(graphs[storage - BARN_GRAPH], object->class_name)) storage++;
    static const char *const symmetric[] = {"fX", "fY", "fEX", "fEX", "fEY", "fEY"};
    static const char *const asymmetric[] = {"fX", "fY", "fEXlow", "fEXhigh", "fEYlow", "fEYhigh"};
    size_t points = root_get_numbers(object, "fX").count, layers = barn_storage_layers(storage);
    if (root_get_integer(object, "fNpoints", -1) != (int64_t)points) return damaged("it lacks points", err), NULL;
    g_auto(barn_buffer) numbers = {0};
    if (!barn_buffer_resize(&numbers, (points + 2) * layers, sizeof(double), err)) return NULL;
    double *cells = memset(numbers.data, 0, numbers.size);
    for (size_t k = 0; k < layers; k++) {
        root_value stored = root_get_numbers(object, storage == BARN_GRAPH_ASYMMETRIC ? asymmetric[k] : symmetric[k]);
        for (size_t i = 0; i < points; i++) cells[(i + 1) * layers + k] = root_real_at(stored, i);
    }
    return barn_graph_new(name, storage, points, cells, err);
}

static barn_histogram *read_any(barn_root_container *container, const barn_root_key *key, bool by_label,
                                barn_error *err) {
    g_auto(root_document) document = {0};
    barn_histogram *histogram = NULL;
    if (root_document_read(&document, container, key, err))
        histogram = root_is_graph(key->class_name) ? read_graph(document.object, key->path, err)
                                                   : read_binned(&document, key->path, by_label, err);
    if (!histogram) barn_error_prefix(err, "histogram '%s'", key->path);
    return histogram;
}

barn_histogram *root_histogram_read(barn_root_container *container, const barn_root_key *key, barn_error *err) {
    return read_any(container, key, false, err);
}

barn_histogram *root_histogram_read_labelled(barn_root_container *container, const barn_root_key *key,
                                             barn_error *err) {
    return read_any(container, key, true, err);
}
