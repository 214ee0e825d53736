/* source.c - Parquet as a format: one table, with a partition for each row group. */
#include "column/masks.h"
#include "format/arrow/table.h"
#include "format/format.h"
#include "format/parquet/implied.h"
#include "format/parquet/library.h"
#include "format/parquet/parquet.h"
#include "source/identity.h"
#include "source/ledger.h"

static const char TABLE[] = "rows";

typedef struct {
    barn_file base;
    barn_stream *stream;
    const parquet_library *library;
    parquet_reader *reader;
    parquet_footer footer;
} parquet_file;

/* What a source has beside its Arrow side. */
typedef struct {
    const parquet_file *file;
    barn_arena arena;
    const char *notes[3];
    GArray *implied;  /* of parquet_implied */
    uint64_t *starts; /* of the row groups */
} parquet_table;

typedef struct {
    const parquet_file *file;
    const parquet_table *table;
    const size_t *leaves;
    size_t count, group;
    barn_fetch *fetch;
} table_reader;

/* A range outside the file is left for the library to refuse, if it is ever read. */
static bool list_ranges(void *self, uint64_t group, barn_buffer *ranges, barn_error *err) {
    const table_reader *r = self;
    for (size_t i = 0; i < r->count && r->file->footer.rows[group] > 0; i++) {
        if (r->leaves[i] >= BARN_ARROW_FURTHER) continue;
        barn_range range = {0};
        if (!r->file->library->locate(r->file->reader, group, r->leaves[i], &range, err)) return false;
        if (range.size && barn_stream_check(r->file->stream, range.offset, range.size, NULL) &&
            !barn_buffer_append(ranges, &range, sizeof range, err))
            return false;
    }
    return true;
}

static void *new_reader(void *self, const size_t *leaves, size_t count, barn_read_cost *cost) {
    table_reader *r = g_new(table_reader, 1);
    *r = (table_reader){.file = ((parquet_table *)self)->file, .table = self, .leaves = leaves, .count = count};
    r->fetch = barn_fetch_new(r->file->stream, r->file->footer.groups, list_ranges, r, cost);
    return r;
}

static bool seek(void *self, size_t group, barn_error *err) {
    table_reader *r = self;
    r->group = group;
    return barn_fetch_seek(r->fetch, group, err);
}

static bool fetch(void *self, size_t leaf, struct ArrowArray *out, barn_error *err) {
    const table_reader *r = self;
    if (leaf < BARN_ARROW_FURTHER) return r->file->library->read(r->file->reader, r->fetch, r->group, leaf, out, err);
    return barn_parquet_implied_rows(&g_array_index(r->table->implied, parquet_implied, leaf - BARN_ARROW_FURTHER),
                                     r->table->starts[r->group], r->file->footer.rows[r->group], out, err);
}

static void free_reader(void *self) {
    barn_fetch_free(((table_reader *)self)->fetch);
    g_free(self);
}

static void free_table(void *self) {
    g_array_unref(((parquet_table *)self)->implied);
    barn_arena_clear(&((parquet_table *)self)->arena);
    g_free(self);
}

static bool is_own(const parquet_footer *footer) { return g_str_has_prefix(footer->creator, PARQUET_CREATOR); }

static void add_left_out(barn_schema *schema, const char *variations, barn_arena *arena) {
    g_auto(GStrv) names = g_strsplit(variations, "\n", -1);
    barn_field *fields = barn_arena_new(arena, barn_field, schema->count + g_strv_length(names) + 1);
    for (size_t i = 0; i < schema->count; i++) fields[i] = schema->fields[i];
    for (char **name = names; *name; name++)
        fields[schema->count++] = barn_mask_left_out(barn_arena_printf(arena, BARN_MASK ":%s", *name));
    schema->fields = fields;
}

static void take_notes(barn_source *source, parquet_table *table) {
    const parquet_footer *footer = &table->file->footer;
    table->notes[0] = *footer->creator ? "written by" : NULL;
    table->notes[1] = footer->creator;
    source->info.notes = table->notes;
    /* pyarrow hands the metadata of a table's first part on to whatever is made of it, so that of a file which another
     * program wrote last leaves the totals unknown. */
    if (footer->ledger) barn_ledger_attach_kept(is_own(footer) ? footer->ledger : "", &table->arena, &source->info);
    if (footer->left_out) add_left_out(&source->info.schema, footer->left_out, &table->arena);
}

