/* variations.h - vary(), and the outputs of each variation.
 *
 * The text runs once for all the variations that change only numbers: vary() gives a choice among its values, and each
 * variation is then a copy of just the nodes that its choices change. A variation that could steer the compiler, as a
 * count of bins or a name does, gets a pass over the text of its own. Both ways give the same result. */
#ifndef BARN_LANG_CONTROL_VARIATIONS_H
#define BARN_LANG_CONTROL_VARIATIONS_H

#include "lang/builtins/builtins.h"

value *run_vary(compiler *c, const arguments *a, int variant);
bool variation_needs_pass(compiler *c, const char *name);

/* After the first pass: makes its effects the nominal ones and finishes its outputs, and then adds the effects and
 * outputs of each variation that needs no pass. */
void settle_choices(compiler *c);

#endif
