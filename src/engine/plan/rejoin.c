/* rejoin.c - goes through a selection where it is made, and not through a stored copy of it.
 *
 * A list that is used behind a cut or in a branch is collected into arrays, and a second loop reads these. If that loop
 * only takes each item in turn, its work can be done in the lanes of the first, and nothing need be stored. That makes
 * the loops of all variations one loop again, which flatten.c can then work on. */
#include "engine/graph/copy.h"
#include "engine/plan/plan.h"

/* A reduction behind a cut is moved before it only if it then shares its loop with those of so many other lists. */
enum { LEAST_LISTS_TO_LEAVE_CUT = 4 };

typedef struct {
    copier copier;
    scope *loop;       /* over the stored items */
    const node *count; /* of the lanes that they came from */
    const node *sink;  /* that is being moved */
} rejoiner;

/* The count of the selection's lanes, if that is what the loop runs over; or NULL. */
static const node *selection_count(const scope *loop) {
    if (loop->kind != SCOPE_LOOP) return NULL;
    const node *count = loop->owner->arguments[0];
    if (count->op != OP_SUM || count->type != LANE_I || !is_constant(count->arguments[1])) return NULL;
    if (count->arguments[1]->immediate.i != 1 || count->scope->home != loop->parent->home) return NULL;
    for (const scope *s = count->from; s != count->scope; s = s->parent)
        if (s->kind == SCOPE_ROUNDS) return NULL; /* their lanes do not come event by event */
    return count->from->home != count->scope->home ? count : NULL;
}

/* What was stored, if `n` reads the loop's own item of it; or NULL. */
static node *stored_value(copier *c, node *n) {
    const rejoiner *r = (rejoiner *)c;
    if (n->op != OP_AT) return NULL;
    const node *array = n->arguments[0], *position = n->arguments[1];
    if (array->op != OP_COLLECT || array->immediate.i == COLLECT_LANES) return NULL;
    if (array->from != r->count->from || array->scope != r->count->scope) return NULL;
    if (position->op != OP_IADD || position->arguments[1] != r->loop->index) return NULL;
    const node *start = position->arguments[0];
    bool own_start = start->op == OP_STARTS && start->arguments[0] == r->count && start->scope == array->scope;
    return own_start ? array->arguments[1] : NULL;
}

static node *in_selection(copier *c, node *n) {
    const rejoiner *r = (rejoiner *)c;
    if (n == r->loop->owner) return r->count->from->owner;
    /* Any node of a scope stands for its owner, and the root has none. */
    if (n == r->loop->parent->owner) return (node *)r->count;
    /* What an earlier pass over the same loop carried out stays as it is. */
    if (n != r->sink && !scope_within(n->scope, r->loop)) return n;
    return stored_value(c, n);
}

static bool holds_call(graph *g, const GPtrArray *roots, const scope *region) {
    g_autoptr(GPtrArray) nodes = described_nodes(g, roots, region);
    for (guint i = 0; i < nodes->len; i++) {
        const node *n = nodes->pdata[i];
        if (n->op == OP_CALL && scope_within(n->scope, region)) return true;
    }
    return false;
}

/* Whether all that the sink needs can be had in the selection's lanes, at no great cost and with no new failure. */
static bool can_rejoin(rejoiner *r, node *sink) {
    bool leaves_cut = r->loop->parent != r->count->scope;
    g_autoptr(GPtrArray) found = g_ptr_array_new(), needs = g_ptr_array_new(), made_again = g_ptr_array_new();
    uint32_t mark = graph_new_mark(r->copier.g);
    g_ptr_array_add(made_again, r->count->from->owner);
    g_ptr_array_add(found, sink);
    for (guint i = 0; i < found->len; i++) {
        node *n = found->pdata[i], *stored = stored_value(&r->copier, n);
        if (stored) g_ptr_array_add(made_again, stored);
        if (stored || n == r->loop->owner) continue;
        if (n == r->loop->index || n->op == OP_STATE) return false;
        /* Before the cut, it would run for events that the text keeps from it. */
        bool is_loop = n->op == OP_OWNER && n->scope->kind != SCOPE_FILTER;
        if (leaves_cut && (may_fail(n) || is_loop)) return false;
        list_needs(n, needs);
        for (guint k = 0; k < needs->len; k++) {
            node *needed = needs->pdata[k];
            if (!scope_within(needed->scope, r->loop) && !scope_within(r->count->scope, needed->scope)) return false;
            visit_node(found, needed, r->loop, mark);
        }
    }
    return !holds_call(r->copier.g, made_again, scope_below(r->count->scope, r->count->from));
}

