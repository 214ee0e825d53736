/* kernels.c - see kernels.h. The build compiles this file once for each instruction set, named by ISA. */
#include "engine/kernels.h"
#include <math.h>
#include <sleef.h>
#ifdef __AVX2__
#include <immintrin.h>
#endif

#define PADDED(n) (((n) + LANE_PADDING - 1) & ~(size_t)(LANE_PADDING - 1))

#define DEFINE_UNARY(NAME, R, A, EXPRESSION)                                                                           \
    static void run_##NAME(size_t n, void *restrict out, const void *const *in, unsigned constants) {                  \
        const lane_##A *x = in[0];                                                                                     \
        (void)constants;                                                                                               \
        for (size_t i = 0; i < PADDED(n); i++) {                                                                       \
            lane_##A a = x[i];                                                                                         \
            ((lane_##R *)out)[i] = EXPRESSION;                                                                         \
        }                                                                                                              \
    }
UNARY_OPS(DEFINE_UNARY)

#define BINARY_LOOP(R, A, B, EXPRESSION, X, Y)                                                                         \
    for (size_t i = 0; i < PADDED(n); i++) {                                                                           \
        lane_##A a = X;                                                                                                \
        lane_##B b = Y;                                                                                                \
        ((lane_##R *)out)[i] = EXPRESSION;                                                                             \
    }
#define DEFINE_BINARY(NAME, R, A, B, EXPRESSION)                                                                       \
    static void run_##NAME(size_t n, void *restrict out, const void *const *in, unsigned constants) {                  \
        const lane_##A *x = in[0];                                                                                     \
        const lane_##B *y = in[1];                                                                                     \
        if (constants == 0) {                                                                                          \
            BINARY_LOOP(R, A, B, EXPRESSION, x[i], y[i])                                                               \
        } else if (constants == 1) {                                                                                   \
            BINARY_LOOP(R, A, B, EXPRESSION, x[0], y[i])                                                               \
        } else {                                                                                                       \
            BINARY_LOOP(R, A, B, EXPRESSION, x[i], y[0])                                                               \
        }                                                                                                              \
    }
BINARY_OPS(DEFINE_BINARY)

typedef int64_t __attribute__((may_alias)) word; /* an I or an F that is only moved */

#define SELECT_LOOP(T, X, Y)                                                                                           \
    for (size_t i = 0; i < PADDED(n); i++) {                                                                           \
        T a = X, b = Y;                                                                                                \
        ((T *)out)[i] = condition[i] ? a : b;                                                                          \
    }
#define DEFINE_SELECT(NAME, T)                                                                                         \
    static void NAME(size_t n, void *restrict out, const void *const *in, unsigned constants) {                        \
        const lane_B *condition = in[0];                                                                               \
        const T *x = in[1], *y = in[2];                                                                                \
        if (constants == 0) {                                                                                          \
            SELECT_LOOP(T, x[i], y[i])                                                                                 \
        } else if (constants == 2) {                                                                                   \
            SELECT_LOOP(T, x[0], y[i])                                                                                 \
        } else if (constants == 4) {                                                                                   \
            SELECT_LOOP(T, x[i], y[0])                                                                                 \
        } else {                                                                                                       \
            SELECT_LOOP(T, x[0], y[0])                                                                                 \
        }                                                                                                              \
    }
DEFINE_SELECT(run_SELECT, word)
DEFINE_SELECT(select_bool, lane_B)

/* SLEEF's "finz" functions give the same bits at every width. They need FMA; older x86 CPUs get the "cinz" ones. */
#if defined(__AVX512F__)
typedef __m512d vector;
#define SLEEF(name, accuracy) Sleef_finz_##name##d8_##accuracy##avx512f
#elif defined(__AVX2__)
typedef __m256d vector;
#define SLEEF(name, accuracy) Sleef_finz_##name##d4_##accuracy##avx2
#else
typedef double vector;
#define DECLARE_UNARY(NAME, name, accuracy) double Sleef_finz_##name##d1_##accuracy##purecfma(double);
#define DECLARE_BINARY(NAME, name, accuracy) double Sleef_finz_##name##d1_##accuracy##purecfma(double, double);
#ifdef __x86_64__
UNARY_MATHS(DECLARE_UNARY) /* sleef.h declares these only to a compiler that may use FMA itself */
BINARY_MATHS(DECLARE_BINARY)
#define SLEEF(name, accuracy)                                                                                          \
    (__builtin_cpu_supports("fma") ? Sleef_finz_##name##d1_##accuracy##purecfma                                        \
                                   : Sleef_cinz_##name##d1_##accuracy##purec)
#else
#define SLEEF(name, accuracy) Sleef_finz_##name##d1_##accuracy##purecfma
#endif
#endif

enum { WIDTH = sizeof(vector) / sizeof(double) };

static inline vector operand(const lane_F *x, size_t i, bool constant) {
    if (constant) return x[0] - (vector){0}; /* subtracting keeps the sign of a zero */
    return *(const vector *)(x + i);
}

#define DEFINE_UNARY_MATHS(NAME, name, accuracy)                                                                       \
    static void run_##NAME(size_t n, void *restrict out, const void *const *in, unsigned constants) {                  \
        for (size_t i = 0; i < n; i += WIDTH)                                                                          \
            ((vector *)out)[i / WIDTH] = SLEEF(name, accuracy)(operand(in[0], i, constants));                          \
    }
#define DEFINE_BINARY_MATHS(NAME, name, accuracy)                                                                      \
    static void run_##NAME(size_t n, void *restrict out, const void *const *in, unsigned constants) {                  \
        for (size_t i = 0; i < n; i += WIDTH)                                                                          \
            ((vector *)out)[i / WIDTH] =                                                                               \
                SLEEF(name, accuracy)(operand(in[0], i, constants & 1), operand(in[1], i, constants & 2));             \
    }
UNARY_MATHS(DEFINE_UNARY_MATHS)
BINARY_MATHS(DEFINE_BINARY_MATHS)

/* Whether the positions count up by one and stay in range, as they do in a loop over all objects of a batch. */
static inline bool consecutive(size_t n, const lane_I *positions, size_t size) {
    uint64_t first = positions[0], differs = 0;
    if ((uint64_t)positions[n - 1] - first != n - 1 || first >= size || n > size - first) return false;
    for (size_t i = 0; i < n; i++) differs |= positions[i] ^ (first + i);
    return !differs;
}

#define LOAD_LOOPS(EXPRESSION)                                                                                         \
    if (consecutive(n, positions, size)) {                                                                             \
        for (size_t i = 0, p = positions[0]; i < n; i++, p++) to[i] = EXPRESSION;                                      \
    } else {                                                                                                           \
        for (size_t i = 0; i < n; i++) {                                                                               \
            size_t p = MIN((size_t)positions[i], size - 1);                                                            \
            to[i] = EXPRESSION;                                                                                        \
        }                                                                                                              \
    }
#define DEFINE_LOAD(TAG, T, LANE, EXPRESSION)                                                                          \
    static void load_##TAG(size_t n, void *restrict out, const void *values, size_t size, const lane_I *positions) {   \
        const T *from = values;                                                                                        \
        LANE *to = out;                                                                                                \
        LOAD_LOOPS(EXPRESSION)                                                                                         \
    }
