/* value.h - what an expression is while it is compiled: a Python value whose numbers are nodes of the graph.
 *
 * Values never change. The nodes in one are its leaves, and each is visible in the scope where the value is used.
 * Nothing is copied to make a list: a list is a loop, and the item that each of the loop's lanes holds. */
#ifndef BARN_LANG_VALUES_VALUE_H
#define BARN_LANG_VALUES_VALUE_H

#include "engine/plan/plan.h"
#include "lang/parse/syntax.h"

typedef struct compiler compiler;
typedef struct value value;
typedef struct place place;
typedef struct frame frame;
typedef struct builtin builtin;
typedef struct object_set object_set;

typedef enum {
    V_NONE,
    V_BOOL, /* the numbers, narrowest first */
    V_UINT,
    V_INT,
    V_FLOAT,
    V_STR,
    V_TUPLE,
    V_FIXED, /* a list whose length is the same in every event */
    V_DICT,
    V_RECORD,
    V_LIST,
    V_FUNCTION,
    V_MODULE,
    V_UNUSABLE, /* an error to use, but not to hold */
} value_kind;

/* clang-format off */
typedef enum {
    /* What a record may hold of its four-vector: the parts, and whether none of them is missing. */
    PT, ETA, PHI, MASS, PX, PY, PZ, ENERGY, KNOWN,
    /* Whether any part was assigned, which ones later assignments must keep, and the e or et that was assigned. */
    MOVED, KEEPS_P, KEEPS_ETA, KEEPS_PZ, KEEPS_RAPIDITY, KEEPS_MASS, KEEPS_ENERGY, KEEPS_ET, KEPT_ENERGY,
    PART_COUNT,
    /* Other coordinates, which are turned into parts as they are read. */
    MOMENTUM, THETA, COS_THETA, RAPIDITY, ET, MASS_SQUARED,
    COORDINATE_COUNT
} vector_part;
/* clang-format on */

/* Where a record may have come from. Of several, the one that it is from has an index of 0 or more. */
typedef struct {
    place *place; /* NULL: the analysis made it, and `index` only tells it from others */
    node *index;
} origin;

struct value {
    value_kind kind;
    uint8_t depth;  /* of the values inside */
    bool nullable;  /* `valid` counts as a leaf, even while it is constant */
    bool is_array;  /* a list that behaves as in NumPy */
    bool unreached; /* the None that stands for the items of an empty list */
    bool settled;   /* a list whose items are cheap to find by index */
    bool spelt_out; /* a None that the text names in a comparison, which a missing value equals */
    bool own_parts; /* a record whose four-vector no longer comes from columns */
    node *valid;    /* not None */
    /* A number, or a string's number. A list's length, 0 where it is None; NULL if only counting tells.
     * The truth of an unusable value, if it has one. */
    node *data;
    const object_set *objects; /* that a list, a dict or a record may be; see aliases.h */
    size_t count;              /* of a tuple, a fixed list, a dict, or the fields assigned to a record */
    value **items;
    union {
        value **keys;
        struct {
            const char **names; /* sorted */
            size_t origin_count;
            origin *origins; /* sorted */
            node **parts;    /* NULL, or PART_COUNT of which some are NULL */
        };
        struct {
            scope *base;  /* has one lane for each list */
            scope *inner; /* has one for each item: a loop in `base` if the length is known */
            value *item;
            value *settled_form;
        };
        struct {
            const builtin *builtin;
            const call_target *outside;
            syntax *definition; /* with its parameters' defaults as `items` */
            frame *frame;       /* of a function's surroundings, or of a module; NULL for math and itertools */
            scope *made_in;
        };
        struct {
            const char *complaint;
            syntax *loop; /* if set, a slower mode of this loop would give the value: with a complaint, only rounds */
        };
    };
};

