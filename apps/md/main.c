/* main.c - the simulation as a program of its own, with no Python. */
#include "md.h"
#include <errno.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char usage[] = "usage: mpirun -n 4 barn-md [OPTION...] melt|shock|CHECKPOINT\n"
                            "  -n STEPS   how many to take (100)\n"
                            "  -s CELLS   the crystal's width in unit cells (20)\n"
                            "  -e EVERY   steps between lines of energies (10)\n"
                            "  -o EVERY   steps between snapshots (0: none)\n"
                            "  -c EVERY   steps between checkpoints (0: none)\n"
                            "  -p PREFIX  of the files' names (md, or that of the checkpoint)\n";

typedef struct {
    long steps, cells, energy_every, output_every, checkpoint_every;
    const char *prefix, *start;
} options;

static bool parse(int argc, char **argv, options *o) {
    const char *letters = "nseoc";
    long *numbers[] = {&o->steps, &o->cells, &o->energy_every, &o->output_every, &o->checkpoint_every};
    for (int letter; (letter = getopt(argc, argv, ":n:s:e:o:c:p:")) != -1;) {
        if (letter == 'p') {
            o->prefix = optarg;
            continue;
        }
        if (!strchr(letters, letter)) return false;
        char *end;
        errno = 0;
        *numbers[strchr(letters, letter) - letters] = strtol(optarg, &end, 10);
        if (errno || *end || end == optarg) return false;
    }
    o->start = argv[optind];
    return optind == argc - 1 && o->cells > 0 && o->cells < 1000000;
}

static bool set_up(const options *o) {
    int n = (int)o->cells;
    if (strcmp(o->start, "melt") == 0) return md_crystal(n, n, n, 0.8442) && md_thermalize(1.44, 1);
    if (strcmp(o->start, "shock") == 0) return md_shock(n, 2 * n, n, 4, 1.08, 0.01);
    return md_restart(o->start);
}

static bool run(const options *o, int rank) {
    md_totals totals;
    if ((o->prefix && !md_output_prefix(o->prefix)) || !set_up(o)) return false;
    double start = MPI_Wtime();
    if (!md_timesteps(o->steps, o->energy_every, o->output_every, o->checkpoint_every)) return false;
    double seconds = MPI_Wtime() - start;
    if (!md_measure(&totals)) return false;
    if (rank == 0) printf("%ld steps of %lld atoms in %.4f s\n", o->steps, (long long)totals.atoms, seconds);
    return true;
}

int main(int argc, char **argv) {
    int rank, status = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    options o = {.steps = 100, .cells = 20, .energy_every = 10};
    if (!parse(argc, argv, &o)) {
        if (rank == 0) fputs(usage, stderr);
        status = 2;
    } else if (!run(&o, rank)) {
        if (rank == 0) fprintf(stderr, "barn-md: %s\n", md_error());
        status = 1;
    }
    MPI_Finalize();
    return status;
}
