/* write.c - puts histograms into a ROOT file. */
#include "format/root/write/write.h"
#include "format/root/axis.h"
#include "format/root/histogram.h"
#include "format/root/write/classes.h"
#include "format/root/write/file.h"
#include "format/root_blocks.h"

enum { MOST_CELLS = 60000000 }; /* an object's byte count has 30 bits */

enum { AXIS_SETTINGS = 9 };
/* As ROOT marks an axis with a label on every bin. hadd then matches bins by label, and not by place. */
enum { ALPHANUMERIC_AND_EXTENDABLE = 3 };

/* `axis` is NULL for one that the histogram lacks. */
static void describe_axis(const char *name, const root_axis *axis, const char *labels, root_setting *settings) {
    settings[0] = (root_setting){"fName", .text = name};
    if (!axis) return;
    settings[1] = (root_setting){"fTitle", .text = axis->title ? axis->title : ""};
    settings[2] = (root_setting){"fNbins", .number = axis->bins};
    settings[3] = (root_setting){"fXmin", .number = axis->low};
    settings[4] = (root_setting){"fXmax", .number = axis->high};
    settings[5] = (root_setting){"fXbins", .number = axis->edges ? axis->bins + 1 : 0, .numbers = axis->edges};
    settings[6] = (root_setting){"fLabels", .number = name[0], .text = labels ? labels : ""};
    if (labels && root_count_labels(labels, name[0]) == axis->bins)
        settings[7] = (root_setting){"fBits2", .number = ALPHANUMERIC_AND_EXTENDABLE};
}

/* The sums of moments stay 0, which makes ROOT compute the mean and the width from the bins. */
static bool put_histogram(root_writer *w, root_folder *f, const char *name, const barn_histogram *histogram,
                          const char *labels, barn_error *err) {
    size_t axis_count, cells = barn_histogram_cells(histogram);
    const barn_axis_spec *axes = barn_histogram_axes(histogram, &axis_count);
    if (axis_count > 3) return barn_fail(err, BARN_ERROR_UNSUPPORTED, "it has %zu axes, and a TH3D has 3", axis_count);
    if (cells > MOST_CELLS) return barn_fail(err, BARN_ERROR_LIMIT, "ROOT cannot store over %d cells", MOST_CELLS);
    g_auto(barn_buffer) numbers = {0};
    if (!barn_buffer_resize(&numbers, 4 * cells, sizeof(double), err)) return false;
    double *values = numbers.data, *variances = values + cells, *ours = variances + cells, sum = 0, squares = 0;
    barn_histogram_read(histogram, ours, ours + cells);
    for (size_t i = 0; i < cells; i++) {
        size_t cell = root_histogram_cell(axes, axis_count, i);
        sum += values[cell] = ours[i];
        squares += variances[cell] = ours[cells + i];
    }
    root_setting axis[3][AXIS_SETTINGS] = {0};
    const char *axis_names[] = {"xaxis", "yaxis", "zaxis"}, *class_names[] = {"TH1D", "TH2D", "TH3D"};
    g_auto(barn_buffer) x_edges = {0}, y_edges = {0}, z_edges = {0};
    barn_buffer *edges[] = {&x_edges, &y_edges, &z_edges};
    for (size_t i = 0; i < 3; i++) {
        root_axis stored;
        if (i < axis_count && !barn_axis_to_root(&axes[i], edges[i], &stored, err)) return false;
        describe_axis(axis_names[i], i < axis_count ? &stored : NULL, labels, axis[i]);
    }
    root_setting settings[] = {
        {"fName", .text = name},
        {"fNcells", .number = (double)cells},
        {"fXaxis", .members = axis[0]},
        {"fYaxis", .members = axis[1]},
        {"fZaxis", .members = axis[2]},
        {"fEntries", .number = squares > 0 ? MAX(sum / squares * sum, 1) : 0}, /* the effective number */
        {"fSumw2", .number = (double)cells, .numbers = variances},
        {"TArrayD", .number = (double)cells, .numbers = values},
        {0},
    };
    root_put_object(&w->object, class_names[axis_count - 1], settings);
    root_put_record(w, f, &(root_record){class_names[axis_count - 1], name, "", .compressed = true, .listed = true});
    return root_writer_check(w, err);
}

bool barn_root_put_histograms(root_writer *w, const char *const *names, const barn_histogram *const *histograms,
                              size_t count, const char *const *labels, const char *note, barn_error *err) {
    if (note) root_put_note(w, note);
    for (size_t i = 0; i < count; i++) {
        root_folder *f = root_folder_for(w, names[i], err);
        const char *slash = strrchr(names[i], '/');
        if (!f || !put_histogram(w, f, slash ? slash + 1 : names[i], histograms[i], labels ? labels[i] : NULL, err))
            return barn_error_prefix(err, "the histogram '%.200s'", names[i]);
    }
    return true;
}

static bool lay_out(root_writer *w, const char *const *names, const barn_histogram *const *histograms, size_t count,
                    const char *const *labels, const char *note, barn_error *err) {
    root_writer_init(w, NULL, BARN_ROOT_ZLIB + 1);
    return barn_root_put_histograms(w, names, histograms, count, labels, note, err) && root_writer_finish(w, err);
}

bool barn_root_check_histograms(const char *const *names, const barn_histogram *const *histograms, size_t count,
                                barn_error *err) {
    g_auto(root_writer) w = {0};
    return lay_out(&w, names, histograms, count, NULL, NULL, err);
}

bool barn_root_write_histograms(const char *path, const char *const *names, const barn_histogram *const *histograms,
                                size_t count, const char *const *labels, const char *note, barn_error *err) {
    g_auto(root_writer) w = {0};
    if (!lay_out(&w, names, histograms, count, labels, note, err))
        return barn_error_prefix(err, "cannot write '%s'", path);
    return barn_output_save(path, 0, w.file.bytes.data, w.file.bytes.size, err);
}

bool barn_root_is_own(const void *head, size_t size) { return root_top_is_named(head, size, ROOT_HISTOGRAMS_NAME); }

bool barn_root_is_own_rows(const void *head, size_t size) { return root_top_is_named(head, size, ROOT_ROWS_NAME); }
