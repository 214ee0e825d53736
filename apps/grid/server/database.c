/* database.c - the tables, and transactions over either driver. */
#include "grid/server/database.h"

enum { FORMAT_VERSION = 2 };

/* The tables of version 1, from which a new database starts too.
 * Times are seconds since 1970, memory is in megabytes, and sizes are in bytes. */
static const char *const schema[] = {
    /* `open` counts jobs that have not ended; `recent` is core-seconds of use, faded as of `recent_at`. */
    "CREATE TABLE users (name TEXT PRIMARY KEY, share FLOAT DEFAULT 1, stored BIGINT DEFAULT 0, open BIGINT DEFAULT 0,"
    " done BIGINT DEFAULT 0, failed BIGINT DEFAULT 0, killed BIGINT DEFAULT 0, recent FLOAT DEFAULT 0,"
    " recent_at FLOAT DEFAULT 0, credential TEXT)",
    /* `proof` is a token's SHA-256, or "x509:" and a subject. One with a `pilot` starts only that pilot. */
    "CREATE TABLE tokens (id BIGINT PRIMARY KEY, proof TEXT UNIQUE, name TEXT, role TEXT, site TEXT, serves TEXT,"
    " pilot BIGINT, created FLOAT, expires FLOAT, revoked FLOAT)",
    "CREATE TABLE submissions (owner TEXT, key TEXT, digest TEXT, first BIGINT, count BIGINT, created FLOAT,"
    " PRIMARY KEY (owner, key))",
    /* The description shared by `copies` jobs, from `id` on, which wait for `blockers` others. */
    "CREATE TABLE specs (id BIGINT PRIMARY KEY, copies BIGINT, owner TEXT, name TEXT, submitted FLOAT,"
    " blockers BIGINT, sandbox TEXT, body TEXT)",
    "CREATE INDEX specs_by_sandbox ON specs (sandbox) WHERE sandbox IS NOT NULL",
    "CREATE TABLE waits (job BIGINT, spec BIGINT, PRIMARY KEY (job, spec))",
    "CREATE TABLE queues (id BIGINT PRIMARY KEY, needs TEXT)",
    "CREATE TABLE jobs (id BIGINT PRIMARY KEY, spec BIGINT, owner TEXT, state TEXT, queue BIGINT,"
    " attempts BIGINT DEFAULT 0, started FLOAT, ended FLOAT, reason TEXT)",
    "CREATE INDEX jobs_by_queue ON jobs (queue, id) WHERE queue IS NOT NULL",
    "CREATE INDEX jobs_by_owner ON jobs (owner, id)",
    /* `archive` is the size of the output sandbox; `claimed` is 1 once it may write output data. */
    "CREATE TABLE attempts (job BIGINT, attempt BIGINT, owner TEXT, pilot BIGINT, site TEXT, node TEXT, cores BIGINT,"
    " reserved FLOAT, state TEXT, waited FLOAT, started FLOAT, ended FLOAT, reason TEXT, status BIGINT,"
    " cpu FLOAT DEFAULT 0, memory FLOAT DEFAULT 0, archive BIGINT DEFAULT 0, claimed BIGINT DEFAULT 0, stdout TEXT,"
    " stderr TEXT, PRIMARY KEY (job, attempt))",
    "CREATE INDEX attempts_by_pilot ON attempts (pilot) WHERE ended IS NULL",
    /* `batch` is its id in the batch system, if the director sent it. */
    "CREATE TABLE pilots (id BIGINT PRIMARY KEY, state TEXT, site TEXT, node TEXT, serves TEXT, directed BIGINT,"
    " batch TEXT, token BIGINT, proof TEXT, settings TEXT, jobs BIGINT DEFAULT 0, created FLOAT, started FLOAT,"
    " expires FLOAT, ended FLOAT, reason TEXT)",
    "CREATE INDEX pilots_alive ON pilots (id) WHERE ended IS NULL",
    /* A job of `owner` failed on this node, and then succeeded on another. */
    "CREATE TABLE blame (site TEXT, node TEXT, owner TEXT, at FLOAT, PRIMARY KEY (site, node, owner))",
    "CREATE TABLE aside (site TEXT, node TEXT, until FLOAT, reason TEXT, PRIMARY KEY (site, node))",
    "CREATE TABLE usage (owner TEXT, site TEXT, attempts BIGINT, cpu FLOAT, wall FLOAT, memory_seconds FLOAT,"
    " peak_memory FLOAT, PRIMARY KEY (owner, site))",
    "CREATE TABLE files (owner TEXT, hash TEXT, size BIGINT, stored FLOAT, PRIMARY KEY (owner, hash))",
    "CREATE TABLE software (name TEXT, version TEXT, owner TEXT, hash TEXT, shared BIGINT,"
    " PRIMARY KEY (name, version, owner))",
    /* `vouched` is 1 if the URL is from an admin, or from a pilot that serves the whole group. */
    "CREATE TABLE replicas (name TEXT, site TEXT, url TEXT, owner TEXT, vouched BIGINT, PRIMARY KEY (name, site))",
    "INSERT INTO counters VALUES ('job', 0), ('pilot', 0), ('token', 0)",
};

