/* import.c - a source over Arrow record batches, which are either held or fetched column by column. */
#include "base/arena.h"
#include "format/arrow/convert.h"
#include "format/arrow/export.h"
#include "format/arrow/table.h"
#include "format/format.h"

enum { PARTITION_ROWS = 1 << 16, MAX_NESTING = 32 };

typedef struct {
    size_t piece, first, rows; /* `first` counts within the piece */
    int64_t first_row;
} stretch;

typedef struct {
    barn_source base;
    barn_arena arena;
    GArray *fields;     /* of barn_field */
    GPtrArray *paths;   /* for each field, its steps; the first is the record batch */
    GArray *partitions; /* of stretch */
    GArray *batches;    /* of struct ArrowArray, unless the table fetches */
    barn_arrow_table table;
    GArray *leaves; /* of size_t: for each field, its place among the schema's leaves */
    size_t leaf_count;
} arrow_source;

typedef struct {
    barn_reader base;
    const stretch *at;
    const barn_arrow_table *table; /* if it fetches; or NULL */
    void *in_table;
    size_t *leaves;             /* by slot */
    struct ArrowArray *fetched; /* of this partition, by slot */
    arrow_scratch scratch[];    /* by slot */
} arrow_reader;

static void release_arrays(struct ArrowArray *arrays, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (arrays[i].release) arrays[i].release(&arrays[i]);
}

static bool seek_arrow(barn_reader *base, uint64_t index, barn_partition *partition, barn_error *err) {
    arrow_reader *reader = (arrow_reader *)base;
    const arrow_source *source = (arrow_source *)base->source;
    release_arrays(reader->fetched, base->column_count);
    reader->at = &g_array_index(source->partitions, stretch, index);
    *partition = (barn_partition){true, reader->at->rows, reader->at->first_row};
    return !reader->table || reader->table->seek(reader->in_table, reader->at->piece, err);
}

static bool read_arrow(barn_reader *base, size_t slot, const barn_rows *rows, barn_column *out, barn_error *err) {
    arrow_reader *reader = (arrow_reader *)base;
    const arrow_source *source = (arrow_source *)base->source;
    const arrow_step *steps = source->paths->pdata[base->columns[slot]];
    struct ArrowArray *array = NULL;
    if (reader->table) {
        array = &reader->fetched[slot];
        if (!array->release && !reader->table->fetch(reader->in_table, reader->leaves[slot], array, err)) return false;
    } else {
        array = &g_array_index(source->batches, struct ArrowArray, reader->at->piece);
    }
    return barn_arrow_convert(array, steps, reader->at->first + rows->first, rows->count, &reader->scratch[slot], out,
                              err);
}

static void free_reader(barn_reader *base) {
    arrow_reader *reader = (arrow_reader *)base;
    release_arrays(reader->fetched, base->column_count);
    for (size_t i = 0; i < base->column_count; i++) barn_arrow_scratch_clear(&reader->scratch[i]);
    if (reader->table) reader->table->free_reader(reader->in_table);
    g_free(reader->leaves);
    g_free(reader->fetched);
    g_free(reader);
}

static barn_reader *new_reader(barn_source *base, const size_t *columns, size_t count, G_GNUC_UNUSED barn_error *err) {
    static const barn_reader_ops ops = {.seek = seek_arrow, .read = read_arrow, .free = free_reader};
    arrow_reader *reader = g_malloc0(sizeof *reader + count * sizeof(arrow_scratch));
    reader->base.ops = &ops;
    reader->fetched = g_new0(struct ArrowArray, count);
    const arrow_source *source = (arrow_source *)base;
    if (!source->table.fetch) return &reader->base;
    reader->table = &source->table;
    reader->leaves = g_new(size_t, count);
    for (size_t i = 0; i < count; i++) reader->leaves[i] = g_array_index(source->leaves, size_t, columns[i]);
    reader->in_table = reader->table->new_reader(reader->table->self, reader->leaves, count, &reader->base.cost);
    return &reader->base;
}

static void close_arrow(barn_source *base) {
    arrow_source *source = (arrow_source *)base;
    release_arrays((struct ArrowArray *)source->batches->data, source->batches->len);
    if (source->table.free) source->table.free(source->table.self);
    g_array_unref(source->batches);
    g_array_unref(source->partitions);
    g_array_unref(source->fields);
    g_array_unref(source->leaves);
    g_ptr_array_unref(source->paths);
    barn_arena_clear(&source->arena);
    g_free(source);
}

static arrow_source *new_source(const char *name) {
    static const barn_source_ops ops = {.new_reader = new_reader, .close = close_arrow};
    arrow_source *source = g_new(arrow_source, 1);
    *source = (arrow_source){.base = {.ops = &ops, .refs = 1},
                             .fields = g_array_new(false, false, sizeof(barn_field)),
                             .leaves = g_array_new(false, false, sizeof(size_t)),
                             .paths = g_ptr_array_new(),
                             .partitions = g_array_new(false, false, sizeof(stretch)),
                             .batches = g_array_new(false, false, sizeof(struct ArrowArray))};
    source->base.info.url = source->base.info.table = barn_arena_text(&source->arena, name, strlen(name));
    return source;
}

static size_t count_leaves(const struct ArrowSchema *node) {
    size_t count = node->n_children == 0;
    for (int64_t i = 0; i < node->n_children; i++) count += count_leaves(node->children[i]);
    return count;
}

