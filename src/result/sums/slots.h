/* slots.h - the storage of cells, for the files of this directory.
 *
 * The arrays of barn_cells are indexed by place. A cell's place is its number, except in a large histogram of which
 * little is filled. That one has a table of its tiles, which are runs of BARN_TILE_CELLS cells, and keeps only the
 * tiles that were written to, in the order in which they came. The others all share the first, which stays empty. */
#ifndef BARN_RESULT_SUMS_SLOTS_H
#define BARN_RESULT_SUMS_SLOTS_H

#include "result/sums/cells.h"

enum { BARN_TILE_CELLS = 8, BARN_SMALL_CELLS = 1024 };

/* Where to read a cell. */
static inline size_t barn_cell_place(const barn_cells *cells, size_t cell) {
    return cells->tiles ? cells->tiles[cell / BARN_TILE_CELLS] + cell % BARN_TILE_CELLS : cell;
}

/* The number of places that the arrays have. */
static inline size_t barn_cells_room(const barn_cells *cells) { return cells->tiles ? cells->room : cells->count; }

/* Whether cells must be claimed before they are written to. */
static inline bool barn_cells_are_sparse(const barn_cells *cells) {
    return cells->count > BARN_SMALL_CELLS && !cells->is_dense;
}

bool barn_cells_need_tiles(barn_cells *cells, barn_error *err);
/* Gives a cell's tile places of its own. It may move the arrays, and may give up the table. */
bool barn_cells_add_tile(barn_cells *cells, size_t cell, barn_error *err);

/* Finds where to write a cell, which holds until the next claim. */
static inline bool barn_cell_claim(barn_cells *cells, size_t cell, size_t *place, barn_error *err) {
    bool is_new = cells->tiles ? !cells->tiles[cell / BARN_TILE_CELLS] : barn_cells_are_sparse(cells);
    if (is_new && !barn_cells_add_tile(cells, cell, err)) return false;
    *place = barn_cell_place(cells, cell);
    return true;
}

bool barn_cells_need_counts(barn_cells *cells, barn_error *err);
/* The positions count only if there are no windows yet. */
bool barn_cells_need_windows(barn_cells *cells, int weights_position, int squares_position, barn_error *err);

/* Adds value * 2^(position - 1074). There must be windows. */
bool barn_slot_add(barn_cells *cells, size_t slot, barn_int128 value, int position, barn_error *err);
bool barn_slot_add_infinities(barn_cells *cells, size_t slot, uint32_t bits, barn_error *err);
/* The whole of a slot's sum. */
void barn_slot_gather(const barn_cells *cells, size_t slot, barn_exact *sum);

/* The whole of a slot's weighted fills as one window. False if they need more. */
static inline bool barn_slot_window(const barn_cells *cells, size_t slot, barn_int128 *window) {
    *window = cells->windows ? cells->windows[slot] : 0;
    if (cells->limbs && __builtin_add_overflow(*window, barn_limbs_join(cells->limbs[slot]), window)) return false;
    return !cells->chains || !cells->chains[slot];
}

#endif
