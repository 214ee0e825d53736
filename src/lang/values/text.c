/* text.c - strings. New ones are made only from constants; those of columns can be compared and searched. */
#include "lang/compiler.h"
#include <math.h>

value *value_text(compiler *c, const char *text) {
    size_t size = strlen(text);
    if (size > MAX_UNROLLED) refuse_limit(c, "a string may have %d bytes", MAX_UNROLLED);
    void **number = compiler_memo(c, 's', text, size);
    if (!*number) {
        *number = integer(c, c->plan->texts->len);
        g_ptr_array_add(c->plan->texts, barn_arena_text(&c->g->arena, text, size));
    }
    return value_scalar(c, V_STR, *number, c->g->yes);
}

static barn_text text_of(const compiler *c, const node *number) {
    const char *text = c->plan->texts->pdata[number->immediate.i];
    return (barn_text){text, strlen(text)};
}

const char *constant_text(compiler *c, value *v, const char *what) {
    if (v->kind != V_STR) refuse_value(c, v, scratch_printf(c, "%s must be a string", what));
    if (!is_known(v)) refuse(c, "%s must be a constant, the same in every event", what);
    return text_of(c, v->data).data;
}

node *text_test(compiler *c, opcode op, value *a, value *b) {
    lane_type type = op == OP_TEXT_ORDER || op == OP_TEXT_LENGTH ? LANE_I : LANE_B;
    node *in[] = {a->data, (b ? b : a)->data};
    if (!is_constant(in[0]) || !is_constant(in[1])) return graph_node(c->g, op, type, (immediate){0}, b ? 2 : 1, in);
    lane_I result = text_operation(op, text_of(c, in[0]), text_of(c, in[1]));
    return type == LANE_I ? integer(c, result) : graph_bool(c->g, result);
}

value *text_characters(compiler *c, value *v) {
    pile characters = {0};
    for (const char *p = constant_text(c, v, "a string that is taken apart"); *p; p = g_utf8_next_char(p))
        pile_add(&c->arena, &characters,
                 value_text(c, barn_arena_text(&c->arena, p, (size_t)(g_utf8_next_char(p) - p))));
    return value_sequence(c, V_FIXED, characters.count, (value **)characters.items);
}

value *text_join(compiler *c, const char *separator, size_t count, value *const *parts) {
    const char **texts = scratch(c, const char *, count + 1);
    size_t size = count * strlen(separator);
    for (size_t i = 0; i < count; i++)
        size += strlen(texts[i] = constant_text(c, parts[i], "each part of a new string"));
    if (size > 2 * MAX_UNROLLED) refuse_limit(c, "a string may have %d bytes", MAX_UNROLLED);
    char *joined = scratch(c, char, size + 1), *end = joined;
    for (size_t i = 0; i < count; i++) end = g_stpcpy(g_stpcpy(end, i ? separator : ""), texts[i]);
    return value_text(c, joined);
}

static const char *print_float(compiler *c, double x, int precision, char style) {
    enum { LONGEST = 700 };
    return g_ascii_formatd(scratch(c, char, LONGEST), LONGEST, scratch_printf(c, "%%.%d%c", precision, style), x);
}

/* The shortest digits that read back, laid out as Python does. */
static const char *float_repr(compiler *c, double x) {
    if (isnan(x)) return "nan";
    if (isinf(x)) return x > 0 ? "inf" : "-inf";
    int digits = 0;
    while (g_ascii_strtod(print_float(c, x, digits, 'e'), NULL) != x) digits++;
    const char *scientific = print_float(c, x, digits, 'e');
    int exponent = (int)g_ascii_strtoll(strchr(scientific, 'e') + 1, NULL, 10);
    return exponent < -4 || exponent >= 16 ? scientific : print_float(c, x, MAX(digits - exponent, 1), 'f');
}

