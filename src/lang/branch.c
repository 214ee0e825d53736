/* branch.c - conditions that differ from event to event: each path runs in a filter, and then the paths are merged. */
#include "lang/compiler.h"

typedef struct {
    value *result;
    pile changes;
} outcome;

static outcome run_path(compiler *c, node *condition, path p) {
    if (!p.run) return (outcome){c->none, {0}};
    scope *outer = c->g->at;
    undo_point point = undo_begin(c);
    graph_filter(c->g, condition);
    outcome o = {value_lift(c, p.run(c, p.context), outer), {0}};
    pile changes = undo_changes(c, point);
    frame *f = c->frame;
    bool returned = f->returned && f->returned->value->data == c->g->yes;
    for (size_t i = 0; i < changes.count; i++) {
        change *each = changes.items[i];
        if (returned && each->binding->frame == f && *each->binding->name) continue; /* nothing reads it any more */
        if (each->value) each->value = value_lift(c, each->value, outer);
        pile_add(&c->arena, &o.changes, each);
    }
    undo_end(c, point);
    c->g->at = outer;
    return o;
}

value *binding_default(compiler *c, const binding *b) {
    if (!b->frame->is_module) return c->none;
    const binding *outer = frame_lookup(c, b->frame->parent, b->name);
    value *column = outer ? outer->value : name_as_column(c, b->name, b);
    return column ? column : c->none;
}

static value *merge(compiler *c, const binding *b, node *condition, value *x, value *y) {
    if (x && y) return value_select(c, condition, x, y);
    if (!x && !y) return NULL;
    value *unassigned = binding_default(c, b);
    value *merged = value_select(c, condition, x ? x : unassigned, y ? y : unassigned);
    return merged->kind != V_UNUSABLE ? merged : value_select(c, condition, x ? x : c->none, y ? y : c->none);
}

value *branch(compiler *c, node *condition, path then, path otherwise) {
    if (is_constant(condition)) {
        path taken = condition == c->g->yes ? then : otherwise;
        return taken.run ? taken.run(c, taken.context) : c->none;
    }
    outcome first = run_path(c, condition, then), second = run_path(c, negation(c, condition), otherwise);
    uint32_t mark = ++c->marks;
    for (size_t i = 0; i < first.changes.count; i++) {
        change *each = first.changes.items[i];
        each->other = each->binding->value;
        each->binding->mark = mark;
        each->binding->change = each;
    }
    for (size_t i = 0; i < second.changes.count; i++) {
        change *each = second.changes.items[i];
        if (each->binding->mark == mark) {
            each->binding->change->other = each->value;
            continue;
        }
        *each = (change){each->binding, each->binding->value, each->value};
        pile_add(&c->arena, &first.changes, each);
    }
    for (size_t i = 0; i < first.changes.count; i++) {
        const change *each = first.changes.items[i];
        binding_set(c, each->binding, merge(c, each->binding, condition, each->value, each->other));
    }
    return value_select(c, condition, first.result, second.result);
}
