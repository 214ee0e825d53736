/* minimise.c - finds a minimum of χ² with GSL's Levenberg-Marquardt, and the errors from the curvature there.
 *
 * That method sees the likelihood as a sum of squares, which is only roughly so where bins hold few entries. So
 * Newton's steps with the true second derivatives finish the descent, and tell whether it has reached a minimum. */
#include "stats/fit/problem.h"
#include <gsl/gsl_eigen.h>
#include <gsl/gsl_multifit_nlinear.h>
#include <math.h>

enum { MAX_ITERATIONS = 200, NEWTON_STEPS = 20, SQUARE = FIT_MAX_PARAMETERS * FIT_MAX_PARAMETERS };

/* GSL's differences are relative to a coordinate, so coordinates start here and move by about 1. */
static const double ORIGIN = 16;
/* The expected fall of χ² that is left at a minimum: parameters are then within 0.003 of their errors. */
static const double TOLERANCE = 1e-5;
/* The rise of χ² over which second derivatives are taken, which is a twentieth of an error. */
static const double RISE = 0.0025;

typedef struct {
    const fit_problem *problem;
    size_t count;                     /* of free parameters */
    size_t index[FIT_MAX_PARAMETERS]; /* of each among all */
    double unit[FIT_MAX_PARAMETERS];
    double *parameters;
    double *residuals;
} descent;

static double typical_size(const fit_problem *problem, const double *parameters, size_t i) {
    double span = problem->high - problem->low, entries = 0;
    switch (problem->variables[i].role) {
    case FIT_YIELD:
        for (size_t bin = 0; bin < problem->bins; bin++) entries += fabs(problem->values[bin]);
        return entries;
    case FIT_POSITION: return fabs(parameters[i + 1]);
    case FIT_WIDTH: return fabs(parameters[i]);
    case FIT_SLOPE: return 1 / span;
    case FIT_ENDPOINT: return span / 10;
    case FIT_OWN: return parameters[i] != 0 ? fabs(parameters[i]) : 1;
    default: return 1;
    }
}

static void place(const descent *d, const gsl_vector *x, double *parameters) {
    memmove(parameters, d->parameters, d->problem->count * sizeof *parameters);
    for (size_t k = 0; k < d->count; k++) parameters[d->index[k]] += (gsl_vector_get(x, k) - ORIGIN) * d->unit[k];
}

static int evaluate(const gsl_vector *x, void *context, gsl_vector *residuals) {
    const descent *d = context;
    double parameters[FIT_MAX_PARAMETERS];
    place(d, x, parameters);
    barn_fit_residuals(d->problem, parameters, d->residuals);
    gsl_vector_view view = gsl_vector_view_array(d->residuals, d->problem->bins);
    return gsl_vector_memcpy(residuals, &view.vector);
}

static void descend(descent *d) {
    gsl_multifit_nlinear_parameters settings = gsl_multifit_nlinear_default_parameters();
    settings.fdtype = GSL_MULTIFIT_NLINEAR_CTRDIFF;
    settings.scale = gsl_multifit_nlinear_scale_levenberg;
    settings.h_df = 1e-7;
    gsl_multifit_nlinear_fdf function = {.f = evaluate, .n = d->problem->bins, .p = d->count, .params = d};
    gsl_multifit_nlinear_workspace *work =
        gsl_multifit_nlinear_alloc(gsl_multifit_nlinear_trust, &settings, function.n, function.p);
    if (!work) return;
    double start[FIT_MAX_PARAMETERS];
    gsl_vector_view x = gsl_vector_view_array(start, d->count);
    gsl_vector_set_all(&x.vector, ORIGIN);
    int reason;
    if (gsl_multifit_nlinear_init(&x.vector, &function, work) == GSL_SUCCESS) {
        gsl_multifit_nlinear_driver(MAX_ITERATIONS, 1e-8, 0, 0, NULL, NULL, &reason, work);
        place(d, gsl_multifit_nlinear_position(work), d->parameters);
    }
    gsl_multifit_nlinear_free(work);
}

/* χ² with the free parameters j and k moved by so many units. */
static double chi2_beside(const descent *d, size_t j, double j_units, size_t k, double k_units) {
    double parameters[FIT_MAX_PARAMETERS];
    memcpy(parameters, d->parameters, d->problem->count * sizeof *parameters);
    parameters[d->index[j]] += j_units * d->unit[j];
    parameters[d->index[k]] += k_units * d->unit[k];
    return barn_fit_residuals(d->problem, parameters, d->residuals);
}

/* Makes the unit of k the distance over which χ² curves up by about RISE. False if it never does. */
static bool calibrate(descent *d, size_t k, double chi2) {
    for (int round = 0; round < 30; round++) {
        double rise = (chi2_beside(d, k, 1, k, 0) + chi2_beside(d, k, -1, k, 0)) / 2 - chi2;
        if (rise > RISE / 4 && rise < RISE * 4) return true;
        d->unit[k] *= CLAMP(sqrt(RISE / fmax(fabs(rise), 1e-30)), 0.05, 4);
    }
    return false;
}

static void differentiate(const descent *d, double chi2, double *gradient, double *hessian) {
    double bend[FIT_MAX_PARAMETERS];
    for (size_t j = 0; j < d->count; j++) {
        double up = chi2_beside(d, j, 1, j, 0), down = chi2_beside(d, j, -1, j, 0);
        gradient[j] = (8 * (chi2_beside(d, j, 0.5, j, 0) - chi2_beside(d, j, -0.5, j, 0)) - (up - down)) / 6;
        hessian[j * d->count + j] = bend[j] = up + down - 2 * chi2;
        for (size_t k = 0; k < j; k++) {
            double both = chi2_beside(d, j, 1, k, 1) + chi2_beside(d, j, -1, k, -1) - 2 * chi2;
            hessian[j * d->count + k] = hessian[k * d->count + j] = (both - bend[j] - bend[k]) / 2;
        }
    }
}

