/* collection.c - the store as a format: from a name or a first file to an open collection. */
#include "store/collection.h"
#include "dataset/dataset.h"
#include "format/hdf5/layout.h"
#include "store/nominal.h"

static const barn_object *list_objects(barn_file *file, size_t *count, barn_error *err G_GNUC_UNUSED) {
    *count = 1;
    return &((store_collection *)file)->object;
}

static void close_collection(barn_file *file) {
    store_collection *collection = (store_collection *)file;
    store_header_free(collection->header);
    barn_file_close(collection->first_file);
    barn_rules_free(collection->rules);
    g_free(collection->name);
    g_free(collection);
}

static const barn_file_ops file_ops = {
    .objects = list_objects, .open_source = store_source_open, .close = close_collection};

static barn_match match(const uint8_t *head, size_t size) {
    size_t tag_size = strlen(STORE_TAG);
    bool tagged = size >= H5_SUPERBLOCK_SIZE + tag_size && memcmp(head + H5_SUPERBLOCK_SIZE, STORE_TAG, tag_size) == 0;
    return tagged ? BARN_MATCH_SURE : BARN_MATCH_NO;
}

static bool read_header(store_collection *collection, barn_error *err) {
    g_auto(barn_buffer) json = {0}, segments = {0};
    return h5_file_read_all(collection->first_file, STORE_HEADER_TABLE, STORE_BYTES_COLUMN, &json, err) &&
           h5_file_read_all(collection->first_file, STORE_SEGMENT_TABLE, STORE_BYTES_COLUMN, &segments, err) &&
           (collection->header = store_header_parse(json.data, json.size, segments.data, segments.size, err));
}

/* Takes over the stream and the rules. */
static barn_file *open_first_file(barn_stream *stream, const char *first_name, barn_rules *rules, barn_error *err) {
    store_collection *collection = g_new0(store_collection, 1);
    collection->base.ops = &file_ops;
    collection->rules = rules;
    size_t cut = g_str_has_suffix(first_name, BARN_HEADER_SUFFIX) ? strlen(BARN_HEADER_SUFFIX) : 0;
    collection->name = g_strndup(first_name, strlen(first_name) - cut);
    if (!(collection->first_file = h5_file_open(stream, first_name, err)) || !read_header(collection, err)) {
        close_collection(&collection->base);
        return NULL;
    }
    if (!h5_file_is_guarded(collection->first_file)) store_mark_left_out(collection->header);
    collection->first_bytes = barn_stream_size(stream);
    collection->remote = barn_stream_is_remote(stream);
    collection->object = (barn_object){collection->header->table, BARN_OBJECT_TABLE, "collection"};
    return &collection->base;
}

/* A first file that was named by its path or URL. Within the store it gets its logical name back. */
static barn_file *open_stream(barn_stream *stream, const char *const *settings G_GNUC_UNUSED, barn_error *err) {
    barn_rules *rules = barn_rules_load(err);
    if (!rules) {
        barn_stream_close(stream);
        return NULL;
    }
    g_autofree char *url = barn_url_absolute(barn_stream_url(stream));
    g_autofree char *logical = barn_rules_name_of(rules, url);
    return open_first_file(stream, logical ? logical : url, rules, err);
}

/* A name stands for a collection or for a plain file. One with a dot in its last part is more likely the latter. */
static barn_file *open_name(const char *url, const char *const *settings, barn_error *err) {
    g_autoptr(barn_rules) rules = barn_rules_load(err);
    if (!rules) return NULL;
    g_autofree char *first =
        g_strconcat(url, g_str_has_suffix(url, BARN_HEADER_SUFFIX) ? "" : BARN_HEADER_SUFFIX, NULL);
    bool dotted = strchr(strrchr(url, '/'), '.') != NULL;
    const char *name = dotted ? url : first;
    g_auto(GStrv) valid = barn_rules_read_urls(rules, url, err);
    if (!valid) return NULL;
    barn_error cause;
    barn_stream *stream = barn_rules_open(rules, name, &cause);
    if (!stream && cause.code == BARN_ERROR_NOT_FOUND)
        stream = barn_rules_open(rules, name = dotted ? first : url, NULL);
    if (!stream) {
        barn_fail(err, cause.code, "%s%s", cause.code == BARN_ERROR_NOT_FOUND ? "no such collection or file: " : "",
                  cause.message);
        return NULL;
    }
    size_t size;
    const uint8_t *head = barn_stream_head(stream, &size);
    if (name == first || match(head, size)) return open_first_file(stream, name, g_steal_pointer(&rules), err);
    return barn_file_take_stream(stream, url, settings, err);
}

static bool claims(const char *url) { return barn_is_logical(url); }

const barn_format barn_format_store = {
    .name = "collection", .match = match, .open = open_stream, .claims = claims, .open_name = open_name};

store_collection *store_collection_open(const char *name, barn_error *err) {
    g_autoptr(barn_file) file = barn_file_open(name, NULL, err);
    if (file && file->ops == &file_ops) return (store_collection *)g_steal_pointer(&file);
    if (file) barn_fail(err, BARN_ERROR_FAILED, "'%s' is a plain %s file, not a collection", name, file->format);
    return NULL;
}

char *store_file_name(const store_collection *collection, const store_file *file) {
    return g_strconcat(file->own ? collection->name : "", file->name, NULL);
}
