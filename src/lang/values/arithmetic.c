/* arithmetic.c - the arithmetic and bit operators, for every kind of value. */
#include "column/whole.h"
#include "lang/values/aliases.h"
#include "lang/values/columns.h"

static const char overflow[] = "integer overflow: the result does not fit in 64 bits";
static const char rounded[] = "this result is rounded, since a large CSV file has its whole numbers as floats; give "
                              "--types NAME=int for their columns, or NAME=float to allow it";

enum { WHOLE_DEPTH = 6 }; /* how far a value is traced to its columns */

node *as_int(compiler *c, value *v) {
    if (v->kind == V_BOOL) return op1(c, OP_BOOL_TO_INT, v->data);
    if (v->kind == V_INT || v->data->bits < 64) return v->data;
    return check(c, v->data, both(c, v->valid, op2(c, OP_ILT, v->data, integer(c, 0))), overflow);
}

node *as_float(compiler *c, value *v) {
    if (v->kind == V_FLOAT) return v->data;
    return v->kind == V_UINT ? op1(c, OP_UINT_TO_FLOAT, v->data) : op1(c, OP_INT_TO_FLOAT, as_int(c, v));
}

/* The result of `op`, checked by `test` unless the operands are too small to overflow. */
static node *checked(compiler *c, opcode op, opcode test, node *a, node *b, node *valid) {
    node *result = op2(c, op, a, b);
    bool small = !is_constant(result) && result->bits < 64;
    return small ? result : check(c, result, both(c, valid, op2(c, test, a, b)), overflow);
}

static node *is_negative(compiler *c, node *n) { return op2(c, OP_ILT, n, integer(c, 0)); }

static node *power(compiler *c, node *a, node *b, node *valid) {
    if (b == integer(c, 2)) return checked(c, OP_IMUL, OP_IMUL_OVERFLOWS, a, a, valid);
    b = check(c, b, both(c, valid, is_negative(c, b)), "an int to a negative power is no int; make the base a float");
    return checked(c, OP_IPOW, OP_IPOW_OVERFLOWS, a, b, valid);
}

static node *shift(compiler *c, opcode op, node *a, node *b, node *valid) {
    b = check(c, b, both(c, valid, is_negative(c, b)), "the shift count is negative");
    node *result = op2(c, op, a, b);
    if (op != OP_SHL) return result;
    return check(c, result, both(c, valid, negation(c, op2(c, OP_IEQ, op2(c, OP_SHR, result, b), a))), overflow);
}

static value *divide_ints(compiler *c, opcode op, node *a, node *b, node *valid) {
    valid = both(c, valid, negation(c, op2(c, OP_IEQ, b, integer(c, 0))));
    bool power_of_two = is_constant(b) && b->immediate.i > 0 && __builtin_popcountll(b->immediate.i) == 1;
    node *result = op2(c, op, a, b);
    if (power_of_two && op == OP_IMOD) result = op2(c, OP_IAND, a, integer(c, b->immediate.i - 1));
    if (op == OP_IDIV && a->bits == 64) {
        node *wraps = both(c, op2(c, OP_IEQ, b, integer(c, -1)), op2(c, OP_IEQ, a, integer(c, INT64_MIN)));
        result = check(c, result, both(c, valid, wraps), overflow);
    }
    return value_scalar(c, op == OP_UDIV || op == OP_UMOD ? V_UINT : V_INT, result, valid);
}

static opcode bit_opcode(operator_kind op) {
    if (op == O_BIT_AND) return OP_IAND;
    if (op == O_BIT_OR) return OP_IOR;
    return OP_IXOR;
}

static value *int_binary(compiler *c, operator_kind op, node *a, node *b, node *valid) {
    node *result;
    switch (op) {
    case O_ADD: result = checked(c, OP_IADD, OP_IADD_OVERFLOWS, a, b, valid); break;
    case O_SUBTRACT: result = checked(c, OP_ISUB, OP_ISUB_OVERFLOWS, a, b, valid); break;
    case O_MULTIPLY: result = checked(c, OP_IMUL, OP_IMUL_OVERFLOWS, a, b, valid); break;
    case O_FLOOR_DIVIDE: return divide_ints(c, OP_IDIV, a, b, valid);
    case O_MODULO: return divide_ints(c, OP_IMOD, a, b, valid);
    case O_POWER: result = power(c, a, b, valid); break;
    case O_SHIFT_LEFT: result = shift(c, OP_SHL, a, b, valid); break;
    case O_SHIFT_RIGHT: result = shift(c, OP_SHR, a, b, valid); break;
    default: result = op2(c, bit_opcode(op), a, b);
    }
    return value_scalar(c, V_INT, result, valid);
}

static bool is_unsigned(const value *v) {
    return v->kind == V_UINT || (is_known(v) && v->kind == V_INT && v->data->immediate.i >= 0);
}

