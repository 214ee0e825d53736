/* choose.c - which table holds the events. */
#include "format/hdf5/nest.h"
#include "format/hdf5/source.h"

/* In a larger table that the user names, only the first ids are looked at until a join needs them all. */
enum { SURVEY_AT_ONCE = 1 << 20, NAMES_SHOWN = 12 };

static char *list_names(const GPtrArray *tables) {
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(tables->len, NAMES_SHOWN); i++)
        g_string_append_printf(text, "%s'%s'", i ? ", " : "", ((const h5_table *)tables->pdata[i])->path);
    if (tables->len > NAMES_SHOWN) g_string_append_printf(text, " and %u more", tables->len - NAMES_SHOWN);
    return g_string_free(text, false);
}

static const h5_table *find_named(const h5_catalog *catalog, const char *name, barn_error *err) {
    g_autofree char *path = g_strdup(name + (name[0] == '/' && name[1]));
    if (strlen(path) > 1 && g_str_has_suffix(path, "/")) path[strlen(path) - 1] = 0;
    barn_nearest nearest = {.wanted = path};
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (h5_table *table = catalog->tables; table < catalog->tables + catalog->table_count; table++) {
        if (g_str_equal(table->path, path)) return table;
        barn_nearest_offer(&nearest, table->path);
        g_ptr_array_add(all, table);
    }
    g_autofree char *names = list_names(all);
    if (nearest.best)
        barn_fail(err, BARN_ERROR_NOT_FOUND, "no table '%s'; did you mean '%s'?", name, nearest.best);
    else
        barn_fail(err, BARN_ERROR_NOT_FOUND, "no table '%s'; the file has %s", name, all->len ? names : "none");
    return NULL;
}

static barn_keys *ids_of(const h5_file *file, const h5_table *table) { return file->ids[table - file->catalog.tables]; }

static bool drop_repeating(const h5_file *file, GPtrArray *tables, bool quickly, barn_error *err) {
    for (guint i = tables->len; i-- > 0;) {
        bool repeat = false;
        if (!barn_keys_repeat(ids_of(file, tables->pdata[i]), quickly, &repeat, err)) return false;
        if (repeat) g_ptr_array_remove_index(tables, i);
    }
    return true;
}

/* An event table that is left alone by the quick look is not surveyed here: each join does that. */
static const h5_table *choose_by_ids(const h5_file *file, GPtrArray *tables, barn_error *err) {
    g_autofree char *all = list_names(tables);
    if (file->key.doubtful) {
        barn_fail(err, BARN_ERROR_FORMAT,
                  "the tables %s share the columns %s, which may or may not be event ids; say so with --event-key, or "
                  "read one table alone with --tree",
                  all, file->key.text);
        return NULL;
    }
    if (!drop_repeating(file, tables, true, err)) return NULL;
    bool settled = tables->len == 1 && ((const h5_table *)tables->pdata[0])->rows > SURVEY_AT_ONCE;
    if (!settled && !drop_repeating(file, tables, false, err)) return NULL;
    if (tables->len == 1) return tables->pdata[0];
    g_autofree char *left = list_names(tables);
    if (tables->len)
        barn_fail(err, BARN_ERROR_FORMAT, "the ids (%s) are unique in each of %s; name the event table with --tree",
                  file->key.text, left);
    else
        barn_fail(err, BARN_ERROR_FORMAT,
                  "the ids (%s) repeat in each of %s, so none holds the events; name more id columns with --event-key, "
                  "or read one table as flat rows with --tree",
                  file->key.text, all);
    return NULL;
}

static bool is_named_as_events(const h5_table *table) {
    static const char *const names[] = {"event",     "events",     "evt",         "info",
                                        "eventinfo", "event_info", "event_table", NULL};
    const char *slash = strrchr(table->path, '/');
    g_autofree char *name = g_ascii_strdown(slash ? slash + 1 : table->path, -1);
    return g_strv_contains(names, name);
}

/* Where the ids of the true events repeat or go by another name, those of a rare particle may be the only unique ones.
 */
static bool check_no_rival(const h5_file *file, const h5_table *chosen, const GPtrArray *tables, barn_error *err) {
    for (guint i = 0; i < tables->len && !is_named_as_events(chosen); i++) {
        const h5_table *rival = tables->pdata[i];
        if (rival->rows <= chosen->rows || !is_named_as_events(rival)) continue;
        return barn_fail(err, BARN_ERROR_FORMAT,
                         "only '%s' has unique ids (%s), but '%s' has more rows and is named like the events; give its "
                         "ids with --event-key, or name the event table with --tree",
                         chosen->path, file->key.text, rival->path);
    }
    return true;
}

/* Where tables nest, many have a row for each slice. That of the headers serves, or else the longest. */
static const h5_table *choose_slices(const h5_file *file, const GPtrArray *tables) {
    const h5_table *chosen = NULL;
    for (guint i = 0; file->nests && i < tables->len; i++) {
        const h5_table *table = tables->pdata[i];
        const h5_column *slice = h5_slice_column(table);
        if (!slice || !h5_key_has(&file->key, table, slice) || h5_indices_of(table).count) continue;
        if (g_str_has_suffix(table->path, ".hdr")) return table;
        if (!chosen || table->rows > chosen->rows) chosen = table;
    }
    return chosen;
}

static const h5_table *choose_default(const h5_file *file, bool *joined, barn_error *err) {
    g_autoptr(GPtrArray) outer = g_ptr_array_new();
    g_autoptr(GPtrArray) filled = g_ptr_array_new();
    g_autoptr(GPtrArray) with_ids = g_ptr_array_new();
    for (h5_table *table = file->catalog.tables; table < file->catalog.tables + file->catalog.table_count; table++) {
        if (table->inner) continue;
        g_ptr_array_add(outer, table);
        if (table->rows) g_ptr_array_add(filled, table);
        if (table->rows && ids_of(file, table)) g_ptr_array_add(with_ids, table);
    }
    if (outer->len == 1) return outer->pdata[0];
    *joined = with_ids->len > 0;
    const h5_table *chosen = choose_slices(file, with_ids);
    if (chosen) return chosen;
    chosen = *joined ? choose_by_ids(file, with_ids, err) : NULL;
    if (*joined) return chosen && check_no_rival(file, chosen, filled, err) ? chosen : NULL;
    if (filled->len == 1) return filled->pdata[0];
    g_autofree char *names = list_names(outer);
    if (outer->len && file->key.given)
        barn_fail(err, BARN_ERROR_USAGE,
                  "--event-key: none of the tables %s has all of %s; write A=B for an id that has two names", names,
                  file->key.text);
    else if (outer->len)
        barn_fail(err, BARN_ERROR_FORMAT,
                  "the file holds the tables %s; name one with --tree, or join them by ids of different names with "
                  "--event-key A=B",
                  names);
    else
        barn_fail(err, BARN_ERROR_NOT_FOUND, "the file holds no table");
    return NULL;
}

const h5_table *h5_choose_table(h5_file *file, const char *name, bool *joined, barn_error *err) {
    *joined = false;
    if (!name) return file->catalog.events ? file->catalog.events : choose_default(file, joined, err);
    const h5_table *table = find_named(&file->catalog, name, err);
    barn_keys *ids = table && !file->key.doubtful ? ids_of(file, table) : NULL;
    bool repeat = false;
    if (ids && table->rows && !barn_keys_repeat(ids, table->rows > SURVEY_AT_ONCE, &repeat, err)) return NULL;
    *joined = ids && !repeat;
    return table;
}
