/* literal.c - numbers, strings and f-strings. */
#include "lang/parse/parser.h"

static guint base_of(const char *digits) {
    if (g_str_has_prefix(digits, "0x")) return 16;
    if (g_str_has_prefix(digits, "0o")) return 8;
    if (g_str_has_prefix(digits, "0b")) return 2;
    return 10;
}

syntax *parse_number(parser *p) {
    token t = p->token;
    char *digits = barn_arena_alloc(p->arena, t.end - t.begin + 1), *end = digits;
    for (uint32_t i = t.begin; i < t.end; i++)
        if (p->file->text[i] != '_') *end++ = g_ascii_tolower(p->file->text[i]);
    lexer_advance(p);

    guint base = base_of(digits);
    syntax *s = syntax_new(p, base == 10 && strpbrk(digits, ".e") ? S_FLOAT : S_INT, t.begin, 0, NULL);
    if (s->kind == S_FLOAT) {
        s->number = g_ascii_strtod(digits, &end);
        if (*end) parser_fail(p, t.begin, t.end, "this is not a number");
        return s;
    }
    guint64 integer;
    if (!g_ascii_string_to_unsigned(digits + (base == 10 ? 0 : 2), base, 0, G_MAXUINT64, &integer, NULL))
        parser_fail(p, t.begin, t.end, "this is not a number that fits in 64 bits");
    if (base == 10 && digits[0] == '0' && integer) parser_fail(p, t.begin, t.end, "an integer cannot start with 0");
    s->integer = integer;
    return s;
}

/* The inside of one string token. */
typedef struct {
    parser *p;
    const char *text;
    uint32_t at, end;
    bool raw, formatted;
} string_reader;

static uint32_t hex_digits_after(char escape) {
    switch (escape) {
    case 'x': return 2;
    case 'u': return 4;
    case 'U': return 8;
    default: return 0;
    }
}

/* Reads what follows a backslash. One that Python does not know, as in "\eta", stays. */
static char *read_escape(string_reader *r, char *out) {
    static const char letters[] = "\\'\"abfnrtv", meanings[] = "\\'\"\a\b\f\n\r\t\v";
    char c = r->text[r->at];
    uint32_t begin = r->at - 1, digits = hex_digits_after(c);
    gunichar code = 0;
    if (c == '\n') return r->at++, out;
    if (c && strchr(letters, c)) return r->at++, *out = meanings[strchr(letters, c) - letters], out + 1;
    if (c >= '0' && c <= '7') {
        while (r->at < MIN(begin + 4, r->end) && r->text[r->at] >= '0' && r->text[r->at] <= '7')
            code = code * 8 + (gunichar)(r->text[r->at++] - '0');
    } else if (digits) {
        for (r->at++; digits > 0 && r->at < r->end && g_ascii_isxdigit(r->text[r->at]); digits--)
            code = code * 16 + (gunichar)g_ascii_xdigit_value(r->text[r->at++]);
    } else {
        return *out = '\\', out + 1;
    }
    if (digits || !code || !g_unichar_validate(code))
        parser_fail(r->p, begin, r->at, "this escape gives no character; in an r\"...\" string a backslash is plain");
    return out + g_unichar_to_utf8(code, out);
}

/* Reads up to the next field of an f-string, or to the end. */
static syntax *read_plain(string_reader *r, bool in_specification) {
    const char *text = r->text;
    uint32_t begin = r->at, end = begin;
    for (; end < r->end; end++) {
        if (!r->formatted || (text[end] != '{' && text[end] != '}')) continue;
        if (in_specification || end + 1 == r->end || text[end + 1] != text[end]) break;
        end++;
    }
    syntax *s = syntax_new(r->p, S_STRING, begin, 0, NULL);
    char *out = barn_arena_alloc(r->p->arena, end - begin + 1);
    s->text = out;
    while (r->at < end) {
        char c = text[r->at++];
        if (r->formatted && (c == '{' || c == '}')) r->at++;
        if (c == '\\' && !r->raw)
            out = read_escape(r, out);
        else
            *out++ = c;
    }
    return s;
}

