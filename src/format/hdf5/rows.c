/* rows.c - see rows.h. */
#include "format/hdf5/rows.h"
#include "format/hdf5/filters.h"
#include "format/hdf5/layout.h"

/* Unfiltered rows are read ahead: few system calls, yet all columns stay in the cache. Mapping the file is no faster,
 * and would turn a failed read into a signal. */
enum { LEAST_WINDOW = 32 << 10, ALL_WINDOWS = 256 << 10 };
enum { FEW_CHUNKS = 6 };
enum { LEAST_SHARED_SLAB = 256 << 10 }; /* few smaller ones lie across the border of two partitions */

void h5_io_init(h5_io *io, h5_container *file, uint64_t partitions, barn_list_ranges list, void *context,
                barn_read_cost *cost) {
    *io = (h5_io){file, barn_fetch_new(file->stream, partitions, list, context, cost), .codec.cost = cost};
}

void h5_io_clear(h5_io *io) {
    if (io->library_file) io->library->close(io->library_file);
    barn_fetch_free(io->fetch);
    barn_codec_clear(&io->codec);
    barn_buffer_clear(&io->stored);
    barn_buffer_clear(&io->scratch);
    barn_buffer_clear(&io->chunk);
    h5_heap_clear(&io->heap);
}

void h5_cursor_clear(h5_cursor *cursor) {
    h5_loan_clear(&cursor->loan);
    barn_buffer_clear(&cursor->window);
    barn_buffer_clear(&cursor->joined);
}

static bool chunks_hold_whole_rows(const h5_dataset *dataset) {
    return dataset->chunks_in_slab == 1 && dataset->chunk_size == dataset->chunk_extent[0] * dataset->row_size;
}

/* Whether any run of rows can be read by itself. */
static bool is_plain(const h5_dataset *dataset) {
    return dataset->layout != H5_CHUNKED || (!dataset->filter_count && chunks_hold_whole_rows(dataset));
}

/* Finds row `first` of a plain dataset, and how many of `count` rows follow it there. H5_NOWHERE if unwritten. */
static uint64_t locate(const h5_container *file, const h5_dataset *dataset, uint64_t first, uint64_t *count) {
    if (dataset->layout == H5_CONTIGUOUS)
        return dataset->address == H5_NOWHERE ? H5_NOWHERE : file->base + dataset->address + first * dataset->row_size;
    uint64_t index = first / dataset->chunk_extent[0], within = first % dataset->chunk_extent[0];
    *count = MIN(*count, dataset->chunk_extent[0] - within);
    const h5_chunk *chunk = h5_chunk_from(dataset, index);
    bool written = chunk < dataset->chunks + dataset->chunk_count && chunk->index == index;
    return written ? chunk->address + within * dataset->row_size : H5_NOWHERE;
}

static void fill(const h5_dataset *dataset, uint8_t *out, size_t size) {
    if (!dataset->fill) memset(out, 0, size);
    for (size_t i = 0; dataset->fill && i < size; i += dataset->type->size)
        memcpy(out + i, dataset->fill, dataset->type->size);
}

static bool read_bytes(h5_io *io, uint64_t offset, size_t size, uint8_t *out, barn_error *err) {
    if (!barn_stream_is_remote(io->file->stream))
        return barn_stream_read_at(io->file->stream, offset, size, out, io->codec.cost, err);
    const uint8_t *bytes = barn_fetch_read(io->fetch, offset, size, &io->stored, err);
    return bytes && memcpy(out, bytes, size);
}

/* Guarded rows can be checked only in whole blocks. */
static void widen_to_blocks(const h5_dataset *dataset, uint64_t *first, uint64_t *count) {
    if (!dataset->guards) return;
    uint64_t block = H5_GUARDED_BLOCK / dataset->row_size, end = (*first + *count + block - 1) / block * block;
    *first -= *first % block;
    *count = MIN(end, dataset->shape.extent[0]) - *first;
}

static bool check_blocks(const h5_dataset *dataset, uint64_t first, uint64_t count, const uint8_t *rows,
                         barn_error *err) {
    uint64_t start = first * dataset->row_size, size = count * dataset->row_size;
    for (uint64_t at = 0; dataset->guards && at < size; at += H5_GUARDED_BLOCK)
        if (h5_guard_of(rows + at, MIN(H5_GUARDED_BLOCK, size - at)) !=
            dataset->guards[(start + at) / H5_GUARDED_BLOCK])
            return barn_fail(err, BARN_ERROR_FORMAT,
                             "damaged values from row %" PRIu64 " on: their checksum does not match",
                             first + at / dataset->row_size);
    return true;
}

