/* vector_assign.c - the four-vector of a record whose fields the analysis gives or assigns.
 *
 * An assignment keeps the other coordinates of its system and the mass, unless an earlier one set something in their
 * place: then it keeps that. So the order does not matter. What was set may differ between events, after an `if`, which
 * is why the KEEPS_ parts are nodes. Of two that contradict each other, such as pt and px, the later counts. */
#include "lang/values/vector.h"

enum { ENERGIES = BIT(ENERGY) | BIT(ET) };

static bool can_be_part(const value *field) { return is_number(field) || field->kind == V_NONE; }
static vector_part spelt_by(const char *name) { return vector_part_named(name, &(int){0}); }

/* The part that records that this coordinate was assigned; MOVED if there is no need to. */
static vector_part keeper_of(vector_part coordinate) {
    static const vector_part keepers[COORDINATE_COUNT] = {[MOMENTUM] = KEEPS_P,    [ETA] = KEEPS_ETA,
                                                          [THETA] = KEEPS_ETA,     [COS_THETA] = KEEPS_ETA,
                                                          [PZ] = KEEPS_PZ,         [RAPIDITY] = KEEPS_RAPIDITY,
                                                          [MASS] = KEEPS_MASS,     [MASS_SQUARED] = KEEPS_MASS,
                                                          [ENERGY] = KEEPS_ENERGY, [ET] = KEEPS_ET};
    return keepers[coordinate] ? keepers[coordinate] : MOVED;
}

/* The surest field or column of each coordinate, if the record comes from origin `o`. Returns the chosen ones. */
static unsigned find_sources(compiler *c, const value *record, const origin *o, value **sources, unsigned *assigned) {
    int ranks[COORDINATE_COUNT] = {0}, rank;
    for (size_t i = 0; i < record->count; i++) {
        vector_part k = vector_part_named(record->names[i], &rank);
        if (k == PART_COUNT || !can_be_part(record->items[i]) || (sources[k] && ranks[k] <= rank)) continue;
        sources[k] = record->items[i], ranks[k] = rank;
    }
    *assigned = o->place ? mask_of(sources, COORDINATE_COUNT) : 0;
    for (int k = 0; o->place && k < COORDINATE_COUNT; k++)
        if (!sources[k] && o->place->coordinates[k])
            sources[k] = place_column(c, o->place, o->index, o->place->coordinates[k]);
    return chosen_coordinates(mask_of(sources, COORDINATE_COUNT));
}

static const char *suspect_field(const value *record, unsigned group, unsigned chosen) {
    bool has_position = group == ENERGETIC && !(chosen & BIT(PX));
    for (size_t i = 0; i < record->count; i++) has_position |= g_ascii_strcasecmp(record->names[i], "x") == 0;
    for (size_t i = 0; !(chosen & group) && i < record->count; i++) {
        value_kind kind = record->items[i]->kind;
        if (kind != V_BOOL && may_stand_for(group, record->names[i], kind == V_FLOAT, has_position))
            return record->names[i];
    }
    return NULL;
}

/* The parts that the record's fields give, if it comes from origin `o`; false if they make no four-vector. */
static bool parts_of_fields(compiler *c, const value *record, const origin *o, node *here, node **given) {
    value *sources[COORDINATE_COUNT] = {0};
    unsigned assigned, chosen = find_sources(c, record, o, sources, &assigned);
    if (!chosen) return false;
    for (vector_part k = 0; k < COORDINATE_COUNT; k++) {
        if (chosen & BIT(k)) give(c, given, k, sources[k]);
        if (chosen & assigned & BIT(k) && k != ET) given[keeper_of(k)] = c->g->yes;
    }
    if (given[KEEPS_ENERGY]) given[KEPT_ENERGY] = given[ENERGY];
    suspects unsure = place_suspects(o->place, chosen);
    if (!unsure.along_beam) unsure.along_beam = suspect_field(record, ALONG_BEAM, chosen);
    if (!unsure.energetic) unsure.energetic = suspect_field(record, ENERGETIC, chosen);
    node *matters = both(c, both(c, here, record->valid), given[KNOWN]);
    coordinates_resolve(c, given, unsure, o->place ? o->place->spelt : NULL, matters);
    return true;
}

