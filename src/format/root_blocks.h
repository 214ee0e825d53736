/* root_blocks.h - ROOT's framing of compressed data, which keys, baskets and RNTuple pages share.
 *
 * A record is a run of blocks of at most 16 MB, each behind nine bytes:
 *   2 algorithm (ZL, CS, XZ, L4, ZS) | 1 method | 3 packed size | 3 unpacked size      sizes are little-endian
 * An L4 block starts with the big-endian XXH64 of the rest. */
#ifndef BARN_FORMAT_ROOT_BLOCKS_H
#define BARN_FORMAT_ROOT_BLOCKS_H

#include "io/codec.h"

/* Appends the `out_size` bytes that the blocks hold to `out`, which grows only as blocks prove sound. */
bool barn_root_blocks_unpack(barn_codec *codec, const uint8_t *in, size_t in_size, size_t out_size, barn_buffer *out,
                             barn_error *err);
/* Likewise, but may stop once it has `needed` bytes, where that leaves no checksum of them unchecked. */
bool barn_root_blocks_unpack_start(barn_codec *codec, const uint8_t *in, size_t in_size, size_t out_size, size_t needed,
                                   barn_buffer *out, barn_error *err);

/* Whether the record is one block of LZMA, which is slow enough to be worth the next function. */
bool barn_root_blocks_are_one_xz(const uint8_t *in, size_t in_size, size_t out_size);
/* For such a block, barn_codec_decompress_front. */
bool barn_root_blocks_unpack_front(barn_codec *codec, const uint8_t *in, uint8_t *out, size_t front);

/* A choice of compression is ROOT's number for it: 100 times the algorithm, plus a level from 1 to 9; or 0 for none. */
enum { BARN_ROOT_ZLIB = 100, BARN_ROOT_LZMA = 200, BARN_ROOT_LZ4 = 400, BARN_ROOT_ZSTD = 500 };

/* From NAME or NAME:LEVEL; NULL gives the default. */
bool barn_root_compression_parse(const char *text, int *compression, barn_error *err);
/* Appends the blocks of these bytes to `out`. `compression` is not 0. */
bool barn_root_blocks_pack(barn_codec *codec, int compression, const void *in, size_t size, barn_buffer *out,
                           barn_error *err);

#endif
