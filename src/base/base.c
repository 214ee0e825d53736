/* base.c - the version and the clock. */
#include "base/base.h"
#include <time.h>

const char *barn_version(void) { return BARN_VERSION; }

void barn_free(void *memory) { g_free(memory); }

uint64_t barn_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}
