/* dispatch.c - picks the kernels for this CPU. */
#include "engine/kernels.h"

const kernels *kernels_choose(barn_error *err) {
    const kernels *usable[3] = {&kernels_baseline};
    size_t count = 1;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2"))
        usable[count++] = &kernels_avx2;
    if (count == 2 && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512vl"))
        usable[count++] = &kernels_avx512;
#endif
    /* BARN_ISA is a ceiling, so that one setting serves machines of several kinds. */
    static const char *const names[] = {"baseline", "avx2", "avx512"};
    const char *ceiling = g_getenv("BARN_ISA");
    if (!ceiling || !*ceiling) return usable[count - 1];
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_ascii_strcasecmp(ceiling, names[i]) == 0) return usable[MIN(i, count - 1)];
    barn_fail(err, BARN_ERROR_USAGE, "BARN_ISA is '%s'; it must be baseline, avx2 or avx512", ceiling);
    return NULL;
}

lanewise_kernel *kernels_find(const kernels *set, opcode op, lane_type result) {
    if (op == OP_SELECT && result == LANE_B) return set->select_bool;
    return set->lanewise[op] ? set->lanewise[op] : scalar_kernels[op];
}
