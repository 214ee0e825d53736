/* tables.c - finds the tables of a file: groups of datasets, compound datasets, matrices with named columns,
 * LEGEND's lists, pandas' frames, and the events of barn's own files. */
#include "format/hdf5/tables.h"
#include "format/hdf5/layout.h"
#include "format/hdf5/parse.h"
#include "format/hdf5/rows.h"
#include <math.h>

enum { MAX_NAMES = 1 << 20 }; /* links can make far more paths than there are objects */

typedef struct {
    h5_container *file;
    barn_arena *arena;
    GArray *tables, *objects;
    size_t names;
    const h5_object *ancestors[H5_MAX_NESTING];
} finder;

barn_type h5_column_type(const h5_column *column) {
    const h5_type *type = column->values.type;
    if (column->scaled) return column->unscaled_type;
    if (type && type->kind == H5_SEQUENCE) type = type->base;
    return type && type->kind == H5_NUMBER ? type->number : BARN_STRING;
}

int h5_column_depth(const h5_column *column) {
    return column->list_count + column->axis_count + (column->values.type && column->values.type->kind == H5_SEQUENCE);
}

static const char *join(const finder *f, const char *prefix, const char *separator, const char *name) {
    return *prefix ? barn_arena_printf(f->arena, "%s%s%s", prefix, separator, name) : name;
}

static bool has_rows(const h5_object *object) { return object && object->dataset && object->dataset->shape.rank > 0; }

static bool starts_with(const finder *f, const h5_object *object, const char *attribute, const char *prefix) {
    const char *text = h5_text_of(f->file, object, attribute);
    return text && g_str_has_prefix(text, prefix);
}

static bool has_room(h5_column *column) {
    if (column->list_count + column->axis_count < BARN_MAX_DEPTH) return true;
    column->unreadable = "its lists nest too deeply";
    return false;
}

static void add_axis(h5_column *column, uint64_t extent) {
    if (has_room(column)) column->axes[column->axis_count++] = extent;
}

/* Adds the column, or for a compound one for each member. */
static void add_typed(finder *f, GArray *columns, h5_column column, const h5_type *type) {
    bool in_array = type->kind == H5_ARRAY;
    for (; type->kind == H5_ARRAY; type = type->base) {
        for (int i = 0; i < type->shape.rank; i++) add_axis(&column, type->shape.extent[i]);
        column.values.run *= type->shape.count;
    }
    if (++f->names > MAX_NAMES) return;
    if (type->kind == H5_COMPOUND && !in_array) {
        for (const h5_member *member = type->members; member < type->members + type->member_count; member++) {
            h5_column inner = column;
            inner.name = join(f, column.name, ".", member->name);
            inner.values.offset += member->offset;
            add_typed(f, columns, inner, member->type);
        }
        return;
    }
    column.values.type = type;
    if (type->kind == H5_SEQUENCE) has_room(&column);
    if (type->kind == H5_OTHER || type->kind == H5_COMPOUND)
        column.unreadable = barn_arena_printf(f->arena, "its type is %s%s", in_array ? "array of " : "", type->name);
    if (type->kind == H5_SEQUENCE && type->base->kind != H5_NUMBER)
        column.unreadable = barn_arena_printf(f->arena, "its type is sequence of %s", type->base->name);
    g_array_append_val(columns, column);
}

static void add_dataset(finder *f, GArray *columns, h5_column column, h5_dataset *dataset) {
    const h5_shape *shape = &dataset->shape;
    if (!column.list_count) column.rows = shape->extent[0];
    if (!column.unreadable) column.unreadable = dataset->unreadable;
    column.values = h5_values_of(dataset);
    if (shape->rank != 2 || shape->extent[1] != 1)
        for (int i = 1; i < shape->rank; i++) add_axis(&column, shape->extent[i]);
    add_typed(f, columns, column, dataset->type);
}

