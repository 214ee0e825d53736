/* step.c - the time step, and the measurements that it prints. */
#include "internal.h"
#include <limits.h>
#include <stdio.h>

static double proven_dt; /* the time step that the atoms are known to bear, or 0 */

/* --- Lists and forces --- */

static void copy_to_sites(size_t count, const double *restrict x, const double *restrict y, const double *restrict z) {
    double *restrict sites = md_reserve(&md.sites, count + 1, sizeof(md_vector));
    for (size_t i = 0; i < count; i++, sites += MD_LANES)
        sites[0] = x[i], sites[1] = y[i], sites[2] = z[i], sites[3] = 0;
}

/* The lists hold until an atom has moved half of what compression has left of the skin. A position that is not a
 * number counts as having done so. */
static bool lists_outdated(void) {
    const md_atoms *a = &md.atoms;
    const double *x = md.listed_at.data, *y = x + a->count, *z = y + a->count, *scale = md.listed_scale;
    double skin = md_skin - md_reach() * (1 - fmin(fmin(scale[0], scale[1]), scale[2])), limit = skin * fabs(skin) / 4;
    int64_t staying = 0;
    for (size_t i = 0; i < a->count; i++) {
        double dx = a->x[i] - x[i], dy = a->y[i] - y[i], dz = a->z[i] - z[i];
        staying += dx * dx + dy * dy + dz * dz <= limit;
    }
    return (size_t)staying < a->count;
}

static bool moved_by_hand(void) {
    const md_atoms *a = &md.atoms;
    const md_vector *sites = md.sites.data;
    for (size_t i = 0; i < a->count; i++)
        if (sites[i][0] != a->x[i] || sites[i][1] != a->y[i] || sites[i][2] != a->z[i]) return true;
    return md_types_changed();
}

/* An atom is lost if it is nowhere, or crosses the whole range of the potential in a step of `dt`. */
static bool check_not_lost(double dt) {
    const md_atoms *a = &md.atoms;
    for (size_t i = 0; i < a->count; i++) {
        double speed2 = a->vx[i] * a->vx[i] + a->vy[i] * a->vy[i] + a->vz[i] * a->vz[i];
        if (fabs(a->x[i]) + fabs(a->y[i]) + fabs(a->z[i]) < 1e110 && speed2 * dt * dt < md.pair.cutoff * md.pair.cutoff)
            continue;
        return md_fail("atom %lld is lost at step %ld: it is at (%g, %g, %g) with a speed of %g, and dt is %g; "
                       "shorten dt, look for atoms that overlap, or restart from a checkpoint",
                       (long long)a->id[i], md_step, a->x[i], a->y[i], a->z[i], sqrt(speed2), md_dt);
    }
    return true;
}

static bool rebuild(double dt) {
    const md_atoms *a = &md.atoms;
    md.current = false;
    if (!md_agree(check_not_lost(dt) && md_check_types(&md.pair))) return false;
    md_generation++;
    md_migrate();
    md_sort_atoms();
    double *listed_at = md_reserve(&md.listed_at, a->count, 3 * sizeof *listed_at);
    for (int axis = 0; axis < 3 && a->count; axis++)
        memcpy(listed_at + axis * a->count, md_column(a, axis), a->count * sizeof *listed_at);
    md.listed_skin = md_skin;
    for (int axis = 0; axis < 3; axis++) md.listed_scale[axis] = 1;
    copy_to_sites(a->count, a->x, a->y, a->z);
    md_choose_ghosts();
    md_list_types();
    return md.current = md_agree(md_build_lists());
}

static bool compute_everywhere(int wanted) {
    bool ok = md_compute(wanted);
    return md.current = md.pair.kind == MD_TABLE ? md_agree(ok) : ok; /* only a table can fail */
}

static bool check_settings(void) {
    return MD_SAME("dt, mass, skin and step", md_dt, md_mass, md_skin, md_step) && md_check_box() &&
           md_check_positive("dt", md_dt) && md_check_positive("mass", md_mass) && md_check_positive("skin", md_skin) &&
           md_check_reach(&md.domain, md_reach());
}

bool md_update(void) {
    if (!check_settings()) return false;
    int changed = !md.current || md_skin != md.listed_skin || (md.exposed && moved_by_hand());
    MPI_Allreduce(MPI_IN_PLACE, &changed, 1, MPI_INT, MPI_MAX, md.comm);
    if (changed || md.exposed) proven_dt = 0;
    return !changed || (rebuild(0) && compute_everywhere(MD_FORCES));
}

/* --- Measurements --- */

static void find_energies(void) {
    const md_atoms *a = &md.atoms;
    if (md.current && !md.measured) md_compute(MD_ENERGIES);
    for (size_t i = 0; !md.current && i < a->count; i++) a->pe[i] = NAN;
    double half = md_unit().inertia / 2;
    for (size_t i = 0; i < a->count; i++)
        a->ke[i] = half * md_mass_of(a->type[i]) * (a->vx[i] * a->vx[i] + a->vy[i] * a->vy[i] + a->vz[i] * a->vz[i]);
}

md_atoms *md_particles(void) {
    if (!md.atoms.x) md_make_room(); /* a rank that has never had an atom still has columns */
    find_energies();
    md.exposed = true;
    return &md.atoms;
}

