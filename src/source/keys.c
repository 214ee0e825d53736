/* keys.c - see keys.h. */
#include "source/keys.h"
#include <xxhash.h>

enum { STEP_ROWS = 1 << 13, LOAD_ROWS = 1 << 20 };

void barn_keys_init(barn_keys *keys) {
    g_assert(keys->width > 0 && keys->block_rows % BARN_KEY_BLOCK_ROWS == 0);
    keys->order = BARN_KEYS_ASCENDING;
    keys->blocks = (keys->rows + keys->block_rows - 1) / keys->block_rows;
    pthread_mutex_init(&keys->lock, NULL);
    pthread_cond_init(&keys->progress, NULL);
}

void barn_keys_free(barn_keys *keys) {
    if (!keys) return;
    barn_buffer_clear(&keys->lasts);
    barn_buffer_clear(&keys->samples);
    barn_buffer_clear(&keys->all);
    pthread_cond_destroy(&keys->progress);
    pthread_mutex_destroy(&keys->lock);
    keys->ops->free(keys);
}

static bool check(barn_keys *keys, barn_error *err) { return !keys->ops->check || keys->ops->check(keys, err); }

static const int64_t *read_step(barn_key_reader *reader, uint64_t first, size_t step, size_t *count, barn_error *err) {
    *count = MIN(step, reader->keys->rows - first);
    return barn_key_read(reader, first, *count, err);
}

static bool load(barn_keys *keys, barn_error *err) {
    size_t key_size = keys->width * sizeof(int64_t), count = 0;
    if (keys->rows >= UINT32_MAX)
        return barn_fail(err, BARN_ERROR_LIMIT, "'%s' has over 2^32 rows, and is unsorted or remote", keys->table);
    if (!check(keys, err) || !barn_buffer_resize(&keys->all, keys->rows, key_size, err)) return false;
    g_autoptr(barn_key_reader) reader = keys->ops->new_reader(keys, LOAD_ROWS, keys->rows);
    for (uint64_t row = 0; row < keys->rows; row += count) {
        const int64_t *some = read_step(reader, row, LOAD_ROWS, &count, err);
        if (!some) return false;
        memcpy((char *)keys->all.data + row * key_size, some, count * key_size);
    }
    return true;
}

bool barn_keys_load(barn_keys *keys, barn_error *err) {
    pthread_mutex_lock(&keys->lock);
    bool ok = keys->loaded || (keys->loaded = load(keys, err));
    pthread_mutex_unlock(&keys->lock);
    return ok;
}

static barn_key_order order_of_pair(const int64_t *a, const int64_t *b, size_t width) {
    return 1 - barn_key_compare(a, b, width);
}

BARN_VECTORISED static barn_key_order order_of(const int64_t *keys, size_t count, size_t width) {
    if (width == 1) { /* signs of differences need no 64-bit comparison, so this vectorises on every CPU */
        uint64_t any_key = count ? keys[0] : 0, falls = 0, stalls = 0;
        for (size_t i = 1; i < count; i++) {
            uint64_t step = (uint64_t)keys[i] - (uint64_t)keys[i - 1];
            any_key |= keys[i];
            falls |= step;
            stalls |= step - 1;
        }
        bool could_wrap = any_key >> 63;
        if (!could_wrap && falls >> 63) return BARN_KEYS_UNSORTED;
        if (!could_wrap) return stalls >> 63 ? BARN_KEYS_SORTED : BARN_KEYS_ASCENDING;
    }
    barn_key_order order = BARN_KEYS_ASCENDING;
    for (size_t i = 1; i < count && order != BARN_KEYS_UNSORTED; i++)
        order = MIN(order, order_of_pair(keys + (i - 1) * width, keys + i * width, width));
    return order;
}

/* Writes the block's own samples and last key, which no other thread touches. */
static bool order_block(barn_keys *keys, barn_key_reader *reader, uint64_t block, barn_key_order *order,
                        barn_error *err) {
    size_t width = keys->width, key_size = width * sizeof(int64_t), count = 0;
    int64_t *last = (int64_t *)keys->lasts.data + block * width, *samples = keys->samples.data;
    uint64_t first = block * keys->block_rows, end = MIN(first + keys->block_rows, keys->rows);
    *order = BARN_KEYS_ASCENDING;
    for (uint64_t row = first; row < end && *order != BARN_KEYS_UNSORTED; row += count) {
        const int64_t *some = read_step(reader, row, STEP_ROWS, &count, err);
        if (!some) return false;
        barn_key_order within = order_of(some, count, width);
        barn_key_order across = row > first ? order_of_pair(last, some, width) : BARN_KEYS_ASCENDING;
        *order = MIN(*order, MIN(within, across));
        for (size_t i = 0; i < count; i += BARN_KEY_SAMPLE_ROWS)
            memcpy(samples + (row + i) / BARN_KEY_SAMPLE_ROWS * width, some + i * width, key_size);
        memcpy(last, some + (count - 1) * width, key_size);
    }
    return true;
}

