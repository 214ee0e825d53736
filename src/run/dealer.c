/* dealer.c - the books on rank 0, and the messages with which other ranks reach them. */
#include "run/dealer.h"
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

struct barn_dealer {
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

barn_dealer *barn_dealer_new(barn_ranks *ranks, size_t first_input, size_t end_input, unsigned threads) {
    barn_dealer *dealer = g_new(barn_dealer, 1);
    *dealer = (barn_dealer){
        .ranks = ranks,
        .all_workers = (uint64_t)threads * ranks->info.size,
        .workers = g_new0(worker_state, threads),
        .next_input = first_input,
        .end_input = end_input,
        .stocks = g_array_new(false, false, sizeof(stock)),
        .unanswered = g_array_new(false, false, sizeof(request)),
        .headways = g_new0(barn_headway, ranks->info.size),
    };
    for (unsigned i = 0; i < threads; i++) dealer->workers[i].input = SIZE_MAX;
    pthread_mutex_init(&dealer->lock, NULL);
    pthread_cond_init(&dealer->changed, NULL);
    return dealer;
}

void barn_dealer_free(barn_dealer *dealer) {
    if (!dealer) return;
    pthread_mutex_destroy(&dealer->lock);
    pthread_cond_destroy(&dealer->changed);
    g_array_unref(dealer->stocks);
    g_array_unref(dealer->unanswered);
    g_free(dealer->headways);
    g_free(dealer->workers);
    g_free(dealer);
}

/* Grants shrink towards the end of an input, so that no worker is left with much while the others idle. */
static uint64_t grant_size(const barn_dealer *dealer, uint64_t left) {
    return MIN(left, CLAMP(left / (4 * dealer->all_workers), 1, MAX_GRANT));
}

static barn_grant grant_from(barn_dealer *dealer, guint index) {
    stock *from = &g_array_index(dealer->stocks, stock, index);
    barn_grant grant = {BARN_GRANT_PARTITIONS, from->input, from->next, 0};
    grant.end = from->next += grant_size(dealer, from->end - from->next);
    if (from->next == from->end) g_array_remove_index_fast(dealer->stocks, index);
    return grant;
}

/* Prefers the input that the worker has open, then a new one, then the one with most left.
 * False if the answer depends on an input that is still being opened. */
static bool decide(barn_dealer *dealer, size_t open_input, barn_grant *grant) {
    *grant = (barn_grant){.kind = BARN_GRANT_NONE};
    if (dealer->stopped) return true;
    guint largest = 0;
    const stock *stocks = (const stock *)dealer->stocks->data;
    for (guint i = 0; i < dealer->stocks->len; i++) {
        if (stocks[i].input == open_input) {
            *grant = grant_from(dealer, i);
            return true;
        }
        if (stocks[i].end - stocks[i].next > stocks[largest].end - stocks[largest].next) largest = i;
    }
    if (dealer->next_input < dealer->end_input) {
        *grant = (barn_grant){.kind = BARN_GRANT_INPUT, .input = dealer->next_input++};
        dealer->opening++;
    } else if (dealer->stocks->len > 0) {
        *grant = grant_from(dealer, largest);
    }
    return grant->kind != BARN_GRANT_NONE || dealer->opening == 0;
}

/* Enters an OFFER or a STOP in the books. */
static void enter(barn_dealer *dealer, const request *what) {
    pthread_mutex_lock(&dealer->lock);
    stock offered = {what->input, what->first, what->end};
    if (what->kind == STOP) dealer->stopped = true;
    if (what->kind == OFFER) dealer->opening--;
    if (what->first < what->end) g_array_append_val(dealer->stocks, offered);
    pthread_cond_broadcast(&dealer->changed);
    pthread_mutex_unlock(&dealer->lock);
}

static void submit(barn_dealer *dealer, request what) {
    what.rank = dealer->ranks->info.rank;
    if (what.rank == 0)
        enter(dealer, &what);
    else
        barn_ranks_send(dealer->ranks, 0, BARN_TAG_REQUEST, &what, sizeof what);
}

static void ask_ahead(barn_dealer *dealer, unsigned worker) {
    worker_state *state = &dealer->workers[worker];
    if (dealer->ranks->info.rank == 0 || state->asked) return;
    submit(dealer, (request){.kind = ASK, .worker = worker, .input = state->input, .headway = state->headway});
    state->asked = true;
}

barn_grant barn_dealer_take(barn_dealer *dealer, unsigned worker, barn_headway headway) {
    worker_state *state = &dealer->workers[worker];
    barn_grant grant;
    state->headway = headway;
    if (dealer->ranks->info.rank == 0) {
        pthread_mutex_lock(&dealer->lock);
        while (!decide(dealer, state->input, &grant)) pthread_cond_wait(&dealer->changed, &dealer->lock);
        pthread_mutex_unlock(&dealer->lock);
    } else {
        ask_ahead(dealer, worker);
        g_autofree barn_grant *answer = barn_ranks_receive(dealer->ranks, 0, BARN_TAG_GRANT + (int)worker).bytes;
        grant = *answer;
        state->asked = false;
    }
    state->input = grant.input;
    if (grant.kind == BARN_GRANT_PARTITIONS) ask_ahead(dealer, worker);
    return grant;
}

/* An opener with nothing to share may be busy for long, and so does not take another input in advance. */
uint64_t barn_dealer_offer(barn_dealer *dealer, unsigned worker, size_t input, uint64_t first, uint64_t end) {
    uint64_t kept = first + grant_size(dealer, end - first);
    submit(dealer, (request){.kind = OFFER, .input = input, .first = kept, .end = end});
    if (first < end) ask_ahead(dealer, worker);
    return kept;
}

void barn_dealer_stop(barn_dealer *dealer) { submit(dealer, (request){.kind = STOP}); }

void barn_dealer_leave(barn_dealer *dealer) { submit(dealer, (request){.kind = LEAVE}); }

bool barn_dealer_deposit(barn_dealer *dealer, const void *bytes, size_t size, barn_error *err) {
    g_auto(barn_buffer) message = {0};
    request head = {.kind = DEPOSIT};
    if (!barn_buffer_append(&message, &head, sizeof head, err) || !barn_buffer_append(&message, bytes, size, err))
        return false;
    barn_ranks_send(dealer->ranks, 0, BARN_TAG_REQUEST, message.data, message.size);
    return true;
}

static void answer_all(barn_dealer *dealer) {
    guint answered = 0;
    for (; answered < dealer->unanswered->len; answered++) {
        const request *ask = &g_array_index(dealer->unanswered, request, answered);
        barn_grant grant;
        pthread_mutex_lock(&dealer->lock);
        bool decided = decide(dealer, ask->input, &grant);
        pthread_mutex_unlock(&dealer->lock);
        if (!decided) break;
        barn_ranks_send(dealer->ranks, ask->rank, BARN_TAG_GRANT + (int)ask->worker, &grant, sizeof grant);
    }
    if (answered > 0) g_array_remove_range(dealer->unanswered, 0, answered);
}

bool barn_dealer_serve(barn_dealer *dealer, void (*receive)(void *context, const void *bytes, size_t size),
                       void *context) {
    bool any = false;
    for (barn_message message; barn_ranks_poll(dealer->ranks, BARN_ANY_RANK, BARN_TAG_REQUEST, &message); any = true) {
        g_autofree request *what = message.bytes;
        switch (what->kind) {
        case ASK:
            dealer->headways[what->rank] = what->headway;
            g_array_append_vals(dealer->unanswered, what, 1);
            break;
        case DEPOSIT: receive(context, what + 1, message.size - sizeof *what); break;
        case LEAVE: dealer->ranks_left++; break;
        default: enter(dealer, what);
        }
    }
    answer_all(dealer);
    return any;
}

bool barn_dealer_all_left(const barn_dealer *dealer) { return dealer->ranks_left == dealer->ranks->info.size - 1; }

barn_headway barn_dealer_headway(const barn_dealer *dealer) {
    barn_headway sum = {0};
    for (int i = 1; i < dealer->ranks->info.size; i++) {
        sum.events += dealer->headways[i].events;
        sum.inputs += dealer->headways[i].inputs;
    }
    return sum;
}
