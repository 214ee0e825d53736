/* write_each.c - see write_each.h. It is one scan of the whole dataset, so samples, duplicates and the result are as in
 * any other. The scan's rows are sorted into a task for each input:
 *
 *   few rows     wait in memory until the input ends, and a thread of the relay then writes the files by itself
 *   many rows    go to their sinks as they come, where all threads compress them; the relay only finishes the files
 *
 * So each thread has at most one input's files open, and MOST_WAITING bytes in wait for them. */
#include "run/write_each.h"
#include "run/each_names.h"
#include "run/input_files.h"
#include "run/lineage.h"
#include "run/scan.h"
#include "run/threads/find_repeats.h"
#include "run/threads/relay.h"

enum { MOST_WAITING = 16 << 20 };

typedef struct {
    barn_scan_rows rows;
    barn_scan_hold *hold;
} waiting_rows;

typedef struct {
    const barn_each_run *run;
    size_t input;
    unsigned threads;
    GArray *waiting; /* of waiting_rows */
    size_t waiting_bytes;
    barn_input_files *files;   /* NULL until they are needed */
    const barn_result *result; /* of the run, once that has ended */
    bool ok;
    barn_error error;
} task;

typedef struct {
    barn_each_run run;
    barn_relay relay;
    task *current;  /* of the input whose rows are coming; or NULL */
    bool *has_rows; /* for each input */
} writer;

static void release_rows(void *waiting) { barn_scan_release(((waiting_rows *)waiting)->hold); }

static task *new_task(const writer *w, size_t input) {
    task *t = g_new0(task, 1);
    t->run = &w->run;
    t->input = input;
    t->threads = MAX(w->relay.threads / barn_dataset_size(w->run.dataset), 1);
    t->waiting = g_array_new(false, false, sizeof(waiting_rows));
    g_array_set_clear_func(t->waiting, release_rows);
    return t;
}

