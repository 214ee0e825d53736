/* neighbors.c - sorts atoms into cells, and lists for each the sites within the cut-off and skin. */
#include "internal.h"

/* Sites in a cell and those around it: several hundred in a solid. The work grows as the square of this. */
enum { MAX_CANDIDATES = 1 << 15 };

static size_t cell_count(void) {
    const int *n = md.domain.cells;
    return (size_t)(n[0] + 2) * (n[1] + 2) * (n[2] + 2);
}

/* Each index runs from -1 to the number of cells. */
static size_t cell_index(int i, int j, int k) {
    const int *n = md.domain.cells;
    return i + 1 + (size_t)(n[0] + 2) * (j + 1 + (size_t)(n[1] + 2) * (k + 1));
}

/* `border` is 1 for a ghost, which may fall in the outer layer. */
static uint32_t cell_of(double x, double y, double z, int border) {
    double position[3] = {x, y, z}, inverse = 1 / md.grid.size;
    int at[3];
    for (int axis = 0; axis < 3; axis++) {
        double c = (position[axis] - md.grid.origin[axis]) * inverse;
        int last = md.domain.cells[axis] - 1 + border;
        if (c < 0)
            at[axis] = -border;
        else if (c >= last)
            at[axis] = last;
        else
            at[axis] = (int)c;
    }
    return cell_index(at[0], at[1], at[2]);
}

/* Along a free axis the grid follows the atoms, but no further than a box's length: vapour must not stretch it. */
static void extent(int axis, double *low, double *high) {
    const md_domain_info *d = &md.domain;
    *low = d->low[axis], *high = d->high[axis];
    if (d->periodic[axis] || !md.atoms.count) return;
    const double *x = md_column(&md.atoms, axis);
    double least = x[0], most = x[0];
    for (size_t i = 1; i < md.atoms.count; i++) least = x[i] < least ? x[i] : least, most = x[i] > most ? x[i] : most;
    *low = fmax(least, -d->box[axis]);
    *high = fmin(most, 2 * d->box[axis]);
}

static void place_grid(void) {
    double high[3], n[3];
    for (int axis = 0; axis < 3; axis++) extent(axis, &md.grid.origin[axis], &high[axis]);
    md.grid.size = md_reach();
    for (;;) {
        for (int axis = 0; axis < 3; axis++)
            n[axis] = fmax(1, ceil((high[axis] - md.grid.origin[axis]) / md.grid.size));
        if (n[0] * n[1] * n[2] <= 2.0 * md.atoms.count + 4096) break;
        md.grid.size *= 1.25; /* a thin gas would have more empty cells than atoms */
    }
    for (int axis = 0; axis < 3; axis++) md.domain.cells[axis] = (int)n[axis];
}

/* A counting sort. Fills in where each cell starts, and which item comes at each place. */
static void order_by_cell(const uint32_t *cell, size_t count, md_buffer *starts, uint32_t *order) {
    size_t cells = cell_count();
    uint32_t *start = md_reserve(starts, cells + 2, sizeof *start);
    memset(start, 0, (cells + 2) * sizeof *start);
    for (size_t i = 0; i < count; i++) start[cell[i] + 2]++;
    for (size_t c = 2; c < cells + 2; c++) start[c] += start[c - 1];
    for (size_t i = 0; i < count; i++) order[start[cell[i] + 1]++] = i;
}

void md_sort_atoms(void) {
    static md_buffer indices;
    const md_atoms *a = &md.atoms;
    place_grid();
    uint32_t *cell = md_reserve(&indices, a->count, 2 * sizeof *cell), *order = cell + a->count;
    for (size_t i = 0; i < a->count; i++) cell[i] = cell_of(a->x[i], a->y[i], a->z[i], 0);
    order_by_cell(cell, a->count, &md.grid.atom_start, order);
    for (int c = 0; c < MD_KEPT_COLUMNS && a->count; c++) {
        double *column = md_column(a, c), *sorted = a->fx; /* forces are computed afresh after a sort */
        for (size_t i = 0; i < a->count; i++) memcpy(&sorted[i], &column[order[i]], sizeof(double));
        memcpy(column, sorted, a->count * sizeof(double));
    }
}

/* The ghosts, sorted by cell. */
static md_buffer ghost_start, ghost_order;

static void sort_ghosts(void) {
    size_t count = md.domain.ghosts;
    const md_vector *ghosts = (md_vector *)md.sites.data + md.atoms.count;
    uint32_t *order = md_reserve(&ghost_order, count, 2 * sizeof *order), *cell = order + count;
    for (size_t i = 0; i < count; i++) cell[i] = cell_of(ghosts[i][0], ghosts[i][1], ghosts[i][2], 1);
    order_by_cell(cell, count, &ghost_start, order);
}

/* What the atoms of one cell are tested against, side by side so that the test vectorises. */
static struct {
    size_t count;
    double x[MAX_CANDIDATES + 8], y[MAX_CANDIDATES + 8], z[MAX_CANDIDATES + 8];
    uint32_t site[MAX_CANDIDATES + 16], near[MAX_CANDIDATES];
} candidates;

