/* vector.c - four-vectors. A record is given some of the parts, by columns or by the analysis; the rest are derived. */
#include "lang/columns.h"

enum { POLAR = 1 << PT | 1 << ETA | 1 << PHI | 1 << MASS, CARTESIAN = 1 << PX | 1 << PY | 1 << PZ | 1 << ENERGY };

static const char *const part_names[] = {"pt", "eta", "phi", "mass", "px", "py", "pz", "e"};

vector_part vector_part_named(const char *name, int *rank) {
    static const char *const spellings[KNOWN][8] = {
        [PT] = {"pt", "fcoordinates.fpt", "met"},
        [ETA] = {"eta", "fcoordinates.feta"},
        [PHI] = {"phi", "fcoordinates.fphi"},
        [MASS] = {"mass", "m", "fcoordinates.fm"},
        [PX] = {"px", "momentum.x", "mpx", "fp.fx", "fcoordinates.fx", "fx"},
        [PY] = {"py", "momentum.y", "mpy", "fp.fy", "fcoordinates.fy", "fy"},
        [PZ] = {"pz", "momentum.z", "fp.fz", "fcoordinates.fz", "fz"},
        [ENERGY] = {"e", "energy", "fe", "fcoordinates.ft", "fcoordinates.fe"},
    };
    for (vector_part part = 0; part < KNOWN; part++)
        for (*rank = 0; spellings[part][*rank]; ++*rank)
            if (g_ascii_strcasecmp(name, spellings[part][*rank]) == 0) return part;
    return PART_COUNT;
}

static node *plus(compiler *c, node *a, node *b) { return op2(c, OP_FADD, a, b); }
static node *times(compiler *c, node *a, node *b) { return op2(c, OP_FMUL, a, b); }
static node *square(compiler *c, node *a) { return times(c, a, a); }

static node *derive(compiler *c, node *const *given, vector_part part);

static node *momentum_squared(compiler *c, node *const *given) {
    node *transverse = given[PX] ? plus(c, square(c, given[PX]), square(c, given[PY])) : square(c, given[PT]);
    return plus(c, transverse, square(c, derive(c, given, PZ)));
}

/* A negative mass stands for a negative square, as in ROOT. */
static node *derive(compiler *c, node *const *given, vector_part part) {
    if (given[part]) return given[part];
    node *nothing = real(c, 0), *x;
    switch (part) {
    case PT: return op1(c, OP_SQRT, plus(c, square(c, given[PX]), square(c, given[PY])));
    case PHI: return op2(c, OP_ATAN2, given[PY], given[PX]);
    case ETA:
        if (!given[PZ]) return nothing;
        x = op1(c, OP_ASINH, op2(c, OP_FDIV, given[PZ], derive(c, given, PT)));
        return choose(c, op2(c, OP_FEQ, given[PZ], nothing), nothing, x);
    case MASS:
        if (!given[ENERGY]) return nothing;
        x = op2(c, OP_FSUB, square(c, given[ENERGY]), momentum_squared(c, given));
        return op2(c, OP_COPYSIGN, op1(c, OP_SQRT, op1(c, OP_FABS, x)), x);
    case PX: return times(c, given[PT], op1(c, OP_COS, given[PHI]));
    case PY: return times(c, given[PT], op1(c, OP_SIN, given[PHI]));
    case PZ: return given[ETA] ? times(c, given[PT], op1(c, OP_SINH, given[ETA])) : nothing;
    case ENERGY:
        x = momentum_squared(c, given);
        if (!given[MASS]) return op1(c, OP_SQRT, x);
        x = plus(c, x, times(c, given[MASS], op1(c, OP_FABS, given[MASS])));
        return op1(c, OP_SQRT, choose(c, op2(c, OP_FLT, x, nothing), nothing, x));
    default: return c->g->yes;
    }
}

/* Of the parts that are there, those that count: px and py come before pt and phi. 0 if they make no vector. */
static unsigned chosen_parts(unsigned there) {
    unsigned either_way = 1 << MASS | 1 << ENERGY | 1 << KNOWN;
    if (there >> PX & there >> PY & 1) return there & (CARTESIAN | either_way);
    return there >> PT & there >> PHI & 1 ? there & (POLAR | either_way) : 0;
}

static unsigned mask_of(const void *const *parts) {
    unsigned mask = 0;
    for (int k = 0; parts && k < PART_COUNT; k++) mask |= (unsigned)(parts[k] != NULL) << k;
    return mask;
}

static unsigned held_parts(const value *record) { return mask_of((const void *const *)record->parts); }
static unsigned column_parts(const place *p) { return p ? chosen_parts(mask_of((const void *const *)p->parts)) : 0; }

