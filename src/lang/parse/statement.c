/* statement.c - Python's statements and blocks. */
#include "lang/parse/parser.h"

static syntax *parse_block(parser *p);

static bool at_end_of_statement(const parser *p) { return p->token.kind < T_NAME || token_is(p, ";"); }

/* module = NAME ("." NAME)* */
static const char *parse_module(parser *p) {
    uint32_t begin = p->token.begin;
    do parse_name(p);
    while (token_take(p, "."));
    return barn_arena_text(p->arena, p->file->text + begin, p->last_end - begin);
}

/* import = "import" module ["as" NAME] ("," ...)* */
static syntax *parse_import(parser *p, uint32_t begin) {
    pile imports = {0};
    do {
        uint32_t at = p->token.begin;
        const char *module = parse_module(p);
        syntax *name = token_take(p, "as") ? parse_name(p) : syntax_new(p, S_NAME, at, 0, NULL);
        if (!name->text && strchr(module, '.')) parser_fail(p, at, p->last_end, "write `from %s import ...`", module);
        if (!name->text) name->text = module;
        syntax *s = syntax_new(p, S_IMPORT, at, 1, &name);
        s->text = module;
        pile_add(p->arena, &imports, s);
    } while (token_take(p, ","));
    return syntax_from_pile(p, S_BLOCK, begin, imports);
}

/* from = "from" ["."] module "import" ("*" | ["("] NAME ["as" NAME] ("," ...)* [")"]) */
static syntax *parse_from(parser *p, uint32_t begin) {
    token_take(p, ".");
    const char *module = parse_module(p);
    token_expect(p, "import");
    pile names = {0};
    bool bracket = token_take(p, "(");
    for (bool more = bracket || !token_take(p, "*"); more; more = token_take(p, ",") && !token_is(p, ")")) {
        syntax *name = parse_name(p);
        pile_add(p->arena, &names, name);
        pile_add(p->arena, &names, token_take(p, "as") ? parse_name(p) : name);
    }
    if (bracket) token_expect(p, ")");
    syntax *s = syntax_from_pile(p, S_FROM, begin, names);
    s->text = module;
    return s;
}

/* assignment = expressions (("+=" | ...) expressions | [":" annotation] ("=" expressions)*) */
static syntax *parse_assignment(parser *p, uint32_t begin) {
    syntax *last = parse_expressions(p);
    for (operator_kind op = O_ADD; op <= O_SHIFT_RIGHT; op++) {
        char spelling[4];
        g_stpcpy(g_stpcpy(spelling, operator_spelling(op)), "=");
        if (!token_take(p, spelling)) continue;
        check_target(p, last);
        syntax *s = syntax_new(p, S_UPDATE, begin, 2, (syntax *[]){last, parse_expressions(p)});
        s->op = op;
        return s;
    }
    if (last->kind == S_NAME && strcmp(last->text, "match") == 0 && p->token.kind == T_NAME)
        parser_fail(p, begin, last->where.end, "'match' is not part of the language; use if and elif");
    if (last->kind == S_NAME && token_take(p, ":")) {
        parse_expression(p);
        if (!token_is(p, "=")) return syntax_new(p, S_BLOCK, begin, 0, NULL);
    }
    pile kids = {0};
    pile_add(p->arena, &kids, NULL);
    for (; token_take(p, "="); last = parse_expressions(p)) {
        check_target(p, last);
        pile_add(p->arena, &kids, last);
    }
    kids.items[0] = last;
    return kids.count == 1 ? last : syntax_from_pile(p, S_ASSIGN, begin, kids);
}

static syntax *parse_simple(parser *p) {
    token t = p->token;
    if (token_take(p, "pass")) return syntax_new(p, S_BLOCK, t.begin, 0, NULL);
    if (token_take(p, "import")) return parse_import(p, t.begin);
    if (token_take(p, "from")) return parse_from(p, t.begin);
    if (token_take(p, "return")) {
        if (!p->functions) parser_fail(p, t.begin, t.end, "'return' is outside a function; cut() ends an event");
        return syntax_new(p, S_RETURN, t.begin, 1, (syntax *[]){at_end_of_statement(p) ? NULL : parse_expressions(p)});
    }
    if (token_take(p, "assert")) {
        syntax *condition = parse_expression(p), *message = token_take(p, ",") ? parse_expression(p) : NULL;
        return syntax_new(p, S_ASSERT, t.begin, 2, (syntax *[]){condition, message});
    }
    bool breaks = token_take(p, "break");
    if (!breaks && !token_take(p, "continue")) return parse_assignment(p, t.begin);
    if (!p->loops) parser_fail(p, t.begin, t.end, "this is outside a loop; cut() ends an event");
    return syntax_new(p, breaks ? S_BREAK : S_CONTINUE, t.begin, 0, NULL);
}