static bool add_atoms(size_t first_cell, size_t last_cell) {
    const uint32_t *start = md.grid.atom_start.data;
    size_t first = start[first_cell], count = start[last_cell + 1] - first, at = candidates.count;
    if (at + count > MAX_CANDIDATES) return false;
    memcpy(candidates.x + at, md.atoms.x + first, count * sizeof(double));
    memcpy(candidates.y + at, md.atoms.y + first, count * sizeof(double));
    memcpy(candidates.z + at, md.atoms.z + first, count * sizeof(double));
    for (size_t i = 0; i < count; i++) candidates.site[at + i] = first + i;
    candidates.count += count;
    return true;
}

static bool add_ghosts(size_t first_cell, size_t last_cell) {
    const uint32_t *start = ghost_start.data, *order = ghost_order.data;
    const md_vector *sites = md.sites.data;
    if (candidates.count + start[last_cell + 1] - start[first_cell] > MAX_CANDIDATES) return false;
    for (size_t g = start[first_cell]; g < start[last_cell + 1]; g++) {
        size_t site = md.atoms.count + order[g], at = candidates.count++;
        candidates.x[at] = sites[site][0], candidates.y[at] = sites[site][1], candidates.z[at] = sites[site][2];
        candidates.site[at] = site;
    }
    return true;
}

/* The cell's own atoms first, then those of the 13 cells that follow it, then the ghosts of all 27. */
static bool collect_candidates(int i, int j, int k) {
    candidates.count = 0;
    bool ok = add_atoms(cell_index(i, j, k), cell_index(i + 1, j, k));
    for (int dk = -1; dk <= 1; dk++)
        for (int dj = -1; dj <= 1; dj++) {
            size_t row = cell_index(i - 1, j + dj, k + dk);
            if (dk > 0 || (dk == 0 && dj > 0)) ok = ok && add_atoms(row, row + 2);
            ok = ok && add_ghosts(row, row + 2);
        }
    return ok;
}

/* Lists the later candidates that are near candidate `own`, and returns how many entries that took. */
static size_t list_neighbors(size_t own, uint32_t *restrict list) {
    double x = candidates.x[own], y = candidates.y[own], z = candidates.z[own], limit = md_reach() * md_reach();
    size_t count = 0, end = candidates.count;
    for (size_t c = own + 1; c < end; c++) {
        double dx = candidates.x[c] - x, dy = candidates.y[c] - y, dz = candidates.z[c] - z;
        candidates.near[c] = dx * dx + dy * dy + dz * dz < limit;
    }
#pragma GCC unroll 8
    for (size_t c = own + 1; c < end; c++) {
        list[count] = candidates.site[c];
        count += candidates.near[c];
    }
    for (int lane = 0; lane < MD_LANES; lane++) list[count + lane] = md.atoms.count + md.domain.ghosts;
    return (count + MD_LANES - 1) / MD_LANES * MD_LANES;
}

static bool list_cell(int i, int j, int k) {
    const uint32_t *start = (uint32_t *)md.grid.atom_start.data + cell_index(i, j, k);
    size_t *list_start = md.list_start.data;
    if (start[0] == start[1]) return true;
    if (!collect_candidates(i, j, k))
        return md_fail("more than %d atoms crowd around (%g, %g, %g); the density or the cut-off is too high",
                       MAX_CANDIDATES, md.atoms.x[*start], md.atoms.y[*start], md.atoms.z[*start]);
    for (size_t atom = start[0]; atom < start[1]; atom++) {
        uint32_t *lists = md_reserve(&md.lists, list_start[atom] + candidates.count + MD_LANES, sizeof *lists);
        list_start[atom + 1] = list_start[atom] + list_neighbors(atom - start[0], lists + list_start[atom]);
    }
    return true;
}

bool md_build_lists(void) {
    const int *n = md.domain.cells;
    sort_ghosts();
    size_t *list_start = md_reserve(&md.list_start, md.atoms.count + 1, sizeof *list_start);
    list_start[0] = 0;
    for (int k = 0; k < n[2]; k++)
        for (int j = 0; j < n[1]; j++)
            for (int i = 0; i < n[0]; i++)
                if (!list_cell(i, j, k)) return false;
    md.domain.pairs = list_start[md.atoms.count];
    md.domain.rebuilds++;
    return true;
}

md_ok md_find_cell(int i, int j, int k, md_cell_info *cell) {
    const int *n = md.domain.cells, at[3] = {i, j, k};
    if (!md_check_box()) return false;
    if (!md.current) return md_fail("the atoms are not in cells yet; take no steps with timesteps(0) to sort them");
    for (int axis = 0; axis < 3; axis++) {
        if (at[axis] < 0 || at[axis] >= n[axis])
            return md_fail("there is no cell (%d, %d, %d) in a grid of %d x %d x %d", i, j, k, n[0], n[1], n[2]);
        cell->low[axis] = md.grid.origin[axis] + at[axis] * md.grid.size;
        cell->high[axis] = cell->low[axis] + md.grid.size;
    }
    const uint32_t *start = (uint32_t *)md.grid.atom_start.data + cell_index(i, j, k);
    cell->first = start[0];
    cell->count = start[1] - start[0];
    return true;
}