static bool load_plain(h5_cursor *cursor, h5_io *io, uint64_t first, uint64_t count, barn_error *err) {
    const h5_dataset *dataset = cursor->dataset;
    size_t window = MAX(LEAST_WINDOW, ALL_WINDOWS / (io->cursors + 1));
    if (!barn_stream_is_remote(io->file->stream))
        count = MIN(MAX(count, window / dataset->row_size), dataset->shape.extent[0] - first);
    widen_to_blocks(dataset, &first, &count);
    uint64_t kept =
        first >= cursor->first && first < cursor->first + cursor->count ? cursor->first + cursor->count - first : 0;
    uint8_t *old = cursor->window.data;
    if (kept) memmove(old, old + (first - cursor->first) * dataset->row_size, kept * dataset->row_size);
    cursor->count = 0;
    cursor->window.size = kept * dataset->row_size;
    if (!barn_buffer_resize(&cursor->window, count, dataset->row_size, err)) return false;
    for (uint64_t done = kept, run; done < count; done += run) {
        run = count - done;
        uint64_t offset = locate(io->file, dataset, first + done, &run);
        uint8_t *out = (uint8_t *)cursor->window.data + done * dataset->row_size;
        if (offset == H5_NOWHERE)
            fill(dataset, out, run * dataset->row_size);
        else if (!read_bytes(io, offset, run * dataset->row_size, out, err))
            return false;
    }
    const uint8_t *fresh = (uint8_t *)cursor->window.data + kept * dataset->row_size;
    if (!check_blocks(dataset, first + kept, count - kept, fresh, err)) return false;
    cursor->rows = cursor->window.data;
    cursor->first = first;
    cursor->count = count;
    return true;
}

/* Copies the part of a chunk that lies within the dataset to its place, axis by axis. */
static void copy_box(const h5_dataset *dataset, int axis, const uint64_t *extent, const uint8_t *in, size_t in_size,
                     uint8_t *out, size_t out_step) {
    size_t in_step = in_size / dataset->chunk_extent[axis];
    if (axis == dataset->shape.rank - 1) {
        memcpy(out, in, extent[axis] * in_step);
        return;
    }
    for (uint64_t i = 0; i < extent[axis]; i++)
        copy_box(dataset, axis + 1, extent, in + i * in_step, in_step, out + i * out_step,
                 out_step / dataset->shape.extent[axis + 1]);
}

static void place_chunk(const h5_dataset *dataset, uint64_t index, const uint8_t *chunk, uint64_t rows, uint8_t *slab) {
    uint64_t extent[H5_MAX_RANK] = {rows};
    size_t step = dataset->type->size;
    for (int axis = dataset->shape.rank - 1; axis > 0; axis--) {
        uint64_t start = index % dataset->grid[axis] * dataset->chunk_extent[axis];
        index /= dataset->grid[axis];
        extent[axis] = MIN(dataset->chunk_extent[axis], dataset->shape.extent[axis] - start);
        slab += start * step;
        step *= dataset->shape.extent[axis];
    }
    copy_box(dataset, 0, extent, chunk, dataset->chunk_size, slab, dataset->row_size);
}

static bool unpack(h5_io *io, const h5_dataset *dataset, const h5_chunk *chunk, barn_buffer *out, barn_error *err) {
    const uint8_t *stored = barn_fetch_read(io->fetch, chunk->address, chunk->size, &io->stored, err);
    return (stored && h5_unfilter(dataset, chunk, stored, &io->codec, &io->scratch, out, err)) ||
           barn_error_prefix(err, "chunk at byte %" PRIu64, chunk->address);
}

static bool ask_library(h5_io *io, const h5_dataset *dataset, uint64_t first, uint64_t count, void *out,
                        barn_error *err) {
    return (io->library || (io->library = barn_module_symbol("hdf5", "barn_hdf5_library", "libhdf5-dev", err))) &&
           (io->library_file || (io->library_file = io->library->open(io->file->stream, err))) &&
           io->library->read(io->library_file, dataset, first, count, out, err);
}

