/* internal.h - the simulation's state, and what its files share.
 *
 * The atoms live in columns (md_atoms), which is what integrators and NumPy want. The force loop wants one load for
 * an atom, so it works on `sites`: a copy of the positions, four doubles each, laid out as
 *
 *     [ this rank's atoms | ghosts | one far-away site that pads the neighbour lists ]
 *
 * A pair of a rank's own atoms is listed once. A pair that crosses a domain's face is computed on both sides, so the
 * forces on ghosts are never sent back and a rank can find its atoms' energies alone. */
#ifndef MD_INTERNAL_H
#define MD_INTERNAL_H

#include "md.h"
#include <math.h>
#include <mpi.h>
#include <string.h>

enum {
    MD_LANES = 4,
    MD_COLUMNS = 13,     /* of md_atoms, eight bytes a value */
    MD_KEPT_COLUMNS = 8, /* the first ones, which follow an atom; the rest are computed */
    MD_MAX_HOPS = 4,     /* domains that the cut-off may span */
    MD_MAX_RANK_ATOMS = 1 << 28,
    MD_MAX_TABLE = 1 << 20,
    MD_MAX_TYPE = 16,                /* of those with a name, a mass or a potential of their own */
    MD_TYPE_SLOTS = MD_MAX_TYPE + 1, /* of an array by type; slot 0 stands for all other types */
    MD_NAME_SIZE = 8,
    MD_MAX_SAMPLES = 1 << 25,
    MD_CHUNK = 1 << 16, /* atoms that travel to or from a file at a time */
};

typedef double md_vector __attribute__((vector_size(MD_LANES * sizeof(double))));

/* An atom on its way to another rank or a checkpoint. */
typedef struct {
    double position[3], velocity[3];
    int64_t id, type;
} md_record;

/* Page-aligned memory that only grows. */
typedef struct {
    void *data;
    size_t bytes;
} md_buffer;

typedef enum { MD_LENNARD_JONES, MD_TABLE, MD_FUNCTION, MD_MIXTURE, MD_EAM } md_pair_kind;

/* Checkpoints hold the next three structs as they are, so every field is eight bytes. */
typedef struct {
    char name[MD_NAME_SIZE]; /* empty for none */
    double mass;             /* 0 for md_mass */
} md_type;

typedef struct {
    int64_t metal; /* the units */
    md_type types[MD_TYPE_SLOTS];
    double bath_temperature, damping;
    int64_t seed;
    double strain_rate[3];
} md_conditions;

/* An EAM's samples start at a density and a distance of 0. They are the embedding energy of each element; then, for
 * each element a and each b, the density that b gives a, and r times their pair energy. */
typedef struct {
    int64_t elements, densities, distances;
    double density_step, distance_step;
    int64_t types, element_of[MD_TYPE_SLOTS];
} md_eam_shape;

typedef struct {
    md_pair_kind kind;
    double cutoff, epsilon, sigma, r_min;
    size_t points;
    const double *energy, *force; /* the table's samples */
    const md_vector *cubics;      /* for each interval, the energy's coefficients in the fraction of the interval */
    md_pair_function *function;
    bool shifted;
    const double *samples; /* of an EAM; for a mixture, epsilon, sigma and the cut-off of each two types */
    size_t sample_count;
    md_eam_shape eam;
} md_pair;

/* Cubic cells over the atoms, with one more layer all round for ghosts. Atoms past the edge count as at the edge. */
typedef struct {
    double origin[3], size;
    md_buffer atom_start; /* uint32_t for each cell, and one more */
} md_grid;

typedef struct {
    MPI_Comm comm;
    int rank, size;
    md_domain_info domain; /* box[0] is 0 until there is a box */
    md_atoms atoms;
    int64_t last_id;
    md_pair pair;
    md_conditions conditions;
    bool velocities_in_units; /* they were worked out from a temperature or momenta, so the units may not change */
    bool named_by_file;       /* the atoms came with their elements */
    md_hook *before_forces, *after_forces, *boundary;

    md_grid grid;
    md_buffer sites;      /* md_vector */
    md_buffer site_types; /* uint8_t, for a potential that depends on them */
    md_buffer list_start; /* size_t for each atom, and one more; each list is a multiple of MD_LANES long */
    md_buffer lists;      /* uint32_t, into sites */
    md_buffer listed_at;  /* x, y and z, column after column, as they were when the lists were built */
    double listed_skin;
    double listed_scale[3]; /* by which the box has been stretched since */
    double virial;          /* this rank's share of the sum of r . F over pairs */

    bool current;  /* the lists, ghosts and forces belong to these atoms and this potential */
    bool measured; /* so do `pe` and `virial` */
    bool exposed;  /* md_particles was called since the last step, so atoms may have been moved by hand */
} md_state;

extern md_state md;

