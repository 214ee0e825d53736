/* isa.c - picks the instruction set. */
#include "base/base.h"

bool barn_isa_choose(barn_isa *isa, barn_error *err) {
    *isa = BARN_BASELINE;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2"))
        *isa = BARN_AVX2;
    if (*isa == BARN_AVX2 && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512vl"))
        *isa = BARN_AVX512;
#endif
    /* BARN_ISA is a ceiling, so that one setting serves machines of several kinds. */
    static const struct {
        const char *name;
        barn_isa isa;
    } sets[] = {{"baseline", BARN_BASELINE}, {"neon", BARN_BASELINE}, {"avx2", BARN_AVX2}, {"avx512", BARN_AVX512}};
    const char *ceiling = g_getenv("BARN_ISA");
    if (!ceiling || !*ceiling) return true;
    for (size_t i = 0; i < G_N_ELEMENTS(sets); i++) {
        if (g_ascii_strcasecmp(ceiling, sets[i].name) != 0) continue;
        *isa = MIN(*isa, sets[i].isa);
        return true;
    }
    return barn_fail(err, BARN_ERROR_USAGE, "BARN_ISA is '%s'; it must be baseline, neon, avx2 or avx512", ceiling);
}