/* Makes the column one level deeper, inside the levels that it has. */
static bool add_list(h5_column *column, const h5_object *ends) {
    if (!has_rows(ends) || !h5_is_integer(ends->dataset->type) || ends->dataset->row_size != ends->dataset->type->size)
        column->unreadable = "the ends of its lists are not a column of integers";
    else if (ends->dataset->unreadable)
        column->unreadable = ends->dataset->unreadable;
    if (column->unreadable || !has_room(column)) return false;
    if (!column->list_count) column->rows = ends->dataset->shape.extent[0];
    column->ends[column->list_count++] = ends;
    return true;
}

static bool is_legend_list(const h5_object *object) {
    return h5_find_child(object, "cumulative_length") && h5_find_child(object, "flattened_data");
}

static void add_legend_list(finder *f, GArray *columns, h5_column column, const h5_object *object) {
    while (is_legend_list(object) && add_list(&column, h5_find_child(object, "cumulative_length")))
        object = h5_find_child(object, "flattened_data");
    if (!column.unreadable && !has_rows(object)) column.unreadable = "its flattened_data is not a dataset";
    if (column.unreadable)
        g_array_append_val(columns, column);
    else
        add_dataset(f, columns, column, object->dataset);
}

/* The attribute that names the columns of a matrix, or NULL. */
static const h5_attribute *matrix_names(const h5_object *object) {
    static const char *const usual[] = {"properties", "columns", "column_names", "names", "labels"};
    const h5_dataset *dataset = object->dataset;
    for (size_t i = 0; i < G_N_ELEMENTS(usual) && dataset->shape.rank == 2; i++) {
        const h5_attribute *names = h5_find_attribute(object, usual[i]);
        if (names && names->count == dataset->shape.extent[1] &&
            (names->type->kind == H5_TEXT || names->type->kind == H5_HEAP_TEXT))
            return names;
    }
    return NULL;
}

static void add_matrix_column(finder *f, GArray *columns, h5_dataset *dataset, size_t index, const char *name) {
    if (!name || !dataset->row_size) return;
    h5_column column = {.name = name, .unreadable = dataset->unreadable, .rows = dataset->shape.extent[0]};
    column.values = (h5_values){dataset, .offset = index * dataset->type->size, .stride = dataset->row_size, .run = 1};
    add_typed(f, columns, column, dataset->type);
}

/* In place of an empty array pandas writes one arbitrary number, with the true shape and type as attributes. */
static bool stands_for_empty(const h5_object *object) {
    return h5_find_attribute(object, "value_type") && h5_find_attribute(object, "shape") &&
           object->dataset->shape.count == 1;
}

static void add_empty_column(finder *f, GArray *columns, const h5_object *object, const char *name) {
    const char *type_name = h5_text_of(f->file, object, "value_type");
    h5_type *type = barn_arena_copy(f->arena, object->dataset->type, sizeof *type);
    h5_column column = {
        .name = name, .unreadable = "it holds pickled Python objects", .values = h5_values_of(object->dataset)};
    for (barn_type number = BARN_BOOL; number < BARN_STRING; number++) {
        if (g_strcmp0(type_name, barn_type_name(number)) != 0) continue;
        *type = (h5_type){.kind = H5_NUMBER, .number = number, .name = type_name, .size = barn_type_size(number)};
        column.unreadable = NULL;
    }
    column.values.type = type;
    g_array_append_val(columns, column);
}

/* `attribute` of `object` is where pandas names the column's type. */
static void mark_pandas_time(const finder *f, h5_column *column, const h5_object *object, const char *attribute) {
    if (h5_column_type(column) == BARN_I64 && column->values.type->kind == H5_NUMBER &&
        (starts_with(f, object, attribute, "datetime64") || starts_with(f, object, attribute, "timedelta64")))
        column->is_time = column->nullable = true;
}

