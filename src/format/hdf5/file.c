/* file.c - HDF5 as a format, and the functions of hdf5.h that work on files. */
#include "column/masks.h"
#include "format/hdf5/layout.h"
#include "format/hdf5/nest.h"
#include "format/hdf5/source.h"
#include <xxhash.h>

static const barn_object *list_objects(barn_file *base, size_t *count, barn_error *err G_GNUC_UNUSED) {
    const h5_catalog *catalog = &((h5_file *)base)->catalog;
    *count = catalog->object_count;
    return catalog->objects;
}

static void close_file(barn_file *base) {
    h5_file *file = (h5_file *)base;
    for (size_t i = 0; file->ids && i < file->catalog.table_count; i++) barn_keys_free(file->ids[i]);
    g_free(file->ids);
    h5_container_close(file->container);
    g_free(file);
}

/* Each variation whose events the file lacks gets a mask that cannot be read, which refuses it. */
static barn_source *open_source(barn_file *base, const char *table, barn_error *err) {
    h5_source *source = (h5_source *)h5_source_open(base, table, err);
    if (!source) return NULL;
    h5_container *container = source->file->container;
    pthread_mutex_lock(&container->lock);
    const char *lacking = h5_text_of(container, container->root, H5_LACKING);
    pthread_mutex_unlock(&container->lock);
    if (!lacking) return &source->base;
    g_auto(GStrv) names = g_strsplit(lacking, "\n", -1);
    barn_schema *schema = &source->base.info.schema;
    barn_field *fields = barn_arena_new(&source->arena, barn_field, schema->count + g_strv_length(names) + 1);
    schema->fields = memcpy(fields, schema->fields, schema->count * sizeof *fields);
    for (char **name = names; *name; name++)
        fields[schema->count++] = barn_mask_left_out(barn_arena_printf(&source->arena, BARN_MASK ":%s", *name));
    return &source->base;
}

static barn_file *open_file(barn_stream *stream, const char *const *settings, barn_error *err) {
    static const barn_file_ops ops = {.objects = list_objects, .open_source = open_source, .close = close_file};
    h5_file *file = g_new0(h5_file, 1);
    file->base.ops = &ops;
    if (!(file->container = h5_container_open(stream, err)) || !h5_catalog_read(&file->catalog, file->container, err) ||
        !h5_key_choose(&file->key, &file->catalog, barn_setting_get(settings, "event-key"), err)) {
        close_file(&file->base);
        return NULL;
    }
    file->nests = !file->catalog.events && h5_catalog_nests(&file->catalog);
    file->ids = g_new(barn_keys *, file->catalog.table_count);
    for (size_t i = 0; i < file->catalog.table_count; i++)
        file->ids[i] = h5_ids_new(file->container, &file->key, &file->catalog.tables[i]);
    return &file->base;
}

/* A user block may come first. One that fills the head is found only in a file that is named as HDF5. */
static barn_match match(const uint8_t *head, size_t size) {
    for (size_t at = 0; at + 8 <= size; at = MAX(2 * at, 512))
        if (memcmp(head + at, H5_SIGNATURE, 8) == 0) return BARN_MATCH_SURE;
    return size == BARN_STREAM_HEAD && memcmp(head + size - 8, &(uint64_t){0}, 8) == 0 ? BARN_MATCH_WEAK
                                                                                       : BARN_MATCH_NO;
}

const barn_format barn_format_hdf5 = {
    .name = "HDF5",
    .endings = (const char *const[]){".h5", ".hdf5", ".lh5", ".hdf", NULL},
    .settings =
        (const barn_setting[]){
            {"event-key", "COLUMNS", "The ids that group rows into events, such as run,evt; A=B if one has two names"},
            {NULL, NULL, NULL}},
    .match = match,
    .open = open_file,
};

barn_file *h5_file_open(barn_stream *stream, const char *url, barn_error *err) {
    barn_file *file = open_file(stream, NULL, err);
    if (!file) {
        barn_file_blame(url, err);
        return NULL;
    }
    h5_container *container = ((h5_file *)file)->container;
    container->guarded = h5_find_attribute(container->root, H5_BARN_GUARDED) != NULL;
    file->format = barn_format_hdf5.name;
    file->url = g_strdup(url);
    file->refs = 1;
    return file;
}

