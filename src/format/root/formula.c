/* formula.c - compiles an alias to steps on a stack of doubles.
 *
 * This is not the dialect of functions/formula.c. A sign binds less tightly than "^", and what has no value, such as a
 * division by zero, gives 0. ROOT ranks "%" and the bit operators unlike C, and differently on their two sides, so they
 * are taken only where parentheses leave no doubt. */
#include "format/root/formula.h"
#include <math.h>

enum { MOST_NESTING = 100 };
enum { ALONE, EITHER, BOTH, COMPARISON, SUM, PRODUCT, POWER };

typedef struct root_formula_step {
    double (*unary)(double);
    double (*binary)(double, double);
    size_t operand; /* plus 1; or 0 */
    double literal; /* where it is none of the above */
} step;

static int64_t whole(double a) { return fabs(a) < 0x1p63 ? (int64_t)a : 0; }

/* clang-format off */
#define BINARY(name, result) static double name(double a, double b) { return (result); }
BINARY(either, a != 0 || b != 0) BINARY(both, a != 0 && b != 0) BINARY(equal, a == b) BINARY(unequal, a != b)
BINARY(at_most, a <= b) BINARY(at_least, a >= b) BINARY(below, a < b) BINARY(above, a > b)
BINARY(add, a + b) BINARY(subtract, a - b) BINARY(multiply, a * b) BINARY(divide, b == 0 ? 0 : a / b)
BINARY(modulo, whole(b) ? (double)(whole(a) % whole(b)) : 0)
BINARY(bits_of_both, (double)(whole(a) & whole(b))) BINARY(bits_of_either, (double)(whole(a) | whole(b)))
BINARY(shift_left, (double)((uint64_t)whole(a) << (whole(b) & 63)))
BINARY(shift_right, (double)((uint64_t)whole(a) >> (whole(b) & 63)))
BINARY(smaller, b < a ? b : a) BINARY(larger, a < b ? b : a)
#define UNARY(name, result) static double name(double a) { return (result); }
UNARY(negate, -a) UNARY(deny, a == 0) UNARY(square, a * a) UNARY(lenient_sqrt, sqrt(fabs(a)))
UNARY(lenient_log, a > 0 ? log(a) : 0) UNARY(lenient_log10, a > 0 ? log10(a) : 0)
UNARY(lenient_exp, a < -700 ? 0 : exp(MIN(a, 700)))
UNARY(lenient_acos, fabs(a) > 1 ? 0 : acos(a)) UNARY(lenient_asin, fabs(a) > 1 ? 0 : asin(a))

/* Of two spellings that start alike the longer is first. */
static const struct infix {
    const char *spelling;
    int rank;
    double (*binary)(double, double);
} operators[] = {
    {"||", EITHER, either}, {"&&", BOTH, both}, {"<<", ALONE, shift_left}, {">>", ALONE, shift_right},
    {"&", ALONE, bits_of_both}, {"|", ALONE, bits_of_either}, {"%", ALONE, modulo},
    {"==", COMPARISON, equal}, {"!=", COMPARISON, unequal}, {"<=", COMPARISON, at_most}, {">=", COMPARISON, at_least},
    {"<", COMPARISON, below}, {">", COMPARISON, above}, {"+", SUM, add}, {"-", SUM, subtract},
    {"**", POWER, pow}, {"^", POWER, pow}, {"*", PRODUCT, multiply}, {"/", PRODUCT, divide},
};

