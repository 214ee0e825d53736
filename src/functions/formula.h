/* formula.h - the part of TFormula that correctionlib allows, run over a block of rows at a time. */
#ifndef BARN_FUNCTIONS_FORMULA_H
#define BARN_FUNCTIONS_FORMULA_H

#include "base/arena.h"
#include "functions/edges.h"

/* Its coefficients are the numbers in its text and its parameters. */
typedef struct {
    const struct barn_formula_step *steps;
    const struct kernels *kernels;
    size_t step_count, result, coefficient_count;
    size_t variable_count, parameter_count; /* one more than the highest that it uses */
    double cost;                            /* for a row, in additions */
} barn_formula;

bool barn_formula_compile(barn_formula *formula, const char *text, barn_arena *arena, barn_error *err);
/* A text that is the same for formulas that differ in nothing but their coefficients. */
void barn_formula_append_shape(const barn_formula *formula, GString *out);
void barn_formula_coefficients(const barn_formula *formula, const double *parameters, double *out);

typedef double barn_formula_column[BARN_FUNCTION_ROWS];

/* Each row has its own coefficients. `scratch` and `operands` have room for each step. Returns the results. */
const double *barn_formula_run(const barn_formula *formula, size_t rows, const double *const *variables,
                               barn_formula_column *coefficients, barn_formula_column *scratch,
                               const double **operands);

#endif
