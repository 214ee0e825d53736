/* summary.c - a summary's groups and their exact totals. */
#include "result/summary/state.h"

/* Of all groups together, which is about 4 GB while they are filled. */
enum { MAX_CELLS = 64 << 20, MAX_GROUPS_OF_SUMS = 250000 };

static guint hash_key(const void *pointer) {
    const barn_group_key *key = pointer;
    if (key->type == BARN_STRING) return g_str_hash(key->text);
    uint64_t bits = key->integer;
    if (key->type == BARN_F64) memcpy(&bits, &key->number, sizeof bits);
    return (bits ^ bits >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static int compare_keys(const barn_group_key *a, const barn_group_key *b) {
    if (a->type == BARN_STRING && b->type == BARN_STRING) return strcmp(a->text, b->text);
    if (a->type == BARN_I64 && b->type == BARN_I64) return (a->integer > b->integer) - (a->integer < b->integer);
    bool numbers = a->type != BARN_STRING && b->type != BARN_STRING && a->type != BARN_BOOL && b->type != BARN_BOOL;
    double x = a->type == BARN_I64 ? (double)a->integer : a->number,
           y = b->type == BARN_I64 ? (double)b->integer : b->number;
    return numbers && x != y ? (x > y) - (x < y) : (int)a->type - (int)b->type;
}

static gboolean equal_keys(const void *a, const void *b) { return compare_keys(a, b) == 0; }

static void free_group(void *pointer) {
    summary_group *group = pointer;
    g_free((char *)group->base.key.text);
    barn_buffer_clear(&group->layers);
    barn_buffer_clear(&group->open_memory);
    g_free(group);
}

barn_summary *barn_summary_new(const char *const *features, size_t count, barn_error *err) {
    if (count > BARN_SUMMARY_MAX_FEATURES) {
        barn_fail(err, BARN_ERROR_LIMIT, "a summary has at most %d features, not %zu", BARN_SUMMARY_MAX_FEATURES,
                  count);
        return NULL;
    }
    barn_summary *summary = g_new0(barn_summary, 1);
    summary->features = g_new0(char *, count + 1);
    summary->count = count;
    for (size_t i = 0; i < count; i++) summary->features[i] = g_strdup(features[i]);
    summary->groups = g_hash_table_new_full(hash_key, equal_keys, NULL, free_group);
    summary->touched = g_ptr_array_new();
    return summary;
}

void barn_summary_free(barn_summary *summary) {
    if (!summary) return;
    g_strfreev(summary->features);
    g_hash_table_unref(summary->groups);
    g_ptr_array_unref(summary->touched);
    g_free(summary);
}

summary_group *barn_summary_group(barn_summary *summary, barn_group_key key, barn_error *err) {
    if (key.type == BARN_F64 && key.number == trunc(key.number) && fabs(key.number) < 0x1p63)
        key = (barn_group_key){.type = BARN_I64, .integer = (int64_t)key.number};
    summary_group *group = g_hash_table_lookup(summary->groups, &key);
    if (group) return group;
    size_t cells = summary->sums_only ? summary->count + 1 : summary_cell(summary->count + 1, 0);
    size_t most = MIN(summary->sums_only ? (size_t)MAX_GROUPS_OF_SUMS : BARN_SUMMARY_MAX_GROUPS, MAX_CELLS / cells);
    if (g_hash_table_size(summary->groups) >= most) {
        barn_fail(err, BARN_ERROR_LIMIT, "a summary of %zu features has at most %zu groups", summary->count, most);
        return NULL;
    }
    group = g_new0(summary_group, 1);
    group->base.key = key;
    group->base.key.text = g_strdup(key.text);
    group->cells = cells;
    group->sums_only = summary->sums_only;
    g_hash_table_insert(summary->groups, &group->base.key, group);
    return group;
}

static size_t count_layers(const summary_group *group) { return group->layers.size / sizeof(double) / group->cells; }

bool barn_group_add(summary_group *group, size_t cell, double value, barn_error *err) {
    for (; value != 0; cell += group->cells) {
        if (cell * sizeof(double) >= group->layers.size) {
            double *layer = barn_buffer_extend(&group->layers, group->cells, sizeof(double), err);
            if (!layer) return false;
            memset(layer, 0, group->cells * sizeof(double));
        }
        double *total = (double *)group->layers.data + cell;
        barn_wide sum = barn_wide_sum(*total, value);
        if (!isfinite(sum.low)) return barn_fail(err, BARN_ERROR_LIMIT, "a summary's features are too large to square");
        *total = sum.high;
        value = sum.low;
    }
    return true;
}

void barn_group_total(const summary_group *group, size_t cell, barn_exact *total) {
    *total = (barn_exact){0};
    for (size_t layer = 0; layer < count_layers(group); layer++)
        barn_exact_add(total, 1, (const double *)group->layers.data + layer * group->cells + cell);
}

double barn_exact_take_double(barn_exact *sum) {
    double nearest = barn_exact_round(sum, NULL);
    barn_exact_add(sum, 1, &(double){-nearest});
    return nearest;
}

barn_wide barn_group_moment(const barn_group *group, size_t i, size_t j) {
    barn_exact total;
    const summary_group *state = (const summary_group *)group;
    barn_group_total(state, state->sums_only ? MAX(i, j) : summary_cell(i, j), &total);
    double high = barn_exact_take_double(&total);
    return (barn_wide){high, barn_exact_round(&total, NULL)};
}

bool barn_summary_check_features(const barn_summary *summary, const char *const *features, size_t count,
                                 barn_error *err) {
    if (count != summary->count)
        return barn_fail(err, BARN_ERROR_FORMAT, "one summary has %zu features, and the other %zu", summary->count,
                         count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(features[i], summary->features[i]) != 0)
            return barn_fail(err, BARN_ERROR_FORMAT, "feature %zu is '%s' in one summary, and '%s' in the other", i + 1,
                             summary->features[i], features[i]);
    return true;
}

bool barn_summary_set_sums_only(barn_summary *summary, bool sums_only, barn_error *err) {
    if (summary->sums_only != sums_only && g_hash_table_size(summary->groups))
        return barn_fail(err, BARN_ERROR_FORMAT, "one summary has products, and the other only sums");
    summary->sums_only = sums_only;
    return true;
}

bool barn_summary_is_sums_only(const barn_summary *summary) { return summary->sums_only; }

bool barn_summary_merge(barn_summary *into, const barn_summary *from, barn_error *err) {
    if (!barn_summary_check_features(into, (const char *const *)from->features, from->count, err)) return false;
    if (!barn_summary_set_sums_only(into, from->sums_only, err)) return false;
    into->left_out += from->left_out;
    GHashTableIter iterator;
    void *value;
    g_hash_table_iter_init(&iterator, from->groups);
    while (g_hash_table_iter_next(&iterator, NULL, &value)) {
        const summary_group *part = value;
        if (!part->base.rows) continue;
        summary_group *group = barn_summary_group(into, part->base.key, err);
        if (!group) return false;
        group->base.rows += part->base.rows;
        group->base.negative += part->base.negative;
        for (size_t i = 0; i < part->layers.size / sizeof(double); i++)
            if (!barn_group_add(group, i % part->cells, ((const double *)part->layers.data)[i], err)) return false;
    }
    return true;
}

const char *const *barn_summary_features(const barn_summary *summary, size_t *count) {
    *count = summary->count;
    return (const char *const *)summary->features;
}

uint64_t barn_summary_left_out(const barn_summary *summary) { return summary->left_out; }

static int compare_groups(const void *a, const void *b) {
    return compare_keys(&(*(const barn_group *const *)a)->key, &(*(const barn_group *const *)b)->key);
}

const barn_group **barn_summary_groups(const barn_summary *summary, size_t *count) {
    const barn_group **groups = g_new(const barn_group *, g_hash_table_size(summary->groups) + 1);
    GHashTableIter iterator;
    void *group;
    g_hash_table_iter_init(&iterator, summary->groups);
    for (*count = 0; g_hash_table_iter_next(&iterator, NULL, &group);)
        if (((const barn_group *)group)->rows) groups[(*count)++] = group;
    qsort(groups, *count, sizeof *groups, compare_groups);
    return groups;
}
