/* lookup.h - the inside of a barn_lookup. */
#ifndef BARN_SOURCE_LOOKUP_H
#define BARN_SOURCE_LOOKUP_H

#include "source/friend.h"

/* Its URL, its identity, and the columns of its first source with types that are wide enough for all. */
const barn_source_info *barn_lookup_describe(const barn_lookup *lookup);
const char *barn_lookup_key_names(const barn_lookup *lookup);
const barn_key_columns *barn_lookup_key(const barn_lookup *lookup);
/* As barn_source_add_key, for all its sources. */
bool barn_lookup_add_key(const barn_lookup *lookup, GString *parts);

/* Writes the row that has each of the keys, counted from 1; or 0. */
bool barn_lookup_find(barn_lookup *lookup, const int64_t *keys, size_t count, int64_t *rows, barn_error *err);
/* A whole column, which lasts as long as the lookup. Its row 0 is blank, though not always marked as missing. */
bool barn_lookup_column(barn_lookup *lookup, size_t column, barn_column *out, barn_error *err);

#endif
