/* expression.c - Python's expressions, and C's spellings of and, or and not. */
#include "lang/parse/parser.h"

static syntax *parse_or(parser *p);
static syntax *parse_binary(parser *p, int lowest);
static syntax *parse_unary(parser *p);

static syntax *operation(parser *p, syntax_kind kind, operator_kind op, uint32_t begin, syntax *a, syntax *b) {
    syntax *s = syntax_new(p, kind, begin, b ? 2 : 1, (syntax *[]){a, b});
    s->op = op;
    return s;
}

static syntax *take_word(parser *p) {
    token t = p->token;
    if (t.kind != T_NAME) token_unexpected(p, "a name");
    lexer_advance(p);
    syntax *s = syntax_new(p, S_NAME, t.begin, 0, NULL);
    s->text = syntax_text(p->arena, s);
    return s;
}

syntax *parse_name(parser *p) {
    if (token_is_keyword(p)) token_unexpected(p, "a name");
    return take_word(p);
}

static bool at_end_of_items(const parser *p) {
    return p->token.kind < T_NAME || token_is(p, "in") ||
           (p->token.kind == T_SYMBOL && strchr(")]}=:;", p->file->text[p->token.begin]));
}

static syntax *starred(parser *p, syntax *(*rule)(parser *)) {
    uint32_t begin = p->token.begin;
    if (!token_take(p, "*")) return rule(p);
    return syntax_new(p, S_STAR, begin, 1, (syntax *[]){parse_binary(p, 0)});
}

/* items = first ("," ["*"] rule)* [","] */
static syntax *parse_items(parser *p, syntax_kind kind, syntax *first, syntax *(*rule)(parser *)) {
    if (kind == S_TUPLE && !token_is(p, ",")) return first;
    pile items = {0};
    pile_add(p->arena, &items, first);
    while (token_take(p, ",") && !at_end_of_items(p)) pile_add(p->arena, &items, starred(p, rule));
    return syntax_from_pile(p, kind, first->where.begin, items);
}

syntax *parse_expressions(parser *p) { return parse_items(p, S_TUPLE, starred(p, parse_expression), parse_expression); }

void check_target(parser *p, const syntax *target) {
    bool unpacks = target->kind == S_TUPLE || target->kind == S_LIST || target->kind == S_STAR;
    for (size_t i = 0; unpacks && i < target->count; i++) check_target(p, target->kids[i]);
    if (!unpacks && target->kind != S_NAME && target->kind != S_ATTRIBUTE && target->kind != S_SUBSCRIPT)
        parser_fail(p, target->where.begin, target->where.end, "this cannot be assigned to; '==' compares");
}

static syntax *parse_target(parser *p) { return parse_binary(p, 0); }

syntax *parse_targets(parser *p) {
    syntax *s = parse_items(p, S_TUPLE, starred(p, parse_target), parse_target);
    check_target(p, s);
    return s;
}

/* comprehension = element ("for" targets "in" or ("if" or)*)+ */
static syntax *parse_comprehension(parser *p, syntax_kind kind, syntax *element) {
    pile kids = {0};
    pile_add(p->arena, &kids, element);
    for (uint32_t begin = p->token.begin; token_take(p, "for"); begin = p->token.begin) {
        syntax *target = parse_targets(p);
        token_expect(p, "in");
        pile_add(p->arena, &kids, operation(p, S_CLAUSE, O_IN, begin, target, parse_or(p)));
        while (token_take(p, "if")) pile_add(p->arena, &kids, parse_or(p));
    }
    return syntax_from_pile(p, kind, element->where.begin, kids);
}

static syntax *parse_sequence(parser *p, syntax_kind kind, syntax *first) {
    if (token_is(p, "for")) return parse_comprehension(p, S_COMPREHENSION, first);
    return parse_items(p, kind, first, parse_expression);
}

