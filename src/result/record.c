/* record.c - see record.h. */
#include "result/record.h"
#include "result/normalised.h"
#include "result/state.h"

json_object *barn_record_of(const barn_result *result) {
    const char *text = barn_result_extra(result, BARN_RECORD_KEY);
    g_autoptr(json_object) stored = text ? json_tokener_parse(text) : NULL;
    json_object *record = json_object_new_object();
    if (!json_object_is_type(stored, json_type_object)) return record;
    json_object_object_foreach(stored, key, value) {
        if (json_object_is_type(value, json_type_string)) json_put(record, key, json_object_get(value));
    }
    return record;
}

void barn_record_put(json_object *record, const char *kind, const char *name, const char *value) {
    g_autofree char *joined = g_strjoin(" ", kind, name, NULL), *key = g_utf8_make_valid(joined, -1);
    json_put(record, key, barn_json_text(value));
}

const char *barn_record_name(const char *key, const char *kind) {
    return g_str_has_prefix(key, kind) && key[strlen(kind)] == ' ' ? key + strlen(kind) + 1 : NULL;
}

static char *describe(const char *key, const char *ours, const char *theirs) {
    const char *file = barn_record_name(key, "file"), *sample = barn_record_name(key, "sample");
    if (g_str_equal(key, "text")) return g_strdup("another analysis");
    if (g_str_equal(key, "seed")) return g_strdup_printf("another seed (%s, not %s)", theirs, ours);
    if (g_str_equal(key, "functions")) return g_strdup("other code or data in a function that the analysis calls");
    if (g_str_equal(key, "build")) return g_strdup_printf("another build of barn (%s, not %s)", theirs, ours);
    if (g_str_equal(key, "unique") || barn_record_name(key, "unique"))
        return g_strdup("--unique over other inputs, which may have the same events");
    if (file) return g_strdup_printf("another version of '%s'", file);
    if (sample) return g_strdup_printf("other constants for sample '%s' (%.120s; not %.120s)", sample, theirs, ours);
    return NULL;
}

char *barn_record_difference(json_object *a, json_object *b, bool with_build) {
    json_object_object_foreach(a, key, value) {
        const char *ours = json_object_get_string(value), *theirs = barn_json_optional_text(b, key);
        if (!theirs || g_str_equal(ours, theirs) || (!with_build && g_str_equal(key, "build"))) continue;
        char *words = describe(key, ours, theirs);
        if (words) return words;
    }
    return NULL;
}

static int compare_keys(const void *a, const void *b) { return strcmp(*(char *const *)a, *(char *const *)b); }

static json_object *sorted(json_object *record) {
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    json_object_iter entry;
    json_object_object_foreachC(record, entry) g_ptr_array_add(keys, entry.key);
    g_ptr_array_sort(keys, compare_keys);
    json_object *in_order = json_object_new_object();
    for (guint i = 0; i < keys->len; i++)
        json_put(in_order, keys->pdata[i], json_object_get(json_object_object_get(record, keys->pdata[i])));
    return in_order;
}

void barn_result_note(barn_result *result, json_object *record) {
    if (json_object_object_length(record) == 0) return;
    g_autoptr(json_object) all = barn_record_of(result);
    json_object_object_foreach(record, key, value) {
        const char *ours = barn_json_optional_text(all, key), *theirs = json_object_get_string(value);
        json_put(all, key, json_object_new_string(!ours || g_str_equal(ours, theirs) ? theirs : BARN_RECORD_MIXED));
    }
    g_free(barn_named_put(&result->extras, BARN_RECORD_KEY, barn_json_take_print(sorted(all), NULL)));
}

void barn_result_merge_made_from(barn_result *into, const barn_result *from) {
    const char *theirs = barn_result_extra(from, BARN_RECORD_KEY);
    if (!theirs || g_strcmp0(theirs, barn_result_extra(into, BARN_RECORD_KEY)) == 0) return;
    g_autoptr(json_object) record = barn_record_of(from);
    barn_result_note(into, record);
}

static const char *kind_of(const barn_sample_info *info) {
    if (info->is_data) return "data";
    return isnan(info->cross_section * info->luminosity) ? "unscaled" : "scaled";
}

/* Samples may share a file, so each one's name goes into that of the table. */
static void cover_sample(barn_result *flat, const barn_result *sample, const char *name) {
    for (guint i = 0; i < sample->coverage->len; i++) {
        const barn_coverage *coverage = sample->coverage->pdata[i];
        g_autofree char *table = g_strjoin(": ", name ? name : "", coverage->input.table, NULL);
        barn_input input = {coverage->input.url, table, coverage->input.identity};
        for (guint k = 0; k < coverage->runs->len; k++) {
            const barn_partition_run *run = &g_array_index(coverage->runs, barn_partition_run, k);
            barn_result_cover(flat, &input, run->first, run->end - run->first);
        }
    }
}

static void copy_extra(barn_result *into, const barn_result *from, const char *key) {
    const char *text = barn_result_extra(from, key);
    if (text) g_free(barn_named_put(&into->extras, key, g_strdup(text)));
}

void barn_result_copy_origin(barn_result *into, const barn_result *from) {
    barn_result_merge_records(into, from);
    copy_extra(into, from, "analysis");
}

void barn_result_note_flat(barn_result *flat, const barn_result *from, const char *sample) {
    g_autoptr(json_object) record = json_object_new_object();
    if (from->is_sample) {
        /* Data that someone has picked out by its name is added to whatever they add it to. */
        if (!from->info.is_data) barn_record_put(record, "flat", sample, kind_of(&from->info));
        barn_normalised_note(record, from, sample);
        cover_sample(flat, from, sample);
    } else {
        barn_result_copy_origin(flat, from);
    }
    BARN_EACH_NAMED(entry, from->samples) {
        barn_record_put(record, "flat", entry->name, kind_of(barn_result_sample_info(entry->item)));
        barn_normalised_note(record, entry->item, entry->name);
        cover_sample(flat, entry->item, entry->name);
    }
    barn_result_note(flat, record);
}
