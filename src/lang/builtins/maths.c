/* maths.c - functions of numbers. Each works element by element on lists, and gives None for None. */
#include "lang/builtins/builtins.h"
#include <math.h>

typedef struct {
    const char *name;
    int variant;
    node *valid; /* no operand is None */
} maths_call;

typedef value *formula(compiler *c, value **x, size_t count, const maths_call *call);

typedef struct {
    formula *apply;
    maths_call call;
    bool takes_ints;
} number_function;

static value *apply_to_numbers(compiler *c, value **x, size_t count, const void *context) {
    const number_function *f = context;
    maths_call call = f->call;
    for (size_t i = 0; i < count; i++) {
        if (x[i]->kind == V_NONE) return c->none;
        if (f->takes_ints ? !is_integer(x[i]) : !is_number(x[i]))
            refuse_value(c, x[i], scratch_printf(c, "%s() needs %s", call.name, f->takes_ints ? "an int" : "a number"));
        call.valid = both(c, call.valid, x[i]->valid);
    }
    return call.valid == c->g->no ? c->none : f->apply(c, x, count, &call);
}

_Noreturn static void refuse_count(compiler *c, const arguments *a, const char *bound, size_t count) {
    refuse(c, "%s() takes %s%zu argument%s, not %zu", a->function, bound, count, count == 1 ? "" : "s",
           a->values.count);
}

static value *run_formula(compiler *c, const arguments *a, int variant, formula *apply, size_t fewest, size_t most,
                          bool takes_ints) {
    size_t count = a->values.count;
    if (a->names.count && !(g_str_equal(a->function, "round") && count == 2 && a->names.count == 1 &&
                            g_str_equal(a->names.items[0], "ndigits")))
        refuse(c, "%s() takes no named arguments", a->function);
    if (count < fewest) refuse_count(c, a, fewest == most ? "" : "at least ", fewest);
    if (count > most) refuse_count(c, a, fewest == most ? "" : "at most ", most);
    number_function f = {apply, {a->function, variant, c->g->yes}, takes_ints};
    return broadcast(c, OVER_LISTS, (value **)a->values.items, count, apply_to_numbers, &f);
}

/* Defines run_NAME, and starts the formula that it applies. */
#define FORMULA(NAME, fewest, most, takes_ints)                                                                        \
    static formula NAME;                                                                                               \
    static value *run_##NAME(compiler *c, const arguments *a, int variant) {                                           \
        return run_formula(c, a, variant, NAME, fewest, most, takes_ints);                                             \
    }                                                                                                                  \
    static value *NAME(compiler *c, value **x, G_GNUC_UNUSED size_t count, G_GNUC_UNUSED const maths_call *call)

static value *floating(compiler *c, node *data, const maths_call *call) {
    return value_scalar(c, V_FLOAT, data, call->valid);
}

FORMULA(of_one, 1, 1, false) { return floating(c, op1(c, call->variant, as_float(c, x[0])), call); }
FORMULA(of_two, 2, 2, false) { return floating(c, op2(c, call->variant, as_float(c, x[0]), as_float(c, x[1])), call); }

/* It serves as math.pow too, so only a constant exponent keeps an int an int. */
FORMULA(power, 2, 2, false) {
    return value_binary(c, O_POWER, is_known(x[1]) ? x[0] : floating(c, as_float(c, x[0]), call), x[1]);
}

FORMULA(logarithm, 1, 2, false) {
    node *natural = op1(c, OP_LOG, as_float(c, x[0]));
    return floating(c, count == 1 ? natural : op2(c, OP_FDIV, natural, op1(c, OP_LOG, as_float(c, x[1]))), call);
}

FORMULA(norm, 1, SIZE_MAX, false) {
    node *result = count == 1 ? op1(c, OP_FABS, as_float(c, x[0])) : as_float(c, x[0]);
    for (size_t i = 1; i < count; i++) result = op2(c, OP_HYPOT, result, as_float(c, x[i]));
    return floating(c, result, call);
}

FORMULA(scaled, 2, 2, false) {
    if (!is_integer(x[1])) refuse_value(c, x[1], "the exponent must be an int");
    return floating(c, op2(c, OP_LDEXP, as_float(c, x[0]), as_int(c, x[1])), call);
}

FORMULA(absolute, 1, 1, false) {
    if (x[0]->kind == V_FLOAT) return floating(c, op1(c, OP_FABS, x[0]->data), call);
    if (x[0]->kind != V_INT) return value_unary(c, O_PLUS, x[0]);
    return value_scalar(c, V_INT, op2(c, OP_IMAX, x[0]->data, value_unary(c, O_NEGATE, x[0])->data), call->valid);
}

enum { IS_NAN, IS_INFINITE, IS_FINITE };

FORMULA(classify, 1, 1, false) {
    node *size = op1(c, OP_FABS, as_float(c, x[0])), *infinity = real(c, INFINITY);
    if (call->variant == IS_NAN) return value_scalar(c, V_BOOL, negation(c, op2(c, OP_FEQ, size, size)), call->valid);
    node *answer = op2(c, call->variant == IS_FINITE ? OP_FLT : OP_FEQ, size, infinity);
    return value_scalar(c, V_BOOL, answer, call->valid);
}

