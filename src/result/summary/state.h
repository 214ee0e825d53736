/* state.h - what a summary is made of. */
#ifndef BARN_RESULT_SUMMARY_STATE_H
#define BARN_RESULT_SUMMARY_STATE_H

#include "base/buffer.h"
#include "result/summary/products.h"
#include "result/summary/summary.h"
#include "result/sums/exact.h"

typedef struct {
    barn_group base;
    size_t cells; /* of Γ's lower triangle, row by row; or of its first row */
    bool sums_only;
    /* Layers of `cells` doubles. What rounding takes from a cell of one layer is added to the next, so that the exact
     * total is the sum down the layers. Three or four serve ordinary data. */
    barn_buffer layers;

    /* The current partition. */
    uint64_t open_rows, open_negative;
    products open;
    barn_buffer open_memory;
} summary_group;

struct barn_summary {
    char **features;
    size_t count;
    bool sums_only;
    uint64_t left_out, open_left_out;
    GHashTable *groups; /* of summary_group, by key */
    GPtrArray *touched; /* the groups that have rows in the current partition */
    add_products *kernel;
};

static inline size_t summary_cell(size_t i, size_t j) { return MAX(i, j) * (MAX(i, j) + 1) / 2 + MIN(i, j); }

/* The group of that key, made if it is new. */
summary_group *barn_summary_group(barn_summary *summary, barn_group_key key, barn_error *err);
/* Adds to a cell with no rounding. Fails if the sum is no longer finite. */
bool barn_group_add(summary_group *group, size_t cell, double value, barn_error *err);
void barn_group_total(const summary_group *group, size_t cell, barn_exact *total);
/* Takes the nearest double out of an exact sum, and leaves the rest. */
double barn_exact_take_double(barn_exact *sum);

#endif
