/* mass_kernels.c - the mass of a pair or a triplet of four-vectors, which each lane fetches by their positions.
 * The build compiles this file once for each instruction set, named by ISA.
 *
 * Neighbouring lanes combine the same few objects. With AVX2, those are first laid out as one vector each, so that a
 * lane takes one load an object and not four. */
#include "engine/kernels/kernels.h"
#include <math.h>

static inline void plain_masses(size_t i, size_t end, lane_F *restrict out, const four_vectors *of, size_t terms,
                                const lane_I *const *positions) {
    for (; i < end; i++) {
        lane_F sum[4];
        for (size_t k = 0; k < terms; k++) {
            size_t p = MIN((size_t)positions[k][i], of->size - 1);
            for (int c = 0; c < 4; c++) sum[c] = k ? sum[c] + of->parts[c][p] : of->parts[c][p];
        }
        lane_F square = sum[0] * sum[0] - (sum[1] * sum[1] + sum[2] * sum[2] + sum[3] * sum[3]);
        out[i] = copysign(sqrt(fabs(square)), square);
    }
}

#ifdef __AVX2__
#include <immintrin.h>

/* A stretch of lanes keeps the object at position p in slot p % SLOTS. */
enum { STRETCH = 128, SLOTS = 4 * STRETCH, LAG = 8 };

static inline void transpose(__m256d v[4]) {
    __m256d a = _mm256_unpacklo_pd(v[0], v[1]), b = _mm256_unpackhi_pd(v[0], v[1]);
    __m256d c = _mm256_unpacklo_pd(v[2], v[3]), d = _mm256_unpackhi_pd(v[2], v[3]);
    v[0] = _mm256_permute2f128_pd(a, c, 0x20), v[2] = _mm256_permute2f128_pd(a, c, 0x31);
    v[1] = _mm256_permute2f128_pd(b, d, 0x20), v[3] = _mm256_permute2f128_pd(b, d, 0x31);
}

/* Finds each lane's slots, in bytes, and bounds on the positions. AVX2 compares their halves: that is exact below 2^32.
 */
static inline void find_slots(size_t first, size_t n, size_t terms, const lane_I *const *positions,
                              word slots[restrict][STRETCH], size_t *low, size_t *high) {
    __m256i least = _mm256_set1_epi32(-1), greatest = _mm256_setzero_si256();
    for (size_t i = 0; i < n; i += 4)
        for (size_t k = 0; k < terms; k++) {
            __m256i some = _mm256_loadu_si256((const __m256i *)(positions[k] + first + i));
            least = _mm256_min_epu32(least, some), greatest = _mm256_max_epu32(greatest, some);
            _mm256_storeu_si256((__m256i *)(slots[k] + i), _mm256_slli_epi64(some & (SLOTS - 1), 5));
        }
    *low = SIZE_MAX, *high = 0;
    for (int k = 0; k < 4; k++) *low = MIN(*low, (size_t)least[k]), *high = MAX(*high, (size_t)greatest[k]);
}

static inline void take_roots(lane_F *squares) {
    const __m256d sign = _mm256_set1_pd(-0.0), square = _mm256_loadu_pd(squares);
    _mm256_storeu_pd(squares,
                     _mm256_or_pd(_mm256_sqrt_pd(_mm256_andnot_pd(sign, square)), _mm256_and_pd(sign, square)));
}

