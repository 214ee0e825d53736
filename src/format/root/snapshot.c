/* snapshot.c - see snapshot.h. Such a tree has a row for each event that passes under any variation.
 *
 *   R_rdf_mask_TREE_N                       uint64: a bit for each variation that passes; bit 0 of the first is nominal
 *   COLUMN__VARIATION_TAG                   a varied column, which means nothing where its bit is not set
 *   R_rdf_column_to_bitmask_mapping_TREE    a record: count | (column's name | frame | frame | mask's name | bit) ...
 */
#include "format/root/snapshot.h"
#include "column/masks.h"

#define MASK_PREFIX "R_rdf_mask_"
#define MAPPING_PREFIX "R_rdf_column_to_bitmask_mapping_"

/* The bit that a mask of barn's is, or that says where a varied column has a value. */
typedef struct {
    bool used;
    size_t column;
    unsigned bit;
} flag;

typedef struct {
    barn_source base;
    barn_source *tree;
    GArray *fields, *flags; /* the tree's columns, and then the masks */
    barn_arena arena;
} snapshot;

typedef struct {
    size_t values, flags; /* slots of `inner` */
    barn_buffer bytes;
} slot;

typedef struct {
    barn_reader base;
    barn_reader *inner;
    size_t count;
    slot slots[];
} snapshot_reader;

static bool seek(barn_reader *base, uint64_t index, barn_partition *partition, barn_error *err) {
    return barn_reader_seek(((snapshot_reader *)base)->inner, index, partition, err);
}

static bool read_flags(snapshot_reader *r, slot *s, unsigned bit, const barn_rows *rows, barn_error *err) {
    barn_column words;
    if (!barn_reader_read(r->inner, s->flags, &(barn_rows){.first = rows->first, .count = rows->count}, &words, err) ||
        !barn_buffer_resize(&s->bytes, rows->count, 1, err))
        return false;
    for (size_t i = 0; i < rows->count; i++)
        ((uint8_t *)s->bytes.data)[i] = ((const uint64_t *)words.values)[i] >> bit & 1;
    return true;
}

static bool read_slot(barn_reader *base, size_t index, const barn_rows *rows, barn_column *out, barn_error *err) {
    snapshot_reader *r = (snapshot_reader *)base;
    const snapshot *source = (snapshot *)base->source;
    const flag *f = &g_array_index(source->flags, flag, base->columns[index]);
    slot *s = &r->slots[index];
    bool is_mask = base->columns[index] >= source->tree->info.schema.count;
    if ((f->used && !read_flags(r, s, f->bit, rows, err)) ||
        (!is_mask && !barn_reader_read(r->inner, s->values, rows, out, err)))
        return false;
    if (is_mask)
        *out = (barn_column){.type = BARN_BOOL, .rows = rows->count, .values = s->bytes.data};
    else if (f->used)
        out->valid = s->bytes.data;
    base->cost = r->inner->cost;
    return true;
}

static void free_reader(barn_reader *base) {
    snapshot_reader *r = (snapshot_reader *)base;
    for (size_t i = 0; i < r->count; i++) barn_buffer_clear(&r->slots[i].bytes);
    barn_reader_free(r->inner);
    g_free(r);
}

static size_t slot_for(GArray *columns, size_t column) {
    for (guint i = 0; i < columns->len; i++)
        if (g_array_index(columns, size_t, i) == column) return i;
    g_array_append_val(columns, column);
    return columns->len - 1;
}

static barn_reader *new_reader(barn_source *base, const size_t *columns, size_t count, barn_error *err) {
    static const barn_reader_ops ops = {.seek = seek, .read = read_slot, .free = free_reader};
    const snapshot *source = (snapshot *)base;
    snapshot_reader *r = g_malloc0(sizeof *r + count * sizeof(slot));
    r->base.ops = &ops;
    r->count = count;
    /* A column's values must outlast reads of other slots, so the flags share none of theirs. */
    g_autoptr(GArray) inner = g_array_new(false, false, sizeof(size_t));
    for (size_t i = 0; i < count; i++) {
        const flag *f = &g_array_index(source->flags, flag, columns[i]);
        if (f->used) r->slots[i].flags = slot_for(inner, f->column);
    }
    for (size_t i = 0; i < count; i++) {
        r->slots[i].values = inner->len;
        if (columns[i] < source->tree->info.schema.count) g_array_append_val(inner, columns[i]);
    }
    if ((r->inner = barn_reader_new(source->tree, (const void *)inner->data, inner->len, err))) return &r->base;
    free_reader(&r->base);
    return NULL;
}

static void close_snapshot(barn_source *base) {
    snapshot *source = (snapshot *)base;
    source->tree->ops->close(source->tree);
    g_array_unref(source->fields);
    g_array_unref(source->flags);
    barn_arena_clear(&source->arena);
    g_free(source);
}

static bool is_word_of_flags(const barn_field *field) {
    return g_str_has_prefix(field->name, MASK_PREFIX) && field->type == BARN_U64 && !field->depth && !field->unreadable;
}

