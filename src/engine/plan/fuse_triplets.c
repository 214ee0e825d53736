/* fuse_triplets.c - takes the mass of each triplet of a list straight from the list, with no positions in between. */
#include "engine/plan/fuse_triplets.h"
#include "engine/graph/tuples.h"

enum { VECTOR_PARTS = 4, TERMS = 3 };

static bool is_integer(const node *n, lane_I value) { return is_constant(n) && n->immediate.i == value; }

/* What `n` brings into each lane of a loop from its parent, or NULL. */
static node *brought_into(const scope *loop, const node *n) {
    return n->op == OP_GATHER && n->inputs[1] == loop->owner ? n->inputs[0] : NULL;
}

/* Whether the positions add the three indices of one packed tuple, in their order, to one start. */
static bool unpack_one_tuple(node *const *positions) {
    const node *low = positions[0], *middle = positions[1], *high = positions[2];
    if (low->op != OP_ADD_LOW_BITS || middle->op != OP_ADD_BIT_FIELD || high->op != OP_ADD_HIGH_BITS) return false;
    for (int k = 0; k < 2; k++)
        if (middle->inputs[k] != low->inputs[k] || high->inputs[k] != low->inputs[k]) return false;
    lane_I bits = tuple_index_bits(TERMS), mask = ((lane_I)1 << bits) - 1;
    return is_integer(low->inputs[2], mask) && is_integer(middle->inputs[2], bits) &&
           is_integer(middle->inputs[3], mask) && is_integer(high->inputs[2], 2 * bits);
}

void fuse_triplets(graph *g, node *mass) {
    const scope *loop = mass->scope;
    node **in = mass->inputs;
    if (mass->op != OP_AT_MASS || mass->count != VECTOR_PARTS + TERMS || loop->kind != SCOPE_LOOP || loop->across ||
        !unpack_one_tuple(in + VECTOR_PARTS))
        return;
    const node *tuple = in[VECTOR_PARTS]->inputs[1];
    if (tuple->op != OP_COMBINATION || tuple->immediate.i != TERMS || tuple->inputs[1] != loop->index) return;
    node *start = brought_into(loop, in[VECTOR_PARTS]->inputs[0]), *length = brought_into(loop, tuple->inputs[0]);
    if (!start || !length) return;
    node *inputs[] = {in[0], in[1], in[2], in[3], start, length, loop->owner, loop->index};
    mass->op = OP_TRIPLET_MASS;
    mass->count = G_N_ELEMENTS(inputs);
    mass->inputs = mass->arguments = barn_arena_copy(&g->arena, inputs, sizeof inputs);
}
