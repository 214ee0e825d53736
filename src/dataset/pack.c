/* pack.c - a dataset as JSON, for other processes.
 *
 *   {"format": "barn-dataset/1", "table": NAME, "settings": [NAME, VALUE, ...],
 *    "groups": [{"sample": {"name", "is_data", "cross_section", "luminosity", "weight", "constants": {KEY: VALUE}},
 *                "inputs": [URL, ...]}]}
 *
 * A group of plain inputs has no "sample". A limit adds "limit", and "heads" with a barn_head for each input. In place
 * of its URL, an input with friends has
 * {"url": URL, "friends": [{"url", "name", "key"}, ...]}. A group may have the key "unique". With either of these the
 * format is "barn-dataset/2". */
#include "base/json.h"
#include "dataset/unique.h"
#include <json.h>

static const char FORMAT[] = "barn-dataset/1", FORMAT_WITH_FRIENDS[] = "barn-dataset/2";

static json_object *text_or_null(const char *text) { return text ? json_object_new_string(text) : NULL; }

static json_object *pack_constant(const barn_constant *constant) {
    switch (constant->type) {
    case BARN_BOOL: return json_object_new_boolean(constant->integer != 0);
    case BARN_I64: return json_object_new_int64(constant->integer);
    case BARN_F64: return json_object_new_double(constant->number);
    default: return text_or_null(constant->text);
    }
}

static json_object *pack_sample(const barn_sample *sample) {
    json_object *object = json_object_new_object(), *constants = json_object_new_object();
    json_object_object_add(object, "name", text_or_null(sample->name));
    json_object_object_add(object, "is_data", json_object_new_boolean(sample->is_data));
    json_object_object_add(object, "cross_section", json_object_new_double(sample->cross_section));
    json_object_object_add(object, "luminosity", json_object_new_double(sample->luminosity));
    json_object_object_add(object, "weight", text_or_null(sample->weight_column));
    for (size_t i = 0; i < sample->constant_count; i++)
        json_object_object_add(constants, sample->constants[i].key, pack_constant(&sample->constants[i]));
    json_object_object_add(object, "constants", constants);
    return object;
}

static json_object *pack_url(const char *url) {
    g_autofree char *absolute = barn_url_absolute(url);
    return json_object_new_string(absolute);
}

static json_object *pack_input(const barn_member *member) {
    if (member->friend_count == 0) return pack_url(member->url);
    json_object *input = json_object_new_object();
    json_object_object_add(input, "url", pack_url(member->url));
    json_object *friends = json_put(input, "friends", json_object_new_array());
    for (size_t i = 0; i < member->friend_count; i++) {
        json_object *one = json_object_new_object();
        const char *url = member->friends[i].url;
        bool is_resolved = member->friends[i].key && (*url == '@' || *url == '~');
        json_object_object_add(one, "url", is_resolved ? text_or_null(url) : pack_url(url));
        json_object_object_add(one, "key", text_or_null(member->friends[i].key));
        json_object_object_add(one, "name", text_or_null(member->friends[i].name));
        json_object_array_add(friends, one);
    }
    return input;
}

static json_object *pack_groups(const barn_dataset *dataset) {
    json_object *groups = json_object_new_array(), *inputs = NULL;
    for (size_t i = 0; i < barn_dataset_size(dataset); i++) {
        const barn_member *member = barn_dataset_member(dataset, i);
        if (i == 0 || member->sample != barn_dataset_sample(dataset, i - 1)) {
            json_object *group = json_object_new_object();
            if (member->sample) json_object_object_add(group, "sample", pack_sample(member->sample));
            if (member->unique) json_object_object_add(group, "unique", text_or_null(member->unique->key));
            json_object_object_add(group, "inputs", inputs = json_object_new_array());
            json_object_array_add(groups, group);
        }
        json_object_array_add(inputs, pack_input(member));
    }
    return groups;
}

