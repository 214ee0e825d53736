/* source.c - a collection's events as a source, and the files that they point into. */
#include "column/masks.h"
#include "format/hdf5/layout.h"
#include "source/identity.h"
#include "source/wrap.h"
#include "store/collection.h"

static bool is_store_file(const store_file *file) { return file->own || file->owner; }

static barn_file *open_file(const store_collection *collection, const store_file *file, const char *name,
                            barn_error *err) {
    if (file->own && g_str_equal(file->name, BARN_HEADER_SUFFIX)) {
        collection->first_file->refs++;
        return collection->first_file;
    }
    if (!is_store_file(file)) return barn_file_open_leniently(name, file->settings, err);
    barn_stream *stream = barn_rules_open(collection->rules, name, err);
    if (!stream) barn_file_blame(name, err);
    return stream ? h5_file_open(stream, name, err) : NULL;
}

static bool open_target(store_target *target, const store_collection *collection, const store_file *file,
                        barn_error *err) {
    g_autofree char *name = store_file_name(collection, file);
    g_autoptr(barn_file) opened = open_file(collection, file, name, err);
    g_autoptr(barn_source) source = opened ? barn_source_open(opened, file->table, err) : NULL;
    if (!source) return barn_error_prefix(err, file->own ? "one of its files fails" : "a file that it borrows fails");
    if (!barn_identity_matches(file->identity, &source->info) || (uint64_t)source->info.events != file->events ||
        source->info.partitions < 0 || store_source_of(source))
        return barn_fail(err, BARN_ERROR_FORMAT,
                         "the file '%s' was replaced: it is not the one that the collection points into", name);
    /* Pointers count rows and not partitions, since another version of barn may cut a file differently. */
    if (is_store_file(file))
        h5_source_set_partitions(source, target->spans.data, target->spans.size / sizeof(h5_span));
    else if (!barn_source_find_starts(source, &target->starts, err))
        return false;
    target->source = g_steal_pointer(&source);
    return true;
}

/* A file of version 1 has just one checksum for its uncompressed values and its strings, that of all its bytes. It is
 * worth reading these before a copy, and from a disk where the values are at stake; from a server it would take too
 * long. Pointers have checksums of their own. */
static bool verify_unguarded(const store_source *source, store_target *target, const store_file *file,
                             barn_error *err) {
    barn_file *opened = target->source->file;
    if (target->verified || !is_store_file(file) || h5_file_is_guarded(opened)) return true;
    bool worth =
        source->is_copied || (!h5_file_is_remote(opened) && h5_file_has_plain_columns(opened, STORE_POINTER_TABLE));
    return !worth || (target->verified = h5_file_verify(opened, err));
}

store_target *store_target_acquire(store_source *source, uint64_t file, barn_error *err) {
    store_target *target = &source->targets[file];
    pthread_mutex_lock(&target->lock);
    const store_file *wanted = store_file_at(source->collection->header, file);
    bool ok = (target->users || open_target(target, source->collection, wanted, err)) &&
              verify_unguarded(source, target, wanted, err);
    target->users += ok;
    if (!target->users) g_clear_pointer(&target->source, barn_source_close);
    pthread_mutex_unlock(&target->lock);
    return ok ? target : NULL;
}

void store_target_release(store_target *target) {
    if (!target) return;
    pthread_mutex_lock(&target->lock);
    if (--target->users == 0) g_clear_pointer(&target->source, barn_source_close);
    pthread_mutex_unlock(&target->lock);
}

