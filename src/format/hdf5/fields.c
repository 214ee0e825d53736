/* fields.c - the schema of a table as events, with the other tables as collections and records. */
#include "format/hdf5/nest.h"
#include "format/hdf5/source.h"

typedef struct {
    h5_source *source;
    const h5_table *events;
    bool nests;              /* the file does, and the events are no rows within others */
    GArray *fields, *places; /* of barn_field and h5_field */
    GHashTable *names;
    GHashTable *lengths; /* from a tie or the ends of lists to their number, as in barn_field */
    double bytes;        /* of all columns, unpacked */
    struct joined_table {
        const h5_tie *tie;
        barn_keys *own_keys; /* that tell its rows apart, once a table below it needs them */
    } * tables;              /* for each of the file's */
} lister;

static struct joined_table *entry_of(const lister *l, const h5_table *table) {
    return &l->tables[table - l->source->file->catalog.tables];
}

/* In barn's own files, what columns share depends on the events, and so is not told. */
static uint32_t lengths_of(const lister *l, const h5_column *column, const h5_tie *tie) {
    while (tie && tie->above) tie = tie->above;
    const void *lists = tie && !tie->is_record ? (const void *)tie : NULL;
    if (!tie && column->list_count && !l->source->file->catalog.events) lists = column->ends[0];
    if (lists && !g_hash_table_contains(l->lengths, lists))
        g_hash_table_insert(l->lengths, (void *)lists, GUINT_TO_POINTER(l->fields->len + 1));
    return GPOINTER_TO_UINT(g_hash_table_lookup(l->lengths, lists));
}

static void add_field(lister *l, const char *name, const h5_column *column, const h5_tie *tie, bool alias) {
    if (!g_hash_table_add(l->names, (char *)name) && (tie || alias)) return;
    const h5_values *values = &column->values;
    barn_field field = {.name = name,
                        .type = h5_column_type(column),
                        .depth = h5_column_depth(column) + (tie ? tie->depth : 0),
                        .nullable = column->nullable || (tie && tie->is_record && h5_column_depth(column) == 0),
                        .alias = alias,
                        .original = alias && !tie ? column - l->events->columns + 1 : 0,
                        .stored_type = values->type ? values->type->name : NULL,
                        .unreadable = column->unreadable,
                        .lengths = lengths_of(l, column, tie)};
    if (field.depth > BARN_MAX_DEPTH) field.unreadable = "its lists nest too deeply";
    field.depth = MIN(field.depth, BARN_MAX_DEPTH);
    if (!alias && !field.unreadable) {
        uint64_t size = values->dataset->shape.extent[0] * h5_values_in_row(values) * values->type->size;
        field.stored_bytes = values->dataset->filter_count ? 0 : size;
        l->bytes += (double)size;
    }
    g_array_append_val(l->fields, field);
    g_array_append_val(l->places, ((h5_field){column, tie}));
}

static void add_prefixed(lister *l, const h5_table *table, const h5_tie *tie) {
    const char *prefix = g_str_equal(table->path, "/") ? "root" : table->path;
    for (const h5_column *c = table->columns; c < table->columns + table->column_count; c++) {
        char *name = barn_arena_printf(&l->source->arena, "%s.%s", prefix, c->name);
        add_field(l, g_strdelimit(name, "/", '.'), c, tie, !tie);
    }
}

/* The ids of a table's rows, and then these index columns. */
static barn_keys *new_keys(const lister *l, const h5_table *table, const h5_indices *indices) {
    const h5_file *file = l->source->file;
    h5_key key = file->key;
    for (size_t i = 0; i < indices->count; i++) key.names[key.count++] = indices->columns[i]->name;
    barn_keys *keys = h5_ids_new(file->container, &key, table);
    if (keys) g_ptr_array_add(l->source->keys, keys);
    return keys;
}

/* With whole spills for events, the rows of several slices have the same indices. */
static bool can_nest(const lister *l, const h5_table *table) {
    const h5_file *file = l->source->file;
    const h5_column *slice = h5_slice_column(table);
    return l->nests && file->ids[table - file->catalog.tables] && (!slice || h5_key_has(&file->key, table, slice));
}

