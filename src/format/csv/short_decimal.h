/* short_decimal.h - reads a decimal of up to 16 characters with one pass of vector arithmetic and no branch on its
 * shape. Its digits and its power of ten are both exact doubles, so their quotient is rounded as strtod rounds. */
#ifndef BARN_FORMAT_CSV_SHORT_DECIMAL_H
#define BARN_FORMAT_CSV_SHORT_DECIMAL_H

#include "base/base.h"

typedef struct {
    int64_t digits; /* as one number, at most 2^53 */
    bool negative;
    unsigned mark; /* 0 if there is none; else 16 minus the digits after it */
} csv_decimal;

static inline double csv_decimal_value(csv_decimal decimal) {
    static const double divisors[2][17] = {
        {1, 1e15, 1e14, 1e13, 1e12, 1e11, 1e10, 1e9, 1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1},
        {-1, -1e15, -1e14, -1e13, -1e12, -1e11, -1e10, -1e9, -1e8, -1e7, -1e6, -1e5, -1e4, -1e3, -1e2, -1e1, -1}};
    return (double)decimal.digits / divisors[decimal.negative][decimal.mark];
}

#ifdef __x86_64__
#include <immintrin.h>

#define CSV_DECIMAL_TARGET __attribute__((target("sse4.1")))
static inline bool csv_has_short_decimals(void) { return __builtin_cpu_supports("sse4.1"); }

/* False for any other text. The 16 bytes before `end` must be readable. */
CSV_DECIMAL_TARGET static inline bool csv_short_decimal(const char *begin, const char *end, char mark,
                                                        csv_decimal *out) {
    /* From element n on, the last n bytes are set. */
    static const int8_t last[32] = {[16] = -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
    out->negative = *begin == '-';
    size_t size = end - begin - out->negative;
    if (size - 1 >= 16) return false;
    __m128i digits = _mm_sub_epi8(_mm_loadu_si128((const __m128i *)(end - 16)), _mm_set1_epi8('0'));
    digits = _mm_and_si128(digits, _mm_loadu_si128((const __m128i *)(last + size)));

    /* The digits before the mark move up by one, over it. */
    unsigned marks = _mm_movemask_epi8(_mm_cmpeq_epi8(digits, _mm_set1_epi8((char)(mark - '0'))));
    out->mark = 31 - __builtin_clz(marks << 1 | 1);
    __m128i stays = _mm_loadu_si128((const __m128i *)(last + 16 - out->mark));
    digits = _mm_blendv_epi8(_mm_slli_si128(digits, 1), digits, stays);
    if (_mm_movemask_epi8(_mm_adds_epu8(digits, _mm_set1_epi8(127 - 9)))) return false;

    __m128i pairs = _mm_maddubs_epi16(digits, _mm_set1_epi16(1 << 8 | 10));
    __m128i fours = _mm_madd_epi16(pairs, _mm_set1_epi32(1 << 16 | 100));
    uint64_t eights =
        _mm_cvtsi128_si64(_mm_madd_epi16(_mm_packus_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10000)));
    out->digits = (int64_t)((eights & UINT32_MAX) * 100000000 + (eights >> 32));
    return out->digits <= INT64_C(1) << 53 && (size << 8 | out->mark) != (1 << 8 | 16); /* a mark alone is no number */
}
#else
#define CSV_DECIMAL_TARGET
static inline bool csv_has_short_decimals(void) { return false; }
static inline bool csv_short_decimal(G_GNUC_UNUSED const char *begin, G_GNUC_UNUSED const char *end,
                                     G_GNUC_UNUSED char mark, G_GNUC_UNUSED csv_decimal *out) {
    return false;
}
#endif

#endif
