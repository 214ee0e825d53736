/* cells.c - see cells.h. */
#include "result/sums/slots.h"
#include <math.h>

/* A window at position band * BAND_BITS; or, with INFINITE_BAND, the `infinities` of exact.h. */
typedef struct {
    barn_int128 sum;
    int band;
    uint32_t next; /* as in `chains` */
} spill;

enum { BAND_BITS = 32, INFINITE_BAND = -1 };

void barn_cells_clear(barn_cells *cells) {
    g_free(cells->counts);
    g_free(cells->windows);
    g_aligned_free(cells->limbs);
    g_free(cells->chains);
    g_free(cells->tiles);
    barn_buffer_clear(&cells->spills);
    *cells = (barn_cells){.count = cells->count};
}

/* Not a barn_buffer: pages that are never filled should never be touched. */
static void *allocate(barn_cells *cells, size_t bytes_a_cell, barn_error *err) {
    if (barn_cells_are_sparse(cells) && !barn_cells_need_tiles(cells, err)) return NULL;
    void *memory = g_try_malloc0_n(barn_cells_room(cells), bytes_a_cell);
    if (!memory) barn_fail(err, BARN_ERROR_LIMIT, "out of memory: cannot hold a histogram of %zu cells", cells->count);
    return memory;
}

bool barn_cells_need_counts(barn_cells *cells, barn_error *err) {
    if (!cells->counts) cells->counts = allocate(cells, sizeof *cells->counts, err);
    return cells->counts != NULL;
}

bool barn_cells_need_windows(barn_cells *cells, int weights_position, int squares_position, barn_error *err) {
    if (cells->windows) return true;
    cells->positions[BARN_WEIGHTS] = weights_position;
    cells->positions[BARN_SQUARES] = squares_position;
    cells->windows = allocate(cells, BARN_SUM_KINDS * sizeof *cells->windows, err);
    return cells->windows != NULL;
}

static spill *spill_at(const barn_cells *cells, uint32_t link) {
    return link ? (spill *)cells->spills.data + link - 1 : NULL;
}

static spill *first_spill(const barn_cells *cells, size_t slot) {
    return cells->chains ? spill_at(cells, cells->chains[slot]) : NULL;
}

static spill *need_spill(barn_cells *cells, size_t slot, int band, barn_error *err) {
    for (spill *found = first_spill(cells, slot); found; found = spill_at(cells, found->next))
        if (found->band == band) return found;
    if (!cells->chains) cells->chains = allocate(cells, BARN_SUM_KINDS * sizeof *cells->chains, err);
    if (!cells->chains) return NULL;
    if (cells->spills.size / sizeof(spill) == UINT32_MAX) {
        barn_fail(err, BARN_ERROR_LIMIT, "too many cells hold weights of very different sizes");
        return NULL;
    }
    spill *added = barn_buffer_extend(&cells->spills, 1, sizeof(spill), err);
    if (!added) return NULL;
    *added = (spill){.band = band, .next = cells->chains[slot]};
    cells->chains[slot] = (uint32_t)(cells->spills.size / sizeof(spill));
    return added;
}

bool barn_slot_add_infinities(barn_cells *cells, size_t slot, uint32_t bits, barn_error *err) {
    spill *target = need_spill(cells, slot, INFINITE_BAND, err);
    if (target) target->sum |= bits;
    return target != NULL;
}

/* Takes the value 64 bits at a time, so that a band has room for 2^31 terms; then it passes its sum up. */
static bool spill_integer(barn_cells *cells, size_t slot, barn_int128 value, int position, barn_error *err) {
    for (; value; position += 64) {
        int64_t low = (int64_t)value;
        value = (value >> 64) + (low < 0);
        if (!low) continue;
        spill *target = need_spill(cells, slot, position / BAND_BITS, err);
        if (!target) return false;
        barn_int128 term = (barn_int128)low * (INT64_C(1) << position % BAND_BITS), before = target->sum;
        if (!__builtin_add_overflow(before, term, &target->sum)) continue;
        target->sum = term;
        if (!spill_integer(cells, slot, before, target->band * BAND_BITS, err)) return false;
    }
    return true;
}

