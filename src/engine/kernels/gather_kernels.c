/* gather_kernels.c - the kernels that fetch a value for each lane by its position.
 * The build compiles this file once for each instruction set, named by ISA.
 *
 * Neighbouring lanes mostly want values from the same few events. With AVX-512, two plain loads and a shuffle then
 * fetch a group of eight from one window, in half the time of a gather instruction. A pattern finds the windows once
 * for all the columns that are read at the same positions. */
#include "engine/kernels/kernels.h"
#include "engine/kernels/narrow.h"

enum { NO_POSITION = UINT16_MAX }; /* -1, narrowed: it marks a lane whose value nothing uses */

/* Runs the statement that follows with `i` as the first lane of each marked group. */
#define FOR_GROUPS(i, marks)                                                                                           \
    for (size_t w = 0, i; w < GROUP_WORDS; w++)                                                                        \
        for (uint64_t bits = (marks)[w]; bits && ((i) = (64 * w + __builtin_ctzll(bits)) * GROUP, true);               \
             bits &= bits - 1)

static inline bool consecutive(size_t n, const lane_I *positions) {
    uint64_t first = positions[0], differs = 0;
    if ((uint64_t)positions[n - 1] - first != n - 1) return false;
    for (size_t i = 0; i < n; i++) differs |= positions[i] ^ (first + i);
    return !differs;
}

#ifdef __AVX512F__
/* 32 positions, narrowed. Lanes that are not `present` get none. */
static inline __m512i narrow_lanes(const lane_I *positions, uint32_t present, __m512i *greatest) {
    const __m512i none = _mm512_set1_epi64(-1);
    __m512i wide[4];
    for (int k = 0; k < 4; k++) {
        wide[k] = _mm512_mask_loadu_epi64(none, (__mmask8)(present >> 8 * k), positions + 8 * k);
        *greatest = _mm512_max_epi64(*greatest, wide[k]);
    }
    return narrow_to_16_bits(wide);
}

static inline void pattern_of_groups(access_pattern *out, size_t i, __m512i narrow,
                                     uint32_t misses[WINDOW_KINDS][LANES / 32]) {
    const __m512i none = _mm512_set1_epi16(-1);
    __m512i least = _mm512_min_epu16(narrow, _mm512_shuffle_epi32(narrow, _MM_PERM_BADC));
    least = _mm512_min_epu16(least, _mm512_shuffle_epi32(least, _MM_PERM_CDAB));
    least = _mm512_min_epu16(least, _mm512_rol_epi32(least, 16));
    __m512i offsets = _mm512_maskz_sub_epi16(_mm512_cmpneq_epi16_mask(narrow, none), narrow, least);
    _mm512_store_si512(out->narrow + i, narrow);
    __m128i each = _mm512_castsi512_si128(_mm512_permutexvar_epi16(_mm512_set1_epi64(0x0018001000080000), least));
    _mm_storeu_si64(out->least + i / GROUP, _mm_andnot_si128(_mm_cmpeq_epi16(each, _mm_set1_epi16(-1)), each));
    _mm256_store_si256((__m256i *)(out->offsets + i), _mm512_cvtepi16_epi8(offsets));
    for (int kind = 0; kind < WINDOW_KINDS; kind++)
        misses[kind][i / 32] = _mm512_test_epi16_mask(offsets, _mm512_set1_epi16((int16_t) - (16 << kind)));
}

/* Returns a bound on the positions. */
static lane_I narrow_all(size_t n, access_pattern *restrict out, const lane_I *positions) {
    _Alignas(64) uint32_t misses[WINDOW_KINDS][LANES / 32]; /* a bit for each lane, so a byte for each group */
    __m512i greatest = _mm512_setzero_si512();
    size_t i = 0, groups = (n + GROUP - 1) / GROUP;
    for (; i + 32 <= n; i += 32) pattern_of_groups(out, i, narrow_lanes(positions + i, UINT32_MAX, &greatest), misses);
    if (i < n) pattern_of_groups(out, i, narrow_lanes(positions + i, (1U << (n - i)) - 1, &greatest), misses);
    for (int kind = 0; kind < WINDOW_KINDS; kind++) {
        size_t missed = 0;
        for (size_t k = 0; k < GROUP_WORDS; k++) {
            uint64_t present = _bzhi_u64(UINT64_MAX, groups - MIN(groups, 64 * k));
            __m512i lanes = _mm512_maskz_loadu_epi8(present, misses[kind] + 16 * k);
            missed += __builtin_popcountll(out->missed[kind][k] = _mm512_test_epi8_mask(lanes, lanes));
        }
        out->windows_pay[kind] = 2 * missed * GROUP < n;
    }
    return _mm512_reduce_max_epi64(greatest);
}

