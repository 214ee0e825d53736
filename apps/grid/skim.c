/* skim.c - `barn skim --grid`: each attempt writes collections of its own, and the client joins the accepted ones.
 *
 * The task's "skim" holds the store's options and "parts", a directory of names beside the skim. An attempt writes
 * PARTS/JOB-ATTEMPT, or PARTS/JOB-ATTEMPT/MARK for each mark, and reports {"stem", "endings"}. On the grid,
 * JOB-ATTEMPT/part stands for JOB-ATTEMPT, since a pilot gives a guest's attempt one new directory to write to. */
#include "grid/split.h"
#include "io/rules.h"
#include "run/lineage.h"
#include <ftw.h>

static const struct {
    const char *key;
    size_t offset;
} lists[] = {
    {"components", offsetof(barn_store_options, components)}, {"own", offsetof(barn_store_options, own)},
    {"clusters", offsetof(barn_store_options, clusters)},     {"packing", offsetof(barn_store_options, packing)},
    {"metadata", offsetof(barn_store_options, metadata)},     {"weights", offsetof(barn_store_options, weights)},
};

static const char *const **list_in(barn_store_options *options, size_t index) {
    return (const char *const **)((char *)options + lists[index].offset);
}

json_object *barn_skim_describe(const char *name, const char *token, barn_store_options store) {
    g_autofree char *parts = g_strdup_printf("%s-parts-%.8s", name, token);
    json_object *skim = json_with("parts", json_object_new_string(parts));
    json_put_raw_text(skim, "compression", store.compression);
    json_put_integer(skim, "file_bytes", (int64_t)store.file_bytes);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        const char *const *word = *list_in(&store, i);
        json_object *list = word ? json_put_optional(skim, lists[i].key, json_object_new_array()) : NULL;
        for (; word && *word; word++) json_append_raw_text(list, *word);
    }
    return skim;
}

static void note_written(void *written, const char *name, uint64_t events) {
    (void)events;
    json_append_raw_text(json_get(written, "endings"), name + strlen(json_text(written, "stem")));
}

barn_result *barn_grid_skim_part(barn_analysis *analysis, barn_dataset *dataset, const json_object *skim,
                                 const barn_run_options *options, barn_error *err) {
    g_autofree char *stem = g_strdup_printf("%s/%s-%s%s", json_text(skim, "parts"), g_getenv("BARN_JOB"),
                                            g_getenv("BARN_ATTEMPT"), g_getenv(SPLIT_SKIM_PARTS) ? "/part" : "");
    g_autoptr(json_object) written = json_with("stem", json_object_new_string(stem));
    json_put_array(written, "endings");
    barn_store_options store = {.compression = json_text(skim, "compression"),
                                .file_bytes = (uint64_t)json_integer(skim, "file_bytes"),
                                .context = written,
                                .on_written = note_written};
    g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        if (!json_get(skim, lists[i].key)) continue;
        g_autoptr(GStrvBuilder) words = g_strv_builder_new();
        barn_grid_add_words(words, json_get(skim, lists[i].key));
        g_ptr_array_add(kept, g_strv_builder_end(words));
        *list_in(&store, i) = kept->pdata[kept->len - 1];
    }
    g_autoptr(barn_result) result = barn_store_skim(analysis, dataset, stem, &store, options, err);
    return result && barn_result_set_extra(result, SPLIT_WRITTEN, json_print(written), err) ? g_steal_pointer(&result)
                                                                                            : NULL;
}

/* A job that left out all its inputs has written nothing. */
static bool join_one(const json_object *written, const char *name, const char *ending, const barn_store_options *store,
                     const barn_run_options *options, barn_error *err) {
    g_autoptr(barn_dataset) parts = barn_dataset_new(NULL, NULL);
    for (size_t i = 0; i < json_length(written); i++) {
        g_autofree char *part = g_strconcat(json_text(json_at(written, i), "stem"), ending, NULL);
        if (json_has_text(json_get(json_at(written, i), "endings"), ending) && !barn_dataset_add(parts, part, err))
            return false;
    }
    g_autofree char *whole = g_strconcat(name, ending, NULL);
    return barn_store_merge(parts, whole, store, options, err) || barn_error_prefix(err, "cannot join the jobs' parts");
}

