/* exact.h - a sum of doubles with no rounding error, so that the order of its terms cannot matter.
 *
 * Every finite double is a whole multiple of 2^-1074. A "position" counts bits from there, and the sum is one long
 * integer. At 600 bytes it suits a few sums; cells.h is the compact form for many. */
#ifndef BARN_RESULT_SUMS_EXACT_H
#define BARN_RESULT_SUMS_EXACT_H

#include "base/base.h"

__extension__ typedef __int128 barn_int128;
__extension__ typedef unsigned __int128 barn_uint128;

enum { BARN_EXACT_DIGIT_BITS = 32, BARN_EXACT_DIGITS = 76, BARN_POSITION_OF_ONE = 1074 };
/* NaN is both infinities, so that OR-ing these gives what IEEE addition would, in any order. */
enum { BARN_EXACT_PLUS_INFINITY = 1, BARN_EXACT_MINUS_INFINITY = 2, BARN_EXACT_NAN = 3 };

/* A zeroed struct is 0. It holds no pointers, so it may be copied and sent as bytes. */
typedef struct {
    int64_t digits[BARN_EXACT_DIGITS]; /* least significant first; carries wait in the upper halves */
    uint32_t pending;                  /* additions since the carries were passed on */
    uint32_t infinities;               /* the terms that were not finite, as the bits above */
} barn_exact;

/* `values` NULL adds n ones. */
BARN_INTERNAL void barn_exact_add(barn_exact *sum, size_t n, const double *values);
/* Adds value * 2^(position - 1074). */
BARN_INTERNAL void barn_exact_add_integer(barn_exact *sum, barn_int128 value, int position);
BARN_INTERNAL void barn_exact_merge(barn_exact *into, const barn_exact *from);
/* The nearest double. Sets *inexact, which may be NULL, if that is not the sum itself; never clears it. */
BARN_INTERNAL double barn_exact_round(const barn_exact *sum, bool *inexact);

/* Writes the magnitude, 32 bits a digit, and returns whether the sum is negative. */
bool barn_exact_magnitude(const barn_exact *sum, uint32_t digits[BARN_EXACT_DIGITS]);
/* Finds the positions of the lowest and highest bits that are set. False if none is. */
bool barn_digits_span(const uint32_t digits[BARN_EXACT_DIGITS], int *lowest, int *highest);
/* The 64 bits from `position` up. */
uint64_t barn_digits_at(const uint32_t digits[BARN_EXACT_DIGITS], int position);

/* The sum as text, one spelling for each value: "-1a3p-8" is -0x1a3 * 2^-8. Or else "0", "inf", "-inf" or "nan". */
BARN_INTERNAL void barn_exact_print(const barn_exact *sum, GString *out);
/* Reads such a text and any space after it, and moves *text on. False if it is malformed. */
BARN_INTERNAL bool barn_exact_parse(const char **text, barn_exact *sum);

/* A window is a 128-bit integer whose lowest bit is at some position. It takes a double in one multiplication if that
 * double's last bit lies in its lowest 63. */
enum { BARN_WINDOW_SHIFTS = 63 };

/* The position for a window that suits values up to about `largest`, and down to 2^-52 of that. */
int barn_window_position(double largest);
/* As barn_exact_print would. */
void barn_window_print(barn_int128 window, int position, GString *out);

/* False, with no change, if the value does not fit. Zeros never do. */
static inline bool barn_window_add(barn_int128 *window, int position, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    /* The exponent field less one is the position of the value's last bit. For zeros, subnormals and values below the
     * window the difference wraps around, and barn_window_position leaves infinities above it: one test does for all.
     */
    uint64_t shift = (bits << 1 >> 53) - 1 - (uint64_t)position;
    if (G_UNLIKELY(shift >= BARN_WINDOW_SHIFTS)) return false;
    int64_t significand = (int64_t)(bits << 12 >> 12 | UINT64_C(1) << 52);
    int64_t factor = ((int64_t)bits >> 63 | 1) * (INT64_C(1) << shift);
    barn_int128 sum;
    if (G_UNLIKELY(__builtin_add_overflow(*window, (barn_int128)significand * factor, &sum))) return false;
    *window = sum;
    return true;
}

/* A finite double as its signed significand times 2^(*position - 1074). */
static inline int64_t barn_double_split(double value, int *position) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int exponent = (int)(bits << 1 >> 53);
    int64_t significand = (int64_t)(bits << 12 >> 12 | (uint64_t)(exponent != 0) << 52);
    *position = exponent ? exponent - 1 : 0;
    return bits >> 63 ? -significand : significand;
}

/* The bits for `infinities` of a value that is not finite. */
static inline uint32_t barn_infinity_bits(double value) {
    if (value > 0) return BARN_EXACT_PLUS_INFINITY;
    return value < 0 ? BARN_EXACT_MINUS_INFINITY : BARN_EXACT_NAN;
}

#endif
