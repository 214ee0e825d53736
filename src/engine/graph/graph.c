/* graph.c - makes nodes and scopes, and decides where a node goes. */
#include "engine/graph/graph.h"

static guint node_hash(gconstpointer key) {
    const node *n = key;
    uint64_t hash = (uint64_t)n->immediate.i + ((uint64_t)n->op << 40) + ((uint64_t)n->from->id << 20);
    for (uint32_t i = 0; i < n->count; i++) hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15U + n->arguments[i]->id;
    return (guint)((hash ^ hash >> 29) * 0x9e3779b97f4a7c15U >> 32);
}

static gboolean node_equal(gconstpointer left, gconstpointer right) {
    const node *a = left, *b = right;
    return a->op == b->op && a->type == b->type && a->immediate.i == b->immediate.i && a->from == b->from &&
           a->scope == b->scope && a->count == b->count &&
           (!a->count || memcmp(a->arguments, b->arguments, a->count * sizeof(node *)) == 0);
}

bool scope_within(const scope *inner, const scope *outer) {
    while (inner->depth > outer->depth) inner = inner->parent;
    return inner == outer;
}

scope *scope_below(const scope *outer, scope *inner) {
    while (inner->parent != outer) inner = inner->parent;
    return inner;
}

scope *common_scope(scope *a, scope *b) {
    while (b->loop_depth > 0 || (a && !scope_within(a, b))) b = b->parent;
    return b;
}

