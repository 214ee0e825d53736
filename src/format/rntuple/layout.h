/* layout.h - how the tree of fields becomes barn's flat list of columns.
 *
 * Each value is reached from the row through a chain of steps, one for each collection, array, optional or variant
 * around it. Columns share the steps that they have in common, projections included. */
#ifndef BARN_FORMAT_RNTUPLE_LAYOUT_H
#define BARN_FORMAT_RNTUPLE_LAYOUT_H

#include "format/rntuple/descriptor.h"

enum { RNTUPLE_MAX_STEPS = 16 };

/* One sequence of elements, with a physical column for each representation. In any cluster one of them holds it. */
typedef struct {
    const uint32_t *columns;
    size_t column_count;
    uint64_t per_row; /* elements in each row, for a track that was added late and so starts with zeros; else 0 */
} rntuple_track;

typedef enum {
    RNTUPLE_STEP_LIST,    /* the track gives the ends of lists */
    RNTUPLE_STEP_TEXT,    /* likewise, of the characters of strings */
    RNTUPLE_STEP_ARRAY,   /* lists of `size` elements, and no track */
    RNTUPLE_STEP_OPTION,  /* the track gives the ends of lists of at most one element */
    RNTUPLE_STEP_VARIANT, /* the track holds switches; an element is there where the tag is `size` */
} rntuple_step_kind;

typedef struct rntuple_step {
    const struct rntuple_step *parent; /* NULL at the row */
    rntuple_step_kind kind;
    rntuple_track track;
    uint64_t size;
} rntuple_step;

typedef struct {
    const rntuple_step *step; /* the last, or NULL for one value a row */
    rntuple_track track;      /* the values; without columns, they are the lengths of the last step's lists */
} rntuple_leaf;

typedef struct {
    GArray *fields; /* barn_field */
    GArray *leaves; /* rntuple_leaf, for each field */
} rntuple_layout;

/* Names and steps are put in the descriptor's arena. The layout must be cleared on failure too. */
bool rntuple_layout_make(rntuple_layout *layout, rntuple_descriptor *descriptor, barn_error *err);
void rntuple_layout_clear(rntuple_layout *layout);

#endif