static value *to_whole(compiler *c, value *v, opcode rounding) {
    if (v->kind != V_FLOAT) return value_unary(c, O_PLUS, v);
    node *whole = op1(c, rounding, v->data);
    node *fits = both(c, op2(c, OP_FLE, real(c, -0x1p63), whole), op2(c, OP_FLT, whole, real(c, 0x1p63)));
    node *data = check(c, op1(c, OP_FLOAT_TO_INT, whole), both(c, v->valid, negation(c, fits)),
                       "the number is NaN, infinite or too large to be an int");
    return value_scalar(c, V_INT, data, v->valid);
}

FORMULA(whole, 1, 1, false) { return to_whole(c, x[0], call->variant); }

FORMULA(rounded, 1, 2, false) {
    if (count == 1) return to_whole(c, x[0], OP_RINT);
    if (!is_integer(x[1])) refuse_value(c, x[1], "the number of digits must be an int");
    node *digits = as_int(c, x[1]);
    value *result = floating(c, op2(c, OP_ROUND_DIGITS, as_float(c, x[0]), digits), call);
    if (x[0]->kind == V_FLOAT) return result;
    node *coarse = op2(c, OP_ILT, digits, integer(c, 0));
    return value_select(c, coarse, to_whole(c, value_mask(c, result, coarse), OP_RINT),
                        value_mask(c, value_unary(c, O_PLUS, x[0]), call->valid));
}

FORMULA(divisor, 1, SIZE_MAX, true) {
    node *result = integer(c, 0);
    for (size_t i = 0; i < count; i++) result = op2(c, OP_GCD, result, as_int(c, x[i]));
    return value_scalar(c, V_INT, result, call->valid);
}

/* These operations give -1 where they fail. */
FORMULA(counted, variant == OP_COUNT_COMBINATIONS ? 2 : 1, variant == OP_ISQRT ? 1 : 2, true) {
    node *result = op2(c, call->variant, as_int(c, x[0]), as_int(c, x[count - 1]));
    node *failed = both(c, call->valid, op2(c, OP_ILT, result, integer(c, 0)));
    const char *message =
        plan_printf(c, "%s() was given a negative number, or its result does not fit in a 64-bit integer", call->name);
    return value_scalar(c, V_INT, check(c, result, failed, message), call->valid);
}

FORMULA(to_float, 1, 1, false) { return floating(c, as_float(c, x[0]), call); }

/* int() and float() read constant strings too, as in float("inf"). */
static value *run_conversion(compiler *c, const arguments *a, int kind) {
    value *v = a->values.count == 1 ? a->values.items[0] : c->none;
    if (v->kind != V_STR) return kind == V_FLOAT ? run_to_float(c, a, 0) : run_whole(c, a, OP_TRUNC);
    char *text = g_strstrip(scratch_printf(c, "%s", constant_text(c, v, "a string that is converted"))), *end;
    gint64 whole_number;
    double number = g_ascii_strtod(text, &end);
    if (kind == V_FLOAT && *text && !*end) return value_float(c, number);
    if (kind == V_INT && g_ascii_string_to_signed(text, 10, G_MININT64, G_MAXINT64, &whole_number, NULL))
        return value_int(c, whole_number);
    refuse(c, "'%s' is not %s", text, kind == V_INT ? "an int" : "a number");
}

static value *truth_of(compiler *c, value **x, G_GNUC_UNUSED size_t count, G_GNUC_UNUSED const void *context) {
    return value_bool(c, value_truth(c, x[0]));
}

static value *run_bool(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    value *v;
    take_arguments(c, a, "x", &v);
    return broadcast(c, OVER_ARRAYS, &v, 1, truth_of, NULL);
}

static value *run_fsum(compiler *c, G_GNUC_UNUSED const arguments *a, G_GNUC_UNUSED int variant) {
    refuse(c, "fsum() is not part of the language; sum() adds from left to right, and histograms add exactly");
}

#define OF_ONE(NAME, name, accuracy) {OP_##NAME == OP_GAMMA ? "gamma" : #name, run_of_one, OP_##NAME},
const builtin maths_builtins[] = {
    {"abs", run_absolute, 0},
    {"sqrt", run_of_one, OP_SQRT},
    {"log", run_logarithm, 0},
    {"fabs", run_of_one, OP_FABS},
    {"atan2", run_of_two, OP_ATAN2},
    {"copysign", run_of_two, OP_COPYSIGN},
    {"fmod", run_of_two, OP_FMOD},
    {"remainder", run_of_two, OP_REMAINDER},
    {"nextafter", run_of_two, OP_NEXTAFTER},
    {"pow", run_power, 0},
    {"hypot", run_norm, 0},
    {"ldexp", run_scaled, 0},
    {"isnan", run_classify, IS_NAN},
    {"isinf", run_classify, IS_INFINITE},
    {"isfinite", run_classify, IS_FINITE},
    {"floor", run_whole, OP_FLOOR},
    {"ceil", run_whole, OP_CEIL},
    {"trunc", run_whole, OP_TRUNC},
    {"round", run_rounded, 0},
    {"gcd", run_divisor, 0},
    {"isqrt", run_counted, OP_ISQRT},
    {"comb", run_counted, OP_COUNT_COMBINATIONS},
    {"perm", run_counted, OP_COUNT_PERMUTATIONS},
    {"int", run_conversion, V_INT},
    {"float", run_conversion, V_FLOAT},
    {"bool", run_bool, 0},
    {"fsum", run_fsum, 0},
    UNARY_MATHS(OF_ONE){0},
};
