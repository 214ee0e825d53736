/* profile.h - what one thread spent. */
#ifndef BARN_RUN_PROFILE_H
#define BARN_RUN_PROFILE_H

#include "run/ranks/ranks.h"
#include <barn/run.h>
#include <internal/source.h>

/* What the cache on disk had of outputs. Events count only for inputs that were not read at all. */
typedef struct {
    uint64_t outputs, events;
} barn_cached;

typedef struct {
    int rank;
    unsigned thread;
    char host[64];
    uint64_t inputs, partitions, events;
    uint64_t open_ns;   /* opening inputs, compiling for them, and making readers */
    uint64_t visit_ns;  /* on partitions, including all of `read` */
    uint64_t reduce_ns; /* merging results; the rank's own share is put down to its first thread */
    uint64_t wall_ns;
    barn_read_cost read;
    barn_cached cached;
} barn_spending;

void barn_profile_add(barn_profile *profile, const barn_spending *spending);
/* Moves the rows of the other ranks to rank 0. */
bool barn_profile_gather(barn_profile *profile, barn_ranks *ranks, barn_error *err);

#endif
