/* problem.c - poses a fit from a histogram and the user's choices, and evaluates its likelihood. */
#include "stats/fit/problem.h"
#include <gsl/gsl_statistics_double.h>
#include <internal/histogram.h>
#include <math.h>

static bool take_given(fit_problem *problem, const barn_fit_parameter *given, barn_error *err) {
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < problem->count; i++) {
        fit_role role = problem->variables[i].role;
        g_string_append_printf(known, "%s%s", i ? ", " : "", problem->variables[i].name);
        if (strcmp(given->name, problem->variables[i].name) != 0) continue;
        bool positive = role == FIT_WIDTH || role == FIT_JOINT || role == FIT_POWER || role == FIT_ENDPOINT;
        if (!isfinite(given->value) || (positive && given->value <= 0) || (role == FIT_TAIL && given->value == 0))
            return barn_fail(err, BARN_ERROR_USAGE, "'%s' cannot be %g", given->name, given->value);
        problem->given[i] = true;
        problem->fixed[i] = given->fixed;
        problem->start[i] = given->value;
        return true;
    }
    return barn_fail(err, BARN_ERROR_USAGE, "these shapes have no parameter '%s', only %s", given->name, known->str);
}

static bool take_bins(fit_problem *problem, const barn_histogram *histogram, double low, double high, barn_arena *arena,
                      barn_error *err) {
    size_t axes;
    const barn_axis_spec *axis = barn_histogram_axes(histogram, &axes);
    if (axes != 1) return barn_fail(err, BARN_ERROR_USAGE, "a fit needs a histogram of one axis, not %zu", axes);
    if (barn_histogram_storage(histogram) != BARN_SUMS)
        return barn_fail(err, BARN_ERROR_USAGE, "a fit needs counts of events, and this histogram is of the kind '%s'",
                         barn_storage_name(barn_histogram_storage(histogram)));
    if (barn_axis_is_category(axis))
        return barn_fail(err, BARN_ERROR_USAGE, "a fit needs an axis of numbers, not of categories");
    bool all = low == 0 && high == 0;
    uint32_t first = 0;
    for (uint32_t bin = 0; bin < axis->bins; bin++) {
        double centre = (barn_axis_spec_edge(axis, bin) + barn_axis_spec_edge(axis, bin + 1)) / 2;
        if (isfinite(centre) && (all || (centre >= low && centre <= high)) && problem->bins++ == 0) first = bin;
    }
    if (!problem->bins)
        return barn_fail(err, BARN_ERROR_USAGE, "no bin lies between %g and %g: the axis runs from %g to %g", low, high,
                         axis->low, axis->high);
    if (problem->bins > FIT_MAX_BINS)
        return barn_fail(err, BARN_ERROR_LIMIT, "a fit takes at most %d bins, not %zu; narrow the range or rebin",
                         FIT_MAX_BINS, problem->bins);
    g_autofree double *cells = g_try_new(double, 2 * (axis->bins + (size_t)2));
    if (!cells) return barn_fail(err, BARN_ERROR_LIMIT, "out of memory for %u bins", axis->bins);
    barn_histogram_read(histogram, cells, cells + axis->bins + 2);
    problem->values = barn_arena_copy(arena, cells + first + 1, problem->bins * sizeof(double));
    problem->variances = barn_arena_copy(arena, cells + axis->bins + 2 + first + 1, problem->bins * sizeof(double));
    problem->edges = barn_arena_new(arena, double, problem->bins + 1);
    for (uint32_t i = 0; i <= problem->bins; i++) problem->edges[i] = barn_axis_spec_edge(axis, first + i);
    problem->low = problem->edges[0];
    problem->high = problem->edges[problem->bins];
    return true;
}

/* Weighted entries follow a scaled Poisson law (Bohm and Zech). An empty bin gets the median scale of the others. */
static bool find_scales(fit_problem *problem, barn_arena *arena, barn_error *err) {
    problem->scales = barn_arena_new(arena, double, problem->bins);
    g_autofree double *known = g_new(double, problem->bins);
    size_t filled = 0;
    for (size_t i = 0; i < problem->bins; i++) {
        double value = problem->values[i], variance = problem->variances[i];
        if (!isfinite(value) || !isfinite(variance) || (value != 0 && !(variance > 0)))
            return barn_fail(err, BARN_ERROR_FORMAT, "the bin at %g holds %g with the variance %g", problem->edges[i],
                             value, variance);
        if (value > 0) known[filled++] = problem->scales[i] = value / variance;
    }
    if (!filled)
        return barn_fail(err, BARN_ERROR_FAILED, "there are no entries between %g and %g", problem->low, problem->high);
    double median = gsl_stats_median(known, 1, filled);
    for (size_t i = 0; i < problem->bins; i++)
        if (problem->scales[i] == 0) problem->scales[i] = median;
    return true;
}

bool barn_fit_pose(fit_problem *problem, const barn_histogram *histogram, const barn_fit_options *options,
                   barn_arena *arena, barn_error *err) {
    *problem = (fit_problem){0};
    if (!barn_fit_add_components(problem, options, arena, err)) return false;
    for (size_t i = 0; i < options->given_count; i++)
        if (!take_given(problem, &options->given[i], err)) return false;
    return take_bins(problem, histogram, options->low, options->high, arena, err) && find_scales(problem, arena, err);
}

void barn_fit_expect(const fit_problem *problem, const double *parameters, double *expected) {
    memset(expected, 0, problem->bins * sizeof *expected);
    for (size_t i = 0; i < problem->component_count; i++)
        barn_fit_add_entries(problem, &problem->components[i], parameters, fit_bins(problem), expected);
}

/* 2 (mu - n + n log(n / mu)). Where that has no value it goes on as a wall, down which a minimiser finds back. */
static double poisson_deviance(double n, double mu) {
    const double wall = 1e3, least = 1e-300;
    if (mu < least) return (n > 0 ? poisson_deviance(n, least) : 0) - wall * fmin(mu, 0);
    if (n == 0) return 2 * mu;
    double excess = (mu - n) / n;
    return fmax(0, 2 * n * (excess - (fabs(excess) < 0.5 ? log1p(excess) : log(mu) - log(n))));
}

double barn_fit_residuals(const fit_problem *problem, const double *parameters, double *residuals) {
    const double absurd = 1e50;
    barn_fit_expect(problem, parameters, residuals);
    double chi2 = 0;
    for (size_t i = 0; i < problem->bins; i++) {
        double mu = residuals[i], value = problem->values[i], scale = problem->scales[i];
        if (!(fabs(mu) < absurd))
            residuals[i] = absurd;
        else if (value <= 0 && problem->variances[i] > 0) /* negative weights make no count */
            residuals[i] = (mu - value) / sqrt(problem->variances[i]);
        else
            residuals[i] = copysign(sqrt(poisson_deviance(value * scale, mu * scale)), mu - value);
        chi2 += residuals[i] * residuals[i];
    }
    return chi2;
}