static inline bool is_number(const value *v) { return v->kind >= V_BOOL && v->kind <= V_FLOAT; }
static inline bool is_integer(const value *v) { return v->kind >= V_BOOL && v->kind <= V_INT; }
static inline bool is_scalar(const value *v) { return v->kind >= V_BOOL && v->kind <= V_STR; }
static inline bool is_list(const value *v) { return v->kind == V_FIXED || v->kind == V_LIST; }
static inline bool is_sequence(const value *v) { return v->kind == V_TUPLE || is_list(v); }
static inline bool is_mutable(const value *v) { return is_list(v) || v->kind == V_DICT || v->kind == V_RECORD; }
static inline bool is_present(const value *v) { return is_constant(v->valid) && v->valid->immediate.b; }
static inline bool is_known(const value *v) { return is_scalar(v) && is_constant(v->data) && is_present(v); }

/* The item within any number of lists, or `v` itself. */
static inline value *innermost_item(value *v) {
    while (v->kind == V_LIST || (v->kind == V_FIXED && v->count)) v = v->kind == V_LIST ? v->item : v->items[0];
    return v;
}

/* value.c */
value *value_copy(compiler *c, const value *v);
value *value_scalar(compiler *c, value_kind kind, node *data, node *valid);
value *value_bool(compiler *c, node *data);
value *value_int(compiler *c, int64_t number);
value *value_float(compiler *c, double number);
/* A tuple or a fixed list that takes over `items`. */
value *value_sequence(compiler *c, value_kind kind, size_t count, value **items);
value *value_pair(compiler *c, value *a, value *b);
value *value_unusable(compiler *c, const char *complaint, syntax *loop);
/* Sets v->depth from one of the values inside it. */
void value_deepen(compiler *c, value *v, const value *inside);
/* `v` where `condition` holds, and None elsewhere. */
value *value_mask(compiler *c, value *v, node *condition);
node *value_truth(compiler *c, value *v);
/* Such as "a float". */
const char *value_describe(compiler *c, const value *v);
int64_t constant_int(compiler *c, value *v, const char *what);
double constant_number(compiler *c, value *v, const char *what);
bool constant_truth(compiler *c, value *v, const char *what);

/* A visit of the leaves of a value, which gives a value of the same shape. Lists are left to `list`. */
typedef struct mapping mapping;
struct mapping {
    node *(*leaf)(compiler *c, mapping *m, node *n);
    value *(*list)(compiler *c, mapping *m, value *list);
    const scope *region; /* if set, the scopes that the leaves are leaving */
};
value *value_map(compiler *c, value *v, mapping *m);

/* merge.c */
/* `a` where the condition holds and `b` elsewhere. It is unusable if they do not mix. */
value *value_select(compiler *c, node *condition, value *a, value *b);
/* `v` in a shape that can hold `like` too, down to the leaves: `v` itself if it can already, NULL if none can. */
value *value_widen(compiler *c, value *v, value *like);

/* move.c */
/* The value of a filter, seen from a scope around it; it is unspecified in the lanes that the filter drops. */
value *value_lift(compiler *c, value *v, scope *outer);
/* The item of the lane with the least or greatest key, seen from `outer`. The item must hold no list. */
value *value_pick(compiler *c, value *item, scope *outer, node *key, bool greatest);
bool value_holds_list(compiler *c, value *v);
/* The list with a known length, and with what is dear to compute in its items stored. */
value *list_settle(compiler *c, value *list);
/* The same for all lists within a value. */
value *value_settle(compiler *c, value *v);
/* Item `index` of a list; unspecified if there is no such item. */
value *list_item(compiler *c, value *list, node *index);

/* store.c. A stored value has arrays for leaves. */
typedef enum { STORE_VARYING, STORE_ALL, STORE_LISTS } store_mode;
/* Collects the value from the current scope into `base`: all but its constants, all, or only what is in its lists. */
value *value_store(compiler *c, value *v, scope *base, store_mode mode);
/* The value at a position of the arrays, which belong to `base`. With STORE_LISTS there is no position. */
value *value_restore(compiler *c, value *stored, scope *base, node *position);
/* Visits the leaves of a stored value. */
value *stored_map(compiler *c, value *stored, node *(*leaf)(compiler *, void *, node *), void *context);

