/* heap.c - the global heap, which holds strings and sequences, and fractal heaps, which hold links and attributes. */
#include "format/hdf5/layout.h"
#include "format/hdf5/parse.h"

enum { GLOBAL_HEAD = 16, GLOBAL_CACHE_BYTES = 32 << 20, FRACTAL_CHECKSUMS = 2 };

typedef struct {
    barn_buffer bytes;
    GArray *objects; /* of barn_cursor, by their index */
} collection;

static void collection_free(collection *c) {
    barn_buffer_clear(&c->bytes);
    g_array_unref(c->objects);
    g_free(c);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(collection, collection_free)

static bool guard_holds(const uint8_t *bytes, size_t size) {
    if (size < H5_HEAP_GUARDED) return false;
    uint32_t found = h5_guard_of(bytes + H5_HEAP_GUARDED, size - H5_HEAP_GUARDED);
    return memcmp(bytes + H5_HEAP_GUARD, &found, sizeof found) == 0;
}

/* "GCOL", version, size; then each object: index, references, size, bytes. Index 0 is the free space at the end. */
static collection *read_collection(const h5_container *file, uint64_t address, barn_error *err) {
    uint8_t head[GLOBAL_HEAD];
    if (!barn_stream_read_at(file->stream, file->base + address, sizeof head, head, NULL, err)) return NULL;
    uint64_t size = h5_length(file, &(barn_cursor){.data = head + 8, .size = 8});
    if (memcmp(head, "GCOL", 4) != 0 || size > UINT32_MAX) {
        h5_damaged(err, "global heap");
        return NULL;
    }
    g_autoptr(collection) c = g_new0(collection, 1);
    c->objects = g_array_new(false, true, sizeof(barn_cursor));
    if (!barn_stream_check(file->stream, file->base + address, size, err) ||
        !barn_buffer_resize(&c->bytes, size, 1, err) ||
        !barn_stream_read_at(file->stream, file->base + address, size, c->bytes.data, NULL, err))
        return NULL;
    if (file->guarded && !guard_holds(c->bytes.data, size)) {
        h5_damaged(err, "strings: their checksum does not match");
        return NULL;
    }
    barn_cursor in = barn_cursor_over(c->bytes.data, size);
    for (barn_cursor_bytes(&in, file->guarded ? H5_HEAP_GUARDED : GLOBAL_HEAD);;) {
        barn_cursor object = barn_cursor_part(&in, GLOBAL_HEAD);
        guint index = barn_cursor_le(&object, 2);
        barn_cursor_bytes(&object, 6);
        barn_cursor content = barn_cursor_part(&in, h5_length(file, &object));
        if (index == 0 || content.failed) return g_steal_pointer(&c);
        if (index >= c->objects->len) g_array_set_size(c->objects, index + 1);
        g_array_index(c->objects, barn_cursor, index) = content;
        barn_cursor_bytes(&in, h5_round_to_8(barn_cursor_left(&content)) - barn_cursor_left(&content));
    }
}

const uint8_t *h5_heap_read(const h5_container *file, h5_heap *heap, const uint8_t *reference, size_t item_size,
                            size_t *count, barn_error *err) {
    barn_cursor in = barn_cursor_over(reference, 8 + file->address_size);
    *count = barn_cursor_le(&in, 4);
    uint64_t address = h5_address(file, &in), index = barn_cursor_le(&in, 4);
    if (*count == 0) return reference;

    collection *c = heap->collections ? g_hash_table_lookup(heap->collections, GSIZE_TO_POINTER(address)) : NULL;
    if (!c) {
        if (heap->bytes > GLOBAL_CACHE_BYTES) h5_heap_clear(heap);
        if (!(c = read_collection(file, address, err))) return NULL;
        if (!heap->collections)
            heap->collections = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)collection_free);
        g_hash_table_insert(heap->collections, GSIZE_TO_POINTER(address), c);
        heap->bytes += c->bytes.size + c->objects->len * sizeof(barn_cursor);
    }
    barn_cursor object = index < c->objects->len ? g_array_index(c->objects, barn_cursor, index) : (barn_cursor){0};
    const uint8_t *bytes = barn_cursor_bytes(&object, *count * item_size);
    if (!bytes) h5_damaged(err, "reference into the global heap");
    return bytes;
}

void h5_heap_clear(h5_heap *heap) {
    if (heap->collections) g_hash_table_destroy(heap->collections);
    *heap = (h5_heap){0};
}

/* A fractal heap's addresses are laid out in rows of `width` blocks. The first two rows have blocks of `first_size`
 * bytes, and each later row doubles that. A block larger than `largest_direct` is again such a table. */
typedef struct {
    h5_container *file;
    size_t id_offset, id_size, offset_size;
    bool checksums;
    uint64_t width, first_size, largest_direct, root;
    unsigned root_rows;
    GHashTable *blocks; /* barn_buffers by their address */
    h5_record_callback *visit;
    void *context;
} fractal_heap;

static void block_free(gpointer block) {
    barn_buffer_clear(block);
    g_free(block);
}

static size_t block_head(const fractal_heap *heap) { return 5 + heap->file->address_size + heap->offset_size; }

