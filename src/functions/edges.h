/* edges.h - finds a value among ascending bin edges. */
#ifndef BARN_FUNCTIONS_EDGES_H
#define BARN_FUNCTIONS_EDGES_H

#include <stddef.h>

/* The bin that holds x, or the nearest one; the last for NaN. It has no branch that depends on x. */
static inline size_t barn_edges_find(const double *edges, size_t bins, double x) {
    const double *low = edges;
    for (size_t left = bins; left > 1; left -= left / 2) low += !(x < low[left / 2]) * (left / 2);
    return (size_t)(low - edges);
}

#endif
