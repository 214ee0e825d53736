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
    static const char *const names[] = {"baseline", "avx2", "avx512"};
    const char *ceiling = g_getenv("BARN_ISA");
    if (!ceiling || !*ceiling) return true;
    for (barn_isa named = BARN_BASELINE; named <= BARN_AVX512; named++) {
        if (g_ascii_strcasecmp(ceiling, names[named]) != 0) continue;
        *isa = MIN(*isa, named);
        return true;
    }
    return barn_fail(err, BARN_ERROR_USAGE, "BARN_ISA is '%s'; it must be baseline, avx2 or avx512", ceiling);
}