/* Multiplies by 2^shift. False, with no change, if a bit would be lost. */
static bool shift_exactly(barn_int128 *value, int shift) {
    if (shift <= -128 || shift >= 128) return false;
    barn_int128 moved = shift >= 0 ? (barn_int128)((barn_uint128)*value << shift) : *value >> -shift;
    barn_int128 back = shift >= 0 ? moved >> shift : (barn_int128)((barn_uint128)moved << -shift);
    if (back != *value) return false;
    *value = moved;
    return true;
}

/* Adds to the window what fits it exactly, and spills the rest. A window that would overflow is spilt whole. */
bool barn_slot_add(barn_cells *cells, size_t slot, barn_int128 value, int position, barn_error *err) {
    g_assert(cells->windows);
    if (!value) return true;
    int home = cells->positions[slot % BARN_SUM_KINDS];
    if (!shift_exactly(&value, position - home)) return spill_integer(cells, slot, value, position, err);
    barn_int128 before = cells->windows[slot];
    if (!__builtin_add_overflow(before, value, &cells->windows[slot])) return true;
    cells->windows[slot] = value;
    return spill_integer(cells, slot, before, home, err);
}

static G_GNUC_NO_INLINE bool add_double(barn_cells *cells, size_t slot, double value, barn_error *err) {
    if (!isfinite(value)) return barn_slot_add_infinities(cells, slot, barn_infinity_bits(value), err);
    int position;
    int64_t significand = barn_double_split(value, &position);
    return barn_slot_add(cells, slot, significand, position, err);
}

double barn_largest_magnitude(size_t n, const double *values) {
    double largest = 0;
    for (size_t i = 0; i < n; i++)
        if (fabs(values[i]) > largest && isfinite(values[i])) largest = fabs(values[i]);
    return largest;
}

static bool fill_one_by_one(barn_cells *cells, size_t n, const int64_t *indices, const double *weights,
                            barn_error *err) {
    barn_int128 *windows = cells->windows;
    int weights_position = cells->positions[BARN_WEIGHTS], squares_position = cells->positions[BARN_SQUARES];
    for (size_t i = 0; i < n; i++) {
        size_t slot = BARN_SUM_KINDS * (size_t)indices[i];
        double weight = weights[i], square = weight * weight;
        if (!barn_window_add(&windows[slot], weights_position, weight)) {
            if (weight == 0) continue;
            if (!add_double(cells, slot, weight, err)) return false;
        }
        if (!barn_window_add(&windows[slot + 1], squares_position, square) && !add_double(cells, slot + 1, square, err))
            return false;
    }
    return true;
}

static bool add_limbs(barn_cells *cells, size_t slot, barn_limbs limbs, int position, barn_error *err) {
    barn_int128 term = barn_limbs_join(limbs), sum;
    if (position != cells->positions[slot % BARN_SUM_KINDS] || __builtin_add_overflow(cells->windows[slot], term, &sum))
        return barn_slot_add(cells, slot, term, position, err);
    cells->windows[slot] = sum;
    return true;
}

/* Limbs need no test for overflow, as long as they are moved to the windows in time. */
static bool make_room_in_limbs(barn_cells *cells, size_t terms, barn_error *err) {
    size_t slots = BARN_SUM_KINDS * cells->count;
    if (!cells->limbs) cells->limbs = g_aligned_alloc0(slots, sizeof(barn_limbs), BARN_SUM_KINDS * sizeof(barn_limbs));
    cells->limb_terms += terms;
    if (cells->limb_terms <= BARN_LIMB_TERMS) return true;
    for (size_t slot = 0; slot < slots; slot++) {
        if (!add_limbs(cells, slot, cells->limbs[slot], cells->positions[slot % BARN_SUM_KINDS], err)) return false;
        cells->limbs[slot] = (barn_limbs){0};
    }
    cells->limb_terms = terms;
    return true;
}

