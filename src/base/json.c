/* json.c - see json.h. */
#include "base/json.h"
#include <barn/number.h>
#include <errno.h>
#include <math.h>

enum { MAX_NESTING = 64 };

static void free_verbatim(G_GNUC_UNUSED json_object *json, void *text) { g_free(text); }

json_object *barn_json_take_verbatim(char *text) {
    json_object *json = json_object_new_boolean(false);
    json_object_set_serializer(json, json_object_userdata_to_json_string, text, free_verbatim);
    return json;
}

json_object *barn_json_number(double number) {
    char text[BARN_NUMBER_SIZE];
    barn_format_double(number, text);
    return isfinite(number) ? json_object_new_double_s(number, text) : json_object_new_string(text);
}

json_object *barn_json_numbers(const double *numbers, size_t count) {
    json_object *array = json_object_new_array();
    for (size_t i = 0; i < count; i++) json_append(array, barn_json_number(numbers[i]));
    return array;
}

json_object *barn_json_matrix(const double *numbers, size_t rows, size_t columns) {
    json_object *array = json_object_new_array();
    for (size_t i = 0; i < rows; i++) json_append(array, barn_json_numbers(numbers + i * columns, columns));
    return array;
}

json_object *barn_json_text(const char *text) { return text ? barn_json_sized_text(text, strlen(text)) : NULL; }

json_object *barn_json_sized_text(const char *text, size_t size) {
    enum { REPLACEMENT_CHARACTER = 0xFFFD };
    g_autoptr(GString) valid = g_string_sized_new(size);
    for (const char *end = text + size, *stop; text < end; text = stop + 1) {
        bool is_whole = g_utf8_validate_len(text, (gsize)(end - text), &stop);
        g_string_append_len(valid, text, stop - text);
        if (!is_whole) g_string_append_unichar(valid, *stop ? REPLACEMENT_CHARACTER : 0);
    }
    return json_object_new_string_len(valid->str, (int)valid->len);
}

char *barn_json_take_print(json_object *json, barn_error *err) {
    if (!json) return NULL;
    errno = 0; /* json-c leaves out a piece for which its buffer cannot grow, and goes on */
    size_t size;
    const char *printed = json_object_to_json_string_length(json, JSON_C_TO_STRING_NOSLASHESCAPE, &size);
    char *text = printed && errno != ENOMEM && errno != EFBIG ? g_try_malloc(size + 1) : NULL;
    if (text) memcpy(text, printed, size + 1);
    json_object_put(json);
    if (!text) barn_fail(err, BARN_ERROR_LIMIT, "out of memory for the JSON, or it is over its limit of 2 GB");
    return text;
}

/* In its strict mode json-c 0.18 takes each byte beyond ASCII for a control character, and refuses it. So runs of such
 * bytes go in with that mode off. Outside a string they are an error in either mode. */
json_object *barn_json_parse_strictly(json_tokener *tokener, const char *text, size_t size, size_t *end) {
    json_object *json;
    *end = 0;
    do {
        size_t start = *end, stop = start;
        bool ascii = start == size || (guchar)text[start] < 0x80;
        while (stop < size && ((guchar)text[stop] < 0x80) == ascii) stop++;
        json_tokener_set_flags(tokener, ascii ? JSON_TOKENER_STRICT : 0);
        json = json_tokener_parse_ex(tokener, text + start, (int)(stop - start));
        *end = start + json_tokener_get_parse_end(tokener);
        if (json && *end < size) {
            /* The value is whole, but more follows. The parser, which has started afresh, refuses that. */
            json_object_put(json);
            return json_tokener_parse_ex(tokener, text + *end, 1);
        }
    } while (*end < size && json_tokener_get_error(tokener) == json_tokener_continue);
    return json;
}

json_object *barn_json_parse(const char *text, size_t size, barn_error *err) {
    if (size >= INT_MAX) {
        barn_fail(err, BARN_ERROR_LIMIT, "the JSON is over the limit of 2 GB");
        return NULL;
    }
    const char *invalid;
    if (!g_utf8_validate_len(text, size, &invalid)) {
        barn_fail(err, BARN_ERROR_FORMAT, "the JSON is damaged, or is not UTF-8, at byte %td", invalid - text);
        return NULL;
    }
    json_tokener *tokener = json_tokener_new_ex(MAX_NESTING);
    size_t end;
    json_object *json = barn_json_parse_strictly(tokener, text, size, &end);
    if (json_tokener_get_error(tokener) == json_tokener_continue) json = json_tokener_parse_ex(tokener, "", 1);
    enum json_tokener_error error = json_tokener_get_error(tokener);
    json_tokener_free(tokener);
    if (!json)
        barn_fail(err, BARN_ERROR_FORMAT, "the JSON is damaged or cut off at byte %zu: %s", end,
                  error ? json_tokener_error_desc(error) : "it is null");
    return json;
}

json_object *barn_json_optional(json_object *json, const char *key, json_type type) {
    json_object *value = json_object_object_get(json, key);
    return json_object_is_type(value, type) ? value : NULL;
}

const char *barn_json_optional_text(json_object *json, const char *key) {
    return json_object_get_string(barn_json_optional(json, key, json_type_string));
}

json_object *barn_json_member(json_object *json, const char *key, json_type type, barn_error *err) {
    json_object *value = barn_json_optional(json, key, type);
    if (!value) barn_fail(err, BARN_ERROR_FORMAT, "\"%s\" is missing or is no %s", key, json_type_to_name(type));
    return value;
}

bool barn_json_count(json_object *json, const char *key, uint64_t *count, barn_error *err) {
    json_object *value = barn_json_member(json, key, json_type_int, err);
    if (!value) return false;
    *count = json_object_get_uint64(value);
    return json_object_get_int64(value) >= 0 || barn_fail(err, BARN_ERROR_FORMAT, "\"%s\" is negative", key);
}

bool barn_json_to_double(json_object *json, double *number) {
    if (json_object_is_type(json, json_type_string)) {
        const char *text = json_object_get_string(json);
        *number = NAN;
        if (g_str_equal(text, "inf")) *number = INFINITY;
        if (g_str_equal(text, "-inf")) *number = -INFINITY;
        return isinf(*number) || g_str_equal(text, "nan");
    }
    if (!json_is_number(json)) return false;
    *number = json_object_get_double(json);
    return true;
}

bool barn_json_double(json_object *json, const char *key, double *number, barn_error *err) {
    return barn_json_to_double(json_object_object_get(json, key), number) ||
           barn_fail(err, BARN_ERROR_FORMAT, "\"%s\" is missing or is no number", key);
}