/* braces = set | pair comprehension | (pair | "**" expression) ("," ...)* */
static syntax *parse_braces(parser *p) {
    uint32_t begin = p->token.begin;
    pile kids = {0};
    while (!token_is(p, "}")) {
        syntax *key = token_take(p, "**") ? NULL : parse_expression(p);
        if (key && !kids.count && !token_is(p, ":")) {
            if (!token_is(p, "for")) return parse_items(p, S_SET, key, parse_expression);
            syntax *items = parse_comprehension(p, S_COMPREHENSION, key);
            return syntax_new(p, S_SET, begin, 1, (syntax *[]){syntax_new(p, S_STAR, begin, 1, &items)});
        }
        if (key) token_expect(p, ":");
        syntax *item = parse_expression(p);
        if (key && !kids.count && token_is(p, "for"))
            return parse_comprehension(p, S_DICT_COMPREHENSION,
                                       syntax_new(p, S_TUPLE, begin, 2, (syntax *[]){key, item}));
        pile_add(p->arena, &kids, key);
        pile_add(p->arena, &kids, item);
        if (!token_take(p, ",")) break;
    }
    return syntax_from_pile(p, S_DICT, begin, kids);
}

static syntax *parse_brackets(parser *p, const char *closer) {
    uint32_t begin = p->token.begin;
    syntax_kind kind = *closer == ')' ? S_TUPLE : S_LIST;
    lexer_advance(p);
    syntax *s;
    if (*closer == '}')
        s = parse_braces(p);
    else if (token_is(p, closer))
        s = syntax_new(p, kind, begin, 0, NULL);
    else
        s = parse_sequence(p, kind, starred(p, parse_expression));
    token_expect(p, closer);
    s->parenthesised = true;
    s->where = (site){p->file, begin, p->last_end};
    return s;
}

static syntax *parse_atom(parser *p) {
    uint32_t begin = p->token.begin;
    if (p->token.kind == T_NUMBER) return parse_number(p);
    if (p->token.kind == T_STRING) return parse_strings(p);
    if (token_is(p, "(")) return parse_brackets(p, ")");
    if (token_is(p, "[")) return parse_brackets(p, "]");
    if (token_is(p, "{")) return parse_brackets(p, "}");
    if (token_take(p, "None") || token_take(p, "...")) return syntax_new(p, S_NONE, begin, 0, NULL);
    bool truth = token_take(p, "True");
    if (truth || token_take(p, "False")) {
        syntax *s = syntax_new(p, S_BOOL, begin, 0, NULL);
        s->integer = truth;
        return s;
    }
    if (p->token.kind != T_NAME || token_is_keyword(p)) token_unexpected(p, "a value");
    return take_word(p);
}

/* argument = "**" expression | "*" expression | NAME "=" expression | expression [comprehension] */
static syntax *parse_argument(parser *p) {
    uint32_t begin = p->token.begin;
    const char *name = NULL;
    if (!token_take(p, "**")) {
        syntax *s = starred(p, parse_expression);
        if (token_is(p, "for")) return parse_comprehension(p, S_COMPREHENSION, s);
        if (s->kind != S_NAME || !token_take(p, "=")) return s;
        name = s->text;
    }
    syntax *keyword = syntax_new(p, S_KEYWORD, begin, 1, (syntax *[]){parse_expression(p)});
    keyword->text = name;
    return keyword;
}

static syntax *parse_call(parser *p, syntax *function) {
    pile kids = {0};
    pile_add(p->arena, &kids, function);
    for (bool keywords = false; !token_is(p, ")");) {
        syntax *argument = parse_argument(p);
        if (keywords && argument->kind != S_KEYWORD && argument->kind != S_STAR)
            parser_fail(p, argument->where.begin, argument->where.end, "an argument with no name follows a named one");
        keywords |= argument->kind == S_KEYWORD;
        pile_add(p->arena, &kids, argument);
        if (!token_take(p, ",")) break;
    }
    token_expect(p, ")");
    return syntax_from_pile(p, S_CALL, function->where.begin, kids);
}

