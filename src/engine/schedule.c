/* schedule.c - orders the graph's live nodes into steps.
 *
 * A pass over a loop computes whatever its sinks need inside the loop, so sinks should share passes. Nodes therefore
 * run in stages: a stage is all that can be done before another pass has to end, in the order in which it was made.
 * Every step writes a register of its own here; allocate_registers then shares them. */
#include "engine/plan.h"

typedef struct {
    barn_plan *plan;
    graph *g;
} scheduler;

typedef struct {
    scope *loop;
    GPtrArray *sinks;
} pass;

static void visit(GPtrArray *found, node *n, const scope *region, uint32_t mark) {
    if (!n || n->visit == mark || !scope_within(n->scope, region)) return;
    n->visit = mark;
    g_ptr_array_add(found, n);
}

static gint by_id(gconstpointer a, gconstpointer b) {
    uint32_t x = (*(node *const *)a)->id, y = (*(node *const *)b)->id;
    return (x > y) - (x < y);
}

/* What a node needs besides its inputs: the lanes that it runs in and, for rounds, how they go on. Some are NULL. */
typedef struct {
    node *lanes, *outer_lanes, *index, *next_round;
} context;

static node *lanes_of(const scope *s) { return s->rows ? s->rows : s->owner; }

static context context_of(const node *n) {
    const scope *s = n->from;
    if (n->op != OP_OWNER) return (context){.lanes = lanes_of(s), .next_round = n->op == OP_STATE ? n->next : NULL};
    return (context){lanes_of(s), lanes_of(s->parent), s->again ? NULL : s->index, s->again ? s->again->owner : NULL};
}

/* The roots, and all that they need whose value lives within `region`, in order. */
static GPtrArray *needed_nodes(graph *g, const GPtrArray *roots, const scope *region) {
    uint32_t mark = ++g->node_count; /* any number that was never a mark */
    GPtrArray *found = g_ptr_array_new();
    for (guint i = 0; i < roots->len; i++) visit(found, roots->pdata[i], g->root, mark);
    for (guint i = 0; i < found->len; i++) {
        node *n = found->pdata[i];
        context around = context_of(n);
        node *others[] = {around.lanes, around.outer_lanes, around.index, around.next_round};
        for (uint32_t k = 0; k < n->count; k++) visit(found, n->inputs[k], region, mark);
        for (size_t k = 0; k < G_N_ELEMENTS(others); k++) visit(found, others[k], region, mark);
    }
    g_ptr_array_sort(found, by_id);
    return found;
}

static bool ends_pass(const node *n, const scope *region) {
    return n->scope->home == region && n->from->home != region;
}

static void follow(node *n, const node *needed, const scope *region, bool *changed) {
    if (!needed || !scope_within(needed->scope, region)) return;
    uint32_t stage = needed->stage + ends_pass(needed, region);
    *changed |= stage > n->stage;
    n->stage = MAX(n->stage, stage);
}

static gint by_stage(gconstpointer a, gconstpointer b) {
    uint32_t x = (*(node *const *)a)->stage, y = (*(node *const *)b)->stage;
    return x == y ? by_id(a, b) : x > y ? 1 : -1;
}

/* Rounds need what was made after them, so one sweep may not be enough. */
static void sort_into_stages(GPtrArray *nodes, const scope *region) {
    for (guint i = 0; i < nodes->len; i++) ((node *)nodes->pdata[i])->stage = 0;
    for (bool changed = true; changed;) {
        changed = false;
        for (guint i = 0; i < nodes->len; i++) {
            node *n = nodes->pdata[i];
            context around = context_of(n);
            for (uint32_t k = 0; k < n->count; k++) follow(n, n->inputs[k], region, &changed);
            follow(n, around.lanes, region, &changed);
            follow(n, around.outer_lanes, region, &changed);
            if (n->scope != region) follow(n, around.next_round, region, &changed);
        }
    }
    g_ptr_array_sort(nodes, by_stage);
}

GPtrArray *schedule_live_nodes(graph *g) { return needed_nodes(g, g->effects, g->root); }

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