static barn_dataset *inputs_read(const barn_dataset *dataset, const barn_result *result) {
    g_autoptr(GHashTable) skipped = barn_skipped_urls(result);
    g_autoptr(GArray) inputs = g_array_new(false, false, sizeof(size_t));
    for (size_t i = 0; i < barn_dataset_size(dataset); i++) {
        g_autofree char *absolute = barn_url_absolute(barn_dataset_url(dataset, i));
        if (!g_hash_table_contains(skipped, absolute)) g_array_append_val(inputs, i);
    }
    return barn_dataset_subset(dataset, (size_t *)inputs->data, inputs->len);
}

bool barn_skim_join(const json_object *written, const char *name, const barn_dataset *dataset,
                    const barn_result *result, barn_store_options store, const barn_run_options *options,
                    barn_error *err) {
    g_autoptr(barn_dataset) parents = inputs_read(dataset, result);
    store.components = store.own = NULL; /* the parts have them already */
    store.skim_of = parents;
    barn_run_options local = options ? *options : (barn_run_options){0};
    local.skip_bad_files = false;
    g_autoptr(GHashTable) joined = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_length(written); i++) {
        const json_object *endings = json_get(json_at(written, i), "endings");
        for (size_t k = 0; k < json_length(endings); k++)
            if (g_hash_table_add(joined, (char *)json_text_at(endings, k)) &&
                !join_one(written, name, json_text_at(endings, k), &store, &local, err))
                return false;
    }
    return true;
}

static void collect_name(void *names, const barn_store_entry *entry) { g_strv_builder_add(names, entry->name); }

/* Those of lost attempts too. */
void barn_skim_remove_parts(const char *parts, const barn_store_options *store) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    barn_error err;
    /* A guest cannot write to the bookkeeping. Removing nothing makes that look for newcomers. */
    bool listed = barn_store_remove((const char *[]){NULL}, false, &err) &&
                  barn_store_list(&(barn_store_query){.pattern = parts}, collect_name, builder, &err);
    g_auto(GStrv) names = g_strv_builder_end(builder);
    if (listed && (!*names || barn_store_remove((const char *const *)names, false, &err))) return;
    barn_error_prefix(&err, "the jobs' parts stay in %s", parts);
    if (store->on_warning) store->on_warning(store->context, err.message);
}

static int remove_if_empty(const char *path, const struct stat *status G_GNUC_UNUSED, int kind,
                           struct FTW *walk G_GNUC_UNUSED) {
    if (kind == FTW_DP) rmdir(path);
    return 0;
}

static void remove_empty_directories(const char *parts) {
    enum { OPEN_DIRECTORIES = 8 };
    g_autoptr(barn_rules) rules = barn_rules_load(NULL);
    g_autofree char *path = rules ? barn_rules_write_url(rules, parts, NULL) : NULL;
    if (path && !barn_url_is_remote(path)) nftw(path, remove_if_empty, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
}

bool barn_skim_check_free(const char *name, barn_error *err) {
    g_autoptr(barn_rules) rules = barn_rules_load(err);
    g_autofree char *url = rules ? barn_rules_write_url(rules, name, err) : NULL;
    g_autofree char *taken = url ? barn_store_describe(name, NULL) : NULL;
    return url && (!taken || barn_fail(err, BARN_ERROR_FAILED, "the collection '%s' exists already", name));
}

barn_result *barn_grid_skim(barn_analysis *analysis, barn_dataset *dataset, const char *name,
                            const barn_store_options *store, const barn_run_options *options,
                            const barn_grid_options *grid, barn_error *err) {
    g_autofree char *stem = g_strndup(name, strlen(name) - g_str_has_suffix(name, "/"));
    if (!barn_skim_check_free(stem, err)) return NULL;
    barn_store_options joining = store ? *store : (barn_store_options){0};
    g_autofree char *token = barn_grid_secret();
    g_autoptr(json_object) skim = barn_skim_describe(stem, token, joining), written = json_object_new_array();
    g_autoptr(barn_result) result =
        barn_grid_split(analysis, dataset, options, grid, (split_work){.skim = skim, .written = written}, err);
    bool joined = result && barn_skim_join(written, stem, dataset, result, joining, options, err);
    barn_skim_remove_parts(json_text(skim, "parts"), &joining);
    remove_empty_directories(json_text(skim, "parts"));
    return joined ? g_steal_pointer(&result) : NULL;
}
