/* maths.h - maths functions with the same bits on every machine, for whatever goes into a result or a row.
 * The C library's differ in the last digit between its versions, and between x86-64 and Arm. These are SLEEF's, and
 * equal what the kernels give. */
#ifndef BARN_BASE_MATHS_H
#define BARN_BASE_MATHS_H

/* clang-format off */
/* X(the name of its operation, its name in C and in SLEEF, its accuracy there). */
#define UNARY_MATHS(X) \
    X(SIN, sin, u10) X(COS, cos, u10) X(TAN, tan, u10) X(ASIN, asin, u10) X(ACOS, acos, u10) X(ATAN, atan, u10) \
    X(SINH, sinh, u10) X(COSH, cosh, u10) X(TANH, tanh, u10) \
    X(ASINH, asinh, u10) X(ACOSH, acosh, u10) X(ATANH, atanh, u10) \
    X(EXP, exp, u10) X(EXP2, exp2, u10) X(EXPM1, expm1, u10) \
    X(LOG, log, u10) X(LOG2, log2, u10) X(LOG10, log10, u10) X(LOG1P, log1p, u10) X(CBRT, cbrt, u10) \
    X(ERF, erf, u10) X(ERFC, erfc, u15) X(GAMMA, tgamma, u10) X(LGAMMA, lgamma, u10)
#define BINARY_MATHS(X) X(ATAN2, atan2, u10) X(POW, pow, u10) X(HYPOT, hypot, u05)

/* barn_sin, barn_pow and so on. */
#define DECLARE_UNARY_MATHS(NAME, name, accuracy) double barn_##name(double x);
#define DECLARE_BINARY_MATHS(NAME, name, accuracy) double barn_##name(double x, double y);
UNARY_MATHS(DECLARE_UNARY_MATHS)
BINARY_MATHS(DECLARE_BINARY_MATHS)
/* clang-format on */

#endif
