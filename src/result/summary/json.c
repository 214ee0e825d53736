/* json.c - a summary within a result's JSON, whose format version covers it:
 *
 *   {"features": [NAME, ...], "n": N, "left_out": N,
 *    "groups": [{"group": KEY, "n": N, "weight": Γ00, "sums": [Γ0i, ...], "products": [[Γij, ...], ...],
 *                "exact": TEXT}]}
 *
 * KEY is null for rows that were given no group. TEXT has the exact sums of Γ's lower triangle, row by row, and is what
 * is read back. With "sums_only": true there are no products, and TEXT has Γ's first row. A group that has rows of
 * negative weight counts them in "negative_weights". */
#include "result/json.h"
#include "result/summary/state.h"

json_object *barn_group_key_to_json(barn_group_key key) {
    if (key.type == BARN_STRING) return barn_json_text(key.text);
    if (key.type == BARN_I64) return json_object_new_int64(key.integer);
    if (key.type == BARN_F64) return barn_json_number(key.number);
    return NULL;
}

static json_object *moments_to_json(const barn_group *group, size_t row, size_t count) {
    json_object *array = json_object_new_array();
    for (size_t j = 1; j <= count; j++)
        json_object_array_add(array, barn_json_number(barn_group_moment(group, row, j).high));
    return array;
}

static json_object *group_to_json(const barn_group *group, size_t count) {
    const summary_group *state = (const summary_group *)group;
    g_autoptr(GString) exact = g_string_new(NULL);
    for (size_t cell = 0; cell < state->cells; cell++) {
        barn_exact total;
        barn_group_total(state, cell, &total);
        barn_exact_print(&total, cell ? g_string_append_c(exact, ' ') : exact);
    }
    json_object *json = json_object_new_object(), *rows = json_object_new_array();
    for (size_t i = 1; i <= count && !state->sums_only; i++)
        json_object_array_add(rows, moments_to_json(group, i, count));
    json_object_object_add(json, "group", barn_group_key_to_json(group->key));
    json_object_object_add(json, "n", json_object_new_uint64(group->rows));
    if (group->negative) json_put_count(json, "negative_weights", group->negative);
    json_object_object_add(json, "weight", barn_json_number(barn_group_moment(group, 0, 0).high));
    json_object_object_add(json, "sums", moments_to_json(group, 0, count));
    json_object_object_add(json, "products", rows);
    json_object_object_add(json, "exact", json_object_new_string(exact->str));
    return json;
}

json_object *barn_summary_to_json(const barn_summary *summary) {
    json_object *json = json_object_new_object(), *features = json_object_new_array(), *list = json_object_new_array();
    for (size_t i = 0; i < summary->count; i++) json_object_array_add(features, barn_json_text(summary->features[i]));
    size_t count;
    uint64_t rows = 0;
    g_autofree const barn_group **groups = barn_summary_groups(summary, &count);
    for (size_t i = 0; i < count; i++) {
        rows += groups[i]->rows;
        json_object_array_add(list, group_to_json(groups[i], summary->count));
    }
    json_object_object_add(json, "features", features);
    json_object_object_add(json, "n", json_object_new_uint64(rows));
    json_object_object_add(json, "left_out", json_object_new_uint64(summary->left_out));
    if (summary->sums_only) json_put_flag(json, "sums_only", true);
    json_object_object_add(json, "groups", list);
    return json;
}

static bool key_from_json(json_object *json, barn_group_key *key, barn_error *err) {
    switch (json_object_get_type(json)) {
    case json_type_null: *key = (barn_group_key){.type = BARN_BOOL}; return true;
    case json_type_int: *key = (barn_group_key){.type = BARN_I64, .integer = json_object_get_int64(json)}; return true;
    case json_type_string:
        *key = (barn_group_key){.type = BARN_STRING, .text = json_object_get_string(json)};
        return true;
    default: *key = (barn_group_key){.type = BARN_F64, .number = json_object_get_double(json)};
    }
    return (json_object_is_type(json, json_type_double) && isfinite(key->number)) ||
           barn_fail(err, BARN_ERROR_FORMAT, "a summary's \"group\" is neither a number nor a text");
}

static bool add_totals(summary_group *group, const char *text, barn_error *err) {
    for (size_t cell = 0; cell < group->cells; cell++) {
        barn_exact total;
        if (!barn_exact_parse(&text, &total))
            return barn_fail(err, BARN_ERROR_FORMAT, "a summary's exact sum %zu is missing or malformed", cell);
        for (double part; (part = barn_exact_take_double(&total)) != 0;)
            if (!barn_group_add(group, cell, part, err)) return false;
    }
    return !*text || barn_fail(err, BARN_ERROR_FORMAT, "a summary has more exact sums than its features need");
}

static bool add_group(barn_summary *summary, json_object *json, barn_error *err) {
    json_object *exact = barn_json_member(json, "exact", json_type_string, err);
    uint64_t rows;
    barn_group_key key;
    if (!exact || !barn_json_count(json, "n", &rows, err) ||
        !key_from_json(json_object_object_get(json, "group"), &key, err))
        return false;
    summary_group *group = barn_summary_group(summary, key, err);
    if (!group) return false;
    group->base.rows += rows;
    group->base.negative += json_object_get_uint64(json_get(json, "negative_weights"));
    return add_totals(group, json_object_get_string(exact), err);
}

barn_summary *barn_summary_from_json(json_object *json, barn_error *err) {
    json_object *names = barn_json_member(json, "features", json_type_array, err),
                *groups = barn_json_member(json, "groups", json_type_array, err);
    uint64_t left_out;
    if (!names || !groups || !barn_json_count(json, "left_out", &left_out, err)) return NULL;
    size_t count = json_object_array_length(names);
    g_autofree const char **features = g_new(const char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        json_object *name = json_object_array_get_idx(names, i);
        if (!json_object_is_type(name, json_type_string)) {
            barn_fail(err, BARN_ERROR_FORMAT, "a summary's feature %zu has no name", i + 1);
            return NULL;
        }
        features[i] = json_object_get_string(name);
    }
    g_autoptr(barn_summary) summary = barn_summary_new(features, count, err);
    if (!summary) return NULL;
    summary->left_out = left_out;
    summary->sums_only = json_flag(json, "sums_only");
    for (size_t i = 0; i < json_object_array_length(groups); i++)
        if (!add_group(summary, json_object_array_get_idx(groups, i), err)) return NULL;
    return g_steal_pointer(&summary);
}
