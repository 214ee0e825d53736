/* read.c - a result from its JSON. The layout is in json.h. */
#include "result/described/description.h"
#include "result/json.h"
#include "result/summary/summary.h"

#define EACH_MEMBER(member, json)                                                                                      \
    for (struct lh_entry *member = (json) ? lh_table_head(json_object_get_object(json)) : NULL; member;                \
         member = lh_entry_next(member))

static const char *key_of(const struct lh_entry *member) { return lh_entry_k(member); }
static json_object *value_of(const struct lh_entry *member) { return lh_entry_v(member); }

static bool is_own_key(const char *key) {
    static const char *const keys[] = {"format",  "events",  "cutflow", "histograms", "summaries", "variations",
                                       "samples", "skipped", "inputs",  "state",      NULL};
    return g_strv_contains(keys, key);
}

bool barn_result_set_extra(barn_result *result, const char *key, const char *json, barn_error *err) {
    if (is_own_key(key)) return barn_fail(err, BARN_ERROR_USAGE, "\"%s\" is a key of the result's own format", key);
    char *text = json ? barn_json_take_print(barn_json_parse(json, strlen(json), err), err) : NULL;
    if (json && !text) return barn_error_prefix(err, "\"%s\"", key);
    g_free(barn_named_put(&result->extras, key, text));
    return true;
}

const char *barn_result_extra(const barn_result *result, const char *key) {
    return barn_named_find(&result->extras, key);
}

/* The whole JSON, to which the skeleton refers. */
typedef struct {
    const char *text;
    size_t size;
} document;

/* Where one set of outputs comes from. */
typedef struct {
    const document *whole;
    barn_result *result;
    const char *variation;
    json_object *shown;
    json_object *state; /* or NULL */
} origin;

/* False for an output that the variation takes from the nominal result. `*exact` may be set to NULL. */
static bool is_own(const origin *from, barn_output_kind kind, const char *name, json_object **exact) {
    json_object *list = barn_json_optional(from->state, barn_output_keys[kind], json_type_object);
    return json_object_object_get_ex(list, name, exact) || !list || !from->variation;
}

static bool read_sum(json_object *json, barn_exact *sum, barn_error *err) {
    const char *text = json_object_is_type(json, json_type_string) ? json_object_get_string(json) : NULL;
    return (text && barn_exact_parse(&text, sum) && !*text) ||
           barn_fail(err, BARN_ERROR_FORMAT, "an exact sum is malformed");
}

static bool read_cut(const origin *from, const char *name, json_object *row, barn_error *err) {
    json_object *exact = NULL;
    if (!is_own(from, BARN_CUTS, name, &exact)) return true;
    barn_cut *cut = barn_result_book_cut(from->result, from->variation, name, err);
    double weight;
    if (!cut || !barn_json_count(row, "events", &cut->events, err) || !barn_json_double(row, "weight", &weight, err) ||
        (exact && !read_sum(exact, &cut->weight, err)))
        return false;
    const char *region = barn_json_optional_text(row, "region");
    if (region) cut->region = strlen(region) + 1;
    if (!exact) barn_exact_add(&cut->weight, 1, &weight);
    double scale = barn_result_output_scale(from->result, from->variation, BARN_CUTS, name);
    return barn_same_number(barn_exact_round(&cut->weight, NULL) * scale, weight) || barn_fail_edited(err);
}

bool barn_result_add_summary_json(barn_result *result, const char *variation, const char *name, json_object *json,
                                  barn_error *err) {
    g_autoptr(barn_summary) read = barn_summary_from_json(json, err);
    if (!read) return false;
    size_t count;
    const char *const *features = barn_summary_features(read, &count);
    barn_summary *summary = barn_result_book_summary(result, variation, name, features, count, err);
    return summary && barn_summary_merge(summary, read, err);
}

