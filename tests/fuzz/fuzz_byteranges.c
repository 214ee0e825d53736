/* The body of a multipart HTTP answer, fed in pieces whose size the first byte picks. */
#include "io/byteranges.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0) return 0;
    char first[10], second[1], third[100];
    const barn_range ranges[] = {{0, sizeof first, first}, {10, sizeof second, second}, {900, sizeof third, third}};
    uint64_t filled[G_N_ELEMENTS(ranges)] = {0};
    barn_byteranges body = {.ranges = ranges,
                            .filled = filled,
                            .count = G_N_ELEMENTS(ranges),
                            .file_size = data[0] & 1 ? 1000 : BARN_SIZE_UNKNOWN};
    barn_error err;
    for (size_t at = 1, piece = 1 + data[0] / 2; at < size; at += piece)
        if (!barn_byteranges_feed(&body, (const char *)data + at, MIN(piece, size - at), &err)) break;
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++) g_assert(filled[i] <= ranges[i].size);
    return 0;
}
