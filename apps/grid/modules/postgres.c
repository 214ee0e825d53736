/* postgres.c - the server's database in PostgreSQL, through libpq.
 * Statements go into a pipeline, and only one whose result is needed waits for them all. */
#include "grid/server/database.h"
#include <libpq-fe.h>

enum { OID_INT8 = 20, OID_INT4 = 23, OID_TEXT = 25, OID_FLOAT8 = 701, OID_NUMERIC = 1700 };
enum { MAX_PIPELINED = 1000 }; /* statements, whose results pile up in memory */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

typedef struct {
    char *url;
    PGconn *db;
    GHashTable *prepared; /* the addresses of SQL texts */
    size_t pipelined;
    bool locked;
} connection;

static bool succeeded(connection *self, const PGresult *result, barn_error *err) {
    if (PQresultStatus(result) == PGRES_COMMAND_OK || PQresultStatus(result) == PGRES_TUPLES_OK) return true;
    const char *own = PQresultErrorMessage(result);
    g_autofree char *message = g_strchomp(g_strdup(*own ? own : PQerrorMessage(self->db)));
    return barn_fail(err, BARN_ERROR_IO, "%s", message);
}

/* Plans are kept, and one made while a table was small would go on reading all of it. */
static bool start_session(connection *self, barn_error *err) {
    g_hash_table_remove_all(self->prepared);
    self->pipelined = 0;
    if (PQstatus(self->db) != CONNECTION_OK) return succeeded(self, NULL, err);
    g_autoptr(PGresult) result = PQexec(
        self->db, "SET client_encoding = UTF8; SET client_min_messages = error; SET synchronous_commit = on;"
                  "SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off; SET lock_timeout = '2s';"
                  "SELECT pg_advisory_lock(hashtext('barn grid'))");
    self->locked = succeeded(self, result, err) && PQenterPipelineMode(self->db);
    if (g_strcmp0(PQresultErrorField(result, PG_DIAG_SQLSTATE), "55P03") == 0)
        barn_fail(err, BARN_ERROR_IO, "another server is using it");
    return self->locked;
}

static bool reconnect(connection *self, barn_error *err) {
    PQfinish(self->db);
    self->locked = false;
    self->db =
        PQconnectdbParams((const char *[]){"connect_timeout", "dbname", NULL}, (const char *[]){"5", self->url}, true);
    return start_session(self, err);
}

static void close_connection(void *handle) {
    connection *self = handle;
    PQfinish(self->db);
    g_hash_table_unref(self->prepared);
    g_free(self->url);
    g_free(self);
}

static void *open_connection(const char *url, barn_error *err) {
    connection *self = g_new0(connection, 1);
    self->prepared = g_hash_table_new(NULL, NULL);
    self->url = g_strdup(url);
    if (reconnect(self, err)) return self;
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

static bool enqueue(connection *self, db_statement statement, barn_error *err) {
    if (!self->locked && !reconnect(self, err)) return false;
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
    bool sent = true;
    if (g_hash_table_add(self->prepared, (char *)statement.sql)) {
        sent = PQsendPrepare(self->db, name, statement.sql, (int)statement.count, types);
        self->pipelined++;
    }
    sent = sent && PQsendQueryPrepared(self->db, name, (int)statement.count, texts, NULL, NULL, 0);
    self->pipelined++;
    return sent || succeeded(self, NULL, err);
}

/* Waits for all that is in the pipeline. Returns the last result, or NULL if any statement failed. */
static PGresult *drain(connection *self, barn_error *err) {
    if (!PQpipelineSync(self->db) && !succeeded(self, NULL, err)) return NULL;
    g_autoptr(PGresult) last = NULL;
    for (; self->pipelined > 0; self->pipelined--) {
        PQclear(last);
        last = PQgetResult(self->db);
        if (!succeeded(self, last, err)) return NULL;
        PQclear(PQgetResult(self->db)); /* the NULL that ends each statement's results */
    }
    g_autoptr(PGresult) end = PQgetResult(self->db);
    return PQresultStatus(end) == PGRES_PIPELINE_SYNC || succeeded(self, NULL, err) ? g_steal_pointer(&last) : NULL;
}

static bool send_statement(void *handle, db_statement statement, barn_error *err) {
    connection *self = handle;
    if (!enqueue(self, statement, err)) return false;
    if (self->pipelined < MAX_PIPELINED) return true;
    g_autoptr(PGresult) result = drain(self, err);
    return result != NULL;
}

static int64_t run(void *handle, db_statement statement, json_object *rows, barn_error *err) {
    connection *self = handle;
    g_autoptr(PGresult) result = enqueue(self, statement, err) ? drain(self, err) : NULL;
    if (!result) return -1;
    for (int i = 0; i < PQntuples(result); i++) json_append(rows, read_row(result, i));
    return g_ascii_strtoll(PQcmdTuples(result), NULL, 10);
}

/* A new session drops the transaction, and whatever the pipeline held or had not prepared. */
static void recover(void *handle) {
    if (((connection *)handle)->locked) reconnect(handle, NULL);
}

BARN_API const db_driver barn_grid_postgres = {open_connection, run, recover, close_connection, send_statement};
