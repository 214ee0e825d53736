/* datatype.c - the datatype message: class and version, three bytes of flags, the size, and what the class adds. */
#include "format/hdf5/parse.h"

enum { FIXED, FLOAT, TIME, STRING, BITFIELD, OPAQUE, COMPOUND, REFERENCE, ENUM, VARIABLE, ARRAY, COMPLEX };

typedef struct {
    barn_arena *arena;
    barn_cursor *in;
    unsigned version, flags, depth;
} parser;

static const h5_type *parse_type(barn_arena *arena, barn_cursor *in, unsigned depth);
static const h5_type *parse_inner(const parser *p) { return parse_type(p->arena, p->in, p->depth + 1); }

static void set_number(h5_type *type, barn_type number) {
    type->kind = H5_NUMBER;
    type->number = number;
    type->name = type->size == 2 && number == BARN_F32 ? "float16" : barn_type_name(number);
}

static void parse_integer(const parser *p, h5_type *type, bool is_signed) {
    uint64_t offset = barn_cursor_le(p->in, 2), precision = barn_cursor_le(p->in, 2);
    type->name = "integer of an unusual width";
    type->big_endian = p->flags & 1;
    if (offset == 0 && precision == 8 * type->size && type->size <= 8 && type->size == 1U << h5_log2(type->size))
        set_number(type, (is_signed ? BARN_I8 : BARN_U8) + 2 * h5_log2(type->size));
}

/* PyTables, and so pandas, keeps a bool as a byte of which one bit counts. */
static void parse_bitfield(const parser *p, h5_type *type) {
    barn_cursor ahead = *p->in;
    parse_integer(p, type, false);
    if (type->size == 1 && barn_cursor_le(&ahead, 2) == 0 && barn_cursor_le(&ahead, 2) == 1)
        set_number(type, BARN_BOOL);
}

static void parse_float(const parser *p, h5_type *type) {
    enum { VAX_ORDER = 0x40 };
    barn_cursor_bytes(p->in, 7);
    uint64_t mantissa = barn_cursor_le(p->in, 1), bias = barn_cursor_le(p->in, 4);
    type->name = "float of an unusual format";
    type->big_endian = p->flags & 1;
    if (p->flags & VAX_ORDER) return;
    if (type->size == 8 && mantissa == 52 && bias == 1023) set_number(type, BARN_F64);
    if (type->size == 4 && mantissa == 23 && bias == 127) set_number(type, BARN_F32);
    if (type->size == 2 && mantissa == 10 && bias == 15) set_number(type, BARN_F32);
}

static const char *parse_name(const parser *p) {
    size_t size = p->in->failed ? 0 : strnlen((const char *)barn_cursor_rest(p->in), barn_cursor_left(p->in));
    const uint8_t *name = barn_cursor_bytes(p->in, p->version < 3 ? h5_round_to_8(size + 1) : size + 1);
    return name ? barn_arena_text(p->arena, (const char *)name, size) : NULL;
}

/* Fills in an array whose rank and extents are set. */
static bool finish_array(h5_type *type, const h5_type *base) {
    type->kind = H5_ARRAY;
    type->base = base;
    type->shape.count = 1;
    for (int i = 0; i < type->shape.rank; i++)
        if ((type->shape.count *= type->shape.extent[i]) > H5_MAX_BLOCK) return false;
    if (!base) return false;
    type->name = base->name;
    type->size = type->shape.count * base->size;
    return type->size > 0;
}

static bool parse_array(const parser *p, h5_type *type) {
    type->shape.rank = (int)barn_cursor_le(p->in, 1);
    if (type->shape.rank > H5_MAX_RANK) return false;
    barn_cursor_bytes(p->in, p->version < 3 ? 3 : 0);
    for (int i = 0; i < type->shape.rank; i++) type->shape.extent[i] = barn_cursor_le(p->in, 4);
    barn_cursor_bytes(p->in, p->version < 3 ? 4 * type->shape.rank : 0);
    return finish_array(type, parse_inner(p));
}

