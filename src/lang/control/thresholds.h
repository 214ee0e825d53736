/* thresholds.h - the comparisons of a graph, as thresholds on quantities, and how a variation moves them.
 *
 * A quantity is named by a hash of the columns and operations that give its value. Which object it is of does not
 * count, and constant factors and terms go into the threshold: `1.1 * jets[0].pt > 33` is a threshold of Jet_pt at 30.
 * Skims store these hashes, so they must not depend on the build, the schema or the rest of the text. */
#ifndef BARN_LANG_CONTROL_THRESHOLDS_H
#define BARN_LANG_CONTROL_THRESHOLDS_H

#include "lang/compiler.h"

/* A node's value is scale * quantity + shift. */
typedef struct {
    uint64_t quantity; /* 0 for a constant */
    double scale, shift;
    bool reads; /* the value of some column goes into it, and not only counts and positions */
} linear_form;

/* A comparison, or the axis of a histogram, which has a threshold at any place in its range. */
typedef struct {
    const node *node;
    linear_form compared;
    double with;                /* for a comparison, the number on the other side */
    const barn_axis_spec *axis; /* or NULL */
} threshold;

/* The value of the quantity at which a threshold's form has the value `number`. */
static inline double threshold_place(const threshold *t, double number) {
    return (number - t->compared.shift) / t->compared.scale;
}

typedef struct {
    threshold from, to;
} threshold_move;

typedef struct threshold_finder threshold_finder;

/* For the graph as it is now. */
threshold_finder *threshold_finder_new(compiler *c);
void threshold_finder_free(threshold_finder *finder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(threshold_finder, threshold_finder_free)

/* Of threshold: those that the nodes `roots` depend on. */
GArray *thresholds_under(threshold_finder *finder, const GPtrArray *roots);
/* Of threshold_move: each varied threshold that is no nominal one, with those that stand at its place in the text. */
GArray *thresholds_moved(const GArray *nominal, const GArray *varied);

#endif
