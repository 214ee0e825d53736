/* inspect.c - the tools that only look: show, verify and ls. */
#include "base/json.h"
#include "column/masks.h"
#include "dataset/dataset.h"
#include "result/summary/wide.h"
#include "store/index.h"

static json_object *describe_file(const store_collection *collection, const store_file *file, uint64_t events) {
    json_object *json = json_object_new_object();
    g_autofree char *name = store_file_name(collection, file);
    bool is_first = g_str_equal(file->name, BARN_HEADER_SUFFIX);
    json_put(json, "name", barn_json_text(name));
    json_put(json, "events", json_object_new_uint64(events));
    if (file->own) json_put(json, "bytes", json_object_new_uint64(is_first ? collection->first_bytes : file->bytes));
    if (file->owner) json_put(json, "owner", barn_json_text(file->owner));
    if (file->table) json_put(json, "table", barn_json_text(file->table));
    return json;
}

static json_object *describe_component(const store_collection *collection, size_t component) {
    const store_header *header = collection->header;
    json_object *json = json_object_new_object();
    json_put(json, "owned", json_object_new_boolean(store_component_at(header, component)->own));
    json_object *columns = json_put(json, "columns", json_object_new_array()),
                *files = json_put(json, "files", json_object_new_array());
    for (guint i = 0; i < header->fields->len; i++) {
        const barn_field *field = &store_schema(header).fields[i];
        if (!field->unreadable && (!field->alias || barn_is_mask(field)) &&
            g_array_index(header->columns, store_column, i).component == component)
            json_object_array_add(columns, barn_json_text(field->name));
    }
    g_autofree uint64_t *events = g_new0(uint64_t, header->files->len + 1);
    for (size_t s = 0; s < store_segment_count(header); s++)
        events[store_pointers_at(header, s)[1 + component].file] += store_segment_at(header, s).events;
    for (guint i = 0; i < header->files->len; i++)
        if (events[i]) json_object_array_add(files, describe_file(collection, store_file_at(header, i), events[i]));
    return json;
}

/* The parts of a sum are stored largest first, and do not overlap. */
static json_object *describe_origin(const barn_origin *origin) {
    json_object *json = json_object_new_object();
    json_put(json, "events", json_object_new_uint64(origin->events));
    json_object *sums = json_put(json, "weights", json_object_new_object());
    barn_wide sum = {0};
    for (size_t i = origin->sum_count; i-- > 0;) {
        sum = barn_wide_add(sum, barn_wide_of(origin->sums[i]));
        if (i > 0 && g_str_equal(origin->sum_columns[i - 1], origin->sum_columns[i])) continue;
        json_put(sums, origin->sum_columns[i], barn_json_number(sum.high));
        sum = (barn_wide){0};
    }
    return json;
}

char *barn_store_describe(const char *name, barn_error *err) {
    g_autoptr(store_collection) collection = store_collection_open(name, err);
    if (!collection) return NULL;
    const store_header *header = collection->header;
    json_object *json = json_object_new_object();
    json_put(json, "name", barn_json_text(collection->name));
    json_put(json, "events", json_object_new_uint64(header->events));
    json_put(json, "bytes", json_object_new_uint64(store_own_bytes(header) + collection->first_bytes));
    json_object *components = json_put(json, "components", json_object_new_object());
    for (guint i = 0; i < header->components->len; i++)
        json_put(components, store_component_at(header, i)->name, describe_component(collection, i));
    if (header->origin) json_put(json, "before_cuts", describe_origin(header->origin));
    json_object_object_foreach(header->about, key, value) {
        if (!json_object_object_get_ex(json, key, NULL) && !g_str_equal(key, "before_cuts"))
            json_put(json, key, json_object_get(value));
    }
    return barn_json_take_print(json, err);
}

static bool verify_files(store_source *source, barn_error *err) {
    const store_header *header = source->collection->header;
    for (guint i = 0; i < header->files->len; i++) {
        const store_file *file = store_file_at(header, i);
        store_target *target = store_target_acquire(source, i, err);
        bool has_checksum = file->owner || (file->own && !g_str_equal(file->name, BARN_HEADER_SUFFIX));
        bool ok = target && (!has_checksum || h5_file_verify(target->source->file, err));
        store_target_release(target);
        if (!ok) return false;
    }
    return true;
}

/* That the rows lie within their files was checked with the header. */
static bool verify_pointers(barn_source *source, size_t channels, barn_error *err) {
    g_autoptr(barn_reader) reader = barn_reader_new(source, NULL, 0, err);
    for (int64_t segment = 0; reader && segment < source->info.partitions; segment++) {
        if (!barn_reader_seek(reader, segment, &(barn_partition){0}, err)) return false;
        for (size_t channel = 0; channel < channels; channel++)
            if (!store_reader_rows(reader, channel, err)) return false;
    }
    return reader != NULL;
}

bool barn_store_verify(const char *name, barn_error *err) {
    g_autoptr(store_collection) collection = store_collection_open(name, err);
    g_autoptr(barn_source) source = collection ? barn_source_open(&collection->base, NULL, err) : NULL;
    if (!source) return false;
    return (h5_file_verify(collection->first_file, err) && verify_files(store_source_of(source), err) &&
            verify_pointers(source, collection->header->components->len + 1, err)) ||
           barn_file_blame(name, err);
}

bool barn_store_list(const barn_store_query *query, void (*visit)(void *context, const barn_store_entry *entry),
                     void *context, barn_error *err) {
    barn_store_query asked = query ? *query : (barn_store_query){0};
    if (asked.pattern && !g_str_has_prefix(asked.pattern, "/store") && asked.pattern[0] != '*')
        return barn_fail(err, BARN_ERROR_USAGE, "'%s' can match no collection: their names start with /store/",
                         asked.pattern);
    g_autofree char *made_from = asked.made_from ? barn_url_absolute(asked.made_from) : NULL;
    g_autofree char *borrows_from = asked.borrows_from ? barn_url_absolute(asked.borrows_from) : NULL;
    asked.made_from = made_from;
    asked.borrows_from = borrows_from;
    g_autoptr(barn_rules) rules = barn_rules_load(err);
    g_autoptr(store_index) index = rules ? store_index_open(rules, err) : NULL;
    return index && index->ops->list(index, &asked, visit, context, err);
}
