/* columns.h - the input's columns as a tree of records and collections, which their names make. */
#ifndef BARN_LANG_VALUES_COLUMNS_H
#define BARN_LANG_VALUES_COLUMNS_H

#include "lang/compiler.h"

typedef struct {
    const char *key; /* the name, with a dot for every separator */
    const barn_field *field;
    size_t column;
} column_entry;

/* What the attempts at a plan have learnt about a stored part of a four-vector. */
typedef struct {
    bool followed; /* an assignment to another part has changed it */
    bool assigned; /* the text assigns it too, somewhere */
} part_use;

struct column_index {
    size_t count;
    column_entry *entries; /* sorted by key */
    part_use *uses;        /* by column */
    part_use made_energy;  /* of the records that the analysis makes */
    bool restoring;        /* the assignments under way are those of a kept candidate, not the text's */
    barn_schema schema;
};

/* The fields that may be a part which a four-vector otherwise lacks; NULL where there is none. */
typedef struct {
    const char *along_beam, *energetic;
} suspects;

/* A prefix, as the record that each item of a collection has there, or each event. */
struct place {
    const char *key, *spelt; /* empty for the event itself */
    collection *of;          /* NULL for events */
    uint32_t serial;
    const column_entry *first, *end; /* the columns below the prefix */
    place *items;                    /* set if the prefix is a list of records, and not one */
    bool is_item, has_references, noted;
    const column_entry *coordinates[COORDINATE_COUNT]; /* of a four-vector */
    suspects unsure;
};

column_index *column_index_new(barn_arena *arena, barn_schema schema);
char *column_key(barn_arena *arena, const char *name, char separator);
static inline int place_level(const place *p) { return p->of ? p->of->level : 0; }
/* The part of a column's name that follows the prefix. */
const char *place_member_name(const place *p, const column_entry *member);

place *place_of_event(compiler *c);
/* The prefix `name` within `p`, or NULL. */
place *place_below(compiler *c, place *p, const char *name);
/* Whether nothing but the way that some columns' names begin makes this a record, or a list of them. */
bool place_is_mere_prefix(const place *p);
/* Whether `v`, which a name gave, is such a prefix where the text must mean a column, as in has("HLT_PFHT800"). */
bool is_start_of_longer_names(compiler *c, value *v);
/* The column or prefix `name` of the record at `index`, or NULL. A column that cannot be read is unusable. */
value *place_field(compiler *c, place *p, node *index, const char *name);
/* The record or collection that a prefix is, for the record at `index` that holds it. */
value *place_prefix(compiler *c, place *below, node *index);
value *place_column(compiler *c, place *p, node *index, const column_entry *member);
/* Where the event's list of a collection starts. */
node *collection_start(compiler *c, const collection *of);

/* names.c. Offers the columns and their prefixes. */
void offer_columns(compiler *c, barn_nearest *nearest);

#endif
