/* document.h - the JSON of correctionlib files, and its members with the types checked.
 *
 * These files have tens of megabytes, of which an analysis wants a part, and they are read at every start. So they have
 * a parser that can pass over objects, and is many times as fast as json-c. Like correctionlib, it takes NaN and
 * Infinity. A value that is missing or null is NULL, and every function here takes that. */
#ifndef BARN_FUNCTIONS_DOCUMENT_H
#define BARN_FUNCTIONS_DOCUMENT_H

#include "base/arena.h"
#include "base/buffer.h"

typedef enum {
    DOCUMENT_NULL,
    DOCUMENT_BOOL,
    DOCUMENT_INT,
    DOCUMENT_NUMBER,
    DOCUMENT_STRING,
    DOCUMENT_ARRAY,
    DOCUMENT_OBJECT,
    DOCUMENT_UNPARSED, /* an object that was passed over */
} document_type;

typedef const struct document_value document;
struct document_value {
    document_type type;
    uint32_t size; /* bytes or items; an object's items are its keys and values in turn */
    union {
        int64_t integer;
        double number;
        const char *text; /* terminated, unless it is a key or unparsed */
        document *items;
    };
};

/* Reads a whole file, which may be compressed. */
bool barn_document_read(const char *path, barn_buffer *text, barn_error *err);
/* Parses a text that must be one object, and passes over the objects at `unparsed_depth`, where its own is 1.
 * The values last as long as the text and the arena. */
document *barn_document_parse(const barn_buffer *text, size_t unparsed_depth, barn_arena *arena, barn_error *err);
/* Parses an object of that text that was passed over. */
document *barn_document_parse_rest(const barn_buffer *text, document *unparsed, barn_arena *arena, barn_error *err);

static inline bool document_is(document *value, document_type type) { return value && value->type == type; }
static inline bool document_is_number(document *value) {
    return document_is(value, DOCUMENT_NUMBER) || document_is(value, DOCUMENT_INT);
}
static inline double document_number(document *value) {
    return value->type == DOCUMENT_INT ? (double)value->integer : value->number;
}
static inline const char *document_text(document *value) {
    return document_is(value, DOCUMENT_STRING) ? value->text : NULL;
}
static inline size_t document_length(document *array) { return document_is(array, DOCUMENT_ARRAY) ? array->size : 0; }
static inline document *document_at(document *array, size_t i) {
    return i < document_length(array) && array->items[i].type != DOCUMENT_NULL ? &array->items[i] : NULL;
}
document *document_get(document *object, const char *key);

/* The member, if it has the type; else NULL. DOCUMENT_NUMBER stands for any number. */
document *barn_document_member(document *object, const char *key, document_type type, barn_error *err);
const char *barn_document_text(document *object, const char *key, barn_error *err);
bool barn_document_number(document *object, const char *key, double *number, barn_error *err);
/* An array of numbers, where "inf", "+inf" and "-inf" count as such. */
double *barn_document_numbers(document *array, barn_arena *arena, size_t *count, barn_error *err);
/* Finds the member's text among `choices`, which ends with NULL. Returns -1 on failure. */
int barn_document_choice(document *object, const char *key, const char *const *choices, barn_error *err);

#endif