static void free_task(task *t) {
    barn_input_files_close(t->files);
    g_array_unref(t->waiting);
    g_free(t);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(task, free_task)

static bool write_waiting(task *t, barn_error *err) {
    if (!t->files && !(t->files = barn_input_files_open(t->run, t->input, t->threads, err))) return false;
    for (guint i = 0; i < t->waiting->len; i++)
        if (!barn_input_files_write(t->files, &g_array_index(t->waiting, waiting_rows, i).rows, err)) return false;
    g_array_set_size(t->waiting, 0);
    return true;
}

static void finish_files(void *argument) {
    task *t = argument;
    t->ok = write_waiting(t, &t->error) && barn_input_files_commit(t->files, t->result, &t->error);
    g_clear_pointer(&t->files, barn_input_files_close);
}

/* Takes over a task that has come back, or NULL. */
static bool conclude(task *done, barn_error *err) {
    g_autoptr(task) t = done;
    if (t && !t->ok && err) *err = t->error;
    return !t || t->ok;
}

/* Waits for all tasks. Of their errors, the earliest is reported. */
static bool drain(writer *w, barn_error *err) {
    bool ok = true;
    for (task *done; (done = barn_relay_take(&w->relay));) ok &= conclude(done, ok ? err : NULL);
    return ok;
}

/* Takes over the task. */
static bool hand_over(writer *w, task *given, const barn_result *result, barn_error *err) {
    g_autoptr(task) t = given;
    t->result = result;
    if (!barn_each_check_input(w->run.dataset, w->run.write, t->input, err)) return false;
    if (conclude(barn_relay_add(&w->relay, g_steal_pointer(&t)), err)) return true;
    drain(w, NULL); /* these are later inputs */
    return false;
}

static bool take_rows(writer *w, barn_scan *scan, const barn_scan_rows *rows, barn_error *err) {
    size_t input = rows->place.input;
    if (w->current && w->current->input != input && !hand_over(w, g_steal_pointer(&w->current), NULL, err))
        return false;
    if (!w->current) w->current = new_task(w, input);
    w->has_rows[input] = true;
    task *t = w->current;
    if (t->files) return barn_input_files_write(t->files, rows, err);
    g_array_append_vals(t->waiting, &(waiting_rows){*rows, barn_scan_keep(scan)}, 1);
    if ((t->waiting_bytes += barn_input_rows_size(rows)) < MOST_WAITING) return true;
    t->threads = w->relay.threads;
    return write_waiting(t, err);
}

/* Leaves the task of the last input with rows, whose file may have to hold the result. */
static bool pour(writer *w, barn_scan *scan, barn_error *err) {
    for (barn_scan_rows rows; barn_scan_next(scan, &rows, err);) {
        if (!rows.batch) return true;
        if (!take_rows(w, scan, &rows, err)) return false;
    }
    return false;
}

/* Only the result tells an input without rows from one that was left out. */
static bool write_empty_inputs(writer *w, size_t first, size_t end, const barn_result *result, barn_error *err) {
    g_autoptr(GHashTable) skipped = barn_skipped_urls(result);
    for (size_t input = first; input < end; input++) {
        if (w->has_rows[input] || g_hash_table_contains(skipped, barn_dataset_url(w->run.dataset, input))) continue;
        if (!hand_over(w, new_task(w, input), result, err)) return false;
    }
    return true;
}

/* Collective. This rank writes the files of the inputs from `first` to `end` - 1. */
static barn_result *write_all(writer *w, barn_scan *scan, size_t first, size_t end, barn_ranks *ranks,
                              barn_error *err) {
    const barn_write_options *write = w->run.write;
    bool poured = pour(w, scan, err) || barn_scan_fail(scan, err);
    g_autoptr(barn_result) result = poured ? barn_scan_finish(scan, err) : NULL;
    bool ok = result && (!write->check || write->check(write->context, err)) &&
              (!w->current || hand_over(w, g_steal_pointer(&w->current), result, err)) &&
              write_empty_inputs(w, first, end, result, err);
    ok &= drain(w, err);
    g_clear_pointer(&w->current, free_task);
    return result && barn_ranks_agree(ranks, ok, err) ? g_steal_pointer(&result) : NULL;
}

static bool check_request(barn_dataset *dataset, const barn_write_options *write, barn_ranks *ranks, barn_error *err) {
    if (write->limit)
        return barn_fail(err, BARN_ERROR_USAGE, "--limit cannot go with --aligned, or with a file for each input");
    if (dataset->local && barn_ranks_size(ranks) > 1)
        return barn_fail(err, BARN_ERROR_USAGE,
                         "where each rank has inputs of its own, open them alone to write a file for each");
    return barn_ranks_rank(ranks) > 0 || barn_each_check_names(dataset, write, err);
}

bool barn_write_each(barn_analysis *analysis, barn_dataset *dataset, const barn_write_options *write,
                     const barn_run_options *options, barn_result **result, barn_error *err) {
    barn_run_options run = options ? *options : (barn_run_options){0};
    if (!barn_ranks_agree(run.ranks, check_request(dataset, write, run.ranks, err), err)) return false;

    /* Each rank writes the files of the inputs that it reads. Where that cannot be, rank 0 gathers all rows. It then
     * counts the events of every input, so it needs all their duplicates. */
    size_t inputs = barn_dataset_size(dataset), ranks = (size_t)barn_ranks_size(run.ranks);
    barn_scan_options how = barn_input_files_scan_options(write);
    how.gather = ranks > 1 && !(inputs >= ranks && barn_each_is_shared(dataset, write, run.ranks));
    size_t first = 0, end = barn_ranks_rank(run.ranks) == 0 ? inputs : 0;
    if (how.gather && !barn_ranks_agree(run.ranks, barn_find_duplicates(dataset, first, end, &run, err), err))
        return false;
    g_autoptr(barn_scan) scan = how.gather ? barn_scan_open(analysis, dataset, &how, &run, err)
                                           : barn_scan_open_whole_inputs(analysis, dataset, &how, &run, err);
    if (!scan) return false;
    if (!how.gather) barn_scan_own_inputs(scan, &first, &end);

    g_autoptr(barn_planner) planner = barn_planner_new(analysis, dataset, BARN_ROWS_KEPT);
    g_autofree bool *has_rows = g_new0(bool, inputs + 1);
    writer w = {.run = {dataset, write, planner, analysis},
                .relay = {.threads = barn_run_threads(&run), .work = finish_files},
                .has_rows = has_rows};
    g_autoptr(barn_result) finished = write_all(&w, scan, first, end, run.ranks, err);
    if (!finished) return false;
    if (result) *result = g_steal_pointer(&finished);
    return true;
}
