/* shell.h - the parallel Python prompt, from C. Python is loaded only when one of these is called. */
#ifndef BARN_SHELL_H
#define BARN_SHELL_H

#include <barn/error.h>

BARN_BEGIN_DECLS

/* Runs `script`, or the prompt if that is NULL, on all ranks of MPI_COMM_WORLD, and returns when it ends. Every rank
 * calls it from its main thread, before MPI_Finalize; it initialises MPI if the program has not. It may be called
 * again, and Python's variables last from call to call. Fails if the script did, or exit() was given a status.
 *
 * The functions and globals that `header` (or NULL) declares become commands. Link the program with -rdynamic. */
BARN_API bool barn_shell(const char *header, const char *script, barn_error *err);

BARN_END_DECLS
#endif