/* The "fixed" format names the type on the dataset of a block, a series or an index. */
static void mark_pandas_times(const finder *f, GArray *columns, guint first, const h5_object *object) {
    for (guint i = first; i < columns->len; i++) {
        mark_pandas_time(f, &g_array_index(columns, h5_column, i), object, "value_type");
        mark_pandas_time(f, &g_array_index(columns, h5_column, i), object, "kind");
    }
}

/* A frame that was made from a plain matrix has numbers for names. */
static const char *pandas_name(const finder *f, const h5_attribute *names, size_t index) {
    if (names->type->kind != H5_NUMBER) return h5_attribute_text(f->file, names, index);
    return barn_arena_printf(f->arena, "%.17g", h5_attribute_number(names, index, 0));
}

/* Returns why the names of the block's columns cannot be read, or NULL. */
static const char *add_pandas_block(finder *f, GArray *columns, const h5_object *items, const h5_object *block) {
    uint64_t count = items->dataset->shape.count;
    if (items->dataset->unreadable) return items->dataset->unreadable;
    if (items->dataset->shape.rank != 1 || count > MAX_NAMES) return "they are not a list";
    g_auto(h5_io) io;
    h5_io_init(&io, f->file, 0, NULL, NULL, NULL);
    g_auto(h5_cursor) cursor = {.dataset = items->dataset};
    barn_error failure = {0};
    h5_attribute names = {"", items->dataset->type, count, h5_cursor_read(&cursor, &io, 0, count, &failure)};
    if (!names.data) return barn_arena_printf(f->arena, "%s", failure.message);
    bool is_matrix = block->dataset->shape.rank == 2 && block->dataset->shape.extent[1] == count;
    for (size_t i = 0; i < count && ++f->names < MAX_NAMES; i++) {
        const char *name = pandas_name(f, &names, i);
        if (!name) return "they are pickled Python objects";
        if (stands_for_empty(block))
            add_empty_column(f, columns, block, name);
        else if (is_matrix)
            add_matrix_column(f, columns, block->dataset, i, name);
        else
            g_array_append_val(columns, ((h5_column){name, .unreadable = "it holds pickled Python objects"}));
    }
    return NULL;
}

/* An index that has a name was a column until set_index. Its lack is a pickled None. */
static void add_pandas_index(finder *f, GArray *columns, const h5_object *index) {
    const char *name = has_rows(index) ? h5_text_of(f->file, index, "name") : NULL;
    if (!name || g_str_equal(name, "N.")) return;
    for (guint i = 0; i < columns->len; i++)
        if (g_str_equal(g_array_index(columns, h5_column, i).name, name)) return;
    if (stands_for_empty(index))
        add_empty_column(f, columns, index, name);
    else
        add_dataset(f, columns, (h5_column){.name = name}, index->dataset);
}

/* pandas' "fixed" format keeps the columns of each type as a matrix blockN_values, named by blockN_items. */
static void add_pandas_frame(finder *f, GArray *columns, h5_table *table) {
    for (int number = 0; !table->unreadable; number++) {
        const h5_object *items = h5_find_child(table->object, barn_arena_printf(f->arena, "block%d_items", number));
        const h5_object *block = h5_find_child(table->object, barn_arena_printf(f->arena, "block%d_values", number));
        if (!has_rows(items) || !has_rows(block)) break;
        guint first = columns->len;
        table->unreadable = add_pandas_block(f, columns, items, block);
        mark_pandas_times(f, columns, first, block);
    }
    const h5_object *index = h5_find_child(table->object, "axis1");
    guint first = columns->len;
    add_pandas_index(f, columns, index);
    mark_pandas_times(f, columns, first, index);
}

/* pandas' "table" format keeps a categorical column as codes, which would pass for its values. */
static void mark_pandas_kinds(const finder *f, GArray *columns, const h5_object *object) {
    for (guint i = 0; i < columns->len; i++) {
        h5_column *column = &g_array_index(columns, h5_column, i);
        g_autofree char *attribute = g_strconcat(column->name, "_meta", NULL);
        g_autofree char *type = g_strconcat(column->name, "_dtype", NULL),
                        *kind = g_strconcat(column->name, "_kind", NULL);
        mark_pandas_time(f, column, object, type);
        mark_pandas_time(f, column, object, kind);
        if (starts_with(f, object, attribute, "category"))
            column->unreadable = "it holds the codes of pandas categories; save it with astype(...) of their own type";
    }
}