static void check_block_borders(barn_keys *keys) {
    const int64_t *lasts = keys->lasts.data, *samples = keys->samples.data;
    for (uint64_t block = 1; block < keys->blocks && keys->order != BARN_KEYS_UNSORTED; block++) {
        const int64_t *first = samples + block * keys->block_rows / BARN_KEY_SAMPLE_ROWS * keys->width;
        keys->order = MIN(keys->order, order_of_pair(lasts + (block - 1) * keys->width, first, keys->width));
    }
}

/* Takes blocks while there are any. The lock is held, but not during the work. */
static void help_to_order(barn_keys *keys) {
    g_autoptr(barn_key_reader) reader = keys->ops->new_reader(keys, STEP_ROWS, keys->rows);
    while (keys->claimed < keys->blocks && keys->order != BARN_KEYS_UNSORTED && !keys->failure.code) {
        uint64_t block = keys->claimed++;
        barn_key_order order = BARN_KEYS_UNSORTED;
        barn_error failure;
        pthread_mutex_unlock(&keys->lock);
        bool ok = order_block(keys, reader, block, &order, &failure);
        pthread_mutex_lock(&keys->lock);
        if (!ok) keys->failure = failure;
        if (order < keys->order) keys->order = order;
        if (++keys->finished == keys->blocks && !keys->failure.code) check_block_borders(keys);
        pthread_cond_broadcast(&keys->progress);
    }
}

static void order_locked(barn_keys *keys) {
    size_t key_size = keys->width * sizeof(int64_t),
           samples = (keys->rows + BARN_KEY_SAMPLE_ROWS - 1) / BARN_KEY_SAMPLE_ROWS;
    if (keys->remote) {
        if (keys->finished < keys->blocks) keys->order = order_of(keys->all.data, keys->rows, keys->width);
        keys->claimed = keys->finished = keys->blocks;
        return;
    }
    if (!keys->samples.data &&
        !(check(keys, &keys->failure) && barn_buffer_resize(&keys->lasts, keys->blocks, key_size, &keys->failure) &&
          barn_buffer_resize(&keys->samples, samples, key_size, &keys->failure)))
        return;
    help_to_order(keys);
    while (keys->finished < keys->claimed) pthread_cond_wait(&keys->progress, &keys->lock);
}

bool barn_keys_find_order(barn_keys *keys, barn_error *err) {
    if (keys->remote && !barn_keys_load(keys, err)) return false;
    pthread_mutex_lock(&keys->lock);
    order_locked(keys);
    bool ok = !keys->failure.code || barn_fail(err, keys->failure.code, "%s", keys->failure.message);
    pthread_mutex_unlock(&keys->lock);
    return ok;
}

static bool first_rows_repeat(barn_keys *keys, bool *repeat, barn_error *err) {
    g_autoptr(barn_key_reader) reader =
        keys->ops->new_reader(keys, BARN_KEY_SAMPLE_ROWS, MIN(keys->rows, BARN_KEY_SAMPLE_ROWS));
    size_t count = 0;
    const int64_t *some = check(keys, err) ? read_step(reader, 0, BARN_KEY_SAMPLE_ROWS, &count, err) : NULL;
    for (size_t i = 1; some && i < count; i++)
        *repeat |= barn_key_compare(some + (i - 1) * keys->width, some + i * keys->width, keys->width) == 0;
    return some != NULL;
}

bool barn_keys_repeat(barn_keys *keys, bool quickly, bool *repeat, barn_error *err) {
    *repeat = false;
    if (!first_rows_repeat(keys, repeat, err)) return false;
    if (*repeat || quickly) return true;
    if (!barn_keys_find_order(keys, err)) return false;
    g_auto(barn_key_index) index = {0};
    if (keys->order == BARN_KEYS_UNSORTED && !barn_key_index_build(&index, keys, err)) return false;
    *repeat = keys->order == BARN_KEYS_SORTED || index.repeated;
    return true;
}

/* The slot that holds the key's row plus one, or else the empty one where it belongs. */
static uint32_t *find_slot(const barn_key_index *index, const int64_t *key) {
    const int64_t *all = index->keys->all.data;
    size_t width = index->keys->width;
    for (size_t i = XXH3_64bits(key, width * sizeof *key);; i++) {
        uint32_t *slot = (uint32_t *)index->slots.data + (i & index->mask);
        if (!*slot || barn_key_compare(all + (*slot - 1) * width, key, width) == 0) return slot;
    }
}

bool barn_key_index_build(barn_key_index *index, barn_keys *keys, barn_error *err) {
    *index = (barn_key_index){.keys = keys, .mask = 1};
    if (!barn_keys_load(keys, err)) return false;
    while (index->mask < 2 * keys->rows) index->mask = 2 * index->mask + 1;
    if (!barn_buffer_resize(&index->slots, index->mask + 1, sizeof(uint32_t), err)) return false;
    memset(index->slots.data, 0, index->slots.size);
    for (size_t row = 0; row < keys->rows && !index->repeated; row++) {
        const int64_t *key = (const int64_t *)keys->all.data + row * keys->width;
        uint32_t *slot = find_slot(index, key);
        if (*slot) index->repeated = key;
        *slot = row + 1;
    }
    return true;
}

int64_t barn_key_index_find(const barn_key_index *index, const int64_t *key) {
    return (int64_t)*find_slot(index, key) - 1;
}
