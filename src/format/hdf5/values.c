/* values.c - see values.h. */
#include "format/hdf5/values.h"
#include "format/hdf5/parse.h"
#include <barn/number.h>
#include <math.h>

h5_values h5_values_of(h5_dataset *dataset) {
    return (h5_values){.dataset = dataset, .type = dataset->type, .stride = dataset->type->size, .run = 1};
}

size_t h5_values_in_row(const h5_values *values) { return values->dataset->row_size / values->stride * values->run; }

static bool is_half(const h5_type *type) { return type->number == BARN_F32 && type->size == 2; }
static bool is_swapped(const h5_type *type) {
    return type->size > 1 && type->big_endian != (G_BYTE_ORDER == G_BIG_ENDIAN);
}

bool h5_values_are_native(const h5_values *values) {
    const h5_type *type = values->type;
    return type->kind == H5_NUMBER && values->stride == values->run * type->size && !is_swapped(type) && !is_half(type);
}

bool h5_is_integer(const h5_type *type) {
    return type->kind == H5_NUMBER && type->number >= BARN_I8 && type->number <= BARN_U64;
}

static float widen_half(uint16_t half) {
    int exponent = half >> 10 & 31, mantissa = half & 1023;
    float magnitude;
    if (exponent == 31)
        magnitude = mantissa ? NAN : INFINITY;
    else if (exponent == 0)
        magnitude = ldexpf((float)mantissa, -24);
    else
        magnitude = ldexpf((float)(mantissa + 1024), exponent - 25);
    return half >> 15 ? -magnitude : magnitude;
}

static inline void copy_strided(const uint8_t *in, size_t count, size_t stride, size_t size, uint8_t *restrict out) {
    for (size_t i = 0; i < count; i++) memcpy(out + i * size, in + i * stride, size);
}

/* Converts `count` runs of numbers into an array of the machine's. */
static void convert(const h5_type *type, const uint8_t *in, size_t count, size_t stride, size_t run, uint8_t *out) {
    switch (run * type->size) {
    case 4: copy_strided(in, count, stride, 4, out); break;
    case 8: copy_strided(in, count, stride, 8, out); break;
    default: copy_strided(in, count, stride, run * type->size, out);
    }
    count *= run;
    for (uint8_t *value = out; is_swapped(type) && value < out + count * type->size; value += type->size) {
        for (uint8_t *low = value, *high = value + type->size - 1; low < high; low++, high--) {
            uint8_t byte = *low;
            *low = *high;
            *high = byte;
        }
    }
    while (is_half(type) && count-- > 0) { /* backwards, since they grow in place */
        uint16_t half;
        memcpy(&half, out + 2 * count, sizeof half);
        memcpy(out + 4 * count, &(float){widen_half(half)}, sizeof(float));
    }
}

const void *h5_decode_numbers(const h5_values *values, const uint8_t *rows, size_t row_count, barn_buffer *out,
                              barn_error *err) {
    if (h5_values_are_native(values)) return rows;
    size_t count = row_count * h5_values_in_row(values);
    out->size = 0;
    if (!barn_buffer_resize(out, count, barn_type_size(values->type->number), err)) return NULL;
    if (count)
        convert(values->type, rows + values->offset, count / values->run, values->stride, values->run, out->data);
    return out->data;
}

const int64_t *h5_decode_integers(const h5_values *values, const uint8_t *rows, size_t row_count, barn_buffer *out,
                                  barn_error *err) {
    if (values->type->size == sizeof(int64_t)) return h5_decode_numbers(values, rows, row_count, out, err);
    g_auto(barn_buffer) scratch = {0};
    const void *narrow = h5_decode_numbers(values, rows, row_count, &scratch, err);
    size_t count = row_count * h5_values_in_row(values);
    out->size = 0;
    if (!narrow || !barn_buffer_resize(out, count, sizeof(int64_t), err)) return NULL;
    int64_t *restrict wide = out->data;
#define WIDEN(TAG, T)                                                                                                  \
    case BARN_##TAG:                                                                                                   \
        for (size_t i = 0; i < count; i++) wide[i] = (int64_t)((const T *)narrow)[i];                                  \
        break;
    switch (values->type->number) {
        BARN_NUMBERS(WIDEN) /* NOLINT(bugprone-signed-char-misuse) */
    default: g_assert_not_reached();
    }
    return wide;
}

