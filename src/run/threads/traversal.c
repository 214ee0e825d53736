/* traversal.c - the calling thread's side of a traversal: sets it up, watches over it, takes its products, and ends it.
 */
#include "dataset/friends.h"
#include "run/threads/allocation.h"
#include "run/threads/find_repeats.h"
#include "run/threads/workers.h"
#include <errno.h>
#include <unistd.h>

enum {
    MAX_THREADS = 4096,
    TICK_NS = 50 * 1000 * 1000,
    /* After an error, what comes before it in the input has this long to show an earlier one. */
    GRACE_SECONDS = 5,
};

unsigned barn_run_threads(const barn_run_options *options) {
    if (options && options->threads) return MIN(options->threads, MAX_THREADS);
    return barn_allocated_cores(options && options->ranks ? options->ranks->info.neighbours : 1);
}

/* Share s of n is the stretch from s / n to (s + 1) / n of the inputs, each of which counts the same. */
static void choose_share(barn_traversal *traversal, bool split_among_ranks) {
    uint64_t share = traversal->options.share, shares = MAX(traversal->options.shares, 1),
             inputs = barn_dataset_size(traversal->dataset);
    bool whole_inputs = traversal->options.skip_bad_files || !traversal->ops.visit || traversal->ops.whole_inputs;
    uint64_t outer = shares, ranks = split_among_ranks ? barn_ranks_size(traversal->options.ranks) : 1;
    uint64_t rank = split_among_ranks ? barn_ranks_rank(traversal->options.ranks) : 0;
    /* In units of 1 / (outer * ranks) of an input. */
    shares *= ranks;
    uint64_t from = share * inputs * ranks, to = (share + 1) * inputs * ranks;
    if (whole_inputs || inputs >= outer) from -= from % shares, to -= to % shares;
    uint64_t each = (to - from) / ranks;
    from += rank * each, to = from + each;
    if (whole_inputs) from -= from % shares, to -= to % shares;

    traversal->shares = shares;
    traversal->first_input = traversal->next_input = from / shares;
    traversal->end_input = from == to ? traversal->first_input : (to + shares - 1) / shares;
    traversal->start = from % shares;
    traversal->stop = to % shares ? to % shares : shares;
}

/* A misspelt path should not have to wait for all the files before it. */
static bool check_paths(barn_traversal *traversal, barn_error *err) {
    if (traversal->options.skip_bad_files || traversal->ordered || traversal->ops.wants || traversal->dataset->cache ||
        barn_ranks_rank(traversal->options.ranks) > 0)
        return true;
    for (size_t i = traversal->first_input; i < traversal->end_input; i++) {
        const barn_member *input = barn_dataset_member(traversal->dataset, i);
        if (!input->unchecked || access(input->url, F_OK) == 0 || errno != ENOENT) continue;
        barn_source *source = barn_dataset_open(traversal->dataset, i, err);
        if (!source) return false;
        barn_source_close(source);
    }
    return true;
}

/* Ranks that expanded a glob differently would count some files twice and others never. */
static bool check_same_inputs(barn_traversal *traversal, barn_error *err) {
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_MD5);
    for (size_t i = 0; i < barn_dataset_size(traversal->dataset); i++) {
        const char *url = barn_dataset_url(traversal->dataset, i);
        g_checksum_update(sum, (const guchar *)url, (gssize)strlen(url) + 1);
    }
    const char *mine = g_checksum_get_string(sum);
    size_t size = strlen(mine);
    g_autofree char *first = barn_ranks_broadcast(traversal->options.ranks, 0, mine, &size);
    bool same = strcmp(mine, first) == 0 ||
                barn_fail(err, BARN_ERROR_USAGE,
                          "its inputs are not those of rank 0; if each rank has files of its own, open them as local");
    return barn_ranks_agree(traversal->options.ranks, same, err);
}

static bool check_traversal(const barn_traversal *traversal, barn_error *err) {
    const barn_run_options *options = &traversal->options;
    if (barn_dataset_size(traversal->dataset) == 0 && !traversal->dataset->local)
        return barn_fail(err, BARN_ERROR_USAGE, "there is no input");
    if (options->shares > (uint64_t)(INT32_MAX / barn_ranks_size(options->ranks)) ||
        options->share >= MAX(options->shares, 1))
        return barn_fail(err, BARN_ERROR_USAGE, "there is no share %" PRIu64 " of %" PRIu64, options->share,
                         options->shares);
    return true;
}

