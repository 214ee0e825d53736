/* recurrence.c - see recurrence.h.
 *
 * The next values are first written without the body's filters, so that each is a tree of selects in the scope of the
 * items. What needs no state is "free": it stays behind its filters, and is lifted out as it is. */
#include "engine/graph/recurrence.h"
#include "engine/graph/copy.h"

enum { UNKNOWN, FREE, DEPENDENT };
enum { MAX_VISITS = 4000 }; /* in one tree, whose branches share their roots */

void recurrence_clear(recurrence *r) { g_clear_pointer(&r->dependence, g_hash_table_unref); }

static bool in_body(const recurrence *r, const node *n) {
    return n->scope != r->base && scope_within(n->scope, r->base);
}

static int known_dependence(const recurrence *r, const node *n) {
    if (!in_body(r, n) && !op_is_effect(n->op)) return FREE;
    /* Rounds within the body are not looked into. */
    if (n->op == OP_STATE || (n->op == OP_OWNER && n->scope->kind == SCOPE_ROUNDS)) return DEPENDENT;
    return GPOINTER_TO_INT(g_hash_table_lookup(r->dependence, n));
}

bool needs_states(recurrence *r, node *wanted) {
    if (!r->dependence) r->dependence = g_hash_table_new(NULL, NULL);
    if (known_dependence(r, wanted) != UNKNOWN) return known_dependence(r, wanted) == DEPENDENT;
    g_autoptr(GPtrArray) stack = g_ptr_array_new(), needs = g_ptr_array_new();
    g_ptr_array_add(stack, wanted);
    while (stack->len) {
        guint before = stack->len;
        node *n = stack->pdata[before - 1];
        int found = FREE;
        list_needs(n, needs);
        for (guint k = 0; k < needs->len; k++) {
            int of_need = known_dependence(r, needs->pdata[k]);
            if (of_need == UNKNOWN) g_ptr_array_add(stack, needs->pdata[k]);
            found = MAX(found, of_need);
        }
        if (stack->len > before) continue;
        g_hash_table_insert(r->dependence, n, GINT_TO_POINTER(found));
        g_ptr_array_set_size(stack, (gint)before - 1);
    }
    return known_dependence(r, wanted) == DEPENDENT;
}

static node *negation(graph *g, node *a) { return graph_unary(g, OP_NOT, a); }

typedef struct {
    copier copier;
    recurrence *r;
    GHashTable *values; /* what is put for a node */
} rewriter;

static bool is_overflow_check(const node *n) {
    if (n->op != OP_CHECK) return false;
    const node *test = n->arguments[1]->op == OP_AND ? n->arguments[1]->arguments[1] : n->arguments[1];
    return test->op == OP_IADD_OVERFLOWS || test->op == OP_ISUB_OVERFLOWS;
}

static node *lifted(copier *c, node *n) {
    recurrence *r = ((rewriter *)c)->r;
    if (n->scope->home != r->items->home || scope_within(r->items, n->scope)) return NULL;
    if (n->op == OP_OWNER) return r->items->owner;
    if (n->array || needs_states(r, n)) return NULL;
    c->g->at = n->scope;
    return graph_lift(c->g, n, r->items);
}

/* Whatever cannot run in every lane stays as it is, and so matches no pattern. */
static node *without_filters(copier *c, node *n) {
    recurrence *r = ((rewriter *)c)->r;
    node *free = lifted(c, n);
    if (free) return free;
    bool movable =
        op_is_lanewise(n->op) || op_reads_view(n->op) || (n->op == OP_AT && !needs_states(r, n->arguments[0]));
    bool passes_on = (n->op == OP_SCATTER && n->from->home == r->items->home) || is_overflow_check(n);
    if (needs_states(r, n) && (movable || passes_on)) return NULL;
    if (n->array || scope_within(r->items, n->scope)) return n;
    c->g->at = n->scope;
    return graph_sink(c->g, OP_SCATTER, r->items, (immediate){0}, n, NULL);
}

static node *passed_on(G_GNUC_UNUSED copier *c, node *n) {
    if (n->op == OP_SCATTER) return n->arguments[1];
    return n->op == OP_CHECK ? n->arguments[0] : NULL;
}

