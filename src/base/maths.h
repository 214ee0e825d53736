/* maths.h - maths functions with the same bits on every machine, for whatever goes into a result or a row.
 * The C library's differ in the last digit between its versions, and between x86-64 and Arm. These are SLEEF's, and
 * equal what the kernels give. */
#ifndef BARN_BASE_MATHS_H
#define BARN_BASE_MATHS_H

#include <math.h>

/* clang-format off */
/* X(the name of its operation, its name in C and in SLEEF, its accuracy there). */
#define SLEEF_UNARY_MATHS(X) \
    X(SIN, sin, u10) X(COS, cos, u10) X(TAN, tan, u10) X(ASIN, asin, u10) X(ACOS, acos, u10) X(ATAN, atan, u10) \
    X(SINH, sinh, u10) X(COSH, cosh, u10) X(TANH, tanh, u10) \
    X(ASINH, asinh, u10) X(ACOSH, acosh, u10) X(ATANH, atanh, u10) \
    X(EXP, exp, u10) X(EXP2, exp2, u10) X(EXPM1, expm1, u10) \
    X(LOG, log, u10) X(LOG2, log2, u10) X(LOG10, log10, u10) X(LOG1P, log1p, u10) X(CBRT, cbrt, u10) \
    X(ERFC, erfc, u15) X(GAMMA, tgamma, u10) X(LGAMMA, lgamma, u10)
#define UNARY_MATHS(X) SLEEF_UNARY_MATHS(X) X(ERF, erf, )
#define BINARY_MATHS(X) X(ATAN2, atan2, u10) X(POW, pow, u10) X(HYPOT, hypot, u05)

/* barn_sin, barn_pow and so on. */
#define DECLARE_UNARY_MATHS(NAME, name, accuracy) double barn_##name(double x);
#define DECLARE_BINARY_MATHS(NAME, name, accuracy) double barn_##name(double x, double y);
UNARY_MATHS(DECLARE_UNARY_MATHS)
BINARY_MATHS(DECLARE_BINARY_MATHS)
/* clang-format on */

/* SLEEF's erf has other last digits from version 3.6 on, and its erfc has not. So erf is made from `tail`, which is
 * erfc(|x|), and near zero from its Taylor series, whose n-th term is divided by n! (2n + 1). */
static inline double erf_from_tail(double x, double tail) {
    static const double terms[] = {1.0 / 11975040000, -1.0 / 918086400, 1.0 / 76204800, -1.0 / 6894720,
                                   1.0 / 685440,      -1.0 / 75600,     1.0 / 9360,     -1.0 / 1320,
                                   1.0 / 216,         -1.0 / 42,        1.0 / 10,       -1.0 / 3};
    const double slope = 0.12837916709551257390; /* 2 / sqrt(pi) - 1 */
    double sum = 0;
    for (unsigned i = 0; i < sizeof terms / sizeof *terms; i++) sum = (sum + terms[i]) * (x * x);
    return fabs(x) < 0.5 ? x + x * (slope + (1 + slope) * sum) : copysign(1 - tail, x);
}

#endif
