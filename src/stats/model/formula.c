/* formula.c - see formula.h.
 *
 *   sum = product (("+" | "-") product)*      product = joint ("*" joint)*      joint = atom (":" atom)*
 *   atom = "(" sum ")" | `a column` | a name, with any calls and subscripts */
#include "stats/model/formula.h"
#include "stats/model/features.h"

enum { MAX_TERMS = 2000, MAX_DEPTH = 50 };

typedef struct {
    const char *at;
    int depth;
    model_formula *formula;
    barn_error *err;
} parser;

static GPtrArray *new_terms(void) { return g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref); }

static bool has_text(GPtrArray *term, const char *text) {
    return g_ptr_array_find_with_equal_func(term, text, g_str_equal, NULL);
}

static gboolean same_term(const void *left, const void *right) {
    GPtrArray *a = (GPtrArray *)left, *b = (GPtrArray *)right;
    for (guint i = 0; i < a->len; i++)
        if (!has_text(b, a->pdata[i])) return false;
    return a->len == b->len;
}

static void add_terms(GPtrArray *terms, const GPtrArray *more) {
    for (guint i = 0; i < more->len; i++)
        if (!g_ptr_array_find_with_equal_func(terms, more->pdata[i], same_term, NULL))
            g_ptr_array_add(terms, g_ptr_array_ref(more->pdata[i]));
}

static GPtrArray *fail(const parser *p, const char *expected) {
    barn_fail(p->err, BARN_ERROR_USAGE, "the formula needs %s %s%s%s", expected, *p->at ? "at '" : "at its end", p->at,
              *p->at ? "'" : "");
    return NULL;
}

static bool take(parser *p, char sign) {
    while (g_ascii_isspace(*p->at)) p->at++;
    if (*p->at != sign || (sign == '*' && p->at[1] == '*')) return false;
    p->at++;
    return true;
}

/* The end of a name with its calls and subscripts, or NULL if a bracket stays open. */
static const char *skip_atom(const char *c) {
    int depth = 0;
    for (char quote = 0; *c; c++) {
        if (quote) {
            if (*c == quote) quote = 0;
            if (*c == '\\' && c[1]) c++;
        } else if (depth && (*c == '"' || *c == '\'')) {
            quote = *c;
        } else if (*c == '(' || *c == '[') {
            depth++;
        } else if (depth) {
            depth -= *c == ')' || *c == ']';
        } else if (!g_ascii_isalnum(*c) && *c != '_' && *c != '.' && (unsigned char)*c < 0x80) {
            break;
        }
    }
    return depth ? NULL : c;
}

/* Gives the language's spelling of `a column`, Q("a column") and I(an expression). */
static char *respell(const char *begin, const char *end) {
    g_autofree char *text = g_strstrip(g_strndup(begin, end - begin));
    size_t size = strlen(text);
    if (size > 2 && text[0] == '`' && text[size - 1] == '`') {
        text[size - 1] = '\0';
        return barn_column_expression(text + 1);
    }
    if (g_str_has_prefix(text, "Q(")) return g_strconcat("col", text + 1, NULL);
    if (g_str_has_prefix(text, "I(") && text[size - 1] == ')' && skip_atom(text) == text + size)
        return g_strstrip(g_strndup(text + 2, size - 3));
    return g_strdup(text + (g_str_has_prefix(text, "np.") && strchr(text, '(') ? strlen("np.") : 0));
}

static GPtrArray *parse_sum(parser *p);

static GPtrArray *parse_atom(parser *p) {
    if (take(p, '(')) {
        if (++p->depth > MAX_DEPTH) return fail(p, "fewer brackets");
        g_autoptr(GPtrArray) inner = parse_sum(p);
        p->depth--;
        return !inner || take(p, ')') ? g_steal_pointer(&inner) : fail(p, "')'");
    }
    const char *end = *p->at == '`' ? strchr(p->at + 1, '`') : skip_atom(p->at);
    if (!end || end == p->at || g_ascii_isdigit(*p->at)) return fail(p, "a column, or arithmetic as in I(2 * x),");
    end += *p->at == '`';
    GPtrArray *terms = new_terms(), *term = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(term, respell(p->at, end));
    g_ptr_array_add(terms, term);
    p->at = end;
    return terms;
}

