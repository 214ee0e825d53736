/* cells.h - the exact sums of weights and of squared weights of many cells, in little memory.
 *
 * A cell's sum is the total of four parts, and each part's array is allocated when it is first needed:
 *   its count   8 bytes, for fills of weight 1
 *   its window  16 bytes a sum (see exact.h), at one position for all cells, which the first weights choose
 *   its limbs   16 bytes a sum (see limbs.h), where a small histogram's latest weights wait for the window
 *   its spills  a chain of further windows, for weights far from the rest
 * A large histogram has these only for the stretches of cells that are filled: see slots.h.
 * How a sum is split depends on the order of fills; its value does not. A square is rounded before it is added. */
#ifndef BARN_RESULT_SUMS_CELLS_H
#define BARN_RESULT_SUMS_CELLS_H

#include "base/buffer.h"
#include "result/sums/limbs.h"

/* Each cell has two sums. Sum number 2 * place + kind is a "slot". */
enum { BARN_WEIGHTS, BARN_SQUARES, BARN_SUM_KINDS };

/* Zeroed but for `count`, it is empty. */
typedef struct {
    size_t count;
    uint64_t *counts;     /* by place */
    barn_int128 *windows; /* by slot */
    int positions[BARN_SUM_KINDS];
    barn_limbs *limbs; /* by slot */
    size_t limb_terms; /* fills since they were last moved to the windows */
    uint32_t *chains;  /* by slot: 1 + the index of its first spill, or 0 */
    barn_buffer spills;
    uint32_t *tiles;   /* the first place of each tile; NULL if a cell's place is its number */
    size_t used, room; /* places, where there are tiles */
    bool is_dense;     /* it has given up its tiles */
} barn_cells;

void barn_cells_clear(barn_cells *cells);

/* `weights` NULL: all are 1. */
bool barn_cells_fill(barn_cells *cells, size_t n, const int64_t *indices, const double *weights, barn_error *err);

/* One histogram's share of a block of entries. */
typedef struct {
    barn_cells *sums;
    const int64_t *cells;  /* of each entry of the block */
    const uint16_t *lanes; /* the entries that it takes, ascending */
    size_t count;
} barn_fill;
/* Fills from one block of at most BARN_LIMB_BLOCK finite weights, which are split only once, into `room`. */
bool barn_cells_fill_many(const barn_fill *fills, size_t count, size_t n, const double *weights, barn_split *room,
                          barn_error *err);
/* Adds one number to each sum of every cell. */
bool barn_cells_add_arrays(barn_cells *cells, const double *values, const double *variances, barn_error *err);
/* Adds words of barn_exact_print, one a cell for each kind of sum. `largest` is about the largest of them. */
bool barn_cells_add_text(barn_cells *cells, const char *const texts[BARN_SUM_KINDS],
                         const double largest[BARN_SUM_KINDS], barn_error *err);
bool barn_cells_merge(barn_cells *into, const barn_cells *from, barn_error *err);
/* The same for one cell. */
bool barn_cell_merge(barn_cells *into, size_t ours, const barn_cells *from, size_t theirs, barn_error *err);
/* If true, both sums are 0. */
bool barn_cell_is_empty(const barn_cells *cells, size_t cell);

double barn_cell_round(const barn_cells *cells, size_t cell, int kind);
/* Writes the nearest double of each cell's sum of one kind. Returns whether all of them are exact. */
bool barn_cells_round(const barn_cells *cells, int kind, double *out);
/* Appends one sum as a word of barn_exact_print. */
void barn_cell_print(const barn_cells *cells, size_t cell, int kind, GString *out);

/* The largest finite magnitude, or 0. */
double barn_largest_magnitude(size_t n, const double *values);

#endif
