/* guard.h - a guard for the many outputs of one run. */
#ifndef BARN_INTERNAL_GUARD_H
#define BARN_INTERNAL_GUARD_H

#include <barn/guard.h>
#include <internal/export.h>

/* From now on the guard looks each of its files up once, and not for every check, and so misses one that is moved
 * later. It is then for one thread at a time. */
BARN_INTERNAL void barn_guard_remember(barn_guard *guard);

#endif
