/* database.h - the index's SQLite file, with a failure that sticks until it is asked for. */
#ifndef BARN_STORE_INDEX_DATABASE_H
#define BARN_STORE_INDEX_DATABASE_H

#include "base/base.h"
#include <sqlite3.h>

typedef struct {
    char *path;
    sqlite3 *connection;
    GHashTable *statements; /* by the address of their SQL */
    barn_error failure;
} database;

/* Makes the file if there is none, and starts it anew if it is damaged or of another version. Where the directory is
 * missing or cannot be written, the index lives in memory. */
void database_open(database *db, const char *directory);
void database_close(database *db);

/* Binds an argument for each letter of `types`: 't' a text or NULL, 'i' an int64_t. `sql` is a literal.
 * database_run then does the statement; after database_query, database_next gives each row. */
void database_run(database *db, const char *sql, const char *types, ...);
sqlite3_stmt *database_query(database *db, const char *sql, const char *types, ...);
bool database_next(database *db, sqlite3_stmt *query);

/* Commits any transaction or, after a failure, rolls it back and reports that. */
bool database_finish(database *db, barn_error *err);

#endif
