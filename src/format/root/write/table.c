/* table.c - see table.h. */
#include "format/root/write/table.h"
#include "format/root_blocks.h"
#include "source/columns.h"
#include <math.h>

enum {
    CLUSTER_ROWS = 1 << 16,
    CLUSTER_BYTES = 64 << 20,
    MOST_CLUSTER_BYTES = 1 << 29, /* with all that frames them, a basket's bytes must be counted in 31 bits */
    LONGEST_NAME = 4096,
};

/* ROOT reads a meaning into dots, brackets, slashes and the like, so each run of them becomes one underscore. */
static char *name_in_file(barn_arena *arena, const char *name) {
    g_autoptr(GString) text = g_string_new(NULL);
    bool gap = false;
    for (const char *p = name; *p; p++) {
        bool fits = g_ascii_isalnum(*p) || *p == '_' || (unsigned char)*p >= 0x80;
        if (fits && gap && text->len) g_string_append_c(text, '_');
        if (fits) g_string_append_c(text, *p);
        gap = !fits;
    }
    return barn_arena_printf(arena, "%s", text->len ? text->str : "_");
}

root_kept *root_table_add_column(root_table *table, barn_field field) {
    root_kept *column = barn_arena_new(&table->arena, root_kept, 1);
    column->field = field;
    column->stored = g_array_new(false, false, sizeof(root_stored));
    g_ptr_array_add(table->columns, column);
    return column;
}

static bool claim_name(root_table *table, const char *name, root_kept *column, const char *kept_as, barn_error *err) {
    if (strlen(name) > LONGEST_NAME)
        return barn_fail(err, BARN_ERROR_LIMIT, "the name '%.40s...' is longer than %d bytes", name, LONGEST_NAME);
    return g_hash_table_insert(table->names, (char *)name, column) ||
           barn_fail(err, BARN_ERROR_ANALYSIS,
                     "'%s' and another column both need the name '%s' in a ROOT file; give one of them another",
                     kept_as, name);
}

static bool add_given(root_table *table, const barn_field *field, barn_error *err) {
    const char *name = name_in_file(&table->arena, field->name);
    root_kept *column = root_table_add_column(table, (barn_field){.name = name,
                                                                  .type = field->type,
                                                                  .depth = field->depth,
                                                                  .nullable = field->nullable,
                                                                  .lengths = field->lengths});
    if (!claim_name(table, name, column, field->name, err)) return false;
    return !field->nullable || !table->kind->has_valid_branches ||
           claim_name(table, barn_arena_printf(&table->arena, "%s" ROOT_VALID_SUFFIX, name), NULL, field->name, err);
}

static bool restart_offsets(barn_buffer *offsets, barn_error *err) {
    offsets->size = 0;
    return barn_buffer_append(offsets, &(uint32_t){0}, sizeof(uint32_t), err);
}

static bool start_cluster(root_table *table, barn_error *err) {
    table->rows = table->bytes = 0;
    for (size_t i = 0; i < table->columns->len; i++) {
        root_kept *column = root_table_column(table, i);
        column->values.size = column->valid.size = 0;
        for (int level = 0; level < column->field.depth; level++)
            if (!restart_offsets(&column->offsets[level], err)) return false;
        if (column->field.type == BARN_STRING && !restart_offsets(&column->text_offsets, err)) return false;
    }
    return true;
}

root_table *root_table_new(root_writer *file, barn_pool *pool, const root_table_kind *kind, const char *name,
                           barn_schema schema, barn_error *err) {
    g_autoptr(root_table) table = g_new0(root_table, 1);
    *table = (root_table){.kind = kind,
                          .file = file,
                          .pool = pool,
                          .columns = g_ptr_array_new(),
                          .given = schema.count,
                          .names = g_hash_table_new(g_str_hash, g_str_equal),
                          .clusters = g_array_set_size(g_array_new(false, true, sizeof(uint64_t)), 1)};
    table->name = barn_arena_printf(&table->arena, "%s", name);
    if (!root_folder_for(file, name, err)) return NULL;
    for (size_t i = 0; i < schema.count; i++)
        if (!add_given(table, &schema.fields[i], err)) return NULL;
    root_counters_assign(table);
    return start_cluster(table, err) ? g_steal_pointer(&table) : NULL;
}

