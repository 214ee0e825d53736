/* formula.h - the expression of a tree's alias, computed as TTree::Draw computes it. */
#ifndef BARN_FORMAT_ROOT_FORMULA_H
#define BARN_FORMAT_ROOT_FORMULA_H

#include "base/arena.h"
#include <barn/column.h>

enum { ROOT_FORMULA_MOST_STEPS = 1000, ROOT_FORMULA_WHOLE = -1 };

typedef struct {
    size_t column;
    int64_t item; /* the one that a subscript takes from a list, or ROOT_FORMULA_WHOLE */
} root_operand;

typedef struct root_formula {
    const struct root_formula_step *steps;
    size_t step_count;
    const root_operand *operands;
    size_t operand_count;
    bool is_condition; /* its value is 0 or 1 */
} root_formula;

/* What the names in a formula may stand for. A column hides an alias. */
typedef struct {
    const GArray *fields;
    GHashTable *columns; /* an index into `fields` plus 1, by name */
    GHashTable *aliases; /* a text, by name */
} root_formula_names;

/* Returns NULL, or why the text cannot be computed. */
const char *root_formula_compile(root_formula *formula, const char *text, const root_formula_names *names,
                                 barn_arena *arena);
/* `values` has one for each operand, and `stack` room for one for each step. */
double root_formula_run(const root_formula *formula, const double *values, double *stack);

#endif