/* list.c */
/* Ends the loops entered since `base`, and returns the list of the items in their lanes. */
value *list_finish(compiler *c, scope *base, value *item, bool is_array);
/* The same, for all the items of the list in each lane. */
value *list_flatten(compiler *c, scope *base, value *list);
/* Enters a scope with a lane for each item, and returns the item. */
value *list_enter(compiler *c, value *list);
/* What iterating over `v` goes through: a tuple or a fixed list that is not None, or else a V_LIST. */
value *value_iterable(compiler *c, value *v);
/* The same as a plain list. */
value *value_as_list(compiler *c, value *v);
/* Any sequence as a V_LIST; NULL if its items do not mix. */
value *list_try_loop(compiler *c, value *sequence);
value *list_as_loop(compiler *c, value *sequence);
node *list_length(compiler *c, value *sequence);
/* Item `index` of any sequence, or None if there is no such item. */
value *list_at(compiler *c, value *sequence, node *index, node *valid);
value *list_join(compiler *c, value *a, value *b);
value *list_join_all(compiler *c, value **lists, size_t count);
/* The items first, first + step, ... */
value *list_stride(compiler *c, value *list, node *first, int64_t step, node *count);
/* Moves out of the loops that the list does not depend on. The caller returns by setting the scope. */
void list_hoist(compiler *c, const value *list);
/* Fails for an event in which two lengths differ. */
node *check_lengths(compiler *c, node *passed_on, node *a, node *b, node *matters);

/* broadcast.c */
typedef enum { OVER_ARRAYS, OVER_LISTS } spread;
typedef value *elementwise(compiler *c, value **operands, size_t count, const void *context);
/* Applies a function to the items of its operands that are lists, to any depth, repeating the other operands. */
value *broadcast(compiler *c, spread over, value **operands, size_t count, elementwise *apply, const void *context);
/* The same for one level of lists. */
value *broadcast_once(compiler *c, spread over, value **operands, size_t count, elementwise *apply,
                      const void *context);

/* arithmetic.c */
node *as_float(compiler *c, value *v);
node *as_int(compiler *c, value *v);
value *value_unary(compiler *c, operator_kind op, value *a);
value *value_binary(compiler *c, operator_kind op, value *a, value *b);

/* compare.c */
/* The value of `s`, ready to be compared: each None that is written in it is `spelt_out`. */
value *value_as_written(compiler *c, value *v, const syntax *s);
value *value_compare(compiler *c, operator_kind op, value *a, value *b);
/* For values that are not arrays. */
node *compare_items(compiler *c, operator_kind op, value *a, value *b);

/* flags.c */
/* Whether the writer of list[integers] may have meant a mask. */
bool may_be_flags(compiler *c, value *integers, value *list);

/* subscript.c */
/* The value of `s` as a subscript of `v`: if it is written with a leading minus, it counts from the end. */
value *index_as_written(compiler *c, value *v, value *index, const syntax *s);
value *value_subscript(compiler *c, value *v, value *index);
value *value_slice(compiler *c, value *v, value *start, value *stop, value *step);
/* A copy with one item replaced, or added to a dict. */
value *value_with_item(compiler *c, value *v, value *index, value *item);
value *dict_new(compiler *c, const pile *keys, const pile *items);
/* The entry of a key, or `otherwise`; with NULL there, a constant key must be in the dict. */
value *dict_find(compiler *c, value *dict, value *key, value *otherwise);

/* text.c */
value *value_text(compiler *c, const char *text);
const char *constant_text(compiler *c, value *v, const char *what);
node *text_test(compiler *c, opcode op, value *a, value *b);
value *text_characters(compiler *c, value *v);
/* As format() gives it, or repr() if `quoted`. */
const char *value_format(compiler *c, value *v, const char *specification, bool quoted);
value *text_join(compiler *c, const char *separator, size_t count, value *const *parts);

