/* split.h - a correction or a table as two functions: one finds each row's cell, and the other computes from the cell.
 * Those with the same edges have the same search, so a plan runs it once for all of them. */
#ifndef BARN_FUNCTIONS_SPLIT_H
#define BARN_FUNCTIONS_SPLIT_H

#include "base/base.h"
#include <barn/analysis.h>

enum { BARN_MAX_SPLIT_ARGUMENTS = 64 };

typedef struct {
    barn_function function;
    size_t count;
    uint8_t arguments[BARN_MAX_SPLIT_ARGUMENTS]; /* those of the whole function that it takes */
    barn_type types[BARN_MAX_SPLIT_ARGUMENTS + 1];
    double cost; /* for a row, in additions */
    bool never_fails;
    uint64_t digest[2]; /* of a search: all that it does. Of a value: the known arguments that it was made for */
} barn_half;

typedef struct {
    barn_half search; /* with no arguments where there is none */
    barn_half value;  /* after a search, it takes the cell as a last argument */
} barn_split_function;

/* The arguments whose value, if it is known, spares work: a bit for each. */
uint64_t barn_split_choosers(const barn_function *function);
/* `known` has one value for each argument that is `constant`. The halves last as long as the function.
 * NULL for a function of another kind. */
const barn_split_function *barn_split_at_search(const barn_function *function, const barn_argument *known);

#endif
