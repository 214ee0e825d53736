/* split.c - the client's side of `barn run --grid`: splits by where the data is, waits, and merges. */
#include "grid/split.h"
#include "base/build.h"
#include "io/stream.h"
#include "result/record.h"
#include "run/identity.h"
#include "run/overlap.h"

enum { JOBS_A_PILOT = 2, MOST_AN_INPUT = 16, MOST_INPUTS_A_JOB = 100, USUAL_ROW_JOBS = 10000 };
enum { WATCHED = 500, MAX_QUOTED = 1500 };
static const double WATCH_SECONDS = 0.5;

typedef struct {
    barn_grid *grid;
    barn_dataset *dataset;
    barn_run_options options;
    int64_t *jobs;
    size_t count, merged;
    barn_result *result;
    split_work work;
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

static bool has_parts(const split *self) { return self->work.rows && self->work.rows->parts; }

static bool is_cancelled(void *context) {
    split *self = context;
    self->progress.seconds = seconds_now() - self->started;
    return self->options.on_progress && !self->options.on_progress(self->options.context, &self->progress);
}

static json_object *describe_task(barn_analysis *analysis, const split *self, barn_error *err) {
    json_object *skim = self->work.skim;
    g_autofree char *bundle = barn_analysis_pack(analysis, err);
    g_autofree char *dataset = bundle ? barn_dataset_pack(self->dataset, err) : NULL;
    if (!dataset) return NULL;
    json_object *task = json_with("version", json_object_new_int(SPLIT_VERSION));
    json_put_raw_text(task, "build", barn_build());
    json_put_raw_text(task, "analysis", bundle);
    json_put_raw_text(task, "dataset", dataset);
    json_put_flag(task, "skip_bad_files", self->options.skip_bad_files);
    const char *rules = g_getenv("BARN_RULES"), *store = g_getenv("BARN_STORE");
    g_autofree char *rules_path = rules && *rules ? g_canonicalize_filename(rules, NULL) : NULL;
    g_autofree char *store_path = barn_url_absolute(store && *store ? store : "store");
    json_put_raw_text(task, "rules", rules_path);
    json_put_raw_text(task, "store", store_path);
    if (skim && !rules_path && g_path_is_absolute(store_path)) g_mkdir_with_parents(store_path, 0777);
    json_put_optional(task, "skim", json_object_get(skim));
    if (self->work.rows) json_put(task, "rows", json_object_get(self->work.rows->description));
    return task;
}

static char *store_task(barn_grid *grid, json_object *task, barn_error *err) {
    const char *text = json_print(task);
    g_auto(grid_fd) fd = barn_grid_scratch_file(NULL, err);
    if (fd < 0 || !barn_grid_write(fd, text, strlen(text), err)) return NULL;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    return barn_grid_store_files(grid, &(grid_entry){path, SPLIT_TASK}, 1, err);
}

/* For each input, the array of sites that hold it, which is empty unless the catalogue knows. */
static json_object *locate_inputs(const split *self, barn_error *err) {
    g_autoptr(json_object) places = json_object_new_array();
    for (size_t first = 0, size = barn_dataset_size(self->dataset); first < size; first += WATCHED) {
        size_t end = MIN(size, first + WATCHED);
        g_autoptr(json_object) body = json_with("names", json_object_new_array());
        for (size_t i = first; i < end; i++)
            if (g_str_has_prefix(barn_dataset_url(self->dataset, i), "/store/"))
                json_append_raw_text(json_get(body, "names"), barn_dataset_url(self->dataset, i));
        g_autoptr(json_object) found = NULL;
        if (json_length(json_get(body, "names")) &&
            !(found = barn_grid_call(self->grid, "/api/replicas/find", body, err)))
            return NULL;
        for (size_t i = first; i < end; i++) {
            const json_object *replicas = json_get(found, barn_dataset_url(self->dataset, i));
            json_object *sites = json_append(places, json_object_new_array());
            for (size_t k = 0; k < json_length(replicas); k++)
                json_append_raw_text(sites, json_text(json_at(replicas, k), "site"));
        }
    }
    return g_steal_pointer(&places);
}

/* Chooses the number of jobs, if that is 0, and lowers their threads to what the largest pilot has. */
static bool suit_to_pilots(split *self, size_t *jobs, barn_error *err) {
    g_autoptr(json_object) overview = barn_grid_call(self->grid, "/api/overview", NULL, err);
    const json_object *sites = json_get(overview, "sites");
    size_t pilots = 0, cores = 0, inputs = barn_dataset_size(self->dataset);
    for (size_t i = 0; i < json_length(sites); i++) {
        pilots +=
            (size_t)MAX(json_integer(json_at(sites, i), "max_pilots"), json_integer(json_at(sites, i), "running"));
        cores = MAX(cores, (size_t)json_integer(json_at(sites, i), "cores"));
    }
    if (cores) self->options.threads = (unsigned)MIN(self->options.threads, cores);
    /* A job's rows must fit in its sandbox. */
    size_t fewest = MAX(inputs / MOST_INPUTS_A_JOB + 1, has_parts(self) ? MIN(inputs, USUAL_ROW_JOBS) : 0);
    if (!*jobs) *jobs = MAX(MIN(JOBS_A_PILOT * pilots, MOST_AN_INPUT * inputs), fewest);
    return overview != NULL;
}

static json_object *describe_jobs(const split *self, size_t first, size_t count, size_t shares, json_object *sites) {
    g_autoptr(json_object) part = json_with("first", json_object_new_int64((int64_t)first));
    json_put_integer(part, "count", (int64_t)count);
    json_put_integer(part, "shares", (int64_t)shares);
    json_put_flag(part, "placed", json_length(sites) > 0);
    json_object *job = json_tokener_parse("{\"name\": \"barn run\", \"command\": [\"barn\", \"grid\", \"part\"],"
                                          " \"output_sandbox\": [\"" SPLIT_RESULT "\"], \"requirements\": {}}");
    if (has_parts(self)) json_append_raw_text(json_get(job, "output_sandbox"), SPLIT_ROWS ".*");
    json_put_integer(job, "count", (int64_t)shares);
    json_put_optional(job, "environment", json_with(SPLIT_PART, json_object_new_string(json_print(part))));
    json_put_integer(json_get(job, "requirements"), "cores", MAX(self->options.threads, 1));
    if (json_length(sites)) json_put_optional(json_get(job, "requirements"), "site", json_object_get(sites));
    return job;
}

static bool submit_parts(split *self, json_object *task, size_t wanted, barn_error *err) {
    g_autofree char *sandbox = store_task(self->grid, task, err);
    g_autoptr(json_object) places = sandbox ? locate_inputs(self, err) : NULL;
    if (!places || !suit_to_pilots(self, &wanted, err)) return false;
    g_autoptr(json_object) jobs = json_object_new_array();
    bool whole_inputs =
        self->options.skip_bad_files || self->work.skim || (self->work.rows && self->work.rows->whole_inputs);
    for (size_t first = 0, end = 0, size = json_length(places); first < size; first = end) {
        while (end < size && json_object_equal(json_at(places, first), json_at(places, end))) end++;
        size_t shares = MAX(wanted * end / size - wanted * first / size, 1);
        if (whole_inputs) shares = MIN(shares, end - first);
        json_object *job = json_append(jobs, describe_jobs(self, first, end - first, shares, json_at(places, first)));
        json_put_raw_text(job, "sandbox", sandbox);
        if (!json_get(task, "skim")) continue;
        json_put_raw_text(job, "name", "barn skim");
        json_put_raw_text(json_get(job, "environment"), SPLIT_SKIM_PARTS, json_text(json_get(task, "skim"), "parts"));
    }
    return (self->jobs = barn_grid_submit_jobs(self->grid, jobs, NULL, &self->count, err)) != NULL;
}

static bool fail_with_job(const split *self, const json_object *job, barn_error *err) {
    g_auto(grid_fd) fd = barn_grid_scratch_file(NULL, NULL);
    bool printed = fd >= 0 && barn_grid_print(self->grid, json_integer(job, "id"), "stderr", fd, NULL);
    g_autofree char *log = printed ? g_strstrip(barn_grid_tail(fd, MAX_QUOTED, NULL)) : g_strdup("");
    const char *own = g_str_has_prefix(log, "barn grid part: ") ? log + strlen("barn grid part: ") : NULL;
    if (own) return barn_fail(err, BARN_ERROR_FAILED, "grid job %s: %s", json_text(job, "id"), own);
    const char *reason = json_text_or(job, "reason", "it failed"), *advice = "";
    if (has_parts(self) && strstr(reason, "passes the limit"))
        advice = self->work.rows->whole_inputs ? "; give the outputs a URL, to which the jobs write themselves"
                                               : "; divide the rows among more --jobs";
    return barn_fail(err, BARN_ERROR_FAILED, "grid job %s: %s%s%s%s", json_text(job, "id"), reason, advice,
                     *log ? "\n" : "", log);
}

/* The job is then deleted, or its rows would use up the user's quota on the server. */
static bool take_part(const split *self, const grid_archiver *archiver, int archive, barn_error *err) {
    const int64_t *job = &self->jobs[self->merged];
    g_autofree char *folder = g_strdup_printf("%s/%" PRId64, self->work.folder, *job);
    g_autofree char *stem = g_build_filename(folder, SPLIT_ROWS, NULL);
    if (!barn_grid_make_directory(folder, err) || !archiver->unpack(archive, folder, err) ||
        !barn_parts_add(self->work.rows->parts, stem, err))
        return barn_error_prefix(err, "the rows of grid job %" PRId64, *job);
    barn_grid_delete(self->grid, job, 1, &(barn_error){0});
    return true;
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
        barn_result_unpack(g_mapped_file_get_contents(text), g_mapped_file_get_length(text), err);
    if (!part || !barn_result_merge_part(self->result, part, err))
        return barn_error_prefix(err, "the result of grid job %" PRId64, self->jobs[self->merged]);
    const char *written = barn_result_extra(part, SPLIT_WRITTEN);
    if (written && self->work.skim) json_append(self->work.written, json_tokener_parse(written));
    if (has_parts(self) && !take_part(self, archiver, archive, err)) return false;
    self->progress.events = barn_result_events(self->result);
    self->merged++;
    return true;
}

/* In the order of the inputs, which decides that of samples and histograms. */
static bool merge_parts(split *self, barn_error *err) {
    while (self->merged < self->count) {
        size_t first = self->merged, ended = first;
        g_autoptr(json_object) jobs =
            barn_grid_watch(self->grid, self->jobs + first, MIN(self->count - first, WATCHED), WATCH_SECONDS, err);
        if (!jobs) return false;
        for (size_t i = 0; i < json_length(jobs); i++) {
            const json_object *job = json_at(jobs, i);
            if (!job_has_ended(job)) continue;
            if (!json_text_is(job, "state", "done")) return fail_with_job(self, job, err);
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
                             const barn_grid_options *grid, split_work work, barn_error *err) {
    g_auto(split) self = {.work = work};
    if (!open_split(&self, dataset, options, grid ? grid : &(barn_grid_options){0}, err)) return NULL;
    /* Each job sees only its own inputs. Those that this machine cannot open are the jobs' to report. */
    if (!barn_check_overlaps(dataset, &(barn_run_options){.skip_bad_files = true}, err)) return NULL;
    barn_find_analysis_files(analysis, dataset, options);
    self.result = barn_run_new_total(analysis, dataset);
    g_autoptr(json_object) task = describe_task(analysis, &self, err);
    if (!task || !submit_parts(&self, task, grid ? grid->jobs : 0, err) || !merge_parts(&self, err)) return NULL;
    return barn_result_set_extra(self.result, SPLIT_WRITTEN, NULL, err) ? g_steal_pointer(&self.result) : NULL;
}

barn_result *barn_grid_run(barn_analysis *analysis, barn_dataset *dataset, const barn_run_options *options,
                           const barn_grid_options *grid, barn_error *err) {
    return barn_grid_split(analysis, dataset, options, grid, (split_work){0}, err);
}

/* Beside the output, since the parts are about as large. */
static char *make_folder_for_parts(const row_jobs *rows, barn_error *err) {
    g_autofree char *path = barn_dataset_name_for(rows->dataset, 0, rows->write->destinations->path);
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *home = barn_url_is_remote(path) ? g_strdup(g_get_tmp_dir()) : g_path_get_dirname(absolute);
    g_autofree char *folder = g_build_filename(home, ".barn-parts-XXXXXX", NULL);
    if (g_mkdtemp(folder)) return g_steal_pointer(&folder);
    barn_fail_errno(err, "cannot write in '%s'", home);
    return NULL;
}

barn_result *barn_grid_write_rows(barn_analysis *analysis, barn_dataset *dataset, const barn_write_options *write,
                                  const barn_run_options *options, const barn_grid_options *grid, barn_error *err) {
    g_auto(row_jobs) rows = {0};
    if (!barn_row_jobs_open(&rows, analysis, dataset, write, false, options, err)) return NULL;
    g_autofree char *folder = make_folder_for_parts(&rows, err);
    if (!folder) return NULL;
    g_autoptr(barn_result) result =
        barn_grid_split(analysis, rows.dataset, options, grid, (split_work){.rows = &rows, .folder = folder}, err);
    bool ok = result && barn_row_jobs_finish(&rows, result, err);
    barn_grid_remove_tree(folder);
    return ok ? g_steal_pointer(&result) : NULL;
}