/* add_integers makes up for the check of a sum that a state goes into, and for no other. */
static bool keeps_checks(recurrence *r, const copier *flat) {
    GHashTableIter each;
    if (flat->copies) g_hash_table_iter_init(&each, flat->copies);
    for (void *n, *copy; flat->copies && g_hash_table_iter_next(&each, &n, &copy);)
        if (is_overflow_check(n) && needs_states(r, n) && !needs_states(r, copy)) return false;
    return true;
}

static node *put_value(copier *c, node *n) {
    rewriter *w = (rewriter *)c;
    node *value = g_hash_table_lookup(w->values, n);
    if (value) return value;
    bool movable = op_is_lanewise(n->op) || op_reads_view(n->op) || n->op == OP_AT;
    return movable && !n->array && needs_states(w->r, n) ? NULL : n;
}

/* `n` with the table's values put for its keys. */
static node *substitute(recurrence *r, node *n, GHashTable *values) {
    rewriter w = {{r->g, .settled = put_value}, r, values};
    node *result = copy_node(&w.copier, n);
    copier_clear(&w.copier);
    return result;
}

/* What one item does to a state: where `mask` holds, the state becomes `value`. */
typedef struct {
    node *mask, *value;
} update;

static update either_update(graph *g, node *condition, update a, update b) {
    node *mask = graph_select(g, condition, a.mask, b.mask);
    if (!a.value || !b.value) return (update){mask, a.value ? a.value : b.value};
    return (update){mask, graph_select(g, condition, a.value, b.value)};
}

static update find_update(recurrence *r, node *n, const node *state, int *visits) {
    graph *g = r->g;
    if (n == state) return (update){g->no, NULL};
    if (--*visits < 0 || !needs_states(r, n)) return (update){g->yes, n};
    node **in = n->arguments;
    if (n->op == OP_SELECT) {
        update a = find_update(r, in[1], state, visits), b = find_update(r, in[2], state, visits);
        return a.mask == g->yes && b.mask == g->yes ? (update){g->yes, n} : either_update(g, in[0], a, b);
    }
    /* A select between a truth and a constant was simplified to one of these. */
    if (n->op == OP_OR || n->op == OP_AND) {
        update rest = find_update(r, in[1], state, visits), fixed = {g->yes, graph_bool(g, n->op == OP_OR)};
        if (rest.mask != g->yes) return either_update(g, n->op == OP_OR ? in[0] : negation(g, in[0]), fixed, rest);
    }
    return (update){g->yes, n};
}

typedef struct {
    size_t count;
    node *terms[MAX_FOLD_TERMS];
} term_list;

typedef struct {
    recurrence *r;
    const node *state;
    opcode op, inverse; /* the same, if there is none */
    node *neutral;
    int visits;
} folding;

static bool find_terms(folding *f, node *n, term_list *out);

static bool merge_terms(folding *f, node *const *in, term_list *out) {
    term_list other;
    if (needs_states(f->r, in[0]) || !find_terms(f, in[1], out) || !find_terms(f, in[2], &other)) return false;
    for (size_t k = 0; k < MAX(out->count, other.count); k++)
        out->terms[k] = graph_select(f->r->g, in[0], k < out->count ? out->terms[k] : f->neutral,
                                     k < other.count ? other.terms[k] : f->neutral);
    out->count = MAX(out->count, other.count);
    return true;
}

/* The free terms that `n` has applied to the state, in their order. A path that skips one gets the neutral term. */
static bool find_terms(folding *f, node *n, term_list *out) {
    graph *g = f->r->g;
    out->count = 0;
    if (n == f->state) return true;
    if (--f->visits < 0) return false;
    if (n->op == OP_SELECT) return merge_terms(f, n->arguments, out);
    if (n->op != f->op && n->op != f->inverse) return false;
    bool swapped = n->op == f->op && !needs_states(f->r, n->arguments[0]);
    node *term = n->arguments[!swapped];
    if (needs_states(f->r, term) || !find_terms(f, n->arguments[swapped], out) || out->count == MAX_FOLD_TERMS)
        return false;
    if (n->op != f->op)
        term = n->type == LANE_F ? graph_unary(g, OP_FNEG, term) : graph_binary(g, OP_ISUB, f->neutral, term);
    out->terms[out->count++] = term;
    return true;
}

