/* formula.h - an expression of the language, as a function of x and some parameters. One thread at a time uses it. */
#ifndef BARN_STATS_FIT_FORMULA_H
#define BARN_STATS_FIT_FORMULA_H

#include "base/base.h"

typedef struct barn_formula barn_formula;

BARN_INTERNAL barn_formula *barn_formula_new(const char *text, const char *const *parameters, size_t count,
                                             barn_error *err);
BARN_INTERNAL void barn_formula_free(barn_formula *formula);
/* Replaces each x by the value there, which is NaN where there is none. */
BARN_INTERNAL void barn_formula_apply(barn_formula *formula, const double *parameters, size_t count, double *x);

#endif
