/* source.c - the public functions of barn_source and barn_reader: they check what formats may then rely on. */
#include "source/source.h"
#include "io/stream.h"

bool barn_file_blame(const char *url, barn_error *err) {
    if (!err) return false;
    if (strcmp(url, "-") == 0) url = "standard input";
    size_t length = strlen(url);
    bool named = strncmp(err->message, url, length) == 0 && err->message[length] == ':';
    return !named && barn_error_prefix(err, "%s", url);
}

void barn_file_close(barn_file *file) {
    if (!file || --file->refs > 0) return;
    char *url = file->url;
    barn_stream_close(file->stream);
    g_free(file->options);
    g_free(file->table);
    file->ops->close(file);
    g_free(url);
}

barn_source *barn_source_ref(barn_source *source) {
    source->refs++;
    return source;
}

void barn_source_close(barn_source *source) {
    if (!source || --source->refs > 0) return;
    barn_file *file = source->file;
    if (file) {
        g_free(source->identity);
        barn_source_close(source->lender);
    }
    source->ops->close(source);
    barn_file_close(file);
}

const barn_source_info *barn_source_describe(const barn_source *source) { return &source->info; }

static bool is_separator(char c) { return c == '.' || c == '_' || c == ':'; }

static bool same_but_for_separators(const char *a, const char *b) {
    for (; *a && *b; a++, b++)
        if (*a != *b && !(is_separator(*a) && is_separator(*b))) return false;
    return *a == *b;
}

bool barn_source_find(const barn_source *source, const char *name, size_t *column, barn_error *err) {
    const barn_schema *schema = &source->info.schema;
    size_t similar[2], similar_count = 0;
    for (size_t i = 0; i < schema->count; i++) {
        if (!same_but_for_separators(schema->fields[i].name, name)) continue;
        *column = i;
        if (strcmp(schema->fields[i].name, name) == 0) return true;
        if (similar_count < 2) similar[similar_count++] = i;
    }
    if (similar_count == 1) return true;
    if (similar_count == 2) {
        barn_fail(err, BARN_ERROR_NOT_FOUND, "'%s' could be the column '%s' or '%s'", name,
                  schema->fields[similar[0]].name, schema->fields[similar[1]].name);
        return barn_file_blame(source->info.url, err);
    }
    barn_nearest nearest = {.wanted = name};
    for (size_t i = 0; i < schema->count; i++) barn_nearest_offer(&nearest, schema->fields[i].name);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "no column '%s'", name);
    if (source->info.table && *source->info.table) g_string_append_printf(text, " in '%s'", source->info.table);
    if (nearest.best) g_string_append_printf(text, "; did you mean '%s'?", nearest.best);
    barn_fail(err, BARN_ERROR_NOT_FOUND, "%s", text->str);
    return barn_file_blame(source->info.url, err);
}

static bool check_columns(const barn_schema *schema, const size_t *columns, size_t count, barn_error *err) {
    for (size_t i = 0; i < count; i++) {
        if (columns[i] >= schema->count)
            return barn_fail(err, BARN_ERROR_USAGE, "there is no column number %zu", columns[i]);
        const barn_field *field = &schema->fields[columns[i]];
        if (field->unreadable)
            return barn_fail(err, BARN_ERROR_UNSUPPORTED, "cannot read the column '%s': %s", field->name,
                             field->unreadable);
    }
    return true;
}

barn_reader *barn_reader_new(barn_source *source, const size_t *columns, size_t count, barn_error *err) {
    bool sound = check_columns(&source->info.schema, columns, count, err);
    /* The format knows nothing of columns that were lent, and there is no row to ask it for. */
    size_t known = source->file && source->lender ? 0 : count;
    barn_reader *reader = sound ? source->ops->new_reader(source, columns, known, err) : NULL;
    if (!reader) {
        barn_file_blame(source->info.url, err);
        return NULL;
    }
    reader->source = barn_source_ref(source);
    reader->columns = g_memdup2(columns, count * sizeof *columns);
    reader->column_count = count;
    reader->partition = (barn_partition){0};
    return reader;
}

void barn_reader_free(barn_reader *reader) {
    if (!reader) return;
    barn_source *source = reader->source;
    size_t *columns = reader->columns;
    reader->ops->free(reader);
    g_free(columns);
    barn_source_close(source);
}

bool barn_reader_seek(barn_reader *reader, uint64_t index, barn_partition *partition, barn_error *err) {
    const barn_source_info *info = &reader->source->info;
    reader->partition = *partition = (barn_partition){0};
    if (info->partitions >= 0 && index >= (uint64_t)info->partitions) return true;
    if (!reader->ops->seek(reader, index, partition, err)) return barn_file_blame(info->url, err);
    reader->partition = *partition;
    return true;
}

static bool check_rows(const barn_reader *reader, const barn_rows *rows, barn_error *err) {
    uint64_t have = reader->partition.rows;
    if (rows->first <= have && rows->count <= have - rows->first) return true;
    return barn_fail(err, BARN_ERROR_USAGE, "%zu rows from row %" PRIu64 " are not within a partition of %" PRIu64,
                     rows->count, rows->first, have);
}

static void make_empty(const barn_field *field, barn_column *out) {
    static const _Alignas(64) uint32_t zeros[16];
    *out = (barn_column){.type = field->type, .depth = field->depth, .values = zeros};
    for (int level = 0; level < field->depth; level++) out->offsets[level] = zeros;
    if (field->type == BARN_STRING) out->text_offsets = zeros;
}

bool barn_reader_read(barn_reader *reader, size_t slot, const barn_rows *rows, barn_column *out, barn_error *err) {
    if (slot >= reader->column_count) return barn_fail(err, BARN_ERROR_USAGE, "the reader has no slot %zu", slot);
    if (!check_rows(reader, rows, err)) return false;
    const barn_source_info *info = &reader->source->info;
    const barn_field *field = &info->schema.fields[reader->columns[slot]];
    if (rows->count == 0) make_empty(field, out);
    if (rows->count == 0 || reader->ops->read(reader, slot, rows, out, err)) return true;
    g_autofree char *quoted = g_strdup_printf("'%s'", field->name);
    if (err && !strstr(err->message, quoted)) barn_error_prefix(err, "column %s", quoted);
    return barn_file_blame(info->url, err);
}

bool barn_reader_entries(barn_reader *reader, const barn_rows *rows, int64_t *entries, barn_error *err) {
    if (!check_rows(reader, rows, err)) return false;
    if (rows->count && reader->ops->entries)
        return reader->ops->entries(reader, rows, entries, err) || barn_file_blame(reader->source->info.url, err);
    for (size_t i = 0; i < rows->count; i++) entries[i] = reader->partition.first_row + (int64_t)(rows->first + i);
    return true;
}

barn_read_cost barn_reader_cost(const barn_reader *reader) { return reader->cost; }

void barn_read_cost_add(barn_read_cost *sum, barn_read_cost more) {
    sum->read_ns += more.read_ns;
    sum->read_bytes += more.read_bytes;
    sum->requests += more.requests;
    sum->decompress_ns += more.decompress_ns;
    sum->decompressed_bytes += more.decompressed_bytes;
    sum->join_ns += more.join_ns;
    sum->slow_bytes += more.slow_bytes;
    sum->cached_bytes += more.cached_bytes;
}
