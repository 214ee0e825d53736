/* lane_kernels.c - the kernels that make lanes and move values between them.
 * The build compiles this file once for each instruction set, named by ISA. */
#include "engine/kernels.h"
#ifdef __AVX512F__
#include <immintrin.h>
#endif

/* Whether the positions count up by one and stay in range, as they do in a loop over all objects of a batch. */
static inline bool consecutive(size_t n, const lane_I *positions, size_t size) {
    uint64_t first = positions[0], differs = 0;
    if ((uint64_t)positions[n - 1] - first != n - 1 || first >= size || n > size - first) return false;
    for (size_t i = 0; i < n; i++) differs |= positions[i] ^ (first + i);
    return !differs;
}

#ifdef __AVX512F__
static inline __m512i from_window(barn_type type, const void *values, size_t base, __m512i offsets) {
    const char *window = (const char *)values + base * (type == BARN_I64 ? 8 : 4);
    __m512i low = _mm512_loadu_si512(window), high = _mm512_loadu_si512(window + 64);
    if (type == BARN_I64) return _mm512_permutex2var_epi64(low, offsets, high);
    __m256i narrow = _mm512_castsi512_si256(
        _mm512_permutex2var_epi32(low, _mm512_castsi256_si512(_mm512_cvtepi64_epi32(offsets)), high));
    return type == BARN_F32 ? _mm512_castpd_si512(_mm512_cvtps_pd(_mm256_castsi256_ps(narrow)))
                            : _mm512_cvtepi32_epi64(narrow);
}

/* Neighbouring lanes mostly want values from the same few events. Two plain loads and a shuffle then fetch eight of
 * them, twice as fast as a gather. Goes on from lane `i` while that works, and returns where it stopped. */
static inline size_t load_nearby(barn_type type, size_t i, size_t n, void *restrict out, const void *values,
                                 size_t size, const lane_I *positions) {
    if (type == BARN_F64 || type == BARN_U64) type = BARN_I64;
    size_t width = type == BARN_I64 ? 16 : 32;
    if ((type != BARN_I64 && type != BARN_F32 && type != BARN_I32) || size < width) return i;
    for (; i + 8 <= n; i += 8) {
        __m512i wanted = _mm512_loadu_si512(positions + i);
        __mmask8 in_range = _mm512_cmplt_epu64_mask(wanted, _mm512_set1_epi64((int64_t)size));
        size_t least = (uint16_t)_mm_cvtsi128_si32(_mm_minpos_epu16(_mm512_cvtusepi64_epi16(wanted)));
        size_t base = MIN(least, size - width);
        __m512i offsets = _mm512_sub_epi64(wanted, _mm512_set1_epi64((int64_t)base));
        if (_mm512_mask_test_epi64_mask(in_range, offsets, _mm512_set1_epi64(-(int64_t)width))) break;
        _mm512_storeu_si512((word *)out + i, from_window(type, values, base, offsets));
    }
    return i;
}
#else
#define load_nearby(type, i, ...) (i)
#endif

/* Each time that the lanes are too far apart for load_nearby, twice as many of them are loaded singly. */
#define LOAD_LOOPS(TYPE, EXPRESSION)                                                                                   \
    if (consecutive(n, positions, size)) {                                                                             \
        for (size_t i = 0, p = positions[0]; i < n; i++, p++) to[i] = EXPRESSION;                                      \
        return;                                                                                                        \
    }                                                                                                                  \
    for (size_t i = 0, singly = 8; i < n; singly *= 2) {                                                               \
        size_t stopped = load_nearby(TYPE, i, n, to, from, size, positions);                                           \
        if (stopped - i >= 32) singly = 8;                                                                             \
        for (i = stopped; i < MIN(n, stopped + singly); i++) {                                                         \
            size_t p = MIN((size_t)positions[i], size - 1);                                                            \
            to[i] = EXPRESSION;                                                                                        \
        }                                                                                                              \
    }
#define DEFINE_LOAD(TAG, T, LANE, EXPRESSION)                                                                          \
    static void load_##TAG(size_t n, void *restrict out, const void *values, size_t size, const lane_I *positions) {   \
        const T *from = values;                                                                                        \
        LANE *to = out;                                                                                                \
        LOAD_LOOPS(BARN_##TAG, (LANE)(EXPRESSION))                                                                     \
    }
#define DEFINE_NUMBER_LOAD(TAG, T)                                                                                     \
    DEFINE_LOAD(TAG, T, __typeof__(_Generic((T)0, float : 0.0, double : 0.0, default : (word)0)), +from[p])
