/* worker.c - what each thread of a job does: chooses a partition under the job's lock, and visits it without. */
#include "run/crew.h"

static void lock(barn_job *job) { pthread_mutex_lock(&job->lock); }
static void unlock(barn_job *job) { pthread_mutex_unlock(&job->lock); }

static bool in_reach(const barn_job *job, size_t input, uint64_t step) {
    return barn_position_before((barn_position){input, step}, job->horizon);
}

static bool wanted(const barn_job *job, size_t input, uint64_t partition) {
    if (job->placed && !barn_cache_owns(job->cache, input, partition)) return false;
    return !job->ops.wants || job->ops.wants(job->context, input, partition);
}

void barn_crew_fail(barn_job *job, barn_position at, const barn_error *error) {
    if (!barn_position_before(at, job->horizon)) return;
    if (job->dealer && job->horizon.input == SIZE_MAX) barn_dealer_stop(job->dealer);
    job->horizon = at;
    if (error) job->error = *error;
    job->failed = error != NULL;
    pthread_cond_broadcast(&job->work_changed);
    pthread_cond_signal(&job->supervisor_needed);
}

/* Leaves the input out if that is allowed and the fault is the file's, and fails the job otherwise. */
static void fail_reading(barn_job *job, barn_open_input *input, uint64_t step, const barn_error *error) {
    if (!job->options.skip_bad_files || !barn_is_files_fault(error)) {
        barn_crew_fail(job, (barn_position){input->public.index, step}, error);
    } else if (!input->bad) {
        input->bad = true;
        barn_skip skip = {input->public.index, g_strdup(error->message)};
        g_array_append_val(job->skips, skip);
    }
}

void barn_crew_release(barn_job *job, barn_open_input *input) {
    if (--input->refs > 0) return;
    g_queue_remove(&job->inputs, input);
    bool good = !input->bad && in_reach(job, input->public.index, UINT64_MAX);
    if (input->step == 0) job->headway.inputs += 1;
    unlock(job);
    barn_error error;
    bool ok = !input->opened || !job->ops.close || job->ops.close(job->context, &input->public, good, &error);
    g_clear_pointer(&input->public.source, barn_source_close);
    g_free(input->public.columns);
    lock(job);
    if (!ok) barn_crew_fail(job, (barn_position){input->public.index, UINT64_MAX}, &error);
    g_free(input);
}

/* Turns the worker to another input, or to none. Unlocks. */
static void turn_to(barn_worker *worker, barn_open_input *input) {
    barn_job *job = worker->job;
    barn_open_input *old = worker->input;
    if (old == input) return;
    worker->input = input;
    if (input) input->refs++;
    if (!old) return;
    if (worker->reader) {
        unlock(job);
        barn_read_cost_add(&worker->spending.read, barn_reader_cost(worker->reader));
        g_clear_pointer(&worker->reader, barn_reader_free);
        barn_error error;
        uint64_t start = barn_now_ns();
        bool ok = !job->ops.leave || job->ops.leave(job->context, &old->public, worker->spending.thread, &error);
        worker->spending.reduce_ns += barn_now_ns() - start;
        lock(job);
        if (!ok) barn_crew_fail(job, (barn_position){old->public.index, UINT64_MAX}, &error);
    }
    barn_crew_release(job, old);
}

static bool has_partitions(const barn_job *job, const barn_open_input *input) {
    return input && input->stocked && !input->opening && !input->bad && input->next < input->end &&
           in_reach(job, input->public.index, input->next + 1);
}

/* Drops the input's own reference once nothing is left to take from it. The caller holds another. */
static void update_stock(barn_job *job, barn_open_input *input) {
    if (!input->stocked || has_partitions(job, input)) return;
    input->stocked = false;
    input->refs--;
    pthread_cond_broadcast(&job->work_changed);
}

/* Sets the partitions that belong to the job's share. A stream goes whole to the share that has its start. */
static void choose_partitions(const barn_job *job, barn_open_input *input) {
    size_t index = input->public.index;
    uint64_t start = index == job->first_input ? job->start : 0;
    uint64_t stop = index + 1 == job->end_input ? job->stop : job->shares;
    int64_t count = input->public.partitions;
    input->stream = count < 0;
    input->next = input->stream ? 0 : (uint64_t)((unsigned __int128)count * start / job->shares);
    input->end = input->stream ? (start ? 0 : UINT64_MAX) : (uint64_t)((unsigned __int128)count * stop / job->shares);
    if (!job->ops.visit) input->end = input->next;
    if (count > 0 && job->ops.visit) input->step = 1.0 / (double)count;
}

/* Without the lock. Sets *files_fault if the input itself did not open. */
static bool open_source(barn_job *job, barn_job_input *input, bool *files_fault, barn_error *err) {
    if (job->cache)
        input->source = barn_cache_open(job->cache, input->index, err);
    else if (job->ops.visit)
        input->source = barn_dataset_open_to_read(job->dataset, input->index, err);
    else
        input->source = barn_dataset_open(job->dataset, input->index, err);
    *files_fault = !input->source;
    if (!input->source) return false;
    const barn_source_info *info = barn_source_describe(input->source);
    input->partitions = info->partitions;
    input->starts = input->index > job->first_input || job->start == 0;
    input->columns = g_new(size_t, info->schema.count + 1);
    if (!job->ops.open(job->context, input, err)) return false;
    barn_dataset_note_used(job->dataset, input->source, input->columns, input->column_count);
    return true;
}