/* Finds where each group's window begins, and adds to `missed` the groups that must then be fetched lane by lane:
 * those that no window holds, or none that stays within the `size` values. */
static inline void place_windows(size_t n, const access_pattern *at, size_t kind, size_t size, uint16_t *begins,
                                 uint64_t *missed) {
    const __m512i last = _mm512_set1_epi16((int16_t)MIN(size - (16 << kind), NO_POSITION));
    for (size_t group = 0, groups = (n + GROUP - 1) / GROUP; group < groups; group += 32) {
        __m512i least = _mm512_maskz_loadu_epi16(_bzhi_u32(UINT32_MAX, groups - group), at->least + group);
        _mm512_store_si512(begins + group, _mm512_min_epu16(least, last));
        missed[group / 64] |= at->missed[kind][group / 64] | (uint64_t)_mm512_cmpgt_epu16_mask(least, last)
                                                                 << group % 64;
    }
}

static inline __m512i wide_window(const void *window, const uint8_t *offsets) {
    return _mm512_permutex2var_epi64(_mm512_loadu_si512(window), _mm512_cvtepu8_epi64(_mm_loadu_si64(offsets)),
                                     _mm512_loadu_si512((const char *)window + 64));
}

static inline void load_window(barn_type type, size_t item, void *out, const char *window, const uint8_t *offsets) {
    __m128i bytes = _mm_loadu_si64(offsets);
    if (type == BARN_BOOL) {
        __m128i flags = _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)window), bytes);
        _mm_storel_epi64(out, _mm_min_epu8(flags, _mm_set1_epi8(1)));
        return;
    }
    if (item == 8) {
        _mm512_storeu_si512(out, wide_window(window, offsets));
        return;
    }
    __m512i low = _mm512_loadu_si512(window), high = _mm512_loadu_si512(window + 64);
    __m256i narrow = _mm512_castsi512_si256(
        _mm512_permutex2var_epi32(low, _mm512_castsi256_si512(_mm256_cvtepu8_epi32(bytes)), high));
    _mm512_storeu_si512(out, type == BARN_F32   ? _mm512_castpd_si512(_mm512_cvtps_pd(_mm256_castsi256_ps(narrow)))
                             : type == BARN_I32 ? _mm512_cvtepi32_epi64(narrow)
                                                : _mm512_cvtepu32_epi64(narrow));
}

/* Fetches every group from its window, and marks in `missed` those that must be fetched again, lane by lane. */
static inline __attribute__((always_inline)) bool load_windows(barn_type type, size_t item, size_t n, void *out,
                                                               const void *values, size_t size,
                                                               const access_pattern *at, uint64_t *missed) {
    size_t kind = item == 4, width = 16 << kind, lane = type == BARN_BOOL ? 1 : 8;
    if ((type != BARN_BOOL && item < 4) || size < width || !at->windows_pay[kind]) return false;
    _Alignas(64) uint16_t begins[LANES / GROUP];
    place_windows(n, at, kind, size, begins, missed);
#pragma GCC unroll 4
    for (size_t group = 0; group < (n + GROUP - 1) / GROUP; group++)
        load_window(type, item, (char *)out + group * GROUP * lane, (const char *)values + begins[group] * item,
                    at->offsets + group * GROUP);
    return true;
}
#else
/* Without wide shuffles, a window holds one value. That serves the owners of a loop whose counts are long. */
static bool mark_uneven_groups(size_t n, const uint16_t *narrow, uint64_t *missed) {
    if (n < LANE_PADDING || (narrow[0] != narrow[2 * GROUP - 1] && narrow[n / 2] != narrow[n / 2 + 2 * GROUP - 1]))
        return false;
    size_t count = 0;
    for (size_t w = 0, i = 0; w < GROUP_WORDS; w++) {
        uint64_t marks = 0, halves[2];
        for (size_t k = 0; k < 64 && i < n; k++, i += GROUP) {
            memcpy(halves, narrow + i, sizeof halves);
            uint64_t even = narrow[i] * UINT64_C(0x0001000100010001);
            marks |= (uint64_t)(((halves[0] ^ even) | (halves[1] ^ even)) != 0) << k;
        }
        count += __builtin_popcountll(missed[w] = marks);
    }
    return 3 * count * GROUP < n;
}

