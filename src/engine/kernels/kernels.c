/* kernels.c - the kernels that compute. The build compiles this file once for each instruction set, named by ISA. */
#include "engine/kernels/kernels.h"
#include <math.h>
#include <sleef.h>

/* Folds b into the hash a, with the finaliser of SplitMix64. Keyed random numbers rest on it: it never changes. */
static inline int64_t mix(int64_t a, int64_t b) {
    uint64_t z = (uint64_t)a;
    for (int round = 0; round < 2; round++) {
        z += round ? (uint64_t)b : 0x9e3779b97f4a7c15U;
        z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
        z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
        z ^= z >> 31;
    }
    return (int64_t)z;
}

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

#ifdef __clang__
#define NO_OVERLAP /* Clang's own pragma warns wherever a sanitizer keeps a loop scalar */
#else
#define NO_OVERLAP _Pragma("GCC ivdep")
#endif

/* A constant operand is spread over one stretch of lanes, which is then read again and again. */
#define DEFINE_FUSED(NAME, R, A, COUNT, OUTER, OPERAND, INNER, EXPRESSION)                                             \
    static void run_##NAME(size_t n, void *restrict out, const void *const *in, unsigned constants) {                  \
        _Alignas(64) lane_##A spread[COUNT][LANE_PADDING];                                                             \
        const lane_##A *x[COUNT];                                                                                      \
        for (int k = 0; k < (COUNT); k++) {                                                                            \
            x[k] = in[k];                                                                                              \
            if (!(constants >> k & 1)) continue;                                                                       \
            for (size_t i = 0; i < LANE_PADDING; i++) spread[k][i] = *x[k];                                            \
            x[k] = spread[k];                                                                                          \
        }                                                                                                              \
        for (lane_##R *to = out, *end = to + n; to < end; to += LANE_PADDING) {                                        \
            NO_OVERLAP for (size_t i = 0; i < LANE_PADDING; i++) {                                                     \
                G_GNUC_UNUSED lane_##A a = x[0][i], b = x[1 % (COUNT)][i], c = x[2 % (COUNT)][i],                      \
                                       d = x[3 % (COUNT)][i];                                                          \
                to[i] = EXPRESSION;                                                                                    \
            }                                                                                                          \
            for (int k = 0; k < (COUNT); k++) x[k] += constants >> k & 1 ? 0 : LANE_PADDING;                           \
        }                                                                                                              \
    }
FUSED_OPS(DEFINE_FUSED)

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

/* SLEEF's "finz" functions give the same bits at every width. */
#if defined(__AVX512F__)
typedef __m512d vector;
#define SLEEF(name, accuracy, ...) Sleef_finz_##name##d8_##accuracy##avx512f(__VA_ARGS__)
#elif defined(__AVX2__)
typedef __m256d vector;
#define SLEEF(name, accuracy, ...) Sleef_finz_##name##d4_##accuracy##avx2(__VA_ARGS__)
#elif defined(__aarch64__)
typedef float64x2_t vector;
#define SLEEF(name, accuracy, ...) Sleef_finz_##name##d2_##accuracy##advsimd(__VA_ARGS__)
#else
typedef double vector;
#define SLEEF(name, accuracy, ...) barn_##name(__VA_ARGS__)
#endif

enum { WIDTH = sizeof(vector) / sizeof(double) };

static inline vector operand(const lane_F *x, size_t i, bool constant) {
    if (constant) return x[0] - (vector){0}; /* subtracting keeps the sign of a zero */
    return *(const vector *)(x + i);
}

#define DEFINE_UNARY_MATHS(NAME, name, accuracy)                                                                       \
    static void run_##NAME(size_t n, void *restrict out, const void *const *in, unsigned constants) {                  \
        for (size_t i = 0; i < n; i += WIDTH)                                                                          \
            ((vector *)out)[i / WIDTH] = SLEEF(name, accuracy, operand(in[0], i, constants));                          \
    }