static uint64_t rows_in_slab(const h5_dataset *dataset, uint64_t slab) {
    return MIN(dataset->chunk_extent[0], dataset->shape.extent[0] - slab * dataset->chunk_extent[0]);
}

typedef struct {
    h5_io *io;
    const h5_dataset *dataset;
} slab_reader;

static bool unpack_slab(void *reader, uint64_t slab, barn_buffer *out, barn_error *err) {
    h5_io *io = ((slab_reader *)reader)->io;
    const h5_dataset *dataset = ((slab_reader *)reader)->dataset;
    uint64_t rows = rows_in_slab(dataset, slab);
    out->size = 0;
    const h5_chunk *begin = h5_chunk_from(dataset, slab * dataset->chunks_in_slab);
    const h5_chunk *end = h5_chunk_from(dataset, (slab + 1) * dataset->chunks_in_slab);
    if (begin < end && chunks_hold_whole_rows(dataset) && !dataset->needs_library)
        return unpack(io, dataset, begin, out, err);
    if (!barn_buffer_resize(out, rows, dataset->row_size, err)) return false;
    if (dataset->needs_library) return ask_library(io, dataset, slab * dataset->chunk_extent[0], rows, out->data, err);
    if ((uint64_t)(end - begin) < dataset->chunks_in_slab) fill(dataset, out->data, out->size);
    for (const h5_chunk *chunk = begin; chunk < end; chunk++) {
        if (!unpack(io, dataset, chunk, &io->chunk, err)) return false;
        place_chunk(dataset, chunk->index, io->chunk.data, rows, out->data);
    }
    return true;
}

/* Makes the window hold row `first`, and of a plain dataset all `count` rows. */
static bool move_window(h5_cursor *cursor, h5_io *io, uint64_t first, uint64_t count, barn_error *err) {
    const h5_dataset *dataset = cursor->dataset;
    bool plain = is_plain(dataset);
    if (first >= cursor->first && first + (plain ? count : 1) <= cursor->first + cursor->count) return true;
    if (plain) return load_plain(cursor, io, first, count, err);
    cursor->count = 0;
    uint64_t slab = first / dataset->chunk_extent[0];
    cursor->first = slab * dataset->chunk_extent[0];
    slab_reader reader = {io, dataset};
    if (dataset->chunk_extent[0] * dataset->row_size >= LEAST_SHARED_SLAB)
        cursor->rows = h5_borrow_slab(&cursor->loan, io->file, cursor->dataset, slab, unpack_slab, &reader, err);
    else
        cursor->rows = unpack_slab(&reader, slab, &cursor->window, err) ? cursor->window.data : NULL;
    if (!cursor->rows) return false;
    cursor->count = rows_in_slab(dataset, slab);
    return true;
}

static const uint8_t *read_rows(h5_cursor *cursor, h5_io *io, uint64_t first, uint64_t count, barn_error *err) {
    size_t row_size = cursor->dataset->row_size;
    if (first == cursor->joined_first && count * row_size == cursor->joined.size) return cursor->joined.data;
    cursor->joined.size = 0;
    cursor->joined_first = first;
    for (uint64_t row = first, end = first + count; row < end;) {
        if (!move_window(cursor, io, row, end - row, err)) return NULL;
        const uint8_t *rows = cursor->rows + (row - cursor->first) * row_size;
        uint64_t run = MIN(end, cursor->first + cursor->count) - row;
        if (run == count) return rows;
        if (!barn_buffer_append(&cursor->joined, rows, run * row_size, err)) return NULL;
        row += run;
    }
    return cursor->joined.data;
}

bool h5_check_rows(const h5_dataset *dataset, uint64_t first, uint64_t count, barn_error *err) {
    uint64_t rows = dataset->shape.extent[0];
    return (first <= rows && count <= rows - first) ||
           barn_fail(err, BARN_ERROR_FORMAT, "dataset '%s' has %" PRIu64 " rows, but its lists need %" PRIu64,
                     dataset->path, rows, first + count);
}

