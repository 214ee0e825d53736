/* reductions.c - len, sum, any, all, min, max and sorted. All but len pass over None. */
#include "lang/builtins/builtins.h"

static value *run_len(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    value *v;
    take_arguments(c, a, "x", &v);
    if (is_set(v)) v = set_items(c, v);
    if (v->kind == V_NONE) return v;
    if (v->kind != V_STR && v->kind != V_DICT && !is_sequence(v)) refuse_value(c, v, "len() needs a list");
    node *length = v->kind == V_STR ? text_test(c, OP_TEXT_LENGTH, v, NULL) : list_length(c, v);
    return value_scalar(c, V_INT, length, v->valid);
}

static node *add_up(compiler *c, scope *base, node *valid, node *term) {
    return sink(c, OP_SUM, base, choose(c, valid, term, zero(c, term->type)));
}

static value *sum_list(compiler *c, value *list) {
    scope *at = c->g->at;
    list_hoist(c, list);
    scope *base = c->g->at;
    value *item = list_enter(c, list);
    node *total = integer(c, 0), *parts[PART_COUNT] = {0};
    value *charge = NULL;
    if (is_number(item)) {
        total = add_up(c, base, item->valid, item->kind == V_FLOAT ? item->data : as_int(c, item));
    } else if (is_vector(item)) {
        for (vector_part part = PX; part <= ENERGY; part++) {
            value *term = vector_get(c, item, part);
            parts[part] = term->data ? add_up(c, base, term->valid, term->data) : real(c, 0);
        }
        if ((charge = vector_charge(c, item))) {
            bool is_float = charge->kind == V_FLOAT;
            node *counts = both(c, charge->valid, vector_get(c, item, PX)->valid);
            charge = value_scalar(c, is_float ? V_FLOAT : V_INT,
                                  add_up(c, base, counts, is_float ? charge->data : as_int(c, charge)), c->g->yes);
        }
    } else if (item->kind != V_NONE) {
        refuse_value(c, item, "sum() adds numbers or four-vectors");
    }
    c->g->at = at;
    if (parts[PX]) return vector_with_charge(c, vector_new(c, parts, c->g->yes), charge);
    if (total->type == LANE_I && total->bits == 64)
        total = check(c, total, op2(c, OP_IEQ, total, integer(c, INT64_MIN)),
                      "integer overflow: the sum does not fit in 64 bits");
    return value_scalar(c, total->type == LANE_F ? V_FLOAT : V_INT, total, c->g->yes);
}

static value *run_sum(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    value *in[2];
    take_arguments(c, a, "items start?", in);
    value *items = value_iterable(c, in[0]), *total = in[1] ? in[1] : value_int(c, 0);
    if (items->kind == V_LIST) {
        if (!in[1]) return sum_list(c, items);
        if (is_list(total) && !total->is_array) {
            scope *base = c->g->at;
            return value_binary(c, O_ADD, total, list_flatten(c, base, value_as_list(c, list_enter(c, items))));
        }
        /* Rounding depends on the order, and the start comes first. */
        if (!is_number(total) || items->item->kind != V_FLOAT) return value_binary(c, O_ADD, total, sum_list(c, items));
        return sum_list(
            c, list_join(c, value_sequence(c, V_FIXED, 1, barn_arena_copy(&c->arena, &total, sizeof total)), items));
    }
    for (size_t i = 0; i < items->count; i++) {
        value *item = items->items[i];
        node *nothing = real(c, 0),
             *at_rest[PART_COUNT] = {[PX] = nothing, [PY] = nothing, [PZ] = nothing, [ENERGY] = nothing};
        if (is_vector(item) && !is_present(item) && is_known(total))
            total = vector_with_charge(c, vector_new(c, at_rest, c->g->yes), value_int(c, 0));
        if (item->kind != V_NONE)
            total = usable(c, value_select(c, item->valid, value_binary(c, O_ADD, total, item), total));
    }
    return total;
}

/* With `all`, looks for an item that is false. */
static value *run_any(compiler *c, const arguments *a, int all) {
    value *items;
    take_arguments(c, a, "items", &items);
    items = value_iterable(c, items);
    scope *at = c->g->at;
    if (items->kind == V_LIST) list_hoist(c, items);
    scope *base = c->g->at;
    node *found = c->g->no;
    for (size_t i = 0; i < (items->kind == V_LIST ? 1 : items->count); i++) {
        value *item = items->kind == V_LIST ? list_enter(c, items) : items->items[i];
        /* A list of conditions, as in all([a.tight, b.tight]), is their `and`. */
        node *counts = items->kind == V_LIST ? item->valid : c->g->yes;
        found = either(c, found, all ? both(c, counts, negation(c, value_truth(c, item))) : value_truth(c, item));
    }
    if (items->kind == V_LIST) found = sink(c, OP_ANY, base, found);
    c->g->at = at;
    return value_bool(c, all ? negation(c, found) : found);
}

