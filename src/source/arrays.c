/* arrays.c - a source over strided arrays, such as NumPy's, or the members of an array of structs. */
#include "base/arena.h"
#include "base/buffer.h"
#include "source/source.h"

enum { PARTITION_ROWS = 1 << 16 };

typedef struct {
    barn_source base;
    barn_arena arena;
    const barn_array *arrays;
    void (*release)(void *owner);
    void *owner;
} array_source;

typedef struct {
    barn_buffer offsets[BARN_MAX_DEPTH], values;
} slot_memory;

typedef struct {
    barn_reader base;
    slot_memory slots[];
} array_reader;

static bool seek_arrays(barn_reader *reader, uint64_t index, barn_partition *partition, G_GNUC_UNUSED barn_error *err) {
    int64_t first = (int64_t)index * PARTITION_ROWS;
    *partition = (barn_partition){true, MIN(PARTITION_ROWS, reader->source->info.events - first), first};
    return true;
}

static bool is_packed(const barn_array *array) {
    size_t size = barn_type_size(array->type);
    bool packed = (uintptr_t)array->values % size == 0;
    for (int axis = array->axes - 1; axis >= 0; size *= array->shape[axis--])
        packed &= array->strides[axis] == (ptrdiff_t)size;
    return packed;
}

/* Copies `count` items of an axis, and returns the end of the copy. */
static char *gather(const barn_array *array, int axis, const char *from, size_t count, char *out) {
    ptrdiff_t stride = array->strides[axis];
    size_t size = barn_type_size(array->type);
    if (axis + 1 < array->axes) {
        for (size_t i = 0; i < count; i++)
            out = gather(array, axis + 1, from + (ptrdiff_t)i * stride, array->shape[axis + 1], out);
        return out;
    }
#define GATHER(SIZE)                                                                                                   \
    for (size_t i = 0; size == SIZE && i < count; i++) memcpy(out + i * SIZE, from + (ptrdiff_t)i * stride, SIZE)
    GATHER(1);
    GATHER(2);
    GATHER(4);
    GATHER(8);
    return out + count * size;
}

static bool read_arrays(barn_reader *reader, size_t slot, const barn_rows *rows, barn_column *out, barn_error *err) {
    const barn_array *array = &((array_source *)reader->source)->arrays[reader->columns[slot]];
    slot_memory *memory = &((array_reader *)reader)->slots[slot];
    const char *first =
        (const char *)array->values + (reader->partition.first_row + (int64_t)rows->first) * array->strides[0];
    *out = (barn_column){.type = array->type, .depth = array->axes - 1, .rows = rows->count, .values = first};
    size_t count = rows->count;
    for (int level = 0; level < out->depth; level++) {
        size_t length = array->shape[level + 1];
        if (length > 0 && count > UINT32_MAX / length)
            return barn_fail(err, BARN_ERROR_LIMIT, "a batch of events holds over %" PRIu32 " values", UINT32_MAX);
        if (!barn_buffer_resize(&memory->offsets[level], count + 1, sizeof(uint32_t), err)) return false;
        uint32_t *offsets = memory->offsets[level].data;
        for (size_t i = 0; i <= count; i++) offsets[i] = i * length;
        out->offsets[level] = offsets;
        count *= length;
    }
    if (is_packed(array)) return true;
    if (!barn_buffer_resize(&memory->values, count, barn_type_size(array->type), err)) return false;
    gather(array, 0, first, rows->count, memory->values.data);
    out->values = memory->values.data;
    return true;
}

static void free_reader(barn_reader *reader) {
    for (size_t i = 0; i < reader->column_count; i++) {
        slot_memory *memory = &((array_reader *)reader)->slots[i];
        for (int level = 0; level < BARN_MAX_DEPTH; level++) barn_buffer_clear(&memory->offsets[level]);
        barn_buffer_clear(&memory->values);
    }
    g_free(reader);
}

static barn_reader *new_reader(G_GNUC_UNUSED barn_source *source, G_GNUC_UNUSED const size_t *columns, size_t count,
                               G_GNUC_UNUSED barn_error *err) {
    static const barn_reader_ops ops = {.seek = seek_arrays, .read = read_arrays, .free = free_reader};
    array_reader *reader = g_malloc0(sizeof *reader + count * sizeof(slot_memory));
    reader->base.ops = &ops;
    return &reader->base;
}

static void close_arrays(barn_source *base) {
    array_source *source = (array_source *)base;
    if (source->release) source->release(source->owner);
    barn_arena_clear(&source->arena);
    g_free(source);
}

static bool check_array(const barn_array *array, const barn_array *first, barn_error *err) {
    if (array->type >= BARN_STRING || array->axes < 1 || array->axes > BARN_MAX_DEPTH + 1)
        return barn_fail(err, BARN_ERROR_USAGE, "the column '%s' must be an array of numbers with 1 to %d axes",
                         array->name, BARN_MAX_DEPTH + 1);
    return array->shape[0] == first->shape[0] ||
           barn_fail(err, BARN_ERROR_USAGE, "the column '%s' has %zu rows, but '%s' has %zu", array->name,
                     array->shape[0], first->name, first->shape[0]);
}

barn_source *barn_source_from_arrays(const char *name, const barn_array *arrays, size_t count,
                                     void (*release)(void *owner), void *owner, barn_error *err) {
    static const barn_source_ops ops = {.new_reader = new_reader, .close = close_arrays};
    array_source *source = g_new(array_source, 1);
    *source = (array_source){.base = {.ops = &ops, .refs = 1}, .release = release, .owner = owner};
    g_autoptr(barn_source) base = &source->base;
    barn_field *fields = barn_arena_new(&source->arena, barn_field, count + 1);
    for (size_t i = 0; i < count; i++) {
        if (!check_array(&arrays[i], arrays, err)) return NULL;
        fields[i] = (barn_field){.name = barn_arena_text_or_null(&source->arena, arrays[i].name),
                                 .type = arrays[i].type,
                                 .depth = arrays[i].axes - 1};
    }
    if (count > 0) source->arrays = barn_arena_copy(&source->arena, arrays, count * sizeof *arrays);
    barn_source_info *info = &base->info;
    info->url = info->table = barn_arena_text_or_null(&source->arena, name);
    info->schema = (barn_schema){count, fields};
    info->events = count > 0 ? (int64_t)arrays->shape[0] : 0;
    info->partitions = (info->events + PARTITION_ROWS - 1) / PARTITION_ROWS;
    return g_steal_pointer(&base);
}
