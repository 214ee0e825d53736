/* postgres.c - the server's database in PostgreSQL, through libpq. */
#include "grid/server/database.h"
#include <libpq-fe.h>

enum { OID_INT8 = 20, OID_INT4 = 23, OID_TEXT = 25, OID_FLOAT8 = 701, OID_NUMERIC = 1700 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

typedef struct {
    PGconn *db;
    GHashTable *prepared; /* the addresses of SQL texts */
    bool locked;
} connection;

static bool succeeded(connection *self, const PGresult *result, barn_error *err) {
    if (PQresultStatus(result) == PGRES_COMMAND_OK || PQresultStatus(result) == PGRES_TUPLES_OK) return true;
    g_autofree char *message = g_strchomp(g_strdup(PQerrorMessage(self->db)));
    return barn_fail(err, BARN_ERROR_IO, "%s", message);
}

/* Plans are kept, and one made while a table was small would go on reading all of it. */
static bool start_session(connection *self, barn_error *err) {
    g_hash_table_remove_all(self->prepared);
    if (PQstatus(self->db) != CONNECTION_OK) return succeeded(self, NULL, err);
    g_autoptr(PGresult) result = PQexec(
        self->db, "SET client_encoding = UTF8; SET client_min_messages = error; SET synchronous_commit = on;"
                  "SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off; SET lock_timeout = '2s';"
                  "SELECT pg_advisory_lock(hashtext('barn grid'))");
    self->locked = succeeded(self, result, err);
    if (g_strcmp0(PQresultErrorField(result, PG_DIAG_SQLSTATE), "55P03") == 0)
        barn_fail(err, BARN_ERROR_IO, "another server is using it");
    return self->locked;
}

static void close_connection(void *handle) {
    connection *self = handle;
    PQfinish(self->db);
    g_hash_table_unref(self->prepared);
    g_free(self);
}

static void *open_connection(const char *url, barn_error *err) {
    connection *self = g_new0(connection, 1);
    self->prepared = g_hash_table_new(NULL, NULL);
    self->db = PQconnectdbParams((const char *[]){"connect_timeout", "dbname", NULL}, (const char *[]){"5", url}, true);
    if (start_session(self, err)) return self;
    close_connection(self);
    return NULL;
}

static json_object *read_row(const PGresult *result, int index) {
    json_object *row = json_object_new_object();
    for (int i = 0; i < PQnfields(result); i++) {
        if (PQgetisnull(result, index, i)) continue;
        const char *name = PQfname(result, i), *text = PQgetvalue(result, index, i);
        switch (PQftype(result, i)) {
        case OID_INT4:
        case OID_INT8:
        case OID_NUMERIC: json_put_integer(row, name, g_ascii_strtoll(text, NULL, 10)); break;
        case OID_FLOAT8: json_put_real(row, name, g_ascii_strtod(text, NULL)); break;
        default: json_put_raw_text(row, name, text);
        }
    }
    return row;
}

static PGresult *execute(connection *self, db_statement statement) {
    char name[32], numbers[DB_MAX_VALUES][G_ASCII_DTOSTR_BUF_SIZE];
    const char *texts[DB_MAX_VALUES];
    Oid types[DB_MAX_VALUES];
    for (size_t i = 0; i < statement.count; i++) {
        const db_value *value = &statement.values[i];
        if (value->kind == DB_INTEGER) g_snprintf(numbers[i], sizeof numbers[i], "%" PRId64, value->integer);
        if (value->kind == DB_REAL) g_ascii_dtostr(numbers[i], sizeof numbers[i], value->real);
        texts[i] = value->kind == DB_TEXT ? value->text : numbers[i];
        types[i] = (const Oid[]){[DB_INTEGER] = OID_INT8, [DB_REAL] = OID_FLOAT8, [DB_TEXT] = OID_TEXT}[value->kind];
    }
    g_snprintf(name, sizeof name, "%p", (const void *)statement.sql);
    if (!g_hash_table_contains(self->prepared, statement.sql)) {
        PGresult *result = PQprepare(self->db, name, statement.sql, (int)statement.count, types);
        if (PQresultStatus(result) != PGRES_COMMAND_OK) return result;
        PQclear(result);
        g_hash_table_add(self->prepared, (char *)statement.sql);
    }
    return PQexecPrepared(self->db, name, (int)statement.count, texts, NULL, NULL, 0);
}

static int64_t run(void *handle, db_statement statement, json_object *rows, barn_error *err) {
    connection *self = handle;
    if (!self->locked) {
        PQreset(self->db);
        if (!start_session(self, err)) return -1;
    }
    g_autoptr(PGresult) result = execute(self, statement);
    if (!succeeded(self, result, err)) return -1;
    for (int i = 0; i < PQntuples(result); i++) json_append(rows, read_row(result, i));
    return g_ascii_strtoll(PQcmdTuples(result), NULL, 10);
}

static void recover(void *handle) {
    connection *self = handle;
    PQclear(PQexec(self->db, "ROLLBACK"));
    self->locked &= PQstatus(self->db) == CONNECTION_OK;
}

BARN_API const db_driver barn_grid_postgres = {open_connection, run, recover, close_connection};
