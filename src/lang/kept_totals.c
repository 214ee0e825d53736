/* kept_totals.c - see kept_totals.h. */
#include "lang/kept_totals.h"
#include "engine/graph/copy.h"
#include "lang/control/variations.h"
#include <math.h>

/* Products are not nested deeper in practice, and this bounds the work. */
enum { MAX_FACTOR_DEPTH = 12 };

static GPtrArray *needs_of(compiler *c, node *n) {
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    g_ptr_array_add(roots, n);
    return described_nodes(c->g, roots, c->g->root);
}

bool kept_totals_skip_weight(compiler *c, const value *factor) {
    if (!c->options->kept_totals || !is_number(factor)) return c->options->kept_totals;
    g_autoptr(GPtrArray) needs = needs_of(c, factor->data);
    for (guint i = 0; i < needs->len; i++)
        if (((node *)needs->pdata[i])->op == OP_VARIATION) return false;
    return true;
}

static pile *noted_choices(compiler *c) {
    void **slot = compiler_memo(c, 'T', "choices", strlen("choices"));
    if (!*slot) *slot = barn_arena_new(&c->g->arena, pile, 1);
    return *slot;
}

void kept_totals_note_choice(compiler *c, const value *choice) {
    if (c->options->kept_totals && is_number(choice) && is_choice(choice->data))
        pile_add(&c->g->arena, noted_choices(c), choice->data->arguments[0]);
}

/* A variation that the weight does not depend on, or NULL. */
static const char *unused_choice(compiler *c, node *weight) {
    g_autoptr(GPtrArray) needs = needs_of(c, weight);
    const pile *choices = noted_choices(c);
    for (size_t i = 0; i < choices->count; i++) {
        const node *test = choices->items[i];
        if (!g_ptr_array_find(needs, test, NULL)) return *(const char *const *)test->immediate.pointer;
    }
    return NULL;
}

static bool read_load(compiler *c, const node *n, barn_weight_term *term, int *generators) {
    const barn_field *field = &c->options->schema.fields[((const view *)n->immediate.pointer)->column];
    if (field->depth == 0) {
        ++*generators;
        return g_strcmp0(field->name, c->options->weight_column) == 0;
    }
    const node *position = n->arguments[0];
    if (term->list || field->depth > 1) return false;
    term->list = field->name;
    if (position->op == OP_IADD) {
        bool is_first = is_constant(position->arguments[0]);
        if (!is_constant(position->arguments[!is_first])) return false;
        term->item = position->arguments[!is_first]->immediate.i;
        position = position->arguments[is_first];
    }
    return position->op == OP_START;
}

static bool read_term(compiler *c, const node *n, barn_weight_term *term, int *generators, int depth) {
    if (depth > MAX_FACTOR_DEPTH || n->type != LANE_F) return false;
    node *const *in = n->arguments;
    switch (n->op) {
    case OP_CONSTANT: term->factor *= n->immediate.f; return true;
    case OP_LOAD: return read_load(c, n, term, generators);
    case OP_FMUL:
        return read_term(c, in[0], term, generators, depth + 1) && read_term(c, in[1], term, generators, depth + 1);
    case OP_SELECT: /* a weight that is None becomes NaN */
        return is_constant(in[2]) && isnan(in[2]->immediate.f) && read_term(c, in[1], term, generators, depth + 1);
    default: return false;
    }
}

void kept_totals_finish(compiler *c) {
    node *weight = binding_read(c, c->weight)->data;
    const char *unused = unused_choice(c, weight);
    c->g->site = (site){0};
    if (unused) refuse(c, "the variation '%s' must be given to weight(), outside any region", unused);
    g_ptr_array_set_size(c->g->effects, 0);
    c->outputs = (pile){0};
    c->g->at = c->top;
    graph_effect(c->g, OP_CUT, output_declare(c, OUTPUT_CUT, "(all events)", &(bool){false}), 1, &weight);
    settle_choices(c);
    for (guint i = 0; i < c->g->effects->len; i++) {
        const node *effect = c->g->effects->pdata[i];
        barn_weight_term term = {((const output *)effect->immediate.pointer)->variation, .factor = 1};
        int generators = 0;
        term.is_simple = (effect->count == 0 || read_term(c, effect->arguments[0], &term, &generators, 0)) &&
                         generators == (c->options->weight_column != NULL);
        g_array_append_val(c->options->kept_totals->terms, term);
    }
}
