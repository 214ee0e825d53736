/* search.c - loops that look for an item, and leave when they have found it:
 *
 *     for m in Muon:
 *         if delta_r(j, m) < 0.4:
 *             clean = False
 *             break
 *
 * Until it leaves, such a loop changes nothing that a later round reads. So all items run at once, and the names get
 * their values from the first that leaves. The items after it run too, so nothing in the body may be able to fail. */
#include "engine/graph/copy.h"
#include "lang/values/aliases.h"

typedef struct {
    pile on_the_way_out, temporary; /* bindings: the first are assigned only just before the loop is left */
    bool leaves, appends;
} names;

static bool pile_has(const pile *p, const void *item) {
    for (size_t i = 0; i < p->count; i++)
        if (p->items[i] == item) return true;
    return false;
}

static void note_name(compiler *c, names *found, pile *into, const char *name, name_use use) {
    compiler_spend(c, into->count / 64);
    found->appends |= use == NAME_APPENDED;
    binding *b = use == NAME_APPENDED ? NULL : frame_binding(c, c->frame, name);
    if (b && !pile_has(into, b)) pile_add(&c->arena, into, b);
}

static void note_on_the_way_out(compiler *c, void *found, const char *name, name_use use) {
    note_name(c, found, &((names *)found)->on_the_way_out, name, use);
}

static void note_temporary(compiler *c, void *found, const char *name, name_use use) {
    note_name(c, found, &((names *)found)->temporary, name, use);
}

static bool always_leaves(const syntax *block) {
    for (size_t i = 0; i < block->count; i++) {
        syntax_kind kind = block->kids[i]->kind;
        if (kind != S_ASSIGN && kind != S_UPDATE) return kind == S_BREAK || kind == S_RETURN;
    }
    return false;
}

static void sort_names(compiler *c, syntax *s, names *found) {
    if (!s) return;
    if (s->kind == S_BLOCK && always_leaves(s)) {
        found->leaves = true;
        scan_assignments(c, s, note_on_the_way_out, found);
    } else if (s->kind == S_BLOCK || s->kind == S_IF) {
        for (size_t i = s->kind == S_IF; i < s->count; i++) sort_names(c, s->kids[i], found);
    } else {
        found->leaves |= s->kind == S_BREAK || s->kind == S_RETURN;
        scan_assignments(c, s, note_temporary, found);
    }
}

/* Anything else might be changed in place, which the text of the body does not show. */
static bool start_plainly(compiler *c, const names *found) {
    for (size_t i = 0; i < found->on_the_way_out.count; i++) {
        const binding *b = found->on_the_way_out.items[i];
        const value *first = b->value ? b->value : binding_default(c, b);
        if (b->is_spelling || pile_has(&found->temporary, b) || !(is_scalar(first) || first->kind == V_NONE))
            return false;
    }
    return true;
}

typedef struct {
    mapping mapping;
    node *stops;
    pile leaves;
} at_the_stop;

/* What a leaf is for an item that leaves the loop. A flag that only says so becomes a constant. */
static node *leaf_at_stop(compiler *c, mapping *m, node *n) {
    at_the_stop *at = (at_the_stop *)m;
    while (n->op == OP_SELECT && n->arguments[0] == at->stops) n = n->arguments[1];
    node *both_hold = n->type == LANE_B && !n->array ? both(c, at->stops, n) : NULL;
    if (both_hold == at->stops || both_hold == c->g->no) n = graph_bool(c->g, both_hold == at->stops);
    pile_add(&c->arena, &at->leaves, n);
    return n;
}

/* Whether items that Python would never reach could fail, or take far longer than those before them. */
static bool is_risky(graph *g, const pile *leaves, const scope *region) {
    enum { MOST_CONSTANT_ITEMS = 64 };
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    for (size_t i = 0; i < leaves->count; i++)
        if (scope_within(((node *)leaves->items[i])->scope, region)) g_ptr_array_add(roots, leaves->items[i]);
    g_autoptr(GPtrArray) nodes = described_nodes(g, roots, region);
    for (guint i = 0; i < nodes->len; i++) {
        const node *n = nodes->pdata[i];
        if (may_fail(n) || n->op == OP_STATE) return true;
        if (n->op != OP_OWNER || n->scope->kind != SCOPE_LOOP) continue;
        const node *count = n->arguments[0];
        if (count->op == OP_CHECK || (is_constant(count) && count->immediate.i > MOST_CONSTANT_ITEMS)) return true;
    }
    return false;
}

/* Leaves in `outcomes` the value of each lasting name at the first item that leaves. NULL if the loop is no search;
 * else whether there is such an item. */
static node *find_outcomes(compiler *c, const names *found, undo_point point, scope *base, pile *outcomes) {
    if (c->g->effects->len > point.effects || c->kept.count > point.kept) return NULL;
    at_the_stop at = {{leaf_at_stop, NULL, NULL}, c->frame->broke->value->data, {0}};
    pile changes = undo_changes(c, point);
    for (size_t i = 0; i < changes.count; i++) {
        change *each = changes.items[i];
        const binding *b = each->binding;
        if (b == c->frame->left || pile_has(&found->temporary, b)) continue;
        bool is_flag = !*b->name && b->frame == c->frame;
        if (!is_flag && !pile_has(&found->on_the_way_out, b)) return NULL;
        if (!each->value || each->value->kind == V_UNUSABLE || value_holds_list(c, each->value)) return NULL;
        each->value = value_map(c, each->value, &at.mapping);
        pile_add(&c->arena, outcomes, each);
    }
    pile_add(&c->arena, &at.leaves, at.stops);
    pile_add(&c->arena, &at.leaves, c->g->at->owner);
    if (is_risky(c->g, &at.leaves, scope_below(base, c->g->at))) return NULL;

    node *any = sink(c, OP_ANY, base, at.stops);
    graph_filter(c->g, at.stops);
    for (size_t i = 0; i < outcomes->count; i++) {
        change *each = outcomes->items[i];
        each->value = value_pick(c, each->value, base, integer(c, 0), false); /* of equal keys the first wins */
    }
    return any;
}

bool run_search(compiler *c, syntax *s, value *list) {
    names found = {0};
    sort_names(c, s->kids[1], &found);
    syntax header = {.kind = S_FOR, .count = 4, .kids = (syntax *[]){NULL, NULL, NULL, s->kids[3]}};
    scan_assignments(c, &header, note_temporary, &found);
    if (!found.leaves || found.appends || !start_plainly(c, &found)) return false;

    scope *base = c->g->at;
    undo_point point = undo_begin(c);
    value *item = list_enter(c, list), *unknown = value_unusable(c, NULL, s);
    for (size_t i = 0; i < found.temporary.count; i++) binding_set(c, found.temporary.items[i], unknown);
    assign(c, s->kids[3], item, LOOP_TARGET);
    run_statement(c, s->kids[1]);
    pile outcomes = {0};
    node *any = find_outcomes(c, &found, point, base, &outcomes);
    undo_effects(c, point);
    undo_end(c, point);
    c->g->at = base;
    if (!any) return false;

    for (size_t i = 0; i < found.temporary.count; i++) binding_set(c, found.temporary.items[i], unknown);
    for (size_t i = 0; i < outcomes.count; i++) {
        const change *each = outcomes.items[i];
        binding *b = each->binding;
        binding_set(c, b, value_select(c, any, each->value, b->value ? b->value : binding_default(c, b)));
    }
    binding_set(c, c->frame->left, c->frame->broke->value);
    return true;
}
