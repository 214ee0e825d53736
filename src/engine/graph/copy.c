/* copy.c - see copy.h. It works from a stack of its own, since a chain of nodes can be as long as the text likes. */
#include "engine/graph/copy.h"

/* A sink's first argument leads from lanes to their owners, and follows from its scopes. */
static uint32_t first_described(const node *n) {
    if (n->op == OP_COLLECT && n->immediate.i == COLLECT_LANES) return n->count;
    return op_is_sink(n->op) && !op_is_effect(n->op);
}

/* The scope in which the graph stood when the node was made. */
static scope *made_in(const node *n) { return n->op == OP_OWNER ? n->from->parent : n->from; }

static bool owns_rounds(const node *n) { return n->op == OP_OWNER && n->scope->kind == SCOPE_ROUNDS; }

void list_needs(const node *n, GPtrArray *needs) {
    g_ptr_array_set_size(needs, 0);
    for (uint32_t k = first_described(n); k < n->count; k++) g_ptr_array_add(needs, n->arguments[k]);
    if (made_in(n)->owner) g_ptr_array_add(needs, made_in(n)->owner);
    if (n->op == OP_STATE) g_ptr_array_add(needs, n->next_described);
    if (owns_rounds(n)) {
        g_ptr_array_add(needs, n->scope->again->owner);
        g_ptr_array_add(needs, n->scope->index);
    }
}

GPtrArray *described_nodes(graph *g, const GPtrArray *roots, const scope *region) {
    uint32_t mark = graph_new_mark(g);
    GPtrArray *found = g_ptr_array_new();
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    for (guint i = 0; i < roots->len; i++) visit_node(found, roots->pdata[i], g->root, mark);
    for (guint i = 0; i < found->len; i++) {
        list_needs(found->pdata[i], needs);
        for (guint k = 0; k < needs->len; k++) visit_node(found, needs->pdata[k], region, mark);
    }
    sort_by_turn(found);
    return found;
}

void copier_clear(copier *c) {
    g_clear_pointer(&c->copies, g_hash_table_unref);
    g_clear_pointer(&c->stack, g_ptr_array_unref);
    g_clear_pointer(&c->open_rounds, g_ptr_array_unref);
}

/* NULL if it is still to be made. */
static node *copy_of(copier *c, node *n) {
    if (n->op == OP_CONSTANT || n->op == OP_TABLE || n == c->g->root->index) return n;
    node *copy = g_hash_table_lookup(c->copies, n);
    if (!copy && c->settled && (copy = c->settled(c, n))) g_hash_table_insert(c->copies, n, copy);
    return copy;
}

static scope *scope_copy_of(copier *c, const scope *s) {
    if (s->owner) return copy_of(c, s->owner)->scope;
    return c->root ? c->root : c->g->root;
}

static node *copy_owner(graph *g, const scope *s, node *argument) {
    if (s->kind == SCOPE_ROUNDS) return graph_rounds(g)->owner;
    graph_enter(g, s->kind, s->across, argument);
    g->at->is_cut |= s->is_cut;
    return g->at->owner;
}

static node *copy_check(graph *g, const node *n, node *const *in) {
    if (in[1] == g->no) return in[0];
    node *check = graph_node(g, OP_CHECK, n->type, n->immediate, n->count, in);
    if (!check->message) check->message = n->message;
    return check;
}

static node *make_plainly(copier *c, node *n, node **in) {
    graph *g = c->g;
    bool same = g->at == made_in(n) && n->op != OP_STATE && !owns_rounds(n);
    for (uint32_t k = first_described(n); k < n->count; k++) same &= in[k] == n->arguments[k];
    if (op_is_sink(n->op) && !op_is_effect(n->op)) same &= scope_copy_of(c, n->scope) == n->scope;
    if (same) return n;
    if (op_is_effect(n->op)) return graph_new_effect(g, n->op, n->immediate.pointer, n->count, in);
    if (n->op == OP_COLLECT && n->immediate.i == COLLECT_LANES)
        return graph_collect_lanes(g, scope_copy_of(c, n->scope));
    if (op_is_sink(n->op))
        return graph_sink_of(g, n->op, scope_copy_of(c, n->scope), n->immediate, n->count - 1, in + 1);
    if (n->op == OP_STATE || owns_rounds(n)) g_ptr_array_add(c->open_rounds, n);
    switch (n->op) {
    case OP_OWNER: return copy_owner(g, n->scope, n->count ? in[0] : NULL);
    case OP_INDEX: return g->at->index;
    case OP_REAL: return g->at->real;
    case OP_STATE: return graph_state_like(g, n, in[0]);
    case OP_CHECK: return copy_check(g, n, in);
    default: g_assert(n->op != OP_GATHER); return graph_rewrite(g, n, in);
    }
}

