/* ubjson.c - see ubjson.h. Each value starts with a letter for its type, and numbers are big-endian.
 *
 *   array    [ values ]   or   [ # count values   or   [ $ type # count values-without-their-letters
 *   object   the same between { and }, with a key before each value: a length and its bytes */
#include "functions/predictor/ubjson.h"
#include "base/cursor.h"

enum { MAX_DEPTH = 32 };

typedef struct document_value item;

bool barn_is_ubjson(const barn_buffer *bytes) {
    const char *text = bytes->data;
    return bytes->size > 1 && text[0] == '{' && text[1] && strchr("iUIlL#", text[1]);
}

static uint64_t read_be64(barn_cursor *c) {
    uint64_t high = barn_cursor_be32(c);
    return high << 32 | barn_cursor_be32(c);
}

static bool read_integer(barn_cursor *c, uint8_t type, int64_t *out) {
    switch (type) {
    case 'i': *out = (int64_t)(int8_t)barn_cursor_u8(c); return true;
    case 'U': *out = barn_cursor_u8(c); return true;
    case 'I': *out = (int16_t)barn_cursor_be16(c); return true;
    case 'l': *out = (int32_t)barn_cursor_be32(c); return true;
    case 'L': *out = (int64_t)read_be64(c); return true;
    default: return false;
    }
}

/* Whatever is counted takes a byte at least. */
static bool read_count(barn_cursor *c, uint32_t *count) {
    int64_t wide;
    if (!read_integer(c, barn_cursor_u8(c), &wide) || (uint64_t)wide > barn_cursor_left(c)) return false;
    *count = (uint32_t)wide;
    return true;
}

static bool read_text(barn_cursor *c, item *out) {
    out->type = DOCUMENT_STRING;
    if (!read_count(c, &out->size)) return false;
    out->text = (const char *)barn_cursor_bytes(c, out->size);
    return true;
}

static bool skip_if(barn_cursor *c, uint8_t letter) {
    return barn_cursor_left(c) > 0 && *barn_cursor_rest(c) == letter && barn_cursor_u8(c);
}

static bool read_value(barn_cursor *c, uint8_t type, barn_arena *arena, int depth, item *out);

static bool read_container(barn_cursor *c, bool is_object, barn_arena *arena, int depth, item *out) {
    uint8_t type = skip_if(c, '$') ? barn_cursor_u8(c) : 0;
    uint32_t count = UINT32_MAX;
    bool counted = skip_if(c, '#');
    if (depth == MAX_DEPTH || (counted && !read_count(c, &count))) return false;
    if (type && (!counted || !strchr("iUIlLdD", type))) return false;
    g_auto(barn_buffer) items = {0};
    for (uint32_t i = 0; i < count && (counted || !skip_if(c, is_object ? '}' : ']')); i++) {
        item *added = barn_buffer_extend(&items, 1 + is_object, sizeof(item), NULL);
        if (!added || (is_object && !read_text(c, added++))) return false;
        if (!read_value(c, type ? type : barn_cursor_u8(c), arena, depth + 1, added)) return false;
    }
    item *kept = barn_arena_try_alloc(arena, items.size + 1);
    if (kept && items.size) memcpy(kept, items.data, items.size);
    *out = (item){is_object ? DOCUMENT_OBJECT : DOCUMENT_ARRAY, (uint32_t)(items.size / sizeof(item)), .items = kept};
    return kept != NULL;
}

static double read_float(barn_cursor *c, uint8_t type) {
    union {
        uint32_t narrow_bits;
        uint64_t wide_bits;
        float narrow;
        double wide;
    } number;
    if (type == 'd') {
        number.narrow_bits = barn_cursor_be32(c);
        return number.narrow;
    }
    number.wide_bits = read_be64(c);
    return number.wide;
}

static bool read_value(barn_cursor *c, uint8_t type, barn_arena *arena, int depth, item *out) {
    *out = (item){.type = DOCUMENT_INT};
    switch (type) {
    case '{':
    case '[': return read_container(c, type == '{', arena, depth, out);
    case 'Z': out->type = DOCUMENT_NULL; return true;
    case 'T':
    case 'F': *out = (item){DOCUMENT_BOOL, .integer = type == 'T'}; return true;
    case 'd':
    case 'D': *out = (item){DOCUMENT_NUMBER, .number = read_float(c, type)}; return !c->failed;
    case 'S':
        if (!read_text(c, out)) return false;
        out->text = barn_arena_text(arena, out->size ? out->text : "", out->size);
        return true;
    default: return read_integer(c, type, &out->integer) && !c->failed;
    }
}

document *barn_ubjson_parse(const barn_buffer *bytes, barn_arena *arena, barn_error *err) {
    barn_cursor c = barn_cursor_over(bytes->data, bytes->size);
    item *top = barn_arena_new(arena, item, 1);
    if (read_value(&c, barn_cursor_u8(&c), arena, 0, top) && !c.failed && barn_cursor_left(&c) == 0) return top;
    barn_fail(err, BARN_ERROR_FORMAT, "its UBJSON is damaged or cut short, near byte %zu", c.pos);
    return NULL;
}