static GPtrArray *cross(const parser *p, const GPtrArray *left, const GPtrArray *right) {
    if ((size_t)left->len * right->len > MAX_TERMS) return fail(p, "fewer interactions");
    g_autoptr(GPtrArray) all = new_terms();
    for (guint i = 0; i < left->len * right->len; i++) {
        GPtrArray *term = g_ptr_array_new_with_free_func(g_free);
        const GPtrArray *sides[] = {left->pdata[i / right->len], right->pdata[i % right->len]};
        for (size_t side = 0; side < 2; side++)
            for (guint k = 0; k < sides[side]->len; k++)
                if (!has_text(term, sides[side]->pdata[k])) g_ptr_array_add(term, g_strdup(sides[side]->pdata[k]));
        g_ptr_array_add(all, term);
    }
    GPtrArray *distinct = new_terms();
    add_terms(distinct, all);
    return distinct;
}

/* `sign` is '*' for a product, and ':' for a joint. */
static GPtrArray *parse_chain(parser *p, char sign) {
    g_autoptr(GPtrArray) terms = sign == '*' ? parse_chain(p, ':') : parse_atom(p);
    while (terms && take(p, sign)) {
        g_autoptr(GPtrArray) next = sign == '*' ? parse_chain(p, ':') : parse_atom(p);
        g_autoptr(GPtrArray) crossed = next ? cross(p, terms, next) : NULL;
        if (!crossed) return NULL;
        if (sign == '*')
            add_terms(terms, next);
        else
            g_ptr_array_set_size(terms, 0);
        add_terms(terms, crossed);
    }
    return g_steal_pointer(&terms);
}

static GPtrArray *parse_sum(parser *p) {
    g_autoptr(GPtrArray) terms = new_terms();
    for (bool minus = take(p, '-');;) {
        bool one = take(p, '1');
        if (one || take(p, '0')) {
            p->formula->intercept = one != minus;
        } else {
            g_autoptr(GPtrArray) next = parse_chain(p, '*');
            if (!next) return NULL;
            add_terms(minus ? p->formula->removed : terms, next);
            for (guint i = 0, at; minus && i < next->len; i++)
                if (g_ptr_array_find_with_equal_func(terms, next->pdata[i], same_term, &at))
                    g_ptr_array_remove_index(terms, at);
        }
        minus = take(p, '-');
        if (!minus && !take(p, '+')) return g_steal_pointer(&terms);
    }
}

bool barn_model_formula_parse(model_formula *formula, const char *text, barn_error *err) {
    const char *tilde = strchr(text, '~');
    *formula = (model_formula){.intercept = true, .removed = new_terms()};
    if (tilde) formula->target = respell(text, tilde);
    if (!tilde || !*formula->target)
        return barn_fail(err, BARN_ERROR_USAGE, "a formula is written as 'y ~ x + region', not '%s'", text);
    parser p = {.at = tilde + 1, .formula = formula, .err = err};
    formula->terms = parse_sum(&p);
    return formula->terms && (!*p.at || fail(&p, "+, -, * or :, or arithmetic as in I(x**2),"));
}

void barn_model_formula_clear(model_formula *formula) {
    g_free(formula->target);
    if (formula->terms) g_ptr_array_unref(formula->terms);
    if (formula->removed) g_ptr_array_unref(formula->removed);
}

static void add_expressions(GPtrArray *all, const GPtrArray *texts) {
    for (guint i = 0; i < texts->len; i++) {
        bool declared;
        g_autofree char *reference = NULL;
        g_ptr_array_add(all, barn_feature_unwrap(texts->pdata[i], &declared, &reference));
    }
}

GPtrArray *barn_model_expressions(const barn_model_options *options) {
    GPtrArray *all = g_ptr_array_new_with_free_func(g_free);
    g_auto(model_formula) formula = {0};
    if (options->formula && barn_model_formula_parse(&formula, options->formula, NULL))
        for (guint i = 0; i < formula.terms->len; i++) add_expressions(all, formula.terms->pdata[i]);
    g_autoptr(GPtrArray) features = barn_features_split(options->features ? options->features : "");
    add_expressions(all, features);
    const char *const others[] = {formula.target, options->target, options->weight, options->where};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        if (others[i]) g_ptr_array_add(all, g_strdup(others[i]));
    return all;
}
