/* events.c - see events.h.
 *
 * Columns with the same first word share a particle table for as long as their lists agree in length. One that
 * disagrees moves to a copy of the table. Each deeper level of lists is a table of that column alone. */
#include "format/hdf5/write/events.h"
#include "format/hdf5/layout.h"
#include "format/hdf5/write/writer.h"
#include "source/ledger.h"
#include <math.h>

#define SEPARATORS "._:"

typedef struct table table;
struct table {
    h5_node *group;
    h5_node *ends;           /* in the table above: where the list of each of its rows ends here */
    h5_node *owners;         /* here: the row above that each row belongs to */
    const uint32_t *offsets; /* of the batch at hand, once a column has brought them */
    table *sibling;          /* a copy that was made for that batch */
    /* For naming. */
    const char *example, *name;
    size_t common, members;
};

typedef struct {
    const char *name;
    int depth;
    bool nullable;
    h5_outlet outlet;
    h5_node *valid; /* once a value has been missing */
    table *tables[BARN_MAX_DEPTH];
} member;

typedef struct {
    barn_sink base;
    h5_outfile *outfile;
    barn_pool *own_pool; /* not NULL if the sink has opened the file itself */
    barn_arena arena;
    member *members;
    size_t count;
    GPtrArray *tables;
    barn_buffer scratch, blanked;
} h5_events;

h5_outlet h5_outlet_new(h5_outfile *outfile, const char *name, barn_type type, size_t width,
                        const char *const *packing) {
    h5_outlet outlet = {.type = type, .packing = h5_packing_choose(packing, name, type)};
    outlet.node = h5_outfile_new_column(outfile, outlet.packing.stored, width);
    if (outlet.packing.kind == H5_SCALED) {
        h5_node_set_label(outlet.node, H5_BARN_TYPE, barn_type_name(type));
        h5_node_set_value(outlet.node, H5_BARN_SCALE, BARN_F64, &outlet.packing.scale);
        h5_node_set_value(outlet.node, H5_BARN_OFFSET, BARN_F64, &outlet.packing.offset);
    }
    return outlet;
}

static table *new_table(h5_events *events, const table *original, barn_error *err) {
    h5_outfile *outfile = events->outfile;
    table *t = barn_arena_new(&events->arena, table, 1);
    t->group = h5_outfile_new_table(outfile);
    t->ends =
        original ? h5_outfile_copy_column(outfile, original->ends, err) : h5_outfile_new_column(outfile, BARN_U32, 0);
    t->owners =
        original ? h5_outfile_copy_column(outfile, original->owners, err) : h5_outfile_new_column(outfile, BARN_U32, 0);
    g_ptr_array_add(events->tables, t);
    return t->ends && t->owners ? t : NULL;
}

/* Where the name's first word ends. */
static size_t first_word(const char *name) {
    size_t lead = strspn(name, SEPARATORS);
    return lead + strcspn(name + lead, SEPARATORS);
}

static bool same_lengths(const uint32_t *a, const uint32_t *b, size_t rows) {
    uint32_t differ = 0;
    for (size_t i = 1; a != b && i <= rows; i++) differ |= (a[i] - a[0]) ^ (b[i] - b[0]);
    return !differ;
}

static bool find_table(h5_events *events, member *m, const barn_column *column, barn_error *err) {
    table *t = m->tables[0];
    for (; t->offsets && !same_lengths(t->offsets, column->offsets[0], column->rows); t = t->sibling)
        if (!t->sibling && !(t->sibling = new_table(events, t, err))) return false;
    t->offsets = column->offsets[0];
    m->tables[0] = t;
    return true;
}

static bool append_lists(h5_events *events, const table *t, const uint32_t *offsets, size_t rows, barn_error *err) {
    if (rows == 0) return true;
    uint64_t first_owner = t->ends->rows, before = t->owners->rows, count = offsets[rows] - offsets[0];
    if (first_owner + rows > UINT32_MAX || before + count > UINT32_MAX)
        return barn_fail(err, BARN_ERROR_LIMIT,
                         "a table of one file has at most 2^32 - 1 rows; import into the store instead");
    events->scratch.size = 0;
    if (!barn_buffer_resize(&events->scratch, rows + count + 1, sizeof(uint32_t), err)) return false;
    uint32_t *ends = events->scratch.data, *owners = memset(ends + rows, 0, (count + 1) * sizeof *ends);
    for (size_t i = 0; i < rows; i++) {
        ends[i] = before + (offsets[i + 1] - offsets[0]);
        owners[offsets[i + 1] - offsets[0]]++;
    }
    for (size_t i = 0, owner = first_owner; i < count; i++) owners[i] = owner += owners[i];
    return h5_outfile_append(events->outfile, t->ends, ends, rows, err) &&
           h5_outfile_append(events->outfile, t->owners, owners, count, err);
}

