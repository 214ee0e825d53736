/* table.c - opens a table of a file as a source, and tells which options have a bearing on it. */
#include "format/format.h"
#include "source/identity.h"

barn_source *barn_source_open(barn_file *file, const char *table, barn_error *err) {
    barn_source *source = file->ops->open_source(file, table ? table : file->table, err);
    if (!source) {
        barn_file_blame(file->url, err);
        return NULL;
    }
    file->refs++;
    source->file = file;
    source->info.url = file->url;
    source->refs = 1;
    barn_identity_complete(source);
    return source;
}

barn_source *barn_source_open_leniently(const char *url, const char *table, const char *const *settings,
                                        barn_error *err) {
    g_autoptr(barn_file) file = barn_file_open_leniently(url, settings, err);
    const char *chosen = file && file->table ? file->table : table;
    g_autoptr(barn_source) source = file ? barn_source_open(file, chosen, err) : NULL;
    if (source && file->table && !barn_source_heeds(source, BARN_TABLE_OPTION, err)) return NULL;
    if (source && file->table && table && !g_pattern_match_simple(table, file->table) && !source->idle_option) {
        source->idle_option = BARN_TABLE_OPTION;
        source->idle_reason = "another table is named after the colon";
    }
    return g_steal_pointer(&source);
}

bool barn_source_heeds(const barn_source *source, const char *option, barn_error *err) {
    if (source->file && g_strcmp0(option, source->idle_option) != 0)
        return g_str_equal(option, BARN_TABLE_OPTION) || barn_file_heeds(source->file, option, err);
    barn_fail(err, BARN_ERROR_USAGE, "--%s has no effect, since %s; leave it out", option,
              source->file ? source->idle_reason : "the data is in memory");
    return barn_file_blame(source->info.url, err);
}

barn_source *barn_source_open_url(const char *url, const char *table, const char *const *settings, barn_error *err) {
    g_autoptr(barn_source) source = barn_source_open_leniently(url, table, settings, err);
    if (!source || (table && !barn_source_heeds(source, BARN_TABLE_OPTION, err))) return NULL;
    for (const char *const *setting = settings; setting && *setting; setting += 2)
        if (!barn_source_heeds(source, *setting, err)) return NULL;
    return g_steal_pointer(&source);
}
