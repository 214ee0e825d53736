/* subscript.c - x[i], x[mask], x[a:b], and dicts. */
#include "lang/values/aliases.h"

static bool is_constant_key(const value *v) {
    for (size_t i = 0; v->kind == V_TUPLE && i < v->count; i++)
        if (!is_constant_key(v->items[i])) return false;
    return v->kind == V_TUPLE ? is_present(v) : is_known(v);
}

static size_t key_position(compiler *c, value *const *keys, size_t count, value *key) {
    size_t i = 0;
    compiler_spend(c, count / 64);
    while (i < count && (key->kind == V_STR ? keys[i]->kind != V_STR || keys[i]->data != key->data
                                            : (key->kind == V_TUPLE) != (keys[i]->kind == V_TUPLE) ||
                                                  compare_items(c, O_EQUAL, keys[i], key) != c->g->yes))
        i++;
    return i;
}

value *dict_new(compiler *c, const pile *keys, const pile *items) {
    value **kept_keys = scratch(c, value *, keys->count), **kept_items = scratch(c, value *, keys->count);
    size_t count = 0;
    for (size_t i = 0; i < keys->count; i++) {
        if (!is_constant_key(keys->items[i])) refuse(c, "a dict's keys must be constant numbers, strings or tuples");
        size_t at = key_position(c, kept_keys, count, keys->items[i]);
        if (at == count) kept_keys[count++] = keys->items[i];
        kept_items[at] = items->items[i];
    }
    value *dict = value_sequence(c, V_DICT, count, kept_items);
    dict->keys = kept_keys;
    return dict;
}

value *dict_find(compiler *c, value *dict, value *key, value *otherwise) {
    if (is_constant_key(key)) {
        size_t at = key_position(c, dict->keys, dict->count, key);
        if (at < dict->count || otherwise)
            return value_mask(c, at < dict->count ? dict->items[at] : otherwise, dict->valid);
        barn_nearest nearest = {.wanted = value_format(c, key, "", false)};
        for (size_t i = 0; i < dict->count; i++)
            barn_nearest_offer(&nearest, value_format(c, dict->keys[i], "", false));
        refuse(c, "the dict has no key %s%s", value_format(c, key, "", true), suggestion(c, &nearest));
    }
    value *found = otherwise ? otherwise : c->none;
    for (size_t i = 0; i < dict->count; i++)
        found = value_select(c, compare_items(c, O_EQUAL, key, dict->keys[i]), dict->items[i], found);
    return value_mask(c, found, dict->valid);
}

static value *count_from_end(compiler *c, value **operands, G_GNUC_UNUSED size_t count, const void *length) {
    value *index = operands[0];
    if (index->kind != V_INT || is_known(index)) return index;
    node *negative = op2(c, OP_ILT, index->data, integer(c, 0));
    node *position = choose(c, negative, op2(c, OP_IADD, index->data, (node *)length), index->data);
    return value_scalar(c, V_INT, position, index->valid);
}

value *index_as_written(compiler *c, value *v, value *index, const syntax *s) {
    while (s->kind == S_BINARY) s = s->kids[0];
    if (!is_sequence(v) || s->kind != S_UNARY || (s->op != O_NEGATE && s->op != O_INVERT)) return index;
    return broadcast(c, OVER_ARRAYS, &index, 1, count_from_end, list_length(c, v));
}

/* A constant counts from the end. Any other negative index means that there is no such item. */
static node *position_of(compiler *c, value *sequence, value *index) {
    node *position = index->kind == V_BOOL ? as_int(c, index) : index->data;
    bool from_end = index->kind == V_INT && is_known(index) && position->immediate.i < 0;
    if (!from_end) return position;
    return op2(c, OP_IADD, sequence->kind == V_LIST ? list_length(c, sequence) : integer(c, (int64_t)sequence->count),
               position);
}

static value *gather_one(compiler *c, value **operands, G_GNUC_UNUSED size_t count, const void *context) {
    value *list = (value *)context, *index = operands[0];
    if (index->kind == V_NONE) return c->none;
    if (!is_integer(index)) refuse_value(c, index, "an array used as a subscript must hold bools or ints");
    barn_type stored = (barn_type)(index->data->stored - 1);
    if (index->data->stored && (stored == BARN_I8 || stored == BARN_U8))
        refuse(c, "this is an 8-bit column, which may hold flags or indices; write `!= 0` after it to select, or index "
                  "in a comprehension");
    return list_at(c, list, position_of(c, list, index), index->valid);
}

static value *mask_one(compiler *c, value **operands, G_GNUC_UNUSED size_t count, G_GNUC_UNUSED const void *context) {
    if (is_list(operands[1])) return value_subscript(c, operands[0], operands[1]);
    graph_filter(c->g, value_truth(c, operands[1]));
    return operands[0];
}

static value *subscript_by_list(compiler *c, value *v, value *index) {
    bool may_mask = index->kind == V_LIST && (v->kind == V_LIST || v->is_array);
    if (may_mask && innermost_item(index)->kind != V_BOOL && may_be_flags(c, index, v))
        refuse(c, "these ints may be flags or indices; write `a[flags != 0]` to select, or `[a[i] for i in indices]` "
                  "to gather");
    index = list_as_loop(c, index);
    value *result = innermost_item(index)->kind == V_BOOL
                        ? broadcast_once(c, OVER_LISTS, (value *[]){list_as_loop(c, v), index}, 2, mask_one, NULL)
                        : broadcast(c, OVER_LISTS, &index, 1, gather_one, v);
    result->is_array = v->is_array || is_number(innermost_item(result));
    return result;
}

