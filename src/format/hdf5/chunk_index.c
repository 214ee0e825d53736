/* chunk_index.c - turns each of the six kinds of chunk index into one sorted list of chunks. */
#include "format/hdf5/layout.h"
#include "format/hdf5/parse.h"
#include <stdlib.h>

/* Unwritten parts of a dataset read as its fill value. Past this many bytes of them, the extent is not believed. */
enum { MAX_UNWRITTEN = 256 << 20 };

typedef struct {
    h5_container *file;
    h5_dataset *dataset;
    barn_buffer chunks;
    /* For the arrays. */
    size_t entry_size;
    uint64_t page_entries;
    uint64_t next; /* the position of the next entry */
    int slowest_axis;
} lister;

static bool add_chunk(lister *l, const uint64_t *place, h5_chunk chunk, barn_error *err) {
    const h5_dataset *dataset = l->dataset;
    if (chunk.address == H5_NOWHERE) return true;
    bool on_edge = false;
    for (int i = 0; i < dataset->shape.rank; i++) {
        if (place[i] >= dataset->grid[i]) return true; /* left from before the dataset shrank */
        chunk.index = chunk.index * dataset->grid[i] + place[i];
        on_edge |= (place[i] + 1) * dataset->chunk_extent[i] > dataset->shape.extent[i];
    }
    if (on_edge && dataset->edges_unfiltered) chunk.skipped_filters = UINT32_MAX;
    if (chunk.address > INT64_MAX || (!dataset->filter_count && chunk.size != dataset->chunk_size))
        return h5_damaged(err, "chunk index");
    chunk.address += l->file->base;
    return barn_stream_check(l->file->stream, chunk.address, chunk.size, err) &&
           barn_buffer_append(&l->chunks, &chunk, sizeof chunk, err);
}

/* Arrays number the chunks of the largest shape that the dataset may take, with an unlimited axis as the slowest. */
static bool add_next_chunk(lister *l, h5_chunk chunk, barn_error *err) {
    const h5_dataset *dataset = l->dataset;
    uint64_t place[H5_MAX_RANK] = {0}, position = l->next++;
    for (int i = dataset->shape.rank - 1; i >= 0; i--) {
        if (i == l->slowest_axis) continue;
        uint64_t along = (dataset->shape.limit[i] - 1) / dataset->chunk_extent[i] + 1;
        place[i] = position % along;
        position /= along;
    }
    place[l->slowest_axis] = position;
    return add_chunk(l, place, chunk, err);
}

/* An address; for filtered chunks also a size, as wide as there is room for, and the skipped filters. */
static h5_chunk parse_entry(const lister *l, barn_cursor *entry) {
    h5_chunk chunk = {.address = h5_address(l->file, entry), .size = l->dataset->chunk_size};
    if (l->dataset->filter_count) {
        chunk.size = barn_cursor_le(entry, barn_cursor_left(entry) - 4);
        chunk.skipped_filters = barn_cursor_le(entry, 4);
    }
    return chunk;
}

static bool visit_btree1(void *context, barn_cursor *record, barn_error *err) {
    lister *l = context;
    h5_chunk chunk = {.size = barn_cursor_le(record, 4)};
    chunk.skipped_filters = barn_cursor_le(record, 4);
    uint64_t place[H5_MAX_RANK] = {0};
    for (int i = 0; i < l->dataset->shape.rank; i++) {
        uint64_t start = barn_cursor_le(record, 8);
        if (start % l->dataset->chunk_extent[i]) return h5_damaged(err, "chunk index");
        place[i] = start / l->dataset->chunk_extent[i];
    }
    barn_cursor_bytes(record, 8);
    chunk.address = h5_address(l->file, record);
    return add_chunk(l, place, chunk, err);
}

static bool visit_btree2(void *context, barn_cursor *record, barn_error *err) {
    lister *l = context;
    barn_cursor entry = barn_cursor_part(record, barn_cursor_left(record) - 8 * l->dataset->shape.rank);
    h5_chunk chunk = parse_entry(l, &entry);
    uint64_t place[H5_MAX_RANK] = {0};
    for (int i = 0; i < l->dataset->shape.rank; i++) place[i] = barn_cursor_le(record, 8);
    return entry.failed ? h5_damaged(err, "chunk index") : add_chunk(l, place, chunk, err);
}

