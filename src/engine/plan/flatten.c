/* flatten.c - makes the filters of a loop into masks, where many sinks leave it, as those of variations do.
 *
 * Each variation selects other items, so what it computes behind its filters is its own, even where the values are the
 * same: the distance from a jet to the lepton, say. Computed in all lanes, these are equal nodes again, and one.
 *
 * Reductions may then move to a loop that goes "across" the lists: the first item of every list, then the second, and
 * so on (across_steps.c). There a sum, a count or a best is a lane-wise step, which adds each list's items in the same
 * order. The loop is built each way, and the cheapest by cost.c is kept. */
#include "engine/graph/copy.h"
#include "engine/plan/plan.h"

enum { LEAST_SINKS = 8 }; /* fewer do not repay sorting the lists */

static bool is_bounded_count(const node *n) {
    if (n->op == OP_IADD) return is_bounded_count(n->arguments[0]) && n->arguments[1]->op == OP_LENGTH;
    return n->op == OP_LENGTH || is_constant(n) || (n->op == OP_SUM && is_constant(n->arguments[1]));
}

/* Whether running the node for lanes that a filter around it drops could fail, take long or change its value. */
static bool needs_filter(const node *n, const scope *filter) {
    switch (n->op) {
    case OP_CALL: return may_fail(n);
    case OP_STATE: return true;
    case OP_CHECK: return n->from->home != filter->home; /* else it can take the mask */
    case OP_OWNER: return n->scope->kind == SCOPE_LOOP && !is_bounded_count(n->arguments[0]);
    default: break;
    }
    bool ends_in_loop = op_is_sink(n->op) && n->scope->home == filter->home && !scope_within(n->scope, filter);
    return ends_in_loop && !(n->op == OP_SCATTER && n->from->home == filter->home);
}

/* For each scope, by its id, whether it must stay a filter. */
static bool *find_needed_filters(const graph *g, const GPtrArray *nodes) {
    bool *needed = g_new0(bool, g->scope_count);
    for (guint i = 0; i < nodes->len; i++) {
        const node *n = nodes->pdata[i];
        for (const scope *s = n->from; s->loop_depth; s = s->parent)
            if (s->kind == SCOPE_FILTER) needed[s->id] |= needs_filter(n, s);
    }
    return needed;
}

typedef struct {
    copier copier;
    const bool *needed_filters;
    scope *loop, *flat; /* the same, unless `flat` goes across */
} flattener;

static bool dissolves(const flattener *f, const scope *s) {
    if (s->home != f->loop) return false;
    while (s != f->loop && !f->needed_filters[s->id]) s = s->parent;
    return s == f->loop;
}

/* Which lanes of the flat loop are those of a scope that dissolves. */
static node *mask_of(flattener *f, const scope *s) {
    graph *g = f->copier.g;
    if (s == f->loop) return f->flat->across ? f->flat->real : g->yes;
    node *outer = mask_of(f, s->parent), *own = copy_node(&f->copier, s->owner->arguments[0]);
    g->at = f->flat;
    return graph_binary(g, OP_AND, outer, own);
}

static node *outside_or_dissolved(copier *c, node *n) {
    const flattener *f = (flattener *)c;
    if (!scope_within(n->scope, f->loop)) return n;
    return n->op == OP_OWNER && dissolves(f, n->scope) ? f->flat->owner : NULL;
}

static node *unscattered(copier *c, node *n) {
    return n->op == OP_SCATTER && dissolves((flattener *)c, n->from) ? n->arguments[1] : NULL;
}

/* What must not run for other lanes takes the mask: a check, and a filter that stays. */
static node *masked(copier *c, node *n, node **in) {
    flattener *f = (flattener *)c;
    bool is_filter = n->op == OP_OWNER && n->scope->kind == SCOPE_FILTER;
    const scope *where = is_filter ? n->scope->parent : n->from;
    if ((is_filter || n->op == OP_CHECK) && dissolves(f, where)) {
        node *mask = mask_of(f, where), **condition = &in[is_filter ? 0 : 1];
        c->g->at = f->flat;
        *condition = graph_binary(c->g, OP_AND, mask, *condition);
    }
    return NULL;
}

