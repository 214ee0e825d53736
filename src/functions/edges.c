/* edges.c - see edges.h. */
#include "functions/edges.h"
#include <math.h>

void barn_ladder_fill(double *ladder, const double *edges, size_t count) {
    for (size_t i = 0; i < barn_ladder_width(count); i++) ladder[i] = i >= 1 && i <= count ? edges[i - 1] : NAN;
}

/* All rows take each step together, so that no load waits for another. */
BARN_VECTORISED static void climb(const double *ladders, size_t width, size_t rows, const double *x,
                                  uint64_t *restrict places) {
    double heights[BARN_FUNCTION_ROWS];
    for (size_t i = 0; i < rows; i++) heights[i] = x[i] < INFINITY ? x[i] : INFINITY;
    for (size_t step = width / 2; step > 0; step /= 2) {
        const double *ahead = ladders + step;
        for (size_t i = 0; i < rows; i++) places[i] += step & -(uint64_t)(ahead[places[i]] <= heights[i]);
    }
}

void barn_ladders_climb(const double *ladders, size_t width, size_t rows, const double *x, uint64_t *places) {
    climb(ladders, width, rows, x, places);
}
