/* search.c - chooses where a fit starts. The background is fitted alone. Then, for each of several widths, a fit starts
 * at the place where a peak of that width stands out most. Several peaks are added one by one. */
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
    case FIT_TAIL:
    case FIT_JOINT: return 1.5;
    case FIT_POWER: return 3;
    default: return 0;
    }
}

static void set_fixed(fit_problem *stage, const fit_component *component, const bool *fixed) {
    for (size_t i = component->first; i <= component->first + component->shape->count; i++)
        stage->fixed[i] = !fixed || fixed[i];
}

/* Fits all that is no peak. */
static void fit_floor(const fit_problem *stage, double *parameters) {
    fit_problem alone = *stage;
    fit_attempt attempt = {0};
    memcpy(attempt.parameters, parameters, sizeof attempt.parameters);
    for (size_t i = 0; i < stage->count; i++)
        alone.fixed[i] |= stage->given[i] || stage->variables[i].role == FIT_ENDPOINT;
    barn_fit_minimise(&alone, &attempt);
    if (attempt.status != FIT_NOT_POSITIVE) memcpy(parameters, attempt.parameters, sizeof attempt.parameters);
}

/* The least-squares yield of the peak in `parameters` over `floor`, and its significance. */
static double excess(const fit_problem *problem, const fit_component *component, const double *parameters,
                     const double *floor, double *yield) {
    g_autofree double *peak = g_new0(double, problem->bins);
    barn_fit_add_entries(problem, component, parameters, fit_bins(problem), peak);
    double overlap = 0, square = 0;
    for (size_t i = 0; i < problem->bins; i++) {
        double variance = fmax(floor[i] * problem->scales[i], 1) / pow(problem->scales[i], 2);
        overlap += peak[i] * (problem->values[i] - floor[i]) / variance;
        square += peak[i] * peak[i] / variance;
    }
    *yield = parameters[component->first] * overlap / square;
    return overlap / sqrt(square);
}

/* Sets the mean and the yields for the width that `parameters` has. */
static void place_peak(const fit_problem *problem, const fit_component *peak, const double *floor, double *parameters) {
    size_t yield = peak->first, mean = yield + 1;
    double span = problem->high - problem->low, entries = plain_start(problem, yield);
    size_t places = problem->given[mean] ? 1 : (size_t)CLAMP(span / parameters[mean + 1], 8, MOST_PLACES);
    double trial[FIT_MAX_PARAMETERS], best = -INFINITY, found = 0, amount;
    memcpy(trial, parameters, sizeof trial);
    trial[yield] = 1;
    for (size_t i = 0; i < places; i++) {
        if (!problem->given[mean]) trial[mean] = problem->low + span * ((double)i + 0.5) / (double)places;
        double significance = excess(problem, peak, trial, floor, &amount);
        if (!(significance > best)) continue;
        best = significance;
        found = amount;
        parameters[mean] = trial[mean];
    }
    double others = 0;
    for (size_t i = 0; i < problem->count; i++) others += problem->variables[i].role == FIT_YIELD ? parameters[i] : 0;
    if (problem->given[yield] || others == 0) {
        parameters[yield] = entries;
        return;
    }
    double added = CLAMP(found, 1e-4 * entries, 0.9 * entries);
    for (size_t i = 0; i < problem->count; i++)
        if (problem->variables[i].role == FIT_YIELD && !problem->given[i]) parameters[i] *= (entries - added) / others;
    parameters[yield] = added;
}

static double badness(const fit_attempt *attempt) {
    return attempt->chi2 + (attempt->status == FIT_CONVERGED ? 0 : BENEFIT_OF_DOUBT);
}

static void try_from(const fit_problem *problem, fit_attempt attempt, fit_attempt *best) {
    barn_fit_minimise(problem, &attempt);
    if (isnan(best->chi2) || badness(&attempt) < badness(best) - 1e-3) *best = attempt;
}

/* Adds a peak to `start`, in which it has no yield. */
static fit_attempt try_peak(const fit_problem *problem, const fit_component *peak, const double *start) {
    g_autofree double *floor = g_new(double, problem->bins);
    barn_fit_expect(problem, start, floor);
    size_t width = peak->first + 2, next = width + 1;
    fit_role next_role = peak->shape->count > 2 && !problem->given[next] ? problem->variables[next].role : FIT_PLAIN;
    size_t widths = problem->given[width] ? 1 : (size_t)CLAMP(log2((double)problem->bins) - 1, 1, 8);
    fit_attempt best = {.chi2 = NAN};
    for (size_t i = 0; i < widths; i++) {
        fit_attempt attempt = {0};
        memcpy(attempt.parameters, start, sizeof attempt.parameters);
        if (!problem->given[width]) attempt.parameters[width] = ldexp(problem->high - problem->low, -2 - (int)i);
        if (next_role == FIT_WIDTH) attempt.parameters[next] = attempt.parameters[width];
        place_peak(problem, peak, floor, attempt.parameters);
        try_from(problem, attempt, &best);
        if (next_role != FIT_TAIL) continue;
        attempt.parameters[next] *= -1;
        try_from(problem, attempt, &best);
    }
    return best;
}

/* Sets the start of a fit without its peaks, which `stage` then holds fixed. Returns whether there are any. */
static bool start_floor(fit_problem *stage, double *parameters) {
    double span = stage->high - stage->low, slopes = 0, floors = 0;
    const fit_component *end = stage->components + stage->component_count;
    for (const fit_component *c = stage->components; c < end; c++) floors += !fit_is_peak(c);
    for (size_t i = 0; i < stage->count; i++) {
        parameters[i] = plain_start(stage, i);
        /* Shapes that start alike would stay so. */
        if (stage->variables[i].role == FIT_SLOPE && !stage->given[i]) parameters[i] -= 8 * slopes++ / span;
    }
    for (const fit_component *c = stage->components; c < end; c++) {
        if (fit_is_peak(c)) {
            set_fixed(stage, c, NULL);
            parameters[c->first] = 0;
        } else if (!stage->given[c->first]) {
            parameters[c->first] /= floors;
        }
    }
    return floors < (double)stage->component_count;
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
    fit_problem stage = *problem;
    fit_attempt best = {0};
    if (start_floor(&stage, best.parameters))
        fit_floor(&stage, best.parameters);
    else
        barn_fit_minimise(problem, &best);
    /* Peaks with a given place come first, so that no other takes it. */
    for (int is_placed = 1; is_placed >= 0; is_placed--)
        for (const fit_component *c = stage.components; c < stage.components + stage.component_count; c++) {
            if (!fit_is_peak(c) || problem->given[c->first + 1] != is_placed) continue;
            set_fixed(&stage, c, problem->fixed);
            best = try_peak(&stage, c, best.parameters);
        }
    for (size_t i = 0; i < problem->count; i++)
        if (problem->variables[i].role == FIT_ENDPOINT && !problem->fixed[i]) try_endpoints(problem, i, &best);
    return best;
}
