/* heat.c - a program with its own main that starts the prompt. Each rank has a rod whose left end is hot.
 *
 *     mpicc -rdynamic heat.c $(pkg-config --cflags --libs barn) -o heat
 *     barn shell -n 4 --program ./heat */
#include "heat.h"
#include <barn/shell.h>
#include <mpi.h>
#include <stdio.h>

double temperature[POINTS] = {100};
double diffusivity = 0.25;

void diffuse(int steps) {
    for (int step = 0; step < steps; step++) {
        double left = temperature[0];
        for (int i = 1; i < POINTS - 1; i++) {
            double here = temperature[i];
            temperature[i] += diffusivity * (left - 2 * here + temperature[i + 1]);
            left = here;
        }
    }
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    /* One prompt, or else each script that the command line names. */
    barn_error error;
    bool ok = barn_shell("heat.h", argv[1], &error);
    for (int i = 2; ok && i < argc; i++) ok = barn_shell("heat.h", argv[i], &error);

    if (rank == 0 && ok) printf("next to the hot end: %g\n", temperature[1]);
    if (rank == 0 && !ok) fprintf(stderr, "heat: %s\n", error.message);
    MPI_Finalize();
    return !ok;
}
