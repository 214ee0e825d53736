/* lane_kernels.c - the kernels that make the lanes of filters and loops, and that reduce a loop's lanes.
 * The build compiles this file once for each instruction set, named by ISA. */
#include "engine/kernels.h"
#include <math.h>
#ifdef __AVX512F__
#include <immintrin.h>
#endif

static void count_up(size_t n, word *restrict out, lane_I first, lane_I step) {
    uint64_t value = first;
#pragma GCC unroll 4
    for (size_t i = 0; i < PADDED(n); i++, value += step) out[i] = (lane_I)value;
}

static size_t filter(size_t n, lane_I *restrict out, const lane_B *condition) {
    size_t kept = 0, i = 0;
#ifdef __AVX512F__
    __m512i lanes = _mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7);
    for (; i < n; i += 64) {
        __m512i bytes = _mm512_loadu_si512(condition + i);
        uint64_t mask = _bzhi_u64(_mm512_test_epi8_mask(bytes, bytes), MIN(n - i, 64));
        for (int k = 0; k < 8; k++, mask >>= 8, lanes = _mm512_add_epi64(lanes, _mm512_set1_epi64(8))) {
            _mm512_storeu_si512(out + kept, _mm512_mask_compress_epi64(lanes, (__mmask8)mask, lanes));
            kept += __builtin_popcount(mask & 0xff);
        }
    }
#endif
    for (; i < n; i++) {
        out[kept] = (lane_I)i;
        kept += condition[i];
    }
    return kept;
}

/* A mark holds a parent and the lane at which its items begin, in 16 bits each. So marks rise from lane to lane, and a
 * running maximum hands every lane its parent's. */
enum { NEXT_PARENT = 1 << 16 };

static void spread_marks(size_t n, const uint32_t *marks, lane_I *restrict owner, lane_I *restrict index) {
#ifdef __AVX512F__
    const __m512i zero = _mm512_setzero_si512(), last = _mm512_set1_epi32(15);
    __m512i before = zero, lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    for (size_t i = 0; i < n; i += 16, lanes = _mm512_add_epi32(lanes, _mm512_set1_epi32(16))) {
        __m512i mark = _mm512_load_si512(marks + i);
        mark = _mm512_max_epu32(mark, _mm512_alignr_epi32(mark, zero, 15));
        mark = _mm512_max_epu32(mark, _mm512_alignr_epi32(mark, zero, 14));
        mark = _mm512_max_epu32(mark, _mm512_alignr_epi32(mark, zero, 12));
        mark = _mm512_max_epu32(mark, _mm512_alignr_epi32(mark, zero, 8));
        __m512i own = _mm512_max_epu32(mark, before);
        before = _mm512_max_epu32(before, _mm512_permutexvar_epi32(last, mark));
        __m512i parent = _mm512_srli_epi32(own, 16), item = _mm512_maskz_sub_epi16(0x55555555, lanes, own);
        _mm512_storeu_si512(owner + i, _mm512_cvtepu32_epi64(_mm512_castsi512_si256(parent)));
        _mm512_storeu_si512(owner + i + 8, _mm512_cvtepu32_epi64(_mm512_extracti64x4_epi64(parent, 1)));
        _mm512_storeu_si512(index + i, _mm512_cvtepu32_epi64(_mm512_castsi512_si256(item)));
        _mm512_storeu_si512(index + i + 8, _mm512_cvtepu32_epi64(_mm512_extracti64x4_epi64(item, 1)));
    }
#else
    uint32_t own[LANES], mark = 0;
    for (size_t i = 0; i < n; i++) own[i] = mark = MAX(mark, marks[i]);
    for (uint32_t i = 0; i < n; i++) {
        owner[i] = own[i] / NEXT_PARENT;
        index[i] = i - own[i] % NEXT_PARENT;
    }
#endif
}