static node *fold_floats(recurrence *r, node *state, node *next, fold_kind kind) {
    graph *g = r->g;
    folding f = {r, state, OP_FMUL, OP_FMUL, graph_float(g, 1), MAX_VISITS};
    if (kind == FOLD_SUM)
        f = (folding){r, state, OP_FADD, OP_FSUB, graph_float(g, -0.0), MAX_VISITS}; /* keeps -0 too */
    term_list found;
    if (!find_terms(&f, next, &found) || found.count == 0) return NULL;
    node *operands[1 + MAX_FOLD_TERMS] = {state->arguments[0]};
    memcpy(operands + 1, found.terms, found.count * sizeof(node *));
    return graph_sink_of(g, OP_FOLD, r->base, (immediate){.i = kind}, 1 + found.count, operands);
}

/* An inner loop that goes on from the state is one fold over the items of both. */
static node *fold_of_folds(recurrence *r, node *state, const node *next) {
    if (next->op != OP_FOLD || next->arguments[1] != state || needs_states(r, next->from->owner)) return NULL;
    node *operands[1 + MAX_FOLD_TERMS] = {state->arguments[0]};
    for (uint32_t k = 2; k < next->count; k++)
        if (needs_states(r, operands[k - 1] = next->arguments[k])) return NULL;
    r->g->at = next->from;
    return graph_sink_of(r->g, OP_FOLD, r->base, next->immediate, next->count - 1, operands);
}

/* Integers add up in any order, as long as no partial sum can overflow where the loop's would not. */
static node *add_integers(recurrence *r, node *state, node *next) {
    enum { MOST_TERM_BITS = 48 };
    static const char overflow[] = "integer overflow: the result does not fit in 64 bits";
    graph *g = r->g;
    folding f = {r, state, OP_IADD, OP_ISUB, graph_int(g, 0), MAX_VISITS};
    term_list found;
    if (!find_terms(&f, next, &found)) return NULL;
    node *term = f.neutral, *first = state->arguments[0];
    for (size_t k = 0; k < found.count; k++) term = graph_binary(g, OP_IADD, term, found.terms[k]);
    if (term->bits > MOST_TERM_BITS) return NULL;
    /* As a count, where the loop adds one under a condition. */
    if (term->op == OP_SELECT && term->arguments[1] == graph_int(g, 1) && term->arguments[2] == f.neutral)
        term = graph_unary(g, OP_BOOL_TO_INT, term->arguments[0]);
    node *sum = graph_sink(g, OP_SUM, r->base, (immediate){0}, term, NULL);
    g->at = r->base;
    if (sum->bits == 64)
        sum = graph_check(g, sum, graph_binary(g, OP_IEQ, sum, graph_int(g, INT64_MIN)), overflow, 0, 0);
    node *total = graph_binary(g, OP_IADD, first, sum);
    if (total->bits < 64 || total == sum) return total;
    return graph_check(g, total, graph_binary(g, OP_IADD_OVERFLOWS, first, sum), overflow, NULL, NULL);
}

static node *any_item(recurrence *r, node *condition) {
    r->g->at = r->items;
    return graph_sink(r->g, OP_ANY, r->base, (immediate){0}, condition, NULL);
}

/* `value` if the mask holds for any item, and else the state's first value. */
static node *if_any(recurrence *r, node *mask, node *value, const node *state) {
    node *any = any_item(r, mask);
    r->g->at = r->base;
    return graph_select(r->g, any, value, state->arguments[0]);
}

static node *last_value(recurrence *r, node *mask, node *value) {
    if (!in_body(r, value)) return value;
    r->g->at = r->items;
    graph_filter(r->g, mask);
    return graph_sink(r->g, OP_SCATTER, r->base, (immediate){0}, value, NULL);
}

/* A flag that items can only raise, or only lower. */
static node *solve_flag(recurrence *r, node *state, node *next) {
    graph *g = r->g;
    g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(values, state, g->yes);
    node *if_up = substitute(r, next, values);
    g_hash_table_insert(values, state, g->no);
    node *if_down = substitute(r, next, values);
    if (needs_states(r, if_up) || needs_states(r, if_down)) return NULL;
    if (if_up == g->yes) return if_any(r, if_down, g->yes, state);
    return if_down == g->no ? if_any(r, negation(g, if_up), g->no, state) : NULL;
}

static node *solve_alone(recurrence *r, node *state, node *next, update change) {
    if (!change.value) return state->arguments[0];
    if (!needs_states(r, change.mask) && !needs_states(r, change.value))
        return if_any(r, change.mask, last_value(r, change.mask, change.value), state);
    if (state->type == LANE_B) return solve_flag(r, state, next);
    if (state->type == LANE_I) return add_integers(r, state, next);
    node *total = fold_floats(r, state, next, FOLD_SUM);
    if (!total) total = fold_floats(r, state, next, FOLD_PRODUCT);
    return total ? total : fold_of_folds(r, state, next);
}

