/* list_steps.c - the sinks that reduce a loop's lanes to its parent's, and the steps on arrays. */
#include "base/bits.h"
#include "engine/exec/mass_steps.h"

/* BEST keeps its running state in the padding of its result. */
typedef struct {
    lane_I next_owner; /* 1 + the owner of the last lane seen */
    uint64_t rank;     /* of that owner's leader */
} best_state;

static best_state *state_of_best(const action *a) {
    return (best_state *)((char *)a->out + LANES * lane_size(a->step->node->type));
}

static bool run_reset(G_GNUC_UNUSED barn_executor *x, action *a, size_t n) {
    const node *sink = a->step->node;
    if (op_goes_across(sink->op)) return true; /* its loop does it; this step only claims the register */
    if (sink->array)
        ((barn_buffer *)a->out)->size = 0;
    else if (sink->op == OP_FOLD)
        memcpy(a->out, a->in[0], n * sizeof(lane_F));
    else
        memset(a->out, 0, n * lane_size(sink->type));
    if (sink->op == OP_BEST) *state_of_best(a) = (best_state){0};
    return true;
}

#define FOR_LANES(T, STATEMENT)                                                                                        \
    do {                                                                                                               \
        const lane_I *owner = a->in[0];                                                                                \
        const T *value = a->in[1];                                                                                     \
        T *restrict out = a->out;                                                                                      \
        _Pragma("GCC unroll 4") for (size_t i = 0; i < n; i++) STATEMENT;                                              \
    } while (0)

static bool run_scatter(G_GNUC_UNUSED barn_executor *x, action *a, size_t n) {
    if (a->step->node->type == LANE_B)
        FOR_LANES(lane_B, out[owner[i]] = value[i]);
    else
        FOR_LANES(immediate, out[owner[i]] = value[i]);
    return true;
}

static lane_I add_or_overflow(lane_I sum, lane_I value) {
    return sum == INT64_MIN || __builtin_add_overflow(sum, value, &sum) ? INT64_MIN : sum;
}

static bool run_sum(G_GNUC_UNUSED barn_executor *x, action *a, size_t n) {
    if (a->step->node->type == LANE_F)
        FOR_LANES(lane_F, out[owner[i]] += value[i]);
    else if (a->step->node->bits < 64)
        FOR_LANES(uint64_t, out[owner[i]] += value[i]);
    else
        FOR_LANES(lane_I, out[owner[i]] = add_or_overflow(out[owner[i]], value[i]));
    return true;
}

static bool run_fold(G_GNUC_UNUSED barn_executor *x, action *a, size_t n) {
    const lane_I *owner = a->in[0];
    const lane_F *const *terms = (const lane_F *const *)a->in + 2, *term = terms[0];
    lane_F *restrict out = a->out;
    size_t count = a->step->count - 2;
    fold_kind kind = (fold_kind)a->step->node->immediate.i;
    bool adds = kind == FOLD_SUM;
    if (kind == FOLD_MIN)
        for (size_t i = 0; i < n; i++) out[owner[i]] = out[owner[i]] < term[i] ? out[owner[i]] : term[i];
    else if (kind == FOLD_MAX)
        for (size_t i = 0; i < n; i++) out[owner[i]] = out[owner[i]] > term[i] ? out[owner[i]] : term[i];
    else if (count == 1 && adds)
        for (size_t i = 0; i < n; i++) out[owner[i]] += term[i];
    else if (count == 1)
        for (size_t i = 0; i < n; i++) out[owner[i]] *= term[i];
    else
        for (size_t i = 0; i < n; i++)
            for (size_t k = 0; k < count; k++)
                out[owner[i]] = adds ? out[owner[i]] + terms[k][i] : out[owner[i]] * terms[k][i];
    return true;
}

#define FOR_TRUE_LANES(T, STATEMENT)                                                                                   \
    do {                                                                                                               \
        const lane_I *owners = a->in[0];                                                                               \
        const lane_B *condition = a->in[1];                                                                            \
        T *restrict out = a->out;                                                                                      \
        for (size_t i = 0; i < n; i += 64)                                                                             \
            for (uint64_t bits = barn_bits_pack(condition + i, 64) & UINT64_MAX >> (64 - MIN(64, n - i)); bits;        \
                 bits &= bits - 1) {                                                                                   \
                lane_I owner = owners[i + __builtin_ctzll(bits)];                                                      \
                STATEMENT;                                                                                             \
            }                                                                                                          \
    } while (0)

/* COUNT and ANY. */
static bool run_count(barn_executor *x, action *a, size_t n) {
    const node *sink = a->step->node;
    const item_block *block = &x->blocks[sink->from->id];
    if (block->starts)
        x->kernels->lanes->count_items(n, a->out, sink->type, a->in[1], block);
    else if (sink->op == OP_ANY)
        FOR_TRUE_LANES(lane_B, out[owner] = 1);
    else
        FOR_TRUE_LANES(lane_I, out[owner]++);
    return true;
}

static inline void copy_lane(lane_type type, void *to, size_t i, const void *from, size_t k) {
    if (type == LANE_B)
        ((lane_B *)to)[i] = ((const lane_B *)from)[k];
    else
        ((word *)to)[i] = ((const word *)from)[k];
}

