/* document.h - JSON files, and their members with the types checked. */
#ifndef BARN_FUNCTIONS_DOCUMENT_H
#define BARN_FUNCTIONS_DOCUMENT_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/owned.h"
#include <json.h>

/* Reads a whole file, which may be compressed. */
bool barn_document_read(const char *path, barn_buffer *text, barn_error *err);
/* Parses text that must be one object. */
json_object *barn_document_parse(const char *text, size_t size, barn_error *err);

/* The member, if it has the type; else NULL. json_type_double stands for any number. */
json_object *barn_document_member(json_object *object, const char *key, json_type type, barn_error *err);
const char *barn_document_text(json_object *object, const char *key, barn_error *err);
bool barn_document_number(json_object *object, const char *key, double *number, barn_error *err);
/* An array of numbers, where "inf", "+inf" and "-inf" count as such. */
double *barn_document_numbers(json_object *array, barn_arena *arena, size_t *count, barn_error *err);
/* Finds the member's text among `choices`, which ends with NULL. Returns -1 on failure. */
int barn_document_choice(json_object *object, const char *key, const char *const *choices, barn_error *err);

static inline bool barn_document_is_number(const json_object *value) {
    return json_object_is_type(value, json_type_double) || json_object_is_type(value, json_type_int);
}

#endif
