/* scalar.c - the operations that do not vectorise, with Python's rules for signs and rounding. */
#include "engine/kernels/kernels.h"
#include <math.h>

static bool integer_power(int64_t base, int64_t exponent, int64_t *power) {
    bool overflow = false;
    for (*power = 1; exponent > 0; exponent /= 2) {
        if (exponent % 2) overflow |= __builtin_mul_overflow(*power, base, power);
        if (exponent > 1) overflow |= __builtin_mul_overflow(base, base, &base);
    }
    return !overflow;
}

static int64_t wrapped_power(int64_t base, int64_t exponent) {
    int64_t power;
    integer_power(base, exponent, &power);
    return power;
}

static int64_t floor_quotient(int64_t a, int64_t b) {
    if (b == 0 || b == -1) return (int64_t)((uint64_t)a * (uint64_t)b);
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static int64_t common_divisor(int64_t a, int64_t b) {
    uint64_t x = a < 0 ? -(uint64_t)a : (uint64_t)a, y = b < 0 ? -(uint64_t)b : (uint64_t)b;
    while (y) {
        uint64_t rest = x % y;
        x = y, y = rest;
    }
    return (int64_t)x;
}

static int64_t integer_root(int64_t a) {
    if (a < 0) return -1;
    uint64_t root = (uint64_t)sqrt((double)a);
    return (int64_t)(root - (root * root > (uint64_t)a));
}

int64_t count_tuples(int64_t n, int64_t k, bool ordered) {
    if (n < 0 || k < 0) return -1;
    if (k > n) return 0;
    if (!ordered) k = MIN(k, n - k);
    unsigned __int128 count = 1;
    for (int64_t i = 0; i < k; i++) {
        count = count * (uint64_t)(n - i) / (uint64_t)(ordered ? 1 : i + 1);
        if (count > INT64_MAX) return -1;
    }
    return (int64_t)count;
}

/* A number with the sign of a - b, exact where a has more digits than a double; NaN if b is. */
static double int_order(int64_t a, double b) {
    if ((double)a != b) return (double)a - b;
    return b >= 0x1p63 ? -1 : (double)(a - (int64_t)b);
}

static double uint_order(int64_t bits, double b) {
    uint64_t a = (uint64_t)bits;
    if ((double)a != b) return (double)a - b;
    return b >= 0x1p64 ? -1 : (double)(int64_t)(a - (uint64_t)b);
}

static double float_modulo(double a, double b) {
    double rest = fmod(a, b);
    if (rest == 0) return copysign(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

static double float_floor_quotient(double a, double b) {
    if (b == 0) return a / b;
    double rest = fmod(a, b), quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0));
    if (quotient == 0) return copysign(0, a / b);
    double whole = floor(quotient);
    return quotient - whole > 0.5 ? whole + 1 : whole;
}

/* Rounds the exact decimal value. Scaling is right unless it lands next to a tie; then the C library's digits decide.
 */
static double round_digits(double a, int64_t digits) {
    if (!isfinite(a) || digits > 323) return a;
    if (digits < -308) return 0 * a;
    double scale = pow(10, fabs((double)digits)), scaled = digits < 0 ? a / scale : a * scale, whole = rint(scaled);
    if (digits < 0) return whole * scale;
    if (digits <= 22 && fabs(scaled) < 0x1p40 && fabs(scaled - whole) < 0.499) return whole / scale;
    char format[16], text[700];
    g_snprintf(format, sizeof format, "%%.%df", (int)digits);
    return g_ascii_strtod(g_ascii_formatd(text, sizeof text, format, a), NULL);
}

#define DEFINE_SCALAR(NAME, R, A, B, EXPRESSION)                                                                       \
    static void run_##NAME(size_t n, void *restrict out, const void *const *in, unsigned constants) {                  \
        for (size_t i = 0; i < n; i++) {                                                                               \
            lane_##A a = ((const lane_##A *)in[0])[constants & 1 ? 0 : i];                                             \
            lane_##B b = ((const lane_##B *)in[1])[constants & 2 ? 0 : i];                                             \
            ((lane_##R *)out)[i] = EXPRESSION;                                                                         \
        }                                                                                                              \
    }
SCALAR_OPS(DEFINE_SCALAR)

#define SCALAR_ENTRY(NAME, ...) [OP_##NAME] = run_##NAME,
lanewise_kernel *const scalar_kernels[LANEWISE_COUNT] = {SCALAR_OPS(SCALAR_ENTRY)};
