/* cuts_first.c - moves work behind the cuts that follow it in the text, if only what comes after them needs it.
 *
 * All that the outputs behind a cut need is copied with the cut's scope in the place of the root. Values that something
 * before the cut needs too stay where they are, and are gathered. Two kinds of those must be computed again, so the
 * move is made only where it saves more than that costs:
 * - What is inside a loop lasts only for a pass.
 * - An array holds the items of its scope's lanes end to end, so it goes together with the positions in it. */
#include "engine/graph/copy.h"
#include "engine/plan/plan.h"

enum { MAX_MOVES = 16 }; /* each goes through the whole graph */

typedef struct {
    scope *demand;   /* the innermost scope outside loops that holds all the outputs that need it */
    bool positional; /* its value depends on which lanes an array's scope has */
} node_facts;

static scope *outside_loops(scope *s) {
    while (s->loop_depth) s = s->parent;
    return s;
}

/* Whether a sink leaves the chain of scopes that leads to `cut`, or comes out of it, for a scope further out. */
static bool leaves_chain(const node *n, const scope *cut) {
    if (!op_is_sink(n->op) || op_is_effect(n->op) || scope_within(n->scope, cut)) return false;
    return scope_within(cut, n->from) || scope_within(n->from, cut);
}

/* Where a node needs its own needs. The condition of a scope is needed before that scope. */
static scope *passed_demand(const node *n, scope *demand) {
    if (n->op == OP_OWNER && scope_within(demand, n->scope)) return n->scope->parent;
    return demand;
}

static bool gives_positions(const node *n, const node_facts *facts) {
    if (n->op == OP_STARTS || n->op == OP_ARRAY_STARTS || n->op == OP_GROUP) return true;
    if (n->type != LANE_I || n->op == OP_OWNER || op_is_effect(n->op)) return false;
    if (n->op == OP_AT) return facts[n->arguments[0]->id].positional;
    bool positional = n->op == OP_STATE && facts[n->next_described->id].positional;
    positional |= n->op == OP_COLLECT && n->immediate.i == COLLECT_LANES;
    for (uint32_t k = op_is_sink(n->op); k < n->count; k++) positional |= facts[n->arguments[k]->id].positional;
    return positional;
}

/* By the nodes' ids. Rounds need what was made after them, so one sweep may not be enough. */
static node_facts *find_facts(graph *g, const GPtrArray *nodes) {
    node_facts *facts = g_new0(node_facts, g->node_count);
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    for (guint i = 0; i < g->effects->len; i++) {
        const node *effect = g->effects->pdata[i];
        facts[effect->id].demand = outside_loops(effect->from);
    }
    for (bool changed = true; changed;) {
        changed = false;
        for (guint i = nodes->len; i-- > 0;) {
            const node *n = nodes->pdata[i], *forwards = nodes->pdata[nodes->len - 1 - i];
            if (!facts[forwards->id].positional && gives_positions(forwards, facts))
                changed = facts[forwards->id].positional = true;
            if (!facts[n->id].demand) continue;
            list_needs(n, needs);
            for (guint k = 0; k < needs->len; k++) {
                const node *needed = needs->pdata[k];
                scope *before = facts[needed->id].demand;
                facts[needed->id].demand = common_scope(before, passed_demand(n, facts[n->id].demand));
                changed |= needed->id > n->id && facts[needed->id].demand != before;
            }
        }
    }
    return facts;
}

typedef struct {
    copier copier;
    const node_facts *facts;
    scope *cut;
    bool impossible;
} mover;

static bool only_behind(const mover *m, const node *n) { return scope_within(m->facts[n->id].demand, m->cut); }

static node *stays(copier *c, node *n) {
    mover *m = (mover *)c;
    if (n->op == OP_OWNER) return scope_within(m->cut, n->scope) ? m->cut->owner : NULL;
    if (op_is_effect(n->op) || n->scope->loop_depth || scope_within(n->scope, m->cut)) return NULL;
    bool tied = n->array || m->facts[n->id].positional;
    if (leaves_chain(n, m->cut)) {
        m->impossible |= tied;
        return n;
    }
    /* A value of a side branch is not visible from the cut's scope. */
    return only_behind(m, n) || tied || !scope_within(m->cut, n->scope) ? NULL : n;
}

