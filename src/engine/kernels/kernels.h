/* kernels.h - the loops that are compiled once for each instruction set. All sets with FMA give the same bits. */
#ifndef BARN_ENGINE_KERNELS_KERNELS_H
#define BARN_ENGINE_KERNELS_KERNELS_H

#include "base/base.h"
#include "engine/graph/ops.h"
#include "result/histogram/finder.h"

/* A register holds LANES values. Kernels may run on into its padding, so that they need no scalar tail. */
enum { LANES = 1024, LANE_PADDING = 64 };
_Static_assert(LANES <= 1024, "the AVX-512 kernels count the lanes of 32 parents in 16 bits, and groups in 8");
#define PADDED(n) (((n) + LANE_PADDING - 1) & ~(size_t)(LANE_PADDING - 1))

typedef int64_t __attribute__((may_alias)) word; /* an I or an F that is only moved */

/* Operand k is one value for all lanes if bit k of `constants` is set. At least one operand is a register. */
typedef void lanewise_kernel(size_t n, void *restrict out, const void *const *in, unsigned constants);

/* Lanes are fetched in groups. A window holds 16 values, or 32 of four bytes. */
enum { GROUP = 8, GROUP_WORDS = LANES / GROUP / 64, WINDOW_KINDS = 2 };

/* How the positions of a block lie. It fits in a register. */
typedef struct __attribute__((may_alias)) {
    _Alignas(64) uint16_t narrow[LANES];
    uint16_t least[LANES / GROUP];              /* in each group: where its window begins */
    uint8_t offsets[LANES];                     /* from there */
    uint64_t missed[WINDOW_KINDS][GROUP_WORDS]; /* the groups that no window holds */
    bool windows_pay[WINDOW_KINDS];
    enum { SPREAD_CONSECUTIVE, SPREAD_NARROW, SPREAD_WIDE } spread; /* the rest is set only for narrow ones */
} access_pattern;
_Static_assert(sizeof(access_pattern) <= LANES * sizeof(lane_I), "a pattern must fit in a register");

/* out[i] = values[positions[i]], widened to a lane, for whole groups. `size` > 0 bounds the positions. */
typedef void load_kernel(size_t n, void *restrict out, const void *values, size_t size, const lane_I *positions,
                         const access_pattern *at);

typedef struct {
    void (*find_pattern)(size_t n, access_pattern *restrict out, const lane_I *positions);
    load_kernel *load[BARN_TYPE_COUNT];
    load_kernel *starts, *lengths; /* of lists, from their offsets */
    /* Adds the values at two or three positions, in their order. */
    void (*sum)(size_t n, lane_F *restrict out, const lane_F *values, size_t size, size_t terms,
                const lane_I *const *positions, const access_pattern *const *at);
} gather_kernels;

typedef struct {
    const lane_F *parts[4]; /* e, px, py, pz */
    size_t size;            /* above 0 */
} four_vectors;

/* The mass of the sum of the four-vectors at two or three positions. */
typedef void mass_kernel(size_t n, lane_F *restrict out, const four_vectors *of, size_t terms,
                         const lane_I *const *positions);
mass_kernel masses_baseline, masses_avx2, masses_avx512;

/* Three of the TRIPLET_ITEMS four-vectors that precede position `end`. */
enum { TRIPLET_ITEMS = 32 };
typedef struct {
    _Alignas(uint32_t) uint8_t items[3];
} triplet;

/* The masses of `n` triplets in Python's order. It may go on to the end of a group. */
typedef void triplet_kernel(size_t n, lane_F *restrict out, const four_vectors *of, size_t end,
                            const triplet *triplets);
triplet_kernel triplet_masses_baseline, triplet_masses_avx2, triplet_masses_avx512;

typedef struct {
    size_t parent; /* the lane that is being expanded */
    lane_I done;   /* its items so far */
} expansion;

/* A block of the items of lists that lie end to end. It has those from `position` on, of the parents `first` to `last`.
 */
typedef struct {
    const lane_I *starts; /* by parent */
    uint64_t position;
    size_t first, last;
} item_block;

typedef struct {
    /* Lists the lanes whose condition holds, and returns their number. */
    size_t (*filter)(size_t n, lane_I *restrict out, const lane_B *condition);
    /* The same in 16 bits. It may write 16 more. */
    size_t (*narrow_filter)(size_t n, uint16_t *restrict out, const lane_B *condition);
    /* Makes the next block of a loop's lanes, and returns their number: 0 at the end. */
    size_t (*expand)(expansion *at, size_t parents, const lane_I *counts, size_t capacity, lane_I *restrict owner,
                     lane_I *restrict index);
    void (*count_up)(size_t n, word *restrict out, lane_I first, lane_I step);
    /* Whether each list starts where the one before it ends. */
    bool (*gapless)(size_t n, const lane_I *starts, const lane_I *counts);
    /* Adds to each parent's I the number of its lanes whose condition holds, or to its B whether there is one. */
    void (*count_items)(size_t n, void *restrict out, lane_type type, const lane_B *condition, const item_block *block);
    /* Turns keys into integers, of which the least is the best. */
    void (*rank_keys)(size_t n, uint64_t *restrict ranks, const void *keys, const lane_I *owner, lane_I owner_before,
                      bool floating, bool greatest);
    /* The first lane of least rank among those from *next on that have one owner. Moves *next past them. */
    size_t (*least_of_run)(size_t *next, size_t n, const lane_I *owner, const uint64_t *ranks);
} lane_kernels;

/* For a loop that goes across. Each group of its `n` lanes belongs to the lists from lists[group] on. */
typedef void fold_kernel(size_t n, word *totals, const uint16_t *lists, const lane_B *mask, const word *terms,
                         bool constant);
typedef struct {
    word *values, *keys, *found;
} leaders;
typedef void best_kernel(size_t n, const leaders *best, const uint16_t *lists, const lane_B *mask, const word *keys,
                         const word *values);

typedef struct {
    fold_kernel *fold[FOLD_KINDS], *add_integers;
    best_kernel *best[2][2]; /* by whether the keys are floats, and whether the greatest wins */
} across_kernels;

typedef struct kernels {
    const char *name;
    lanewise_kernel *lanewise[LANEWISE_COUNT]; /* NULL for SCALAR_OPS; [OP_SELECT] takes I and F lanes */
    lanewise_kernel *select_bool;
    const gather_kernels *gathers;
    const lane_kernels *lanes;
    const across_kernels *across;
    mass_kernel *masses;
    triplet_kernel *triplet_masses;
    void (*bin)(size_t n, lane_I *restrict out, const lane_F *x, const barn_bin_finder *on);
    bool (*all_finite)(size_t n, const lane_F *x);
} kernels;

extern const kernels kernels_baseline, kernels_avx2, kernels_avx512;

/* The widest set that this CPU runs, or the one that BARN_ISA names. */
const kernels *kernels_choose(barn_error *err);
lanewise_kernel *kernels_find(const kernels *set, opcode op, lane_type result);
/* Runs a maths function on arrays that need no alignment or padding. `y` is NULL if it takes one argument. */
void kernels_maths(const kernels *set, opcode op, size_t n, const double *x, const double *y, double *out);

/* The number of ordered or unordered ways to take k of n; -1 if that overflows. */
int64_t count_tuples(int64_t n, int64_t k, bool ordered);
extern lanewise_kernel *const scalar_kernels[LANEWISE_COUNT];

#endif