/* state.c */
/* Starts MPI if the program has not, and takes a communicator. */
void md_start(void);
/* Records this rank's message. Returns false. */
bool md_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* True if `ok` on all ranks. Otherwise all take the message of the first that failed. */
bool md_agree(bool ok);
/* Fails on all ranks unless they hold the same values, of which there are at most eight. */
bool md_same(const char *what, const double *values, int count);
#define MD_SAME(what, ...) md_same(what, (double[]){__VA_ARGS__}, sizeof(double[]){__VA_ARGS__} / sizeof(double))
bool md_check_positive(const char *name, double value);
bool md_check_box(void);
bool md_check_atom_count(double atoms);
/* Returns the buffer's memory, grown to `count` items with its content kept. Ends the job if memory has run out. */
void *md_reserve(md_buffer *buffer, size_t count, size_t item_size);
/* Makes the columns long enough for one more atom. */
void md_make_room(void);
void md_append(const md_record *record);
md_record md_record_at(const md_atoms *atoms, size_t index);
/* Column `index` of md_atoms, in the order of its fields. */
void *md_column(const md_atoms *atoms, int index);
md_atoms md_atoms_over(void *memory, size_t stride, size_t count);
/* Hands every rank's atoms to `sink` on rank 0, a chunk at a time. Once it has failed, it is not called again. */
bool md_gather(bool (*sink)(const md_atoms *chunk, void *context), void *context);

/* domain.c */
/* Empties the simulation into a new box, if lists of that reach fit it. */
bool md_reset(const double box[3], const bool periodic[3], double reach);
bool md_check_reach(const md_domain_info *domain, double reach);
int md_rank_at(const int place[3]);
/* Wraps a finite position into the box, and returns the rank that owns it. */
int md_owner(double position[3]);
void md_migrate(void);
/* Stretches the box and the atoms, and keeps the lists. Fails, on all ranks alike, if the box would be too small. */
bool md_stretch(const double factor[3]);

/* ghosts.c */
void md_choose_ghosts(void);
void md_refresh_ghosts(void);
/* `values` has room for each site. Fills in those of the ghosts from those of the atoms. */
void md_copy_to_ghosts(double *values);

/* neighbors.c */
void md_sort_atoms(void);
bool md_build_lists(void);

/* potential.c */
bool md_check_pair(const md_pair *pair);
/* Adopts a checked potential, copying its table. */
void md_set_pair(const md_pair *pair);

/* Whether all ranks have the same potential, which is sound and fits the box and the atoms. */
bool md_admit_pair(const md_pair *pair);

/* eam.c */
bool md_check_eam(const md_pair *pair);
void md_prepare_eam(void);
/* Adds each site's force and energy to `sums`. It is collective if forces are wanted. */
void md_sum_eam(int wanted, md_vector *sums);

/* species.c */
/* An atom's kinetic energy is inertia * mass * v^2 / 2. */
typedef struct {
    double inertia, boltzmann, pressure;
} md_unit_system;
md_unit_system md_unit(void);
bool md_check_units(bool metal);
bool md_check_species(const char *name, double mass);
bool md_check_conditions(const md_conditions *conditions);
/* Whether the potential knows that type. */
bool md_check_type(const md_pair *pair, int64_t id, int64_t type);
bool md_check_types(const md_pair *pair);
/* Fills in md.site_types, after the ghosts were chosen. */
void md_list_types(void);
bool md_types_changed(void);

/* langevin.c */
/* Number `index` of the stream that `key` starts. */
double md_gaussian(uint64_t key, uint64_t index);
void md_apply_bath(void);

/* output.c */
bool md_write_due_files(long output_every, long checkpoint_every);
/* A prefix or format that was set before a step belongs to the run that took it. */
void md_claim_prefix(void);
/* Takes the prefix of the checkpoint that the run restarts from. NULL, for a new run, gives it up. */
void md_inherit_prefix(const char *checkpoint);
enum { MD_ENDING_SIZE = 16 };
/* That of the snapshots of md_timesteps. */
const char *md_snapshot_ending(void);
/* Takes a checkpoint's, unless it has none or the user has chosen one since the last step. */
void md_inherit_ending(const char *ending);

/* snapshot.c */
bool md_check_ending(const char *ending);

/* forces.c */
enum { MD_FORCES = 1, MD_ENERGIES = 2 };
/* Local, but for the forces of an EAM. Fails if two atoms are closer than a table reaches. */
bool md_compute(int wanted);

/* step.c */
/* Brings lists, ghosts and forces up to date with whatever was changed since the last command. */
bool md_update(void);

static inline int md_slot(int64_t type) { return type >= 1 && type <= MD_MAX_TYPE ? (int)type : 0; }

static inline double md_mass_of(int64_t type) {
    double mass = md.conditions.types[md_slot(type)].mass;
    return mass > 0 ? mass : md_mass;
}

static inline double md_reach(void) { return md.pair.cutoff + md_skin; }

#endif