/* A store file reads any run of rows as a partition, so it gets just those that the segments span. */
static bool place_segments(store_source *source, barn_error *err) {
    const store_header *header = source->collection->header;
    size_t width = header->components->len + 1, count = store_segment_count(header) * width;
    if (!barn_buffer_resize(&source->places, count, sizeof(uint32_t), err)) return false;
    for (size_t i = 0; i < count; i++) {
        const store_pointer *pointer = store_pointers_at(header, 0) + i;
        if (i % width == 0 || !is_store_file(store_file_at(header, pointer->file))) continue;
        barn_buffer *spans = &source->targets[pointer->file].spans;
        h5_span span = {pointer->rows.first, pointer->rows.last - pointer->rows.first + 1};
        bool known = spans->size && memcmp((char *)spans->data + spans->size - sizeof span, &span, sizeof span) == 0;
        if (!known && !barn_buffer_append(spans, &span, sizeof span, err)) return false;
        ((uint32_t *)source->places.data)[i] = spans->size / sizeof span - 1;
    }
    return true;
}

static const char *const *make_notes(store_source *source) {
    const store_header *header = source->collection->header;
    g_autoptr(GPtrArray) notes = g_ptr_array_new();
    for (guint i = 0; i < header->components->len; i++) {
        g_ptr_array_add(notes, barn_arena_printf(&source->arena, "component %s", store_component_at(header, i)->name));
        g_ptr_array_add(notes, store_component_at(header, i)->own ? "owned" : "borrowed");
    }
    for (guint i = 0; i < header->fields->len; i++) {
        const barn_field *field = &store_schema(header).fields[i];
        if (!barn_is_mask(field) || field->unreadable || !barn_mask_variation(field)) continue;
        g_ptr_array_add(notes, barn_arena_printf(&source->arena, "variation %s", barn_mask_variation(field)));
        g_ptr_array_add(notes, "its events are counted too");
    }
    if (header->origin) {
        g_ptr_array_add(notes, "events before cuts");
        g_ptr_array_add(notes, barn_arena_printf(&source->arena, "%" PRIu64, header->origin->events));
    }
    g_ptr_array_add(notes, NULL);
    return barn_arena_copy(&source->arena, notes->pdata, notes->len * sizeof(char *));
}

static void close_source(barn_source *base) {
    store_source *source = (store_source *)base;
    for (store_target *t = source->targets; t < source->targets + source->collection->header->files->len; t++) {
        barn_buffer_clear(&t->spans);
        barn_buffer_clear(&t->starts);
        pthread_mutex_destroy(&t->lock);
    }
    g_free(source->targets);
    barn_buffer_clear(&source->places);
    barn_arena_clear(&source->arena);
    g_free(source);
}

static const barn_source_ops source_ops = {.new_reader = store_reader_new, .close = close_source};

barn_source *store_source_open(barn_file *file, const char *table, barn_error *err) {
    store_collection *collection = (store_collection *)file;
    const store_header *header = collection->header;
    if (table && !g_str_equal(table, header->table) && !g_str_equal(table, H5_EVENT_TABLE)) {
        barn_fail(err, BARN_ERROR_NOT_FOUND, "no table '%s'; the collection holds '%s'", table, header->table);
        return NULL;
    }
    store_source *source = g_new(store_source, 1);
    *source = (store_source){
        .base.ops = &source_ops, .collection = collection, .targets = g_new0(store_target, header->files->len + 1)};
    for (guint i = 0; i < header->files->len; i++) pthread_mutex_init(&source->targets[i].lock, NULL);
    source->base.info = (barn_source_info){.table = header->table,
                                           .schema = store_schema(header),
                                           .events = (int64_t)header->events,
                                           .partitions = (int64_t)store_segment_count(header),
                                           .identity = barn_json_optional_text(header->about, "uuid"),
                                           .notes = make_notes(source),
                                           .chunk = collection->remote ? H5_REMOTE_TOGETHER : 0};
    const barn_ledger *ledger = store_header_ledger(header, &source->arena);
    if (ledger) barn_ledger_attach(ledger, &source->base.info);
    if (place_segments(source, err)) return &source->base;
    close_source(&source->base);
    return NULL;
}

store_source *store_source_of(barn_source *source) {
    return source->ops == &source_ops ? (store_source *)source : NULL;
}
