/* document_parse.c - the parser: see document.h. */
#include "base/bits.h"
#include "base/json.h"
#include "format/csv/dialect.h"
#include "functions/document.h"

enum { MAX_NESTING = 200 };

typedef struct document_value value;

typedef struct {
    const char *first, *at, *end;
    size_t depth, unparsed_depth;
    barn_arena *arena;
    barn_buffer open; /* the items so far of all arrays and objects that have not ended */
    barn_error *err;
} parser;

static bool refuse(const parser *p, const char *why) {
    size_t line = 1;
    for (const char *c = p->first; c < p->at; c++) line += *c == '\n';
    return barn_fail(p->err, BARN_ERROR_FORMAT, "not a JSON object: %s (line %zu)",
                     p->at == p->end ? "it ends early" : why, line);
}

static void *allocate(const parser *p, size_t size) {
    void *memory = barn_arena_try_alloc(p->arena, size);
    if (!memory) barn_fail(p->err, BARN_ERROR_LIMIT, "out of memory for JSON values");
    return memory;
}

/* The next character that is no space; 0 at the end. */
static char peek(parser *p) {
    for (; p->at < p->end; p->at++)
        if (*p->at != ' ' && *p->at != '\n' && *p->at != '\r' && *p->at != '\t') return *p->at;
    return '\0';
}

static bool accept(parser *p, char c) {
    if (peek(p) != c) return false;
    p->at++;
    return true;
}

/* A bit for each of 64 bytes that is `wanted`. */
static uint64_t find_bytes(const char *bytes, char wanted) {
    uint8_t flags[64];
    for (size_t i = 0; i < sizeof flags; i++) flags[i] = bytes[i] == wanted;
    return barn_bits_pack(flags, sizeof flags);
}

/* Passes 64 bytes at once, if they have no escape and the object cannot end in them. */
static bool pass_block(const char *bytes, bool *in_string, size_t *depth) {
    if (find_bytes(bytes, '\\')) return false;
    uint64_t quoted = find_bytes(bytes, '"');
    for (int shift = 1; shift < 64; shift *= 2) quoted ^= quoted << shift;
    if (*in_string) quoted = ~quoted;
    uint64_t opens = find_bytes(bytes, '{') & ~quoted, closes = find_bytes(bytes, '}') & ~quoted;
    /* Only what opens before the first closing brace is sure to be open at each. */
    size_t ended = barn_bits_count(closes);
    if (ended >= *depth + barn_bits_count(opens & ((closes & -closes) - 1))) return false;
    *depth += barn_bits_count(opens) - ended;
    *in_string = quoted >> 63;
    return true;
}

static bool pass_object(parser *p, value *out) {
    const char *start = p->at, *at = start + 1;
    bool in_string = false;
    for (size_t depth = 1; depth > 0;) {
        while (p->end - at >= 64 && pass_block(at, &in_string, &depth)) at += 64;
        if (at == p->end) return p->at = at, refuse(p, NULL);
        for (const char *stop = at + MIN(p->end - at, 64); at < stop && depth > 0; at++) {
            if (*at == '\\' && in_string && at + 1 < p->end)
                at++;
            else if (*at == '"')
                in_string = !in_string;
            else if (!in_string)
                depth = depth + (*at == '{') - (*at == '}');
        }
    }
    *out = (value){DOCUMENT_UNPARSED, (uint32_t)(at - start), .text = start};
    p->at = at;
    return true;
}

static bool keep_text(parser *p, const char *text, size_t size, value *out) {
    char *copy = allocate(p, size + 1);
    *out = (value){DOCUMENT_STRING, (uint32_t)size, .text = copy ? memcpy(copy, text, size) : NULL};
    return copy != NULL;
}

static bool parse_string(parser *p, bool is_key, value *out) {
    const char *start = p->at + 1, *at = start;
    bool escapes = false;
    for (; at < p->end && *at != '"'; at++) {
        if (*at != '\\' || at + 1 == p->end) continue;
        escapes = true;
        at++;
    }
    if (at == p->end) return p->at = at, refuse(p, NULL);
    size_t size = (size_t)(at - start);
    g_autoptr(json_object) plain = escapes ? barn_json_parse(p->at, size + 2, NULL) : NULL;
    if (escapes && !plain) return refuse(p, "a string has a wrong escape");
    p->at = at + 1;
    if (plain) return keep_text(p, json_object_get_string(plain), (size_t)json_object_get_string_len(plain), out);
    *out = (value){DOCUMENT_STRING, (uint32_t)size, .text = start};
    return is_key || keep_text(p, start, size, out);
}

