/* pages.c - finds, verifies and unpacks pages. */
#include "format/rntuple/pages.h"
#include "format/root_blocks.h"
#include <xxhash.h>
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h> /* the same functions, with AVX2 */
#endif

const rntuple_run *rntuple_track_run(const rntuple_descriptor *descriptor, const rntuple_track *track,
                                     const rntuple_cluster *cluster, uint32_t *column) {
    for (size_t i = 0; i < track->column_count; i++) {
        *column = track->columns[i];
        const rntuple_run *run = rntuple_run_at(descriptor, cluster, *column);
        if (run && run->page_count) return run;
    }
    return NULL;
}

static void enter_cluster(rntuple_cursor *cursor, const rntuple_pager *pager) {
    uint32_t column = 0;
    cursor->cluster = pager->cluster;
    cursor->run = rntuple_track_run(pager->descriptor, cursor->track, pager->cluster, &column);
    cursor->encoding = &rntuple_column_at(pager->descriptor, column)->encoding;
    cursor->page = NULL;
    uint64_t stored = 0;
    if (cursor->run) {
        const rntuple_page *last = rntuple_page_at(pager->descriptor, cursor->run, cursor->run->page_count - 1);
        stored = last->first + last->count;
    }
    cursor->count = MAX(stored, cursor->track->per_row * pager->cluster->rows);
    cursor->zeros = cursor->count - stored;
}

bool rntuple_cursor_check(rntuple_cursor *cursor, const rntuple_pager *pager, uint64_t first, uint64_t count,
                          barn_error *err) {
    if (cursor->cluster != pager->cluster) enter_cluster(cursor, pager);
    if (cursor->count > UINT32_MAX)
        return barn_fail(err, BARN_ERROR_LIMIT, "the cluster at entry %" PRIu64 " has 2^32 or more elements",
                         pager->cluster->first_row);
    if (first <= cursor->count && count <= cursor->count - first) return true;
    return barn_fail(err, BARN_ERROR_FORMAT,
                     "the cluster at entry %" PRIu64 " is damaged: it has %" PRIu64 " elements, but needs %" PRIu64,
                     pager->cluster->first_row, cursor->count, first + count);
}

static const rntuple_page *find_page(const rntuple_cursor *cursor, const rntuple_pager *pager, uint64_t element) {
    const rntuple_page *pages = rntuple_page_at(pager->descriptor, cursor->run, 0);
    size_t low = 0, high = cursor->run->page_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(pages[middle].first <= element ? &low : &high) = middle;
    }
    return &pages[low];
}

/* Sets `out` to the page's bytes as they are once unpacked. */
static bool unpack_page(rntuple_pager *pager, const rntuple_page *page, size_t length, barn_buffer *out,
                        barn_error *err) {
    size_t size = page->size - (page->checked ? RNTUPLE_CHECKSUM_SIZE : 0);
    barn_buffer *scratch = size == length ? out : &pager->stored;
    out->size = 0;
    const uint8_t *stored = rntuple_blob_read(pager->descriptor, pager->fetch, page->offset, page->size, scratch, err);
    if (!stored) return false;
    if (page->checked) {
        uint64_t checksum;
        memcpy(&checksum, stored + size, sizeof checksum);
        if (GUINT64_FROM_LE(checksum) != XXH3_64bits(stored, size))
            return barn_fail(err, BARN_ERROR_FORMAT, "damaged data: the checksum does not match");
    }
    if (size != length) return barn_root_blocks_unpack(&pager->codec, stored, size, length, out, err);
    return stored == out->data || barn_buffer_append(out, stored, size, err);
}

static bool load_indices(rntuple_cursor *cursor, rntuple_pager *pager, const rntuple_page *page, size_t length,
                         barn_error *err) {
    cursor->bytes.size = 0;
    if (!unpack_page(pager, page, length, &pager->unpacked, err) ||
        !barn_buffer_resize(&cursor->bytes, page->count, sizeof(uint32_t), err))
        return false;
    return rntuple_decode_indices(cursor->encoding, pager->unpacked.data, page->count, cursor->bytes.data) ||
           barn_fail(err, BARN_ERROR_FORMAT, "damaged data, or 2^32 or more elements in one cluster");
}

static bool load_page(rntuple_cursor *cursor, rntuple_pager *pager, const rntuple_page *page, bool indices,
                      barn_error *err) {
    size_t length = ((size_t)page->count * cursor->encoding->bits + 7) / 8;
    bool ok = indices ? load_indices(cursor, pager, page, length, err)
                      : unpack_page(pager, page, length, &cursor->bytes, err);
    cursor->page = ok ? page : NULL;
    return ok || barn_error_prefix(err, "the page at byte %" PRIu64, page->offset);
}

bool rntuple_cursor_read(rntuple_cursor *cursor, rntuple_pager *pager, uint64_t first, size_t count, size_t width,
                         void *out, barn_error *err) {
    size_t done = first < cursor->zeros ? MIN(count, cursor->zeros - first) : 0;
    memset(out, 0, done * width);
    bool indices = rntuple_encoding_content(cursor->encoding) == RNTUPLE_INDEX;
    while (done < count) {
        uint64_t element = first + done - cursor->zeros;
        if ((!cursor->page || element - cursor->page->first >= cursor->page->count) &&
            !load_page(cursor, pager, find_page(cursor, pager, element), indices, err))
            return false;
        size_t start = element - cursor->page->first, size = MIN(count - done, cursor->page->count - start);
        char *next = (char *)out + done * width;
        if (indices)
            memcpy(next, (const uint32_t *)cursor->bytes.data + start, size * width);
        else
            rntuple_decode(cursor->encoding, cursor->type, cursor->bytes.data, cursor->page->count, start, size, next);
        done += size;
    }
    return true;
}