/* The start of a lane's items, if `n` reads an item of an array that stays before the cut; or NULL. */
static node *start_in_shared_array(const mover *m, const node *n) {
    if (n->op != OP_AT) return NULL;
    const node *array = n->arguments[0];
    node *position = n->arguments[1];
    if (array->op != OP_COLLECT || !scope_within(m->cut->parent, array->scope)) return NULL;
    if (only_behind(m, array) || m->facts[array->id].positional) return NULL;
    if (position->op == OP_IADD && !m->facts[position->arguments[1]->id].positional) position = position->arguments[0];
    return position->op == OP_STARTS && position->scope == array->scope ? position : NULL;
}

/* The usual way to read an array, at a lane's start plus an index, can go on reading the one that stays. */
static node *stays_or_reads_shared(copier *c, node *n) {
    node *start = start_in_shared_array((mover *)c, n), *kept = stays(c, n);
    if (kept || !start) return kept;
    node *index = n->arguments[1] == start ? graph_int(c->g, 0) : copy_node(c, n->arguments[1]->arguments[1]);
    scope *at = c->g->at;
    c->g->at = copy_scope(c, n->from);
    node *item = graph_rewrite(c->g, n, (node *[]){n->arguments[0], graph_binary(c->g, OP_IADD, start, index)});
    c->g->at = at;
    return item;
}

/* Half of the events are taken to pass. Loops over some of the events cost more than those over whole columns. */
static bool pays(const mover *m) {
    enum { LEAST_SAVING = 150 };
    double saved = 0, repeated = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, m->copier.copies);
    for (void *key, *copy; g_hash_table_iter_next(&each, &key, &copy);) {
        const node *n = key;
        if (n == copy || n->op == OP_OWNER || scope_within(n->from, m->cut)) continue;
        *(only_behind(m, n) ? &saved : &repeated) += node_cost(n, outside_loops(n->from));
    }
    return saved > 4 * repeated + LEAST_SAVING;
}

static void move_behind(graph *g, scope *cut, const node_facts *facts, rewriting how) {
    mover m = {{g, .settled = stays_or_reads_shared, .root = cut}, facts, cut, false};
    g_autoptr(GPtrArray) moved = g_ptr_array_copy(g->effects, NULL, NULL);
    g->floor = cut;
    for (guint i = 0; i < moved->len; i++)
        if (scope_within(((node *)moved->pdata[i])->from, cut)) moved->pdata[i] = copy_node(&m.copier, moved->pdata[i]);
    g->floor = NULL;
    bool moves = !m.impossible && (how == REWRITE_ALWAYS || pays(&m));
    if (moves) memcpy(g->effects->pdata, moved->pdata, moved->len * sizeof(node *));
    copier_clear(&m.copier);
}

static gint by_depth(gconstpointer a, gconstpointer b) {
    const scope *x = *(scope *const *)a, *y = *(scope *const *)b;
    return x->depth != y->depth ? (int)x->depth - (int)y->depth : (int)x->id - (int)y->id;
}

/* The cuts deeper than `done` for which some dear work comes too early, outermost first. */
static GPtrArray *find_late_cuts(const GPtrArray *nodes, const node_facts *facts, uint32_t done, rewriting how) {
    enum { DEAR = 15 };
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GPtrArray *cuts = g_ptr_array_new();
    for (guint i = 0; i < nodes->len; i++) {
        const node *n = nodes->pdata[i];
        if (how != REWRITE_ALWAYS && node_cost(n, outside_loops(n->from)) < DEAR) continue;
        for (scope *s = facts[n->id].demand; s->depth > done && !scope_within(n->from, s); s = s->parent)
            if (s->is_cut && g_hash_table_add(seen, s)) g_ptr_array_add(cuts, s);
    }
    g_ptr_array_sort(cuts, by_depth);
    return cuts;
}

void put_cuts_first(graph *g, rewriting how) {
    uint32_t done = 0;
    for (int moves = 0; moves < MAX_MOVES; moves++) {
        g_autoptr(GPtrArray) nodes = described_nodes(g, g->effects, g->root);
        g_autofree node_facts *facts = find_facts(g, nodes);
        g_autoptr(GPtrArray) cuts = find_late_cuts(nodes, facts, done, how);
        if (cuts->len == 0) return;
        /* Cuts of one depth have no output in common, so the facts hold for all of them. */
        done = ((scope *)cuts->pdata[0])->depth;
        for (guint i = 0; i < cuts->len && ((scope *)cuts->pdata[i])->depth == done; i++)
            move_behind(g, cuts->pdata[i], facts, how);
    }
}
