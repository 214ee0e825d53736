/* limbs.h - the fast way into a window (see exact.h), for many weights of similar size.
 *
 * Adding a large constant to a double rounds it to a grid, and leaves the count of grid steps in its low bits. Two such
 * steps split a weight into two integers, its limbs, with instructions that vectorise. Limbs then add up as plain
 * 64-bit numbers. A weight fits if it is at most 2^8 times the largest that the window was placed for, and loses no
 * bit; the caller adds the others one at a time, to the same sums. */
#ifndef BARN_RESULT_SUMS_LIMBS_H
#define BARN_RESULT_SUMS_LIMBS_H

#include "result/sums/exact.h"

enum {
    BARN_LIMB_BITS = 50,
    BARN_LIMB_SHIFT = 13,   /* from a window's position to the unit of the low limb */
    BARN_LIMB_BLOCK = 1024, /* weights that are split at once */
    BARN_LIMB_TERMS = 4096  /* that may be added up before they go to a window */
};

typedef struct {
    int64_t high, low;
} barn_limbs;

/* The limbs as a term of their window. */
static inline barn_int128 barn_limbs_join(barn_limbs limbs) {
    return ((barn_int128)limbs.high * (INT64_C(1) << BARN_LIMB_BITS) + limbs.low) * (1 << BARN_LIMB_SHIFT);
}

/* False, with no change, if a weight does not fit. */
bool barn_limbs_sum(barn_limbs *sum, int position, size_t n, const double *weights);

/* A block of weights as limbs. Histograms that get the same weights share the work of splitting them. */
typedef struct barn_split {
    _Alignas(64) barn_limbs limbs[BARN_LIMB_BLOCK][2]; /* of each weight and its square; 0 for a misfit */
    uint16_t misfits[BARN_LIMB_BLOCK];                 /* the weights that do not fit, or whose squares do not */
    size_t count, misfit_count;                        /* no count: it holds nothing */
    int positions[2];
} barn_split;

/* `positions` are those of the windows for the weights and for their squares. */
void barn_limbs_split(barn_split *out, const int *positions, size_t n, const double *weights);
/* `sums` has two for each cell, and is aligned to their size. It adds the `count` entries in `lanes`, or without
 * them the first so many. */
void barn_limbs_fill(barn_limbs *sums, const barn_split *from, const int64_t *cells, const uint16_t *lanes,
                     size_t count);

#endif
