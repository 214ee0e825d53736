/* regroup.c - see regroup.h. */
#include "result/histogram/regroup.h"

void barn_bin_map_clear(barn_bin_map *map) {
    for (size_t k = 0; k < BARN_MAX_AXES; k++) g_clear_pointer(&map->bins[k], g_free);
}

uint32_t *barn_bin_map_open(barn_bin_map *map, size_t k, const barn_axis_spec *old, barn_error *err) {
    map->bins[k] = g_try_new0(uint32_t, (size_t)old->bins + 2);
    if (!map->bins[k]) barn_fail(err, BARN_ERROR_LIMIT, "out of memory for %u bins", old->bins);
    return map->bins[k];
}

void barn_bin_map_keep_axes(barn_bin_map *map, const barn_histogram *into) {
    for (size_t k = into->axis_count, stride = 1; k-- > 0; stride *= into->axes[k].bins + 2) map->strides[k] = stride;
}

static bool find_target(const barn_histogram *from, const barn_bin_map *map, size_t cell, size_t *target) {
    for (size_t k = from->axis_count; k-- > 0;) {
        size_t extent = from->axes[k].bins + 2, bin = map->bins[k] ? map->bins[k][cell % extent] : cell % extent;
        if (bin == BARN_DROPPED) return false;
        *target += bin * map->strides[k];
        cell /= extent;
    }
    return true;
}

bool barn_histogram_add_mapped(barn_histogram *into, const barn_histogram *from, const barn_bin_map *map,
                               barn_error *err) {
    size_t layers = barn_storage_layers(from->storage);
    for (size_t i = 0; i < from->cells.count; i++) {
        size_t target = 0;
        if (!barn_cell_is_empty(&from->cells, i) && find_target(from, map, i / layers, &target) &&
            !barn_cell_merge(&into->cells, target * layers + i % layers, &from->cells, i, err))
            return false;
    }
    return true;
}

/* An axis that was never filled has no type of label. */
static bool axes_can_join(const barn_axis_spec *a, const barn_axis_spec *b) {
    if (barn_axis_growth(a) == BARN_LISTED || barn_axis_growth(b) == BARN_LISTED) return barn_axis_same_bins(a, b);
    return a->kind == b->kind || a->bins == 0 || b->bins == 0;
}

bool barn_histogram_can_join(const barn_histogram *histogram, const barn_axis_spec *axes, size_t axis_count) {
    if (histogram->axis_count != axis_count) return false;
    for (size_t k = 0; k < axis_count; k++)
        if (!axes_can_join(&histogram->axes[k], &axes[k])) return false;
    return true;
}

/* `into` has all the labels of `from`. */
static bool add_by_label(barn_histogram *into, const barn_histogram *from, barn_error *err) {
    if (barn_histogram_has_bins(into, from->axes, from->axis_count))
        return barn_cells_merge(&into->cells, &from->cells, err);
    g_auto(barn_bin_map) map = {0};
    barn_bin_map_keep_axes(&map, into);
    for (size_t k = 0; k < from->axis_count; k++) {
        const barn_axis_spec *old = &from->axes[k];
        if (barn_axis_growth(old) == BARN_LISTED) continue;
        uint32_t *bins = barn_bin_map_open(&map, k, old, err);
        if (!bins) return false;
        for (uint32_t i = 0; i < old->bins; i++)
            bins[i + 1] = barn_category_find(&into->axes[k], barn_category_at(old, i));
        bins[old->bins + 1] = into->axes[k].bins + 1;
    }
    return barn_histogram_add_mapped(into, from, &map, err);
}

/* Those who point at a histogram go on doing so. */
static void swap_contents(barn_histogram *a, barn_histogram *b) {
    barn_histogram old = *a;
    a->axes = b->axes, a->axis_count = b->axis_count, a->cells = b->cells, a->storage = b->storage;
    b->axes = old.axes, b->axis_count = old.axis_count, b->cells = old.cells, b->storage = old.storage;
}

/* Leaves `out` with no kind if `axis` has all the labels. */
static bool unite(const barn_axis_spec *axis, const barn_axis_spec *other, barn_axis_spec *out, barn_error *err) {
    if (barn_axis_growth(axis) == BARN_LISTED || other->bins == 0 || barn_axis_same_bins(axis, other)) return true;
    if (axis->bins == 0) return barn_axis_copy(other, out, err);
    g_auto(barn_buffer) lacking = {0};
    for (uint32_t i = 0; i < other->bins; i++) {
        barn_category label = barn_category_at(other, i);
        if (barn_category_find(axis, label) > axis->bins && !barn_buffer_append(&lacking, &label, sizeof label, err))
            return false;
    }
    return !lacking.size || barn_categories_extend(axis, lacking.data, lacking.size / sizeof(barn_category), out, err);
}

