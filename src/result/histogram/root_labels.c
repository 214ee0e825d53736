/* root_labels.c - between axes of categories and the labelled axes of ROOT. See format/root/axis.h. */
#include "result/histogram/regroup.h"

#define MARK "barn:"

const char *barn_axis_root_mark(const barn_axis_spec *axis) {
    if (!barn_axis_is_category(axis) || barn_axis_growth(axis) == BARN_APPENDED) return "";
    if (barn_axis_growth(axis) == BARN_LISTED) return MARK "listed";
    return barn_axis_has_integer_labels(axis) ? MARK "integers" : MARK "strings";
}

bool barn_axis_is_listed(const barn_axis_spec *axis) {
    return barn_axis_is_category(axis) && barn_axis_growth(axis) == BARN_LISTED;
}

static bool read_label(const char *text, bool is_integer, barn_category *out) {
    *out = (barn_category){0};
    if (is_integer) return g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &out->number, NULL);
    out->text = (barn_text){text, strlen(text)};
    return true;
}

/* False if the labels are no categories: they repeat, or some bin between them has none. */
static bool make_axis(const barn_axis_spec *old, const root_labels *stored, bool unmarked_too, barn_axis_spec *out) {
    bool is_marked = g_str_has_prefix(stored->mark, MARK), of_integers = g_str_equal(stored->mark, MARK "integers");
    if (!is_marked && (!unmarked_too || !stored->texts || !barn_axis_is_regular(old))) return false;
    uint32_t count = 0;
    while (stored->texts && count < old->bins && stored->texts[count]) count++;
    for (uint32_t i = count; stored->texts && i < old->bins; i++)
        if (stored->texts[i]) return false;
    if (count < old->bins && !is_marked && !stored->can_extend) return false;
    g_autofree barn_category *labels = g_try_new0(barn_category, (size_t)count + 1);
    for (uint32_t i = 0; labels && i < count; i++)
        if (!read_label(stored->texts[i], of_integers, &labels[i])) return false;
    barn_growth growth = is_marked ? BARN_SORTED : BARN_APPENDED;
    if (g_str_equal(stored->mark, MARK "listed")) growth = BARN_LISTED;
    out->label = g_strdup(old->label);
    if (labels && growth == BARN_SORTED) barn_categories_sort(labels, count); /* hadd appends */
    if (!labels || !barn_categories_make(of_integers, growth, labels, count, out, NULL)) return false;
    if (count) out->low = old->low, out->high = barn_axis_spec_edge(old, count);
    return true;
}

/* Whether anything lies in the underflow of axis `k`, or in a bin after the first `count`. */
static bool has_strays(const barn_histogram *histogram, size_t k, uint32_t count) {
    size_t stride = barn_storage_layers(histogram->storage), bins = histogram->axes[k].bins;
    for (size_t later = k + 1; later < histogram->axis_count; later++) stride *= histogram->axes[later].bins + 2;
    for (size_t i = 0; i < histogram->cells.count; i++) {
        size_t bin = i / stride % (bins + 2);
        if ((bin == 0 || (bin > count && bin <= bins)) && !barn_cell_is_empty(&histogram->cells, i)) return true;
    }
    return false;
}

barn_histogram *barn_histogram_take_labels(barn_histogram *histogram, const root_labels *labels, bool unmarked_too,
                                           barn_error *err) {
    g_autoptr(barn_histogram) old = histogram;
    g_auto(barn_axes) made = {0};
    g_auto(barn_bin_map) map = {0};
    barn_axis_spec axes[BARN_MAX_AXES];
    bool changes = false;
    for (size_t k = 0; k < old->axis_count; k++) {
        axes[k] = old->axes[k];
        if (!make_axis(&old->axes[k], &labels[k], unmarked_too, &made.axes[k]) || has_strays(old, k, made.axes[k].bins))
            continue;
        axes[k] = made.axes[k];
        changes = true;
        uint32_t *bins = barn_bin_map_open(&map, k, &old->axes[k], err);
        if (!bins) return NULL;
        for (uint32_t i = 0; i < old->axes[k].bins + 2; i++) bins[i] = MIN(i, axes[k].bins + 1);
        for (uint32_t i = 0; i < axes[k].bins; i++) {
            barn_category label;
            read_label(labels[k].texts[i], barn_axis_has_integer_labels(&axes[k]), &label);
            bins[i + 1] = barn_category_find(&axes[k], label);
        }
    }
    if (!changes) return g_steal_pointer(&old);
    g_autoptr(barn_histogram) labelled =
        barn_histogram_from_layers(old->name, old->storage, axes, old->axis_count, NULL, NULL, err);
    if (labelled) barn_bin_map_keep_axes(&map, labelled);
    return labelled && barn_histogram_add_mapped(labelled, old, &map, err) ? g_steal_pointer(&labelled) : NULL;
}

barn_histogram *barn_graph_new(const char *name, barn_storage storage, size_t points, const double *layers,
                               barn_error *err) {
    g_auto(barn_axis_spec) axis = {0};
    g_autofree double *zeros = barn_histogram_arrays_new((points + 2) * barn_storage_layers(storage), err);
    if (!zeros || !barn_categories_count_up(points, &axis, err)) return NULL;
    return barn_histogram_from_layers(name, storage, &axis, 1, layers, zeros, err);
}