static const struct function {
    const char *name;
    double (*unary)(double);
    double (*binary)(double, double);
} functions[] = {
    {"sqrt", lenient_sqrt, NULL}, {"log", lenient_log, NULL}, {"log10", lenient_log10, NULL},
    {"exp", lenient_exp, NULL}, {"acos", lenient_acos, NULL}, {"asin", lenient_asin, NULL}, {"sq", square, NULL},
    {"abs", fabs, NULL}, {"fabs", fabs, NULL}, {"sin", sin, NULL}, {"cos", cos, NULL}, {"tan", tan, NULL},
    {"atan", atan, NULL}, {"sinh", sinh, NULL}, {"cosh", cosh, NULL}, {"tanh", tanh, NULL},
    {"pow", NULL, pow}, {"atan2", NULL, atan2}, {"min", NULL, smaller}, {"max", NULL, larger},
    {"TMath::Sqrt", sqrt, NULL}, {"TMath::Log", log, NULL}, {"TMath::Log10", log10, NULL}, {"TMath::Exp", exp, NULL},
    {"TMath::Abs", fabs, NULL}, {"TMath::Sin", sin, NULL}, {"TMath::Cos", cos, NULL}, {"TMath::Tan", tan, NULL},
    {"TMath::ATan", atan, NULL}, {"TMath::SinH", sinh, NULL}, {"TMath::CosH", cosh, NULL}, {"TMath::TanH", tanh, NULL},
    {"TMath::Power", NULL, pow}, {"TMath::ATan2", NULL, atan2}, {"TMath::Hypot", NULL, hypot},
    {"TMath::Min", NULL, smaller}, {"TMath::Max", NULL, larger},
};
/* clang-format on */

typedef struct {
    const char *at;
    const char *problem; /* it sticks, and nothing is parsed after it */
    const root_formula_names *names;
    barn_arena *arena;
    GArray *steps, *operands;
    int nesting;
} parser;

static void complain(parser *p, const char *problem) {
    if (!p->problem) p->problem = problem;
}

static void give_up(parser *p) {
    complain(p,
             *p->at ? barn_arena_printf(p->arena, "barn cannot compute it from '%.20s' on", p->at) : "it ends early");
}

static void emit(parser *p, step next) {
    if (p->steps->len == ROOT_FORMULA_MOST_STEPS) complain(p, "it is too long");
    if (!p->problem) g_array_append_val(p->steps, next);
}

static bool peek(parser *p, const char *text) {
    while (g_ascii_isspace(*p->at)) p->at++;
    return !p->problem && strncmp(p->at, text, strlen(text)) == 0;
}

static bool accept(parser *p, const char *text) {
    if (!peek(p, text)) return false;
    p->at += strlen(text);
    return true;
}

static void expect(parser *p, const char *text) {
    if (!accept(p, text)) give_up(p);
}

static const struct infix *next_operator(parser *p) {
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++)
        if (peek(p, operators[i].spelling)) return &operators[i];
    return NULL;
}

static void parse_group(parser *p);

static void parse_text(parser *p, const char *text) {
    const char *outer = p->at;
    p->at = text;
    parse_group(p);
    if (peek(p, "") && *p->at) give_up(p);
    p->at = outer;
}

/* column: NAME ["[" [DIGITS] "]"] */
static void parse_column(parser *p, size_t column) {
    const barn_field *field = &g_array_index(p->names->fields, barn_field, column);
    if (field->unreadable || field->type == BARN_STRING || field->depth > 1)
        complain(p, barn_arena_printf(p->arena, "'%s' is neither a number nor a list of numbers", field->name));
    root_operand operand = {column, ROOT_FORMULA_WHOLE};
    if (field->depth == 1 && accept(p, "[")) {
        char *end;
        uint64_t item = g_ascii_strtoull(p->at, &end, 10);
        if (end > p->at) operand.item = (int64_t)MIN(item, INT32_MAX);
        p->at = end;
        expect(p, "]");
    }
    g_array_append_val(p->operands, operand);
    emit(p, (step){.operand = p->operands->len});
}

/* call: FUNCTION "(" group ["," group] ")" */
static void parse_call(parser *p, const char *name) {
    const struct function *f = functions;
    while (f < functions + G_N_ELEMENTS(functions) && !g_str_equal(f->name, name)) f++;
    if (g_str_equal(name, "TMath::Pi")) {
        emit(p, (step){.literal = G_PI});
    } else if (f == functions + G_N_ELEMENTS(functions)) {
        complain(p, barn_arena_printf(p->arena, "barn cannot compute %s() there", name));
    } else {
        parse_group(p);
        if (f->binary) expect(p, ",");
        if (f->binary) parse_group(p);
        emit(p, (step){.unary = f->unary, .binary = f->binary});
    }
    expect(p, ")");
}