static md_totals add_up(void) {
    enum { ATOMS, KINETIC, POTENTIAL, VIRIAL, SUMS };
    find_energies();
    double sums[SUMS] = {[ATOMS] = md.atoms.count, [VIRIAL] = md.virial};
    for (size_t i = 0; i < md.atoms.count; i++) sums[KINETIC] += md.atoms.ke[i], sums[POTENTIAL] += md.atoms.pe[i];
    MPI_Allreduce(MPI_IN_PLACE, sums, SUMS, MPI_DOUBLE, MPI_SUM, md.comm);
    const double *box = md.domain.box, atoms = fmax(sums[ATOMS], 1);
    return (md_totals){.atoms = (int64_t)sums[ATOMS],
                       .kinetic = sums[KINETIC] / atoms,
                       .potential = sums[POTENTIAL] / atoms,
                       .total = (sums[KINETIC] + sums[POTENTIAL]) / atoms,
                       .temperature = atoms > 1 ? 2 * sums[KINETIC] / (3 * atoms - 3) / md_unit().boltzmann : 0,
                       .pressure =
                           md_unit().pressure * (2 * sums[KINETIC] + sums[VIRIAL]) / (3 * box[0] * box[1] * box[2])};
}

md_ok md_measure(md_totals *totals) {
    if (!md_update()) return false;
    *totals = add_up();
    return true;
}

static void print_energies(void) {
    md_totals t = add_up();
    if (md.rank && !md_print_everywhere) return;
    printf("step %6ld  T %10.6f  P %10.6f  ke %13.10f  pe %13.10f  total %13.10f\n", md_step, t.temperature, t.pressure,
           t.kinetic, t.potential, t.total);
    fflush(stdout);
}

/* --- Motion --- */

/* Half a step's change of the velocities. */
static void kick(md_atoms *atoms, double dt) {
    double per_force[MD_TYPE_SLOTS];
    bool alike = true;
    for (int type = 0; type < MD_TYPE_SLOTS; type++) {
        per_force[type] = dt / 2 / (md_unit().inertia * md_mass_of(type));
        alike &= per_force[type] == per_force[0];
    }
    for (int axis = 0; axis < 3 && atoms->count; axis++) {
        double *restrict v = md_column(atoms, 3 + axis);
        const double *restrict f = md_column(atoms, MD_KEPT_COLUMNS + axis);
        if (alike)
            for (size_t i = 0; i < atoms->count; i++) v[i] += per_force[0] * f[i];
        else
            for (size_t i = 0; i < atoms->count; i++) v[i] += per_force[md_slot(atoms->type[i])] * f[i];
    }
}

static void kick_and_drift(md_atoms *atoms, double dt) {
    kick(atoms, dt);
    for (int axis = 0; axis < 3 && atoms->count; axis++) {
        double *restrict x = md_column(atoms, axis);
        const double *restrict v = md_column(atoms, 3 + axis);
        for (size_t i = 0; i < atoms->count; i++) x[i] += dt * v[i];
    }
}

static bool apply_strain_rate(void) {
    const double *rate = md.conditions.strain_rate;
    if (rate[0] == 0 && rate[1] == 0 && rate[2] == 0) return true;
    return md_stretch((double[]){exp(rate[0] * md_dt), exp(rate[1] * md_dt), exp(rate[2] * md_dt)});
}

md_ok md_integrator(md_hook *before_forces, md_hook *after_forces) {
    if (!before_forces && after_forces) return md_fail("an integrator needs before_forces, which moves the atoms");
    md.before_forces = before_forces;
    md.after_forces = after_forces;
    return true;
}

md_ok md_boundary(md_hook *hook) {
    md.boundary = hook;
    return true;
}

/* Hooks get a copy of the pointers, so that they cannot change the count. */
static void call(md_hook *hook) {
    md_atoms atoms = md.atoms;
    if (hook) hook(&atoms, md_dt);
}

static bool take_step(bool energies, bool *stop) {
    const md_atoms *a = &md.atoms;
    if (!apply_strain_rate()) return false;
    md_generation++;
    md.exposed = false;
    md_claim_prefix();
    call(md.before_forces ? md.before_forces : kick_and_drift);
    md_step++;
    md_time += md_dt;
    call(md.boundary);
    int any[2] = {lists_outdated(), md_stop != 0};
    MPI_Allreduce(MPI_IN_PLACE, any, 2, MPI_INT, MPI_MAX, md.comm);
    *stop = any[1];
    if (!any[0]) {
        copy_to_sites(a->count, a->x, a->y, a->z);
        md_refresh_ghosts();
    } else if (!rebuild(md_dt)) {
        return false;
    }
    if (!compute_everywhere(MD_FORCES | (energies ? MD_ENERGIES : 0))) return false;
    call(md.before_forces ? md.after_forces : kick);
    md_apply_bath();
    return true;
}

md_ok md_timesteps(long n, long energy_every, long output_every, long checkpoint_every) {
    if (!MD_SAME("the arguments of timesteps", n, energy_every, output_every, checkpoint_every)) return false;
    if (n < 0 || md_step > LONG_MAX - n) return md_fail("cannot take %ld steps from step %ld", n, md_step);
    if (energy_every < 0 || output_every < 0 || checkpoint_every < 0)
        return md_fail("an interval must be a number of steps, or 0 for never; it cannot be negative");
    /* A time step that is far too long is refused before it can do harm. */
    if (!md_update() || !md_agree(md_dt == proven_dt || check_not_lost(md_dt))) return false;
    proven_dt = md_dt;
    if (energy_every && md_step == 0) print_energies();
    for (long i = 0; i < n; i++) {
        bool print = energy_every && (md_step + 1) % energy_every == 0, stop;
        if (!take_step(print, &stop)) return false;
        if (print) print_energies();
        if (!md_write_due_files(output_every, checkpoint_every)) return false;
        if (stop) {
            md_stop = 0;
            return md_fail("stopped on request after step %ld", md_step);
        }
    }
    return true;
}
