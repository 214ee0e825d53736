/* worker.c - what each thread of a traversal does: chooses a partition under the traversal's lock, and visits it
 * without. */
#include "run/threads/workers.h"
#include "source/disk_columns.h"

static void lock(barn_traversal *traversal) { pthread_mutex_lock(&traversal->lock); }
static void unlock(barn_traversal *traversal) { pthread_mutex_unlock(&traversal->lock); }

static bool in_reach(const barn_traversal *traversal, size_t input, uint64_t step) {
    return barn_position_before((barn_position){input, step}, traversal->horizon);
}

static bool wanted(const barn_traversal *traversal, size_t input, uint64_t partition) {
    if (traversal->placed && !barn_cache_owns(traversal->cache, input, partition)) return false;
    return !traversal->ops.wants || traversal->ops.wants(traversal->context, input, partition);
}

void barn_workers_fail(barn_traversal *traversal, barn_position at, const barn_error *error) {
    if (!barn_position_before(at, traversal->horizon)) return;
    if (traversal->queue && traversal->horizon.input == SIZE_MAX) barn_work_queue_stop(traversal->queue);
    traversal->horizon = at;
    if (error) traversal->error = *error;
    traversal->failed = error != NULL;
    pthread_cond_broadcast(&traversal->work_changed);
    pthread_cond_signal(&traversal->supervisor_needed);
}

/* Leaves the input out if that is allowed and the fault is the file's, and fails the traversal otherwise. */
static void fail_reading(barn_traversal *traversal, barn_open_input *input, uint64_t step, const barn_error *error) {
    if (!traversal->options.skip_bad_files || !barn_is_files_fault(error)) {
        barn_workers_fail(traversal, (barn_position){input->public.index, step}, error);
    } else if (!input->bad) {
        input->bad = true;
        barn_skip skip = {input->public.index, g_strdup(error->message)};
        g_array_append_val(traversal->skips, skip);
    }
}

void barn_workers_release(barn_traversal *traversal, barn_open_input *input) {
    if (--input->refs > 0) return;
    g_queue_remove(&traversal->inputs, input);
    bool good = !input->bad && in_reach(traversal, input->public.index, UINT64_MAX);
    if (input->step == 0) traversal->headway.inputs += 1;
    unlock(traversal);
    barn_error error;
    bool ok = !input->opened || !traversal->ops.close ||
              traversal->ops.close(traversal->context, &input->public, good, &error);
    g_clear_pointer(&input->through_disk, barn_source_close);
    g_clear_pointer(&input->public.source, barn_source_close);
    g_free(input->public.columns);
    lock(traversal);
    traversal->cached.outputs += input->public.cached.outputs;
    traversal->cached.events += input->public.cached.events;
    if (!ok) barn_workers_fail(traversal, (barn_position){input->public.index, UINT64_MAX}, &error);
    g_free(input);
}

/* Turns the worker to another input, or to none. Unlocks. */
static void turn_to(barn_worker *worker, barn_open_input *input) {
    barn_traversal *traversal = worker->traversal;
    barn_open_input *old = worker->input;
    if (old == input) return;
    worker->input = input;
    if (input) input->refs++;
    if (!old) return;
    if (worker->reader) {
        unlock(traversal);
        barn_read_cost_add(&worker->spending.read, barn_reader_cost(worker->reader));
        g_clear_pointer(&worker->reader, barn_reader_free);
        barn_error error;
        uint64_t start = barn_now_ns();
        bool ok = !traversal->ops.leave ||
                  traversal->ops.leave(traversal->context, &old->public, worker->spending.thread, &error);
        worker->spending.reduce_ns += barn_now_ns() - start;
        lock(traversal);
        if (!ok) barn_workers_fail(traversal, (barn_position){old->public.index, UINT64_MAX}, &error);
    }
    barn_workers_release(traversal, old);
}

static bool has_partitions(const barn_traversal *traversal, const barn_open_input *input) {
    return input && input->stocked && !input->opening && !input->bad && input->next < input->end &&
           in_reach(traversal, input->public.index, input->next + 1);
}

/* Drops the input's own reference once nothing is left to take from it. The caller holds another. */
static void update_stock(barn_traversal *traversal, barn_open_input *input) {
    if (!input->stocked || has_partitions(traversal, input)) return;
    input->stocked = false;
    input->refs--;
    pthread_cond_broadcast(&traversal->work_changed);
}

