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