/* Does `n` lanes, a multiple of four, unless some position is out of range or they lie far apart. */
static inline __attribute__((always_inline)) bool packed_masses(size_t first, size_t n, lane_F *restrict out,
                                                                const four_vectors *of, size_t terms,
                                                                const lane_I *const *positions) {
    _Alignas(32) word slots[3][STRETCH];
    size_t low, high;
    find_slots(first, n, terms, positions, slots, &low, &high);
    if (of->size < 4 || high >= of->size || high - low + 4 > SLOTS) return false;
    __m256d objects[SLOTS], v[4];
    for (size_t next = low; next <= high; next += 4) {
        size_t p = MIN(next, of->size - 4);
        for (int c = 0; c < 4; c++) v[c] = _mm256_loadu_pd(of->parts[c] + p);
        transpose(v);
        for (size_t k = 0; k < 4; k++) objects[(p + k) % SLOTS] = v[k];
    }
#define OBJECT(TERM) (*(const __m256d *)((const char *)objects + slots[TERM][i + k]))
    out += first;
    for (size_t i = 0; i < n; i += 4) {
        for (size_t k = 0; k < 4; k++) {
            v[k] = terms == 2 ? OBJECT(0) + OBJECT(1) : OBJECT(0) + OBJECT(1) + OBJECT(2);
            v[k] *= v[k];
        }
        transpose(v);
        _mm256_storeu_pd(out + i, v[0] - (v[1] + v[2] + v[3]));
        if (i >= LAG) take_roots(out + i - LAG); /* of squares that are ready, so that no root waits */
    }
    for (size_t i = MAX(n, LAG) - LAG; i < n; i += 4) take_roots(out + i);
    return true;
}
#elif defined(__aarch64__)
#include <arm_neon.h>

typedef struct {
    float64x2_t e_px, py_pz;
} object;

static inline object object_at(const four_vectors *of, size_t p) {
    return (object){{of->parts[0][p], of->parts[1][p]}, {of->parts[2][p], of->parts[3][p]}};
}

static inline object add(object a, object b) { return (object){a.e_px + b.e_px, a.py_pz + b.py_pz}; }

static inline float64x2_t two_masses(object a, object b) {
    float64x2_t e = vzip1q_f64(a.e_px, b.e_px), px = vzip2q_f64(a.e_px, b.e_px);
    float64x2_t py = vzip1q_f64(a.py_pz, b.py_pz), pz = vzip2q_f64(a.py_pz, b.py_pz);
    float64x2_t square = e * e - (px * px + py * py + pz * pz);
    return vbslq_f64(vdupq_n_u64(UINT64_C(1) << 63), square, vsqrtq_f64(vabsq_f64(square)));
}

static inline object lane_sum(const four_vectors *of, size_t terms, const lane_I *const *positions, size_t i) {
    object sum = object_at(of, MIN((size_t)positions[0][i], of->size - 1));
    for (size_t k = 1; k < terms; k++) sum = add(sum, object_at(of, MIN((size_t)positions[k][i], of->size - 1)));
    return sum;
}
#endif

static inline __attribute__((always_inline)) void masses(size_t n, lane_F *restrict out, const four_vectors *of,
                                                         size_t terms, const lane_I *const *positions) {
    size_t i = 0;
#ifdef __AVX2__
    for (size_t end; (end = MIN(i + STRETCH, n / 4 * 4)) > i; i = end)
        if (!packed_masses(i, end - i, out, of, terms, positions)) plain_masses(i, end, out, of, terms, positions);
#elif defined(__aarch64__)
    for (; i + 2 <= n; i += 2)
        vst1q_f64(out + i, two_masses(lane_sum(of, terms, positions, i), lane_sum(of, terms, positions, i + 1)));
#endif
    plain_masses(i, n, out, of, terms, positions);
}

void G_PASTE(masses_, ISA)(size_t n, lane_F *restrict out, const four_vectors *of, size_t terms,
                           const lane_I *const *positions) {
    if (terms == 2)
        masses(n, out, of, 2, positions);
    else
        masses(n, out, of, 3, positions);
}

#if defined(__AVX512F__)
/* The whole list is in registers, and a shuffle fetches one part of eight objects. */
enum { HALF = TRIPLET_ITEMS / 2 };

static inline __m512d pick(const __m512d part[4], __m512i items, bool both_halves) {
    __m512d upper = _mm512_permutex2var_pd(part[2], items, part[3]);
    if (!both_halves) return upper;
    return _mm512_mask_blend_pd(_mm512_test_epi64_mask(items, _mm512_set1_epi64(HALF)),
                                _mm512_permutex2var_pd(part[0], items, part[1]), upper);
}