#define DEFINE_NUMBER_LOAD(TAG, T)                                                                                     \
    DEFINE_LOAD(TAG, T, __typeof__(_Generic((T)0, float : 0.0, double : 0.0, default : (word)0)), from[p])
DEFINE_LOAD(BOOL, uint8_t, lane_B, from[p] != 0)
BARN_NUMBERS(DEFINE_NUMBER_LOAD)

static void starts(size_t n, lane_I *restrict to, const uint32_t *offsets, size_t size, const lane_I *positions) {
    LOAD_LOOPS(offsets[p] - offsets[0])
}

static void lengths(size_t n, lane_I *restrict to, const uint32_t *offsets, size_t size, const lane_I *positions) {
    LOAD_LOOPS(offsets[p + 1] - offsets[p])
}

static size_t filter(size_t n, lane_I *restrict out, const lane_B *condition) {
    size_t kept = 0, i = 0;
#ifdef __AVX512F__
    __m512i lanes = _mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7);
    for (; i + 8 <= n; i += 8, lanes = _mm512_add_epi64(lanes, _mm512_set1_epi64(8))) {
        __m128i bytes = _mm_loadl_epi64((const __m128i *)(condition + i));
        __mmask8 mask = (__mmask8)_mm_test_epi8_mask(bytes, bytes);
        _mm512_storeu_si512(out + kept, _mm512_mask_compress_epi64(lanes, mask, lanes));
        kept += __builtin_popcount(mask);
    }
