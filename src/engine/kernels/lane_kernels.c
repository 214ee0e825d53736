/* lane_kernels.c - the kernels that make the lanes of filters and loops, and that reduce a loop's lanes.
 * The build compiles this file once for each instruction set, named by ISA. */
#include "base/bits.h"
#include "engine/kernels/kernels.h"
#include "engine/kernels/narrow.h"
#include <math.h>
#ifdef __AVX2__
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
#pragma GCC unroll 4
    for (; i < n; i++) {
        out[kept] = (lane_I)i;
        kept += condition[i];
    }
    return kept;
}

static size_t narrow_filter(size_t n, uint16_t *restrict out, const lane_B *condition) {
    size_t kept = 0, i = 0;
#ifdef __AVX512F__
    __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    for (; i < n; i += 64) {
        __m512i bytes = _mm512_loadu_si512(condition + i);
        uint64_t mask = _bzhi_u64(_mm512_test_epi8_mask(bytes, bytes), MIN(n - i, 64));
        for (int k = 0; k < 4; k++, mask >>= 16, lanes = _mm512_add_epi32(lanes, _mm512_set1_epi32(16))) {
            __m512i packed = _mm512_mask_compress_epi32(lanes, (__mmask16)mask, lanes);
            _mm256_storeu_si256((__m256i *)(out + kept), _mm512_cvtepi32_epi16(packed));
            kept += __builtin_popcount(mask & 0xffff);
        }
    }
#endif
#pragma GCC unroll 4
    for (; i < n; i++) {
        out[kept] = (uint16_t)i;
        kept += condition[i];
    }
    return kept;
}

/* A block's lanes are first made in 16 bits. These return their number, which may exceed the capacity. The first parent
 * has `done` items fewer. Both avoid branching on a short count, which cannot be predicted. */
#ifdef __AVX512F__
static inline __m512i running_sums(__m512i sums, __m512i places) {
    sums = _mm512_add_epi16(sums, _mm512_bslli_epi128(sums, 2));
    sums = _mm512_add_epi16(sums, _mm512_bslli_epi128(sums, 4));
    sums = _mm512_add_epi16(sums, _mm512_bslli_epi128(sums, 8));
    __m512i eighth = _mm512_or_si512(places, _mm512_set1_epi16(7));
    sums = _mm512_add_epi16(sums, _mm512_maskz_permutexvar_epi16(0xff00ff00, eighth ^ _mm512_set1_epi16(8), sums));
    return _mm512_add_epi16(sums, _mm512_maskz_permutexvar_epi16(0xffff0000, _mm512_set1_epi16(15), sums));
}

/* For each lane, how many of the 32 rising ends are not above it. The last one is. */
static inline __m512i search_ends(__m512i ends, __m512i lanes) {
    __m512i found = _mm512_setzero_si512();
    for (int16_t step = 16; step > 0; step /= 2) {
        __m512i probe = _mm512_permutexvar_epi16(found | _mm512_set1_epi16((int16_t)(step - 1)), ends);
        found = _mm512_mask_add_epi16(found, _mm512_cmple_epu16_mask(probe, lanes), found, _mm512_set1_epi16(step));
    }
    return found;
}