/* Does lanes from `i` on; with both halves, only until the upper one is enough. Returns where it stopped. */
static inline __attribute__((always_inline)) size_t shuffled_masses(size_t i, size_t n, lane_F *restrict out,
                                                                    const four_vectors *of, size_t end,
                                                                    const triplet *triplets, bool both_halves) {
    uint32_t present = UINT32_MAX << (TRIPLET_ITEMS - MIN(end, TRIPLET_ITEMS));
    __m512d parts[4][4], sum[4];
    for (int c = 0; c < 4; c++)
        for (size_t k = both_halves ? 0 : 2; k < 4; k++) {
            uintptr_t window = (uintptr_t)(of->parts[c] + end) - (4 - k) * sizeof(__m512d); /* may precede the array */
            parts[c][k] = _mm512_maskz_loadu_pd((__mmask8)(present >> 8 * k), (const void *)window);
        }
    for (; i < n && (!both_halves || triplets[i].items[0] < HALF); i += GROUP) {
        __m512i first = _mm512_cvtepu32_epi64(_mm256_loadu_si256((const __m256i *)(triplets + i)));
        __m512i second = _mm512_srli_epi64(first, 8), third = _mm512_srli_epi64(first, 16);
        for (int c = 0; c < 4; c++)
            sum[c] = pick(parts[c], first, both_halves) + pick(parts[c], second, both_halves) +
                     pick(parts[c], third, both_halves);
        __m512d square = sum[0] * sum[0] - (sum[1] * sum[1] + sum[2] * sum[2] + sum[3] * sum[3]);
        __m512d sign = _mm512_and_pd(square, _mm512_set1_pd(-0.0));
        _mm512_storeu_pd(out + i, _mm512_or_pd(_mm512_sqrt_pd(_mm512_abs_pd(square)), sign));
    }
    return i;
}

void G_PASTE(triplet_masses_, ISA)(size_t n, lane_F *restrict out, const four_vectors *of, size_t end,
                                   const triplet *triplets) {
    size_t done = triplets->items[0] < HALF ? shuffled_masses(0, n, out, of, end, triplets, true) : 0;
    shuffled_masses(done, n, out, of, end, triplets, false);
}
#elif defined(__AVX2__)
void G_PASTE(triplet_masses_, ISA)(size_t n, lane_F *restrict out, const four_vectors *of, size_t end,
                                   const triplet *triplets) {
    __m256d objects[TRIPLET_ITEMS], v[4];
    for (size_t item = triplets->items[0]; item < TRIPLET_ITEMS; item++) {
        size_t p = end + item - TRIPLET_ITEMS;
        objects[item] = (__m256d){of->parts[0][p], of->parts[1][p], of->parts[2][p], of->parts[3][p]};
    }
    for (size_t i = 0; i < n; i += 4) {
        for (size_t k = 0; k < 4; k++) {
            const uint8_t *items = triplets[i + k].items;
            v[k] = objects[items[0]] + objects[items[1]] + objects[items[2]];
            v[k] *= v[k];
        }
        transpose(v);
        _mm256_storeu_pd(out + i, v[0] - (v[1] + v[2] + v[3]));
        take_roots(out + i);
    }
}
#elif defined(__aarch64__)
void G_PASTE(triplet_masses_, ISA)(size_t n, lane_F *restrict out, const four_vectors *of, size_t end,
                                   const triplet *triplets) {
    object objects[TRIPLET_ITEMS], sums[2];
    for (size_t item = triplets->items[0]; item < TRIPLET_ITEMS; item++)
        objects[item] = object_at(of, end + item - TRIPLET_ITEMS);
    for (size_t i = 0; i < n; i += 2) {
        for (size_t k = 0; k < 2; k++) {
            const uint8_t *items = triplets[i + k].items;
            sums[k] = add(add(objects[items[0]], objects[items[1]]), objects[items[2]]);
        }
        vst1q_f64(out + i, two_masses(sums[0], sums[1]));
    }
}
#else
void G_PASTE(triplet_masses_, ISA)(size_t n, lane_F *restrict out, const four_vectors *of, size_t end,
                                   const triplet *triplets) {
    for (size_t i = 0; i < n; i++) {
        lane_I p[3];
        for (int k = 0; k < 3; k++) p[k] = (lane_I)(end + triplets[i].items[k] - TRIPLET_ITEMS);
        plain_masses(0, 1, out + i, of, 3, (const lane_I *const[]){p, p + 1, p + 2});
    }
}
#endif
