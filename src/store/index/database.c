/* database.c - see database.h. */
#include "store/index/database.h"
#include <unistd.h>

#define VERSION "1"

enum { PATIENCE_MS = 60 * 1000 };

/* A collection's `stamp` is the size and time of its first file, which tell if that has changed.
 * `filled` has a row once the local places have been looked through. */
static const char schema[] = "PRAGMA page_size = 1024;"
                             "BEGIN IMMEDIATE;"
                             "CREATE TABLE IF NOT EXISTS collections(name TEXT PRIMARY KEY, kind TEXT, events INT, "
                             "bytes INT, stamp TEXT) WITHOUT ROWID;"
                             "CREATE TABLE IF NOT EXISTS facts(name TEXT, relation TEXT, object, PRIMARY KEY(name, "
                             "relation, object)) WITHOUT ROWID;"
                             "CREATE INDEX IF NOT EXISTS facts_by_object ON facts(relation, object);"
                             "CREATE TABLE IF NOT EXISTS doubtful(name TEXT PRIMARY KEY) WITHOUT ROWID;"
                             "CREATE TABLE IF NOT EXISTS filled(yes);"
                             "PRAGMA user_version = " VERSION ";"
                             "COMMIT;";

static void check(database *db, int status) {
    if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE && !db->failure.code)
        barn_fail(&db->failure, (status & 255) == SQLITE_CORRUPT ? BARN_ERROR_FORMAT : BARN_ERROR_IO,
                  "the bookkeeping '%s': %s%s", db->path, sqlite3_errmsg(db->connection),
                  (status & 255) == SQLITE_CORRUPT ? "; remove the file, and it is rebuilt" : "");
}

static int note_version(void *version, int count G_GNUC_UNUSED, char **values, char **names G_GNUC_UNUSED) {
    *(char **)version = g_strdup(values[0]);
    return 0;
}

static int connect_to(database *db, const char *path) {
    g_autofree char *version = NULL;
    int status = sqlite3_open(path, &db->connection);
    if (status == SQLITE_OK) status = sqlite3_busy_timeout(db->connection, PATIENCE_MS);
    if (status == SQLITE_OK) status = sqlite3_exec(db->connection, "PRAGMA user_version", note_version, &version, NULL);
    if (status != SQLITE_OK || g_str_equal(version, VERSION)) return status;
    return g_str_equal(version, "0") ? sqlite3_exec(db->connection, schema, NULL, NULL, NULL) : SQLITE_NOTADB;
}

void database_open(database *db, const char *directory) {
    *db = (database){.path = g_build_filename(directory, ".index.sqlite", NULL),
                     .statements =
                         g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)(void (*)(void))sqlite3_finalize)};
    int status = connect_to(db, access(db->path, R_OK) == 0 || access(directory, W_OK) == 0 ? db->path : ":memory:");
    if (status == SQLITE_NOTADB || status == SQLITE_CORRUPT) {
        sqlite3_close(db->connection);
        status = connect_to(db, unlink(db->path) == 0 ? db->path : ":memory:");
    }
    check(db, status);
}

void database_close(database *db) {
    g_hash_table_unref(db->statements);
    sqlite3_close(db->connection);
    g_free(db->path);
}

static sqlite3_stmt *bind_all(database *db, const char *sql, const char *types, va_list arguments) {
    sqlite3_stmt *statement = g_hash_table_lookup(db->statements, sql);
    if (!statement && !db->failure.code) {
        check(db, sqlite3_prepare_v2(db->connection, sql, -1, &statement, NULL));
        if (statement) g_hash_table_insert(db->statements, (char *)sql, statement);
    }
    for (int i = 0; types[i] && !db->failure.code; i++)
        check(db, types[i] == 't'
                      ? sqlite3_bind_text(statement, i + 1, va_arg(arguments, const char *), -1, SQLITE_TRANSIENT)
                      : sqlite3_bind_int64(statement, i + 1, va_arg(arguments, int64_t)));
    return statement;
}

sqlite3_stmt *database_query(database *db, const char *sql, const char *types, ...) {
    va_list arguments;
    va_start(arguments, types);
    sqlite3_stmt *statement = bind_all(db, sql, types, arguments);
    va_end(arguments);
    return statement;
}

bool database_next(database *db, sqlite3_stmt *query) {
    int status = db->failure.code ? SQLITE_DONE : sqlite3_step(query);
    check(db, status);
    if (status != SQLITE_ROW) sqlite3_reset(query);
    return status == SQLITE_ROW;
}

void database_run(database *db, const char *sql, const char *types, ...) {
    va_list arguments;
    va_start(arguments, types);
    sqlite3_stmt *statement = bind_all(db, sql, types, arguments);
    va_end(arguments);
    database_next(db, statement);
}

bool database_finish(database *db, barn_error *err) {
    if (db->connection && !sqlite3_get_autocommit(db->connection)) database_run(db, "COMMIT", "");
    if (!db->failure.code) return true;
    sqlite3_exec(db->connection, "ROLLBACK", NULL, NULL, NULL);
    barn_fail(err, db->failure.code, "%s", db->failure.message);
    db->failure.code = BARN_OK;
    return false;
}
