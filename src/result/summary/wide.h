/* wide.h - double-double arithmetic: about 32 digits from two doubles, with the same bits on every machine. */
#ifndef BARN_RESULT_SUMMARY_WIDE_H
#define BARN_RESULT_SUMMARY_WIDE_H

#include <math.h>

/* The value is high + low, and `high` is the double nearest to it. */
typedef struct {
    double high, low;
} barn_wide;

static inline barn_wide barn_wide_of(double value) { return (barn_wide){value, 0}; }

/* a + b, exactly. */
static inline barn_wide barn_wide_sum(double a, double b) {
    double sum = a + b, from_b = sum - a;
    return (barn_wide){sum, (a - (sum - from_b)) + (b - from_b)};
}

static inline barn_wide barn_wide_add(barn_wide a, barn_wide b) {
    barn_wide high = barn_wide_sum(a.high, b.high), low = barn_wide_sum(a.low, b.low);
    high = barn_wide_sum(high.high, high.low + low.high);
    return barn_wide_sum(high.high, high.low + low.low);
}

static inline barn_wide barn_wide_subtract(barn_wide a, barn_wide b) {
    return barn_wide_add(a, (barn_wide){-b.high, -b.low});
}

static inline barn_wide barn_wide_multiply(barn_wide a, barn_wide b) {
    double product = a.high * b.high;
    return barn_wide_sum(product, fma(a.high, b.high, -product) + (a.high * b.low + a.low * b.high));
}

static inline barn_wide barn_wide_divide(barn_wide a, barn_wide b) {
    barn_wide quotient = {0, 0};
    for (int digit = 0; digit < 3; digit++) {
        barn_wide next = barn_wide_of(a.high / b.high);
        quotient = barn_wide_add(quotient, next);
        a = barn_wide_subtract(a, barn_wide_multiply(b, next));
    }
    return quotient;
}

#endif
