/* vector.c - four-vectors. A record is given some coordinates, by columns or by the analysis; the rest are derived. */
#include "lang/values/vector.h"

static unsigned held_parts(const value *record) { return mask_of(record->parts, PART_COUNT); }

bool is_vector(const value *v) {
    if (v->kind != V_RECORD || v->own_parts) return v->kind == V_RECORD;
    for (size_t k = 0; k < v->origin_count; k++)
        if (!place_coordinates(v->origins[k].place)) return false;
    return true;
}

void give(compiler *c, node **given, vector_part coordinate, value *number) {
    given[coordinate] = is_number(number) ? as_float(c, number) : real(c, 0);
    given[KNOWN] = both(c, given[KNOWN] ? given[KNOWN] : c->g->yes, number->valid);
}

/* Whether the column is of a four-vector within the place, as MET_T1_mass is beside MET_T1_pt. */
static bool is_of_inner_vector(const place *p, const column_entry *member) {
    const char *last = strrchr(member->key, '.');
    size_t size = (size_t)(last + 1 - member->key);
    for (const column_entry *other = p->first; size > strlen(p->key) + 1 && other < p->end; other++) {
        if (strncmp(other->key, member->key, size) != 0) continue;
        if (BIT(vector_part_named(other->key + size, &(int){0})) & (BIT(PT) | BIT(PX))) return true;
    }
    return false;
}

static const char *suspect_column(const place *p, unsigned group, unsigned chosen) {
    if (!p || chosen & group) return NULL;
    /* Beside pt and phi, as in Delphes, t is a time. */
    bool has_position = group == ENERGETIC && !(chosen & BIT(PX));
    for (const column_entry *member = p->first; member < p->end; member++)
        has_position |= g_ascii_strcasecmp(place_member_name(p, member), "x") == 0;
    for (const column_entry *member = p->first; member < p->end; member++) {
        const char *name = place_member_name(p, member);
        barn_type type = member->field->type;
        if (type != BARN_BOOL && may_stand_for(group, name, type == BARN_F32 || type == BARN_F64, has_position) &&
            !is_of_inner_vector(p, member))
            return name;
    }
    return NULL;
}

suspects place_suspects(const place *p, unsigned chosen) {
    return (suspects){suspect_column(p, ALONG_BEAM, chosen), suspect_column(p, ENERGETIC, chosen)};
}

static void load_columns(compiler *c, const origin *o, node **given) {
    unsigned chosen = place_coordinates(o->place);
    for (vector_part k = 0; k < COORDINATE_COUNT; k++)
        if (chosen & BIT(k)) give(c, given, k, place_column(c, o->place, o->index, o->place->coordinates[k]));
}

static unsigned column_parts(const place *p) { return p ? resolved_parts(place_coordinates(p), p->unsure) : 0; }

static void note_columns(compiler *c, place *p) {
    if (!p || p->noted || !place_coordinates(p)) return;
    p->noted = true;
    const char *line = scratch_printf(c, "%s:", p->spelt);
    for (vector_part k = 0; k < COORDINATE_COUNT; k++)
        if (place_coordinates(p) & BIT(k))
            line = scratch_printf(c, "%s %s=%s", line, coordinate_name(k), p->coordinates[k]->field->name);
    g_ptr_array_add(c->plan->notes, plan_printf(c, "%s", line));
}

node *part_of(compiler *c, value *vector, vector_part coordinate) {
    if (vector->own_parts || held_parts(vector) & BIT(coordinate)) return derive(c, vector->parts, coordinate);
    unsigned mask = column_parts(vector->origins->place);
    bool alike = true;
    for (size_t k = 1; k < vector->origin_count; k++) alike &= column_parts(vector->origins[k].place) == mask;
    /* Origins with the same kinds of parts share one formula. */
    node *merged[PART_COUNT] = {0}, *result = NULL;
    for (const origin *o = vector->origins; o < vector->origins + vector->origin_count; o++) {
        node *given[COORDINATE_COUNT] = {0}, *here = op2(c, OP_ILT, integer(c, -1), o->index);
        load_columns(c, o, given);
        node *matters = given[THETA] ? both(c, both(c, here, vector->valid), given[KNOWN]) : here;
        coordinates_resolve(c, given, o->place->unsure, o->place->spelt, matters);
        if (!alike) {
            node *own = derive(c, given, coordinate);
            result = result ? choose(c, here, own, result) : own;
        }
        for (int k = 0; alike && k < PART_COUNT; k++)
            merged[k] = merged[k] ? choose(c, here, given[k], merged[k]) : given[k];
    }
    return alike ? derive(c, merged, coordinate) : result;
}

static node *usable_where(compiler *c, value *vector) {
    for (size_t k = 0; k < vector->origin_count; k++) note_columns(c, vector->origins[k].place);
    return both(c, vector->valid, part_of(c, vector, KNOWN));
}

value *vector_get(compiler *c, value *vector, vector_part part) {
    return value_scalar(c, V_FLOAT, part_of(c, vector, part), usable_where(c, vector));
}

vector_part property_named(const char *name) {
    if (strcmp(name, "m") == 0) return MASS;
    if (strcmp(name, "energy") == 0) return ENERGY;
    for (vector_part k = 0; k < COORDINATE_COUNT; k++)
        if ((k < KNOWN || k == MOMENTUM || k == RAPIDITY) && strcmp(name, coordinate_name(k)) == 0) return k;
    return PART_COUNT;
}