bool barn_histogram_widen(barn_histogram *histogram, const barn_axis_spec *axes, barn_error *err) {
    g_auto(barn_axes) made = {0};
    barn_axis_spec wider[BARN_MAX_AXES];
    bool grows = false;
    for (size_t k = 0; k < histogram->axis_count; k++) {
        if (!unite(&histogram->axes[k], &axes[k], &made.axes[k], err)) return false;
        grows |= made.axes[k].kind != NULL;
        wider[k] = made.axes[k].kind ? made.axes[k] : histogram->axes[k];
    }
    if (!grows) return true;
    g_autoptr(barn_histogram) grown =
        barn_histogram_from_layers(histogram->name, histogram->storage, wider, histogram->axis_count, NULL, NULL, err);
    if (!grown || !add_by_label(grown, histogram, err)) return false;
    swap_contents(histogram, grown);
    return true;
}

static bool add_points(barn_histogram *into, uint32_t first, const barn_histogram *from, barn_error *err) {
    g_auto(barn_bin_map) map = {.strides = {1}};
    uint32_t *bins = barn_bin_map_open(&map, 0, from->axes, err);
    for (uint32_t i = 1; bins && i <= from->axes->bins; i++) bins[i] = first + i;
    return bins && barn_histogram_add_mapped(into, from, &map, err);
}

static bool append_points(barn_histogram *into, const barn_histogram *from, barn_error *err) {
    g_auto(barn_axis_spec) axis = {.label = g_strdup(from->axes->label)};
    if (!barn_categories_count_up((size_t)into->axes->bins + from->axes->bins, &axis, err)) return false;
    g_autoptr(barn_histogram) all = barn_histogram_from_layers(into->name, into->storage, &axis, 1, NULL, NULL, err);
    if (!all || !add_points(all, 0, into, err) || !add_points(all, into->axes->bins, from, err)) return false;
    swap_contents(into, all);
    return true;
}

bool barn_histogram_merge(barn_histogram *into, const barn_histogram *from, barn_error *err) {
    if (barn_storage_is_graph(into->storage)) return append_points(into, from, err);
    return barn_histogram_widen(into, from->axes, err) && add_by_label(into, from, err);
}

static bool is_empty(const barn_histogram *histogram) {
    for (size_t i = 0; i < histogram->cells.count; i++)
        if (!barn_cell_is_empty(&histogram->cells, i)) return false;
    return true;
}

/* A ROOT histogram that is filled by label has none until it is filled. */
static bool awaits_labels(const barn_histogram *plain, const barn_histogram *labelled) {
    if (plain->axis_count != labelled->axis_count || plain->storage != labelled->storage) return false;
    bool lacks = false;
    for (size_t k = 0; k < plain->axis_count; k++)
        lacks |= barn_axis_growth(&labelled->axes[k]) == BARN_APPENDED && !barn_axis_is_category(&plain->axes[k]);
    return lacks && is_empty(plain);
}

bool barn_result_add_histogram(barn_result *result, const char *variation, const char *name, const barn_histogram *from,
                               barn_error *err) {
    barn_histogram *known = variation ? NULL : barn_result_find_output(result, NULL, BARN_HISTOGRAMS, name);
    if (known && awaits_labels(from, known)) return true;
    if (known && awaits_labels(known, from)) {
        g_autoptr(barn_histogram) empty =
            barn_histogram_from_layers(name, from->storage, from->axes, from->axis_count, NULL, NULL, err);
        if (!empty) return false;
        swap_contents(known, empty);
    }
    g_auto(barn_axis_spec) no_points = {0};
    bool is_graph = barn_storage_is_graph(from->storage);
    if (is_graph && !barn_categories_count_up(0, &no_points, err)) return false;
    barn_histogram *into = barn_result_book_stored(result, variation, name, from->storage,
                                                   is_graph ? &no_points : from->axes, from->axis_count, err);
    return into && barn_histogram_merge(into, from, err);
}

static bool grows(const barn_histogram *histogram) {
    for (size_t k = 0; k < histogram->axis_count; k++)
        if (barn_axis_growth(&histogram->axes[k]) != BARN_LISTED) return !barn_storage_is_graph(histogram->storage);
    return false;
}

static void list_growing(const barn_result *result, GPtrArray *found) {
    for (size_t v = 0; v <= result->variations.count; v++) {
        const barn_outputs *outputs = v ? result->variations.entries[v - 1].item : &result->nominal;
        BARN_EACH_NAMED(entry, outputs->lists[BARN_HISTOGRAMS]) {
            if (entry->item && grows(entry->item)) g_ptr_array_add(found, entry->item);
        }
    }
    BARN_EACH_NAMED(sample, result->samples) list_growing(sample->item, found);
}

/* The first histogram of a name gathers the labels, and then hands them out. */
bool barn_result_align_labels(barn_result *result, barn_error *err) {
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    g_autoptr(GHashTable) firsts = g_hash_table_new(g_str_hash, g_str_equal);
    list_growing(result, found);
    for (int hands_out = 0; hands_out <= 1; hands_out++)
        for (guint i = 0; i < found->len; i++) {
            barn_histogram *own = found->pdata[i], *first = g_hash_table_lookup(firsts, own->name);
            if (!first) g_hash_table_insert(firsts, own->name, own);
            if (!first || first == own || !barn_histogram_can_join(first, own->axes, own->axis_count)) continue;
            if (!barn_histogram_widen(hands_out ? own : first, hands_out ? first->axes : own->axes, err)) return false;
        }
    return true;
}
