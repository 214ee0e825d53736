/* notes.c - see notes.h. */
#include "format/root/notes.h"
#include "column/masks.h"
#include "source/ledger.h"
#include "source/wrap.h"

typedef struct {
    barn_source base;
    barn_source *events;
    GArray *fields; /* barn_field: those of the events, then masks that cannot be read */
    size_t *flags;  /* for each column of the events, that of its flags plus 1; or 0 */
    barn_arena arena;
} noted;

typedef struct {
    barn_reader base;
    barn_inner inner;
    size_t *flag_slots; /* for each slot, that of its flags; or 0 */
} noted_reader;

static bool seek(barn_reader *base, uint64_t index, barn_partition *partition, barn_error *err) {
    noted_reader *r = (noted_reader *)base;
    if (!barn_inner_seek(&r->inner, index, err)) return false;
    *partition = r->inner.reader->partition;
    return true;
}

static bool same_shape(const barn_column *a, const barn_column *b) {
    for (int level = 0; level <= a->depth; level++) {
        size_t a_begin, a_end, b_begin, b_end;
        barn_column_span(a, level, &a_begin, &a_end);
        barn_column_span(b, level, &b_begin, &b_end);
        if (a_end - a_begin != b_end - b_begin) return false;
    }
    return true;
}

/* All rows are read, since those that are not wanted might come out differently in the two columns. */
static bool read_column(barn_reader *base, size_t slot, const barn_rows *rows, barn_column *out, barn_error *err) {
    noted_reader *r = (noted_reader *)base;
    if (!r->flag_slots[slot] || rows->offsets_only) return barn_inner_read(&r->inner, slot, rows, out, err);
    barn_rows all = {.first = rows->first, .count = rows->count};
    barn_column flags;
    if (!barn_inner_read(&r->inner, slot, &all, out, err) ||
        !barn_inner_read(&r->inner, r->flag_slots[slot], &all, &flags, err))
        return false;
    if (!same_shape(out, &flags))
        return barn_fail(err, BARN_ERROR_FORMAT, "its lists are not those of its branch " ROOT_VALID_SUFFIX);
    size_t begin, flags_begin, end;
    barn_column_span(out, out->depth, &begin, &end);
    barn_column_span(&flags, flags.depth, &flags_begin, &end);
    if (end > flags_begin) out->valid = (const uint8_t *)flags.values + flags_begin - begin;
    return true;
}

static void free_reader(barn_reader *base) {
    noted_reader *r = (noted_reader *)base;
    barn_inner_close(&r->inner);
    g_free(r->flag_slots);
    g_free(r);
}

static barn_reader *new_reader(barn_source *base, const size_t *columns, size_t count, barn_error *err) {
    static const barn_reader_ops ops = {.seek = seek, .read = read_column, .free = free_reader};
    noted *source = (noted *)base;
    noted_reader *r = g_new0(noted_reader, 1);
    r->base.ops = &ops;
    r->flag_slots = g_new0(size_t, count + 1);
    g_autofree size_t *inner = g_new(size_t, 2 * count + 1);
    size_t inner_count = count;
    for (size_t i = 0; i < count; i++) {
        inner[i] = columns[i];
        if (source->flags[columns[i]]) inner[r->flag_slots[i] = inner_count++] = source->flags[columns[i]] - 1;
    }
    if (barn_inner_open(&r->inner, source->events, inner, inner_count, &r->base.cost, err)) return &r->base;
    free_reader(&r->base);
    return NULL;
}

static void close_noted(barn_source *base) {
    noted *source = (noted *)base;
    source->events->ops->close(source->events);
    g_array_unref(source->fields);
    barn_arena_clear(&source->arena);
    g_free(source);
}

/* The notes of all the parts of a file. */
typedef struct {
    noted *source;
    GHashTable *columns;   /* from a name to its index plus 1 */
    GHashTable *ancestors; /* their keys */
    json_object *ledger;
    uint64_t rows;
    bool is_unsure; /* a part does not know its ancestors, or two parts share one */
} merger;

static size_t find_column(const merger *m, const char *name) {
    return GPOINTER_TO_SIZE(g_hash_table_lookup(m->columns, name));
}

static void take_flags(const merger *m, const char *name) {
    g_autofree char *flags_name = g_strconcat(name, ROOT_VALID_SUFFIX, NULL);
    size_t column = find_column(m, name), flags = find_column(m, flags_name);
    if (!column || !flags || column > m->source->events->info.schema.count) return;
    barn_field *field = &g_array_index(m->source->fields, barn_field, column - 1);
    barn_field *flags_field = &g_array_index(m->source->fields, barn_field, flags - 1);
    if (flags_field->type != BARN_BOOL || flags_field->depth != field->depth || flags_field->unreadable) return;
    field->nullable = flags_field->alias = true;
    m->source->flags[column - 1] = flags;
}

static void take_left_out(const merger *m, const char *lines) {
    g_auto(GStrv) names = g_strsplit(lines, "\n", -1);
    for (char **name = names; *name; name++) {
        barn_field mask = barn_mask_left_out(barn_arena_printf(&m->source->arena, BARN_MASK ":%s", *name));
        if (find_column(m, mask.name)) continue;
        g_array_append_val(m->source->fields, mask);
        g_hash_table_insert(m->columns, (char *)mask.name, GSIZE_TO_POINTER(m->source->fields->len));
    }
}

