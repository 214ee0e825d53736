/* module.h - the entry to the module that fits, which is the only part of barn that links GSL. */
#ifndef BARN_STATS_FIT_MODULE_H
#define BARN_STATS_FIT_MODULE_H

#include "base/arena.h"
#include <barn/fit.h>

typedef struct {
    /* Fills `fit` with arrays in `arena`. */
    bool (*solve)(const barn_histogram *histogram, const barn_fit_options *options, barn_fit *fit, barn_arena *arena,
                  barn_error *err);
} barn_fit_module;

BARN_API extern const barn_fit_module barn_module_fit;

#endif