bool h5_file_is_remote(const barn_file *file) {
    return barn_stream_is_remote(((const h5_file *)file)->container->stream);
}

bool h5_file_is_guarded(const barn_file *file) { return ((const h5_file *)file)->container->guarded; }

bool h5_file_has_plain_columns(const barn_file *file, const char *except) {
    const h5_object *root = ((const h5_file *)file)->container->root;
    for (size_t t = 0; t < root->link_count; t++) {
        const h5_object *table = g_str_equal(root->links[t].name, except) ? NULL : root->links[t].object;
        for (size_t c = 0; table && c < table->link_count; c++) {
            const h5_dataset *column = table->links[c].object ? table->links[c].object->dataset : NULL;
            if (column && column->shape.count && !column->filter_count) return true;
        }
    }
    return false;
}

static h5_dataset *find_bytes(const h5_file *file, const char *table, const char *column, barn_error *err) {
    const h5_object *object = h5_find_child(h5_find_child(file->container->root, table), column);
    h5_dataset *dataset = object ? object->dataset : NULL;
    if (dataset && !dataset->unreadable && dataset->shape.rank == 1 && dataset->row_size == 1) return dataset;
    barn_fail(err, BARN_ERROR_FORMAT, "there is no dataset of bytes '%s/%s'", table, column);
    return NULL;
}

bool h5_file_read_bytes(barn_file *file, const char *table, const char *column, uint64_t first, uint64_t size,
                        barn_buffer *out, barn_error *err) {
    const h5_file *own = (h5_file *)file;
    g_auto(h5_io) io;
    h5_io_init(&io, own->container, 0, NULL, NULL, NULL);
    g_auto(h5_cursor) cursor = {.dataset = find_bytes(own, table, column, err)};
    const uint8_t *bytes = cursor.dataset ? h5_cursor_read(&cursor, &io, first, size, err) : NULL;
    out->size = 0;
    return bytes && barn_buffer_append(out, bytes, size, err);
}

bool h5_file_read_all(barn_file *file, const char *table, const char *column, barn_buffer *out, barn_error *err) {
    const h5_dataset *dataset = find_bytes((h5_file *)file, table, column, err);
    return dataset && h5_file_read_bytes(file, table, column, 0, dataset->shape.count, out, err);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(XXH3_state_t, XXH3_freeState)

bool h5_hash_data(h5_read_callback *read, void *context, uint64_t end, size_t step, char text[H5_HASH_SIZE],
                  barn_error *err) {
    g_autoptr(XXH3_state_t) state = XXH3_createState();
    g_auto(barn_buffer) block = {0};
    if (!barn_buffer_resize(&block, step, 1, err)) return false;
    XXH3_64bits_reset(state);
    for (uint64_t offset = H5_SUPERBLOCK_SIZE; offset < end; offset += step) {
        if (!read(context, offset, MIN(step, end - offset), block.data, err)) return false;
        XXH3_64bits_update(state, block.data, MIN(step, end - offset));
    }
    g_snprintf(text, H5_HASH_SIZE, "%016" PRIx64, (uint64_t)XXH3_64bits_digest(state));
    return true;
}

static bool read_stream(void *stream, uint64_t offset, size_t size, void *out, barn_error *err) {
    return barn_stream_read_at(stream, offset, size, out, NULL, err);
}

/* Opening has checked the superblock and the root group, which is the last structure. The hash covers all between. */
bool h5_file_verify(barn_file *file, barn_error *err) {
    h5_container *container = ((h5_file *)file)->container;
    pthread_mutex_lock(&container->lock);
    const char *stated = h5_text_of(container, container->root, H5_BARN_CHECKSUM);
    pthread_mutex_unlock(&container->lock);
    char found[H5_HASH_SIZE];
    size_t step = barn_stream_is_remote(container->stream) ? 16 << 20 : 256 << 10;
    bool ok = h5_hash_data(read_stream, container->stream, container->root_address, step, found, err) &&
              (g_strcmp0(stated, found) == 0 ||
               barn_fail(err, BARN_ERROR_FORMAT, "the file is damaged or was changed: its checksum is %s, not %s",
                         found, stated ? stated : "stated"));
    return ok || barn_file_blame(file->url, err);
}