static lane_I narrow_all(size_t n, access_pattern *restrict out, const lane_I *positions) {
    uint64_t bits = 0; /* of the positions that are not negative */
    for (size_t i = 0; i < n; i++) {
        out->narrow[i] = (uint16_t)positions[i];
        bits |= positions[i] < 0 ? 0 : positions[i];
    }
    out->windows_pay[0] = mark_uneven_groups(n, out->narrow, out->missed[0]);
    return (lane_I)bits;
}

static inline __attribute__((always_inline)) bool load_windows(barn_type type, size_t item, size_t n, void *out,
                                                               const void *values, size_t size,
                                                               const access_pattern *at, uint64_t *missed) {
    typedef word half_group __attribute__((vector_size(GROUP / 2 * sizeof(word)), aligned(sizeof(word)), may_alias));
    if ((item != 8 && type != BARN_F32) || !at->windows_pay[0]) return false;
    for (half_group *to = out, *end = to + (n + GROUP - 1) / GROUP * 2; to < end; to += 2) {
        size_t p = MIN(at->narrow[(word *)to - (word *)out], size - 1);
        word value = item == 8 ? ((const word *)values)[p] : ((immediate){.f = ((const float *)values)[p]}).i;
        to[0] = to[1] = (half_group){0} + value;
    }
    memcpy(missed, at->missed[0], sizeof at->missed[0]);
    return true;
}
#endif

static void find_pattern(size_t n, access_pattern *restrict out, const lane_I *positions) {
    out->spread = consecutive(n, positions)                     ? SPREAD_CONSECUTIVE
                  : narrow_all(n, out, positions) < NO_POSITION ? SPREAD_NARROW
                                                                : SPREAD_WIDE;
}

static inline void clamp(size_t n, uint16_t *restrict out, const uint16_t *positions, size_t size) {
    uint16_t last = (uint16_t)MIN(size - 1, NO_POSITION);
    for (size_t i = 0; i < n; i++) out[i] = MIN(positions[i], last);
}

/* EXPRESSION is the value at position p. Left to itself, the compiler would build vectors here, which is slower. */
#define LOAD_GROUP(EXPRESSION, FIRST, POSITIONS)                                                                       \
    _Pragma("GCC unroll 8") for (size_t k = 0; k < GROUP; k++) {                                                       \
        size_t p = ((const volatile uint16_t *)(POSITIONS))[k];                                                        \
        ((volatile __typeof__(*to) *)to)[(FIRST) + k] = EXPRESSION;                                                    \
    }
#define LOAD_LOOPS(EXPRESSION, WINDOWS)                                                                                \
    _Alignas(64) uint16_t safe[LANES];                                                                                 \
    uint64_t missed[GROUP_WORDS] = {0};                                                                                \
    if (at->spread == SPREAD_CONSECUTIVE && (size_t)positions[0] < size && n <= size - (size_t)positions[0]) {         \
        for (size_t i = 0, p = positions[0]; i < n; i++, p++) to[i] = EXPRESSION;                                      \
    } else if (at->spread != SPREAD_NARROW) {                                                                          \
        for (size_t i = 0; i < n; i++) {                                                                               \
            size_t p = MIN((size_t)positions[i], size - 1);                                                            \
            to[i] = EXPRESSION;                                                                                        \
        }                                                                                                              \
    } else if (WINDOWS) {                                                                                              \
        FOR_GROUPS(i, missed) {                                                                                        \
            clamp(GROUP, safe, at->narrow + i, size);                                                                  \
            LOAD_GROUP(EXPRESSION, i, safe)                                                                            \
        }                                                                                                              \
    } else {                                                                                                           \
        clamp(PADDED(n), safe, at->narrow, size);                                                                      \
        for (size_t i = 0; i < n; i += GROUP) LOAD_GROUP(EXPRESSION, i, safe + i)                                      \
    }

