/* recurrence.h - finds the reductions that a loop's carried values are, so that all its items can run at once.
 *
 * The body has been described once for all items, with a STATE node standing for each carried value. A state is solved
 * if the body only adds to it or multiplies it, sets a flag, keeps the last or the best of something, or derives it
 * from such sums. The reduction takes the items in the same order as the loop, and so gives the same bits. */
#ifndef BARN_ENGINE_GRAPH_RECURRENCE_H
#define BARN_ENGINE_GRAPH_RECURRENCE_H

#include "engine/graph/graph.h"

typedef struct {
    graph *g;
    scope *base, *items; /* with a lane for each list, and for each item */
    size_t count;
    node **states, **nexts; /* a state's argument is its first value */
    GHashTable *dependence; /* its own */
} recurrence;

void recurrence_clear(recurrence *r);
/* Whether a node of the body needs what earlier items left. */
bool needs_states(recurrence *r, node *n);
/* Gives each state's value after the last item, in `base`; NULL where only running item by item can tell. */
void recurrence_solve(recurrence *r, node **finals);

#endif
