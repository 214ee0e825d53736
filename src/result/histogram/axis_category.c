/* axis_category.c - see category.h. */
#include "result/histogram/axis.h"

typedef struct {
    int64_t number;
    uint64_t start; /* of its text, in the block; an integer has its digits there */
    uint32_t size;
    uint32_t sorted; /* the bin that comes at this place when the labels are sorted */
} entry;

/* One block: this, the entries, and their texts. */
typedef struct {
    uint64_t size, growth;
    entry entries[];
} categories;

static const char *const growth_names[] = {"listed", "sorted", "appended"};

bool barn_axis_has_integer_labels(const barn_axis_spec *axis) { return axis->kind == &barn_category_int_axis; }

bool barn_axis_is_category(const barn_axis_spec *axis) {
    return axis->kind == &barn_category_str_axis || barn_axis_has_integer_labels(axis);
}

static const categories *categories_of(const barn_axis_spec *axis) { return axis->details; }

size_t barn_categories_size(const barn_axis_spec *axis) { return categories_of(axis)->size; }

barn_growth barn_axis_growth(const barn_axis_spec *axis) {
    return barn_axis_is_category(axis) ? (barn_growth)categories_of(axis)->growth : BARN_LISTED;
}

const char *barn_axis_bin_label(const barn_axis_spec *axis, uint32_t index) {
    if (!barn_axis_is_category(axis) || index >= axis->bins) return NULL;
    return (const char *)axis->details + categories_of(axis)->entries[index].start;
}

barn_category barn_category_at(const barn_axis_spec *axis, uint32_t index) {
    const entry *own = &categories_of(axis)->entries[index];
    if (barn_axis_has_integer_labels(axis)) return (barn_category){.number = own->number};
    return (barn_category){.text = {(const char *)axis->details + own->start, own->size}};
}

static int compare(const void *left, const void *right) {
    const barn_category *a = left, *b = right;
    if (a->number != b->number) return a->number < b->number ? -1 : 1;
    size_t shorter = MIN(a->text.size, b->text.size);
    int order = shorter ? memcmp(a->text.data, b->text.data, shorter) : 0;
    return order ? order : (a->text.size > b->text.size) - (a->text.size < b->text.size);
}

void barn_categories_sort(barn_category *labels, size_t count) { qsort(labels, count, sizeof *labels, compare); }

static int compare_places(const void *a, const void *b, void *labels) {
    return compare((barn_category *)labels + *(const uint32_t *)a, (barn_category *)labels + *(const uint32_t *)b);
}

static uint32_t find_integer(const entry *entries, uint32_t bins, int64_t number) {
    const entry *first = entries;
    for (uint32_t left = bins; left > 1; left -= left / 2)
        first += entries[first[left / 2].sorted].number <= number ? left / 2 : 0;
    return (bins && entries[first->sorted].number == number ? first->sorted : bins) + 1;
}

uint32_t barn_category_find(const barn_axis_spec *axis, barn_category label) {
    if (barn_axis_has_integer_labels(axis)) return find_integer(categories_of(axis)->entries, axis->bins, label.number);
    for (uint32_t low = 0, high = axis->bins; low < high;) {
        uint32_t middle = low + (high - low) / 2, bin = categories_of(axis)->entries[middle].sorted;
        barn_category there = barn_category_at(axis, bin);
        int order = compare(&label, &there);
        if (order == 0) return bin + 1;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return axis->bins + 1;
}

static bool out_of_memory(size_t count, barn_error *err) {
    return barn_fail(err, BARN_ERROR_LIMIT, "out of memory for an axis of %zu labels", count);
}

bool barn_categories_make(bool of_integers, barn_growth growth, const barn_category *labels, size_t count,
                          barn_axis_spec *out, barn_error *err) {
    enum { DIGITS = sizeof "-9223372036854775808" };
    if (count > BARN_MAX_CELLS) return barn_fail(err, BARN_ERROR_LIMIT, "an axis has over %d labels", BARN_MAX_CELLS);
    size_t start = sizeof(categories) + count * sizeof(entry), size = start;
    for (size_t i = 0; i < count; i++) size += of_integers ? DIGITS : labels[i].text.size + 1;
    g_autofree uint32_t *order = g_try_new(uint32_t, count + 1);
    categories *all = order ? g_try_malloc0(size) : NULL;
    if (!all) return out_of_memory(count, err);
    *all = (categories){size, growth};
    *out = (barn_axis_spec){.bins = (uint32_t)count,
                            .high = (double)MAX(count, 1),
                            .label = out->label,
                            .kind = of_integers ? &barn_category_int_axis : &barn_category_str_axis,
                            .details = all};
    for (uint32_t i = 0; i < count; i++) order[i] = i;
    qsort_r(order, count, sizeof *order, compare_places, (void *)labels);
    for (size_t i = 0; i < count; i++) {
        char *text = (char *)all + start;
        size_t length = labels[i].text.size;
        if (length) memcpy(text, labels[i].text.data, length);
        if (of_integers) length = (size_t)g_snprintf(text, DIGITS, "%" PRId64, labels[i].number);
        all->entries[i] = (entry){labels[i].number, start, (uint32_t)length, order[i]};
        start += length + 1;
    }
    for (size_t i = 1; i < count; i++)
        if (compare(&labels[order[i - 1]], &labels[order[i]]) == 0)
            return barn_fail(err, BARN_ERROR_USAGE, "two bins have the label '%s'", barn_axis_bin_label(out, order[i]));
    return true;
}

bool barn_categories_extend(const barn_axis_spec *axis, barn_category *labels, size_t count, barn_axis_spec *out,
                            barn_error *err) {
    barn_growth growth = barn_axis_growth(axis);
    g_autofree barn_category *all = g_try_new(barn_category, axis->bins + count + 1);
    if (!all) return out_of_memory(axis->bins + count, err);
    size_t size = 0;
    for (; size < axis->bins; size++) all[size] = barn_category_at(axis, (uint32_t)size);
    if (growth == BARN_SORTED) barn_categories_sort(labels, count);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || compare(&labels[i - 1], &labels[i]) != 0) all[size++] = labels[i];
    if (growth == BARN_SORTED) barn_categories_sort(all, size);
    *out = (barn_axis_spec){.label = g_strdup(axis->label)};
    return barn_categories_make(barn_axis_has_integer_labels(axis), growth, all, size, out, err);
}