static size_t find_column(barn_schema schema, root_text name) {
    for (size_t i = 0; i < schema.count; i++)
        if (root_text_is(name, schema.fields[i].name)) return i;
    return SIZE_MAX;
}

static void add_mask(snapshot *source, const char *variation, flag f) {
    barn_schema schema = {source->fields->len, (const void *)source->fields->data};
    const char *name = variation ? barn_arena_printf(&source->arena, BARN_MASK ":%s", variation) : BARN_MASK;
    if (find_column(schema, (root_text){name, strlen(name)}) != SIZE_MAX) return;
    g_array_append_val(source->fields, ((barn_field){.name = name, .type = BARN_BOOL, .alias = true}));
    g_array_append_val(source->flags, f);
}

/* What follows the nominal column's name and two underscores. Either name may hold these too. */
static const char *variation_of(barn_schema schema, const char *name) {
    for (const char *mark = strstr(name, "__"); mark; mark = strstr(mark + 1, "__"))
        if (find_column(schema, (root_text){name, mark - name}) != SIZE_MAX) return mark + 2;
    return NULL;
}

static bool read_mapping(snapshot *source, barn_cursor *c, size_t first_word) {
    barn_schema schema = source->tree->info.schema;
    for (uint32_t left = barn_cursor_be32(c); left > 0 && !c->failed; left--) {
        size_t column = find_column(schema, root_string(c));
        root_frame pair = root_frame_open(c), text = root_frame_open(c);
        flag f = {.used = true, .column = find_column(schema, root_string(c))};
        root_frame_close(c, text);
        f.bit = barn_cursor_be32(c);
        root_frame_close(c, pair);
        if (c->failed || f.column == SIZE_MAX || !is_word_of_flags(&schema.fields[f.column]) || f.bit >= 64)
            return false;
        bool is_nominal = f.column == first_word && f.bit == 0;
        const char *variation =
            column == SIZE_MAX || is_nominal ? NULL : variation_of(schema, schema.fields[column].name);
        if (!variation) continue;
        add_mask(source, variation, f);
        /* A list is empty where its variation fails. */
        if (schema.fields[column].depth > 0) continue;
        g_array_index(source->fields, barn_field, column).nullable = true;
        g_array_index(source->flags, flag, column) = f;
    }
    return !c->failed;
}

/* A tree that was copied to another file has no mapping, and then no variation can be told from another. */
static void disown_variations(snapshot *source) {
    barn_schema schema = source->tree->info.schema;
    for (size_t i = 0; i < schema.count; i++)
        if (variation_of(schema, schema.fields[i].name))
            g_array_index(source->fields, barn_field, i).unreadable =
                "the file lacks RDataFrame's record " MAPPING_PREFIX "*, which says where this variation is valid";
}

static bool add_variations(snapshot *source, barn_root_container *container, size_t first_word, barn_error *err) {
    const char *word = source->tree->info.schema.fields[first_word].name + strlen(MASK_PREFIX);
    const char *table = source->tree->info.table, *slash = strrchr(table, '/');
    g_autofree char *name = g_strdup_printf(MAPPING_PREFIX "%.*s", (int)(strlen(word) - strlen("_0")), word);
    g_autofree char *beside = g_strdup_printf("%.*s%s", slash ? (int)(slash + 1 - table) : 0, table, name);
    const barn_root_key *key = barn_root_key_find(container, beside, NULL);
    if (!key && !(key = barn_root_key_find(container, name, NULL))) {
        disown_variations(source);
        return true;
    }
    g_auto(barn_buffer) record = {0};
    return barn_root_record_read(container, key, &record, err) &&
           (read_mapping(source, &(barn_cursor){.data = record.data, .size = record.size}, first_word) ||
            barn_fail(err, BARN_ERROR_FORMAT, "the record '%s' is damaged", name));
}

barn_source *root_snapshot_wrap(barn_root_container *container, barn_source *tree, barn_error *err) {
    static const barn_source_ops ops = {.new_reader = new_reader, .close = close_snapshot};
    if (!tree) return NULL;
    barn_schema schema = tree->info.schema;
    size_t first_word = 0;
    while (first_word < schema.count && !(is_word_of_flags(&schema.fields[first_word]) &&
                                          g_str_has_suffix(schema.fields[first_word].name + strlen(MASK_PREFIX), "_0")))
        first_word++;
    if (first_word == schema.count) return tree;

    snapshot *source = g_new0(snapshot, 1);
    source->base = *tree;
    source->base.ops = &ops;
    source->tree = tree;
    tree->refs = 1;
    tree->info.url = tree->info.table;
    source->fields = g_array_append_vals(g_array_new(false, false, sizeof(barn_field)), schema.fields, schema.count);
    source->flags = g_array_set_size(g_array_new(false, true, sizeof(flag)), schema.count);
    add_mask(source, NULL, (flag){true, first_word, 0});
    if (!add_variations(source, container, first_word, err)) {
        close_snapshot(&source->base);
        return NULL;
    }
    source->base.info.schema = (barn_schema){source->fields->len, (const void *)source->fields->data};
    return &source->base;
}