static bool is_word(const char *begin, const char *end, const char *word) {
    return (size_t)(end - begin) == strlen(word) && memcmp(begin, word, strlen(word)) == 0;
}

/* False unless it is a whole number that fits. */
static bool parse_integer(const char *at, const char *end, int64_t *number) {
    int sign = *at == '-' ? -1 : 1;
    at += sign < 0;
    if (at == end) return false;
    for (*number = 0; at < end; at++)
        if (*at < '0' || *at > '9' || __builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, sign * (*at - '0'), number))
            return false;
    return true;
}

static bool parse_word(parser *p, value *out) {
    const char *begin = p->at, *end = begin;
    while (end<p->end && * end> ' ' && *end != ',' && *end != ']' && *end != '}') end++;
    if (begin == end) return refuse(p, "expected a value");
    if (parse_integer(begin, end, &out->integer))
        out->type = DOCUMENT_INT;
    else if (barn_csv_parse_double(begin, end, '.', &out->number))
        out->type = DOCUMENT_NUMBER;
    else if (is_word(begin, end, "true") || is_word(begin, end, "false"))
        out->type = DOCUMENT_BOOL;
    else if (is_word(begin, end, "null"))
        out->type = DOCUMENT_NULL;
    else
        return refuse(p, "expected a value");
    p->at = end;
    return true;
}

static bool parse_value(parser *p, value *out);

static bool add_item(parser *p, value item) {
    if (p->open.capacity - p->open.size < sizeof item) return barn_buffer_append(&p->open, &item, sizeof item, p->err);
    *(value *)(void *)((char *)p->open.data + p->open.size) = item;
    p->open.size += sizeof item;
    return true;
}

static bool parse_key(parser *p) {
    value key = {0};
    if (peek(p) != '"') return refuse(p, "expected a name in double quotes");
    return parse_string(p, true, &key) && add_item(p, key) && (accept(p, ':') || refuse(p, "expected ':'"));
}

/* A comma may follow the last item. */
static bool parse_items(parser *p, document_type type, value *out) {
    char closing = type == DOCUMENT_OBJECT ? '}' : ']';
    size_t before = p->open.size;
    if (++p->depth > MAX_NESTING) return refuse(p, "its nesting is too deep");
    for (p->at++; !accept(p, closing);) {
        value item = {0};
        if ((type == DOCUMENT_OBJECT && !parse_key(p)) || !parse_value(p, &item) || !add_item(p, item)) return false;
        if (!accept(p, ',') && peek(p) != closing) return refuse(p, "expected ','");
    }
    size_t size = p->open.size - before;
    value *items = allocate(p, size);
    if (items && size) memcpy(items, (char *)p->open.data + before, size);
    *out = (value){type, (uint32_t)(size / sizeof *items), .items = items};
    p->open.size = before;
    p->depth--;
    return items != NULL;
}

static bool parse_value(parser *p, value *out) {
    switch (peek(p)) {
    case '{': return p->depth + 1 == p->unparsed_depth ? pass_object(p, out) : parse_items(p, DOCUMENT_OBJECT, out);
    case '[': return parse_items(p, DOCUMENT_ARRAY, out);
    case '"': return parse_string(p, false, out);
    default: return parse_word(p, out);
    }
}

static document *parse_whole(parser *p) {
    value *whole = allocate(p, sizeof *whole);
    bool ok = whole && (peek(p) == '{' || refuse(p, "it does not start with '{'")) && parse_value(p, whole);
    peek(p);
    barn_buffer_clear(&p->open);
    return ok && (p->at == p->end || refuse(p, "more text follows")) ? whole : NULL;
}

document *barn_document_parse(const barn_buffer *text, size_t unparsed_depth, barn_arena *arena, barn_error *err) {
    const char *first = text->data;
    return parse_whole(&(parser){first, first, first + text->size, 0, unparsed_depth, arena, .err = err});
}

document *barn_document_parse_rest(const barn_buffer *text, document *unparsed, barn_arena *arena, barn_error *err) {
    return parse_whole(
        &(parser){text->data, unparsed->text, unparsed->text + unparsed->size, .arena = arena, .err = err});
}
