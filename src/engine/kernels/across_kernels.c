/* across_kernels.c - the reductions of a loop that goes across its lists (across_steps.c).
 * The build compiles this file once for each instruction set, named by ISA. */
#include "engine/kernels/kernels.h"

#if defined(__AVX512F__)
#include <immintrin.h>
enum { WIDTH = 8 };
#elif defined(__AVX2__)
#include <immintrin.h>
enum { WIDTH = 4 };
#elif defined(__aarch64__)
enum { WIDTH = 2 };
#else
enum { WIDTH = 1 };
#endif

typedef lane_I integers __attribute__((vector_size(WIDTH * sizeof(lane_I)), may_alias));
typedef uint64_t naturals __attribute__((vector_size(WIDTH * sizeof(lane_I)), may_alias));
typedef lane_F floats __attribute__((vector_size(WIDTH * sizeof(lane_F)), may_alias));

/* All bits set in the lanes whose truth is. */
static inline integers widen(const lane_B *truths) {
#if defined(__AVX512F__)
    return -(integers)_mm512_cvtepu8_epi64(_mm_loadu_si64(truths));
#elif defined(__AVX2__)
    return -(integers)_mm256_cvtepu8_epi64(_mm_loadu_si32(truths));
#elif defined(__aarch64__)
    return -(integers){truths[0], truths[1]};
#else
    return -(integers){*truths};
#endif
}

static inline integers blend(integers mask, integers a, integers b) { return (a & mask) | (b & ~mask); }

/* Runs the statement that follows for the lanes from `i` on, which belong to the lists from `list` on. */
#define FOR_VECTORS                                                                                                    \
    for (size_t group = 0; group < n / GROUP; group++)                                                                 \
        for (size_t i = group * GROUP, list = lists[group]; i < (group + 1) * GROUP; i += WIDTH, list += WIDTH)

#define DEFINE_FOLD(NAME, EXPRESSION)                                                                                  \
    static void NAME(size_t n, word *totals, const uint16_t *lists, const lane_B *mask, const word *terms,             \
                     bool constant) {                                                                                  \
        const integers same = (integers){0} + terms[0];                                                                \
        FOR_VECTORS {                                                                                                  \
            integers *total = (integers *)(totals + list), a = *total;                                                 \
            integers b = constant ? same : *(const integers *)(terms + i);                                             \
            *total = blend(widen(mask + i), (integers)(EXPRESSION), a);                                                \
        }                                                                                                              \
    }
DEFINE_FOLD(add_integers, (naturals)a + (naturals)b)
DEFINE_FOLD(add_floats, (floats)a + (floats)b)
DEFINE_FOLD(multiply_floats, (floats)a *(floats)b)
DEFINE_FOLD(keep_last, b)
DEFINE_FOLD(keep_lesser, blend((integers)((floats)a < (floats)b), a, b))
DEFINE_FOLD(keep_greater, blend((integers)((floats)a > (floats)b), a, b))

/* As in Python, the first item leads, whatever it is, until another is strictly better. */
#define DEFINE_BEST(NAME, T, BEATS)                                                                                    \
    static void NAME(size_t n, const leaders *best, const uint16_t *lists, const lane_B *mask, const word *keys,       \
                     const word *values) {                                                                             \
        word *all_keys = best->keys, *all_values = best->values, *all_found = best->found;                             \
        FOR_VECTORS {                                                                                                  \
            integers *key = (integers *)(all_keys + list), *value = (integers *)(all_values + list);                   \
            integers *found = (integers *)(all_found + list), own = *(const integers *)(keys + i);                     \
            integers wins = widen(mask + i) & (~*found | (integers)((T)own BEATS(T) * key));                           \
            *key = blend(wins, own, *key);                                                                             \
            *value = blend(wins, *(const integers *)(values + i), *value);                                             \
            *found |= wins;                                                                                            \
        }                                                                                                              \
    }
DEFINE_BEST(least_integer, integers, <)
DEFINE_BEST(greatest_integer, integers, >)
DEFINE_BEST(least_float, floats, <)
DEFINE_BEST(greatest_float, floats, >)

const across_kernels G_PASTE(across_kernels_, ISA) = {
    .fold = {[FOLD_SUM] = add_floats,
             [FOLD_PRODUCT] = multiply_floats,
             [FOLD_LAST] = keep_last,
             [FOLD_MIN] = keep_lesser,
             [FOLD_MAX] = keep_greater},
    .add_integers = add_integers,
    .best = {{least_integer, greatest_integer}, {least_float, greatest_float}},
};
