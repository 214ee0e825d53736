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

static inline const double *csv_divisor(bool negative, unsigned mark) {
    static const double divisors[2][17] = {
        {1, 1e15, 1e14, 1e13, 1e12, 1e11, 1e10, 1e9, 1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1},
        {-1, -1e15, -1e14, -1e13, -1e12, -1e11, -1e10, -1e9, -1e8, -1e7, -1e6, -1e5, -1e4, -1e3, -1e2, -1e1, -1}};
    return &divisors[negative][mark];
}

static inline double csv_decimal_value(csv_decimal decimal) {
    return (double)decimal.digits / *csv_divisor(decimal.negative, decimal.mark);
}

/* 16 bytes, of which the last `count` are set. */
static inline const void *csv_last_bytes(size_t count) {
    static const int8_t bytes[32] = {[16] = -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
    return bytes + count;
}

#ifdef __x86_64__
#include <immintrin.h>

#define CSV_DECIMAL_TARGET __attribute__((target("sse4.1")))
static inline bool csv_has_short_decimals(void) { return __builtin_cpu_supports("sse4.1"); }

/* False for any other text. The 16 bytes before `end` must be readable. */
CSV_DECIMAL_TARGET static inline bool csv_short_decimal(const char *begin, const char *end, char mark,
                                                        csv_decimal *out) {
    out->negative = *begin == '-';
    size_t size = end - begin - out->negative;
    if (size - 1 >= 16) return false;
    __m128i digits = _mm_sub_epi8(_mm_loadu_si128((const __m128i *)(end - 16)), _mm_set1_epi8('0'));
    digits = _mm_and_si128(digits, _mm_loadu_si128(csv_last_bytes(size)));

    /* The digits before the mark move up by one, over it. */
    unsigned marks = _mm_movemask_epi8(_mm_cmpeq_epi8(digits, _mm_set1_epi8((char)(mark - '0'))));
    out->mark = 31 - __builtin_clz(marks << 1 | 1);
    __m128i stays = _mm_loadu_si128(csv_last_bytes(16 - out->mark));
    digits = _mm_blendv_epi8(_mm_slli_si128(digits, 1), digits, stays);
    if (_mm_movemask_epi8(_mm_adds_epu8(digits, _mm_set1_epi8(127 - 9)))) return false;

    __m128i pairs = _mm_maddubs_epi16(digits, _mm_set1_epi16(1 << 8 | 10));
    __m128i fours = _mm_madd_epi16(pairs, _mm_set1_epi32(1 << 16 | 100));
    uint64_t eights =
        _mm_cvtsi128_si64(_mm_madd_epi16(_mm_packus_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10000)));
    out->digits = (int64_t)((eights & UINT32_MAX) * 100000000 + (eights >> 32));
    return out->digits <= INT64_C(1) << 53 && (size << 8 | out->mark) != (1 << 8 | 16); /* a mark alone is no number */
}

#define CSV_FOUR_TARGET __attribute__((target("avx2,popcnt")))

typedef struct {
    __m256i fours; /* the digits of two cells, as numbers of four digits */
    __m256i faults;
    __m128d divisors;
} csv_two_decimals;

/* The same steps for two cells, each given by its bounds, in the halves of a vector. */
CSV_FOUR_TARGET static inline csv_two_decimals csv_read_two(const char *base, const uint32_t *a, const uint32_t *b,
                                                            char mark, size_t *sizes_less_one) {
    bool a_negative = base[a[0] + (size_t)1] == '-', b_negative = base[b[0] + (size_t)1] == '-';
    size_t a_size = (size_t)a[1] - a[0] - 2 - a_negative, b_size = (size_t)b[1] - b[0] - 2 - b_negative;
    *sizes_less_one |= a_size | b_size;
    __m256i text = _mm256_loadu2_m128i((const __m128i *)(base + b[1] - 16), (const __m128i *)(base + a[1] - 16));
    __m256i inside = _mm256_loadu2_m128i(csv_last_bytes(b_size % 16 + 1), csv_last_bytes(a_size % 16 + 1));
    __m256i digits = _mm256_and_si256(_mm256_sub_epi8(text, _mm256_set1_epi8('0')), inside);

    __m256i moves = _mm256_cmpeq_epi8(digits, _mm256_set1_epi8((char)(mark - '0')));
    moves = _mm256_or_si256(moves, _mm256_srli_si256(moves, 1));
    moves = _mm256_or_si256(moves, _mm256_srli_si256(moves, 2));
    moves = _mm256_or_si256(moves, _mm256_srli_si256(moves, 4));
    moves = _mm256_or_si256(moves, _mm256_srli_si256(moves, 8));
    digits = _mm256_blendv_epi8(digits, _mm256_slli_si256(digits, 1), moves);
    uint32_t moved = _mm256_movemask_epi8(moves);
    /* A mark in the last place counts as a fault, since it may stand alone. */
    __m256i faults = _mm256_or_si256(_mm256_adds_epu8(digits, _mm256_set1_epi8(127 - 9)), _mm256_srli_si256(moves, 15));
    __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
    return (csv_two_decimals){_mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100)), faults,
                              _mm_set_pd(*csv_divisor(b_negative, _mm_popcnt_u32(moved >> 16)),
                                         *csv_divisor(a_negative, _mm_popcnt_u32(moved & 0xffff)))};
}