/* A parent without items is marked too, and the next one takes its place: a branch would often be mispredicted. */
static size_t expand(expansion *at, size_t parents, const lane_I *counts, size_t capacity, lane_I *restrict owner,
                     lane_I *restrict index) {
    enum { STRIDE = 8, FEW = 64 };
    _Alignas(64) uint32_t marks[LANES + STRIDE * FEW];
    memset(marks, 0, PADDED(capacity) * sizeof *marks);
    size_t parent = at->parent, first_done = at->done, n = counts[parent] - first_done, first_lanes = MIN(n, capacity);
    marks[0] = parent++ * NEXT_PARENT;
    while (parent < parents && n < capacity) {
        for (uint32_t mark = parent * NEXT_PARENT + n; parent + STRIDE <= parents;) {
            lane_I any = 0;
            for (size_t k = 0; k < STRIDE; k++) any |= counts[parent + k];
            if (any >= FEW) break;
            for (size_t k = 0; k < STRIDE; k++) {
                marks[mark % NEXT_PARENT] = mark;
                mark += (uint32_t)counts[parent + k] + NEXT_PARENT;
            }
            if (mark % NEXT_PARENT >= capacity) break; /* the loop below finds where the block ends */
            parent += STRIDE, n = mark % NEXT_PARENT;
        }
        for (size_t end = MIN(parents, parent + STRIDE); parent < end && n < capacity; n += counts[parent++])
            marks[n] = parent * NEXT_PARENT + n;
    }
    *at = n > capacity ? (expansion){parent - 1, counts[parent - 1] - (lane_I)(n - capacity)} : (expansion){parent, 0};
    spread_marks(n = MIN(n, capacity), marks, owner, index);
    for (size_t i = 0; first_done && i < first_lanes; i++) index[i] += (lane_I)first_done;
    return n;
}

static bool gapless(size_t n, const lane_I *starts, const lane_I *counts) {
    uint64_t gaps = 0;
    for (size_t i = 1; i < n; i++) gaps |= (uint64_t)starts[i] - (uint64_t)starts[i - 1] - (uint64_t)counts[i - 1];
    return !gaps;
}

/* As in Python, nothing beats a NaN that comes first, and a later one beats nothing. */
static void rank_keys(size_t n, uint64_t *restrict ranks, const void *keys, const lane_I *owner, lane_I owner_before,
                      bool floating, bool greatest) {
    const uint64_t sign = UINT64_C(1) << 63, flip = -(uint64_t)greatest;
    if (!floating) {
        for (size_t i = 0; i < n; i++) ranks[i] = ((const uint64_t *)keys)[i] ^ sign ^ flip;
        return;
    }
    uint64_t any_nan = 0;
    for (size_t i = 0; i < n; i++) {
        lane_F key = ((const lane_F *)keys)[i] + 0; /* one zero */
        lane_I bits = ((immediate){.f = key}).i;
        ranks[i] = bits ^ (bits >> 63 | sign) ^ flip;
        any_nan |= key != key;
    }
    for (size_t i = 0; any_nan && i < n; owner_before = owner[i++])
        if (isnan(((const lane_F *)keys)[i])) ranks[i] = owner[i] == owner_before ? UINT64_MAX : 0;
}

static size_t least_of_run(size_t *next, size_t n, const lane_I *owner, const uint64_t *ranks) {
    size_t i = *next;
#ifdef __AVX512F__
    const __m512i own = _mm512_set1_epi64(owner[i]);
    __m512i least = _mm512_set1_epi64((int64_t)ranks[i]), where = _mm512_set1_epi64((int64_t)i);
    __m512i lanes = _mm512_add_epi64(where, _mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7));
    __mmask8 inside;
    do {
        __m512i rank = _mm512_loadu_si512(ranks + i);
        inside = _mm512_cmpeq_epi64_mask(_mm512_loadu_si512(owner + i), own) & _bzhi_u32(0xff, MIN(n - i, 8));
        where = _mm512_mask_mov_epi64(where, _mm512_mask_cmplt_epu64_mask(inside, rank, least), lanes);
        least = _mm512_mask_min_epu64(least, inside, least, rank);
        lanes = _mm512_add_epi64(lanes, _mm512_set1_epi64(8));
        i += 8;
    } while (inside == 0xff);
    *next = i - 8 + __builtin_popcount(inside);
    __mmask8 ties = _mm512_cmpeq_epi64_mask(least, _mm512_set1_epi64((int64_t)_mm512_reduce_min_epu64(least)));
    return _mm512_mask_reduce_min_epu64(ties, where);
#else
    size_t where = i;
    for (lane_I own = owner[i]; i < n && owner[i] == own; i++)
        if (ranks[i] < ranks[where]) where = i;
    *next = i;
    return where;
#endif
}

const lane_kernels G_PASTE(lane_kernels_, ISA) = {
    .count_up = count_up,
    .filter = filter,
    .expand = expand,
    .gapless = gapless,
    .rank_keys = rank_keys,
    .least_of_run = least_of_run,
};
