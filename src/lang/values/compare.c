/* compare.c - comparisons, `in` and `is`. Ints and floats compare exactly, whatever their size. */
#include "lang/compiler.h"

/* For O_LESS, O_LESS_EQUAL and O_EQUAL, as are the next functions. */
static node *compare_floats(compiler *c, operator_kind op, node *a, node *b) {
    if (op == O_LESS) return op2(c, OP_FLT, a, b);
    if (op == O_LESS_EQUAL) return op2(c, OP_FLE, a, b);
    return op2(c, OP_FEQ, a, b);
}

static node *compare_ints(compiler *c, operator_kind op, opcode less, node *a, node *b) {
    if (op == O_LESS) return op2(c, less, a, b);
    if (op == O_EQUAL) return op2(c, OP_IEQ, a, b);
    return negation(c, op2(c, less, b, a));
}

static node *bits_of(compiler *c, value *v) { return v->kind == V_BOOL ? as_int(c, v) : v->data; }

static node *compare_numbers(compiler *c, operator_kind op, value *a, value *b) {
    if (a->kind == V_FLOAT || b->kind == V_FLOAT) {
        value *whole = a->kind == V_FLOAT ? b : a, *other = a->kind == V_FLOAT ? a : b;
        bool small = is_known(other) && other->data->immediate.f < 0x1p53 && other->data->immediate.f > -0x1p53;
        if (whole->kind == V_FLOAT || small || bits_of(c, whole)->bits <= 53)
            return compare_floats(c, op, as_float(c, a), as_float(c, b));
        node *order = op2(c, whole->kind == V_UINT ? OP_UINT_ORDER : OP_INT_ORDER, whole->data, other->data);
        return whole == a ? compare_floats(c, op, order, real(c, 0)) : compare_floats(c, op, real(c, 0), order);
    }
    node *x = bits_of(c, a), *y = bits_of(c, b);
    if (a->kind != V_UINT && b->kind != V_UINT) return compare_ints(c, op, OP_ILT, x, y);
    node *maybe_signed = a->kind == V_UINT ? y : x;
    node *negative = a->kind == b->kind ? c->g->no : op2(c, OP_ILT, maybe_signed, integer(c, 0));
    return choose(c, negative, graph_bool(c->g, op != O_EQUAL && b->kind == V_UINT), compare_ints(c, op, OP_ULT, x, y));
}

static node *compare_fixed(compiler *c, operator_kind op, value *a, value *b) {
    node *result = compare_ints(c, op, OP_ILT, integer(c, (int64_t)a->count), integer(c, (int64_t)b->count));
    for (size_t i = MIN(a->count, b->count); i-- > 0;) {
        node *equal = compare_items(c, O_EQUAL, a->items[i], b->items[i]);
        if (equal == c->g->yes) continue;
        result = choose(c, equal, result, op == O_EQUAL ? c->g->no : compare_items(c, op, a->items[i], b->items[i]));
    }
    return result;
}

static node *equal_lists(compiler *c, value *a, value *b) {
    scope *base = c->g->at;
    a = list_as_loop(c, a), b = list_as_loop(c, b);
    node *as_long = op2(c, OP_IEQ, list_length(c, a), list_length(c, b));
    node *index = graph_loop(c->g, choose(c, as_long, list_length(c, a), integer(c, 0)));
    value *x = list_item(c, a, index), *y = list_item(c, b, index);
    node *differ = sink(c, OP_ANY, base, negation(c, compare_items(c, O_EQUAL, x, y)));
    c->g->at = base;
    return both(c, as_long, negation(c, differ));
}

/* NULL if the two have no order. */
static node *compare_present(compiler *c, operator_kind op, value *a, value *b) {
    if (is_number(a) && is_number(b)) return compare_numbers(c, op, a, b);
    if (is_set(a) || is_set(b)) return set_compare(c, op, a, b);
    if (a->kind == V_STR && b->kind == V_STR)
        return compare_ints(c, op, OP_ILT, text_test(c, OP_TEXT_ORDER, a, b), integer(c, 0));
    if (a->kind == b->kind && (a->kind == V_TUPLE || a->kind == V_FIXED)) return compare_fixed(c, op, a, b);
    if (op != O_EQUAL) return NULL;
    if (is_list(a) && is_list(b)) return equal_lists(c, a, b);
    if (a->kind == V_RECORD && b->kind == V_RECORD) return record_same(c, a, b);
    /* Python says False here, which for anything but two constants is never what was meant. */
    return is_known(a) && is_known(b) ? c->g->no : NULL;
}

