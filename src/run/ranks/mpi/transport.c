/* transport.c - messages between ranks over MPI, on a communicator of barn's own.
 * A failure of MPI itself ends the job, which is MPI's default and the only way to reach the other ranks. */
#include "run/ranks/transport.h"
#include <mpi.h>
#include <pthread.h>
#include <sched.h>

/* MPI counts in ints. A piece of exactly this size means that another follows. */
enum { PIECE_BYTES = 1 << 30 };

struct barn_world {
    MPI_Comm comm;
    bool initialised_here;
    pthread_mutex_t lock; /* MPI sees one thread at a time */
};

static int count_neighbours(MPI_Comm comm) {
    MPI_Comm machine;
    int size = 0, neighbours = 0;
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &size);
    cpu_set_t mine;
    if (sched_getaffinity(0, sizeof mine, &mine) != 0) CPU_ZERO(&mine);
    g_autofree cpu_set_t *all = g_new(cpu_set_t, size);
    MPI_Allgather(&mine, sizeof mine, MPI_BYTE, all, sizeof mine, MPI_BYTE, machine);
    MPI_Comm_free(&machine);
    for (int i = 0; i < size; i++) {
        CPU_AND(&all[i], &all[i], &mine);
        neighbours += CPU_COUNT(&all[i]) > 0;
    }
    return MAX(neighbours, 1);
}

static barn_world *open_world(barn_world_info *info) {
    barn_world *world = g_new0(barn_world, 1);
    int initialised = 0, level = 0;
    MPI_Initialized(&initialised);
    world->initialised_here = !initialised;
    if (!initialised) MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_dup(MPI_COMM_WORLD, &world->comm);
    MPI_Comm_set_errhandler(world->comm, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(world->comm, &info->rank);
    MPI_Comm_size(world->comm, &info->size);
    info->neighbours = count_neighbours(world->comm);
    pthread_mutex_init(&world->lock, NULL);
    return world;
}

static bool is_alive(void) {
    int finalised = 0;
    MPI_Finalized(&finalised);
    return !finalised;
}

static void close_world(barn_world *world) {
    if (is_alive()) {
        MPI_Comm_free(&world->comm);
        if (world->initialised_here) MPI_Finalize();
    }
    pthread_mutex_destroy(&world->lock);
    g_free(world);
}

static void send_piece(barn_world *world, int to, int tag, const char *bytes, int size) {
    MPI_Request request;
    int done = 0;
    pthread_mutex_lock(&world->lock);
    MPI_Isend(bytes, size, MPI_BYTE, to, tag, world->comm, &request);
    for (unsigned tries = 0; !done; tries++) {
        /* A large message moves only while MPI is called. */
        for (int i = 0; i < 64 && !done; i++) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        if (done) break;
        pthread_mutex_unlock(&world->lock);
        barn_back_off(tries);
        pthread_mutex_lock(&world->lock);
    }
    pthread_mutex_unlock(&world->lock);
}

static void send_message(barn_world *world, int to, int tag, const void *bytes, size_t size) {
    const char *next = bytes;
    for (; size >= PIECE_BYTES; next += PIECE_BYTES, size -= PIECE_BYTES) send_piece(world, to, tag, next, PIECE_BYTES);
    send_piece(world, to, tag, next, (int)size);
}

static void receive(barn_world *world, MPI_Status status, barn_message *message) {
    *message = (barn_message){.from = status.MPI_SOURCE};
    for (;;) {
        int size = 0;
        MPI_Get_count(&status, MPI_BYTE, &size);
        char *bytes = message->bytes = g_realloc(message->bytes, message->size + size + 1);
        MPI_Recv(bytes + message->size, size, MPI_BYTE, message->from, status.MPI_TAG, world->comm, MPI_STATUS_IGNORE);
        message->size += size;
        bytes[message->size] = 0;
        if (size < PIECE_BYTES) return;
        MPI_Probe(message->from, status.MPI_TAG, world->comm, &status);
    }
}

static bool poll_message(barn_world *world, int from, int tag, barn_message *message) {
    MPI_Status status;
    int found = 0;
    pthread_mutex_lock(&world->lock);
    /* The first probe may only fetch what the second then sees. */
    for (int i = 0; i < 2 && !found; i++)
        MPI_Iprobe(from == BARN_ANY_RANK ? MPI_ANY_SOURCE : from, tag, world->comm, &found, &status);
    if (found) receive(world, status, message);
    pthread_mutex_unlock(&world->lock);
    return found;
}

BARN_API const barn_transport barn_mpi_transport = {open_world, is_alive, close_world, send_message, poll_message};
