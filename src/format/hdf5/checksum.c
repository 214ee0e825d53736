/* checksum.c - Jenkins' lookup3, which HDF5 prescribes for its structures. */
#include "format/hdf5/container.h"

static uint32_t rotate(uint32_t value, int bits) { return value << bits | value >> (32 - bits); }

uint32_t h5_checksum(const uint8_t *bytes, size_t size) {
    static const int mix_bits[] = {4, 6, 8, 16, 19, 4}, final_bits[] = {14, 11, 25, 16, 4, 14, 24};
    uint32_t seed = 0xdeadbeef + (uint32_t)size, state[3] = {seed, seed, seed};
    if (size == 0) return seed;
    for (;; bytes += 12, size -= 12) {
        uint32_t words[3] = {0};
        memcpy(words, bytes, MIN(size, 12));
        for (int i = 0; i < 3; i++) state[i] += GUINT32_FROM_LE(words[i]);
        if (size <= 12) break;
        for (int i = 0; i < 6; i++) {
            uint32_t *before = &state[(i + 2) % 3];
            state[i % 3] = (state[i % 3] - *before) ^ rotate(*before, mix_bits[i]);
            *before += state[(i + 1) % 3];
        }
    }
    for (int i = 0; i < 7; i++) {
        uint32_t before = state[(i + 1) % 3];
        state[(i + 2) % 3] = (state[(i + 2) % 3] ^ before) - rotate(before, final_bits[i]);
    }
    return state[2];
}
