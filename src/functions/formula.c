/* formula.c - compiles a formula to steps that each fill one column. A repeated part is computed once.
 * The maths functions are the engine's, which give the same bits on every machine. */
#include "functions/formula.h"
#include "engine/kernels/kernels.h"
#include <math.h>

enum { MAX_STEPS = 10000, MAX_NESTING = 200, MAX_INDEX = 9999, LOOK_BACK = 200 };

/* X(name, spelling, precedence or 0 for a function, arity, the result from a and b).
 * Of two spellings that start alike the longer is first. */
/* clang-format off */
#define PLAIN(X) \
    X(OR, "||", 1, 2, a != 0 || b != 0) X(AND, "&&", 2, 2, a != 0 && b != 0) \
    X(EQ, "==", 3, 2, a == b) X(NE, "!=", 3, 2, a != b) \
    X(GE, ">=", 4, 2, a >= b) X(LE, "<=", 4, 2, a <= b) X(GT, ">", 4, 2, a > b) X(LT, "<", 4, 2, a < b) \
    X(ADD, "+", 5, 2, a + b) X(SUB, "-", 5, 2, a - b) X(MUL, "*", 6, 2, a * b) X(DIV, "/", 6, 2, a / b) \
    X(LARGER, "max", 0, 2, a < b ? b : a) X(SMALLER, "min", 0, 2, b < a ? b : a) \
    X(SQRT, "sqrt", 0, 1, sqrt(a)) X(ABS, "abs", 0, 1, fabs(a))
/* Likewise, with the engine's operation for the result. Those of two operands are first. */
#define MATHS(X) \
    X(RAISE, "^", 7, 2, OP_POW) X(POW, "pow", 0, 2, OP_POW) X(ATAN2, "atan2", 0, 2, OP_ATAN2) \
    X(LOG, "log", 0, 1, OP_LOG) X(LOG10, "log10", 0, 1, OP_LOG10) X(EXP, "exp", 0, 1, OP_EXP) \
    X(ERF, "erf", 0, 1, OP_ERF) X(COS, "cos", 0, 1, OP_COS) X(SIN, "sin", 0, 1, OP_SIN) X(TAN, "tan", 0, 1, OP_TAN) \
    X(ACOS, "acos", 0, 1, OP_ACOS) X(ASIN, "asin", 0, 1, OP_ASIN) X(ATAN, "atan", 0, 1, OP_ATAN) \
    X(COSH, "cosh", 0, 1, OP_COSH) X(SINH, "sinh", 0, 1, OP_SINH) X(TANH, "tanh", 0, 1, OP_TANH) \
    X(ACOSH, "acosh", 0, 1, OP_ACOSH) X(ASINH, "asinh", 0, 1, OP_ASINH) X(ATANH, "atanh", 0, 1, OP_ATANH)

typedef enum {
    STEP_LITERAL, STEP_VARIABLE, STEP_PARAMETER, STEP_NEGATE,
#define X(name, ...) STEP_##name,
    PLAIN(X) MATHS(X)
#undef X
} step_kind;

static const struct operation {
    const char *spelling;
    step_kind op;
    int precedence, arity;
} operations[] = {
#define X(name, spelling, precedence, arity, result) {spelling, STEP_##name, precedence, arity},
    PLAIN(X) MATHS(X)
#undef X
};

static const opcode engine_ops[] = {
#define X(name, spelling, precedence, arity, result) [STEP_##name] = (result),
    MATHS(X)
#undef X
};
/* clang-format on */

typedef struct barn_formula_step {
    step_kind op;
    uint32_t a, b; /* earlier steps, or the number of a variable or parameter */
    double literal;
} step;

typedef struct {
    const char *at;
    const char *problem; /* it sticks, and `at` stays */
    GArray *steps;
    barn_formula *formula;
    int nesting;
} parser;

static uint32_t complain(parser *p, const char *problem) {
    if (!p->problem) p->problem = problem;
    return 0;
}

