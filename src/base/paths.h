/* paths.h - patterns of file names. */
#ifndef BARN_BASE_PATHS_H
#define BARN_BASE_PATHS_H

#include "base/base.h"

/* The pattern that matches this path alone. The caller frees it. */
BARN_INTERNAL char *barn_glob_escape(const char *path);
/* The names that match a pattern which counts from `directory`, written as the pattern is: from there, or absolute. */
BARN_INTERNAL GPtrArray *barn_glob_from(const char *directory, const char *pattern);

/* The path of a file that comes with barn, by its name below share/; or NULL. The caller frees it. */
BARN_INTERNAL char *barn_shared_file(const char *name);

#endif