/* named: call | column | ALIAS | "pi" */
static void parse_named(parser *p) {
    size_t size = 0;
    while (g_ascii_isalnum(p->at[size]) || (p->at[size] && strchr("_.:$", p->at[size]))) size++;
    g_autofree char *name = g_strndup(p->at, size);
    p->at += size;
    size_t column = GPOINTER_TO_SIZE(g_hash_table_lookup(p->names->columns, name));
    const char *alias = g_hash_table_lookup(p->names->aliases, name);
    if (size == 0)
        give_up(p);
    else if (accept(p, "("))
        parse_call(p, name);
    else if (column)
        parse_column(p, column - 1);
    else if (alias)
        parse_text(p, alias);
    else if (g_str_equal(name, "pi"))
        emit(p, (step){.literal = G_PI});
    else
        complain(p, barn_arena_printf(p->arena, "there is no column '%s'", name));
}

/* atom: NUMBER | "(" group ")" | named */
static void parse_atom(parser *p) {
    if (accept(p, "(")) {
        parse_group(p);
        expect(p, ")");
    } else if (g_ascii_isdigit(p->at[*p->at == '.'])) {
        char *end;
        emit(p, (step){.literal = g_ascii_strtod(p->at, &end)});
        p->at = end;
    } else if (!p->problem) {
        parse_named(p);
    }
}

static void parse_operations(parser *p, int rank);

/* term: ["+"] atom | "!" atom | "-" atom {"^" term} */
static void parse_term(parser *p) {
    if (++p->nesting > MOST_NESTING) complain(p, "it is nested too deeply, or refers to itself");
    bool denied = accept(p, "!"), negated = !denied && accept(p, "-");
    if (!denied && !negated) accept(p, "+");
    parse_atom(p);
    if (negated) parse_operations(p, POWER);
    if (denied || negated) emit(p, (step){.unary = denied ? deny : negate});
    p->nesting--;
}

/* What follows a first term: {OPERATOR term}, as far as the operators have at least this rank. */
static void parse_operations(parser *p, int rank) {
    bool compared = false;
    for (const struct infix *o; (o = next_operator(p)) && o->rank >= rank;) {
        if (compared && o->rank == COMPARISON) give_up(p);
        compared = o->rank == COMPARISON;
        accept(p, o->spelling);
        parse_term(p);
        parse_operations(p, o->rank + 1);
        emit(p, (step){.binary = o->binary});
    }
}

/* group: term ALONE term | term {OPERATOR term} */
static void parse_group(parser *p) {
    parse_term(p);
    const struct infix *o = next_operator(p);
    if (!o || o->rank != ALONE) {
        parse_operations(p, EITHER);
        return;
    }
    accept(p, o->spelling);
    parse_term(p);
    emit(p, (step){.binary = o->binary});
}

static bool gives_truth(const step *last) {
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++)
        if (operators[i].binary == last->binary) return operators[i].rank != ALONE && operators[i].rank <= COMPARISON;
    return last->unary == deny;
}

const char *root_formula_compile(root_formula *formula, const char *text, const root_formula_names *names,
                                 barn_arena *arena) {
    g_autoptr(GArray) steps = g_array_new(false, false, sizeof(step));
    g_autoptr(GArray) operands = g_array_new(false, false, sizeof(root_operand));
    parser p = {.at = text, .names = names, .arena = arena, .steps = steps, .operands = operands};
    parse_text(&p, text);
    if (p.problem) return p.problem;
    *formula = (root_formula){.steps = barn_arena_copy(arena, steps->data, steps->len * sizeof(step)),
                              .step_count = steps->len,
                              .operands = barn_arena_copy(arena, operands->data, operands->len * sizeof(root_operand)),
                              .operand_count = operands->len,
                              .is_condition = gives_truth(&g_array_index(steps, step, steps->len - 1))};
    return NULL;
}

double root_formula_run(const root_formula *formula, const double *values, double *stack) {
    double *top = stack;
    for (const step *s = formula->steps; s < formula->steps + formula->step_count; s++) {
        if (s->binary) {
            top--;
            top[-1] = s->binary(top[-1], *top);
        } else if (s->unary) {
            top[-1] = s->unary(top[-1]);
        } else {
            *top++ = s->operand ? values[s->operand - 1] : s->literal;
        }
    }
    return *stack;
}
