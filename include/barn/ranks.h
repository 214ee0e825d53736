/* ranks.h - the processes of an MPI job. Without a launcher there is one rank, and MPI is never loaded.
 * Every rank must make the same calls in the same order, from one thread at a time. Waiting ranks sleep. */
#ifndef BARN_RANKS_H
#define BARN_RANKS_H

#include <barn/error.h>

BARN_BEGIN_DECLS

typedef struct barn_ranks barn_ranks;

/* Joins the job that mpirun or srun started, and initialises MPI unless the program has done so. */
BARN_API barn_ranks *barn_ranks_open(barn_error *err);
/* Finalises MPI if barn_ranks_open initialised it. */
BARN_API void barn_ranks_close(barn_ranks *ranks);

/* The rest take NULL for a lone process. */
BARN_API int barn_ranks_rank(const barn_ranks *ranks);
BARN_API int barn_ranks_size(const barn_ranks *ranks);

/* True if `ok` on every rank. Otherwise `err` becomes, on every rank, that of the lowest rank which failed.
 * Call it after a step that may fail on some ranks only, so that none is left waiting for them. */
BARN_API bool barn_ranks_agree(barn_ranks *ranks, bool ok, barn_error *err);

BARN_END_DECLS
#endif