bool is_vector(const value *v) {
    if (v->kind != V_RECORD || v->own_parts) return v->kind == V_RECORD;
    for (size_t k = 0; k < v->origin_count; k++)
        if (!column_parts(v->origins[k].place)) return false;
    return true;
}

static void give(compiler *c, node **given, vector_part part, value *number) {
    given[part] = is_number(number) ? as_float(c, number) : real(c, 0);
    given[KNOWN] = both(c, given[KNOWN] ? given[KNOWN] : c->g->yes, number->valid);
}

static void load_parts(compiler *c, const origin *o, unsigned mask, node **given) {
    for (vector_part part = 0; part < KNOWN; part++)
        if (mask >> part & 1) give(c, given, part, place_column(c, o->place, o->index, o->place->parts[part]));
}

static void note_columns(compiler *c, place *p) {
    if (!p || p->noted) return;
    p->noted = true;
    const char *line = scratch_printf(c, "%s:", p->spelt);
    for (vector_part part = 0; part < KNOWN; part++)
        if (column_parts(p) >> part & 1)
            line = scratch_printf(c, "%s %s=%s", line, part_names[part], p->parts[part]->field->name);
    if (column_parts(p)) g_ptr_array_add(c->plan->notes, plan_printf(c, "%s", line));
}

static node *part_of(compiler *c, value *vector, vector_part part) {
    if (vector->parts && (vector->parts[part] || vector->own_parts)) return derive(c, vector->parts, part);
    unsigned mask = column_parts(vector->origins->place);
    bool alike = true;
    for (size_t k = 1; k < vector->origin_count; k++) alike &= column_parts(vector->origins[k].place) == mask;
    /* Origins with the same kinds of columns share one formula. */
    node *merged[PART_COUNT] = {0}, *result = NULL;
    for (const origin *o = vector->origins; o < vector->origins + vector->origin_count; o++) {
        node *given[PART_COUNT] = {0}, *here = op2(c, OP_ILT, integer(c, -1), o->index);
        load_parts(c, o, column_parts(o->place), given);
        if (!alike) result = result ? choose(c, here, derive(c, given, part), result) : derive(c, given, part);
        for (int k = 0; alike && k < PART_COUNT; k++)
            merged[k] = merged[k] ? choose(c, here, given[k], merged[k]) : given[k];
    }
    return alike ? derive(c, merged, part) : result;
}

static node *usable_where(compiler *c, value *vector) {
    for (size_t k = 0; k < vector->origin_count; k++) note_columns(c, vector->origins[k].place);
    return both(c, vector->valid, part_of(c, vector, KNOWN));
}

value *vector_get(compiler *c, value *vector, vector_part part) {
    return value_scalar(c, V_FLOAT, part_of(c, vector, part), usable_where(c, vector));
}

value *vector_property(compiler *c, value *vector, const char *name) {
    if (!is_vector(vector)) return NULL;
    for (vector_part part = 0; part < KNOWN; part++)
        if (strcmp(name, part_names[part]) == 0) return vector_get(c, vector, part);
    if (strcmp(name, "m") == 0 || strcmp(name, "energy") == 0)
        return vector_get(c, vector, *name == 'm' ? MASS : ENERGY);
    if (strcmp(name, "p") != 0 && strcmp(name, "rapidity") != 0) return NULL;
    node *pz = part_of(c, vector, PZ), *e = part_of(c, vector, ENERGY);
    node *result =
        *name == 'p' ? op1(c, OP_SQRT, plus(c, square(c, part_of(c, vector, PT)), square(c, pz)))
                     : times(c, real(c, 0.5), op1(c, OP_LOG, op2(c, OP_FDIV, plus(c, e, pz), op2(c, OP_FSUB, e, pz))));
    return value_scalar(c, V_FLOAT, result, usable_where(c, vector));
}

/* Has `record` hold these parts of `vector`. */
static void hold_parts(compiler *c, value *record, value *vector, unsigned mask) {
    node **parts = scratch(c, node *, PART_COUNT);
    for (vector_part part = 0; part < PART_COUNT; part++)
        if (mask >> part & 1) parts[part] = part_of(c, vector, part);
    record->parts = parts;
}

static unsigned known_part(compiler *c, value *vector) {
    return (held_parts(vector) >> KNOWN & 1) || part_of(c, vector, KNOWN) != c->g->yes ? 1 << KNOWN : 0;
}

static bool own_parts(compiler *c, value *record, node *const *given) {
    unsigned mask = chosen_parts(mask_of((const void *const *)given));
    if (!mask) return false;
    record->parts = scratch(c, node *, PART_COUNT);
    record->own_parts = true;
    for (int k = 0; k < PART_COUNT; k++)
        if (mask >> k & 1 && given[k] != c->g->yes) record->parts[k] = given[k];
    return true;
}

