/* codec.c - whole blocks into and out of the compression libraries. */
#include "io/codec.h"
#include "io/xz.h"
#include <errno.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lz4hc.h>
#include <lzma.h>
#define ZSTD_STATIC_LINKING_ONLY /* for unpacking block by block, which the shared library offers too */
#include <zstd.h>

enum { XZ_MEMORY_LIMIT = 256 << 20 }; /* the strongest preset needs 65 MB */

static bool inflate_block(barn_codec *codec, bool framed, const void *in, size_t in_size, void *out, size_t out_size) {
    if (!codec->inflater) codec->inflater = libdeflate_alloc_decompressor();
    return codec->inflater && (framed ? libdeflate_zlib_decompress : libdeflate_deflate_decompress)(
                                  codec->inflater, in, in_size, out, out_size, NULL) == LIBDEFLATE_SUCCESS;
}

static void free_zstd_reader(void *reader) { ZSTD_freeDCtx(reader); }

/* One for each thread, or NULL. Making one asks the CPU for its features, which is slow in a virtual machine. */
static ZSTD_DCtx *zstd_reader(void) {
    static GPrivate own = G_PRIVATE_INIT(free_zstd_reader);
    if (!g_private_get(&own)) g_private_set(&own, ZSTD_createDCtx());
    return g_private_get(&own);
}

static bool unpack_zstd(const void *in, size_t in_size, void *out, size_t out_size) {
    ZSTD_DCtx *reader = zstd_reader();
    return reader && ZSTD_decompressDCtx(reader, out, out_size, in, in_size) == out_size;
}

static bool unpack_lz4(const void *in, size_t in_size, void *out, size_t out_size) {
    return in_size <= INT_MAX && out_size <= INT_MAX &&
           LZ4_decompress_safe(in, out, (int)in_size, (int)out_size) == (int)out_size;
}

static bool unpack_xz(barn_codec *codec, const void *in, size_t in_size, void *out, size_t out_size) {
    if (barn_xz_unpack(in, in_size, out, out_size, out_size)) return true;
    /* liblzma reads the other forms of xz, and has the last word on damage. */
    if (!codec->xz_reader) codec->xz_reader = g_new0(lzma_stream, 1);
    lzma_stream *xz = codec->xz_reader;
    if (lzma_stream_decoder(xz, XZ_MEMORY_LIMIT, 0) != LZMA_OK) return false;
    xz->next_in = in;
    xz->avail_in = in_size;
    xz->next_out = out;
    xz->avail_out = out_size;
    return lzma_code(xz, LZMA_FINISH) == LZMA_STREAM_END && xz->avail_out == 0;
}

static void account(barn_codec *codec, barn_codec_kind kind, uint64_t start, size_t bytes) {
    if (!codec->cost) return;
    codec->cost->decompress_ns += barn_now_ns() - start;
    codec->cost->decompressed_bytes += bytes;
    if (kind != BARN_CODEC_ZSTD && kind != BARN_CODEC_LZ4) codec->cost->slow_bytes += bytes;
}

bool barn_codec_decompress(barn_codec *codec, barn_codec_kind kind, const void *in, size_t in_size, void *out,
                           size_t out_size, barn_error *err) {
    static const char *const names[] = {"zlib", "deflate", "zstd", "LZ4", "LZMA"};
    uint64_t start = barn_now_ns();
    bool ok = false;
    errno = 0; /* the libraries have no common way to tell a lack of memory from damage */
    switch (kind) {
    case BARN_CODEC_ZLIB:
    case BARN_CODEC_DEFLATE: ok = inflate_block(codec, kind == BARN_CODEC_ZLIB, in, in_size, out, out_size); break;
    case BARN_CODEC_ZSTD: ok = unpack_zstd(in, in_size, out, out_size); break;
    case BARN_CODEC_LZ4: ok = unpack_lz4(in, in_size, out, out_size); break;
    case BARN_CODEC_XZ: ok = unpack_xz(codec, in, in_size, out, out_size); break;
    }
    account(codec, kind, start, out_size);
    if (!ok && errno == ENOMEM) return barn_fail(err, BARN_ERROR_LIMIT, "out of memory for %s", names[kind]);
    return ok || barn_fail(err, BARN_ERROR_FORMAT, "damaged %s data: %zu bytes do not unpack to the %zu expected",
                           names[kind], in_size, out_size);
}

/* Returns how many bytes it unpacked; fewer than `needed` if the frame is damaged. */
static size_t unpack_zstd_blocks(ZSTD_DCtx *reader, const uint8_t *in, size_t in_size, uint8_t *out, size_t out_size,
                                 size_t needed) {
    size_t done = 0;
    ZSTD_decompressBegin(reader);
    for (size_t step; done < needed && (step = ZSTD_nextSrcSizeToDecompress(reader)) && step <= in_size;) {
        size_t size = ZSTD_decompressContinue(reader, out + done, out_size - done, in, step);
        if (ZSTD_isError(size)) break;
        done += size;
        in += step;
        in_size -= step;
    }
    return done;
}

