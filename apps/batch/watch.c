/* watch.c - looks at the queue and the folder in turn, submits the jobs that are in neither, and merges results. */
#include "batch/batch.h"
#include "result/record.h"
#include <fcntl.h>

/* A job that barn itself has failed in will mostly do so again; one that was killed or lost will not. */
enum { MOST_FAILURES = 2, MOST_TRIES = 5, MAX_QUOTED = 600 };
static const double SHORTEST_PAUSE = 0.5, LONGEST_PAUSE = 30, QUEUE_PATIENCE = 600;

typedef struct {
    bool queued, done;
    bool missed; /* at the last look. A network file system may show a result late, so it takes two */
    unsigned tries, failures;
} job;

typedef struct {
    const batch_run *run;
    job *jobs;
    unsigned merged;
    barn_result *total;
    json_object *written;
    barn_progress progress;
    double started, answered; /* when the queue last was */
} watcher;

static bool is_cancelled(void *context) {
    watcher *self = context;
    const barn_run_options *options = &self->run->options;
    self->progress.seconds = seconds_now() - self->started;
    return options->on_progress && !options->on_progress(options->context, &self->progress);
}

static bool read_queue(watcher *self, barn_error *err) {
    g_autofree char *listing = self->run->system->list(self->run, err);
    if (!listing) return false;
    for (unsigned i = 0; i < self->run->jobs; i++) self->jobs[i].queued = false;
    g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
    guint64 index;
    for (char **line = lines; *line; line++)
        if (g_ascii_string_to_unsigned(g_strstrip(*line), 10, 0, self->run->jobs - 1, &index, NULL))
            self->jobs[index].queued = true;
    self->answered = seconds_now();
    return true;
}

static char *tail_of(const char *path) {
    g_auto(grid_fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? g_strdup("") : g_strstrip(barn_grid_tail(fd, MAX_QUOTED, NULL));
}

/* Fails if the job has had its last try. */
static bool count_loss(const watcher *self, unsigned index, barn_error *err) {
    job *lost = &self->jobs[index];
    g_autofree char *path = batch_job_file(self->run->folder, index, ".log"), *log = tail_of(path);
    g_autofree char *events_path = batch_job_file(self->run->folder, index, ".events"), *events = tail_of(events_path);
    lost->failures += lost->tries > 0 && strstr(log, "barn batchjob: ");
    if (lost->failures < MOST_FAILURES && lost->tries < MOST_TRIES) return true;
    if (*log || *events)
        return barn_fail(err, BARN_ERROR_FAILED, "job %u failed %u times; '%s' ends:\n%s", index, lost->tries,
                         *log ? path : events_path, *log ? log : events);
    return barn_fail(err, BARN_ERROR_FAILED, "job %u was lost %u times and left no log; can the nodes write in '%s'?",
                     index, lost->tries, self->run->folder);
}

static bool submit_missing(watcher *self, barn_error *err) {
    g_autoptr(GString) indices = g_string_new(NULL);
    unsigned done = 0;
    for (unsigned i = 0; i < self->run->jobs; i++) {
        job *each = &self->jobs[i];
        g_autofree char *result = batch_job_file(self->run->folder, i, ".zip");
        /* While a job is in the queue, its result may be on the way. */
        each->done = each->done || (!each->queued && barn_batch_has_arrived(result));
        done += each->done;
        bool missing = !each->done && !each->queued, due = missing && (each->missed || each->tries == 0);
        each->missed = missing && !due;
        if (!due) continue;
        if (!count_loss(self, i, err)) return false;
        g_string_append_printf(indices, "%s%u", indices->len ? "," : "", i);
        each->tries++;
    }
    self->progress.fraction = (double)done / self->run->jobs;
    return !indices->len || self->run->system->submit(self->run, indices->str, err);
}

static bool take_rows(const watcher *self) {
    const row_jobs *rows = self->run->rows;
    g_autofree char *stem = batch_job_file(self->run->folder, self->merged, "");
    return !rows || !rows->parts || barn_parts_add(rows->parts, stem, &(barn_error){0});
}

/* In the order of the inputs, which decides that of samples and histograms. A damaged result is made again. */
static bool merge_ready(watcher *self, barn_error *err) {
    for (; self->merged < self->run->jobs && self->jobs[self->merged].done; self->merged++) {
        g_autofree char *path = batch_job_file(self->run->folder, self->merged, ".zip");
        g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
        size_t size = file ? g_mapped_file_get_length(file) : 0;
        barn_error damage;
        g_autoptr(barn_result) part = size ? barn_result_unpack(g_mapped_file_get_contents(file), size, &damage) : NULL;
        if (!part || !take_rows(self)) {
            self->jobs[self->merged].done = false;
            return unlink(path) == 0 || barn_fail_errno(err, "cannot remove the damaged '%s'", path);
        }
        if (!barn_result_merge_part(self->total, part, err)) return barn_error_prefix(err, "%s", path);
        const char *written = barn_result_extra(part, SPLIT_WRITTEN);
        if (written) json_append(self->written, json_tokener_parse(written));
        self->progress.events = barn_result_events(self->total);
    }
    return true;
}

/* Looks come further apart as the run gets older, to spare the scheduler. One that restarts is waited for. */
static bool follow(watcher *self, barn_error *err) {
    for (;;) {
        if (read_queue(self, err)) {
            if (!submit_missing(self, err) || !merge_ready(self, err)) return false;
            if (self->merged == self->run->jobs) return true;
        } else if (!self->answered || seconds_now() - self->answered > QUEUE_PATIENCE) {
            return false;
        }
        double pause = CLAMP((seconds_now() - self->started) / 20, SHORTEST_PAUSE, LONGEST_PAUSE);
        if (!barn_grid_pause((barn_stop){is_cancelled, self}, pause))
            return barn_fail(err, BARN_ERROR_CANCELLED, "stopped");
    }
}

bool barn_batch_watch(const batch_run *run, barn_result *total, json_object *written, barn_error *err) {
    g_autofree job *jobs = g_new0(job, run->jobs);
    watcher self = {.run = run, .jobs = jobs, .total = total, .written = written, .started = seconds_now()};
    if (follow(&self, err)) return barn_result_set_extra(total, SPLIT_WRITTEN, NULL, err);
    bool some_left = err->code == BARN_ERROR_CANCELLED;
    for (unsigned i = 0; i < run->jobs; i++) some_left |= jobs[i].queued;
    g_autoptr(GString) text = g_string_new(run->system->cancel);
    g_string_replace(text, "%s", run->name, 1);
    g_string_prepend(text, "the jobs go on, and the same command picks them up; to end them: ");
    if (some_left && run->options.on_warning) run->options.on_warning(run->options.context, text->str);
    return false;
}
