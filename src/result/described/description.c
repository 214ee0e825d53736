/* description.c - see description.h. */
#include "result/described/description.h"
#include "result/state.h"

static const char *const combination_keys[] = {[BARN_RATE] = "rate",
                                               [BARN_ENVELOPE] = "envelope",
                                               [BARN_REPLICAS] = "replicas",
                                               [BARN_HESSIAN] = "hessian",
                                               [BARN_IGNORED] = "ignore"};

static barn_combination combination_named(const char *key) {
    for (barn_combination combination = BARN_RATE; combination <= BARN_IGNORED; combination++)
        if (g_str_equal(key, combination_keys[combination])) return combination;
    return BARN_PAIR;
}

barn_combination barn_uncertainty_combination(json_object *entry) {
    for (barn_combination combination = BARN_RATE; combination <= BARN_IGNORED; combination++)
        if (json_get(entry, combination_keys[combination])) return combination;
    return BARN_PAIR;
}

static bool is_text(json_object *json) { return json_object_is_type(json, json_type_string); }

static bool are_patterns(json_object *json) {
    for (size_t i = 0; i < json_length(json); i++)
        if (!is_text(json_at(json, i))) return false;
    return is_text(json) || json_length(json) > 0;
}

static bool is_factor(json_object *json) {
    return json_is_number(json) && json_object_get_double(json) > 0 && isfinite(json_object_get_double(json));
}

static bool check_rate(json_object *rate, barn_error *err) {
    if (json_length(rate) == 2 && is_factor(json_at(rate, 0)) && is_factor(json_at(rate, 1))) return true;
    /* So small a factor is surely a relative error. */
    return (is_factor(rate) && json_object_get_double(rate) > 0.5) ||
           barn_fail(err, BARN_ERROR_FORMAT,
                     "'rate' is a factor, such as 1.05 for 5%%, or the two factors [DOWN, UP], such as [0.97, 1.05]");
}

static bool check_member(const char *key, json_object *value, barn_error *err) {
    if (g_str_equal(key, "rate")) return check_rate(value, err);
    if (g_str_equal(key, "keep_total"))
        return json_object_is_type(value, json_type_boolean) ||
               barn_fail(err, BARN_ERROR_FORMAT, "'keep_total' must be true or false");
    if (g_str_equal(key, "up") || g_str_equal(key, "down"))
        return is_text(value) || barn_fail(err, BARN_ERROR_FORMAT, "'%s' must be the name of a variation", key);
    if (g_str_equal(key, "samples") || combination_named(key) != BARN_PAIR)
        return are_patterns(value) ||
               barn_fail(err, BARN_ERROR_FORMAT, "'%s' must be a name, a pattern such as \"a*\", or a list of these",
                         key);
    return barn_fail(err, BARN_ERROR_FORMAT,
                     "unknown key '%s'; there are 'rate', 'envelope', 'replicas', 'hessian', 'ignore', 'up', 'down', "
                     "'samples' and 'keep_total'",
                     key);
}

static bool check_entry(json_object *entry, barn_error *err) {
    if (!json_object_is_type(entry, json_type_object))
        return barn_fail(err, BARN_ERROR_FORMAT, "write keys with values, such as {rate: 1.05} or {envelope: \"a*\"}");
    int ways = json_get(entry, "up") || json_get(entry, "down");
    json_object_object_foreach(entry, key, value) {
        if (!check_member(key, value, err)) return false;
        ways += combination_named(key) != BARN_PAIR;
    }
    if (ways > 1)
        return barn_fail(err, BARN_ERROR_FORMAT,
                         "give only one of 'rate', 'envelope', 'replicas', 'hessian', 'ignore', and 'up' with 'down'");
    return !json_get(entry, "rate") || !json_flag(entry, "keep_total") ||
           barn_fail(err, BARN_ERROR_FORMAT, "'keep_total' would undo a 'rate'; leave it out");
}

bool barn_uncertainty_check(const char *name, json_object *entry, barn_error *err) {
    if (!*name) return barn_fail(err, BARN_ERROR_FORMAT, "an uncertainty has no name");
    return check_entry(entry, err) || barn_error_prefix(err, "uncertainty '%s'", name);
}

void barn_uncertainty_rates(json_object *entry, double *up, double *down) {
    json_object *rate = json_get(entry, "rate");
    *up = json_object_get_double(json_length(rate) ? json_at(rate, 1) : rate);
    *down = json_length(rate) ? json_object_get_double(json_at(rate, 0)) : 1 / *up;
}

bool barn_patterns_match(json_object *patterns, const char *name) {
    for (size_t i = 0; i < json_length(patterns); i++)
        if (g_pattern_match_simple(json_text_at(patterns, i), name)) return true;
    return is_text(patterns) && g_pattern_match_simple(json_object_get_string(patterns), name);
}

char *barn_variation_stem(const char *variation, bool *is_down) {
    static const char *const endings[] = {"up", "down", "Up", "Down", "UP", "DOWN"};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        if (!g_str_has_suffix(variation, endings[i])) continue;
        size_t length = strlen(variation) - strlen(endings[i]);
        *is_down = i % 2;
        return g_strndup(variation, length - (length && strchr("_-.", variation[length - 1])));
    }
    return NULL;
}

bool barn_uncertainty_has_variation(const char *name, json_object *entry, const char *variation) {
    barn_combination combination = barn_uncertainty_combination(entry);
    if (combination == BARN_RATE) return false;
    if (combination != BARN_PAIR) return barn_patterns_match(json_get(entry, combination_keys[combination]), variation);
    if (json_get(entry, "up") || json_get(entry, "down"))
        return json_text_is(entry, "up", variation) || json_text_is(entry, "down", variation);
    g_autofree char *stem = barn_variation_stem(variation, &(bool){false});
    return g_str_equal(variation, name) || g_strcmp0(stem, name) == 0;
}