static barn_schema find_implied(parquet_table *table, const struct ArrowSchema *stored) {
    const parquet_footer *footer = &table->file->footer;
    table->starts = barn_arena_new(&table->arena, uint64_t, footer->groups + 1);
    for (size_t i = 0; i < footer->groups; i++) table->starts[i + 1] = table->starts[i] + footer->rows[i];
    table->implied = barn_parquet_implied(barn_stream_url(table->file->stream), footer->pandas,
                                          table->starts[footer->groups], stored, &table->arena);
    barn_field *fields = barn_arena_new(&table->arena, barn_field, table->implied->len + 1);
    for (guint i = 0; i < table->implied->len; i++) fields[i] = g_array_index(table->implied, parquet_implied, i).field;
    return (barn_schema){table->implied->len, fields};
}

/* The same file under other keys holds other events. */
static void mark_keys(barn_source *source, const parquet_table *table) {
    for (guint i = 0; i < table->implied->len; i++) {
        const char *text = g_array_index(table->implied, parquet_implied, i).text;
        if (text) barn_marks_add(&source->marks, text, strlen(text) + 1);
    }
}

/* The one table opens under any name, so that --tree can serve the other inputs of a mixed list. */
static barn_source *open_source(barn_file *base, const char *name, barn_error *err) {
    const parquet_file *file = (parquet_file *)base;
    struct ArrowSchema schema;
    if (!file->library->schema(file->reader, &schema, err)) return NULL;
    parquet_table *table = g_new0(parquet_table, 1);
    table->file = file;
    barn_arrow_table columns = {table,       file->footer.groups, file->footer.rows,           new_reader, seek, fetch,
                                free_reader, free_table,          find_implied(table, &schema)};
    g_autoptr(barn_source) source = barn_source_take_arrow_table(TABLE, &schema, &columns, err);
    if (!source || !barn_marks_add_file(&source->marks, base->stream, err)) return NULL;
    if (name && !g_str_equal(name, TABLE)) {
        source->idle_option = BARN_TABLE_OPTION;
        source->idle_reason = "a Parquet file holds one table";
    }
    mark_keys(source, table);
    take_notes(source, table);
    return g_steal_pointer(&source);
}

static const barn_object *list_objects(G_GNUC_UNUSED barn_file *file, size_t *count, G_GNUC_UNUSED barn_error *err) {
    static const barn_object table = {.path = TABLE, .kind = BARN_OBJECT_TABLE, .class_name = "Parquet"};
    *count = 1;
    return &table;
}

static void close_file(barn_file *base) {
    parquet_file *file = (parquet_file *)base;
    if (file->reader) file->library->close(file->reader);
    barn_stream_close(file->stream);
    g_free(file);
}

static barn_file *open_file(barn_stream *stream, G_GNUC_UNUSED const char *const *settings, barn_error *err) {
    static const barn_file_ops ops = {.objects = list_objects, .open_source = open_source, .close = close_file};
    parquet_file *file = g_new(parquet_file, 1);
    *file = (parquet_file){.base = {.ops = &ops}, .stream = stream, .library = parquet_load(err)};
    if (file->library && barn_stream_spool(stream, err)) file->reader = file->library->open(stream, &file->footer, err);
    if (file->reader) return &file->base;
    close_file(&file->base);
    return NULL;
}

bool barn_parquet_is_own(barn_stream *stream) {
    parquet_file *file = (parquet_file *)open_file(barn_stream_ref(stream), NULL, NULL);
    bool own = file && is_own(&file->footer);
    if (file) close_file(&file->base);
    return own;
}

/* A page's header or the footer follows the magic word. Both start with a byte that text does not have. */
static barn_match match(const uint8_t *head, size_t size) {
    bool fits = size >= 8 && memcmp(head, "PAR1", 4) == 0 && head[4] < ' ' && !g_ascii_isspace(head[4]);
    return fits ? BARN_MATCH_SURE : BARN_MATCH_NO;
}

const barn_format barn_format_parquet = {
    .name = "Parquet", .endings = (const char *const[]){".parquet", ".pq", NULL}, .match = match, .open = open_file};
