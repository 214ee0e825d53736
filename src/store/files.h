/* files.h - the files that an input depends on. */
#ifndef BARN_STORE_FILES_H
#define BARN_STORE_FILES_H

#include "base/base.h"

/* The local paths of all that reading an input may touch, in every replica: the input itself and, if it is a
 * collection, the files that it owns and those that it points into. They need not exist. Only a collection is opened,
 * and one that does not open has just its first file. The caller frees the list with g_strfreev. */
BARN_INTERNAL char **barn_store_input_files(const char *url);

#endif
