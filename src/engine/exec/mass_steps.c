/* mass_steps.c - see mass_steps.h. The triplets of lists are done a list at a time.
 *
 * In Python's order, the triplets of the last n items of a list are the last of all its triplets. So one table serves
 * every list that fits it, if their ends are aligned. */
#include "engine/exec/mass_steps.h"

enum { TABLED = TRIPLET_ITEMS * (TRIPLET_ITEMS - 1) * (TRIPLET_ITEMS - 2) / 6 };

static const triplet *triplet_table(void) {
    static triplet table[TABLED + GROUP];
    static gsize filled;
    if (g_once_init_enter(&filled)) {
        triplet *next = table;
        for (int i = 0; i < TRIPLET_ITEMS; i++)
            for (int j = i + 1; j < TRIPLET_ITEMS; j++)
                for (int k = j + 1; k < TRIPLET_ITEMS; k++) *next++ = (triplet){{i, j, k}};
        for (; next < table + TABLED + GROUP; next++) *next = next[-1];
        g_once_init_leave(&filled, 1);
    }
    return table;
}

/* The step's first four operands. */
static four_vectors four_vectors_of(const action *a) {
    four_vectors of = {.size = SIZE_MAX};
    for (int c = 0; c < 4; c++) {
        const barn_buffer *array = a->in[c];
        of.parts[c] = array->data;
        of.size = MIN(of.size, array_length(array, LANE_F));
    }
    return of;
}

bool run_at_mass(barn_executor *x, action *a, size_t n) {
    const four_vectors of = four_vectors_of(a);
    if (of.size == 0)
        memset(a->out, 0, n * sizeof(lane_F));
    else
        x->kernels->masses(n, a->out, &of, a->step->count - 4, (const lane_I *const *)a->in + 4);
    return true;
}

static lane_I pairs_of(lane_I items) { return items * (items - 1) / 2; }

/* For a list that is longer than the table: `n` triplets from the given rank on. */
static void masses_by_position(const barn_executor *x, size_t n, lane_F *out, const four_vectors *of, lane_I start,
                               lane_I length, lane_I rank) {
    lane_I positions[3][LANES], i = 0, j, k;
    for (; rank >= pairs_of(length - i - 1); i++) rank -= pairs_of(length - i - 1);
    for (j = i + 1; rank >= length - j - 1; j++) rank -= length - j - 1;
    k = j + 1 + rank;
    for (size_t lane = 0; lane < n; lane++) {
        positions[0][lane] = start + i, positions[1][lane] = start + j, positions[2][lane] = start + k;
        if (++k < length) continue;
        if (++j == length - 1) j = ++i + 1;
        k = j + 1;
    }
    x->kernels->masses(n, out, of, 3, (const lane_I *const[]){positions[0], positions[1], positions[2]});
}

bool run_triplet_mass(barn_executor *x, action *a, size_t n) {
    enum { LONGEST = 1 << 20 }; /* far beyond what a loop may go through; its triplets can still be counted */
    const four_vectors of = four_vectors_of(a);
    const lane_I *starts = a->in[4], *lengths = a->in[5], *owner = a->in[6], *ranks = a->in[7];
    const triplet *table_end = triplet_table() + TABLED;
    lane_F *out = a->out;
    for (size_t i = 0, run; i < n; i += run) {
        lane_I start = starts[owner[i]], length = lengths[owner[i]];
        bool exists = length >= 3 && length <= LONGEST && (size_t)start < of.size && (size_t)length <= of.size - start;
        lane_I left = exists ? pairs_of(length) * (length - 2) / 3 - ranks[i] : 0;
        run = CLAMP(left, 1, (lane_I)(n - i));
        if (owner[i + run - 1] != owner[i]) /* a loop over only the first triplets */
            for (run = 1; owner[i + run] == owner[i];) run++;
        if (left < 1)
            out[i] = 0;
        else if (length <= TRIPLET_ITEMS)
            x->kernels->triplet_masses(run, out + i, &of, start + length, table_end - left);
        else
            masses_by_position(x, run, out + i, &of, start, length, ranks[i]);
    }
    return true;
}