typedef struct {
    recurrence *r;
    update *updates;
    node **finals;
} solution;

/* The value that `n` had for the last item of a mask, as the pt of a sum of vectors is that of their final px and py.
 */
static node *derived_value(const solution *s, node *mask, node *n, int *visits) {
    recurrence *r = s->r;
    if (!needs_states(r, n)) return last_value(r, mask, n);
    for (size_t k = 0; k < r->count; k++)
        if (s->finals[k] && s->updates[k].mask == mask && s->updates[k].value == n) return s->finals[k];
    if (!op_is_lanewise(n->op) || --*visits < 0) return NULL;
    node *arguments[3];
    for (uint32_t k = 0; k < n->count; k++)
        if (!(arguments[k] = derived_value(s, mask, n->arguments[k], visits))) return NULL;
    r->g->at = r->base;
    return graph_rewrite(r->g, n, arguments);
}

/* The comparison in a mask between something free and something carried; the last, if there are several. */
static node *find_comparison(recurrence *r, node *n, int *visits) {
    if (n->type != LANE_B || !op_is_lanewise(n->op) || !needs_states(r, n) || --*visits < 0) return NULL;
    if (n->op == OP_FLT || n->op == OP_ILT)
        return needs_states(r, n->arguments[0]) != needs_states(r, n->arguments[1]) ? n : NULL;
    node *found = NULL;
    for (uint32_t k = n->count; k-- > 0 && !found;) found = find_comparison(r, n->arguments[k], visits);
    return found;
}

static node *with_outcome(recurrence *r, node *mask, GHashTable *values, node *comparison, bool beats) {
    g_hash_table_insert(values, comparison, graph_bool(r->g, beats));
    node *result = substitute(r, mask, values);
    g_hash_table_remove(values, comparison);
    return result;
}

/* The states that change under `mask` hold the best item so far, if:
 * - once an item has won, the next wins just where it is eligible and its key is strictly better than that item's;
 * - before that, an eligible item wins either always, or where it beats the first key.
 * Then the winner is the best of the items that would win against the first values. */
static void solve_best(const solution *s, node *mask) {
    recurrence *r = s->r;
    graph *g = r->g;
    node *comparison = find_comparison(r, mask, &(int){MAX_VISITS});
    if (!comparison) return;
    bool greatest = needs_states(r, comparison->arguments[0]);
    node *key = comparison->arguments[greatest];
    g_autoptr(GHashTable) won = g_hash_table_new(NULL, NULL), first = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) constants = g_hash_table_new(NULL, NULL);
    for (size_t k = 0; k < r->count; k++) {
        if (s->updates[k].mask != mask || needs_states(r, s->updates[k].value)) continue;
        g_hash_table_insert(won, r->states[k], s->updates[k].value);
        g_hash_table_insert(first, r->states[k], r->states[k]->arguments[0]);
        if (is_constant(s->updates[k].value)) g_hash_table_insert(constants, r->states[k], s->updates[k].value);
    }
    if (substitute(r, comparison->arguments[!greatest], won) != key) return;
    /* Outside the comparison the mask may know of the winner only what is the same for all, such as that there is one.
     */
    node *eligible = with_outcome(r, mask, constants, comparison, true);
    if (with_outcome(r, mask, constants, comparison, false) != g->no) return;
    node *unbeaten = with_outcome(r, mask, first, comparison, false), *candidates = substitute(r, mask, first);
    if (with_outcome(r, mask, first, comparison, true) != eligible || (unbeaten != g->no && unbeaten != eligible))
        return;
    if (needs_states(r, eligible) || needs_states(r, candidates)) return;

    for (size_t k = 0; k < r->count; k++) {
        if (!g_hash_table_contains(won, r->states[k])) continue;
        node *value = s->updates[k].value;
        g->at = r->items;
        graph_filter(g, candidates);
        if (in_body(r, value)) value = graph_sink(g, OP_BEST, r->base, (immediate){.i = greatest}, key, value);
        s->finals[k] = if_any(r, candidates, value, r->states[k]);
    }
}

