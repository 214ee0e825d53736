/* index.c - the module behind index.h. A fact says that a collection has a `run`, a `parent` or a `lender`. */
#include "store/index.h"
#include "store/index/database.h"
#include <dirent.h>
#include <sys/stat.h>

typedef struct {
    store_index base;
    const barn_rules *rules;
    char **places;
    database db;
    GHashTable *strays; /* during an update that reports them: the data files that no collection has claimed */
} books;

static const char *text_at(sqlite3_stmt *row, int column) {
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? text : "";
}

/* NULL unless a local place has the collection. */
static char *stamp_of(const books *b, const char *name) {
    g_autofree char *first = g_strconcat(name, BARN_HEADER_SUFFIX, NULL);
    g_auto(GStrv) urls = barn_rules_read_urls(b->rules, first, NULL);
    struct stat status;
    for (char **url = urls; url && *url; url++)
        if (!barn_url_is_remote(*url) && stat(*url, &status) == 0)
            return g_strdup_printf("%jx %jx %lx", (uintmax_t)status.st_size, (uintmax_t)status.st_mtim.tv_sec,
                                   status.st_mtim.tv_nsec);
    return NULL;
}

static void put_facts(books *b, const char *name, const store_header *header) {
    static const char insert[] = "INSERT OR IGNORE INTO facts VALUES(?, ?, ?)";
    json_object *runs = json_object_object_get(header->about, "runs"),
                *parents = json_object_object_get(header->about, "parents");
    for (size_t i = 0; json_object_is_type(runs, json_type_array) && i < json_object_array_length(runs); i++)
        database_run(&b->db, insert, "tti", name, "run", json_object_get_int64(json_object_array_get_idx(runs, i)));
    for (size_t i = 0; json_object_is_type(parents, json_type_array) && i < json_object_array_length(parents); i++)
        database_run(&b->db, insert, "ttt", name, "parent",
                     json_object_get_string(json_object_array_get_idx(parents, i)));
    for (guint i = 0; i < header->files->len; i++) {
        const store_file *file = store_file_at(header, i);
        if (!file->own) database_run(&b->db, insert, "ttt", name, "lender", file->owner ? file->owner : file->name);
    }
}

static void put(books *b, const store_record *record) {
    const store_header *header = record->header;
    database_run(&b->db, "DELETE FROM facts WHERE name = ?", "t", record->name);
    database_run(&b->db, "DELETE FROM collections WHERE name = ?", "t", record->name);
    database_run(&b->db, "DELETE FROM doubtful WHERE name = ?", "t", record->name);
    if (!header) return;
    uint64_t bytes = record->first_bytes + store_own_bytes(header);
    g_autofree char *stamp = stamp_of(b, record->name);
    database_run(&b->db, "INSERT INTO collections VALUES(?, ?, ?, ?, ?)", "ttiit", record->name,
                 json_object_get_string(json_object_object_get(header->about, "kind")), (int64_t)header->events,
                 (int64_t)bytes, stamp);
    put_facts(b, record->name, header);
}

static void mark_doubtful(books *b, const char *name) {
    database_run(&b->db, "INSERT OR IGNORE INTO doubtful VALUES(?)", "t", name);
}

/* Who may write to only a part of the store leaves newcomers, which the next update finds. */
static bool is_read_only(const books *b) { return sqlite3_db_readonly(b->db.connection, "main") != 0; }

static bool doubt(store_index *index, const char *const *names, barn_error *err) {
    books *b = (books *)index;
    if (is_read_only(b)) return database_finish(&b->db, err);
    database_run(&b->db, "BEGIN IMMEDIATE", "");
    for (; *names; names++) mark_doubtful(b, *names);
    return database_finish(&b->db, err);
}

static bool record(store_index *index, const store_record *records, size_t count, barn_error *err) {
    books *b = (books *)index;
    if (is_read_only(b)) return database_finish(&b->db, err);
    database_run(&b->db, "BEGIN IMMEDIATE", "");
    for (size_t i = 0; i < count; i++) put(b, &records[i]);
    return database_finish(&b->db, err);
}