static bool is_table_dataset(const h5_object *object) {
    return has_rows(object) && (object->dataset->type->kind == H5_COMPOUND || matrix_names(object));
}

/* Indexes and descriptions that PyTables and Astropy keep beside their tables. */
static bool is_hidden(const finder *f, const h5_link *link) {
    return g_str_has_suffix(link->name, ".__table_column_meta__") ||
           (link->object && starts_with(f, link->object, "CLASS", "TINDEX"));
}

/* Outside netCDF, a "scale_factor" on its own may as well be a correction that the writer noted. */
static bool is_packed_as_in_netcdf(const finder *f, const h5_object *object) {
    bool scale = h5_find_attribute(object, H5_BARN_SCALE), offset = h5_find_attribute(object, H5_BARN_OFFSET);
    return (scale && offset) || ((scale || offset) && h5_find_attribute(f->file->root, "_NCProperties"));
}

static void read_scale(const finder *f, h5_column *column, const h5_object *object) {
    const char *type = h5_text_of(f->file, object, H5_BARN_TYPE);
    const h5_type *codes = object->dataset->type;
    column->scaled = (type || is_packed_as_in_netcdf(f, object)) && h5_is_integer(codes) && codes->size <= 4;
    if (!column->scaled) return;
    double fill = h5_attribute_number(h5_find_attribute(object, "_FillValue"), 0, INFINITY);
    column->nan_code = fabs(fill) <= UINT32_MAX ? (int64_t)fill : INT64_MAX;
    if (type) column->nan_code = h5_scaled_nan(codes->number);
    column->unscaled_type = g_strcmp0(type, barn_type_name(BARN_F32)) == 0 ? BARN_F32 : BARN_F64;
    column->scale = h5_attribute_number(h5_find_attribute(object, H5_BARN_SCALE), 0, 1);
    column->offset = h5_attribute_number(h5_find_attribute(object, H5_BARN_OFFSET), 0, 0);
}

static void add_group(finder *f, GArray *columns, const char *prefix, const h5_object *group, int depth) {
    bool legend = starts_with(f, group, "datatype", "table{");
    for (const h5_link *link = group->links; link < group->links + group->link_count && ++f->names < MAX_NAMES;
         link++) {
        const h5_object *child = link->object;
        if (is_hidden(f, link)) continue;
        h5_column column = {.name = join(f, prefix, ".", link->name)};
        if (!child) {
            column.unreadable = "it is a link to another file, or to nothing";
        } else if (has_rows(child) && stands_for_empty(child)) {
            add_empty_column(f, columns, child, column.name);
        } else if (has_rows(child)) {
            read_scale(f, &column, child);
            guint first = columns->len;
            if (!is_table_dataset(child)) add_dataset(f, columns, column, child->dataset);
            mark_pandas_times(f, columns, first, child);
        } else if (is_legend_list(child)) {
            add_legend_list(f, columns, column, child);
        } else if (h5_find_child(child, "encoded_data")) {
            column.unreadable = "it is compressed by one of LEGEND's waveform codecs";
        } else if (legend && depth < BARN_MAX_DEPTH && starts_with(f, child, "datatype", "table{")) {
            add_group(f, columns, column.name, child, depth + 1);
        }
        if (column.unreadable) g_array_append_val(columns, column);
    }
}

