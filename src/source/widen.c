/* widen.c - one type for a column that several inputs hold in different ones. */
#include "source/columns.h"

static bool is_float(barn_type type) { return type == BARN_F32 || type == BARN_F64; }

static bool is_signed(barn_type type) {
    return type == BARN_I8 || type == BARN_I16 || type == BARN_I32 || type == BARN_I64;
}

bool barn_type_widen(barn_type a, barn_type b, barn_type *wide) {
    barn_type low = MIN(a, b), high = MAX(a, b); /* the types are listed by size, floats after integers */
    if (low != high && high == BARN_STRING) return false;
    *wide = high;
    if (low == high || low == BARN_BOOL) return true;
    if (is_float(high))
        *wide = barn_type_size(low) <= 2 ? high : BARN_F64;
    else if (is_signed(low) && !is_signed(high))
        *wide = high == BARN_U64 ? BARN_I64 : high + 1;
    return true;
}

bool barn_field_widen(barn_field *field, const barn_field *other) {
    barn_type before = field->type;
    if (field->depth != other->depth || !barn_type_widen(before, other->type, &field->type)) return false;
    field->nullable |= other->nullable;
    if (field->lengths != other->lengths) field->lengths = 0;
    field->stored_bytes += other->stored_bytes;
    if (field->type != before) field->stored_type = NULL;
    return true;
}

/* Every value passes through the widest type of its kind, which holds it exactly. */
#define DEFINE_LOAD(NAME, WIDE)                                                                                        \
    static void NAME(const void *values, barn_type type, size_t n, WIDE *restrict out) {                               \
        switch (type) {                                                                                                \
            BARN_NUMBERS(LOAD)                                                                                         \
        default:                                                                                                       \
            for (size_t i = 0; i < n; i++) out[i] = ((const uint8_t *)values)[i] != 0;                                 \
        }                                                                                                              \
    }
#define LOAD(TAG, T)                                                                                                   \
    case BARN_##TAG:                                                                                                   \
        for (size_t i = 0; i < n; i++) out[i] = ((const T *)values)[i]; /* NOLINT(bugprone-signed-char-misuse) */      \
        break;
DEFINE_LOAD(load_integers, int64_t)
DEFINE_LOAD(load_doubles, double)

#define STORE(TAG, T)                                                                                                  \
    case BARN_##TAG:                                                                                                   \
        for (size_t i = 0; i < n; i++) ((T *)out)[i] = is_float(BARN_##TAG) ? (T)doubles[i] : (T)integers[i];          \
        break;

static void store(const int64_t *integers, const double *doubles, size_t n, void *out, barn_type type) {
    switch (type) {
        BARN_NUMBERS(STORE)
    default: g_assert_not_reached();
    }
}

bool barn_values_widen(const void *values, barn_type from, size_t count, void *out, barn_type to, barn_error *err) {
    enum { BLOCK = 512 };
    if (from == to) {
        if (count > 0) memcpy(out, values, count * barn_type_size(to));
        return true;
    }
    int64_t integers[BLOCK];
    double doubles[BLOCK];
    for (size_t done = 0; done < count; done += BLOCK) {
        size_t n = MIN(BLOCK, count - done);
        const void *block = (const char *)values + done * barn_type_size(from);
        if (is_float(to))
            load_doubles(block, from, n, doubles);
        else
            load_integers(block, from, n, integers);
        for (size_t i = 0; from == BARN_U64 && to == BARN_I64 && i < n; i++)
            if (integers[i] < 0)
                return barn_fail(err, BARN_ERROR_LIMIT, "%" PRIu64 " does not fit the signed type of the other inputs",
                                 (uint64_t)integers[i]);
        store(integers, doubles, n, (char *)out + done * barn_type_size(to), to);
    }
    return true;
}

bool barn_column_widen(barn_column *column, barn_type wide, barn_buffer *storage, barn_error *err) {
    if (column->type == wide) return true;
    barn_type both;
    if (!barn_type_widen(column->type, wide, &both) || both != wide)
        return barn_fail(err, BARN_ERROR_FORMAT, "it is %s, where %s was expected", barn_type_name(column->type),
                         barn_type_name(wide));
    size_t begin, end;
    barn_column_span(column, column->depth, &begin, &end);
    storage->size = 0;
    if (!barn_buffer_resize(storage, end, barn_type_size(wide), err) ||
        !barn_values_widen((const char *)column->values + begin * barn_type_size(column->type), column->type,
                           end - begin, (char *)storage->data + begin * barn_type_size(wide), wide, err))
        return false;
    column->type = wide;
    column->values = storage->data;
    return true;
}
