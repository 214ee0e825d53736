/* lapack.h - the linear algebra of models, in a module, so that no other command pays for loading LAPACK.
 * Matrices are n by n and symmetric, and should have a diagonal near 1. Each call runs on one thread. */
#ifndef BARN_STATS_MODEL_LAPACK_H
#define BARN_STATS_MODEL_LAPACK_H

#include "base/base.h"

typedef struct {
    /* Replaces a matrix by its Cholesky factor. Returns its condition number: infinity if it is not definite. */
    double (*factor)(size_t n, double *matrix);
    /* Replaces each of `count` vectors b by the x for which matrix x = b. */
    void (*solve)(size_t n, const double *factor, size_t count, double *vectors);
    /* The eigenvalues, descending, and the eigenvectors, one after the other, of S matrix S, where S is the diagonal
     * `scales`. The matrix must be semidefinite, and is destroyed. Small eigenvalues keep their digits however unlike
     * the scales are. False if that fails. */
    bool (*decompose)(size_t n, double *matrix, const double *scales, double *values, double *vectors);
} barn_lapack;

BARN_API extern const barn_lapack barn_module_lapack;

static inline const barn_lapack *barn_lapack_load(barn_error *err) {
    return barn_module_symbol("lapack", "barn_module_lapack", "liblapacke-dev", err);
}

#endif
