/* outfile.c - collects rows into chunks and strings into heaps, and writes them as they fill. */
#include "format/hdf5/write/outfile.h"
#include "format/hdf5/filters.h"
#include "format/hdf5/layout.h"
#include "format/hdf5/parse.h"
#include "io/local.h"
#include <errno.h>
#include <unistd.h>

/* A packed chunk is small enough to be unpacked within the cache, and for a partition to fetch little of its
 * neighbours'. Unpacked chunks start on a page, so that other programs can map them. */
enum { PACKED_CHUNK_BYTES = 64 << 10, PLAIN_CHUNK_BYTES = 128 << 10, PAGE_BYTES = 4096, NODE_BYTES = 256 };
enum { HEAP_HEAD = 16, LEAST_HEAP = 4096, USUAL_HEAP = 256 << 10 };

static void node_free(h5_node *node) {
    g_hash_table_unref(node->attributes);
    if (node->children) g_tree_unref(node->children);
    if (node->chunks) g_ptr_array_unref(node->chunks);
    if (node->guards) g_array_unref(node->guards);
    barn_buffer_clear(&node->pending);
    g_free(node);
}

static h5_node *new_node(h5_outfile *outfile) {
    h5_node *node = g_new0(h5_node, 1);
    node->attributes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    g_ptr_array_add(outfile->nodes, node);
    return node;
}

static int by_name(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED) { return strcmp(a, b); }

h5_node *h5_outfile_new_table(h5_outfile *outfile) {
    h5_node *table = new_node(outfile);
    table->children = g_tree_new_full(by_name, NULL, g_free, NULL);
    return table;
}

h5_node *h5_outfile_new_column(h5_outfile *outfile, barn_type type, size_t width) {
    h5_node *column = new_node(outfile);
    column->type = type;
    column->width = width;
    column->compression = outfile->compression;
    column->row_size = MAX(width, 1) * (type == BARN_STRING ? H5_REFERENCE_SIZE : barn_type_size(type));
    size_t bytes = outfile->compression == H5_UNCOMPRESSED ? PLAIN_CHUNK_BYTES : PACKED_CHUNK_BYTES;
    column->chunk_rows = MAX(bytes / column->row_size, 1);
    column->chunks = g_ptr_array_new_with_free_func(g_free);
    if (outfile->guarded && outfile->compression == H5_UNCOMPRESSED && !width)
        column->guards = g_array_new(false, false, H5_GUARD_SIZE);
    return column;
}

const char *h5_node_adopt(h5_node *parent, const char *name, h5_node *child) {
    g_autofree char *stem = g_strdelimit(g_strdup(*name && !g_str_equal(name, ".") ? name : "value"), "/", '_');
    char *free_name = g_strdup(stem);
    for (int number = 2; g_tree_lookup(parent->children, free_name); number++) {
        g_free(free_name);
        free_name = g_strdup_printf("%s_%d", stem, number);
    }
    g_tree_insert(parent->children, free_name, child);
    return free_name;
}

bool h5_outfile_write(h5_outfile *outfile, uint64_t address, const void *bytes, size_t size, barn_error *err) {
    for (size_t done = 0; done < size;) {
        ssize_t put = pwrite(barn_output_fd(outfile->output), (const char *)bytes + done, size - done, address + done);
        if (put < 0 && errno != EINTR) return barn_fail_errno(err, "cannot write '%s'", outfile->path);
        if (put > 0) done += put;
    }
    return true;
}

static uint64_t reserve(h5_outfile *outfile, size_t size, size_t alignment) {
    for (uint_fast64_t end = outfile->end;;) {
        uint64_t address = (end + alignment - 1) / alignment * alignment;
        if (atomic_compare_exchange_weak(&outfile->end, &end, address + size)) return address;
    }
}

