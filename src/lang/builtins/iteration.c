/* iteration.c - range, zip, enumerate, reversed, and the conversions between containers. */
#include "lang/builtins/builtins.h"
#include "lang/values/aliases.h"

static value *constant_range(compiler *c, int64_t start, int64_t step, size_t count) {
    value **items = scratch(c, value *, count);
    compiler_spend(c, count / 4);
    for (size_t i = 0; i < count; i++) items[i] = value_int(c, (int64_t)((uint64_t)start + i * (uint64_t)step));
    return value_sequence(c, V_FIXED, count, items);
}

static value *range_length(compiler *c, value *start, value *stop, value *step) {
    if (is_known(step) && constant_int(c, step, NULL) == 1) return value_binary(c, O_SUBTRACT, stop, start);
    node *stands = both(c, step->valid, op2(c, OP_IEQ, as_int(c, step), integer(c, 0)));
    demand(c, check(c, c->g->yes, stands, "the step of range() is 0"));
    return value_unary(c, O_NEGATE, value_binary(c, O_FLOOR_DIVIDE, value_binary(c, O_SUBTRACT, start, stop), step));
}

static value *run_range(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    size_t count = a->values.count;
    if (count < 1 || count > 3 || a->names.count) refuse(c, "range() takes a stop, or a start, a stop and a step");
    value *in[] = {value_int(c, 0), NULL, value_int(c, 1)};
    for (size_t i = 0; i < count; i++) {
        value *v = in[count == 1 ? 1 : i] = a->values.items[i];
        if (v->kind == V_NONE) return v;
        if (!is_integer(v)) refuse_value(c, v, "range() needs ints");
    }
    value *length = range_length(c, in[0], in[1], in[2]);
    if (length->kind == V_NONE) return length;
    node *items = length->data, *nothing = integer(c, 0);
    /* The length of a list needs no checks, and so a loop over its indices is the list's own loop. */
    bool is_length = items->op == OP_LENGTH || (items->op == OP_SUM && items->arguments[1] == integer(c, 1));
    if (!is_length || !is_present(length)) {
        items = choose(c, length->valid, op2(c, OP_IMAX, items, nothing), nothing);
        items = check(c, items, op2(c, OP_ILT, integer(c, MAX_LOOP_ITEMS), items),
                      plan_printf(c, "range() has over %d items", MAX_LOOP_ITEMS));
    }
    if (is_constant(items) && items->immediate.i <= MAX_UNROLLED && is_known(in[0]) && is_known(in[2]))
        return constant_range(c, as_int(c, in[0])->immediate.i, as_int(c, in[2])->immediate.i,
                              (size_t)items->immediate.i);
    scope *base = c->g->at;
    node *start = as_int(c, in[0]), *step = as_int(c, in[2]);
    node *item = op2(c, OP_IADD, start, op2(c, OP_IMUL, graph_loop(c->g, items), step));
    value *list = list_finish(c, base, value_scalar(c, V_INT, item, c->g->yes), false);
    list->valid = length->valid;
    return list;
}

static value *zip_fixed(compiler *c, value *const *lists, size_t count, size_t length) {
    value **tuples = scratch(c, value *, length);
    for (size_t k = 0; k < length; k++) {
        value **items = scratch(c, value *, count);
        for (size_t i = 0; i < count; i++) items[i] = lists[i]->items[k];
        tuples[k] = value_sequence(c, V_TUPLE, count, items);
    }
    return value_sequence(c, V_FIXED, length, tuples);
}

static value *run_zip(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    size_t count = unnamed_count(a);
    value *strict, **lists = scratch(c, value *, count);
    take_arguments(c, &(arguments){a->function, NULL, {a->values.items + count, a->names.count, 0}, a->names},
                   "*strict?", &strict);
    node *length = integer(c, 0);
    bool fixed = true;
    for (size_t i = 0; i < count; i++) {
        lists[i] = value_iterable(c, a->values.items[i]);
        fixed &= lists[i]->kind != V_LIST;
        node *own = list_length(c, lists[i]);
        if (i && strict && constant_truth(c, strict, "strict="))
            demand(c, check_lengths(c, c->g->yes, length, own, c->g->yes));
        length = i ? op2(c, OP_IMIN, length, own) : own;
    }
    if (fixed) return zip_fixed(c, lists, count, (size_t)length->immediate.i);
    scope *base = c->g->at;
    for (size_t i = 0; i < count; i++) lists[i] = list_as_loop(c, lists[i]);
    node *index = graph_loop(c->g, length);
    for (size_t i = 0; i < count; i++) lists[i] = list_item(c, lists[i], index);
    return list_finish(c, base, value_sequence(c, V_TUPLE, count, lists), false);
}

