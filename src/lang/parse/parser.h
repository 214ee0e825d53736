/* parser.h - what the lexer and the parts of the parser share. An error unwinds to syntax_parse. */
#ifndef BARN_LANG_PARSE_PARSER_H
#define BARN_LANG_PARSE_PARSER_H

#include "lang/parse/syntax.h"
#include <setjmp.h>

typedef enum { T_END, T_NEWLINE, T_INDENT, T_DEDENT, T_NAME, T_NUMBER, T_STRING, T_SYMBOL } token_kind;

typedef struct {
    token_kind kind;
    uint32_t begin, end;
} token;

typedef struct {
    barn_arena *arena;
    const site_file *file;
    barn_error *err;
    jmp_buf *escape;
    /* The lexer's place. */
    uint32_t at, end;
    token token;       /* the next one, not yet taken */
    uint32_t last_end; /* of the one before it */
    bool one_line;     /* line ends mean nothing */
    int brackets, indent_count, dedents;
    uint32_t *openers, *indents; /* MAX_NESTING of each: where brackets open, and the widths of blocks */
    int depth, loops, functions;
} parser;

_Noreturn void parser_fail(parser *p, uint32_t begin, uint32_t end, const char *format, ...) G_GNUC_PRINTF(4, 5);

/* lexer.c */
void lexer_start(parser *p, uint32_t begin, uint32_t end, bool one_line);
void lexer_advance(parser *p);
/* Whether the next token is this symbol or word. */
bool token_is(const parser *p, const char *spelling);
bool token_take(parser *p, const char *spelling);
void token_expect(parser *p, const char *spelling);
bool token_is_keyword(const parser *p);
_Noreturn void token_unexpected(parser *p, const char *expected);

/* syntax.c. A node spans from `begin` to the last token taken. */
syntax *syntax_new(parser *p, syntax_kind kind, uint32_t begin, size_t count, syntax *const *kids);
syntax *syntax_from_pile(parser *p, syntax_kind kind, uint32_t begin, pile kids);
void parser_descend(parser *p);

/* parse_literal.c */
syntax *parse_number(parser *p);
syntax *parse_strings(parser *p);

/* parse_expression.c */
syntax *parse_name(parser *p);
syntax *parse_expression(parser *p);
syntax *parse_expressions(parser *p);
syntax *parse_targets(parser *p);
void parse_parameters(parser *p, const char *closer, pile *out);
void check_target(parser *p, const syntax *target);

/* parse_statement.c */
syntax *parse_file(parser *p);

#endif