void vector_from_fields(compiler *c, value *record) {
    node *merged[PART_COUNT] = {0};
    bool alone = record->origin_count == 1;
    for (const origin *o = record->origins; o < record->origins + record->origin_count; o++) {
        node *given[COORDINATE_COUNT] = {0}, *here = alone ? c->g->yes : op2(c, OP_ILT, integer(c, -1), o->index);
        if (!parts_of_fields(c, record, o, here, given)) return;
        for (vector_part k = 0; k < PART_COUNT; k++) {
            node *part = alone ? given[k] : derive(c, given, k);
            merged[k] = merged[k] ? choose(c, here, part, merged[k]) : part;
        }
    }
    own_parts(c, record, merged);
}

/* The coordinates that the record's columns and fields make its four-vector of. */
static unsigned source_coordinates(compiler *c, const value *record) {
    unsigned chosen = 0;
    for (const origin *o = record->origins; o < record->origins + record->origin_count; o++) {
        value *sources[COORDINATE_COUNT] = {0};
        chosen |= place_coordinates(o->place) | find_sources(c, record, o, sources, &(unsigned){0});
    }
    return chosen;
}

/* A field such as theta or et may be about something else, unless the four-vector is made of it. */
static unsigned linked_coordinates(compiler *c, const value *record) {
    return POLAR | CARTESIAN | BIT(MOMENTUM) | BIT(RAPIDITY) | source_coordinates(c, record);
}

/* An assignment under way. */
typedef struct {
    compiler *c;
    value *old;
    vector_part coordinate; /* that is assigned; an angle counts as ETA, and a squared mass as MASS */
    node *number;
    node *parts[PART_COUNT]; /* of the new vector */
} move;

static node *wanted(const move *m, vector_part k) { return k == m->coordinate ? m->number : part_of(m->c, m->old, k); }

static void update_keepers(move *m) {
    static const unsigned ended_by[PART_COUNT] = {
        [KEEPS_P] = BIT(PT) | BIT(PX) | BIT(PY) | BIT(PZ) | BIT(RAPIDITY),
        [KEEPS_ETA] = BIT(PZ) | BIT(RAPIDITY),
        [KEEPS_PZ] = BIT(ETA) | BIT(RAPIDITY) | BIT(MOMENTUM),
        [KEEPS_RAPIDITY] = BIT(ETA) | BIT(PZ) | BIT(MOMENTUM),
        [KEEPS_ENERGY] = BIT(ET),
        [KEEPS_ET] = BIT(ENERGY),
    };
    compiler *c = m->c;
    for (vector_part k = KEEPS_P; k <= KEEPS_ET; k++)
        m->parts[k] = ended_by[k] & BIT(m->coordinate) ? c->g->no : part_of(c, m->old, k);
    m->parts[MOVED] = m->parts[keeper_of(m->coordinate)] = c->g->yes;
    if (m->coordinate == ENERGY || m->coordinate == ET)
        m->parts[KEPT_ENERGY] = m->number;
    else if (either(c, m->parts[KEEPS_ENERGY], m->parts[KEEPS_ET]) != c->g->no)
        m->parts[KEPT_ENERGY] = part_of(c, m->old, KEPT_ENERGY);
}

