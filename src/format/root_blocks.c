/* root_blocks.c - packs and unpacks ROOT's compressed blocks. */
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

static const struct {
    const char *name;
    int usual_level;
    barn_codec_kind kind;
    uint8_t tag[3];
} packings[] = {
    [BARN_ROOT_ZLIB / 100] = {"zlib", 1, BARN_CODEC_ZLIB, {'Z', 'L', 8}},
    [BARN_ROOT_LZMA / 100] = {"lzma", 7, BARN_CODEC_XZ, {'X', 'Z', 0}},
    [BARN_ROOT_LZ4 / 100] = {"lz4", 4, BARN_CODEC_LZ4, {'L', '4', 1}},
    [BARN_ROOT_ZSTD / 100] = {"zstd", 1, BARN_CODEC_ZSTD, {'Z', 'S', 1}},
};

bool barn_root_compression_parse(const char *text, int *compression, barn_error *err) {
    *compression = 0;
    if (text && g_ascii_strcasecmp(text, "none") == 0) return true;
    g_auto(GStrv) parts = g_strsplit(text ? text : "zstd", ":", 2);
    for (size_t i = 0; parts[0] && i < G_N_ELEMENTS(packings); i++) {
        if (!packings[i].name || g_ascii_strcasecmp(parts[0], packings[i].name) != 0) continue;
        guint64 level = packings[i].usual_level;
        if (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 1, 9, &level, NULL)) break;
        *compression = (int)(100 * i + level);
        return true;
    }
    return barn_fail(err, BARN_ERROR_USAGE,
                     "'%s' is no compression of ROOT's; write none, zstd, lz4, zlib or lzma, with a level from 1 to 9 "
                     "if you like, as in zstd:5",
                     text);
}

static bool pack_block(barn_codec *codec, int compression, const void *in, size_t size, barn_buffer *out,
                       barn_error *err) {
    barn_codec_kind kind = packings[compression / 100].kind;
    /* ROOT spreads its nine levels over zstd's twenty. */
    int level = compression % 100 * (kind == BARN_CODEC_ZSTD ? 2 : 1);
    /* Below 5, libdeflate is hardly quicker, and packs rising integers far worse than zlib's first level does. */
    if (kind == BARN_CODEC_ZLIB) level = MAX(level, 5);
    size_t start = out->size, checksum_size = kind == BARN_CODEC_LZ4 ? LZ4_CHECKSUM_SIZE : 0;
    if (!barn_buffer_extend(out, HEADER_SIZE + checksum_size, 1, err) ||
        !barn_codec_compress(codec, kind, level, in, size, out, err))
        return false;
    uint8_t *header = (uint8_t *)out->data + start, *body = header + HEADER_SIZE;
    size_t packed = out->size - start - HEADER_SIZE;
    memcpy(header, packings[compression / 100].tag, 3);
    memcpy(header + 3, (uint8_t[]){packed, packed >> 8, packed >> 16, size, size >> 8, size >> 16}, 6);
    if (checksum_size)
        XXH64_canonicalFromHash((XXH64_canonical_t *)body, XXH64(body + checksum_size, packed - checksum_size, 0));
    return true;
}

bool barn_root_blocks_pack(barn_codec *codec, int compression, const void *in, size_t size, barn_buffer *out,
                           barn_error *err) {
    enum { BLOCK_SIZE = 15 << 20 }; /* so that a block which grows still has a size of three bytes */
    for (size_t done = 0; done < size; done += BLOCK_SIZE)
        if (!pack_block(codec, compression, (const uint8_t *)in + done, MIN(BLOCK_SIZE, size - done), out, err))
            return false;
    return true;
}
