/* document.c - JSON files, and their members with the types checked. */
#include "functions/document.h"
#include "io/stream.h"
#include <math.h>

enum { MAX_SIZE = 1 << 30, MAX_NESTING = 200 };

bool barn_document_read(const char *path, barn_buffer *text, barn_error *err) {
    enum { BLOCK = 1 << 20 };
    barn_stream *raw = barn_stream_open(path, err);
    g_autoptr(barn_stream) stream = raw ? barn_stream_take_unwrapped(raw, err) : NULL;
    if (!stream) return false;
    for (size_t got = BLOCK; got == BLOCK; text->size -= BLOCK - got) {
        if (text->size >= MAX_SIZE) return barn_fail(err, BARN_ERROR_LIMIT, "it holds over 1 GB of text");
        void *end = barn_buffer_extend(text, BLOCK, 1, err);
        if (!end || !barn_stream_read(stream, end, BLOCK, &got, NULL, err)) return false;
    }
    if (text->size >= 3 && memcmp(text->data, "\xef\xbb\xbf", 3) == 0) memset(text->data, ' ', 3);
    return true;
}

json_object *barn_document_parse(const char *text, size_t size, barn_error *err) {
    json_tokener *tokener = json_tokener_new_ex(MAX_NESTING);
    g_autoptr(json_object) value = json_tokener_parse_ex(tokener, text, (int)size);
    enum json_tokener_error problem = json_tokener_get_error(tokener);
    size_t end = json_tokener_get_parse_end(tokener);
    json_tokener_free(tokener);
    const char *why = problem == json_tokener_continue                ? "it ends early"
                      : problem != json_tokener_success               ? json_tokener_error_desc(problem)
                      : end < size                                    ? "more text follows"
                      : !json_object_is_type(value, json_type_object) ? "it does not start with '{'"
                                                                      : NULL;
    if (!why) return g_steal_pointer(&value);
    size_t line = 1;
    for (size_t i = 0; i < MIN(end, size); i++) line += text[i] == '\n';
    barn_fail(err, BARN_ERROR_FORMAT, "not a JSON object: %s (line %zu)", why, line);
    return NULL;
}

json_object *barn_document_member(json_object *object, const char *key, json_type type, barn_error *err) {
    json_object *member = json_object_object_get(object, key);
    if (type == json_type_double ? barn_document_is_number(member) : json_object_is_type(member, type)) return member;
    barn_fail(err, BARN_ERROR_FORMAT, "\"%s\" is missing, or is not of the type %s", key, json_type_to_name(type));
    return NULL;
}

const char *barn_document_text(json_object *object, const char *key, barn_error *err) {
    return json_object_get_string(barn_document_member(object, key, json_type_string, err));
}

bool barn_document_number(json_object *object, const char *key, double *number, barn_error *err) {
    json_object *member = barn_document_member(object, key, json_type_double, err);
    *number = json_object_get_double(member);
    return member != NULL;
}

double *barn_document_numbers(json_object *array, barn_arena *arena, size_t *count, barn_error *err) {
    if (!json_object_is_type(array, json_type_array)) {
        barn_fail(err, BARN_ERROR_FORMAT, "expected a list of numbers, not %.40s", json_object_to_json_string(array));
        return NULL;
    }
    *count = json_object_array_length(array);
    double *numbers = barn_arena_new(arena, double, *count + 1);
    for (size_t i = 0; i < *count; i++) {
        json_object *item = json_object_array_get_idx(array, i);
        const char *text = json_object_is_type(item, json_type_string) ? json_object_get_string(item) : "";
        if (barn_document_is_number(item)) {
            numbers[i] = json_object_get_double(item);
        } else if (strcmp(text + (*text == '+' || *text == '-'), "inf") == 0) {
            numbers[i] = *text == '-' ? -INFINITY : INFINITY;
        } else {
            barn_fail(err, BARN_ERROR_FORMAT, "expected a number, not %.40s", json_object_to_json_string(item));
            return NULL;
        }
    }
    return numbers;
}

int barn_document_choice(json_object *object, const char *key, const char *const *choices, barn_error *err) {
    const char *text = barn_document_text(object, key, err);
    if (!text) return -1;
    for (int i = 0; choices[i]; i++)
        if (strcmp(text, choices[i]) == 0) return i;
    g_autofree char *known = g_strjoinv(", ", (char **)choices);
    barn_fail(err, BARN_ERROR_UNSUPPORTED, "\"%s\" is '%s'; barn knows %s", key, text, known);
    return -1;
}