#define DEFINE_BINARY_MATHS(NAME, name, accuracy)                                                                      \
    static void run_##NAME(size_t n, void *restrict out, const void *const *in, unsigned constants) {                  \
        for (size_t i = 0; i < n; i += WIDTH)                                                                          \
            ((vector *)out)[i / WIDTH] =                                                                               \
                SLEEF(name, accuracy, operand(in[0], i, constants & 1), operand(in[1], i, constants & 2));             \
    }
SLEEF_UNARY_MATHS(DEFINE_UNARY_MATHS)
BINARY_MATHS(DEFINE_BINARY_MATHS)

static void run_ERF(size_t n, void *restrict out, const void *const *in, unsigned constants) {
    const lane_F *x = in[0];
    lane_F *y = out;
    size_t step = !constants;
    for (size_t i = 0; i < n; i += WIDTH) {
        union {
            vector all;
            double lanes[WIDTH];
        } tail;
        for (size_t j = 0; j < WIDTH; j++) tail.lanes[j] = fabs(x[(i + j) * step]);
        tail.all = SLEEF(erfc, u15, tail.all);
        for (size_t j = 0; j < WIDTH; j++) y[i + j] = erf_from_tail(x[(i + j) * step], tail.lanes[j]);
    }
}

/* The integer nearest to x, in the low half of the result. An addition finds it, where AVX2 has no conversion. */
static inline lane_I nearest(double x) { return ((immediate){.f = x + 0x1.8p52}).i; }

static void bin(size_t n, lane_I *restrict out, const lane_F *x, const barn_bin_finder *on) {
    if (on->scale == 0) {
        on->find(on, n, x, out);
        return;
    }
    const double low = on->edges[0], scale = on->scale, margin = on->margin, top = on->bins + 1;
    for (const lane_F *end = x + n; x < end; x += LANE_PADDING, out += LANE_PADDING) {
        lane_I doubts = 0;
        for (size_t i = 0; i < LANE_PADDING; i++) {
            double scaled = (x[i] - low) * scale + 0.5; /* a whole number in the middle of a bin */
            scaled = scaled < top ? scaled : top;
            scaled = scaled > margin ? scaled : margin;
            out[i] = nearest(scaled - margin) & UINT32_MAX;
            doubts |= nearest(scaled - margin) ^ nearest(scaled + margin);
        }
        /* Some value lies within rounding of an edge, so the edges themselves decide. */
        for (size_t i = 0; doubts && i < LANE_PADDING; i++) out[i] += out[i] <= on->bins && x[i] >= on->edges[out[i]];
    }
}

static bool all_finite(size_t n, const lane_F *x) {
    lane_I bad = 0;
    for (size_t i = 0; i < n; i++) bad |= !(fabs(x[i]) <= DBL_MAX);
    return !bad;
}

#define LANEWISE_ENTRY(NAME, ...) [OP_##NAME] = run_##NAME,
#define VECTOR_OPS(X) UNARY_OPS(X) BINARY_OPS(X) UNARY_MATHS(X) BINARY_MATHS(X) FUSED_OPS(X) X(SELECT, )

extern const gather_kernels G_PASTE(gather_kernels_, ISA);
extern const lane_kernels G_PASTE(lane_kernels_, ISA);
extern const across_kernels G_PASTE(across_kernels_, ISA);
const kernels G_PASTE(kernels_, ISA) = {
#ifdef __aarch64__
    .name = "neon", /* every such CPU has it, so it is the baseline */
#else
    .name = G_STRINGIFY(ISA),
#endif
    .lanewise = {VECTOR_OPS(LANEWISE_ENTRY)},
    .select_bool = select_bool,
    .gathers = &G_PASTE(gather_kernels_, ISA),
    .lanes = &G_PASTE(lane_kernels_, ISA),
    .across = &G_PASTE(across_kernels_, ISA),
    .masses = G_PASTE(masses_, ISA),
    .triplet_masses = G_PASTE(triplet_masses_, ISA),
    .bin = bin,
    .all_finite = all_finite,
};
