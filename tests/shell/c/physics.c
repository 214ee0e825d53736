/* physics.c - a user's own initial conditions, potential, boundary and integrator. */
#include "physics.h"
#include <math.h>

bool two_atoms(double apart, double speed) {
    return md_box(20, 20, 20) && md_add_atom(10 - apart / 2, 10, 10, -speed, 0, 0, 1) &&
           md_add_atom(10 + apart / 2, 10, 10, speed, 0, 0, 2);
}

double twelve_six(double r, double *force) {
    double inverse6 = pow(r, -6);
    *force = 24 * inverse6 * (2 * inverse6 - 1) / r;
    return 4 * inverse6 * (inverse6 - 1);
}

void wall_at_15(md_atoms *atoms, double dt) {
    (void)dt;
    for (size_t i = 0; i < atoms->count; i++)
        if (atoms->x[i] > 15) atoms->x[i] = 30 - atoms->x[i], atoms->vx[i] = -atoms->vx[i];
}

void double_drift(md_atoms *atoms, double dt) {
    for (size_t i = 0; i < atoms->count; i++) atoms->x[i] += 2 * dt * atoms->vx[i];
}
