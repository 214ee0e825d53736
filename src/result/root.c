/* root.c - names the histograms of a result for a ROOT file. */
#include "result/root.h"
#include "result/normalised.h"
#include "result/record.h"
#include "result/state.h"
#include <barn/result.h>

typedef enum { HISTOGRAM, SAMPLE, GROUP, VARIATION, COMBINE_VARIATION, PART_COUNT } name_part;

static const char *const placeholders[PART_COUNT] = {"{histogram}", "{sample}", "{group}", "{variation}",
                                                     "{Variation}"};

static name_part placeholder_at(const char *text) {
    name_part part = 0;
    while (part < PART_COUNT && !g_str_has_prefix(text, placeholders[part])) part++;
    return part;
}

bool barn_result_check_root_names(const char *names, barn_error *err) {
    for (const char *brace = names; (brace = strchr(brace, '{')); brace++)
        if (placeholder_at(brace) == PART_COUNT)
            return barn_fail(err, BARN_ERROR_USAGE,
                             "'%s' may hold only {histogram}, {sample}, {group}, {variation} and {Variation}", names);
    return true;
}

static bool is_separator(char c) { return c && strchr("_-./", c); }

static char *expand(const char *names, const char *const parts[PART_COUNT]) {
    GString *name = g_string_new(NULL);
    while (*names) {
        name_part part = placeholder_at(names);
        if (part == PART_COUNT) {
            g_string_append_c(name, *names++);
            continue;
        }
        names += strlen(placeholders[part]);
        if (parts[part])
            g_string_append(name, parts[part]);
        else if (name->len == 0)
            names += is_separator(*names);
        else if (is_separator(name->str[name->len - 1]))
            g_string_truncate(name, name->len - 1);
    }
    return g_string_free(name, FALSE);
}

static char *spell_for_combine(const char *variation) {
    int length = variation ? (int)strlen(variation) : 0;
    if (length && g_str_has_suffix(variation, "_up")) return g_strdup_printf("%.*sUp", length - 3, variation);
    if (length && g_str_has_suffix(variation, "_down")) return g_strdup_printf("%.*sDown", length - 5, variation);
    return g_strdup(variation);
}

typedef struct {
    const char *names;
    barn_named histograms; /* borrowed, by path */
    barn_named totals;     /* barn_result, by group: what they are borrowed from */
} listing;

static void keep_item(G_GNUC_UNUSED void *item) {}

static void clear_listing(listing *list) {
    barn_named_clear(&list->histograms, keep_item);
    barn_named_clear(&list->totals, (GDestroyNotify)barn_result_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(listing, clear_listing)

static bool uses(const listing *list, name_part part) { return strstr(list->names, placeholders[part]) != NULL; }

static bool list_histograms(listing *list, const barn_result *result, const char *sample, const char *group,
                            barn_error *err) {
    size_t variations = uses(list, VARIATION) || uses(list, COMBINE_VARIATION) ? result->variations.count : 0;
    for (size_t v = 0; v <= variations; v++) {
        const char *variation = v ? barn_result_variation_at(result, v - 1) : NULL;
        g_autofree char *for_combine = spell_for_combine(variation);
        const barn_histogram *histogram;
        for (size_t i = 0; (histogram = barn_result_histogram_at(result, variation, i)); i++) {
            g_autofree char *path =
                expand(list->names, (const char *[]){histogram->name, sample, group, variation, for_combine});
            if (barn_named_put(&list->histograms, path, (void *)histogram))
                return barn_fail(err, BARN_ERROR_FAILED, "two histograms would be named '%s' by '%s'", path,
                                 list->names);
        }
    }
    return true;
}

static bool list_result(listing *list, const barn_result *result, barn_error *err) {
    if (!result->samples.count) return list_histograms(list, result, NULL, NULL, err);
    BARN_EACH_NAMED(entry, result->samples) {
        const char *group = uses(list, GROUP) ? barn_result_group_of(entry) : "";
        if (uses(list, SAMPLE)) {
            if (!list_histograms(list, entry->item, entry->name, group, err)) return false;
        } else if (!barn_result_sample_info(entry->item)->variation_of && !barn_named_find(&list->totals, group)) {
            barn_result *total = uses(list, GROUP) ? barn_result_group_total(result, group, BARN_ALL_SAMPLES, err)
                                                   : barn_result_total(result, BARN_ALL_SAMPLES, err);
            if (!total) return false;
            barn_named_put(&list->totals, group, total);
            if (!list_histograms(list, total, NULL, group, err)) return false;
        }
    }
    return true;
}

/* Into `file`, or else to `path`. With neither, nothing is written. */
static bool save(const barn_result *result, root_writer *file, const char *path, const char *names, barn_error *err) {
    g_auto(listing) list = {.names = names ? names : BARN_ROOT_NAMES};
    if (!barn_result_check_root_names(list.names, err) || !list_result(&list, result, err)) return false;
    g_autoptr(barn_result) origin = barn_result_new();
    barn_result_note_flat(origin, result, NULL);
    g_autoptr(json_object) noted = barn_record_of(origin);
    g_autoptr(barn_histogram) normalised = NULL;
    if (list.histograms.count > 0 && !barn_normalised_count(noted, &normalised, err)) return false;
    if (barn_named_find(&list.histograms, BARN_NORMALISED_NAME))
        return barn_fail(err, BARN_ERROR_FAILED, "the name '" BARN_NORMALISED_NAME "' is barn's own; choose another");
    if (normalised) barn_named_put(&list.histograms, BARN_NORMALISED_NAME, normalised);
    size_t count = list.histograms.count;
    g_autofree const char **paths = g_new(const char *, count);
    g_autofree const barn_histogram **histograms = g_new(const barn_histogram *, count);
    for (size_t i = 0; i < count; i++) {
        paths[i] = list.histograms.entries[i].name;
        histograms[i] = list.histograms.entries[i].item;
    }
    if (!path && !file) return barn_root_check_histograms(paths, histograms, count, err);
    g_autofree char *note = barn_result_to_json(origin, err);
    g_autoptr(json_object) record = barn_record_of(result);
    g_autofree const char **labels = g_new(const char *, count);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *key = g_strconcat("labels ", histograms[i]->name, NULL);
        labels[i] = barn_json_optional_text(record, key);
    }
    if (file) return note && barn_root_put_histograms(file, paths, histograms, count, labels, note, err);
    return note && barn_root_write_histograms(path, paths, histograms, count, labels, note, err);
}

bool barn_result_save_root(const barn_result *result, const char *path, const char *names, barn_error *err) {
    return save(result, NULL, path, names, err);
}

bool barn_result_check_root(const barn_result *result, const char *names, barn_error *err) {
    return save(result, NULL, NULL, names, err);
}

bool barn_result_put_root(const barn_result *result, root_writer *file, const char *names, barn_error *err) {
    return save(result, file, NULL, names, err);
}
