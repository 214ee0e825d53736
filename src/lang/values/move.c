/* move.c - takes values out of the scope that made them.
 *
 * A leaf that is cheap, such as a column's value at start + index, is written again in the new place. A dear one is
 * computed where it is and carried over by a sink. A list moves by making its loop anew around the moved leaves. */
#include "lang/compiler.h"

typedef struct mover mover;
struct mover {
    mapping mapping;
    scope *from; /* where the value is */
    /* Moves a node of the region that is not written again. */
    node *(*carry)(compiler *c, const mover *m, node *n);
    node *index;    /* if set, stands for the index of the region's loop */
    scope *base;    /* the scope around the region */
    node *position; /* of the lane in arrays collected from the region */
    node *key;      /* for picking, with `greatest` */
    bool greatest;
    bool rewrites_all; /* the leaves are those of a settled list */
    mover *outer;      /* for a list within a moving value: the mover of what its items take from outside its loop */
    scope *outer_to;
};

static bool inside(const mover *m, const node *n) { return scope_within(n->scope, m->mapping.region); }

static int cost_of(opcode op) {
    enum { TOO_DEAR = 1000 };
    if (op == OP_INDEX) return 0;
    if (op == OP_FDIV || op == OP_SQRT || op == OP_IDIV || op == OP_IMOD) return 6;
    if (op <= OP_IEQ || op == OP_SELECT) return 1;
    return op_reads_view(op) || op == OP_AT || op == OP_ENTRY || op == OP_COMBINATION || op == OP_PERMUTATION
               ? 2
               : TOO_DEAR;
}

static bool is_cheap(const mover *m, const node *n, allowance *left) {
    if (!inside(m, n)) return true;
    if (--left->visits < 0) return false;
    if (is_choice(n) && left->cost > 0) {
        int before = left->cost;
        if (!is_cheap(m, n->arguments[1], left)) return false;
        int after_first = left->cost;
        left->cost = before;
        if (!is_cheap(m, n->arguments[2], left)) return false;
        left->cost = MIN(left->cost, after_first);
        return true;
    }
    if ((left->cost -= cost_of(n->op)) < 0) return false;
    for (uint32_t i = 0; i < n->count; i++)
        if (!is_cheap(m, n->arguments[i], left)) return false;
    return true;
}

static node *rewrite(compiler *c, mover *m, node *n) {
    if (!inside(m, n)) {
        if (!m->outer || n->array) return n;
        scope *at = c->g->at;
        c->g->at = m->outer_to;
        n = m->outer->mapping.leaf(c, &m->outer->mapping, n);
        c->g->at = at;
        return n;
    }
    if (n->op == OP_INDEX) return m->index ? m->index : m->carry(c, m, n);
    node *in[3];
    for (uint32_t i = 0; i < n->count; i++) in[i] = rewrite(c, m, n->arguments[i]);
    return graph_rewrite(c->g, n, in);
}

static node *move_leaf(compiler *c, mapping *visit, node *n) {
    mover *m = (mover *)visit;
    allowance left = {m->key || m->index || !m->position ? 28 : 0, ALLOWED_VISITS};
    return m->rewrites_all || is_cheap(m, n, &left) ? rewrite(c, m, n) : m->carry(c, m, n);
}

static value *move_list(compiler *c, mapping *visit, value *list);

/* Makes the loop of a settled list again, in the current scope. */
static value *loop_again(compiler *c, mover *m, value *list) {
    scope *to = c->g->at;
    node *valid = m->mapping.leaf(c, &m->mapping, list->valid), *length = m->mapping.leaf(c, &m->mapping, list->data);
    mover items = {{move_leaf, move_list, list->inner}, .rewrites_all = true, .outer = m, .outer_to = to};
    items.index = graph_loop(c->g, length);
    value *moved = list_finish(c, to, value_map(c, list->item, &items.mapping), list->is_array);
    moved->valid = valid;
    moved->nullable = list->nullable;
    moved->settled = true;
    return moved;
}

typedef struct {
    mapping mapping;
    const scope *loop, *region;
    bool found;
} array_search;

static node *search_leaf(compiler *c, mapping *visit, node *n) {
    array_search *s = (array_search *)visit;
    if (n->array) s->found |= scope_within(n->scope, s->region);
    for (uint32_t i = 0; !n->array && i < n->count && scope_within(n->scope, s->loop); i++)
        search_leaf(c, visit, n->arguments[i]);
    return n;
}

static value *search_list(compiler *c, mapping *visit, value *list) {
    array_search *s = (array_search *)visit, items = *s;
    list = list_settle(c, list);
    if (s->loop) search_leaf(c, visit, list->valid), search_leaf(c, visit, list->data);
    if (!s->loop || !scope_within(list->inner, s->loop)) items.loop = list->inner;
    value_map(c, list->item, &items.mapping);
    s->found |= items.found;
    return list;
}

