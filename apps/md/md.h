/* md.h - short-range molecular dynamics over MPI.
 *
 * There is one simulation a process. A function is collective over MPI_COMM_WORLD unless it is marked "local": all
 * ranks call it with the same arguments, and it fails on all or none. */
#ifndef MD_H
#define MD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* False after a failure, which md_error describes. */
typedef bool md_ok;
const char *md_error(void);

/* Settings: assign to them between commands. */
extern double md_dt;             /* the time step; 0.005 */
extern double md_mass;           /* of the types that md_species gave none; 1 */
extern double md_skin;           /* neighbour lists reach this far past the cut-off; 0.3 */
extern bool md_print_everywhere; /* all ranks print energies, not rank 0 alone */
/* Set on any rank, by a signal handler or another thread, it ends md_timesteps on all after the step in hand. */
extern volatile int md_stop;

/* The clock, which md_box resets. */
extern long md_step;
extern double md_time;

/* --- Atoms --- */

/* "reduced", the first, in which Boltzmann's constant is 1, or "metal": angstrom, ps, eV, g/mol, kelvin and bar. */
md_ok md_units(const char *name);
/* Gives a type from 1 to 16 the name that files have for it, and a mass. The name "X" and the mass 0 stand for none. */
md_ok md_species(int type, const char *name, double mass);

/* Changes whenever the atoms take a step or may be in other places of their arrays. */
extern long md_generation;

/* This rank's atoms, ordered by cell. Any collective command may reorder or move the arrays. */
typedef struct {
    size_t count;
    double *x, *y, *z, *vx, *vy, *vz;
    int64_t *id;   /* from 1, in the order of creation */
    int64_t *type; /* the species, or a mere label: md_shock gives 1 to the flyer and 2 to the target */
    double *fx, *fy, *fz;
    double *ke, *pe; /* an atom has half the energy of each of its pairs, and its embedding energy */
} md_atoms;

/* Local. Brings `ke` and `pe` up to date. Positions, velocities and types may be changed in place; forces and `pe`
 * follow at the next collective command. `pe` is NaN between md_add_atom and that command. */
md_atoms *md_particles(void);

typedef struct {
    int64_t atoms;
    double kinetic, potential, total; /* per atom */
    double temperature, pressure;     /* the pressure is over the box's volume */
} md_totals;

md_ok md_measure(md_totals *totals);

/* Each rank gives a value for each of its own atoms, and those whose value is not 0 go. The rest keep their ids. */
md_ok md_remove_atoms(const double *chosen, size_t count);

/* --- Initial conditions. Each but md_add_atom and md_thermalize replaces the atoms. --- */

/* An empty, periodic box with a corner at the origin. */
md_ok md_box(double lx, double ly, double lz);
/* Local, but every rank makes the same calls: the rank that owns the place keeps the atom. */
md_ok md_add_atom(double x, double y, double z, double vx, double vy, double vz, int type);
/* A periodic face-centred cubic crystal of nx * ny * nz unit cells, at rest. */
md_ok md_crystal(int nx, int ny, int nz, double density);
/* Gaussian velocities with no net momentum, scaled to the temperature. They do not depend on the number of ranks. */
md_ok md_thermalize(double temperature, int seed);
/* A flyer plate about to hit a target at `speed` along x, which is free. Sizes are in unit cells. */
md_ok md_shock(int flyer, int target, int width, double speed, double density, double temperature);

/* --- Space --- */

/* Each axis is periodic or free. Along a free axis, the outer domains reach to infinity. */
md_ok md_periodic(bool x, bool y, bool z);
/* Deals the box out as px * py * pz equal domains, one a rank. All 0 picks the layout with the least surface. */
md_ok md_layout(int px, int py, int pz);
/* Stretches the box and the atoms' positions by the factors 1 + x, 1 + y and 1 + z. */
md_ok md_strain(double x, double y, double z);
/* Each step stretches them by exp(rate * dt). All 0 ends that. */
md_ok md_strain_rate(double x, double y, double z);

