/* grow.c - fills a histogram whose axes get their labels from the entries.
 *
 * A new label moves every cell. So entries with one wait until there are enough of them to pay for that, or until the
 * filler has finished a stretch of work. */
#include "result/histogram/regroup.h"

enum { MOST_FOR_FEW_CELLS = 16384 };

typedef struct {
    barn_category point[BARN_MAX_AXES];
    int64_t layer;
    double weight;
} entry;

struct barn_waiting {
    barn_buffer entries;
    GStringChunk *texts;
};

void barn_waiting_free(barn_waiting *waiting) {
    if (!waiting) return;
    barn_buffer_clear(&waiting->entries);
    g_string_chunk_free(waiting->texts);
    g_free(waiting);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_waiting, barn_waiting_free)

static bool lacks(const barn_axis_spec *axis, barn_category label) {
    return barn_axis_growth(axis) != BARN_LISTED && barn_category_find(axis, label) > axis->bins;
}

int64_t barn_histogram_find_cell(const barn_histogram *histogram, const barn_category *point, int64_t layer) {
    int64_t cell = 0;
    for (size_t k = 0; k < histogram->axis_count; k++) {
        const barn_axis_spec *axis = &histogram->axes[k];
        bool grows = barn_axis_growth(axis) != BARN_LISTED;
        int64_t bin = grows ? barn_category_find(axis, point[k]) : point[k].number;
        if (grows && bin > axis->bins) return -1;
        cell = cell * (axis->bins + 2) + bin;
    }
    return cell * (int64_t)barn_storage_layers(histogram->storage) + layer;
}

bool barn_histogram_hold(barn_histogram *histogram, const barn_category *point, int64_t layer, double weight,
                         barn_error *err) {
    if (!histogram->waiting) {
        histogram->waiting = g_new0(barn_waiting, 1);
        histogram->waiting->texts = g_string_chunk_new(4096);
    }
    entry held = {.layer = layer, .weight = weight};
    for (size_t k = 0; k < histogram->axis_count; k++) {
        held.point[k].number = point[k].number;
        if (point[k].text.size == 0) continue;
        /* As a label will be in JSON. */
        g_autofree char *valid = g_utf8_make_valid(point[k].text.data, (gssize)point[k].text.size);
        held.point[k].text = (barn_text){g_string_chunk_insert_const(histogram->waiting->texts, valid), strlen(valid)};
    }
    return barn_buffer_append(&histogram->waiting->entries, &held, sizeof held, err);
}

static bool add_labels(barn_histogram *histogram, const entry *entries, size_t count, barn_error *err) {
    g_auto(barn_axes) wider = {0};
    g_auto(barn_buffer) labels = {0};
    if (!barn_buffer_resize(&labels, count, sizeof(barn_category), err)) return false;
    for (size_t k = 0; k < histogram->axis_count; k++) {
        const barn_axis_spec *axis = &histogram->axes[k];
        size_t found = 0;
        for (size_t i = 0; i < count; i++) {
            const barn_category *label = &entries[i].point[k]; /* whose text is at one place, if it is equal */
            bool repeats = i > 0 && memcmp(label, &entries[i - 1].point[k], sizeof *label) == 0;
            if (!repeats && lacks(axis, *label)) ((barn_category *)labels.data)[found++] = *label;
        }
        if (found && !barn_categories_extend(axis, labels.data, found, &wider.axes[k], err)) return false;
    }
    return barn_histogram_widen(histogram, wider.axes, err);
}

bool barn_histogram_settle(barn_histogram *histogram, bool only_if_many, barn_error *err) {
    size_t count = histogram->waiting ? histogram->waiting->entries.size / sizeof(entry) : 0;
    size_t enough = MAX(histogram->cells.count / 4, MIN(8 * histogram->cells.count, MOST_FOR_FEW_CELLS));
    if (count == 0 || (only_if_many && count < enough)) return true;
    g_autoptr(barn_waiting) waiting = g_steal_pointer(&histogram->waiting);
    const entry *entries = waiting->entries.data;
    if (!add_labels(histogram, entries, count, err)) return false;
    for (const entry *e = entries; e < entries + count; e++) {
        int64_t cell = barn_histogram_find_cell(histogram, e->point, e->layer);
        if (!barn_histogram_add(histogram, 1, &cell, e->weight == 1 ? NULL : &e->weight, err)) return false;
    }
    return true;
}