/* What is known of a collection that cannot be read stays, since it may still borrow. */
static void read_again(books *b, const char *name, store_warning *warn, void *context) {
    barn_error failure;
    g_autoptr(store_collection) collection = store_collection_open(name, &failure);
    if (collection || failure.code == BARN_ERROR_NOT_FOUND)
        put(b, &(store_record){name, collection ? collection->header : NULL, collection ? collection->first_bytes : 0});
    else if (warn)
        warn(context, failure.message);
    for (guint i = 0; collection && i < collection->header->files->len; i++) {
        const store_file *file = store_file_at(collection->header, i);
        g_autofree char *own = g_strconcat(name, file->name, NULL);
        if (file->own && b->strays) g_hash_table_remove(b->strays, own);
    }
}

/* Adds the collections below a directory, which stands for `prefix`. A link may not lead back to where it is. */
static void walk(const char *directory, const char *prefix, GHashTable *seen, GHashTable *names,
                 GHashTable *data_files) {
    struct stat status;
    if (stat(directory, &status) != 0 || !S_ISDIR(status.st_mode)) return;
    char *identity = g_strdup_printf("%jx %jx", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    DIR *entries = g_hash_table_add(seen, identity) ? opendir(directory) : NULL;
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        if (entry->d_name[0] == '.') continue;
        g_autofree char *name = g_strconcat(prefix, entry->d_name, NULL);
        if (g_str_has_suffix(name, BARN_HEADER_SUFFIX)) {
            g_hash_table_add(names, g_strndup(name, strlen(name) - strlen(BARN_HEADER_SUFFIX)));
        } else if (barn_is_data_file(name)) {
            if (data_files) g_hash_table_add(data_files, g_steal_pointer(&name));
        } else if (entry->d_type != DT_REG) {
            g_autofree char *inner = g_build_filename(directory, entry->d_name, NULL);
            g_autofree char *inner_prefix = g_strconcat(name, "/", NULL);
            walk(inner, inner_prefix, seen, names, data_files);
        }
    }
    if (entries) closedir(entries);
}

static GHashTable *new_set(void) { return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL); }

/* Collections on servers have no stamp, and are read again only `afresh`. */
static bool update(store_index *index, bool afresh, const char *const *more, store_warning *warn, void *context,
                   barn_error *err) {
    books *b = (books *)index;
    g_autoptr(GHashTable) seen = new_set(), names = new_set(), strays = afresh && warn ? new_set() : NULL;
    for (char **place = b->places; *place; place++) walk(*place, BARN_STORE_PREFIX, seen, names, strays);
    for (; more && *more; more++) g_hash_table_add(names, g_strdup(*more));
    database_run(&b->db, "BEGIN IMMEDIATE", "");
    sqlite3_stmt *known = database_query(&b->db, "SELECT name, stamp FROM collections", "");
    while (database_next(&b->db, known)) {
        g_autofree char *stamp = afresh ? NULL : stamp_of(b, text_at(known, 0));
        if (!afresh && g_str_equal(stamp ? stamp : "", text_at(known, 1)))
            g_hash_table_remove(names, text_at(known, 0));
        else
            g_hash_table_add(names, g_strdup(text_at(known, 0)));
    }
    sqlite3_stmt *doubtful = database_query(&b->db, "SELECT name FROM doubtful", "");
    while (afresh && database_next(&b->db, doubtful)) g_hash_table_add(names, g_strdup(text_at(doubtful, 0)));

    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(names), (GCompareFunc)strcmp);
    b->strays = strays;
    for (GList *name = sorted; name && !b->db.failure.code; name = name->next) read_again(b, name->data, warn, context);
    b->strays = NULL;
    g_autoptr(GList) left = strays ? g_hash_table_get_keys(strays) : NULL;
    for (GList *name = left; name; name = name->next) {
        g_autofree char *text = g_strdup_printf(
            "'%s' belongs to no collection; unless a job is writing it, it can be removed", (char *)name->data);
        warn(context, text);
    }
    database_run(&b->db, "INSERT INTO filled SELECT 1 WHERE NOT EXISTS (SELECT * FROM filled)", "");
    return database_finish(&b->db, err);
}

