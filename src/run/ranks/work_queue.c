/* work_queue.c - the books on rank 0, and the messages with which other ranks reach them. */
#include "run/ranks/work_queue.h"
#include <pthread.h>

enum { MAX_GRANT = 8 };

typedef enum { ASK, OFFER, STOP, DEPOSIT, LEAVE } request_kind;

/* A deposit's bytes follow its request. */
typedef struct {
    request_kind kind;
    int rank;
    unsigned worker;
    size_t input; /* ASK: the one that the worker has open */
    uint64_t first, end;
    barn_headway headway;
} request;

typedef struct {
    size_t input;
    uint64_t next, end;
} stock;

typedef struct {
    size_t input;
    bool asked;
    barn_headway headway;
} worker_state;

struct barn_work_queue {
    barn_ranks *ranks;
    uint64_t all_workers; /* as if every rank had as many as this one */
    worker_state *workers;

    /* The books. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t next_input, end_input;
    size_t opening; /* inputs that are granted and not yet offered */
    GArray *stocks;
    bool stopped;

    /* Only the supervisor of rank 0 uses these. */
    GArray *unanswered;
    barn_headway *headways;
    int ranks_left;
};

barn_work_queue *barn_work_queue_new(barn_ranks *ranks, size_t first_input, size_t end_input, unsigned threads) {
    barn_work_queue *queue = g_new(barn_work_queue, 1);
    *queue = (barn_work_queue){
        .ranks = ranks,
        .all_workers = (uint64_t)threads * ranks->info.size,
        .workers = g_new0(worker_state, threads),
        .next_input = first_input,
        .end_input = end_input,
        .stocks = g_array_new(false, false, sizeof(stock)),
        .unanswered = g_array_new(false, false, sizeof(request)),
        .headways = g_new0(barn_headway, ranks->info.size),
    };
    for (unsigned i = 0; i < threads; i++) queue->workers[i].input = SIZE_MAX;
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->changed, NULL);
    return queue;
}

void barn_work_queue_free(barn_work_queue *queue) {
    if (!queue) return;
    pthread_mutex_destroy(&queue->lock);
    pthread_cond_destroy(&queue->changed);
    g_array_unref(queue->stocks);
    g_array_unref(queue->unanswered);
    g_free(queue->headways);
    g_free(queue->workers);
    g_free(queue);
}

/* Grants shrink towards the end of an input, so that no worker is left with much while the others idle. */
static uint64_t grant_size(const barn_work_queue *queue, uint64_t left) {
    return MIN(left, CLAMP(left / (4 * queue->all_workers), 1, MAX_GRANT));
}

static barn_grant grant_from(barn_work_queue *queue, guint index) {
    stock *from = &g_array_index(queue->stocks, stock, index);
    barn_grant grant = {BARN_GRANT_PARTITIONS, from->input, from->next, 0};
    grant.end = from->next += grant_size(queue, from->end - from->next);
    if (from->next == from->end) g_array_remove_index_fast(queue->stocks, index);
    return grant;
}

/* Prefers the input that the worker has open, then a new one, then the one with most left.
 * False if the answer depends on an input that is still being opened. */
static bool decide(barn_work_queue *queue, size_t open_input, barn_grant *grant) {
    *grant = (barn_grant){.kind = BARN_GRANT_NONE};
    if (queue->stopped) return true;
    guint largest = 0;
    const stock *stocks = (const stock *)queue->stocks->data;
    for (guint i = 0; i < queue->stocks->len; i++) {
        if (stocks[i].input == open_input) {
            *grant = grant_from(queue, i);
            return true;
        }
        if (stocks[i].end - stocks[i].next > stocks[largest].end - stocks[largest].next) largest = i;
    }
    if (queue->next_input < queue->end_input) {
        *grant = (barn_grant){.kind = BARN_GRANT_INPUT, .input = queue->next_input++};
        queue->opening++;
    } else if (queue->stocks->len > 0) {
        *grant = grant_from(queue, largest);
    }
    return grant->kind != BARN_GRANT_NONE || queue->opening == 0;
}

/* Enters an OFFER or a STOP in the books. */
static void enter(barn_work_queue *queue, const request *what) {
    pthread_mutex_lock(&queue->lock);
    stock offered = {what->input, what->first, what->end};
    if (what->kind == STOP) queue->stopped = true;
    if (what->kind == OFFER) queue->opening--;
    if (what->first < what->end) g_array_append_val(queue->stocks, offered);
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}

