/* fuse.c - joins nodes of the finished graph, so that fewer steps pass over the lanes. No result changes.
 *
 * A step costs about as much as its loads and stores, so a chain in one step costs little more than one of its links.
 * A fused kernel does the same operations in the same order, each rounded by itself; BARN_FUSE=0 lets the tests
 * compare.
 *
 * Nodes are changed in place, inputs before their users, so a chain grows by a link at a time. The absorbed node stays
 * in the graph, and the scheduler leaves it out if nothing else needs it. After this the graph's table of known nodes
 * is stale: no node may be added. */
#include "engine/plan/fuse_triplets.h"
#include "engine/plan/plan.h"

typedef struct {
    opcode fused, outer;
    uint32_t operand;
    opcode inner;
} fusion;

#define FUSION_ENTRY(NAME, R, A, COUNT, OUTER, OPERAND, INNER, EXPRESSION) {OP_##NAME, OP_##OUTER, OPERAND, OP_##INNER},
static const fusion fusions[] = {FUSED_OPS(FUSION_ENTRY)};

/* Puts the inputs of one input in its place. */
static void splice(graph *g, node *n, uint32_t operand) {
    const node *inner = n->inputs[operand];
    node **inputs = barn_arena_new(&g->arena, node *, n->count + inner->count - 1);
    uint32_t count = 0;
    g_assert(inner->scope == n->from); /* else a gather would stand between them */
    for (uint32_t k = 0; k < operand; k++) inputs[count++] = n->inputs[k];
    for (uint32_t k = 0; k < inner->count; k++) inputs[count++] = inner->inputs[k];
    for (uint32_t k = operand + 1; k < n->count; k++) inputs[count++] = n->inputs[k];
    n->inputs = n->arguments = inputs;
    n->count = count;
}

/* Applies the first of FUSED_OPS that fits. An inner node with other users stays apart, or it would be computed twice.
 */
static bool fuse_lanewise(graph *g, node *n, const uint32_t *uses) {
    for (const fusion *f = fusions; f < fusions + G_N_ELEMENTS(fusions); f++) {
        if (n->op != f->outer || n->inputs[f->operand]->op != f->inner || uses[n->inputs[f->operand]->id] > 1) continue;
        splice(g, n, f->operand);
        n->op = f->fused;
        return true;
    }
    return false;
}

enum { MAX_TERMS = 3, VECTOR_PARTS = 4 };

/* The sum of two or three items of one array, as in the momentum of a pair or a triplet. */
static void fuse_fetches(graph *g, node *n, const uint32_t *uses) {
    const node *left = n->inputs[0], *right = n->inputs[1];
    bool left_has_room = left->op == OP_AT || (left->op == OP_AT_SUM && left->count < 1 + MAX_TERMS);
    if (!left_has_room || right->op != OP_AT || left->inputs[0] != right->inputs[0]) return;
    if (uses[left->id] > 1 || uses[right->id] > 1) return;
    splice(g, n, 0);
    n->inputs[n->count - 1] = right->inputs[1];
    n->op = OP_AT_SUM;
}

/* The mass of four such sums over the same positions. */
static void fuse_mass(graph *g, node *n) {
    const node *square = n->inputs[0];
    if (square->op != OP_INTERVAL || square != n->inputs[1]) return;
    const node *first = square->inputs[0];
    node *inputs[VECTOR_PARTS + MAX_TERMS];
    for (int c = 0; c < VECTOR_PARTS; c++) {
        const node *sum = square->inputs[c];
        if (sum->op != OP_AT_SUM || sum->count != first->count) return;
        inputs[c] = sum->inputs[0];
        for (uint32_t k = 1; k < sum->count; k++)
            if (sum->inputs[k] != first->inputs[k]) return;
    }
    uint32_t terms = first->count - 1;
    g_assert(terms <= MAX_TERMS);
    memcpy(inputs + VECTOR_PARTS, first->inputs + 1, terms * sizeof(node *));
    n->op = OP_AT_MASS;
    n->count = VECTOR_PARTS + terms;
    n->inputs = n->arguments = barn_arena_copy(&g->arena, inputs, n->count * sizeof(node *));
}

/* A sum of truths, or of a one for each lane of a filter, counts where a condition holds. */
static void fuse_count(node *n) {
    node **in = n->inputs;
    const scope *from = n->from;
    bool adds_ones = is_constant(in[1]) && in[1]->immediate.i == 1;
    bool in_filtered_loop = from->kind == SCOPE_FILTER && from->loop_depth > 0;
    if (in[1]->op == OP_BOOL_TO_INT) {
        in[1] = in[1]->inputs[0];
    } else if (adds_ones && in_filtered_loop && in[0]->op == OP_GATHER && in[0]->inputs[1] == from->owner) {
        /* Counting the filter's condition in its parent spares making the filter's lanes. */
        in[0] = in[0]->inputs[0];
        in[1] = from->owner->inputs[0];
        n->from = from->parent;
    } else {
        return;
    }
    n->op = OP_COUNT;
}

/* The start that `n` adds to the index of its loop, if it is of the loop's parent; or NULL. */
static node *start_of_items(const node *n) {
    const scope *loop = n->scope;
    if (n->op != OP_IADD || loop->kind != SCOPE_LOOP || n->inputs[1] != loop->index) return NULL;
    const node *gathered = n->inputs[0];
    return gathered->op == OP_GATHER && gathered->inputs[1] == loop->owner ? gathered->inputs[0] : NULL;
}

void fuse_nodes(graph *g, const GPtrArray *live) {
    g_autofree uint32_t *uses = g_new0(uint32_t, g->node_count);
    for (guint i = 0; i < live->len; i++) {
        const node *n = live->pdata[i];
        /* x * x uses x once: it becomes a SQUARE. */
        for (uint32_t k = 0; k < n->count; k++) uses[n->inputs[k]->id] += k == 0 || n->inputs[k] != n->inputs[0];
        if (n->op == OP_STATE) uses[n->next->id]++;
    }
    for (guint i = 0; i < live->len; i++) {
        node *n = live->pdata[i], *start = start_of_items(n);
        if (start) {
            n->op = OP_ITEM;
            n->count = 1;
            n->inputs = n->arguments = barn_arena_copy(&g->arena, &start, sizeof(node *));
        } else if (n->op == OP_FMUL && n->inputs[0] == n->inputs[1]) {
            n->op = OP_SQUARE;
            n->count = 1;
        } else if (n->op == OP_FADD) {
            fuse_fetches(g, n, uses);
        } else if (n->op == OP_SUM && n->type == LANE_I) {
            fuse_count(n);
        }
        while (op_is_lanewise(n->op) && fuse_lanewise(g, n, uses)) continue;
        if (n->op == OP_SIGNED_ROOT) fuse_mass(g, n);
        fuse_triplets(g, n);
    }
}
