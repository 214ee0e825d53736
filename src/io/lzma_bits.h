/* lzma_bits.h - LZMA's range decoder: bits, and the trees of bits that make up a symbol.
 *
 * The bits of measured numbers are close to random, so a branch on one is mispredicted every other time. Here they
 * choose by conditional moves, and both children of a node are loaded before the bit that picks one is known. Compilers
 * turn such choices back into branches, hence the few lines of assembly. */
#ifndef BARN_IO_LZMA_BITS_H
#define BARN_IO_LZMA_BITS_H

#include "base/base.h"

#define LZMA_INLINE static inline __attribute__((always_inline))

enum { ODDS_BITS = 11, ODDS_ONE = 1 << ODDS_BITS, ADAPT_BITS = 5, LEAST_RANGE = 1 << 24 };

typedef uint16_t odds; /* that the next bit is 0, out of ODDS_ONE */

typedef struct {
    uint32_t range, code;
    const uint8_t *in;
} range_decoder;

/* What each value of the odds becomes after a 0 and after a 1. A load takes fewer instructions than the sums. */
#define ADAPT_1(p) (p) + ((ODDS_ONE - (p)) >> ADAPT_BITS), (p) - ((p) >> ADAPT_BITS)
#define ADAPT_4(p) ADAPT_1(p), ADAPT_1((p) + 1), ADAPT_1((p) + 2), ADAPT_1((p) + 3)
#define ADAPT_16(p) ADAPT_4(p), ADAPT_4((p) + 4), ADAPT_4((p) + 8), ADAPT_4((p) + 12)
#define ADAPT_64(p) ADAPT_16(p), ADAPT_16((p) + 16), ADAPT_16((p) + 32), ADAPT_16((p) + 48)
#define ADAPT_256(p) ADAPT_64(p), ADAPT_64((p) + 64), ADAPT_64((p) + 128), ADAPT_64((p) + 192)
#define ADAPT_1024(p) ADAPT_256(p), ADAPT_256((p) + 256), ADAPT_256((p) + 512), ADAPT_256((p) + 768)
static const odds adapted[2 * ODDS_ONE] = {ADAPT_1024(0), ADAPT_1024(1024)};

/* Takes in a byte if the range has become narrow. Here a branch costs less than the moves would. */
LZMA_INLINE void refill(range_decoder *r) {
    if (G_LIKELY(r->range >= LEAST_RANGE)) return;
    r->range <<= 8;
    r->code = r->code << 8 | *r->in++;
}

/* Decodes a bit whose odds are `*p`, stores the adapted odds at `place`, and sets `*p` to `if_0` or `if_1`.
 * Returns the bit minus one: all ones for a 0. */
LZMA_INLINE size_t choose(range_decoder *r, odds *place, uint32_t *p, uint32_t if_0, uint32_t if_1) {
    refill(r);
    uint32_t bound = (r->range >> ODDS_BITS) * *p, rest = r->code;
    size_t zero = 0;
    r->range -= bound;
#ifdef __x86_64__
    __asm__("sub %5, %3; cmovb %5, %0; cmovae %3, %1; cmovb %6, %2; sbb %4, %4"
            : "+&r"(r->range), "+&r"(r->code), "+&r"(if_1), "+&r"(rest), "=r"(zero)
            : "r"(bound), "r"(if_0)
            : "cc");
#elif defined(__aarch64__)
    __asm__("subs %w3, %w3, %w5; csel %w0, %w5, %w0, lo; csel %w1, %w1, %w3, lo; csel %w2, %w6, %w2, lo; csetm %4, lo"
            : "+&r"(r->range), "+&r"(r->code), "+&r"(if_1), "+&r"(rest), "=r"(zero)
            : "r"(bound), "r"(if_0)
            : "cc");
#else
    zero -= rest < bound;
    r->range = zero ? bound : r->range;
    r->code = zero ? rest : rest - bound;
    if_1 = zero ? if_0 : if_1;
#endif
    *place = adapted[2 * (size_t)*p + 1 + zero];
    *p = if_1;
    return zero;
}

/* A bit that the caller branches on anyway. */
LZMA_INLINE bool decide(range_decoder *r, odds *place) {
    refill(r);
    uint32_t p = *place, bound = (r->range >> ODDS_BITS) * p;
    if (r->code < bound) {
        r->range = bound;
        *place = p + ((ODDS_ONE - p) >> ADAPT_BITS);
        return false;
    }
    r->range -= bound;
    r->code -= bound;
    *place = p - (p >> ADAPT_BITS);
    return true;
}

/* A number of so many bits, the highest first. Node n of the tree has the children 2n and 2n + 1. */
LZMA_INLINE uint32_t read_tree(range_decoder *r, odds *tree, int bits) {
    size_t node = 1;
    uint32_t p = tree[1];
#pragma GCC unroll 8
    for (int i = 1; i < bits; i++) node += node + 1 + choose(r, tree + node, &p, tree[2 * node], tree[2 * node + 1]);
    node += node + 1 + choose(r, tree + node, &p, 0, 0);
    return node - (1U << bits);
}

/* Likewise, the lowest bit first. It loads from one level below the tree. */
LZMA_INLINE uint32_t read_reversed(range_decoder *r, odds *tree, uint32_t bits) {
    size_t node = 1;
    uint32_t p = tree[1], value = 0;
#pragma GCC unroll 4
    for (uint32_t i = 0; i < bits; i++) {
        size_t bit = 1 + choose(r, tree + node, &p, tree[2 * node], tree[2 * node + 1]);
        node += node + bit;
        value |= bit << i;
    }
    return value;
}

/* A byte after a match. While its bits are those of `expected`, they come from the second or third of three trees of
 * 256 nodes, as the expected bit says; from the first difference on, from the first tree. */
LZMA_INLINE uint32_t read_expected(range_decoder *r, odds *trees, size_t expected) {
    size_t node = 1, agrees = 0x100;
    expected <<= 1;
    size_t place = agrees + (expected & agrees) + node;
    uint32_t p = trees[place];
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++) {
        size_t after_1 = agrees & expected, after_0 = agrees ^ after_1;
        expected <<= 1;
        size_t at_0 = after_0 + (after_0 & expected) + 2 * node, at_1 = after_1 + (after_1 & expected) + 2 * node + 1;
        size_t zero = choose(r, trees + place, &p, i < 7 ? trees[at_0] : 0, i < 7 ? trees[at_1] : 0);
        node += node + 1 + zero;
        agrees = after_1 ^ (agrees & zero);
        place = agrees + (agrees & expected) + node;
    }
    return node - 0x100;
}

/* Bits that are as often 0 as 1. */
LZMA_INLINE uint32_t read_even(range_decoder *r, uint32_t bits) {
    uint32_t value = 0;
    do {
        refill(r);
        r->range >>= 1;
        uint32_t zero = -((r->code - r->range) >> 31);
        r->code -= r->range & ~zero;
        value += value + 1 + zero;
    } while (--bits);
    return value;
}

#endif
