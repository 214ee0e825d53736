/* streamer.h - a file's streamer info: for each class that it stores, the members in the order of their bytes. */
#ifndef BARN_FORMAT_ROOT_STREAMER_H
#define BARN_FORMAT_ROOT_STREAMER_H

#include "base/arena.h"
#include "format/root/records.h"

/* ROOT's codes for the type of a member. Numbers lie between BASE and ARRAY_OF. */
enum {
    ROOT_TYPE_NO_BYTES = -1,
    ROOT_TYPE_BASE = 0,
    ROOT_TYPE_CHAR = 1,
    ROOT_TYPE_SHORT = 2,
    ROOT_TYPE_INT = 3,
    ROOT_TYPE_LONG = 4,
    ROOT_TYPE_FLOAT = 5,
    ROOT_TYPE_COUNTER = 6,
    ROOT_TYPE_CHAR_POINTER = 7,
    ROOT_TYPE_DOUBLE = 8,
    ROOT_TYPE_DOUBLE32 = 9,
    ROOT_TYPE_LEGACY_CHAR = 10,
    ROOT_TYPE_UCHAR = 11,
    ROOT_TYPE_USHORT = 12,
    ROOT_TYPE_UINT = 13,
    ROOT_TYPE_ULONG = 14,
    ROOT_TYPE_BITS = 15,
    ROOT_TYPE_LONG64 = 16,
    ROOT_TYPE_ULONG64 = 17,
    ROOT_TYPE_BOOL = 18,
    ROOT_TYPE_FLOAT16 = 19,
    ROOT_TYPE_ARRAY_OF = 20,   /* added for T member[3] */
    ROOT_TYPE_POINTER_TO = 40, /* added to a number for T *member //[count] */
    ROOT_TYPE_OBJECT = 61,
    ROOT_TYPE_ANY = 62,
    ROOT_TYPE_OWNED_OBJECT = 63, /* a pointer that is never null, stored as the object itself */
    ROOT_TYPE_OBJECT_POINTER = 64,
    ROOT_TYPE_TSTRING = 65,
    ROOT_TYPE_TOBJECT = 66,
    ROOT_TYPE_TNAMED = 67,
    ROOT_TYPE_OWNED_ANY = 68,
    ROOT_TYPE_ANY_POINTER = 69,
    ROOT_TYPE_CUSTOM = 500, /* which is also how STL containers are filed */
    ROOT_TYPE_LOOP = 501,   /* Class *member //[count] */
};

enum { ROOT_MAX_DIMENSIONS = 5 };

typedef struct root_class root_class;

typedef struct {
    const char *name, *title, *type_name;
    int type;
    bool is_base, is_container;
    int dimension_count;
    uint32_t dimensions[ROOT_MAX_DIMENSIONS];
    uint32_t length;         /* the product of the dimensions */
    const char *count_name;  /* the member that holds this one's length, or NULL */
    int base_version;        /* of a base class */
    int item_type;           /* of a container */
    const char *class_name;  /* of a base or an object: the type name without its star */
    const root_class *klass; /* its description, or NULL */
} root_element;

struct root_class {
    const char *name;
    int version;
    uint32_t checksum;
    size_t element_count;
    root_element *elements;
    root_class *older; /* the next lower version that the file holds */
};

typedef struct {
    barn_arena arena;
    GHashTable *by_name; /* gives the highest version */
} root_classes;

/* Parses the streamer record. Clear `classes` whatever the outcome. */
bool root_classes_parse(root_classes *classes, const uint8_t *object, size_t size, size_t key_size, barn_error *err);
void root_classes_clear(root_classes *classes);
/* The highest version of a class, or NULL. */
const root_class *root_class_named(const root_classes *classes, const char *name);
/* Among `klass` and its older versions, the one with that checksum, or else that version; or NULL. */
const root_class *root_class_version(const root_class *klass, int version, uint32_t checksum);

/* What stands for a pointer: nothing, a reference to an earlier object, or a class name before a new object.
 * References are positions in the record, counted from the start of its key, plus two. */
typedef struct {
    const char *class_name; /* NULL unless a new object follows */
    uint32_t reference;     /* by which the object is known; 0 for a null pointer */
    size_t end;             /* of a new object */
} root_pointer;

root_pointer root_pointer_read(barn_cursor *c, size_t key_size);

/* Reads what comes between the frame of a TList or TObjArray and its items, and returns their count. */
size_t root_list_begin(barn_cursor *c, root_frame frame, bool is_array);

#endif
