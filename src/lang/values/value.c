/* value.c - making values, visiting their leaves, and what all kinds of them can do. */
#include "lang/values/aliases.h"

value *value_copy(compiler *c, const value *v) {
    value *copy = barn_arena_copy(&c->arena, v, sizeof *v);
    if (v->kind == V_LIST) copy->settled_form = NULL;
    compiler_spend(c, 0);
    return copy;
}

value *value_scalar(compiler *c, value_kind kind, node *data, node *valid) {
    return valid == c->g->no ? c->none : value_copy(c, &(value){.kind = kind, .valid = valid, .data = data});
}

value *value_bool(compiler *c, node *data) { return value_scalar(c, V_BOOL, data, c->g->yes); }
value *value_int(compiler *c, int64_t number) { return value_scalar(c, V_INT, integer(c, number), c->g->yes); }
value *value_float(compiler *c, double number) { return value_scalar(c, V_FLOAT, real(c, number), c->g->yes); }

void value_deepen(compiler *c, value *v, const value *inside) {
    v->depth = MAX(v->depth, inside->depth + 1);
    if (v->depth > MAX_VALUE_DEPTH) refuse_limit(c, "lists, tuples and records nest over %d deep", MAX_VALUE_DEPTH);
}

value *value_sequence(compiler *c, value_kind kind, size_t count, value **items) {
    if (count > MAX_UNROLLED) refuse_limit(c, "a list that is written out may have %d items", MAX_UNROLLED);
    value *v = value_copy(c, &(value){.kind = kind, .valid = c->g->yes, .count = count, .items = items});
    for (size_t i = 0; i < count; i++) value_deepen(c, v, items[i]);
    return v;
}

value *value_pair(compiler *c, value *a, value *b) {
    return value_sequence(c, V_TUPLE, 2, barn_arena_copy(&c->arena, (value *[]){a, b}, 2 * sizeof a));
}

value *value_unusable(compiler *c, const char *complaint, syntax *loop) {
    return value_copy(c, &(value){.kind = V_UNUSABLE, .valid = c->g->yes, .complaint = complaint, .loop = loop});
}

value *value_mask(compiler *c, value *v, node *condition) {
    if (condition == c->g->no) return c->none;
    if (condition == c->g->yes || v->kind == V_NONE) return v;
    if (v->kind == V_FUNCTION || v->kind == V_MODULE)
        return value_unusable(c, "a function must be the same in every event", NULL);
    value *masked;
    if (v->kind == V_LIST) {
        node *count = choose(c, condition, list_length(c, v), integer(c, 0));
        masked = list_stride(c, v, integer(c, 0), 1, count);
        masked->objects = v->objects;
    } else {
        masked = value_copy(c, v);
    }
    masked->valid = both(c, v->valid, condition);
    return masked;
}

node *value_truth(compiler *c, value *v) {
    node *empty;
    if (is_set(v)) v = set_items(c, v);
    if (v->is_array) refuse(c, "an array has no single truth; use any(...) or all(...), or len(...) > 0");
    switch (v->kind) {
    case V_BOOL: return both(c, v->valid, v->data);
    case V_UINT:
    case V_INT: empty = op2(c, OP_IEQ, v->data, integer(c, 0)); break;
    case V_FLOAT: empty = op2(c, OP_FEQ, v->data, real(c, 0)); break;
    case V_STR: empty = op2(c, OP_IEQ, text_test(c, OP_TEXT_LENGTH, v, NULL), integer(c, 0)); break;
    case V_TUPLE:
    case V_FIXED:
    case V_DICT: empty = graph_bool(c->g, v->count == 0); break;
    case V_LIST:
    case V_RECORD: return record_truth(c, v);
    case V_UNUSABLE: return both(c, v->valid, (v->data ? v : usable(c, v))->data);
    default: return v->valid;
    }
    return both(c, v->valid, negation(c, empty));
}

const char *value_describe(compiler *c, const value *v) {
    static const char *const names[] = {"None",   "a bool", "an int",   "an int", "a float",    "a string", "a tuple",
                                        "a list", "a dict", "a record", "a list", "a function", "a module"};
    if (is_set(v)) return "a set";
    if (v->kind == V_TUPLE) return scratch_printf(c, "a tuple of %zu", v->count);
    if (v->kind == V_LIST && !v->is_array && v->item->kind == V_RECORD) return "a list of records";
    return v->is_array ? "an array" : names[usable(c, (value *)v)->kind];
}

/* Why a calculation fails in every event, such as an overflow of constants; or NULL. */
static const char *certain_failure(const compiler *c, const node *n, int depth) {
    if (n->op == OP_CHECK && n->arguments[1] == c->g->yes) return n->message;
    const char *why = NULL;
    for (uint32_t k = 0; !why && depth > 0 && k < n->count; k++) why = certain_failure(c, n->arguments[k], depth - 1);
    return why;
}

static void need_constant(compiler *c, value *v, bool suits, const char *what, const char *kind) {
    if (!suits) refuse_value(c, v, scratch_printf(c, "%s must be %s", what, kind));
    if (is_known(v)) return;
    const char *why = v->data ? certain_failure(c, v->data, 6) : NULL;
    if (why) refuse(c, "%s cannot be worked out: %s", what, why);
    refuse(c, "%s must be a constant, the same in every event", what);
}

int64_t constant_int(compiler *c, value *v, const char *what) {
    need_constant(c, v, is_integer(v), what, "an int");
    if (v->kind == V_BOOL) return v->data->immediate.b;
    if (v->kind == V_UINT) return INT64_MAX;
    return v->data->immediate.i;
}

double constant_number(compiler *c, value *v, const char *what) {
    need_constant(c, v, is_number(v), what, "a number");
    return as_float(c, v)->immediate.f;
}

bool constant_truth(compiler *c, value *v, const char *what) {
    value *truth = value_bool(c, value_truth(c, v));
    need_constant(c, truth, true, what, NULL);
    return truth->data->immediate.b;
}

static void map_record(compiler *c, value *record, mapping *m) {
    record->origins = barn_arena_copy(&c->arena, record->origins, record->origin_count * sizeof(origin));
    for (size_t i = 0; i < record->origin_count; i++)
        record->origins[i].index = m->leaf(c, m, record->origins[i].index);
    if (!record->parts) return;
    record->parts = barn_arena_copy(&c->arena, record->parts, PART_COUNT * sizeof(node *));
    for (int k = 0; k < PART_COUNT; k++)
        if (record->parts[k]) record->parts[k] = m->leaf(c, m, record->parts[k]);
}

value *value_map(compiler *c, value *v, mapping *m) {
    compiler_spend(c, 1);
    if (v->kind == V_LIST) return value_with_objects(c, m->list(c, m, v), v->objects);
    if (v->kind == V_FUNCTION && v->definition && m->region && scope_within(v->made_in, m->region))
        return value_unusable(c, "a function must be the same in every event", NULL);
    if (v->kind == V_NONE || v->kind == V_FUNCTION || v->kind == V_MODULE) return v;
    value *mapped = value_copy(c, v);
    if (v->nullable || !is_present(v)) mapped->valid = m->leaf(c, m, v->valid);
    if (v->data) mapped->data = m->leaf(c, m, v->data);
    if (v->count) mapped->items = scratch(c, value *, v->count);
    for (size_t i = 0; i < v->count; i++) mapped->items[i] = value_map(c, v->items[i], m);
    if (v->kind == V_RECORD) map_record(c, mapped, m);
    return mapped;
}
