/* nest.c - see nest.h. */
#include "format/hdf5/nest.h"

#define INDEX_ENDING "_idx"

static const h5_column *find_integers(const h5_table *table, const char *name) {
    for (const h5_column *c = table->columns; c < table->columns + table->column_count; c++)
        if (g_str_equal(c->name, name) && c->values.type && h5_is_integer(c->values.type) && !c->scaled &&
            !c->list_count && h5_values_in_row(&c->values) == 1)
            return c;
    return NULL;
}

h5_indices h5_indices_of(const h5_table *table) {
    h5_indices indices = {0};
    const char *end = table->self_contained ? NULL : strchr(table->path, '.');
    while (end && *end && indices.count < BARN_MAX_DEPTH) {
        end += 1 + strcspn(end + 1, ".");
        g_autofree char *name = g_strdup_printf("%.*s" INDEX_ENDING, (int)(end - table->path), table->path);
        const h5_column *column = find_integers(table, name);
        if (column) indices.columns[indices.count++] = column;
    }
    return indices;
}

bool h5_catalog_nests(const h5_catalog *catalog) {
    for (size_t i = 0; i < catalog->table_count; i++)
        if (h5_indices_of(&catalog->tables[i]).count) return true;
    return false;
}

static bool is_named_by(const h5_table *table, const h5_column *index) {
    return g_str_has_prefix(index->name, table->path) && g_str_equal(index->name + strlen(table->path), INDEX_ENDING);
}

/* Whether the index columns of `table` are the first `count` of `all`. */
static bool has_indices(const h5_table *table, const h5_indices *all, size_t count) {
    h5_indices own = h5_indices_of(table);
    for (size_t i = 0; own.count == count && i < count; i++)
        if (!g_str_equal(own.columns[i]->name, all->columns[i]->name)) return false;
    return own.count == count;
}

const h5_table *h5_table_above(const h5_catalog *catalog, const h5_table *table) {
    h5_indices indices = h5_indices_of(table);
    for (size_t count = indices.count; count > 0; count--)
        for (const h5_table *other = catalog->tables; other < catalog->tables + catalog->table_count; other++)
            if (other != table && is_named_by(other, indices.columns[count - 1]) && has_indices(other, &indices, count))
                return other;
    return NULL;
}

bool h5_tables_are_kin(const h5_table *a, const h5_table *b) {
    size_t word = strcspn(a->path, ".");
    return a->path[word] && strncmp(a->path, b->path, word + 1) == 0;
}

const h5_column *h5_slice_column(const h5_table *table) { return find_integers(table, "subevt"); }
