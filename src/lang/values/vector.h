/* vector.h - what the files that deal with four-vectors share. A set of coordinates is a mask, with a bit for each. */
#ifndef BARN_LANG_VALUES_VECTOR_H
#define BARN_LANG_VALUES_VECTOR_H

#include "lang/values/columns.h"

#define BIT(coordinate) (1U << (coordinate))

enum {
    POLAR = BIT(PT) | BIT(ETA) | BIT(PHI) | BIT(MASS),
    CARTESIAN = BIT(PX) | BIT(PY) | BIT(PZ) | BIT(ENERGY),
    ANGLES = BIT(ETA) | BIT(THETA) | BIT(COS_THETA),
    /* Any one of these gives the motion along the beam, and any one of the next the energy. */
    ALONG_BEAM = ANGLES | BIT(PZ) | BIT(RAPIDITY),
    ENERGETIC = BIT(ENERGY) | BIT(MASS) | BIT(MASS_SQUARED) | BIT(ET),
};

static inline unsigned mask_of(const void *pointers, int count) {
    unsigned mask = 0;
    for (int k = 0; pointers && k < count; k++) mask |= ((const void *const *)pointers)[k] ? BIT(k) : 0;
    return mask;
}

/* spellings.c */
/* Such as "pt" or "theta". */
const char *coordinate_name(vector_part coordinate);
/* Of the coordinates that a record has, those that make its four-vector; 0 if they make none. */
unsigned chosen_coordinates(unsigned there);
/* Whether a field that is none of the chosen ones may stand for what they lack of ALONG_BEAM or ENERGETIC. Only a
 * `measured` field, one of floats, is suspected for a word within its name. */
bool may_stand_for(unsigned group, const char *name, bool measured, bool has_position);

/* coordinates.c */
/* Puts parts in the place of the other coordinates in `given`, a chosen set, and a doubt in that of each suspect.
 * `owner` is for messages, and `matters` tells the lanes that have such a record. */
void coordinates_resolve(compiler *c, node **given, suspects unsure, const char *owner, node *matters);
/* The parts that coordinates_resolve leaves. */
unsigned resolved_parts(unsigned chosen, suspects unsure);
/* Any coordinate, from parts. */
node *derive(compiler *c, node *const *parts, vector_part coordinate);
node *pz_of_rapidity(compiler *c, node *const *parts, node *rapidity);
node *energy_of_et(compiler *c, node *const *parts, node *et);
node *eta_of_angle(compiler *c, vector_part angle, node *number);
node *signed_root(compiler *c, node *x);

/* vector.c */
static inline unsigned place_coordinates(const place *p) {
    return p ? chosen_coordinates(mask_of(p->coordinates, COORDINATE_COUNT)) : 0;
}
/* The columns of a place that may be a part which `chosen` lacks. */
suspects place_suspects(const place *p, unsigned chosen);
/* The coordinate that every four-vector has by this name, or PART_COUNT. */
vector_part property_named(const char *name);
/* Sets one of `given`, and with it KNOWN. */
void give(compiler *c, node **given, vector_part coordinate, value *number);
node *part_of(compiler *c, value *vector, vector_part coordinate);
/* The parts that a vector holds exactly, filled up to a whole set. */
unsigned native_parts(value *vector);
void own_parts(compiler *c, value *record, node *const *parts);

/* vector_assign.c */
/* The record, with a four-vector that does not remember which of its parts were assigned. */
value *vector_as_stored(compiler *c, value *record);

#endif
