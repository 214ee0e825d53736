/* ids.c - see ids.h. The ids of a remote file are kept in memory, so that they travel once. */
#include "format/hdf5/ids.h"
#include <xxhash.h>

enum { BLOCK_ROWS = 1 << 17, STEP_ROWS = 1 << 13, LOAD_ROWS = 1 << 20 };

h5_ids *h5_ids_new(h5_container *file, const h5_key *key, const h5_table *table) {
    h5_ids found = {.file = file, .table = table, .column_count = key->count, .order = H5_ASCENDING};
    if (!h5_key_columns(key, table, found.columns)) return NULL;
    found.block_rows = BLOCK_ROWS;
    for (size_t i = 0; i < key->count; i++) {
        const h5_values *values = &found.columns[i]->values;
        found.width += h5_values_in_row(values);
        while (found.block_rows < values->dataset->chunk_extent[0]) found.block_rows *= 2;
    }
    if (found.width == 0) return NULL;
    found.blocks = (table->rows + found.block_rows - 1) / found.block_rows;
    h5_ids *ids = g_memdup2(&found, sizeof found);
    pthread_mutex_init(&ids->lock, NULL);
    pthread_cond_init(&ids->surveyed, NULL);
    return ids;
}

void h5_ids_free(h5_ids *ids) {
    if (!ids) return;
    barn_buffer_clear(&ids->lasts);
    barn_buffer_clear(&ids->samples);
    barn_buffer_clear(&ids->all);
    pthread_cond_destroy(&ids->surveyed);
    pthread_mutex_destroy(&ids->lock);
    g_free(ids);
}

void h5_id_cursor_clear(h5_id_cursor *cursor) {
    for (size_t i = 0; i < H5_MAX_ID_WIDTH; i++) h5_cursor_clear(&cursor->cursors[i]);
    barn_buffer_clear(&cursor->part);
    barn_buffer_clear(&cursor->whole);
}

/* Checks that the file holds as many ids as it claims, before they size anything. */
static bool check_columns(const h5_ids *ids, barn_error *err) {
    for (size_t i = 0; i < ids->column_count; i++) {
        const h5_column *column = ids->columns[i];
        if (column->unreadable)
            return barn_fail(err, BARN_ERROR_FORMAT, "cannot read the event ids '%s' of '%s': %s", column->name,
                             ids->table->path, column->unreadable);
        if (!h5_load_chunks(ids->file, column->values.dataset, err)) return false;
    }
    return true;
}

const int64_t *h5_ids_read(h5_id_cursor *cursor, h5_io *io, uint64_t first, uint64_t count, barn_error *err) {
    const h5_ids *ids = cursor->ids;
    cursor->whole.size = 0;
    if (ids->column_count > 1 && !barn_buffer_resize(&cursor->whole, count, ids->width * sizeof(int64_t), err))
        return NULL;
    int64_t *whole = cursor->whole.data;
    for (size_t c = 0; c < ids->column_count; c++) {
        const h5_values *values = &ids->columns[c]->values;
        bool same_dataset = values->dataset == ids->columns[0]->values.dataset;
        h5_cursor *rows_cursor = &cursor->cursors[same_dataset ? 0 : c];
        rows_cursor->dataset = values->dataset;
        const uint8_t *rows = h5_cursor_read(rows_cursor, io, first, count, err);
        const int64_t *part = rows ? h5_decode_integers(values, rows, count, &cursor->part, err) : NULL;
        if (!part || ids->column_count == 1) return part;
        for (size_t k = 0, width = h5_values_in_row(values); k < width; k++, whole++)
            for (size_t i = 0; i < count; i++) whole[i * ids->width] = part[i * width + k];
    }
    return cursor->whole.data;
}

/* Reads runs of `step` rows, each in one batch from a server. */
typedef struct {
    h5_id_cursor cursor;
    h5_io io;
    uint64_t step, rows;
} id_scan;

static bool list_step(void *context, uint64_t index, barn_buffer *ranges, barn_error *err) {
    const id_scan *scan = context;
    const h5_ids *ids = scan->cursor.ids;
    uint64_t first = index * scan->step, count = MIN(scan->step, scan->rows - first);
    for (size_t i = 0; i < ids->column_count; i++)
        if (!h5_list_ranges(ids->file, ids->columns[i]->values.dataset, first, count, ranges, err)) return false;
    return true;
}

static void id_scan_init(id_scan *scan, h5_ids *ids, uint64_t step, uint64_t rows) {
    *scan = (id_scan){.cursor.ids = ids, .step = step, .rows = rows};
    h5_io_init(&scan->io, ids->file, (rows + step - 1) / step, list_step, scan, NULL);
}