/* Arithmetic in place of branches: which lane wins cannot be predicted. Returns the last owner's best rank. */
static inline uint64_t best_of_short_runs(lane_type type, const action *a, size_t i, size_t n, const uint64_t *ranks) {
    const lane_I *owner = a->in[0];
    const void *values = a->in[2];
    void *out = a->out;
    uint64_t best = 0;
    for (size_t leader = i; i < n; i++) {
        uint64_t first = -(uint64_t)(owner[i] != owner[i - 1]), wins = first | -(uint64_t)(ranks[i] < best);
        best = MIN(best | first, ranks[i]);
        leader = MAX(leader, i & wins);
        copy_lane(type, out, owner[i], values, leader);
    }
    return best;
}

static bool run_best(barn_executor *x, action *a, size_t n) {
    enum { LONG_RUN = 12 };
    const node *sink = a->step->node;
    const lane_I *owner = a->in[0];
    best_state *state = state_of_best(a);
    _Alignas(64) uint64_t ranks[LANES + GROUP];
    x->kernels->lanes->rank_keys(n, ranks, a->in[1], owner, state->next_owner - 1, sink->inputs[1]->type == LANE_F,
                                 sink->immediate.i);
    bool runs_are_long = (size_t)(owner[n - 1] - owner[0]) * LONG_RUN < n;
    size_t i = 0;
    do { /* the first run may go on from the block before */
        size_t leader = x->kernels->lanes->least_of_run(&i, n, owner, ranks);
        if (owner[leader] + 1 == state->next_owner && ranks[leader] >= state->rank) continue;
        *state = (best_state){owner[leader] + 1, ranks[leader]};
        copy_lane(sink->type, a->out, owner[leader], a->in[2], leader);
    } while (runs_are_long && i < n);
    if (i < n)
        *state = (best_state){owner[n - 1] + 1, sink->type == LANE_B ? best_of_short_runs(LANE_B, a, i, n, ranks)
                                                                     : best_of_short_runs(LANE_I, a, i, n, ranks)};
    return true;
}

static bool run_collect(barn_executor *x, action *a, size_t n) {
    const node *sink = a->step->node;
    size_t before = array_length(a->out, sink->type);
    x->sizing.longest = MAX(x->sizing.longest, before + n);
    if (before <= LONG_ARRAY_ITEMS && before + n > LONG_ARRAY_ITEMS && give_up_batch(x, a)) return false;
    if (before + n > MAX_ARRAY_ITEMS)
        return site_fail(sink->site, x->err, BARN_ERROR_LIMIT,
                         "this list has over %d items in one batch of events; use a generator, or select earlier",
                         MAX_ARRAY_ITEMS);
    return barn_buffer_append(a->out, a->in[1], n * lane_size(sink->type), x->err);
}

static bool run_at(barn_executor *x, action *a, size_t n) {
    const barn_buffer *array = a->in[0];
    lane_type type = a->step->node->type;
    gather_lanes(x, type, n, a->out, array->data, array_length(array, type), a->in[1], a->in[2]);
    return true;
}

static bool run_at_sum(barn_executor *x, action *a, size_t n) {
    const barn_buffer *array = a->in[0];
    size_t terms = a->step->node->count - 1, size = array_length(array, LANE_F);
    if (size == 0)
        memset(a->out, 0, n * sizeof(lane_F));
    else
        x->kernels->gathers->sum(n, a->out, array->data, size, terms, (const lane_I *const *)a->in + 1,
                                 (const access_pattern *const *)a->in + 1 + terms);
    return true;
}

static void running_sum(size_t n, lane_I *restrict out, const lane_I *counts) {
    lane_I sum = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < n; sum += counts[i++]) out[i] = sum;
}

static bool run_starts(G_GNUC_UNUSED barn_executor *x, action *a, size_t n) {
    running_sum(n, a->out, a->in[0]);
    return true;
}

static bool run_array_starts(barn_executor *x, action *a, G_GNUC_UNUSED size_t n) {
    const barn_buffer *counts = a->in[0];
    barn_buffer *out = a->out;
    if (!barn_buffer_resize(out, counts->size, 1, x->err)) return false;
    running_sum(array_length(counts, LANE_I), out->data, counts->data);
    return true;
}

static bool run_group(barn_executor *x, action *a, size_t n) {
    const barn_buffer *array = a->in[0];
    const lane_I *owners = array->data;
    size_t size = array_length(array, LANE_I);
    barn_buffer *out = a->out;
    if (!barn_buffer_resize(out, size, sizeof(lane_I), x->err) ||
        !barn_buffer_resize(&a->scratch, 2 * n, sizeof(lane_I), x->err))
        return false;
    lane_I *counts = memset(a->scratch.data, 0, a->scratch.size), *next = counts + n;
    for (size_t i = 0; i < size; i++) counts[owners[i]]++;
    running_sum(n, next, counts);
    for (size_t i = 0; i < size; i++) ((lane_I *)out->data)[next[owners[i]]++] = (lane_I)i;
    return true;
}

step_function *list_step(opcode op) {
    switch (op) {
    case OP_RESET: return run_reset;
    case OP_SCATTER: return run_scatter;
    case OP_SUM: return run_sum;
    case OP_FOLD: return run_fold;
    case OP_ANY:
    case OP_COUNT: return run_count;
    case OP_BEST: return run_best;
    case OP_COLLECT: return run_collect;
    case OP_AT: return run_at;
    case OP_AT_SUM: return run_at_sum;
    case OP_AT_MASS: return run_at_mass;
    case OP_TRIPLET_MASS: return run_triplet_mass;
    case OP_STARTS: return run_starts;
    case OP_ARRAY_STARTS: return run_array_starts;
    case OP_GROUP: return run_group;
    case OP_SORT: return run_sort;
    case OP_COMBINATION:
    case OP_PERMUTATION: return run_tuples;
    default: return NULL;
    }
}