bool barn_codec_decompress_start(barn_codec *codec, const void *in, size_t in_size, void *out, size_t *out_size,
                                 size_t needed, barn_error *err) {
    ZSTD_frameHeader header;
    ZSTD_DCtx *reader = zstd_reader();
    bool as_built = ZSTD_versionNumber() / 100 == ZSTD_VERSION_NUMBER / 100; /* these calls may change in a new minor */
    if (reader && as_built && MAX(needed, ZSTD_BLOCKSIZE_MAX) < *out_size &&
        ZSTD_getFrameHeader(&header, in, in_size) == 0 && !header.checksumFlag &&
        header.frameContentSize == *out_size) {
        uint64_t start = barn_now_ns();
        size_t done = unpack_zstd_blocks(reader, in, in_size, out, *out_size, needed);
        account(codec, BARN_CODEC_ZSTD, start, done);
        if (done >= needed) {
            *out_size = done;
            return true;
        }
    }
    return barn_codec_decompress(codec, BARN_CODEC_ZSTD, in, in_size, out, *out_size, err);
}

bool barn_codec_decompress_front(barn_codec *codec, const void *in, size_t in_size, void *out, size_t out_size,
                                 size_t front) {
    uint64_t start = barn_now_ns();
    bool ok = barn_xz_unpack(in, in_size, out, out_size, front);
    account(codec, BARN_CODEC_XZ, start, front);
    return ok;
}

/* These return the packed size, or 0. */
static size_t pack_zlib(barn_codec *codec, int level, const void *in, size_t in_size, void *out, size_t room) {
    if (!codec->deflater || codec->deflater_level != level) {
        libdeflate_free_compressor(codec->deflater);
        codec->deflater = libdeflate_alloc_compressor(level);
        codec->deflater_level = level;
    }
    return codec->deflater ? libdeflate_zlib_compress(codec->deflater, in, in_size, out, room) : 0;
}

static size_t pack_zstd(barn_codec *codec, int level, const void *in, size_t in_size, void *out, size_t room) {
    if (!codec->zstd_writer) codec->zstd_writer = ZSTD_createCCtx();
    if (!codec->zstd_writer) return 0;
    ZSTD_CCtx_setParameter(codec->zstd_writer, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(codec->zstd_writer, ZSTD_c_checksumFlag, 1);
    size_t size = ZSTD_compress2(codec->zstd_writer, out, room, in, in_size);
    return ZSTD_isError(size) ? 0 : size;
}

static size_t pack_lz4(G_GNUC_UNUSED barn_codec *codec, int level, const void *in, size_t in_size, void *out,
                       size_t room) {
    if (room > INT_MAX) return 0;
    if (level < 4) return LZ4_compress_default(in, out, (int)in_size, (int)room);
    return LZ4_compress_HC(in, out, (int)in_size, (int)room, level);
}

/* A dictionary that is larger than the block would only cost memory, and the time to clear it. */
static size_t pack_xz(G_GNUC_UNUSED barn_codec *codec, int level, const void *in, size_t in_size, void *out,
                      size_t room) {
    lzma_options_lzma options;
    if (lzma_lzma_preset(&options, level)) return 0;
    options.dict_size = CLAMP(in_size, LZMA_DICT_SIZE_MIN, options.dict_size);
    lzma_filter filters[] = {{LZMA_FILTER_LZMA2, &options}, {LZMA_VLI_UNKNOWN, NULL}};
    size_t size = 0;
    lzma_ret status = lzma_stream_buffer_encode(filters, LZMA_CHECK_CRC32, NULL, in, in_size, out, &size, room);
    return status == LZMA_OK ? size : 0;
}

static size_t packed_bound(barn_codec_kind kind, size_t size) {
    switch (kind) {
    case BARN_CODEC_ZLIB: return libdeflate_zlib_compress_bound(NULL, size);
    case BARN_CODEC_ZSTD: return ZSTD_compressBound(size);
    case BARN_CODEC_LZ4: return LZ4_COMPRESSBOUND(size);
    default: return lzma_stream_buffer_bound(size);
    }
}

bool barn_codec_compress(barn_codec *codec, barn_codec_kind kind, int level, const void *in, size_t in_size,
                         barn_buffer *out, barn_error *err) {
    static size_t (*const packers[])(barn_codec *, int, const void *, size_t, void *,
                                     size_t) = {[BARN_CODEC_ZLIB] = pack_zlib,
                                                [BARN_CODEC_ZSTD] = pack_zstd,
                                                [BARN_CODEC_LZ4] = pack_lz4,
                                                [BARN_CODEC_XZ] = pack_xz};
    g_assert(kind != BARN_CODEC_DEFLATE);
    size_t room = packed_bound(kind, in_size);
    void *end = barn_buffer_extend(out, room, 1, err);
    if (!end) return false;
    size_t size = packers[kind](codec, level, in, in_size, end, room);
    out->size -= room - size;
    return size > 0 || barn_fail(err, BARN_ERROR_LIMIT, "out of memory to compress %zu bytes", in_size);
}

void barn_codec_clear(barn_codec *codec) {
    libdeflate_free_decompressor(codec->inflater);
    libdeflate_free_compressor(codec->deflater);
    ZSTD_freeCCtx(codec->zstd_writer);
    if (codec->xz_reader) lzma_end(codec->xz_reader);
    g_free(codec->xz_reader);
    *codec = (barn_codec){0};
}
