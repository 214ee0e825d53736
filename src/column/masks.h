/* masks.h - the columns by which a source says which of its rows are events, under which variation.
 *
 *   @passes        true for the nominal events; without it, all rows are
 *   @passes:NAME   true for the events of the variation NAME; without it, these are the nominal ones
 *
 * They are bool columns, so whatever copies columns carries them on, and aliases, so that no list of columns has them.
 * The rows of an analysis that calls skim() have such columns for each name, with the name's number in front. */
#ifndef BARN_COLUMN_MASKS_H
#define BARN_COLUMN_MASKS_H

#include "base/base.h"
#include <barn/column.h>

#define BARN_MASK "@passes"

bool barn_is_mask(const barn_field *field);
/* NULL for the nominal mask. */
const char *barn_mask_variation(const barn_field *mask);
/* The mask that applies under a variation, or with NULL nominally. SIZE_MAX if all rows are events. */
size_t barn_mask_find(barn_schema schema, const char *variation);
/* The column that says in `schema` what `mask` says in another. SIZE_MAX if that is true for all rows. */
size_t barn_mask_match(barn_schema schema, const barn_field *mask);
/* Appends to `schema` the masks that only `other` has. The array must have room, and borrows their names. */
void barn_masks_join(barn_schema *schema, barn_schema other);
/* The mask of a variation whose events a file of kept rows lacks. It cannot be read, which refuses the variation. */
barn_field barn_mask_left_out(const char *name);

#endif