static bool read_histogram(const origin *from, const char *name, json_object *place, json_object *exact_place,
                           barn_error *err) {
    const document *whole = from->whole;
    g_autoptr(json_object) uhi = barn_json_flesh(whole->text, whole->size, place, err);
    g_autoptr(json_object) exact =
        uhi && exact_place ? barn_json_flesh(whole->text, whole->size, exact_place, err) : NULL;
    return uhi && (exact || !exact_place) && barn_result_add_uhi(from->result, from->variation, name, uhi, exact, err);
}

static bool read_outputs(const origin *from, barn_error *err) {
    json_object *cuts = barn_json_member(from->shown, barn_output_keys[BARN_CUTS], json_type_array, err);
    json_object *histograms = barn_json_member(from->shown, barn_output_keys[BARN_HISTOGRAMS], json_type_object, err);
    json_object *summaries = barn_json_optional(from->shown, barn_output_keys[BARN_SUMMARIES], json_type_object);
    if (!cuts || !histograms || !barn_result_book_variation(from->result, from->variation, err)) return false;
    for (size_t i = 0; i < json_object_array_length(cuts); i++) {
        json_object *row = json_object_array_get_idx(cuts, i);
        const char *name = json_object_get_string(barn_json_member(row, "name", json_type_string, err));
        if (!name || !read_cut(from, name, row, err)) return barn_error_prefix(err, "cut %zu", i + 1);
    }
    EACH_MEMBER(member, histograms) {
        json_object *exact = NULL;
        if (is_own(from, BARN_HISTOGRAMS, key_of(member), &exact) &&
            !read_histogram(from, key_of(member), value_of(member), exact, err))
            return barn_error_prefix(err, "histogram '%s'", key_of(member));
    }
    EACH_MEMBER(member, summaries) {
        if (is_own(from, BARN_SUMMARIES, key_of(member), NULL) &&
            !barn_result_add_summary_json(from->result, from->variation, key_of(member), value_of(member), err))
            return barn_error_prefix(err, "summary '%s'", key_of(member));
    }
    return true;
}

static bool read_all_outputs(const document *whole, barn_result *result, json_object *shown, json_object *state,
                             barn_error *err) {
    result->has_generated = json_object_object_get_ex(state, "generated", NULL);
    if (!barn_json_count(shown, "events", &result->events, err) ||
        (result->has_generated && !read_sum(json_object_object_get(state, "generated"), &result->generated, err)) ||
        !read_outputs(&(origin){whole, result, NULL, shown, state}, err))
        return false;
    json_object *variations = barn_json_optional(shown, "variations", json_type_object);
    EACH_MEMBER(member, variations) {
        json_object *its_state = json_object_object_get(json_object_object_get(state, "variations"), key_of(member));
        if (!read_outputs(&(origin){whole, result, key_of(member), value_of(member), its_state}, err))
            return barn_error_prefix(err, "variation '%s'", key_of(member));
    }
    return true;
}

static bool read_sample(const document *whole, barn_result *result, const char *name, json_object *shown,
                        json_object *state, barn_error *err) {
    barn_sample_info info = {.is_data = json_object_get_boolean(json_object_object_get(shown, "is_data"))};
    barn_sample_read_description(&info, shown);
    if (!barn_json_double(shown, "cross_section", &info.cross_section, err) ||
        !barn_json_double(shown, "luminosity", &info.luminosity, err))
        return false;
    barn_result *sample = barn_result_book_sample(result, name, &info, err);
    return sample && barn_generated_read(sample, shown, state, err) &&
           read_all_outputs(whole, sample, shown, state, err);
}

