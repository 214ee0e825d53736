/* json.h - numbers, texts and typed members, on top of json-c. */
#ifndef BARN_BASE_JSON_H
#define BARN_BASE_JSON_H

#include "base/base.h"
#include "base/owned.h"

/* Adds a value, which the object takes over, and returns it. */
static inline json_object *json_put(json_object *object, const char *key, json_object *member) {
    json_object_object_add(object, key, member);
    return member;
}

/* A value that is written as this JSON text, which it takes over. */
json_object *barn_json_take_verbatim(char *text);
json_object *barn_json_number(double number);
/* Bytes that are not UTF-8 are replaced. */
json_object *barn_json_text(const char *text);
/* Frees the value. The caller frees the text. */
char *barn_json_take_print(json_object *json, barn_error *err);
/* JSON's null is refused. */
json_object *barn_json_parse(const char *text, size_t size, barn_error *err);

/* These fail, naming the key, where it is missing or of another type. */
json_object *barn_json_member(json_object *json, const char *key, json_type type, barn_error *err);
bool barn_json_count(json_object *json, const char *key, uint64_t *count, barn_error *err);
bool barn_json_double(json_object *json, const char *key, double *number, barn_error *err);
/* A number, or one of the strings "nan", "inf" and "-inf". */
bool barn_json_to_double(json_object *json, double *number);
/* NULL where the member is missing or of another type. */
json_object *barn_json_optional(json_object *json, const char *key, json_type type);
const char *barn_json_optional_text(json_object *json, const char *key);

#endif
