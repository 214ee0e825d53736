/* patterns.h - keep("Muon", "HLT_Iso*"): columns by their names. */
#ifndef BARN_LANG_BUILTINS_PATTERNS_H
#define BARN_LANG_BUILTINS_PATTERNS_H

#include "lang/compiler.h"

/* Keeps the columns that these strings choose, as they stand at this line. */
void keep_patterns(compiler *c, value *const *patterns, size_t count);
/* In rows.c: keeps the length of a list as an integer of that type. */
void keep_length(compiler *c, const char *name, value *list, barn_type type);
/* In rows.c: tells that the kept fields of the input's collection `name` are those of this list. */
void keep_arrangement(compiler *c, const char *name, value *list);

#endif
