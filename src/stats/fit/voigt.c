/* voigt.c - the convolution of a Gaussian and a Breit-Wigner, which is the real part of Faddeeva's function. That is
 * summed as in J. A. C. Weideman, SIAM J. Numer. Anal. 31 (1994) 1497. */
#include "stats/fit/problem.h"
#include <complex.h>
#include <math.h>
#include <pthread.h>

enum { TERMS = 32 };

static double scale, coefficients[TERMS];

static void find_coefficients(void) {
    scale = sqrt(TERMS / G_SQRT2);
    for (int k = 1 - 2 * TERMS; k < 2 * TERMS; k++) {
        double angle = k * G_PI / (2 * TERMS), t = scale * tan(angle / 2);
        for (int n = 0; n < TERMS; n++)
            coefficients[n] += exp(-t * t) * (scale * scale + t * t) * cos((n + 1) * angle) / (4 * TERMS);
    }
}

/* At x + iy, with y above 0. */
static double faddeeva_real(double x, double y) {
    double complex inverse = (scale + y + x * I) / (pow(scale + y, 2) + x * x), z = (scale - y + x * I) * inverse;
    double complex sum = 0;
    for (int n = TERMS; n--;) sum = sum * z + coefficients[n];
    return creal((2 * sum * inverse + 1 / sqrt(G_PI)) * inverse);
}

double barn_fit_voigt(G_GNUC_UNUSED const fit_problem *problem, const double *p, double a, double b) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_coefficients);
    double unit = G_SQRT2 * fabs(p[1]), y = fabs(p[2]) / 2 / unit, end = (b - p[0]) / unit, area = 0;
    double from = (a - p[0]) / unit;
    if (!isfinite(from + end + y)) return NAN;
    /* In pieces over which it is smooth. They widen away from the peak, so a narrow one takes few. */
    while (from < end) {
        double to = fmin(end, from + fmax(1 + y / 2, fabs(from) / 3));
        for (size_t i = 0; i < FIT_NODES; i++) {
            double x, weight = barn_fit_node(from, to, i, &x);
            area += weight * faddeeva_real(x, y);
        }
        from = to;
    }
    return area;
}