/* Makes a new input the worker's own and opens it. It stays `opening`, so the caller can still change its range. */
static barn_open_input *open_input(barn_worker *worker, size_t index) {
    barn_job *job = worker->job;
    barn_open_input *input = g_new(barn_open_input, 1);
    *input = (barn_open_input){.public.index = index, .refs = 1, .opening = true, .stocked = true};
    g_queue_push_tail(&job->inputs, input);
    turn_to(worker, input);
    if (!in_reach(job, index, 0) || !wanted(job, index, BARN_ANY_PARTITION)) return input;

    unlock(job);
    barn_error error;
    bool files_fault = false;
    uint64_t start = barn_now_ns();
    bool ok = open_source(job, &input->public, &files_fault, &error);
    worker->spending.open_ns += barn_now_ns() - start;
    worker->spending.inputs++;
    lock(job);
    input->opened = ok;
    if (ok)
        choose_partitions(job, input);
    else if (files_fault)
        fail_reading(job, input, 0, &error);
    else
        barn_crew_fail(job, (barn_position){index, 0}, &error);
    return input;
}

static void publish(barn_job *job, barn_open_input *input) {
    input->opening = false;
    update_stock(job, input);
    pthread_cond_broadcast(&job->work_changed);
}

/* A stream cannot be shared with other ranks, and nor can an input that may have to be left out whole. */
static void accept_input(barn_worker *worker, size_t index) {
    barn_job *job = worker->job;
    barn_open_input *input = open_input(worker, index);
    bool shared = !input->stream && !job->options.skip_bad_files;
    uint64_t end = shared ? input->end : input->next;
    uint64_t kept = barn_dealer_offer(job->dealer, worker->spending.thread, index, input->next, end);
    if (shared) input->end = kept;
    publish(job, input);
}

static void accept_partitions(barn_worker *worker, barn_grant grant) {
    barn_job *job = worker->job;
    barn_open_input *input = NULL;
    for (GList *link = job->inputs.head; link && !input; link = link->next)
        if (((barn_open_input *)link->data)->public.index == grant.input) input = link->data;
    if (input) {
        turn_to(worker, input);
        while (input->opening) pthread_cond_wait(&job->work_changed, &job->lock);
    } else {
        input = open_input(worker, grant.input);
        input->end = input->next;
        publish(job, input);
    }
    worker->next = grant.first;
    worker->end = input->opened ? grant.end : grant.first;
}

static bool more_inputs(const barn_worker *worker) {
    const barn_job *job = worker->job;
    return job->dealer ? !worker->dealt_out : job->next_input < job->end_input && in_reach(job, job->next_input, 0);
}

/* Opens the next input, or does what the dealer says. */
static void find_input(barn_worker *worker) {
    barn_job *job = worker->job;
    if (!job->dealer) {
        size_t index = job->next_input++;
        if (more_inputs(worker)) barn_crew_grow(job);
        publish(job, open_input(worker, index));
        return;
    }
    barn_headway headway = job->headway;
    unlock(job);
    barn_grant grant = barn_dealer_take(job->dealer, worker->spending.thread, headway);
    lock(job);
    worker->dealt_out = grant.kind == BARN_GRANT_NONE;
    if (!worker->dealt_out) barn_crew_grow(job);
    if (grant.kind == BARN_GRANT_INPUT) accept_input(worker, grant.input);
    if (grant.kind == BARN_GRANT_PARTITIONS) accept_partitions(worker, grant);
}

/* Without the lock. A stream is sought in turn, even where the partition is then passed over. */
static bool seek(barn_worker *worker, barn_place *place, barn_error *err) {
    barn_job *job = worker->job;
    barn_open_input *input = worker->input;
    uint64_t start = barn_now_ns();
    if (!worker->reader)
        worker->reader = barn_reader_new(input->public.source, input->public.columns, input->public.column_count, err);
    worker->spending.open_ns += barn_now_ns() - start;
    bool ok = worker->reader, ended = false;
    if (input->stream) {
        lock(job);
        while (input->next_seek != place->index) pthread_cond_wait(&job->work_changed, &job->lock);
        ended = place->index >= input->end;
        unlock(job);
    }
    start = barn_now_ns();
    ok = ok && (ended || barn_reader_seek(worker->reader, place->index, &place->partition, err));
    worker->spending.visit_ns += barn_now_ns() - start;
    if (input->stream) {
        lock(job);
        if (!ended && !(ok && place->partition.exists)) input->end = input->public.partitions = (int64_t)place->index;
        input->next_seek++;
        pthread_cond_broadcast(&job->work_changed);
        unlock(job);
    }
    return ok;
}

