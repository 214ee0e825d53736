/* kept_totals.h - a plan that only sums the weights of variations over all events, so that each can keep its total.
 *
 * Its cuts take no event, and its only output is one cut. The weight there is the generator's, times each weight() that
 * depends on such a variation. So it does not matter whether the text has these before or after its cuts. */
#ifndef BARN_LANG_KEPT_TOTALS_H
#define BARN_LANG_KEPT_TOTALS_H

#include "engine/engine.h"

/* The weight under one variation, where it is the generator weight times a number, and perhaps one item of a list. */
typedef struct {
    const char *variation; /* NULL for the nominal weight. The plan owns it */
    bool is_simple;        /* it has that form */
    double factor;
    const char *list; /* the name of a column, or NULL */
    int64_t item;
} barn_weight_term;

struct barn_kept_totals {
    bool (*keeps)(const void *context, const char *variation);
    const void *context;
    GArray *terms; /* barn_weight_term: the compiler lists the nominal one, and those that differ from it */
};

/* For the compiler. The first two do nothing in any other plan. */
struct compiler;
struct value;
bool kept_totals_skip_weight(struct compiler *c, const struct value *factor);
void kept_totals_note_choice(struct compiler *c, const struct value *choice);
/* After the one pass over the text. */
void kept_totals_finish(struct compiler *c);

#endif