/* The loop that a sink or an effect leaves last, or NULL. */
static scope *loop_left(const node *n) {
    scope *left = NULL;
    for (scope *s = n->from; op_is_sink(n->op) && s != n->scope; s = s->parent)
        if (s->kind != SCOPE_FILTER) left = s;
    return left;
}

static bool is_reduction(const node *n) { return !op_is_effect(n->op) && !n->array; }

/* For each loop, by its id, how many selections from it are stored and gone through again. */
static uint32_t *count_selections(const graph *g, const GPtrArray *nodes) {
    uint32_t *selections = g_new0(uint32_t, g->scope_count);
    for (guint i = 0; i < nodes->len; i++) {
        const node *n = nodes->pdata[i], *count = n->op == OP_OWNER ? selection_count(n->scope) : NULL;
        if (count) selections[count->from->home->id]++;
    }
    return selections;
}

static bool is_shared(const uint32_t *selections, const node *count, rewriting how) {
    return how == REWRITE_ALWAYS || selections[count->from->home->id] >= LEAST_LISTS_TO_LEAVE_CUT;
}

/* The BEST whose winner's index `n` reads a stored selection at, or NULL. */
static const node *best_read_by(const node *n) {
    const node *position = n->op == OP_AT ? n->arguments[1] : NULL;
    if (!position || position->op != OP_IADD || position->arguments[0]->op != OP_STARTS) return NULL;
    const node *best = position->arguments[1];
    if (best->op != OP_BEST || best->arguments[2] != best->from->home->index) return NULL;
    const scope *loop = best->from->home;
    const node *start = position->arguments[0], *array = n->arguments[0];
    if (selection_count(loop) != start->arguments[0] || loop->parent != best->scope) return NULL;
    return scope_within(best->scope, start->scope) && array->scope == start->scope ? best : NULL;
}

/* An index means nothing outside its own loop. So each value that is read at the best item becomes a BEST itself. */
static void carry_best_values(graph *g, rewriting how) {
    g_autoptr(GPtrArray) nodes = described_nodes(g, g->effects, g->root);
    g_autoptr(GHashTable) replacements = g_hash_table_new(NULL, NULL);
    g_autofree uint32_t *selections = count_selections(g, nodes);
    for (guint i = 0; i < nodes->len; i++) {
        node *n = nodes->pdata[i];
        const node *best = best_read_by(n);
        if (!best || !is_shared(selections, selection_count(best->from->home), how)) continue;
        g->at = best->from->home;
        g->site = n->site;
        node *position = graph_binary(g, OP_IADD, n->arguments[1]->arguments[0], g->at->index);
        node *item = graph_rewrite(g, n, (node *[]){n->arguments[0], position});
        g->at = best->from;
        g_hash_table_insert(replacements, n,
                            graph_sink(g, OP_BEST, best->scope, best->immediate, best->arguments[1], item));
    }
    graph_replace(g, replacements);
}

void rejoin_selections(graph *g, rewriting how) {
    carry_best_values(g, how);
    g_autoptr(GPtrArray) nodes = described_nodes(g, g->effects, g->root);
    g_autoptr(GHashTable) replacements = g_hash_table_new(NULL, NULL);
    g_autofree uint32_t *selections = count_selections(g, nodes);
    for (guint i = 0; i < nodes->len; i++) {
        node *n = nodes->pdata[i];
        scope *loop = loop_left(n);
        const node *count = loop ? selection_count(loop) : NULL;
        if (!count || n->op == OP_SUMMARIZE) continue; /* the order of a summary's rows is part of its result */
        bool shared = is_shared(selections, count, how);
        if (loop->parent != count->scope && !(shared && is_reduction(n) && n->scope == loop->parent)) continue;
        rejoiner r = {{g, .settled = in_selection}, loop, count, n};
        if (can_rejoin(&r, n)) g_hash_table_insert(replacements, n, copy_node(&r.copier, n));
        copier_clear(&r.copier);
    }
    graph_replace(g, replacements);
}