static bool add_entries(lister *l, barn_cursor *in, uint64_t count, barn_error *err) {
    for (uint64_t i = 0; i < count; i++) {
        barn_cursor entry = barn_cursor_part(in, l->entry_size);
        h5_chunk chunk = parse_entry(l, &entry);
        if (entry.failed) return h5_damaged(err, "chunk index");
        if (!add_next_chunk(l, chunk, err)) return false;
    }
    return true;
}

/* The number of pages of a data block; 0 if it holds its entries itself. */
static uint64_t count_pages(const lister *l, uint64_t entries) {
    return entries > l->page_entries ? (entries - 1) / l->page_entries + 1 : 0;
}

/* Pages follow their block, each with a checksum. From `first_bit` on, `written` says which of them exist. */
static bool add_pages(lister *l, uint64_t address, uint64_t entries, const uint8_t *written, uint64_t first_bit,
                      barn_error *err) {
    g_auto(barn_buffer) storage = {0};
    for (uint64_t bit = first_bit; entries > 0; bit++) {
        uint64_t count = MIN(entries, l->page_entries);
        barn_cursor in;
        if (!(written[bit / 8] & 0x80 >> bit % 8))
            l->next += count;
        else if (!h5_load(l->file, address, count * l->entry_size, NULL, H5_CHECKSUMMED, &storage, &in, err) ||
                 !add_entries(l, &in, count, err))
            return false;
        address += count * l->entry_size + 4;
        entries -= count;
    }
    return true;
}

/* Every block of an array starts with a signature, a version, a client and the address of the header. */
static bool load_block(const lister *l, uint64_t address, const char *signature, uint64_t size, barn_buffer *storage,
                       barn_cursor *in, barn_error *err) {
    size_t head = 6 + l->file->address_size;
    return h5_load(l->file, address, head + size, signature, H5_CHECKSUMMED, storage, in, err) &&
           barn_cursor_bytes(in, head - 4);
}

static bool list_fixed_array(lister *l, barn_error *err) {
    h5_container *file = l->file;
    g_auto(barn_buffer) storage = {0};
    barn_cursor in;
    if (!h5_load(file, l->dataset->address, 8 + file->length_size + file->address_size, "FAHD", H5_CHECKSUMMED,
                 &storage, &in, err))
        return false;
    barn_cursor_bytes(&in, 2);
    l->entry_size = barn_cursor_le(&in, 1);
    l->page_entries = 1ULL << (barn_cursor_le(&in, 1) & 63);
    uint64_t count = h5_length(file, &in), address = h5_address(file, &in), pages = count_pages(l, count);
    if (count > UINT32_MAX) return h5_damaged(err, "chunk index");
    if (address == H5_NOWHERE) return true;
    if (!load_block(l, address, "FADB", pages ? (pages + 7) / 8 : count * l->entry_size, &storage, &in, err))
        return false;
    return pages ? add_pages(l, address + storage.size, count, barn_cursor_rest(&in), 0, err)
                 : add_entries(l, &in, count, err);
}

/* One level of an extensible array: `blocks` data blocks of `entries` entries, whose addresses are next in `in`. */
static bool add_data_blocks(lister *l, barn_cursor *in, uint64_t blocks, uint64_t entries, size_t offset_size,
                            const uint8_t *written, barn_error *err) {
    g_auto(barn_buffer) storage = {0};
    uint64_t pages = count_pages(l, entries);
    for (uint64_t i = 0; i < blocks; i++) {
        uint64_t address = h5_address(l->file, in);
        if (in->failed || (pages && !written)) return h5_damaged(err, "chunk index");
        if (address == H5_NOWHERE) {
            l->next += entries;
            continue;
        }
        barn_cursor block;
        if (!load_block(l, address, "EADB", offset_size + (pages ? 0 : entries * l->entry_size), &storage, &block, err))
            return false;
        barn_cursor_bytes(&block, offset_size);
        if (pages ? !add_pages(l, address + storage.size, entries, written, i * pages, err)
                  : !add_entries(l, &block, entries, err))
            return false;
    }
    return true;
}

