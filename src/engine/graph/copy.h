/* copy.h - describes a part of the graph again, with changes. Variations and the plan's rewrites are all made so.
 *
 * A copy goes through the same functions that made the original, so constants fold, equal nodes are one, and a node
 * that nothing has changed is its own copy. A scope is copied by copying its owner. */
#ifndef BARN_ENGINE_GRAPH_COPY_H
#define BARN_ENGINE_GRAPH_COPY_H

#include "engine/graph/graph.h"

/* Embed it first in a struct of what the hooks need. A hook may be NULL, and gives NULL to leave a node to the next. */
typedef struct copier copier;
struct copier {
    graph *g;
    /* What stands for the node, without a look at what it needs. */
    node *(*settled)(copier *c, node *n);
    /* Another node to copy in its place. */
    node *(*instead)(copier *c, node *n);
    /* The copy, given those of its arguments. The graph stands in the copy of the scope that the node runs in, or for
     * an owner in that of the parent. */
    node *(*make)(copier *c, node *n, node **arguments);
    scope *root; /* what the root becomes; NULL for itself */
    /* Its own. */
    GHashTable *copies;
    GPtrArray *stack, *open_rounds;
};

void copier_clear(copier *c);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(copier, copier_clear)

/* The copy of an effect is not yet among the graph's effects. */
node *copy_node(copier *c, node *n);
scope *copy_scope(copier *c, scope *s);

/* Makes every effect use, for each node that is a key of the table, its value. */
void graph_replace(graph *g, GHashTable *replacements);

/* Lists what a node needs as it was described, which is without the gathers between scopes: its arguments, the owner of
 * its scope and, for rounds, how they go on. Only these last may have been made after it. */
void list_needs(const node *n, GPtrArray *needs);
/* The roots and all that they so need within `region`, in the order in which they were made. */
GPtrArray *described_nodes(graph *g, const GPtrArray *roots, const scope *region);

#endif