bool barn_categories_count_up(size_t count, barn_axis_spec *out, barn_error *err) {
    g_autofree barn_category *labels = g_try_new0(barn_category, count + 1);
    if (!labels) return out_of_memory(count, err);
    for (size_t i = 0; i < count; i++) labels[i].number = (int64_t)i;
    return barn_categories_make(true, BARN_SORTED, labels, count, out, err);
}

static bool check(G_GNUC_UNUSED const barn_axis_spec *axis, G_GNUC_UNUSED barn_error *err) { return true; }

static double edge(const barn_axis_spec *axis, uint32_t index) {
    return axis->low + (axis->high - axis->low) / MAX(axis->bins, 1) * index;
}

static bool same_bins(const barn_axis_spec *a, const barn_axis_spec *b) {
    for (uint32_t i = 0; i < a->bins; i++) {
        barn_category ours = barn_category_at(a, i), theirs = barn_category_at(b, i);
        if (compare(&ours, &theirs) != 0) return false;
    }
    return true;
}

static bool rebin(const barn_axis_spec *axis, uint32_t group, barn_axis_spec *out, barn_error *err) {
    if (group != 1) return barn_fail(err, BARN_ERROR_USAGE, "categories cannot be joined");
    void *copy = g_try_malloc(barn_categories_size(axis));
    if (!copy) return out_of_memory(axis->bins, err);
    out->details = memcpy(copy, axis->details, barn_categories_size(axis));
    out->high = axis->high;
    return true;
}

static void clear(barn_axis_spec *axis) { g_free((void *)axis->details); }

/* The engine calls barn_category_find. */
static bool prepare_finder(G_GNUC_UNUSED barn_bin_finder *finder, G_GNUC_UNUSED barn_error *err) { return true; }

static bool to_uhi(const barn_axis_spec *axis, json_object *json, G_GNUC_UNUSED barn_error *err) {
    json_object *list = json_put_array(json, "categories");
    for (uint32_t i = 0; i < axis->bins; i++)
        json_append(list, barn_axis_has_integer_labels(axis) ? json_object_new_int64(barn_category_at(axis, i).number)
                                                             : barn_json_text(barn_axis_bin_label(axis, i)));
    json_put_flag(json, "flow", true);
    if (barn_axis_growth(axis) != BARN_LISTED)
        json_put_text(json_put_object(json_put_object(json, "writer_info"), "barn"), "growth",
                      growth_names[barn_axis_growth(axis)]);
    return true;
}

static bool from_uhi(json_object *json, barn_axis_spec *out, barn_error *err) {
    json_object *list = barn_json_member(json, "categories", json_type_array, err);
    if (!list) return false;
    bool of_integers = barn_axis_has_integer_labels(out);
    size_t count = json_object_array_length(list);
    g_autofree barn_category *labels = g_try_new0(barn_category, count + 1);
    if (!labels) return out_of_memory(count, err);
    for (size_t i = 0; i < count; i++) {
        json_object *item = json_object_array_get_idx(list, i);
        if (!json_object_is_type(item, of_integers ? json_type_int : json_type_string))
            return barn_fail(err, BARN_ERROR_FORMAT, "a category is no %s", of_integers ? "integer" : "string");
        if (of_integers)
            labels[i].number = json_object_get_int64(item);
        else
            labels[i].text = (barn_text){json_object_get_string(item), strlen(json_object_get_string(item))};
    }
    barn_growth growth = BARN_APPENDED;
    while (growth != BARN_LISTED && g_strcmp0(barn_uhi_own_text(json, "growth"), growth_names[growth]) != 0) growth--;
    return barn_categories_make(of_integers, growth, labels, count, out, err);
}

static void to_root(G_GNUC_UNUSED const barn_axis_spec *axis, root_axis *out) { out->edges = NULL; }

#define CATEGORY_KIND(type)                                                                                            \
    {                                                                                                                  \
        .name = type, .check = check, .edge = edge, .same_bins = same_bins, .rebin = rebin, .clear = clear,            \
        .prepare_finder = prepare_finder, .to_uhi = to_uhi, .from_uhi = from_uhi, .to_root = to_root                   \
    }

const barn_axis_kind barn_category_str_axis = CATEGORY_KIND("category_str");
const barn_axis_kind barn_category_int_axis = CATEGORY_KIND("category_int");
