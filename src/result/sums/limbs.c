/* limbs.c - see limbs.h. */
#include "result/sums/limbs.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum { LOWEST_POSITION = 64, HIGHEST_POSITION = 1900 }; /* so that the constants are normal numbers */

typedef struct {
    double high, low; /* 1.5 * 2^52 units of each limb */
} grid;

ALWAYS_INLINE uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static double rounding_constant(int position) {
    uint64_t bits = (uint64_t)(position + 1) << 52 | UINT64_C(1) << 51;
    double constant;
    memcpy(&constant, &bits, sizeof constant);
    return constant;
}

static bool make_grid(int position, grid *g) {
    *g = (grid){rounding_constant(position + BARN_LIMB_SHIFT + BARN_LIMB_BITS),
                rounding_constant(position + BARN_LIMB_SHIFT)};
    return position >= LOWEST_POSITION && position <= HIGHEST_POSITION;
}

/* Returns 0 if the value fits. Adding a grid's constant rounds to its step, and taking it off again is exact, so `rest`
 * is just what the high limb left. The value is too large if the high limb overflows its bits, and too fine if the low
 * limb leaves a rest too. */
ALWAYS_INLINE uint64_t split(double value, grid g, uint64_t *high, uint64_t *low) {
    double coarse = value + g.high, rest = value - (coarse - g.high), fine = rest + g.low;
    *high = bits_of(coarse) - bits_of(g.high);
    *low = bits_of(fine) - bits_of(g.low);
    uint64_t too_large = (*high + (UINT64_C(1) << (BARN_LIMB_BITS - 1))) >> BARN_LIMB_BITS;
    return too_large | bits_of(rest - (fine - g.low)) << 1;
}

ALWAYS_INLINE bool sum_block(barn_limbs *sum, grid g, size_t n, const double *weights) {
    uint64_t misfit = 0, highs = 0, lows = 0;
    for (size_t i = 0; i < n; i++) {
        uint64_t high, low;
        misfit |= split(weights[i], g, &high, &low);
        highs += high;
        lows += low;
    }
    if (!misfit) *sum = (barn_limbs){sum->high + (int64_t)highs, sum->low + (int64_t)lows};
    return !misfit;
}

/* False if a weight does not fit. */
ALWAYS_INLINE bool split_block(barn_split *out, const grid *grids, size_t n, const double *weights) {
    enum { STRETCH = 128 };
    grid of_weights = grids[0], of_squares = grids[1];
    uint64_t misfit = 0;
    /* Split in planes, which vectorises; then put each weight's four limbs side by side, so that a fill is one add. */
    for (size_t first = 0; first < n; first += STRETCH) {
        _Alignas(64) uint64_t planes[4][STRETCH];
        const double *w = weights + first;
        uint64_t *limbs = (uint64_t *)out->limbs[first];
        size_t count = MIN(n - first, STRETCH);
        for (size_t i = 0; i < count; i++) {
            misfit |= split(w[i], of_weights, &planes[0][i], &planes[1][i]);
            misfit |= split(w[i] * w[i], of_squares, &planes[2][i], &planes[3][i]);
        }
        for (size_t i = 0; i < count; i++)
            for (size_t k = 0; k < 4; k++) limbs[4 * i + k] = planes[k][i];
    }
    return !misfit;
}

ALWAYS_INLINE void fill_block(barn_limbs *sums, const barn_split *from, const int64_t *cells, const uint16_t *lanes,
                              size_t count) {
    typedef uint64_t cell_limbs __attribute__((vector_size(32), may_alias));
    cell_limbs *to = (cell_limbs *)sums;
    const cell_limbs *terms = (const cell_limbs *)from->limbs;
    /* Entries crowd into few cells, so the CPU learns to let no load pass a store whose address is still unknown.
     * Finding several addresses before the first store spares each entry that wait. */
    enum { AHEAD = 8 };
    size_t i = 0;
    for (; i + AHEAD <= count; i += AHEAD) {
        cell_limbs term[AHEAD], *sum[AHEAD];
#pragma GCC unroll 8
        for (size_t k = 0; k < AHEAD; k++) {
            size_t lane = lanes ? lanes[i + k] : i + k;
            sum[k] = to + cells[lane];
            term[k] = terms[lane];
        }
#pragma GCC unroll 8
        for (size_t k = 0; k < AHEAD; k++) *sum[k] += term[k];
    }
    for (; i < count; i++) {
        size_t lane = lanes ? lanes[i] : i;
        to[cells[lane]] += terms[lane];
    }
}

/* Every instruction set gives the same integers, so there is nothing for a user to choose. */
#ifdef __x86_64__
#define WIDE __attribute__((target("avx2")))
#define HAS_WIDE __builtin_cpu_supports("avx2")
#else
#define WIDE
#define HAS_WIDE false
#endif

static WIDE bool sum_wide(barn_limbs *sum, grid g, size_t n, const double *weights) {
    return sum_block(sum, g, n, weights);
}

static WIDE bool split_wide(barn_split *out, const grid *grids, size_t n, const double *weights) {
    return split_block(out, grids, n, weights);
}

static WIDE void fill_wide(barn_limbs *sums, const barn_split *from, const int64_t *cells, const uint16_t *lanes,
                           size_t count) {
    if (lanes)
        fill_block(sums, from, cells, lanes, count);
    else
        fill_block(sums, from, cells, NULL, count);
}

bool barn_limbs_sum(barn_limbs *sum, int position, size_t n, const double *weights) {
    g_assert(n <= BARN_LIMB_TERMS); /* 2^12 limbs of 50 bits fit in 63 */
    grid g;
    return make_grid(position, &g) && (HAS_WIDE ? sum_wide(sum, g, n, weights) : sum_block(sum, g, n, weights));
}

static bool fits(double weight, const grid *grids) {
    uint64_t high, low;
    return !split(weight, grids[0], &high, &low) && !split(weight * weight, grids[1], &high, &low);
}

void barn_limbs_split(barn_split *out, const int *positions, size_t n, const double *weights) {
    g_assert(n <= BARN_LIMB_BLOCK);
    out->count = n;
    out->misfit_count = 0;
    memcpy(out->positions, positions, sizeof out->positions);
    grid grids[2];
    bool has_grids = make_grid(positions[0], &grids[0]) && make_grid(positions[1], &grids[1]);
    if (has_grids && (HAS_WIDE ? split_wide(out, grids, n, weights) : split_block(out, grids, n, weights))) return;
    for (size_t i = 0; i < n; i++) {
        if (has_grids && fits(weights[i], grids)) continue;
        memset(out->limbs[i], 0, sizeof out->limbs[i]);
        out->misfits[out->misfit_count++] = (uint16_t)i;
    }
}

void barn_limbs_fill(barn_limbs *sums, const barn_split *from, const int64_t *cells, const uint16_t *lanes,
                     size_t count) {
    if (HAS_WIDE)
        fill_wide(sums, from, cells, lanes, count);
    else
        fill_block(sums, from, cells, lanes, count);
}