static void id_scan_clear(id_scan *scan) {
    h5_id_cursor_clear(&scan->cursor);
    h5_io_clear(&scan->io);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(id_scan, id_scan_clear)

static const int64_t *id_scan_read(id_scan *scan, uint64_t first, size_t *count, barn_error *err) {
    *count = MIN(scan->step, scan->rows - first);
    if (!barn_fetch_seek(scan->io.fetch, first / scan->step, err)) return NULL;
    return h5_ids_read(&scan->cursor, &scan->io, first, *count, err);
}

static bool load(h5_ids *ids, barn_error *err) {
    size_t id_size = ids->width * sizeof(int64_t), count = 0;
    if (ids->table->rows >= UINT32_MAX)
        return barn_fail(err, BARN_ERROR_LIMIT, "'%s' has over 2^32 rows, and is unsorted or remote", ids->table->path);
    if (!check_columns(ids, err) || !barn_buffer_resize(&ids->all, ids->table->rows, id_size, err)) return false;
    g_auto(id_scan) scan;
    id_scan_init(&scan, ids, LOAD_ROWS, ids->table->rows);
    for (uint64_t row = 0; row < ids->table->rows; row += count) {
        const int64_t *some = id_scan_read(&scan, row, &count, err);
        if (!some) return false;
        memcpy((char *)ids->all.data + row * id_size, some, count * id_size);
    }
    return true;
}

bool h5_ids_load(h5_ids *ids, barn_error *err) {
    pthread_mutex_lock(&ids->lock);
    bool ok = ids->loaded || (ids->loaded = load(ids, err));
    pthread_mutex_unlock(&ids->lock);
    return ok;
}

static h5_order order_of_pair(const int64_t *a, const int64_t *b, size_t width) {
    return 1 - h5_id_compare(a, b, width);
}

BARN_VECTORISED static h5_order order_of(const int64_t *ids, size_t count, size_t width) {
    if (width == 1) { /* signs of differences need no 64-bit comparison, so this vectorises on every CPU */
        uint64_t any_id = count ? ids[0] : 0, falls = 0, stalls = 0;
        for (size_t i = 1; i < count; i++) {
            uint64_t step = (uint64_t)ids[i] - (uint64_t)ids[i - 1];
            any_id |= ids[i];
            falls |= step;
            stalls |= step - 1;
        }
        if (!(any_id >> 63)) return falls >> 63 ? H5_UNSORTED : stalls >> 63 ? H5_SORTED : H5_ASCENDING;
    }
    h5_order order = H5_ASCENDING;
    for (size_t i = 1; i < count && order != H5_UNSORTED; i++)
        order = MIN(order, order_of_pair(ids + (i - 1) * width, ids + i * width, width));
    return order;
}

/* Writes the block's own samples and last id, which no other thread touches. */
static bool survey_block(h5_ids *ids, id_scan *scan, uint64_t block, h5_order *order, barn_error *err) {
    size_t width = ids->width, id_size = width * sizeof(int64_t), count = 0;
    int64_t *last = (int64_t *)ids->lasts.data + block * width, *samples = ids->samples.data;
    uint64_t first = block * ids->block_rows, end = MIN(first + ids->block_rows, ids->table->rows);
    *order = H5_ASCENDING;
    for (uint64_t row = first; row < end && *order != H5_UNSORTED; row += count) {
        const int64_t *some = id_scan_read(scan, row, &count, err);
        if (!some) return false;
        h5_order within = order_of(some, count, width);
        h5_order across = row > first ? order_of_pair(last, some, width) : H5_ASCENDING;
        *order = MIN(*order, MIN(within, across));
        for (size_t i = 0; i < count; i += H5_SAMPLE_ROWS)
            memcpy(samples + (row + i) / H5_SAMPLE_ROWS * width, some + i * width, id_size);
        memcpy(last, some + (count - 1) * width, id_size);
    }
    return true;
}

static void check_block_borders(h5_ids *ids) {
    const int64_t *lasts = ids->lasts.data, *samples = ids->samples.data;
    for (uint64_t block = 1; block < ids->blocks && ids->order != H5_UNSORTED; block++) {
        const int64_t *first = samples + block * ids->block_rows / H5_SAMPLE_ROWS * ids->width;
        ids->order = MIN(ids->order, order_of_pair(lasts + (block - 1) * ids->width, first, ids->width));
    }
}

/* Takes blocks while there are any. The lock is held, but not during the work. */
static void help_survey(h5_ids *ids) {
    g_auto(id_scan) scan;
    id_scan_init(&scan, ids, STEP_ROWS, ids->table->rows);
    while (ids->claimed < ids->blocks && ids->order != H5_UNSORTED && !ids->failure.code) {
        uint64_t block = ids->claimed++;
        h5_order order = H5_UNSORTED;
        barn_error failure;
        pthread_mutex_unlock(&ids->lock);
        bool ok = survey_block(ids, &scan, block, &order, &failure);
        pthread_mutex_lock(&ids->lock);
        if (!ok) ids->failure = failure;
        if (order < ids->order) ids->order = order;
        if (++ids->finished == ids->blocks && !ids->failure.code) check_block_borders(ids);
        pthread_cond_broadcast(&ids->surveyed);
    }
}

static void survey_locked(h5_ids *ids) {
    size_t id_size = ids->width * sizeof(int64_t), samples = (ids->table->rows + H5_SAMPLE_ROWS - 1) / H5_SAMPLE_ROWS;
    if (barn_stream_is_remote(ids->file->stream)) {
        if (ids->finished < ids->blocks) ids->order = order_of(ids->all.data, ids->table->rows, ids->width);
        ids->claimed = ids->finished = ids->blocks;
        return;
    }
    if (!ids->samples.data &&
        !(check_columns(ids, &ids->failure) && barn_buffer_resize(&ids->lasts, ids->blocks, id_size, &ids->failure) &&
          barn_buffer_resize(&ids->samples, samples, id_size, &ids->failure)))
        return;
    help_survey(ids);
    while (ids->finished < ids->claimed) pthread_cond_wait(&ids->surveyed, &ids->lock);
}

bool h5_ids_survey(h5_ids *ids, barn_error *err) {
    if (barn_stream_is_remote(ids->file->stream) && !h5_ids_load(ids, err)) return false;
    pthread_mutex_lock(&ids->lock);
    survey_locked(ids);
    bool ok = !ids->failure.code || barn_fail(err, ids->failure.code, "%s", ids->failure.message);
    pthread_mutex_unlock(&ids->lock);
    return ok;
}

static bool first_rows_repeat(h5_ids *ids, bool *repeat, barn_error *err) {
    g_auto(id_scan) scan;
    id_scan_init(&scan, ids, H5_SAMPLE_ROWS, MIN(ids->table->rows, H5_SAMPLE_ROWS));
    size_t count = 0;
    const int64_t *some = check_columns(ids, err) ? id_scan_read(&scan, 0, &count, err) : NULL;
    for (size_t i = 1; some && i < count; i++)
        *repeat |= h5_id_compare(some + (i - 1) * ids->width, some + i * ids->width, ids->width) == 0;
    return some != NULL;
}

bool h5_ids_repeat(h5_ids *ids, bool quickly, bool *repeat, barn_error *err) {
    *repeat = false;
    if (!first_rows_repeat(ids, repeat, err)) return false;
    if (*repeat || quickly) return true;
    if (!h5_ids_survey(ids, err)) return false;
    g_auto(h5_id_index) index = {0};
    if (ids->order == H5_UNSORTED && !h5_id_index_build(&index, ids, err)) return false;
    *repeat = ids->order == H5_SORTED || index.repeated;
    return true;
}

char *h5_id_text(const h5_ids *ids, const int64_t *id) {
    GString *text = g_string_new(NULL);
    for (size_t c = 0; c < ids->column_count; c++) {
        const h5_values *values = &ids->columns[c]->values;
        size_t width = h5_values_in_row(values);
        g_string_append_printf(text, "%s%s=%s", c ? ", " : "", ids->columns[c]->name, width > 1 ? "(" : "");
        for (size_t k = 0; k < width; k++)
            g_string_append_printf(text, values->type->number == BARN_U64 ? "%s%" PRIu64 : "%s%" PRId64, k ? ", " : "",
                                   *id++);
        if (width > 1) g_string_append_c(text, ')');
    }
    return g_string_free(text, false);
}

/* The slot that holds the id's row plus one, or else the empty one where it belongs. */
static uint32_t *find_slot(const h5_id_index *index, const int64_t *id) {
    const int64_t *all = index->ids->all.data;
    size_t width = index->ids->width;
    for (size_t i = XXH3_64bits(id, width * sizeof *id);; i++) {
        uint32_t *slot = (uint32_t *)index->slots.data + (i & index->mask);
        if (!*slot || h5_id_compare(all + (*slot - 1) * width, id, width) == 0) return slot;
    }
}

bool h5_id_index_build(h5_id_index *index, h5_ids *ids, barn_error *err) {
    *index = (h5_id_index){.ids = ids, .mask = 1};
    if (!h5_ids_load(ids, err)) return false;
    while (index->mask < 2 * ids->table->rows) index->mask = 2 * index->mask + 1;
    if (!barn_buffer_resize(&index->slots, index->mask + 1, sizeof(uint32_t), err)) return false;
    memset(index->slots.data, 0, index->slots.size);
    for (size_t row = 0; row < ids->table->rows && !index->repeated; row++) {
        const int64_t *id = (const int64_t *)ids->all.data + row * ids->width;
        uint32_t *slot = find_slot(index, id);
        if (*slot) index->repeated = id;
        *slot = row + 1;
    }
    return true;
}

int64_t h5_id_index_find(const h5_id_index *index, const int64_t *id) { return (int64_t)*find_slot(index, id) - 1; }
