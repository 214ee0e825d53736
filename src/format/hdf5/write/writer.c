/* writer.c - the public writer: events, and tables of the caller's own design. */
#include "format/hdf5/write/writer.h"
#include "format/hdf5/layout.h"
#include <barn/writer.h>

struct barn_writer {
    barn_pool *pool;
    h5_outfile *outfile;
    char **packing;
    barn_sink *events;
    GHashTable *outlets;    /* by the h5_node of a column of the caller's tables */
    GHashTable *attributes; /* a table's name -> its attributes' names and texts in turn, until the table has a node */
    bool spent;             /* by a commit, or by a write that failed half way */
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_writer, barn_writer_close)

bool h5_compression_parse(const char *name, h5_compression *compression, barn_error *err) {
    static const char *const names[] = {[H5_GZIP] = "gzip", [H5_ZSTD] = "zstd", [H5_UNCOMPRESSED] = "none"};
    for (*compression = H5_GZIP; *compression < G_N_ELEMENTS(names); ++*compression)
        if (!name || g_str_equal(name, names[*compression])) return true;
    return barn_fail(err, BARN_ERROR_USAGE, "there is no compression '%s'; choose none, gzip or zstd", name);
}

static bool check_name(const char *what, const char *name, barn_error *err) {
    if (*name && !strchr(name, '/') && !g_str_equal(name, ".") && strlen(name) <= H5_MAX_NAME) return true;
    return barn_fail(err, BARN_ERROR_USAGE, "'%.80s' cannot name %s: a name has 1 to %d bytes and no '/'", name, what,
                     H5_MAX_NAME);
}

static bool check_attribute_name(const char *name, barn_error *err) {
    return check_name("an attribute", name, err) &&
           (!g_str_has_prefix(name, "barn_") ||
            barn_fail(err, BARN_ERROR_USAGE, "attributes named barn_* are barn's own"));
}

bool h5_set_own_text(h5_outfile *outfile, h5_node *node, const char *name, const char *text, barn_error *err) {
    uint8_t reference[H5_REFERENCE_SIZE];
    if (!h5_outfile_store_text(outfile, text, strlen(text), reference, err)) return false;
    h5_node_set_value(node, name, BARN_STRING, reference);
    return true;
}

bool h5_set_text(h5_outfile *outfile, h5_node *node, const char *name, const char *text, barn_error *err) {
    return check_attribute_name(name, err) && h5_set_own_text(outfile, node, name, text, err);
}

barn_writer *barn_writer_open(const char *path, const barn_writer_options *options, barn_error *err) {
    barn_writer_options chosen = options ? *options : (barn_writer_options){0};
    h5_compression compression;
    if (!h5_compression_parse(chosen.compression, &compression, err) || !h5_packing_check(chosen.packing, NULL, err))
        return NULL;
    g_autoptr(barn_writer) writer = g_new0(barn_writer, 1);
    writer->pool = barn_pool_new(chosen.threads);
    writer->packing = g_strdupv((char **)chosen.packing);
    writer->outlets = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    writer->attributes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    if (!(writer->outfile = h5_outfile_open(path, 0, NULL, writer->pool, err))) return NULL;
    writer->outfile->compression = compression;
    return g_steal_pointer(&writer);
}

static bool check_unspent(const barn_writer *writer, barn_error *err) {
    return !writer->spent ||
           barn_fail(err, BARN_ERROR_USAGE, "the writer of '%s' has finished or failed", writer->outfile->path);
}

static bool refuse_mixture(barn_error *err) {
    return barn_fail(err, BARN_ERROR_USAGE, "a file holds either batches of events or tables of your own, not both");
}

bool barn_writer_append(barn_writer *writer, const barn_batch *batch, barn_error *err) {
    const char *const *packing = (const char *const *)writer->packing;
    if (!check_unspent(writer, err)) return false;
    if (g_hash_table_size(writer->outlets)) return refuse_mixture(err);
    if (batch->schema.count == 0) return barn_fail(err, BARN_ERROR_USAGE, "there is no column to write");
    if (!writer->events && !(h5_packing_check(packing, &batch->schema, err) &&
                             (writer->events = h5_events_new(writer->outfile, batch->schema, packing, err))))
        return false;
    writer->spent = batch->rows > 0 && !barn_sink_write(writer->events, batch, NULL, err);
    return !writer->spent;
}

static h5_outlet *find_outlet(const barn_writer *writer, const h5_node *table, const char *name) {
    return table ? g_hash_table_lookup(writer->outlets, g_tree_lookup(table->children, name)) : NULL;
}