static node *make(copier *c, node *n) {
    enum { FEW = 8 };
    node *few[FEW] = {0};
    g_autofree node **many = n->count > FEW ? g_new0(node *, n->count) : NULL;
    node **in = many ? many : few;
    for (uint32_t k = first_described(n); k < n->count; k++) in[k] = copy_of(c, n->arguments[k]);
    c->g->at = scope_copy_of(c, made_in(n));
    c->g->site = n->site;
    node *made = c->make ? c->make(c, n, in) : NULL;
    if (!made) made = make_plainly(c, n, in);
    g_assert(made); /* such as the index of a loop that has become a filter; NULL would be asked for again for ever */
    return made;
}

/* Puts on the stack what must be copied before `n`, with the first argument on top. False if there is nothing. */
static bool push_needs(copier *c, const node *n) {
    guint before = c->stack->len;
    for (uint32_t k = n->count; k-- > first_described(n);)
        if (!copy_of(c, n->arguments[k])) g_ptr_array_add(c->stack, n->arguments[k]);
    /* A sink's target is around its scope, but need not be copied along with that. */
    node *owners[] = {made_in(n)->owner, op_is_sink(n->op) ? n->scope->owner : NULL};
    for (size_t k = 0; k < G_N_ELEMENTS(owners); k++)
        if (owners[k] && !copy_of(c, owners[k])) g_ptr_array_add(c->stack, owners[k]);
    return c->stack->len > before;
}

/* Leaves open how rounds go on, since that leads back to what is being copied. */
static node *copy_without_cycles(copier *c, node *wanted) {
    guint base = c->stack->len;
    g_ptr_array_add(c->stack, wanted);
    while (c->stack->len > base) {
        node *n = c->stack->pdata[c->stack->len - 1];
        if (copy_of(c, n)) {
            g_ptr_array_set_size(c->stack, (gint)c->stack->len - 1);
            continue;
        }
        node *other = c->instead ? c->instead(c, n) : NULL;
        if (other && !copy_of(c, other))
            g_ptr_array_add(c->stack, other);
        else if (other)
            g_hash_table_insert(c->copies, n, copy_of(c, other));
        else if (!push_needs(c, n))
            g_hash_table_insert(c->copies, n, make(c, n));
    }
    return copy_of(c, wanted);
}

static void close_rounds(copier *c, node *n) {
    node *copy = copy_of(c, n);
    scope *again = copy_without_cycles(c, n->scope->again->owner)->scope;
    if (n->op == OP_OWNER) {
        copy->scope->again = again;
        copy->scope->index = copy_without_cycles(c, n->scope->index);
        return;
    }
    node *next = copy_without_cycles(c, n->next_described);
    c->g->at = again;
    graph_set_next(c->g, copy, next);
}

node *copy_node(copier *c, node *n) {
    if (!c->copies) {
        c->copies = g_hash_table_new(NULL, NULL);
        c->stack = g_ptr_array_new();
        c->open_rounds = g_ptr_array_new();
    }
    scope *at = c->g->at;
    site where = c->g->site;
    bool outermost = c->stack->len == 0; /* a hook may call this too */
    node *copy = copy_without_cycles(c, n);
    while (outermost && c->open_rounds->len)
        close_rounds(c, g_ptr_array_steal_index(c->open_rounds, c->open_rounds->len - 1));
    c->g->at = at;
    c->g->site = where;
    return copy;
}

scope *copy_scope(copier *c, scope *s) { return s->owner ? copy_node(c, s->owner)->scope : scope_copy_of(c, s); }

typedef struct {
    copier copier;
    GHashTable *replacements;
} replacer;

static node *replacement(copier *c, node *n) { return g_hash_table_lookup(((replacer *)c)->replacements, n); }

void graph_replace(graph *g, GHashTable *replacements) {
    if (g_hash_table_size(replacements) == 0) return;
    replacer r = {{g, .instead = replacement}, replacements};
    for (guint i = 0; i < g->effects->len; i++) g->effects->pdata[i] = copy_node(&r.copier, g->effects->pdata[i]);
    copier_clear(&r.copier);
}
