/* confine.h - keeps a job from the rest of its account, with user, mount and process namespaces.
 *
 * A plan is an object with the lists of paths "hidden", "read_only" and "writable". If it says "guest", the job is not
 * that of the person whose account runs the pilot: it may then write only where the plan says. The list "visible"
 * has paths that are read-only but for what is "writable". Of the directories in "homes", nothing shows but what those
 * lists name. */
#ifndef BARN_GRID_PILOT_CONFINE_H
#define BARN_GRID_PILOT_CONFINE_H

#include "grid/system.h"

/* The variable in which a wrapper gets its plan. A file in the job's directory would be the job's to change. */
#define CONFINE_PLAN "BARN_CONFINE"

/* Forks, so the process must have one thread. In the child, which is confined and the first process of its namespace,
 * *status is -1. The parent waits for it, gets its exit status, and can start no further process. */
bool barn_grid_confine(const json_object *plan, int *status, barn_error *err);
/* Whether this machine lets that succeed. */
BARN_INTERNAL bool barn_grid_can_confine(void);

#endif
