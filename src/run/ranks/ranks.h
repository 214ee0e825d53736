/* ranks.h - messages and reductions among ranks, for the rest of the library. */
#ifndef BARN_RUN_RANKS_RANKS_H
#define BARN_RUN_RANKS_RANKS_H

#include "base/buffer.h"
#include "run/ranks/transport.h"
#include <barn/ranks.h>

enum {
    BARN_TAG_COLLECTIVE,
    BARN_TAG_ROWS,
    BARN_TAG_REQUEST,
    BARN_TAG_GRANT, /* plus the number of the worker */
};

struct barn_ranks {
    const barn_transport *transport; /* NULL for a lone process */
    barn_world *world;
    barn_world_info info;
};

void barn_ranks_send(barn_ranks *ranks, int to, int tag, const void *bytes, size_t size);
bool barn_ranks_poll(barn_ranks *ranks, int from, int tag, barn_message *message);
barn_message barn_ranks_receive(barn_ranks *ranks, int from, int tag);

/* Something that each rank has a part of. */
typedef struct {
    void *self;
    bool (*pack)(void *self, barn_buffer *out, barn_error *err);
    /* Adds what higher ranks packed. */
    bool (*absorb)(void *self, const void *bytes, size_t size, barn_error *err);
    /* Forgets the part, so that the whole can be absorbed in its place. NULL: only rank 0 gets the whole. */
    void (*clear)(void *self);
} barn_reduction;

/* Adds the parts up along a binomial tree, in the order of the ranks. All ranks fail if one does. */
BARN_INTERNAL bool barn_ranks_reduce(barn_ranks *ranks, const barn_reduction *reduction, barn_error *err);
/* Makes `bytes` on every rank the bytes of all ranks, one after the other. */
BARN_INTERNAL bool barn_ranks_concatenate(barn_ranks *ranks, barn_buffer *bytes, barn_error *err);

#endif