/* A float that takes each eligible item's value unless it beats that, as in `least = min(x, least)`. */
static node *solve_extreme(recurrence *r, node *state, update change) {
    node *comparison = state->type == LANE_F ? find_comparison(r, change.mask, &(int){MAX_VISITS}) : NULL;
    if (!comparison || needs_states(r, change.value)) return NULL;
    bool greatest = comparison->arguments[1] == state;
    if (comparison->arguments[greatest] != state || comparison->arguments[!greatest] != change.value) return NULL;
    g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
    node *eligible = with_outcome(r, change.mask, values, comparison, false);
    if (with_outcome(r, change.mask, values, comparison, true) != r->g->no || needs_states(r, eligible)) return NULL;
    graph_filter(r->g, eligible);
    immediate kind = {.i = greatest ? FOLD_MAX : FOLD_MIN};
    return graph_sink_of(r->g, OP_FOLD, r->base, kind, 2, (node *[]){state->arguments[0], change.value});
}

static bool same_truth(graph *g, node *a, node *b) {
    return graph_binary(g, OP_AND, a, negation(g, b)) == g->no && graph_binary(g, OP_AND, b, negation(g, a)) == g->no;
}

/* A flag that the winners raise, such as that there is one, may have been simplified past the mask: the first item
 * always wins. This writes its update with the mask again. */
static void note_flags_of_mask(const solution *s, node *mask, node *const *nexts) {
    recurrence *r = s->r;
    for (size_t k = 0; k < r->count; k++) {
        node *state = r->states[k];
        if (state->type != LANE_B || !is_constant(state->arguments[0])) continue;
        node *first = state->arguments[0], *raised = negation(r->g, first);
        g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
        g_hash_table_insert(values, state, raised);
        if (substitute(r, nexts[k], values) != raised) continue;
        g_hash_table_insert(values, state, first);
        node *by_mask = graph_select(r->g, substitute(r, mask, values), raised, first);
        if (same_truth(r->g, by_mask, substitute(r, nexts[k], values))) s->updates[k] = (update){mask, raised};
    }
}

/* Puts its value for each flag that starts as a constant and stays so, such as that a greatest value is not None. */
static void drop_fixed_flags(recurrence *r, node **nexts) {
    g_autoptr(GHashTable) fixed = g_hash_table_new(NULL, NULL);
    for (size_t k = 0; k < r->count; k++) {
        node *state = r->states[k], *first = state->arguments[0];
        if (state->type != LANE_B || !is_constant(first)) continue;
        g_hash_table_insert(fixed, state, first);
        if (substitute(r, nexts[k], fixed) != first) g_hash_table_remove(fixed, state);
    }
    for (size_t k = 0; g_hash_table_size(fixed) && k < r->count; k++)
        nexts[k] = g_hash_table_contains(fixed, r->states[k]) ? r->states[k] : substitute(r, nexts[k], fixed);
}

void recurrence_solve(recurrence *r, node **finals) {
    graph *g = r->g;
    scope *at = g->at;
    g_autofree update *updates = g_new(update, r->count + 1);
    rewriter flat = {{g, .settled = without_filters, .instead = passed_on}, r, NULL};
    g_autofree node **nexts = g_new(node *, r->count + 1);
    for (size_t k = 0; k < r->count; k++) nexts[k] = copy_node(&flat.copier, r->nexts[k]);
    drop_fixed_flags(r, nexts);
    for (size_t k = 0; k < r->count; k++) {
        g->at = r->items;
        updates[k] = find_update(r, nexts[k], r->states[k], &(int){MAX_VISITS});
        finals[k] = solve_alone(r, r->states[k], nexts[k], updates[k]);
    }
    bool sound = keeps_checks(r, &flat.copier);
    copier_clear(&flat.copier);

    solution s = {r, updates, finals};
    for (size_t k = 0; k < r->count; k++) {
        if (finals[k]) continue;
        g->at = r->items;
        if (needs_states(r, updates[k].mask)) {
            note_flags_of_mask(&s, updates[k].mask, nexts);
            finals[k] = solve_extreme(r, r->states[k], updates[k]);
            if (!finals[k]) solve_best(&s, updates[k].mask);
            continue;
        }
        node *value = derived_value(&s, updates[k].mask, updates[k].value, &(int){MAX_VISITS});
        if (value) finals[k] = if_any(r, updates[k].mask, value, r->states[k]);
    }
    if (!sound) memset(finals, 0, r->count * sizeof *finals);
    g->at = at;
}
