/* list.c - making, entering, joining and indexing lists. */
#include "lang/compiler.h"

value *list_finish(compiler *c, scope *base, value *item, bool is_array) {
    scope *inner = c->g->at;
    c->g->at = base;
    value *list = value_copy(
        c,
        &(value){.kind = V_LIST, .is_array = is_array, .valid = c->g->yes, .base = base, .inner = inner, .item = item});
    if (inner->kind == SCOPE_LOOP && inner->parent == base) list->data = inner->owner->arguments[0];
    value_deepen(c, list, item);
    return list;
}

value *list_flatten(compiler *c, scope *base, value *list) {
    if (c->g->at == base) return list;
    if (list->kind == V_FIXED && list->count == 0) return c->g->at = base, list;
    bool single = list->kind == V_FIXED && list->count == 1;
    if (single) graph_filter(c->g, list->valid);
    return list_finish(c, base, single ? list->items[0] : list_enter(c, list), false);
}

value *list_enter(compiler *c, value *list) {
    list = list_as_loop(c, list);
    if (list->base == c->g->at) {
        c->g->at = list->inner;
        return list->item;
    }
    if (list->base->loop_depth < c->g->at->loop_depth) list = list_with_momenta(c, list);
    return list_item(c, list, graph_loop(c->g, list_length(c, list)));
}

void list_hoist(compiler *c, const value *list) {
    while (c->g->at->loop_depth > list->base->loop_depth) c->g->at = c->g->at->home->parent;
}

node *list_length(compiler *c, value *sequence) {
    if (sequence->kind != V_LIST)
        return choose(c, sequence->valid, integer(c, (int64_t)sequence->count), integer(c, 0));
    if (sequence->data) return sequence->data;
    scope *at = c->g->at;
    c->g->at = sequence->inner;
    node *length = sink(c, OP_SUM, sequence->base, integer(c, 1));
    c->g->at = at;
    return length;
}

value *value_iterable(compiler *c, value *v) {
    if (is_set(v)) v = set_in_order(c, v);
    if (v->kind == V_NONE) return value_sequence(c, V_FIXED, 0, NULL);
    if (v->kind == V_STR) return text_characters(c, v);
    if (v->kind == V_DICT) v = value_mask(c, value_sequence(c, V_FIXED, v->count, v->keys), v->valid);
    if (!is_sequence(v)) refuse_value(c, v, "this needs a list to go through");
    return v->kind == V_LIST || is_present(v) ? v : list_as_loop(c, v);
}

value *value_as_list(compiler *c, value *v) {
    value *list = value_copy(c, value_iterable(c, v));
    list->is_array = false;
    list->objects = NULL;
    list->valid = c->g->yes;
    if (list->kind == V_TUPLE) list->kind = V_FIXED;
    return list;
}

/* A look-up, if all the items are constants of one kind. */
static value *tabled_item(compiler *c, value *const *items, size_t count, node *index) {
    immediate *constants = scratch(c, immediate, count);
    value_kind kind = items[0]->kind;
    for (size_t i = 0; i < count; i++) {
        if (!is_known(items[i]) || (items[i]->kind != items[0]->kind && !(is_number(items[i]) && is_number(items[0]))))
            return NULL;
        kind = MAX(kind, items[i]->kind);
    }
    for (size_t i = 0; i < count; i++) {
        node *data = kind == V_FLOAT ? as_float(c, items[i]) : items[i]->data;
        if (kind != V_FLOAT && kind != items[i]->kind) return NULL;
        constants[i] = data->immediate;
    }
    lane_type type = kind == V_FLOAT ? LANE_F : items[0]->data->type;
    return value_scalar(c, kind, array_at(c, constant_table(c, type, count, constants), index), c->g->yes);
}

/* One of the items from `first` on, by bisection. */
static value *chosen_item(compiler *c, value *const *items, size_t first, size_t count, node *index) {
    if (count == 1) return items[first];
    size_t half = count / 2;
    value *low = chosen_item(c, items, first, half, index),
          *high = chosen_item(c, items, first + half, count - half, index);
    return value_select(c, op2(c, OP_ILT, index, integer(c, (int64_t)(first + half))), low, high);
}

static value *fixed_item(compiler *c, const value *sequence, node *index) {
    compiler_spend(c, sequence->count / 8);
    if (sequence->count == 0) return value_copy(c, &(value){.kind = V_NONE, .unreached = true, .valid = c->g->no});
    value *item = sequence->count > 2 ? tabled_item(c, sequence->items, sequence->count, index) : NULL;
    return item ? item : chosen_item(c, sequence->items, 0, sequence->count, index);
}

