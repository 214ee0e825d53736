/* pool.c - see pool.h. */
#include "io/pool.h"
#include <pthread.h>

enum { MAX_HELPERS = 64, WAITING_EACH = 4, MAX_WAITING = MAX_HELPERS * WAITING_EACH };

typedef struct {
    barn_pool_task *run;
    void *argument;
} job;

struct barn_pool {
    pthread_mutex_t lock;
    pthread_cond_t work, idle;
    pthread_t helpers[MAX_HELPERS];
    unsigned wanted, started;
    job waiting[MAX_WAITING];
    size_t given, taken, done;
    bool closing;
    barn_workbench own;
};

static void workbench_clear(barn_workbench *bench) {
    barn_codec_clear(&bench->codec);
    barn_buffer_clear(&bench->plain);
    barn_buffer_clear(&bench->packed);
}

/* The lock is held, but not during the work. */
static void work_while_any(barn_pool *pool, barn_workbench *bench) {
    while (pool->taken < pool->given) {
        job next = pool->waiting[pool->taken++ % MAX_WAITING];
        pthread_mutex_unlock(&pool->lock);
        next.run(next.argument, bench);
        pthread_mutex_lock(&pool->lock);
        if (++pool->done == pool->given) pthread_cond_signal(&pool->idle);
    }
}

static void *help(void *data) {
    barn_pool *pool = data;
    barn_workbench bench = {0};
    pthread_mutex_lock(&pool->lock);
    for (work_while_any(pool, &bench); !pool->closing; work_while_any(pool, &bench))
        pthread_cond_wait(&pool->work, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    workbench_clear(&bench);
    return NULL;
}

barn_pool *barn_pool_new(unsigned threads) {
    barn_pool *pool = g_new0(barn_pool, 1);
    pool->wanted = MIN(threads ? threads - 1 : 0, MAX_HELPERS);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->work, NULL);
    pthread_cond_init(&pool->idle, NULL);
    return pool;
}

void barn_pool_free(barn_pool *pool) {
    if (!pool) return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->work);
    pthread_mutex_unlock(&pool->lock);
    for (unsigned i = 0; i < pool->started; i++) pthread_join(pool->helpers[i], NULL);
    workbench_clear(&pool->own);
    pthread_cond_destroy(&pool->idle);
    pthread_cond_destroy(&pool->work);
    pthread_mutex_destroy(&pool->lock);
    g_free(pool);
}

void barn_pool_run(barn_pool *pool, barn_pool_task *task, void *argument) {
    if (pool->started < pool->wanted && pthread_create(&pool->helpers[pool->started], NULL, help, pool) == 0)
        pool->started++;
    pthread_mutex_lock(&pool->lock);
    bool has_room = pool->given - pool->taken < pool->started * WAITING_EACH;
    if (has_room) {
        pool->waiting[pool->given++ % MAX_WAITING] = (job){task, argument};
        pthread_cond_signal(&pool->work);
    }
    pthread_mutex_unlock(&pool->lock);
    if (!has_room) task(argument, &pool->own);
}

void barn_pool_wait(barn_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    work_while_any(pool, &pool->own);
    while (pool->done < pool->given) pthread_cond_wait(&pool->idle, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}