value *value_subscript(compiler *c, value *v, value *index) {
    usable(c, v), usable(c, index);
    if (v->kind == V_NONE || index->kind == V_NONE) return c->none;
    if (v->kind == V_DICT) return dict_find(c, v, index, NULL);
    if (index->kind == V_STR && (v->kind == V_RECORD || is_list(v)))
        return field_path(c, v, (const char *[]){constant_text(c, index, "a field's name")}, 1);
    if (v->kind == V_STR) v = text_characters(c, v);
    if (!is_sequence(v)) refuse_value(c, v, "only a list, a tuple or a dict takes a subscript");
    if (is_list(index)) return subscript_by_list(c, v, index);
    if (!is_integer(index)) refuse_value(c, index, "an index must be an int");
    if (index->kind == V_BOOL && (v->kind == V_LIST || v->is_array))
        refuse(c, "one bool is no mask; give an array of them, use `if`, or write int(...) for an index");
    return list_at(c, v, position_of(c, v, index), index->valid);
}

/* One end of a slice, within [lowest, length + lowest]. */
static node *slice_end(compiler *c, value *end, node *length, int64_t lowest, node *absent) {
    if (!end || end->kind == V_NONE) return absent;
    if (!is_integer(end)) refuse_value(c, end, "the ends of a slice must be ints");
    node *at = as_int(c, end);
    at = choose(c, op2(c, OP_ILT, at, integer(c, 0)), op2(c, OP_IMAX, op2(c, OP_IADD, at, length), integer(c, lowest)),
                op2(c, OP_IMIN, at, op2(c, OP_IADD, length, integer(c, lowest))));
    return choose(c, end->valid, at, absent);
}

static value *slice(compiler *c, value *v, value *start, value *stop, value *step) {
    if (v->kind == V_NONE) return v;
    if (v->kind == V_STR) {
        value *characters = value_slice(c, text_characters(c, v), start, stop, step);
        if (characters->kind == V_LIST) refuse(c, "a slice of a string must be the same in every event");
        return text_join(c, "", characters->count, characters->items);
    }
    if (!is_sequence(v)) refuse_value(c, v, "only a list or a tuple can be sliced");
    int64_t stride = step && step->kind != V_NONE ? constant_int(c, step, "a slice's step") : 1;
    if (stride == 0) refuse(c, "a slice's step cannot be 0");
    stride = CLAMP(stride, -INT32_MAX, INT32_MAX);
    node *length = v->kind == V_LIST ? list_length(c, v) : integer(c, (int64_t)v->count);
    int64_t lowest = stride < 0 ? -1 : 0;
    node *low = integer(c, lowest), *high = op2(c, OP_IADD, length, low);
    node *first = slice_end(c, start, length, lowest, stride > 0 ? low : high);
    node *last = slice_end(c, stop, length, lowest, stride > 0 ? high : low);
    node *count =
        op2(c, OP_IMAX, stride > 0 ? op2(c, OP_ISUB, last, first) : op2(c, OP_ISUB, first, last), integer(c, 0));
    if (ABS(stride) > 1)
        count = op2(c, OP_IDIV, op2(c, OP_IADD, count, integer(c, ABS(stride) - 1)), integer(c, ABS(stride)));
    if (v->kind == V_LIST) return list_stride(c, v, first, stride, count);
    if (!is_constant(first) || !is_constant(count))
        return list_stride(c, list_as_loop(c, v), first, stride, choose(c, v->valid, count, integer(c, 0)));
    value *part = value_copy(c, v);
    part->count = (size_t)count->immediate.i;
    part->items = scratch(c, value *, part->count);
    for (size_t i = 0; i < part->count; i++) part->items[i] = v->items[first->immediate.i + (int64_t)i * stride];
    return part;
}

/* A slice of a list is a copy, and one of an array is a view of it. */
value *value_slice(compiler *c, value *v, value *start, value *stop, value *step) {
    return value_with_objects(c, slice(c, v, start, stop, step), v->is_array ? v->objects : NULL);
}

static value *dict_with_item(compiler *c, value *dict, value *key, value *item) {
    if (!is_constant_key(key)) refuse(c, "a dict's keys must be constant numbers, strings or tuples");
    size_t at = key_position(c, dict->keys, dict->count, key);
    value *copy = value_copy(c, dict);
    copy->count = MAX(dict->count, at + 1);
    copy->keys = scratch(c, value *, copy->count);
    copy->items = scratch(c, value *, copy->count);
    for (size_t i = 0; i < copy->count; i++) {
        copy->keys[i] = i < dict->count ? dict->keys[i] : key;
        copy->items[i] = i == at ? item : dict->items[i];
    }
    value_deepen(c, copy, item);
    return copy;
}

value *value_with_item(compiler *c, value *v, value *index, value *item) {
    if (v->kind == V_DICT) return dict_with_item(c, v, index, item);
    if (!is_list(v)) refuse_value(c, v, "only a list or a dict can have an item assigned");
    if (!is_integer(index)) refuse_value(c, index, "an index that is assigned to must be an int");
    node *position = position_of(c, v, index);
    node *in_range = both(c, index->valid, op2(c, OP_ULT, position, list_length(c, v)));
    demand(c, check(c, c->g->yes, negation(c, in_range), "the index that is assigned to is out of range"));
    value *copy;
    if (v->kind == V_FIXED) {
        value **items = scratch(c, value *, v->count);
        for (size_t i = 0; i < v->count; i++)
            items[i] = value_select(c, op2(c, OP_IEQ, position, integer(c, (int64_t)i)), item, v->items[i]);
        copy = value_sequence(c, V_FIXED, v->count, items);
        copy->is_array = v->is_array;
        return copy;
    }
    scope *base = c->g->at;
    node *each = graph_loop(c->g, list_length(c, v));
    copy = value_select(c, op2(c, OP_IEQ, each, position), item, list_item(c, v, each));
    return list_finish(c, base, copy, v->is_array);
}
