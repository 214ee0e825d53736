/* forest.h - boosted trees, laid out to run over a block of rows. They compare and add in float, as XGBoost does. */
#ifndef BARN_FUNCTIONS_PREDICTOR_FOREST_H
#define BARN_FUNCTIONS_PREDICTOR_FOREST_H

#include "functions/predictor/predictor.h"

enum { FOREST_BLOCK = 256 };

/* A row goes to `left` if its value is below the threshold, and else to the node after that. So NaN goes right; a node
 * that sends it left reads a second copy of the feature, with -inf for NaN. A leaf leads to itself in the same way. */
typedef struct {
    float threshold; /* NaN in a leaf */
    uint32_t column; /* where its copy of the feature starts in a block: see forest_column */
    uint32_t left;
    float value; /* of a leaf */
} forest_node;

static inline uint32_t forest_column(size_t feature, bool missing_goes_left) {
    return (uint32_t)((2 * feature + missing_goes_left) * FOREST_BLOCK);
}

typedef struct {
    const forest_node *nodes; /* the root is the first */
    size_t result;            /* that it adds to */
} forest_tree;

typedef struct {
    barn_predictor base;
    forest_tree *trees;
    size_t tree_count;
    float *starts; /* of each result */
} forest;

bool barn_forest_run(const barn_predictor *self, size_t rows, const barn_argument *in, double *out, barn_error *err);

#endif
