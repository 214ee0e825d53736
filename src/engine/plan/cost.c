/* cost.c - rough costs, by which the plan's rewrites decide whether they pay. The unit is one addition in one lane.
 * They steer speed alone, and no result depends on them. */
#include "engine/plan/plan.h"

static double lanewise_cost(const node *n) {
    if (n->op == OP_FDIV || n->op == OP_SQRT) return 4;
    if (n->op > OP_MIX && n->op != OP_SELECT) return 25; /* SLEEF's, or one lane at a time */
    return n->type == LANE_B && n->arguments[0]->type == LANE_B ? 0.25 : 1;
}

static double op_cost(const node *n) {
    if (op_is_lanewise(n->op)) return lanewise_cost(n);
    switch (n->op) {
    case OP_CONSTANT:
    case OP_TABLE:
    case OP_INDEX:
    case OP_REAL: return 0;
    case OP_OWNER: return n->scope->across ? 30 : 8;
    case OP_CALL: return ((const call_target *)n->immediate.pointer)->cost;
    case OP_SUM: return n->type == LANE_F ? 10 : 4;
    case OP_FOLD: return 10;
    case OP_BEST: return 20;
    case OP_FILL: return n->count > 1 ? 16 : 6;
    case OP_FILLS: return 4.0 * (n->count - FILLS_TARGETS) / 2;
    case OP_SORT: return 200;
    case OP_FOLD_ACROSS: return 2.5;
    case OP_COLLECT:
    case OP_CHECK: return 2;
    case OP_LOAD:
    case OP_AT: return n->from->kind == SCOPE_LOOP && !n->from->across ? 1.5 : 4;
    default: return 4;
    }
}

double node_cost(const node *n, const scope *unit) {
    static const double lanes_by_kind[] = {[SCOPE_FILTER] = 0.6, [SCOPE_LOOP] = 4, [SCOPE_ROUNDS] = 4};
    double cost = op_cost(n);
    for (const scope *s = n->from; s->depth > unit->depth; s = s->parent) cost *= lanes_by_kind[s->kind];
    return cost;
}
