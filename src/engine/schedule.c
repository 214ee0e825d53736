/* schedule.c - orders the graph's live nodes into steps.
 *
 * A pass over a loop computes whatever its sinks need inside the loop, so sinks should share passes. Nodes therefore
 * run in stages, and within a stage in the order in which they were made. Passes and gathers then wait until a step
 * needs them, so that an analysis of thousands of histograms holds few values at a time.
 * Every step writes a register of its own here; allocate_registers then shares them. */
#include "engine/plan.h"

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

static uint32_t define(scheduler *s, node *n) {
    bool fixed = n->op == OP_CONSTANT || n->op == OP_TABLE;
    n->survey = 0;
    return n->reg = new_register(s, fixed ? REGISTER_CONSTANT : n->array ? REGISTER_ARRAY : (register_kind)n->type, n);
}

static plan_step *add_step(scheduler *s, opcode op, const node *n, uint32_t out, uint32_t count, const uint32_t *in) {
    plan_step added = {.op = op, .node = n, .out = out, .count = count};
    added.in = barn_arena_copy(&s->g->arena, in, count * sizeof *in);
    g_array_append_val(s->plan->steps, added);
    return &g_array_index(s->plan->steps, plan_step, s->plan->steps->len - 1);
}

/* A register with the value in every lane. */
static uint32_t in_lanes(scheduler *s, const node *value) {
    if (!is_constant(value)) return value->reg;
    return add_step(s, OP_BROADCAST, value, new_register(s, (register_kind)value->type, value), 1, &value->reg)->out;
}

/* The survey of input `k`, which is in register `lanes`. Later steps share it. A batch's own rows need no look. */
static uint32_t survey_for(scheduler *s, const node *n, uint32_t k, uint32_t lanes) {
    node *positions = n->inputs[k];
    if (positions->survey) return positions->survey;
    uint32_t made = new_register(s, REGISTER_I, positions);
    add_step(s, OP_SURVEY, n, made, positions != s->g->root->index, &lanes);
    if (!is_constant(positions)) positions->survey = made;
    return made;
}

static void add_node(scheduler *s, node *n) {
    uint32_t surveys = op_positions(n->op, n->count);
    g_autofree uint32_t *in = g_new(uint32_t, n->count + surveys + 1);
    unsigned constants = 0;
    for (uint32_t i = 0; i < n->count; i++) {
        bool single = is_constant(n->inputs[i]) && (op_is_lanewise(n->op) || (n->op == OP_COLLECT && i == 0));
        in[i] = single ? n->inputs[i]->reg : in_lanes(s, n->inputs[i]);
        if (single) constants |= 1U << i;
    }
    for (uint32_t i = 0, k = n->count - surveys; i < surveys; i++, k++) in[n->count + i] = survey_for(s, n, k, in[k]);
    add_step(s, n->op, n, op_is_sink(n->op) ? n->reg : define(s, n), n->count + surveys, in)->constants = constants;
}

static void add_reset(scheduler *s, node *sink) {
    if (!op_is_effect(sink->op)) add_step(s, OP_RESET, sink, define(s, sink), 0, NULL);
}

static void add_reads(scheduler *s, const node *rows) {
    bool needed = false;
    for (guint i = 0; i < s->plan->views->len; i++) {
        const view *v = s->plan->views->pdata[i];
        needed |=
            v->needed_in == rows->scope || g_array_index(s->plan->reads, column_read, v->slot).needed_in == rows->scope;
    }
    if (needed) add_step(s, OP_READ, rows, 0, 1, &rows->reg);
}

static void add_body(scheduler *s, scope *region, GPtrArray *nodes);

static bool spans_whole_lists(const graph *g, const node *start, const node *count) {
    return start->op == OP_START && count->op == OP_LENGTH && start->immediate.pointer == count->immediate.pointer &&
           start->inputs[0] == g->root->index && count->inputs[0] == g->root->index;
}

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
            n->survey = item[ITEM_SURVEY];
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
    step->lanes_used = lanes_used || counts > MAX_COUNTS_WITHOUT_LANES, step->whole_lists = whole_lists;
    add_body(s, loop, nodes);
    g_array_index(s->plan->steps, plan_step, at).end = s->plan->steps->len;
}

