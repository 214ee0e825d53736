/* formula.h - formulas such as 'y ~ x * region + I(x**2) - 1', as R and statsmodels write them. */
#ifndef BARN_STATS_MODEL_FORMULA_H
#define BARN_STATS_MODEL_FORMULA_H

#include "base/base.h"
#include <barn/model.h>

typedef struct {
    char *target;
    /* Each term is a GPtrArray of the texts that it multiplies. The text "." stands for all other columns. */
    GPtrArray *terms, *removed;
    bool intercept;
} model_formula;

bool barn_model_formula_parse(model_formula *formula, const char *text, barn_error *err);
void barn_model_formula_clear(model_formula *formula);
/* The expressions that a model with these options runs. The caller frees the array. */
BARN_INTERNAL GPtrArray *barn_model_expressions(const barn_model_options *options);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(model_formula, barn_model_formula_clear)

#endif
