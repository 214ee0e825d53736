/* container.c - the superblock, and checked reads of the structures that it leads to. */
#include "format/hdf5/parse.h"
#include <errno.h>
#include <sys/file.h>

enum { PAGE_SIZE = 4096, SUPERBLOCK_SIZE = 128, FIRST_USER_BLOCK = 512 };

bool h5_damaged(barn_error *err, const char *what) { return barn_fail(err, BARN_ERROR_FORMAT, "damaged %s", what); }

/* Adds the pages of a range that are not in memory to `wanted`, and makes room for them. */
static void want_pages(h5_container *file, uint64_t offset, uint64_t size, GArray *wanted) {
    uint64_t file_size = barn_stream_size(file->stream);
    for (uint64_t page = offset / PAGE_SIZE; page * PAGE_SIZE < MIN(offset + size, file_size); page++) {
        if (g_hash_table_contains(file->pages, GSIZE_TO_POINTER(page))) continue;
        barn_range range = {page * PAGE_SIZE, MIN(PAGE_SIZE, file_size - page * PAGE_SIZE), g_malloc(PAGE_SIZE)};
        g_hash_table_insert(file->pages, GSIZE_TO_POINTER(page), range.out);
        g_array_append_val(wanted, range);
    }
}

static bool read_pages(h5_container *file, const GArray *wanted, barn_error *err) {
    if (!wanted->len || barn_stream_read_ranges(file->stream, (const void *)wanted->data, wanted->len, NULL, err))
        return true;
    for (guint i = 0; i < wanted->len; i++)
        g_hash_table_remove(file->pages, GSIZE_TO_POINTER(g_array_index(wanted, barn_range, i).offset / PAGE_SIZE));
    return false;
}

void h5_prefetch(h5_container *file, const uint64_t *addresses, size_t count, size_t size) {
    if (!barn_stream_is_remote(file->stream)) return;
    g_autoptr(GArray) wanted = g_array_new(false, false, sizeof(barn_range));
    for (size_t i = 0; i < count; i++)
        if (addresses[i] < (uint64_t)barn_stream_size(file->stream))
            want_pages(file, file->base + addresses[i], size, wanted);
    read_pages(file, wanted, NULL); /* whoever needs a page meets the error again */
}

static bool read_through_pages(h5_container *file, uint64_t offset, size_t size, uint8_t *out, barn_error *err) {
    if (size > 16 * PAGE_SIZE) return barn_stream_read_at(file->stream, offset, size, out, NULL, err);
    g_autoptr(GArray) wanted = g_array_new(false, false, sizeof(barn_range));
    want_pages(file, offset, size, wanted);
    if (!read_pages(file, wanted, err)) return false;
    for (size_t done = 0; done < size;) {
        size_t within = (offset + done) % PAGE_SIZE, step = MIN(size - done, PAGE_SIZE - within);
        const uint8_t *page = g_hash_table_lookup(file->pages, GSIZE_TO_POINTER((offset + done) / PAGE_SIZE));
        memcpy(out + done, page + within, step);
        done += step;
    }
    return true;
}

bool h5_load(h5_container *file, uint64_t address, uint64_t size, const char *signature, h5_guard guard,
             barn_buffer *storage, barn_cursor *in, barn_error *err) {
    uint64_t whole = size + (guard == H5_CHECKSUMMED ? 4 : 0);
    if (address > INT64_MAX || size > H5_MAX_BLOCK) return h5_damaged(err, "address or size of a structure");
    if (!barn_stream_check(file->stream, file->base + address, whole, err)) return false;
    if (file->budget <= whole) return h5_damaged(err, "structures: they refer to each other in circles");
    file->budget -= whole + 1;
    if (!barn_buffer_resize(storage, whole, 1, err) ||
        !read_through_pages(file, file->base + address, whole, storage->data, err))
        return false;
    barn_cursor all = barn_cursor_over(storage->data, whole);
    *in = barn_cursor_part(&all, size);
    if (signature && (!barn_cursor_bytes(in, 4) || memcmp(storage->data, signature, 4) != 0))
        return barn_fail(err, BARN_ERROR_FORMAT, "no %s structure at byte %" PRIu64, signature, file->base + address);
    if (guard == H5_CHECKSUMMED && barn_cursor_le(&all, 4) != h5_checksum(storage->data, size))
        return barn_fail(err, BARN_ERROR_FORMAT, "wrong checksum of the structure at byte %" PRIu64,
                         file->base + address);
    return true;
}