static const char summed_charge[] = HIDDEN_FIELD "charge";

value *vector_charge(compiler *c, value *vector) {
    value *charge = field_find(c, vector, "charge");
    if (!charge) charge = field_find(c, vector, "Charge");
    return charge && is_number(charge) ? charge : NULL;
}

value *vector_with_charge(compiler *c, value *sum, value *charge) {
    if (!charge || sum->kind != V_RECORD) return sum;
    sum = value_copy(c, sum);
    record_set_field(c, sum, summed_charge, charge);
    return sum;
}

const char *vector_hint(const char *name) {
    if (g_ascii_strcasecmp(name, "mt") == 0 || g_ascii_strcasecmp(name, "mt2") == 0)
        return "; tools differ in what it means: write transverse_mass(a, b) for a pair such as a lepton and MET, or "
               "hypot(v.mass, v.pt) for ROOT's Mt";
    if (g_ascii_strncasecmp(name, "boost", 5) == 0)
        return "; tools differ in its direction: write v.in_rest_frame_of(w)";
    return "";
}

static bool has_field_in_any_case(compiler *c, value *record, const char *name) {
    for (size_t k = 0; k < record->origin_count; k++) {
        pile names = record_field_names(c, record_narrow(c, record, k));
        for (size_t i = 0; i < names.count; i++)
            if (g_ascii_strcasecmp(names.items[i], name) == 0) return true;
    }
    return false;
}

/* The properties that no file's four-vector is made from, or only a rare one's. */
static value *further_property(compiler *c, value *vector, const char *name) {
    if (g_str_equal(name, "theta")) return vector_get(c, vector, THETA);
    if (g_str_equal(name, "et")) return vector_get(c, vector, ET);
    if (g_str_equal(name, "mass2") || g_str_equal(name, "m2")) return vector_get(c, vector, MASS_SQUARED);
    if (g_str_equal(name, "charge")) return field_find(c, vector, summed_charge);
    /* A jet's stored Beta is a measure of pile-up, and no speed. */
    if (!g_str_equal(name, "beta") || has_field_in_any_case(c, vector, name)) return NULL;
    node *p = part_of(c, vector, MOMENTUM), *at_rest = op2(c, OP_FEQ, p, real(c, 0));
    return value_scalar(c, V_FLOAT, choose(c, at_rest, p, op2(c, OP_FDIV, p, part_of(c, vector, ENERGY))),
                        usable_where(c, vector));
}

value *vector_property(compiler *c, value *vector, const char *name) {
    if (!is_vector(vector)) return NULL;
    char *lower = scratch_printf(c, "%s", name);
    for (char *p = lower; *p; p++) *p = g_ascii_tolower(*p);
    vector_part coordinate = property_named(lower);
    if (coordinate == PART_COUNT) return further_property(c, vector, lower);
    /* A stored energy may be waiting to be assigned, and reads the same by any name. */
    const place *p = vector->own_parts && vector->origin_count == 1 ? vector->origins->place : NULL;
    if (coordinate == ENERGY && p && p->coordinates[ENERGY])
        return field_find(c, vector, place_member_name(p, p->coordinates[ENERGY]));
    return vector_get(c, vector, coordinate);
}

/* Has `record` hold these parts of `vector`. */
static void hold_parts(compiler *c, value *record, value *vector, unsigned mask) {
    node **parts = scratch(c, node *, PART_COUNT);
    for (vector_part part = 0; part < PART_COUNT; part++)
        if (mask & BIT(part)) parts[part] = part_of(c, vector, part);
    record->parts = parts;
}

static unsigned known_part(compiler *c, value *vector) {
    return held_parts(vector) & BIT(KNOWN) || part_of(c, vector, KNOWN) != c->g->yes ? BIT(KNOWN) : 0;
}

void own_parts(compiler *c, value *record, node *const *parts) {
    record->parts = scratch(c, node *, PART_COUNT);
    record->own_parts = true;
    for (int k = 0; k < PART_COUNT; k++)
        if (parts[k] != (k == KNOWN ? c->g->yes : c->g->no)) record->parts[k] = parts[k];
}

value *vector_new(compiler *c, node *const parts[PART_COUNT], node *valid) {
    value *vector = record_new(c);
    own_parts(c, vector, parts);
    return value_mask(c, vector, valid);
}

unsigned native_parts(value *vector) {
    unsigned mask = vector->own_parts ? held_parts(vector) : 0;
    for (size_t k = 0; !vector->own_parts && k < vector->origin_count; k++)
        mask |= column_parts(vector->origins[k].place);
    return mask | (mask & BIT(PT) ? POLAR : 0) | (mask & BIT(PX) ? CARTESIAN : 0);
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
    opcode each = OP_FDIV;
    if (op == O_ADD)
        each = OP_FADD;
    else if (op == O_SUBTRACT)
        each = OP_FSUB;
    else if (op == O_MULTIPLY)
        each = OP_FMUL;
    node *parts[PART_COUNT] = {0};
    for (vector_part part = PX; part <= ENERGY; part++)
        parts[part] = op2(c, each, part_of(c, a, part), scales ? as_float(c, b) : part_of(c, b, part));
    value *result = vector_new(c, parts, both(c, usable_where(c, a), scales ? b->valid : usable_where(c, b)));
    value *first = scales ? NULL : vector_charge(c, a), *second = first ? vector_charge(c, b) : NULL;
    return vector_with_charge(c, result, second ? value_binary(c, op, first, second) : NULL);
}
