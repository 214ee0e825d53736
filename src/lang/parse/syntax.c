/* syntax.c - the parser's entry points, and making and quoting nodes. */
#include "lang/parse/parser.h"

const char *operator_spelling(operator_kind op) {
#define SPELLING(NAME, spelling) spelling,
    static const char *const spellings[] = {OPERATORS(SPELLING)};
    return spellings[op];
}

void parser_fail(parser *p, uint32_t begin, uint32_t end, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *message = g_strdup_vprintf(format, args);
    va_end(args);
    site_fail((site){p->file, begin, end}, p->err, BARN_ERROR_ANALYSIS, "%s", message);
    g_free(message);
    longjmp(*p->escape, 1);
}

void parser_descend(parser *p) {
    if (++p->depth > MAX_NESTING) parser_fail(p, p->token.begin, p->token.end, "this nests over %d deep", MAX_NESTING);
}

syntax *syntax_new(parser *p, syntax_kind kind, uint32_t begin, size_t count, syntax *const *kids) {
    syntax *s = barn_arena_new(p->arena, syntax, 1);
    *s = (syntax){.kind = kind, .where = {p->file, begin, MAX(begin, p->last_end)}, .count = count};
    if (count) s->kids = barn_arena_copy(p->arena, kids, count * sizeof(syntax *));
    for (size_t i = 0; i < count; i++)
        if (kids[i]) s->height = MAX(s->height, kids[i]->height + 1);
    if (s->height > MAX_SYNTAX_HEIGHT)
        parser_fail(p, begin, begin, "this has over %d operations in one chain; split it", MAX_SYNTAX_HEIGHT);
    if (p->arena->used > MAX_COMPILE_BYTES) parser_fail(p, begin, begin, "the text is too long");
    return s;
}

syntax *syntax_from_pile(parser *p, syntax_kind kind, uint32_t begin, pile kids) {
    return syntax_new(p, kind, begin, kids.count, (syntax **)kids.items);
}

static syntax *parse_whole_expression(parser *p) {
    syntax *s = parse_expressions(p);
    if (token_is(p, ":"))
        parser_fail(p, p->token.begin, p->token.end,
                    "commas go between expressions, and the horizontal axis comes first: for ROOT's y:x, write `x, y`");
    if (p->token.kind != T_END) token_unexpected(p, "an operator");
    return s;
}

static syntax *parse_with(syntax *(*rule)(parser *), barn_arena *arena, const site_file *file, barn_error *err) {
    jmp_buf escape;
    uint32_t openers[MAX_NESTING], indents[MAX_NESTING];
    parser p = {arena, file, err, &escape, .openers = openers, .indents = indents};
    if (setjmp(escape)) return NULL;
    lexer_start(&p, 0, (uint32_t)strlen(file->text), rule != parse_file);
    return rule(&p);
}

syntax *syntax_parse(barn_arena *arena, const site_file *file, barn_error *err) {
    return parse_with(parse_file, arena, file, err);
}

syntax *syntax_parse_expression(barn_arena *arena, const site_file *file, barn_error *err) {
    return parse_with(parse_whole_expression, arena, file, err);
}

const char *syntax_text(barn_arena *arena, const syntax *s) {
    return barn_arena_text(arena, s->where.file->text + s->where.begin, s->where.end - s->where.begin);
}

/* Copies the text from *copied on, closing and opening a parenthesis at each bit operator of `s`. */
static void split_at_bit_operators(GString *out, const syntax *s, uint32_t *copied) {
    if (!syntax_is_bare_bit_operation(s)) return;
    split_at_bit_operators(out, s->kids[0], copied);
    g_string_append_len(out, s->where.file->text + *copied, s->kids[0]->where.end - *copied);
    g_string_append_printf(out, ") %s (", operator_spelling(s->op));
    *copied = s->kids[1]->where.begin;
    split_at_bit_operators(out, s->kids[1], copied);
}

const char *syntax_precedence_complaint(barn_arena *arena, const syntax *comparison) {
    g_autoptr(GString) out = g_string_new("(");
    uint32_t copied = comparison->kids[0]->where.begin, end = comparison->kids[comparison->count - 1]->where.end;
    for (size_t i = 0; i < comparison->count; i++)
        split_at_bit_operators(out, i ? comparison->kids[i]->kids[0] : comparison->kids[0], &copied);
    g_string_append_len(out, comparison->where.file->text + copied, end - copied);
    return barn_arena_printf(arena, "'&' and '|' bind more tightly than a comparison; write %s)", out->str);
}