static bool place_chunk(h5_outfile *outfile, const h5_node *column, h5_chunk *chunk, const barn_buffer *bytes,
                        barn_error *err) {
    size_t alignment = column->compression != H5_UNCOMPRESSED ? 1 : bytes->size > 16 * PAGE_BYTES ? PAGE_BYTES : 8;
    *chunk = (h5_chunk){.address = reserve(outfile, bytes->size, alignment), .size = bytes->size};
    return h5_outfile_write(outfile, chunk->address, bytes->data, bytes->size, err);
}

typedef struct {
    h5_outfile *outfile;
    const h5_node *column;
    h5_chunk *chunk;
    barn_buffer rows;
} packing;

static bool pack(const packing *p, barn_workbench *bench, barn_error *err) {
    size_t item_size = p->column->row_size / MAX(p->column->width, 1), size = p->rows.size;
    bool zstd = p->column->compression == H5_ZSTD;
    bench->plain.size = bench->packed.size = 0;
    if (!barn_buffer_resize(&bench->plain, size, 1, err)) return false;
    h5_shuffle(p->rows.data, size / item_size, item_size, bench->plain.data);
    return barn_codec_compress(&bench->codec, zstd ? BARN_CODEC_ZSTD : BARN_CODEC_ZLIB,
                               zstd ? H5_ZSTD_LEVEL : H5_GZIP_LEVEL, bench->plain.data, size, &bench->packed, err) &&
           place_chunk(p->outfile, p->column, p->chunk, &bench->packed, err);
}

static void pack_task(void *argument, barn_workbench *bench) {
    g_autofree packing *p = argument;
    barn_error failure;
    if (!pack(p, bench, &failure)) {
        pthread_mutex_lock(&p->outfile->lock);
        if (!p->outfile->failure.code) p->outfile->failure = failure;
        pthread_mutex_unlock(&p->outfile->lock);
    }
    p->outfile->unwritten -= p->rows.size;
    barn_buffer_clear(&p->rows);
}

static bool check_tasks(h5_outfile *outfile, barn_error *err) {
    pthread_mutex_lock(&outfile->lock);
    bool ok = !outfile->failure.code || barn_fail(err, outfile->failure.code, "%s", outfile->failure.message);
    pthread_mutex_unlock(&outfile->lock);
    return ok;
}

/* The pending rows start a chunk, and so a block. Padding is left out, since no reader fetches it. */
static void guard_pending(h5_node *column) {
    size_t size =
        MIN(column->pending.size, (column->rows - column->chunks->len * column->chunk_rows) * column->row_size);
    for (size_t at = 0; at < size; at += H5_GUARDED_BLOCK) {
        uint32_t guard = h5_guard_of((uint8_t *)column->pending.data + at, MIN(H5_GUARDED_BLOCK, size - at));
        g_array_append_val(column->guards, guard);
    }
}

static bool flush_chunk(h5_outfile *outfile, h5_node *column, barn_error *err) {
    if (column->guards) guard_pending(column);
    h5_chunk *chunk = g_new0(h5_chunk, 1);
    g_ptr_array_add(column->chunks, chunk);
    if (column->compression == H5_UNCOMPRESSED) {
        bool ok = place_chunk(outfile, column, chunk, &column->pending, err);
        outfile->unwritten -= column->pending.size;
        column->pending.size = 0;
        return ok;
    }
    packing task = {outfile, column, chunk, column->pending};
    column->pending = (barn_buffer){0};
    barn_pool_run(outfile->pool, pack_task, g_memdup2(&task, sizeof task));
    return check_tasks(outfile, err);
}

bool h5_outfile_append(h5_outfile *outfile, h5_node *column, const void *rows, size_t count, barn_error *err) {
    size_t chunk_size = column->chunk_rows * column->row_size, size = count * column->row_size;
    column->rows += count;
    outfile->unwritten += size;
    for (size_t done = 0, step; done < size; done += step) {
        step = MIN(size - done, chunk_size - column->pending.size);
        if (!barn_buffer_append(&column->pending, (const char *)rows + done, step, err)) return false;
        if (column->pending.size == chunk_size && !flush_chunk(outfile, column, err)) return false;
    }
    return true;
}

