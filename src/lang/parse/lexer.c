/* lexer.c - cuts a text into Python's tokens, one at a time. */
#include "lang/parse/parser.h"

static char peek(const parser *p, uint32_t ahead) { return p->at + ahead < p->end ? p->file->text[p->at + ahead] : 0; }

static void emit(parser *p, token_kind kind, uint32_t begin) { p->token = (token){kind, begin, p->at}; }

static void skip_comment(parser *p) {
    if (peek(p, 0) != '#') return;
    while (peek(p, 0) && peek(p, 0) != '\n') p->at++;
}

static void skip_blanks(parser *p) {
    for (;; p->at++) {
        skip_comment(p);
        char c = peek(p, 0);
        if (c == '\\' && peek(p, 1) == '\n')
            p->at++;
        else if (c != ' ' && c != '\t' && c != '\f' && !(c == '\n' && (p->brackets || p->one_line)))
            return;
    }
}

/* Moves to the next line that has a token, and returns its indentation. */
static uint32_t next_line(parser *p) {
    for (;; p->at++) {
        uint32_t width = 0;
        for (char c; (c = peek(p, 0)) == ' ' || c == '\t' || c == '\f'; p->at++)
            width = c == '\t' ? (width / 8 + 1) * 8 : width + (c == ' ');
        skip_comment(p);
        if (peek(p, 0) != '\n') return width;
    }
}

/* True if the line opens a block. A text that is indented as a whole is taken as it is meant. */
static bool start_line(parser *p) {
    uint32_t width = next_line(p);
    if (p->indent_count == 0) p->indents[p->indent_count++] = width;
    if (!peek(p, 0)) width = p->indents[0];
    if (width > p->indents[p->indent_count - 1]) {
        if (p->indent_count == MAX_NESTING) parser_fail(p, p->at, p->at, "blocks nest over %d deep", MAX_NESTING);
        p->indents[p->indent_count++] = width;
        return true;
    }
    while (p->indent_count > 1 && width < p->indents[p->indent_count - 1]) p->indent_count--, p->dedents++;
    if (width != p->indents[p->indent_count - 1])
        parser_fail(p, p->at, p->at, "this line is not indented like any block that is open");
    return false;
}

static void lex_string(parser *p, uint32_t begin) {
    char quote = peek(p, 0);
    uint32_t quotes = peek(p, 1) == quote && peek(p, 2) == quote ? 3 : 1;
    p->at += quotes;
    while (peek(p, 0) != quote || (quotes == 3 && (peek(p, 1) != quote || peek(p, 2) != quote))) {
        if (!peek(p, 0) || (quotes == 1 && peek(p, 0) == '\n')) parser_fail(p, begin, begin, "this string never ends");
        p->at += peek(p, 0) == '\\' && peek(p, 1) ? 2 : 1;
    }
    p->at += quotes;
    emit(p, T_STRING, begin);
}

static bool at_word_character(const parser *p) {
    return peek(p, 0) == '_' || (peek(p, 0) && g_unichar_isalnum(g_utf8_get_char(p->file->text + p->at)));
}

