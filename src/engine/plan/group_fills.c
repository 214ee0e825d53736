/* group_fills.c - joins the fills that get one weight into a single step.
 *
 * An analysis fills a few variables in each of several regions, under each variation. One by one, every such fill has a
 * filter, gathers, a search for bins and a split of its weights (result/sums/limbs.h), all over a handful of lanes.
 * Joined in the scope that holds all the regions, a variable's bins are found once for all regions and all variations
 * of the weight, a weight is split once, and a region is just a list of lanes. */
#include "engine/graph/copy.h"
#include "engine/plan/plan.h"

/* All the operands of a group are alive at once, and should stay in the cache. Counting is cheap enough to need more
 * company before it gains. */
enum { MOST_FILLS = 64, LEAST_WEIGHTED = 2, LEAST_UNWEIGHTED = 6, MOST_DEPTH = 6 };

/* Whether `n` is known in `outer`, or follows by a few cheap steps from what is. */
static bool can_hoist(const node *n, const scope *outer, int depth) {
    if (is_constant(n) || scope_within(outer, n->scope)) return true;
    bool cheap = n->op <= OP_MIX || n->op == OP_SELECT || n->op == OP_BIN;
    if (!cheap || depth == MOST_DEPTH) return false;
    for (uint32_t k = 0; k < n->count; k++)
        if (!can_hoist(n->arguments[k], outer, depth + 1)) return false;
    return true;
}

static node *hoist(graph *g, node *n) {
    if (is_constant(n) || scope_within(g->at, n->scope)) return n;
    node *arguments[3];
    for (uint32_t k = 0; k < n->count; k++) arguments[k] = hoist(g, n->arguments[k]);
    return graph_rewrite(g, n, arguments);
}

static node *condition_of(const scope *filter) { return filter->owner->arguments[0]; }

static bool can_fill_from(const node *fill, const scope *outer) {
    for (const scope *s = fill->from; s != outer; s = s->parent)
        if (!can_hoist(condition_of(s), outer, 0)) return false;
    return can_hoist(fill->arguments[0], outer, 0) && (fill->count == 1 || can_hoist(fill->arguments[1], outer, 0));
}

/* Few events may pass a cut, so a fill stays behind it. */
static scope *outermost_scope(const node *fill) {
    scope *s = fill->from;
    while (s->kind == SCOPE_FILTER && !s->is_cut && can_fill_from(fill, s->parent)) s = s->parent;
    return s;
}

/* What the fills of a group have in common. */
typedef struct {
    const scope *outermost;
    const node *weight; /* as it would be computed there; NULL for none */
    const char *variation;
} group_key;

typedef struct {
    group_key key; /* first, for the hash table */
    GPtrArray *fills;
} group;

static guint hash_key(gconstpointer key) {
    const group_key *k = key;
    return (k->outermost->id * 31 + (k->weight ? k->weight->id : 0)) * 31 + g_direct_hash(k->variation);
}

static gboolean same_key(gconstpointer a, gconstpointer b) { return memcmp(a, b, sizeof(group_key)) == 0; }

static void free_group(gpointer freed) {
    g_ptr_array_unref(((group *)freed)->fills);
    g_free(freed);
}

/* The groups of the graph's fills, which leave its effects. */
static GPtrArray *take_groups(graph *g) {
    GPtrArray *groups = g_ptr_array_new_with_free_func(free_group);
    g_autoptr(GHashTable) open = g_hash_table_new(hash_key, same_key);
    guint kept = 0;
    for (guint i = 0; i < g->effects->len; i++) {
        node *fill = g->effects->pdata[i];
        if (fill->op != OP_FILL) {
            g->effects->pdata[kept++] = fill;
            continue;
        }
        g->at = outermost_scope(fill);
        g->site = fill->site;
        const output *histogram = fill->immediate.pointer;
        group_key key = {g->at, fill->count > 1 ? hoist(g, fill->arguments[1]) : NULL, histogram->variation};
        group *own = g_hash_table_lookup(open, &key);
        if (!own || own->fills->len == MOST_FILLS) {
            own = g_memdup2(&(group){key, g_ptr_array_new()}, sizeof *own);
            g_ptr_array_add(groups, own);
            g_hash_table_add(open, own);
        }
        g_ptr_array_add(own->fills, fill);
    }
    g_ptr_array_set_size(g->effects, (gint)kept);
    return groups;
}

/* Which lanes of the current scope reach `inner`. */
static node *reaching(graph *g, const scope *inner) {
    if (inner == g->at) return g->yes;
    node *outer = reaching(g, inner->parent);
    return graph_binary(g, OP_AND, outer, hoist(g, condition_of(inner)));
}

static void join_fills(graph *g, const GPtrArray *fills) {
    const node *first = fills->pdata[0];
    g->at = first->from;
    for (guint i = 1; i < fills->len; i++)
        while (!scope_within(((node *)fills->pdata[i])->from, g->at)) g->at = g->at->parent;
    g->site = first->site;

    node *operands[FILLS_TARGETS + 2 * MOST_FILLS], **next = operands + FILLS_TARGETS;
    const output **histograms = barn_arena_new(&g->arena, const output *, fills->len);
    operands[FILLS_WEIGHT] = first->count > 1 ? hoist(g, first->arguments[1]) : g->yes;
    operands[FILLS_ROW] = g->root->index;
    for (guint i = 0; i < fills->len; i++) {
        const node *fill = fills->pdata[i];
        histograms[i] = fill->immediate.pointer;
        node *chosen = reaching(g, fill->from);
        *next++ = hoist(g, fill->arguments[0]);
        *next++ = graph_node(g, OP_WHERE, LANE_I, (immediate){0}, 1, &chosen);
    }
    graph_effect(g, OP_FILLS, histograms, (size_t)(next - operands), operands);
}

void group_fills(graph *g, rewriting how) {
    /* Made last, the new nodes would also run last, and keep the values of all variations waiting in registers. */
    g->runs_early = true;
    g_autoptr(GPtrArray) groups = take_groups(g);
    for (guint i = 0; i < groups->len; i++) {
        const group *each = groups->pdata[i];
        guint least = each->key.weight ? LEAST_WEIGHTED : LEAST_UNWEIGHTED;
        if (how == REWRITE_ALWAYS || each->fills->len >= least)
            join_fills(g, each->fills);
        else
            g_ptr_array_extend(g->effects, each->fills, NULL, NULL);
    }
    g->runs_early = false;
}
