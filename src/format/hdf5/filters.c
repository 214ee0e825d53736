/* filters.c - deflate, zstd, shuffle and fletcher32. */
#include "format/hdf5/filters.h"
#include "format/hdf5/parse.h"

enum { FLETCHER_SIZE = 4, FLETCHER_MODULUS = 65535, BEST_DEFLATE_RATIO = 1032, BEST_ZSTD_RATIO = 1 << 16 };

/* With a constant item size the compiler turns these two into vector interleaves. */
static inline void to_planes(const uint8_t *restrict in, size_t count, size_t item_size, uint8_t *restrict out) {
    for (size_t i = 0; i < count; i++)
        for (size_t b = 0; b < item_size; b++) out[b * count + i] = in[i * item_size + b];
}

static inline void from_planes(const uint8_t *restrict in, size_t count, size_t item_size, uint8_t *restrict out) {
    for (size_t i = 0; i < count; i++)
        for (size_t b = 0; b < item_size; b++) out[i * item_size + b] = in[b * count + i];
}

void h5_shuffle(const uint8_t *restrict in, size_t count, size_t item_size, uint8_t *restrict out) {
    switch (item_size) {
    case 4: to_planes(in, count, 4, out); break;
    case 8: to_planes(in, count, 8, out); break;
    default: to_planes(in, count, item_size, out);
    }
}

static void unshuffle(const uint8_t *restrict in, size_t size, size_t item_size, uint8_t *restrict out) {
    size_t count = size / item_size;
    switch (item_size) {
    case 2: from_planes(in, count, 2, out); break;
    case 4: from_planes(in, count, 4, out); break;
    case 8: from_planes(in, count, 8, out); break;
    default: from_planes(in, count, item_size, out);
    }
    memcpy(out + count * item_size, in + count * item_size, size % item_size);
}

/* Two running sums of big-endian words; `size` counts the checksum that follows them. */
static bool fletcher_holds(const uint8_t *bytes, size_t size) {
    enum { RUN = 1 << 20 }; /* bytes before the sums could overflow */
    if (size < FLETCHER_SIZE) return false;
    size -= FLETCHER_SIZE;
    uint64_t low = 0, high = 0;
    for (size_t i = 0; i < size; low %= FLETCHER_MODULUS, high %= FLETCHER_MODULUS) {
        for (size_t end = MIN(size, i + RUN); i < end; i += 2) {
            low += (uint64_t)bytes[i] << 8 | (i + 1 < size ? bytes[i + 1] : 0);
            high += low;
        }
    }
    barn_cursor stated = barn_cursor_over(bytes + size, FLETCHER_SIZE);
    return barn_cursor_le(&stated, 2) % FLETCHER_MODULUS == low &&
           barn_cursor_le(&stated, 2) % FLETCHER_MODULUS == high;
}

static bool applies(const h5_chunk *chunk, int filter) { return !(chunk->skipped_filters >> filter & 1); }

static bool decompress(const h5_dataset *dataset, const h5_chunk *chunk, int filter, const uint8_t *in, size_t in_size,
                       barn_codec *codec, barn_buffer *out, barn_error *err) {
    size_t size = dataset->chunk_size;
    for (int i = 0; i < filter; i++)
        if (dataset->filters[i] == H5_FILTER_FLETCHER32 && applies(chunk, i)) size += FLETCHER_SIZE;
    bool zstd = dataset->filters[filter] == H5_FILTER_ZSTD;
    if (size / (zstd ? BEST_ZSTD_RATIO : BEST_DEFLATE_RATIO) > in_size) return h5_damaged(err, "chunk size");
    return barn_buffer_resize(out, size, 1, err) &&
           barn_codec_decompress(codec, zstd ? BARN_CODEC_ZSTD : BARN_CODEC_ZLIB, in, in_size, out->data, size, err);
}

bool h5_unfilter(const h5_dataset *dataset, const h5_chunk *chunk, const uint8_t *stored, barn_codec *codec,
                 barn_buffer *scratch, barn_buffer *out, barn_error *err) {
    int copies = 0; /* still to be made; the last goes to `out` */
    for (int i = 0; i < dataset->filter_count; i++)
        copies += applies(chunk, i) && dataset->filters[i] != H5_FILTER_FLETCHER32;
    const uint8_t *bytes = stored;
    size_t size = chunk->size;
    out->size = scratch->size = 0;
    for (int i = dataset->filter_count - 1; i >= 0; i--) {
        if (!applies(chunk, i)) continue;
        if (dataset->filters[i] == H5_FILTER_FLETCHER32) {
            if (!fletcher_holds(bytes, size)) return h5_damaged(err, "data: the fletcher32 checksum does not match");
            size -= FLETCHER_SIZE;
            continue;
        }
        barn_buffer *next = --copies ? scratch : out;
        if (dataset->filters[i] == H5_FILTER_SHUFFLE) {
            if (dataset->shuffle_size == 0) return h5_damaged(err, "shuffle filter");
            if (!barn_buffer_resize(next, size, 1, err)) return false;
            unshuffle(bytes, size, dataset->shuffle_size, next->data);
        } else if (!decompress(dataset, chunk, i, bytes, size, codec, next, err)) {
            return false;
        }
        bytes = next->data;
        size = next->size;
    }
    if (size != dataset->chunk_size) return h5_damaged(err, "chunk size");
    return bytes != stored || barn_buffer_append(out, stored, size, err);
}
