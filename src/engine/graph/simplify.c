/* simplify.c - makes lane-wise nodes: folds constants with the very kernels that would run, and drops idle work. */
#include "engine/graph/graph.h"

static lane_type result_type(opcode op) {
#define TYPED(NAME, R, ...) [OP_##NAME] = LANE_##R,
#define FLOATING(NAME, ...) [OP_##NAME] = LANE_F,
#define RESULT_TYPES UNARY_OPS(TYPED) BINARY_OPS(TYPED) SCALAR_OPS(TYPED) UNARY_MATHS(FLOATING) BINARY_MATHS(FLOATING)
    static const lane_type types[LANEWISE_COUNT] = {RESULT_TYPES};
    return types[op];
}

static node *fold(graph *g, opcode op, const node *a, const node *b) {
    _Alignas(64) immediate lanes[3][LANE_PADDING] = {{a->immediate}, {b->immediate}};
    lane_type type = result_type(op);
    kernels_find(g->kernels, op, type)(1, lanes[2], (const void *[]){lanes[0], lanes[1]}, 0);
    return type == LANE_B ? graph_bool(g, lanes[2][0].b) : graph_constant(g, type, lanes[2][0]);
}

node *graph_unary(graph *g, opcode op, node *a) {
    if (is_constant(a)) return fold(g, op, a, a);
    if (op == OP_NOT && a->op == OP_NOT) return a->arguments[0];
    return graph_node(g, op, result_type(op), (immediate){0}, 1, &a);
}

static bool is_int(const node *n, int64_t value) { return is_constant(n) && n->immediate.i == value; }

static bool opposite(const node *a, const node *b) {
    return (a->op == OP_NOT && a->arguments[0] == b) || (b->op == OP_NOT && b->arguments[0] == a);
}

/* The result where `b` alone settles it, or NULL. */
static node *identity(graph *g, opcode op, node *a, node *b) {
    switch (op) {
    case OP_AND:
        if (b == g->yes || a == b) return a;
        return b == g->no || opposite(a, b) ? g->no : NULL;
    case OP_OR:
        if (b == g->no || a == b) return a;
        return b == g->yes || opposite(a, b) ? g->yes : NULL;
    case OP_IADD:
    case OP_ISUB:
    case OP_USHR: return is_int(b, 0) ? a : NULL;
    case OP_IMUL:
        if (is_int(b, 1)) return a;
        return is_int(b, 0) ? b : NULL;
    case OP_FMUL: /* x * 0 is left alone: it is NaN or -0 for some x */
        return is_constant(b) && b->immediate.f == 1 ? a : NULL;
    case OP_IEQ: return a == b ? g->yes : NULL;
    case OP_IMIN: return a == b ? a : NULL;
    case OP_ILT:
    case OP_ULT:
        if (a->op == OP_INDEX && a->scope->kind == SCOPE_LOOP && a->scope->owner->arguments[0] == b) return g->yes;
        return a == b ? g->no : NULL;
    default: return NULL;
    }
}

node *graph_binary(graph *g, opcode op, node *a, node *b) {
    if (is_constant(a) && is_constant(b)) return fold(g, op, a, b);
    bool commutes = op == OP_AND || op == OP_OR || op == OP_IADD || op == OP_IMUL || op == OP_FMUL || op == OP_IEQ;
    if (commutes && is_constant(a)) return graph_binary(g, op, b, a);
    node *simple = identity(g, op, a, b);
    if (!simple && (op == OP_AND || op == OP_OR)) simple = graph_simpler_logic(g, op, a, b);
    return simple ? simple : graph_node(g, op, result_type(op), (immediate){0}, 2, (node *[]){a, b});
}

node *graph_select(graph *g, node *condition, node *a, node *b) {
    if (condition == g->yes || a == b) return a;
    if (condition == g->no) return b;
    if (condition->op == OP_NOT) return graph_select(g, condition->arguments[0], b, a);
    if (a->type == LANE_B) {
        if (b == g->no || b == condition) return graph_binary(g, OP_AND, condition, a);
        if (a == g->yes || a == condition) return graph_binary(g, OP_OR, condition, b);
        if (a == g->no) return graph_binary(g, OP_AND, graph_unary(g, OP_NOT, condition), b);
        if (b == g->yes) return graph_binary(g, OP_OR, graph_unary(g, OP_NOT, condition), a);
    }
    return graph_node(g, OP_SELECT, a->type, (immediate){0}, 3, (node *[]){condition, a, b});
}

node *graph_rewrite(graph *g, const node *n, node *const *arguments) {
    if (n->op == OP_SELECT) return graph_select(g, arguments[0], arguments[1], arguments[2]);
    if (op_is_lanewise(n->op))
        return n->count == 1 ? graph_unary(g, n->op, arguments[0]) : graph_binary(g, n->op, arguments[0], arguments[1]);
    node *copy = graph_node(g, n->op, n->type, n->immediate, n->count, arguments);
    copy->bits = n->bits;
    copy->stored = n->stored;
    return copy;
}