/* Adds the columns below one node of the schema. `field` is as far as the nodes above have made it. */
static void add_fields(arrow_source *source, const struct ArrowSchema *node, barn_field field, arrow_step *steps,
                       int level) {
    arrow_layout layout = barn_arrow_layout(node->format);
    steps[level] = (arrow_step){layout, node->dictionary != NULL, 0};
    field.nullable |= layout.kind == ARROW_NULLS || (level > 0 && (node->flags & ARROW_FLAG_NULLABLE));
    bool list = barn_arrow_is_list(layout.kind);
    if (level + 1 == MAX_NESTING || (list && field.depth == BARN_MAX_DEPTH)) {
        field.unreadable = "it is nested too deeply";
    } else if (layout.kind == ARROW_OTHER || (list && node->n_children != 1)) {
        field.unreadable = barn_arena_printf(&source->arena, "barn does not read Arrow's type '%s'", node->format);
    } else if (node->dictionary || list) {
        if (list && field.depth == 0) field.lengths = source->fields->len + 1;
        if (list) field.depth++, field.nullable = false;
        add_fields(source, list ? node->children[0] : node->dictionary, field, steps, level + 1);
        return;
    } else if (layout.kind == ARROW_STRUCT) {
        for (const char *prefix = field.name; steps[level].child < node->n_children; steps[level].child++) {
            const struct ArrowSchema *child = node->children[steps[level].child];
            field.name =
                barn_arena_printf(&source->arena, "%s%s%s", prefix, *prefix ? "." : "", child->name ? child->name : "");
            add_fields(source, child, field, steps, level + 1);
        }
        return;
    }
    field.type = layout.type;
    g_array_append_val(source->fields, field);
    arrow_step *path = barn_arena_copy(&source->arena, steps, (level + 1) * sizeof *steps);
    g_ptr_array_add(source->paths, path);
    if (!source->table.fetch) return;
    for (int i = 0; i <= level; i++) path[i].child = 0;
    g_array_append_val(source->leaves, source->leaf_count);
    source->leaf_count += count_leaves(node);
}

static bool take_schema(arrow_source *source, struct ArrowSchema *schema, barn_error *err) {
    arrow_step steps[MAX_NESTING];
    bool table = barn_arrow_layout(schema->format).kind == ARROW_STRUCT;
    if (table) add_fields(source, schema, (barn_field){.name = ""}, steps, 0);
    schema->release(schema);
    if (source->table.further.count) {
        struct ArrowSchema further;
        barn_arrow_export_schema(source->table.further, &further);
        source->leaf_count = BARN_ARROW_FURTHER;
        add_fields(source, &further, (barn_field){.name = ""}, steps, 0);
        further.release(&further);
    }
    const barn_field *fields = (barn_field *)source->fields->data;
    source->base.info.schema = (barn_schema){source->fields->len, fields};
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < source->fields->len; i++)
        if (!g_hash_table_add(names, (char *)fields[i].name))
            return barn_fail(err, BARN_ERROR_USAGE, "two columns are named '%s'", fields[i].name);
    return table || barn_fail(err, BARN_ERROR_USAGE, "this Arrow data is one array, and not a table of named columns");
}

static void add_piece(arrow_source *source, size_t piece, size_t rows, size_t partition_rows) {
    barn_source_info *info = &source->base.info;
    for (size_t first = 0; first < rows; first += partition_rows) {
        stretch partition = {piece, first, MIN(partition_rows, rows - first), info->events};
        g_array_append_val(source->partitions, partition);
        info->events += (int64_t)partition.rows;
        info->partitions++;
    }
}

static bool check_stream(struct ArrowArrayStream *stream, int code, barn_error *err) {
    const char *message = code ? stream->get_last_error(stream) : NULL;
    return code == 0 ||
           barn_fail(err, BARN_ERROR_IO, "the Arrow stream failed: %s", message ? message : g_strerror(code));
}

static bool read_stream(arrow_source *source, struct ArrowArrayStream *stream, barn_error *err) {
    struct ArrowSchema schema;
    if (!check_stream(stream, stream->get_schema(stream, &schema), err) || !take_schema(source, &schema, err))
        return false;
    for (struct ArrowArray batch; check_stream(stream, stream->get_next(stream, &batch), err);) {
        if (!batch.release) return true;
        add_piece(source, source->batches->len, MAX(batch.length, 0), PARTITION_ROWS);
        g_array_append_val(source->batches, batch);
    }
    return false;
}

barn_source *barn_source_take_arrow(const char *name, struct ArrowArrayStream *stream, barn_error *err) {
    if (!stream->release) {
        barn_fail(err, BARN_ERROR_USAGE, "the Arrow stream has been used up");
        return NULL;
    }
    g_autoptr(barn_source) base = &new_source(name)->base;
    bool ok = read_stream((arrow_source *)base, stream, err);
    stream->release(stream);
    return ok ? g_steal_pointer(&base) : NULL;
}

barn_source *barn_source_take_arrow_table(const char *name, struct ArrowSchema *schema, const barn_arrow_table *table,
                                          barn_error *err) {
    arrow_source *source = new_source(name);
    g_autoptr(barn_source) base = &source->base;
    source->table = *table;
    for (size_t i = 0; i < table->pieces; i++) add_piece(source, i, table->rows[i], table->rows[i]);
    return take_schema(source, schema, err) ? g_steal_pointer(&base) : NULL;
}
