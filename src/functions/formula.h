/* formula.h - the part of TFormula that correctionlib allows, run over a block of rows at a time. */
#ifndef BARN_FUNCTIONS_FORMULA_H
#define BARN_FUNCTIONS_FORMULA_H

#include "base/arena.h"

enum { BARN_FORMULA_ROWS = 128 };

typedef struct {
    const struct barn_formula_step *steps;
    size_t step_count, result;
    size_t variable_count, parameter_count; /* one more than the highest that it uses */
} barn_formula;

bool barn_formula_compile(barn_formula *formula, const char *text, barn_arena *arena, barn_error *err);

typedef double barn_formula_column[BARN_FORMULA_ROWS];

/* Each row has its own parameters. `scratch` has step_count columns. Returns the column of results. */
const double *barn_formula_run(const barn_formula *formula, size_t rows, barn_formula_column *variables,
                               const double *const *parameters, barn_formula_column *scratch);

#endif
