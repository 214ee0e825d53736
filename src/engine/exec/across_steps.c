/* across_steps.c - a loop that goes across its lists: the first item of each, then the second of each, and so on.
 *
 * With the lists ranked from longest to shortest, those that have a k-th item are the first so many. So the lanes of a
 * group belong to lists of consecutive ranks, and a reduction updates their totals with one load and one store. The
 * totals are kept by rank during the pass, and put in the order of the parents at its end.
 *
 * A group that the lists do not fill repeats its last lane, which is as safe to compute; REAL tells them apart. */
#include "engine/exec/executor.h"

struct across_state {
    uint16_t by_rank[LANES], rank_of[LANES]; /* of the parents */
    uint16_t lists[LANES / GROUP];           /* for each group of the block, the rank of its first lane's list */
    lane_B real[LANES];
    word totals[LANES]; /* of the sink that is being put in order */
    action *sinks[];
};

static gint longer_first(gconstpointer a, gconstpointer b, gpointer counts) {
    lane_I x = ((const lane_I *)counts)[*(const uint16_t *)a], y = ((const lane_I *)counts)[*(const uint16_t *)b];
    return (x < y) - (x > y);
}

static void rank_lists(across_state *state, size_t n, const lane_I *counts) {
    enum { SHORT = 64 };
    /* A counting sort, which leaves the long lists together at the front for a comparing one. */
    uint16_t next[SHORT + 2] = {0};
    for (size_t i = 0; i < n; i++) next[SHORT - CLAMP(counts[i], 0, SHORT) + 1]++;
    uint16_t long_lists = next[1];
    for (size_t k = 1; k <= SHORT; k++) next[k] += next[k - 1];
    for (size_t i = 0; i < n; i++) state->by_rank[next[SHORT - CLAMP(counts[i], 0, SHORT)]++] = (uint16_t)i;
    if (long_lists > 1) g_qsort_with_data(state->by_rank, long_lists, sizeof(uint16_t), longer_first, (void *)counts);
    for (size_t rank = 0; rank < n; rank++) state->rank_of[state->by_rank[rank]] = (uint16_t)rank;
}

/* A BEST_ACROSS keeps its values in its result, like the other sinks, and the rest in its scratch. */
static leaders leaders_of(const action *sink) {
    word *keys = sink->scratch.data;
    return (leaders){sink->out, keys, keys + sink->scratch.size / (2 * sizeof(word))};
}

static bool start_sink(barn_executor *x, action *sink, const across_state *state, size_t n) {
    size_t room = (n + GROUP - 1) / GROUP * GROUP;
    word *totals = sink->out;
    const word *first = sink->in[1];
    if (sink->step->op == OP_BEST_ACROSS) {
        if (!barn_buffer_resize(&sink->scratch, 2 * room, sizeof(word), x->err)) return false;
        memset(sink->scratch.data, 0, sink->scratch.size);
        x->kernels->lanes->count_up(room, totals, 0, 0);
    } else if (sink->step->constants >> 1 & 1) {
        x->kernels->lanes->count_up(room, totals, *first, 0);
    } else {
#pragma GCC unroll 8
        for (size_t rank = 0; rank < n; rank++) totals[rank] = first[state->by_rank[rank]];
    }
    return true;
}

static void finish_sink(const action *sink, across_state *state, size_t n) {
    const word *totals = memcpy(state->totals, sink->out, n * sizeof(word));
    word *restrict out = sink->out;
#pragma GCC unroll 8
    for (size_t i = 0; i < n; i++) out[i] = totals[state->rank_of[i]];
}

/* The state lies in the loop's scratch, with a list of the loop's sinks, which ends with NULL. */
static across_state *state_of(barn_executor *x, action *loop) {
    if (loop->scratch.size) return loop->scratch.data;
    action *end = x->actions + loop->step->end;
    if (!barn_buffer_resize(&loop->scratch, 1, sizeof(across_state) + (size_t)(end - loop) * sizeof(action *), x->err))
        return NULL;
    across_state *state = loop->scratch.data;
    action **next = state->sinks;
    for (action *a = loop + 1; a < end; a++)
        if (op_goes_across(a->step->op) && a->step->node->from == loop->step->node->scope) *next++ = a;
    *next = NULL;
    return state;
}