void root_table_free(root_table *table) {
    if (!table) return;
    for (size_t i = 0; i < table->columns->len; i++) {
        root_kept *column = root_table_column(table, i);
        for (int level = 0; level < BARN_MAX_DEPTH; level++) barn_buffer_clear(&column->offsets[level]);
        for (size_t k = 0; k < ROOT_MOST_PIECES; k++) barn_buffer_clear(&column->pieces[k].packed);
        barn_buffer_clear(&column->text_offsets);
        barn_buffer_clear(&column->values);
        barn_buffer_clear(&column->valid);
        g_array_unref(column->stored);
    }
    g_ptr_array_unref(table->columns);
    g_hash_table_unref(table->names);
    g_array_unref(table->clusters);
    barn_arena_clear(&table->arena);
    g_free(table);
}

static void pack_piece(void *argument, barn_workbench *bench) {
    root_piece *piece = argument;
    root_pen pen = {.bytes = bench->plain};
    pen.bytes.size = piece->packed.size = 0;
    piece->encode(piece, &pen);
    bench->plain = pen.bytes;
    piece->plain_size = pen.bytes.size;
    int compression = piece->table->file->compression;
    piece->failed = pen.failed || (compression && !barn_root_blocks_pack(&bench->codec, compression, pen.bytes.data,
                                                                         pen.bytes.size, &piece->packed, NULL));
}

void root_piece_start(root_table *table, root_kept *column, size_t index, root_encoder *encode, int level) {
    root_piece *piece = &column->pieces[index];
    *piece = (root_piece){table, column, encode, level, .packed = piece->packed};
    barn_pool_run(table->pool, pack_piece, piece);
}

void root_pieces_put(root_table *table, const root_piece *const *pieces, size_t count) {
    root_pen *pen = &table->file->object;
    size_t plain = 0, packed = 0;
    for (size_t i = 0; i < count; i++) {
        if (pieces[i]->failed) pen->failed = !barn_fail(pen->err, BARN_ERROR_LIMIT, "out of memory to compress rows");
        plain += pieces[i]->plain_size;
        packed += pieces[i]->packed.size;
    }
    for (size_t i = 0; i < count; i++) {
        if (table->file->compression && packed < plain)
            root_put_bytes(pen, pieces[i]->packed.data, pieces[i]->packed.size);
        else
            pieces[i]->encode(pieces[i], pen);
    }
}

static bool write_cluster(root_table *table, barn_error *err) {
    if (table->rows == 0) return true;
    if (!root_counters_fill(table, err)) return false;
    for (size_t i = 0; i < table->columns->len; i++) table->kind->start(table, root_table_column(table, i));
    barn_pool_wait(table->pool);
    for (size_t i = 0; i < table->columns->len; i++) table->kind->store(table, root_table_column(table, i));
    uint64_t end = root_cluster_start(table, root_cluster_count(table)) + table->rows;
    g_array_append_val(table->clusters, end);
    return root_writer_check(table->file, err) && start_cluster(table, err);
}

static bool append_offsets(barn_buffer *to, const uint32_t *offsets, size_t count, barn_error *err) {
    uint32_t *out = barn_buffer_extend(to, count, sizeof *out, err);
    if (!out) return false;
    uint32_t shift = out[-1] - offsets[0];
    for (size_t i = 0; i < count; i++) out[i] = offsets[i + 1] + shift;
    return true;
}

static bool append_texts(root_kept *to, const barn_column *column, size_t begin, size_t end, barn_error *err) {
    uint32_t *ends = barn_buffer_extend(&to->text_offsets, end - begin, sizeof *ends, err);
    for (size_t i = begin; ends && i < end; i++) {
        size_t size = column->valid && !column->valid[i] ? 0 : column->text_offsets[i + 1] - column->text_offsets[i];
        if (!barn_buffer_append(&to->values, (const char *)column->values + column->text_offsets[i], size, err))
            return false;
        ends[i - begin] = to->values.size;
    }
    return ends != NULL;
}

