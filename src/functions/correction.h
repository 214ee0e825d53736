/* correction.h - a correctionlib correction (schema 2) in memory.
 *
 * It is a stack of trees: one, or several for a compound correction. A row goes down through binnings and categories
 * until it meets a number or a computation. Nodes refer to the inputs of the whole stack by position. */
#ifndef BARN_FUNCTIONS_CORRECTION_H
#define BARN_FUNCTIONS_CORRECTION_H

#include "functions/formula.h"
#include "functions/loaders.h"
#include "functions/network.h"
#include <pthread.h>

enum { CORRECTION_MAX_INPUTS = BARN_MAX_SPLIT_ARGUMENTS };

typedef enum {
    NODE_BINNING,
    NODE_CATEGORY,
    NODE_NUMBER,
    NODE_FORMULA,
    NODE_TRANSFORM,
    NODE_RANDOM,
    NODE_NETWORK,
    /* Errors, which only programs have. */
    NODE_OUTSIDE, /* of an axis */
    NODE_NO_KEY,  /* in a category */
} correction_node_kind;

typedef struct {
    correction_node_kind kind;
    const void *detail; /* the struct below that goes with the kind; equal formulas share one */
    union {
        double number;
        const double *parameters; /* of a formula */
    };
} correction_node;

/* Positions among the inputs. */
typedef struct {
    size_t *at, count;
} correction_inputs;

typedef struct {
    size_t input, bins;
    double low, high;
    const double *edges;
    bool equal_bins;
} correction_axis;

typedef enum { FLOW_CLAMP, FLOW_ERROR, FLOW_WRAP, FLOW_NODE } correction_flow;

typedef struct {
    correction_axis *axes;
    size_t axis_count;
    correction_node *content; /* the last axis varies fastest */
    correction_flow flow;
    correction_node outside; /* for FLOW_NODE */
} correction_binning;

typedef struct {
    int64_t number; /* the key of an integer input, or the size of the text */
    const char *text;
    correction_node value;
} correction_item;

typedef struct {
    size_t input;
    correction_item *items; /* in the order of correction_item_compare */
    size_t count;
    correction_node *fallback; /* or NULL */
} correction_category;

typedef struct {
    barn_formula code;
    correction_inputs variables;
    const void *alike; /* the first formula that differs from it in nothing but numbers */
} correction_formula;

typedef struct {
    size_t input;
    correction_node rule, content;
} correction_transform;

typedef enum { RANDOM_FLAT, RANDOM_STANDARD_LIBRARY_NORMAL, RANDOM_NORMAL } correction_distribution;

typedef struct {
    correction_inputs seeds;
    const struct kernels *kernels;
    const barn_type *types; /* of all inputs */
    correction_distribution distribution;
} correction_random;

typedef struct {
    barn_network network;
    correction_inputs inputs;
    correction_node finalizer; /* a formula whose variables are positions among the network's outputs */
} correction_network;

typedef enum { UPDATE_ADD, UPDATE_MULTIPLY, UPDATE_DIVIDE, UPDATE_LAST } correction_update;

typedef struct {
    const char *names[CORRECTION_MAX_INPUTS];
    barn_type types[CORRECTION_MAX_INPUTS];
    size_t input_count;
    correction_node *stack;
    size_t stack_size;
    correction_inputs updated; /* by each tree's result, for the trees after it */
    correction_update input_op, output_op;
    size_t most_steps, most_variables, widest_network; /* these size the scratch memory */
    uint64_t choosers;                                 /* a bit for each input of a binning or a category */
    barn_arena arena;
    pthread_mutex_t lock;
    GHashTable *stacks; /* correction_stack by the known arguments, under the lock */
    size_t kept_cells;  /* of all those */
} correction;

static inline int correction_item_compare(const void *lhs, const void *rhs) {
    const correction_item *a = lhs, *b = rhs;
    if (a->number != b->number) return a->number < b->number ? -1 : 1;
    return a->text ? memcmp(a->text, b->text, (size_t)a->number) : 0;
}

static inline double correction_number(barn_type type, const void *values, size_t row) {
    return type == BARN_F64 ? ((const double *)values)[row] : (double)((const int64_t *)values)[row];
}

/* The bin at a share of the range of equal bins, or the nearest one; the last for NaN. */
static inline size_t correction_equal_bin(const correction_axis *axis, double share) {
    if (share < 0) return 0;
    return share < 1 ? MIN((size_t)(share * (double)axis->bins), axis->bins - 1) : axis->bins - 1;
}

/* Finds the inputs that a JSON array names, or whose "name" its objects give. `type` is the narrowest that will do:
 * BARN_F64 takes only reals, BARN_I64 any number, and BARN_STRING anything. */
bool correction_find_inputs(correction *c, document *names, barn_type type, correction_inputs *out, barn_error *err);
/* Reads a tree. `formulas` is the correction's "generic_formulas", or NULL. */
bool correction_read_tree(correction *c, document *data, document *formulas, correction_node *out, barn_error *err);

/* See barn_split_at_search. */
const barn_split_function *correction_split(correction *c, const barn_argument *arguments);
/* The `call` of a barn_function whose `self` is a correction. */
bool correction_call(void *self, size_t rows, const barn_argument *arguments, size_t count, void *out,
                     size_t *failed_row, barn_error *err);

#endif
