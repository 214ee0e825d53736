/* search.c - chooses where a fit starts. The background is fitted alone. Then, for each of several widths, a fit starts
 * at the place where a peak of that width stands out most. */
#include "stats/fit/problem.h"
#include <math.h>

enum { MOST_PLACES = 512 };

/* By this much in χ² a fit that did not converge must beat one that did. A spike on one high bin gains a little. */
static const double BENEFIT_OF_DOUBT = 4;

static double plain_start(const fit_problem *problem, size_t i) {
    if (problem->given[i]) return problem->start[i];
    double entries = 0;
    size_t end = problem->bins;
    switch (problem->variables[i].role) {
    case FIT_YIELD:
        for (size_t bin = 0; bin < problem->bins; bin++) entries += fmax(problem->values[bin], 0);
        return entries;
    case FIT_ENDPOINT:
        while (problem->values[end - 1] <= 0) end--;
        return problem->edges[end];
    case FIT_TAIL: return 1.5;
    case FIT_POWER: return 3;
    default: return 0;
    }
}

static void fit_background(const fit_problem *problem, double *parameters) {
    fit_problem alone = *problem;
    fit_attempt attempt = {0};
    memcpy(attempt.parameters, parameters, sizeof attempt.parameters);
    attempt.parameters[problem->signal.first] = 0;
    for (size_t i = 0; i < problem->count; i++)
        alone.fixed[i] |= i < problem->background.first || problem->given[i] || alone.variables[i].role == FIT_ENDPOINT;
    barn_fit_minimise(&alone, &attempt);
    if (attempt.status == FIT_NOT_POSITIVE) return;
    for (size_t i = problem->background.first; i < problem->count; i++) parameters[i] = attempt.parameters[i];
}

/* The least-squares yield of the peak in `parameters` over `floor`, and its significance. */
static double excess(const fit_problem *problem, const double *parameters, const double *floor, double *yield) {
    g_autofree double *peak = g_new0(double, problem->bins);
    barn_fit_add_component(problem, problem->signal, parameters, peak);
    double overlap = 0, square = 0;
    for (size_t i = 0; i < problem->bins; i++) {
        double variance = fmax(floor[i] * problem->scales[i], 1) / pow(problem->scales[i], 2);
        overlap += peak[i] * (problem->values[i] - floor[i]) / variance;
        square += peak[i] * peak[i] / variance;
    }
    *yield = parameters[problem->signal.first] * overlap / square;
    return overlap / sqrt(square);
}

/* Sets the mean and the yields for the width that `parameters` has. */
static void place_peak(const fit_problem *problem, const double *floor, double *parameters) {
    size_t yield = problem->signal.first, mean = yield + 1, rest = problem->background.first;
    double span = problem->high - problem->low, entries = plain_start(problem, yield);
    size_t places = problem->given[mean] ? 1 : (size_t)CLAMP(span / parameters[mean + 1], 8, MOST_PLACES);
    double trial[FIT_MAX_PARAMETERS], best = -INFINITY, found = 0, amount;
    memcpy(trial, parameters, sizeof trial);
    trial[yield] = 1;
    for (size_t i = 0; i < places; i++) {
        if (!problem->given[mean]) trial[mean] = problem->low + span * ((double)i + 0.5) / (double)places;
        double significance = excess(problem, trial, floor, &amount);
        if (!(significance > best)) continue;
        best = significance;
        found = amount;
        parameters[mean] = trial[mean];
    }
    if (!problem->background.shape->area || problem->given[yield]) return;
    parameters[yield] = CLAMP(found, 1e-4 * entries, 0.9 * entries);
    if (!problem->given[rest]) parameters[rest] = entries - parameters[yield];
}

static double badness(const fit_attempt *attempt) {
    return attempt->chi2 + (attempt->status == FIT_CONVERGED ? 0 : BENEFIT_OF_DOUBT);
}

static void try_from(const fit_problem *problem, fit_attempt attempt, fit_attempt *best) {
    barn_fit_minimise(problem, &attempt);
    if (isnan(best->chi2) || badness(&attempt) < badness(best) - 1e-3) *best = attempt;
}

static void try_peaks(const fit_problem *problem, fit_attempt start, fit_attempt *best) {
    if (problem->background.shape->area) fit_background(problem, start.parameters);
    g_autofree double *floor = g_new0(double, problem->bins);
    barn_fit_add_component(problem, problem->background, start.parameters, floor);

    size_t width = problem->signal.first + 2, tail = width + 1;
    bool either_side = tail < problem->count && problem->variables[tail].role == FIT_TAIL && !problem->given[tail];
    size_t widths = problem->given[width] ? 1 : (size_t)CLAMP(log2((double)problem->bins) - 1, 1, 8);
    for (size_t i = 0; i < widths; i++) {
        fit_attempt attempt = start;
        if (!problem->given[width]) attempt.parameters[width] = ldexp(problem->high - problem->low, -2 - (int)i);
        place_peak(problem, floor, attempt.parameters);
        try_from(problem, attempt, best);
        if (!either_side) continue;
        attempt.parameters[tail] *= -1;
        try_from(problem, attempt, best);
    }
}

/* χ² may have a minimum of its own for each bin that an endpoint lies in. */
static void try_endpoints(const fit_problem *problem, size_t endpoint, fit_attempt *best) {
    fit_attempt start = {0};
    memcpy(start.parameters, best->parameters, sizeof start.parameters);
    double middle = start.parameters[endpoint], bin = (problem->high - problem->low) / (double)problem->bins;
    for (int step = -6; step <= 6; step++) {
        start.parameters[endpoint] = middle + step * bin / 2;
        try_from(problem, start, best);
    }
}

fit_attempt barn_fit_search(const fit_problem *problem) {
    fit_attempt start = {0}, best = {.chi2 = NAN};
    for (size_t i = 0; i < problem->count; i++) start.parameters[i] = plain_start(problem, i);
    if (problem->signal.shape->area)
        try_peaks(problem, start, &best);
    else
        try_from(problem, start, &best);
    for (size_t i = 0; i < problem->count; i++)
        if (problem->variables[i].role == FIT_ENDPOINT && !problem->fixed[i]) try_endpoints(problem, i, &best);
    return best;
}
