/* write.c - puts histograms into a ROOT file. */
#include "format/root/write/write.h"
#include "format/root/write/file.h"
#include "format/root/write/objects.h"
#include "format/root_blocks.h"

static bool put_histogram(root_writer *w, root_folder *f, const char *name, const barn_histogram *histogram,
                          const char *labels, barn_error *err) {
    const char *class_name = root_put_histogram(&w->object, name, histogram, labels, err);
    if (!class_name) return false;
    root_put_record(w, f, &(root_record){class_name, name, "", .compressed = true, .listed = true});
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