/* Sets the partitions that belong to the traversal's share. A stream goes whole to the share that has its start. */
static void choose_partitions(const barn_traversal *traversal, barn_open_input *input) {
    size_t index = input->public.index;
    uint64_t start = index == traversal->first_input ? traversal->start : 0;
    uint64_t stop = index + 1 == traversal->end_input ? traversal->stop : traversal->shares;
    int64_t count = input->public.partitions;
    input->stream = count < 0;
    const barn_head *head = &barn_dataset_member(traversal->dataset, index)->head;
    if (head->events) count = MIN(count, (int64_t)head->partitions);
    input->next = input->stream ? 0 : (uint64_t)((unsigned __int128)count * start / traversal->shares);
    if (input->stream)
        input->end = start ? 0 : UINT64_MAX;
    else
        input->end = (uint64_t)((unsigned __int128)count * stop / traversal->shares);
    bool visits = traversal->ops.visit && !input->public.passed_over;
    if (!visits) input->end = input->next;
    if (count > 0 && visits) input->step = 1.0 / (double)count;
}

/* Without the lock. Sets *files_fault if the input itself did not open. */
static bool open_source(barn_traversal *traversal, barn_traversal_input *input, bool *files_fault, barn_error *err) {
    if (traversal->cache)
        input->source = barn_cache_open(traversal->cache, input->index, err);
    else if (traversal->ops.visit)
        input->source = barn_dataset_open_to_read(traversal->dataset, input->index, traversal->disk, err);
    else
        input->source = barn_dataset_open(traversal->dataset, input->index, err);
    *files_fault = !input->source;
    if (!input->source) return false;
    const barn_source_info *info = barn_source_describe(input->source);
    input->partitions = info->partitions;
    input->starts = input->index > traversal->first_input || traversal->start == 0;
    input->columns = g_new(size_t, info->schema.count + 1);
    input->has_key = traversal->disk && barn_source_key(input->source, &input->key);
    if (!traversal->ops.open(traversal->context, input, err)) return false;
    barn_dataset_note_used(traversal->dataset, input->source, input->columns, input->column_count);
    return true;
}

/* Makes a new input the worker's own and opens it. It stays `opening`, so the caller can still change its range. */
static barn_open_input *open_input(barn_worker *worker, size_t index) {
    barn_traversal *traversal = worker->traversal;
    barn_open_input *input = g_new(barn_open_input, 1);
    *input = (barn_open_input){.public.index = index, .refs = 1, .opening = true, .stocked = true};
    g_queue_push_tail(&traversal->inputs, input);
    turn_to(worker, input);
    if (!in_reach(traversal, index, 0) || !wanted(traversal, index, BARN_ANY_PARTITION)) return input;

    unlock(traversal);
    barn_error error;
    bool files_fault = false;
    uint64_t start = barn_now_ns();
    bool ok = open_source(traversal, &input->public, &files_fault, &error);
    if (ok && input->public.has_key)
        input->through_disk = barn_source_through_disk(input->public.source, traversal->disk);
    worker->spending.open_ns += barn_now_ns() - start;
    worker->spending.inputs++;
    lock(traversal);
    input->opened = ok;
    if (ok)
        choose_partitions(traversal, input);
    else if (files_fault)
        fail_reading(traversal, input, 0, &error);
    else
        barn_workers_fail(traversal, (barn_position){index, 0}, &error);
    return input;
}

static void publish(barn_traversal *traversal, barn_open_input *input) {
    input->opening = false;
    update_stock(traversal, input);
    pthread_cond_broadcast(&traversal->work_changed);
}

/* A stream cannot be shared with other ranks, and nor can an input that may have to be left out whole. */
static void accept_input(barn_worker *worker, size_t index) {
    barn_traversal *traversal = worker->traversal;
    barn_open_input *input = open_input(worker, index);
    bool shared = !input->stream && !traversal->options.skip_bad_files;
    uint64_t end = shared ? input->end : input->next;
    uint64_t kept = barn_work_queue_offer(traversal->queue, worker->spending.thread, index, input->next, end);
    if (shared) input->end = kept;
    publish(traversal, input);
}

static void accept_partitions(barn_worker *worker, barn_grant grant) {
    barn_traversal *traversal = worker->traversal;
    barn_open_input *input = NULL;
    for (GList *link = traversal->inputs.head; link && !input; link = link->next)
        if (((barn_open_input *)link->data)->public.index == grant.input) input = link->data;
    if (input) {
        turn_to(worker, input);
        while (input->opening) pthread_cond_wait(&traversal->work_changed, &traversal->lock);
    } else {
        input = open_input(worker, grant.input);
        input->end = input->next;
        publish(traversal, input);
    }
    worker->next = grant.first;
    worker->end = input->opened ? grant.end : grant.first;
}