h5_node *h5_outfile_copy_column(h5_outfile *outfile, const h5_node *column, barn_error *err) {
    barn_pool_wait(outfile->pool);
    h5_node *copy = h5_outfile_new_column(outfile, column->type, column->width);
    g_auto(barn_buffer) bytes = {0};
    for (guint i = 0; i < column->chunks->len; i++) {
        const h5_chunk *chunk = column->chunks->pdata[i];
        if (!barn_buffer_resize(&bytes, chunk->size, 1, err)) return NULL;
        if (barn_fd_read(barn_output_fd(outfile->output), bytes.data, bytes.size, chunk->address) !=
            (ssize_t)bytes.size) {
            barn_fail_errno(err, "cannot read back '%s'", outfile->path);
            return NULL;
        }
        g_ptr_array_add(copy->chunks, g_new0(h5_chunk, 1));
        if (!place_chunk(outfile, copy, copy->chunks->pdata[i], &bytes, err)) return NULL;
        copy->rows += copy->chunk_rows;
    }
    if (copy->guards) g_array_append_vals(copy->guards, column->guards->data, column->guards->len);
    return h5_outfile_append(outfile, copy, column->pending.data, column->rows - copy->rows, err) ? copy : NULL;
}

/* A collection of the global heap: "GCOL", version, size; then each object: index, references, size, bytes. */
static uint8_t *put_heap_head(uint8_t *out, uint64_t first_word, uint64_t size) {
    return mempcpy(out, (uint64_t[]){GUINT64_TO_LE(first_word), GUINT64_TO_LE(size)}, HEAP_HEAD);
}

static bool flush_heap(h5_outfile *outfile, barn_error *err) {
    size_t left = outfile->heap.size - outfile->heap_used;
    if (left >= HEAP_HEAD) put_heap_head((uint8_t *)outfile->heap.data + outfile->heap_used, 0, left);
    if (outfile->guarded && outfile->heap.size) {
        uint32_t guard =
            h5_guard_of((uint8_t *)outfile->heap.data + H5_HEAP_GUARDED, outfile->heap.size - H5_HEAP_GUARDED);
        memcpy(put_heap_head((uint8_t *)outfile->heap.data + HEAP_HEAD, 1, sizeof guard), &guard, sizeof guard);
    }
    g_hash_table_remove_all(outfile->heap_indices);
    return h5_outfile_write(outfile, outfile->heap_address, outfile->heap.data, outfile->heap.size, err);
}

static bool next_heap(h5_outfile *outfile, size_t needed, barn_error *err) {
    size_t head = outfile->guarded ? H5_HEAP_GUARDED : HEAP_HEAD;
    size_t size = MAX(CLAMP(2 * outfile->heap.size, LEAST_HEAP, USUAL_HEAP), head + needed);
    if (!flush_heap(outfile, err) || !barn_buffer_resize(&outfile->heap, size, 1, err)) return false;
    put_heap_head(memset(outfile->heap.data, 0, size), 0, size);
    memcpy(outfile->heap.data, "GCOL\1", 5);
    outfile->heap_used = head;
    outfile->heap_address = reserve(outfile, size, 8);
    return true;
}

/* Equal strings of one collection share an object, since heaps are not compressed. */
bool h5_outfile_store_text(h5_outfile *outfile, const char *text, size_t size, uint8_t reference[H5_REFERENCE_SIZE],
                           barn_error *err) {
    memset(reference, 0, H5_REFERENCE_SIZE);
    if (size == 0) return true;
    if (size > H5_MAX_BLOCK) return barn_fail(err, BARN_ERROR_LIMIT, "a string is longer than the limit of 1 GiB");
    g_autoptr(GBytes) key = g_bytes_new_static(text, size);
    guint index = GPOINTER_TO_UINT(g_hash_table_lookup(outfile->heap_indices, key));
    if (!index) {
        size_t needed = HEAP_HEAD + h5_round_to_8(size);
        if (needed > outfile->heap.size - outfile->heap_used && !next_heap(outfile, needed, err)) return false;
        index = g_hash_table_size(outfile->heap_indices) + 1 + outfile->guarded;
        uint8_t *stored =
            memcpy(put_heap_head((uint8_t *)outfile->heap.data + outfile->heap_used, index, size), text, size);
        g_hash_table_insert(outfile->heap_indices, g_bytes_new_static(stored, size), GUINT_TO_POINTER(index));
        outfile->heap_used += needed;
    }
    memcpy(reference, &(uint32_t){GUINT32_TO_LE(size)}, 4);
    memcpy(reference + 4, &(uint64_t){GUINT64_TO_LE(outfile->heap_address)}, 8);
    memcpy(reference + 12, &(uint32_t){GUINT32_TO_LE(index)}, 4);
    return true;
}