/* Where the next group starts. */
typedef struct {
    lane_I item;
    size_t rank, alive; /* so many lists have that item */
} crossing;

/* Makes the lanes of a block, and returns their number: 0 at the end. */
static size_t make_lanes(crossing *at, across_state *state, const action *loop, size_t most) {
    const lane_I *counts = loop->in[LOOP_COUNT];
    lane_I *owner = (lane_I *)loop->in[LOOP_OWNER], *index = (lane_I *)loop->in[LOOP_INDEX];
    size_t lanes = 0;
    for (; lanes < most; lanes += GROUP, at->rank += GROUP) {
        if (at->rank >= at->alive) {
            at->item++;
            at->rank = 0;
            while (at->alive > 0 && counts[state->by_rank[at->alive - 1]] <= at->item) at->alive--;
            if (at->alive == 0) break;
        }
        state->lists[lanes / GROUP] = (uint16_t)at->rank;
        for (size_t k = 0; k < GROUP; k++) {
            owner[lanes + k] = state->by_rank[MIN(at->rank + k, at->alive - 1)];
            index[lanes + k] = at->item;
            state->real[lanes + k] = at->rank + k < at->alive;
        }
    }
    return lanes;
}

bool run_across(barn_executor *x, action *a, size_t n) {
    across_state *state = x->across = state_of(x, a);
    if (!state) return false;
    rank_lists(state, n, a->in[LOOP_COUNT]);
    for (action **sink = state->sinks; *sink; sink++)
        if (!start_sink(x, *sink, state, n)) return false;

    crossing at = {.item = -1, .rank = n, .alive = n};
    size_t most = MAX(x->capacity / GROUP, 1) * GROUP;
    for (size_t lanes; at.alive > 0 && (lanes = make_lanes(&at, state, a, most)) > 0;) {
        for (uint32_t k = LOOP_ITEMS; k < a->step->count; k += ITEM_OPERANDS)
            place_items(x, a, a->in + k, false, 0, lanes);
        if (!run_body(x, a, lanes)) return false;
    }
    for (action **sink = state->sinks; *sink; sink++) finish_sink(*sink, state, n);
    return true;
}

static bool run_real(barn_executor *x, action *a, size_t n) {
    memcpy(a->out, x->across->real, n);
    return true;
}

/* One term at a time would change the order where a block has several items of a list. So with more than one term,
 * the groups go one by one. */
static bool run_fold(barn_executor *x, action *a, size_t n) {
    enum { MASK = 2, TERMS };
    const node *sink = a->step->node;
    const across_kernels *kernel = x->kernels->across;
    bool adds_integers = sink->immediate.i == FOLD_SUM && sink->type == LANE_I;
    fold_kernel *fold = adds_integers ? kernel->add_integers : kernel->fold[sink->immediate.i];
    size_t stride = a->step->count == TERMS + 1 ? n : GROUP;
    for (size_t i = 0; i < n; i += stride)
        for (uint32_t k = TERMS; k < a->step->count; k++) {
            bool constant = a->step->constants >> k & 1;
            fold(stride, a->out, x->across->lists + i / GROUP, (const lane_B *)a->in[MASK] + i,
                 (const word *)a->in[k] + (constant ? 0 : i), constant);
        }
    return true;
}

static bool run_best(barn_executor *x, action *a, size_t n) {
    const node *sink = a->step->node;
    leaders best = leaders_of(a);
    x->kernels->across->best[sink->inputs[2]->type == LANE_F][sink->immediate.i](n, &best, x->across->lists, a->in[1],
                                                                                 a->in[2], a->in[3]);
    return true;
}

step_function *across_step(opcode op) {
    switch (op) {
    case OP_REAL: return run_real;
    case OP_FOLD_ACROSS: return run_fold;
    case OP_BEST_ACROSS: return run_best;
    default: return NULL;
    }
}
