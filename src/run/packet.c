/* packet.c - writes and reads packets.
 *
 *   packet:  head | three bytes and a name for each field | the skim names | batch ...
 *   batch:   rows | rows within the partition | a packed column for each field | the marks of each skim
 *
 * Names are terminated, and each part is padded to 16 bytes. */
#include "run/packet.h"
#include "base/bits.h"
#include "column/masks.h"

typedef struct {
    size_t size, fields, skims, batches;
    barn_place place;
} head;

static size_t mark_bytes(size_t rows) { return barn_bitmap_words(rows) * sizeof(uint64_t); }

static bool pad(barn_buffer *packet, barn_error *err) {
    static const char zeros[16];
    if (!barn_buffer_append(packet, zeros, barn_pad16(packet->size) - packet->size, err)) return false;
    ((head *)packet->data)->size = packet->size;
    return true;
}

static bool put(barn_buffer *packet, const void *bytes, size_t size, barn_error *err) {
    return barn_buffer_append(packet, bytes, size, err) && pad(packet, err);
}

bool barn_packet_begin(barn_buffer *packet, const barn_place *place, const barn_batch *shape, barn_error *err) {
    head first = {.fields = shape->schema.count, .skims = shape->skim_count, .place = *place};
    first.place.source = NULL;
    bool ok = put(packet, &first, sizeof first, err);
    for (size_t i = 0; ok && i < shape->schema.count; i++) {
        const barn_field *field = &shape->schema.fields[i];
        const uint8_t traits[] = {field->type, field->depth, field->nullable};
        ok = barn_buffer_append(packet, traits, sizeof traits, err) &&
             barn_buffer_append(packet, &field->lengths, sizeof field->lengths, err) &&
             barn_buffer_append(packet, field->name, strlen(field->name) + 1, err);
    }
    for (size_t i = 0; ok && i < shape->skim_count; i++)
        ok = barn_buffer_append(packet, shape->skim_names[i], strlen(shape->skim_names[i]) + 1, err);
    return ok && pad(packet, err);
}

size_t barn_schema_find(barn_schema schema, const char *name, size_t guess) {
    for (size_t i = 0; i < schema.count; i++)
        if (strcmp(schema.fields[(guess + i) % schema.count].name, name) == 0) return (guess + i) % schema.count;
    return SIZE_MAX;
}

/* Rows without masks are events under every variation. */
static bool add_full_mask(barn_buffer *packet, size_t rows, barn_error *err) {
    g_auto(barn_buffer) ones = {0};
    if (!barn_buffer_resize(&ones, rows, 1, err)) return false;
    barn_column column = {.type = BARN_BOOL, .rows = rows, .values = memset(ones.data, 1, rows)};
    void *out = barn_buffer_extend(packet, barn_column_packed_size(&column, BARN_BOOL), 1, err);
    return out && barn_column_pack(&column, BARN_BOOL, out, err);
}

static bool add_column(barn_buffer *packet, const barn_field *field, size_t guess, const barn_batch *batch,
                       barn_error *err) {
    size_t found = barn_schema_find(batch->schema, field->name, guess);
    if (found == SIZE_MAX && barn_is_mask(field) && (found = barn_mask_match(batch->schema, field)) == SIZE_MAX)
        return add_full_mask(packet, batch->rows, err);
    barn_field wide = *field;
    if (found == SIZE_MAX || !barn_field_widen(&wide, &batch->schema.fields[found]) || wide.type != field->type)
        return barn_fail(err, BARN_ERROR_FAILED, "the column '%s' has changed while it was read", field->name);
    const barn_column *column = &batch->columns[found];
    void *out = barn_buffer_extend(packet, barn_column_packed_size(column, field->type), 1, err);
    return out &&
           (barn_column_pack(column, field->type, out, err) || barn_error_prefix(err, "column '%s'", field->name));
}

bool barn_packet_add(barn_buffer *packet, const barn_batch *shape, const barn_batch *batch, barn_error *err) {
    bool ok = put(packet, &batch->rows, sizeof batch->rows, err) &&
              put(packet, batch->partition_rows, batch->rows * sizeof *batch->partition_rows, err);
    for (size_t i = 0; ok && i < shape->schema.count; i++)
        ok = add_column(packet, &shape->schema.fields[i], i, batch, err);
    for (size_t i = 0; ok && i < shape->skim_count; i++)
        ok = put(packet, batch->skim_marks[i], mark_bytes(batch->rows), err);
    ((head *)packet->data)->batches++;
    return ok && pad(packet, err);
}

static const void *take(const char **next, size_t size) {
    *next += size;
    return *next - size;
}

static const char *take_name(const char **next) { return take(next, strlen(*next) + 1); }

static barn_batch read_shape(const head *first, const char **next, barn_arena *arena) {
    barn_field *fields = barn_arena_new(arena, barn_field, first->fields + 1);
    const char **skims = barn_arena_new(arena, const char *, first->skims + 1), *start = *next;
    for (size_t i = 0; i < first->fields; i++) {
        const uint8_t *traits = take(next, 3);
        fields[i] = (barn_field){.type = traits[0], .depth = traits[1], .nullable = traits[2]};
        memcpy(&fields[i].lengths, take(next, sizeof fields[i].lengths), sizeof fields[i].lengths);
        fields[i].name = take_name(next);
    }
    for (size_t i = 0; i < first->skims; i++) skims[i] = take_name(next);
    *next = start + barn_pad16(*next - start);
    return (barn_batch){.schema = {first->fields, fields}, .skim_count = first->skims, .skim_names = skims};
}

