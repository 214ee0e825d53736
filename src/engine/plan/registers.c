/* registers.c - lets values that are never alive together share a register, so that a block's work stays in cache.
 * Registers keep to one kind: stale integers in the padding of a register of doubles would be slow subnormals. */
#include "engine/plan/plan.h"

#define NEVER UINT32_MAX

typedef struct {
    uint32_t born, last_use; /* steps */
    uint32_t shared;         /* the register that it gets */
    uint32_t next_freed;     /* the next value that is last used by the same step */
} lifetime;

static bool is_loop(const plan_step *s) { return s->op == OP_LOOP || s->op == OP_ROUNDS; }

/* Whether a loop's operand is written by its body, and read at the end of each round. */
static bool made_in_body(const plan_step *s, uint32_t k) {
    if (s->op != OP_ROUNDS) return false;
    return k == ROUNDS_AGAIN || (k >= ROUNDS_STATES && (k - ROUNDS_STATES) % STATE_OPERANDS == STATE_NEXT);
}

/* A value from before a loop is needed again by each of its blocks, so it lives to the loop's end. */
static void use(lifetime *life, uint32_t at, const GArray *steps, const GArray *open_loops) {
    if (life->born == NEVER) life->born = at;
    life->last_use = MAX(life->last_use, at);
    for (guint i = 0; i < open_loops->len; i++) {
        uint32_t loop = g_array_index(open_loops, uint32_t, i);
        if (loop >= life->born) life->last_use = MAX(life->last_use, g_array_index(steps, plan_step, loop).end - 1);
    }
}

static void close_ended_loops(GArray *open_loops, const GArray *steps, uint32_t at) {
    while (open_loops->len) {
        uint32_t innermost = g_array_index(open_loops, uint32_t, open_loops->len - 1);
        if (g_array_index(steps, plan_step, innermost).end > at) return;
        g_array_set_size(open_loops, open_loops->len - 1);
    }
}

static void find_lifetimes(const GArray *steps, lifetime *lives) {
    g_autoptr(GArray) open_loops = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t at = 0; at < steps->len; at++) {
        const plan_step *s = &g_array_index(steps, plan_step, at);
        close_ended_loops(open_loops, steps, at);
        if (is_loop(s)) g_array_append_val(open_loops, at);
        use(&lives[s->out], at, steps, open_loops);
        for (uint32_t k = 0; k < s->count; k++) {
            lifetime *life = &lives[s->in[k]];
            if (made_in_body(s, k))
                life->last_use = MAX(life->last_use, s->end - 1);
            else
                use(life, at, steps, open_loops);
        }
    }
}

typedef struct {
    const GArray *values; /* register_info, one for each value */
    GArray *registers;
    lifetime *lives;
    uint32_t *freed_at;              /* for each step, the first value that it uses last */
    GArray *idle[REGISTER_CONSTANT]; /* registers of each kind, the one most recently used last */
} allocator;

/* Gives a value its register, unless it has one. The one that was freed last is the likeliest to be in the cache. */
static void take(allocator *a, uint32_t value) {
    lifetime *life = &a->lives[value];
    if (life->shared != NEVER) return;
    register_info info = g_array_index(a->values, register_info, value);
    GArray *idle = info.kind == REGISTER_CONSTANT ? NULL : a->idle[info.kind];
    if (idle && idle->len) {
        life->shared = g_array_index(idle, uint32_t, idle->len - 1);
        g_array_set_size(idle, idle->len - 1);
    } else {
        life->shared = a->registers->len;
        g_array_append_val(a->registers, info);
    }
    if (!idle) return; /* a constant keeps its register */
    life->next_freed = a->freed_at[life->last_use];
    a->freed_at[life->last_use] = value;
}

void allocate_registers(barn_plan *plan) {
    g_autoptr(GArray) values = plan->registers;
    g_autofree lifetime *lives = g_new(lifetime, values->len);
    g_autofree uint32_t *freed_at = g_new0(uint32_t, plan->steps->len + 1);
    for (guint i = 0; i < values->len; i++) lives[i] = (lifetime){.born = NEVER, .shared = NEVER};
    find_lifetimes(plan->steps, lives);

    plan->registers = g_array_new(false, false, sizeof(register_info));
    allocator a = {values, plan->registers, lives, freed_at, {0}};
    for (int kind = 0; kind < REGISTER_CONSTANT; kind++) a.idle[kind] = g_array_new(false, false, sizeof(uint32_t));
    for (guint at = 0; at < plan->steps->len; at++) {
        const plan_step *s = &g_array_index(plan->steps, plan_step, at);
        take(&a, s->out);
        for (uint32_t k = 0; k < s->count; k++)
            if (!made_in_body(s, k)) take(&a, s->in[k]);
        /* Only now: kernels rely on a result that shares no register with an operand. */
        for (uint32_t value = freed_at[at]; value; value = lives[value].next_freed)
            g_array_append_val(a.idle[g_array_index(values, register_info, value).kind], lives[value].shared);
    }
    for (int kind = 0; kind < REGISTER_CONSTANT; kind++) g_array_unref(a.idle[kind]);

    for (guint at = 0; at < plan->steps->len; at++) {
        plan_step *s = &g_array_index(plan->steps, plan_step, at);
        s->out = lives[s->out].shared;
        for (uint32_t k = 0; k < s->count; k++) {
            s->in[k] = lives[s->in[k]].shared;
            g_assert(s->in[k] != NEVER);
            g_assert(!op_is_lanewise(s->op) || s->in[k] != s->out);
        }
    }
}