/* What can be done with all 64 bits of unsigned numbers; NULL for the rest. */
static value *unsigned_binary(compiler *c, operator_kind op, node *a, node *b, node *valid) {
    node *result;
    switch (op) {
    case O_FLOOR_DIVIDE: return divide_ints(c, OP_UDIV, a, b, valid);
    case O_MODULO: return divide_ints(c, OP_UMOD, a, b, valid);
    case O_SUBTRACT: {
        result = op2(c, OP_ISUB, a, b);
        node *wraps = op2(c, OP_XOR, op2(c, OP_ULT, a, b), is_negative(c, result));
        return value_scalar(c, V_INT, check(c, result, both(c, valid, wraps), overflow), valid);
    }
    case O_ADD:
        result = op2(c, OP_IADD, a, b);
        result = check(c, result, both(c, valid, op2(c, OP_ULT, result, a)), overflow);
        break;
    case O_SHIFT_RIGHT: result = op2(c, OP_USHR, a, b); break;
    case O_BIT_AND:
    case O_BIT_OR:
    case O_BIT_XOR: result = op2(c, bit_opcode(op), a, b); break;
    default: return NULL;
    }
    return value_scalar(c, V_UINT, result, valid);
}

static node *float_binary(compiler *c, operator_kind op, node *a, node *b) {
    static const opcode opcodes[] = {[O_ADD] = OP_FADD,
                                     [O_SUBTRACT] = OP_FSUB,
                                     [O_MULTIPLY] = OP_FMUL,
                                     [O_DIVIDE] = OP_FDIV,
                                     [O_POWER] = OP_POW,
                                     [O_MODULO] = OP_MODULO,
                                     [O_FLOOR_DIVIDE] = OP_FLOOR_DIVIDE};
    return op == O_POWER && b == real(c, 2) ? op2(c, OP_FMUL, a, a) : op2(c, opcodes[op], a, b);
}

/* Whether a float comes from a column of whole numbers, and would be an int if that column were. */
static bool stands_for_int(compiler *c, const node *n, int depth) {
    if (depth == 0) return false;
    switch (n->op) {
    case OP_LOAD:
        return barn_stands_for_integers(&c->columns->schema.fields[((const view *)n->immediate.pointer)->column]);
    case OP_CHECK: return g_strcmp0(n->message, rounded) == 0;
    case OP_FNEG:
    case OP_FABS:
    case OP_MODULO:
    case OP_FLOOR_DIVIDE: return stands_for_int(c, n->arguments[0], depth - 1);
    case OP_SELECT:
        return stands_for_int(c, n->arguments[1], depth - 1) || stands_for_int(c, n->arguments[2], depth - 1);
    default: return false;
    }
}

static bool is_whole(compiler *c, const value *v) {
    return v->kind != V_FLOAT || stands_for_int(c, v->data, WHOLE_DEPTH);
}

static _Noreturn void refuse_operands(compiler *c, operator_kind op, value *a, value *b) {
    const char *hint = "";
    if (op == O_BIT_XOR && (a->kind == V_FLOAT || b->kind == V_FLOAT))
        hint = "; a power is '**'";
    else if (op == O_MODULO && a->kind == V_STR)
        hint = "; use an f-string";
    else if (is_list(a) != is_list(b) && is_number(is_list(a) ? b : a))
        hint = "; take a field, as in Jet.pt, or write a comprehension";
    refuse(c, "'%s' cannot take %s and %s%s", operator_spelling(op), value_describe(c, a), value_describe(c, b), hint);
}

static opcode logic_opcode(operator_kind op) {
    if (op == O_BIT_AND) return OP_AND;
    if (op == O_BIT_OR) return OP_OR;
    return OP_XOR;
}

static value *number_binary(compiler *c, operator_kind op, value *a, value *b) {
    node *valid = both(c, a->valid, b->valid);
    bool negative_power = op == O_POWER && b->kind == V_INT && is_known(b) && b->data->immediate.i < 0;
    if (a->kind == V_FLOAT || b->kind == V_FLOAT || op == O_DIVIDE || negative_power) {
        if (op > O_POWER) refuse_operands(c, op, a, b);
        node *result = float_binary(c, op, as_float(c, a), as_float(c, b));
        if ((op == O_ADD || op == O_SUBTRACT || op == O_MULTIPLY) && is_whole(c, a) && is_whole(c, b))
            result =
                check(c, result, both(c, valid, op2(c, OP_FLE, real(c, 0x1p53), op1(c, OP_FABS, result))), rounded);
        return value_scalar(c, V_FLOAT, result, valid);
    }
    if (a->kind == V_BOOL && b->kind == V_BOOL && op >= O_BIT_AND && op <= O_BIT_XOR)
        return value_scalar(c, V_BOOL, op2(c, logic_opcode(op), a->data, b->data), valid);
    bool wide = (a->kind == V_UINT || b->kind == V_UINT) && is_unsigned(a) && is_unsigned(b);
    value *result = wide ? unsigned_binary(c, op, a->data, b->data, valid) : NULL;
    return result ? result : int_binary(c, op, as_int(c, a), as_int(c, b), valid);
}

