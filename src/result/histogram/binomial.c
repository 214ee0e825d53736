/* binomial.c - see binomial.h. Its ends are quantiles of beta distributions. */
#include "result/histogram/binomial.h"
#include "base/maths.h"
#include <math.h>

/* The share of a normal distribution below one standard deviation under its mean. */
static const double TAIL = 0.15865525393145707;

static double away_from_zero(double x) { return fabs(x) < 1e-300 ? 1e-300 : x; }

/* The regularised incomplete beta function, as a continued fraction (DLMF 8.17.22) by Lentz's method. */
static double beta_below(double a, double b, double log_beta, double x) {
    enum { MOST_TERMS = 100000 };
    double front = barn_exp(a * barn_log(x) + b * barn_log1p(-x) - log_beta);
    int mirrored = x > (a + 1) / (a + b + 2);
    if (mirrored) {
        double first = a;
        a = b, b = first, x = 1 - x;
    }
    double fraction = 1, c = 1, d = 0;
    for (int i = 1; i < MOST_TERMS; i++) {
        double m = floor(i / 2.0), top = i % 2 ? -(a + m) * (a + b + m) : m * (b - m);
        double term = top * x / ((a + i - 1) * (a + i));
        d = 1 / away_from_zero(1 + term * d);
        c = away_from_zero(1 + term / c);
        fraction *= c * d;
        if (fabs(c * d - 1) < 1e-15) break;
    }
    double share = front / (a * fraction);
    return mirrored ? 1 - share : share;
}

/* For a share of TAIL or 1 - TAIL, which lies within three standard deviations of the mean. */
static double beta_quantile(double a, double b, double share) {
    double mean = a / (a + b), width = sqrt(a * b / (a + b + 1)) / (a + b);
    if (fmin(a, b) > 1e7) return share < 0.5 ? mean - width : mean + width; /* its skewness is below 0.001 */
    double low = fmax(mean - 3 * width, 0), high = fmin(mean + 3 * width, 1);
    double log_beta = barn_lgamma(a) + barn_lgamma(b) - barn_lgamma(a + b);
    for (int i = 0; i < 44; i++) {
        double middle = (low + high) / 2;
        *(beta_below(a, b, log_beta, middle) < share ? &low : &high) = middle;
    }
    return (low + high) / 2;
}

void barn_binomial_interval(double passed, double failed, double *low, double *high) {
    *low = passed > 0 ? beta_quantile(passed, failed + 1, TAIL) : 0;
    *high = failed > 0 ? beta_quantile(passed + 1, failed, 1 - TAIL) : 1;
}
