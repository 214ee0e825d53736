/* finder.c - see finder.h. */
#include "result/histogram/finder.h"

/* A bin's number is that of the edges which are not above the value. The search has no branch to mispredict. */
void barn_search_edges(const barn_bin_finder *finder, size_t n, const double *x, int64_t *out) {
    const double *edges = finder->edges;
    size_t edge_count = (size_t)finder->bins + 1;
    for (size_t i = 0; i < n; i++) {
        const double *first = edges;
        for (size_t left = edge_count; left > 1; left -= left / 2) first += x[i] < first[left / 2] ? 0 : left / 2;
        out[i] = first - edges + !(x[i] < *first);
    }
}

bool barn_finder_edges_ascend(const barn_bin_finder *finder) {
    for (uint32_t i = 0; i < finder->bins; i++)
        if (!(finder->edges[i] < finder->edges[i + 1])) return false;
    return true;
}