value *vector_new(compiler *c, node *const parts[PART_COUNT], node *valid) {
    value *vector = record_new(c);
    return own_parts(c, vector, parts) ? value_mask(c, vector, valid) : NULL;
}

/* The parts that a vector holds exactly, filled up to a whole set. */
static unsigned native_parts(value *vector) {
    unsigned mask = vector->own_parts ? held_parts(vector) : 0;
    for (size_t k = 0; !vector->own_parts && k < vector->origin_count; k++)
        mask |= column_parts(vector->origins[k].place);
    return mask | (mask >> PT & 1 ? POLAR : 0) | (mask >> PX & 1 ? CARTESIAN : 0);
}

void vector_from_fields(compiler *c, value *record) {
    node *given[PART_COUNT] = {0};
    place *p = record->origin_count == 1 ? record->origins->place : NULL;
    if (p) load_parts(c, record->origins, mask_of((const void *const *)p->parts), given);
    for (size_t i = 0; i < record->count; i++) {
        vector_part part = vector_part_named(record->names[i], &(int){0});
        if (part != PART_COUNT && (is_number(record->items[i]) || record->items[i]->kind == V_NONE))
            give(c, given, part, record->items[i]);
    }
    own_parts(c, record, given);
}

void vector_follow(compiler *c, value *record, value *old, const char *name, value *field) {
    vector_part part = vector_part_named(name, &(int){0});
    if (part == PART_COUNT || (!is_number(field) && field->kind != V_NONE)) return;
    if (!is_vector(old)) {
        vector_from_fields(c, record);
        return;
    }
    bool polar = part == MASS || part == ENERGY ? !(native_parts(old) >> PX & 1) : part < MASS;
    unsigned kept = (polar ? POLAR : (CARTESIAN & ~(1U << ENERGY)) | 1 << MASS) & ~(part == ENERGY ? 1U << MASS : 0);
    hold_parts(c, record, old, kept | 1 << KNOWN);
    give(c, record->parts, part, field);
    own_parts(c, record, record->parts);
}

void vector_widen(compiler *c, value *record, value *old, value *like) {
    if (!old->parts && !like->parts) return;
    record->parts = NULL;
    record->own_parts = false;
    if (!is_vector(old) || !is_vector(like)) return;
    unsigned mask = held_parts(old) | held_parts(like);
    record->own_parts = old->own_parts || like->own_parts;
    if (record->own_parts) mask |= native_parts(old) | native_parts(like) | known_part(c, old) | known_part(c, like);
    hold_parts(c, record, old, mask);
}

value *list_with_momenta(compiler *c, value *list) {
    if (list->kind != V_LIST || !is_vector(list->item) || (held_parts(list->item) & CARTESIAN) == CARTESIAN)
        return list;
    scope *at = c->g->at;
    list = list_settle(c, list);
    c->g->at = list->inner;
    value *item = value_copy(c, list->item);
    hold_parts(c, item, list->item, held_parts(item) | CARTESIAN | (item->own_parts ? native_parts(item) : 0));
    value *with_momenta = list_finish(c, list->base, item, list->is_array);
    with_momenta->valid = list->valid;
    c->g->at = at;
    return with_momenta;
}

value *vector_arithmetic(compiler *c, operator_kind op, value *a, value *b) {
    if (is_number(a) && (op == O_MULTIPLY || op == O_ADD) && !is_number(b)) return vector_arithmetic(c, op, b, a);
    if (a->kind == V_RECORD && !is_vector(a))
        refuse(c, "this record is no four-vector: it needs px and py, or pt and phi");
    if (!is_vector(a)) return NULL;
    if (op == O_ADD && is_known(b) && is_number(b) && as_float(c, b)->immediate.f == 0) return a; /* as sum() starts */
    bool scales = (op == O_MULTIPLY || op == O_DIVIDE) && is_number(b);
    if (!scales && ((op != O_ADD && op != O_SUBTRACT) || b->kind != V_RECORD)) return NULL;
    if (!scales && !is_vector(b)) return vector_arithmetic(c, op, b, a);
    opcode each = op == O_ADD ? OP_FADD : op == O_SUBTRACT ? OP_FSUB : op == O_MULTIPLY ? OP_FMUL : OP_FDIV;
    node *parts[PART_COUNT] = {0};
    for (vector_part part = PX; part <= ENERGY; part++)
        parts[part] = op2(c, each, part_of(c, a, part), scales ? as_float(c, b) : part_of(c, b, part));
    return vector_new(c, parts, both(c, usable_where(c, a), scales ? b->valid : usable_where(c, b)));
}