#define DEFINE_LOAD(TAG, T, LANE, EXPRESSION)                                                                          \
    static void load_##TAG(size_t n, void *restrict out, const void *values, size_t size, const lane_I *positions,     \
                           const access_pattern *at) {                                                                 \
        const T *from = values;                                                                                        \
        LANE *to = out;                                                                                                \
        LOAD_LOOPS((LANE)(EXPRESSION), load_windows(BARN_##TAG, sizeof(T), n, out, values, size, at, missed))          \
    }
#define DEFINE_NUMBER_LOAD(TAG, T)                                                                                     \
    DEFINE_LOAD(TAG, T, __typeof__(_Generic((T)0, float : 0.0, double : 0.0, default : (word)0)), +from[p])
DEFINE_LOAD(BOOL, uint8_t, lane_B, from[p] != 0)
BARN_NUMBERS(DEFINE_NUMBER_LOAD) /* NOLINT(bugprone-signed-char-misuse): int8 columns hold numbers */

static void starts(size_t n, void *restrict out, const void *offsets, size_t size, const lane_I *positions,
                   const access_pattern *at) {
    const uint32_t *from = offsets;
    lane_I *to = out;
    LOAD_LOOPS(from[p] - from[0], false)
}

static void lengths(size_t n, void *restrict out, const void *offsets, size_t size, const lane_I *positions,
                    const access_pattern *at) {
    const uint32_t *from = offsets;
    lane_I *to = out;
    LOAD_LOOPS(from[p + 1] - from[p], false)
}

static inline void sum_lanes(size_t i, size_t end, lane_F *restrict out, const lane_F *values, size_t size,
                             size_t terms, const lane_I *const *positions) {
    const lane_I *p = positions[0], *q = positions[1], *r = positions[terms - 1];
    for (; i < end; i++) {
        lane_F two = values[MIN((size_t)p[i], size - 1)] + values[MIN((size_t)q[i], size - 1)];
        ((volatile lane_F *)out)[i] = terms == 2 ? two : two + values[MIN((size_t)r[i], size - 1)];
    }
}

static inline __attribute__((always_inline)) void sum_terms(size_t n, lane_F *restrict out, const lane_F *values,
                                                            size_t size, size_t terms, const lane_I *const *positions,
                                                            G_GNUC_UNUSED const access_pattern *const *at) {
#ifdef __AVX512F__
    bool windows_pay = size >= 16;
    for (size_t k = 0; k < terms; k++)
        windows_pay = windows_pay && at[k]->spread == SPREAD_NARROW && at[k]->windows_pay[0];
    if (windows_pay) {
        _Alignas(64) uint16_t begins[3][LANES / GROUP];
        uint64_t missed[GROUP_WORDS] = {0};
        const uint8_t *offsets[] = {at[0]->offsets, at[1]->offsets, at[terms - 1]->offsets};
        for (size_t k = 0; k < terms; k++) place_windows(n, at[k], 0, size, begins[k], missed);
        for (size_t group = 0, i = 0; i < n; group++, i += GROUP) {
            __m512d sum = (__m512d)wide_window(values + begins[0][group], offsets[0] + i);
            for (size_t k = 1; k < terms; k++) sum += (__m512d)wide_window(values + begins[k][group], offsets[k] + i);
            _mm512_storeu_pd(out + i, sum);
        }
        FOR_GROUPS(i, missed) sum_lanes(i, i + GROUP, out, values, size, terms, positions);
        return;
    }
#endif
    sum_lanes(0, n, out, values, size, terms, positions);
}

static void sum(size_t n, lane_F *restrict out, const lane_F *values, size_t size, size_t terms,
                const lane_I *const *positions, const access_pattern *const *at) {
    if (terms == 2)
        sum_terms(n, out, values, size, 2, positions, at);
    else
        sum_terms(n, out, values, size, 3, positions, at);
}

#define LOAD_ENTRY(TAG, T) [BARN_##TAG] = load_##TAG,

const gather_kernels G_PASTE(gather_kernels_, ISA) = {
    .find_pattern = find_pattern,
    .load = {[BARN_BOOL] = load_BOOL, BARN_NUMBERS(LOAD_ENTRY)},
    .starts = starts,
    .lengths = lengths,
    .sum = sum,
};