static void take_ledger(merger *m, const char *text) {
    g_autoptr(json_object) json = barn_json_parse(text, strlen(text), NULL);
    const barn_ledger *ledger = barn_ledger_parse(json, &m->source->arena);
    m->is_unsure |= !ledger || ledger->count == 0;
    size_t count = ledger ? ledger->count : 0;
    for (size_t i = 0; i < count; i++)
        m->is_unsure |=
            g_hash_table_contains(m->ancestors, barn_ancestor_key(&ledger->ancestors[i], &m->source->arena));
    for (size_t i = 0; i < count; i++) {
        g_hash_table_add(m->ancestors, (char *)barn_ancestor_key(&ledger->ancestors[i], &m->source->arena));
        json_append(m->ledger, json_object_get(json_object_array_get_idx(json, i)));
    }
}

static bool take_part(merger *m, const char *text, size_t size, barn_error *err) {
    g_autoptr(json_object) json = barn_json_parse(text, size, NULL);
    uint64_t version = 0, rows;
    if (json && barn_json_count(json, "version", &version, NULL) && version > ROOT_NOTES_VERSION)
        return barn_fail(err, BARN_ERROR_UNSUPPORTED, "it is from a later version of barn");
    const char *ledger = version ? barn_json_optional_text(json, "ledger") : NULL;
    if (!ledger || !barn_json_count(json, "rows", &rows, NULL))
        return barn_fail(err, BARN_ERROR_FORMAT, "it is damaged");
    m->rows += rows;
    take_ledger(m, ledger);
    const char *left_out = barn_json_optional_text(json, "variations_left_out");
    if (left_out) take_left_out(m, left_out);
    json_object *flagged = barn_json_optional(json, "flagged", json_type_array);
    for (size_t i = 0; flagged && i < json_object_array_length(flagged); i++) {
        const char *name = json_object_get_string(json_object_array_get_idx(flagged, i));
        if (name) take_flags(m, name);
    }
    return true;
}

static bool take_parts(merger *m, barn_source *notes, barn_error *err) {
    size_t column;
    if (!barn_source_find(notes, ROOT_NOTES_COLUMN, &column, err)) return false;
    const barn_field *field = &notes->info.schema.fields[column];
    if (field->type != BARN_STRING || field->depth) return barn_fail(err, BARN_ERROR_FORMAT, "it is damaged");
    g_autoptr(barn_reader) reader = barn_reader_new(notes, &column, 1, err);
    barn_partition partition;
    for (uint64_t index = 0; reader && barn_reader_seek(reader, index, &partition, err); index++) {
        if (!partition.exists) return true;
        for (barn_rows row = {.count = 1}; row.first < partition.rows; row.first++) {
            barn_column text;
            if (!barn_reader_read(reader, 0, &row, &text, err) ||
                !take_part(m, (const char *)text.values + text.text_offsets[0],
                           text.text_offsets[1] - text.text_offsets[0], err))
                return false;
        }
    }
    return false;
}

/* A file that was merged with others, or cut again by another program, cannot tell its totals. */
static bool read_notes(noted *source, barn_source *notes, barn_error *err) {
    g_autoptr(GHashTable) columns = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) ancestors = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(json_object) ledger = json_object_new_array();
    barn_schema schema = source->events->info.schema;
    for (size_t i = 0; i < schema.count; i++)
        g_hash_table_insert(columns, (char *)schema.fields[i].name, GSIZE_TO_POINTER(i + 1));
    merger m = {source, columns, ancestors, .ledger = ledger};
    if (!take_parts(&m, notes, err)) return barn_error_prefix(err, "the table '" ROOT_NOTES_TABLE "'");
    bool is_whole = !m.is_unsure && m.rows == (uint64_t)source->events->info.events;
    g_autofree char *text = is_whole ? barn_json_take_print(json_object_get(ledger), err) : g_strdup("[]");
    barn_ledger_attach_kept(text, &source->arena, &source->base.info);
    source->base.info.schema = (barn_schema){source->fields->len, (const void *)source->fields->data};
    return text != NULL;
}

barn_source *root_notes_wrap(barn_source *events, barn_source *notes, barn_error *err) {
    static const barn_source_ops ops = {.new_reader = new_reader, .close = close_noted};
    barn_schema schema = events->info.schema;
    noted *source = g_new0(noted, 1);
    source->base = *events;
    source->base.ops = &ops;
    source->events = events;
    events->refs = notes->refs = 1;
    events->info.url = events->info.table;
    notes->info.url = notes->info.table;
    source->fields = g_array_append_vals(g_array_new(false, false, sizeof(barn_field)), schema.fields, schema.count);
    source->flags = barn_arena_new(&source->arena, size_t, schema.count + 1);
    bool ok = read_notes(source, notes, err);
    notes->ops->close(notes);
    if (ok) return &source->base;
    close_noted(&source->base);
    return NULL;
}
