/* database.h - the server's state, in SQLite or PostgreSQL, through SQL that both understand.
 *
 * The first write starts a transaction. A failure sticks: later statements do nothing and find nothing, and the commit
 * reports it. SQL is always a literal, with $1, $2... for the values, and is prepared once. */
#ifndef BARN_GRID_SERVER_DATABASE_H
#define BARN_GRID_SERVER_DATABASE_H

#include "grid/message.h"

enum { DB_MAX_VALUES = 16 };

typedef struct {
    enum { DB_INTEGER, DB_REAL, DB_TEXT } kind;
    int64_t integer;
    double real;
    const char *text; /* NULL is NULL */
} db_value;

#define INT(x)                                                                                                         \
    { .kind = DB_INTEGER, .integer = (int64_t)(x) }
#define REAL(x)                                                                                                        \
    { .kind = DB_REAL, .real = (x) }
#define TEXT(x)                                                                                                        \
    { .kind = DB_TEXT, .text = (x) }

typedef struct {
    const char *sql;
    const db_value *values;
    size_t count;
} db_statement;

typedef struct {
    void *(*open)(const char *where, barn_error *err);
    /* Appends an object to `rows` for each row, without its NULLs. Returns the number of rows changed, or -1. */
    int64_t (*run)(void *connection, db_statement statement, json_object *rows, barn_error *err);
    /* After a failure: drops the transaction, and connects again if need be. */
    void (*recover)(void *connection);
    void (*close)(void *connection);
    /* Queues a statement whose result is not needed, for the next `run` to send and check; or NULL. */
    bool (*send)(void *connection, db_statement statement, barn_error *err);
} db_driver;

extern const db_driver grid_sqlite;

typedef struct {
    const db_driver *driver;
    void *connection;
    uint64_t writes; /* statements in the open transaction */
    bool failed;
    barn_error failure;
} grid_db;

/* `where` is a path or a postgresql:// URL. Makes the tables if they are new. */
bool db_open(grid_db *db, const char *where, barn_error *err);
void db_close(grid_db *db);
/* Returns once the writes are on disk. After a failure, none of them took place. */
bool db_commit(grid_db *db, barn_error *err);

#define DB_STATEMENT(sql, ...)                                                                                         \
    (db_statement) {                                                                                                   \
        sql, (const db_value[]){{0}, __VA_ARGS__} + 1,                                                                 \
            sizeof((const db_value[]){{0}, __VA_ARGS__}) / sizeof(db_value) - 1                                        \
    }
/* Does not wait for the database. */
#define db_write(db, sql, ...) db_run_write(db, DB_STATEMENT(sql, __VA_ARGS__))
/* A write that returns the number of rows changed. */
#define db_change(db, sql, ...) db_run_change(db, DB_STATEMENT(sql, __VA_ARGS__))
/* An array of objects. */
#define db_rows(db, sql, ...) db_run_rows(db, DB_STATEMENT(sql, __VA_ARGS__))
/* The first row, or NULL. */
#define db_row(db, sql, ...) db_run_row(db, DB_STATEMENT(sql, __VA_ARGS__))
/* The first row's only column, or 0. */
#define db_integer(db, sql, ...) db_run_integer(db, DB_STATEMENT(sql, __VA_ARGS__))

void db_run_write(grid_db *db, db_statement statement);
int64_t db_run_change(grid_db *db, db_statement statement);
json_object *db_run_rows(grid_db *db, db_statement statement);
json_object *db_run_row(grid_db *db, db_statement statement);
int64_t db_run_integer(grid_db *db, db_statement statement);

/* Takes `count` ids in a row that were never used for a "job", a "pilot" or a "token", and returns the first. */
int64_t db_take_ids(grid_db *db, const char *kind, int64_t count);
/* Parses a column that holds JSON. */
json_object *db_parse(const json_object *row, const char *column);

#endif
