/* convert.c - walks down an Arrow array with a selection of its elements. The selection stays one run for as long as
 * it can, and becomes a list of indices at a dictionary, or where lists leave gaps. */
#include "format/arrow/convert.h"
#include <math.h>

__extension__ typedef __int128 int128;

typedef struct {
    const struct ArrowArray *array;
    int64_t begin;
    size_t count;
    const int64_t *indices; /* or NULL for the run from `begin` */
    uint8_t *valid;         /* or NULL. The index of an element that is not valid may be anything */
    arrow_scratch *scratch;
} selection;

void barn_arrow_scratch_clear(arrow_scratch *scratch) {
    for (int i = 0; i < BARN_MAX_DEPTH; i++) barn_buffer_clear(&scratch->offsets[i]);
    for (int i = 0; i < 2; i++) barn_buffer_clear(&scratch->indices[i]);
    barn_buffer_clear(&scratch->text_offsets);
    barn_buffer_clear(&scratch->values);
    barn_buffer_clear(&scratch->valid);
}

static bool malformed(barn_error *err) { return barn_fail(err, BARN_ERROR_FORMAT, "the Arrow array is malformed"); }

static bool too_long(barn_error *err) {
    return barn_fail(err, BARN_ERROR_LIMIT, "a batch of events holds over %" PRIu32 " values", UINT32_MAX);
}

/* Where element i is in the array's buffers. */
static int64_t at(const selection *s, size_t i) {
    return s->array->offset + (s->indices ? s->indices[i] : s->begin + (int64_t)i);
}

static bool is_valid(const selection *s, size_t i) { return !s->valid || s->valid[i]; }

static bool bit(const uint8_t *bits, int64_t index) { return bits[index >> 3] >> (index & 7) & 1; }

static int64_t integer_at(const void *values, barn_type type, int64_t index) {
#define LOAD(TAG, T)                                                                                                   \
    case BARN_##TAG: {                                                                                                 \
        T value;                                                                                                       \
        memcpy(&value, (const char *)values + index * sizeof value, sizeof value);                                     \
        return (int64_t)value;                                                                                         \
    }
    switch (type) {
        BARN_NUMBERS(LOAD)
    default: return -1;
    }
}

static bool mark_nulls(selection *s, barn_error *err) {
    if (s->array->null_count == 0 || !s->array->buffers[0]) return true;
    if (!s->valid) {
        if (!barn_buffer_resize(&s->scratch->valid, s->count, 1, err)) return false;
        s->valid = memset(s->scratch->valid.data, 1, s->count);
    }
    for (size_t i = 0; i < s->count; i++) s->valid[i] = s->valid[i] && bit(s->array->buffers[0], at(s, i));
    return true;
}

/* Room for indices, beside those that are in use. */
static int64_t *spare_indices(const selection *s, size_t count, barn_error *err) {
    barn_buffer *spare = &s->scratch->indices[s->indices == s->scratch->indices[0].data];
    return barn_buffer_resize(spare, count, sizeof(int64_t), err) ? spare->data : NULL;
}

static bool enter_struct(selection *s, const struct ArrowArray *child, barn_error *err) {
    if (child->length < s->array->offset + s->array->length) return malformed(err);
    s->begin += s->array->offset;
    for (size_t i = 0; s->indices && i < s->count; i++) ((int64_t *)s->indices)[i] += s->array->offset;
    s->array = child;
    return true;
}

static bool enter_dictionary(selection *s, barn_type type, barn_error *err) {
    const struct ArrowArray *dictionary = s->array->dictionary;
    int64_t *indices = spare_indices(s, s->count, err);
    if (!indices) return false;
    for (size_t i = 0; i < s->count; i++) {
        indices[i] = is_valid(s, i) ? integer_at(s->array->buffers[1], type, at(s, i)) : 0;
        if (is_valid(s, i) && (indices[i] < 0 || indices[i] >= dictionary->length)) return malformed(err);
    }
    s->array = dictionary;
    s->indices = indices;
    return true;
}

typedef struct {
    int64_t begin, end;
} range;

/* The items of a list, or the bytes of a text. A null one is empty. */
static range range_of(const selection *s, arrow_layout layout, size_t i) {
    if (!is_valid(s, i)) return (range){0, 0};
    int64_t index = at(s, i);
    if (layout.kind == ARROW_FIXED_LIST) return (range){index * layout.size, (index + 1) * layout.size};
    int64_t begin = integer_at(s->array->buffers[1], layout.type, index);
    return (range){begin, layout.kind == ARROW_LIST_VIEW ? begin + integer_at(s->array->buffers[2], layout.type, index)
                                                         : integer_at(s->array->buffers[1], layout.type, index + 1)};
}