static uint32_t emit(parser *p, step next) {
    for (uint32_t i = p->steps->len; i-- > 0 && p->steps->len - i < LOOK_BACK;) {
        const step *old = &g_array_index(p->steps, step, i);
        if (old->op == next.op && old->a == next.a && old->b == next.b && old->literal == next.literal) return i;
    }
    if (p->steps->len == MAX_STEPS) return complain(p, "it is too long");
    g_array_append_val(p->steps, next);
    return p->steps->len - 1;
}

static bool peek(parser *p, const char *text) {
    if (p->problem) return false;
    while (g_ascii_isspace(*p->at)) p->at++;
    return strncmp(p->at, text, strlen(text)) == 0;
}

static bool accept(parser *p, const char *text) {
    if (!peek(p, text)) return false;
    p->at += strlen(text);
    return true;
}

static uint32_t expression(parser *p, int precedence);

/* index: DIGITS "]" */
static uint32_t index_of(parser *p) {
    char *end;
    guint64 index = g_ascii_strtoull(p->at, &end, 10);
    if (end == p->at || index > MAX_INDEX) return complain(p, "expected an index");
    p->at = end;
    return accept(p, "]") ? (uint32_t)index : complain(p, "expected ']'");
}

static uint32_t emit_input(parser *p, step_kind op, uint32_t index) {
    size_t *count = op == STEP_VARIABLE ? &p->formula->variable_count : &p->formula->parameter_count;
    *count = MAX(*count, index + 1);
    return emit(p, (step){.op = op, .a = index});
}

/* named: "x" "[" index | "x" | "y" | "z" | "t" | FUNCTION "(" expression ["," expression] ")" */
static uint32_t named(parser *p) {
    static const char variables[] = "xyzt";
    const char *name = p->at;
    size_t length = 0;
    while (g_ascii_isalnum(name[length])) length++;
    if (length == 1 && strchr(variables, *name)) {
        p->at++;
        uint32_t index =
            *name == 'x' && accept(p, "[") ? index_of(p) : (uint32_t)(strchr(variables, *name) - variables);
        return emit_input(p, STEP_VARIABLE, index);
    }
    for (const struct operation *f = operations; f < operations + G_N_ELEMENTS(operations); f++) {
        if (strlen(f->spelling) != length || strncmp(f->spelling, name, length) != 0) continue;
        p->at += length;
        if (!accept(p, "(")) return complain(p, "expected '('");
        step call = {.op = f->op, .a = expression(p, 1)};
        if (f->arity == 2) call.b = accept(p, ",") ? expression(p, 1) : complain(p, "expected ','");
        return accept(p, ")") ? emit(p, call) : complain(p, "expected ')'");
    }
    return complain(p, length ? "unknown name" : "expected a value");
}

/* atom: NUMBER | "[" index | "(" expression ")" | named */
static uint32_t atom(parser *p) {
    if (accept(p, "[")) return emit_input(p, STEP_PARAMETER, index_of(p));
    if (accept(p, "(")) {
        uint32_t inner = expression(p, 1);
        return accept(p, ")") ? inner : complain(p, "expected ')'");
    }
    if (p->problem) return 0;
    if (!g_ascii_isdigit(p->at[*p->at == '.'])) return named(p);
    return emit(p, (step){.op = STEP_LITERAL, .literal = g_ascii_strtod(p->at, (char **)&p->at)});
}

static const struct operation *next_operator(parser *p) {
    for (const struct operation *o = operations; o < operations + G_N_ELEMENTS(operations); o++)
        if (o->precedence && peek(p, o->spelling)) return o;
    return NULL;
}

