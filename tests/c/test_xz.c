/* barn's LZMA decoder against liblzma's encoder and decoder. */
#include "io/xz.h"
#include <lzma.h>

enum { LONGEST = 150000 }; /* several chunks */

/* Stretches of noise, of repeats near and far, and of floats with short mantissas. */
static GByteArray *make_data(GRand *random, size_t size) {
    GByteArray *data = g_byte_array_set_size(g_byte_array_new(), size);
    uint8_t *bytes = data->data;
    for (size_t i = 0; i < size;) {
        int kind = g_rand_int_range(random, 0, 3);
        size_t length = 1 + g_rand_int_range(random, 0, 1 << g_rand_int_range(random, 0, kind ? 10 : 18));
        size_t back = 1 + g_rand_int_range(random, 0, 1 << g_rand_int_range(random, 0, 17));
        for (size_t end = MIN(size, i + length); i < end; i++) {
            static const uint8_t masks[] = {0x03, 0xff, 0xe0, 0};
            bytes[i] = g_rand_int(random);
            if (kind == 1 && back <= i) bytes[i] = bytes[i - back];
            if (kind == 2) bytes[i] &= masks[i % 4];
        }
    }
    return data;
}

/* In memory of exactly its size, for the sanitizers. */
static uint8_t *pack(GRand *random, const GByteArray *data, lzma_check check, size_t *size) {
    lzma_options_lzma options;
    lzma_lzma_preset(&options, g_rand_boolean(random) ? 1 : 6);
    options.dict_size = 1 << 17;
    options.lc = g_rand_int_range(random, 0, 5);
    options.lp = g_rand_int_range(random, 0, 5 - (int)options.lc);
    options.pb = g_rand_int_range(random, 0, 5);
    lzma_filter filters[] = {{LZMA_FILTER_LZMA2, &options}, {LZMA_VLI_UNKNOWN, NULL}};
    size_t room = lzma_stream_buffer_bound(data->len);
    uint8_t *packed = g_malloc(room);
    *size = 0;
    g_assert_cmpint(lzma_stream_buffer_encode(filters, check, NULL, data->data, data->len, packed, size, room), ==,
                    LZMA_OK);
    return g_realloc(packed, *size);
}

static void test_round_trips(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 120; i++) {
        size_t size = 1 + g_rand_int_range(random, 0, i % 4 ? 3000 : LONGEST), packed_size;
        g_autoptr(GByteArray) data = make_data(random, size);
        g_autofree uint8_t *packed = pack(random, data, i % 3 ? LZMA_CHECK_CRC32 : LZMA_CHECK_CRC64, &packed_size);
        g_autofree uint8_t *out = g_malloc0(size);
        g_assert_true(barn_xz_unpack(packed, packed_size, out, size, size));
        g_assert_cmpmem(out, size, data->data, size);
        g_assert_false(barn_xz_unpack(packed, packed_size, out, size - 1, size - 1));

        size_t front = g_rand_int_range(random, 0, (int)size);
        memcpy(out, data->data, size);
        memset(out, 0x55, front);
        g_assert_true(barn_xz_unpack(packed, packed_size, out, size, front));
        g_assert_cmpmem(out, size, data->data, size);
        out[g_rand_int_range(random, (int)front, (int)size)] ^= 1;
        g_assert_false(barn_xz_unpack(packed, packed_size, out, size, front));
    }
}

static void test_every_flipped_bit_is_noticed(void) {
    enum { SIZE = 600 };
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autoptr(GByteArray) data = make_data(random, SIZE);
    for (size_t i = 0; i < SIZE; i++) data->data[i] &= 0x13; /* so that it is not stored as it is */
    size_t packed_size;
    g_autofree uint8_t *packed = pack(random, data, LZMA_CHECK_CRC32, &packed_size);
    g_autofree uint8_t *out = g_malloc(SIZE);
    g_assert_cmpuint(packed_size, <, SIZE);
    for (size_t bit = 0; bit < 8 * packed_size; bit++) {
        packed[bit / 8] ^= 1 << bit % 8;
        uint64_t limit = UINT64_MAX;
        size_t used = 0, made = 0;
        bool sound =
            lzma_stream_buffer_decode(&limit, 0, NULL, packed, &used, packed_size, out, &made, SIZE) == LZMA_OK;
        g_assert_cmpint(barn_xz_unpack(packed, packed_size, out, SIZE, SIZE), ==, sound);
        packed[bit / 8] ^= 1 << bit % 8;
    }
    for (size_t size = 0; size < packed_size; size++) g_assert_false(barn_xz_unpack(packed, size, out, SIZE, SIZE));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/xz/round-trips", test_round_trips);
    g_test_add_func("/xz/flipped-bits", test_every_flipped_bit_is_noticed);
    return g_test_run();
}