/* Without the lock. Clears partition.exists where there was nothing to visit. */
static bool seek_and_visit(barn_worker *worker, barn_place *place, void **product, barn_error *err) {
    barn_job *job = worker->job;
    bool needed = wanted(job, place->input, place->index);
    if ((needed || worker->input->stream) && !seek(worker, place, err)) return false;
    place->partition.exists &= needed;
    if (!place->partition.exists) return true;
    uint64_t start = barn_now_ns();
    bool ok = job->ops.visit(job->context, &worker->input->public, place, worker->reader, product, err);
    worker->spending.visit_ns += barn_now_ns() - start;
    worker->spending.partitions++;
    worker->spending.events += place->partition.rows;
    return ok;
}

static void visit(barn_worker *worker, barn_open_input *input, uint64_t index) {
    barn_job *job = worker->job;
    barn_turn unqueued = {0}, *turn = job->ordered ? g_new0(barn_turn, 1) : &unqueued;
    turn->input = input;
    turn->place = (barn_place){input->public.index, input->public.source, index, {0}, worker->spending.thread};
    if (job->ordered) {
        input->refs++;
        g_queue_push_tail(&job->turns, turn);
    }
    input->running++;
    input->refs++; /* for update_stock, which must come before the lock is let go */
    update_stock(job, input);
    if (input->stocked) barn_crew_grow(job);
    turn_to(worker, input);
    input->refs--;

    unlock(job);
    barn_error error;
    bool ok = seek_and_visit(worker, &turn->place, &turn->product, &error);
    if (!job->ordered && turn->product && job->ops.discard) job->ops.discard(job->context, turn->product);
    lock(job);
    if (!ok) fail_reading(job, input, index + 1, &error);
    turn->done = true;
    input->running--;
    update_stock(job, input);
    job->headway.inputs += input->step;
    if (turn->place.partition.exists) job->headway.events += turn->place.partition.rows;
    if (job->ordered) pthread_cond_signal(&job->supervisor_needed);
}

/* Where the source asks for it, the worker also reserves the partitions that follow. */
static void take_from(barn_worker *worker, barn_open_input *input) {
    uint64_t index = input->next++, chunk = barn_source_describe(input->public.source)->chunk;
    if (chunk > 1 && !worker->job->ordered && !input->stream) {
        worker->next = input->next;
        worker->end = input->next = MIN(input->end, index + chunk);
    }
    visit(worker, input, index);
}

/* What a worker finds among the open inputs. */
typedef struct {
    barn_open_input *first, *fullest; /* of those that are opening or have partitions; `fullest` is open */
    unsigned count;
} survey;

static survey survey_inputs(const barn_job *job) {
    survey found = {0};
    for (GList *link = job->inputs.head; link; link = link->next) {
        barn_open_input *input = link->data;
        if (!input->opening && !has_partitions(job, input)) continue;
        if (found.count++ == 0) found.first = input;
        if (!input->opening && (!found.fullest || input->end - input->next > found.fullest->end - found.fullest->next))
            found.fullest = input;
    }
    return found;
}

/* An input that may yet be left out is held back whole, so its own partitions cannot wait for room. */
static bool has_room(barn_job *job, const barn_open_input *input) {
    const barn_turn *head = g_queue_peek_head(&job->turns);
    return job->turns.length < 2 * job->threads || (job->options.skip_bad_files && head->input == input);
}

/* Does one thing, or waits. False when nothing is left for this worker. */
static bool step(barn_worker *worker) {
    barn_job *job = worker->job;
    barn_open_input *own = worker->input;
    if (worker->next < worker->end && !own->bad && in_reach(job, own->public.index, worker->next + 1)) {
        visit(worker, own, worker->next++);
        return true;
    }
    worker->next = worker->end;
    survey found = survey_inputs(job);
    barn_open_input *chosen = own;
    if (job->ordered)
        chosen = found.first && has_room(job, found.first) ? found.first : NULL;
    else if (!has_partitions(job, own) && !more_inputs(worker))
        chosen = found.fullest;

    if (has_partitions(job, chosen))
        take_from(worker, chosen);
    else if (more_inputs(worker) && (!job->ordered || found.count < job->threads))
        find_input(worker);
    else if (found.count > 0)
        pthread_cond_wait(&job->work_changed, &job->lock);
    else
        return false;
    return true;
}

static void *work(void *argument) {
    barn_worker *worker = argument;
    barn_job *job = worker->job;
    lock(job);
    while (step(worker)) continue;
    turn_to(worker, NULL);
    job->ended++;
    pthread_cond_signal(&job->supervisor_needed);
    unlock(job);
    return NULL;
}

void barn_crew_grow(barn_job *job) {
    enum { STACK_BYTES = 8 << 20 }; /* an unlimited `ulimit -s`, common on clusters, would give threads only 2 MB */
    if (job->started == job->threads) return;
    barn_worker *worker = &job->workers[job->started];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    job->started += pthread_create(&worker->thread, &attributes, work, worker) == 0;
    pthread_attr_destroy(&attributes);
}
