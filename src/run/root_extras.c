/* root_extras.c - see root_extras.h. The inputs' tables are joined end to end, as hadd joins them. */
#include "run/root_extras.h"
#include "dataset/dataset.h"
#include "format/format.h"
#include "format/root/write/sink.h"
#include "result/root.h"
#include "run/lineage.h"
#include "source/columns.h"

/* One table, on its way from all inputs into the file. */
typedef struct {
    const char *name;
    barn_arena arena;
    GArray *fields; /* barn_field: those of any input */
    bool is_lacking;
    root_table *table;
} copy;

typedef bool table_visitor(copy *to, barn_source *from, barn_error *err);

static bool has_table(barn_file *file, const char *name) {
    size_t count = 0;
    const barn_object *objects = barn_file_objects(file, &count, NULL);
    for (size_t i = 0; objects && i < count; i++)
        if (objects[i].kind == BARN_OBJECT_TABLE && g_str_equal(objects[i].path, name)) return true;
    return false;
}

/* A file counts once, however many of its trees are inputs. */
static bool visit_inputs(barn_dataset *dataset, const barn_result *result, copy *to, table_visitor *visit,
                         barn_error *err) {
    g_autoptr(GHashTable) skipped = barn_skipped_urls(result);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < barn_dataset_size(dataset) && !to->is_lacking; i++) {
        if (g_hash_table_contains(skipped, barn_dataset_url(dataset, i))) continue;
        const barn_member *input = barn_dataset_member(dataset, i);
        g_autoptr(barn_file) opened =
            input->source ? NULL : barn_file_open_leniently(input->url, dataset->settings, err);
        if (!input->source && !opened) return false;
        barn_file *file = opened ? opened : input->source->file;
        to->is_lacking = !file || !g_str_equal(file->format, "ROOT") || !has_table(file, to->name) ||
                         g_strcmp0(file->table ? file->table : dataset->table, to->name) == 0;
        if (to->is_lacking || !g_hash_table_add(seen, g_strdup(file->url))) continue;
        g_autoptr(barn_source) from = barn_source_open(file, to->name, err);
        if (!from || !visit(to, from, err)) return false;
    }
    return true;
}

static barn_schema schema_of(const copy *to) { return (barn_schema){to->fields->len, (const void *)to->fields->data}; }

static size_t find_field(barn_schema schema, const char *name) {
    for (size_t i = 0; i < schema.count; i++) {
        const barn_field *field = &schema.fields[i];
        if (!field->alias && !field->unreadable && g_str_equal(field->name, name)) return i;
    }
    return SIZE_MAX;
}

static bool add_fields(copy *to, barn_source *from, barn_error *err) {
    barn_schema schema = from->info.schema;
    size_t known = to->fields->len;
    for (const barn_field *field = schema.fields; field < schema.fields + schema.count; field++) {
        if (field->alias || field->unreadable) continue;
        size_t found = find_field(schema_of(to), field->name);
        if (found == SIZE_MAX)
            g_array_append_vals(to->fields, barn_fields_copy(&to->arena, (barn_schema){1, field}), 1);
        else if (!barn_field_widen(&g_array_index(to->fields, barn_field, found), field))
            return barn_fail(err, BARN_ERROR_FORMAT, "%s: '%s' in '%s' has another shape than in earlier inputs",
                             from->info.url, field->name, to->name);
    }
    /* A list that some input lacks is empty there, whatever its counter says. */
    for (size_t i = 0; known > 0 && i < to->fields->len; i++) {
        barn_field *field = &g_array_index(to->fields, barn_field, i);
        if (i >= known || find_field(schema, field->name) == SIZE_MAX) field->lengths = 0;
    }
    return true;
}

/* A column that an input lacks is 0 or empty. `places` has where each is in the input's schema. */
static bool copy_rows(copy *to, barn_reader *reader, const size_t *places, const barn_rows *rows, const void *zeros,
                      barn_error *err) {
    barn_schema schema = schema_of(to);
    g_autofree barn_column *columns = g_new0(barn_column, schema.count);
    g_autofree barn_buffer *widened = g_new0(barn_buffer, schema.count);
    bool ok = true;
    for (size_t i = 0, slot = 0; ok && i < schema.count; i++) {
        const barn_field *field = &schema.fields[i];
        columns[i] = (barn_column){field->type, field->depth, rows->count, .text_offsets = zeros, .values = zeros};
        for (int level = 0; level < field->depth; level++) columns[i].offsets[level] = zeros;
        if (places[i] != SIZE_MAX)
            ok = barn_reader_read(reader, slot++, rows, &columns[i], err) &&
                 barn_column_widen(&columns[i], field->type, &widened[i], err);
    }
    ok = ok && root_table_append(to->table, columns, rows->count, err);
    for (size_t i = 0; i < schema.count; i++) barn_buffer_clear(&widened[i]);
    return ok;
}

static bool add_rows(copy *to, barn_source *from, barn_error *err) {
    enum { STEP_ROWS = 1024 };
    static const uint64_t zeros[STEP_ROWS];
    barn_schema schema = schema_of(to);
    g_autofree size_t *places = g_new(size_t, schema.count), *present = g_new(size_t, schema.count);
    size_t count = 0;
    for (size_t i = 0; i < schema.count; i++)
        if ((places[i] = find_field(from->info.schema, schema.fields[i].name)) != SIZE_MAX)
            present[count++] = places[i];
    g_autoptr(barn_reader) reader = barn_reader_new(from, present, count, err);
    barn_partition partition;
    for (uint64_t index = 0; reader && barn_reader_seek(reader, index, &partition, err); index++) {
        if (!partition.exists) return true;
        for (barn_rows run = {0}; (run.count = MIN(STEP_ROWS, partition.rows - run.first)); run.first += run.count)
            if (!copy_rows(to, reader, places, &run, zeros, err)) return false;
    }
    return false;
}

/* A table that some input lacks is left out, since it would pass for that of all the events. */
static bool copy_table(barn_sink *sink, barn_dataset *dataset, const barn_result *result, const char *name,
                       barn_error *err) {
    copy to = {name, .fields = g_array_new(false, false, sizeof(barn_field))};
    bool ok = visit_inputs(dataset, result, &to, add_fields, err);
    if (ok && !to.is_lacking && to.fields->len)
        ok = (to.table = barn_root_sink_add_table(sink, name, schema_of(&to), err)) &&
             visit_inputs(dataset, result, &to, add_rows, err) && root_table_finish(to.table, err);
    root_table_free(to.table);
    g_array_unref(to.fields);
    barn_arena_clear(&to.arena);
    return ok || barn_error_prefix(err, "cannot copy the table '%s'", name);
}

bool barn_add_root_extras(const barn_destination *to, barn_sink *sink, barn_dataset *dataset, const barn_result *result,
                          barn_error *err) {
    if (to->format != &barn_sink_root) return true;
    /* Of a local dataset, this rank knows only its own inputs. The totals of several samples must not add up. */
    if (!dataset->local && !barn_dataset_has_several_samples(dataset) &&
        !(copy_table(sink, dataset, result, "Runs", err) && copy_table(sink, dataset, result, "LuminosityBlocks", err)))
        return false;
    return !to->histograms || barn_result_put_root(result, barn_root_sink_file(sink), to->root_names, err);
}