/* A direct block keeps its checksum after the head, and sums itself with zeros there. */
static bool check_direct_block(const fractal_heap *heap, barn_buffer *block, barn_error *err) {
    barn_cursor in = barn_cursor_over(block->data, block->size);
    barn_cursor_bytes(&in, block_head(heap));
    uint32_t stated = barn_cursor_le(&in, 4);
    if (!in.failed) memset((uint8_t *)block->data + block_head(heap), 0, 4);
    return (!in.failed && stated == h5_checksum(block->data, block->size)) || h5_damaged(err, "fractal heap block");
}

/* Reads a table of `rows` rows, or with no rows a direct block of `size` bytes. */
static bool load_block(fractal_heap *heap, uint64_t address, unsigned rows, uint64_t size, barn_cursor *in,
                       barn_error *err) {
    barn_buffer *block = g_hash_table_lookup(heap->blocks, GSIZE_TO_POINTER(address));
    if (!block) {
        g_hash_table_insert(heap->blocks, GSIZE_TO_POINTER(address), block = g_new0(barn_buffer, 1));
        if (rows) size = block_head(heap) + rows * heap->width * heap->file->address_size;
        if (!h5_load(heap->file, address, size, rows ? "FHIB" : "FHDB", rows ? H5_CHECKSUMMED : H5_PLAIN, block, in,
                     err) ||
            (!rows && heap->checksums && !check_direct_block(heap, block, err)))
            return false;
    }
    *in = barn_cursor_over(block->data, block->size);
    return true;
}

static bool visit_heap_object(void *context, barn_cursor *record, barn_error *err) {
    fractal_heap *heap = context;
    barn_cursor_bytes(record, heap->id_offset);
    barn_cursor id = barn_cursor_part(record, heap->id_size), in;
    if (barn_cursor_le(&id, 1) != 0) { /* stored apart: some kilobytes, which only an attribute can be without harm */
        return heap->id_offset == 0 || barn_fail(err, BARN_ERROR_UNSUPPORTED, "a link's name is too long");
    }
    uint64_t offset = barn_cursor_le(&id, heap->offset_size), length = barn_cursor_le(&id, barn_cursor_left(&id));
    uint64_t address = heap->root, size = heap->first_size, first_row = heap->width * heap->first_size;
    for (unsigned rows = heap->root_rows; rows > 0;) {
        unsigned row = offset < first_row ? 0 : h5_log2(offset / first_row) + 1;
        if (row >= rows) return h5_damaged(err, "fractal heap");
        if (!load_block(heap, address, rows, 0, &in, err)) return false;
        size = row ? heap->first_size << (row - 1) : heap->first_size;
        offset -= row ? heap->width * size : 0;
        barn_cursor_bytes(&in, block_head(heap) + (row * heap->width + offset / size) * heap->file->address_size);
        address = h5_address(heap->file, &in);
        offset %= size;
        rows = size <= heap->largest_direct ? 0 : MIN(h5_log2(size / first_row) + 1, rows - 1);
    }
    if (!load_block(heap, address, 0, size, &in, err)) return false;
    barn_cursor_bytes(&in, offset);
    barn_cursor message = barn_cursor_part(&in, length);
    if (id.failed || in.failed || length > heap->file->budget) return h5_damaged(err, "fractal heap");
    heap->file->budget -= length;
    return heap->visit(heap->context, &message, err);
}

bool h5_walk_fractal_heap(h5_container *file, uint64_t heap_address, uint64_t btree_address, size_t id_offset,
                          h5_record_callback *visit, void *context, barn_error *err) {
    g_auto(barn_buffer) storage = {0};
    barn_cursor in;
    if (!h5_load(file, heap_address, 22 + 12 * file->length_size + 3 * file->address_size, "FRHP", H5_CHECKSUMMED,
                 &storage, &in, err))
        return false;
    g_autoptr(GHashTable) blocks = g_hash_table_new_full(NULL, NULL, NULL, block_free);
    fractal_heap heap = {.file = file, .id_offset = id_offset, .blocks = blocks, .visit = visit, .context = context};
    barn_cursor_bytes(&in, 1);
    heap.id_size = barn_cursor_le(&in, 2);
    barn_cursor_bytes(&in, 2);
    heap.checksums = barn_cursor_le(&in, 1) & FRACTAL_CHECKSUMS;
    barn_cursor_bytes(&in, 4 + 10 * file->length_size + 2 * file->address_size);
    heap.width = barn_cursor_le(&in, 2);
    heap.first_size = h5_length(file, &in);
    heap.largest_direct = h5_length(file, &in);
    heap.offset_size = (barn_cursor_le(&in, 2) + 7) / 8;
    barn_cursor_bytes(&in, 2);
    heap.root = h5_address(file, &in);
    heap.root_rows = barn_cursor_le(&in, 2);
    if (!heap.width || !heap.first_size || heap.first_size > H5_MAX_BLOCK || heap.root_rows > 64)
        return h5_damaged(err, "fractal heap");
    return h5_walk_btree2(file, btree_address, visit_heap_object, &heap, err);
}
