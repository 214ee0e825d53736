/* shapes.c - the peaks and backgrounds, each as its integral over an interval. */
#include "stats/fit/problem.h"
#include <gsl/gsl_sf_exp.h>
#include <gsl/gsl_sf_hyperg.h>
#include <math.h>

/* Of exp(-t²/2). Taken on the side where erfc is small, so that the far tails keep their digits. */
static double bell_area(double a, double b) {
    if (a + b < 0) return bell_area(-b, -a);
    return sqrt(G_PI_2) * (erfc(a / G_SQRT2) - erfc(b / G_SQRT2));
}

static double gaussian(G_GNUC_UNUSED const fit_problem *problem, const double *p, double a, double b) {
    double mean = p[0], sigma = fabs(p[1]);
    return bell_area((a - mean) / sigma, (b - mean) / sigma);
}

/* Below t = -alpha the bell goes on as exp(-alpha²/2) (1 - alpha (t + alpha) / n)^-n. A negative alpha mirrors it. */
static double crystal_ball(G_GNUC_UNUSED const fit_problem *problem, const double *p, double a, double b) {
    double mean = p[0], sigma = copysign(p[1], p[2]), alpha = fabs(p[2]), n = fabs(p[3]);
    double from = fmin((a - mean) / sigma, (b - mean) / sigma), to = fmax((a - mean) / sigma, (b - mean) / sigma);
    double area = to > -alpha ? bell_area(fmax(from, -alpha), to) : 0;
    if (from >= -alpha) return area;
    double near = log1p(-alpha * (fmin(to, -alpha) + alpha) / n), far = log1p(-alpha * (from + alpha) / n);
    return area +
           exp((1 - n) * near - alpha * alpha / 2) * n / alpha * (far - near) * gsl_sf_exprel((1 - n) * (far - near));
}

/* Each half is that of a Crystal Ball. */
static double double_crystal_ball(const fit_problem *problem, const double *p, double a, double b) {
    double mean = p[0], below[] = {mean, p[1], fabs(p[2]), p[3]}, above[] = {mean, p[1], -fabs(p[4]), p[5]};
    return (a < mean ? crystal_ball(problem, below, a, fmin(b, mean)) : 0) +
           (b > mean ? crystal_ball(problem, above, fmax(a, mean), b) : 0);
}

static double breit_wigner(G_GNUC_UNUSED const fit_problem *problem, const double *p, double a, double b) {
    double mean = p[0], half = fabs(p[1]) / 2;
    return atan2((b - a) * half, half * half + (a - mean) * (b - mean));
}

static double exponential(const fit_problem *problem, const double *p, double a, double b) {
    double slope = p[0];
    double below_top = slope < 0 ? a - problem->low : problem->high - b;
    return exp(-fabs(slope) * below_top) * (b - a) * gsl_sf_exprel(-fabs(slope) * (b - a));
}

/* An antiderivative of 1 + c1 T1(t) + c2 T2(t) + ... */
static double chebyshev_integral(const double *c, size_t degree, double t) {
    double before = 1, current = t, sum = t;
    for (size_t k = 1; k <= degree; k++) {
        double next = 2 * t * current - before;
        sum += c[k - 1] * (next / (double)(k + 1) - (k > 1 ? before / (double)(k - 1) : 0)) / 2;
        before = current;
        current = next;
    }
    return sum;
}

static double polynomial(const fit_problem *problem, const double *p, size_t degree, double a, double b) {
    double middle = (problem->low + problem->high) / 2, half = (problem->high - problem->low) / 2;
    return chebyshev_integral(p, degree, (b - middle) / half) - chebyshev_integral(p, degree, (a - middle) / half);
}

#define POLYNOMIAL(degree)                                                                                             \
    static double poly##degree(const fit_problem *problem, const double *p, double a, double b) {                      \
        return polynomial(problem, p, degree, a, b);                                                                   \
    }
POLYNOMIAL(0)
POLYNOMIAL(1)
POLYNOMIAL(2)
POLYNOMIAL(3)
POLYNOMIAL(4)
POLYNOMIAL(5)
POLYNOMIAL(6)
POLYNOMIAL(7)
POLYNOMIAL(8)
POLYNOMIAL(9)

/* From x to the endpoint, of x √u exp(curvature u), where u = 1 - (x / endpoint)². */
static double argus_above(const double *p, double x) {
    double endpoint = p[0], curvature = p[1], u = 1 - pow(fmax(x, 0) / endpoint, 2);
    if (!(fabs(curvature * u) < 1e4)) return NAN;
    return u > 0 ? u * sqrt(u) * gsl_sf_hyperg_1F1(1.5, 2.5, curvature * u) : 0;
}

static double argus(G_GNUC_UNUSED const fit_problem *problem, const double *p, double a, double b) {
    return argus_above(p, a) - argus_above(p, b);
}

static const fit_variable bell[] = {
    {"mean", FIT_POSITION}, {"sigma", FIT_WIDTH}, {"alpha", FIT_TAIL}, {"n", FIT_POWER}};
static const fit_variable two_tails[] = {{"mean", FIT_POSITION}, {"sigma", FIT_WIDTH},      {"alpha_low", FIT_JOINT},
                                         {"n_low", FIT_POWER},   {"alpha_high", FIT_JOINT}, {"n_high", FIT_POWER}};
static const fit_variable smeared[] = {{"mean", FIT_POSITION}, {"sigma", FIT_WIDTH}, {"width", FIT_WIDTH}};
static const fit_variable resonance[] = {{"mean", FIT_POSITION}, {"width", FIT_WIDTH}};
static const fit_variable decay[] = {{"slope", FIT_SLOPE}};
static const fit_variable threshold[] = {{"endpoint", FIT_ENDPOINT}, {"curvature", FIT_PLAIN}};
static const fit_variable terms[FIT_MAX_DEGREE] = {{"c1", FIT_PLAIN}, {"c2", FIT_PLAIN}, {"c3", FIT_PLAIN},
                                                   {"c4", FIT_PLAIN}, {"c5", FIT_PLAIN}, {"c6", FIT_PLAIN},
                                                   {"c7", FIT_PLAIN}, {"c8", FIT_PLAIN}, {"c9", FIT_PLAIN}};

const fit_shape barn_fit_peaks[] = {
    {"gaussian", 2, bell, gaussian},
    {"crystal-ball", 4, bell, crystal_ball},
    {"double-crystal-ball", 6, two_tails, double_crystal_ball},
    {"breit-wigner", 2, resonance, breit_wigner},
    {"voigtian", 3, smeared, barn_fit_voigt},
    {0},
};

const fit_shape barn_fit_backgrounds[] = {
    {"exponential", 1, decay, exponential},
    {"poly0", 0, terms, poly0},
    {"poly1", 1, terms, poly1},
    {"poly2", 2, terms, poly2},
    {"poly3", 3, terms, poly3},
    {"poly4", 4, terms, poly4},
    {"poly5", 5, terms, poly5},
    {"poly6", 6, terms, poly6},
    {"poly7", 7, terms, poly7},
    {"poly8", 8, terms, poly8},
    {"poly9", 9, terms, poly9},
    {"argus", 2, threshold, argus},
    {0},
};
