/* key_columns.c - keys from the integer columns of any source. */
#include "io/stream.h"
#include "source/columns.h"
#include "source/keys.h"
#include "source/wrap.h"

typedef struct {
    barn_keys base;
    barn_source *source;
    barn_buffer starts;
    size_t columns[]; /* `width` of them */
} column_keys;

typedef struct {
    barn_key_reader base;
    barn_inner inner; /* opened at the first read */
    barn_buffer widened, keys;
} column_reader;

static const barn_field *field_of(const column_keys *keys, size_t slot) {
    return &keys->source->info.schema.fields[keys->columns[slot]];
}

/* Writes the column's number in each of the keys at `out`. A uint64 keeps its bits. */
static bool read_part(column_reader *reader, size_t slot, const barn_rows *run, int64_t *out, barn_error *err) {
    const column_keys *keys = (column_keys *)reader->base.keys;
    barn_column column;
    if (!barn_inner_read(&reader->inner, slot, run, &column, err)) return false;
    if (column.valid && memchr(column.valid, 0, run->count))
        return barn_fail(err, BARN_ERROR_FORMAT, "%s: the key '%s' is missing in some rows", keys->source->info.url,
                         field_of(keys, slot)->name);
    if (column.type != BARN_U64 && !barn_column_widen(&column, BARN_I64, &reader->widened, err)) return false;
    for (size_t i = 0; i < run->count; i++) out[i * keys->base.width + slot] = ((const int64_t *)column.values)[i];
    return true;
}

static const int64_t *read_keys(barn_key_reader *base, uint64_t first, uint64_t count, barn_error *err) {
    column_reader *reader = (column_reader *)base;
    const column_keys *keys = (column_keys *)base->keys;
    const uint64_t *starts = keys->starts.data;
    size_t width = keys->base.width;
    if (!barn_buffer_resize(&reader->keys, count, width * sizeof(int64_t), err) ||
        (!reader->inner.reader && !barn_inner_open(&reader->inner, keys->source, keys->columns, width, NULL, err)))
        return NULL;
    for (uint64_t row = first; row < first + count;) {
        uint64_t partition = barn_starts_find(&keys->starts, row);
        barn_rows run = {.first = row - starts[partition], .count = MIN(first + count, starts[partition + 1]) - row};
        g_assert(run.count > 0);
        if (!barn_inner_seek(&reader->inner, partition, err)) return NULL;
        for (size_t slot = 0; slot < width; slot++)
            if (!read_part(reader, slot, &run, (int64_t *)reader->keys.data + (row - first) * width, err)) return NULL;
        row += run.count;
    }
    return reader->keys.data;
}

static barn_key_reader *new_reader(barn_keys *keys, G_GNUC_UNUSED uint64_t step, G_GNUC_UNUSED uint64_t rows) {
    column_reader *reader = g_new0(column_reader, 1);
    reader->base.keys = keys;
    return &reader->base;
}

static void free_reader(barn_key_reader *base) {
    column_reader *reader = (column_reader *)base;
    barn_inner_close(&reader->inner);
    barn_buffer_clear(&reader->widened);
    barn_buffer_clear(&reader->keys);
    g_free(reader);
}

static char *key_text(const barn_keys *keys, const int64_t *key) {
    GString *text = g_string_new(NULL);
    for (size_t slot = 0; slot < keys->width; slot++) {
        const barn_field *field = field_of((const column_keys *)keys, slot);
        g_string_append_printf(text, "%s%s=", slot ? ", " : "", field->name);
        g_string_append_printf(text, field->type == BARN_U64 ? "%" PRIu64 : "%" PRId64, key[slot]);
    }
    return g_string_free(text, false);
}

static void free_keys(barn_keys *base) {
    column_keys *keys = (column_keys *)base;
    barn_buffer_clear(&keys->starts);
    barn_source_close(keys->source);
    g_free(keys);
}

barn_keys *barn_keys_of_columns(barn_source *source, const char *const *names, barn_error *err) {
    static const barn_keys_ops ops = {
        .new_reader = new_reader, .read = read_keys, .free_reader = free_reader, .text = key_text, .free = free_keys};
    size_t width = g_strv_length((char **)names);
    column_keys *keys = g_malloc0(sizeof *keys + width * sizeof(size_t));
    keys->source = barn_source_ref(source);
    bool ok = true;
    for (size_t i = 0; ok && i < width; i++) {
        ok = barn_source_find(source, names[i], &keys->columns[i], err);
        if (ok && (field_of(keys, i)->depth > 0 || field_of(keys, i)->type > BARN_U64))
            ok = barn_fail(err, BARN_ERROR_USAGE, "%s: the key '%s' must hold one integer a row", source->info.url,
                           names[i]);
    }
    if (!ok || !barn_source_find_starts(source, &keys->starts, err)) {
        free_keys(&keys->base);
        return NULL;
    }
    keys->base =
        (barn_keys){.ops = &ops,
                    .table = source->info.table && *source->info.table ? source->info.table : source->info.url,
                    .rows = barn_starts_total(&keys->starts),
                    .width = width,
                    .block_rows = BARN_KEY_BLOCK_ROWS,
                    .remote = source->file && source->file->stream && barn_stream_is_remote(source->file->stream)};
    barn_keys_init(&keys->base);
    return &keys->base;
}