static barn_batch read_batch(barn_batch batch, const char **next, barn_arena *arena) {
    barn_column *columns = barn_arena_new(arena, barn_column, batch.schema.count + 1);
    const uint64_t **marks = barn_arena_new(arena, const uint64_t *, batch.skim_count + 1);
    batch.rows = *(const size_t *)take(next, barn_pad16(sizeof batch.rows));
    batch.partition_rows = take(next, barn_pad16(batch.rows * sizeof *batch.partition_rows));
    for (size_t i = 0; i < batch.schema.count; i++) *next = barn_column_unpack(*next, &columns[i]);
    for (size_t i = 0; i < batch.skim_count; i++) marks[i] = take(next, barn_pad16(mark_bytes(batch.rows)));
    batch.columns = columns;
    batch.skim_marks = marks;
    return batch;
}

barn_packet barn_packet_read(const void *bytes, barn_arena *arena) {
    const char *next = bytes;
    const head *first = take(&next, barn_pad16(sizeof *first));
    barn_packet packet = {first->size, first->place, read_shape(first, &next, arena), first->batches,
                          barn_arena_new(arena, barn_batch, first->batches + 1)};
    for (size_t i = 0; i < packet.count; i++) packet.batches[i] = read_batch(packet.shape, &next, arena);
    return packet;
}

static bool skip_name(barn_cursor *c) {
    const uint8_t *start = barn_cursor_rest(c), *end = memchr(start, 0, barn_cursor_left(c));
    return end && barn_cursor_bytes(c, (size_t)(end - start) + 1);
}

static bool skip_shape(barn_cursor *c, const head *first) {
    for (size_t i = 0; i < first->fields; i++) {
        const uint8_t *traits = barn_cursor_bytes(c, 3 + sizeof(uint32_t));
        if (!traits || traits[0] >= BARN_TYPE_COUNT || traits[1] > BARN_MAX_DEPTH || !skip_name(c)) return false;
    }
    for (size_t i = 0; i < first->skims; i++)
        if (!skip_name(c)) return false;
    return barn_cursor_bytes(c, barn_pad16(c->pos) - c->pos) != NULL;
}

static bool skip_batch(barn_cursor *c, const barn_batch *shape) {
    const size_t *rows = (const size_t *)barn_cursor_bytes(c, barn_pad16(sizeof *rows));
    if (!rows || *rows == 0 || *rows > c->size || !barn_cursor_bytes(c, barn_pad16(*rows * sizeof(uint64_t))))
        return false;
    for (size_t i = 0; i < shape->schema.count; i++)
        if (!barn_column_skip_packed(c, &shape->schema.fields[i], *rows)) return false;
    for (size_t i = 0; i < shape->skim_count && !c->failed; i++) barn_cursor_bytes(c, barn_pad16(mark_bytes(*rows)));
    return !c->failed;
}

bool barn_packet_is_sound(const void *bytes, size_t size) {
    barn_cursor c = barn_cursor_over(bytes, size);
    const head *first = (const head *)barn_cursor_bytes(&c, barn_pad16(sizeof *first));
    const char *names = (const char *)barn_cursor_rest(&c);
    if (!first || first->size != size || !skip_shape(&c, first)) return false;
    g_auto(barn_arena) arena = {0};
    barn_batch shape = read_shape(first, &names, &arena);
    for (size_t i = 0; i < first->batches; i++)
        if (!skip_batch(&c, &shape)) return false;
    return barn_cursor_left(&c) == 0;
}

barn_batch barn_shape_copy(barn_arena *arena, const barn_batch *shape) {
    static const _Alignas(64) uint32_t zeros[16];
    size_t count = shape->schema.count;
    barn_field *fields = barn_arena_new(arena, barn_field, count + 1);
    barn_column *columns = barn_arena_new(arena, barn_column, count + 1);
    const char **skims = barn_arena_new(arena, const char *, shape->skim_count + 1);
    const uint64_t **marks = barn_arena_new(arena, const uint64_t *, shape->skim_count + 1);
    for (size_t i = 0; i < count; i++) {
        const barn_field *field = &shape->schema.fields[i];
        const char *name = barn_arena_text(arena, field->name, strlen(field->name));
        fields[i] = (barn_field){.name = name,
                                 .type = field->type,
                                 .depth = field->depth,
                                 .nullable = field->nullable,
                                 .lengths = field->lengths};
        columns[i] = (barn_column){.type = field->type, .depth = field->depth, .values = zeros};
        for (int level = 0; level < field->depth; level++) columns[i].offsets[level] = zeros;
        if (field->type == BARN_STRING) columns[i].text_offsets = zeros;
    }
    for (size_t i = 0; i < shape->skim_count; i++) {
        skims[i] = barn_arena_text(arena, shape->skim_names[i], strlen(shape->skim_names[i]));
        marks[i] = (const uint64_t *)zeros;
    }
    return (barn_batch){0, (const uint64_t *)zeros, {count, fields}, columns, shape->skim_count, skims, marks};
}