/* The split was made for the positions of these cells. */
static bool fill_by_limbs(const barn_fill *fill, const double *weights, const barn_split *split, barn_error *err) {
    if (!make_room_in_limbs(fill->sums, fill->count, err)) return false;
    bool all = fill->count == split->count;
    barn_limbs_fill(fill->sums->limbs, split, fill->cells, all ? NULL : fill->lanes, fill->count);
    for (size_t i = 0, taken = 0; i < split->misfit_count; i++) {
        int64_t lane = split->misfits[i];
        while (!all && taken + 1 < fill->count && fill->lanes[taken] < lane) taken++;
        if (!all && fill->lanes[taken] != lane) continue;
        if (!fill_one_by_one(fill->sums, 1, fill->cells + lane, weights + lane, err)) return false;
    }
    return true;
}

static G_GNUC_NO_INLINE bool fill_in_blocks(barn_cells *cells, size_t n, const int64_t *indices, const double *weights,
                                            barn_error *err) {
    barn_split split;
    for (size_t first = 0; first < n; first += BARN_LIMB_BLOCK) {
        barn_fill block = {cells, indices + first, NULL, MIN(n - first, BARN_LIMB_BLOCK)};
        barn_limbs_split(&split, cells->positions, block.count, weights + first);
        if (!fill_by_limbs(&block, weights + first, &split, err)) return false;
    }
    return true;
}

static bool need_windows_for(barn_cells *cells, size_t n, const double *weights, barn_error *err) {
    if (cells->windows) return true;
    double largest = barn_largest_magnitude(n, weights);
    return barn_cells_need_windows(cells, barn_window_position(largest), barn_window_position(largest * largest), err);
}

/* Emptying the limbs costs a pass over the cells. */
static bool takes_limbs(const barn_cells *cells) { return cells->count <= BARN_SMALL_CELLS; }

static bool fill_weighted(barn_cells *cells, size_t n, const int64_t *indices, const double *weights, barn_error *err) {
    if (!need_windows_for(cells, n, weights, err)) return false;
    return (takes_limbs(cells) ? fill_in_blocks : fill_one_by_one)(cells, n, indices, weights, err);
}

enum { FEW_CELLS = 256, TALLIES = 8 };

/* Entries crowd into few bins, where each increment would wait for the last. Tallies that take turns do not.
 * Returns how many entries it counted. */
static size_t count_in_turns(barn_cells *cells, size_t n, const int64_t *indices) {
    uint32_t tallies[TALLIES][FEW_CELLS];
    n = MIN(n, UINT32_MAX) / TALLIES * TALLIES;
    for (size_t k = 0; k < TALLIES; k++)
        for (size_t cell = 0; cell < cells->count; cell += 16) memset(tallies[k] + cell, 0, 16 * sizeof **tallies);
    for (size_t i = 0; i < n; i += TALLIES)
#pragma GCC unroll 8
        for (size_t k = 0; k < TALLIES; k++) tallies[k][indices[i + k]]++;
    for (size_t cell = 0, count = cells->count; cell < count; cell++)
        cells->counts[cell] += tallies[0][cell] + tallies[1][cell] + tallies[2][cell] + tallies[3][cell] +
                               tallies[4][cell] + tallies[5][cell] + tallies[6][cell] + tallies[7][cell];
    return n;
}

/* `indices` are places. */
static bool fill_places(barn_cells *cells, size_t n, const int64_t *indices, const double *weights, barn_error *err) {
    if (weights) return fill_weighted(cells, n, indices, weights, err);
    if (!barn_cells_need_counts(cells, err)) return false;
    uint64_t *counts = cells->counts;
    size_t done = cells->count <= FEW_CELLS && n / TALLIES >= cells->count ? count_in_turns(cells, n, indices) : 0;
#pragma GCC unroll 4
    for (size_t i = done; i < n; i++) counts[indices[i]]++;
    return true;
}

