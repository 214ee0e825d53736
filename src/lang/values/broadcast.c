/* broadcast.c - applies a function element by element, as NumPy does. */
#include "lang/compiler.h"

static bool any_spreads(spread over, value *const *operands, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (operands[i]->is_array || (over == OVER_LISTS && is_list(operands[i]))) return true;
    return false;
}

static value *over_fixed(compiler *c, value **operands, size_t count, size_t length, elementwise *apply,
                         const void *context) {
    value **results = scratch(c, value *, length), **items = scratch(c, value *, count);
    for (size_t k = 0; k < length; k++) {
        for (size_t i = 0; i < count; i++) items[i] = is_list(operands[i]) ? operands[i]->items[k] : operands[i];
        results[k] = apply(c, items, count, context);
    }
    value *array = value_sequence(c, V_FIXED, length, results);
    array->is_array = true;
    return array;
}

/* Enters the lanes of the lists' items, and puts each list's item in its place. Returns where no list is None. */
static node *enter_together(compiler *c, value **items, size_t count) {
    value *leader = NULL;
    node *valid = c->g->yes;
    bool same_lanes = true;
    for (size_t i = 0; i < count; i++) {
        if (!is_list(items[i])) continue;
        items[i] = list_as_loop(c, items[i]);
        if (!leader) leader = items[i];
        same_lanes &= items[i]->inner == leader->inner && items[i]->base == c->g->at;
        valid = both(c, valid, items[i]->valid);
    }
    node *index = NULL;
    if (same_lanes) {
        c->g->at = leader->inner;
    } else {
        node *length = list_length(c, leader);
        for (size_t i = 0; i < count; i++)
            if (is_list(items[i])) demand(c, check_lengths(c, c->g->yes, length, list_length(c, items[i]), valid));
        index = graph_loop(c->g, valid == leader->valid ? length : choose(c, valid, length, integer(c, 0)));
    }
    for (size_t i = 0; i < count; i++)
        if (is_list(items[i])) items[i] = index ? list_item(c, items[i], index) : items[i]->item;
    return valid;
}

value *broadcast_once(compiler *c, spread over, value **operands, size_t count, elementwise *apply,
                      const void *context) {
    if (!any_spreads(over, operands, count)) return apply(c, operands, count, context);
    const value *first = NULL;
    bool fixed = true;
    for (size_t i = 0; i < count; i++) {
        if (!is_list(operands[i])) continue;
        if (!first) first = operands[i];
        fixed &= operands[i]->kind == V_FIXED && is_present(operands[i]) && operands[i]->count == first->count;
    }
    if (fixed) return over_fixed(c, operands, count, first->count, apply, context);
    scope *base = c->g->at;
    value **items = barn_arena_copy(&c->arena, operands, count * sizeof *items);
    node *valid = enter_together(c, items, count);
    value *array = list_finish(c, base, apply(c, items, count, context), true);
    array->valid = valid;
    return array;
}

typedef struct {
    elementwise *apply;
    const void *context;
} deferred;

/* The lists within an array are arrays too. */
static value *apply_deeper(compiler *c, value **operands, size_t count, const void *context) {
    const deferred *d = context;
    return broadcast(c, OVER_LISTS, operands, count, d->apply, d->context);
}

value *broadcast(compiler *c, spread over, value **operands, size_t count, elementwise *apply, const void *context) {
    if (!any_spreads(over, operands, count)) return apply(c, operands, count, context);
    return broadcast_once(c, over, operands, count, apply_deeper, &(deferred){apply, context});
}
