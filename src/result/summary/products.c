/* products.c - see products.h. It is compiled once for each instruction set.
 *
 * A textbook double-double dot product takes ten operations a term. This takes four. The running sum starts at a bias
 * so large that all of the block's terms cannot move it by more than a quarter. Then the difference of two successive
 * sums is exact, and a second fused multiply-add gives what the first one rounded away. The error is about 2^-92 of
 * sqrt(Γii Γjj). Each element is summed by itself, in the order of the rows, so the vector width cannot matter. */
#include "result/summary/products.h"
#include <math.h>

#if defined(__AVX512F__)
#include <immintrin.h>
typedef __m512d vector;
#define BROADCAST _mm512_set1_pd
#define FMA _mm512_fmadd_pd
#define MAX_MAGNITUDE(most, x) _mm512_max_pd(most, _mm512_abs_pd(x))
#elif defined(__AVX2__) && defined(__FMA__)
#include <immintrin.h>
typedef __m256d vector;
#define BROADCAST _mm256_set1_pd
#define FMA _mm256_fmadd_pd
#define MAX_MAGNITUDE(most, x) _mm256_max_pd(most, _mm256_andnot_pd(BROADCAST(-0.0), x))
#elif defined(__aarch64__)
#include <arm_neon.h>
typedef float64x2_t vector;
#define BROADCAST vdupq_n_f64
#define FMA(a, b, c) vfmaq_f64(c, a, b)
#define MAX_MAGNITUDE(most, x) vmaxnmq_f64(most, vabsq_f64(x))
#else
typedef double vector;
#define BROADCAST(x) (x)
#define FMA fma
#define MAX_MAGNITUDE(most, x) fmax(most, fabs(x))
#endif

enum { LANES = sizeof(vector) / sizeof(double), TILE = 4 };

static inline vector two_sum(vector a, vector b, vector *error) {
    vector sum = a + b, from_b = sum - a;
    *error = (a - (sum - from_b)) + (b - from_b);
    return sum;
}

/* The elements of TILE rows from i, and LANES columns from j. `scale` turns two bounds into a bias. */
static inline __attribute__((always_inline)) void add_tile(const products *block, size_t i, size_t j, double scale,
                                                           bool weighted) {
    vector bias[TILE], sum[TILE], rest[TILE];
#pragma GCC unroll 4
    for (size_t k = 0; k < TILE; k++) {
        sum[k] = bias[k] = BROADCAST(scale * block->bounds[i + k]) * *(const vector *)(block->bounds + j);
        rest[k] = BROADCAST(0.0);
    }
    const double *z = block->z;
    for (size_t row = 0; row < block->rows; row++, z += block->stride) {
        vector b = *(const vector *)(z + j), b_low = BROADCAST(0.0);
        if (weighted) {
            vector weight = BROADCAST(block->weights[row]), product = weight * b;
            b_low = FMA(weight, b, -product);
            b = product;
        }
#pragma GCC unroll 4
        for (size_t k = 0; k < TILE; k++) {
            vector a = BROADCAST(z[i + k]), next = FMA(a, b, sum[k]);
            vector lost = FMA(a, b, sum[k] - next);
            rest[k] += weighted ? FMA(a, b_low, lost) : lost;
            sum[k] = next;
        }
    }
#pragma GCC unroll 4
    for (size_t k = 0; k < TILE; k++) {
        size_t element = (i + k) * block->stride + j;
        vector *high = (vector *)(block->high + element), *low = (vector *)(block->low + element), error;
        vector total = two_sum(*high, sum[k] - bias[k], &error);
        *high = two_sum(total, *low + (error + rest[k]), low);
    }
}

void ADD_PRODUCTS(const products *block) {
    for (size_t j = 0; j < block->stride; j += LANES) {
        vector most = BROADCAST(0.0);
        for (size_t row = 0; row < block->rows; row++)
            most = MAX_MAGNITUDE(most, *(const vector *)(block->z + row * block->stride + j));
        *(vector *)(block->bounds + j) = most;
    }
    double heaviest = block->weighted ? 0 : 1;
    for (size_t row = 0; block->weighted && row < block->rows; row++)
        heaviest = fmax(heaviest, fabs(block->weights[row]));
    double scale = 4 * PRODUCTS_ROWS * heaviest;
    for (size_t i = 0; i < block->size; i += TILE)
        for (size_t j = 0; j < i + TILE; j += LANES)
            if (block->weighted)
                add_tile(block, i, j, scale, true);
            else
                add_tile(block, i, j, scale, false);
}