/* The name from `begin` may be one of TTree::Draw's, or a namespace of C++. */
static void refuse_root_word(parser *p, uint32_t begin) {
    static const char *const spellings[][2] = {
        {"Sum$", "sum(...)"},
        {"Min$", "min(...)"},
        {"Max$", "max(...)"},
        {"MinIf$", "min(x[condition])"},
        {"MaxIf$", "max(x[condition])"},
        {"Length$", "len(...)"},
        {"Alt$", "`x[i] if len(x) > i else alternative`"},
        {"Entry$", "entry, which counts within a file"},
        {"LocalEntry$", "entry"},
        {"Iteration$", "range(len(...))"},
        {"TMath::", "the function in lower case with no prefix, as in abs(x), sqrt(x), pow(x, y) and pi"},
        {"std::", "the function with no prefix, as in abs(x) and sqrt(x)"},
        {"ROOT::", "barn's own function, such as delta_r(a, b), sum(...) or (a + b).mass"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        size_t size = strlen(spellings[i][0]);
        if (begin + size <= p->end && g_str_has_prefix(p->file->text + begin, spellings[i][0]))
            parser_fail(p, begin, begin + (uint32_t)size, "'%s' is ROOT's spelling; write %s", spellings[i][0],
                        spellings[i][1]);
    }
}

static void lex_word(parser *p, uint32_t begin) {
    const char *text = p->file->text;
    while (at_word_character(p)) p->at = (uint32_t)(g_utf8_next_char(text + p->at) - text);
    if (peek(p, 0) == '$' || peek(p, 0) == ':') refuse_root_word(p, begin);
    bool prefix = p->at - begin <= 2 && strspn(text + begin, "rRfFuUbB") >= p->at - begin;
    if (prefix && (peek(p, 0) == '"' || peek(p, 0) == '\''))
        lex_string(p, begin);
    else
        emit(p, T_NAME, begin);
}

static void lex_number(parser *p, uint32_t begin) {
    bool hexadecimal = peek(p, 0) == '0' && g_ascii_tolower(peek(p, 1)) == 'x';
    for (char c; g_ascii_isalnum(c = peek(p, 0)) || c == '_' || c == '.'; p->at++)
        if (!hexadecimal && g_ascii_tolower(c) == 'e' && (peek(p, 1) == '+' || peek(p, 1) == '-')) p->at++;
    emit(p, T_NUMBER, begin);
}

static void lex_symbol(parser *p, uint32_t begin) {
    static const char *const longer[] = {"**=", "//=", "<<=", ">>=", "...", "**", "//", "<<", ">>",
                                         "<=",  ">=",  "==",  "!=",  "+=",  "-=", "*=", "/=", "%=",
                                         "&=",  "|=",  "^=",  "&&",  "||",  "->", ":="};
    const char *here = p->file->text + begin;
    if (!strchr("+-*/%&|^~<>=!()[]{},:;.@", *here)) {
        gunichar c = g_utf8_get_char(here);
        const char *hint = "";
        if (g_unichar_isspace(c))
            hint = "; type a plain space";
        else if (c >= 0x2018 && c <= 0x201f)
            hint = "; type plain quotes";
        else if (c == '?')
            hint = "; write `a if condition else b`";
        parser_fail(p, begin, begin, "the character U+%04X means nothing here%s", c, hint);
    }
    size_t size = 1;
    for (size_t i = 0; size == 1 && i < G_N_ELEMENTS(longer); i++)
        if (*here == *longer[i] && g_str_has_prefix(here, longer[i]) && begin + strlen(longer[i]) <= p->end)
            size = strlen(longer[i]);
    p->at += size;
    if (strchr("([{", *here)) {
        if (p->brackets == MAX_NESTING) parser_fail(p, begin, begin, "brackets nest over %d deep", MAX_NESTING);
        p->openers[p->brackets++] = begin;
    } else if (strchr(")]}", *here) && p->brackets-- == 0) {
        parser_fail(p, begin, begin, "this '%c' closes nothing", *here);
    }
    emit(p, T_SYMBOL, begin);
}

void lexer_advance(parser *p) {
    token_kind last = p->token.kind;
    if (last >= T_NAME) p->last_end = p->token.end;
    if (last == T_NEWLINE && !p->one_line && start_line(p)) {
        emit(p, T_INDENT, p->at);
        return;
    }
    if (p->dedents > 0) {
        p->dedents--;
        emit(p, T_DEDENT, p->at);
        return;
    }
    skip_blanks(p);
    uint32_t begin = p->at;
    char c = peek(p, 0);
    if (!c && p->brackets) {
        uint32_t opener = p->openers[p->brackets - 1];
        parser_fail(p, opener, opener, "this '%c' is never closed", p->file->text[opener]);
    }
    if (!c)
        emit(p, last >= T_NAME && !p->one_line ? T_NEWLINE : T_END, begin);
    else if (c == '\n')
        p->at++, emit(p, T_NEWLINE, begin);
    else if (c == '"' || c == '\'')
        lex_string(p, begin);
    else if (g_ascii_isdigit(c) || (c == '.' && g_ascii_isdigit(peek(p, 1))))
        lex_number(p, begin);
    else if (at_word_character(p))
        lex_word(p, begin);
    else
        lex_symbol(p, begin);
}

void lexer_start(parser *p, uint32_t begin, uint32_t end, bool one_line) {
    p->at = p->last_end = begin;
    p->end = end;
    p->one_line = one_line;
    p->brackets = p->indent_count = p->dedents = 0;
    p->token = (token){T_NEWLINE, begin, begin};
    lexer_advance(p);
}

bool token_is(const parser *p, const char *spelling) {
    const char *text = p->file->text + p->token.begin;
    size_t size = p->token.end - p->token.begin;
    return *text == *spelling && (p->token.kind == T_NAME || p->token.kind == T_SYMBOL) && strlen(spelling) == size &&
           memcmp(text, spelling, size) == 0;
}

bool token_take(parser *p, const char *spelling) {
    if (!token_is(p, spelling)) return false;
    lexer_advance(p);
    return true;
}

void token_expect(parser *p, const char *spelling) {
    if (!token_take(p, spelling)) token_unexpected(p, barn_arena_printf(p->arena, "'%s'", spelling));
}

/* Python's words that the language leaves out, with what to write instead. */
static const char *refusal(const parser *p) {
    static const char *const refused[][2] = {
        {"class", "use record(x=..., ...) and functions"},
        {"try", "what fails for one event gives None; test it with `is None`"},
        {"except", "what fails for one event gives None; test it with `is None`"},
        {"finally", "leave it out"},
        {"raise", "use `assert condition, \"message\"`"},
        {"global", "pass the value in, and return the new one"},
        {"nonlocal", "pass the value in, and return the new one"},
        {"del", "make a new list with a comprehension or a slice"},
        {"yield", "return a list or a comprehension"},
        {"async", "leave it out"},
        {"await", "leave it out"},
        {":=", "assign the name on a line of its own"},
        {"@", "call the function directly"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        if (token_is(p, refused[i][0])) return refused[i][1];
    return NULL;
}

bool token_is_keyword(const parser *p) {
    static const char *const words[] = {"False", "None",   "True", "and", "as",   "assert", "break",  "continue",
                                        "def",   "elif",   "else", "for", "from", "if",     "import", "in",
                                        "is",    "lambda", "not",  "or",  "pass", "return", "while",  "with"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (token_is(p, words[i])) return true;
    return refusal(p) != NULL;
}

void token_unexpected(parser *p, const char *expected) {
    token t = p->token;
    const char *text = p->file->text + t.begin;
    int size = (int)(t.end - t.begin);
    if (refusal(p)) parser_fail(p, t.begin, t.end, "'%.*s' is not part of the language; %s", size, text, refusal(p));
    if (t.kind == T_INDENT) parser_fail(p, t.begin, t.end, "this line is indented, but no block starts before it");
    if (t.kind < T_NAME) parser_fail(p, p->last_end, p->last_end, "expected %s before the end of the line", expected);
    const char *hint = "";
    if (token_is(p, "="))
        hint = "; '==' compares";
    else if (token_is(p, "//"))
        hint = "; comments start with '#'";
    if (t.kind == T_STRING) parser_fail(p, t.begin, t.end, "expected %s, not a string", expected);
    parser_fail(p, t.begin, t.end, "expected %s, not '%.*s'%s", expected, size, text, hint);
}
