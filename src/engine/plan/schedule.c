/* schedule.c - orders the graph's live nodes into steps.
 *
 * Outside loops any order would do in which inputs come first. Loops make it a choice: their lanes exist only a block
 * at a time, so nothing computed inside outlives a "pass" over the loop but what its sinks carry out. Each pass
 * computes anew whatever its sinks need inside the loop, so sinks should share passes. They cannot always: in
 *
 *     mean = sum(j.pt for j in Jet) / len(Jet);  n = sum(j.pt > mean for j in Jet)
 *
 * the second sum needs the first to have ended. Nodes therefore run in stages (order.c), and within a stage in the
 * order in which they were made. A sink joins its loop's open pass, and the pass runs only when a step needs one of its
 * results. Gathers wait in the same way, so that an analysis of thousands of histograms holds few values at a time.
 *
 * A "region" is the root or a loop, together with the filters inside it: all that runs over one block of lanes.
 * Every step writes a register of its own here; allocate_registers then shares them. A node that several passes
 * compute gets a new register in each, and `reg` is the latest. */
#include "engine/plan/plan.h"

typedef struct {
    barn_plan *plan;
    graph *g;
} scheduler;

struct pass {
    scope *loop;
    GPtrArray *sinks; /* NULL once it has run */
};

static uint32_t new_register(scheduler *s, register_kind kind, const node *n) {
    g_array_append_vals(s->plan->registers, &(register_info){kind, n}, 1);
    return s->plan->registers->len - 1;
}

static register_kind kind_for(const node *n) {
    if (n->op == OP_CONSTANT || n->op == OP_TABLE) return REGISTER_CONSTANT;
    return n->array ? REGISTER_ARRAY : (register_kind)n->type;
}

/* Gives a node a new register. A pattern that an earlier pass took of it describes other lanes. */
static uint32_t define(scheduler *s, node *n) {
    n->pattern = 0;
    n->reg = new_register(s, kind_for(n), n);
    return n->reg;
}

static plan_step *add_step(scheduler *s, opcode op, const node *n, uint32_t out, uint32_t count, const uint32_t *in) {
    plan_step added = {.op = op, .node = n, .out = out, .count = count};
    added.in = barn_arena_copy(&s->g->arena, in, count * sizeof *in);
    g_array_append_val(s->plan->steps, added);
    return &g_array_index(s->plan->steps, plan_step, s->plan->steps->len - 1);
}

/* A register with the value in every lane. */
static uint32_t in_lanes(scheduler *s, const node *value) {
    g_assert(value->reg != 0 && !value->deferred); /* inputs come before their users */
    if (!is_constant(value)) return value->reg;
    return add_step(s, OP_BROADCAST, value, new_register(s, (register_kind)value->type, value), 1, &value->reg)->out;
}

/* The pattern of input `k`, which is in register `lanes`. Later steps share it. A batch's own rows need no look. */
static uint32_t pattern_for(scheduler *s, const node *n, uint32_t k, uint32_t lanes) {
    node *positions = n->inputs[k];
    if (positions->pattern) return positions->pattern;
    uint32_t made = new_register(s, REGISTER_I, positions);
    add_step(s, OP_PATTERN, n, made, positions != s->g->root->index, &lanes);
    if (!is_constant(positions)) positions->pattern = made;
    return made;
}

/* Whether a step takes a constant operand as it is, and not in every lane. Some sinks have one only to hold a place. */
static bool takes_single_value(opcode op, uint32_t operand) {
    if (op == OP_COLLECT || op == OP_BEST_ACROSS) return operand == 0;
    if (op == OP_FOLD_ACROSS) return operand != 2;
    return op_is_lanewise(op) || (op == OP_FOLD && operand == 1);
}

/* The step that computes a node. */
static void add_node(scheduler *s, node *n) {
    uint32_t patterns = op_positions(n->op, n->count);
    g_autofree uint32_t *in = g_new(uint32_t, n->count + patterns + 1);
    unsigned constants = 0;
    for (uint32_t i = 0; i < n->count; i++) {
        bool single = is_constant(n->inputs[i]) && takes_single_value(n->op, i);
        in[i] = single ? n->inputs[i]->reg : in_lanes(s, n->inputs[i]);
        if (single) constants |= 1U << i;
    }
    for (uint32_t i = 0, k = n->count - patterns; i < patterns; i++, k++)
        in[n->count + i] = pattern_for(s, n, k, in[k]);
    /* A sink adds to the register that its RESET cleared. */
    uint32_t out = op_is_sink(n->op) ? n->reg : define(s, n);
    add_step(s, n->op, n, out, n->count + patterns, in)->constants = constants;
}

static void add_reset(scheduler *s, node *sink) {
    if (op_is_effect(sink->op)) return;
    uint32_t first = sink->op == OP_FOLD ? in_lanes(s, sink->inputs[1]) : 0, out = define(s, sink);
    add_step(s, OP_RESET, sink, out, first != 0, &first);
}