/* The sink behind one filter, with all its arguments computed before that. */
static node *behind_one_filter(flattener *f, node *sink, node **in) {
    graph *g = f->copier.g;
    node *mask = mask_of(f, sink->from);
    g->at = f->flat;
    if (sink->from != f->loop) graph_enter(g, SCOPE_FILTER, false, mask);
    if (op_is_effect(sink->op)) return graph_new_effect(g, sink->op, sink->immediate.pointer, sink->count, in);
    return graph_sink_of(g, sink->op, sink->scope, sink->immediate, sink->count - 1, in + 1);
}

static node *fold_across(graph *g, scope *target, fold_kind kind, node *first, node *mask, node *term) {
    return graph_sink_of(g, OP_FOLD_ACROSS, target, (immediate){.i = kind}, 3, (node *[]){first, mask, term});
}

static node *count_across(graph *g, scope *target, node *mask, node *condition) {
    return fold_across(g, target, FOLD_SUM, graph_int(g, 0), graph_binary(g, OP_AND, mask, condition), graph_int(g, 1));
}

static node *as_across(flattener *f, const node *sink, node **in) {
    graph *g = f->copier.g;
    scope *target = sink->scope;
    node *mask = mask_of(f, sink->from), *last = in[sink->count - 1];
    g->at = f->flat;
    if (sink->op == OP_FOLD) {
        in[0] = in[1];
        in[1] = mask;
        return graph_sink_of(g, OP_FOLD_ACROSS, target, sink->immediate, sink->count, in);
    }
    node *zero = graph_constant(g, sink->type, (immediate){0});
    if (sink->op == OP_SUM && last->op == OP_BOOL_TO_INT) return count_across(g, target, mask, last->arguments[0]);
    if (sink->op == OP_SUM) return fold_across(g, target, FOLD_SUM, zero, mask, last);

    /* The kernels move only whole words, so truths travel as integers. */
    node *whole = last->type == LANE_B ? graph_unary(g, OP_BOOL_TO_INT, last) : last, *result;
    if (sink->op == OP_ANY)
        result = count_across(g, target, mask, last);
    else if (sink->op == OP_BEST)
        result = graph_sink_of(g, OP_BEST_ACROSS, target, sink->immediate, 3, (node *[]){mask, in[1], whole});
    else
        result = fold_across(g, target, FOLD_LAST, graph_constant(g, whole->type, (immediate){0}), mask, whole);
    g->at = target;
    return sink->type == LANE_B ? graph_binary(g, OP_ILT, graph_int(g, 0), result) : result;
}

static node *flat_form(flattener *f, node *sink) {
    g_autofree node **in = g_new0(node *, sink->count);
    for (uint32_t k = !op_is_effect(sink->op); k < sink->count; k++) in[k] = copy_node(&f->copier, sink->arguments[k]);
    f->copier.g->site = sink->site;
    return f->flat->across ? as_across(f, sink, in) : behind_one_filter(f, sink, in);
}

/* Marks, by their ids, the nodes that can fail in their own pass. Going across, the first lane to fail would not be the
 * earliest in the input. */
static bool *find_fallible(const graph *g, const GPtrArray *nodes) {
    bool *fallible = g_new0(bool, g->node_count);
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    for (guint i = 0; i < nodes->len; i++) {
        const node *n = nodes->pdata[i];
        fallible[n->id] = may_fail(n) || n->op == OP_STATE;
        list_needs(n, needs);
        for (guint k = 0; k < needs->len; k++) {
            const node *needed = needs->pdata[k];
            fallible[n->id] |= needed->scope->loop_depth > 0 && fallible[needed->id];
        }
    }
    return fallible;
}

static bool can_go_across(const node *sink, const scope *loop) {
    if (sink->scope != loop->parent) return false;
    if (sink->op == OP_SUM) return sink->type == LANE_F || sink->bits < 64; /* else it looks out for overflow */
    return sink->op == OP_FOLD || sink->op == OP_ANY || sink->op == OP_BEST || sink->op == OP_SCATTER;
}