static bool more_inputs(const barn_worker *worker) {
    const barn_traversal *traversal = worker->traversal;
    return traversal->queue
               ? !worker->dealt_out
               : traversal->next_input < traversal->end_input && in_reach(traversal, traversal->next_input, 0);
}

/* Opens the next input, or does what the queue says. */
static void find_input(barn_worker *worker) {
    barn_traversal *traversal = worker->traversal;
    if (!traversal->queue) {
        size_t index = traversal->next_input++;
        if (more_inputs(worker)) barn_workers_grow(traversal);
        publish(traversal, open_input(worker, index));
        return;
    }
    barn_headway headway = traversal->headway;
    unlock(traversal);
    barn_grant grant = barn_work_queue_take(traversal->queue, worker->spending.thread, headway);
    lock(traversal);
    worker->dealt_out = grant.kind == BARN_GRANT_NONE;
    if (!worker->dealt_out) barn_workers_grow(traversal);
    if (grant.kind == BARN_GRANT_INPUT) accept_input(worker, grant.input);
    if (grant.kind == BARN_GRANT_PARTITIONS) accept_partitions(worker, grant);
}

/* Ends a partition where a limit ends its input. The caller has a stream's turn. */
static void apply_limit(const barn_head *head, barn_open_input *input, barn_partition *partition, uint64_t index) {
    if (!input->stream && index + 1 != head->partitions) return;
    uint64_t before = input->stream ? input->sought : head->before_last;
    partition->rows = MIN(partition->rows, head->events - before);
    if (input->stream) input->sought += partition->rows;
}

/* Without the lock. A stream is sought in turn, even where the partition is then passed over. */
static bool seek(barn_worker *worker, barn_place *place, barn_error *err) {
    barn_traversal *traversal = worker->traversal;
    barn_open_input *input = worker->input;
    uint64_t start = barn_now_ns();
    barn_source *source = input->through_disk ? input->through_disk : input->public.source;
    if (!worker->reader)
        worker->reader = barn_reader_new(source, input->public.columns, input->public.column_count, err);
    worker->spending.open_ns += barn_now_ns() - start;
    const barn_head *head = &barn_dataset_member(traversal->dataset, place->input)->head;
    bool ok = worker->reader, ended = false;
    if (input->stream) {
        lock(traversal);
        while (input->next_seek != place->index) pthread_cond_wait(&traversal->work_changed, &traversal->lock);
        ended = place->index >= input->end;
        unlock(traversal);
    }
    start = barn_now_ns();
    bool is_used_up = head->events && input->stream && input->sought == head->events;
    ok = ok && (ended || is_used_up || barn_reader_seek(worker->reader, place->index, &place->partition, err));
    if (ok && head->events && place->partition.exists) apply_limit(head, input, &place->partition, place->index);
    worker->spending.visit_ns += barn_now_ns() - start;
    if (input->stream) {
        lock(traversal);
        if (!ended && !(ok && place->partition.exists)) input->end = input->public.partitions = (int64_t)place->index;
        input->next_seek++;
        pthread_cond_broadcast(&traversal->work_changed);
        unlock(traversal);
    }
    return ok;
}

/* Without the lock. Clears partition.exists where there was nothing to visit. */
static bool seek_and_visit(barn_worker *worker, barn_place *place, void **product, barn_error *err) {
    barn_traversal *traversal = worker->traversal;
    bool needed = wanted(traversal, place->input, place->index);
    if ((needed || worker->input->stream) && !seek(worker, place, err)) return false;
    place->partition.exists &= needed;
    if (!place->partition.exists) return true;
    uint64_t start = barn_now_ns(), cached = barn_reader_cost(worker->reader).cached_bytes;
    bool ok = traversal->ops.visit(traversal->context, &worker->input->public, place, worker->reader, product, err);
    traversal->cached_bytes += barn_reader_cost(worker->reader).cached_bytes - cached;
    worker->spending.visit_ns += barn_now_ns() - start;
    worker->spending.partitions++;
    worker->spending.events += place->partition.rows;
    return ok;
}