static bool check_table(const barn_writer *writer, const h5_node *table, const barn_table_column *columns, size_t count,
                        barn_error *err) {
    if (count == 0) return barn_fail(err, BARN_ERROR_USAGE, "there is no column to write");
    if (table && count != (size_t)g_tree_nnodes(table->children))
        return barn_fail(err, BARN_ERROR_USAGE, "it has %d columns, not %zu", g_tree_nnodes(table->children), count);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (const barn_table_column *c = columns; c < columns + count; c++) {
        if (!check_name("a column", c->name, err)) return false;
        if (!g_hash_table_add(names, (char *)c->name))
            return barn_fail(err, BARN_ERROR_USAGE, "'%s' is given twice", c->name);
        if (c->type > BARN_STRING || c->width > H5_MAX_BLOCK / H5_REFERENCE_SIZE)
            return barn_fail(err, BARN_ERROR_USAGE, "'%s' has no valid type, or rows of over 2^26 values", c->name);
        if (c->rows != columns->rows)
            return barn_fail(err, BARN_ERROR_USAGE,
                             "its columns must be equally long, but '%s' has %zu rows and '%s' has %zu", columns->name,
                             columns->rows, c->name, c->rows);
        const h5_outlet *outlet = find_outlet(writer, table, c->name);
        if (table && !outlet) return barn_fail(err, BARN_ERROR_USAGE, "it has no column '%s'", c->name);
        if (table && (outlet->type != c->type || outlet->node->width != c->width))
            return barn_fail(err, BARN_ERROR_USAGE, "'%s' has another type or width than at first, when it was %s",
                             c->name, barn_type_name(outlet->type));
    }
    return true;
}

static h5_node *add_table(barn_writer *writer, const char *name, const barn_table_column *columns, size_t count) {
    h5_node *table = h5_outfile_new_table(writer->outfile);
    h5_node_adopt(writer->outfile->root, name, table);
    for (const barn_table_column *c = columns; c < columns + count; c++) {
        g_autofree char *path = g_strconcat(name, ".", c->name, NULL);
        h5_outlet outlet =
            h5_outlet_new(writer->outfile, path, c->type, c->width, (const char *const *)writer->packing);
        h5_node_adopt(table, c->name, outlet.node);
        g_hash_table_insert(writer->outlets, outlet.node, g_memdup2(&outlet, sizeof outlet));
    }
    return table;
}

static bool append_column(h5_outfile *outfile, const h5_outlet *outlet, const barn_table_column *column,
                          barn_error *err) {
    size_t count = column->rows * MAX(column->width, 1);
    g_auto(barn_buffer) scratch = {0};
    if (column->type != BARN_STRING) {
        const void *values = h5_pack(&outlet->packing, column->type, column->values, count, &scratch, err);
        return values && h5_outfile_append(outfile, outlet->node, values, column->rows, err);
    }
    if (!barn_buffer_resize(&scratch, count, H5_REFERENCE_SIZE, err)) return false;
    for (size_t i = 0; i < count; i++) {
        const char *text = ((const char *const *)column->values)[i];
        if (!h5_outfile_store_text(outfile, text, text ? strlen(text) : 0,
                                   (uint8_t *)scratch.data + i * H5_REFERENCE_SIZE, err))
            return false;
    }
    return h5_outfile_append(outfile, outlet->node, scratch.data, column->rows, err);
}

bool barn_writer_append_table(barn_writer *writer, const char *table, const barn_table_column *columns, size_t count,
                              barn_error *err) {
    if (!check_unspent(writer, err) || !check_name("a table", table, err)) return false;
    if (writer->events) return refuse_mixture(err);
    h5_node *node = g_tree_lookup(writer->outfile->root->children, table);
    if (!check_table(writer, node, columns, count, err)) return barn_error_prefix(err, "table '%s'", table);
    if (!node) node = add_table(writer, table, columns, count);
    for (const barn_table_column *c = columns; c < columns + count && c->rows; c++)
        if ((writer->spent = !append_column(writer->outfile, find_outlet(writer, node, c->name), c, err)))
            return barn_error_prefix(err, "table '%s': column '%s'", table, c->name);
    return true;
}

bool barn_writer_set_attribute(barn_writer *writer, const char *table, const char *name, const char *value,
                               barn_error *err) {
    if (!check_unspent(writer, err) || !check_attribute_name(name, err)) return false;
    if (!table) return h5_set_text(writer->outfile, writer->outfile->root, name, value, err);
    GPtrArray *texts = g_hash_table_lookup(writer->attributes, table);
    if (!texts)
        g_hash_table_insert(writer->attributes, g_strdup(table), texts = g_ptr_array_new_with_free_func(g_free));
    g_ptr_array_add(texts, g_strdup(name));
    g_ptr_array_add(texts, g_strdup(value));
    return true;
}

static bool attach_attributes(barn_writer *writer, barn_error *err) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, writer->attributes);
    GPtrArray *texts;
    for (const char *name; g_hash_table_iter_next(&each, (gpointer *)&name, (gpointer *)&texts);) {
        h5_node *table = g_tree_lookup(writer->outfile->root->children, name);
        if (!table)
            return barn_fail(err, BARN_ERROR_USAGE, "an attribute was set for '%s', but there is no such table", name);
        for (guint i = 0; i < texts->len; i += 2)
            if (!h5_set_text(writer->outfile, table, texts->pdata[i], texts->pdata[i + 1], err)) return false;
    }
    return true;
}

bool barn_writer_commit(barn_writer *writer, barn_error *err) {
    if (!check_unspent(writer, err)) return false;
    writer->spent = true;
    if (writer->events && !barn_sink_commit(writer->events, err)) return false;
    return attach_attributes(writer, err) && h5_outfile_commit(writer->outfile, err);
}

void barn_writer_close(barn_writer *writer) {
    if (!writer) return;
    barn_sink_close(writer->events);
    h5_outfile_close(writer->outfile);
    barn_pool_free(writer->pool);
    g_strfreev(writer->packing);
    g_hash_table_unref(writer->outlets);
    g_hash_table_unref(writer->attributes);
    g_free(writer);
}