/* `lanes` (NULL: the first n) chooses among the entries. */
static G_GNUC_NO_INLINE bool fill_sparse(barn_cells *cells, size_t n, const int64_t *indices, const double *weights,
                                         const uint16_t *lanes, barn_error *err) {
    int64_t places[BARN_LIMB_BLOCK];
    double chosen[BARN_LIMB_BLOCK];
    for (size_t first = 0, place = 0; first < n; first += BARN_LIMB_BLOCK) {
        size_t count = MIN(n - first, BARN_LIMB_BLOCK);
        for (size_t i = 0; i < count; i++) {
            size_t entry = lanes ? (size_t)lanes[first + i] : first + i;
            if (weights) chosen[i] = weights[entry];
            places[i] = indices[entry];
            if (!barn_cell_claim(cells, (size_t)places[i], &place, err)) return false;
        }
        /* Only after the last claim, since any of them may have moved all cells. */
        for (size_t i = 0; i < count; i++) places[i] = (int64_t)barn_cell_place(cells, (size_t)places[i]);
        if (!fill_places(cells, count, places, weights ? chosen : NULL, err)) return false;
    }
    return true;
}

bool barn_cells_fill(barn_cells *cells, size_t n, const int64_t *indices, const double *weights, barn_error *err) {
    if (barn_cells_are_sparse(cells)) return fill_sparse(cells, n, indices, weights, NULL, err);
    return n == 0 || fill_places(cells, n, indices, weights, err);
}

static bool count_chosen(const barn_fill *fill, size_t n, barn_error *err) {
    if (fill->count == n) return barn_cells_fill(fill->sums, n, fill->cells, NULL, err);
    if (!barn_cells_need_counts(fill->sums, err)) return false;
    for (size_t i = 0; i < fill->count; i++) fill->sums->counts[fill->cells[fill->lanes[i]]]++;
    return true;
}

/* The first histogram that takes limbs splits the weights, and those that are still empty adopt its positions. */
static bool weigh_chosen(const barn_fill *fill, size_t n, const double *weights, barn_split *split, barn_error *err) {
    barn_cells *cells = fill->sums;
    if (split->count &&
        !barn_cells_need_windows(cells, split->positions[BARN_WEIGHTS], split->positions[BARN_SQUARES], err))
        return false;
    if (!need_windows_for(cells, n, weights, err)) return false;
    if (takes_limbs(cells)) {
        if (!split->count) barn_limbs_split(split, cells->positions, n, weights);
        if (memcmp(split->positions, cells->positions, sizeof cells->positions) == 0)
            return fill_by_limbs(fill, weights, split, err);
    }
    if (fill->count == n) return fill_weighted(cells, n, fill->cells, weights, err);
    for (size_t i = 0; i < fill->count; i++)
        if (!fill_one_by_one(cells, 1, fill->cells + fill->lanes[i], weights + fill->lanes[i], err)) return false;
    return true;
}

bool barn_cells_fill_many(const barn_fill *fills, size_t count, size_t n, const double *weights, barn_split *room,
                          barn_error *err) {
    g_assert(n <= BARN_LIMB_BLOCK);
    room->count = 0;
    for (size_t k = 0; k < count; k++) {
        if (fills[k].count == 0) continue;
        const barn_fill *fill = &fills[k];
        bool ok;
        if (barn_cells_are_sparse(fill->sums))
            ok = fill_sparse(fill->sums, fill->count, fill->cells, weights, fill->count == n ? NULL : fill->lanes, err);
        else
            ok = weights ? weigh_chosen(fill, n, weights, room, err) : count_chosen(fill, n, err);
        if (!ok) return false;
    }
    return true;
}

static bool are_counts(size_t n, const double *values, const double *variances) {
    for (size_t i = 0; i < n; i++)
        if (!(values[i] == variances[i] && values[i] >= 0 && values[i] <= 0x1p48 && values[i] == floor(values[i])))
            return false;
    return true;
}

static bool add_count(barn_cells *cells, size_t cell, uint64_t count, barn_error *err) {
    size_t place = 0;
    if (!count) return true;
    if (!barn_cell_claim(cells, cell, &place, err)) return false;
    cells->counts[place] += count;
    return true;
}

