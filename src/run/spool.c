/* spool.c - see spool.h. */
#include "run/spool.h"
#include "io/local.h"
#include <xxhash.h>

bool barn_spool_write(barn_output *spool, const barn_buffer *packet, barn_codec *codec, barn_error *err) {
    g_auto(barn_buffer) stored = {0};
    if (!barn_codec_compress(codec, BARN_CODEC_ZSTD, 1, packet->data, packet->size, &stored, err)) return false;
    barn_spool_head head = {packet->size, stored.size, XXH3_64bits(stored.data, stored.size)};
    return barn_output_write(spool, &head, sizeof head, err) && barn_output_write(spool, stored.data, stored.size, err);
}

static bool refuse(barn_error *err) { return barn_fail(err, BARN_ERROR_FORMAT, "the rows are damaged"); }

static bool read_at(int fd, void *out, size_t size, uint64_t *offset, barn_error *err) {
    ssize_t got = barn_fd_read(fd, out, size, (int64_t)*offset);
    if (got < 0) return barn_fail_errno(err, "cannot read the rows");
    *offset += size;
    return (size_t)got == size || refuse(err);
}

bool barn_spool_read(int fd, uint64_t size, uint64_t *offset, barn_spool_head *head, barn_buffer *stored,
                     barn_error *err) {
    if (!read_at(fd, head, sizeof *head, offset, err)) return false;
    if (*offset > size || head->stored_size > size - *offset) return refuse(err);
    return barn_buffer_resize(stored, head->stored_size, 1, err) &&
           read_at(fd, stored->data, stored->size, offset, err);
}

bool barn_spool_unpack(const barn_spool_head *head, const barn_buffer *stored, barn_buffer *packet, barn_error *err) {
    enum { BEST_RATIO = 1 << 15 }; /* zstd's: a block of 128 kB in four bytes */
    if (XXH3_64bits(stored->data, stored->size) != head->checksum || head->size / BEST_RATIO > stored->size)
        return refuse(err);
    g_auto(barn_codec) codec = {0};
    return barn_buffer_resize(packet, head->size, 1, err) &&
           barn_codec_decompress(&codec, BARN_CODEC_ZSTD, stored->data, stored->size, packet->data, packet->size,
                                 err) &&
           (barn_packet_is_sound(packet->data, packet->size) || refuse(err));
}
