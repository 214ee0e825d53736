/* shape.h - how the bytes of one entry of a branch are laid out, as a small grammar.
 *
 * A shape describes a run of n items, because ROOT stores a collection either object by object (runs of one) or member
 * by member (for each member, a run as long as the collection). Only a frame cares: there is one around a whole run. */
#ifndef BARN_FORMAT_ROOT_SHAPE_H
#define BARN_FORMAT_ROOT_SHAPE_H

#include "format/root/numbers.h"
#include "format/root/streamer.h"

typedef enum {
    ROOT_SHAPE_NUMBER,
    ROOT_SHAPE_BITS,    /* TObject's fBits, with the process id that may follow */
    ROOT_SHAPE_STRING,  /* as root_string reads it */
    ROOT_SHAPE_CHARS,   /* a length of four bytes, then the bytes */
    ROOT_SHAPE_REPEAT,  /* a list of `item` */
    ROOT_SHAPE_CLONES,  /* a list of `item` in an unsplit TClonesArray */
    ROOT_SHAPE_FRAME,   /* a byte count and a version around `item` */
    ROOT_SHAPE_RECORD,  /* `members` in turn */
    ROOT_SHAPE_POINTER, /* can only be passed over */
    ROOT_SHAPE_OPAQUE,  /* can only be passed over, by its byte count */
} root_shape_kind;

/* Where the length of a list comes from. */
typedef enum {
    ROOT_LENGTH_FIXED,
    ROOT_LENGTH_PREFIX,        /* four bytes before the items */
    ROOT_LENGTH_MEMBER,        /* an earlier member of the record */
    ROOT_LENGTH_COUNTER,       /* another branch, with a number for each entry */
    ROOT_LENGTH_INNER_COUNTER, /* another branch, with a number for each object of a split collection */
    ROOT_LENGTH_REST,          /* as many as fill the entry */
} root_length;

enum { ROOT_MAX_HEIGHT = 64 };

typedef struct root_shape root_shape;

typedef struct {
    const char *name; /* NULL for bytes that make no column */
    root_shape *shape;
    bool is_base;  /* its members go by their own names */
    bool spreads;  /* a base that is stored member by member when the record is */
    uint32_t mark; /* from 1, where a later member takes its length from this one; else 0 */
} root_member;

struct root_shape {
    root_shape_kind kind;
    uint32_t size;      /* of one item where that is fixed and it has no frame; else 0 */
    uint32_t weight;    /* the shapes that a walk of one item may visit */
    int height;         /* the levels of shapes in it, up to ROOT_MAX_HEIGHT */
    root_number number; /* NUMBER and BITS */
    const char *reason; /* POINTER and OPAQUE: why it cannot be read */
    bool may_be_absent; /* STRING: an empty one at the end of an entry may take no bytes */

    root_shape *item;
    root_length length_from;
    uint32_t length;
    const root_member *length_member;
    bool flagged; /* a byte comes first, which is 0 for a null pointer and so an empty list */
    bool pointed; /* FRAME: of a pointer to a container, which some writers store as any other pointer */

    const root_class *klass;
    size_t member_count;
    root_member *members;
    bool framed;      /* each object has its own frame */
    bool spread;      /* a run of them is always stored member by member */
    bool is_wrapper;  /* it has one value, which goes by the name of the record unless that is a base */
    bool is_map_item; /* stored object by object, its members have no frames */
};

/* Makes the shapes of one tree. Zero it, and set the first two fields. */
typedef struct {
    barn_arena *arena;
    const root_classes *classes;
    GHashTable *records; /* by class */
    root_shape *numbers[ROOT_TYPE_ARRAY_OF];
    uint32_t mark_count;
    int depth;
} root_shaper;

void root_shaper_clear(root_shaper *shaper);

root_shape *root_shape_new(root_shaper *shaper, root_shape shape);
root_shape *root_shape_opaque(root_shaper *shaper, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* `title` may hold the range of a packed type. */
root_shape *root_shape_number(root_shaper *shaper, int code, const char *title);
root_shape *root_shape_repeat(root_shaper *shaper, root_length from, root_shape *item);
root_shape *root_shape_array(root_shaper *shaper, const uint32_t *dimensions, int count, root_shape *item);
/* A list as long as `count` says; opaque if that is NULL or no integer. */
root_shape *root_shape_counted_by(root_shaper *shaper, root_member *count, root_shape *item);
/* A record without a frame. Copies the members. */
root_shape *root_shape_record(root_shaper *shaper, const root_member *members, size_t count);

/* A described class as a branch stores it, with no frame. Any other shape is given back. */
root_shape *root_shape_unframed(root_shaper *shaper, root_shape *shape, bool spread);
/* An unsplit TClonesArray of the named class. */
root_shape *root_shape_of_clones(root_shaper *shaper, const char *class_name);
/* A whole object, string or container, as it is written when nothing holds it. `klass` may be NULL. */
root_shape *root_shape_of_class(root_shaper *shaper, const char *name, const root_class *klass);
/* A member that has a branch to itself. If another member gives its length, that is found at `count_from`. */
root_shape *root_shape_of_element(root_shaper *shaper, const root_element *element, root_length count_from);
/* Member 0 or 1 of "pair<A,B>", which files need not describe; NULL for another class. */
root_shape *root_shape_of_pair_member(root_shaper *shaper, const char *class_name, int index);

#endif