static bool add_secondary_block(lister *l, uint64_t address, uint64_t blocks, uint64_t entries, size_t offset_size,
                                barn_error *err) {
    if (address == H5_NOWHERE) {
        l->next += blocks * entries;
        return true;
    }
    g_auto(barn_buffer) storage = {0};
    barn_cursor in;
    uint64_t bitmap_size = blocks * ((count_pages(l, entries) + 7) / 8);
    if (!load_block(l, address, "EASB", offset_size + bitmap_size + blocks * l->file->address_size, &storage, &in, err))
        return false;
    barn_cursor_bytes(&in, offset_size);
    const uint8_t *written = barn_cursor_bytes(&in, bitmap_size);
    return add_data_blocks(l, &in, blocks, entries, offset_size, written, err);
}

/* The index block holds the first entries, the data blocks of the first levels, and a secondary block for each later
 * level. From level to level, the size of the data blocks and their number double in turn. */
static bool list_extensible_array(lister *l, barn_error *err) {
    h5_container *file = l->file;
    g_auto(barn_buffer) storage = {0};
    barn_cursor in;
    if (!h5_load(file, l->dataset->address, 12 + 6 * file->length_size + file->address_size, "EAHD", H5_CHECKSUMMED,
                 &storage, &in, err))
        return false;
    barn_cursor_bytes(&in, 2);
    l->entry_size = barn_cursor_le(&in, 1);
    unsigned bits = barn_cursor_le(&in, 1), own_entries = barn_cursor_le(&in, 1),
             least_entries = barn_cursor_le(&in, 1);
    unsigned least_blocks = barn_cursor_le(&in, 1);
    l->page_entries = 1ULL << (barn_cursor_le(&in, 1) & 63);
    barn_cursor_bytes(&in, 6 * file->length_size);
    uint64_t address = h5_address(file, &in);
    unsigned levels = 1 + bits - h5_log2(least_entries), direct_levels = 2 * h5_log2(least_blocks);
    if (levels > 48 || levels < direct_levels || !least_blocks) return h5_damaged(err, "chunk index");
    if (address == H5_NOWHERE) return true;

    size_t pointers = 2 * (least_blocks - 1) + levels - direct_levels, offset_size = (bits + 7) / 8;
    bool ok = load_block(l, address, "EAIB", own_entries * l->entry_size + pointers * file->address_size, &storage, &in,
                         err) &&
              add_entries(l, &in, own_entries, err);
    for (unsigned level = 0; ok && level < levels; level++) {
        uint64_t blocks = 1ULL << level / 2, entries = (uint64_t)least_entries << (level + 1) / 2;
        ok = level < direct_levels ? add_data_blocks(l, &in, blocks, entries, offset_size, NULL, err)
                                   : add_secondary_block(l, h5_address(file, &in), blocks, entries, offset_size, err);
    }
    return ok;
}

/* All chunks exist, one after the other. */
static bool list_implicit(lister *l, barn_error *err) {
    const h5_dataset *dataset = l->dataset;
    uint64_t wanted = dataset->grid[0] * dataset->chunks_in_slab * sizeof(h5_chunk);
    for (h5_chunk chunk = {.address = dataset->address, .size = dataset->chunk_size}; l->chunks.size < wanted;
         chunk.address += chunk.size)
        if (!barn_stream_check(l->file->stream, chunk.address, chunk.size, err) || !add_next_chunk(l, chunk, err))
            return false;
    return true;
}

