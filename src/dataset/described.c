/* described.c - see described.h. */
#include "dataset/described.h"
#include "dataset/totals.h"
#include "result/described/description.h"
#include <math.h>

enum { MAX_ITEMS = 10000 };

static void take_text(const barn_sample *sample, const char *key, const char **text) {
    const barn_constant *constant = barn_sample_key(sample, key);
    if (constant && constant->type == BARN_STRING) *text = constant->text;
}

void barn_sample_describe(const barn_sample *sample, barn_sample_info *info) {
    take_text(sample, "label", &info->label);
    const char *stored_group = info->group;
    take_text(sample, "group", &info->group);
    info->is_observed &= g_strcmp0(info->group, stored_group) == 0;
    take_text(sample, "color", &info->color);
    take_text(sample, "variation_of", &info->variation_of);
    /* By itself, `variation` is a constant like any other. */
    if (info->variation_of) take_text(sample, "variation", &info->variation);
    take_text(sample, BARN_UNCERTAINTIES_CONSTANT, &info->uncertainties);
    const barn_constant *is_signal = barn_sample_key(sample, "is_signal"), *order = barn_sample_key(sample, "order");
    if (is_signal) info->is_signal = is_signal->integer != 0;
    if (!order || (order->type != BARN_I64 && order->type != BARN_F64)) return;
    info->has_order = true;
    info->order = order->type == BARN_F64 ? order->number : (double)order->integer;
}

barn_sample_info barn_sample_info_of(const barn_sample *sample) {
    barn_sample_info info = {
        .is_data = sample->is_data, .cross_section = sample->cross_section, .luminosity = sample->luminosity};
    barn_sample_describe(sample, &info);
    return info;
}

bool barn_sample_keeps_total(const barn_sample *sample, const char *variation) {
    barn_sample_info info = barn_sample_info_of(sample);
    g_autoptr(json_object) all =
        info.uncertainties && !info.variation_of ? json_tokener_parse(info.uncertainties) : NULL;
    if (!json_object_is_type(all, json_type_object)) return false;
    json_object_object_foreach(all, name, entry) {
        if (json_flag(entry, "keep_total") && barn_uncertainty_has_sample(entry, sample->name, info.group, false) &&
            (!variation || barn_uncertainty_has_variation(name, entry, variation)))
            return true;
    }
    return false;
}

static const char *text_of(const yaml_node_t *node) {
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

/* The key decides the type, so that a sample may be named 2018. What does not fit stays a text, which is refused. */
static json_object *scalar_to_json(const char *key, const char *text) {
    if (!text) return NULL;
    char *end;
    double number = g_ascii_strtod(text, &end);
    if (g_str_equal(key, "rate") && end != text && !*end && isfinite(number)) return barn_json_number(number);
    bool is_true = g_ascii_strcasecmp(text, "true") == 0 || g_ascii_strcasecmp(text, "yes") == 0;
    bool is_false = g_ascii_strcasecmp(text, "false") == 0 || g_ascii_strcasecmp(text, "no") == 0;
    if (g_str_equal(key, "keep_total") && (is_true || is_false)) return json_object_new_boolean(is_true);
    return *text ? barn_json_text(text) : NULL;
}

typedef struct {
    yaml_document_t *document;
    size_t items; /* so far; aliases can make a small file stand for very many */
} converter;

static json_object *value_to_json(converter *c, const char *key, const yaml_node_t *node) {
    if (node->type != YAML_SEQUENCE_NODE) return scalar_to_json(key, text_of(node));
    json_object *list = json_object_new_array();
    for (const yaml_node_item_t *item = node->data.sequence.items.start;
         item < node->data.sequence.items.top && ++c->items <= MAX_ITEMS; item++)
        json_append(list, scalar_to_json(key, text_of(yaml_document_get_node(c->document, *item))));
    return list;
}

/* The key of a pair, unless it is no name or `object` has it already. */
static const char *new_key(converter *c, const yaml_node_pair_t *pair, json_object *object, barn_error *err) {
    const char *key = text_of(yaml_document_get_node(c->document, pair->key));
    if (++c->items > MAX_ITEMS)
        barn_fail(err, BARN_ERROR_LIMIT, "the uncertainties have over %d items", MAX_ITEMS);
    else if (!key)
        barn_fail(err, BARN_ERROR_FORMAT, "a key must be a name");
    else if (json_object_object_get_ex(object, key, NULL))
        barn_fail(err, BARN_ERROR_FORMAT, "'%s' is given twice", key);
    else
        return key;
    return NULL;
}

static bool read_entry(converter *c, const yaml_node_pair_t *named, json_object *all, barn_error *err) {
    const char *name = new_key(c, named, all, err);
    if (!name) return false;
    const yaml_node_t *node = yaml_document_get_node(c->document, named->value);
    if (node->type != YAML_MAPPING_NODE) return barn_uncertainty_check(name, NULL, err);
    json_object *entry = json_put_object(all, name);
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < node->data.mapping.pairs.top; pair++) {
        const char *key = new_key(c, pair, entry, err);
        if (!key) return false;
        json_put(entry, key, value_to_json(c, key, yaml_document_get_node(c->document, pair->value)));
    }
    return (c->items <= MAX_ITEMS || barn_fail(err, BARN_ERROR_LIMIT, "a list has too many items")) &&
           barn_uncertainty_check(name, entry, err);
}

