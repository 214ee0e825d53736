/* json.h - builds the JSON in which models and fits are handed out. */
#ifndef BARN_STATS_JSON_H
#define BARN_STATS_JSON_H

#include "base/json.h"

static inline json_object *json_of_numbers(const double *values, size_t count) {
    json_object *array = json_object_new_array();
    for (size_t i = 0; i < count; i++) json_object_array_add(array, barn_json_number(values[i]));
    return array;
}

static inline json_object *json_of_matrix(const double *values, size_t rows, size_t columns) {
    json_object *array = json_object_new_array();
    for (size_t i = 0; i < rows; i++) json_object_array_add(array, json_of_numbers(values + i * columns, columns));
    return array;
}

static inline void json_put_number(json_object *object, const char *key, double value) {
    json_put(object, key, barn_json_number(value));
}

static inline void json_put_count(json_object *object, const char *key, uint64_t count) {
    json_put(object, key, json_object_new_uint64(count));
}

static inline void json_put_text(json_object *object, const char *key, const char *text) {
    json_put(object, key, text ? barn_json_text(text) : NULL);
}

#endif
