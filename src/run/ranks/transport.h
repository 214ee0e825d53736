/* transport.h - the little that barn asks of MPI. The module `mpi` provides it as `barn_mpi_transport`.
 * Any thread may call send and poll. Messages between two ranks with one tag keep their order. */
#ifndef BARN_RUN_RANKS_TRANSPORT_H
#define BARN_RUN_RANKS_TRANSPORT_H

#include "base/base.h"

enum { BARN_ANY_RANK = -1 };

typedef struct barn_world barn_world;

typedef struct {
    int rank, size;
    int neighbours; /* the ranks that may run on this rank's cores, itself included */
} barn_world_info;

typedef struct {
    void *bytes; /* followed by a zero byte; the receiver frees them */
    size_t size;
    int from;
} barn_message;

typedef struct {
    barn_world *(*open)(barn_world_info *info);
    bool (*is_alive)(void); /* false once the program has finalised MPI */
    void (*close)(barn_world *world);
    /* Returns once the bytes may be reused, which for large messages is when they have been received. */
    void (*send)(barn_world *world, int to, int tag, const void *bytes, size_t size);
    /* Takes a message if one has come. */
    bool (*poll)(barn_world *world, int from, int tag, barn_message *message);
} barn_transport;

/* Lets time pass between two tries, the longer the more there have been: MPI's own waiting would spin. */
BARN_INTERNAL void barn_back_off(unsigned tries);

#endif