static const char *plain_text(compiler *c, value *v, bool quoted) {
    if (v->kind == V_NONE) return "None";
    if (v->kind == V_TUPLE || v->kind == V_FIXED) {
        value **items = scratch(c, value *, v->count);
        for (size_t i = 0; i < v->count; i++) items[i] = value_text(c, plain_text(c, v->items[i], true));
        const char *inside = constant_text(c, text_join(c, ", ", v->count, items), NULL);
        if (v->kind == V_FIXED) return scratch_printf(c, "[%s]", inside);
        return scratch_printf(c, v->count == 1 ? "(%s,)" : "(%s)", inside);
    }
    if (!is_known(usable(c, v))) refuse(c, "only constants can go into a string");
    immediate x = v->data->immediate;
    switch (v->kind) {
    case V_BOOL: return x.b ? "True" : "False";
    case V_UINT: return scratch_printf(c, "%" PRIu64, (uint64_t)x.i);
    case V_INT: return scratch_printf(c, "%" PRId64, x.i);
    case V_FLOAT: return float_repr(c, x.f);
    default: return scratch_printf(c, quoted ? "'%s'" : "%s", text_of(c, v->data).data);
    }
}

typedef struct {
    char fill, align, sign, style;
    int width, precision;
} format;

static int read_count(compiler *c, const char **p) {
    guint64 count = g_ascii_isdigit(**p) ? g_ascii_strtoull(*p, (char **)p, 10) : 0;
    if (count > 300) refuse_limit(c, "a format may ask for 300 characters");
    return (int)count;
}

/* specification = [[fill] align] [sign] ["0"] [width] ["." precision] [style] */
static format read_format(compiler *c, const char *specification) {
    const char *p = specification;
    format f = {.fill = ' ', .precision = -1};
    if (p[0] && p[1] && strchr("<>^", p[1])) f.fill = *p++;
    if (*p && strchr("<>^", *p)) f.align = *p++;
    if (*p && strchr("+- ", *p)) f.sign = *p++;
    if (*p == '0') f.fill = '0', f.align = (char)(f.align ? f.align : '=');
    f.width = read_count(c, &p);
    if (*p == '.') p++, f.precision = read_count(c, &p);
    if (*p && strchr("sdxfeEg%", *p)) f.style = *p++;
    if (*p)
        refuse(c, "the format '%s' is not one of [[fill]align][sign][0][width][.precision][sdxfeEg%%]", specification);
    return f;
}

static const char *styled_text(compiler *c, value *v, format f, bool quoted) {
    const char *text = plain_text(c, v, quoted);
    bool whole = f.style == 'd' || f.style == 'x', plain = !f.style || f.style == 's';
    bool takes_number = whole ? is_integer(v) : is_number(v);
    bool suits = plain ? f.precision < 0 : takes_number;
    if (!suits) refuse(c, "this format does not suit %s", value_describe(c, v));
    if (plain || (f.style == 'd' && v->kind != V_BOOL)) return text;
    if (whole) {
        int64_t x = constant_int(c, v, NULL);
        return scratch_printf(c, "%s%" PRIx64, x < 0 ? "-" : "", x < 0 ? -(uint64_t)x : (uint64_t)x);
    }
    double x = constant_number(c, v, NULL);
    int precision = f.precision < 0 ? 6 : f.precision;
    return f.style == '%' ? scratch_printf(c, "%s%%", print_float(c, 100 * x, precision, 'f'))
                          : print_float(c, x, precision, f.style);
}

const char *value_format(compiler *c, value *v, const char *specification, bool quoted) {
    format f = read_format(c, specification);
    const char *text = styled_text(c, v, f, quoted);
    if (is_number(v) && *text != '-' && (f.sign == '+' || f.sign == ' '))
        text = scratch_printf(c, "%c%s", f.sign, text);
    int padding = MAX(f.width - (int)g_utf8_strlen(text, -1), 0);
    if (!padding) return text;
    const char *fill = memset(scratch(c, char, (size_t)padding), f.fill, (size_t)padding);
    bool to_left = f.align == '<' || (!f.align && !is_number(v));
    int before = to_left ? 0 : padding;
    if (f.align == '^') before = padding / 2;
    int sign = f.align == '=' && is_number(v) && strchr("+- ", *text);
    return scratch_printf(c, "%.*s%.*s%s%.*s", sign, text, before, fill, text + sign, padding - before, fill);
}
