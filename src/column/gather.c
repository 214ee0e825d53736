/* gather.c - see gather.h. */
#include "column/gather.h"

/* Some elements of one level: those listed, or without a list a run. */
typedef struct {
    const int64_t *listed;
    size_t first, count;
} choice;

static void publish(barn_gather *gather) {
    barn_column *column = &gather->column;
    for (int level = 0; level < column->depth; level++) column->offsets[level] = gather->offsets[level].data;
    column->text_offsets = column->type == BARN_STRING ? gather->offsets[column->depth].data : NULL;
    column->values = gather->values.data;
    column->valid = gather->valid.size ? gather->valid.data : NULL;
}

bool barn_gather_start(barn_gather *gather, barn_type type, int depth, barn_error *err) {
    gather->column = (barn_column){.type = type, .depth = depth};
    gather->valid.size = 0;
    for (int level = 0; level < depth + (type == BARN_STRING); level++) {
        gather->offsets[level].size = 0;
        if (!barn_buffer_append(&gather->offsets[level], &(uint32_t){0}, sizeof(uint32_t), err)) return false;
    }
    if (!barn_buffer_resize(&gather->values, 0, 1, err)) return false;
    publish(gather);
    return true;
}

static bool list_elements(const uint32_t *offsets, const choice *lists, size_t total, barn_buffer *out,
                          barn_error *err) {
    enum { BLIND = 4 }; /* most lists are this short, and writing past one costs less than a branch */
    out->size = 0;
    if (!barn_buffer_resize(out, total, sizeof(int64_t), err)) return false;
    int64_t *next = out->data;
    for (size_t i = 0; i < lists->count; i++) {
        int64_t first = offsets[lists->listed[i]], length = offsets[lists->listed[i] + 1] - first;
        for (int64_t k = 0; k < BLIND; k++) next[k] = first + k;
        for (int64_t k = BLIND; k < length; k++) next[k] = first + k;
        next += length;
    }
    return true;
}

/* Appends the lengths of the chosen lists, and moves the choice to their elements. */
static bool descend(barn_gather *gather, int level, const uint32_t *offsets, choice *chosen, barn_error *err) {
    uint32_t *ends = barn_buffer_extend(&gather->offsets[level], chosen->count, sizeof *ends, err);
    if (!ends) return false;
    uint64_t before = ends[-1], total = before;
    for (size_t i = 0; i < chosen->count; i++) {
        size_t list = chosen->listed ? (size_t)chosen->listed[i] : chosen->first + i;
        ends[i] = total += offsets[list + 1] - offsets[list];
    }
    if (total > UINT32_MAX) return barn_fail(err, BARN_ERROR_LIMIT, "a batch of a column holds over 2^32 values");
    barn_buffer *elements = &gather->chosen[level % 2];
    if (chosen->listed && !list_elements(offsets, chosen, total - before, elements, err)) return false;
    *chosen = (choice){chosen->listed ? elements->data : NULL, offsets[chosen->first], total - before};
    return true;
}

static inline void pick(const char *values, const choice *chosen, size_t size, char *restrict out) {
    for (size_t i = 0; i < chosen->count; i++) memcpy(out + i * size, values + chosen->listed[i] * size, size);
}

static bool append(barn_buffer *buffer, const char *values, size_t size, const choice *chosen, barn_error *err) {
    if (chosen->count == 0) return true;
    if (!chosen->listed) return barn_buffer_append(buffer, values + chosen->first * size, chosen->count * size, err);
    char *out = barn_buffer_extend(buffer, chosen->count, size, err);
    if (!out) return false;
    switch (size) {
    case 1: pick(values, chosen, 1, out); break;
    case 2: pick(values, chosen, 2, out); break;
    case 4: pick(values, chosen, 4, out); break;
    default: pick(values, chosen, 8, out);
    }
    return true;
}

/* Flags exist only once some column has brought them. */
static bool append_flags(barn_gather *gather, const uint8_t *valid, const choice *chosen, barn_error *err) {
    if (!valid && !gather->valid.size) return true;
    size_t begin, end;
    barn_column_span(&gather->column, gather->column.depth, &begin, &end);
    size_t ones = end - gather->valid.size + (valid ? 0 : chosen->count);
    void *flags = barn_buffer_extend(&gather->valid, ones, 1, err);
    if (flags) memset(flags, 1, ones);
    return flags && (!valid || append(&gather->valid, (const char *)valid, 1, chosen, err));
}

bool barn_gather_rows(barn_gather *gather, const barn_column *from, const int64_t *rows, size_t count,
                      barn_error *err) {
    choice chosen = {rows, 0, count};
    for (int level = 0; level < from->depth; level++)
        if (!descend(gather, level, from->offsets[level], &chosen, err)) return false;
    publish(gather);
    if (!append_flags(gather, from->valid, &chosen, err)) return false;
    if (from->type == BARN_STRING && !descend(gather, from->depth, from->text_offsets, &chosen, err)) return false;
    if (!append(&gather->values, from->values, barn_type_size(from->type), &chosen, err)) return false;
    gather->column.rows += count;
    publish(gather);
    return true;
}

bool barn_gather_blank(barn_gather *gather, barn_error *err) {
    static const _Alignas(8) uint32_t zeros[2];
    barn_column blank = {
        .type = gather->column.type, .depth = gather->column.depth, .rows = 1, .text_offsets = zeros, .values = zeros};
    for (int level = 0; level < blank.depth; level++) blank.offsets[level] = zeros;
    if (blank.depth == 0) blank.valid = (const uint8_t *)zeros;
    return barn_gather_rows(gather, &blank, NULL, 1, err);
}

void barn_gather_clear(barn_gather *gather) {
    for (int level = 0; level <= BARN_MAX_DEPTH; level++) barn_buffer_clear(&gather->offsets[level]);
    barn_buffer_clear(&gather->values);
    barn_buffer_clear(&gather->valid);
    barn_buffer_clear(&gather->chosen[0]);
    barn_buffer_clear(&gather->chosen[1]);
}
