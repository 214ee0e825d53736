/* species.c - units, and the names and masses of the types. */
#include "internal.h"
#include <ctype.h>
#include <stdio.h>

/* The constants of metal units have the digits that LAMMPS gives them, so that trajectories can be compared. */
md_unit_system md_unit(void) {
    return md.conditions.metal ? (md_unit_system){1.0364269e-4, 8.617343e-5, 1.6021765e6} : (md_unit_system){1, 1, 1};
}

bool md_check_units(bool metal) {
    return metal == md.conditions.metal || !md.velocities_in_units ||
           md_fail("the atoms got their velocities in other units; call thermalize(0) to drop them, and call eam or "
                   "units before thermalize and read_atoms");
}

md_ok md_units(const char *name) {
    bool metal = name && strcmp(name, "metal") == 0, reduced = name && strcmp(name, "reduced") == 0;
    if (!MD_SAME("the units", metal, reduced)) return false;
    if (!metal && !reduced) return md_fail("the units are \"reduced\" or \"metal\"");
    if (reduced && md.pair.kind == MD_EAM) return md_fail("an EAM needs metal units; choose another potential first");
    if (!md_check_units(metal)) return false;
    md.conditions.metal = metal;
    return true;
}

bool md_check_species(const char *name, double mass) {
    size_t length = 0;
    while (length < MD_NAME_SIZE && isalnum((unsigned char)name[length])) length++;
    if (length == MD_NAME_SIZE || name[length])
        return md_fail("a species' name has up to %d letters and digits, unlike '%.8s'", MD_NAME_SIZE - 1, name);
    return mass == 0 || md_check_positive("a mass", mass);
}

md_ok md_species(int type, const char *name, double mass) {
    if (!name || strcmp(name, "X") == 0) name = "";
    if (!MD_SAME("the species", type, mass) || !md_agree(md_check_species(name, mass))) return false;
    if (!md_slot(type)) return md_fail("a species' type must be from 1 to %d, not %d", MD_MAX_TYPE, type);
    md_type *species = &md.conditions.types[type];
    bool fixed = md.pair.kind == MD_EAM && type <= md.pair.eam.types;
    if (!md_agree(!fixed || (strcmp(name, species->name) == 0 && mass > 0) ||
                  md_fail("the EAM makes type %d %s, with a mass; call eam for another element", type, species->name)))
        return false;
    *species = (md_type){.mass = mass};
    snprintf(species->name, sizeof species->name, "%s", name);
    return true;
}

bool md_check_conditions(const md_conditions *c) {
    for (int type = 0; type < MD_TYPE_SLOTS; type++)
        if (!md_check_species(c->types[type].name, c->types[type].mass)) return false;
    if (!isfinite(c->strain_rate[0] + c->strain_rate[1] + c->strain_rate[2]))
        return md_fail("a strain rate must be finite");
    return (c->bath_temperature == 0 || md_check_positive("the temperature", c->bath_temperature)) &&
           (c->damping == 0 || md_check_positive("the damping time", c->damping));
}

bool md_check_type(const md_pair *pair, int64_t id, int64_t type) {
    return pair->kind != MD_EAM || (type >= 1 && type <= pair->eam.types) ||
           md_fail("atom %lld has the type %lld, and the EAM has elements for the types up to %lld; name one for each "
                   "type, as in eam(path, \"Cu Cu\")",
                   (long long)id, (long long)type, (long long)pair->eam.types);
}

bool md_check_types(const md_pair *pair) {
    for (size_t i = 0; pair->kind == MD_EAM && i < md.atoms.count; i++)
        if (!md_check_type(pair, md.atoms.id[i], md.atoms.type[i])) return false;
    return true;
}

static bool types_matter(void) { return md.pair.kind == MD_EAM || md.pair.kind == MD_MIXTURE; }

void md_list_types(void) {
    static md_buffer space;
    if (!types_matter()) return;
    size_t sites = md.atoms.count + md.domain.ghosts;
    double *slots = md_reserve(&space, sites, sizeof *slots);
    for (size_t i = 0; i < md.atoms.count; i++) slots[i] = md_slot(md.atoms.type[i]);
    md_copy_to_ghosts(slots);
    uint8_t *types = md_reserve(&md.site_types, sites + 1, sizeof *types);
    for (size_t i = 0; i < sites; i++) types[i] = (uint8_t)slots[i];
    types[sites] = 1;
}

bool md_types_changed(void) {
    const uint8_t *types = md.site_types.data;
    for (size_t i = 0; types_matter() && i < md.atoms.count; i++)
        if (types[i] != md_slot(md.atoms.type[i])) return true;
    return false;
}