static bool list_chunks(lister *l, barn_error *err) {
    const h5_dataset *dataset = l->dataset;
    if (dataset->address == H5_NOWHERE || dataset->shape.count == 0) return true;
    for (int i = dataset->shape.rank - 1; i >= 0; i--)
        if (dataset->shape.limit[i] == H5_NOWHERE) l->slowest_axis = i;
    switch (dataset->index_kind) {
    case H5_INDEX_SINGLE: return add_next_chunk(l, dataset->single, err);
    case H5_INDEX_IMPLICIT: return list_implicit(l, err);
    case H5_INDEX_FIXED_ARRAY: return list_fixed_array(l, err);
    case H5_INDEX_EXTENSIBLE_ARRAY: return list_extensible_array(l, err);
    case H5_INDEX_BTREE2: return h5_walk_btree2(l->file, dataset->address, visit_btree2, l, err);
    default: return h5_walk_btree1(l->file, dataset->address, 16 + 8 * dataset->shape.rank, visit_btree1, l, err);
    }
}

static int by_index(const void *lhs, const void *rhs) {
    const h5_chunk *a = lhs, *b = rhs;
    return (a->index > b->index) - (a->index < b->index);
}

static bool index_dataset(lister *l, barn_error *err) {
    h5_dataset *dataset = l->dataset;
    uint64_t size = dataset->shape.count * dataset->type->size, written = size;
    if (dataset->layout == H5_CHUNKED) {
        if (!list_chunks(l, err)) return false;
        h5_chunk *chunks = l->chunks.data;
        size_t count = l->chunks.size / sizeof *chunks;
        if (count) qsort(chunks, count, sizeof *chunks, by_index);
        for (size_t i = 1; i < count; i++)
            if (chunks[i].index == chunks[i - 1].index) return h5_damaged(err, "chunk index");
        dataset->chunks = barn_arena_copy(&l->file->arena, chunks, l->chunks.size);
        dataset->chunk_count = count;
        written = MIN(size, count * dataset->chunk_size);
    } else if (dataset->layout == H5_CONTIGUOUS) {
        if (dataset->address == H5_NOWHERE)
            written = 0;
        else if (!barn_stream_check(l->file->stream, l->file->base + dataset->address, size, err))
            return false;
    }
    return size - written <= MAX_UNWRITTEN ||
           barn_fail(err, BARN_ERROR_FORMAT, "%" PRIu64 " of its %" PRIu64 " bytes were never written", size - written,
                     size);
}

static bool load_guards(h5_container *file, h5_dataset *dataset, barn_error *err) {
    if (!file->guarded || !dataset->guards_address || dataset->shape.count == 0) return true;
    if (dataset->shape.rank != 1 || H5_GUARDED_BLOCK % dataset->row_size) return h5_damaged(err, "guarded column");
    uint64_t blocks = (dataset->shape.count - 1) / (H5_GUARDED_BLOCK / dataset->row_size) + 1;
    g_auto(barn_buffer) storage = {0};
    barn_cursor in;
    if (!h5_load(file, dataset->guards_address, blocks * H5_GUARD_SIZE, NULL, H5_PLAIN, &storage, &in, err))
        return false;
    dataset->guards = barn_arena_copy(&file->arena, storage.data, storage.size);
    return true;
}

bool h5_load_chunks(h5_container *file, h5_dataset *dataset, barn_error *err) {
    lister l = {.file = file, .dataset = dataset};
    pthread_mutex_lock(&file->lock);
    uint64_t budget = file->budget;
    bool ok = dataset->indexed || (dataset->indexed = index_dataset(&l, err) && load_guards(file, dataset, err));
    if (!ok) file->budget = budget; /* so that one bad index does not take the other datasets with it */
    pthread_mutex_unlock(&file->lock);
    barn_buffer_clear(&l.chunks);
    return ok || barn_error_prefix(err, "dataset '%s'", dataset->path);
}

const h5_chunk *h5_chunk_from(const h5_dataset *dataset, uint64_t index) {
    if (index < dataset->chunk_count && dataset->chunks[index].index == index) return &dataset->chunks[index];
    size_t low = 0, high = dataset->chunk_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (dataset->chunks[middle].index < index)
            low = middle + 1;
        else
            high = middle;
    }
    return dataset->chunks + low;
}