/* A READ step, if a column is first needed in the scope that these rows reach. */
static void add_reads(scheduler *s, const node *rows) {
    bool needed = false;
    for (guint i = 0; i < s->plan->views->len; i++) {
        const view *v = s->plan->views->pdata[i];
        const column_read *read = &g_array_index(s->plan->reads, column_read, v->slot);
        needed |= v->needed_in == rows->scope || read->needed_in == rows->scope;
    }
    if (needed) add_step(s, OP_READ, rows, 0, 1, &rows->reg);
}

static void add_body(scheduler *s, scope *region, GPtrArray *nodes);

/* Whether a loop goes through one list of every row of the batch, so that its items lie end to end. */
static bool spans_whole_lists(const graph *g, const node *start, const node *count) {
    return start->op == OP_START && count->op == OP_LENGTH && start->immediate.pointer == count->immediate.pointer &&
           start->inputs[0] == g->root->index && count->inputs[0] == g->root->index;
}

/* One pass over a loop, which computes `nodes`. plan.h lists the operands. */
static void add_loop(scheduler *s, scope *loop, GPtrArray *nodes) {
    /* Without lanes, each count walks all the parents. More counts than this gain by sharing the owners. */
    enum { MAX_COUNTS_WITHOUT_LANES = 2 };
    g_autoptr(GArray) in = g_array_new(false, false, sizeof(uint32_t));
    uint32_t own[] = {in_lanes(s, loop->owner->inputs[0]), define(s, loop->owner), define(s, loop->index)};
    g_array_append_vals(in, own, LOOP_ITEMS);
    bool lanes_used = false, whole_lists = false;
    size_t counts = 0;
    for (guint i = 0; i < nodes->len; i++) {
        node *n = nodes->pdata[i];
        if (n->op == OP_ITEM && n->scope == loop) {
            uint32_t item[] = {n->inputs[0]->reg, define(s, n), new_register(s, REGISTER_I, n)};
            n->pattern = item[ITEM_PATTERN];
            whole_lists |= in->len == LOOP_ITEMS && spans_whole_lists(s->g, n->inputs[0], loop->owner->inputs[0]);
            g_array_append_vals(in, item, ITEM_OPERANDS);
        }
        bool counts_items = (n->op == OP_COUNT || n->op == OP_ANY) && n->inputs[0] == loop->owner;
        counts += counts_items;
        for (uint32_t k = counts_items; k < n->count; k++)
            lanes_used |= n->inputs[k] == loop->owner || n->inputs[k] == loop->index;
        lanes_used |= n->op == OP_STATE; /* its next value is not among its inputs */
    }
    guint at = s->plan->steps->len;
    plan_step *step = add_step(s, OP_LOOP, loop->owner, 0, in->len, (const uint32_t *)in->data);
    step->lanes_used = lanes_used || counts > MAX_COUNTS_WITHOUT_LANES;
    step->whole_lists = whole_lists;
    add_body(s, loop, nodes);
    g_array_index(s->plan->steps, plan_step, at).end = s->plan->steps->len;
}

static void add_rounds(scheduler *s, scope *rounds, GPtrArray *nodes) {
    g_autoptr(GPtrArray) states = g_ptr_array_new();
    for (guint i = 0; i < nodes->len; i++) {
        node *n = nodes->pdata[i];
        if (n->op == OP_STATE && n->scope == rounds) g_ptr_array_add(states, n);
    }
    g_assert(rounds->again);
    uint32_t count = ROUNDS_STATES + STATE_OPERANDS * states->len;
    g_autofree uint32_t *first = g_new0(uint32_t, count);
    first[ROUNDS_OWNER] = define(s, rounds->owner);
    for (guint i = 0; i < states->len; i++) {
        node *state = states->pdata[i];
        uint32_t *operands = first + ROUNDS_STATES + (size_t)STATE_OPERANDS * i;
        operands[STATE_VALUE] = define(s, state);
        operands[STATE_FIRST] = in_lanes(s, state->inputs[0]);
    }
    guint at = s->plan->steps->len;
    uint32_t *in = add_step(s, OP_ROUNDS, rounds->owner, 0, count, first)->in;
    add_body(s, rounds, nodes);
    /* These operands have registers only now that the body has made them. */
    in[ROUNDS_AGAIN] = rounds->again->owner->reg;
    for (guint i = 0; i < states->len; i++)
        in[ROUNDS_STATES + STATE_OPERANDS * i + STATE_NEXT] = in_lanes(s, ((node *)states->pdata[i])->next);
    g_array_index(s->plan->steps, plan_step, at).end = s->plan->steps->len;
}

/* The loop directly inside `region` in which a node runs. */
static scope *loop_of(const node *n, const scope *region) {
    scope *loop = n->from->home;
    g_assert(loop != region && scope_within(loop, region));
    while (loop->parent->home != region) loop = loop->parent->home;
    return loop;
}

/* Makes a gather that has waited for its first user. */
static void add_deferred(scheduler *s, node *n) {
    if (!n->deferred) return;
    n->deferred = false;
    for (uint32_t k = 0; k < n->count; k++) add_deferred(s, n->inputs[k]);
    add_node(s, n);
}