h5_outfile *h5_outfile_open(const char *path, unsigned flags, const char *tag, barn_pool *pool, barn_error *err) {
    g_autoptr(h5_outfile) outfile = g_new0(h5_outfile, 1);
    outfile->path = g_strdup(path);
    outfile->uuid = g_uuid_string_random();
    outfile->pool = pool;
    outfile->nodes = g_ptr_array_new_with_free_func((GDestroyNotify)node_free);
    outfile->heap_indices = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    pthread_mutex_init(&outfile->lock, NULL);
    outfile->root = h5_outfile_new_table(outfile);
    h5_node_set_value(outfile->root, H5_BARN_VERSION, BARN_I32, &(int32_t){H5_LAYOUT_VERSION});
    h5_node_set_value(outfile->root, H5_BARN_KNOWS_LEDGERS, BARN_I32, &(int32_t){1});
    h5_node_set_label(outfile->root, H5_BARN_UUID, outfile->uuid);
    size_t tag_size = tag ? strlen(tag) : 0;
    outfile->end = H5_SUPERBLOCK_SIZE + tag_size;
    bool ok = (outfile->output = barn_output_open(path, flags, err)) &&
              h5_outfile_write(outfile, H5_SUPERBLOCK_SIZE, tag, tag_size, err);
    return ok ? g_steal_pointer(&outfile) : NULL;
}

void h5_outfile_guard(h5_outfile *outfile) {
    outfile->guarded = true;
    h5_node_set_value(outfile->root, H5_BARN_GUARDED, BARN_I32, &(int32_t){1});
}

uint64_t h5_outfile_size(const h5_outfile *outfile) {
    return outfile->unwritten + outfile->end + outfile->nodes->len * NODE_BYTES;
}

/* All chunks of a dataset are equally large, so the last is padded; an only chunk is as large as its rows. */
static bool flush_column(h5_outfile *outfile, h5_node *column, barn_error *err) {
    if (column->pending.size == 0) return true;
    if (column->chunks->len == 0) column->chunk_rows = column->rows;
    size_t padding = column->chunk_rows * column->row_size - column->pending.size;
    void *end = barn_buffer_extend(&column->pending, padding, 1, err);
    return end && memset(end, 0, padding) && flush_chunk(outfile, column, err);
}

bool h5_outfile_commit(h5_outfile *outfile, barn_error *err) {
    for (guint i = 0; i < outfile->nodes->len; i++)
        if (!flush_column(outfile, outfile->nodes->pdata[i], err)) return false;
    barn_pool_wait(outfile->pool);
    return check_tasks(outfile, err) && flush_heap(outfile, err) && h5_outfile_write_structures(outfile, err) &&
           barn_output_commit(outfile->output, err);
}

void h5_outfile_close(h5_outfile *outfile) {
    if (!outfile) return;
    barn_pool_wait(outfile->pool);
    barn_output_close(outfile->output);
    g_ptr_array_unref(outfile->nodes);
    g_hash_table_unref(outfile->heap_indices);
    barn_buffer_clear(&outfile->heap);
    pthread_mutex_destroy(&outfile->lock);
    g_free(outfile->path);
    g_free(outfile->uuid);
    g_free(outfile);
}