static size_t short_lanes(size_t parent, lane_I done, size_t parents, const lane_I *counts, size_t capacity,
                          uint16_t *owner, uint16_t *index) {
    const __m512i places = _mm512_cvtepu8_epi16(_mm256_setr_epi64x(0x0706050403020100, 0x0f0e0d0c0b0a0908, /* 0 to 31 */
                                                                   0x1716151413121110, 0x1f1e1d1c1b1a1918));
    size_t n = 0;
    for (__m512i skipped = _mm512_maskz_set1_epi64(1, done); parent < parents && n < capacity; parent += 32) {
        uint32_t present = _bzhi_u32(UINT32_MAX, MIN(parents - parent, 32));
        __m512i wide[4];
        for (int k = 0; k < 4; k++, skipped = _mm512_setzero_si512())
            wide[k] = _mm512_min_epi64(_mm512_maskz_loadu_epi64((__mmask8)(present >> 8 * k), counts + parent + 8 * k) -
                                           skipped,
                                       _mm512_set1_epi64(LANES));
        __m512i own = narrow_to_16_bits(wide), ends = running_sums(own, places), starts = _mm512_sub_epi16(ends, own);
        size_t total = (uint16_t)_mm_extract_epi16(_mm512_extracti32x4_epi32(ends, 3), 7),
               end = MIN(n + total, capacity);
        __m512i lanes = places;
        size_t i = n;
        do {
            __m512i found = search_ends(ends, lanes);
            _mm512_storeu_si512(owner + i, _mm512_add_epi16(found, _mm512_set1_epi16((int16_t)parent)));
            _mm512_storeu_si512(index + i, _mm512_sub_epi16(lanes, _mm512_permutexvar_epi16(found, starts)));
            lanes = _mm512_add_epi16(lanes, _mm512_set1_epi16(32));
        } while ((i += 32) < end);
        n += total;
    }
    return n;
}
#else
/* Each parent writes a fixed number of lanes, mostly too many, and the next one writes over them. */
static size_t short_lanes(size_t parent, lane_I done, size_t parents, const lane_I *counts, size_t capacity,
                          uint16_t *owner, uint16_t *index) {
    enum { RUN = 8, NEXT_OWNER = 1 << 16 };
    typedef uint32_t run __attribute__((vector_size(RUN * sizeof(uint32_t)), aligned(sizeof(uint32_t)), may_alias));
    _Alignas(64) uint32_t packed[LANES + RUN];
    run lanes = (run){0, 1, 2, 3, 4, 5, 6, 7} + (uint32_t)parent * NEXT_OWNER;
    size_t n = 0;
    for (const lane_I *count = counts + parent; count < counts + parents && n < capacity; count++, done = 0) {
        size_t left = *count - done;
        *(run *)(packed + n) = lanes;
        for (uint32_t k = RUN; G_UNLIKELY(k < left) && n + k < capacity; k += RUN) *(run *)(packed + n + k) = lanes + k;
        n += left, lanes += NEXT_OWNER;
    }
    for (size_t i = 0; i < MIN(n, capacity); i++) owner[i] = packed[i] / NEXT_OWNER, index[i] = packed[i] % NEXT_OWNER;
    return n;
}
#endif

/* Where counts are long, a mispredicted branch for each parent costs less than the way through 16 bits. */
static size_t long_lanes(expansion *at, size_t parents, const lane_I *counts, size_t capacity, lane_I *restrict owner,
                         lane_I *restrict index) {
    typedef lane_I run __attribute__((vector_size(4 * sizeof(lane_I)), aligned(sizeof(lane_I)), may_alias));
    enum { RUN = 4, RUNS = 8 };
    size_t n = 0;
    while (at->parent < parents && n < capacity) {
        size_t left = counts[at->parent] - at->done, end = MIN(n + left, capacity);
        run owners = (run){0} + (lane_I)at->parent, indices = (run){0, 1, 2, 3} + at->done;
        for (size_t i = n; i < end;)
            for (int k = 0; k < RUNS; k++, i += RUN, indices += (lane_I)RUN)
                *(run *)(owner + i) = owners, *(run *)(index + i) = indices;
        *at = end - n < left ? (expansion){at->parent, at->done + (lane_I)(end - n)} : (expansion){at->parent + 1, 0};
        n = end;
    }
    return n;
}

/* Whether the next few parents fill a good part of a block. */
static bool counts_are_long(const expansion *at, size_t parents, const lane_I *counts) {
    enum { SAMPLE = 8, LONG_COUNT = 32 };
    lane_I sum = 0;
    for (size_t k = at->parent; k < MIN(at->parent + SAMPLE, parents); k++) sum += MIN(counts[k], 2 * LONG_COUNT);
    return sum >= SAMPLE * LONG_COUNT / 2;
}

static size_t expand(expansion *at, size_t parents, const lane_I *counts, size_t capacity, lane_I *restrict owner,
                     lane_I *restrict index) {
    if (counts_are_long(at, parents, counts)) return long_lanes(at, parents, counts, capacity, owner, index);
    _Alignas(64) uint16_t owners[LANES + LANE_PADDING], indices[LANES + LANE_PADDING];
    expansion from = *at;
    size_t made = short_lanes(from.parent, from.done, parents, counts, capacity, owners, indices),
           n = MIN(made, capacity);
    for (size_t i = 0; i < n; i++) owner[i] = owners[i], index[i] = indices[i];
    size_t first_lanes = from.done ? MIN((size_t)(counts[from.parent] - from.done), n) : 0;
    for (size_t i = 0; i < first_lanes; i++) index[i] += from.done;
    *at = made < capacity ? (expansion){parents, 0} : (expansion){owner[n - 1], index[n - 1] + 1};
    return n;
}

static bool gapless(size_t n, const lane_I *starts, const lane_I *counts) {
    uint64_t gaps = 0;
    for (size_t i = 1; i < n; i++) gaps |= (uint64_t)starts[i] - (uint64_t)starts[i - 1] - (uint64_t)counts[i - 1];
    return !gaps;
}