/* expression: ["-"] atom {OPERATOR ["-"] atom}. As in correctionlib, a sign binds tighter than "^". */
static uint32_t expression(parser *p, int precedence) {
    if (++p->nesting > MAX_NESTING) return complain(p, "it is nested too deeply");
    uint32_t left = accept(p, "-") ? emit(p, (step){.op = STEP_NEGATE, .a = atom(p)}) : atom(p);
    for (const struct operation *o; (o = next_operator(p)) && o->precedence >= precedence;) {
        accept(p, o->spelling);
        left = emit(p, (step){.op = o->op, .a = left, .b = expression(p, o->precedence + (o->op != STEP_RAISE))});
    }
    p->nesting--;
    return left;
}

static bool is_coefficient(const step *s) { return s->op == STEP_LITERAL || s->op == STEP_PARAMETER; }

static bool is_maths(const step *s) { return s->op >= STEP_RAISE; }

static double step_cost(const step *s) {
    if (s->op == STEP_DIV || s->op == STEP_SQRT) return 4;
    return is_maths(s) ? 60 : 1;
}

bool barn_formula_compile(barn_formula *formula, const char *text, barn_arena *arena, barn_error *err) {
    g_autoptr(GArray) steps = g_array_new(false, false, sizeof(step));
    *formula = (barn_formula){.kernels = kernels_choose(err)};
    if (!formula->kernels) return false;
    parser p = {.at = text, .steps = steps, .formula = formula};
    formula->result = expression(&p, 1);
    if (*p.at) complain(&p, "expected an operator");
    if (p.problem)
        return barn_fail(err, BARN_ERROR_FORMAT, "%s at character %td of the formula '%.200s'", p.problem,
                         p.at - text + 1, text);
    formula->steps = barn_arena_copy(arena, steps->data, steps->len * sizeof(step));
    formula->step_count = steps->len;
    for (size_t k = 0; k < formula->step_count; k++) {
        formula->coefficient_count += is_coefficient(&formula->steps[k]);
        formula->cost += step_cost(&formula->steps[k]);
    }
    return true;
}

void barn_formula_append_shape(const barn_formula *formula, GString *out) {
    for (const step *s = formula->steps; s < formula->steps + formula->step_count; s++)
        if (is_coefficient(s))
            g_string_append_c(out, ';');
        else
            g_string_append_printf(out, "%d,%u,%u;", s->op, s->a, s->b);
    g_string_append_printf(out, "%zu", formula->result);
}

void barn_formula_coefficients(const barn_formula *formula, const double *parameters, double *out) {
    for (const step *s = formula->steps; s < formula->steps + formula->step_count; s++)
        if (is_coefficient(s)) *out++ = s->op == STEP_LITERAL ? s->literal : parameters[s->a];
}

BARN_VECTORISED static void run_step(step_kind op, size_t rows, const double *left, const double *right,
                                     double *restrict out) {
    switch (op) {
#define X(name, spelling, precedence, arity, result)                                                                   \
    case STEP_##name:                                                                                                  \
        for (size_t i = 0; i < rows; i++) {                                                                            \
            G_GNUC_UNUSED double a = left[i], b = (arity) == 2 ? right[i] : 0;                                         \
            out[i] = (result);                                                                                         \
        }                                                                                                              \
        break;
        PLAIN(X)
#undef X
    default:
        for (size_t i = 0; i < rows; i++) out[i] = -left[i];
    }
}

const double *barn_formula_run(const barn_formula *formula, size_t rows, const double *const *variables,
                               barn_formula_column *coefficients, barn_formula_column *scratch,
                               const double **operands) {
    for (size_t k = 0; k < formula->step_count; k++) {
        const step *s = &formula->steps[k];
        if (is_coefficient(s)) {
            operands[k] = *coefficients++;
        } else if (s->op == STEP_VARIABLE) {
            operands[k] = variables[s->a];
        } else {
            if (is_maths(s))
                kernels_maths(formula->kernels, engine_ops[s->op], rows, operands[s->a],
                              s->op <= STEP_ATAN2 ? operands[s->b] : NULL, *scratch);
            else
                run_step(s->op, rows, operands[s->a], operands[s->b], *scratch);
            operands[k] = *scratch++;
        }
    }
    return operands[formula->result];
}