/* A cache that is spread over the ranks serves only traversals in which each can do the part that it holds. */
static void choose_cache(barn_traversal *traversal, bool can_be_placed) {
    barn_cache *cache = traversal->dataset->cache;
    if (!cache || (barn_cache_is_spread(cache) && !can_be_placed) || !barn_cache_claim(cache)) return;
    traversal->cache = cache;
    traversal->placed = barn_cache_is_spread(cache);
}

barn_traversal *barn_traversal_new(barn_dataset *dataset, const barn_run_options *options, barn_traversal_mode mode,
                                   const barn_traversal_ops *ops, void *context, barn_error *err) {
    g_autoptr(barn_traversal) traversal = g_new0(barn_traversal, 1);
    traversal->dataset = dataset;
    if (options) traversal->options = *options;
    traversal->ops = *ops;
    traversal->context = context;
    traversal->ordered = mode == BARN_TRAVERSAL_ORDERED;
    traversal->threads = barn_run_threads(options);
    traversal->horizon = (barn_position){SIZE_MAX, 0};
    traversal->skips = g_array_new(false, false, sizeof(barn_skip));
    traversal->workers = g_new0(barn_worker, traversal->threads);
    barn_ranks *ranks = traversal->options.ranks;
    for (unsigned i = 0; i < traversal->threads; i++)
        traversal->workers[i] =
            (barn_worker){.traversal = traversal, .spending = {.rank = barn_ranks_rank(ranks), .thread = i}};
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&traversal->supervisor_needed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_cond_init(&traversal->work_changed, NULL);
    pthread_mutex_init(&traversal->lock, NULL);

    bool shared = barn_ranks_size(ranks) > 1 && !dataset->local, ok = check_traversal(traversal, err);
    choose_cache(traversal, shared && (mode == BARN_TRAVERSAL_DYNAMIC || ops->takes_held));
    ok = ok && (!ops->visit || barn_disk_cache_open(barn_ranks_size(ranks) > 1, &traversal->disk, err));
    if (ok) choose_share(traversal, shared && mode != BARN_TRAVERSAL_DYNAMIC && !traversal->placed);
    barn_dataset_forget_lookups(dataset);
    ok = ok && check_paths(traversal, err) &&
         (!ops->visit || shared ||
          barn_find_duplicates(dataset, traversal->first_input, traversal->end_input, &traversal->options, err));
    if (!barn_ranks_agree(ranks, ok, err)) return NULL;
    if (shared && !check_same_inputs(traversal, err)) return NULL;
    if (shared && ops->visit && !barn_share_duplicates(dataset, &traversal->options, err)) return NULL;
    if (shared && mode == BARN_TRAVERSAL_DYNAMIC && !traversal->placed)
        traversal->queue = barn_work_queue_new(ranks, traversal->first_input, traversal->end_input, traversal->threads);
    return g_steal_pointer(&traversal);
}

void barn_traversal_inputs(const barn_traversal *traversal, size_t *first, size_t *end) {
    *first = traversal->first_input;
    *end = traversal->end_input;
}

barn_disk_cache *barn_traversal_disk_cache(const barn_traversal *traversal) { return traversal->disk; }

const atomic_bool *barn_traversal_cancelled(const barn_traversal *traversal) { return &traversal->cancelled; }

bool barn_traversal_deposit(barn_traversal *traversal, const void *bytes, size_t size, barn_error *err) {
    return barn_work_queue_deposit(traversal->queue, bytes, size, err);
}

void barn_traversal_stop(barn_traversal *traversal, const barn_error *error) {
    pthread_mutex_lock(&traversal->lock);
    barn_workers_fail(traversal, (barn_position){0, 0}, error);
    pthread_mutex_unlock(&traversal->lock);
    traversal->cancelled = true;
}