typedef struct {
    double box[3];
    bool periodic[3];
    int layout[3];
    int place[3];           /* of this rank in the layout */
    double low[3], high[3]; /* of this rank's domain */
    int cells[3];           /* in this rank's grid */
    size_t ghosts;          /* copies of atoms that are near the domain */
    size_t pairs;           /* in this rank's neighbour lists, padding included */
    long rebuilds;          /* of those lists */
} md_domain_info;

/* Local. */
md_domain_info md_domain(void);

/* A cell holds the atoms first to first + count - 1: those inside it when the lists were last built. */
typedef struct {
    size_t first, count;
    double low[3], high[3];
} md_cell_info;

/* Local. */
md_ok md_find_cell(int i, int j, int k, md_cell_info *cell);

/* --- Forces. The first potential is md_lennard_jones(1, 1, 2.5). --- */

md_ok md_lennard_jones(double epsilon, double sigma, double cutoff);
/* The same, less its value at the cut-off, so that the energy does not jump there. */
md_ok md_shifted_lennard_jones(double epsilon, double sigma, double cutoff);
/* After one of those two: other parameters between the types a and b. */
md_ok md_lennard_jones_pair(int a, int b, double epsilon, double sigma, double cutoff);
/* The embedded-atom potential of a setfl file, in its alloy or Finnis-Sinclair form. `elements`, such as "Cu Ni", are
 * those of the types from 1 on; "" keeps the types' names, or takes the file's only element. Sets the types' names and
 * masses, and metal units. */
md_ok md_eam(const char *path, const char *elements);
/* Energies and forces (-dE/dr) at evenly spaced distances from r_min to the cut-off, joined by cubics. Copies them. */
md_ok md_table(double r_min, double cutoff, const double *energy, size_t energy_count, const double *force,
               size_t force_count);

/* Returns the energy of a pair at distance r, and sets *force to -dE/dr. */
typedef double md_pair_function(double r, double *force);
/* Calls the function for every pair inside the cut-off. */
md_ok md_potential(md_pair_function *function, double cutoff);
/* Samples the function into a table, which is faster and is kept in checkpoints. */
md_ok md_tabulate(md_pair_function *function, double r_min, double cutoff, int points);

/* --- Motion --- */

/* Works on a rank's atoms, and may change their positions, velocities and forces. */
typedef void md_hook(md_atoms *atoms, double dt);
/* Local. A step is before_forces, the boundary hook, the forces, after_forces. Two NULLs give velocity Verlet. */
md_ok md_integrator(md_hook *before_forces, md_hook *after_forces);
/* Local. For walls and pistons; NULL removes the hook. */
md_ok md_boundary(md_hook *hook);
/* Ends each step with friction and noise, under which velocities forget their past in the time `damping`; 0 ends that.
 * The noise depends on the seed, the step and the atom's id alone. */
md_ok md_langevin(double temperature, double damping, int seed);

/* Takes n steps. Whenever md_step is a multiple of an interval that is not 0, it prints the energies, writes the
 * snapshot PREFIX.STEP.ENDING, or replaces the checkpoint PREFIX.checkpoint. */
md_ok md_timesteps(long n, long energy_every, long output_every, long checkpoint_every);

/* --- Files. Rank 0 reads and writes them, and they appear whole or not at all. --- */

/* Local. The first prefix is "md". */
md_ok md_output_prefix(const char *prefix);
/* Local. The ending of the snapshots of md_timesteps; the first is "h5". */
md_ok md_output_format(const char *ending);
/* The columns of md_atoms, as a barn table (.h5, .hdf5), extended XYZ (.xyz, .extxyz) or a LAMMPS dump (.dump,
 * .lammpstrj). */
md_ok md_snapshot(const char *path);
/* Replaces the atoms, the box and the clock with a frame of extended XYZ or of a LAMMPS dump. The first frame is 0 and
 * the last -1. A bad file leaves the simulation as it was. */
md_ok md_read_atoms(const char *path, long frame);
/* Atoms, box, clock, settings and potential. Functions of the user's own must be set again before a restart. */
md_ok md_checkpoint(const char *path);
/* Works on any number of ranks. A damaged file leaves the simulation as it was. The run goes on under the prefix
 * `path`, less any ".checkpoint", unless md_output_prefix was called since the last step. */
md_ok md_restart(const char *path);

#endif