const uint8_t *h5_cursor_read(h5_cursor *cursor, h5_io *io, uint64_t first, uint64_t count, barn_error *err) {
    static const _Alignas(BARN_BUFFER_ALIGNMENT) uint8_t nothing[BARN_BUFFER_SLACK];
    h5_dataset *dataset = cursor->dataset;
    if (!h5_check_rows(dataset, first, count, err)) return NULL;
    if (count == 0 || dataset->row_size == 0) return nothing;
    const uint8_t *whole = dataset->layout == H5_COMPACT ? dataset->compact : dataset->whole;
    if (whole) return whole + first * dataset->row_size;
    if (!cursor->ready && !(cursor->ready = h5_load_chunks(io->file, dataset, err))) return NULL;
    const uint8_t *rows = read_rows(cursor, io, first, count, err);
    if (!rows) barn_error_prefix(err, "dataset '%s'", dataset->path);
    return rows;
}

/* Reads a dataset in steps, each in one batch from a server. */
typedef struct {
    h5_container *file;
    h5_dataset *dataset;
    uint64_t step;
} loader;

static bool list_step(void *context, uint64_t index, barn_buffer *ranges, barn_error *err) {
    const loader *l = context;
    uint64_t first = index * l->step, count = MIN(l->step, l->dataset->shape.extent[0] - first);
    return h5_list_ranges(l->file, l->dataset, first, count, ranges, err);
}

static bool load_whole(const h5_io *caller, h5_dataset *dataset, barn_error *err) {
    enum { STEP_BYTES = 16 << 20 };
    uint64_t rows = dataset->shape.extent[0], unit = MAX(dataset->chunk_extent[0], 1);
    loader l = {caller->file, dataset, (STEP_BYTES / MAX(dataset->row_size, 1) / unit + 1) * unit};
    g_auto(h5_io) io;
    h5_io_init(&io, l.file, (rows + l.step - 1) / l.step, list_step, &l, caller->codec.cost);
    g_auto(h5_cursor) cursor = {.dataset = dataset};
    g_auto(barn_buffer) whole = {0};
    if (!barn_buffer_resize(&whole, 0, 1, err)) return false;
    for (uint64_t first = 0; first < rows && dataset->row_size; first += l.step) {
        uint64_t count = MIN(l.step, rows - first);
        if (!barn_fetch_seek(io.fetch, first / l.step, err)) return false;
        const uint8_t *some = h5_cursor_read(&cursor, &io, first, count, err);
        if (!some || !barn_buffer_append(&whole, some, count * dataset->row_size, err)) return false;
    }
    g_array_append_val(l.file->wholes, whole);
    dataset->whole = g_steal_pointer(&whole.data);
    return true;
}

const uint8_t *h5_load_whole(h5_io *io, h5_dataset *dataset, barn_error *err) {
    if (dataset->whole) return dataset->whole;
    pthread_mutex_lock(&io->file->wholes_lock);
    if (!dataset->whole) load_whole(io, dataset, err);
    pthread_mutex_unlock(&io->file->wholes_lock);
    return dataset->whole;
}

bool h5_list_ranges(h5_container *file, h5_dataset *dataset, uint64_t first, uint64_t count, barn_buffer *ranges,
                    barn_error *err) {
    if (!h5_check_rows(dataset, first, count, err) || !h5_load_chunks(file, dataset, err)) return false;
    if (count == 0 || dataset->layout == H5_COMPACT || dataset->needs_library || !dataset->row_size) return true;
    bool ok = true;
    if (is_plain(dataset)) {
        widen_to_blocks(dataset, &first, &count);
        for (uint64_t done = 0, run; ok && done < count; done += run) {
            run = count - done;
            uint64_t offset = locate(file, dataset, first + done, &run);
            barn_range range = {offset, run * dataset->row_size, NULL};
            ok = offset == H5_NOWHERE || barn_buffer_append(ranges, &range, sizeof range, err);
        }
        return ok;
    }
    uint64_t first_slab = first / dataset->chunk_extent[0], last_slab = (first + count - 1) / dataset->chunk_extent[0];
    /* A chunk that straddles two runs would travel twice. Where that is a good share, the first run's reader, who is
     * likely to go on, keeps it instead. */
    first_slab += first % dataset->chunk_extent[0] && count < FEW_CHUNKS * dataset->chunk_extent[0];
    const h5_chunk *end = h5_chunk_from(dataset, (last_slab + 1) * dataset->chunks_in_slab);
    for (const h5_chunk *chunk = h5_chunk_from(dataset, first_slab * dataset->chunks_in_slab); ok && chunk < end;
         chunk++)
        ok = barn_buffer_append(ranges, &(barn_range){chunk->address, chunk->size, NULL}, sizeof(barn_range), err);
    return ok;
}