static node *identical(compiler *c, value *a, value *b) {
    node *none = both(c, negation(c, a->valid), negation(c, b->valid));
    if (a->kind == V_NONE || b->kind == V_NONE || a->kind != b->kind) return none;
    if (a->kind != V_RECORD && a->kind != V_BOOL)
        refuse(c, "'is' is for None and for records; compare values with '=='");
    return either(c, none, compare_items(c, O_EQUAL, a, b));
}

static node *holds(compiler *c, value *container, value *item) {
    if (container->kind == V_STR) {
        if (item->kind != V_STR) refuse_value(c, item, "only a string can be in a string");
        return both(c, both(c, container->valid, item->valid), text_test(c, OP_TEXT_HOLDS, container, item));
    }
    container = value_iterable(c, is_set(container) ? set_items(c, container) : container);
    node *found = c->g->no;
    for (size_t i = 0; i < container->count; i++)
        found = either(c, found, compare_items(c, O_EQUAL, item, container->items[i]));
    if (container->kind != V_LIST) return found;
    scope *base = c->g->at;
    found = sink(c, OP_ANY, base, compare_items(c, O_EQUAL, item, list_enter(c, container)));
    c->g->at = base;
    return found;
}

value *value_as_written(compiler *c, value *v, const syntax *s) {
    bool listed = (s->kind == S_TUPLE || s->kind == S_LIST) && v->kind != V_LIST && v->count == s->count;
    if (s->kind != S_NONE && !listed) return v;
    v = value_copy(c, v);
    v->spelt_out = s->kind == S_NONE;
    if (v->count) v->items = barn_arena_copy(&c->arena, v->items, v->count * sizeof(value *));
    for (size_t i = 0; i < v->count; i++) v->items[i] = value_as_written(c, v->items[i], s->kids[i]);
    return v;
}

static node *compare_with_none(compiler *c, operator_kind op, const value *other) {
    if (op != O_EQUAL && op != O_NOT_EQUAL)
        refuse(c, "'%s' cannot take None; test for it with `is None`", operator_spelling(op));
    return op == O_EQUAL ? negation(c, other->valid) : other->valid;
}

/* What is missing is neither in a container nor out of it, unless the text names None. */
static node *membership(compiler *c, operator_kind op, value *item, value *container) {
    if (container->kind == V_NONE || (item->kind == V_NONE && container->kind == V_STR)) return c->g->no;
    node *found = holds(c, container, item);
    if (op == O_NOT_IN) found = both(c, item->spelt_out ? c->g->yes : item->valid, negation(c, found));
    return both(c, container->valid, found);
}

node *compare_items(compiler *c, operator_kind op, value *a, value *b) {
    compiler_spend(c, 1);
    usable(c, a), usable(c, b);
    if (op == O_IS || op == O_IS_NOT) return op == O_IS ? identical(c, a, b) : negation(c, identical(c, a, b));
    if (op == O_IN || op == O_NOT_IN) return membership(c, op, a, b);
    if (a->spelt_out || b->spelt_out) return compare_with_none(c, op, a->spelt_out ? b : a);
    if (a->kind == V_NONE || b->kind == V_NONE) return c->g->no;
    node *result;
    switch (op) {
    case O_GREATER: result = compare_present(c, O_LESS, b, a); break;
    case O_GREATER_EQUAL: result = compare_present(c, O_LESS_EQUAL, b, a); break;
    default: result = compare_present(c, op == O_NOT_EQUAL ? O_EQUAL : op, a, b);
    }
    if (!result)
        refuse(c, "'%s' cannot compare %s with %s%s", operator_spelling(op), value_describe(c, a), value_describe(c, b),
               is_list(a) != is_list(b) ? "; take a field, as in Jet.pt, or len(...)" : "");
    if (op == O_NOT_EQUAL) result = negation(c, result);
    return both(c, both(c, a->valid, b->valid), result);
}

typedef struct {
    operator_kind op;
    value *container;
} comparison;

static value *compare_elements(compiler *c, value **operands, G_GNUC_UNUSED size_t count, const void *context) {
    const comparison *how = context;
    return value_bool(c, compare_items(c, how->op, operands[0], how->container ? how->container : operands[1]));
}

value *value_compare(compiler *c, operator_kind op, value *a, value *b) {
    if (op == O_IS || op == O_IS_NOT) return value_bool(c, compare_items(c, op, a, b));
    comparison how = {op, op == O_IN || op == O_NOT_IN ? b : NULL};
    return broadcast(c, OVER_ARRAYS, (value *[]){a, b}, how.container ? 1 : 2, compare_elements, &how);
}
