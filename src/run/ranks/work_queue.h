/* work_queue.h - hands inputs and partitions to the workers of all ranks, as they ask for them.
 *
 * Rank 0 keeps the books, and opens nothing for it. Inputs go out whole and in order, to be opened. The opener reports
 * how many partitions there are and keeps the first few; it and, once no input is left, any other worker ask for more.
 * A worker on another rank asks one grant ahead, so that it does not wait for the answer. */
#ifndef BARN_RUN_RANKS_WORK_QUEUE_H
#define BARN_RUN_RANKS_WORK_QUEUE_H

#include "run/ranks/ranks.h"

typedef struct barn_work_queue barn_work_queue;

typedef enum { BARN_GRANT_NONE, BARN_GRANT_INPUT, BARN_GRANT_PARTITIONS } barn_grant_kind;

typedef struct {
    barn_grant_kind kind;
    size_t input;
    uint64_t first, end;
} barn_grant;

/* How far a rank has come; `inputs` counts fractions too. */
typedef struct {
    uint64_t events;
    double inputs;
} barn_headway;

barn_work_queue *barn_work_queue_new(barn_ranks *ranks, size_t first_input, size_t end_input, unsigned threads);
void barn_work_queue_free(barn_work_queue *queue);

/* For workers. Each goes on asking until it gets nothing, and answers every BARN_GRANT_INPUT with
 * barn_work_queue_offer. */
barn_grant barn_work_queue_take(barn_work_queue *queue, unsigned worker, barn_headway headway);
/* Puts the partitions first to end - 1 (none, for an input that cannot be shared) up for all. Returns the end of those
 * that the worker keeps. */
uint64_t barn_work_queue_offer(barn_work_queue *queue, unsigned worker, size_t input, uint64_t first, uint64_t end);
/* From any thread: no rank gets more work. */
void barn_work_queue_stop(barn_work_queue *queue);

/* For the supervisors of the other ranks: bytes for rank 0, and the notice that all workers here have ended. */
bool barn_work_queue_deposit(barn_work_queue *queue, const void *bytes, size_t size, barn_error *err);
void barn_work_queue_leave(barn_work_queue *queue);

/* For the supervisor of rank 0: answers what has come, and hands deposits to `receive`. True if there was anything. */
bool barn_work_queue_serve(barn_work_queue *queue, void (*receive)(void *context, const void *bytes, size_t size),
                           void *context);
bool barn_work_queue_all_left(const barn_work_queue *queue);
/* The sum over the other ranks. */
barn_headway barn_work_queue_headway(const barn_work_queue *queue);

#endif
