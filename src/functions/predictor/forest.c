/* forest.c - see forest.h.
 *
 * A path down a tree is a chain of loads whose branches nobody can predict. So all rows of a block take a few steps
 * together, without branches, and the CPU overlaps their loads. Those that have not reached a leaf go on. */
#include "functions/predictor/forest.h"
#include <math.h>

static inline uint32_t descend(const forest_node *nodes, uint32_t at, const float *row) {
    return nodes[at].left + !(row[nodes[at].column] < nodes[at].threshold);
}

static bool is_leaf(const forest_node *nodes, uint32_t at) { return nodes[at].left + 1 == at; }

static void add_tree(const forest_node *nodes, size_t rows, const float *features, float *restrict sums) {
    uint32_t reached[FOREST_BLOCK];
    uint16_t going[FOREST_BLOCK];
    const float *first = features + nodes->column;
    for (size_t i = 0; i < rows; i++) {
        reached[i] = nodes->left + !(first[i] < nodes->threshold);
        going[i] = (uint16_t)i;
    }
    for (size_t count = rows, kept = 0; count > 0; count = kept, kept = 0) {
        for (size_t k = 0; k < count; k++) {
            uint16_t row = going[k];
            reached[row] = descend(nodes, descend(nodes, reached[row], features + row), features + row);
        }
        /* Apart from the loop above, whose loads would otherwise wait for the addresses of these stores. */
        for (size_t k = 0; k < count; k++) {
            uint16_t row = going[k];
            going[kept] = row;
            kept += !is_leaf(nodes, reached[row]);
        }
    }
    for (size_t i = 0; i < rows; i++) sums[i] += nodes[reached[i]].value;
}

static BARN_VECTORISED void run_block(const forest *model, size_t rows, const float *features, float *sums) {
    for (size_t k = 0; k < model->base.results; k++)
        for (size_t i = 0; i < rows; i++) sums[k * FOREST_BLOCK + i] = model->starts[k];
    for (const forest_tree *tree = model->trees; tree < model->trees + model->tree_count; tree++) {
        float *own = sums + tree->result * FOREST_BLOCK, only = tree->nodes->value;
        if (is_leaf(tree->nodes, 0))
            for (size_t i = 0; i < rows; i++) own[i] += only;
        else
            add_tree(tree->nodes, rows, features, own);
    }
}

static BARN_VECTORISED void copy_feature(size_t rows, const double *values, float *restrict plain,
                                         float *restrict lowered) {
    for (size_t i = 0; i < rows; i++) {
        plain[i] = (float)values[i];
        lowered[i] = isnan(plain[i]) ? -INFINITY : plain[i];
    }
}

bool barn_forest_run(const barn_predictor *self, size_t rows, const barn_argument *in, double *out, barn_error *err) {
    g_auto(barn_buffer) memory = {0};
    if (!barn_buffer_resize(&memory, 2 * self->width + self->results, FOREST_BLOCK * sizeof(float), err)) return false;
    float *features = memory.data, *sums = features + forest_column(self->width, false);
    for (size_t first = 0; first < rows; first += FOREST_BLOCK) {
        size_t count = MIN(rows - first, FOREST_BLOCK);
        for (size_t k = 0; k < self->width; k++)
            copy_feature(count, (const double *)in[k].values + first, features + forest_column(k, false),
                         features + forest_column(k, true));
        run_block((const forest *)self, count, features, sums);
        for (size_t k = 0; k < self->results; k++)
            for (size_t i = 0; i < count; i++) out[k * rows + first + i] = sums[k * FOREST_BLOCK + i];
    }
    return true;
}
