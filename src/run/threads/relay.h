/* relay.h - a few tasks at a time, each on a thread, which come back in the order in which they were given. */
#ifndef BARN_RUN_THREADS_RELAY_H
#define BARN_RUN_THREADS_RELAY_H

#include <glib.h>

/* Set the first two. It is for one thread, which must take all tasks back. */
typedef struct {
    unsigned threads; /* with one, the caller does the work */
    void (*work)(void *task);
    GQueue legs;
} barn_relay;

/* Starts a task. If that would take one thread too many, it waits for the oldest task and returns it; or else NULL. */
void *barn_relay_add(barn_relay *relay, void *task);
/* Waits for the oldest task. NULL if there is none. */
void *barn_relay_take(barn_relay *relay);

#endif
