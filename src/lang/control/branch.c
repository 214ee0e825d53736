/* branch.c - conditions that differ from event to event: each path runs in a filter, and then the paths are merged. */
#include "lang/values/aliases.h"

typedef struct {
    value *result;
    pile changes;
} outcome;

open_path path_open(compiler *c, node *condition) {
    open_path opened = {condition, c->g->at, undo_begin(c)};
    graph_filter(c->g, condition);
    return opened;
}

static outcome end_path(compiler *c, const open_path *opened, value *result) {
    scope *outer = opened->outer;
    undo_point point = opened->point;
    outcome o = {value_lift(c, result, outer), {0}};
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

static outcome run_path(compiler *c, node *condition, path p) {
    if (!p.run) return (outcome){c->none, {0}};
    open_path opened = path_open(c, condition);
    return end_path(c, &opened, p.run(c, p.context));
}

value *binding_default(compiler *c, const binding *b) {
    if (!b->frame->is_module) return c->none;
    const binding *outer = frame_lookup(c, b->frame->parent, b->name);
    value *column = outer ? outer->value : name_as_column(c, b->name, b);
    return column ? column : c->none;
}

static bool is_fixed_of(const value *v, size_t count) { return v->kind == V_FIXED && v->count == count; }

/* See piece_as_list. */
static value *merge_pieces(compiler *c, node *condition, value *x, value *y) {
    if (is_fixed_of(x, 1) && is_fixed_of(y, 0)) return value_mask(c, x, condition);
    if (is_fixed_of(x, 0) && is_fixed_of(y, 1)) return value_mask(c, y, negation(c, condition));
    return value_select(c, condition, piece_as_list(c, x), piece_as_list(c, y));
}

static value *merge(compiler *c, const binding *b, node *condition, value *x, value *y) {
    if (x && y && b->growing) return merge_pieces(c, condition, x, y);
    if (x && y) return value_select(c, condition, x, y);
    if (!x && !y) return NULL;
    value *unassigned = binding_default(c, b);
    value *merged = value_select(c, condition, x ? x : unassigned, y ? y : unassigned);
    if (merged->kind != V_UNUSABLE) return merged;
    return value_select(c, condition, x ? x : c->none, y ? y : c->none);
}

/* Whether nothing but the binding holds its list at the end of a path. */
static bool alone_on_path(compiler *c, const binding *b, const value *list, const outcome *o) {
    if (!holds_alone(c, b, list) || value_may_hold(c, o->result, list->objects)) return false;
    for (size_t i = 0; i < o->changes.count; i++) {
        const change *each = o->changes.items[i];
        if (each->binding != b && each->value && value_may_hold(c, each->value, list->objects)) return false;
    }
    return true;
}

/* Lists each binding that either path changed, with its value on the first and on the other. */
static pile pair_up(compiler *c, const outcome *first, const outcome *second) {
    pile pairs = {0};
    uint32_t mark = ++c->marks;
    for (size_t i = 0; i < first->changes.count + second->changes.count; i++) {
        bool on_first = i < first->changes.count;
        const change *made = on_first ? first->changes.items[i] : second->changes.items[i - first->changes.count];
        binding *b = made->binding;
        if (b->mark != mark) {
            b->mark = mark;
            b->change = barn_arena_copy(&c->arena, &(change){b, b->value, b->value}, sizeof(change));
            pile_add(&c->arena, &pairs, b->change);
        }
        *(on_first ? &b->change->value : &b->change->other) = made->value;
    }
    return pairs;
}

static value *join_paths(compiler *c, node *condition, outcome first, outcome second) {
    pile pairs = pair_up(c, &first, &second);
    bool *alone = scratch(c, bool, pairs.count);
    for (size_t i = 0; i < pairs.count; i++) {
        const change *each = pairs.items[i];
        alone[i] = each->value && each->other && each->value->objects != each->other->objects &&
                   alone_on_path(c, each->binding, each->value, &first) &&
                   alone_on_path(c, each->binding, each->other, &second);
    }
    for (size_t i = 0; i < pairs.count; i++) {
        const change *each = pairs.items[i];
        value *merged = merge(c, each->binding, condition, each->value, each->other);
        binding_set(c, each->binding, alone[i] ? list_renew(c, merged) : merged);
    }
    return value_select(c, condition, first.result, second.result);
}

value *branch(compiler *c, node *condition, path then, path otherwise) {
    if (is_constant(condition)) {
        path taken = condition == c->g->yes ? then : otherwise;
        return taken.run ? taken.run(c, taken.context) : c->none;
    }
    outcome first = run_path(c, condition, then);
    return join_paths(c, condition, first, run_path(c, negation(c, condition), otherwise));
}

void path_close(compiler *c, const open_path *opened) {
    join_paths(c, opened->condition, end_path(c, opened, c->none), (outcome){c->none, {0}});
}