static value *key_of(compiler *c, value *key, value *item) {
    if (!key) return item;
    undo_point point = undo_begin(c);
    value *result = call_on(c, key, item);
    if (undo_changes(c, point).count) refuse(c, "a key function cannot change the weight, a list or a record");
    undo_end(c, point);
    return value_mask(c, result, item->valid);
}

/* A number that the engine orders as Python orders the key. */
static node *order_of(compiler *c, value *key) {
    if (key->kind == V_NONE) return integer(c, 0);
    if (key->kind == V_RECORD) refuse(c, "records have no order; give one, as in key=lambda j: j.pt");
    if (!is_number(key))
        refuse_value(c, key, "in an event's list, what is compared must be a number or a tuple of numbers");
    if (key->kind == V_UINT) return op2(c, OP_IXOR, key->data, integer(c, INT64_MIN));
    if (key->kind == V_BOOL) return as_int(c, key);
    return key->data;
}

/* One stable sort of (key, item) pairs for each number in the key, the last first. `route` leads to a part of the key.
 */
static value *sort_pairs(compiler *c, value *pairs, size_t *route, size_t depth, bool reverse) {
    scope *base = c->g->at;
    node *length = list_length(c, pairs), *index = graph_loop(c->g, length);
    value *key = list_item(c, pairs, index)->items[0];
    for (size_t i = 0; i < depth; i++) key = value_mask(c, key->items[route[i]], key->valid);
    if (key->kind == V_TUPLE) {
        c->g->at = base;
        for (route[depth] = key->count; route[depth]-- > 0;) pairs = sort_pairs(c, pairs, route, depth + 1, reverse);
        return pairs;
    }
    node *in[] = {sink(c, OP_COLLECT, base, order_of(c, key)), sink(c, OP_COLLECT, base, key->valid), length};
    c->g->at = base;
    node *order = graph_node(c->g, OP_SORT, LANE_I, (immediate){.i = reverse}, 3, in);
    node *start = array_operation(c, base, OP_STARTS, length),
         *position = op2(c, OP_IADD, start, graph_loop(c->g, length));
    return list_finish(c, base, list_item(c, pairs, array_at(c, order, position)), false);
}

static value *sorted_pairs(compiler *c, value *list, value *key, bool reverse) {
    scope *base = c->g->at;
    size_t route[MAX_VALUE_DEPTH + 1];
    value *item = list_enter(c, list);
    return sort_pairs(c, list_finish(c, base, value_pair(c, key_of(c, key, item), item), false), route, 0, reverse);
}

/* NULL unless the order is the same in every event. */
static value *sort_constants(compiler *c, const value *list, value *key, bool reverse) {
    value **keys = scratch(c, value *, list->count), **items = scratch(c, value *, list->count);
    for (size_t i = 0; i < list->count; i++) {
        value *next = key_of(c, key, list->items[i]);
        size_t low = 0, high = i;
        if (!is_present(next)) return NULL;
        while (low < high) {
            size_t middle = (low + high) / 2;
            node *before = compare_items(c, reverse ? O_GREATER : O_LESS, next, keys[middle]);
            if (!is_constant(before)) return NULL;
            if (before == c->g->yes)
                high = middle;
            else
                low = middle + 1;
        }
        memmove(keys + low + 1, keys + low, (i - low) * sizeof *keys);
        memmove(items + low + 1, items + low, (i - low) * sizeof *items);
        keys[low] = next, items[low] = list->items[i];
    }
    return value_sequence(c, V_FIXED, list->count, items);
}

static value *run_sorted(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    value *in[3];
    take_arguments(c, a, "items *key? *reverse?", in);
    bool reverse = in[2] && constant_truth(c, in[2], "reverse=");
    value *items = value_iterable(c, in[0]),
          *sorted = items->kind == V_LIST ? NULL : sort_constants(c, items, in[1], reverse);
    if (sorted) return sorted;
    scope *base = c->g->at;
    value *pairs = sorted_pairs(c, items, in[1], reverse);
    if (items->kind == V_LIST) return list_finish(c, base, list_enter(c, pairs)->items[1], false);
    value **each = scratch(c, value *, items->count);
    for (size_t i = 0; i < items->count; i++) each[i] = list_item(c, pairs, integer(c, (int64_t)i))->items[1];
    return value_sequence(c, V_FIXED, items->count, each);
}

