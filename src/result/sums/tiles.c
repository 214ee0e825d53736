/* tiles.c - makes the memory of a large histogram follow the cells that are filled. See slots.h. */
#include "result/sums/slots.h"

enum { FIRST_ROOM = 8 * BARN_TILE_CELLS, ARRAYS = 3 };

static bool out_of_memory(const barn_cells *cells, barn_error *err) {
    return barn_fail(err, BARN_ERROR_LIMIT, "out of memory: cannot hold a histogram of %zu cells", cells->count);
}

static void spread_tiles(const barn_cells *cells, char *to, const char *from, size_t size) {
    for (size_t cell = 0; cell < cells->count; cell += BARN_TILE_CELLS) {
        size_t place = barn_cell_place(cells, cell);
        if (place) memcpy(to + cell * size, from + place * size, MIN(cells->count - cell, BARN_TILE_CELLS) * size);
    }
}

/* Moves to arrays of so many places. With one for every cell, the table is given up. A failure changes nothing. */
static bool move_arrays(barn_cells *cells, size_t room, barn_error *err) {
    const size_t sizes[ARRAYS] = {sizeof *cells->counts, BARN_SUM_KINDS * sizeof *cells->windows,
                                  BARN_SUM_KINDS * sizeof *cells->chains};
    void *old[ARRAYS] = {cells->counts, cells->windows, cells->chains}, *fresh[ARRAYS] = {0};
    bool ok = true, is_dense = room == cells->count;
    for (size_t i = 0; ok && i < ARRAYS; i++) {
        if (!old[i]) continue;
        ok = (fresh[i] = g_try_malloc0_n(room, sizes[i])) != NULL;
        if (ok && is_dense) spread_tiles(cells, fresh[i], old[i], sizes[i]);
        if (ok && !is_dense) memcpy(fresh[i], old[i], cells->used * sizes[i]);
    }
    for (size_t i = 0; i < ARRAYS; i++) g_free(ok ? old[i] : fresh[i]);
    if (!ok) return out_of_memory(cells, err);
    cells->counts = fresh[0], cells->windows = fresh[1], cells->chains = fresh[2];
    cells->room = room;
    cells->is_dense = is_dense;
    if (is_dense) g_clear_pointer(&cells->tiles, g_free);
    return true;
}

bool barn_cells_need_tiles(barn_cells *cells, barn_error *err) {
    if (cells->tiles) return true;
    cells->used = BARN_TILE_CELLS;
    cells->room = FIRST_ROOM;
    cells->tiles = g_try_new0(uint32_t, cells->count / BARN_TILE_CELLS + 1);
    return cells->tiles || out_of_memory(cells, err);
}

bool barn_cells_add_tile(barn_cells *cells, size_t cell, barn_error *err) {
    if (!barn_cells_need_tiles(cells, err)) return false;
    if (cells->used == cells->room) {
        /* Beyond a half, the table saves too little to pay for the time that it takes. */
        size_t room = cells->room / BARN_TILE_CELLS * 3 / 2 * BARN_TILE_CELLS;
        if (room > cells->count / 2) return move_arrays(cells, cells->count, err);
        if (!move_arrays(cells, room, err)) return false;
    }
    cells->tiles[cell / BARN_TILE_CELLS] = (uint32_t)cells->used;
    cells->used += BARN_TILE_CELLS;
    return true;
}
