/* coordinates.c - the formulas between the coordinates of a four-vector.
 *
 * Parts are px and py, or pt and phi; perhaps pz or eta; and perhaps e, mass or both. What a record lacks is 0. */
#include "lang/values/vector.h"

static node *plus(compiler *c, node *a, node *b) { return op2(c, OP_FADD, a, b); }
static node *times(compiler *c, node *a, node *b) { return op2(c, OP_FMUL, a, b); }
static node *over(compiler *c, node *a, node *b) { return op2(c, OP_FDIV, a, b); }
static node *square(compiler *c, node *a) { return times(c, a, a); }
static node *is_zero(compiler *c, node *a) { return op2(c, OP_FEQ, a, real(c, 0)); }

/* A negative mass stands for a negative square, as in ROOT. */
node *signed_root(compiler *c, node *x) { return op2(c, OP_COPYSIGN, op1(c, OP_SQRT, op1(c, OP_FABS, x)), x); }

static node *plus_mass_squared(compiler *c, node *x, node *mass) {
    x = plus(c, x, times(c, mass, op1(c, OP_FABS, mass)));
    return choose(c, op2(c, OP_FLT, x, real(c, 0)), real(c, 0), x);
}

static node *pt_squared(compiler *c, node *const *parts) {
    return parts[PX] ? plus(c, square(c, parts[PX]), square(c, parts[PY])) : square(c, parts[PT]);
}

static node *momentum_squared(compiler *c, node *const *parts) {
    node *transverse = pt_squared(c, parts);
    return plus(c, transverse, square(c, derive(c, parts, PZ)));
}

static node *eta_of_pz(compiler *c, node *pt, node *pz) {
    node *beam = plus(c, pz, op2(c, OP_COPYSIGN, real(c, BEAM_ETA), pz));
    node *eta = choose(c, is_zero(c, pt), beam, op1(c, OP_ASINH, over(c, pz, pt)));
    return choose(c, is_zero(c, pz), real(c, 0), eta);
}

static node *cosine_of(compiler *c, vector_part angle, node *number) {
    return angle == THETA ? op1(c, OP_COS, number) : number;
}

static node *sine_of(compiler *c, vector_part angle, node *number) {
    if (angle == THETA) return op1(c, OP_FABS, op1(c, OP_SIN, number));
    return op1(c, OP_SQRT, op2(c, OP_FSUB, real(c, 1), square(c, number)));
}

node *eta_of_angle(compiler *c, vector_part angle, node *number) {
    return angle == ETA ? number : op1(c, OP_ASINH, over(c, cosine_of(c, angle, number), sine_of(c, angle, number)));
}

node *pz_of_rapidity(compiler *c, node *const *parts, node *rapidity) {
    if (parts[ENERGY]) return times(c, parts[ENERGY], op1(c, OP_TANH, rapidity));
    node *mt_squared = plus_mass_squared(c, pt_squared(c, parts), derive(c, parts, MASS));
    return times(c, op1(c, OP_SQRT, mt_squared), op1(c, OP_SINH, rapidity));
}

node *energy_of_et(compiler *c, node *const *parts, node *et) {
    return times(c, et, op1(c, OP_COSH, derive(c, parts, ETA)));
}

static node *derive_other(compiler *c, node *const *parts, vector_part coordinate) {
    node *pt = derive(c, parts, PT), *pz = derive(c, parts, PZ), *e = derive(c, parts, ENERGY), *mass;
    switch (coordinate) {
    case MOMENTUM: return op1(c, OP_SQRT, plus(c, square(c, pt), square(c, pz)));
    case THETA: return op2(c, OP_ATAN2, pt, pz);
    case COS_THETA: return op1(c, OP_TANH, derive(c, parts, ETA));
    case RAPIDITY: return times(c, real(c, 0.5), op1(c, OP_LOG, over(c, plus(c, e, pz), op2(c, OP_FSUB, e, pz))));
    case ET: return choose(c, is_zero(c, pt), pt, over(c, e, op1(c, OP_COSH, derive(c, parts, ETA))));
    default: mass = derive(c, parts, MASS); return times(c, mass, op1(c, OP_FABS, mass));
    }
}

