/* offsets.c - see offsets.h. */
#include "column/offsets.h"
#ifdef __SSE2__
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

BARN_VECTORISED static void rebase(const uint32_t *offsets, size_t count, uint32_t base, uint32_t *out) {
    for (size_t i = 0; i < count; i++) out[i] = offsets[i] - base;
}

BARN_VECTORISED static bool never_fall(const uint32_t *offsets, size_t count) {
    uint32_t falls = 0;
    for (size_t i = 1; i < count; i++) falls |= MAX(offsets[i - 1], offsets[i]) ^ offsets[i];
    return !falls;
}

void barn_offsets_rebase(const uint32_t *offsets, size_t count, uint32_t base, uint32_t *out) {
    rebase(offsets, count, base, out);
}

bool barn_offsets_never_fall(const uint32_t *offsets, size_t count) { return never_fall(offsets, count); }

uint32_t barn_offsets_accumulate(const uint32_t *lengths, size_t count, uint32_t sum, uint32_t *out) {
    size_t i = 0;
#ifdef __SSE2__
    __m128i carried = _mm_set1_epi32((int)sum);
    for (; i + 4 <= count; i += 4) {
        __m128i sums = _mm_loadu_si128((const __m128i *)(lengths + i));
        sums = _mm_add_epi32(sums, _mm_slli_si128(sums, 4));
        sums = _mm_add_epi32(sums, _mm_slli_si128(sums, 8));
        _mm_storeu_si128((__m128i *)(out + i), _mm_add_epi32(sums, carried));
        carried = _mm_add_epi32(carried, _mm_shuffle_epi32(sums, 0xff));
    }
    sum = (uint32_t)_mm_cvtsi128_si32(carried);
#elif defined(__aarch64__)
    const uint32x4_t zero = vdupq_n_u32(0);
    uint32x4_t carried = vdupq_n_u32(sum);
    for (; i + 4 <= count; i += 4) {
        uint32x4_t sums = vld1q_u32(lengths + i);
        sums += vextq_u32(zero, sums, 3);
        sums += vextq_u32(zero, sums, 2);
        vst1q_u32(out + i, sums + carried);
        carried += vdupq_laneq_u32(sums, 3);
    }
    sum = carried[0];
#endif
    for (; i < count; i++) out[i] = sum += lengths[i];
    return sum;
}