/* Whether the items come from arrays that last only as long as one block of the region's lanes. */
static bool needs_copy(compiler *c, const mover *m, value *list) {
    array_search s = {{search_leaf, search_list, NULL}, NULL, m->mapping.region, false};
    search_list(c, &s.mapping, list);
    return s.found;
}

static value *move_list(compiler *c, mapping *visit, value *list) {
    mover *m = (mover *)visit;
    bool moves = false;
    for (const mover *each = m; each; each = each->outer) moves |= scope_within(list->base, each->mapping.region);
    if (!moves) return list;
    if (!m->position || !needs_copy(c, m, list)) return loop_again(c, m, list_settle(c, list));
    scope *to = c->g->at;
    c->g->at = m->from;
    value *stored = value_store(c, list, m->base, STORE_VARYING);
    c->g->at = to;
    return value_restore(c, stored, m->base, m->position);
}

static node *lift_leaf(compiler *c, mapping *visit, node *n) {
    mover *m = (mover *)visit;
    scope *to = c->g->at;
    c->g->at = m->from;
    n = graph_lift(c->g, n, m->base);
    c->g->at = to;
    return n;
}

static value *move_out(compiler *c, value *v, mover *m) {
    m->from = c->g->at;
    m->mapping.region = scope_below(m->base, m->from);
    c->g->at = m->base;
    v = value_map(c, v, &m->mapping);
    c->g->at = m->from;
    return v;
}

value *value_lift(compiler *c, value *v, scope *outer) {
    return c->g->at == outer ? v : move_out(c, v, &(mover){{lift_leaf, move_list, NULL}, .base = outer});
}

/* Whether `n` is an item, as it was stored, of an array that outlives the region. */
static bool is_lasting_item(const mover *m, const node *n) {
    if (n->op != OP_AT) return false;
    const node *array = n->arguments[0];
    return !inside(m, array) && inside(m, n->arguments[1]) && n->bits == array->bits && n->stored == array->stored;
}

static node *carry_by_sink(compiler *c, const mover *m, node *n) {
    /* One position serves all the fields of a record, and need not wait for their arrays. */
    if (is_lasting_item(m, n)) return array_at(c, n->arguments[0], carry_by_sink(c, m, n->arguments[1]));
    scope *to = c->g->at;
    c->g->at = m->from;
    n = m->key ? graph_sink(c->g, OP_BEST, m->base, (immediate){.i = m->greatest}, m->key, n)
               : sink(c, OP_COLLECT, m->base, n);
    c->g->at = to;
    return m->key ? n : array_at(c, n, m->position);
}

value *value_pick(compiler *c, value *item, scope *outer, node *key, bool greatest) {
    mover m = {{move_leaf, move_list, NULL}, .carry = carry_by_sink, .base = outer, .key = key, .greatest = greatest};
    return move_out(c, item, &m);
}

typedef struct {
    mapping mapping;
    bool found;
} list_search;

static node *same_leaf(G_GNUC_UNUSED compiler *c, G_GNUC_UNUSED mapping *m, node *n) { return n; }

static value *note_list(G_GNUC_UNUSED compiler *c, mapping *m, value *list) {
    ((list_search *)m)->found = true;
    return list;
}

bool value_holds_list(compiler *c, value *v) {
    list_search search = {{same_leaf, note_list, NULL}, false};
    value_map(c, v, &search.mapping);
    return search.found;
}

/* The item at `index`, in the current scope. Unless the list's length is known, every leaf is stored. */
static value *find_item(compiler *c, value *list, node *index) {
    node *start = array_operation(c, list->base, OP_STARTS, list_length(c, list));
    scope *region = scope_below(list->base, list->inner);
    mover m = {{move_leaf, move_list, region}, list->inner, carry_by_sink,
               list->data ? index : NULL,      list->base,  .position = op2(c, OP_IADD, start, index)};
    return value_map(c, list->item, &m.mapping);
}

value *list_item(compiler *c, value *list, node *index) {
    if (!list->data) list = list_settle(c, list);
    return index == list->inner->index ? list->item : find_item(c, list, index);
}

value *list_settle(compiler *c, value *list) {
    if (list->settled) return list;
    if (list->settled_form) return list->settled_form;
    scope *at = c->g->at;
    c->g->at = list->base;
    node *index = graph_loop(c->g, list_length(c, list));
    value *settled = list_finish(c, list->base, find_item(c, list, index), list->is_array);
    settled->valid = list->valid;
    settled->nullable = list->nullable;
    settled->objects = list->objects;
    settled->settled = true;
    c->g->at = at;
    return list->settled_form = settled;
}

static value *settle_list(compiler *c, G_GNUC_UNUSED mapping *m, value *list) { return list_settle(c, list); }

value *value_settle(compiler *c, value *v) {
    if (v->kind != V_LIST && v->depth == 0) return v;
    return value_map(c, v, &(mapping){same_leaf, settle_list, NULL});
}
