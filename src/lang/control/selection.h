/* selection.h - which rows are events under which variation: as the input's masks say, and as a skim's will. */
#ifndef BARN_LANG_CONTROL_SELECTION_H
#define BARN_LANG_CONTROL_SELECTION_H

#include "lang/compiler.h"

/* The events of one of the collections that a skim writes. All nodes are in the root scope. */
typedef struct {
    const char *name; /* that skim() gives; NULL if the text does not call it */
    node *any;        /* under any variation */
    node **passes;    /* for each of selection.variations */
} selected;

typedef struct selection {
    pile variations; /* the names of those that choose other events than the nominal pass, after NULL for that */
    pile skims;      /* selected */
    node *any;
} selection;

/* Leaves out the rows that are no events in this pass: by c->selection, or else by the input's masks. */
void selection_enter(compiler *c);
/* Refuses the pass's outputs if they take one of RDataFrame's varied columns for events that are not its own. */
void selection_check(compiler *c, size_t first_effect);
/* The variations that the input has masks for, and the text does not name. */
pile selection_inherited(compiler *c);

/* A collection that the passes have noted. */
typedef struct {
    const char *name; /* as in `selected` */
} selection_skim;

/* Notes that in this pass the events `passes` go to a collection. `found`, of selection_skim, lasts for all passes. */
void selection_note(compiler *c, pile *found, const char *skim, node *passes);
/* The events that were noted for a collection under a variation of the plan, or with NULL nominally. */
node *selection_passes(compiler *c, const selection_skim *skim, const char *variation);
/* Sums up what was noted. NULL if all passes choose the same events. */
const selection *selection_combine(compiler *c, const pile *found, const pile *variations);
/* Tells the plan which variations kept rows leave out: those that choose other events, here or in the input.
 * Their cuts are listed too. */
void selection_list_left_out(compiler *c, const pile *found);

#endif
