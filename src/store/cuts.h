/* cuts.h - a collection's record of the cuts that its events have passed, which lang/control/skim_cuts.h makes and
 * uses. */
#ifndef BARN_STORE_CUTS_H
#define BARN_STORE_CUTS_H

#include "store/transaction.h"

/* Gives each collection of a skim the cuts of its own analysis. */
void store_record_cuts(store_transaction *transaction, barn_analysis *analysis);
/* Adds the cuts of an input to those in `inherited`. */
void store_gather_cuts(json_object *inherited, const barn_source *input);
/* Gives each collection the inherited cuts that it has not made again, with variations of its own. */
void store_inherit_cuts(store_transaction *transaction, const json_object *inherited);

#endif
