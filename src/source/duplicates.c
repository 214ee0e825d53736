/* duplicates.c - see duplicates.h. A hash deals the rows into buckets, in which they keep their order. Equal keys meet
 * in one bucket, and the buckets are gone through one at a time. A record is a key and then its row's number. */
#include "source/duplicates.h"
#include "io/local.h"
#include "source/row_keys.h"
#include <errno.h>
#include <unistd.h>

enum { BUCKET_BITS = 10, BUCKETS = 1 << BUCKET_BITS, NO_ROW = -1 };

typedef struct {
    uint64_t offset, size;
} block;

typedef struct {
    barn_buffer blocks; /* in the file, which come before those in memory */
    barn_buffer records;
} bucket;

struct barn_duplicates {
    size_t width, block_size;
    uint64_t rows;
    int fd; /* or -1 */
    uint64_t file_size;
    bucket buckets[BUCKETS];
};

barn_duplicates *barn_duplicates_new(size_t width, size_t memory) {
    barn_duplicates *finder = g_new0(barn_duplicates, 1);
    finder->width = width;
    finder->block_size = memory / BUCKETS;
    finder->fd = -1;
    return finder;
}

void barn_duplicates_free(barn_duplicates *finder) {
    if (!finder) return;
    for (size_t i = 0; i < BUCKETS; i++) {
        barn_buffer_clear(&finder->buckets[i].blocks);
        barn_buffer_clear(&finder->buckets[i].records);
    }
    if (finder->fd >= 0) close(finder->fd);
    g_free(finder);
}

static bool fail_file(barn_error *err) {
    return barn_fail(err, BARN_ERROR_FAILED,
                     "cannot keep the keys for --unique in '%s': %s; set TMPDIR to a larger disk", g_get_tmp_dir(),
                     g_strerror(errno));
}

static bool spill(barn_duplicates *finder, bucket *b, barn_error *err) {
    if (finder->fd < 0) finder->fd = barn_fd_scratch(g_get_tmp_dir());
    block at = {finder->file_size, b->records.size};
    if (finder->fd < 0 || !barn_fd_write(finder->fd, b->records.data, at.size)) return fail_file(err);
    finder->file_size += at.size;
    b->records.size = 0;
    return barn_buffer_append(&b->blocks, &at, sizeof at, err);
}

static inline bool add_record(barn_duplicates *finder, const int64_t *key, int64_t row, barn_error *err) {
    size_t width = finder->width, size = (width + 1) * sizeof(int64_t);
    bucket *b = &finder->buckets[barn_row_key_hash(key, width) >> (64 - BUCKET_BITS)];
    if (b->records.size > 0 && b->records.size + size > finder->block_size && !spill(finder, b, err)) return false;
    int64_t *record = barn_buffer_extend(&b->records, 1, size, err);
    if (!record) return false;
    for (size_t k = 0; k < width; k++) record[k] = key[k];
    record[width] = row;
    return true;
}

bool barn_duplicates_add(barn_duplicates *finder, const int64_t *keys, const uint8_t *counts, size_t rows,
                         barn_error *err) {
    for (size_t i = 0; i < rows; i++, finder->rows++)
        if ((!counts || counts[i]) && !add_record(finder, keys + i * finder->width, (int64_t)finder->rows, err))
            return false;
    return true;
}

bool barn_duplicates_add_earlier(barn_duplicates *finder, const int64_t *keys, size_t count, barn_error *err) {
    for (size_t i = 0; i < count; i++)
        if (!add_record(finder, keys + i * finder->width, NO_ROW, err)) return false;
    return true;
}

uint64_t barn_duplicates_start_byte(barn_duplicates *finder) { return finder->rows = (finder->rows + 7) / 8 * 8; }

/* The different keys of one bucket so far. It grows with these, and not with the rows. */
typedef struct {
    size_t width, count;
    barn_buffer keys;
    barn_buffer slots; /* uint32_t, a power of 2 of them: 0, or the number of a key plus 1 */
} key_set;

static void clear_set(key_set *set) {
    barn_buffer_clear(&set->keys);
    barn_buffer_clear(&set->slots);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(key_set, clear_set)

static uint32_t *find_slot(const key_set *set, const int64_t *key) {
    size_t mask = set->slots.size / sizeof(uint32_t) - 1;
    for (size_t place = barn_row_key_hash(key, set->width);; place++) {
        uint32_t *slot = (uint32_t *)set->slots.data + (place & mask);
        if (!*slot || barn_row_keys_equal((int64_t *)set->keys.data + (*slot - 1) * set->width, key, set->width))
            return slot;
    }
}

static bool make_room(key_set *set, size_t more, barn_error *err) {
    size_t needed = set->count + more, slots = 1;
    if (needed >= UINT32_MAX) return barn_fail(err, BARN_ERROR_LIMIT, "there are too many events for --unique");
    if (!barn_buffer_resize(&set->keys, needed, set->width * sizeof(int64_t), err)) return false;
    if (set->slots.size / sizeof(uint32_t) > 2 * needed) return true;
    while (slots <= 2 * needed) slots *= 2;
    set->slots.size = 0;
    if (!barn_buffer_resize(&set->slots, slots, sizeof(uint32_t), err)) return false;
    memset(set->slots.data, 0, set->slots.size);
    for (size_t i = 0; i < set->count; i++) *find_slot(set, (int64_t *)set->keys.data + i * set->width) = i + 1;
    return true;
}

static bool mark_repeats(key_set *set, const barn_buffer *records, uint8_t *repeats, barn_error *err) {
    size_t width = set->width, count = records->size / ((width + 1) * sizeof(int64_t));
    if (!make_room(set, count, err)) return false;
    for (size_t i = 0; i < count; i++) {
        const int64_t *record = (const int64_t *)records->data + i * (width + 1);
        uint32_t *slot = find_slot(set, record);
        if (*slot) {
            if (record[width] != NO_ROW) repeats[record[width] / 8] |= 1 << record[width] % 8;
            continue;
        }
        memcpy((int64_t *)set->keys.data + set->count * width, record, width * sizeof *record);
        *slot = ++set->count;
    }
    return true;
}

bool barn_duplicates_finish(barn_duplicates *finder, barn_buffer *repeats, barn_error *err) {
    if (!barn_buffer_resize(repeats, finder->rows / 8 + 1, 1, err)) return false;
    memset(repeats->data, 0, repeats->size);
    g_auto(key_set) set = {.width = finder->width};
    g_auto(barn_buffer) loaded = {0};
    for (bucket *b = finder->buckets; b < finder->buckets + BUCKETS; b++) {
        set.count = 0;
        if (set.slots.size) memset(set.slots.data, 0, set.slots.size);
        for (size_t i = 0; i < b->blocks.size / sizeof(block); i++) {
            block at = ((const block *)b->blocks.data)[i];
            if (!barn_buffer_resize(&loaded, at.size, 1, err)) return false;
            if (barn_fd_read(finder->fd, loaded.data, at.size, (int64_t)at.offset) != (ssize_t)at.size)
                return fail_file(err);
            if (!mark_repeats(&set, &loaded, repeats->data, err)) return false;
        }
        if (!mark_repeats(&set, &b->records, repeats->data, err)) return false;
        barn_buffer_clear(&b->records);
    }
    return true;
}