/* In version 1, each member has room to be an array of up to four axes. */
static const h5_type *parse_first_version_member(const parser *p) {
    h5_type array = {.shape.rank = (int)barn_cursor_le(p->in, 1)};
    barn_cursor_bytes(p->in, 11);
    for (int i = 0; i < 4; i++) array.shape.extent[i] = barn_cursor_le(p->in, 4);
    const h5_type *base = parse_inner(p);
    if (array.shape.rank == 0) return base;
    return array.shape.rank <= 4 && finish_array(&array, base) ? barn_arena_copy(p->arena, &array, sizeof array) : NULL;
}

static bool parse_compound(const parser *p, h5_type *type) {
    type->kind = H5_COMPOUND;
    type->name = "compound";
    type->member_count = p->flags & 0xffff;
    if (type->member_count > barn_cursor_left(p->in)) return false;
    h5_member *members = barn_arena_new(p->arena, h5_member, type->member_count);
    type->members = members;
    for (h5_member *m = members; m < members + type->member_count; m++) {
        m->name = parse_name(p);
        m->offset = barn_cursor_le(p->in, p->version < 3 ? 4 : h5_log2(type->size) / 8 + 1);
        m->type = p->version == 1 ? parse_first_version_member(p) : parse_inner(p);
        if (!m->type || m->offset + m->type->size > type->size) return false;
    }
    return true;
}

/* An enumeration reads as its numbers, but h5py's FALSE and TRUE as bool. */
static bool parse_enum(const parser *p, h5_type *type) {
    const h5_type *base = parse_inner(p);
    if (!base || base->size != type->size) return false;
    *type = *base;
    unsigned count = p->flags & 0xffff, truths = 0;
    for (unsigned i = 0; i < count; i++) truths += g_strcmp0(parse_name(p), i ? "TRUE" : "FALSE") == 0;
    const uint8_t *values = barn_cursor_bytes(p->in, count * type->size);
    if (values && count == 2 && truths == 2 && type->size == 1 && values[0] == 0) set_number(type, BARN_BOOL);
    return true;
}

static bool parse_class(const parser *p, unsigned class, h5_type *type) {
    enum { SIGNED = 8, TERMINATED = 0, SPACE_PADDED = 2, IS_TEXT = 1 };
    switch (class) {
    case FIXED: parse_integer(p, type, p->flags & SIGNED); return true;
    case BITFIELD: parse_bitfield(p, type); return true;
    case FLOAT: parse_float(p, type); return true;
    case STRING:
        type->kind = H5_TEXT;
        type->name = "string";
        type->space_padded = (p->flags & 15) == SPACE_PADDED;
        type->terminated = (p->flags & 15) == TERMINATED;
        return true;
    case COMPOUND: return parse_compound(p, type);
    case ENUM: return parse_enum(p, type);
    case ARRAY: return parse_array(p, type);
    case VARIABLE:
        type->kind = (p->flags & 15) == IS_TEXT ? H5_HEAP_TEXT : H5_SEQUENCE;
        type->name = type->kind == H5_HEAP_TEXT ? "string" : "sequence";
        return (type->base = parse_inner(p)) != NULL;
    case TIME: type->name = "time"; return barn_cursor_bytes(p->in, 2);
    case OPAQUE: type->name = "opaque"; return barn_cursor_bytes(p->in, p->flags & 255);
    case REFERENCE: type->name = "reference"; return true;
    case COMPLEX: type->name = "complex"; return parse_inner(p);
    default: return false;
    }
}

static const h5_type *parse_type(barn_arena *arena, barn_cursor *in, unsigned depth) {
    unsigned first = barn_cursor_le(in, 1);
    parser p = {arena, in, first >> 4, barn_cursor_le(in, 3), depth};
    h5_type *type = barn_arena_new(arena, h5_type, 1);
    *type = (h5_type){.kind = H5_OTHER, .size = barn_cursor_le(in, 4)};
    bool sound = type->size > 0 && p.version > 0 && depth < H5_MAX_NESTING && parse_class(&p, first & 15, type);
    return sound && !in->failed && type->size <= H5_MAX_BLOCK ? type : NULL;
}

const h5_type *h5_parse_type(barn_arena *arena, barn_cursor *in) { return parse_type(arena, in, 0); }