/* The pz that was assigned, by itself or as a rapidity. The transverse parts are there already. */
static node *kept_pz(move *m) {
    compiler *c = m->c;
    node *pz = wanted(m, PZ);
    if (m->parts[KEEPS_RAPIDITY] == c->g->no) return pz;
    node *rapidity = wanted(m, RAPIDITY), *trial[PART_COUNT];
    memcpy(trial, m->parts, sizeof trial);
    trial[MASS] = wanted(m, MASS);
    node *by_mass = pz_of_rapidity(c, trial, rapidity);
    trial[ENERGY] = derive(c, m->parts, KEPT_ENERGY);
    node *by_energy = pz_of_rapidity(c, trial, rapidity);
    return choose(c, m->parts[KEEPS_RAPIDITY], choose(c, m->parts[KEEPS_ENERGY], by_energy, by_mass), pz);
}

static void move_momentum(move *m, bool polar) {
    compiler *c = m->c;
    node **parts = m->parts, *eta = wanted(m, ETA), *trial[PART_COUNT];
    if (polar) {
        parts[PT] = wanted(m, PT), parts[PHI] = wanted(m, PHI);
        if (parts[KEEPS_P] != c->g->no && (m->coordinate == MOMENTUM || m->coordinate == ETA))
            parts[PT] =
                choose(c, parts[KEEPS_P], op2(c, OP_FDIV, wanted(m, MOMENTUM), op1(c, OP_COSH, eta)), parts[PT]);
    } else {
        parts[PX] = wanted(m, PX), parts[PY] = wanted(m, PY);
    }
    node *pz = kept_pz(m);
    memcpy(trial, parts, sizeof trial);
    if (polar) {
        trial[PZ] = pz;
        parts[ETA] = choose(c, either(c, parts[KEEPS_PZ], parts[KEEPS_RAPIDITY]), derive(c, trial, ETA), eta);
    } else {
        trial[ETA] = eta;
        parts[PZ] = choose(c, parts[KEEPS_ETA], derive(c, trial, PZ), pz);
    }
}

static void move_energy(move *m) {
    compiler *c = m->c;
    node **parts = m->parts, *keeps = either(c, parts[KEEPS_ENERGY], parts[KEEPS_ET]), *mass = wanted(m, MASS);
    parts[MASS] = mass;
    if (keeps == c->g->no) return;
    node *of_mass = derive(c, parts, ENERGY);
    node *e = choose(c, parts[KEEPS_ET], energy_of_et(c, parts, parts[KEPT_ENERGY]), parts[KEPT_ENERGY]);
    parts[MASS] = NULL, parts[ENERGY] = e;
    parts[MASS] = choose(c, both(c, keeps, negation(c, parts[KEEPS_MASS])), derive(c, parts, MASS), mass);
    /* Neither of the two may be dropped in silence. The margin is for files that round them. */
    node *margin = op2(c, OP_FMUL, real(c, 1e-3), op1(c, OP_FABS, e));
    node *differ = op2(c, OP_FLT, margin, op1(c, OP_FABS, op2(c, OP_FSUB, op1(c, OP_FABS, e), of_mass)));
    node *matters = both(c, both(c, keeps, parts[KEEPS_MASS]), both(c, m->old->valid, parts[KNOWN]));
    parts[ENERGY] = check(c, choose(c, keeps, e, of_mass), both(c, matters, differ),
                          "the energy and the mass that were assigned to a four-vector disagree with its momentum; "
                          "assign only one of them, or use p4(...)");
}

/* The coordinates that an assignment may change. */
static unsigned outdated_by(const move *m) {
    compiler *c = m->c;
    node *const *parts = m->parts;
    unsigned transverse = BIT(PT) | BIT(PX) | BIT(PY), others = BIT(MOMENTUM) | BIT(RAPIDITY) | ENERGIES;
    if (either(c, parts[KEEPS_ENERGY], parts[KEEPS_ET]) != c->g->no) others |= BIT(MASS) | BIT(MASS_SQUARED);
    unsigned along = parts[KEEPS_PZ] == c->g->yes ? 0 : BIT(PZ);
    if (either(c, parts[KEEPS_PZ], parts[KEEPS_RAPIDITY]) != c->g->no) along |= ANGLES;
    switch (m->coordinate) {
    case PT: return transverse | others | along;
    case PHI: return BIT(PX) | BIT(PY);
    case PX:
    case PY: return BIT(PT) | BIT(PHI) | others | ALONG_BEAM;
    case MOMENTUM: return transverse | others | BIT(PZ);
    case ETA: return ALONG_BEAM | others | transverse;
    case PZ:
    case RAPIDITY: return ALONG_BEAM | others;
    default: return ENERGETIC | BIT(RAPIDITY) | (parts[KEEPS_RAPIDITY] == c->g->no ? 0 : ALONG_BEAM | BIT(MOMENTUM));
    }
}