/* line = simple (";" simple)* [";"] NEWLINE */
static void parse_line(parser *p, pile *statements) {
    do pile_add(p->arena, statements, parse_simple(p));
    while (token_take(p, ";") && p->token.kind != T_NEWLINE);
    if (p->token.kind != T_NEWLINE) token_unexpected(p, "an operator or the end of the line");
    lexer_advance(p);
}

/* if = ("if" | "elif") expression block [if | "else" block] */
static syntax *parse_if(parser *p, uint32_t begin) {
    parser_descend(p);
    syntax *condition = parse_expression(p), *block = parse_block(p);
    uint32_t next = p->token.begin;
    syntax *otherwise = NULL;
    if (token_take(p, "elif"))
        otherwise = parse_if(p, next);
    else if (token_take(p, "else"))
        otherwise = parse_block(p);
    p->depth--;
    return syntax_new(p, S_IF, begin, 3, (syntax *[]){condition, block, otherwise});
}

/* loop = ("for" targets "in" expressions | "while" expression) block ["else" block] */
static syntax *parse_loop(parser *p, syntax_kind kind, uint32_t begin) {
    syntax *target = kind == S_FOR ? parse_targets(p) : NULL;
    if (target) token_expect(p, "in");
    syntax *head = target ? parse_expressions(p) : parse_expression(p);
    p->loops++;
    syntax *block = parse_block(p);
    p->loops--;
    syntax *otherwise = token_take(p, "else") ? parse_block(p) : NULL;
    return syntax_new(p, kind, begin, target ? 4 : 3, (syntax *[]){head, block, otherwise, target});
}

/* with = "with" "region" "(" arguments ")" block */
static syntax *parse_with(parser *p, uint32_t begin) {
    syntax *call = parse_expression(p);
    if (call->kind != S_CALL || call->kids[0]->kind != S_NAME || strcmp(call->kids[0]->text, "region") != 0)
        parser_fail(p, begin, call->where.end,
                    "'with' takes only region(name); files are read by correction(), lookup() and lumi_mask()");
    return syntax_new(p, S_WITH, begin, 2, (syntax *[]){call, parse_block(p)});
}

/* def = "def" NAME "(" parameters ["->" annotation] block */
static syntax *parse_def(parser *p, uint32_t begin) {
    const char *name = parse_name(p)->text;
    pile kids = {0};
    pile_add(p->arena, &kids, NULL);
    token_expect(p, "(");
    parse_parameters(p, ")", &kids);
    if (token_take(p, "->")) parse_expression(p);
    int loops = p->loops;
    p->loops = 0, p->functions++;
    kids.items[0] = parse_block(p);
    p->loops = loops, p->functions--;
    syntax *s = syntax_from_pile(p, S_DEF, begin, kids);
    s->text = name;
    return s;
}

static syntax *parse_statements(parser *p, token_kind closer) {
    uint32_t first = p->token.begin;
    pile statements = {0};
    while (p->token.kind != closer) {
        uint32_t begin = p->token.begin;
        syntax *compound = NULL;
        if (token_take(p, "if"))
            compound = parse_if(p, begin);
        else if (token_take(p, "for"))
            compound = parse_loop(p, S_FOR, begin);
        else if (token_take(p, "while"))
            compound = parse_loop(p, S_WHILE, begin);
        else if (token_take(p, "with"))
            compound = parse_with(p, begin);
        else if (token_take(p, "def"))
            compound = parse_def(p, begin);
        if (compound)
            pile_add(p->arena, &statements, compound);
        else
            parse_line(p, &statements);
    }
    return syntax_from_pile(p, S_BLOCK, first, statements);
}

/* block = ":" (line | NEWLINE INDENT statement+ DEDENT) */
static syntax *parse_block(parser *p) {
    token_expect(p, ":");
    if (p->token.kind != T_NEWLINE) {
        uint32_t begin = p->token.begin;
        pile statements = {0};
        parse_line(p, &statements);
        return syntax_from_pile(p, S_BLOCK, begin, statements);
    }
    lexer_advance(p);
    if (p->token.kind != T_INDENT) parser_fail(p, p->token.begin, p->token.end, "expected an indented block");
    lexer_advance(p);
    syntax *block = parse_statements(p, T_DEDENT);
    lexer_advance(p);
    return block;
}

syntax *parse_file(parser *p) { return parse_statements(p, T_END); }
