/* load.h - the functions that an analysis loads from files. */
#ifndef BARN_FUNCTIONS_LOAD_H
#define BARN_FUNCTIONS_LOAD_H

#include "base/base.h"
#include <barn/analysis.h>

typedef enum {
    BARN_OUTSIDE_CORRECTION,
    BARN_OUTSIDE_LOOKUP,
    BARN_OUTSIDE_LUMI_MASK,
    BARN_OUTSIDE_EXTERN,
    BARN_OUTSIDE_PREDICTOR,
} barn_outside_kind;

/* Keeps files unpacked, since an analysis takes dozens of corrections from one. A zeroed cache is empty. */
typedef struct {
    GHashTable *files;
} barn_outside_cache;

void barn_outside_cache_clear(barn_outside_cache *cache);

/* Loads the function `name` from a local file. A luminosity mask has no name, and a model's is the length of its
 * open dimensions. The caller calls out->free. */
bool barn_outside_load(barn_outside_cache *cache, barn_outside_kind kind, const char *path, const char *name,
                       barn_function *out, barn_error *err);

/* The names of a correction's inputs, in their order. NULL for any other function. */
const char *const *barn_correction_input_names(const barn_function *function);

/* Whether barn itself computes the function, from its file alone. */
bool barn_outside_is_own(barn_outside_kind kind, const barn_function *function);

/* The user's own headers that a C file includes; none for a library. The caller frees them with g_strfreev. */
char **barn_extern_headers(const char *path, barn_error *err);

#endif
