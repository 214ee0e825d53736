/* base.c - the version, the clock, and numbers as text. */
#include "base/base.h"
#include <barn/number.h>
#include <math.h>
#include <time.h>

const char *barn_version(void) { return BARN_VERSION; }

void barn_free(void *memory) { g_free(memory); }

uint64_t barn_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

char *barn_format_double(double value, char text[BARN_NUMBER_SIZE]) {
    if (!isfinite(value)) {
        g_strlcpy(text, isnan(value) ? "nan" : value > 0 ? "inf" : "-inf", BARN_NUMBER_SIZE);
        return text;
    }
    static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strtod(g_ascii_formatd(text, BARN_NUMBER_SIZE, formats[i], value), NULL) == value) break;
    return text;
}