static bool append_flags(h5_events *events, member *m, const uint8_t *valid, size_t count, barn_error *err) {
    if (!m->valid && !(valid && memchr(valid, 0, count))) return true;
    if (!m->valid) m->valid = h5_outfile_new_column(events->outfile, BARN_BOOL, 0);
    uint8_t flags[4096];
    for (uint64_t first = m->outlet.node->rows; m->valid->rows < first + count;) {
        uint64_t row = m->valid->rows, step = MIN(sizeof flags, first + count - row);
        for (size_t i = 0; i < step; i++) flags[i] = !valid || row + i < first || valid[row + i - first];
        if (!h5_outfile_append(events->outfile, m->valid, flags, step, err)) return false;
    }
    return true;
}

/* A missing value is stored as NaN or 0, for readers that ignore the flags. */
static const void *blank(h5_events *events, barn_type type, const void *values, const uint8_t *valid, size_t count,
                         barn_error *err) {
    size_t size = barn_type_size(type);
    const void *nothing = type == BARN_F32 ? (const void *)&(float){NAN} : &(double){type == BARN_F64 ? NAN : 0};
    events->blanked.size = 0;
    if (!barn_buffer_append(&events->blanked, values, count * size, err)) return NULL;
    for (size_t i = 0; i < count; i++)
        if (!valid[i]) memcpy((char *)events->blanked.data + i * size, nothing, size);
    return events->blanked.data;
}

static const void *store_texts(h5_events *events, const barn_column *column, size_t begin, size_t end,
                               barn_error *err) {
    if (!barn_buffer_resize(&events->scratch, end - begin, H5_REFERENCE_SIZE, err)) return NULL;
    uint8_t *reference = events->scratch.data;
    for (size_t i = begin; i < end; i++, reference += H5_REFERENCE_SIZE) {
        size_t size = column->valid && !column->valid[i] ? 0 : column->text_offsets[i + 1] - column->text_offsets[i];
        if (!h5_outfile_store_text(events->outfile, (const char *)column->values + column->text_offsets[i], size,
                                   reference, err))
            return NULL;
    }
    return events->scratch.data;
}

static bool append_member(h5_events *events, member *m, const barn_column *column, barn_error *err) {
    size_t begin, end;
    for (int level = 1; level < m->depth; level++) {
        barn_column_span(column, level, &begin, &end);
        if (!append_lists(events, m->tables[level], column->offsets[level] + begin, end - begin, err)) return false;
    }
    barn_column_span(column, m->depth, &begin, &end);
    if (begin == end) return true;
    const uint8_t *valid = column->valid ? column->valid + begin : NULL;
    if (!append_flags(events, m, valid, end - begin, err)) return false;
    const void *values = (const char *)column->values + begin * barn_type_size(column->type);
    if (column->type == BARN_STRING)
        values = store_texts(events, column, begin, end, err);
    else if (!valid || (values = blank(events, column->type, values, valid, end - begin, err)))
        values = h5_pack(&m->outlet.packing, column->type, values, end - begin, &events->scratch, err);
    return values && h5_outfile_append(events->outfile, m->outlet.node, values, end - begin, err);
}

static bool check_columns(const h5_events *events, const barn_column *columns, size_t count, barn_error *err) {
    if (count != events->count)
        return barn_fail(err, BARN_ERROR_USAGE, "the first batch had %zu columns, and this has %zu", events->count,
                         count);
    for (size_t i = 0; i < count; i++) {
        const member *m = &events->members[i];
        if (columns[i].type != m->outlet.type || columns[i].depth != m->depth)
            return barn_fail(err, BARN_ERROR_USAGE, "the column '%s' has another type than in the first batch",
                             m->name);
        if (columns[i].rows != columns[0].rows)
            return barn_fail(err, BARN_ERROR_USAGE, "the column '%s' has %zu rows, but '%s' has %zu", m->name,
                             columns[i].rows, events->members[0].name, columns[0].rows);
    }
    return true;
}

