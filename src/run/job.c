/* job.c - the calling thread's side of a job: sets it up, watches over it, takes its products, and ends it. */
#include "run/crew.h"
#include <errno.h>
#include <sched.h>
#include <unistd.h>

enum {
    MAX_THREADS = 4096,
    TICK_NS = 50 * 1000 * 1000,
    /* After an error, what comes before it in the input has this long to show an earlier one. */
    GRACE_SECONDS = 5,
};

/* The cores that a container's CPU quota pays for, or 0. */
static unsigned quota_cores(void) {
    g_autofree char *text = NULL;
    if (!g_file_get_contents("/sys/fs/cgroup/cpu.max", &text, NULL, NULL)) return 0;
    char *rest = NULL;
    uint64_t quota = g_ascii_strtoull(text, &rest, 10), period = g_ascii_strtoull(rest, NULL, 10);
    return period ? (quota + period - 1) / period : 0;
}

unsigned barn_run_threads(const barn_run_options *options) {
    if (options && options->threads) return MIN(options->threads, MAX_THREADS);
    cpu_set_t allowed;
    unsigned cores =
        sched_getaffinity(0, sizeof allowed, &allowed) ? g_get_num_processors() : (unsigned)CPU_COUNT(&allowed);
    unsigned quota = quota_cores(), neighbours = options && options->ranks ? options->ranks->info.neighbours : 1;
    return MAX((quota ? MIN(cores, quota) : cores) / neighbours, 1);
}

/* Share s of n is the stretch from s / n to (s + 1) / n of the inputs, each of which counts the same. */
static void choose_share(barn_job *job, bool split_among_ranks) {
    uint64_t share = job->options.share, shares = MAX(job->options.shares, 1), inputs = barn_dataset_size(job->dataset);
    bool whole_inputs = job->options.skip_bad_files || !job->ops.visit;
    uint64_t outer = shares, ranks = split_among_ranks ? barn_ranks_size(job->options.ranks) : 1;
    uint64_t rank = split_among_ranks ? barn_ranks_rank(job->options.ranks) : 0;
    /* In units of 1 / (outer * ranks) of an input. */
    shares *= ranks;
    uint64_t from = share * inputs * ranks, to = (share + 1) * inputs * ranks;
    if (whole_inputs || inputs >= outer) from -= from % shares, to -= to % shares;
    uint64_t each = (to - from) / ranks;
    from += rank * each, to = from + each;
    if (whole_inputs) from -= from % shares, to -= to % shares;

    job->shares = shares;
    job->first_input = job->next_input = from / shares;
    job->end_input = from == to ? job->first_input : (to + shares - 1) / shares;
    job->start = from % shares;
    job->stop = to % shares ? to % shares : shares;
}

/* A misspelt path should not have to wait for all the files before it. */
static bool check_paths(barn_job *job, barn_error *err) {
    if (job->options.skip_bad_files || job->ordered || job->ops.wants || job->dataset->cache ||
        barn_ranks_rank(job->options.ranks) > 0)
        return true;
    for (size_t i = job->first_input; i < job->end_input; i++) {
        const barn_member *input = barn_dataset_member(job->dataset, i);
        if (!input->unchecked || access(input->url, F_OK) == 0 || errno != ENOENT) continue;
        barn_source *source = barn_dataset_open(job->dataset, i, err);
        if (!source) return false;
        barn_source_close(source);
    }
    return true;
}

/* Ranks that expanded a glob differently would count some files twice and others never. */
static bool check_same_inputs(barn_job *job, barn_error *err) {
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_MD5);
    for (size_t i = 0; i < barn_dataset_size(job->dataset); i++) {
        const char *url = barn_dataset_url(job->dataset, i);
        g_checksum_update(sum, (const guchar *)url, (gssize)strlen(url) + 1);
    }
    const char *mine = g_checksum_get_string(sum);
    size_t size = strlen(mine);
    g_autofree char *first = barn_ranks_broadcast(job->options.ranks, 0, mine, &size);
    bool same = strcmp(mine, first) == 0 ||
                barn_fail(err, BARN_ERROR_USAGE,
                          "its inputs are not those of rank 0; if each rank has files of its own, open them as local");
    return barn_ranks_agree(job->options.ranks, same, err);
}

static bool check_job(const barn_job *job, barn_error *err) {
    const barn_run_options *options = &job->options;
    if (barn_dataset_size(job->dataset) == 0 && !job->dataset->local)
        return barn_fail(err, BARN_ERROR_USAGE, "there is no input");
    if (options->shares > (uint64_t)(INT32_MAX / barn_ranks_size(options->ranks)) ||
        options->share >= MAX(options->shares, 1))
        return barn_fail(err, BARN_ERROR_USAGE, "there is no share %" PRIu64 " of %" PRIu64, options->share,
                         options->shares);
    return true;
}

