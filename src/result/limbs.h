/* limbs.h - the fast way into a window (see exact.h), for many weights of similar size.
 *
 * Adding a large constant to a double rounds it to a grid, and leaves the count of grid steps in its low bits. Two such
 * steps split a weight into two integers, its limbs, with instructions that vectorise. Limbs then add up as plain
 * 64-bit numbers. A weight fits if it is at most 2^8 times the largest that the window was placed for, and loses no
 * bit; the caller adds other blocks one weight at a time, to the same sums. */
#ifndef BARN_RESULT_LIMBS_H
#define BARN_RESULT_LIMBS_H

#include "result/exact.h"

enum {
    BARN_LIMB_BITS = 50,
    BARN_LIMB_SHIFT = 13,  /* from a window's position to the unit of the low limb */
    BARN_LIMB_BLOCK = 256, /* weights in one call of barn_limbs_fill */
    BARN_LIMB_TERMS = 4096 /* that may be added up before they go to a window */
};

typedef struct {
    int64_t high, low;
} barn_limbs;

/* The limbs as a term of their window. */
static inline barn_int128 barn_limbs_join(barn_limbs limbs) {
    return ((barn_int128)limbs.high * (INT64_C(1) << BARN_LIMB_BITS) + limbs.low) * (1 << BARN_LIMB_SHIFT);
}

/* These return false, with no change, if a weight or its square does not fit. */
bool barn_limbs_sum(barn_limbs *sum, int position, size_t n, const double *weights);
/* `sums` has two for each cell, as `positions` has: for the weights and for their squares. */
bool barn_limbs_fill(barn_limbs *sums, const int *positions, size_t n, const int64_t *cells, const double *weights);

#endif
