/* sweights.c - a fit's sWeights, as a table by bin.
 *
 * With f_k the share of shape k in a bin and mu the fit's entries there, the weights are W⁻¹ f / mu, where
 * W_jk = Σ f_j f_k / mu. Under the fit, those of one shape then add up to its yield, and to 0 for every other shape. */
#include "stats/fit/problem.h"
#include <gsl/gsl_errno.h>
#include <gsl/gsl_linalg.h>

double *barn_fit_find_sweights(const fit_problem *problem, const double *parameters, const double *expected,
                               barn_arena *arena) {
    size_t count = problem->component_count, bins = problem->bins;
    g_autofree double *shares = g_new0(double, count *bins);
    double unit[FIT_MAX_PARAMETERS], overlaps[FIT_MAX_COMPONENTS * FIT_MAX_COMPONENTS] = {0};
    memcpy(unit, parameters, sizeof unit);
    for (size_t j = 0; j < count; j++) {
        unit[problem->components[j].first] = 1;
        barn_fit_add_entries(problem, &problem->components[j], unit, fit_bins(problem), shares + j * bins);
        for (size_t k = 0; k <= j; k++)
            for (size_t i = 0; i < bins; i++)
                if (expected[i] > 0)
                    overlaps[j * count + k] += shares[j * bins + i] * shares[k * bins + i] / expected[i];
    }
    gsl_matrix_view inverse = gsl_matrix_view_array(overlaps, count, count);
    if (gsl_linalg_cholesky_decomp1(&inverse.matrix) != GSL_SUCCESS ||
        gsl_linalg_cholesky_invert(&inverse.matrix) != GSL_SUCCESS)
        return NULL;
    double *weights = barn_arena_new(arena, double, 2 * bins);
    for (size_t j = 0; j < count; j++) {
        double *own = problem->components[j].is_signal ? weights : weights + bins;
        for (size_t k = 0; k < count; k++)
            for (size_t i = 0; i < bins; i++)
                if (expected[i] > 0) own[i] += overlaps[j * count + k] * shares[k * bins + i] / expected[i];
    }
    return weights;
}