#endif
    for (; i < n; i++) {
        out[kept] = (lane_I)i;
        kept += condition[i];
    }
    return kept;
}

static size_t expand(expansion *at, size_t parents, const lane_I *counts, size_t capacity, lane_I *restrict owner,
                     lane_I *restrict index) {
    enum { SHORT = 8 };
    typedef lane_I run __attribute__((vector_size(SHORT * sizeof(lane_I)), aligned(sizeof(lane_I))));
    size_t n = 0, parent = at->parent;
    lane_I done = at->done;
    while (parent < parents && n < capacity) {
        size_t left = counts[parent] - done, room = capacity - n;
        /* Writing a fixed number of lanes, mostly too many, spares a mispredicted branch for each event. */
        *(run *)(owner + n) = (run){0} + (lane_I)parent;
        *(run *)(index + n) = (run){0, 1, 2, 3, 4, 5, 6, 7} + done;
        if (G_LIKELY(left <= SHORT && left <= room)) {
            n += left, parent++, done = 0;
            continue;
        }
        size_t taken = MIN(left, room);
        for (size_t k = SHORT; k < taken; k += SHORT) {
            *(run *)(owner + n + k) = (run){0} + (lane_I)parent;
            *(run *)(index + n + k) = (run){0, 1, 2, 3, 4, 5, 6, 7} + (done + (lane_I)k);
        }
        n += taken, done += (lane_I)taken;
        if (taken == left) parent++, done = 0;
    }
    *at = (expansion){parent, done};
    return n;
}

/* The number of edges that are not above x. NaN is above them all. */
static inline lane_I search_edges(double x, const axis *on) {
    const double *first = on->edges;
    for (size_t left = on->bins + 1; left > 1; left -= left / 2) first += x < first[left / 2] ? 0 : left / 2;
    return first - on->edges + !(x < *first);
}

static void bin(size_t n, lane_I *restrict out, const lane_F *x, const axis *on) {
    if (on->scale == 0) {
        for (size_t i = 0; i < n; i++) out[i] = search_edges(x[i], on);
        return;
    }
    const double low = on->edges[0], scale = on->scale, margin = on->margin, top = on->bins + 1.5;
    lane_I doubts = 0;
    for (size_t i = 0; i < n; i++) {
        double scaled = (x[i] - low) * scale + 1;
        scaled = scaled < top ? scaled : top;
        scaled = scaled > 0.5 ? scaled : 0.5;
        int32_t below = (int32_t)(scaled - margin), above = (int32_t)(scaled + margin);
        out[i] = below;
        doubts |= (lane_I)(below ^ above);
    }
    /* Some value lies within rounding of an edge, so the edges themselves decide. */
    for (size_t i = 0; doubts && i < n; i++) out[i] += out[i] <= on->bins && x[i] >= on->edges[out[i]];
}

static bool all_finite(size_t n, const lane_F *x) {
    lane_I bad = 0;
    for (size_t i = 0; i < n; i++) bad |= !(fabs(x[i]) <= DBL_MAX);
    return !bad;
}

#define LANEWISE_ENTRY(NAME, ...) [OP_##NAME] = run_##NAME,
#define VECTOR_OPS(X) UNARY_OPS(X) BINARY_OPS(X) UNARY_MATHS(X) BINARY_MATHS(X) X(SELECT, )
#define LOAD_ENTRY(TAG, T) [BARN_##TAG] = load_##TAG,

const kernels G_PASTE(kernels_, ISA) = {
    .name = G_STRINGIFY(ISA),
    .lanewise = {VECTOR_OPS(LANEWISE_ENTRY)},
    .select_bool = select_bool,
    .load = {[BARN_BOOL] = load_BOOL, BARN_NUMBERS(LOAD_ENTRY)},
    .starts = starts,
    .lengths = lengths,
    .filter = filter,
    .expand = expand,
    .bin = bin,
    .all_finite = all_finite,
};