static void submit(barn_work_queue *queue, request what) {
    what.rank = queue->ranks->info.rank;
    if (what.rank == 0)
        enter(queue, &what);
    else
        barn_ranks_send(queue->ranks, 0, BARN_TAG_REQUEST, &what, sizeof what);
}

static void ask_ahead(barn_work_queue *queue, unsigned worker) {
    worker_state *state = &queue->workers[worker];
    if (queue->ranks->info.rank == 0 || state->asked) return;
    submit(queue, (request){.kind = ASK, .worker = worker, .input = state->input, .headway = state->headway});
    state->asked = true;
}

barn_grant barn_work_queue_take(barn_work_queue *queue, unsigned worker, barn_headway headway) {
    worker_state *state = &queue->workers[worker];
    barn_grant grant;
    state->headway = headway;
    if (queue->ranks->info.rank == 0) {
        pthread_mutex_lock(&queue->lock);
        while (!decide(queue, state->input, &grant)) pthread_cond_wait(&queue->changed, &queue->lock);
        pthread_mutex_unlock(&queue->lock);
    } else {
        ask_ahead(queue, worker);
        g_autofree barn_grant *answer = barn_ranks_receive(queue->ranks, 0, BARN_TAG_GRANT + (int)worker).bytes;
        grant = *answer;
        state->asked = false;
    }
    state->input = grant.input;
    if (grant.kind == BARN_GRANT_PARTITIONS) ask_ahead(queue, worker);
    return grant;
}

/* An opener with nothing to share may be busy for long, and so does not take another input in advance. */
uint64_t barn_work_queue_offer(barn_work_queue *queue, unsigned worker, size_t input, uint64_t first, uint64_t end) {
    uint64_t kept = first + grant_size(queue, end - first);
    submit(queue, (request){.kind = OFFER, .input = input, .first = kept, .end = end});
    if (first < end) ask_ahead(queue, worker);
    return kept;
}

void barn_work_queue_stop(barn_work_queue *queue) { submit(queue, (request){.kind = STOP}); }

void barn_work_queue_leave(barn_work_queue *queue) { submit(queue, (request){.kind = LEAVE}); }

bool barn_work_queue_deposit(barn_work_queue *queue, const void *bytes, size_t size, barn_error *err) {
    g_auto(barn_buffer) message = {0};
    request head = {.kind = DEPOSIT};
    if (!barn_buffer_append(&message, &head, sizeof head, err) || !barn_buffer_append(&message, bytes, size, err))
        return false;
    barn_ranks_send(queue->ranks, 0, BARN_TAG_REQUEST, message.data, message.size);
    return true;
}

static void answer_all(barn_work_queue *queue) {
    guint answered = 0;
    for (; answered < queue->unanswered->len; answered++) {
        const request *ask = &g_array_index(queue->unanswered, request, answered);
        barn_grant grant;
        pthread_mutex_lock(&queue->lock);
        bool decided = decide(queue, ask->input, &grant);
        pthread_mutex_unlock(&queue->lock);
        if (!decided) break;
        barn_ranks_send(queue->ranks, ask->rank, BARN_TAG_GRANT + (int)ask->worker, &grant, sizeof grant);
    }
    if (answered > 0) g_array_remove_range(queue->unanswered, 0, answered);
}

bool barn_work_queue_serve(barn_work_queue *queue, void (*receive)(void *context, const void *bytes, size_t size),
                           void *context) {
    bool any = false;
    for (barn_message message; barn_ranks_poll(queue->ranks, BARN_ANY_RANK, BARN_TAG_REQUEST, &message); any = true) {
        g_autofree request *what = message.bytes;
        switch (what->kind) {
        case ASK:
            queue->headways[what->rank] = what->headway;
            g_array_append_vals(queue->unanswered, what, 1);
            break;
        case DEPOSIT: receive(context, what + 1, message.size - sizeof *what); break;
        case LEAVE: queue->ranks_left++; break;
        default: enter(queue, what);
        }
    }
    answer_all(queue);
    return any;
}

bool barn_work_queue_all_left(const barn_work_queue *queue) { return queue->ranks_left == queue->ranks->info.size - 1; }

barn_headway barn_work_queue_headway(const barn_work_queue *queue) {
    barn_headway sum = {0};
    for (int i = 1; i < queue->ranks->info.size; i++) {
        sum.events += queue->headways[i].events;
        sum.inputs += queue->headways[i].inputs;
    }
    return sum;
}
