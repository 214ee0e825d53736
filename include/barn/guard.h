/* guard.h - keeps an output from replacing what cannot be made again.
 *
 * The functions that save do as they are told. A program that takes the name of an output from its user asks a guard
 * first, as the command and the Python package do. Set a guard up from one thread; then any may check with it. */
#ifndef BARN_GUARD_H
#define BARN_GUARD_H

#include <barn/run.h>

BARN_BEGIN_DECLS

/* The files that some work is made from. It copies their names, and borrows nothing. */
typedef struct barn_guard barn_guard;

BARN_API barn_guard *barn_guard_new(void);
BARN_API void barn_guard_free(barn_guard *guard);

/* `role` completes "'PATH' is ...", as "the file of samples" does. */
BARN_API void barn_guard_add_file(barn_guard *guard, const char *path, const char *role);
/* A path, a URL or a name under /store/, which stands for all the files that its events are read from. */
BARN_API void barn_guard_add_input(barn_guard *guard, const char *url);
BARN_API void barn_guard_add_dataset(barn_guard *guard, const barn_dataset *dataset);
/* Its text, and the files that it has opened so far. */
BARN_API void barn_guard_add_analysis(barn_guard *guard, barn_analysis *analysis);

enum {
    BARN_GUARD_ROWS = 1,  /* the new output holds events, and may replace events that barn wrote */
    BARN_GUARD_SUM = 2,   /* it is a sum of ROOT files, and may not replace one that barn did not write */
    BARN_GUARD_FORCE = 4, /* it may replace anything but the guard's own files and those of the store */
};

/* Fails if an output at `path` would replace one of the guard's files, under any of its names, or a file of events.
 * `guard` may be NULL. */
BARN_API bool barn_guard_check(const barn_guard *guard, const char *path, unsigned flags, barn_error *err);
/* Only the first of these checks. */
BARN_API bool barn_guard_check_needed(const barn_guard *guard, const char *path, barn_error *err);
/* Fails if two outputs, which need not exist yet, are one file. */
BARN_API bool barn_guard_check_apart(const char *path, const char *other, barn_error *err);

BARN_END_DECLS
#endif