static unsigned stored_coordinates(const value *record) {
    unsigned stored = 0;
    for (const origin *o = record->origins; o < record->origins + record->origin_count; o++)
        if (o->place) stored |= mask_of(o->place->coordinates, COORDINATE_COUNT);
    return stored;
}

/* The names of the assigned fields that spell one of `coordinates`, and of the columns that spell one of `columns`. */
static pile names_of(compiler *c, value *record, unsigned coordinates, unsigned columns) {
    pile names = {0};
    for (size_t i = 0; i < record->count; i++)
        if (BIT(spelt_by(record->names[i])) & coordinates && can_be_part(record->items[i]))
            pile_add(&c->arena, &names, record->names[i]);
    const place *p = record->origins->place;
    for (vector_part k = 0; p && k < COORDINATE_COUNT; k++) {
        const char *name = BIT(k) & columns && p->coordinates[k] ? place_member_name(p, p->coordinates[k]) : NULL;
        if (name && field_find(c, record, name)) pile_add(&c->arena, &names, name);
    }
    return names;
}

static value *coordinate_of(compiler *c, value *record, const char *name) {
    return value_scalar(c, V_FLOAT, part_of(c, record, spelt_by(name)), part_of(c, record, KNOWN));
}

static part_use *use_of(compiler *c, const origin *o, vector_part k) {
    if (!o->place) return BIT(k) & ENERGIES ? &c->columns->made_energy : NULL;
    return o->place->coordinates[k] ? &c->columns->uses[o->place->coordinates[k]->column] : NULL;
}

/* A stored part that the text assigns must not have followed another before, or `j.pt *= 1.1` and then `j.E *= 1.1`
 * would scale E twice. If it has, the text is compiled anew. */
static void note_assignment(compiler *c, const value *record, vector_part coordinate) {
    for (const origin *o = record->origins; o < record->origins + record->origin_count; o++) {
        part_use *use = use_of(c, o, coordinate);
        if (!use || use->assigned || c->columns->restoring) continue;
        use->assigned = true;
        if (!use->followed) continue;
        c->again = true;
        longjmp(c->escape, 1);
    }
}

/* Of these coordinates, the stored ones that wait for their own assignment. The others are noted as following. */
static unsigned waiting_of(compiler *c, const value *record, unsigned coordinates) {
    unsigned waiting = 0;
    for (const origin *o = record->origins; o < record->origins + record->origin_count; o++) {
        for (vector_part k = 0; k < COORDINATE_COUNT; k++) {
            part_use *use = coordinates & BIT(k) ? use_of(c, o, k) : NULL;
            if (use) use->followed = true;
            if (use && use->assigned) waiting |= BIT(k);
        }
    }
    return waiting;
}