/* The table has as many rows as most of its columns; of two such numbers, the larger. */
static void settle_rows(const finder *f, h5_table *table) {
    g_autoptr(GHashTable) votes = g_hash_table_new(NULL, NULL);
    size_t most = 0;
    for (h5_column *c = table->columns; c < table->columns + table->column_count; c++) {
        if (!c->values.dataset) continue;
        size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(votes, GSIZE_TO_POINTER(c->rows))) + 1;
        g_hash_table_insert(votes, GSIZE_TO_POINTER(c->rows), GSIZE_TO_POINTER(count));
        if (count > most || (count == most && c->rows > table->rows)) table->rows = c->rows;
        most = MAX(most, count);
    }
    for (h5_column *c = table->columns; c < table->columns + table->column_count; c++)
        if (!c->unreadable && c->rows != table->rows)
            c->unreadable = barn_arena_printf(f->arena,
                                              "it has %" PRIu64 " rows, but other columns of '%s' have %" PRIu64
                                              "; the columns of a table must be equally long",
                                              c->rows, table->path, table->rows);
}

static void set_columns(const finder *f, h5_table *table, const GArray *columns) {
    table->column_count = columns->len;
    table->columns = barn_arena_copy(f->arena, columns->data, columns->len * sizeof(h5_column));
    settle_rows(f, table);
}

/* Returns whether the object is a table. */
static bool add_table(finder *f, const char *path, const h5_object *object, bool inner) {
    h5_table table = {.path = *path ? path : "/", .class_name = "group", .object = object};
    g_autoptr(GArray) columns = g_array_new(false, false, sizeof(h5_column));
    if (object->is_group && starts_with(f, object, "pandas_type", "frame") && h5_find_child(object, "axis0")) {
        add_pandas_frame(f, columns, &table);
    } else if (object->is_group) {
        table.self_contained = starts_with(f, object, "datatype", "table{");
        table.inner = inner && table.self_contained;
        add_group(f, columns, "", object, 0);
    } else if (object->dataset->type->kind == H5_COMPOUND) {
        table.class_name = "compound";
        add_dataset(f, columns, (h5_column){.name = ""}, object->dataset);
        mark_pandas_kinds(f, columns, object);
    } else {
        table.class_name = "matrix";
        const h5_attribute *names = matrix_names(object);
        for (size_t i = 0; i < names->count; i++)
            add_matrix_column(f, columns, object->dataset, i, h5_attribute_text(f->file, names, i));
    }
    if (!columns->len && !table.unreadable) return false;
    set_columns(f, &table, columns);
    g_array_append_val(f->tables, table);
    g_array_append_val(f->objects, ((barn_object){table.path, BARN_OBJECT_TABLE, table.class_name}));
    return true;
}

static void explore(finder *f, const char *path, const h5_object *group, int depth, bool inner) {
    for (int i = 0; i < depth; i++)
        if (f->ancestors[i] == group) return;
    if (depth == H5_MAX_NESTING) return;
    f->ancestors[depth] = group;
    inner = add_table(f, path, group, inner) && g_array_index(f->tables, h5_table, f->tables->len - 1).self_contained;
    for (const h5_link *link = group->links; link < group->links + group->link_count && ++f->names < MAX_NAMES;
         link++) {
        const h5_object *child = link->object;
        if (!child || is_hidden(f, link) || is_legend_list(child) || h5_find_child(child, "encoded_data")) continue;
        if (child->is_group)
            explore(f, join(f, path, "/", link->name), child, depth + 1, inner);
        else if (is_table_dataset(child))
            add_table(f, join(f, path, "/", link->name), child, false);
        else if (child->dataset && !has_rows(child))
            g_array_append_val(f->objects,
                               ((barn_object){join(f, path, "/", link->name), BARN_OBJECT_OTHER, "scalar"}));
    }
}

/* Gives the column the lists that lead from the event table to `group`. Returns false if none do. */
static bool add_barn_lists(const finder *f, h5_column *column, const h5_object *events, const h5_object *group,
                           int depth) {
    if (group == events) return true;
    const h5_object *parent = h5_find_child(f->file->root, h5_text_of(f->file, group, H5_BARN_PARENT));
    if (!parent || depth == BARN_MAX_DEPTH || !add_barn_lists(f, column, events, parent, depth + 1)) return false;
    add_list(column, h5_find_child(parent, h5_text_of(f->file, group, H5_BARN_ENDS)));
    return true;
}