/* Where the expression of a field ends: at a '}', ':', '!' or '=' outside brackets and strings. */
static uint32_t field_end(const string_reader *r) {
    int brackets = 0;
    char quote = 0;
    for (uint32_t i = r->at; i < r->end; i++) {
        char c = r->text[i];
        if (quote)
            quote = (char)(c == quote ? 0 : quote);
        else if (c == '"' || c == '\'')
            quote = c;
        else if (strchr("=!<>", c) && r->text[i + 1] == '=')
            i++;
        else if (!brackets && strchr("}:!=", c))
            return i;
        else
            brackets += (strchr("([{", c) != NULL) - (strchr(")]}", c) != NULL);
    }
    parser_fail(r->p, r->at - 1, r->at, "this '{' is never closed; write '{{' for a brace");
}

static void read_parts(string_reader *r, bool in_specification, pile *parts);

/* field = "{" expressions ["="] ["!" ("r" | "s")] [":" parts] "}" */
static void read_field(string_reader *r, pile *parts) {
    uint32_t begin = r->at++, end = field_end(r), openers[MAX_NESTING];
    parser inner = *r->p;
    inner.openers = openers;
    lexer_start(&inner, r->at, end, true);
    syntax *shown = parse_expressions(&inner), *specification = NULL;
    if (inner.token.kind != T_END) token_unexpected(&inner, "'}'");
    bool echo = r->text[end] == '=';
    r->at = end + echo;
    if (echo) {
        syntax *label = syntax_new(&inner, S_STRING, begin, 0, NULL);
        label->text = barn_arena_text(inner.arena, r->text + begin + 1, end - begin);
        pile_add(inner.arena, parts, label);
    }
    bool quoted = echo && r->text[r->at] == '}';
    if (r->text[r->at] == '!' && (r->text[r->at + 1] == 'r' || r->text[r->at + 1] == 's')) {
        quoted = r->text[r->at + 1] == 'r';
        r->at += 2;
    }
    if (r->text[r->at] == ':') {
        pile inside = {0};
        r->at++;
        read_parts(r, true, &inside);
        specification = syntax_from_pile(&inner, S_JOINED, begin, inside);
    }
    if (r->at >= r->end || r->text[r->at++] != '}') parser_fail(r->p, begin, r->at, "expected '}' to close this field");
    syntax *field = syntax_new(&inner, S_FORMATTED, begin, 2, (syntax *[]){shown, specification});
    field->integer = quoted;
    pile_add(inner.arena, parts, field);
}

static void read_parts(string_reader *r, bool in_specification, pile *parts) {
    parser_descend(r->p);
    for (;;) {
        pile_add(r->p->arena, parts, read_plain(r, in_specification));
        if (r->at >= r->end || r->text[r->at] == '}') break;
        read_field(r, parts);
    }
    if (r->at < r->end && !in_specification) parser_fail(r->p, r->at, r->at, "write '}}' for a brace");
    r->p->depth--;
}

/* strings = STRING+ */
syntax *parse_strings(parser *p) {
    const char *text = p->file->text;
    uint32_t begin = p->token.begin;
    pile parts = {0};
    for (; p->token.kind == T_STRING; lexer_advance(p)) {
        string_reader r = {.p = p, .text = text, .at = p->token.begin};
        for (; g_ascii_isalpha(text[r.at]); r.at++) {
            char letter = g_ascii_tolower(text[r.at]);
            if (letter == 'b') parser_fail(p, p->token.begin, p->token.end, "there are no bytes; use a plain string");
            r.raw |= letter == 'r';
            r.formatted |= letter == 'f';
        }
        uint32_t quotes = p->token.end - r.at >= 6 && text[r.at + 1] == text[r.at] ? 3 : 1;
        r.at += quotes;
        r.end = p->token.end - quotes;
        read_parts(&r, false, &parts);
    }
    syntax *s = parts.count == 1 ? parts.items[0] : syntax_from_pile(p, S_JOINED, begin, parts);
    s->where = (site){p->file, begin, p->last_end};
    return s;
}