static bool append_numbers(root_kept *to, const barn_column *column, size_t begin, size_t end, barn_error *err) {
    size_t size = barn_type_size(column->type), count = end - begin;
    uint8_t *out = barn_buffer_extend(&to->values, count, size, err);
    if (!out) return false;
    memcpy(out, (const uint8_t *)column->values + begin * size, count * size);
    for (size_t i = 0; column->type == BARN_BOOL && i < count; i++) out[i] = out[i] != 0;
    const void *nothing =
        column->type == BARN_F32 ? (const void *)&(float){NAN} : &(double){column->type == BARN_F64 ? NAN : 0};
    for (size_t i = 0; column->valid && i < count; i++)
        if (!column->valid[begin + i]) memcpy(out + i * size, nothing, size);
    return true;
}

static bool append_column(root_kept *to, const barn_column *column, barn_error *err) {
    size_t begin, end;
    for (int level = 0; level < column->depth; level++) {
        barn_column_span(column, level, &begin, &end);
        if (begin < end && !append_offsets(&to->offsets[level], column->offsets[level] + begin, end - begin, err))
            return false;
    }
    barn_column_span(column, column->depth, &begin, &end);
    if (begin == end) return true;
    if (to->field.nullable) {
        uint8_t *flags = barn_buffer_extend(&to->valid, end - begin, 1, err);
        if (!flags) return false;
        for (size_t i = begin; i < end; i++) flags[i - begin] = !column->valid || column->valid[i];
    }
    return (column->type == BARN_STRING ? append_texts : append_numbers)(to, column, begin, end, err);
}

static size_t column_bytes(const barn_column *column) {
    size_t begin, end, bytes = 0;
    for (int level = 0; level <= column->depth; level++) {
        barn_column_span(column, level, &begin, &end);
        bytes += (end - begin) * (level < column->depth ? sizeof(uint32_t) : barn_type_size(column->type));
    }
    if (column->type != BARN_STRING || begin == end) return bytes;
    return bytes + (end - begin) * sizeof(uint32_t) + (column->text_offsets[end] - column->text_offsets[begin]);
}

static size_t window_bytes(const root_table *table, const barn_column *columns, size_t first, size_t rows) {
    size_t bytes = 0;
    for (size_t i = 0; i < table->given; i++) {
        barn_column window = barn_column_window(&columns[i], first, rows);
        bytes += column_bytes(&window);
    }
    return bytes;
}

bool root_table_append(root_table *table, const barn_column *columns, size_t rows, barn_error *err) {
    for (size_t first = 0, step; first < rows; first += step) {
        size_t bytes;
        step = MIN(rows - first, CLUSTER_ROWS - table->rows);
        while ((bytes = window_bytes(table, columns, first, step)) > CLUSTER_BYTES && step > 1) step /= 2;
        if (bytes > MOST_CLUSTER_BYTES)
            return barn_fail(err, BARN_ERROR_LIMIT, "a row in a ROOT file has at most %d MB", MOST_CLUSTER_BYTES >> 20);
        for (size_t i = 0; i < table->given; i++) {
            barn_column window = barn_column_window(&columns[i], first, step);
            if (!append_column(root_table_column(table, i), &window, err)) return false;
        }
        table->rows += step;
        table->bytes += bytes;
        if ((table->rows == CLUSTER_ROWS || table->bytes >= CLUSTER_BYTES) && !write_cluster(table, err)) return false;
    }
    return true;
}

GPtrArray *root_table_in_order(const root_table *table) {
    GPtrArray *order = g_ptr_array_new();
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < table->given; i++) {
        root_kept *column = root_table_column(table, i);
        if (column->counter && g_hash_table_add(listed, column->counter)) g_ptr_array_add(order, column->counter);
        if (g_hash_table_add(listed, column)) g_ptr_array_add(order, column);
    }
    return order;
}

bool root_table_finish(root_table *table, barn_error *err) {
    if (!write_cluster(table, err)) return false;
    table->kind->describe(table);
    return root_writer_check(table->file, err);
}