/* A cache that is spread over the ranks serves only jobs in which each can do the part that it holds. */
static void choose_cache(barn_job *job, bool can_be_placed) {
    barn_cache *cache = job->dataset->cache;
    if (!cache || (barn_cache_is_spread(cache) && !can_be_placed) || !barn_cache_claim(cache)) return;
    job->cache = cache;
    job->placed = barn_cache_is_spread(cache);
}

barn_job *barn_job_new(barn_dataset *dataset, const barn_run_options *options, barn_job_mode mode,
                       const barn_job_ops *ops, void *context, barn_error *err) {
    g_autoptr(barn_job) job = g_new0(barn_job, 1);
    job->dataset = dataset;
    if (options) job->options = *options;
    job->ops = *ops;
    job->context = context;
    job->ordered = mode == BARN_JOB_ORDERED;
    job->threads = barn_run_threads(options);
    job->horizon = (barn_position){SIZE_MAX, 0};
    job->skips = g_array_new(false, false, sizeof(barn_skip));
    job->workers = g_new0(barn_worker, job->threads);
    barn_ranks *ranks = job->options.ranks;
    for (unsigned i = 0; i < job->threads; i++)
        job->workers[i] = (barn_worker){.job = job, .spending = {.rank = barn_ranks_rank(ranks), .thread = i}};
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&job->supervisor_needed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_cond_init(&job->work_changed, NULL);
    pthread_mutex_init(&job->lock, NULL);

    bool shared = barn_ranks_size(ranks) > 1 && !dataset->local, ok = check_job(job, err);
    choose_cache(job, shared && (mode == BARN_JOB_DYNAMIC || ops->takes_held));
    if (ok) choose_share(job, shared && mode != BARN_JOB_DYNAMIC && !job->placed);
    if (!barn_ranks_agree(ranks, ok && check_paths(job, err), err)) return NULL;
    if (shared && !check_same_inputs(job, err)) return NULL;
    if (shared && mode == BARN_JOB_DYNAMIC && !job->placed)
        job->dealer = barn_dealer_new(ranks, job->first_input, job->end_input, job->threads);
    return g_steal_pointer(&job);
}

const atomic_bool *barn_job_cancelled(const barn_job *job) { return &job->cancelled; }

bool barn_job_deposit(barn_job *job, const void *bytes, size_t size, barn_error *err) {
    return barn_dealer_deposit(job->dealer, bytes, size, err);
}

void barn_job_stop(barn_job *job, const barn_error *error) {
    pthread_mutex_lock(&job->lock);
    barn_crew_fail(job, (barn_position){0, 0}, error);
    pthread_mutex_unlock(&job->lock);
    job->cancelled = true;
}

static barn_progress measure(barn_job *job, barn_headway done, uint64_t now) {
    double inputs = (double)(job->end_input - job->first_input) -
                    (double)(job->start + job->shares - job->stop) / (double)job->shares;
    if (job->dealer && barn_ranks_rank(job->options.ranks) == 0) {
        barn_headway others = barn_dealer_headway(job->dealer);
        done.events += others.events;
        done.inputs += others.inputs;
    }
    double fraction = done.inputs > 0 && inputs > 0 ? MIN(done.inputs / inputs, 1) : -1;
    return (barn_progress){done.events, fraction, (double)(now - job->begin_ns) / 1e9};
}

/* With the lock held; unlocks. */
static void tick(barn_job *job, uint64_t now) {
    barn_headway done = job->headway;
    bool failed = job->failed;
    pthread_mutex_unlock(&job->lock);
    job->tick_ns = now + TICK_NS;
    barn_progress progress = measure(job, done, now);
    barn_error error;
    bool ok = job->cancelled || !job->options.on_progress ||
              job->options.on_progress(job->options.context, &progress) ||
              barn_fail(&error, BARN_ERROR_CANCELLED, "cancelled");
    ok = ok && (job->cancelled || !job->ops.tick || job->ops.tick(job->context, &error));
    if (!ok) barn_job_stop(job, &error);
    pthread_mutex_lock(&job->lock);

    if (failed && !job->failure_ns) job->failure_ns = now;
    if (failed && !job->ordered && now - job->failure_ns > GRACE_SECONDS * UINT64_C(1000000000)) {
        job->horizon = (barn_position){0, 0};
        job->cancelled = true;
    }
}

static void receive_deposit(void *context, const void *bytes, size_t size) {
    barn_job *job = context;
    barn_error error;
    if (!job->ops.receive(job->context, bytes, size, &error)) barn_job_stop(job, &error);
}