/* sets.c */
bool is_set(const value *v);
value *set_of(compiler *c, value *items);
/* A set's items as a list: as they came, or as a loop goes through them, where numbers rise. */
value *set_items(compiler *c, value *set);
value *set_in_order(compiler *c, value *set);
value *set_arithmetic(compiler *c, operator_kind op, value *a, value *b);
/* For O_LESS, O_LESS_EQUAL and O_EQUAL. NULL unless both are sets. */
node *set_compare(compiler *c, operator_kind op, value *a, value *b);

/* record.c. Field names have their separators as typed. */
/* Begins the name of a field that is the compiler's own, which nothing lists or keeps. */
#define HIDDEN_FIELD "\t"
value *record_new(compiler *c);
value *record_of_fields(compiler *c, const pile *names, const pile *fields);
value *record_at(compiler *c, place *where, node *index);
/* The field of a record, or of each record in a list; NULL if there is none. */
value *field_find(compiler *c, value *v, const char *name);
/* The value of NAME.NAME...: the longest run of names that is a field goes first. */
value *field_path(compiler *c, value *v, const char *const *names, size_t count);
/* A copy with a field replaced or added. If `lazily`, lengths that differ are an error only where it is used. */
value *value_with_field(compiler *c, value *v, const char *name, value *field, bool lazily);
/* Changes `record` itself, and leaves its four-vector as it is. */
void record_set_field(compiler *c, value *record, const char *name, value *field);
/* What item `index` of a tuple is called in a file: "first", "second" and so on. */
const char *tuple_field_name(compiler *c, size_t index);
/* The fields that the record has in all its origins. */
pile record_field_names(compiler *c, value *record);
/* The record with the origins, fields and four-vector parts that it has in common with `like`. */
value *record_widen(compiler *c, value *record, value *like);
/* The record as it is if it comes from origin `k`. */
value *record_narrow(compiler *c, value *record, size_t k);
node *record_same(compiler *c, value *a, value *b);

/* spellings.c */
/* The coordinate that a column or field of this name gives, or PART_COUNT. Of two names, the lower rank is surer. */
vector_part vector_part_named(const char *name, int *rank);

/* doubts.c */
/* A number that barn cannot tell. The analysis is refused with the message if any output needs it. */
node *doubt_new(compiler *c, lane_type type, const char *message);
void refuse_doubts(compiler *c);

/* columns.c */
/* Whether a record is there. A name that only begins the names of columns has no truth. */
node *record_truth(compiler *c, value *record);

/* vector.c, vector_assign.c */
bool is_vector(const value *v);
/* A four-vector from some of its parts; NULL if they do not make one. */
value *vector_new(compiler *c, node *const parts[PART_COUNT], node *valid);
value *vector_get(compiler *c, value *vector, vector_part part);
/* Such as "mass" or "rapidity"; NULL for any other name. */
value *vector_property(compiler *c, value *vector, const char *name);
/* Makes a new record a four-vector, if its fields are those of one. */
void vector_from_fields(compiler *c, value *record);
/* Makes the four-vector of `record`, a new copy of `old`, follow the field that was just assigned. */
void vector_follow(compiler *c, value *record, value *old, const char *name, value *field);
/* The record with fields that make its four-vector again when they are read from a file. */
value *vector_spelt_out(compiler *c, value *record);
/* Gives `record`, a new copy of `old`, the parts that it needs to merge with `like`. */
void vector_widen(compiler *c, value *record, value *old, value *like);
/* The list with px, py, pz and e worked out once for each item, for loops that see an item many times. */
value *list_with_momenta(compiler *c, value *list);
/* The charge of a record, or of the terms of a sum; NULL if it has none. */
value *vector_charge(compiler *c, value *vector);
/* `charge` may be NULL. */
value *vector_with_charge(compiler *c, value *sum, value *charge);
/* What to write in place of a field or method that other tools have, as "; write ..."; or "". */
const char *vector_hint(const char *name);
value *vector_arithmetic(compiler *c, operator_kind op, value *a, value *b);

#endif