/* The superblock is at byte 0, or after a user block of 512, 1024, 2048... bytes. */
static bool find_superblock(h5_container *file, barn_buffer *storage, barn_cursor *in, barn_error *err) {
    uint64_t size = barn_stream_size(file->stream);
    for (file->base = 0; file->base + 8 <= size; file->base = MAX(2 * file->base, FIRST_USER_BLOCK)) {
        if (!h5_load(file, 0, MIN(SUPERBLOCK_SIZE, size - file->base), NULL, H5_PLAIN, storage, in, err)) return false;
        if (memcmp(barn_cursor_bytes(in, 8), H5_SIGNATURE, 8) == 0) return true;
    }
    return barn_fail(err, BARN_ERROR_FORMAT, "not an HDF5 file: it has no signature");
}

static bool is_field_size(size_t size) { return size == 2 || size == 4 || size == 8; }

static bool is_locked_by_writer(const barn_stream *stream) {
    int fd = barn_stream_fd(stream);
    if (fd < 0) return false;
    if (flock(fd, LOCK_SH | LOCK_NB) != 0) return errno == EWOULDBLOCK;
    flock(fd, LOCK_UN);
    return false;
}

/* Until a writer closes the file, its structures may describe values that are still in the writer's memory. It holds a
 * lock meanwhile, and from version 3 sets a flag too. One that writes for concurrent readers (SWMR) keeps them safe. */
static bool check_no_writer(const h5_container *file, unsigned flags, barn_error *err) {
    enum { BEING_WRITTEN = 1, FOR_CONCURRENT_READERS = 4 };
    if (flags & FOR_CONCURRENT_READERS) return true;
    if (is_locked_by_writer(file->stream))
        return barn_fail(err, BARN_ERROR_IO, "a program has the file open for writing; close it there first");
    return !(flags & BEING_WRITTEN) ||
           barn_fail(err, BARN_ERROR_FORMAT,
                     "the file is still open for writing, or its writer died; if it died, 'h5clear -s' lets you read "
                     "what it had saved");
}

static bool read_superblock(h5_container *file, barn_error *err) {
    g_auto(barn_buffer) storage = {0};
    barn_cursor in = {0};
    if (!find_superblock(file, &storage, &in, err)) return false;
    unsigned version = barn_cursor_le(&in, 1);
    if (version > 3) return barn_fail(err, BARN_ERROR_UNSUPPORTED, "barn cannot read HDF5 superblock %u", version);
    bool old = version < 2;
    barn_cursor_bytes(&in, old ? 4 : 0);
    file->address_size = barn_cursor_le(&in, 1);
    file->length_size = barn_cursor_le(&in, 1);
    if (!is_field_size(file->address_size) || !is_field_size(file->length_size)) return h5_damaged(err, "superblock");
    barn_cursor_bytes(&in, old ? 9 + 4 * version : 0);
    unsigned flags = old ? 0 : barn_cursor_le(&in, 1);
    uint64_t stated_base = h5_address(file, &in);
    h5_address(file, &in);
    uint64_t end = h5_address(file, &in) - stated_base + file->base;
    if (old && h5_address(file, &in) != H5_NOWHERE)
        return barn_fail(err, BARN_ERROR_UNSUPPORTED, "the file is one of a family or split set; join it by h5repack");
    barn_cursor_bytes(&in, old ? file->length_size : 0);
    file->root_address = h5_address(file, &in);
    uint32_t checksum = h5_checksum(storage.data, storage.size - barn_cursor_left(&in));
    if ((!old && barn_cursor_le(&in, 4) != checksum) || in.failed) return h5_damaged(err, "superblock");
    if (!check_no_writer(file, version == 3 ? flags : 0, err)) return false;
    if (end > (uint64_t)barn_stream_size(file->stream))
        return barn_fail(err, BARN_ERROR_FORMAT, "the file is cut short: it has %" PRId64 " of %" PRIu64 " bytes",
                         barn_stream_size(file->stream), end);
    return true;
}

h5_container *h5_container_open(barn_stream *stream, barn_error *err) {
    g_autoptr(h5_container) file = g_new0(h5_container, 1);
    file->stream = stream;
    file->pages = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    file->wholes = g_array_new(false, false, sizeof(barn_buffer));
    g_array_set_clear_func(file->wholes, (GDestroyNotify)barn_buffer_clear);
    pthread_mutex_init(&file->wholes_lock, NULL);
    pthread_mutex_init(&file->lock, NULL);
    if (!barn_stream_spool(stream, err)) return NULL;
    file->budget = 4 * (uint64_t)barn_stream_size(stream) + (1 << 20);
    return read_superblock(file, err) && h5_load_objects(file, file->root_address, err) ? g_steal_pointer(&file) : NULL;
}

void h5_container_close(h5_container *file) {
    if (!file) return;
    h5_heap_clear(&file->heap);
    g_hash_table_destroy(file->pages);
    barn_arena_clear(&file->arena);
    g_array_unref(file->wholes);
    pthread_mutex_destroy(&file->wholes_lock);
    pthread_mutex_destroy(&file->lock);
    barn_stream_close(file->stream);
    g_free(file);
}
