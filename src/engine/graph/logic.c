/* logic.c - finds that a new AND or OR says no more than one of its parts, by their tables of truth.
 *
 * Values that may be None bring the same few tests into a condition again and again, as in `valid & (~valid | x)`.
 * Under a hundred variations these are thousands of steps. */
#include "engine/graph/graph.h"

enum { MOST_ATOMS = 6, MOST_PARTS = 24 }; /* so that a table is one word */

typedef struct {
    node *parts[MOST_PARTS];
    uint64_t tables[MOST_PARTS];
    size_t count, atoms;
    bool too_large;
} formula;

static bool is_connective(const node *n) {
    return n->type == LANE_B && (n->op == OP_AND || n->op == OP_OR || n->op == OP_NOT || n->op == OP_SELECT);
}

static uint64_t apply(opcode op, const uint64_t *in) {
    switch (op) {
    case OP_AND: return in[0] & in[1];
    case OP_OR: return in[0] | in[1];
    case OP_NOT: return ~in[0];
    default: return (in[0] & in[1]) | (~in[0] & in[2]);
    }
}

/* What lies deeper than `depth` counts as an atom, which is safe: less is then known about it. */
static uint64_t table_of(formula *f, node *n, int depth) {
    static const uint64_t atoms[MOST_ATOMS] = {0xaaaaaaaaaaaaaaaa, 0xcccccccccccccccc, 0xf0f0f0f0f0f0f0f0,
                                               0xff00ff00ff00ff00, 0xffff0000ffff0000, 0xffffffff00000000};
    for (size_t i = 0; i < f->count; i++)
        if (f->parts[i] == n) return f->tables[i];
    uint64_t table = 0, in[3] = {0};
    if (is_connective(n) && depth > 0) {
        for (uint32_t k = 0; k < n->count && !f->too_large; k++) in[k] = table_of(f, n->arguments[k], depth - 1);
        table = apply(n->op, in);
    } else if (f->atoms < MOST_ATOMS) {
        table = atoms[f->atoms++];
    } else {
        f->too_large = true;
    }
    if ((f->too_large |= f->count == MOST_PARTS)) return 0;
    f->parts[f->count] = n;
    return f->tables[f->count++] = table;
}

node *graph_simpler_logic(graph *g, opcode op, node *a, node *b) {
    enum { MOST_DEPTH = 4 };
    if (!is_connective(a) && !is_connective(b)) return NULL;
    for (int depth = MOST_DEPTH; depth > 0; depth /= 2) {
        formula f = {.count = 0};
        uint64_t first = table_of(&f, a, depth), table = apply(op, (uint64_t[3]){first, table_of(&f, b, depth)});
        if (f.too_large) continue;
        if (table == 0 || table == UINT64_MAX) return graph_bool(g, table != 0);
        for (size_t i = 0; i < f.count; i++)
            if (f.tables[i] == table) return f.parts[i];
        return NULL;
    }
    return NULL;
}
