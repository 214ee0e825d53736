/* combinatorics.c - combinations, permutations and product. An event's tuples are made block by block, never stored. */
#include "engine/graph/tuples.h"
#include "lang/builtins/builtins.h"

static const char *too_many(compiler *c) { return plan_printf(c, "there are over %d combinations", MAX_LOOP_ITEMS); }

typedef struct {
    const value *list;
    size_t k, *chosen;
    bool ordered;
    pile tuples;
} enumeration;

static void enumerate_tuples(compiler *c, enumeration *e, size_t depth) {
    compiler_spend(c, 1);
    if (depth == e->k) {
        value **items = scratch(c, value *, e->k);
        for (size_t i = 0; i < e->k; i++) items[i] = e->list->items[e->chosen[i]];
        pile_add(&c->arena, &e->tuples, value_sequence(c, V_TUPLE, e->k, items));
        return;
    }
    size_t end = e->list->count - (e->ordered ? 0 : e->k - depth - 1);
    for (size_t next = e->ordered || !depth ? 0 : e->chosen[depth - 1] + 1; next < end; next++) {
        size_t earlier = 0;
        while (earlier < depth && e->chosen[earlier] != next) earlier++;
        if (earlier < depth) continue;
        e->chosen[depth] = next;
        enumerate_tuples(c, e, depth + 1);
    }
}

/* A formula for pairs, and otherwise a table that ends with the first length that is over the limit. */
static node *tuple_count(compiler *c, node *length, int k, bool ordered) {
    node *count = length;
    if (k == 2) {
        node *bounded = op2(c, OP_IMIN, length, integer(c, MAX_LOOP_ITEMS));
        count =
            op2(c, OP_USHR, op2(c, OP_IMUL, bounded, op2(c, OP_ISUB, bounded, integer(c, 1))), integer(c, !ordered));
    } else if (k > 2) {
        enum { LONGEST = 2000 };
        immediate *counts = scratch(c, immediate, LONGEST);
        size_t size = 0;
        do counts[size].i = count_tuples((int64_t)size, k, ordered);
        while (counts[size++].i <= MAX_LOOP_ITEMS);
        node *row = op2(c, OP_IMIN, length, integer(c, (int64_t)size - 1));
        count = array_at(c, constant_table(c, LANE_I, size, counts), row);
    }
    count = check(c, count, op2(c, OP_ILT, integer(c, MAX_LOOP_ITEMS), count), too_many(c));
    count->bits = MIN(count->bits, 30);
    demand(c, count);
    return count;
}

static value *event_tuples(compiler *c, value *list, int k, bool ordered) {
    scope *base = c->g->at;
    node *length = list_length(c, list), *count = tuple_count(c, length, k, ordered);
    if (is_vector(list->item)) {
        node *useful = choose(c, op2(c, OP_ILT, length, integer(c, k)), integer(c, 0), length);
        list = list_with_momenta(c, list_stride(c, list, integer(c, 0), 1, useful));
    }
    node *in[] = {length, graph_loop(c->g, count)};
    node *packed = graph_node(c->g, ordered ? OP_PERMUTATION : OP_COMBINATION, LANE_I, (immediate){.i = k}, 2, in);
    value **items = scratch(c, value *, (size_t)k);
    for (int i = 0, bits = tuple_index_bits(k); i < k; i++) {
        node *index = op2(c, OP_USHR, packed, integer(c, i * bits));
        items[i] =
            list_item(c, list, i == k - 1 ? index : op2(c, OP_IAND, index, integer(c, (INT64_C(1) << bits) - 1)));
    }
    return list_finish(c, base, value_sequence(c, V_TUPLE, (size_t)k, items), false);
}

static value *run_tuples_of(compiler *c, const arguments *a, int ordered) {
    value *in[2];
    take_arguments(c, a, ordered ? "items r?" : "items r", in);
    value *list = value_iterable(c, in[0]);
    if (!in[1] && list->kind == V_LIST) refuse(c, "permutations() of an event's list needs the number to take");
    int64_t k = in[1] ? constant_int(c, in[1], "the number to take") : (int64_t)list->count;
    if (k < 0) refuse(c, "the number to take is negative");
    if (k > MAX_TUPLE_SIZE) refuse_limit(c, "%s() takes at most %d items at a time", a->function, MAX_TUPLE_SIZE);
    if (k > 0 && (list->kind == V_LIST || (uint64_t)count_tuples((int64_t)list->count, k, ordered) > MAX_UNROLLED))
        return event_tuples(c, list_as_loop(c, list), (int)k, ordered);
    size_t chosen[MAX_TUPLE_SIZE];
    enumeration e = {list, (size_t)k, chosen, ordered, {0}};
    if (e.k <= list->count) enumerate_tuples(c, &e, 0);
    return value_sequence(c, V_FIXED, e.tuples.count, (value **)e.tuples.items);
}

static value *fixed_product(compiler *c, value *const *lists, size_t count, size_t total) {
    value **tuples = scratch(c, value *, total);
    for (size_t rank = 0; rank < total; rank++) {
        value **items = scratch(c, value *, count);
        for (size_t i = count, rest = rank; i-- > 0; rest /= lists[i]->count)
            items[i] = lists[i]->items[rest % lists[i]->count];
        tuples[rank] = value_sequence(c, V_TUPLE, count, items);
    }
    return value_sequence(c, V_FIXED, total, tuples);
}

static value *run_product(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    size_t given = unnamed_count(a);
    value *repeat;
    take_arguments(c, &(arguments){a->function, NULL, {a->values.items + given, a->names.count, 0}, a->names},
                   "*repeat?", &repeat);
    uint64_t times = repeat ? (uint64_t)constant_int(c, repeat, "repeat=") : 1;
    if (times > MAX_TUPLE_SIZE || given * times > MAX_TUPLE_SIZE)
        refuse_limit(c, "product() takes 0 to %d lists", MAX_TUPLE_SIZE);
    size_t count = given * times;
    value **lists = scratch(c, value *, count);
    node *total = real(c, 1);
    bool fixed = true;
    for (size_t i = 0; i < count; i++) {
        lists[i] = value_iterable(c, a->values.items[i % given]);
        fixed &= lists[i]->kind != V_LIST;
        total = op2(c, OP_FMUL, total, op1(c, OP_INT_TO_FLOAT, list_length(c, lists[i])));
    }
    if (fixed && total->immediate.f <= MAX_UNROLLED) return fixed_product(c, lists, count, (size_t)total->immediate.f);
    scope *base = c->g->at;
    node *excessive = op2(c, OP_FLT, real(c, MAX_LOOP_ITEMS), total);
    for (size_t i = 0; i < count; i++) lists[i] = list_with_momenta(c, list_as_loop(c, lists[i]));
    node *first = check(c, list_length(c, lists[0]), excessive, too_many(c));
    for (size_t i = 0; i < count; i++)
        lists[i] = list_item(c, lists[i], graph_loop(c->g, i ? list_length(c, lists[i]) : first));
    return list_finish(c, base, value_sequence(c, V_TUPLE, count, lists), false);
}

const builtin tuple_builtins[] = {
    {"combinations", run_tuples_of, false},
    {"permutations", run_tuples_of, true},
    {"product", run_product, 0},
    {0},
};
