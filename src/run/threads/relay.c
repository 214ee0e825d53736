/* relay.c - see relay.h. Tasks take milliseconds or more, so each gets a new thread. */
#include "run/threads/relay.h"
#include <pthread.h>
#include <stdbool.h>

typedef struct {
    void (*work)(void *task);
    void *task;
    pthread_t thread;
    bool has_thread;
} leg;

static void *run_leg(void *argument) {
    const leg *own = argument;
    own->work(own->task);
    return NULL;
}

static bool start_thread(leg *own) {
    enum { STACK_BYTES = 8 << 20 }; /* as a worker's, since a task may compile */
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    bool started = pthread_create(&own->thread, &attributes, run_leg, own) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

void *barn_relay_add(barn_relay *relay, void *task) {
    if (relay->threads <= 1) {
        relay->work(task);
        return task;
    }
    void *oldest = relay->legs.length == relay->threads ? barn_relay_take(relay) : NULL;
    leg *own = g_new(leg, 1);
    *own = (leg){.work = relay->work, .task = task};
    if (!(own->has_thread = start_thread(own))) run_leg(own);
    g_queue_push_tail(&relay->legs, own);
    return oldest;
}

void *barn_relay_take(barn_relay *relay) {
    g_autofree leg *oldest = g_queue_pop_head(&relay->legs);
    if (oldest && oldest->has_thread) pthread_join(oldest->thread, NULL);
    return oldest ? oldest->task : NULL;
}