static barn_progress measure(barn_traversal *traversal, barn_headway done, uint64_t now) {
    double inputs = (double)(traversal->end_input - traversal->first_input) -
                    (double)(traversal->start + traversal->shares - traversal->stop) / (double)traversal->shares;
    if (traversal->queue && barn_ranks_rank(traversal->options.ranks) == 0) {
        barn_headway others = barn_work_queue_headway(traversal->queue);
        done.events += others.events;
        done.inputs += others.inputs;
    }
    double fraction = done.inputs > 0 && inputs > 0 ? MIN(done.inputs / inputs, 1) : -1;
    return (barn_progress){done.events, fraction, (double)(now - traversal->begin_ns) / 1e9,
                           .cached_bytes = traversal->cached_bytes};
}

/* With the lock held; unlocks. */
static void tick(barn_traversal *traversal, uint64_t now) {
    barn_headway done = traversal->headway;
    barn_cached cached = traversal->cached;
    bool failed = traversal->failed;
    pthread_mutex_unlock(&traversal->lock);
    traversal->tick_ns = now + TICK_NS;
    barn_progress progress = measure(traversal, done, now);
    progress.events += cached.events;
    progress.cached_outputs = cached.outputs;
    barn_error error;
    bool ok = traversal->cancelled || !traversal->options.on_progress ||
              traversal->options.on_progress(traversal->options.context, &progress) ||
              barn_fail(&error, BARN_ERROR_CANCELLED, "cancelled");
    ok = ok && (traversal->cancelled || !traversal->ops.tick || traversal->ops.tick(traversal->context, &error));
    if (!ok) barn_traversal_stop(traversal, &error);
    pthread_mutex_lock(&traversal->lock);

    if (failed && !traversal->failure_ns) traversal->failure_ns = now;
    if (failed && !traversal->ordered && now - traversal->failure_ns > GRACE_SECONDS * UINT64_C(1000000000)) {
        traversal->horizon = (barn_position){0, 0};
        traversal->cancelled = true;
    }
}

static void receive_deposit(void *context, const void *bytes, size_t size) {
    barn_traversal *traversal = context;
    barn_error error;
    if (!traversal->ops.receive(traversal->context, bytes, size, &error)) barn_traversal_stop(traversal, &error);
}

static bool keeps_books(const barn_traversal *traversal) {
    return traversal->queue && barn_ranks_rank(traversal->options.ranks) == 0;
}

/* With the lock held: sleeps until a worker has news, or something is due. */
static void watch(barn_traversal *traversal) {
    enum { SHORTEST_POLL_NS = 50 * 1000, MOST_DOUBLINGS = 4 };
    uint64_t until = traversal->tick_ns;
    if (keeps_books(traversal)) until = MIN(until, barn_now_ns() + (SHORTEST_POLL_NS << traversal->quiet_polls));
    struct timespec deadline = {.tv_sec = (time_t)(until / 1000000000), .tv_nsec = (long)(until % 1000000000)};
    pthread_cond_timedwait(&traversal->supervisor_needed, &traversal->lock, &deadline);
    if (keeps_books(traversal)) {
        pthread_mutex_unlock(&traversal->lock);
        bool busy = barn_work_queue_serve(traversal->queue, receive_deposit, traversal);
        pthread_mutex_lock(&traversal->lock);
        traversal->quiet_polls = busy ? 0 : MIN(traversal->quiet_polls + 1, MOST_DOUBLINGS);
    }
}

/* With the lock held: starts the first worker, or ticks if it is time. */
static void attend(barn_traversal *traversal) {
    uint64_t now = barn_now_ns();
    if (traversal->begun) {
        if (now >= traversal->tick_ns) tick(traversal, now);
        return;
    }
    traversal->begun = true;
    traversal->begin_ns = now;
    traversal->tick_ns = now + TICK_NS;
    barn_workers_grow(traversal);
    barn_error error;
    if (traversal->started == 0 && !barn_fail(&error, BARN_ERROR_LIMIT, "the system refuses to start a thread"))
        barn_workers_fail(traversal, (barn_position){0, 0}, &error);
}

/* With the lock held; unlocks. */
static void drop_turn(barn_traversal *traversal, barn_turn *turn) {
    if (turn->product && traversal->ops.discard) {
        pthread_mutex_unlock(&traversal->lock);
        traversal->ops.discard(traversal->context, turn->product);
        pthread_mutex_lock(&traversal->lock);
    }
    barn_workers_release(traversal, turn->input);
    g_free(turn);
}