static value *fixed_as_loop(compiler *c, value *sequence) {
    scope *base = c->g->at;
    node *index = graph_loop(c->g, list_length(c, sequence));
    value *list = list_finish(c, base, fixed_item(c, sequence, index), sequence->is_array);
    list->valid = sequence->valid;
    list->nullable = sequence->nullable;
    list->objects = sequence->objects;
    return list;
}

value *list_try_loop(compiler *c, value *sequence) {
    if (sequence->kind == V_LIST) return sequence;
    value *list = fixed_as_loop(c, sequence);
    return list->item->kind != V_UNUSABLE || list->item->data ? list : NULL;
}

value *list_as_loop(compiler *c, value *sequence) {
    value *list = list_try_loop(c, sequence);
    if (!list) refuse(c, "the items of this list must be of one kind: %s", fixed_as_loop(c, sequence)->item->complaint);
    return list;
}

value *list_at(compiler *c, value *sequence, node *index, node *valid) {
    node *length = sequence->kind == V_LIST ? list_length(c, sequence) : integer(c, (int64_t)sequence->count);
    valid = both(c, sequence->kind == V_LIST ? valid : both(c, valid, sequence->valid), op2(c, OP_ULT, index, length));
    if (valid == c->g->no) return c->none;
    if (sequence->kind == V_LIST)
        return sequence->item->unreached ? c->none : value_mask(c, list_item(c, sequence, index), valid);
    if (!is_constant(index)) return sequence->count ? value_mask(c, fixed_item(c, sequence, index), valid) : c->none;
    return (uint64_t)index->immediate.i < sequence->count ? value_mask(c, sequence->items[index->immediate.i], valid)
                                                          : c->none;
}

static value *join_fixed(compiler *c, value *const *lists, size_t count) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++) total += lists[i]->count;
    if (total > MAX_UNROLLED) refuse_limit(c, "a list that is written out may have %d items", MAX_UNROLLED);
    compiler_spend(c, total / 64);
    value **items = scratch(c, value *, total), **next = items;
    for (size_t i = 0; i < count; next += lists[i++]->count)
        if (lists[i]->count) memcpy(next, lists[i]->items, lists[i]->count * sizeof *next);
    return value_sequence(c, V_FIXED, total, items);
}

static bool is_plainly_fixed(const value *v) { return v->kind != V_LIST && is_present(v); }

/* A list that is None counts as empty here. */
value *list_join(compiler *c, value *a, value *b) {
    if (is_plainly_fixed(a) && is_plainly_fixed(b)) return join_fixed(c, (value *[]){a, b}, 2);
    scope *base = c->g->at;
    if (a->kind != V_LIST && a->count == 0) return list_finish(c, base, list_enter(c, b), false);
    if (b->kind != V_LIST && b->count == 0) return list_finish(c, base, list_enter(c, a), false);
    a = list_as_loop(c, a), b = list_as_loop(c, b);
    node *split = list_length(c, a), *total = op2(c, OP_IADD, split, list_length(c, b));
    if (total->bits > 48)
        total = check(c, total, op2(c, OP_ILT, integer(c, MAX_LOOP_ITEMS), total), "this list is too long");
    node *index = graph_loop(c->g, total);
    value *first = list_item(c, a, index), *second = list_item(c, b, op2(c, OP_ISUB, index, split));
    value *item = value_select(c, op2(c, OP_ILT, index, split), first, second);
    if (item->kind == V_UNUSABLE && !item->data)
        refuse(c, "a list cannot hold both %s and %s", value_describe(c, first), value_describe(c, second));
    return list_finish(c, base, item, false);
}

value *list_join_all(compiler *c, value **lists, size_t count) {
    bool fixed = true;
    for (size_t i = 0; i < count; i++) fixed &= is_plainly_fixed(lists[i]);
    if (fixed) return join_fixed(c, lists, count);
    if (count == 1) return list_join(c, lists[0], join_fixed(c, NULL, 0));
    value *front = list_join_all(c, lists, count / 2);
    return list_join(c, front, list_join_all(c, lists + count / 2, count - count / 2));
}

value *list_stride(compiler *c, value *list, node *first, int64_t step, node *count) {
    scope *base = c->g->at;
    node *index = op2(c, OP_IADD, first, op2(c, OP_IMUL, graph_loop(c->g, count), integer(c, step)));
    value *taken = list_finish(c, base, list_item(c, list, index), list->is_array);
    taken->valid = list->valid;
    return taken;
}

node *check_lengths(compiler *c, node *passed_on, node *a, node *b, node *matters) {
    node *differ = both(c, matters, negation(c, op2(c, OP_IEQ, a, b)));
    return graph_check(c->g, passed_on, differ, "the arrays differ in length", a, b);
}