static void add_rounds(scheduler *s, scope *rounds, GPtrArray *nodes) {
    g_autoptr(GPtrArray) states = g_ptr_array_new();
    for (guint i = 0; i < nodes->len; i++) {
        node *n = nodes->pdata[i];
        if (n->op == OP_STATE && n->scope == rounds) g_ptr_array_add(states, n);
    }
    uint32_t count = ROUNDS_STATES + 3 * states->len;
    g_autofree uint32_t *first = g_new0(uint32_t, count);
    first[ROUNDS_OWNER] = define(s, rounds->owner);
    for (guint i = 0; i < states->len; i++) {
        node *state = states->pdata[i];
        first[ROUNDS_STATES + 3 * i] = define(s, state);
        first[ROUNDS_STATES + 3 * i + 1] = in_lanes(s, state->inputs[0]);
    }
    guint at = s->plan->steps->len;
    uint32_t *in = add_step(s, OP_ROUNDS, rounds->owner, 0, count, first)->in;
    add_body(s, rounds, nodes);
    in[ROUNDS_AGAIN] = rounds->again->owner->reg;
    for (guint i = 0; i < states->len; i++)
        in[ROUNDS_STATES + 3 * i + 2] = in_lanes(s, ((node *)states->pdata[i])->next);
    g_array_index(s->plan->steps, plan_step, at).end = s->plan->steps->len;
}

/* The loop directly inside `region` in which a node runs. */
static scope *loop_of(const node *n, const scope *region) {
    scope *loop = n->from->home;
    while (loop->parent->home != region) loop = loop->parent->home;
    return loop;
}

static void add_deferred(scheduler *s, node *n) {
    if (!n->deferred) return;
    n->deferred = false;
    for (uint32_t k = 0; k < n->count; k++) add_deferred(s, n->inputs[k]);
    add_node(s, n);
}

/* No more sinks may join a closed pass. */
static void close_pass(const pass *p) {
    if (p->loop->open_pass == p) p->loop->open_pass = NULL;
}

static void run_pass(scheduler *s, const scope *region, pass *due) {
    g_autoptr(GPtrArray) sinks = g_steal_pointer(&due->sinks);
    if (!sinks) return;
    close_pass(due);
    g_autoptr(GPtrArray) nodes = needed_nodes(s->g, sinks, due->loop);
    for (node **n = (node **)nodes->pdata, **end = n + nodes->len; n < end; n++)
        for (uint32_t k = 0; k < (*n)->count; k++) add_deferred(s, (*n)->inputs[k]);
    for (guint i = 0; i < sinks->len; i++) {
        node *sink = sinks->pdata[i];
        if (sink->scope->home != region) continue;
        sink->pending = NULL;
        add_reset(s, sink);
    }
    (due->loop->kind == SCOPE_LOOP ? add_loop : add_rounds)(s, due->loop, nodes);
}

static void wait_for_pass(GPtrArray *passes, node *sink, const scope *region) {
    scope *loop = loop_of(sink, region);
    if (!loop->open_pass)
        g_ptr_array_add(passes, loop->open_pass = g_memdup2(&(pass){loop, g_ptr_array_new()}, sizeof(pass)));
    g_ptr_array_add(loop->open_pass->sinks, sink);
    if (sink->scope->home == region) sink->pending = loop->open_pass;
}

static void add_here(scheduler *s, node *n, const scope *region) {
    bool made_by_loop = n->scope == region && n->op >= OP_INDEX && n->op <= OP_STATE;
    n->deferred = n->op == OP_GATHER && n != n->scope->rows;
    if (n->deferred || n->op == OP_CONSTANT || n->op == OP_TABLE || n->op == OP_DEMAND) return;
    for (uint32_t k = 0; k < n->count; k++) add_deferred(s, n->inputs[k]);
    if (op_is_sink(n->op) && n->scope->home == region) add_reset(s, n);
    if (!made_by_loop || n == s->g->root->index) add_node(s, n);
    if (n == n->scope->rows) add_reads(s, n);
}

/* The pass over a loop of `region` that an input waits for, or NULL. */
static pass *awaited(const node *input, const scope *region) {
    return input->scope->home == region ? input->pending : NULL;
}

static void add_body(scheduler *s, scope *region, GPtrArray *nodes) {
    g_autoptr(GPtrArray) passes = g_ptr_array_new_with_free_func(g_free);
    sort_into_stages(nodes, region);
    node **all = (node **)nodes->pdata;
    g_autofree uint32_t *stages = g_new(uint32_t, nodes->len); /* inner loops sort their nodes anew */
    for (guint i = 0; i < nodes->len; i++) stages[i] = all[i]->stage;
    for (guint i = 0, end = 0; i < nodes->len; i++) {
        for (; end < nodes->len && stages[end] == stages[i]; end++)
            for (uint32_t k = 0; k < all[end]->count; k++)
                if (awaited(all[end]->inputs[k], region)) close_pass(all[end]->inputs[k]->pending);
        for (uint32_t k = 0; k < all[i]->count; k++)
            if (awaited(all[i]->inputs[k], region)) run_pass(s, region, all[i]->inputs[k]->pending);
        if (all[i]->from->home == region)
            add_here(s, all[i], region);
        else if (all[i]->scope->loop_depth <= region->loop_depth)
            wait_for_pass(passes, all[i], region);
    }
    for (guint i = 0; i < passes->len; i++) run_pass(s, region, passes->pdata[i]);
    for (guint i = 0; i < nodes->len; i++) add_deferred(s, all[i]); /* the next values of states */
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