/* False, with the parameter that has most part in it, if χ² is flat or curves down in some direction. */
static bool invert(size_t count, double *hessian, double *inverse, size_t *culprit) {
    double values[FIT_MAX_PARAMETERS], vectors[SQUARE];
    gsl_matrix_view matrix = gsl_matrix_view_array(hessian, count, count);
    gsl_matrix_view directions = gsl_matrix_view_array(vectors, count, count);
    gsl_vector_view curvatures = gsl_vector_view_array(values, count);
    gsl_eigen_symmv_workspace *work = gsl_eigen_symmv_alloc(count);
    gsl_eigen_symmv(&matrix.matrix, &curvatures.vector, &directions.matrix, work);
    gsl_eigen_symmv_free(work);
    gsl_eigen_symmv_sort(&curvatures.vector, &directions.matrix, GSL_EIGEN_SORT_VAL_ASC);
    *culprit = 0;
    for (size_t j = 0; j < count; j++) {
        if (fabs(vectors[j * count]) > fabs(vectors[*culprit * count])) *culprit = j;
        for (size_t k = 0; k < count; k++) {
            inverse[j * count + k] = 0;
            for (size_t m = 0; m < count; m++)
                inverse[j * count + k] += vectors[j * count + m] * vectors[k * count + m] / values[m];
        }
    }
    return values[0] > 1e-6 * RISE;
}

/* Moves by as much of a step, in units, as lowers χ². */
static bool advance(descent *d, const double *step, double *chi2) {
    for (int halvings = 0; halvings < 12; halvings++) {
        double trial[FIT_MAX_PARAMETERS];
        memcpy(trial, d->parameters, d->problem->count * sizeof *trial);
        for (size_t k = 0; k < d->count; k++) trial[d->index[k]] += ldexp(step[k], -halvings) * d->unit[k];
        double lower = barn_fit_residuals(d->problem, trial, d->residuals);
        if (!(lower < *chi2)) continue;
        memcpy(d->parameters, trial, d->problem->count * sizeof *trial);
        *chi2 = lower;
        return true;
    }
    return false;
}

/* Returns whether another step may help. */
static bool newton_step(descent *d, fit_attempt *attempt) {
    attempt->status = FIT_UNDETERMINED;
    for (size_t k = 0; k < d->count; k++) {
        attempt->culprit = d->index[k];
        if (!calibrate(d, k, attempt->chi2)) return false;
    }
    double gradient[FIT_MAX_PARAMETERS], hessian[SQUARE], inverse[SQUARE], step[FIT_MAX_PARAMETERS] = {0}, fall = 0;
    differentiate(d, attempt->chi2, gradient, hessian);
    size_t culprit;
    bool curved = invert(d->count, hessian, inverse, &culprit);
    attempt->culprit = d->index[culprit];
    if (!curved) return false;
    for (size_t j = 0; j < d->count; j++) {
        for (size_t k = 0; k < d->count; k++) {
            step[j] -= inverse[j * d->count + k] * gradient[k];
            attempt->covariance[d->index[j]][d->index[k]] = 2 * inverse[j * d->count + k] * d->unit[j] * d->unit[k];
        }
        fall -= step[j] * gradient[j] / 2;
    }
    attempt->status = fall < TOLERANCE ? FIT_CONVERGED : FIT_UNFINISHED;
    return attempt->status == FIT_UNFINISHED && advance(d, step, &attempt->chi2);
}

/* Whether the curve has come down to zero under some entries, or to the brink of it where the data would go below. */
static bool touches_zero(const fit_problem *problem, const fit_attempt *attempt, double *expected) {
    barn_fit_expect(problem, attempt->parameters, expected);
    for (size_t i = 0; i < problem->bins; i++)
        if (problem->values[i] > 0 ? !(expected[i] > 0) : expected[i] < 0 && problem->variances[i] == 0) return true;
    return false;
}

void barn_fit_minimise(const fit_problem *problem, fit_attempt *attempt) {
    g_autofree double *residuals = g_new(double, problem->bins);
    descent d = {.problem = problem, .parameters = attempt->parameters, .residuals = residuals};
    for (size_t i = 0; i < problem->count; i++) {
        if (problem->fixed[i]) continue;
        d.unit[d.count] = typical_size(problem, attempt->parameters, i);
        d.index[d.count++] = i;
    }
    if (d.count) descend(&d);
    for (size_t i = 0; i < problem->count; i++) {
        fit_role role = problem->variables[i].role;
        if (role == FIT_WIDTH || role == FIT_JOINT || role == FIT_POWER)
            attempt->parameters[i] = fabs(attempt->parameters[i]);
    }
    attempt->chi2 = barn_fit_residuals(problem, attempt->parameters, residuals);
    attempt->status = FIT_CONVERGED;
    for (size_t k = 0; k < d.count; k++) d.unit[k] /= 100;
    for (int step = 0; d.count && step < NEWTON_STEPS && newton_step(&d, attempt); step++) {
    }
    if (touches_zero(problem, attempt, residuals)) attempt->status = FIT_NOT_POSITIVE;
}