/* Converts a column's cells four at a time, for as long as all four are short decimals, and returns how many it did. */
CSV_FOUR_TARGET static size_t csv_read_fours(const char *base, const uint32_t *bounds, size_t stride, size_t count,
                                             char mark, double *out) {
    size_t done = 0;
    for (; done + 4 <= count; done += 4, bounds += 4 * stride) {
        size_t sizes = 0;
        csv_two_decimals even = csv_read_two(base, bounds, bounds + 2 * stride, mark, &sizes);
        csv_two_decimals odd = csv_read_two(base, bounds + stride, bounds + 3 * stride, mark, &sizes);
        __m256i eights =
            _mm256_madd_epi16(_mm256_packus_epi32(even.fours, odd.fours), _mm256_set1_epi32(1 << 16 | 10000));
        /* Each 64 bits hold a cell's two halves. Above 2^52, a double's low bits are an integer. */
        const __m256i low_half = _mm256_set1_epi64x(UINT32_MAX);
        const __m256d big = _mm256_set1_pd(0x1p52);
        __m256d upper = _mm256_or_pd(_mm256_castsi256_pd(_mm256_and_si256(eights, low_half)), big) - big;
        __m256d lower = _mm256_or_pd(_mm256_castsi256_pd(_mm256_srli_epi64(eights, 32)), big) - big;
        __m256d digits = upper * 1e8 + lower;
        __m256i inexact = _mm256_castpd_si256(_mm256_cmp_pd(digits, big + big, _CMP_GE_OQ));
        if (sizes >= 16 || _mm256_movemask_epi8(_mm256_or_si256(_mm256_or_si256(even.faults, odd.faults), inexact)))
            break;
        __m256d divisors = _mm256_set_m128d(_mm_unpackhi_pd(even.divisors, odd.divisors),
                                            _mm_unpacklo_pd(even.divisors, odd.divisors));
        _mm256_storeu_pd(out + done, digits / divisors);
    }
    return done;
}
#elif defined(__aarch64__)
#include <arm_neon.h>

#define CSV_DECIMAL_TARGET
static inline bool csv_has_short_decimals(void) { return true; }

/* The same steps with NEON. */
static inline bool csv_short_decimal(const char *begin, const char *end, char mark, csv_decimal *out) {
    out->negative = *begin == '-';
    size_t size = end - begin - out->negative;
    if (size - 1 >= 16) return false;
    uint8x16_t digits = (vld1q_u8((const uint8_t *)end - 16) - '0') & vld1q_u8(csv_last_bytes(size));

    const uint8x16_t places = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
    out->mark = vmaxvq_u8(vceqq_u8(digits, vdupq_n_u8(mark - '0')) & places);
    digits = vbslq_u8(vld1q_u8(csv_last_bytes(16 - out->mark)), digits, vextq_u8(vdupq_n_u8(0), digits, 15));
    if (vmaxvq_u8(digits) > 9) return false;

    uint16x8_t pairs = vpaddlq_u8(digits * vreinterpretq_u8_u16(vdupq_n_u16(1 << 8 | 10)));
    uint32x4_t fours = vpaddlq_u16(pairs * vreinterpretq_u16_u32(vdupq_n_u32(1 << 16 | 100)));
    uint64x2_t eights = vpaddlq_u32(fours * (uint32x4_t){10000, 1, 10000, 1});
    out->digits = (int64_t)(eights[0] * 100000000 + eights[1]);
    return out->digits <= INT64_C(1) << 53 && (size << 8 | out->mark) != (1 << 8 | 16);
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