static void add_deferred_inputs(scheduler *s, const node *n) {
    for (uint32_t k = 0; k < n->count; k++) add_deferred(s, n->inputs[k]);
}

/* No more sinks may join a closed pass. */
static void close_pass(const pass *p) {
    if (p->loop->open_pass == p) p->loop->open_pass = NULL;
}

/* Adds the steps of a pass, unless it has run. */
static void run_pass(scheduler *s, const scope *region, pass *due) {
    g_autoptr(GPtrArray) sinks = g_steal_pointer(&due->sinks);
    if (!sinks) return;
    close_pass(due);
    g_autoptr(GPtrArray) nodes = needed_nodes(s->g, sinks, due->loop);
    /* What the body takes from outside must be there before its first block. */
    for (guint i = 0; i < nodes->len; i++) add_deferred_inputs(s, nodes->pdata[i]);
    for (guint i = 0; i < sinks->len; i++) {
        node *sink = sinks->pdata[i];
        if (sink->scope->home != region) continue; /* it gathers over an outer loop too, whose pass has cleared it */
        sink->pending = NULL;
        add_reset(s, sink);
    }
    if (due->loop->kind == SCOPE_LOOP)
        add_loop(s, due->loop, nodes);
    else
        add_rounds(s, due->loop, nodes);
}

static void wait_for_pass(GPtrArray *passes, node *sink, const scope *region) {
    scope *loop = loop_of(sink, region);
    g_assert(op_is_sink(sink->op)); /* nothing else carries a value out of a loop */
    if (!loop->open_pass) {
        loop->open_pass = g_memdup2(&(pass){loop, g_ptr_array_new()}, sizeof(pass));
        g_ptr_array_add(passes, loop->open_pass);
    }
    g_ptr_array_add(loop->open_pass->sinks, sink);
    if (sink->scope->home == region) sink->pending = loop->open_pass;
}

/* A node that runs over the lanes of `region` itself. */
static void add_here(scheduler *s, node *n, const scope *region) {
    /* The LOOP or ROUNDS step itself writes the index, the owner, the items' positions and the states. */
    bool made_by_loop = n->scope == region && n->op >= OP_INDEX && n->op <= OP_STATE;
    n->deferred = n->op == OP_GATHER && n != n->scope->rows;
    if (n->deferred || n->op == OP_CONSTANT || n->op == OP_TABLE || n->op == OP_DEMAND) return;
    add_deferred_inputs(s, n);
    if (op_is_sink(n->op) && n->scope->home == region) add_reset(s, n);
    if (!made_by_loop || n == s->g->root->index) add_node(s, n);
    if (n == n->scope->rows) add_reads(s, n); /* as soon as it is known which events got this far */
}

/* The pass over a loop of `region` that an input waits for, or NULL. */
static pass *awaited(const node *input, const scope *region) {
    return input->scope->home == region ? input->pending : NULL;
}

/* The steps for `nodes`, which run in `region` or further in. */
static void add_body(scheduler *s, scope *region, GPtrArray *nodes) {
    g_autoptr(GPtrArray) passes = g_ptr_array_new_with_free_func(g_free);
    sort_into_stages(nodes, region);
    node **all = (node **)nodes->pdata;
    g_autofree uint32_t *stages = g_new(uint32_t, nodes->len); /* inner loops sort their nodes anew */
    for (guint i = 0; i < nodes->len; i++) stages[i] = all[i]->stage;
    for (guint i = 0, end = 0; i < nodes->len; i++) {
        /* At the start of a stage, close the passes that it waits for: its own sinks need their results, so must not
         * join them. */
        for (; end < nodes->len && stages[end] == stages[i]; end++)
            for (uint32_t k = 0; k < all[end]->count; k++)
                if (awaited(all[end]->inputs[k], region)) close_pass(all[end]->inputs[k]->pending);
        for (uint32_t k = 0; k < all[i]->count; k++)
            if (awaited(all[i]->inputs[k], region)) run_pass(s, region, all[i]->inputs[k]->pending);
        /* Nodes that stay within an inner loop are left to the passes, which find them again from their sinks. */
        if (all[i]->from->home == region)
            add_here(s, all[i], region);
        else if (all[i]->scope->loop_depth <= region->loop_depth)
            wait_for_pass(passes, all[i], region);
    }
    for (guint i = 0; i < passes->len; i++) run_pass(s, region, passes->pdata[i]); /* those that only fill outputs */
    for (guint i = 0; i < nodes->len; i++) add_deferred(s, all[i]);                /* the next values of states */
}

void schedule_steps(barn_plan *plan) {
    scheduler s = {plan, &plan->graph};
    g_autoptr(GPtrArray) nodes = needed_nodes(s.g, s.g->effects, s.g->root);
    new_register(&s, REGISTER_CONSTANT, s.g->no); /* register 0 is the result of steps that have none */
    for (guint i = 0; i < nodes->len; i++) {
        node *n = nodes->pdata[i];
        if (n->op == OP_CONSTANT || n->op == OP_TABLE) define(&s, n);
    }
    add_body(&s, s.g->root, nodes);
}