static void visit(barn_worker *worker, barn_open_input *input, uint64_t index) {
    barn_traversal *traversal = worker->traversal;
    barn_turn unqueued = {0}, *turn = traversal->ordered ? g_new0(barn_turn, 1) : &unqueued;
    turn->input = input;
    turn->place = (barn_place){input->public.index, input->public.source, index, {0}, worker->spending.thread};
    if (traversal->ordered) {
        input->refs++;
        g_queue_push_tail(&traversal->turns, turn);
    }
    input->running++;
    input->refs++; /* for update_stock, which must come before the lock is let go */
    update_stock(traversal, input);
    if (input->stocked) barn_workers_grow(traversal);
    turn_to(worker, input);
    input->refs--;

    unlock(traversal);
    barn_error error;
    bool ok = seek_and_visit(worker, &turn->place, &turn->product, &error);
    if (!traversal->ordered && turn->product && traversal->ops.discard)
        traversal->ops.discard(traversal->context, turn->product);
    lock(traversal);
    if (!ok) fail_reading(traversal, input, index + 1, &error);
    turn->done = true;
    input->running--;
    update_stock(traversal, input);
    traversal->headway.inputs += input->step;
    if (turn->place.partition.exists) traversal->headway.events += turn->place.partition.rows;
    if (traversal->ordered) pthread_cond_signal(&traversal->supervisor_needed);
}

/* Where the source asks for it, the worker also reserves the partitions that follow. */
static void take_from(barn_worker *worker, barn_open_input *input) {
    uint64_t index = input->next++, chunk = barn_source_describe(input->public.source)->chunk;
    if (chunk > 1 && !worker->traversal->ordered && !input->stream) {
        worker->next = input->next;
        worker->end = input->next = MIN(input->end, index + chunk);
    }
    visit(worker, input, index);
}

/* What a worker finds among the open inputs. */
typedef struct {
    barn_open_input *first, *fullest; /* of those that are opening or have partitions; `fullest` is open */
    unsigned count;
} open_inputs;

static open_inputs find_open_inputs(const barn_traversal *traversal) {
    open_inputs found = {0};
    for (GList *link = traversal->inputs.head; link; link = link->next) {
        barn_open_input *input = link->data;
        if (!input->opening && !has_partitions(traversal, input)) continue;
        if (found.count++ == 0) found.first = input;
        if (!input->opening && (!found.fullest || input->end - input->next > found.fullest->end - found.fullest->next))
            found.fullest = input;
    }
    return found;
}

/* An input that may yet be left out is held back whole, so its own partitions cannot wait for room. */
static bool has_room(barn_traversal *traversal, const barn_open_input *input) {
    const barn_turn *head = g_queue_peek_head(&traversal->turns);
    return traversal->turns.length < 2 * traversal->threads ||
           (traversal->options.skip_bad_files && head->input == input);
}

/* Does one thing, or waits. False when nothing is left for this worker. */
static bool step(barn_worker *worker) {
    barn_traversal *traversal = worker->traversal;
    barn_open_input *own = worker->input;
    if (worker->next < worker->end && !own->bad && in_reach(traversal, own->public.index, worker->next + 1)) {
        visit(worker, own, worker->next++);
        return true;
    }
    worker->next = worker->end;
    open_inputs found = find_open_inputs(traversal);
    barn_open_input *chosen = own;
    if (traversal->ordered)
        chosen = found.first && has_room(traversal, found.first) ? found.first : NULL;
    else if (!has_partitions(traversal, own) && !more_inputs(worker))
        chosen = found.fullest;

    if (has_partitions(traversal, chosen))
        take_from(worker, chosen);
    else if (more_inputs(worker) && (!traversal->ordered || found.count < traversal->threads))
        find_input(worker);
    else if (found.count > 0)
        pthread_cond_wait(&traversal->work_changed, &traversal->lock);
    else
        return false;
    return true;
}

static void *work(void *argument) {
    barn_worker *worker = argument;
    barn_traversal *traversal = worker->traversal;
    lock(traversal);
    while (step(worker)) continue;
    turn_to(worker, NULL);
    traversal->ended++;
    pthread_cond_signal(&traversal->supervisor_needed);
    unlock(traversal);
    return NULL;
}

void barn_workers_grow(barn_traversal *traversal) {
    enum { STACK_BYTES = 8 << 20 }; /* an unlimited `ulimit -s`, common on clusters, would give threads only 2 MB */
    if (traversal->started == traversal->threads) return;
    barn_worker *worker = &traversal->workers[traversal->started];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    traversal->started += pthread_create(&worker->thread, &attributes, work, worker) == 0;
    pthread_attr_destroy(&attributes);
}
