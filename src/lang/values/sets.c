/* sets.c - sets. One is a record with a hidden field, the list of its distinct items, so that it is stored, merged and
 * carried through loops as any record is. Its operations are the `set_` functions of builtins.c. */
#include "lang/builtins/builtins.h"

static const char field_name[] = HIDDEN_FIELD "items";

bool is_set(const value *v) { return v->kind == V_RECORD && v->count == 1 && g_str_equal(v->names[0], field_name); }

value *set_items(compiler *c, value *set) { return value_mask(c, set->items[0], set->valid); }

static value *set_of_distinct(compiler *c, value *items) {
    value *set = record_new(c);
    record_set_field(c, set, field_name, items);
    return set;
}

value *set_of(compiler *c, value *items) {
    return set_of_distinct(c, call_written(c, "set_distinct", value_as_list(c, items), NULL));
}

value *set_in_order(compiler *c, value *set) {
    value *items = set_items(c, set), *first = items->kind == V_LIST ? items->item : NULL;
    if (items->kind == V_FIXED && items->count) first = items->items[0];
    return first && is_number(first) ? call_written(c, "sorted", items, NULL) : items;
}

value *set_arithmetic(compiler *c, operator_kind op, value *a, value *b) {
    static const char *const functions[O_NOT + 1] = {[O_BIT_OR] = "set_union",
                                                     [O_BIT_AND] = "set_intersection",
                                                     [O_SUBTRACT] = "set_difference",
                                                     [O_BIT_XOR] = "set_symmetric_difference"};
    if (a->kind == V_NONE || b->kind == V_NONE) return c->none;
    if (!functions[op] || !is_set(a) || !is_set(b))
        refuse(c, "'%s' cannot take %s and %s; two sets combine with |, &, - and ^", operator_spelling(op),
               value_describe(c, a), value_describe(c, b));
    return value_mask(c, call_written(c, functions[op], a, b), both(c, a->valid, b->valid));
}

node *set_compare(compiler *c, operator_kind op, value *a, value *b) {
    if (!is_set(a) || !is_set(b)) return NULL;
    node *within = value_truth(c, call_written(c, "set_issubset", a, b));
    node *as_large = op2(c, OP_IEQ, list_length(c, set_items(c, a)), list_length(c, set_items(c, b)));
    if (op == O_LESS_EQUAL) return within;
    return both(c, within, op == O_EQUAL ? as_large : negation(c, as_large));
}
