/* lanes.h - what the force loops do with vectors of four doubles. */
#ifndef MD_LANES_H
#define MD_LANES_H

#include "internal.h"

#define INLINE static inline __attribute__((always_inline))

typedef int64_t mask __attribute__((vector_size(sizeof(md_vector))));

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (mask){__VA_ARGS__})
#endif

INLINE md_vector where(mask chosen, md_vector value) { return (md_vector)(chosen & (mask)value); }

INLINE void transpose(md_vector v[MD_LANES]) {
    md_vector a = SHUFFLE(v[0], v[1], 0, 4, 2, 6), b = SHUFFLE(v[0], v[1], 1, 5, 3, 7);
    md_vector c = SHUFFLE(v[2], v[3], 0, 4, 2, 6), d = SHUFFLE(v[2], v[3], 1, 5, 3, 7);
    v[0] = SHUFFLE(a, c, 0, 1, 4, 5), v[1] = SHUFFLE(b, d, 0, 1, 4, 5);
    v[2] = SHUFFLE(a, c, 2, 3, 6, 7), v[3] = SHUFFLE(b, d, 2, 3, 6, 7);
}

INLINE md_vector root(md_vector v) { return (md_vector){sqrt(v[0]), sqrt(v[1]), sqrt(v[2]), sqrt(v[3])}; }

/* Sets the separations of `here` from the four sites `j`, and returns their squares. */
INLINE md_vector separate(md_vector here, const md_vector *sites, const uint32_t *j, md_vector apart[MD_LANES]) {
    md_vector axes[MD_LANES];
    for (int lane = 0; lane < MD_LANES; lane++) axes[lane] = apart[lane] = here - sites[j[lane]];
    transpose(axes);
    return axes[0] * axes[0] + axes[1] * axes[1] + axes[2] * axes[2];
}

/* The coefficients of Hermite's cubic over (0, 1), from its values and slopes at the two ends. */
INLINE md_vector hermite(double start, double end, double left, double right) {
    return (md_vector){start, left, 3 * (end - start) - 2 * left - right, left + right - 2 * (end - start)};
}

#endif