static const h5_tie *tie_of(const lister *l, const h5_table *table) {
    const h5_file *file = l->source->file;
    if (entry_of(l, table)->tie) return entry_of(l, table)->tie;
    h5_tie *tie = barn_arena_new(&l->source->arena, h5_tie, 1);
    const h5_table *above = can_nest(l, table) ? h5_table_above(&file->catalog, table) : NULL;
    h5_indices shared = above && can_nest(l, above) ? h5_indices_of(above) : (h5_indices){0};
    barn_keys **outer = shared.count ? &entry_of(l, above)->own_keys : NULL, *inner = NULL;
    if (outer && !*outer) *outer = new_keys(l, above, &shared);
    if (outer && *outer && (inner = new_keys(l, table, &shared))) {
        tie->above = tie_of(l, above);
        tie->join = barn_join_new(*outer, inner);
    } else {
        tie->join = barn_join_new(file->ids[l->events - file->catalog.tables], file->ids[table - file->catalog.tables]);
    }
    g_ptr_array_add(l->source->joins, tie->join);
    tie->is_record = can_nest(l, table) && h5_indices_of(table).count == (inner ? shared.count : 0) &&
                     (inner || h5_tables_are_kin(table, l->events));
    tie->depth = (tie->above ? tie->above->depth : 0) + !tie->is_record;
    return entry_of(l, table)->tie = tie;
}

/* A start of paths that is no table itself, such as rec, would pass for a collection if most columns below it are
 * lists. It is a record once it has a single value of its own, so it gets an id of the rows that it lies in. */
static void anchor_prefixes(lister *l) {
    const h5_file *file = l->source->file;
    g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);
    const h5_table *first = file->catalog.tables, *end = first + file->catalog.table_count;
    for (const h5_table *table = first; table < end; table++)
        if (entry_of(l, table)->tie || table == l->events) g_hash_table_add(paths, (char *)table->path);
    for (const h5_table *table = first; table < end; table++) {
        const h5_tie *tie = entry_of(l, table)->tie;
        const h5_table *holder = tie && tie->above ? h5_table_above(&file->catalog, table) : l->events;
        const h5_column *ids[H5_MAX_KEY_COLUMNS];
        if (!tie || !h5_key_columns(&file->key, holder, ids)) continue;
        const char *rest = table->path + (tie->above ? strlen(holder->path) + 1 : 0);
        for (rest = strchr(rest, '.'); rest; rest = strchr(rest + 1, '.')) {
            g_autofree char *prefix = g_strndup(table->path, (size_t)(rest - table->path));
            if (g_hash_table_contains(paths, prefix)) continue;
            char *name = barn_arena_printf(&l->source->arena, "%s.%s", prefix, ids[0]->name);
            add_field(l, g_strdelimit(name, "/", '.'), ids[0], tie->above, true);
        }
    }
}

static void add_tables(lister *l, bool joined) {
    const h5_table *events = l->events;
    const h5_file *file = l->source->file;
    for (size_t i = 0; i < events->column_count; i++)
        add_field(l, events->columns[i].name, &events->columns[i], NULL, false);
    for (size_t i = 0; joined && i < file->catalog.table_count; i++) {
        const h5_table *table = &file->catalog.tables[i];
        if (file->ids[i] && table != events) add_prefixed(l, table, tie_of(l, table));
    }
    if (events != file->catalog.events && !g_str_equal(events->path, "/")) add_prefixed(l, events, NULL);
    if (l->nests) anchor_prefixes(l);
}

double h5_list_fields(h5_source *source, const h5_table *table, bool joined) {
    const h5_file *file = source->file;
    g_autoptr(GArray) fields = g_array_new(false, false, sizeof(barn_field));
    g_autoptr(GArray) places = g_array_new(false, false, sizeof(h5_field));
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) lengths = g_hash_table_new(NULL, NULL);
    g_autofree struct joined_table *tables = g_new0(struct joined_table, file->catalog.table_count);
    lister l = {source, table, file->nests && !h5_indices_of(table).count, fields, places, names, lengths, 0, tables};
    add_tables(&l, joined);
    source->base.info.schema =
        (barn_schema){fields->len, barn_arena_copy(&source->arena, fields->data, fields->len * sizeof(barn_field))};
    source->fields = barn_arena_copy(&source->arena, places->data, places->len * sizeof(h5_field));
    return l.bytes;
}
