/* allocation.h - how many cores this process has been given. */
#ifndef BARN_RUN_THREADS_ALLOCATION_H
#define BARN_RUN_THREADS_ALLOCATION_H

#include "base/base.h"

/* At least 1. `neighbours` ranks, this one among them, share the cores that it may run on. */
unsigned barn_allocated_cores(unsigned neighbours);
/* The cores that the tightest CPU quota pays for, among a process's control groups and their ancestors; or UINT_MAX.
 * `membership` is the text of /proc/PID/cgroup, and `root` is where the hierarchies are mounted. */
BARN_INTERNAL unsigned barn_quota_cores(const char *membership, const char *root);

#endif
