/* memory.c - a source over columns that someone else holds in memory. */
#include "source/columns.h"
#include "source/source.h"

enum { PARTITION_ROWS = 1 << 16 };

typedef struct {
    size_t chunk, first, rows; /* `first` counts within the chunk */
    int64_t first_row;
} stretch;

typedef struct {
    barn_source base;
    barn_arena arena;
    const barn_column *columns;
    GArray *partitions; /* of stretch */
    void (*release)(void *owner);
    void *owner;
} memory_source;

typedef struct {
    barn_reader base;
    const stretch *at;
} memory_reader;

static bool seek_memory(barn_reader *base, uint64_t index, barn_partition *partition, G_GNUC_UNUSED barn_error *err) {
    memory_reader *reader = (memory_reader *)base;
    reader->at = &g_array_index(((memory_source *)base->source)->partitions, stretch, index);
    *partition = (barn_partition){true, reader->at->rows, reader->at->first_row};
    return true;
}

static bool read_memory(barn_reader *base, size_t slot, const barn_rows *rows, barn_column *out,
                        G_GNUC_UNUSED barn_error *err) {
    const memory_source *source = (memory_source *)base->source;
    const stretch *at = ((memory_reader *)base)->at;
    const barn_column *whole = &source->columns[at->chunk * source->base.info.schema.count + base->columns[slot]];
    *out = barn_column_window(whole, at->first + rows->first, rows->count);
    return true;
}

static void free_reader(barn_reader *reader) { g_free(reader); }

static barn_reader *new_reader(G_GNUC_UNUSED barn_source *source, G_GNUC_UNUSED const size_t *columns,
                               G_GNUC_UNUSED size_t count, G_GNUC_UNUSED barn_error *err) {
    static const barn_reader_ops ops = {.seek = seek_memory, .read = read_memory, .free = free_reader};
    memory_reader *reader = g_new0(memory_reader, 1);
    reader->base.ops = &ops;
    return &reader->base;
}

static void close_memory(barn_source *base) {
    memory_source *source = (memory_source *)base;
    if (source->release) source->release(source->owner);
    g_array_unref(source->partitions);
    barn_arena_clear(&source->arena);
    g_free(source);
}

static bool check_chunk(barn_schema schema, const barn_column *columns, size_t *rows, barn_error *err) {
    const barn_field *first = NULL;
    for (size_t i = 0; i < schema.count; i++) {
        const barn_field *field = &schema.fields[i];
        if (field->unreadable) continue;
        if (columns[i].type != field->type || columns[i].depth != field->depth)
            return barn_fail(err, BARN_ERROR_USAGE, "the column '%s' is not of its declared type", field->name);
        if (!first) first = field, *rows = columns[i].rows;
        if (columns[i].rows != *rows)
            return barn_fail(err, BARN_ERROR_USAGE, "the column '%s' has %zu rows, but '%s' has %zu", field->name,
                             columns[i].rows, first->name, *rows);
    }
    return true;
}

barn_source *barn_source_from_columns(const char *name, barn_schema schema, const barn_column *columns, size_t chunks,
                                      void (*release)(void *owner), void *owner, barn_error *err) {
    static const barn_source_ops ops = {.new_reader = new_reader, .close = close_memory};
    memory_source *source = g_new(memory_source, 1);
    *source = (memory_source){.base = {.ops = &ops, .refs = 1}, .release = release, .owner = owner};
    g_autoptr(barn_source) base = &source->base;
    source->partitions = g_array_new(false, false, sizeof(stretch));
    if (chunks * schema.count > 0)
        source->columns = barn_arena_copy(&source->arena, columns, chunks * schema.count * sizeof *columns);
    barn_source_info *info = &base->info;
    info->url = info->table = barn_arena_text(&source->arena, name, strlen(name));
    info->schema = (barn_schema){schema.count, barn_fields_copy(&source->arena, schema)};
    for (size_t chunk = 0; chunk < chunks && schema.count > 0; chunk++) {
        size_t rows = 0;
        if (!check_chunk(schema, &columns[chunk * schema.count], &rows, err)) return NULL;
        for (size_t first = 0; first < rows; first += PARTITION_ROWS) {
            stretch partition = {chunk, first, MIN(PARTITION_ROWS, rows - first), info->events};
            g_array_append_val(source->partitions, partition);
            info->events += (int64_t)partition.rows;
        }
    }
    info->partitions = source->partitions->len;
    return g_steal_pointer(&base);
}