static void read_barn_attributes(const finder *f, h5_column *column, const h5_object *group, const h5_object *object) {
    const char *name = h5_text_of(f->file, object, H5_BARN_NAME), *valid = h5_text_of(f->file, object, H5_BARN_VALID);
    if (name) column->name = name;
    column->order = h5_attribute_number(h5_find_attribute(object, H5_BARN_ORDER), 0, MAX_NAMES);
    column->nullable = valid != NULL;
    if (valid && *valid) {
        const h5_object *flags = h5_find_child(group, valid);
        if (has_rows(flags) && flags->dataset->row_size == 1 && !flags->dataset->unreadable &&
            object->dataset->shape.rank == 1 && object->dataset->type->kind <= H5_HEAP_TEXT)
            column->valid = flags->dataset;
        else
            column->unreadable = "the flags that say which values it has are damaged";
    }
    read_scale(f, column, object);
}

static int by_order(const void *lhs, const void *rhs) {
    const h5_column *a = lhs, *b = rhs;
    return (a->order > b->order) - (a->order < b->order);
}

/* Makes the event table of barn's own file hold the columns of the particle tables too, under their first names. */
static void gather_barn_events(finder *f, h5_catalog *catalog, h5_table *events) {
    g_autoptr(GArray) columns = g_array_new(false, false, sizeof(h5_column));
    for (h5_table *table = catalog->tables; table < catalog->tables + catalog->table_count; table++) {
        const h5_object *group = table->object;
        h5_column lists = {0};
        if (!add_barn_lists(f, &lists, events->object, group, 0)) continue;
        table->self_contained = true;
        table->inner = table != events;
        for (const h5_link *link = group->links; link < group->links + group->link_count; link++) {
            if (!has_rows(link->object) || h5_find_attribute(link->object, H5_BARN_ROLE)) continue;
            h5_column column = lists;
            column.name = join(f, table == events ? "" : table->path, ".", link->name);
            read_barn_attributes(f, &column, group, link->object);
            add_dataset(f, columns, column, link->object->dataset);
        }
    }
    g_array_sort(columns, by_order);
    set_columns(f, events, columns);
    catalog->events = events;
}

bool h5_catalog_read(h5_catalog *catalog, h5_container *file, barn_error *err) {
    double version = h5_attribute_number(h5_find_attribute(file->root, H5_BARN_VERSION), 0, 0);
    if (version > H5_LAYOUT_VERSION)
        return barn_fail(err, BARN_ERROR_UNSUPPORTED,
                         "the file has version %g of barn's table layout, and this barn reads up to %d; upgrade barn",
                         version, H5_LAYOUT_VERSION);
    g_autoptr(GArray) tables = g_array_new(false, false, sizeof(h5_table));
    g_autoptr(GArray) objects = g_array_new(false, false, sizeof(barn_object));
    finder f = {.file = file, .arena = &file->arena, .tables = tables, .objects = objects};
    explore(&f, "", file->root, 0, false);
    *catalog = (h5_catalog){.file = file,
                            .tables = barn_arena_copy(f.arena, tables->data, tables->len * sizeof(h5_table)),
                            .table_count = tables->len,
                            .objects = barn_arena_copy(f.arena, objects->data, objects->len * sizeof(barn_object)),
                            .object_count = objects->len};
    const char *events = h5_text_of(file, file->root, H5_BARN_EVENTS);
    for (size_t i = 0; events && !catalog->events && i < catalog->table_count; i++)
        if (g_str_equal(catalog->tables[i].path, events)) gather_barn_events(&f, catalog, &catalog->tables[i]);
    return f.names < MAX_NAMES || barn_fail(err, BARN_ERROR_LIMIT, "the file has more than %d names", MAX_NAMES);
}