static const uint8_t *find_span(const h5_container *file, h5_heap *heap, const h5_type *type, const uint8_t *value,
                                size_t *count, barn_error *err) {
    if (type->kind == H5_TEXT) {
        *count = type->size;
        while (*count && (!value[*count - 1] || (type->space_padded && value[*count - 1] == ' '))) --*count;
        if (type->terminated) *count = strnlen((const char *)value, *count);
        return value;
    }
    if (type->size != 8 + file->address_size) {
        h5_damaged(err, "datatype");
        return NULL;
    }
    return h5_heap_read(file, heap, value, type->kind == H5_SEQUENCE ? type->base->size : 1, count, err);
}

bool h5_decode_spans(const h5_container *file, h5_heap *heap, const h5_values *values, const uint8_t *rows,
                     size_t row_count, barn_buffer *offsets, barn_buffer *items, barn_error *err) {
    const h5_type *type = values->type;
    size_t span_count = row_count * h5_values_in_row(values), total = 0;
    size_t item_size = type->kind == H5_SEQUENCE ? barn_type_size(type->base->number) : 1;
    if (!barn_buffer_resize(offsets, span_count + 1, sizeof(uint32_t), err) || !barn_buffer_resize(items, 0, 1, err))
        return false;
    uint32_t *ends = offsets->data;
    ends[0] = 0;
    for (size_t i = 0, count; i < span_count; i++) {
        const uint8_t *value = rows + values->offset + i / values->run * values->stride + i % values->run * type->size;
        const uint8_t *span = find_span(file, heap, type, value, &count, err);
        if (!span) return false;
        if ((total += count) > INT32_MAX) return barn_fail(err, BARN_ERROR_LIMIT, "a batch holds over 2^31 items");
        uint8_t *out = barn_buffer_extend(items, count, item_size, err);
        if (!out) return false;
        if (type->kind == H5_SEQUENCE)
            convert(type->base, span, 1, 0, count, out);
        else
            memcpy(out, span, count);
        ends[i + 1] = total;
    }
    return true;
}

const char *h5_attribute_text(h5_container *file, const h5_attribute *attribute, size_t index) {
    if (!attribute || index >= attribute->count) return NULL;
    const h5_type *type = attribute->type;
    if (type->kind != H5_TEXT && type->kind != H5_HEAP_TEXT) return NULL;
    size_t size;
    const uint8_t *text = find_span(file, &file->heap, type, attribute->data + index * type->size, &size, NULL);
    if (!text || size > file->budget) return NULL;
    file->budget -= size;
    return barn_arena_text(&file->arena, (const char *)text, size);
}

double h5_attribute_number(const h5_attribute *attribute, size_t index, double absent) {
    if (!attribute || index >= attribute->count || attribute->type->kind != H5_NUMBER) return absent;
#define MEMBER(TAG, T) T as_##TAG;
    union {
        BARN_NUMBERS(MEMBER)
    } number = {0};
    convert(attribute->type, attribute->data + index * attribute->type->size, 1, 0, 1, (uint8_t *)&number);
#define AS_DOUBLE(TAG, T)                                                                                              \
    case BARN_##TAG: return (double)number.as_##TAG;
    switch (attribute->type->number) {
        BARN_NUMBERS(AS_DOUBLE)
    default: return number.as_U8;
    }
}

const char *h5_attribute_summary(h5_container *file, const h5_attribute *attribute) {
    enum { SHOWN = 16 };
    g_autoptr(GString) summary = g_string_new(NULL);
    for (size_t i = 0; i < MIN(attribute->count, SHOWN); i++) {
        char number[BARN_NUMBER_SIZE];
        const char *text = attribute->type->kind == H5_NUMBER
                               ? barn_format_double(h5_attribute_number(attribute, i, 0), number)
                               : h5_attribute_text(file, attribute, i);
        if (!text) return barn_arena_printf(&file->arena, "(%s)", attribute->type->name);
        g_string_append_printf(summary, "%s%s", i ? ", " : "", text);
    }
    g_autofree char *valid = g_utf8_make_valid(summary->str, -1);
    return barn_arena_printf(&file->arena, "%s%s", valid, attribute->count > SHOWN ? ", ..." : "");
}
