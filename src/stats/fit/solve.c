/* solve.c - runs a fit, and turns its outcome into a barn_fit or into the reason why there is none. */
#include "stats/fit/module.h"
#include "stats/fit/problem.h"
#include <gsl/gsl_cdf.h>
#include <gsl/gsl_errno.h>
#include <math.h>
#include <pthread.h>

enum { CURVE_POINTS = 601 };

static bool explain(const fit_problem *problem, const fit_attempt *attempt, barn_error *err) {
    g_autoptr(GString) text = g_string_new(NULL);
    if (attempt->status == FIT_UNDETERMINED)
        g_string_printf(text, "the data do not determine '%s'. Fix it, or choose other shapes or another range",
                        problem->variables[attempt->culprit].name);
    else if (attempt->status == FIT_NOT_POSITIVE)
        g_string_assign(text, "the curve does not stay above zero. Choose other shapes or a narrower range");
    else
        g_string_assign(text, "it reached no minimum. Give starting values, fix a parameter, or choose other shapes");
    g_string_append(text, ".\nIt stopped at ");
    for (size_t i = 0; i < problem->count; i++)
        g_string_append_printf(text, "%s%s=%.5g", i ? ", " : "", problem->variables[i].name, attempt->parameters[i]);
    return barn_fail(err, BARN_ERROR_FAILED, "the fit did not converge: %s", text->str);
}

static const char *find_warning(const fit_problem *problem, const barn_fit *fit) {
    for (const fit_component *c = problem->components; c < problem->components + problem->component_count; c++) {
        const barn_fit_parameter *yield = fit->parameters + c->first, *mean = yield + 1;
        if (fit_is_peak(c) && (mean->value < fit->low || mean->value > fit->high))
            return "the peak lies outside the fitted range";
        if (c->is_signal && yield->value < 2 * yield->error)
            return "the signal is not two errors above zero, so there may be no peak";
    }
    return fit->p_value < 1e-3 ? "these shapes describe the data poorly, so the errors may be too small" : NULL;
}

/* Such as "gaussian+gaussian". */
static const char *name_shapes(const fit_problem *problem, bool is_signal, barn_arena *arena) {
    const char *names = NULL;
    for (const fit_component *c = problem->components; c < problem->components + problem->component_count; c++)
        if (c->is_signal == is_signal)
            names = names ? barn_arena_printf(arena, "%s+%s", names, c->shape->name) : c->shape->name;
    return names ? names : "none";
}

/* At each x, the entries in a bin that is centred there. So the curve meets each bin's expectation at its centre. */
static void trace_curve(const fit_problem *problem, const double *parameters, barn_fit *fit, barn_arena *arena) {
    double *x = barn_arena_new(arena, double, 3 * CURVE_POINTS), *total = x + CURVE_POINTS;
    double *background = total + CURVE_POINTS, lows[CURVE_POINTS], highs[CURVE_POINTS];
    for (size_t i = 0, bin = 0; i < CURVE_POINTS; i++) {
        x[i] = problem->low + (problem->high - problem->low) * (double)i / (CURVE_POINTS - 1);
        while (bin + 1 < problem->bins && x[i] >= problem->edges[bin + 1]) bin++;
        double half = (problem->edges[bin + 1] - problem->edges[bin]) / 2;
        lows[i] = x[i] - half;
        highs[i] = x[i] + half;
    }
    for (const fit_component *c = problem->components; c < problem->components + problem->component_count; c++)
        barn_fit_add_entries(problem, c, parameters, (fit_intervals){CURVE_POINTS, lows, highs},
                             c->is_signal ? total : background);
    for (size_t i = 0; i < CURVE_POINTS; i++) total[i] += background[i];
    fit->points = CURVE_POINTS;
    fit->curve_x = x;
    fit->curve_total = total;
    fit->curve_background = background;
}

static void describe(const fit_problem *problem, const fit_attempt *best, size_t ndf, barn_fit *fit,
                     barn_arena *arena) {
    size_t count = problem->count;
    barn_fit_parameter *parameters = barn_arena_new(arena, barn_fit_parameter, count);
    double *covariance = barn_arena_new(arena, double, (count * count));
    double *expected = barn_arena_new(arena, double, problem->bins);
    for (size_t i = 0; i < count; i++) {
        parameters[i] = (barn_fit_parameter){problem->variables[i].name, best->parameters[i],
                                             sqrt(best->covariance[i][i]), problem->fixed[i]};
        memcpy(covariance + i * count, best->covariance[i], count * sizeof(double));
    }
    barn_fit_expect(problem, best->parameters, expected);
    double *pulls = barn_arena_new(arena, double, problem->bins);
    barn_fit_residuals(problem, best->parameters, pulls);
    for (size_t i = 0; i < problem->bins; i++) pulls[i] = 0 - pulls[i];
    *fit = (barn_fit){.signal = name_shapes(problem, true, arena),
                      .background = name_shapes(problem, false, arena),
                      .low = problem->low,
                      .high = problem->high,
                      .count = count,
                      .parameters = parameters,
                      .covariance = covariance,
                      .chi2 = best->chi2,
                      .ndf = ndf,
                      .p_value = gsl_cdf_chisq_Q(best->chi2, (double)ndf),
                      .bins = problem->bins,
                      .expected = expected,
                      .edges = problem->edges,
                      .pulls = pulls,
                      .sweights = barn_fit_find_sweights(problem, best->parameters, expected, arena)};
    fit->warning = find_warning(problem, fit);
    trace_curve(problem, best->parameters, fit, arena);
}

static bool check_formulas(const fit_problem *problem, barn_error *err) {
    g_autofree double *entries = g_new0(double, problem->bins);
    double start[FIT_MAX_PARAMETERS];
    memcpy(start, problem->start, sizeof start);
    for (const fit_component *c = problem->components; c < problem->components + problem->component_count; c++) {
        if (!c->formula) continue;
        start[c->first] = 1;
        barn_fit_add_entries(problem, c, start, fit_bins(problem), entries);
        for (size_t i = 0; i < problem->bins; i++)
            if (!isfinite(entries[i]))
                return barn_fail(err, BARN_ERROR_USAGE,
                                 "at its start, '%s' is 0 throughout or has no value somewhere between %g and %g; give "
                                 "other starting values or a narrower range",
                                 c->shape->name, problem->low, problem->high);
    }
    return true;
}

static void keep_gsl_from_aborting(void) { gsl_set_error_handler_off(); }

static bool solve(const barn_histogram *histogram, const barn_fit_options *options, barn_fit *fit, barn_arena *arena,
                  barn_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, keep_gsl_from_aborting);
    g_auto(fit_problem) problem = {0};
    if (!barn_fit_pose(&problem, histogram, options, arena, err)) return false;
    size_t floating = 0;
    for (size_t i = 0; i < problem.count; i++) floating += !problem.fixed[i];
    if (problem.bins <= floating)
        return barn_fail(err, BARN_ERROR_FAILED, "%zu free parameters need more than %zu bins", floating, problem.bins);
    if (!check_formulas(&problem, err)) return false;
    fit_attempt best = barn_fit_search(&problem);
    if (best.status != FIT_CONVERGED) return explain(&problem, &best, err);
    describe(&problem, &best, problem.bins - floating, fit, arena);
    return true;
}

const barn_fit_module barn_module_fit = {.solve = solve};
