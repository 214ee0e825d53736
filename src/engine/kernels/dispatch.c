/* dispatch.c - picks the kernels for this CPU. */
#include "engine/kernels/kernels.h"

const kernels *kernels_choose(barn_error *err) {
    barn_isa isa;
    if (!barn_isa_choose(&isa, err)) return NULL;
#ifdef __x86_64__
    if (isa != BARN_BASELINE) return isa == BARN_AVX512 ? &kernels_avx512 : &kernels_avx2;
#endif
    return &kernels_baseline;
}

lanewise_kernel *kernels_find(const kernels *set, opcode op, lane_type result) {
    if (op == OP_SELECT && result == LANE_B) return set->select_bool;
    return set->lanewise[op] ? set->lanewise[op] : scalar_kernels[op];
}

void kernels_maths(const kernels *set, opcode op, size_t n, const double *x, const double *y, double *out) {
    enum { STRIP = 16 * GROUP };
    _Alignas(64) double a[STRIP], b[STRIP], result[STRIP];
    for (size_t first = 0; first < n; first += STRIP) {
        size_t count = MIN(n - first, STRIP), last_group = (count - 1) / GROUP * GROUP;
        for (size_t i = 0; i < GROUP; i++) a[last_group + i] = b[last_group + i] = 1;
        memcpy(a, x + first, count * sizeof *a);
        if (y) memcpy(b, y + first, count * sizeof *b);
        set->lanewise[op](count, result, (const void *const[]){a, b}, 0);
        memcpy(out + first, result, count * sizeof *out);
    }
}
