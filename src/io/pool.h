/* pool.h - threads that compress for any number of files. One thread hands out the tasks. */
#ifndef BARN_IO_POOL_H
#define BARN_IO_POOL_H

#include "io/codec.h"

typedef struct barn_pool barn_pool;

/* One thread's own. */
typedef struct {
    barn_codec codec;
    barn_buffer plain, packed; /* what goes into the codec, and what comes out */
} barn_workbench;

typedef void barn_pool_task(void *argument, barn_workbench *bench);

/* `threads` counts the caller, who takes a task whenever the others are busy. They start with the first tasks. */
barn_pool *barn_pool_new(unsigned threads);
void barn_pool_free(barn_pool *pool);
void barn_pool_run(barn_pool *pool, barn_pool_task *task, void *argument);
/* Returns when every task is done. */
void barn_pool_wait(barn_pool *pool);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_pool, barn_pool_free)

#endif