static bool keeps_books(const barn_job *job) { return job->dealer && barn_ranks_rank(job->options.ranks) == 0; }

/* With the lock held: sleeps until a worker has news, or something is due. */
static void watch(barn_job *job) {
    enum { SHORTEST_POLL_NS = 50 * 1000, MOST_DOUBLINGS = 4 };
    uint64_t until = job->tick_ns;
    if (keeps_books(job)) until = MIN(until, barn_now_ns() + (SHORTEST_POLL_NS << job->quiet_polls));
    struct timespec deadline = {.tv_sec = (time_t)(until / 1000000000), .tv_nsec = (long)(until % 1000000000)};
    pthread_cond_timedwait(&job->supervisor_needed, &job->lock, &deadline);
    if (keeps_books(job)) {
        pthread_mutex_unlock(&job->lock);
        bool busy = barn_dealer_serve(job->dealer, receive_deposit, job);
        pthread_mutex_lock(&job->lock);
        job->quiet_polls = busy ? 0 : MIN(job->quiet_polls + 1, MOST_DOUBLINGS);
    }
}

/* With the lock held: starts the first worker, or ticks if it is time. */
static void attend(barn_job *job) {
    uint64_t now = barn_now_ns();
    if (job->begun) {
        if (now >= job->tick_ns) tick(job, now);
        return;
    }
    job->begun = true;
    job->begin_ns = now;
    job->tick_ns = now + TICK_NS;
    barn_crew_grow(job);
    barn_error error;
    if (job->started == 0 && !barn_fail(&error, BARN_ERROR_LIMIT, "the system refuses to start a thread"))
        barn_crew_fail(job, (barn_position){0, 0}, &error);
}

/* With the lock held; unlocks. */
static void drop_turn(barn_job *job, barn_turn *turn) {
    if (turn->product && job->ops.discard) {
        pthread_mutex_unlock(&job->lock);
        job->ops.discard(job->context, turn->product);
        pthread_mutex_lock(&job->lock);
    }
    barn_crew_release(job, turn->input);
    g_free(turn);
}

static bool is_settled(const barn_job *job, const barn_turn *turn) {
    return turn->done && (!job->options.skip_bad_files || (!turn->input->stocked && turn->input->running == 0));
}

/* With the lock held: waits for the first turn. NULL if no more will come before the horizon. */
static barn_turn *pop_turn(barn_job *job) {
    for (;; watch(job)) {
        attend(job);
        barn_turn *turn = g_queue_peek_head(&job->turns);
        if (!turn && job->ended == job->started) return NULL;
        if (!turn) continue;
        uint64_t step = job->options.skip_bad_files ? UINT64_MAX - 1 : turn->place.index + 1;
        if (!barn_position_before((barn_position){turn->input->public.index, step}, job->horizon)) return NULL;
        if (!is_settled(job, turn)) continue;
        pthread_cond_broadcast(&job->work_changed);
        return g_queue_pop_head(&job->turns);
    }
}

bool barn_job_next(barn_job *job, barn_place *place, void **product, barn_error *err) {
    pthread_mutex_lock(&job->lock);
    barn_turn *turn = job->handed_out;
    do {
        if (turn) drop_turn(job, turn);
        turn = pop_turn(job);
    } while (turn && (turn->input->bad || !turn->place.partition.exists));
    job->handed_out = turn;
    *place = turn ? turn->place : (barn_place){0};
    *product = turn ? g_steal_pointer(&turn->product) : NULL;
    bool ok = turn || !job->failed;
    if (!ok && err) *err = job->error;
    pthread_mutex_unlock(&job->lock);
    return ok;
}

/* With the lock held, once the workers have ended or been stopped. */
static void disband(barn_job *job) {
    while (job->ended < job->started) pthread_cond_wait(&job->supervisor_needed, &job->lock);
    for (; job->joined < job->started; job->joined++) pthread_join(job->workers[job->joined].thread, NULL);
    if (job->handed_out) drop_turn(job, g_steal_pointer(&job->handed_out));
    while (job->turns.length > 0) drop_turn(job, g_queue_pop_head(&job->turns));
    while (job->inputs.length > 0) barn_crew_release(job, g_queue_peek_head(&job->inputs));
}

static int compare_skips(const void *a, const void *b) {
    size_t first = ((const barn_skip *)a)->input, second = ((const barn_skip *)b)->input;
    return (first > second) - (first < second);
}

static void clear_skips(barn_job *job) {
    for (guint i = 0; i < job->skips->len; i++) g_free(g_array_index(job->skips, barn_skip, i).reason);
    g_array_set_size(job->skips, 0);
}