static void add_loop(scheduler *s, scope *loop, GPtrArray *nodes) {
    g_autoptr(GArray) in = g_array_new(false, false, sizeof(uint32_t));
    uint32_t own[] = {in_lanes(s, loop->owner->inputs[0]), define(s, loop->owner), define(s, loop->index)};
    g_array_append_vals(in, own, LOOP_ITEMS);
    bool lanes_used = false;
    for (guint i = 0; i < nodes->len; i++) {
        node *n = nodes->pdata[i];
        if (n->op == OP_ITEM && n->scope == loop) {
            uint32_t item[] = {n->inputs[0]->reg, define(s, n), new_register(s, REGISTER_I, n)};
            n->survey = item[ITEM_SURVEY];
            g_array_append_vals(in, item, ITEM_OPERANDS);
        }
        for (uint32_t k = 0; k < n->count; k++)
            lanes_used |= n->inputs[k] == loop->owner || n->inputs[k] == loop->index;
        lanes_used |= n->op == OP_STATE; /* its next value is not among its inputs */
    }
    guint at = s->plan->steps->len;
    add_step(s, OP_LOOP, loop->owner, 0, in->len, (const uint32_t *)in->data)->lanes_used = lanes_used;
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

static guint find_pass(GArray *waiting, const scope *loop) {
    guint i = waiting->len;
    while (i > 0 && g_array_index(waiting, pass, i - 1).loop != loop) i--;
    return i ? i - 1 : waiting->len;
}

static void run_pass(scheduler *s, const scope *region, GArray *waiting, guint index) {
    pass due = g_array_index(waiting, pass, index);
    g_array_remove_index(waiting, index);
    for (guint i = 0; i < due.sinks->len; i++) {
        node *sink = due.sinks->pdata[i];
        if (sink->scope->home != region) continue;
        sink->pending = false;
        add_reset(s, sink);
    }
    g_autoptr(GPtrArray) nodes = needed_nodes(s->g, due.sinks, due.loop);
    (due.loop->kind == SCOPE_LOOP ? add_loop : add_rounds)(s, due.loop, nodes);
    g_ptr_array_unref(due.sinks);
}

static void wait_for_pass(GArray *waiting, node *sink, const scope *region) {
    scope *loop = loop_of(sink, region);
    guint index = find_pass(waiting, loop);
    if (index == waiting->len) g_array_append_vals(waiting, &(pass){loop, g_ptr_array_new()}, 1);
    g_ptr_array_add(g_array_index(waiting, pass, index).sinks, sink);
    if (sink->scope->home == region) sink->pending = true;
}

static void add_here(scheduler *s, node *n, const scope *region) {
    bool made_by_loop = n->scope == region && n->op >= OP_INDEX && n->op <= OP_STATE;
    if (n->op == OP_CONSTANT || n->op == OP_TABLE || n->op == OP_DEMAND) return;
    if (op_is_sink(n->op) && n->scope->home == region) add_reset(s, n);
    if (!made_by_loop || n == s->g->root->index) add_node(s, n);
    if (n == n->scope->rows) add_reads(s, n);
}

static void run_passes_for(scheduler *s, const node *n, const scope *region, GArray *waiting) {
    for (uint32_t k = 0; k < n->count; k++) {
        const node *input = n->inputs[k];
        if (input->pending && input->scope->home == region)
            run_pass(s, region, waiting, find_pass(waiting, loop_of(input, region)));
    }
}

static void add_body(scheduler *s, scope *region, GPtrArray *nodes) {
    g_autoptr(GArray) waiting = g_array_new(false, false, sizeof(pass));
    sort_into_stages(nodes, region);
    node **all = (node **)nodes->pdata;
    g_autofree uint32_t *stages = g_new(uint32_t, nodes->len); /* inner loops sort their nodes anew */
    for (guint i = 0; i < nodes->len; i++) stages[i] = all[i]->stage;
    for (guint i = 0, end = 0; i < nodes->len; i++) {
        for (; end < nodes->len && stages[end] == stages[i]; end++) run_passes_for(s, all[end], region, waiting);
        if (all[i]->from->home == region)
            add_here(s, all[i], region);
        else if (all[i]->scope->loop_depth <= region->loop_depth)
            wait_for_pass(waiting, all[i], region);
    }
    while (waiting->len) run_pass(s, region, waiting, 0);
}

void schedule_steps(barn_plan *plan) {
    scheduler s = {plan, &plan->graph};
    g_autoptr(GPtrArray) nodes = schedule_live_nodes(s.g);
    new_register(&s, REGISTER_CONSTANT, s.g->no); /* register 0 is the result of steps that have none */
    for (guint i = 0; i < nodes->len; i++) {
        node *n = nodes->pdata[i];
        if (n->op == OP_CONSTANT || n->op == OP_TABLE) define(&s, n);
    }
    add_body(&s, s.g->root, nodes);
}
