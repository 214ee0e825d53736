/* json.h - building, reading and printing JSON values, on top of json-c. */
#ifndef BARN_BASE_JSON_H
#define BARN_BASE_JSON_H

#include "base/base.h"
#include "base/owned.h"

/* Text. */

/* json-c's strict parser, on UTF-8. `*end` is where it stopped. */
BARN_INTERNAL json_object *barn_json_parse_strictly(json_tokener *tokener, const char *text, size_t size, size_t *end);
/* JSON's null is refused. */
BARN_INTERNAL json_object *barn_json_parse(const char *text, size_t size, barn_error *err);
/* Frees the value. The caller frees the text. */
BARN_INTERNAL char *barn_json_take_print(json_object *json, barn_error *err);
/* For what is small. The text lives until the value changes or is printed again. */
static inline const char *json_print(json_object *json) {
    return json_object_to_json_string_ext(json, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
}

/* New values. */

/* The shortest digits that read back to the number, or one of the strings "nan", "inf" and "-inf". */
BARN_INTERNAL json_object *barn_json_number(double number);
BARN_INTERNAL json_object *barn_json_numbers(const double *numbers, size_t count);
BARN_INTERNAL json_object *barn_json_matrix(const double *numbers, size_t rows, size_t columns);
/* Bytes that are not UTF-8 are replaced. NULL gives JSON's null. */
BARN_INTERNAL json_object *barn_json_text(const char *text);
/* The same for `size` bytes, among which may be zeros. */
BARN_INTERNAL json_object *barn_json_sized_text(const char *text, size_t size);
/* A value that is written as this JSON text, which it takes over. */
json_object *barn_json_take_verbatim(char *text);

/* Building. An object or array takes over what it is given. These return it, or the container that they add. */

/* NULL is JSON's null. */
static inline json_object *json_put(json_object *object, const char *key, json_object *member) {
    json_object_object_add(object, key, member);
    return member;
}
/* This and the next three leave out what is NULL. */
static inline json_object *json_put_optional(json_object *object, const char *key, json_object *member) {
    return member ? json_put(object, key, member) : NULL;
}
static inline void json_put_text(json_object *object, const char *key, const char *text) {
    json_put_optional(object, key, barn_json_text(text));
}
/* For a path or a command, whose bytes must stay as they are. */
static inline void json_put_raw_text(json_object *object, const char *key, const char *text) {
    if (text) json_put(object, key, json_object_new_string(text));
}
/* Shares the member `key` of `from`. */
static inline void json_put_same(json_object *object, const char *key, const json_object *from) {
    json_put_optional(object, key, json_object_get(json_object_object_get(from, key)));
}
static inline void json_put_integer(json_object *object, const char *key, int64_t integer) {
    json_put(object, key, json_object_new_int64(integer));
}
static inline void json_put_count(json_object *object, const char *key, uint64_t count) {
    json_put(object, key, json_object_new_uint64(count));
}
static inline void json_put_number(json_object *object, const char *key, double number) {
    json_put(object, key, barn_json_number(number));
}
/* A whole number keeps its point, so that its reader does not take it for an integer. */
static inline void json_put_real(json_object *object, const char *key, double number) {
    json_put(object, key, json_object_new_double(number));
}
static inline void json_put_flag(json_object *object, const char *key, bool flag) {
    json_put(object, key, json_object_new_boolean(flag));
}
static inline json_object *json_put_object(json_object *object, const char *key) {
    return json_put(object, key, json_object_new_object());
}
static inline json_object *json_put_array(json_object *object, const char *key) {
    return json_put(object, key, json_object_new_array());
}
/* A new object with this member, unless it is NULL. */
static inline json_object *json_with(const char *key, json_object *member) {
    json_object *object = json_object_new_object();
    json_put_optional(object, key, member);
    return object;
}

static inline json_object *json_append(json_object *array, json_object *element) {
    json_object_array_add(array, element);
    return element;
}
static inline json_object *json_append_object(json_object *array) {
    return json_append(array, json_object_new_object());
}
static inline void json_append_raw_text(json_object *array, const char *text) {
    json_append(array, json_object_new_string(text));
}

/* Reading what comes from outside. */

/* These fail, naming the key, where it is missing or of another type. */
json_object *barn_json_member(json_object *json, const char *key, json_type type, barn_error *err);
bool barn_json_count(json_object *json, const char *key, uint64_t *count, barn_error *err);
bool barn_json_double(json_object *json, const char *key, double *number, barn_error *err);
/* A number, or one of the strings "nan", "inf" and "-inf". */
bool barn_json_to_double(json_object *json, double *number);
/* NULL where the member is missing or of another type. */
json_object *barn_json_optional(json_object *json, const char *key, json_type type);
const char *barn_json_optional_text(json_object *json, const char *key);

static inline bool json_is_number(const json_object *json) {
    return json_object_is_type(json, json_type_double) || json_object_is_type(json, json_type_int);
}

/* Reading what barn built or has checked. Types are converted, and what is missing is NULL, 0 or false. */

static inline json_object *json_get(const json_object *object, const char *key) {
    return json_object_object_get(object, key);
}
static inline const char *json_text(const json_object *object, const char *key) {
    return json_object_get_string(json_get(object, key));
}
static inline const char *json_text_or(const json_object *object, const char *key, const char *otherwise) {
    return json_get(object, key) ? json_text(object, key) : otherwise;
}
static inline bool json_text_is(const json_object *object, const char *key, const char *text) {
    return g_strcmp0(json_text(object, key), text) == 0;
}
static inline int64_t json_integer(const json_object *object, const char *key) {
    return json_object_get_int64(json_get(object, key));
}
static inline int64_t json_integer_or(const json_object *object, const char *key, int64_t otherwise) {
    return json_get(object, key) ? json_integer(object, key) : otherwise;
}
static inline double json_number(const json_object *object, const char *key) {
    return json_object_get_double(json_get(object, key));
}
static inline double json_number_or(const json_object *object, const char *key, double otherwise) {
    return json_get(object, key) ? json_number(object, key) : otherwise;
}
static inline bool json_flag(const json_object *object, const char *key) {
    return json_object_get_boolean(json_get(object, key));
}

/* 0 for what is no array. */
static inline size_t json_length(const json_object *array) {
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}
static inline json_object *json_at(const json_object *array, size_t index) {
    return json_object_array_get_idx(array, index);
}
static inline const char *json_text_at(const json_object *array, size_t index) {
    return json_object_get_string(json_at(array, index));
}
static inline bool json_has_text(const json_object *array, const char *text) {
    for (size_t i = 0; i < json_length(array); i++)
        if (g_strcmp0(json_text_at(array, i), text) == 0) return true;
    return false;
}

#endif
