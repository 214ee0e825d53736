/* skim_cuts.h - keeps a variation from reaching for events that a skim has cut away.
 *
 * A skim records the thresholds of its cuts, and where each of its variations had them; docs/store-format.md has the
 * form. A later variation that moves a threshold from one of these, or over one, needs events from beyond it. It gets
 * those of a variation of the skim that went as far, whatever that was called, or else is refused. */
#ifndef BARN_LANG_CONTROL_SKIM_CUTS_H
#define BARN_LANG_CONTROL_SKIM_CUTS_H

#include "lang/compiler.h"

/* The events that a variation sees. */
typedef struct {
    const char *variation; /* the skim's */
    bool is_further;       /* that went further, so the nominal events that it lost are needed too */
} lent_events;

/* NULL where a variation has those of its own name. */
const lent_events *skim_cuts_lent(compiler *c, const char *variation);
/* Call it after all passes; `found` is as in selection.h. It starts the compilation again once it has lent events. */
void skim_cuts_check(compiler *c, const pile *found);
/* Gives the plan the record of each collection that it writes. */
void skim_cuts_record(compiler *c, const pile *found);
/* For kept rows, which are nominal: adds their cuts and those of the input to `items`, as barn_plan_left_out has them.
 */
void skim_cuts_list(compiler *c, const pile *found, pile *items);

#endif
