/* problem.h - what is fitted: some bins, some shapes with a yield each, and the likelihood that ties them. */
#ifndef BARN_STATS_FIT_PROBLEM_H
#define BARN_STATS_FIT_PROBLEM_H

#include "base/arena.h"
#include "stats/fit/formula.h"
#include <barn/fit.h>

enum { FIT_MAX_DEGREE = 9, FIT_MAX_COMPONENTS = 6, FIT_MAX_PARAMETERS = 32, FIT_MAX_BINS = 20000 };

typedef struct fit_problem fit_problem;

/* How a parameter's start and its typical size are found. Only the magnitude of a WIDTH, a JOINT or a POWER
 * counts. OWN is a formula's, which always has a start. */
typedef enum {
    FIT_YIELD,
    FIT_POSITION,
    FIT_WIDTH,
    FIT_TAIL,
    FIT_JOINT,
    FIT_POWER,
    FIT_SLOPE,
    FIT_ENDPOINT,
    FIT_PLAIN,
    FIT_OWN
} fit_role;

typedef struct {
    const char *name;
    fit_role role;
} fit_variable;

typedef struct {
    const char *name;
    size_t count; /* of parameters, without the yield */
    const fit_variable *variables;
    /* The integral from a to b, up to a factor that depends on the parameters alone. NULL for a formula. */
    double (*area)(const fit_problem *problem, const double *parameters, double a, double b);
} fit_shape;

/* Each begins with the default, and ends with a shape that has no name. A peak has its position and then its width. */
extern const fit_shape barn_fit_peaks[], barn_fit_backgrounds[];
double barn_fit_voigt(const fit_problem *problem, const double *p, double a, double b);

enum { FIT_NODES = 8 };
/* One of the nodes of Gauss-Legendre's rule over an interval. Returns its weight. */
double barn_fit_node(double a, double b, size_t index, double *x);

typedef struct {
    const fit_shape *shape;
    size_t first; /* the index of its yield, which its other parameters follow */
    bool is_signal;
    barn_formula *formula; /* or NULL */
} fit_component;

static inline bool fit_is_peak(const fit_component *component) {
    return component->shape->count > 0 && component->shape->variables->role == FIT_POSITION;
}

struct fit_problem {
    fit_component components[FIT_MAX_COMPONENTS]; /* the signal's first */
    size_t component_count;
    size_t count;
    fit_variable variables[FIT_MAX_PARAMETERS];
    bool given[FIT_MAX_PARAMETERS], fixed[FIT_MAX_PARAMETERS];
    double start[FIT_MAX_PARAMETERS]; /* where `given` */

    size_t bins;
    double low, high;
    double *edges, *values, *variances;
    double *scales; /* turn weighted entries into counts that have the same relative error */
};

/* Clear the problem after a failure too. */
bool barn_fit_pose(fit_problem *problem, const barn_histogram *histogram, const barn_fit_options *options,
                   barn_arena *arena, barn_error *err);
bool barn_fit_add_components(fit_problem *problem, const barn_fit_options *options, barn_arena *arena, barn_error *err);
void barn_fit_problem_clear(fit_problem *problem);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(fit_problem, barn_fit_problem_clear)

typedef struct {
    size_t count;
    const double *lows, *highs;
} fit_intervals;

static inline fit_intervals fit_bins(const fit_problem *problem) {
    return (fit_intervals){problem->bins, problem->edges, problem->edges + 1};
}

/* Adds the component's entries in each interval. */
void barn_fit_add_entries(const fit_problem *problem, const fit_component *component, const double *parameters,
                          fit_intervals over, double *entries);
void barn_fit_expect(const fit_problem *problem, const double *parameters, double *expected);
/* Writes each bin's signed root of its share in χ², and returns χ². */
double barn_fit_residuals(const fit_problem *problem, const double *parameters, double *residuals);

typedef struct {
    double parameters[FIT_MAX_PARAMETERS];
    double covariance[FIT_MAX_PARAMETERS][FIT_MAX_PARAMETERS];
    double chi2;
    enum { FIT_CONVERGED, FIT_UNDETERMINED, FIT_UNFINISHED, FIT_NOT_POSITIVE } status;
    size_t culprit; /* the parameter that is FIT_UNDETERMINED */
} fit_attempt;

/* Goes down from attempt->parameters to a minimum of χ², and fills in the rest. */
void barn_fit_minimise(const fit_problem *problem, fit_attempt *attempt);
/* The best of the attempts from several starts. */
fit_attempt barn_fit_search(const fit_problem *problem);

/* For each bin the signal's, and then likewise the background's; or NULL if some shapes are alike. */
double *barn_fit_find_sweights(const fit_problem *problem, const double *parameters, const double *expected,
                               barn_arena *arena);

#endif