static value *repeat(compiler *c, value *v, value *times) {
    int64_t count = MAX(constant_int(c, times, "the number of repeats"), 0);
    if (count > MAX_UNROLLED) refuse_limit(c, "a list that is written out may have %d items", MAX_UNROLLED);
    value **copies = scratch(c, value *, (size_t)count);
    for (int64_t i = 0; i < count; i++) copies[i] = v;
    if (v->kind == V_STR) return text_join(c, "", (size_t)count, copies);
    value *repeated = list_join_all(c, copies, (size_t)count);
    if (v->kind == V_TUPLE && repeated->kind == V_FIXED) repeated->kind = V_TUPLE;
    return value_mask(c, count > 1 ? list_of_repeats(c, repeated) : repeated, v->valid);
}

/* A list of one item, any number of times. */
static value *fill(compiler *c, value *v, value *times) {
    scope *base = c->g->at;
    node *valid = both(c, v->valid, times->valid);
    node *count = choose(c, valid, op2(c, OP_IMAX, as_int(c, times), integer(c, 0)), integer(c, 0));
    graph_loop(c->g, check(c, count, op2(c, OP_ILT, integer(c, MAX_LOOP_ITEMS), count), "this list is too long"));
    value *list = list_finish(c, base, v->items[0], false);
    list->valid = valid;
    return list_of_repeats(c, list);
}

static value *concatenate(compiler *c, value *a, value *b) {
    node *valid = both(c, a->valid, b->valid);
    if (a->kind == V_STR) return text_join(c, "", 2, (value *[]){a, b});
    if (a->kind == V_LIST || b->kind == V_LIST) return value_mask(c, list_join(c, a, b), valid);
    value *joined =
        list_join(c, value_sequence(c, a->kind, a->count, a->items), value_sequence(c, a->kind, b->count, b->items));
    joined->kind = a->kind;
    return value_mask(c, joined, valid);
}

static value *binary_item(compiler *c, value **operands, G_GNUC_UNUSED size_t count, const void *context) {
    operator_kind op = *(const operator_kind *)context;
    value *a = usable(c, operands[0]), *b = usable(c, operands[1]);
    if (a->kind == V_NONE || b->kind == V_NONE) return c->none;
    if (is_number(a) && is_number(b)) return number_binary(c, op, a, b);
    bool alike = (is_list(a) && is_list(b)) || (a->kind == b->kind && (a->kind == V_TUPLE || a->kind == V_STR));
    if (op == O_ADD && alike) return concatenate(c, a, b);
    value *repeated = is_integer(a) ? b : a, *times = is_integer(a) ? a : b;
    if (op == O_MULTIPLY && is_integer(times) && (is_sequence(repeated) || repeated->kind == V_STR))
        return (repeated->kind == V_FIXED && repeated->count == 1 && !is_known(times) ? fill : repeat)(c, repeated,
                                                                                                       times);
    value *vector = vector_arithmetic(c, op, a, b);
    if (!vector) refuse_operands(c, op, a, b);
    return vector;
}

value *value_binary(compiler *c, operator_kind op, value *a, value *b) {
    if (is_set(a) || is_set(b)) return set_arithmetic(c, op, a, b);
    return broadcast(c, OVER_ARRAYS, (value *[]){a, b}, 2, binary_item, &op);
}

static value *unary_item(compiler *c, value **operands, G_GNUC_UNUSED size_t count, const void *context) {
    operator_kind op = *(const operator_kind *)context;
    value *a = operands[0];
    if (op == O_NOT) return value_bool(c, negation(c, value_truth(c, a)));
    if (a->kind == V_NONE) return c->none;
    if (op == O_INVERT && a->kind == V_BOOL) return value_scalar(c, V_BOOL, negation(c, a->data), a->valid);
    if (op == O_INVERT && is_integer(a))
        return value_scalar(c, V_INT, op2(c, OP_IXOR, as_int(c, a), integer(c, -1)), a->valid);
    if (op == O_INVERT || (!is_number(a) && !is_vector(a)))
        refuse(c, "'%s' cannot take %s", operator_spelling(op), value_describe(c, a));
    if (op == O_PLUS) return a->kind == V_BOOL ? value_scalar(c, V_INT, as_int(c, a), a->valid) : a;
    if (a->kind == V_FLOAT) return value_scalar(c, V_FLOAT, op1(c, OP_FNEG, a->data), a->valid);
    return is_number(a) ? number_binary(c, O_SUBTRACT, value_int(c, 0), a)
                        : vector_arithmetic(c, O_MULTIPLY, a, value_int(c, -1));
}

value *value_unary(compiler *c, operator_kind op, value *a) {
    return broadcast(c, OVER_ARRAYS, &a, 1, unary_item, &op);
}
