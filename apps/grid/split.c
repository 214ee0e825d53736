/* split.c - the client's side of `barn run --grid`: splits by where the data is, waits, and merges. */
#include "grid/split.h"
#include "base/build.h"
#include "result/record.h"
#include "run/identity.h"
#include "run/overlap.h"

enum { JOBS_A_PILOT = 2, MOST_AN_INPUT = 16, MOST_INPUTS_A_JOB = 100, WATCHED = 500, MAX_QUOTED = 1500 };
static const double WATCH_SECONDS = 0.5;

typedef struct {
    barn_grid *grid;
    barn_dataset *dataset;
    barn_run_options options;
    int64_t *jobs;
    size_t count, merged;
    barn_result *result;
    grid_json *written;
    barn_progress progress;
    double started;
} split;

static void clear_split(split *self) {
    /* After a failure, or when cancelled. */
    if (self->merged < self->count) {
        barn_grid_set_stop(self->grid, (barn_stop){0});
        self->grid->patience = 0;
        g_free(barn_grid_kill(self->grid, self->jobs + self->merged, self->count - self->merged, NULL));
    }
    barn_grid_close(self->grid);
    barn_result_free(self->result);
    g_free(self->jobs);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(split, clear_split)

static bool is_cancelled(void *context) {
    split *self = context;
    self->progress.seconds = seconds_now() - self->started;
    return self->options.on_progress && !self->options.on_progress(self->options.context, &self->progress);
}

static grid_json *describe_task(barn_analysis *analysis, const split *self, grid_json *skim, barn_error *err) {
    g_autofree char *bundle = barn_analysis_pack(analysis, err);
    g_autofree char *dataset = bundle ? barn_dataset_pack(self->dataset, err) : NULL;
    if (!dataset) return NULL;
    grid_json *task = object_with("version", json_object_new_int(SPLIT_VERSION));
    put_text(task, "build", barn_build());
    put_text(task, "analysis", bundle);
    put_text(task, "dataset", dataset);
    put_flag(task, "skip_bad_files", self->options.skip_bad_files);
    const char *rules = g_getenv("BARN_RULES"), *store = g_getenv("BARN_STORE");
    g_autofree char *rules_path = rules && *rules ? g_canonicalize_filename(rules, NULL) : NULL;
    g_autofree char *store_path = barn_url_absolute(store && *store ? store : "store");
    put_text(task, "rules", rules_path);
    put_text(task, "store", store_path);
    if (skim && !rules_path && g_path_is_absolute(store_path)) g_mkdir_with_parents(store_path, 0777);
    put(task, "skim", json_object_get(skim));
    return task;
}

static char *store_task(barn_grid *grid, grid_json *task, barn_error *err) {
    const char *text = as_text(task);
    g_auto(grid_fd) fd = barn_grid_scratch_file(NULL, err);
    if (fd < 0 || !barn_grid_write(fd, text, strlen(text), err)) return NULL;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    return barn_grid_store_files(grid, &(grid_entry){path, SPLIT_TASK}, 1, err);
}

/* For each input, the array of sites that hold it, which is empty unless the catalogue knows. */
static grid_json *locate_inputs(const split *self, barn_error *err) {
    g_autoptr(grid_json) places = json_object_new_array();
    for (size_t first = 0, size = barn_dataset_size(self->dataset); first < size; first += WATCHED) {
        size_t end = MIN(size, first + WATCHED);
        g_autoptr(grid_json) body = object_with("names", json_object_new_array());
        for (size_t i = first; i < end; i++)
            if (g_str_has_prefix(barn_dataset_url(self->dataset, i), "/store/"))
                append_text(member(body, "names"), barn_dataset_url(self->dataset, i));
        g_autoptr(grid_json) found = NULL;
        if (length_of(member(body, "names")) && !(found = barn_grid_call(self->grid, "/api/replicas/find", body, err)))
            return NULL;
        for (size_t i = first; i < end; i++) {
            const grid_json *replicas = member(found, barn_dataset_url(self->dataset, i));
            grid_json *sites = append(places, json_object_new_array());
            for (size_t k = 0; k < length_of(replicas); k++) append_text(sites, text_of(item_at(replicas, k), "site"));
        }
    }
    return g_steal_pointer(&places);
}

/* Chooses the number of jobs, if that is 0, and lowers their threads to what the largest pilot has. */
static bool suit_to_pilots(split *self, size_t *jobs, barn_error *err) {
    g_autoptr(grid_json) overview = barn_grid_call(self->grid, "/api/overview", NULL, err);
    const grid_json *sites = member(overview, "sites");
    size_t pilots = 0, cores = 0, inputs = barn_dataset_size(self->dataset);
    for (size_t i = 0; i < length_of(sites); i++) {
        pilots += (size_t)MAX(integer_of(item_at(sites, i), "max_pilots"), integer_of(item_at(sites, i), "running"));
        cores = MAX(cores, (size_t)integer_of(item_at(sites, i), "cores"));
    }
    if (cores) self->options.threads = (unsigned)MIN(self->options.threads, cores);
    if (!*jobs) *jobs = MAX(MIN(JOBS_A_PILOT * pilots, MOST_AN_INPUT * inputs), inputs / MOST_INPUTS_A_JOB + 1);
    return overview != NULL;
}

static grid_json *describe_jobs(const split *self, size_t first, size_t count, size_t shares, grid_json *sites) {
    g_autoptr(grid_json) part = object_with("first", json_object_new_int64((int64_t)first));
    put_integer(part, "count", (int64_t)count);
    put_integer(part, "shares", (int64_t)shares);
    put_flag(part, "placed", length_of(sites) > 0);
    grid_json *job = json_tokener_parse("{\"name\": \"barn run\", \"command\": [\"barn\", \"grid\", \"part\"],"
                                        " \"output_sandbox\": [\"" SPLIT_RESULT "\"], \"requirements\": {}}");
    put_integer(job, "count", (int64_t)shares);
    put(job, "environment", object_with(SPLIT_PART, json_object_new_string(as_text(part))));
    put_integer(member(job, "requirements"), "cores", MAX(self->options.threads, 1));
    if (length_of(sites)) put(member(job, "requirements"), "site", json_object_get(sites));
    return job;
}

static bool submit_parts(split *self, grid_json *task, size_t wanted, barn_error *err) {
    g_autofree char *sandbox = store_task(self->grid, task, err);
    g_autoptr(grid_json) places = sandbox ? locate_inputs(self, err) : NULL;
    if (!places || !suit_to_pilots(self, &wanted, err)) return false;
    g_autoptr(grid_json) jobs = json_object_new_array();
    for (size_t first = 0, end = 0, size = length_of(places); first < size; first = end) {
        while (end < size && json_object_equal(item_at(places, first), item_at(places, end))) end++;
        size_t shares = MAX(wanted * end / size - wanted * first / size, 1);
        if (self->options.skip_bad_files || member(task, "skim")) shares = MIN(shares, end - first);
        grid_json *job = append(jobs, describe_jobs(self, first, end - first, shares, item_at(places, first)));
        put_text(job, "sandbox", sandbox);
        if (member(task, "skim")) put_text(job, "name", "barn skim");
    }
    return (self->jobs = barn_grid_submit_jobs(self->grid, jobs, NULL, &self->count, err)) != NULL;
}

static bool fail_with_job(const split *self, const grid_json *job, barn_error *err) {
    g_auto(grid_fd) fd = barn_grid_scratch_file(NULL, NULL);
    bool printed = fd >= 0 && barn_grid_print(self->grid, integer_of(job, "id"), "stderr", fd, NULL);
    g_autofree char *log = printed ? g_strstrip(barn_grid_tail(fd, MAX_QUOTED, NULL)) : g_strdup("");
    const char *own = g_str_has_prefix(log, "barn grid part: ") ? log + strlen("barn grid part: ") : NULL;
    if (own) return barn_fail(err, BARN_ERROR_FAILED, "grid job %s: %s", text_of(job, "id"), own);
    return barn_fail(err, BARN_ERROR_FAILED, "grid job %s: %s%s%s", text_of(job, "id"),
                     text_or(job, "reason", "it failed"), *log ? "\n" : "", log);
}

static bool merge_next(split *self, barn_error *err) {
    const grid_archiver *archiver = grid_archiver_load(err);
    g_auto(grid_fd) archive = archiver ? barn_grid_output(self->grid, self->jobs[self->merged], err) : -1;
    g_auto(grid_fd) fd = archive >= 0 ? barn_grid_scratch_file(NULL, err) : -1;
    if (fd < 0 || !archiver->extract(archive, SPLIT_RESULT, fd, err)) return false;
    GError *error = NULL;
    g_autoptr(GMappedFile) text = g_mapped_file_new_from_fd(fd, false, &error);
    if (!text) return barn_fail_take_gerror(err, BARN_ERROR_IO, error);
    g_autoptr(barn_result) part =
        barn_result_from_json(g_mapped_file_get_contents(text), g_mapped_file_get_length(text), err);
    if (!part || !barn_result_merge_part(self->result, part, err))
        return barn_error_prefix(err, "the result of grid job %" PRId64, self->jobs[self->merged]);
    const char *written = barn_result_extra(part, SPLIT_WRITTEN);
    if (written) append(self->written, json_tokener_parse(written));
    self->progress.events = barn_result_events(self->result);
    self->merged++;
    return true;
}

/* In the order of the inputs, which decides that of samples and histograms. */
static bool merge_parts(split *self, barn_error *err) {
    while (self->merged < self->count) {
        size_t first = self->merged, ended = first;
        g_autoptr(grid_json) jobs =
            barn_grid_watch(self->grid, self->jobs + first, MIN(self->count - first, WATCHED), WATCH_SECONDS, err);
        if (!jobs) return false;
        for (size_t i = 0; i < length_of(jobs); i++) {
            const grid_json *job = item_at(jobs, i);
            if (!job_has_ended(job)) continue;
            if (!text_is(job, "state", "done")) return fail_with_job(self, job, err);
            if (first + i == self->merged && !merge_next(self, err)) return false;
            ended++;
        }
        self->progress.fraction = (double)ended / (double)self->count;
        if (is_cancelled(self)) return barn_fail(err, BARN_ERROR_CANCELLED, "stopped");
    }
    const char *url, *reason;
    for (size_t i = 0; self->options.on_skipped && (url = barn_result_skipped_at(self->result, i, &reason)); i++)
        self->options.on_skipped(self->options.context, url, reason);
    return !barn_result_skipped_at(self->result, barn_dataset_size(self->dataset) - 1, &reason) ||
           barn_fail(err, BARN_ERROR_FORMAT, "no input could be read: %s", reason);
}

static bool open_split(split *self, barn_dataset *dataset, const barn_run_options *options,
                       const barn_grid_options *grid, barn_error *err) {
    if (options) self->options = *options;
    if (self->options.checkpoint || self->options.profile || self->options.shares ||
        barn_ranks_size(self->options.ranks) > 1)
        return barn_fail(err, BARN_ERROR_USAGE, "a run on the grid takes no checkpoint, profile, share or MPI ranks");
    if (grid->jobs > GRID_MAX_JOBS)
        return barn_fail(err, BARN_ERROR_USAGE, "the number of jobs must be from 1 to %d", GRID_MAX_JOBS);
    if (!(self->grid = barn_grid_open(grid->config, err))) return false;
    barn_grid_set_stop(self->grid, (barn_stop){is_cancelled, self});
    self->dataset = dataset;
    self->started = seconds_now();
    return true;
}

barn_result *barn_grid_split(barn_analysis *analysis, barn_dataset *dataset, const barn_run_options *options,
                             const barn_grid_options *grid, grid_json *skim, grid_json *written, barn_error *err) {
    g_auto(split) self = {.written = written};
    if (!open_split(&self, dataset, options, grid ? grid : &(barn_grid_options){0}, err)) return NULL;
    /* Each job sees only its own inputs. Those that this machine cannot open are the jobs' to report. */
    if (!barn_check_overlaps(dataset, &(barn_run_options){.skip_bad_files = true}, err)) return NULL;
    barn_find_analysis_files(analysis, dataset, options);
    self.result = barn_run_new_total(analysis, dataset);
    g_autoptr(grid_json) task = describe_task(analysis, &self, skim, err);
    if (!task || !submit_parts(&self, task, grid ? grid->jobs : 0, err) || !merge_parts(&self, err)) return NULL;
    return barn_result_set_extra(self.result, SPLIT_WRITTEN, NULL, err) ? g_steal_pointer(&self.result) : NULL;
}

barn_result *barn_grid_run(barn_analysis *analysis, barn_dataset *dataset, const barn_run_options *options,
                           const barn_grid_options *grid, barn_error *err) {
    return barn_grid_split(analysis, dataset, options, grid, NULL, NULL, err);
}
