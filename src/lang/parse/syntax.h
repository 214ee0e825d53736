/* syntax.h - the tree that an analysis text parses to. */
#ifndef BARN_LANG_PARSE_SYNTAX_H
#define BARN_LANG_PARSE_SYNTAX_H

#include "engine/graph/site.h"
#include "lang/bounds.h"
#include "lang/parse/pile.h"

/* Each kind with its kids; one in [brackets] may be NULL. */
typedef enum {
    S_NAME,
    S_INT, /* `integer` is unsigned */
    S_FLOAT,
    S_STRING,
    S_BOOL,
    S_NONE,
    S_JOINED,             /* parts... of an f-string */
    S_FORMATTED,          /* value, [specification]; `integer` is 1 for !r */
    S_TUPLE,              /* items... */
    S_LIST,               /* items... */
    S_SET,                /* items... */
    S_DICT,               /* ([key], value)...: no key stands for ** */
    S_STAR,               /* iterable */
    S_KEYWORD,            /* value, of the argument `text`; no text stands for ** */
    S_UNARY,              /* operand */
    S_BINARY,             /* left, right */
    S_AND,                /* operands...; `integer` is 1 for &&, which gives a bool */
    S_OR,                 /* the same, and || */
    S_COMPARE,            /* first, links... */
    S_LINK,               /* operand */
    S_CHOICE,             /* condition, then, otherwise */
    S_LAMBDA,             /* expression, parameters... */
    S_PARAMETER,          /* [default]; `integer` is a parameter_kind */
    S_CALL,               /* function, arguments... */
    S_ATTRIBUTE,          /* owner */
    S_SUBSCRIPT,          /* owner, index */
    S_SLICE,              /* [start], [stop], [step] */
    S_COMPREHENSION,      /* element, clauses...: each an S_CLAUSE or a condition */
    S_DICT_COMPREHENSION, /* the same, with a pair as its element */
    S_CLAUSE,             /* target, iterable */
    S_BLOCK,              /* statements... */
    S_ASSIGN,             /* value, targets... */
    S_UPDATE,             /* target, value */
    S_IF,                 /* condition, block, [otherwise] */
    S_FOR,                /* iterable, block, [otherwise], target */
    S_WHILE,              /* condition, block, [otherwise] */
    S_WITH,               /* call of region(), block */
    S_DEF,                /* block, parameters... */
    S_RETURN,             /* [value] */
    S_BREAK,
    S_CONTINUE,
    S_ASSERT, /* condition, [message] */
    S_IMPORT, /* the module `text`: name to bind */
    S_FROM,   /* the module `text`: (name, name to bind)...; none stands for * */
} syntax_kind;

/* clang-format off */
#define OPERATORS(X) \
    X(ADD, "+") X(SUBTRACT, "-") X(MULTIPLY, "*") X(DIVIDE, "/") X(FLOOR_DIVIDE, "//") X(MODULO, "%") X(POWER, "**") \
    X(BIT_AND, "&") X(BIT_OR, "|") X(BIT_XOR, "^") X(SHIFT_LEFT, "<<") X(SHIFT_RIGHT, ">>") \
    X(LESS, "<") X(LESS_EQUAL, "<=") X(GREATER, ">") X(GREATER_EQUAL, ">=") X(EQUAL, "==") X(NOT_EQUAL, "!=") \
    X(IN, "in") X(NOT_IN, "not in") X(IS, "is") X(IS_NOT, "is not") \
    X(NEGATE, "-") X(PLUS, "+") X(INVERT, "~") X(NOT, "not")
/* clang-format on */
#define OPERATOR_ENUMERATOR(NAME, spelling) O_##NAME,
typedef enum { OPERATORS(OPERATOR_ENUMERATOR) } operator_kind;
const char *operator_spelling(operator_kind op);

typedef enum { PARAMETER_PLAIN, PARAMETER_REST, PARAMETER_KEYWORD_ONLY, PARAMETER_KEYWORDS } parameter_kind;

/* How a loop over an event's list runs. The compiler starts with the fastest, and moves on as it finds the need. */
typedef enum {
    LOOP_PARALLEL,       /* all items at once */
    LOOP_REDUCING,       /* they still do, and what they carry is worked out by reductions */
    LOOP_ROUNDS,         /* one item of every event at a time; lists that only grow are put together afterwards */
    LOOP_CARRYING_LISTS, /* those lists go from round to round too */
} loop_mode;

typedef struct syntax syntax;
struct syntax {
    syntax_kind kind;
    operator_kind op;
    loop_mode mode;
    bool parenthesised;
    uint16_t height;
    site where;
    const char *text; /* a name, an attribute or a string's content */
    uint64_t integer;
    double number;
    size_t count;
    syntax **kids;
};

/* The file must be UTF-8 with plain line ends. Both return NULL on an error. */
syntax *syntax_parse(barn_arena *arena, const site_file *file, barn_error *err);
/* Parses a text that is one expression; commas make it a tuple. */
syntax *syntax_parse_expression(barn_arena *arena, const site_file *file, barn_error *err);

/* The text as typed. */
const char *syntax_text(barn_arena *arena, const syntax *s);
/* The complaint about a comparison such as `a > 0 & b > 1`, with the parentheses that it needs. */
const char *syntax_precedence_complaint(barn_arena *arena, const syntax *comparison);

static inline bool syntax_is_bare_bit_operation(const syntax *s) {
    return s->kind == S_BINARY && !s->parenthesised && s->op >= O_BIT_AND && s->op <= O_BIT_XOR;
}

#endif
