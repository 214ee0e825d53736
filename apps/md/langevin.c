/* langevin.c - random numbers that belong to an atom and not to a rank, and the thermostat that uses them. */
#include "internal.h"

/* Number `index` of the SplitMix64 sequence. */
static uint64_t scramble(uint64_t index) {
    uint64_t z = index * 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

/* In (0, 1]. */
static double uniform(uint64_t index) { return (double)((scramble(index) >> 11) + 1) / 0x1p53; }

double md_gaussian(uint64_t key, uint64_t index) {
    return sqrt(-2 * log(uniform(key + 2 * index))) * cos(6.283185307179586 * uniform(key + 2 * index + 1));
}

md_ok md_langevin(double temperature, double damping, int seed) {
    md_conditions wanted = md.conditions;
    wanted.bath_temperature = temperature, wanted.damping = damping, wanted.seed = seed;
    if (!MD_SAME("the thermostat", temperature, damping, seed) || !md_check_conditions(&wanted)) return false;
    md.conditions = wanted;
    return true;
}

/* The exact solution for friction and noise over one step, so any damping is stable. */
void md_apply_bath(void) {
    const md_conditions *bath = &md.conditions;
    if (bath->damping == 0) return;
    const md_atoms *a = &md.atoms;
    double kept = exp(-md_dt / bath->damping), *velocity[3] = {a->vx, a->vy, a->vz};
    double variance = (1 - kept * kept) * md_unit().boltzmann * bath->bath_temperature / md_unit().inertia;
    uint64_t key = scramble(scramble(bath->seed) + md_step);
    for (size_t i = 0; i < a->count; i++) {
        double spread = sqrt(variance / md_mass_of(a->type[i]));
        for (int axis = 0; axis < 3; axis++)
            velocity[axis][i] = kept * velocity[axis][i] + spread * md_gaussian(key, 3 * (uint64_t)a->id[i] + axis);
    }
}
