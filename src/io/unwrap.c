/* unwrap.c - streams through gzip, zstd and xz files, which may be several files joined end to end. */
#include "io/unwrap.h"
#include "base/buffer.h"
#include <errno.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

enum { LOCAL_BLOCK = 256 << 10, REMOTE_BLOCK = 8 << 20, XZ_MEMORY_LIMIT = 1 << 30 };

typedef struct {
    uint8_t *next;
    size_t left;
} window;

struct barn_unwrapper {
    barn_stream *packed;
    const struct wrapping *wrapping;
    barn_buffer block;
    window in;
    bool drained;  /* `packed` has no more */
    bool complete; /* what has been consumed is a whole file */
    z_stream gzip;
    ZSTD_DCtx *zstd;
    lzma_stream xz;
};

static void advance(window *w, size_t size) {
    w->next += size;
    w->left -= size;
}

static bool step_gzip(barn_unwrapper *u, window *out) {
    enum { GZIP_FRAMING = 16 };
    z_stream *z = &u->gzip;
    if (!z->state && inflateInit2(z, MAX_WBITS + GZIP_FRAMING) != Z_OK) return false;
    if (u->complete) inflateReset(z);
    z->next_in = u->in.next;
    z->avail_in = (uInt)u->in.left;
    z->next_out = out->next;
    z->avail_out = (uInt)MIN(out->left, UINT_MAX);
    int status = inflate(z, Z_NO_FLUSH);
    advance(&u->in, (size_t)(z->next_in - u->in.next));
    advance(out, (size_t)(z->next_out - out->next));
    u->complete = status == Z_STREAM_END;
    return status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR;
}

static bool step_zstd(barn_unwrapper *u, window *out) {
    if (!u->zstd && !(u->zstd = ZSTD_createDCtx())) return false;
    ZSTD_inBuffer from = {u->in.next, u->in.left, 0};
    ZSTD_outBuffer to = {out->next, out->left, 0};
    size_t status = ZSTD_decompressStream(u->zstd, &to, &from);
    advance(&u->in, from.pos);
    advance(out, to.pos);
    u->complete = status == 0;
    return !ZSTD_isError(status);
}

static bool step_xz(barn_unwrapper *u, window *out) {
    lzma_stream *xz = &u->xz;
    if (!xz->internal && lzma_stream_decoder(xz, XZ_MEMORY_LIMIT, LZMA_CONCATENATED) != LZMA_OK) return false;
    xz->next_in = u->in.next;
    xz->avail_in = u->in.left;
    xz->next_out = out->next;
    xz->avail_out = out->left;
    lzma_ret status = lzma_code(xz, u->drained ? LZMA_FINISH : LZMA_RUN);
    advance(&u->in, u->in.left - xz->avail_in);
    advance(out, out->left - xz->avail_out);
    u->complete = status == LZMA_STREAM_END;
    return status == LZMA_OK || status == LZMA_STREAM_END || status == LZMA_BUF_ERROR;
}

static const struct wrapping {
    const char *name, *magic;
    /* Moves some bytes from u->in to `out`, and sets u->complete. Returns false on damage. */
    bool (*step)(barn_unwrapper *u, window *out);
} wrappings[] = {
    {"gzip", "\x1f\x8b\x08", step_gzip},
    {"zstd", "\x28\xb5\x2f\xfd", step_zstd},
    {"xz", "\3757zXZ", step_xz},
};

barn_unwrapper *barn_unwrapper_new(barn_stream *packed) {
    size_t size;
    const uint8_t *head = barn_stream_head(packed, &size);
    for (const struct wrapping *w = wrappings; w < wrappings + G_N_ELEMENTS(wrappings); w++) {
        if (size < strlen(w->magic) || memcmp(head, w->magic, strlen(w->magic)) != 0) continue;
        barn_unwrapper *u = g_new0(barn_unwrapper, 1);
        u->packed = packed;
        u->wrapping = w;
        return u;
    }
    return NULL;
}

static bool refill(barn_unwrapper *u, barn_read_cost *cost, barn_error *err) {
    size_t size = barn_stream_is_remote(u->packed) ? REMOTE_BLOCK : LOCAL_BLOCK;
    if (!barn_buffer_resize(&u->block, size, 1, err) ||
        !barn_stream_read(u->packed, u->block.data, size, &u->in.left, cost, err))
        return false;
    u->in.next = u->block.data;
    u->drained = u->in.left < size;
    return true;
}

bool barn_unwrapper_read(barn_unwrapper *u, void *out, size_t size, size_t *got, barn_read_cost *cost,
                         barn_error *err) {
    window to = {out, size};
    while (to.left > 0) {
        if (u->in.left == 0 && !u->drained && !refill(u, cost, err)) return false;
        bool starved = u->in.left == 0;
        if (starved && u->complete) break;
        size_t room = to.left;
        uint64_t start = barn_now_ns();
        errno = 0;
        if (!u->wrapping->step(u, &to))
            return errno == ENOMEM ? barn_fail(err, BARN_ERROR_LIMIT, "out of memory for %s", u->wrapping->name)
                                   : barn_fail(err, BARN_ERROR_FORMAT, "the %s data are damaged", u->wrapping->name);
        if (starved && to.left == room && !u->complete)
            return barn_fail(err, BARN_ERROR_FORMAT, "the %s data are cut short", u->wrapping->name);
        if (cost) {
            cost->decompress_ns += barn_now_ns() - start;
            cost->decompressed_bytes += room - to.left;
        }
    }
    *got = size - to.left;
    return true;
}

void barn_unwrapper_free(barn_unwrapper *u) {
    if (!u) return;
    barn_stream_close(u->packed);
    inflateEnd(&u->gzip);
    ZSTD_freeDCtx(u->zstd);
    lzma_end(&u->xz);
    barn_buffer_clear(&u->block);
    g_free(u);
}