bool barn_cells_add_arrays(barn_cells *cells, const double *values, const double *variances, barn_error *err) {
    size_t n = cells->count;
    if (are_counts(n, values, variances)) {
        if (!barn_cells_need_counts(cells, err)) return false;
        for (size_t i = 0; i < n; i++)
            if (!add_count(cells, i, (uint64_t)values[i], err)) return false;
        return true;
    }
    if (!barn_cells_need_windows(cells, barn_window_position(barn_largest_magnitude(n, values)),
                                 barn_window_position(barn_largest_magnitude(n, variances)), err))
        return false;
    for (size_t i = 0, place = 0; i < n; i++) {
        if (values[i] == 0 && variances[i] == 0) continue;
        if (!barn_cell_claim(cells, i, &place, err) || !add_double(cells, 2 * place, values[i], err) ||
            !add_double(cells, 2 * place + 1, variances[i], err))
            return false;
    }
    return true;
}

static bool add_exact(barn_cells *cells, size_t slot, const barn_exact *sum, barn_error *err) {
    if (sum->infinities) return barn_slot_add_infinities(cells, slot, sum->infinities, err);
    uint32_t digits[BARN_EXACT_DIGITS];
    int64_t sign = barn_exact_magnitude(sum, digits) ? -1 : 1;
    for (int i = 0; i < BARN_EXACT_DIGITS; i++)
        if (digits[i] && !barn_slot_add(cells, slot, (barn_int128)sign * digits[i], i * BARN_EXACT_DIGIT_BITS, err))
            return false;
    return true;
}

bool barn_cells_add_text(barn_cells *cells, const char *const texts[BARN_SUM_KINDS],
                         const double largest[BARN_SUM_KINDS], barn_error *err) {
    if (!barn_cells_need_windows(cells, barn_window_position(largest[BARN_WEIGHTS]),
                                 barn_window_position(largest[BARN_SQUARES]), err))
        return false;
    for (size_t kind = 0; kind < BARN_SUM_KINDS; kind++) {
        const char *text = texts[kind];
        for (size_t i = 0, place = 0; i < cells->count; i++) {
            if (text[0] == '0' && text[1] == ' ') {
                text += 2;
                continue;
            }
            barn_exact sum;
            if (!barn_exact_parse(&text, &sum))
                return barn_fail(err, BARN_ERROR_FORMAT, "the exact sum of cell %zu is missing or malformed", i);
            if (!barn_cell_claim(cells, i, &place, err) || !add_exact(cells, BARN_SUM_KINDS * place + kind, &sum, err))
                return false;
        }
        if (*text) return barn_fail(err, BARN_ERROR_FORMAT, "there are more exact sums than cells");
    }
    return true;
}

static bool merge_slot(barn_cells *into, size_t slot, const barn_cells *from, size_t theirs, barn_error *err) {
    int position = from->positions[slot % BARN_SUM_KINDS];
    if (!barn_slot_add(into, slot, from->windows[theirs], position, err)) return false;
    if (from->limbs && !add_limbs(into, slot, from->limbs[theirs], position, err)) return false;
    for (const spill *part = first_spill(from, theirs); part; part = spill_at(from, part->next))
        if (!(part->band == INFINITE_BAND ? barn_slot_add_infinities(into, slot, (uint32_t)part->sum, err)
                                          : barn_slot_add(into, slot, part->sum, part->band * BAND_BITS, err)))
            return false;
    return true;
}

static bool merge_tile(barn_cells *into, const barn_cells *from, size_t cell, barn_error *err) {
    size_t ours = 0, theirs = barn_cell_place(from, cell), count = MIN(from->count - cell, BARN_TILE_CELLS);
    if (from->tiles && !theirs) return true;
    if (!barn_cell_claim(into, cell, &ours, err)) return false;
    for (size_t i = 0; from->counts && i < count; i++) into->counts[ours + i] += from->counts[theirs + i];
    for (size_t i = 0; from->windows && i < BARN_SUM_KINDS * count; i++)
        if (!merge_slot(into, BARN_SUM_KINDS * ours + i, from, BARN_SUM_KINDS * theirs + i, err)) return false;
    return true;
}

static bool need_parts_of(barn_cells *into, const barn_cells *from, barn_error *err) {
    return (!from->counts || barn_cells_need_counts(into, err)) &&
           (!from->windows ||
            barn_cells_need_windows(into, from->positions[BARN_WEIGHTS], from->positions[BARN_SQUARES], err));
}