DEFINE_LOAD(BOOL, uint8_t, lane_B, from[p] != 0)
BARN_NUMBERS(DEFINE_NUMBER_LOAD) /* NOLINT(bugprone-signed-char-misuse): int8 columns hold numbers */

static void starts(size_t n, lane_I *restrict to, const uint32_t *from, size_t size, const lane_I *positions) {
    LOAD_LOOPS(BARN_U32, from[p] - from[0])
}

static void lengths(size_t n, lane_I *restrict to, const uint32_t *from, size_t size, const lane_I *positions) {
    LOAD_LOOPS(BARN_U32, from[p + 1] - from[p])
}

static void count_up(size_t n, word *restrict out, lane_I first, lane_I step) {
    for (size_t i = 0; i < PADDED(n); i++, first += step) out[i] = first;
}

static size_t filter(size_t n, lane_I *restrict out, const lane_B *condition) {
    size_t kept = 0, i = 0;
#ifdef __AVX512F__
    __m512i lanes = _mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7);
    for (; i + 8 <= n; i += 8, lanes = _mm512_add_epi64(lanes, _mm512_set1_epi64(8))) {
        __m128i bytes = _mm_loadl_epi64((const __m128i *)(condition + i));
        __mmask8 mask = (__mmask8)_mm_test_epi8_mask(bytes, bytes);
        _mm512_storeu_si512(out + kept, _mm512_mask_compress_epi64(lanes, mask, lanes));
        kept += __builtin_popcount(mask);
    }
#endif
    for (; i < n; i++) {
        out[kept] = (lane_I)i;
        kept += condition[i];
    }
    return kept;
}

/* Each lane is first written as its owner and its place among that owner's lanes in this block, in 16 bits each. */
static size_t expand(expansion *at, size_t parents, const lane_I *counts, size_t capacity, lane_I *restrict owner,
                     lane_I *restrict index) {
    enum { SHORT = 8, NEXT_OWNER = 1 << 16 };
    typedef uint32_t run __attribute__((vector_size(SHORT * sizeof(uint32_t)), aligned(sizeof(uint32_t)), may_alias));
    _Alignas(64) uint32_t packed[LANES + LANE_PADDING];
    size_t n = 0, parent = at->parent, first_lanes = MIN((size_t)(counts[parent] - at->done), capacity);
    lane_I done = at->done, first_done = done;
    run lanes = (run){0, 1, 2, 3, 4, 5, 6, 7} + (uint32_t)parent * NEXT_OWNER;
    for (; parent < parents && n < capacity; parent++, done = 0, lanes += NEXT_OWNER) {
        size_t left = counts[parent] - done;
        /* Writing a fixed number of lanes, mostly too many, spares a mispredicted branch for each event. */
        *(run *)(packed + n) = lanes;
        if (G_LIKELY(left <= SHORT && n + SHORT <= capacity)) {
            n += left;
            continue;
        }
        size_t taken = MIN(left, capacity - n);
        for (uint32_t k = SHORT; k < taken; k += SHORT) *(run *)(packed + n + k) = lanes + k;
        n += taken, done += (lane_I)taken;
        if (taken < left) break;
    }
    *at = (expansion){parent, done};
    for (size_t i = 0; i < n; i++) {
        owner[i] = packed[i] / NEXT_OWNER;
        index[i] = packed[i] % NEXT_OWNER;
    }
    for (size_t i = 0; first_done && i < first_lanes; i++) index[i] += first_done;
    return n;
}

/* Keys become integers in the same order, least first. As in Python, nothing beats a NaN, and a NaN beats nothing. */
static void rank_keys(size_t n, lane_I *restrict bids, lane_I *restrict holds, const void *keys, bool floating,
                      bool greatest) {
    lane_I flip = -(lane_I)greatest;
    if (!floating) {
        for (size_t i = 0; i < n; i++) bids[i] = holds[i] = ((const lane_I *)keys)[i] ^ flip;
        return;
    }
    for (size_t i = 0; i < n; i++) {
        lane_F key = ((const lane_F *)keys)[i] + 0; /* one zero */
        lane_I bits = ((immediate){.f = key}).i, rank = (bits < 0 ? bits ^ INT64_MAX : bits) ^ flip;
        bids[i] = key == key ? rank : INT64_MAX;
        holds[i] = key == key ? rank : INT64_MIN;
    }
}

#define LOAD_ENTRY(TAG, T) [BARN_##TAG] = load_##TAG,

const lane_kernels G_PASTE(lane_kernels_, ISA) = {
    .load = {[BARN_BOOL] = load_BOOL, BARN_NUMBERS(LOAD_ENTRY)},
    .starts = starts,
    .lengths = lengths,
    .count_up = count_up,
    .filter = filter,
    .expand = expand,
    .rank_keys = rank_keys,
};
