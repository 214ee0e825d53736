/* guard.c - the checksums with which the store guards values that no compression checks. */
#include "base/base.h"
#include "format/hdf5/layout.h"
#include <xxhash.h>

/* The same hash with the CPU's widest instructions, several times as fast. Not every build of xxHash has it. */
__attribute__((weak, visibility("default"))) XXH64_hash_t XXH3_64bits_dispatch(const void *bytes, size_t size);

uint32_t h5_guard_of(const void *bytes, size_t size) {
    uint32_t low = (uint32_t)(XXH3_64bits_dispatch ? XXH3_64bits_dispatch : XXH3_64bits)(bytes, size);
    return GUINT32_TO_LE(low);
}