node *derive(compiler *c, node *const *parts, vector_part coordinate) {
    if (coordinate > PART_COUNT) return derive_other(c, parts, coordinate);
    if (parts[coordinate]) return parts[coordinate];
    node *nothing = real(c, 0), *x;
    switch (coordinate) {
    case PT: return op1(c, OP_SQRT, pt_squared(c, parts));
    case PHI: return op2(c, OP_ATAN2, parts[PY], parts[PX]);
    case ETA: return parts[PZ] ? eta_of_pz(c, derive(c, parts, PT), parts[PZ]) : nothing;
    case MASS:
        if (!parts[ENERGY]) return nothing;
        return signed_root(c, op2(c, OP_FSUB, square(c, parts[ENERGY]), momentum_squared(c, parts)));
    case PX: return times(c, parts[PT], op1(c, OP_COS, parts[PHI]));
    case PY: return times(c, parts[PT], op1(c, OP_SIN, parts[PHI]));
    case PZ:
        if (!parts[ETA]) return nothing;
        x = times(c, derive(c, parts, PT), op1(c, OP_SINH, parts[ETA]));
        return op2(c, OP_OR_BEAM, x, parts[ETA]);
    case ENERGY:
        x = momentum_squared(c, parts);
        return op1(c, OP_SQRT, parts[MASS] ? plus_mass_squared(c, x, parts[MASS]) : x);
    case KEPT_ENERGY: return nothing;
    default: return graph_bool(c->g, coordinate == KNOWN);
    }
}

unsigned resolved_parts(unsigned chosen, suspects unsure) {
    unsigned parts = chosen & (POLAR | CARTESIAN);
    if (chosen & BIT(MOMENTUM)) parts |= BIT(KEEPS_P);
    if (!(chosen & BIT(PX))) parts |= BIT(PT);
    if (unsure.along_beam || chosen & (ALONG_BEAM & ~BIT(ETA))) parts |= BIT(PZ);
    if (unsure.energetic || chosen & BIT(MASS_SQUARED)) parts |= BIT(MASS);
    if (chosen & BIT(ET) && chosen & (BIT(PT) | BIT(PX) | BIT(MOMENTUM))) parts |= BIT(ENERGY);
    return parts;
}

static node *in_radians(compiler *c, node *theta, node *matters) {
    node *in_degrees = both(c, op2(c, OP_FLT, real(c, 3.15), theta), op2(c, OP_FLE, theta, real(c, 180)));
    return check(c, theta, both(c, matters, in_degrees),
                 "a four-vector's theta is more than pi; if it is in degrees, convert it with radians() in p4(...)");
}

static void resolve_momentum(compiler *c, node **given) {
    vector_part angle = given[THETA] ? THETA : COS_THETA;
    node *p = given[MOMENTUM], *number = given[angle];
    if (p) {
        given[KEEPS_P] = c->g->yes;
        given[PT] = number ? times(c, p, sine_of(c, angle, number)) : over(c, p, op1(c, OP_COSH, given[ETA]));
    } else if (!given[PT] && !given[PX]) {
        given[PT] = g_steal_pointer(&given[ET]);
    }
    if (!number) return;
    if (!p) p = over(c, derive(c, given, PT), sine_of(c, angle, number));
    given[PZ] = times(c, p, cosine_of(c, angle, number));
}

static node *doubtful_part(compiler *c, const char *owner, const char *part, const char *other, const char *suspect) {
    return doubt_new(c, LANE_F,
                     scratch_printf(c,
                                    "%s has no %s or %s, and barn cannot tell whether its field '%s' stands for one; "
                                    "assign it, as in `%s.%s = ...` (0 if there is none), or use p4(...)",
                                    owner ? owner : "this record", part, other, suspect, owner ? owner : "r", part));
}

void coordinates_resolve(compiler *c, node **given, suspects unsure, const char *owner, node *matters) {
    if (given[THETA]) given[THETA] = in_radians(c, given[THETA], matters);
    resolve_momentum(c, given);
    if (given[MASS_SQUARED]) given[MASS] = signed_root(c, given[MASS_SQUARED]);
    if (unsure.energetic) given[MASS] = doubtful_part(c, owner, "mass", "e", unsure.energetic);
    if (unsure.along_beam) given[PZ] = doubtful_part(c, owner, "eta", "pz", unsure.along_beam);
    if (given[RAPIDITY]) given[PZ] = pz_of_rapidity(c, given, given[RAPIDITY]);
    if (given[ET]) given[ENERGY] = energy_of_et(c, given, given[ET]);
}
