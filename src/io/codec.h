/* codec.h - whole blocks into and out of the compression libraries.
 * A barn_codec holds one thread's contexts, each made on first use. A zeroed one is ready. */
#ifndef BARN_IO_CODEC_H
#define BARN_IO_CODEC_H

#include "base/buffer.h"
#include <barn/source.h>
#include <internal/source.h>

typedef enum {
    BARN_CODEC_ZLIB,
    BARN_CODEC_DEFLATE, /* without zlib's header and checksum */
    BARN_CODEC_ZSTD,
    BARN_CODEC_LZ4, /* a bare block */
    BARN_CODEC_XZ,
} barn_codec_kind;

typedef struct {
    barn_read_cost *cost; /* where decompression is accounted, or NULL */
    void *inflater, *deflater, *zstd_writer, *xz_reader;
    int deflater_level;
} barn_codec;

/* The block must unpack to exactly `out_size` bytes. */
BARN_INTERNAL bool barn_codec_decompress(barn_codec *codec, barn_codec_kind kind, const void *in, size_t in_size,
                                         void *out, size_t out_size, barn_error *err);
/* Unpacks at least the first `needed` of a zstd frame's `*out_size` bytes, and sets `*out_size` to how many it did.
 * A frame that has a checksum is unpacked whole. */
BARN_INTERNAL bool barn_codec_decompress_start(barn_codec *codec, const void *in, size_t in_size, void *out,
                                               size_t *out_size, size_t needed, barn_error *err);
/* For xz whose bytes after the first `front` are known, and already in `out`: unpacks only the front, and checks the
 * checksum of the whole. False tells nothing about damage; the block must then be unpacked in the ordinary way. */
bool barn_codec_decompress_front(barn_codec *codec, const void *in, size_t in_size, void *out, size_t out_size,
                                 size_t front);
/* Appends the packed block to `out`. Not for BARN_CODEC_DEFLATE. */
BARN_INTERNAL bool barn_codec_compress(barn_codec *codec, barn_codec_kind kind, int level, const void *in,
                                       size_t in_size, barn_buffer *out, barn_error *err);
BARN_INTERNAL void barn_codec_clear(barn_codec *codec);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(barn_codec, barn_codec_clear)

#endif
