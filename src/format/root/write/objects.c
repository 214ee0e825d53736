/* objects.c - see objects.h. */
#include "format/root/write/objects.h"
#include "format/root/axis.h"
#include "format/root/histogram.h"
#include "format/root/write/classes.h"

enum { MOST_CELLS = 60000000 }; /* an object's byte count has 30 bits */
enum { MOST_AXES = 3, AXIS_SETTINGS = 10 };
/* As ROOT marks an axis with a label on every bin. If it can extend, hadd matches bins by label, and not by place. */
enum { ALPHANUMERIC = 1, CAN_EXTEND = 2 };

typedef struct {
    size_t axis_count, cells; /* ROOT's cells */
    root_setting axes[MOST_AXES][AXIS_SETTINGS];
    barn_buffer edges[MOST_AXES];
    barn_buffer numbers; /* for each layer, its sums and then its squares, in ROOT's order */
    GString *labels;
} parts;

static void clear_parts(parts *p) {
    for (size_t k = 0; k < MOST_AXES; k++) barn_buffer_clear(&p->edges[k]);
    barn_buffer_clear(&p->numbers);
    g_string_free(p->labels, TRUE);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(parts, clear_parts)

static const char *const axis_names[MOST_AXES] = {"xaxis", "yaxis", "zaxis"};

static void add_labels(GString *lines, char letter, const barn_axis_spec *axis) {
    for (uint32_t i = 0; barn_axis_bin_label(axis, i); i++) {
        g_string_append_printf(lines, "\n%c %" PRIu32 " ", letter, i + 1);
        g_string_append_uri_escaped(lines, barn_axis_bin_label(axis, i), NULL, true);
    }
}

/* An axis that has no categories yet gets one bin without a label. */
static bool describe_axis(parts *p, size_t k, const barn_axis_spec *spec, barn_error *err) {
    root_axis axis;
    if (!barn_axis_to_root(spec, &p->edges[k], &axis, err)) return false;
    root_setting *next = p->axes[k] + 1;
    *next++ = (root_setting){"fTitle", .text = axis.title ? axis.title : ""};
    *next++ = (root_setting){"fNbins", .number = MAX(axis.bins, 1)};
    *next++ = (root_setting){"fXmin", .number = axis.low};
    *next++ = (root_setting){"fXmax", .number = axis.high};
    *next++ = (root_setting){"fXbins", .number = axis.edges ? axis.bins + 1 : 0, .numbers = axis.edges};
    *next++ = (root_setting){"fLabels", .number = axis_names[k][0], .text = p->labels->str};
    *next++ = (root_setting){"fTimeFormat", .text = barn_axis_root_mark(spec)};
    if (root_count_labels(p->labels->str, axis_names[k][0]) == axis.bins)
        *next =
            (root_setting){"fBits2", .number = barn_axis_is_listed(spec) ? ALPHANUMERIC : ALPHANUMERIC | CAN_EXTEND};
    return true;
}

static double *sums_of(const parts *p, size_t layer) { return (double *)p->numbers.data + 2 * layer * p->cells; }
static double *squares_of(const parts *p, size_t layer) { return sums_of(p, layer) + p->cells; }

static bool read_layers(parts *p, const barn_histogram *histogram, barn_error *err) {
    const barn_axis_spec *axes = barn_histogram_axes(histogram, &p->axis_count);
    size_t cells = barn_histogram_cells(histogram), layers = barn_storage_layers(barn_histogram_storage(histogram));
    p->cells = 1;
    for (size_t k = 0; k < p->axis_count; k++) p->cells *= MAX(axes[k].bins, 1) + 2;
    if (p->cells * layers > MOST_CELLS)
        return barn_fail(err, BARN_ERROR_LIMIT, "ROOT cannot store over %d cells", MOST_CELLS);
    g_auto(barn_buffer) ours = {0};
    if (!barn_buffer_resize(&ours, 2 * cells * layers, sizeof(double), err) ||
        !barn_buffer_resize(&p->numbers, 2 * p->cells * layers, sizeof(double), err))
        return false;
    memset(p->numbers.data, 0, p->numbers.size);
    double *sums = ours.data, *squares = sums + cells * layers;
    barn_histogram_read_layers(histogram, sums, squares);
    for (size_t i = 0; cells == p->cells && i < cells; i++) {
        size_t cell = root_histogram_cell(axes, p->axis_count, i);
        for (size_t layer = 0; layer < layers; layer++) {
            sums_of(p, layer)[cell] = sums[i * layers + layer];
            squares_of(p, layer)[cell] = squares[i * layers + layer];
        }
    }
    return true;
}

static root_setting array_of(const char *name, size_t count, const double *numbers) {
    return (root_setting){name, .number = (double)count, .numbers = numbers};
}

/* With room for what a profile adds, and for the end. */
typedef struct {
    root_setting list[13];
} th1_settings;

/* The sums of moments stay 0, which makes ROOT compute the mean and the width from the bins. */
static th1_settings describe_th1(const parts *p, const char *name, size_t layer) {
    double sum = 0, squares = 0;
    for (size_t i = 0; i < p->cells; i++) sum += sums_of(p, layer)[i], squares += squares_of(p, layer)[i];
    return (th1_settings){{
        {"fName", .text = name},
        {"fNcells", .number = (double)p->cells},
        {"fXaxis", .members = p->axes[0]},
        {"fYaxis", .members = p->axes[1]},
        {"fZaxis", .members = p->axes[2]},
        {"fEntries", .number = squares > 0 ? MAX(sum / squares * sum, 1) : 0}, /* the effective number */
        array_of("fSumw2", p->cells, squares_of(p, layer)),
        array_of("TArrayD", p->cells, sums_of(p, layer)),
    }};
}

static const char *const plain_classes[MOST_AXES] = {"TH1D", "TH2D", "TH3D"};

static const char *put_profile(root_pen *pen, const parts *p, const char *name, barn_storage storage) {
    static const char *const classes[MOST_AXES] = {"TProfile", "TProfile2D", "TProfile3D"};
    th1_settings settings = describe_th1(p, name, BARN_LAYER_W);
    root_setting *next = settings.list;
    while (!g_str_equal(next->name, "fSumw2")) next++;
    *next++ = array_of("fSumw2", p->cells, sums_of(p, BARN_LAYER_WYY));
    *next++ = array_of("TArrayD", p->cells, sums_of(p, BARN_LAYER_WY));
    *next++ = array_of("fBinEntries", p->cells, sums_of(p, BARN_LAYER_W));
    *next++ = array_of("fBinSumw2", p->cells, squares_of(p, BARN_LAYER_W));
    *next = (root_setting){"fErrorMode", .number = storage - BARN_PROFILE};
    root_put_object(pen, classes[p->axis_count - 1], settings.list);
    return classes[p->axis_count - 1];
}

static const char *put_efficiency(root_pen *pen, const parts *p, const char *name) {
    enum { USES_WEIGHTS = 1 << 18, CLOPPER_PEARSON = 0, NORMAL = 1 };
    double *failed = sums_of(p, BARN_LAYER_FAILED);
    bool is_weighted = false;
    for (size_t layer = 0; layer < 2; layer++)
        is_weighted |= memcmp(sums_of(p, layer), squares_of(p, layer), p->cells * sizeof(double)) != 0;
    for (size_t i = 0; i < 2 * p->cells; i++) failed[i] += sums_of(p, BARN_LAYER_PASSED)[i]; /* ROOT keeps all */
    g_autofree char *passed_name = g_strconcat(name, "_passed", NULL), *all_name = g_strconcat(name, "_total", NULL);
    th1_settings passed = describe_th1(p, passed_name, BARN_LAYER_PASSED);
    th1_settings all = describe_th1(p, all_name, BARN_LAYER_FAILED);
    root_setting settings[] = {
        {"fName", .text = name},
        {"TObject", .number = is_weighted ? USES_WEIGHTS : 0},
        {"fPassedHistogram", .text = plain_classes[p->axis_count - 1], .members = passed.list},
        {"fTotalHistogram", .text = plain_classes[p->axis_count - 1], .members = all.list},
        {"fStatisticOption", .number = is_weighted ? NORMAL : CLOPPER_PEARSON},
        {0},
    };
    root_put_object(pen, "TEfficiency", settings);
    return "TEfficiency";
}

static const char *put_graph(root_pen *pen, const parts *p, const char *name, size_t points, barn_storage storage) {
    static const char *const classes[] = {"TGraph", "TGraphErrors", "TGraphAsymmErrors"};
    root_setting settings[] = {
        {"fName", .text = name},
        {"fNpoints", .number = (double)points},
        {"fFunctions", .text = "TList"},
        array_of("fX", points, sums_of(p, BARN_LAYER_X) + 1),
        array_of("fY", points, sums_of(p, BARN_LAYER_Y) + 1),
        array_of("fEX", points, sums_of(p, BARN_LAYER_X_BELOW) + 1),
        array_of("fEY", points, sums_of(p, BARN_LAYER_Y_BELOW) + 1),
        array_of("fEXlow", points, sums_of(p, BARN_LAYER_X_BELOW) + 1),
        array_of("fEXhigh", points, sums_of(p, BARN_LAYER_X_ABOVE) + 1),
        array_of("fEYlow", points, sums_of(p, BARN_LAYER_Y_BELOW) + 1),
        array_of("fEYhigh", points, sums_of(p, BARN_LAYER_Y_ABOVE) + 1),
        {0},
    };
    root_put_object(pen, classes[storage - BARN_GRAPH], settings);
    return classes[storage - BARN_GRAPH];
}

const char *root_put_histogram(root_pen *pen, const char *name, const barn_histogram *histogram, const char *labels,
                               barn_error *err) {
    g_auto(parts) p = {.labels = g_string_new(labels)};
    const barn_axis_spec *axes = barn_histogram_axes(histogram, &p.axis_count);
    barn_storage storage = barn_histogram_storage(histogram);
    if (p.axis_count > MOST_AXES) {
        barn_fail(err, BARN_ERROR_UNSUPPORTED, "it has %zu axes, and a TH3D has 3", p.axis_count);
        return NULL;
    }
    if (!read_layers(&p, histogram, err)) return NULL;
    if (barn_storage_is_graph(storage)) return put_graph(pen, &p, name, axes->bins, storage);
    for (size_t k = 0; k < p.axis_count; k++) add_labels(p.labels, axis_names[k][0], &axes[k]);
    for (size_t k = 0; k < MOST_AXES; k++) {
        p.axes[k][0] = (root_setting){"fName", .text = axis_names[k]};
        if (k < p.axis_count && !describe_axis(&p, k, &axes[k], err)) return NULL;
    }
    if (storage == BARN_EFFICIENCY) return put_efficiency(pen, &p, name);
    if (barn_storage_is_profile(storage)) return put_profile(pen, &p, name, storage);
    th1_settings settings = describe_th1(&p, name, 0);
    root_put_object(pen, plain_classes[p.axis_count - 1], settings.list);
    return plain_classes[p.axis_count - 1];
}
