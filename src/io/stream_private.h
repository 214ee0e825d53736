/* stream_private.h - the inside of a stream, which fetch.c shares. */
#ifndef BARN_IO_STREAM_PRIVATE_H
#define BARN_IO_STREAM_PRIVATE_H

#include "io/remote.h"
#include "io/unwrap.h"
#include <pthread.h>
#include <stdatomic.h>

/* One copy of the file. One of `fd`, `remote`, `memory` and `unwrapper` is set, once it is open. */
typedef struct {
    char *url;
    char *path;  /* of a regular local file */
    char *stamp; /* or NULL */
    int fd;
    barn_remote *remote;
    const uint8_t *memory;
    barn_unwrapper *unwrapper;
    int64_t size;
    uint8_t head[BARN_STREAM_HEAD];
    size_t head_size;
} barn_replica;

struct barn_stream {
    atomic_int refs;
    barn_replica *replicas;
    size_t replica_count;
    barn_replica *first;   /* the one that was opened, and describes the file */
    atomic_size_t current; /* the one that is read; it only grows, and those before it stay open until the close */
    pthread_mutex_t lock;  /* for moving `current` */
    uint64_t position;     /* of barn_stream_read */
    struct barn_batches *batches; /* what has been fetched ahead from a server, or NULL */
};

struct barn_batches *barn_batches_new(void);
/* Waits for the fetches under way. */
void barn_batches_free(struct barn_batches *batches);

#endif
