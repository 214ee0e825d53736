/* lapack.c - see lapack.h. */
#include "stats/model/lapack.h"
#include <lapacke.h>
#include <math.h>

/* They exist where the system's LAPACK is OpenBLAS, whose rounding depends on its number of threads. */
extern int openblas_get_num_threads(void) __attribute__((weak));
extern void openblas_set_num_threads(int threads) __attribute__((weak));

static int use_threads(int threads) {
    if (!openblas_set_num_threads) return 1;
    int before = openblas_get_num_threads();
    openblas_set_num_threads(threads);
    return before;
}

static double factor(size_t n, double *matrix) {
    int size = (int)n, threads = use_threads(1);
    double norm = LAPACKE_dlansy(LAPACK_COL_MAJOR, '1', 'L', size, matrix, size), reciprocal = 0;
    if (LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'L', size, matrix, size) == 0)
        LAPACKE_dpocon(LAPACK_COL_MAJOR, 'L', size, matrix, size, norm, &reciprocal);
    use_threads(threads);
    return 1 / reciprocal;
}

static void solve(size_t n, const double *factored, size_t count, double *vectors) {
    int size = (int)n, threads = use_threads(1);
    LAPACKE_dpotrs(LAPACK_COL_MAJOR, 'L', size, (int)count, factored, size, vectors, size);
    use_threads(threads);
}

/* With matrix = GᵀG by a pivoted Cholesky, these are the singular values and vectors of G S, by Jacobi's method. */
static bool decompose(size_t n, double *matrix, const double *scales, double *values, double *vectors) {
    int size = (int)n, threads = use_threads(1), rank = 0, notes[3];
    g_autofree int *pivots = g_new(int, n);
    g_autofree double *root = g_new0(double, (n * n));
    double statistics[7] = {1, 1}, unused = 0;
    bool ok = LAPACKE_dpstrf(LAPACK_COL_MAJOR, 'U', size, matrix, size, pivots, &rank, -1) >= 0;
    for (size_t j = 0; ok && j < n; j++) {
        size_t column = pivots[j] - 1;
        for (size_t i = 0; i <= j && i < (size_t)rank; i++) root[column * n + i] = matrix[j * n + i] * scales[column];
    }
    ok = ok && LAPACKE_dgejsv(LAPACK_COL_MAJOR, 'C', 'N', 'V', 'R', 'N', 'N', size, size, root, size, values, &unused,
                              1, vectors, size, statistics, notes) == 0;
    for (size_t i = 0; ok && i < n; i++) values[i] = pow(values[i] * statistics[0] / statistics[1], 2);
    use_threads(threads);
    return ok;
}

const barn_lapack barn_module_lapack = {.factor = factor, .solve = solve, .decompose = decompose};