bool barn_uncertainty_has_sample(json_object *entry, const char *sample, const char *group, bool is_data) {
    json_object *patterns = json_get(entry, "samples");
    if (!patterns) return !is_data || !json_get(entry, "rate");
    return barn_patterns_match(patterns, sample) || (group && barn_patterns_match(patterns, group));
}

/* Such as "data", "Data 2018" and "observed", but not "data-driven"; or a stream or period of data taking, such as
 * "SingleMuon", "EGamma_2018" and "Run2016B". */
static bool names_observed(const char *group) {
    static const char recorded[] =
        "^((single|double)[ _]?(mu|muon|ele|electron|eg|photon)|muon|muoneg|mueg|egamma|jetht|jetmet|physics_main)?"
        "[-_ ]?((run)?20\\d\\d[a-z]?|period[ _]?[a-z]\\d?)?$";
    g_autofree char *lower = g_ascii_strdown(group, -1);
    if (g_str_has_prefix(lower, "data") || g_str_has_prefix(lower, "obs")) return !strstr(lower, "driven");
    return g_regex_match_simple(recorded, lower, G_REGEX_RAW, 0);
}

bool barn_sample_is_observed(const barn_sample_info *info, const char *name) {
    return info->is_data && !info->variation_of &&
           (info->is_observed || !info->group || names_observed(info->group) || g_str_equal(name, "data"));
}

barn_role barn_sample_role(const barn_result *sample, const char *name) {
    const barn_sample_info *info = &sample->info;
    if (info->variation_of) return BARN_ROLE_NONE;
    if (barn_sample_is_observed(info, name)) return BARN_ROLE_DATA;
    return info->is_signal ? BARN_ROLE_SIGNAL : BARN_ROLE_BACKGROUND;
}

static bool names_estimate(const char *group) {
    static const char *const words[] = {"fake", "prompt", "driven"};
    g_autofree char *lower = g_ascii_strdown(group, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (strstr(lower, words[i])) return true;
    return false;
}

bool barn_result_check_observed(const barn_result *result, barn_error *err) {
    const char *name = NULL, *group = NULL;
    BARN_EACH_NAMED(entry, result->samples) {
        const barn_sample_info *info = barn_result_sample_info(entry->item);
        barn_role role = barn_sample_role(entry->item, entry->name);
        if (role == BARN_ROLE_DATA) return true;
        if (name || role != BARN_ROLE_BACKGROUND || !info->is_data || names_estimate(info->group)) continue;
        name = entry->name;
        group = info->group;
    }
    return !name || barn_fail(err, BARN_ERROR_FORMAT,
                              "no sample is observed data, since the group of '%s' makes it a background; write "
                              "'group: data %s' if it is observed, or 'group: data-driven %s' if it is an estimate",
                              name, group, group);
}

bool barn_sample_replaces(const barn_result *result, const barn_result *varied, const barn_named_entry *sample) {
    const char *target = varied->info.variation_of;
    if (!target || ((const barn_result *)sample->item)->info.variation_of) return false;
    if (g_str_equal(target, sample->name)) return true;
    return g_str_equal(target, barn_result_group_of(sample)) && !barn_named_find(&result->samples, target);
}

static void set_text(const char **place, const char *text) {
    char *copy = g_strdup(text);
    g_free((char *)*place);
    *place = copy;
}

void barn_sample_set_description(barn_result *sample, const barn_sample_info *info) {
    barn_sample_info *own = &sample->info;
    set_text(&own->label, info->label);
    set_text(&own->group, info->group);
    set_text(&own->color, info->color);
    set_text(&own->variation_of, info->variation_of);
    set_text(&own->variation, info->variation);
    set_text(&own->uncertainties, info->uncertainties);
    own->is_signal = info->is_signal;
    own->is_observed = info->is_observed;
    own->has_order = info->has_order;
    own->order = info->order;
}

void barn_sample_write_description(const barn_sample_info *info, json_object *shown) {
    json_put_text(shown, "label", info->label);
    json_put_text(shown, "group", info->group);
    json_put_text(shown, "color", info->color);
    if (info->has_order) json_put_number(shown, "order", info->order);
    if (info->is_signal) json_put_flag(shown, "is_signal", true);
    if (info->is_data && !barn_sample_is_observed(info, "")) json_put_flag(shown, "is_estimate", true);
    json_put_text(shown, "variation_of", info->variation_of);
    json_put_text(shown, "variation", info->variation);
    if (info->uncertainties) json_put(shown, "uncertainties", json_tokener_parse(info->uncertainties));
}

void barn_sample_read_description(barn_sample_info *info, json_object *shown) {
    json_object *uncertainties = barn_json_optional(shown, "uncertainties", json_type_object);
    info->label = barn_json_optional_text(shown, "label");
    info->group = barn_json_optional_text(shown, "group");
    info->color = barn_json_optional_text(shown, "color");
    info->has_order = json_is_number(json_get(shown, "order"));
    info->order = json_number(shown, "order");
    info->is_signal = json_flag(shown, "is_signal");
    /* Where a result does not call data an estimate, its group may be no more than a layer's name. */
    info->is_observed = info->group && !json_flag(shown, "is_estimate") && !names_estimate(info->group);
    info->variation = barn_json_optional_text(shown, "variation");
    info->variation_of = info->variation ? barn_json_optional_text(shown, "variation_of") : NULL;
    info->uncertainties = uncertainties ? json_print(uncertainties) : NULL;
}
