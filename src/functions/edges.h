/* edges.h - finds values among ascending bin edges, many at a time. */
#ifndef BARN_FUNCTIONS_EDGES_H
#define BARN_FUNCTIONS_EDGES_H

#include "base/base.h"

/* The rows that are worked on together. All their columns stay in the first cache. */
enum { BARN_FUNCTION_ROWS = 128 };

/* The bin that holds x, or the nearest one; the last for NaN. */
static inline size_t barn_edges_find(const double *edges, size_t bins, double x) {
    const double *low = edges;
    for (size_t left = bins; left > 1; left -= left / 2) low += !(x < low[left / 2]) * (left / 2);
    return (size_t)(low - edges);
}

/* A ladder has a place below its edges and one at each, and NaN up to its width, which is a power of two. */
static inline size_t barn_ladder_width(size_t edges) { return (size_t)1 << g_bit_storage(edges); }
void barn_ladder_fill(double *ladder, const double *edges, size_t count);
/* Each row starts at the foot of a ladder of this width, and climbs past the edges that are not above its x. NaN climbs
 * past all. No branch depends on x. */
void barn_ladders_climb(const double *ladders, size_t width, size_t rows, const double *x, uint64_t *places);

#endif