/* index = expressions | [expression] ":" [expression] [":" [expression]] */
static syntax *parse_index(parser *p) {
    uint32_t begin = p->token.begin;
    syntax *parts[3] = {token_is(p, ":") ? NULL : parse_expressions(p)};
    if (!token_is(p, ":")) return parts[0];
    for (int i = 1; i < 3 && token_take(p, ":"); i++)
        if (!at_end_of_items(p)) parts[i] = parse_expression(p);
    if (token_is(p, ","))
        parser_fail(p, begin, p->token.end, "an analysis sees one event at a time: write x[0], not x[:, 0]");
    return syntax_new(p, S_SLICE, begin, 3, parts);
}

/* primary = atom ("." NAME | "(" arguments ")" | "[" index "]")* */
static syntax *parse_primary(parser *p) {
    for (syntax *s = parse_atom(p);;) {
        uint32_t begin = s->where.begin;
        if (token_take(p, ".")) {
            const char *name = take_word(p)->text;
            s = syntax_new(p, S_ATTRIBUTE, begin, 1, &s);
            s->text = name;
        } else if (token_take(p, "(")) {
            s = parse_call(p, s);
        } else if (token_take(p, "[")) {
            syntax *index = parse_index(p);
            token_expect(p, "]");
            s = syntax_new(p, S_SUBSCRIPT, begin, 2, (syntax *[]){s, index});
        } else {
            return s;
        }
    }
}

/* unary = ("-" | "+" | "~" | "!") unary | primary ["**" unary] */
static syntax *parse_unary(parser *p) {
    uint32_t begin = p->token.begin;
    operator_kind op = O_NEGATE;
    while (op <= O_NOT && !token_take(p, op == O_NOT ? "!" : operator_spelling(op))) op++;
    parser_descend(p);
    syntax *s = op <= O_NOT ? operation(p, S_UNARY, op, begin, parse_unary(p), NULL) : parse_primary(p);
    if (token_take(p, "**")) s = operation(p, S_BINARY, O_POWER, begin, s, parse_unary(p));
    p->depth--;
    return s;
}

/* The operators from "|" to "*", none of which binds less tightly than `lowest`. */
static syntax *parse_binary(parser *p, int lowest) {
    static const int binding[] = {
        [O_BIT_OR] = 1,   [O_BIT_XOR] = 2,  [O_BIT_AND] = 3, [O_SHIFT_LEFT] = 4, [O_SHIFT_RIGHT] = 4, [O_ADD] = 5,
        [O_SUBTRACT] = 5, [O_MULTIPLY] = 6, [O_DIVIDE] = 6,  [O_MODULO] = 6,     [O_FLOOR_DIVIDE] = 6};
    for (syntax *s = parse_unary(p);;) {
        operator_kind op = O_ADD;
        while (op <= O_SHIFT_RIGHT && (binding[op] <= lowest || !token_take(p, operator_spelling(op)))) op++;
        if (op > O_SHIFT_RIGHT) return s;
        s = operation(p, S_BINARY, op, s->where.begin, s, parse_binary(p, binding[op]));
    }
}

static bool take_comparison(parser *p, operator_kind *op) {
    for (*op = O_LESS; *op <= O_IN; ++*op)
        if (token_take(p, operator_spelling(*op))) return true;
    if (token_take(p, "is")) return *op = token_take(p, "not") ? O_IS_NOT : O_IS, true;
    if (token_take(p, "not")) return token_expect(p, "in"), *op = O_NOT_IN, true;
    return false;
}

