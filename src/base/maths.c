/* maths.c - see maths.h. SLEEF's "finz" functions need FMA; older x86 CPUs get the "cinz" ones, with other bits. */
#include "base/maths.h"

#define WITH_FMA(name, accuracy) Sleef_finz_##name##d1_##accuracy##purecfma
#define WITHOUT_FMA(name, accuracy) Sleef_cinz_##name##d1_##accuracy##purec
#ifdef __x86_64__
#define SLEEF(name, accuracy) (__builtin_cpu_supports("fma") ? WITH_FMA(name, accuracy) : WITHOUT_FMA(name, accuracy))
#else
#define SLEEF WITH_FMA
#endif

/* They are declared here, since sleef.h shows them only to a compiler that may use FMA itself. */
#define DEFINE_UNARY(NAME, name, accuracy)                                                                             \
    double WITH_FMA(name, accuracy)(double), WITHOUT_FMA(name, accuracy)(double);                                      \
    double barn_##name(double x) { return SLEEF(name, accuracy)(x); }
#define DEFINE_BINARY(NAME, name, accuracy)                                                                            \
    double WITH_FMA(name, accuracy)(double, double), WITHOUT_FMA(name, accuracy)(double, double);                      \
    double barn_##name(double x, double y) { return SLEEF(name, accuracy)(x, y); }
SLEEF_UNARY_MATHS(DEFINE_UNARY)
BINARY_MATHS(DEFINE_BINARY)

double barn_erf(double x) { return erf_from_tail(x, barn_erfc(fabs(x))); }
