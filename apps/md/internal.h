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

typedef enum { MD_LENNARD_JONES, MD_TABLE, MD_FUNCTION } md_pair_kind;

typedef struct {
    md_pair_kind kind;
    double cutoff, epsilon, sigma, r_min;
    size_t points;
    const double *energy, *force; /* the table's samples */
    const md_vector *cubics;      /* for each interval, the energy's coefficients in the fraction of the interval */
    md_pair_function *function;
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
    md_hook *before_forces, *after_forces, *boundary;

    md_grid grid;
    md_buffer sites;      /* md_vector */
    md_buffer list_start; /* size_t for each atom, and one more; each list is a multiple of MD_LANES long */
    md_buffer lists;      /* uint32_t, into sites */
    md_buffer listed_at;  /* x, y and z, column after column, as they were when the lists were built */
    double listed_skin;
    double virial; /* this rank's share of the sum of r . F over pairs */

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

/* ghosts.c */
void md_choose_ghosts(void);
void md_refresh_ghosts(void);

/* neighbors.c */
void md_sort_atoms(void);
bool md_build_lists(void);

/* potential.c */
bool md_check_pair(const md_pair *pair);
/* Adopts a checked potential, copying its table. */
void md_set_pair(const md_pair *pair);

/* forces.c */
enum { MD_FORCES = 1, MD_ENERGIES = 2 };
/* Local. Fails if two atoms are closer than a table reaches. */
bool md_compute(int wanted);

/* step.c */
/* Brings lists, ghosts and forces up to date with whatever was changed since the last command. */
bool md_update(void);

static inline double md_reach(void) { return md.pair.cutoff + md_skin; }

#endif
