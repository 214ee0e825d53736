/* reader.c - tells an aligner where a collection's pointers lead. Each component is one of its parts. */
#include "source/align.h"
#include "store/collection.h"

typedef struct {
    barn_reader base;
    store_source *source;
    const store_header *header;
    barn_aligner *aligner;
    size_t segment;
    barn_buffer *lists; /* for each channel: its rows in this segment, or nothing yet */
    barn_buffer coded;
} follower;

bool store_find_column(const barn_source *source, const char *name, size_t guess, size_t *column, barn_error *err) {
    const barn_schema *schema = &source->info.schema;
    *column = guess;
    return (guess < schema->count && g_str_equal(schema->fields[guess].name, name)) ||
           barn_source_find(source, name, column, err);
}

const int64_t *store_reader_rows(barn_reader *reader, size_t channel, barn_error *err) {
    follower *r = (follower *)reader;
    const store_pointer *pointers = store_pointers_at(r->header, r->segment);
    const store_rowlist *list = &pointers[channel].rows;
    for (channel = 0; memcmp(&pointers[channel].rows, list, sizeof *list) != 0;) channel++;
    barn_buffer *rows = &r->lists[channel];
    if (rows->size) return rows->data;
    size_t count = store_segment_at(r->header, r->segment).events;
    bool ok = (!list->size || h5_file_read_bytes(r->source->collection->first_file, STORE_POINTER_TABLE,
                                                 STORE_BYTES_COLUMN, list->offset, list->size, &r->coded, err)) &&
              barn_buffer_resize(rows, count, sizeof(int64_t), err) &&
              store_rowlist_decode(list, r->coded.data, count, rows->data, err);
    if (!ok) rows->size = 0;
    return ok ? rows->data : NULL;
}

static barn_align_pointer pointer_of(barn_reader *base, size_t component) {
    const follower *r = (follower *)base;
    const store_pointer *pointer = &store_pointers_at(r->header, r->segment)[1 + component];
    const uint32_t *places = r->source->places.data;
    return (barn_align_pointer){.target = pointer->file,
                                .consecutive = pointer->rows.size == 0,
                                .first = pointer->rows.first,
                                .partition = places[r->segment * (r->header->components->len + 1) + 1 + component]};
}

static const int64_t *rows_of(barn_reader *base, size_t component, barn_error *err) {
    return store_reader_rows(base, 1 + component, err);
}

static bool enter_file(barn_reader *base, uint64_t file, barn_align_target *out, barn_error *err) {
    const store_target *target = store_target_acquire(((follower *)base)->source, file, err);
    if (!target) return false;
    /* A collection of version 1 lists an RNTuple's char as uint8, and keeps that type. */
    *out = (barn_align_target){target->source, target->starts.data ? &target->starts : NULL, .keeps_unsigned = true};
    return true;
}

static void leave_file(barn_reader *base, uint64_t file) {
    store_target_release(&((follower *)base)->source->targets[file]);
}

static bool find_stored(barn_reader *base, size_t column, const barn_source *file, size_t *found, barn_error *err) {
    const store_header *header = ((follower *)base)->header;
    const char *name = g_array_index(header->columns, store_column, column).stored_as;
    if (!store_find_column(file, name, *found, found, err)) return false;
    return file->info.schema.fields[*found].depth == store_schema(header).fields[column].depth ||
           barn_fail(err, BARN_ERROR_FORMAT, "%s: '%s' has another shape than the collection says", file->info.url,
                     name);
}

static bool read_slot(barn_reader *base, size_t slot, const barn_rows *rows, barn_column *out, barn_error *err) {
    return barn_aligner_read(((follower *)base)->aligner, slot, rows, out, err);
}

static bool read_entries(barn_reader *base, const barn_rows *rows, int64_t *entries, barn_error *err) {
    const int64_t *all = store_reader_rows(base, 0, err);
    return all && memcpy(entries, all + rows->first, rows->count * sizeof *entries);
}

static bool seek(barn_reader *base, uint64_t index, barn_partition *partition, barn_error *err G_GNUC_UNUSED) {
    follower *r = (follower *)base;
    r->segment = index;
    for (guint channel = 0; channel <= r->header->components->len; channel++) r->lists[channel].size = 0;
    store_segment segment = store_segment_at(r->header, index);
    *partition = (barn_partition){true, segment.events, (int64_t)segment.first};
    return true;
}

static void free_reader(barn_reader *base) {
    follower *r = (follower *)base;
    barn_aligner_free(r->aligner);
    for (guint i = 0; i <= r->header->components->len; i++) barn_buffer_clear(&r->lists[i]);
    barn_buffer_clear(&r->coded);
    g_free(r->lists);
    g_free(r);
}

barn_reader *store_reader_new(barn_source *source, const size_t *columns, size_t count, barn_error *err G_GNUC_UNUSED) {
    static const barn_reader_ops ops = {.seek = seek, .read = read_slot, .entries = read_entries, .free = free_reader};
    static const barn_align_ops align_ops = {
        .pointer = pointer_of, .rows = rows_of, .enter = enter_file, .leave = leave_file, .find = find_stored};
    const store_header *header = store_source_of(source)->collection->header;
    follower *r = g_new(follower, 1);
    *r = (follower){.base.ops = &ops,
                    .source = store_source_of(source),
                    .header = header,
                    .lists = g_new0(barn_buffer, header->components->len + 1)};
    g_autofree size_t *components = g_new(size_t, count + 1);
    for (size_t i = 0; i < count; i++)
        components[i] = g_array_index(header->columns, store_column, columns[i]).component;
    r->aligner = barn_aligner_new(&align_ops, &r->base, components, count);
    return &r->base;
}
