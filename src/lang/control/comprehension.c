/* comprehension.c - comprehensions and generators. Clauses over constants are written out; the others become scopes. */
#include "lang/values/aliases.h"

typedef struct {
    syntax *s;
    bool per_event; /* some clause differs from event to event */
} comprehension;

static value *run_clauses(compiler *c, comprehension *each, size_t from);

static value *unroll(compiler *c, comprehension *each, size_t clause, const value *items) {
    value **parts = scratch(c, value *, items->count);
    for (size_t i = 0; i < items->count; i++) {
        assign(c, each->s->kids[clause]->kids[0], items->items[i], LOOP_TARGET);
        parts[i] = run_clauses(c, each, clause + 1);
    }
    return list_join_all(c, parts, items->count);
}

static value *run_clauses(compiler *c, comprehension *each, size_t from) {
    scope *base = c->g->at;
    value *rest = NULL; /* what the later clauses give in the scope reached, if they are not run here */
    size_t iterations = c->frame->iterations.count;
    site outer = compiler_enter(c, each->s);
    for (size_t k = from; k < each->s->count && !rest; k++) {
        syntax *clause = each->s->kids[k];
        if (clause->kind != S_CLAUSE) {
            node *condition = eval_condition(c, clause);
            if (condition == c->g->no)
                rest = list_join_all(c, NULL, 0);
            else
                graph_filter(c->g, condition);
            continue;
        }
        value *items = eval_iterable(c, clause->kids[1]);
        note_iteration(c, clause->kids[0], clause->kids[1], items);
        if (items->kind == V_LIST)
            assign(c, clause->kids[0], list_enter(c, items), LOOP_TARGET);
        else
            rest = unroll(c, each, k, items);
    }
    each->per_event |= c->g->at != base;
    if (!rest) rest = value_sequence(c, V_FIXED, 1, (value **)eval_items(c, each->s->kids, 1).items);
    compiler_leave(c, outer);
    c->frame->iterations.count = iterations;
    return list_flatten(c, base, rest);
}

static value *as_dict(compiler *c, const value *pairs) {
    if (pairs->kind == V_LIST) refuse(c, "a dict must have the same keys in every event");
    pile keys = {0}, items = {0};
    for (size_t i = 0; i < pairs->count; i++) {
        pile_add(&c->arena, &keys, pairs->items[i]->items[0]);
        pile_add(&c->arena, &items, pairs->items[i]->items[1]);
    }
    return dict_new(c, &keys, &items);
}

value *eval_comprehension(compiler *c, syntax *s) {
    if (s->kids[0]->kind == S_STAR) refuse(c, "'*' cannot start a comprehension; add a second `for`");
    comprehension each = {s, false};
    frame *outer = c->frame;
    scope *top = c->top;
    uint32_t start = c->clock;
    size_t first_edit = c->edits.count;
    undo_point point = undo_begin(c);
    c->frame = frame_new(c, outer, FRAME_EXPRESSION);
    c->top = NULL;
    value *list = run_clauses(c, &each, 1);
    c->top = top;
    c->frame = outer;
    pile changes = undo_changes(c, point);
    undo_end(c, point);
    for (size_t i = 0; i < changes.count; i++) {
        const change *made = changes.items[i];
        if (!each.per_event)
            binding_set(c, made->binding, made->value);
        else if (made->binding->spoilt_at <= start || made->binding->bound_at > start)
            refuse(c, "a comprehension cannot change the weight or a list; write a `for` loop");
    }
    if (each.per_event) spoil_again(c, first_edit);
    return s->kind == S_COMPREHENSION ? list : as_dict(c, list);
}