/* The usual case, in vector steps: a run of lists with Arrow's plain offsets, of which none is null. */
static bool shift_offsets(const char *restrict from, size_t count, int64_t limit, uint32_t *restrict offsets,
                          int64_t *start) {
    memcpy(offsets, from, (count + 1) * sizeof *offsets);
    uint32_t first = offsets[0], falls = 0;
    for (size_t i = 0; i < count; i++) falls |= offsets[i + 1] < offsets[i];
    if (falls || offsets[count] > MIN(limit, INT32_MAX)) return false;
    for (size_t i = 0; i <= count; i++) offsets[i] -= first;
    *start = first;
    return true;
}

/* Makes offsets from 0, and sets *start if the ranges follow each other from there; to -1 otherwise. */
static const uint32_t *count_ranges(const selection *s, arrow_layout layout, int64_t limit, barn_buffer *buffer,
                                    int64_t *start, barn_error *err) {
    if (!barn_buffer_resize(buffer, s->count + 1, sizeof(uint32_t), err)) return NULL;
    uint32_t *offsets = buffer->data;
    if (s->count && !s->indices && !s->valid && layout.kind == ARROW_LIST && layout.type == BARN_I32) {
        const char *from = (const char *)s->array->buffers[1] + at(s, 0) * sizeof(int32_t);
        return shift_offsets(from, s->count, limit, offsets, start) || malformed(err) ? offsets : NULL;
    }
    int64_t total = offsets[0] = *start = 0;
    for (size_t i = 0; i < s->count; i++) {
        range r = range_of(s, layout, i);
        bool sound = r.begin >= 0 && r.begin <= r.end && r.end <= limit;
        if (!(sound || malformed(err)) || !(r.end - r.begin <= UINT32_MAX - total || too_long(err))) return NULL;
        if (r.begin < r.end && total == 0)
            *start = r.begin;
        else if (r.begin < r.end && r.begin != *start + total)
            *start = -1;
        offsets[i + 1] = total += r.end - r.begin;
    }
    return offsets;
}

static bool enter_list(selection *s, arrow_layout layout, barn_column *out, barn_error *err) {
    const struct ArrowArray *items = s->array->children[0];
    int64_t start = 0, *indices = NULL;
    const uint32_t *offsets = count_ranges(s, layout, items->length, &s->scratch->offsets[out->depth], &start, err);
    if (!offsets || (start < 0 && !(indices = spare_indices(s, offsets[s->count], err)))) return false;
    for (size_t i = 0; indices && i < s->count; i++) {
        range r = range_of(s, layout, i);
        for (int64_t item = r.begin; item < r.end; item++) indices[offsets[i] + item - r.begin] = item;
    }
    out->offsets[out->depth++] = offsets;
    *s = (selection){items, start, offsets[s->count], indices, NULL, s->scratch};
    return true;
}

static bool take_text(const selection *s, int64_t offset_bytes, barn_column *out, barn_error *err) {
    arrow_layout layout = {.kind = ARROW_LIST, .type = offset_bytes == 4 ? BARN_I32 : BARN_I64};
    int64_t start = 0;
    if (!(out->text_offsets = count_ranges(s, layout, INT64_MAX, &s->scratch->text_offsets, &start, err))) return false;
    const char *bytes = s->array->buffers[2];
    if (start >= 0) {
        out->values = out->text_offsets[s->count] > 0 ? bytes + start : "";
        return true;
    }
    if (!barn_buffer_resize(&s->scratch->values, out->text_offsets[s->count], 1, err)) return false;
    for (size_t i = 0; i < s->count; i++) {
        range r = range_of(s, layout, i);
        memcpy((char *)s->scratch->values.data + out->text_offsets[i], bytes + r.begin, r.end - r.begin);
    }
    out->values = s->scratch->values.data;
    return true;
}

/* A view is a length and then up to 12 bytes, or else 4 bytes, the number of a buffer and an offset into it. */
static bool take_views(const selection *s, barn_column *out, barn_error *err) {
    enum { VIEW_BYTES = 16, INLINE_BYTES = 12 };
    barn_buffer *text = &s->scratch->values;
    if (!barn_buffer_resize(&s->scratch->text_offsets, s->count + 1, sizeof(uint32_t), err) ||
        !barn_buffer_resize(text, 0, 1, err))
        return false;
    uint32_t *offsets = s->scratch->text_offsets.data;
    offsets[0] = 0;
    for (size_t i = 0; i < s->count; i++) {
        int32_t view[4] = {0};
        if (is_valid(s, i)) memcpy(view, (const char *)s->array->buffers[1] + at(s, i) * VIEW_BYTES, sizeof view);
        bool apart = view[0] > INLINE_BYTES;
        if (view[0] < 0 || (apart && (view[2] < 0 || view[2] >= s->array->n_buffers - 3 || view[3] < 0)))
            return malformed(err);
        const char *bytes = apart ? (const char *)s->array->buffers[2 + view[2]] + view[3] : (const char *)&view[1];
        if (!barn_buffer_append(text, bytes, view[0], err)) return false;
        if (text->size > UINT32_MAX) return too_long(err);
        offsets[i + 1] = text->size;
    }
    out->text_offsets = offsets;
    out->values = text->data;
    return true;
}

