/* unknown.h - how a schema says that the input may have columns which it does not list. */
#ifndef BARN_COLUMN_UNKNOWN_H
#define BARN_COLUMN_UNKNOWN_H

/* The name of an alias, whose `unreadable` says why. Being a field, it follows the schema into collections. */
#define BARN_UNKNOWN_COLUMNS "(unknown columns)"

#endif