static bool is_settled(const barn_traversal *traversal, const barn_turn *turn) {
    return turn->done && (!traversal->options.skip_bad_files || (!turn->input->stocked && turn->input->running == 0));
}

/* With the lock held: waits for the first turn. NULL if no more will come before the horizon. */
static barn_turn *pop_turn(barn_traversal *traversal) {
    for (;; watch(traversal)) {
        attend(traversal);
        barn_turn *turn = g_queue_peek_head(&traversal->turns);
        if (!turn && traversal->ended == traversal->started) return NULL;
        if (!turn) continue;
        uint64_t step = traversal->options.skip_bad_files ? UINT64_MAX - 1 : turn->place.index + 1;
        if (!barn_position_before((barn_position){turn->input->public.index, step}, traversal->horizon)) return NULL;
        if (!is_settled(traversal, turn)) continue;
        pthread_cond_broadcast(&traversal->work_changed);
        return g_queue_pop_head(&traversal->turns);
    }
}

bool barn_traversal_next(barn_traversal *traversal, barn_place *place, void **product, barn_error *err) {
    pthread_mutex_lock(&traversal->lock);
    barn_turn *turn = traversal->handed_out;
    do {
        if (turn) drop_turn(traversal, turn);
        turn = pop_turn(traversal);
    } while (turn && (turn->input->bad || !turn->place.partition.exists));
    traversal->handed_out = turn;
    *place = turn ? turn->place : (barn_place){0};
    *product = turn ? g_steal_pointer(&turn->product) : NULL;
    bool ok = turn || !traversal->failed;
    if (!ok && err) *err = traversal->error;
    pthread_mutex_unlock(&traversal->lock);
    return ok;
}

/* With the lock held, once the workers have ended or been stopped. */
static void disband(barn_traversal *traversal) {
    while (traversal->ended < traversal->started) pthread_cond_wait(&traversal->supervisor_needed, &traversal->lock);
    for (; traversal->joined < traversal->started; traversal->joined++)
        pthread_join(traversal->workers[traversal->joined].thread, NULL);
    if (traversal->handed_out) drop_turn(traversal, g_steal_pointer(&traversal->handed_out));
    while (traversal->turns.length > 0) drop_turn(traversal, g_queue_pop_head(&traversal->turns));
    while (traversal->inputs.length > 0) barn_workers_release(traversal, g_queue_peek_head(&traversal->inputs));
}

static int compare_skips(const void *a, const void *b) {
    size_t first = ((const barn_skip *)a)->input, second = ((const barn_skip *)b)->input;
    return (first > second) - (first < second);
}

static void clear_skips(barn_traversal *traversal) {
    for (guint i = 0; i < traversal->skips->len; i++) g_free(g_array_index(traversal->skips, barn_skip, i).reason);
    g_array_set_size(traversal->skips, 0);
}

/* Each travels as its input's number and the terminated reason. */
static bool share_skips(barn_traversal *traversal, barn_error *err) {
    g_auto(barn_buffer) bytes = {0};
    bool ok = true;
    for (guint i = 0; ok && i < traversal->skips->len; i++) {
        const barn_skip *skip = &g_array_index(traversal->skips, barn_skip, i);
        ok = barn_buffer_append(&bytes, &skip->input, sizeof skip->input, err) &&
             barn_buffer_append(&bytes, skip->reason, strlen(skip->reason) + 1, err);
    }
    if (!barn_ranks_agree(traversal->options.ranks, ok, err) ||
        !barn_ranks_concatenate(traversal->options.ranks, &bytes, err))
        return false;
    clear_skips(traversal);
    for (size_t at = 0; at < bytes.size;) {
        barn_skip skip = {.reason = g_strdup((char *)bytes.data + at + sizeof skip.input)};
        memcpy(&skip.input, (char *)bytes.data + at, sizeof skip.input);
        g_array_append_val(traversal->skips, skip);
        at += sizeof skip.input + strlen(skip.reason) + 1;
    }
    return true;
}

