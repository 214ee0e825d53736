/* LZMA2 with no checksum around it: barn's decoder must agree with liblzma's on what is sound, and on its bytes.
 * The input starts with two bytes for the unpacked size, and two for where a second decoding stops. */
#include "io/lzma2.h"
#include <lzma.h>

static bool decode_with_library(const uint8_t *in, size_t in_size, uint8_t *out, size_t size) {
    lzma_options_lzma options = {.dict_size = 1 << 17};
    lzma_filter filters[] = {{LZMA_FILTER_LZMA2, &options}, {LZMA_VLI_UNKNOWN, NULL}};
    size_t used = 0, made = 0;
    return lzma_raw_buffer_decode(filters, NULL, in, &used, in_size, out, &made, size) == LZMA_OK && used == in_size &&
           made == size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t data_size) {
    if (data_size < 4) return 0;
    size_t size = 1 + (data[0] << 8 | data[1]), front = 1 + (data[2] << 8 | data[3]) % size, in_size = data_size - 4;
    g_autofree uint8_t *in = g_malloc0(in_size + BARN_LZMA2_SLACK);
    g_autofree uint8_t *ours = g_malloc(size);
    g_autofree uint8_t *theirs = g_malloc(size);
    g_autofree uint8_t *part = g_malloc(front);
    memcpy(in, data + 4, in_size);
    bool sound = decode_with_library(in, in_size, theirs, size);
    bool part_sound = barn_lzma2_decode(in, in_size, part, size, front);
    if (barn_lzma2_decode(in, in_size, ours, size, size) != sound) abort();
    if (sound && (!part_sound || memcmp(ours, theirs, size) != 0 || memcmp(part, theirs, front) != 0)) abort();
    return 0;
}
