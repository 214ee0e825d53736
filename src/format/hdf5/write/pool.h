/* pool.h - threads that compress for any number of files. One thread hands out the tasks. */
#ifndef BARN_FORMAT_HDF5_WRITE_POOL_H
#define BARN_FORMAT_HDF5_WRITE_POOL_H

#include "io/codec.h"

typedef struct h5_pool h5_pool;

/* One thread's own. */
typedef struct {
    barn_codec codec;
    barn_buffer shuffled, packed;
} h5_workbench;

typedef void h5_task(void *argument, h5_workbench *bench);

/* `threads` counts the caller, who takes a task whenever the others are busy. They start with the first tasks. */
h5_pool *h5_pool_new(unsigned threads);
void h5_pool_free(h5_pool *pool);
void h5_pool_run(h5_pool *pool, h5_task *task, void *argument);
/* Returns when every task is done. */
void h5_pool_wait(h5_pool *pool);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(h5_pool, h5_pool_free)

#endif