static double half_to_double(int64_t bits) {
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    double size = ldexp(exponent ? 1024 + fraction : fraction, MAX(exponent, 1) - 25);
    if (exponent == 31) size = fraction ? NAN : INFINITY;
    return bits >> 15 ? -size : size;
}

static double decimal_to_double(const char *values, arrow_layout layout, int64_t index) {
    int128 digits = 0;
    if (layout.size == sizeof digits)
        memcpy(&digits, values + index * layout.size, sizeof digits);
    else
        digits = integer_at(values, layout.size == 4 ? BARN_I32 : BARN_I64, index);
    return layout.scale >= 0 ? (double)digits / pow(10, layout.scale) : (double)digits * pow(10, -layout.scale);
}

static bool take_numbers(const selection *s, arrow_layout layout, barn_column *out, barn_error *err) {
    size_t size = barn_type_size(layout.type);
    const char *values = s->array->buffers[1];
    if (layout.kind == ARROW_PLAIN && !s->indices && s->count > 0 && (uintptr_t)values % size == 0) {
        out->values = values + at(s, 0) * size;
        return true;
    }
    if (!barn_buffer_resize(&s->scratch->values, s->count, size, err)) return false;
    char *copy = s->scratch->values.data;
    for (size_t i = 0; i < s->count; i++) {
        if (!is_valid(s, i))
            memset(copy + i * size, 0, size);
        else if (layout.kind == ARROW_BITS)
            copy[i] = bit((const uint8_t *)values, at(s, i));
        else if (layout.kind == ARROW_HALF)
            ((double *)copy)[i] = half_to_double(integer_at(values, BARN_U16, at(s, i)));
        else if (layout.kind == ARROW_DECIMAL)
            ((double *)copy)[i] = decimal_to_double(values, layout, at(s, i));
        else
            memcpy(copy + i * size, values + at(s, i) * size, size);
    }
    out->values = copy;
    return true;
}

static bool take_nulls(const selection *s, barn_column *out, barn_error *err) {
    if (!barn_buffer_resize(&s->scratch->values, s->count + 1, 1, err)) return false;
    out->type = BARN_BOOL;
    out->values = out->valid = memset(s->scratch->values.data, 0, s->count + 1);
    return true;
}

static bool has_parts(const struct ArrowArray *array, const arrow_step *step) {
    arrow_kind kind = step->layout.kind;
    int buffers = 2;
    if (kind == ARROW_STRUCT || kind == ARROW_FIXED_LIST)
        buffers = 1;
    else if (kind == ARROW_LIST_VIEW || kind == ARROW_TEXT || kind == ARROW_TEXT_VIEW)
        buffers = 3;
    bool nests = kind == ARROW_STRUCT || barn_arrow_is_list(kind);
    return array->n_buffers >= buffers && (!nests || step->child < array->n_children) &&
           step->indexes == !!array->dictionary;
}

bool barn_arrow_convert(const struct ArrowArray *array, const arrow_step *steps, size_t first, size_t rows,
                        arrow_scratch *scratch, barn_column *out, barn_error *err) {
    selection s = {array, (int64_t)first, rows, .scratch = scratch};
    *out = (barn_column){.rows = rows};
    if (array->length < (int64_t)(first + rows)) return malformed(err);
    for (const arrow_step *step = steps;; step++) {
        arrow_layout layout = step->layout;
        if (layout.kind == ARROW_NULLS) return take_nulls(&s, out, err);
        if (!has_parts(s.array, step)) return malformed(err);
        if (!mark_nulls(&s, err)) return false;
        bool ok = true;
        if (step->indexes)
            ok = enter_dictionary(&s, layout.type, err);
        else if (layout.kind == ARROW_STRUCT)
            ok = enter_struct(&s, s.array->children[step->child], err);
        else if (barn_arrow_is_list(layout.kind))
            ok = enter_list(&s, layout, out, err);
        else {
            out->type = layout.type;
            out->valid = s.valid;
            if (layout.kind == ARROW_TEXT_VIEW) return take_views(&s, out, err);
            return layout.kind == ARROW_TEXT ? take_text(&s, layout.size, out, err)
                                             : take_numbers(&s, layout, out, err);
        }
        if (!ok) return false;
    }
}