bool barn_cell_is_empty(const barn_cells *cells, size_t cell) {
    size_t place = barn_cell_place(cells, cell);
    barn_int128 window;
    for (size_t kind = 0; kind < BARN_SUM_KINDS; kind++)
        if (!barn_slot_window(cells, BARN_SUM_KINDS * place + kind, &window) || window) return false;
    return !cells->counts || !cells->counts[place];
}

bool barn_cell_merge(barn_cells *into, size_t ours, const barn_cells *from, size_t theirs, barn_error *err) {
    if (!need_parts_of(into, from, err) || !barn_cell_claim(into, ours, &ours, err)) return false;
    theirs = barn_cell_place(from, theirs);
    if (from->counts) into->counts[ours] += from->counts[theirs];
    for (size_t i = 0; from->windows && i < BARN_SUM_KINDS; i++)
        if (!merge_slot(into, BARN_SUM_KINDS * ours + i, from, BARN_SUM_KINDS * theirs + i, err)) return false;
    return true;
}

bool barn_cells_merge(barn_cells *into, const barn_cells *from, barn_error *err) {
    g_assert(into->count == from->count);
    if (!from->counts && !from->windows) return true;
    if (!need_parts_of(into, from, err)) return false;
    for (size_t cell = 0; cell < from->count; cell += BARN_TILE_CELLS)
        if (!merge_tile(into, from, cell, err)) return false;
    return true;
}

void barn_slot_gather(const barn_cells *cells, size_t slot, barn_exact *sum) {
    *sum = (barn_exact){0};
    if (cells->counts) barn_exact_add_integer(sum, cells->counts[slot / BARN_SUM_KINDS], BARN_POSITION_OF_ONE);
    int position = cells->positions[slot % BARN_SUM_KINDS];
    if (cells->windows) barn_exact_add_integer(sum, cells->windows[slot], position);
    if (cells->limbs) barn_exact_add_integer(sum, barn_limbs_join(cells->limbs[slot]), position);
    for (const spill *part = first_spill(cells, slot); part; part = spill_at(cells, part->next))
        if (part->band == INFINITE_BAND)
            sum->infinities = (uint32_t)part->sum;
        else
            barn_exact_add_integer(sum, part->sum, part->band * BAND_BITS);
}

static double round_window(barn_int128 window, int position, bool *inexact) {
    if (!window) return 0;
    double rounded = ldexp((double)window, position - BARN_POSITION_OF_ONE);
    barn_uint128 magnitude = window < 0 ? -(barn_uint128)window : (barn_uint128)window;
    /* It is exact if its highest bit is within 53 of its lowest. */
    *inexact |= magnitude >> 53 >= (magnitude & -magnitude) || isinf(rounded);
    return rounded;
}

static inline double round_cell(const barn_cells *cells, size_t cell, int kind, bool *inexact) {
    size_t place = barn_cell_place(cells, cell), slot = BARN_SUM_KINDS * place + (size_t)kind;
    uint64_t count = cells->counts ? cells->counts[place] : 0;
    barn_int128 window;
    if (barn_slot_window(cells, slot, &window) && !(count && window) && !(count >> 53))
        return count ? (double)count : round_window(window, cells->positions[kind], inexact);
    barn_exact sum;
    barn_slot_gather(cells, slot, &sum);
    return barn_exact_round(&sum, inexact);
}

double barn_cell_round(const barn_cells *cells, size_t cell, int kind) {
    return round_cell(cells, cell, kind, &(bool){false});
}

bool barn_cells_round(const barn_cells *cells, int kind, double *out) {
    bool inexact = false;
    for (size_t i = 0; i < cells->count; i++) out[i] = round_cell(cells, i, kind, &inexact);
    return !inexact;
}

void barn_cell_print(const barn_cells *cells, size_t cell, int kind, GString *out) {
    size_t place = barn_cell_place(cells, cell), slot = BARN_SUM_KINDS * place + (size_t)kind;
    barn_int128 window;
    if (!(cells->counts && cells->counts[place]) && barn_slot_window(cells, slot, &window)) {
        barn_window_print(window, cells->positions[kind], out);
        return;
    }
    barn_exact sum;
    barn_slot_gather(cells, slot, &sum);
    barn_exact_print(&sum, out);
}
