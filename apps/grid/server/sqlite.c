/* sqlite.c - the database in one file. */
#include "grid/server/database.h"
#include <linux/magic.h>
#include <sqlite3.h>
#include <sys/vfs.h>

typedef struct {
    sqlite3 *db;
    GHashTable *prepared; /* by the address of the SQL */
} connection;

static void finalize(void *statement) { sqlite3_finalize(statement); }

static void close_connection(void *handle) {
    connection *self = handle;
    g_hash_table_unref(self->prepared);
    sqlite3_close(self->db);
    g_free(self);
}

/* A write-ahead log needs shared memory, which network file systems do not keep coherent. There are too many of those
 * to name, so it is used only on the usual local ones. */
static bool is_on_local_disk(const char *path) {
    enum { ZFS_MAGIC = 0x2fc12fc1 };
    static const uint32_t local[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,    F2FS_SUPER_MAGIC,
                                     ZFS_MAGIC,        TMPFS_MAGIC,     OVERLAYFS_SUPER_MAGIC};
    struct statfs disk;
    if (statfs(path, &disk) != 0) return false;
    for (size_t i = 0; i < G_N_ELEMENTS(local); i++)
        if ((uint32_t)disk.f_type == local[i]) return true;
    return false;
}

static void *open_connection(const char *path, barn_error *err) {
    g_autofree char *settings = g_strdup_printf("PRAGMA busy_timeout = 1000; PRAGMA journal_mode = %s;"
                                                "PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY;"
                                                "PRAGMA cache_size = -65536",
                                                is_on_local_disk(path) ? "WAL" : "TRUNCATE");
    connection *self = g_new0(connection, 1);
    self->prepared = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(path, &self->db, flags, NULL) == SQLITE_OK &&
        sqlite3_exec(self->db, settings, NULL, NULL, NULL) == SQLITE_OK)
        return self;
    barn_fail(err, BARN_ERROR_IO, "%s", sqlite3_errmsg(self->db));
    close_connection(self);
    return NULL;
}

static sqlite3_stmt *prepare(connection *self, const char *sql) {
    sqlite3_stmt *prepared = g_hash_table_lookup(self->prepared, sql);
    if (prepared) return prepared;
    g_autoptr(GString) text = g_string_new(sql);
    g_string_replace(text, "$", "?", 0);
    g_string_replace(text, "BIGINT PRIMARY KEY", "INTEGER PRIMARY KEY", 0); /* only this spelling needs no index */
    sqlite3_prepare_v3(self->db, text->str, -1, SQLITE_PREPARE_PERSISTENT, &prepared, NULL);
    if (prepared) g_hash_table_insert(self->prepared, (char *)sql, prepared);
    return prepared;
}

static json_object *read_row(sqlite3_stmt *prepared) {
    json_object *row = json_object_new_object();
    for (int i = 0; i < sqlite3_column_count(prepared); i++) {
        const char *name = sqlite3_column_name(prepared, i);
        switch (sqlite3_column_type(prepared, i)) {
        case SQLITE_INTEGER: json_put_integer(row, name, sqlite3_column_int64(prepared, i)); break;
        case SQLITE_FLOAT: json_put_real(row, name, sqlite3_column_double(prepared, i)); break;
        default: json_put_raw_text(row, name, (const char *)sqlite3_column_text(prepared, i));
        }
    }
    return row;
}

static int64_t run(void *handle, db_statement statement, json_object *rows, barn_error *err) {
    connection *self = handle;
    sqlite3_stmt *prepared = prepare(self, statement.sql);
    for (int i = 0; prepared && i < (int)statement.count; i++) {
        const db_value *value = &statement.values[i];
        if (value->kind == DB_INTEGER) sqlite3_bind_int64(prepared, i + 1, value->integer);
        if (value->kind == DB_REAL) sqlite3_bind_double(prepared, i + 1, value->real);
        if (value->kind == DB_TEXT) sqlite3_bind_text(prepared, i + 1, value->text, -1, SQLITE_STATIC);
    }
    int result = SQLITE_ERROR;
    while (prepared && (result = sqlite3_step(prepared)) == SQLITE_ROW) json_append(rows, read_row(prepared));
    if (result != SQLITE_DONE) barn_fail(err, BARN_ERROR_IO, "%s", sqlite3_errmsg(self->db));
    sqlite3_reset(prepared);
    return result == SQLITE_DONE ? sqlite3_changes(self->db) : -1;
}

static void recover(void *handle) { sqlite3_exec(((connection *)handle)->db, "ROLLBACK", NULL, NULL, NULL); }

const db_driver grid_sqlite = {open_connection, run, recover, close_connection, NULL};
