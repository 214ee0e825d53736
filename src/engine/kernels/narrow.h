/* narrow.h - AVX-512 only: lanes are searched and compared in 16 bits, 32 at a time. */
#ifndef BARN_ENGINE_KERNELS_NARROW_H
#define BARN_ENGINE_KERNELS_NARROW_H

#ifdef __AVX512F__
#include <immintrin.h>

/* The low 16 bits of each lane of four vectors. */
static inline __m512i narrow_to_16_bits(const __m512i wide[4]) {
    const __m512i lows =
        _mm512_broadcast_i64x4(_mm256_setr_epi16(0, 4, 8, 12, 16, 20, 24, 28, 32, 36, 40, 44, 48, 52, 56, 60));
    return _mm512_mask_blend_epi64(0xf0, _mm512_permutex2var_epi16(wide[0], lows, wide[1]),
                                   _mm512_permutex2var_epi16(wide[2], lows, wide[3]));
}
#endif

#endif
