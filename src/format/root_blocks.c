/* root_blocks.c - unpacks ROOT's compressed blocks. */
#include "format/root_blocks.h"
#include <xxhash.h>

enum { HEADER_SIZE = 9, LZ4_CHECKSUM_SIZE = 8 };

static size_t size_at(const uint8_t *p) { return (size_t)p[0] | (size_t)p[1] << 8 | (size_t)p[2] << 16; }

static bool unpack_block(barn_codec *codec, const uint8_t *header, size_t size, void *out, size_t out_size,
                         barn_error *err) {
    static const struct {
        char tag[3];
        barn_codec_kind kind;
    } algorithms[] = {
        {"ZL", BARN_CODEC_ZLIB}, {"L4", BARN_CODEC_LZ4}, {"XZ", BARN_CODEC_XZ}, {"CS", BARN_CODEC_DEFLATE}};
    const uint8_t *in = header + HEADER_SIZE;
    for (size_t i = 0; i < G_N_ELEMENTS(algorithms); i++) {
        if (memcmp(header, algorithms[i].tag, 2) != 0) continue;
        if (algorithms[i].kind == BARN_CODEC_LZ4) {
            if (size < LZ4_CHECKSUM_SIZE || XXH64_hashFromCanonical((const XXH64_canonical_t *)in) !=
                                                XXH64(in + LZ4_CHECKSUM_SIZE, size - LZ4_CHECKSUM_SIZE, 0))
                return barn_fail(err, BARN_ERROR_FORMAT, "damaged LZ4 data: the checksum does not match");
            in += LZ4_CHECKSUM_SIZE;
            size -= LZ4_CHECKSUM_SIZE;
        }
        return barn_codec_decompress(codec, algorithms[i].kind, in, size, out, out_size, err);
    }
    return barn_fail(err, BARN_ERROR_FORMAT, "damaged data: %02x %02x names no compression algorithm", header[0],
                     header[1]);
}

bool barn_root_blocks_unpack_start(barn_codec *codec, const uint8_t *in, size_t in_size, size_t out_size, size_t needed,
                                   barn_buffer *out, barn_error *err) {
    for (size_t done = 0; done < needed;) {
        if (in_size < HEADER_SIZE || size_at(in + 3) > in_size - HEADER_SIZE || size_at(in + 6) > out_size - done)
            return barn_fail(err, BARN_ERROR_FORMAT, "damaged data: the sizes of the compressed blocks do not add up");
        size_t packed = size_at(in + 3), claimed = size_at(in + 6), unpacked = claimed;
        void *end = barn_buffer_extend(out, claimed, 1, err);
        if (!end) return false;
        if (!(memcmp(in, "ZS", 2) == 0
                  ? barn_codec_decompress_start(codec, in + HEADER_SIZE, packed, end, &unpacked, needed - done, err)
                  : unpack_block(codec, in, packed, end, claimed, err)))
            return false;
        out->size -= claimed - unpacked;
        in += HEADER_SIZE + packed;
        in_size -= HEADER_SIZE + packed;
        done += unpacked;
    }
    return true;
}

bool barn_root_blocks_unpack(barn_codec *codec, const uint8_t *in, size_t in_size, size_t out_size, barn_buffer *out,
                             barn_error *err) {
    return barn_root_blocks_unpack_start(codec, in, in_size, out_size, out_size, out, err);
}

bool barn_root_blocks_are_one_xz(const uint8_t *in, size_t in_size, size_t out_size) {
    return in_size >= HEADER_SIZE && memcmp(in, "XZ", 2) == 0 && size_at(in + 3) <= in_size - HEADER_SIZE &&
           size_at(in + 6) == out_size;
}

bool barn_root_blocks_unpack_front(barn_codec *codec, const uint8_t *in, uint8_t *out, size_t front) {
    return barn_codec_decompress_front(codec, in + HEADER_SIZE, size_at(in + 3), out, size_at(in + 6), front);
}
