/* object.h - a record's object, such as a tree's description or a histogram, as named values.
 * The layout comes from the file's streamer info, so one reader serves every version of a class. */
#ifndef BARN_FORMAT_ROOT_OBJECT_H
#define BARN_FORMAT_ROOT_OBJECT_H

#include "base/buffer.h"
#include "format/root/container.h"
#include "format/root/streamer.h"

typedef struct root_object root_object;

typedef enum { ROOT_VALUE_NUMBERS, ROOT_VALUE_TEXT, ROOT_VALUE_OBJECT } root_value_kind;

typedef struct {
    const char *name; /* NULL for an item of a list */
    union {
        const uint8_t *bytes;      /* in the record */
        const root_object *object; /* NULL for a null pointer */
    };
    uint32_t count; /* numbers, or bytes of text */
    uint8_t kind, type;
} root_value;

/* The members of base classes stand among the object's own. The values of a list are its items.
 * An object whose bytes do not fit its description has no values, and does not spoil the one that holds it. */
struct root_object {
    const char *class_name;
    uint32_t count;
    const root_value *values;
    const uint8_t *bytes; /* of an object behind a pointer */
    size_t size;
};

/* Owns a record's bytes and the objects that point into them. Zeroed, it is empty. */
typedef struct {
    barn_buffer bytes;
    barn_arena arena;
    const root_classes *classes;
    const root_object *object;
} root_document;

bool root_document_read(root_document *document, barn_root_container *container, const barn_root_key *key,
                        barn_error *err);
void root_document_clear(root_document *document);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(root_document, root_document_clear)

/* These take a NULL object, and give an empty answer for a member that is absent or of another kind. */
root_value root_get_numbers(const root_object *object, const char *name);
int64_t root_get_integer(const root_object *object, const char *name, int64_t absent);
double root_get_real(const root_object *object, const char *name, double absent);
root_text root_get_text(const root_object *object, const char *name);
const root_object *root_get_object(const root_object *object, const char *name);

static inline size_t root_item_count(const root_object *list) { return list ? list->count : 0; }
/* NULL past the end, and for a null item. */
const root_object *root_item(const root_object *list, size_t index);

int64_t root_integer_at(root_value numbers, size_t index);
double root_real_at(root_value numbers, size_t index);

/* The type code of the numbers in TArrayD and its like, or 0 for any other class. */
int root_tarray_code(const char *class_name);

#endif
