/* correction_program.h - a correction's tree, laid out to run over many rows at a time.
 *
 * Whatever known arguments decide is left out. The binnings and categories that remain are sorted into levels, each of
 * which all rows pass together, and every leaf is a cell. Cells that compute alike, such as formulas that differ only
 * in their numbers, are a group with a table of those numbers. */
#ifndef BARN_FUNCTIONS_CORRECTION_PROGRAM_H
#define BARN_FUNCTIONS_CORRECTION_PROGRAM_H

#include "functions/correction.h"

/* Where a row is: a level's number in the upper half, and a place in that level. Level 0 holds the cells. */
typedef uint64_t correction_place;

typedef enum { LEVEL_LADDERS, LEVEL_WRAPPED, LEVEL_KEYS } correction_level_kind;

typedef struct {
    correction_level_kind kind;
    uint32_t number;
    size_t depth, input;
    size_t width;    /* of each ladder */
    GArray *ladders; /* double */
    /* correction_place. Without ladders, a node's first place holds its position in `nodes`, and its choices follow. */
    GArray *next;
    GPtrArray *nodes; /* correction_axis or correction_category */
} correction_level;

typedef struct correction_program correction_program;

typedef struct {
    correction_node_kind kind;
    const void *detail;                /* of its first leaf */
    const correction_formula *formula; /* or NULL */
    size_t cell_count, coefficient_count;
    double *common; /* the coefficients of its first cell */
    /* The table has a row for each cell, and a column for each coefficient that differs among them. */
    GArray *table;
    size_t *columns, column_count;
    correction_program *rule, *content; /* of a transform */
} correction_group;

typedef struct {
    uint32_t group, row;
} correction_cell;

struct correction_program {
    correction_place start;
    GPtrArray *levels, *groups; /* levels are in the order in which rows pass them */
    GArray *cells;
    /* Mostly one group has nearly all cells. Then its table has a row for every cell, and rows of it need no `cells`.
     */
    const correction_group *main_group; /* or NULL */
    uint8_t *in_other_group;            /* for each cell */
    uint64_t searched, used;            /* inputs, a bit for each: of the levels, and of the groups */
};

/* All the trees of a correction, for some known arguments. */
typedef struct {
    const correction *c;
    GPtrArray *programs;
    barn_split_function split;
} correction_stack;

void correction_stack_free(void *stack);

/* The `call` of each half, whose `self` is a correction_stack. */
bool correction_search(void *self, size_t rows, const barn_argument *arguments, size_t count, void *out,
                       size_t *failed_row, barn_error *err);
bool correction_compute(void *self, size_t rows, const barn_argument *arguments, size_t count, void *out,
                        size_t *failed_row, barn_error *err);

/* The bin of an axis that wraps. */
size_t correction_wrapped_bin(const correction_axis *axis, double x);
/* The position of the item for a row of the category's input, or the count of items. */
size_t correction_find_item(const correction_category *category, barn_type type, const void *values, size_t row);

#endif