/* A name whose collection is not there stays in doubt: its writer may be just about to commit, and then die. */
static bool settle_doubts(books *b, barn_error *err) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    sqlite3_stmt *doubtful = database_query(&b->db, "SELECT name FROM doubtful", "");
    while (database_next(&b->db, doubtful)) g_ptr_array_add(names, g_strdup(text_at(doubtful, 0)));
    if (names->len == 0 || is_read_only(b)) return database_finish(&b->db, err);
    database_run(&b->db, "BEGIN IMMEDIATE", "");
    for (guint i = 0; i < names->len; i++) {
        read_again(b, names->pdata[i], NULL, NULL);
        database_run(&b->db, "INSERT OR IGNORE INTO doubtful SELECT ?1 WHERE ?1 NOT IN (SELECT name FROM collections)",
                     "t", names->pdata[i]);
    }
    return database_finish(&b->db, err);
}

static bool is_filled(books *b) {
    bool filled = false;
    for (sqlite3_stmt *rows = database_query(&b->db, "SELECT * FROM filled", ""); database_next(&b->db, rows);)
        filled = true;
    return filled || is_read_only(b);
}

static bool list(store_index *index, const barn_store_query *query, store_visitor *visit, void *context,
                 barn_error *err) {
    books *b = (books *)index;
    if ((!is_filled(b) && !update(index, false, NULL, NULL, NULL, err)) || !settle_doubts(b, err)) return false;
    sqlite3_stmt *rows = database_query(
        &b->db,
        "WITH RECURSIVE offspring(name) AS ("
        "  SELECT name FROM facts WHERE relation = 'parent' AND object = ?4"
        "  UNION SELECT facts.name FROM offspring JOIN facts ON relation = 'parent' AND object = offspring.name)"
        "SELECT name, kind, events, bytes FROM collections"
        "  WHERE (?1 IS NULL OR name GLOB ?1 OR name GLOB rtrim(?1, '/') || '/*')"
        "  AND (NOT ?2 OR name IN (SELECT name FROM facts WHERE relation = 'run' AND object = ?3))"
        "  AND (?4 IS NULL OR name IN offspring)"
        "  AND (?5 IS NULL OR name IN (SELECT name FROM facts WHERE relation = 'lender' AND object = ?5))"
        "  ORDER BY name",
        "tiitt", query->pattern, (int64_t)query->has_run, query->run, query->made_from, query->borrows_from);
    /* Collected first, so that a slow listener does not hold up the writers. */
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1 << 16);
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(barn_store_entry));
    while (database_next(&b->db, rows)) {
        barn_store_entry entry = {g_string_chunk_insert(texts, text_at(rows, 0)),
                                  g_string_chunk_insert_const(texts, text_at(rows, 1)), sqlite3_column_int64(rows, 2),
                                  sqlite3_column_int64(rows, 3)};
        g_array_append_val(entries, entry);
    }
    if (!database_finish(&b->db, err)) return false;
    for (guint i = 0; i < entries->len; i++) visit(context, &g_array_index(entries, barn_store_entry, i));
    return true;
}

static void close_books(store_index *index) {
    books *b = (books *)index;
    database_close(&b->db);
    g_strfreev(b->places);
    g_free(b);
}

BARN_API store_index_opener barn_index_open;

store_index *barn_index_open(const barn_rules *rules, barn_error *err) {
    static const store_index_ops ops = {doubt, record, update, list, close_books};
    books *b = g_new(books, 1);
    *b = (books){{&ops}, rules, .places = barn_rules_local_places(rules)};
    database_open(&b->db, b->places[0]);
    if (database_finish(&b->db, err)) return &b->base;
    close_books(&b->base);
    return NULL;
}