/* Each travels as its input's number and the terminated reason. */
static bool share_skips(barn_job *job, barn_error *err) {
    g_auto(barn_buffer) bytes = {0};
    bool ok = true;
    for (guint i = 0; ok && i < job->skips->len; i++) {
        const barn_skip *skip = &g_array_index(job->skips, barn_skip, i);
        ok = barn_buffer_append(&bytes, &skip->input, sizeof skip->input, err) &&
             barn_buffer_append(&bytes, skip->reason, strlen(skip->reason) + 1, err);
    }
    if (!barn_ranks_agree(job->options.ranks, ok, err) || !barn_ranks_concatenate(job->options.ranks, &bytes, err))
        return false;
    clear_skips(job);
    for (size_t at = 0; at < bytes.size;) {
        barn_skip skip = {.reason = g_strdup((char *)bytes.data + at + sizeof skip.input)};
        memcpy(&skip.input, (char *)bytes.data + at, sizeof skip.input);
        g_array_append_val(job->skips, skip);
        at += sizeof skip.input + strlen(skip.reason) + 1;
    }
    return true;
}

static bool check_skips(barn_job *job, barn_error *err) {
    bool local = job->dataset->local;
    if (!local && barn_ranks_size(job->options.ranks) > 1 && !share_skips(job, err)) return false;
    g_array_sort(job->skips, compare_skips);
    if (local || job->options.shares || job->skips->len < barn_dataset_size(job->dataset)) return true;
    return barn_fail(err, BARN_ERROR_FORMAT, "no input could be read: %s",
                     g_array_index(job->skips, barn_skip, 0).reason);
}

static void tell_of_skips(const barn_job *job) {
    const barn_run_options *options = &job->options;
    size_t input = 0;
    const char *reason = NULL;
    for (size_t i = 0; options->on_skipped && barn_job_skipped(job, i, &input, &reason); i++)
        options->on_skipped(options->context, barn_dataset_url(job->dataset, input), reason);
}

bool barn_job_finish(barn_job *job, barn_error *err) {
    pthread_mutex_lock(&job->lock);
    for (attend(job); job->ended < job->started || (keeps_books(job) && !barn_dealer_all_left(job->dealer));
         attend(job))
        watch(job);
    disband(job);
    pthread_mutex_unlock(&job->lock);
    if (job->dealer && !keeps_books(job)) barn_dealer_leave(job->dealer);
    if (job->failed && err) *err = job->error;
    bool ok = barn_ranks_agree(job->options.ranks, !job->failed, err) &&
              (!job->options.skip_bad_files || check_skips(job, err));
    job->finish_ns = barn_now_ns();
    if (ok && job->ordered) tell_of_skips(job); /* whoever wants only the rows never asks for the report */
    for (const char *text; ok && job->options.on_warning && (text = barn_dataset_next_warning(job->dataset));)
        job->options.on_warning(job->options.context, text);
    return ok;
}

bool barn_job_skipped(const barn_job *job, size_t index, size_t *input, const char **reason) {
    if (index >= job->skips->len) return false;
    *input = g_array_index(job->skips, barn_skip, index).input;
    *reason = g_array_index(job->skips, barn_skip, index).reason;
    return true;
}

bool barn_job_report(barn_job *job, barn_error *err) {
    const barn_run_options *options = &job->options;
    if (!job->ordered) tell_of_skips(job);
    if (!options->profile) return true;
    uint64_t now = barn_now_ns();
    job->workers[0].spending.reduce_ns += now - job->finish_ns;
    for (unsigned i = 0; i < job->started; i++) {
        barn_spending *spending = &job->workers[i].spending;
        spending->wall_ns = now - job->begin_ns;
        g_strlcpy(spending->host, g_get_host_name(), sizeof spending->host);
        barn_profile_add(options->profile, spending);
    }
    return barn_profile_gather(options->profile, options->ranks, err);
}

void barn_job_free(barn_job *job) {
    if (!job) return;
    if (job->joined < job->started) barn_job_stop(job, NULL);
    pthread_mutex_lock(&job->lock);
    disband(job);
    pthread_mutex_unlock(&job->lock);
    if (job->cache) barn_cache_release(job->cache);
    barn_dealer_free(job->dealer);
    clear_skips(job);
    g_array_unref(job->skips);
    pthread_mutex_destroy(&job->lock);
    pthread_cond_destroy(&job->work_changed);
    pthread_cond_destroy(&job->supervisor_needed);
    g_free(job->workers);
    g_free(job);
}

bool barn_job_run(barn_dataset *dataset, const barn_run_options *options, barn_job_mode mode, const barn_job_ops *ops,
                  void *context, barn_error *err) {
    g_autoptr(barn_job) job = barn_job_new(dataset, options, mode, ops, context, err);
    return job && barn_job_finish(job, err) && barn_job_report(job, err);
}