static bool read_input(barn_result *owner, const char *url, json_object *json, barn_error *err) {
    g_autofree char *unescaped = g_uri_unescape_string(barn_json_optional_text(json, "escaped_url"), NULL);
    barn_input input = {unescaped ? unescaped : url, barn_json_optional_text(json, "table"),
                        barn_json_optional_text(json, "identity")};
    json_object *runs = barn_json_member(json, "partitions", json_type_array, err);
    if (!runs) return false;
    barn_result_cover(owner, &input, 0, 0);
    for (size_t i = 0; i < json_object_array_length(runs); i++) {
        json_object *run = json_object_array_get_idx(runs, i);
        uint64_t first, end;
        if (!barn_json_count(run, "first", &first, err) || !barn_json_count(run, "end", &end, err)) return false;
        if (end < first) return barn_fail(err, BARN_ERROR_FORMAT, "partitions end before they begin");
        barn_result_cover(owner, &input, first, end - first);
    }
    return true;
}

static bool read_skipped(barn_result *owner, const char *url, json_object *json, barn_error *err) {
    json_object *reason = barn_json_member(json, "reason", json_type_string, err);
    if (reason) barn_result_add_skipped(owner, url, json_object_get_string(reason));
    return reason != NULL;
}

static bool read_records(barn_result *result, json_object *top, const char *key,
                         bool (*read)(barn_result *, const char *, json_object *, barn_error *), barn_error *err) {
    json_object *list = barn_json_optional(top, key, json_type_array);
    for (size_t i = 0; list && i < json_object_array_length(list); i++) {
        json_object *json = json_object_array_get_idx(list, i);
        const char *sample = barn_json_optional_text(json, "sample");
        barn_result *owner = sample ? barn_named_find(&result->samples, sample) : result;
        if (!owner) continue; /* the sample was taken out of the file */
        const char *url = json_object_get_string(barn_json_member(json, "url", json_type_string, err));
        if (!url || !read(owner, url, json, err)) return barn_error_prefix(err, "\"%s\"", key);
    }
    return true;
}

static bool check_format(json_object *top, barn_error *err) {
    const char *format = barn_json_optional_text(top, "format");
    if (g_strcmp0(format, BARN_RESULT_FORMAT) == 0) return true;
    if (format && g_str_has_prefix(format, "barn-result/"))
        return barn_fail(err, BARN_ERROR_UNSUPPORTED,
                         "the format is %.40s, which needs a later barn than this one (%s)", format, barn_version());
    return barn_fail(err, BARN_ERROR_FORMAT, "this JSON is not a result: its \"format\" is not " BARN_RESULT_FORMAT);
}

static bool read_result(const document *whole, barn_result *result, json_object *top, barn_error *err) {
    json_object *samples = barn_json_optional(top, "samples", json_type_object);
    json_object *state = json_object_object_get(top, "state");
    EACH_MEMBER(member, samples) {
        json_object *its_state = json_object_object_get(json_object_object_get(state, "samples"), key_of(member));
        if (!read_sample(whole, result, key_of(member), value_of(member), its_state, err))
            return barn_error_prefix(err, "sample '%s'", key_of(member));
    }
    if (!result->samples.count && !read_all_outputs(whole, result, top, state, err)) return false;
    EACH_MEMBER(member, top) {
        if (is_own_key(key_of(member)) || !value_of(member)) continue;
        char *text = barn_json_take_print(json_object_get(value_of(member)), err);
        if (!text) return false;
        barn_named_put(&result->extras, key_of(member), text);
    }
    return read_records(result, top, "inputs", read_input, err) &&
           read_records(result, top, "skipped", read_skipped, err);
}

barn_result *barn_result_part_from_json(const char *text, size_t size, const barn_result_choice *choice,
                                        barn_error *err) {
    const document *whole = &(document){text, size};
    g_autoptr(json_object) top = barn_json_skeleton(text, size, choice, err);
    g_autoptr(barn_result) result = barn_result_new();
    if (top && check_format(top, err) && read_result(whole, result, top, err)) return g_steal_pointer(&result);
    if (err && err->code == BARN_ERROR_USAGE) err->code = BARN_ERROR_FORMAT; /* the file is at fault, not the caller */
    return NULL;
}

barn_result *barn_result_from_json(const char *text, size_t size, barn_error *err) {
    return barn_result_part_from_json(text, size, &(barn_result_choice){0}, err);
}
