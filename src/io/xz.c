/* xz.c - see xz.h. liblzma reads the framing.
 *
 *   stream   header | block header | chunks | zeros up to a multiple of 4 | checksum | index | footer */
#include "io/xz.h"
#include "io/lzma2.h"
#include <libdeflate.h>
#include <lzma.h>

enum { INDEX_MEMORY_LIMIT = 1 << 20, LEAST_INDEX = 8, LEAST_CHECKSUM = 4 };

G_STATIC_ASSERT(LEAST_CHECKSUM + LEAST_INDEX + LZMA_STREAM_HEADER_SIZE >= BARN_LZMA2_SLACK);

/* The size of the only block without its padding, if it unpacks to `size` bytes; or else 0. */
static uint64_t read_index(const uint8_t *in, size_t in_size, size_t size) {
    lzma_index *index;
    uint64_t limit = INDEX_MEMORY_LIMIT;
    size_t used = 0;
    if (lzma_index_buffer_decode(&index, &limit, NULL, in, &used, in_size) != LZMA_OK) return 0;
    lzma_index_iter each;
    lzma_index_iter_init(&each, index);
    bool fits = used == in_size && lzma_index_block_count(index) == 1 && lzma_index_uncompressed_size(index) == size &&
                !lzma_index_iter_next(&each, LZMA_INDEX_ITER_BLOCK);
    lzma_index_end(index, NULL);
    return fits ? each.block.unpadded_size : 0;
}

/* Whether the block is LZMA2 with no other filter. */
static bool read_block_header(const uint8_t *in, lzma_block *block) {
    lzma_filter filters[LZMA_FILTERS_MAX + 1];
    block->filters = filters;
    bool sound = lzma_block_header_decode(block, NULL, in) == LZMA_OK;
    block->filters = NULL;
    if (!sound) return false;
    for (lzma_filter *filter = filters; filter->id != LZMA_VLI_UNKNOWN; filter++) free(filter->options);
    return filters[0].id == LZMA_FILTER_LZMA2 && filters[1].id == LZMA_VLI_UNKNOWN;
}

static bool has_checksum(const uint8_t *out, size_t size, lzma_check kind, const uint8_t *stored) {
    uint64_t sum = GUINT64_TO_LE(kind == LZMA_CHECK_CRC32 ? libdeflate_crc32(0, out, size) : lzma_crc64(out, size, 0));
    return memcmp(&sum, stored, lzma_check_size(kind)) == 0;
}

bool barn_xz_unpack(const uint8_t *in, size_t in_size, uint8_t *out, size_t size, size_t wanted) {
    const size_t edge = LZMA_STREAM_HEADER_SIZE; /* and the footer's */
    lzma_stream_flags header, footer;
    if (in_size < 2 * edge || lzma_stream_header_decode(&header, in) != LZMA_OK ||
        lzma_stream_footer_decode(&footer, in + in_size - edge) != LZMA_OK || header.check != footer.check ||
        (header.check != LZMA_CHECK_CRC32 && header.check != LZMA_CHECK_CRC64) ||
        footer.backward_size > in_size - 2 * edge)
        return false;
    const uint8_t *start = in + edge, *index = in + in_size - edge - footer.backward_size;
    uint64_t unpadded = read_index(index, footer.backward_size, size);
    lzma_block block = {.check = header.check, .header_size = lzma_block_header_size_decode(*start)};
    if ((unpadded + 3) / 4 * 4 != (size_t)(index - start) || block.header_size >= unpadded ||
        !read_block_header(start, &block) || lzma_block_compressed_size(&block, unpadded) != LZMA_OK ||
        (block.uncompressed_size != LZMA_VLI_UNKNOWN && block.uncompressed_size != size))
        return false;
    const uint8_t *chunks = start + block.header_size, *checksum = index - lzma_check_size(header.check);
    for (const uint8_t *padding = chunks + block.compressed_size; padding < checksum; padding++)
        if (*padding) return false;
    return barn_lzma2_decode(chunks, block.compressed_size, out, size, wanted) &&
           has_checksum(out, size, header.check, checksum);
}