typedef struct {
    value *key;
    bool greatest;
    bool written_out; /* the call lists the values */
} extreme;

/* Constants among the values only limit the others, as in min(x, 199). Gives where any of those others is there. */
static node *any_to_limit(compiler *c, value *const *items, size_t count) {
    node *found = c->g->no;
    size_t constants = 0;
    bool foreseen = false, all_present = true;
    for (size_t i = 0; i < count; i++) {
        foreseen |= is_scalar(items[i]) && items[i]->data->foreseen;
        all_present &= is_present(items[i]);
        if (is_known(items[i]))
            constants++;
        else
            found = either(c, found, items[i]->valid);
    }
    c->g->asks_constant |= foreseen && !all_present;
    return constants == 0 || constants == count ? c->g->yes : found;
}

static value *extreme_of_fixed(compiler *c, value **items, size_t count, const void *context) {
    const extreme *by = context;
    value *best = c->none, *best_key = c->none;
    for (size_t i = 0; i < count; i++) {
        value *key = key_of(c, by->key, items[i]);
        if (key->kind == V_RECORD || is_list(key)) order_of(c, key);
        node *beats = compare_items(c, by->greatest ? O_GREATER : O_LESS, key, best_key);
        if (key->valid != best_key->valid) beats = both(c, key->valid, either(c, negation(c, best_key->valid), beats));
        best = usable(c, value_select(c, beats, items[i], best));
        best_key = by->key ? value_select(c, beats, key, best_key) : best;
    }
    return by->written_out ? value_mask(c, best, any_to_limit(c, items, count)) : best;
}

static value *extreme_of_list(compiler *c, value *list, const extreme *by) {
    scope *base = c->g->at;
    bool by_index = value_holds_list(c, list->item);
    if (by_index) list = list_settle(c, list);
    value *item = list_enter(c, list), *key = key_of(c, by->key, item);
    node *index = c->g->at->index;
    if (key->kind == V_TUPLE) {
        c->g->at = base;
        value *first = list_at(c, sorted_pairs(c, list, by->key, by->greatest), integer(c, 0), c->g->yes);
        return first->kind == V_NONE ? first
                                     : value_mask(c, first->items[1], both(c, first->valid, first->items[0]->valid));
    }
    graph_filter(c->g, key->valid);
    if (is_scalar(item) && item->valid == key->valid) { /* behind that filter it is there */
        item = value_copy(c, item);
        item->valid = c->g->yes;
    }
    node *found = key->valid == c->g->yes && list->data ? NULL : sink(c, OP_ANY, base, c->g->yes);
    value *best =
        value_pick(c, by_index ? value_scalar(c, V_INT, index, c->g->yes) : item, base, order_of(c, key), by->greatest);
    c->g->at = base;
    if (!found) found = op2(c, OP_ILT, integer(c, 0), list->data);
    return value_mask(c, by_index ? list_item(c, list, best->data) : best, found);
}

static value *run_extreme(compiler *c, const arguments *a, int greatest) {
    value *in[2], **given = (value **)a->values.items;
    size_t count = unnamed_count(a);
    if (count == 0) refuse(c, "%s() needs a list, or several values", a->function);
    take_arguments(c, &(arguments){a->function, NULL, {a->values.items + count, a->names.count, 0}, a->names},
                   "*key? *default?", in);
    const syntax *first = a->call ? a->call->kids[1] : NULL;
    extreme by = {in[0], greatest, count > 1 || (first && (first->kind == S_LIST || first->kind == S_TUPLE))};
    if (count > 1)
        return by.key ? extreme_of_fixed(c, given, count, &by)
                      : broadcast(c, OVER_ARRAYS, given, count, extreme_of_fixed, &by);
    value *items = value_iterable(c, given[0]);
    value *best =
        items->kind == V_LIST ? extreme_of_list(c, items, &by) : extreme_of_fixed(c, items->items, items->count, &by);
    if (!in[1] || best->kind == V_NONE) return in[1] ? in[1] : best;
    value *present = value_copy(c, best);
    present->valid = c->g->yes;
    return usable(c, value_select(c, best->valid, present, in[1]));
}

const builtin reduction_builtins[] = {
    {"len", run_len, 0},         {"sum", run_sum, 0},        {"any", run_any, false},   {"all", run_any, true},
    {"min", run_extreme, false}, {"max", run_extreme, true}, {"sorted", run_sorted, 0}, {0},
};
