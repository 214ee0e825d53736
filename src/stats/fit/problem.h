/* problem.h - what is fitted: some bins, two shapes with a yield each, and the likelihood that ties them. */
#ifndef BARN_STATS_FIT_PROBLEM_H
#define BARN_STATS_FIT_PROBLEM_H

#include "base/arena.h"
#include <barn/fit.h>

enum { FIT_MAX_DEGREE = 9, FIT_MAX_PARAMETERS = 5 + 1 + FIT_MAX_DEGREE, FIT_MAX_BINS = 20000 };

typedef struct fit_problem fit_problem;

/* How a parameter's start and its typical size are found. Only the magnitude of a WIDTH or a POWER counts. */
typedef enum { FIT_YIELD, FIT_POSITION, FIT_WIDTH, FIT_TAIL, FIT_POWER, FIT_SLOPE, FIT_ENDPOINT, FIT_PLAIN } fit_role;

typedef struct {
    const char *name;
    fit_role role;
} fit_variable;

typedef struct {
    const char *name;
    size_t count; /* of parameters, without the yield */
    const fit_variable *variables;
    /* The integral from a to b, up to a factor that depends on the parameters alone. */
    double (*area)(const fit_problem *problem, const double *parameters, double a, double b);
} fit_shape;

/* Each ends with the shape "none", which has no `area`. */
extern const fit_shape barn_fit_signals[], barn_fit_backgrounds[];

typedef struct {
    const fit_shape *shape;
    size_t first; /* the index of its yield, which its other parameters follow */
} fit_component;

struct fit_problem {
    fit_component signal, background;
    size_t count;
    fit_variable variables[FIT_MAX_PARAMETERS];
    bool given[FIT_MAX_PARAMETERS], fixed[FIT_MAX_PARAMETERS];
    double start[FIT_MAX_PARAMETERS]; /* where `given` */

    size_t bins;
    double low, high;
    double *edges, *values, *variances;
    double *scales; /* turn weighted entries into counts that have the same relative error */
};

bool barn_fit_pose(fit_problem *problem, const barn_histogram *histogram, const barn_fit_options *options,
                   barn_arena *arena, barn_error *err);

/* What turns a component's `area` into entries; 0 for the shape "none". */
double barn_fit_norm(const fit_problem *problem, fit_component component, const double *parameters);
/* Adds the component's entries in each bin to `expected`. */
void barn_fit_add_component(const fit_problem *problem, fit_component component, const double *parameters,
                            double *expected);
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

#endif
