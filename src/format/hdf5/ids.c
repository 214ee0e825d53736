/* ids.c - see ids.h. */
#include "format/hdf5/ids.h"

typedef struct {
    barn_keys base;
    h5_container *file;
    const h5_column *columns[H5_MAX_KEY_COLUMNS];
    size_t column_count;
} h5_ids;

typedef struct {
    barn_key_reader base;
    h5_io *io;
    h5_cursor cursors[H5_MAX_KEY_COLUMNS];
    barn_buffer part, whole;
    /* With an `io` of its own, each run of `step` rows comes from a server in one batch. Otherwise `step` is 0. */
    h5_io own_io;
    uint64_t step, rows;
} id_reader;

static bool check_columns(barn_keys *keys, barn_error *err) {
    const h5_ids *ids = (h5_ids *)keys;
    for (size_t i = 0; i < ids->column_count; i++) {
        const h5_column *column = ids->columns[i];
        if (column->unreadable)
            return barn_fail(err, BARN_ERROR_FORMAT, "cannot read the event ids '%s' of '%s': %s", column->name,
                             keys->table, column->unreadable);
        if (!h5_load_chunks(ids->file, column->values.dataset, err)) return false;
    }
    return true;
}

static const int64_t *read_ids(barn_key_reader *base, uint64_t first, uint64_t count, barn_error *err) {
    id_reader *reader = (id_reader *)base;
    const h5_ids *ids = (h5_ids *)base->keys;
    if (reader->step && !barn_fetch_seek(reader->io->fetch, first / reader->step, err)) return NULL;
    reader->whole.size = 0;
    if (ids->column_count > 1 && !barn_buffer_resize(&reader->whole, count, ids->base.width * sizeof(int64_t), err))
        return NULL;
    int64_t *whole = reader->whole.data;
    for (size_t c = 0; c < ids->column_count; c++) {
        const h5_values *values = &ids->columns[c]->values;
        bool same_dataset = values->dataset == ids->columns[0]->values.dataset;
        h5_cursor *rows_cursor = &reader->cursors[same_dataset ? 0 : c];
        rows_cursor->dataset = values->dataset;
        const uint8_t *rows = h5_cursor_read(rows_cursor, reader->io, first, count, err);
        const int64_t *part = rows ? h5_decode_integers(values, rows, count, &reader->part, err) : NULL;
        if (!part || ids->column_count == 1) return part;
        for (size_t k = 0, width = h5_values_in_row(values); k < width; k++, whole++)
            for (size_t i = 0; i < count; i++) whole[i * ids->base.width] = part[i * width + k];
    }
    return reader->whole.data;
}

static bool list_step(void *context, uint64_t index, barn_buffer *ranges, barn_error *err) {
    const id_reader *reader = context;
    const h5_ids *ids = (h5_ids *)reader->base.keys;
    uint64_t first = index * reader->step, count = MIN(reader->step, reader->rows - first);
    for (size_t i = 0; i < ids->column_count; i++)
        if (!h5_list_ranges(ids->file, ids->columns[i]->values.dataset, first, count, ranges, err)) return false;
    return true;
}

barn_key_reader *h5_ids_reader_new(barn_keys *keys, h5_io *io) {
    id_reader *reader = g_new(id_reader, 1);
    *reader = (id_reader){.base.keys = keys, .io = io};
    return &reader->base;
}

static barn_key_reader *new_reader(barn_keys *keys, uint64_t step, uint64_t rows) {
    id_reader *reader = g_new(id_reader, 1);
    *reader = (id_reader){.base.keys = keys, .io = &reader->own_io, .step = step, .rows = rows};
    h5_io_init(reader->io, ((h5_ids *)keys)->file, (rows + step - 1) / step, list_step, reader, NULL);
    return &reader->base;
}

static void free_reader(barn_key_reader *base) {
    id_reader *reader = (id_reader *)base;
    for (size_t i = 0; i < H5_MAX_KEY_COLUMNS; i++) h5_cursor_clear(&reader->cursors[i]);
    barn_buffer_clear(&reader->part);
    barn_buffer_clear(&reader->whole);
    if (reader->step) h5_io_clear(&reader->own_io);
    g_free(reader);
}

static char *id_text(const barn_keys *keys, const int64_t *id) {
    const h5_ids *ids = (const h5_ids *)keys;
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

static void free_ids(barn_keys *keys) { g_free(keys); }

barn_keys *h5_ids_new(h5_container *file, const h5_key *key, const h5_table *table) {
    static const barn_keys_ops ops = {.check = check_columns,
                                      .new_reader = new_reader,
                                      .read = read_ids,
                                      .free_reader = free_reader,
                                      .text = id_text,
                                      .free = free_ids};
    h5_ids found = {.base = {.ops = &ops,
                             .table = table->path,
                             .rows = table->rows,
                             .block_rows = BARN_KEY_BLOCK_ROWS,
                             .remote = barn_stream_is_remote(file->stream)},
                    .file = file,
                    .column_count = key->count};
    if (!h5_key_columns(key, table, found.columns)) return NULL;
    for (size_t i = 0; i < key->count; i++) {
        const h5_values *values = &found.columns[i]->values;
        found.base.width += h5_values_in_row(values);
        while (found.base.block_rows < values->dataset->chunk_extent[0]) found.base.block_rows *= 2;
    }
    if (found.base.width == 0) return NULL;
    h5_ids *ids = g_memdup2(&found, sizeof found);
    barn_keys_init(&ids->base);
    return &ids->base;
}