static bool write_events(barn_sink *base, const barn_batch *batch, G_GNUC_UNUSED void *prepared, barn_error *err) {
    h5_events *events = (h5_events *)base;
    const barn_column *columns = batch->columns;
    size_t count = batch->schema.count;
    if (!check_columns(events, columns, count, err)) return false;
    if (count == 0 || columns[0].rows == 0) return true;
    for (size_t i = 0; i < count; i++)
        if (columns[i].depth > 0 && !find_table(events, &events->members[i], &columns[i], err)) return false;
    for (guint i = 0; i < events->tables->len; i++) {
        table *t = events->tables->pdata[i];
        if (t->offsets && !append_lists(events, t, t->offsets, columns[0].rows, err)) return false;
        t->offsets = NULL;
        t->sibling = NULL;
    }
    for (size_t i = 0; i < count; i++)
        if (!append_member(events, &events->members[i], &columns[i], err))
            return barn_error_prefix(err, "column '%s'", events->members[i].name);
    return true;
}

uint64_t h5_events_longest_table(const barn_sink *base) {
    const h5_events *events = (const h5_events *)base;
    uint64_t most = 0;
    for (size_t i = 0; i < events->count; i++) most = MAX(most, events->members[i].outlet.node->rows);
    for (guint i = 0; i < events->tables->len; i++) {
        const table *t = events->tables->pdata[i];
        most = MAX(most, MAX(t->ends->rows, t->owners->rows));
    }
    return most;
}

static bool ends_word(char c) { return !c || strchr(SEPARATORS, c); }

/* Narrows the table's `common` to the whole words with which the names of all its columns start. */
static void note_member(table *t, const char *name) {
    if (t->members++ == 0) {
        t->example = name;
        t->common = strlen(name);
    }
    size_t same = 0;
    while (same < t->common && name[same] == t->example[same]) same++;
    while (same > 0 && !(ends_word(name[same]) && ends_word(t->example[same]))) same--;
    t->common = same;
}

/* A table is named by its columns' first word or, if that is taken, by all the words that they share. */
static void name_table(h5_events *events, table *t, h5_node *parent, const char *parent_name) {
    h5_node *root = events->outfile->root;
    char *name = barn_arena_text(&events->arena, t->example, first_word(t->example));
    if (g_tree_lookup(root->children, name))
        name = barn_arena_text(&events->arena, t->example, t->common);
    else
        t->common = strlen(name);
    t->name = h5_node_adopt(root, name, t->group);
    h5_node_set_label(t->group, H5_BARN_PARENT, parent_name);
    h5_node_set_label(t->group, H5_BARN_ENDS,
                      h5_node_adopt(parent, barn_arena_printf(&events->arena, "%s_end", t->name), t->ends));
    h5_node_adopt(t->group, g_str_equal(parent_name, H5_EVENT_TABLE) ? "event_index" : "parent_index", t->owners);
    h5_node_set_label(t->ends, H5_BARN_ROLE, "ends");
    h5_node_set_label(t->owners, H5_BARN_ROLE, "index");
}

static void name_member(h5_events *events, const member *m, h5_node *group) {
    const char *name = m->name, *group_name = H5_EVENT_TABLE;
    for (int level = 0; level < m->depth; level++) {
        table *t = m->tables[level];
        if (!t->name) name_table(events, t, group, group_name);
        group = t->group;
        group_name = t->name;
        name = m->name + t->common + (m->name[t->common] != 0);
    }
    h5_node *node = m->outlet.node;
    name = h5_node_adopt(group, name, node);
    h5_node_set_label(node, H5_BARN_NAME, m->name);
    h5_node_set_value(node, H5_BARN_ORDER, BARN_U32, &(uint32_t){m - events->members});
    if (m->nullable) h5_node_set_label(node, H5_BARN_VALID, "");
    if (!m->valid) return;
    h5_node_set_label(node, H5_BARN_VALID,
                      h5_node_adopt(group, barn_arena_printf(&events->arena, "%s_valid", name), m->valid));
    h5_node_set_label(m->valid, H5_BARN_ROLE, "valid");
}

