/* files.c - see files.h. */
#include "store/files.h"
#include "store/plan.h"

static void add_replicas(GStrvBuilder *paths, const barn_rules *rules, const char *name) {
    if (!barn_is_logical(name)) {
        if (!barn_url_is_remote(name)) g_strv_builder_add(paths, name);
        return;
    }
    g_auto(GStrv) urls = rules ? barn_rules_read_urls(rules, name, NULL) : NULL;
    for (char **url = urls; url && *url; url++)
        if (!barn_url_is_remote(*url)) g_strv_builder_add(paths, *url);
}

char **barn_store_input_files(const char *url) {
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    if (!store_may_be_collection(url)) {
        add_replicas(paths, NULL, url);
        return g_strv_builder_end(paths);
    }
    g_autoptr(barn_rules) rules = barn_rules_load(NULL);
    g_autofree char *first = g_strconcat(url, BARN_HEADER_SUFFIX, NULL);
    add_replicas(paths, rules, url);
    if (!g_str_has_suffix(url, BARN_HEADER_SUFFIX)) add_replicas(paths, rules, first);
    g_autoptr(store_collection) collection = store_collection_open(url, NULL);
    for (guint i = 0; collection && i < collection->header->files->len; i++) {
        g_autofree char *name = store_file_name(collection, store_file_at(collection->header, i));
        add_replicas(paths, rules, name);
    }
    return g_strv_builder_end(paths);
}
