/* tails.c - see tails.h. GSL has these, but is optional and slow to load. */
#include "stats/model/tails.h"
#include <math.h>

enum { MAX_TERMS = 1000000, BISECTIONS = 100 };

/* The regularised incomplete beta function at x = 1 - y, by its continued fraction (DLMF 8.17.22) and Lentz's method.
 * Long doubles make up for what the logarithms of large gamma functions cancel. */
static long double beta_share(long double a, long double b, long double x, long double y) {
    if (x <= 0) return 0;
    long double fraction = 1, upper = 1, lower = 0;
    for (int n = 1; n < MAX_TERMS; n++) {
        int m = n / 2;
        long double term = (n % 2 ? -(a + m) * (a + b + m) : m * (b - m)) * x / ((a + n - 1) * (a + n));
        lower = 1 / (1 + term * lower);
        upper = 1 + term / upper;
        fraction *= upper * lower;
        if (!(fabsl(upper * lower - 1) > 1e-18L)) break;
    }
    int sign;
    long double beta = lgammal_r(a, &sign) + lgammal_r(b, &sign) - lgammal_r(a + b, &sign);
    return expl(a * (x < y ? logl(x) : log1pl(-y)) + b * (y < x ? logl(y) : log1pl(-x)) - beta) / (a * fraction);
}

double barn_f_tail(double f, double above, double below) {
    if (!(f >= 0 && above > 0 && below > 0)) return NAN;
    if (isinf(f)) return 0;
    long double a = below / 2, b = above / 2, scaled = (long double)above * f;
    long double x = below / (below + scaled), y = scaled / (below + scaled);
    /* The fraction converges quickly below the mean. */
    return (double)(x < (a + 1) / (a + b + 2) ? beta_share(a, b, x, y) : 1 - beta_share(b, a, y, x));
}

double barn_t_tails(double t, double freedom) {
    return isinf(freedom) ? erfc(fabs(t) / M_SQRT2) : barn_f_tail(t * t, 1, freedom);
}

double barn_t_bound(double level, double freedom) {
    if (!(freedom > 0)) return NAN;
    double low = 0, high = 1;
    while (barn_t_tails(high, freedom) > 1 - level) high *= 2;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2;
        *(barn_t_tails(middle, freedom) > 1 - level ? &low : &high) = middle;
    }
    return high;
}
