/* source.c - a table as events: its notes and its partitions. */
#include "format/hdf5/source.h"
#include "format/hdf5/layout.h"
#include "source/identity.h"
#include "source/ledger.h"

static void choose_partitions(h5_source *source, const h5_table *table, double bytes) {
    enum { MOST_ROWS = 1 << 17, MOST_BYTES = 64 << 20, MOST_TOGETHER = 64 };
    uint64_t rows = MOST_ROWS, chunk_rows = 0;
    while (rows > 1 && (double)rows * bytes > (double)MOST_BYTES * (double)table->rows) rows /= 2;
    if (table->rows / rows > 1 << 20) rows = MOST_ROWS; /* such sizes are damage, which reading will show */
    for (const h5_column *c = table->columns; c < table->columns + table->column_count; c++)
        if (!c->unreadable && !c->list_count && c->values.dataset->filter_count)
            chunk_rows = MAX(chunk_rows, c->values.dataset->chunk_extent[0]);
    source->partition_rows = rows;
    source->base.info.partitions = (int64_t)((table->rows + rows - 1) / rows);
    source->base.info.chunk = MIN(chunk_rows / rows, MOST_TOGETHER);
    if (barn_stream_is_remote(source->file->container->stream))
        source->base.info.chunk = MAX(source->base.info.chunk, H5_REMOTE_TOGETHER);
}

static void add_attributes(h5_source *source, const h5_object *object, const char *prefix, GPtrArray *notes) {
    for (const h5_attribute *a = object->attributes; a < object->attributes + object->attribute_count; a++) {
        if (g_str_has_prefix(a->name, "barn_")) continue;
        g_autofree char *name = g_utf8_make_valid(a->name, -1);
        g_ptr_array_add(notes, barn_arena_printf(&source->arena, "%s%s", prefix, name));
        g_ptr_array_add(notes, (char *)h5_attribute_summary(source->file->container, a));
    }
}

static const char *const *make_notes(h5_source *source, const h5_table *table, bool joined) {
    const h5_file *file = source->file;
    g_autoptr(GPtrArray) notes = g_ptr_array_new();
    if (file->ids[table - file->catalog.tables]) {
        const char *remark = " (repeats here, so these are flat rows)";
        if (file->key.doubtful)
            remark = " (doubtful, so not used; confirm it with --event-key)";
        else if (joined)
            remark = "";
        g_ptr_array_add(notes, "event key");
        g_ptr_array_add(notes, barn_arena_printf(&source->arena, "%s%s", file->key.text, remark));
    }
    add_attributes(source, table->object, "", notes);
    if (table->object != file->container->root) add_attributes(source, file->container->root, "/", notes);
    g_ptr_array_add(notes, NULL);
    return barn_arena_copy(&source->arena, notes->pdata, notes->len * sizeof(char *));
}

static const char *why_not_joined(const h5_file *file, const h5_table *table, bool joined) {
    if (file->catalog.events) return "barn wrote the file, with each event's lists in place";
    if (!file->ids[table - file->catalog.tables]) return "the table lacks those columns";
    if (joined || file->catalog.table_count == 1) return "the file has no other table to join";
    return "the ids repeat in the table, whose rows are therefore not events";
}

static void close_source(barn_source *base) {
    h5_source *source = (h5_source *)base;
    g_ptr_array_unref(source->joins);
    g_ptr_array_unref(source->keys);
    barn_arena_clear(&source->arena);
    g_free(source);
}

barn_source *h5_source_open(barn_file *base, const char *name, barn_error *err) {
    static const barn_source_ops ops = {.new_reader = h5_reader_new, .close = close_source};
    h5_file *file = (h5_file *)base;
    bool joined;
    const h5_table *table = h5_choose_table(file, name, &joined, err);
    if (!table) return NULL;
    if (table->unreadable) {
        barn_fail(err, BARN_ERROR_UNSUPPORTED, "cannot read the names of the columns of '%s': %s", table->path,
                  table->unreadable);
        return NULL;
    }

    h5_source *source = g_new0(h5_source, 1);
    *source = (h5_source){{&ops, .info = {.table = table->path, .events = (int64_t)table->rows}},
                          .file = file,
                          .joins = g_ptr_array_new_with_free_func((GDestroyNotify)barn_join_free),
                          .keys = g_ptr_array_new_with_free_func((GDestroyNotify)barn_keys_free)};
    double bytes = h5_list_fields(source, table, joined);
    if (file->key.given && source->joins->len == 0) {
        source->base.idle_option = "event-key";
        source->base.idle_reason = why_not_joined(file, table, joined);
    }
    barn_source_info *info = &source->base.info;
    choose_partitions(source, table, bytes);

    pthread_mutex_lock(&file->container->lock);
    info->notes = make_notes(source, table, joined);
    barn_ledger_attach_kept(h5_text_of(file->container, file->container->root, BARN_LEDGER_ATTRIBUTE), &source->arena,
                            info);
    source->base.doubted = h5_find_attribute(file->container->root, H5_BARN_VERSION) &&
                           !h5_find_attribute(file->container->root, H5_BARN_KNOWS_LEDGERS);
    info->identity = h5_text_of(file->container, file->container->root, H5_BARN_UUID);
    pthread_mutex_unlock(&file->container->lock);
    if (!base->stream) return &source->base; /* a file of the store, which its UUID and checksums vouch for */
    barn_marks_add(&source->base.marks, table->path, strlen(table->path));
    if (barn_marks_add_file(&source->base.marks, file->container->stream, err)) return &source->base;
    close_source(&source->base);
    return NULL;
}

void h5_source_set_partitions(barn_source *source, const h5_span *spans, size_t count) {
    h5_source *own = (h5_source *)source;
    own->spans = barn_arena_copy(&own->arena, spans, count * sizeof *spans);
    source->info.partitions = (int64_t)count;
}

h5_span h5_source_partition(const h5_source *source, uint64_t index) {
    if (source->spans) return source->spans[index];
    uint64_t first = index * source->partition_rows;
    return (h5_span){first, MIN(source->partition_rows, (uint64_t)source->base.info.events - first)};
}