int magnitude_bits(int64_t value) {
    return value == 0 ? 0 : 64 - __builtin_clzll(value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* Works out `array`, `bits` and `stored`. Small bounds spare overflow checks. */
static void infer(node *n) {
    enum { POSITION_BITS = 40 };
    node **in = n->arguments;
    const node *copied = NULL;
    int bits = 64;
    switch (n->op) {
    case OP_CONSTANT: bits = magnitude_bits(n->immediate.i); break;
    case OP_BOOL_TO_INT: bits = 1; break;
    case OP_START:
    case OP_LENGTH:
    case OP_TEXT_LENGTH: bits = 32; break;
    case OP_INDEX:
    case OP_ENTRY:
    case OP_SORT: bits = POSITION_BITS; break;
    case OP_IADD:
    case OP_ISUB:
    case OP_IOR:
    case OP_IAND:
    case OP_IXOR: bits = MAX(in[0]->bits, in[1]->bits) + 1; break;
    case OP_IMIN:
    case OP_IMAX: bits = MAX(in[0]->bits, in[1]->bits); break;
    case OP_IMUL: bits = in[0]->bits + in[1]->bits; break;
    case OP_IDIV:
    case OP_SHR: bits = in[0]->bits; break;
    case OP_IMOD: bits = in[1]->bits; break;
    case OP_SUM: bits = in[1]->bits + POSITION_BITS; break;
    case OP_FOLD_ACROSS: bits = in[3]->bits + (n->immediate.i == FOLD_LAST ? 0 : POSITION_BITS); break;
    case OP_SELECT:
        bits = MAX(in[1]->bits, in[2]->bits);
        if (in[1]->stored == in[2]->stored) n->stored = in[1]->stored;
        break;
    case OP_GATHER:
    case OP_CHECK:
    case OP_AT: copied = in[0]; break;
    case OP_SCATTER:
    case OP_BEST:
    case OP_BEST_ACROSS:
    case OP_COLLECT: copied = in[n->count - 1]; break;
    default: break;
    }
    n->bits = (uint8_t)(copied ? copied->bits : MIN(bits, 64));
    if (copied) n->stored = copied->stored;
    n->array = n->op == OP_TABLE || n->op == OP_COLLECT || (n->op >= OP_ARRAY_STARTS && n->op <= OP_SORT) ||
               (n->op == OP_STATE && in[0]->array);
}

/* Floats mean the same whether or not they are constants, but for an exponent. What else is worked out from constants
 * alone, such as a condition or an index, could steer the compiler. */
static void foresee(graph *g, node *n) {
    uint32_t foreseen = 0, constants = 0;
    for (uint32_t i = is_choice(n); i < n->count; i++) {
        foreseen += n->arguments[i]->foreseen;
        constants += is_constant(n->arguments[i]);
    }
    if (is_choice(n)) {
        n->foreseen = foreseen + constants > 0;
    } else if (foreseen > 0 && (op_is_lanewise(n->op) || (n->op >= OP_TEXT_ORDER && n->op <= OP_TEXT_LENGTH))) {
        n->foreseen = foreseen + constants == n->count;
        g->asks_constant |= n->op == OP_POW ? n->arguments[1]->foreseen : n->foreseen && n->type != LANE_F;
    }
}

static node *import_into(graph *g, node *value, scope *inner);

static uint32_t earliest_turn(const node *n) {
    const node *lanes = n->from->rows ? n->from->rows : n->from->owner;
    uint32_t turn = lanes ? lanes->turn : 0;
    for (uint32_t i = 0; i < n->count; i++) turn = MAX(turn, n->inputs[i]->turn);
    return turn;
}

static node *create(graph *g, const node *wanted) {
    node *n = barn_arena_copy(&g->arena, wanted, sizeof *n);
    n->inputs = n->arguments = barn_arena_copy(&g->arena, wanted->arguments, n->count * sizeof(node *));
    if (n->op != OP_GATHER) {
        /* A scope's condition or count, and a state's first value, are read before the scope has lanes. */
        scope *reads_in = n->op == OP_OWNER || n->op == OP_STATE ? n->from->parent : n->from;
        n->inputs = barn_arena_new(&g->arena, node *, n->count);
        for (uint32_t i = 0; i < n->count; i++)
            n->inputs[i] = import_into(g, n->arguments[i], op_is_fold(n->op) && i == 1 ? n->scope : reads_in);
    }
    n->id = g->node_count++;
    n->turn = g->runs_early ? earliest_turn(n) : n->id;
    n->site = g->site;
    infer(n);
    foresee(g, n);
    return n;
}

static node *intern(graph *g, const node *wanted) {
    node *n = g_hash_table_lookup(g->known, wanted);
    if (!n) g_hash_table_add(g->known, n = create(g, wanted));
    return n;
}

static node *gather(graph *g, node *value, node *lanes) {
    return intern(g, &(node){.op = OP_GATHER,
                             .type = value->type,
                             .scope = lanes->scope,
                             .from = lanes->scope,
                             .count = 2,
                             .arguments = (node *[]){value, lanes}});
}

static node *lanes_in(graph *g, scope *inner, scope *outer) {
    if (outer == g->root && inner->rows) return inner->rows;
    if (inner->parent == outer) return inner->owner;
    return gather(g, lanes_in(g, inner->parent, outer), inner->owner);
}

static node *import_into(graph *g, node *value, scope *inner) {
    if (is_constant(value) || value->array || value->scope == inner) return value;
    g_assert(scope_within(inner, value->scope));
    /* An item of an array is as cheap to fetch again as to gather, and may then be fetched in the fewer lanes alone. */
    if (value->op == OP_AT && inner->home == value->scope->home) {
        node again = {.op = OP_AT, .type = value->type, .scope = inner, .from = inner, .count = 2};
        again.arguments = value->arguments;
        node *item = intern(g, &again);
        item->bits = value->bits, item->stored = value->stored;
        return item;
    }
    /* A loop mostly has more lanes than its parent, and other loops share that: so values go there first. */
    if (inner->home->kind == SCOPE_LOOP && inner->home->parent->depth > value->scope->depth && value != g->root->index)
        value = import_into(g, value, inner->home->parent);
    node *lanes = lanes_in(g, inner, value->scope);
    return value == g->root->index ? lanes : gather(g, value, lanes);
}

node *graph_state_like(graph *g, const node *other, node *first) {
    /* The compiler numbers its states from 0 up, so that variations can share them. */
    immediate unique = {.i = -1 - (int64_t)g->node_count};
    node *state = graph_node(g, OP_STATE, other->type, unique, 1, &first);
    state->bits = other->bits;
    return state;
}

void graph_set_next(graph *g, node *state, node *next) {
    state->next_described = next;
    state->next = import_into(g, next, g->at);
}

node *graph_constant(graph *g, lane_type type, immediate value) {
    return intern(g, &(node){.op = OP_CONSTANT, .type = type, .scope = g->root, .from = g->root, .immediate = value});
}

node *graph_int(graph *g, int64_t value) { return graph_constant(g, LANE_I, (immediate){.i = value}); }
node *graph_float(graph *g, double value) { return graph_constant(g, LANE_F, (immediate){.f = value}); }

/* Whether a lane's value depends on that lane's arguments alone, and cannot fail: then it may run anywhere. */
static bool is_movable(opcode op) { return op_is_lanewise(op) || (op >= OP_ENTRY && op <= OP_TEXT_LENGTH); }

node *graph_node(graph *g, opcode op, lane_type type, immediate value, size_t count, node *const *arguments) {
    uint32_t loop_depth = 0, depth = 0;
    for (size_t i = 0; i < count; i++) {
        loop_depth = MAX(loop_depth, arguments[i]->scope->loop_depth);
        if (!arguments[i]->array) depth = MAX(depth, arguments[i]->scope->depth);
    }
    if (g->floor) depth = MAX(depth, g->floor->depth);
    /* A node leaves loops, but stays inside the filters around them, whose lanes are fewer. */
    scope *place = op == OP_TABLE || op == OP_VARIATION ? g->root : g->at;
    while (is_movable(op) && place->loop_depth > loop_depth) place = place->home->parent;

    node wanted = {.op = op, .type = type, .immediate = value, .count = count, .arguments = (node **)arguments};
    /* If it is already computed further out, gathering that is cheaper than computing it again. */
    for (scope *s = place->parent; is_movable(op) && s && s->depth >= depth; s = s->parent) {
        wanted.scope = wanted.from = s;
        node *earlier = g_hash_table_lookup(g->known, &wanted);
        if (earlier) return earlier;
    }
    wanted.scope = wanted.from = place;
    return intern(g, &wanted);
}

node *graph_check(graph *g, node *value, node *failed, const char *message, node *a, node *b) {
    if (failed == g->no) return value;
    node *arguments[] = {value, failed, g->root->index, a, b};
    node *check = graph_node(g, OP_CHECK, value->type, (immediate){0}, a ? 5 : 3, arguments);
    if (!check->message) check->message = message;
    return check;
}

node *graph_sink_of(graph *g, opcode op, scope *target, immediate value, size_t count, node *const *operands) {
    g_assert(scope_within(g->at, target) && count <= 2 + MAX_FOLD_TERMS);
    /* "Any lane of a filter" is the filter's condition. */
    if (op == OP_ANY && operands[0] == g->yes && g->at->kind == SCOPE_FILTER && g->at->parent == target)
        return g->at->owner->arguments[0];
    /* An array is filled in the order of the lanes, and a loop that goes across knows its lists: they need no owners.
     */
    node *arguments[3 + MAX_FOLD_TERMS] = {op == OP_COLLECT || op_goes_across(op) ? g->no : lanes_in(g, g->at, target)};
    memcpy(arguments + 1, operands, count * sizeof(node *));
    return intern(g, &(node){.op = op,
                             .type = operands[count - 1]->type,
                             .scope = target,
                             .from = g->at,
                             .immediate = value,
                             .count = count + 1,
                             .arguments = arguments});
}

node *graph_sink(graph *g, opcode op, scope *target, immediate value, node *a, node *b) {
    return graph_sink_of(g, op, target, value, b ? 2 : 1, (node *[]){a, b});
}

node *graph_collect_lanes(graph *g, scope *target) {
    return graph_sink(g, OP_COLLECT, target, (immediate){.i = COLLECT_LANES}, lanes_in(g, g->at, target), NULL);
}

node *graph_new_effect(graph *g, opcode op, const void *output, size_t count, node *const *arguments) {
    return create(g, &(node){.op = op,
                             .scope = g->root,
                             .from = g->at,
                             .immediate.pointer = output,
                             .count = count,
                             .arguments = (node **)arguments});
}

void graph_effect(graph *g, opcode op, const void *output, size_t count, node *const *arguments) {
    g_ptr_array_add(g->effects, graph_new_effect(g, op, output, count, arguments));
}

static scope *new_scope(graph *g, scope_kind kind, node *argument) {
    scope *s = barn_arena_new(&g->arena, scope, 1), *parent = g->at;
    *s = (scope){.kind = kind, .parent = parent, .home = kind == SCOPE_FILTER ? parent->home : s};
    s->id = g->scope_count++;
    s->depth = parent->depth + 1;
    s->loop_depth = parent->loop_depth + (kind != SCOPE_FILTER);
    node own = {.op = OP_OWNER, .type = LANE_I, .scope = s, .from = s, .count = !!argument, .arguments = &argument};
    s->owner = create(g, &own);
    if (kind == SCOPE_LOOP) s->index = create(g, &(node){.op = OP_INDEX, .type = LANE_I, .scope = s, .from = s});
    if (s->loop_depth == 0) s->rows = lanes_in(g, s, g->root);
    return s;
}

/* A key node, never run, remembers the scope of each kind and argument. */
void graph_enter(graph *g, scope_kind kind, bool across, node *argument) {
    node key = {.op = OP_LOOP, .immediate.i = 2 * kind + across, .scope = g->at, .from = g->at};
    key.count = 1;
    key.arguments = &argument;
    node *known = intern(g, &key);
    if (!known->next) known->next = new_scope(g, kind, argument)->owner;
    scope *s = g->at = known->next->scope;
    s->across = across;
    if (across && !s->real) s->real = create(g, &(node){.op = OP_REAL, .type = LANE_B, .scope = s, .from = s});
}

void graph_filter(graph *g, node *condition) {
    if (condition != g->yes) graph_enter(g, SCOPE_FILTER, false, condition);
}

node *graph_loop(graph *g, node *count) {
    graph_enter(g, SCOPE_LOOP, false, count);
    return g->at->index;
}

scope *graph_rounds(graph *g) { return g->at = new_scope(g, SCOPE_ROUNDS, NULL); }

/* Takes the cost of computing `value` in `outer` off the budget. False if that runs out, or if it cannot be done. */
static bool affordable(const node *value, const scope *outer, allowance *left) {
    if (value->array || scope_within(outer, value->scope)) return true;
    if (--left->visits < 0) return false;
    if (is_choice(value)) {
        int before = left->cost;
        if (!affordable(value->arguments[1], outer, left)) return false;
        int after_first = left->cost;
        left->cost = before;
        if (!affordable(value->arguments[2], outer, left)) return false;
        left->cost = MIN(left->cost, after_first);
        return true;
    }
    opcode op = value->op;
    bool slow = op_is_lanewise(op) ? op > OP_IMUL_OVERFLOWS && op != OP_SELECT : !op_reads_view(op) && op != OP_AT;
    left->cost -= op_is_lanewise(op) && op != OP_FDIV && op != OP_SQRT ? 1 : 3;
    if (slow || left->cost < 0) return false;
    for (uint32_t i = 0; i < value->count; i++)
        if (!affordable(value->arguments[i], outer, left)) return false;
    return true;
}

static node *recompute(graph *g, node *value) {
    if (value->array || scope_within(g->at, value->scope)) return value;
    node *arguments[3];
    for (uint32_t i = 0; i < value->count; i++) arguments[i] = recompute(g, value->arguments[i]);
    return graph_rewrite(g, value, arguments);
}

node *graph_lift(graph *g, node *value, scope *outer) {
    if (scope_within(outer, value->scope)) return value;
    /* A few operations in all lanes cost less than selecting some lanes, gathering and scattering. */
    allowance left = {14, ALLOWED_VISITS};
    if (g->at->home != outer->home || !affordable(value, outer, &left))
        return graph_sink(g, OP_SCATTER, outer, (immediate){0}, value, NULL);
    scope *inner = g->at;
    g->at = outer;
    value = recompute(g, value);
    g->at = inner;
    return value;
}

void graph_init(graph *g, const kernels *set) {
    *g = (graph){.kernels = set, .known = g_hash_table_new(node_hash, node_equal), .effects = g_ptr_array_new()};
    scope *root = g->at = g->root = barn_arena_new(&g->arena, scope, 1);
    *root = (scope){.kind = SCOPE_ROOT, .home = root, .id = g->scope_count++};
    root->rows = root->index = create(g, &(node){.op = OP_INDEX, .type = LANE_I, .scope = root, .from = root});
    immediate truth = {0};
    g->no = graph_constant(g, LANE_B, truth);
    truth.b = 1;
    g->yes = graph_constant(g, LANE_B, truth);
}

void graph_clear(graph *g) {
    g_clear_pointer(&g->known, g_hash_table_unref);
    g_clear_pointer(&g->effects, g_ptr_array_unref);
    barn_arena_clear(&g->arena);
}