static const char *const to_version_2[] = {
    /* A token with a `parent` was made by that credential for one pilot; its `pilot` is -1 until it is used. */
    "ALTER TABLE tokens ADD COLUMN parent BIGINT",
    "CREATE INDEX tokens_by_pilot ON tokens (pilot)",
    /* `token` submitted the jobs. `broken` is 1 while they have all failed because of one that they wait for. */
    "ALTER TABLE specs ADD COLUMN token BIGINT",
    "ALTER TABLE specs ADD COLUMN broken BIGINT DEFAULT 0",
    "ALTER TABLE specs ADD COLUMN production TEXT",
    "CREATE INDEX specs_by_production ON specs (owner, production) WHERE production IS NOT NULL",
    /* Attempts up to `earlier` were made before the job was last resubmitted. */
    "ALTER TABLE jobs ADD COLUMN earlier BIGINT DEFAULT 0",
    /* `parted` is 1 once the pilot has sent what a killed attempt printed. */
    "ALTER TABLE attempts ADD COLUMN parted BIGINT DEFAULT 0",
    "CREATE INDEX waits_by_spec ON waits (spec, job)",
    /* As `waits`, for a single job. A row of either stays until `job` has succeeded. */
    "CREATE TABLE follows (job BIGINT, follower BIGINT, PRIMARY KEY (job, follower))",
    "CREATE INDEX follows_by_follower ON follows (follower)",
    /* An entry counts for other users if it is `shared`: an admin made it, or a pilot that the user did not start. */
    ("CREATE TABLE catalogue (name TEXT, site TEXT, owner TEXT, url TEXT, vouched BIGINT, shared BIGINT,"
     " PRIMARY KEY (name, site, owner))"),
    ("INSERT INTO catalogue SELECT name, site, owner, url, vouched, CASE WHEN vouched = 1 OR owner || '/' || site IN"
     " (SELECT owner || '/' || site FROM attempts WHERE claimed = 1) THEN 1 ELSE 0 END FROM replicas"),
    "DROP TABLE replicas",
    "UPDATE counters SET value = 2 WHERE name = 'version'",
};

static int64_t run(grid_db *db, db_statement statement, json_object *rows) {
    int64_t changed = db->failed ? -1 : db->driver->run(db->connection, statement, rows, &db->failure);
    db->failed = changed < 0;
    return MAX(changed, 0);
}

static void hand_over(grid_db *db, db_statement statement) {
    if (!db->driver->send)
        run(db, statement, NULL);
    else if (!db->failed)
        db->failed = !db->driver->send(db->connection, statement, &db->failure);
}

static void begin(grid_db *db) {
    if (db->writes++ == 0) hand_over(db, (db_statement){.sql = "BEGIN"});
}

void db_run_write(grid_db *db, db_statement statement) {
    begin(db);
    hand_over(db, statement);
}

int64_t db_run_change(grid_db *db, db_statement statement) {
    begin(db);
    return run(db, statement, NULL);
}

json_object *db_run_rows(grid_db *db, db_statement statement) {
    json_object *rows = json_object_new_array();
    run(db, statement, rows);
    return rows;
}

json_object *db_run_row(grid_db *db, db_statement statement) {
    g_autoptr(json_object) rows = db_run_rows(db, statement);
    return json_object_get(json_at(rows, 0));
}

int64_t db_run_integer(grid_db *db, db_statement statement) {
    g_autoptr(json_object) row = db_run_row(db, statement);
    const struct lh_entry *column = row ? lh_table_head(json_object_get_object(row)) : NULL;
    return column ? json_object_get_int64(lh_entry_v(column)) : 0;
}

bool db_commit(grid_db *db, barn_error *err) {
    if (db->writes) run(db, (db_statement){.sql = "COMMIT"}, NULL);
    db->writes = 0;
    if (!db->failed) return true;
    db->failed = false;
    db->driver->recover(db->connection);
    return barn_fail(err, BARN_ERROR_IO, "the database failed: %s", db->failure.message);
}

int64_t db_take_ids(grid_db *db, const char *kind, int64_t count) {
    db_write(db, "UPDATE counters SET value = value + $2 WHERE name = $1", TEXT(kind), INT(count));
    return db_integer(db, "SELECT value FROM counters WHERE name = $1", TEXT(kind)) - count + 1;
}

json_object *db_parse(const json_object *row, const char *column) {
    return json_get(row, column) ? json_tokener_parse(json_text(row, column)) : NULL;
}

static bool prepare_tables(grid_db *db, barn_error *err) {
    db_write(db, "CREATE TABLE IF NOT EXISTS counters (name TEXT PRIMARY KEY, value BIGINT)");
    int64_t version = db_integer(db, "SELECT value FROM counters WHERE name = 'version'");
    if (version > FORMAT_VERSION)
        return barn_fail(err, BARN_ERROR_UNSUPPORTED,
                         "its format has version %" PRId64 ", and this barn reads up to %d", version, FORMAT_VERSION);
    if (version == 0) {
        for (size_t i = 0; i < G_N_ELEMENTS(schema); i++) db_write(db, schema[i]);
        db_write(db, "INSERT INTO counters VALUES ('version', 1)");
    }
    for (size_t i = 0; version < 2 && i < G_N_ELEMENTS(to_version_2); i++) db_write(db, to_version_2[i]);
    return db_commit(db, err);
}

bool db_open(grid_db *db, const char *where, barn_error *err) {
    bool postgres = g_str_has_prefix(where, "postgresql://") || g_str_has_prefix(where, "postgres://");
    db->driver = postgres ? barn_module_symbol("grid_postgres", "barn_grid_postgres", "libpq-dev", err) : &grid_sqlite;
    db->connection = db->driver ? db->driver->open(where, err) : NULL;
    /* A URL may hold a password, and is not shown. */
    return (db->connection && prepare_tables(db, err)) ||
           barn_error_prefix(err, "cannot open %s", postgres ? "the PostgreSQL database" : where);
}

void db_close(grid_db *db) {
    if (db->connection) db->driver->close(db->connection);
}