/* Has the other fields that spell a coordinate follow the vector. */
static void update_fields(const move *m, value *record, vector_part coordinate, value *assigned) {
    compiler *c = m->c;
    note_assignment(c, record, coordinate);
    unsigned outdated = outdated_by(m) & linked_coordinates(c, record) & ~BIT(coordinate), may_wait = 0;
    /* After MET.px, which is not stored, `MET.pt *= 1.1` is a second correction. After K.PX it is the same one. */
    if (stored_coordinates(record) & BIT(coordinate))
        may_wait = outdated;
    else if (m->parts[KEEPS_MASS] == c->g->no)
        may_wait = outdated & ENERGIES;
    unsigned waiting = waiting_of(c, record, may_wait);
    unsigned fields = m->parts[KEEPS_MASS] == c->g->no ? outdated & ~(waiting & ENERGIES) : outdated;
    pile names = names_of(c, record, fields | BIT(coordinate), (outdated & ~waiting) | BIT(coordinate));
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        value *field = spelt_by(name) == coordinate ? assigned : coordinate_of(c, record, name);
        value *before = field_find(c, record, name);
        if (field == assigned || !is_number(before) || as_float(c, before) != field->data)
            record_set_field(c, record, name, field);
    }
}

void vector_follow(compiler *c, value *record, value *old, const char *name, value *field) {
    vector_part coordinate = spelt_by(name);
    if (coordinate == PART_COUNT || !can_be_part(field)) return;
    if (!is_vector(old)) {
        vector_from_fields(c, record);
        return;
    }
    if (!(linked_coordinates(c, record) & BIT(coordinate))) return;
    unsigned sources = source_coordinates(c, old);
    /* The mass is not to be worked out from an energy and a momentum that lacks its pz. */
    if (BIT(coordinate) & ALONG_BEAM && !(sources & ALONG_BEAM) && sources & BIT(ENERGY) && !old->own_parts) {
        vector_from_fields(c, record);
        return;
    }

    node *given[COORDINATE_COUNT] = {[KNOWN] = part_of(c, old, KNOWN)};
    give(c, given, coordinate, field);
    move m = {c, old, coordinate, given[coordinate], {[KNOWN] = given[KNOWN]}};
    if (BIT(coordinate) & ANGLES) m.coordinate = ETA, m.number = eta_of_angle(c, coordinate, m.number);
    if (coordinate == MASS_SQUARED) m.coordinate = MASS, m.number = signed_root(c, m.number);
    if (coordinate == ET && sources && !(sources & (BIT(PT) | BIT(PX) | BIT(MOMENTUM)))) m.coordinate = PT;
    update_keepers(&m);
    bool is_polar = BIT(m.coordinate) & (BIT(PT) | BIT(ETA) | BIT(PHI) | BIT(MOMENTUM));
    move_momentum(&m, BIT(m.coordinate) & ENERGETIC ? !(native_parts(old) & BIT(PX)) : is_polar);
    move_energy(&m);
    own_parts(c, record, m.parts);
    update_fields(&m, record, coordinate, field);
}

value *vector_spelt_out(compiler *c, value *record) {
    if (!record->own_parts) return record;
    value *whole = value_copy(c, record);
    node *moved = part_of(c, record, MOVED);
    unsigned outdated = moved == c->g->no ? 0 : linked_coordinates(c, record);
    pile names = names_of(c, record, outdated, outdated);
    for (size_t i = 0; i < names.count; i++) {
        value *field = field_find(c, record, names.items[i]);
        record_set_field(c, whole, names.items[i],
                         value_select(c, moved, coordinate_of(c, record, names.items[i]), field));
    }
    /* The fields that were assigned to a sum, say, are only some of its parts. */
    unsigned spelt = 0, sources = source_coordinates(c, record);
    for (size_t i = 0; i < record->count; i++) spelt |= BIT(spelt_by(record->names[i])) & ~BIT(PART_COUNT);
    bool partial = !sources || (moved != c->g->no && !record->origins->place);
    for (vector_part k = 0; spelt && partial && k < KNOWN; k++)
        if (!(spelt & BIT(k))) record_set_field(c, whole, coordinate_name(k), vector_get(c, record, k));
    return whole;
}

value *vector_as_stored(compiler *c, value *record) {
    if (!record->own_parts) return record;
    node *parts[PART_COUNT] = {0};
    memcpy(parts, record->parts, (MOVED + 1) * sizeof(node *));
    record = value_copy(c, record);
    own_parts(c, record, parts);
    return record;
}
