/* indices.h - columns such as Muon_jetIdx, which must follow their jets when only some of these are kept. */
#ifndef BARN_LANG_BUILTINS_INDICES_H
#define BARN_LANG_BUILTINS_INDICES_H

#include "lang/compiler.h"

/* Whether a column is named as an index into the collection `name`: in NanoAOD's way, or as a reference. */
bool indexes_collection(compiler *c, const char *column, const char *name);
/* The items of the input's collection `name`, if `list` is made of them and is not simply all of them; or NULL. */
place *rearranged_items(compiler *c, const char *name, value *list);
/* Where item `index` of the input's collection is in `list`, or -1. An index that names no item stays as it is, and so
 * does any where the list is None. */
node *index_among(compiler *c, node *index, place *items, value *list);

#endif
