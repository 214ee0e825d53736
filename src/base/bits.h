/* bits.h - flags, 64 to a word. A bitmap keeps flag i in bit i % 64 of word i / 64. */
#ifndef BARN_BASE_BITS_H
#define BARN_BASE_BITS_H

#include "base/base.h"
#ifdef __x86_64__
#include <emmintrin.h>
/* One instruction where the CPU has it. As assembly, it can sit in code that is built for any CPU. */
#define BARN_TRY_INSTRUCTION(text, a, b)                                                                               \
    if (__builtin_cpu_supports("bmi2")) {                                                                              \
        uint64_t result;                                                                                               \
        __asm__ volatile(text : "=r"(result) : "r"(a), "r"(b) : "cc");                                                 \
        return result;                                                                                                 \
    }
#else
#define BARN_TRY_INSTRUCTION(text, a, b)
#endif

#ifdef __aarch64__
#include <arm_neon.h>
/* A bit for each of 64 bytes, which have all their bits set or none. NEON has no one instruction for it. */
static inline uint64_t barn_bits_of_masks(uint8x16_t a, uint8x16_t b, uint8x16_t c, uint8x16_t d) {
    const uint8x16_t place = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    uint8x16_t fours = vpaddq_u8(vpaddq_u8(a & place, b & place), vpaddq_u8(c & place, d & place));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(fours, fours)), 0);
}
#endif

static inline size_t barn_bitmap_words(size_t flags) { return (flags + 63) / 64; }

/* A bit for each of up to 64 bytes, which are 0 or 1. */
static inline uint64_t barn_bits_pack(const uint8_t *flags, size_t count) {
    uint64_t bits = 0;
    size_t i = 0;
#ifdef __x86_64__
#pragma GCC unroll 4
    for (; count == 64 && i < 64; i += 16)
        bits |= (uint64_t)_mm_movemask_epi8(_mm_slli_epi16(_mm_loadu_si128((const __m128i *)(flags + i)), 7)) << i;
#elif defined(__aarch64__)
    if (count == 64)
        return barn_bits_of_masks(-vld1q_u8(flags), -vld1q_u8(flags + 16), -vld1q_u8(flags + 32),
                                  -vld1q_u8(flags + 48));
#endif
    for (; i < count; i++) bits |= (uint64_t)flags[i] << i;
    return bits;
}

static inline uint64_t barn_bits_count(uint64_t bits) {
    BARN_TRY_INSTRUCTION("popcnt %1, %0", bits, bits)
    return __builtin_popcountll(bits);
}

/* Moves the bits that `mask` picks together, to the low end. */
static inline uint64_t barn_bits_extract(uint64_t bits, uint64_t mask) {
    BARN_TRY_INSTRUCTION("pext %2, %1, %0", bits, mask)
    uint64_t packed = 0;
    for (uint64_t next = 1; mask; mask &= mask - 1, next <<= 1) packed |= bits & mask & -mask ? next : 0;
    return packed;
}

/* The reverse: spreads the low bits over the places that `mask` picks. */
static inline uint64_t barn_bits_deposit(uint64_t bits, uint64_t mask) {
    BARN_TRY_INSTRUCTION("pdep %2, %1, %0", bits, mask)
    uint64_t spread = 0;
    for (; mask; mask &= mask - 1, bits >>= 1) spread |= bits & 1 ? mask & -mask : 0;
    return spread;
}

/* A word whose low `count` bits, 1 to 64, are the flags from `first` on. */
static inline uint64_t barn_bitmap_take(const uint64_t *bitmap, size_t first, size_t count) {
    return bitmap[first / 64] >> first % 64 | bitmap[(first + count - 1) / 64] << 1 << (63 - first % 64);
}

#endif