static double cost_of_passes(graph *g, const GPtrArray *results, const scope *loop) {
    g_autoptr(GPtrArray) sinks = g_ptr_array_new();
    g_autoptr(GHashTable) loops = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < results->len; i++) {
        node *n = results->pdata[i];
        g_ptr_array_add(sinks, n = op_is_sink(n->op) ? n : n->arguments[1]); /* see as_across */
        g_hash_table_add(loops, n->from->home);
    }
    double cost = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, loops);
    for (void *region; g_hash_table_iter_next(&each, &region, NULL);) {
        g_autoptr(GPtrArray) nodes = needed_nodes(g, sinks, region);
        for (guint i = 0; i < nodes->len; i++)
            if (scope_within(((node *)nodes->pdata[i])->from, region)) cost += node_cost(nodes->pdata[i], loop);
    }
    return cost;
}

typedef struct {
    graph *g;
    rewriting how;
    const bool *needed_filters, *fallible;
    GHashTable *replacements;
} flattening;

static void flatten_loop(const flattening *all, scope *loop, const GPtrArray *sinks) {
    graph *g = all->g;
    g->at = loop->parent;
    graph_enter(g, SCOPE_LOOP, true, loop->owner->arguments[0]);
    copier hooks = {g, .settled = outside_or_dissolved, .instead = unscattered, .make = masked};
    flattener along = {hooks, all->needed_filters, loop, loop}, across = {hooks, all->needed_filters, loop, g->at};
    g_autoptr(GPtrArray) flat = g_ptr_array_new(), mixed = g_ptr_array_new();
    for (guint i = 0; i < sinks->len; i++) {
        node *sink = sinks->pdata[i];
        bool dissolved = dissolves(&along, sink->from);
        g_ptr_array_add(flat, dissolved ? flat_form(&along, sink) : sink);
        bool goes_across = dissolved && can_go_across(sink, loop) && !all->fallible[sink->id];
        g_ptr_array_add(mixed, goes_across ? flat_form(&across, sink) : flat->pdata[i]);
    }
    copier_clear(&along.copier);
    copier_clear(&across.copier);

    const GPtrArray *best = mixed;
    if (all->how != REWRITE_ALWAYS) {
        if (cost_of_passes(g, flat, loop) < cost_of_passes(g, best, loop)) best = flat;
        if (cost_of_passes(g, sinks, loop) <= cost_of_passes(g, best, loop)) return;
    }
    for (guint i = 0; i < sinks->len; i++)
        if (best->pdata[i] != sinks->pdata[i]) g_hash_table_insert(all->replacements, sinks->pdata[i], best->pdata[i]);
}

/* Only loops that lie in no other: they are the ones that variations multiply, and no two of them overlap. */
static bool leaves_outer_loop(const node *n) {
    const scope *loop = n->from->home;
    if (!op_is_sink(n->op) || n->scope->loop_depth > 0 || loop->loop_depth != 1 || loop->kind != SCOPE_LOOP)
        return false;
    return n->op != OP_SUMMARIZE && n->op != OP_FILL_EACH && !(n->op == OP_COLLECT && n->immediate.i == COLLECT_LANES);
}

void flatten_loops(graph *g, rewriting how) {
    g_autoptr(GPtrArray) nodes = described_nodes(g, g->effects, g->root);
    g_autoptr(GPtrArray) by_loop = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autofree GPtrArray **sinks_of = g_new0(GPtrArray *, g->scope_count);
    for (guint i = 0; i < nodes->len; i++) {
        node *n = nodes->pdata[i];
        if (!leaves_outer_loop(n)) continue;
        GPtrArray **sinks = &sinks_of[n->from->home->id];
        if (!*sinks) g_ptr_array_add(by_loop, *sinks = g_ptr_array_new());
        g_ptr_array_add(*sinks, n);
    }
    g_autofree bool *needed_filters = find_needed_filters(g, nodes), *fallible = find_fallible(g, nodes);
    g_autoptr(GHashTable) replacements = g_hash_table_new(NULL, NULL);
    flattening all = {g, how, needed_filters, fallible, replacements};
    for (guint i = 0; i < by_loop->len; i++) {
        const GPtrArray *sinks = by_loop->pdata[i];
        if (how == REWRITE_ALWAYS || sinks->len >= LEAST_SINKS)
            flatten_loop(&all, ((node *)sinks->pdata[0])->from->home, sinks);
    }
    graph_replace(g, replacements);
}
