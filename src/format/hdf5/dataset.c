/* dataset.c - the messages that say what shape a dataset has and how it is stored. */
#include "format/hdf5/parse.h"

enum { MAX_ELEMENT_BITS = 48 };

bool h5_parse_shape(const h5_container *file, barn_cursor *in, h5_shape *shape) {
    enum { HAS_LIMITS = 1, NULL_SPACE = 2 };
    unsigned version = barn_cursor_le(in, 1), rank = barn_cursor_le(in, 1), flags = barn_cursor_le(in, 1);
    bool null = barn_cursor_le(in, version == 1 ? 5 : 1) == NULL_SPACE;
    if (rank > H5_MAX_RANK) return false;
    *shape = (h5_shape){.rank = (int)rank, .count = !null};
    for (unsigned i = 0; i < rank; i++) shape->extent[i] = h5_length(file, in);
    for (unsigned i = 0; i < rank; i++) {
        shape->limit[i] = flags & HAS_LIMITS ? h5_optional(in, file->length_size) : shape->extent[i];
        if (shape->extent[i] > shape->limit[i] || shape->extent[i] >> MAX_ELEMENT_BITS ||
            __builtin_mul_overflow(shape->count, shape->extent[i], &shape->count))
            return false;
    }
    return !in->failed && !(shape->count >> MAX_ELEMENT_BITS);
}

bool h5_parse_filters(barn_cursor *in, h5_dataset *dataset) {
    enum { FIRST_NAMED_ID = 256 };
    bool old = barn_cursor_le(in, 1) == 1;
    dataset->filter_count = (int)barn_cursor_le(in, 1);
    if (dataset->filter_count > H5_MAX_FILTERS) return false;
    barn_cursor_bytes(in, old ? 6 : 0);
    int compressors = 0, shuffles = 0;
    for (int i = 0; i < dataset->filter_count; i++) {
        unsigned id = dataset->filters[i] = barn_cursor_le(in, 2);
        size_t name_size = old || id >= FIRST_NAMED_ID ? barn_cursor_le(in, 2) : 0;
        barn_cursor_bytes(in, 2);
        size_t count = barn_cursor_le(in, 2);
        barn_cursor_bytes(in, name_size);
        barn_cursor values = barn_cursor_part(in, 4 * (old ? count + count % 2 : count));
        if (id == H5_FILTER_SHUFFLE) {
            dataset->shuffle_size = barn_cursor_le(&values, 4);
            shuffles++;
        } else if (id == H5_FILTER_DEFLATE || id == H5_FILTER_ZSTD) {
            compressors++;
        } else if (id != H5_FILTER_FLETCHER32) {
            dataset->needs_library = true;
        }
    }
    dataset->needs_library |= compressors > 1 || shuffles > 1;
    return !in->failed;
}

bool h5_parse_fill(h5_container *file, barn_cursor *in, h5_dataset *dataset) {
    enum { HAS_VALUE = 0x20 };
    bool defined = barn_cursor_le(in, 1) < 3 ? barn_cursor_le(in, 3) >> 16 : barn_cursor_le(in, 1) & HAS_VALUE;
    size_t size = defined ? barn_cursor_le(in, 4) : 0;
    const uint8_t *value = size == dataset->type->size ? barn_cursor_bytes(in, size) : NULL;
    if (value) dataset->fill = barn_arena_copy(&file->arena, value, size);
    return !in->failed;
}

/* Reads a chunk's extents, which end with the size of an element. */
static bool parse_chunk_shape(barn_cursor *in, int count, size_t field_size, h5_dataset *dataset) {
    if (count < 2 || count != dataset->shape.rank + 1) return false;
    dataset->chunk_size = dataset->type->size;
    dataset->chunks_in_slab = 1;
    for (int i = 0; i < dataset->shape.rank; i++) {
        uint64_t extent = dataset->chunk_extent[i] = barn_cursor_le(in, field_size);
        if (!extent || extent > UINT32_MAX || dataset->chunk_size > UINT32_MAX) return false;
        dataset->chunk_size *= extent;
        dataset->grid[i] = (dataset->shape.extent[i] + extent - 1) / extent;
        if (i > 0) dataset->chunks_in_slab *= dataset->grid[i];
    }
    uint64_t slab_size = MIN(dataset->chunk_extent[0], dataset->shape.extent[0]) * dataset->row_size;
    if (dataset->chunk_size > H5_MAX_BLOCK || slab_size > H5_MAX_BLOCK)
        dataset->unreadable = "its chunks are larger than the limit of 1 GiB";
    return barn_cursor_le(in, field_size) == dataset->type->size;
}