static inline void add_count(void *out, lane_type type, size_t parent, size_t count) {
    if (type == LANE_B)
        ((lane_B *)out)[parent] |= count > 0;
    else
        ((lane_I *)out)[parent] += (lane_I)count;
}

static inline __attribute__((always_inline)) void count_into(size_t n, void *restrict out, lane_type type,
                                                             const lane_B *condition, item_block block) {
    uint64_t bits[LANES / 64];
    size_t earlier[LANES / 64], total = 0, counted = 0;
    for (size_t i = 0; i < n; i += 64) {
        bits[i / 64] = barn_bits_pack(condition + i, 64) & UINT64_MAX >> (64 - MIN(64, n - i));
        earlier[i / 64] = total;
        total += __builtin_popcountll(bits[i / 64]);
    }
    for (size_t parent = block.first; parent < block.last; parent++) {
        size_t end = block.starts[parent + 1] - block.position;
        size_t so_far = earlier[end / 64] + __builtin_popcountll(bits[end / 64] & ~(UINT64_MAX << end % 64));
        add_count(out, type, parent, so_far - counted);
        counted = so_far;
    }
    add_count(out, type, block.last, total - counted);
}

static void count_items(size_t n, void *restrict out, lane_type type, const lane_B *condition,
                        const item_block *block) {
    if (type == LANE_B)
        count_into(n, out, LANE_B, condition, *block);
    else
        count_into(n, out, LANE_I, condition, *block);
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
    const lane_I own = owner[i];
    size_t where = i;
    uint64_t least = ranks[i];
#ifdef __AVX2__
    /* Two chains of four lanes each, while eight more are the owner's. Ranks are compared as signed numbers. */
    const __m256i sign = _mm256_set1_epi64x(INT64_MIN);
    __m256i lows[2], places[2], at = _mm256_set1_epi64x((int64_t)i);
    for (int k = 0; k < 2; k++) lows[k] = _mm256_set1_epi64x(INT64_MAX), places[k] = at;
    for (; i + 8 <= n && owner[i + 7] == own; i += 8, at += 8)
        for (size_t k = 0; k < 2; k++) {
            __m256i rank = _mm256_loadu_si256((const __m256i *)(ranks + i + 4 * k)) ^ sign;
            __m256i wins = _mm256_cmpgt_epi64(lows[k], rank);
            lows[k] = _mm256_blendv_epi8(lows[k], rank, wins), places[k] = _mm256_blendv_epi8(places[k], at, wins);
        }
    for (size_t k = 0, any = i > where; any && k < 8; k++) {
        uint64_t rank = lows[k / 4][k % 4] ^ INT64_MIN, place = places[k / 4][k % 4] + k;
        uint64_t wins = -(uint64_t)((rank < least) | ((rank == least) & (place < where)));
        where ^= (where ^ place) & wins, least = MIN(least, rank);
    }
#elif defined(__aarch64__)
    /* Likewise, in two chains of two lanes. */
    uint64x2_t lows[2], places[2], at = vdupq_n_u64(i);
    for (int k = 0; k < 2; k++) lows[k] = vdupq_n_u64(UINT64_MAX), places[k] = at;
    for (; i + 4 <= n && owner[i + 3] == own; i += 4, at += 4)
        for (size_t k = 0; k < 2; k++) {
            uint64x2_t rank = vld1q_u64(ranks + i + 2 * k), wins = vcltq_u64(rank, lows[k]);
            lows[k] = vbslq_u64(wins, rank, lows[k]), places[k] = vbslq_u64(wins, at, places[k]);
        }
    for (size_t k = 0, any = i > where; any && k < 4; k++) {
        uint64_t rank = lows[k / 2][k % 2], place = places[k / 2][k % 2] + k;
        where = (rank < least) | ((rank == least) & (place < where)) ? place : where, least = MIN(least, rank);
    }
#endif
    for (; i < n && owner[i] == own; i++) {
        where = MAX(where, i & -(size_t)(ranks[i] < least));
        least = MIN(least, ranks[i]);
    }
    *next = i;
    return where;
#endif
}

const lane_kernels G_PASTE(lane_kernels_, ISA) = {
    .count_up = count_up,
    .filter = filter,
    .narrow_filter = narrow_filter,
    .expand = expand,
    .gapless = gapless,
    .count_items = count_items,
    .rank_keys = rank_keys,
    .least_of_run = least_of_run,
};
