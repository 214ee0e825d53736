/* document.c - reads a JSON file, and finds members in what was parsed. */
#include "functions/document.h"
#include "io/stream.h"
#include <libdeflate.h>
#include <math.h>

enum { MAX_SIZE = 1 << 30 };

/* A gzip file ends with its size, and libdeflate unpacks it in one piece several times as fast as a stream is read.
 * False leaves the file to the stream, which also finds the words for any fault. */
static bool unpack_at_once(barn_stream *raw, barn_buffer *text) {
    enum { LEAST_SIZE = 18, BEST_RATIO = 1032 };
    size_t head_size, used;
    const uint8_t *head = barn_stream_head(raw, &head_size);
    if (!barn_stream_path(raw) || head_size < LEAST_SIZE || memcmp(head, "\x1f\x8b", 2) != 0) return false;
    size_t size = (size_t)barn_stream_size(raw);
    g_auto(barn_buffer) packed = {0};
    if (size > MAX_SIZE || !barn_buffer_resize(&packed, size, 1, NULL) ||
        !barn_stream_read_at(raw, 0, size, packed.data, NULL, NULL))
        return false;
    uint32_t claimed;
    memcpy(&claimed, (char *)packed.data + size - sizeof claimed, sizeof claimed);
    claimed = GUINT32_FROM_LE(claimed);
    if (claimed >= MAX_SIZE || claimed / BEST_RATIO > size || !barn_buffer_resize(text, claimed, 1, NULL)) return false;
    struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
    bool whole = state && !libdeflate_gzip_decompress_ex(state, packed.data, size, text->data, claimed, &used, NULL);
    libdeflate_free_decompressor(state);
    return whole && used == size;
}

static bool read_in_blocks(barn_stream *raw, barn_buffer *text, barn_error *err) {
    enum { BLOCK = 1 << 20 };
    g_autoptr(barn_stream) stream = barn_stream_take_unwrapped(barn_stream_ref(raw), err);
    if (!stream) return false;
    text->size = 0;
    for (size_t got = BLOCK; got == BLOCK; text->size -= BLOCK - got) {
        if (text->size >= MAX_SIZE) return barn_fail(err, BARN_ERROR_LIMIT, "it holds over 1 GB of text");
        void *end = barn_buffer_extend(text, BLOCK, 1, err);
        if (!end || !barn_stream_read(stream, end, BLOCK, &got, NULL, err)) return false;
    }
    return true;
}

bool barn_document_read(const char *path, barn_buffer *text, barn_error *err) {
    g_autoptr(barn_stream) raw = barn_stream_open(path, err);
    if (!raw || !(unpack_at_once(raw, text) || read_in_blocks(raw, text, err))) return false;
    if (text->size >= 3 && memcmp(text->data, "\xef\xbb\xbf", 3) == 0) memset(text->data, ' ', 3);
    return true;
}

static const char *const type_names[] = {"null", "boolean", "int", "number", "string", "array", "object", "object"};

document *document_get(document *object, const char *key) {
    size_t size = strlen(key);
    for (size_t i = document_is(object, DOCUMENT_OBJECT) ? object->size : 0; i > 0; i -= 2) {
        document *name = &object->items[i - 2], *value = name + 1;
        if (name->size == size && memcmp(name->text, key, size) == 0)
            return value->type == DOCUMENT_NULL ? NULL : value;
    }
    return NULL;
}

document *barn_document_member(document *object, const char *key, document_type type, barn_error *err) {
    document *member = document_get(object, key);
    if (type == DOCUMENT_NUMBER ? document_is_number(member) : document_is(member, type)) return member;
    barn_fail(err, BARN_ERROR_FORMAT, "\"%s\" is missing, or is not of the type %s", key, type_names[type]);
    return NULL;
}

const char *barn_document_text(document *object, const char *key, barn_error *err) {
    return document_text(barn_document_member(object, key, DOCUMENT_STRING, err));
}

bool barn_document_number(document *object, const char *key, double *number, barn_error *err) {
    document *member = barn_document_member(object, key, DOCUMENT_NUMBER, err);
    *number = member ? document_number(member) : 0;
    return member != NULL;
}

static double *refuse_value(document *value, const char *expected, barn_error *err) {
    if (document_text(value))
        barn_fail(err, BARN_ERROR_FORMAT, "expected %s, not \"%.40s\"", expected, value->text);
    else
        barn_fail(err, BARN_ERROR_FORMAT, "expected %s, not a value of the type %s", expected,
                  type_names[value ? value->type : DOCUMENT_NULL]);
    return NULL;
}

double *barn_document_numbers(document *array, barn_arena *arena, size_t *count, barn_error *err) {
    if (!document_is(array, DOCUMENT_ARRAY)) return refuse_value(array, "a list of numbers", err);
    double *numbers = barn_arena_new(arena, double, *count = array->size);
    for (size_t i = 0; i < *count; i++) {
        document *item = &array->items[i];
        const char *text = document_text(item);
        if (document_is_number(item))
            numbers[i] = document_number(item);
        else if (text && strcmp(text + (*text == '+' || *text == '-'), "inf") == 0)
            numbers[i] = *text == '-' ? -INFINITY : INFINITY;
        else
            return refuse_value(item, "a number", err);
    }
    return numbers;
}

int barn_document_choice(document *object, const char *key, const char *const *choices, barn_error *err) {
    const char *text = barn_document_text(object, key, err);
    if (!text) return -1;
    for (int i = 0; choices[i]; i++)
        if (strcmp(text, choices[i]) == 0) return i;
    g_autofree char *known = g_strjoinv(", ", (char **)choices);
    barn_fail(err, BARN_ERROR_UNSUPPORTED, "\"%s\" is '%s'; barn knows %s", key, text, known);
    return -1;
}