static bool parse_indexed_layout(const h5_container *file, barn_cursor *in, h5_dataset *dataset) {
    enum { EDGES_UNFILTERED = 1, SINGLE_FILTERED = 2 };
    static const uint8_t parameter_bytes[] = {
        [H5_INDEX_FIXED_ARRAY] = 1, [H5_INDEX_EXTENSIBLE_ARRAY] = 5, [H5_INDEX_BTREE2] = 6};
    unsigned flags = barn_cursor_le(in, 1), count = barn_cursor_le(in, 1), field_size = barn_cursor_le(in, 1);
    if (!parse_chunk_shape(in, (int)count, field_size, dataset)) return false;
    unsigned kind = barn_cursor_le(in, 1);
    if (kind < H5_INDEX_SINGLE || kind > H5_INDEX_BTREE2) return false;
    dataset->index_kind = kind;
    dataset->edges_unfiltered = flags & EDGES_UNFILTERED;
    dataset->single.size = dataset->chunk_size;
    if (kind == H5_INDEX_SINGLE && flags & SINGLE_FILTERED) {
        dataset->single.size = h5_length(file, in);
        dataset->single.skipped_filters = barn_cursor_le(in, 4);
    }
    barn_cursor_bytes(in, parameter_bytes[kind]);
    dataset->single.address = dataset->address = h5_address(file, in);
    return true;
}

static bool parse_compact(h5_container *file, barn_cursor *in, size_t field_size, h5_dataset *dataset) {
    uint64_t size = barn_cursor_le(in, field_size);
    const uint8_t *bytes = barn_cursor_bytes(in, size);
    if (!bytes || size / dataset->type->size < dataset->shape.count) return false;
    dataset->compact = memcpy(barn_arena_alloc(&file->arena, size + BARN_BUFFER_SLACK), bytes, size);
    return true;
}

static bool parse_early_layout(h5_container *file, barn_cursor *in, h5_dataset *dataset) {
    int count = (int)barn_cursor_le(in, 1);
    dataset->layout = barn_cursor_le(in, 6) & 255;
    if (dataset->layout != H5_COMPACT) dataset->address = h5_address(file, in);
    if (dataset->layout == H5_CHUNKED) return parse_chunk_shape(in, count, 4, dataset);
    barn_cursor_bytes(in, 4 * count);
    return dataset->layout == H5_CONTIGUOUS || (dataset->layout == H5_COMPACT && parse_compact(file, in, 4, dataset));
}

static bool parse_layout(h5_container *file, barn_cursor *in, h5_dataset *dataset) {
    enum { VIRTUAL = 3, NEWEST = 5 };
    unsigned version = barn_cursor_le(in, 1);
    if (version < 3) return parse_early_layout(file, in, dataset);
    unsigned layout = barn_cursor_le(in, 1);
    if (version > NEWEST || layout >= VIRTUAL) {
        dataset->unreadable = layout == VIRTUAL ? "it is a virtual dataset; h5repack -l CONTI makes it a real one"
                                                : "its layout is newer than barn knows";
        return true;
    }
    dataset->layout = layout;
    if (layout == H5_COMPACT) return parse_compact(file, in, 2, dataset);
    if (layout == H5_CONTIGUOUS) {
        dataset->address = h5_address(file, in);
        return h5_length(file, in) / dataset->type->size == dataset->shape.count;
    }
    if (version > 3) return parse_indexed_layout(file, in, dataset);
    int count = (int)barn_cursor_le(in, 1);
    dataset->address = h5_address(file, in);
    return parse_chunk_shape(in, count, 4, dataset);
}

bool h5_parse_layout(h5_container *file, barn_cursor *in, h5_dataset *dataset) {
    dataset->row_size = dataset->type->size;
    for (int i = 1; i < dataset->shape.rank; i++) {
        if (__builtin_mul_overflow(dataset->row_size, dataset->shape.extent[i], &dataset->row_size) ||
            dataset->row_size > H5_MAX_BLOCK) {
            dataset->unreadable = "its rows are larger than the limit of 1 GiB";
            dataset->row_size = 0;
        }
    }
    uint64_t size;
    if (__builtin_mul_overflow(dataset->shape.count, dataset->type->size, &size) || size > INT64_MAX) return false;
    if (!parse_layout(file, in, dataset) || in->failed) return false;
    return dataset->layout == H5_CHUNKED || dataset->filter_count == 0 || dataset->unreadable;
}