char *barn_dataset_pack(const barn_dataset *dataset, barn_error *err) {
    const char *format = FORMAT;
    for (size_t i = 0; i < barn_dataset_size(dataset); i++) {
        const barn_member *member = barn_dataset_member(dataset, i);
        if (member->friend_count > 0 || member->unique) format = FORMAT_WITH_FRIENDS;
        for (size_t k = 0; k < member->friend_count; k++) {
            if (!member->friends[k].source) continue;
            barn_fail(err, BARN_ERROR_USAGE, "a friend in memory is not a file that another process can open");
            return NULL;
        }
        if (member->source || strcmp(member->url, "-") == 0) {
            barn_fail(err, BARN_ERROR_USAGE, "'%s' is not a file that another process can open", member->url);
            return NULL;
        }
    }
    json_object *top = json_object_new_object(), *settings = json_object_new_array();
    json_object_object_add(top, "format", json_object_new_string(format));
    json_object_object_add(top, "table", text_or_null(dataset->table));
    for (const char **word = dataset->settings; *word; word++) json_object_array_add(settings, text_or_null(*word));
    json_object_object_add(top, "settings", settings);
    json_object_object_add(top, "groups", pack_groups(dataset));
    barn_dataset_pack_limit(dataset, top);
    char *text = g_strdup(json_object_to_json_string_ext(top, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(top);
    return text;
}

static barn_constant unpack_constant(const char *key, json_object *value) {
    switch (json_object_get_type(value)) {
    case json_type_boolean: return (barn_constant){key, BARN_BOOL, .integer = json_object_get_boolean(value)};
    case json_type_int: return (barn_constant){key, BARN_I64, .integer = json_object_get_int64(value)};
    case json_type_double: return (barn_constant){key, BARN_F64, .number = json_object_get_double(value)};
    default: return (barn_constant){key, BARN_STRING, .text = value ? json_object_get_string(value) : ""};
    }
}

static const barn_sample *unpack_sample(barn_dataset *dataset, json_object *object) {
    json_object *listed = barn_json_optional(object, "constants", json_type_object);
    if (!listed || !barn_json_optional_text(object, "name")) return NULL;
    g_autofree barn_constant *constants = g_new(barn_constant, json_object_object_length(listed) + 1);
    barn_sample sample = {
        .name = barn_json_optional_text(object, "name"),
        .is_data = json_object_get_boolean(json_object_object_get(object, "is_data")),
        .cross_section = json_object_get_double(json_object_object_get(object, "cross_section")),
        .luminosity = json_object_get_double(json_object_object_get(object, "luminosity")),
        .weight_column = barn_json_optional_text(object, "weight"),
        .constants = constants,
    };
    json_object_iter item;
    json_object_object_foreachC(listed, item) constants[sample.constant_count++] = unpack_constant(item.key, item.val);
    return barn_dataset_copy_sample(dataset, &sample);
}

static bool unpack_input(barn_dataset *dataset, json_object *input, const barn_sample *sample) {
    json_object *friends = barn_json_optional(input, "friends", json_type_array);
    const char *url = friends ? barn_json_optional_text(input, "url") : json_object_get_string(input);
    if (!url) return false;
    barn_dataset_append(dataset, (barn_member){.url = url, .sample = sample});
    for (size_t i = 0; friends && i < json_object_array_length(friends); i++) {
        json_object *one = json_object_array_get_idx(friends, i);
        barn_friend added = {.url = barn_json_optional_text(one, "url"),
                             .name = barn_json_optional_text(one, "name"),
                             .key = barn_json_optional_text(one, "key")};
        if (!added.url) return false;
        barn_dataset_add_friend(dataset, barn_dataset_size(dataset) - 1, added);
    }
    return true;
}

static bool unpack_group(barn_dataset *dataset, json_object *group) {
    json_object *inputs = barn_json_optional(group, "inputs", json_type_array),
                *described = json_object_object_get(group, "sample");
    const barn_sample *sample = described ? unpack_sample(dataset, described) : NULL;
    if (!inputs || (described && !sample)) return false;
    size_t first = barn_dataset_size(dataset);
    for (size_t i = 0; i < json_object_array_length(inputs); i++)
        if (!unpack_input(dataset, json_object_array_get_idx(inputs, i), sample)) return false;
    const char *unique = barn_json_optional_text(group, "unique");
    if (unique) barn_dataset_make_unique(dataset, first, barn_dataset_size(dataset), unique);
    return true;
}

static barn_dataset *unpack(json_object *top) {
    json_object *words = barn_json_optional(top, "settings", json_type_array),
                *groups = barn_json_optional(top, "groups", json_type_array);
    if (!words || !groups || json_object_array_length(words) % 2) return NULL;
    g_autofree const char **settings = g_new0(const char *, json_object_array_length(words) + 1);
    for (size_t i = 0; i < json_object_array_length(words); i++)
        if (!(settings[i] = json_object_get_string(json_object_array_get_idx(words, i)))) return NULL;
    g_autoptr(barn_dataset) dataset = barn_dataset_new(barn_json_optional_text(top, "table"), settings);
    for (size_t i = 0; i < json_object_array_length(groups); i++)
        if (!unpack_group(dataset, json_object_array_get_idx(groups, i))) return NULL;
    return barn_dataset_unpack_limit(dataset, top) ? g_steal_pointer(&dataset) : NULL;
}

barn_dataset *barn_dataset_unpack(const char *text, barn_error *err) {
    json_object *top = json_tokener_parse(text);
    const char *format = barn_json_optional_text(top, "format");
    barn_dataset *dataset = NULL;
    if (format && strcmp(format, FORMAT) != 0 && strcmp(format, FORMAT_WITH_FRIENDS) != 0)
        barn_fail(err, BARN_ERROR_UNSUPPORTED, "the dataset is in the format '%s', and this barn reads '%s'", format,
                  FORMAT);
    else if (!format || !(dataset = unpack(top)))
        barn_fail(err, BARN_ERROR_FORMAT, "the packed dataset is damaged");
    json_object_put(top);
    return dataset;
}
