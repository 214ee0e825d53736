/* tails.c - see tails.h. GSL has these, but is optional and slow to load. */
#include "stats/model/tails.h"
#include "base/maths.h"
#include "result/summary/wide.h"
#include <math.h>

enum { MAX_TERMS = 1000000, MAX_STEPS = 100 };

static barn_wide product(double a, double b) { return barn_wide_multiply(barn_wide_of(a), barn_wide_of(b)); }

/* What Stirling's formula leaves of log Γ(z) (DLMF 5.11.1). */
static double stirling_rest(double z) {
    if (z < 15) return barn_lgamma(z) - (z - 0.5) * barn_log(z) + z - barn_log(2 * M_PI) / 2;
    double w = 1 / (z * z);
    return (1.0 / 12 - (1.0 / 360 - (1.0 / 1260 - (1.0 / 1680 - w / 1188) * w) * w) * w) / z;
}

/* a (log r - (r - 1)) for r = share * total / a. */
static double log_shortfall(double a, double total, barn_wide share) {
    barn_wide ratio = barn_wide_divide(barn_wide_multiply(share, barn_wide_of(total)), barn_wide_of(a));
    double excess = barn_wide_subtract(ratio, barn_wide_of(1)).high;
    return a * ((excess < -0.5 ? barn_log(ratio.high) : barn_log1p(excess)) - excess);
}

/* x^a y^b / B(a, b), arranged so that the logarithms of large gamma functions do not cancel. */
static double beta_front(double a, double b, barn_wide x, barn_wide y) {
    double rests = stirling_rest(a + b) - stirling_rest(a) - stirling_rest(b);
    return sqrt(a * b / (2 * M_PI * (a + b))) *
           barn_exp(rests + log_shortfall(a, a + b, x) + log_shortfall(b, a + b, y));
}

/* The regularised incomplete beta function at x = 1 - y, by its continued fraction (DLMF 8.17.22) and Lentz's method.
 * Its terms are near -1 if a is large, hence the double-doubles. */
static double beta_share(double a, double b, barn_wide x, barn_wide y) {
    if (x.high <= 0) return 0;
    const barn_wide one = barn_wide_of(1);
    barn_wide fraction = one, upper = one, lower = barn_wide_of(0);
    for (int n = 1; n < MAX_TERMS; n++) {
        int m = n / 2;
        barn_wide top = n % 2 ? product(-(a + m), a + b + m) : product(m, b - m);
        barn_wide term = barn_wide_divide(barn_wide_multiply(top, x), product(a + n - 1, a + n));
        lower = barn_wide_divide(one, barn_wide_add(one, barn_wide_multiply(term, lower)));
        upper = barn_wide_add(one, barn_wide_divide(term, upper));
        barn_wide factor = barn_wide_multiply(upper, lower);
        fraction = barn_wide_multiply(fraction, factor);
        if (n % 2 && !(fabs(barn_wide_subtract(factor, one).high) > 1e-17)) break;
    }
    return beta_front(a, b, x, y) / (a * fraction.high);
}

double barn_f_tail(double f, double above, double below) {
    if (!(f >= 0 && above > 0 && below > 0)) return NAN;
    if (isinf(above * f)) return 0;
    barn_wide scaled = product(above, f), total = barn_wide_add(scaled, barn_wide_of(below));
    barn_wide x = barn_wide_divide(barn_wide_of(below), total), y = barn_wide_divide(scaled, total);
    double a = below / 2, b = above / 2;
    /* The fraction converges quickly below the mean. */
    return x.high < (a + 1) / (a + b + 2) ? beta_share(a, b, x, y) : 1 - beta_share(b, a, y, x);
}

double barn_t_tails(double t, double freedom) {
    return isinf(freedom) ? barn_erfc(fabs(t) / M_SQRT2) : barn_f_tail(t * t, 1, freedom);
}

/* By false position, in the Illinois form: the miss at an end that stays is halved. */
double barn_t_bound(double level, double freedom) {
    if (!(freedom > 0)) return NAN;
    double old = 0, old_miss = level, t = 1, miss;
    while ((miss = barn_t_tails(t, freedom) - (1 - level)) > 0) old = t, old_miss = miss, t *= 2;
    for (int i = 0; i < MAX_STEPS && miss != 0; i++) {
        double next = t - (t - old) * (miss / (miss - old_miss));
        if (next == t) break;
        double next_miss = barn_t_tails(next, freedom) - (1 - level);
        if ((next_miss < 0) == (miss < 0))
            old_miss /= 2;
        else
            old = t, old_miss = miss;
        t = next, miss = next_miss;
    }
    return t;
}