static value *run_enumerate(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    value *in[2];
    take_arguments(c, a, "items start?", in);
    value *items = value_iterable(c, in[0]), *start = in[1] ? in[1] : value_int(c, 0);
    if (!is_integer(start)) refuse_value(c, start, "enumerate() starts at an int");
    if (items->kind == V_LIST) {
        scope *base = c->g->at;
        node *index = graph_loop(c->g, list_length(c, items));
        value *number = value_binary(c, O_ADD, value_scalar(c, V_INT, index, c->g->yes), start);
        return list_finish(c, base, value_pair(c, number, list_item(c, items, index)), false);
    }
    value **pairs = scratch(c, value *, items->count);
    for (size_t i = 0; i < items->count; i++)
        pairs[i] = value_pair(c, value_binary(c, O_ADD, value_int(c, (int64_t)i), start), items->items[i]);
    return value_sequence(c, V_FIXED, items->count, pairs);
}

static value *run_reversed(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    value *items;
    take_arguments(c, a, "items", &items);
    return value_slice(c, value_as_list(c, items), NULL, NULL, value_int(c, -1));
}

/* A generator is a list here, which keeps no position: so only its first item can be asked for. */
static value *run_next(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    value *in[2];
    take_arguments(c, a, "items default?", in);
    if (!a->call || a->call->kids[1]->kind != S_COMPREHENSION)
        refuse(c, "next() needs its generator written inside it, as in next((j for j in Jet if j.pt > 30), None)");
    value *first = value_subscript(c, in[0], value_int(c, 0));
    return in[1] ? usable(c, value_select(c, value_truth(c, in[0]), first, in[1])) : first;
}

static value *run_list(compiler *c, const arguments *a, int kind) {
    value *items;
    take_arguments(c, a, "items?", &items);
    value *list = value_as_list(c, items ? items : c->none);
    if (list->kind == V_FIXED)
        list->kind = (value_kind)kind;
    else if (kind == V_TUPLE)
        refuse(c, "a tuple must be equally long in every event; use list()");
    return list;
}

static value *run_set(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    value *items;
    take_arguments(c, a, "items?", &items);
    return set_of(c, items ? items : c->none);
}

static value *run_dict(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    pile keys = {0}, items = {0};
    size_t unnamed = unnamed_count(a);
    value *source = unnamed ? a->values.items[0] : c->none,
          *pairs = source->kind == V_DICT ? source : value_iterable(c, source);
    if (unnamed > 1 || pairs->kind == V_LIST)
        refuse(c, "dict() takes one list of pairs, the same in every event, and keywords");
    for (size_t i = 0; i < pairs->count; i++) {
        pile_add(&c->arena, &keys,
                 pairs->kind == V_DICT ? pairs->keys[i] : value_subscript(c, pairs->items[i], value_int(c, 0)));
        pile_add(&c->arena, &items,
                 pairs->kind == V_DICT ? pairs->items[i] : value_subscript(c, pairs->items[i], value_int(c, 1)));
    }
    for (size_t i = 0; i < a->names.count; i++) {
        pile_add(&c->arena, &keys, value_text(c, a->names.items[i]));
        pile_add(&c->arena, &items, a->values.items[unnamed + i]);
    }
    return dict_new(c, &keys, &items);
}

/* A copy of a record, or of a list and its records, with some fields assigned. */
static value *run_replace(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    if (unnamed_count(a) != 1)
        refuse(c, "replace() takes a record or a list, and named fields, as in replace(j, pt=1)");
    value *v = a->values.items[0];
    for (size_t i = 0; i < a->names.count; i++)
        v = value_with_field(c, v, a->names.items[i], a->values.items[i + 1], false);
    return value_with_objects(c, records_with_objects(c, v, objects_new(c)), objects_new(c));
}

static value *run_str(compiler *c, const arguments *a, int quoted) {
    value *v;
    take_arguments(c, a, "x", &v);
    return v->kind == V_STR && !quoted ? v : value_text(c, value_format(c, v, "", quoted));
}

const builtin iteration_builtins[] = {
    {"range", run_range, 0},
    {"zip", run_zip, 0},
    {"enumerate", run_enumerate, 0},
    {"reversed", run_reversed, 0},
    {"list", run_list, V_FIXED},
    {"tuple", run_list, V_TUPLE},
    {"dict", run_dict, 0},
    {"str", run_str, false},
    {"repr", run_str, true},
    {"next", run_next, 0},
    {"replace", run_replace, 0},
    {"set", run_set, 0},
    {0},
};