json_object *barn_read_uncertainties(yaml_document_t *document, const yaml_node_t *node, const char *path,
                                     barn_error *err) {
    g_autoptr(json_object) all = json_object_new_object();
    if (text_of(node) && !*text_of(node)) return g_steal_pointer(&all);
    if (node->type != YAML_MAPPING_NODE) {
        barn_fail(err, BARN_ERROR_FORMAT, "%s:%zu: 'uncertainties' has names with values, such as lumi: {rate: 1.016}",
                  path, node->start_mark.line + 1);
        return NULL;
    }
    converter c = {.document = document};
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < node->data.mapping.pairs.top; pair++) {
        if (read_entry(&c, pair, all, err)) continue;
        barn_error_prefix(err, "%s:%zu", path, yaml_document_get_node(document, pair->key)->start_mark.line + 1);
        return NULL;
    }
    return g_steal_pointer(&all);
}

/* Whether a sample that is no variation, or its group, matches. */
static bool check_named(const barn_result *samples, const char *wanted, bool is_pattern, barn_error *err) {
    barn_nearest nearest = {.wanted = wanted};
    const barn_result *sample;
    const char *name;
    for (size_t i = 0; (sample = barn_result_sample_at(samples, i, &name)); i++) {
        const barn_sample_info *info = barn_result_sample_info(sample);
        const char *names[] = {name, info->group};
        for (size_t k = 0; k < 2 && names[k] && !info->variation_of; k++) {
            if (is_pattern ? g_pattern_match_simple(wanted, names[k]) : g_str_equal(wanted, names[k])) return true;
            barn_nearest_offer(&nearest, names[k]);
        }
    }
    if (nearest.best)
        return barn_fail(err, BARN_ERROR_FORMAT, "no sample '%s'; did you mean '%s'?", wanted, nearest.best);
    return barn_fail(err, BARN_ERROR_FORMAT, "'%s' names no nominal sample and no group", wanted);
}

bool barn_check_described(const barn_result *samples, json_object *uncertainties, barn_error *err) {
    const barn_result *sample;
    const char *name;
    for (size_t i = 0; (sample = barn_result_sample_at(samples, i, &name)); i++) {
        const char *target = barn_result_sample_info(sample)->variation_of;
        if (target && !check_named(samples, target, false, err))
            return barn_error_prefix(err, "'variation_of' of sample '%s'", name);
    }
    if (!uncertainties) return true;
    json_object_object_foreach(uncertainties, uncertainty, entry) {
        json_object *patterns = json_get(entry, "samples");
        for (size_t i = 0; patterns && i < MAX(json_length(patterns), 1); i++) {
            const char *pattern = json_length(patterns) ? json_text_at(patterns, i) : json_object_get_string(patterns);
            if (!check_named(samples, pattern, true, err))
                return barn_error_prefix(err, "uncertainty '%s'", uncertainty);
        }
    }
    return true;
}
