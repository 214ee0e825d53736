/* order.c - finds the nodes that others need, and the stage in which each can run. */
#include "engine/plan/plan.h"

void visit_node(GPtrArray *found, node *n, const scope *region, uint32_t mark) {
    if (!n || n->visit == mark || !scope_within(n->scope, region)) return;
    n->visit = mark;
    g_ptr_array_add(found, n);
}

typedef struct {
    uint64_t key;
    node *node;
} keyed;

/* A radix sort, of copies of the keys: a large graph does not fit the cache. */
void sort_by_turn(GPtrArray *nodes) {
    enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };
    size_t count = nodes->len;
    g_autofree keyed *memory = g_new(keyed, 2 * count + 1);
    keyed *from = memory, *to = memory + count;
    uint64_t differing = 0;
    for (size_t i = 0; i < count; i++) {
        node *n = nodes->pdata[i];
        from[i] = (keyed){(uint64_t)n->turn << 32 | n->id, n};
        differing |= from[i].key ^ from[0].key;
    }
    for (int shift = 0; shift < 64; shift += DIGIT_BITS) {
        if ((differing >> shift) % DIGITS == 0) continue;
        uint32_t next[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++) next[(from[i].key >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++) next[digit] += next[digit - 1];
        for (size_t i = 0; i < count; i++) to[next[(from[i].key >> shift) % DIGITS]++] = from[i];
        keyed *sorted = to;
        to = from;
        from = sorted;
    }
    for (size_t i = 0; i < count; i++) nodes->pdata[i] = from[i].node;
}

/* What a node needs besides its inputs: the lanes that it runs in and, for rounds, how they go on. Some are NULL. */
typedef struct {
    node *lanes, *outer_lanes, *index, *next_round;
} context;

static node *lanes_of(const scope *s) { return s->rows ? s->rows : s->owner; }

static context context_of(const node *n) {
    const scope *s = n->from;
    if (n->op != OP_OWNER) return (context){.lanes = lanes_of(s), .next_round = n->op == OP_STATE ? n->next : NULL};
    /* An owner stands for its whole scope. */
    context around = {.lanes = lanes_of(s), .outer_lanes = lanes_of(s->parent)};
    if (s->again)
        around.next_round = s->again->owner;
    else
        around.index = s->index;
    return around;
}

GPtrArray *needed_nodes(graph *g, const GPtrArray *roots, const scope *region) {
    uint32_t mark = graph_new_mark(g);
    GPtrArray *found = g_ptr_array_new();
    for (guint i = 0; i < roots->len; i++) visit_node(found, roots->pdata[i], g->root, mark);
    for (guint i = 0; i < found->len; i++) {
        node *n = found->pdata[i];
        context around = context_of(n);
        node *others[] = {around.lanes, around.outer_lanes, around.index, around.next_round};
        for (uint32_t k = 0; k < n->count; k++) visit_node(found, n->inputs[k], region, mark);
        for (size_t k = 0; k < G_N_ELEMENTS(others); k++) visit_node(found, others[k], region, mark);
    }
    sort_by_turn(found);
    return found;
}

/* Whether the node is a sink out of a loop of `region`, whose value is whole only when a pass has ended. */
static bool ends_pass(const node *n, const scope *region) {
    return n->scope->home == region && n->from->home != region;
}

/* Puts `n` no earlier than what it needs, and a stage later if that ends a pass. */
static void follow(node *n, const node *needed, const scope *region, bool *changed) {
    if (!needed || !scope_within(needed->scope, region)) return;
    uint32_t stage = needed->stage + ends_pass(needed, region);
    *changed |= stage > n->stage;
    n->stage = MAX(n->stage, stage);
}

/* A counting sort, which keeps the order within a stage. */
static void sort_by_stage(GPtrArray *nodes) {
    g_autofree node **all = g_memdup2(nodes->pdata, nodes->len * sizeof(node *));
    uint32_t stages = 0;
    for (guint i = 0; i < nodes->len; i++) stages = MAX(stages, all[i]->stage + 1);
    g_autofree guint *next = g_new0(guint, stages + 1);
    for (guint i = 0; i < nodes->len; i++) next[all[i]->stage + 1]++;
    for (uint32_t stage = 1; stage < stages; stage++) next[stage] += next[stage - 1];
    for (guint i = 0; i < nodes->len; i++) nodes->pdata[next[all[i]->stage]++] = all[i];
}

/* Rounds need what was made after them, so one sweep may not be enough. */
void sort_into_stages(GPtrArray *nodes, const scope *region) {
    for (guint i = 0; i < nodes->len; i++) ((node *)nodes->pdata[i])->stage = 0;
    for (bool changed = true; changed;) {
        changed = false;
        for (guint i = 0; i < nodes->len; i++) {
            node *n = nodes->pdata[i];
            context around = context_of(n);
            for (uint32_t k = 0; k < n->count; k++) follow(n, n->inputs[k], region, &changed);
            follow(n, around.lanes, region, &changed);
            follow(n, around.outer_lanes, region, &changed);
            /* Seen from outside, rounds run as a whole. Inside, the next round follows this one and orders nothing. */
            if (n->scope != region) follow(n, around.next_round, region, &changed);
        }
    }
    sort_by_stage(nodes);
}