static bool check_skips(barn_traversal *traversal, barn_error *err) {
    bool local = traversal->dataset->local;
    if (!local && barn_ranks_size(traversal->options.ranks) > 1 && !share_skips(traversal, err)) return false;
    g_array_sort(traversal->skips, compare_skips);
    if (local || traversal->options.shares || traversal->skips->len < barn_dataset_size(traversal->dataset))
        return true;
    return barn_fail(err, BARN_ERROR_FORMAT, "no input could be read: %s",
                     g_array_index(traversal->skips, barn_skip, 0).reason);
}

static void tell_of_skips(const barn_traversal *traversal) {
    const barn_run_options *options = &traversal->options;
    size_t input = 0;
    const char *reason = NULL;
    for (size_t i = 0; options->on_skipped && barn_traversal_skipped(traversal, i, &input, &reason); i++)
        options->on_skipped(options->context, barn_dataset_url(traversal->dataset, input), reason);
}

bool barn_traversal_finish(barn_traversal *traversal, barn_error *err) {
    pthread_mutex_lock(&traversal->lock);
    for (attend(traversal); traversal->ended < traversal->started ||
                            (keeps_books(traversal) && !barn_work_queue_all_left(traversal->queue));
         attend(traversal))
        watch(traversal);
    disband(traversal);
    pthread_mutex_unlock(&traversal->lock);
    if (traversal->queue && !keeps_books(traversal)) barn_work_queue_leave(traversal->queue);
    if (traversal->failed && err) *err = traversal->error;
    bool ok = barn_ranks_agree(traversal->options.ranks, !traversal->failed, err) &&
              (!traversal->options.skip_bad_files || check_skips(traversal, err));
    traversal->finish_ns = barn_now_ns();
    if (ok && traversal->ordered) tell_of_skips(traversal); /* whoever wants only the rows never asks for the report */
    for (const char *text;
         ok && traversal->options.on_warning && (text = barn_dataset_next_warning(traversal->dataset));)
        traversal->options.on_warning(traversal->options.context, text);
    return ok;
}

bool barn_traversal_skipped(const barn_traversal *traversal, size_t index, size_t *input, const char **reason) {
    if (index >= traversal->skips->len) return false;
    *input = g_array_index(traversal->skips, barn_skip, index).input;
    *reason = g_array_index(traversal->skips, barn_skip, index).reason;
    return true;
}

bool barn_traversal_report(barn_traversal *traversal, barn_error *err) {
    const barn_run_options *options = &traversal->options;
    if (!traversal->ordered) tell_of_skips(traversal);
    if (!options->profile) return true;
    uint64_t now = barn_now_ns();
    traversal->workers[0].spending.reduce_ns += now - traversal->finish_ns;
    traversal->workers[0].spending.cached = traversal->cached;
    for (unsigned i = 0; i < traversal->started; i++) {
        barn_spending *spending = &traversal->workers[i].spending;
        spending->wall_ns = now - traversal->begin_ns;
        g_strlcpy(spending->host, g_get_host_name(), sizeof spending->host);
        barn_profile_add(options->profile, spending);
    }
    return barn_profile_gather(options->profile, options->ranks, err);
}

void barn_traversal_free(barn_traversal *traversal) {
    if (!traversal) return;
    if (traversal->joined < traversal->started) barn_traversal_stop(traversal, NULL);
    pthread_mutex_lock(&traversal->lock);
    disband(traversal);
    pthread_mutex_unlock(&traversal->lock);
    if (traversal->cache) barn_cache_release(traversal->cache);
    barn_disk_cache_close(traversal->disk);
    barn_work_queue_free(traversal->queue);
    clear_skips(traversal);
    g_array_unref(traversal->skips);
    pthread_mutex_destroy(&traversal->lock);
    pthread_cond_destroy(&traversal->work_changed);
    pthread_cond_destroy(&traversal->supervisor_needed);
    g_free(traversal->workers);
    g_free(traversal);
}

bool barn_traversal_run(barn_dataset *dataset, const barn_run_options *options, barn_traversal_mode mode,
                        const barn_traversal_ops *ops, void *context, barn_error *err) {
    g_autoptr(barn_traversal) traversal = barn_traversal_new(dataset, options, mode, ops, context, err);
    return traversal && barn_traversal_finish(traversal, err) && barn_traversal_report(traversal, err);
}