static void name_all(h5_events *events) {
    h5_node *root = events->outfile->root, *group = g_tree_lookup(root->children, H5_EVENT_TABLE);
    if (!group) h5_node_adopt(root, H5_EVENT_TABLE, group = h5_outfile_new_table(events->outfile));
    h5_node_set_label(root, H5_BARN_EVENTS, H5_EVENT_TABLE);
    for (const member *m = events->members; m < events->members + events->count; m++)
        for (int level = 0; level < m->depth; level++) note_member(m->tables[level], m->name);
    for (int depth = 0; depth <= BARN_MAX_DEPTH; depth++)
        for (const member *m = events->members; m < events->members + events->count; m++)
            if (m->depth == depth) name_member(events, m, group);
}

static bool note_events(barn_sink *base, const barn_sink_notes *notes, barn_error *err) {
    h5_outfile *outfile = ((h5_events *)base)->outfile;
    return h5_set_own_text(outfile, outfile->root, BARN_LEDGER_ATTRIBUTE, notes->ledger, err) &&
           (!notes->variations_left_out ||
            h5_set_own_text(outfile, outfile->root, H5_LACKING, notes->variations_left_out, err));
}

static bool commit_events(barn_sink *base, barn_error *err) {
    h5_events *events = (h5_events *)base;
    name_all(events);
    return !events->own_pool || h5_outfile_commit(events->outfile, err);
}

static void close_events(barn_sink *base) {
    h5_events *events = (h5_events *)base;
    if (events->own_pool) {
        h5_outfile_close(events->outfile);
        barn_pool_free(events->own_pool);
    }
    g_ptr_array_unref(events->tables);
    barn_buffer_clear(&events->scratch);
    barn_buffer_clear(&events->blanked);
    barn_arena_clear(&events->arena);
    g_free(events);
}

barn_sink *h5_events_new(h5_outfile *outfile, barn_schema schema, const char *const *packing, barn_error *err) {
    static const barn_sink_ops ops = {
        .write = write_events, .note = note_events, .commit = commit_events, .close = close_events};
    for (size_t i = 0; i < schema.count; i++) {
        if (strlen(schema.fields[i].name) <= H5_MAX_NAME) continue;
        barn_fail(err, BARN_ERROR_LIMIT, "the name '%.40s...' is longer than %d bytes", schema.fields[i].name,
                  H5_MAX_NAME);
        return NULL;
    }
    h5_events *events = g_new(h5_events, 1);
    *events = (h5_events){{&ops}, outfile, .count = schema.count, .tables = g_ptr_array_new()};
    events->members = barn_arena_new(&events->arena, member, schema.count);
    g_autoptr(GHashTable) by_word = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < schema.count; i++) {
        const barn_field *field = &schema.fields[i];
        member *m = &events->members[i];
        *m = (member){barn_arena_printf(&events->arena, "%s", field->name), field->depth, field->nullable,
                      .outlet = h5_outlet_new(outfile, field->name, field->type, 0, packing)};
        char *word = barn_arena_text(&events->arena, m->name, first_word(m->name));
        if (m->depth > 0 && !(m->tables[0] = g_hash_table_lookup(by_word, word)))
            g_hash_table_insert(by_word, word, m->tables[0] = new_table(events, NULL, NULL));
        for (int level = 1; level < m->depth; level++) m->tables[level] = new_table(events, NULL, NULL);
    }
    return &events->base;
}

static barn_sink *open_events(const barn_destination *to, barn_schema schema, unsigned threads, barn_error *err) {
    barn_pool *pool = barn_pool_new(threads);
    h5_outfile *outfile = h5_outfile_open(to->path, 0, NULL, pool, err);
    if (outfile) outfile->compression = H5_GZIP;
    barn_sink *base = outfile ? h5_events_new(outfile, schema, NULL, err) : NULL;
    if (base) {
        ((h5_events *)base)->own_pool = pool;
        return base;
    }
    h5_outfile_close(outfile);
    barn_pool_free(pool);
    return NULL;
}

const barn_sink_format barn_sink_hdf5 = {
    .endings = (const char *const[]){".h5", ".hdf5", NULL}, .same_types = true, .open = open_events};