/* comparison = binary (("<" | ... | "is" "not") binary)* */
static syntax *parse_comparison(parser *p) {
    syntax *first = parse_binary(p, 0), *last = first;
    pile kids = {0};
    bool misleading = false;
    for (operator_kind op; take_comparison(p, &op);) {
        if (!kids.count)
            pile_add(p->arena, &kids, first);
        else
            misleading |= syntax_is_bare_bit_operation(last);
        last = parse_binary(p, 0);
        if (last->kind == S_SET && (op == O_IN || op == O_NOT_IN))
            last->kind = last->kids[0]->kind == S_STAR ? S_LIST : S_TUPLE;
        pile_add(p->arena, &kids, operation(p, S_LINK, op, last->where.begin, last, NULL));
    }
    if (!kids.count) return first;
    syntax *s = syntax_from_pile(p, S_COMPARE, first->where.begin, kids);
    if (misleading) parser_fail(p, s->where.begin, s->where.end, "%s", syntax_precedence_complaint(p->arena, s));
    return s;
}

static syntax *parse_not(parser *p) {
    uint32_t begin = p->token.begin;
    if (!token_take(p, "not")) return parse_comparison(p);
    parser_descend(p);
    syntax *s = operation(p, S_UNARY, O_NOT, begin, parse_not(p), NULL);
    p->depth--;
    return s;
}

static syntax *parse_chain(parser *p, syntax_kind kind, const char *word, const char *symbol,
                           syntax *(*rule)(parser *)) {
    syntax *first = rule(p);
    if (!token_is(p, word) && !token_is(p, symbol)) return first;
    pile kids = {0};
    pile_add(p->arena, &kids, first);
    bool as_in_c = token_is(p, symbol);
    while (token_take(p, word) || token_take(p, symbol)) pile_add(p->arena, &kids, rule(p));
    syntax *chain = syntax_from_pile(p, kind, first->where.begin, kids);
    chain->integer = as_in_c;
    return chain;
}

static syntax *parse_and(parser *p) { return parse_chain(p, S_AND, "and", "&&", parse_not); }
static syntax *parse_or(parser *p) { return parse_chain(p, S_OR, "or", "||", parse_and); }

/* parameters = (("*" | "**")? NAME [":" annotation] ["=" expression] | "*" | "/") ("," ...)* closer */
void parse_parameters(parser *p, const char *closer, pile *out) {
    parameter_kind ordinary = PARAMETER_PLAIN;
    for (bool more = true; more && !token_is(p, closer); more = token_take(p, ",")) {
        if (token_take(p, "/")) continue;
        parameter_kind kind;
        if (token_take(p, "**"))
            kind = PARAMETER_KEYWORDS;
        else if (token_take(p, "*"))
            kind = PARAMETER_REST;
        else
            kind = ordinary;
        if (kind != PARAMETER_PLAIN) ordinary = PARAMETER_KEYWORD_ONLY;
        if (kind == PARAMETER_REST && token_is(p, ",")) continue;
        syntax *name = parse_name(p);
        if (*closer == ')' && token_take(p, ":")) parse_expression(p);
        syntax *preset = token_take(p, "=") ? parse_expression(p) : NULL;
        syntax *parameter = syntax_new(p, S_PARAMETER, name->where.begin, 1, &preset);
        parameter->text = name->text;
        parameter->integer = kind;
        pile_add(p->arena, out, parameter);
        if (out->count > MAX_NESTING) parser_fail(p, name->where.begin, name->where.end, "too many parameters");
    }
    token_expect(p, closer);
}

static syntax *parse_lambda(parser *p, uint32_t begin) {
    pile kids = {0};
    pile_add(p->arena, &kids, NULL);
    parse_parameters(p, ":", &kids);
    kids.items[0] = parse_expression(p);
    syntax *s = syntax_from_pile(p, S_LAMBDA, begin, kids);
    s->text = "lambda";
    return s;
}

/* expression = "lambda" parameters expression | or ["if" or "else" expression] */
syntax *parse_expression(parser *p) {
    uint32_t begin = p->token.begin;
    parser_descend(p);
    syntax *s = token_take(p, "lambda") ? parse_lambda(p, begin) : parse_or(p);
    if (token_take(p, "if")) {
        syntax *condition = parse_or(p);
        token_expect(p, "else");
        s = syntax_new(p, S_CHOICE, begin, 3, (syntax *[]){condition, s, parse_expression(p)});
    }
    p->depth--;
    return s;
}
