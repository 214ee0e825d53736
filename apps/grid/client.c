/* client.c - the connection to the server, and the calls about jobs that were submitted. */
#include "grid/client.h"
#include <barn/guard.h>
#include <fcntl.h>

enum { PATIENCE = 120, FIRST_PATIENCE = 3, LONGEST_WAIT = 20, SILENCE = LONGEST_WAIT + 40 }; /* seconds */

static const grid_field config_fields[] = {
    {"version", GRID_INTEGER, .least = 1},
    {"url", GRID_LINE, .required = true},
    {"token", .kind = GRID_WORD},
    {"ca", .kind = GRID_TEXT},
    {"certificate", .kind = GRID_LINE},
    {"key", .kind = GRID_LINE},
    {"patience", .kind = GRID_SECONDS},
    {"pilot", GRID_OBJECT, .fields = barn_grid_pilot_fields},
    {0},
};

static void resolve_path(json_object *config, const char *key, const char *config_path) {
    if (!json_get(config, key)) return;
    g_autofree char *absolute = g_canonicalize_filename(config_path, NULL);
    g_autofree char *directory = g_path_get_dirname(absolute);
    g_autofree char *path = g_canonicalize_filename(json_text(config, key), directory);
    json_put_raw_text(config, key, path);
}

static bool check_config(json_object *config, barn_error *err) {
    if (json_integer(config, "version") > 1)
        return barn_fail(err, BARN_ERROR_UNSUPPORTED, "version %s is newer than this barn",
                         json_text(config, "version"));
    if (!barn_grid_check(config, config_fields, err)) return false;
    return g_str_has_prefix(json_text(config, "url"), "https://") ||
           barn_fail(err, BARN_ERROR_USAGE, "url: must start with https://");
}

static json_object *read_config(const char *given, char **found, barn_error *err) {
    if (!given) given = g_getenv("BARN_GRID");
    if (!given || !*given) {
        barn_fail(err, BARN_ERROR_NOT_FOUND,
                  "no grid is set up: set BARN_GRID to a client.conf, such as `barn grid serve --dir DIR` writes");
        return NULL;
    }
    const char *file = strcmp(given, "-") == 0 ? "/dev/stdin" : given;
    g_autofree char *path =
        g_file_test(given, G_FILE_TEST_IS_DIR) ? g_build_filename(given, "client.conf", NULL) : g_strdup(file);
    g_autoptr(json_object) config = barn_grid_read_json(path, err);
    if (!config) return NULL;
    if (!check_config(config, err)) {
        barn_error_prefix(err, "%s", path);
        return NULL;
    }
    resolve_path(config, "certificate", path);
    resolve_path(config, "key", path);
    if (file == given) *found = g_canonicalize_filename(path, NULL);
    return g_steal_pointer(&config);
}

barn_grid *barn_grid_open(const char *config, barn_error *err) {
    g_autoptr(barn_grid) grid = g_new0(barn_grid, 1);
    if (!(grid->config = read_config(config, &grid->config_path, err))) return NULL;
    if (!(grid->https = barn_module_symbol("grid_https", "barn_grid_https", "libcurl4-openssl-dev", err))) return NULL;
    grid->connection = grid->https->open();
    grid->patience = json_number_or(grid->config, "patience", PATIENCE);
    grid->silence = SILENCE;
    return g_steal_pointer(&grid);
}

barn_grid *barn_grid_copy(const barn_grid *grid) {
    barn_grid *copy = g_memdup2(grid, sizeof *grid);
    copy->config = NULL;
    copy->config_path = g_strdup(grid->config_path);
    json_object_deep_copy(grid->config, &copy->config, NULL);
    copy->connection = grid->https->open();
    return copy;
}

void barn_grid_close(barn_grid *grid) {
    if (!grid) return;
    if (grid->connection) grid->https->close(grid->connection);
    json_object_put(grid->config);
    g_free(grid->config_path);
    g_free(grid);
}

void barn_grid_set_stop(barn_grid *grid, barn_stop stop) { grid->stop = stop; }

static bool fail_with_answer(const grid_exchange *exchange, barn_error *err) {
    g_autoptr(json_object) answer = barn_grid_parse(exchange->body->str, exchange->body->len, NULL);
    barn_code code = BARN_ERROR_FAILED;
    if (exchange->status == 400) code = BARN_ERROR_FORMAT;
    if (exchange->status == 404) code = BARN_ERROR_NOT_FOUND;
    if (exchange->status == 413) code = BARN_ERROR_LIMIT;
    if (exchange->status == 429 || exchange->status >= 502) code = BARN_ERROR_IO;
    if (json_text(answer, "error")) return barn_fail(err, code, "%s", json_text(answer, "error"));
    return barn_fail(err, code, "the server answered with status %ld", exchange->status);
}

/* Fails with BARN_ERROR_IO if trying again may help. */
static bool try_once(barn_grid *grid, grid_exchange *exchange, barn_error *err) {
    g_string_truncate(exchange->body, 0);
    if (exchange->download >= 0 && (ftruncate(exchange->download, 0) != 0 || lseek(exchange->download, 0, SEEK_SET)))
        return barn_fail_errno(err, "cannot write a temporary file");
    bool answered = grid->https->exchange(grid->connection, exchange, err);
    grid->status = exchange->status;
    if (!answered) return barn_error_prefix(err, "no answer from the grid at %s", json_text(grid->config, "url"));
    grid->reached = true;
    return exchange->status == 200 || fail_with_answer(exchange, err);
}

static char *transfer(barn_grid *grid, const char *path, grid_exchange exchange, barn_error *err) {
    g_autofree char *url = g_strconcat(json_text(grid->config, "url"), path, NULL);
    g_autoptr(GString) body = g_string_new(NULL);
    exchange.url = url;
    exchange.token = json_text(grid->config, "token");
    exchange.ca = json_text(grid->config, "ca");
    exchange.certificate = json_text(grid->config, "certificate");
    exchange.key = json_text(grid->config, "key");
    exchange.silence = grid->silence;
    exchange.stop = grid->stop;
    exchange.body = body;
    barn_error failure;
    double first_failure = 0, delay = 0.05;
    while (!try_once(grid, &exchange, &failure)) {
        if (first_failure == 0) first_failure = seconds_now();
        double patience = grid->reached ? grid->patience : MIN(grid->patience, FIRST_PATIENCE);
        bool again = failure.code == BARN_ERROR_IO && seconds_now() - first_failure < patience;
        if (again && !barn_grid_pause(grid->stop, delay)) again = barn_fail(&failure, BARN_ERROR_CANCELLED, "stopped");
        if (!again) {
            if (err) *err = failure;
            return NULL;
        }
        delay = MIN(delay * 1.5, grid->silence / 12);
    }
    return g_string_free(g_steal_pointer(&body), false);
}

char *barn_grid_request(barn_grid *grid, const char *path, const char *json, barn_error *err) {
    if (*path == '/') return transfer(grid, path, (grid_exchange){.json = json, .upload = -1, .download = -1}, err);
    barn_fail(err, BARN_ERROR_USAGE, "a route starts with '/', unlike '%s'", path);
    return NULL;
}

json_object *barn_grid_call(barn_grid *grid, const char *path, json_object *body, barn_error *err) {
    g_autofree char *answer = barn_grid_request(grid, path, body ? json_print(body) : NULL, err);
    return answer ? barn_grid_parse(answer, strlen(answer), err) : NULL;
}

bool barn_grid_upload(barn_grid *grid, const char *path, int fd, barn_error *err) {
    g_autofree char *answer = transfer(grid, path, (grid_exchange){.upload = fd, .download = -1}, err);
    return answer != NULL;
}

bool barn_grid_download(barn_grid *grid, const char *path, int fd, barn_error *err) {
    g_autofree char *answer = transfer(grid, path, (grid_exchange){.upload = -1, .download = fd}, err);
    return answer != NULL;
}

/* Posts the ids in lists that the server accepts, and joins the arrays of jobs that come back. */
static json_object *call_for_jobs(barn_grid *grid, const char *path, const int64_t *jobs, size_t count, double wait,
                                  barn_error *err) {
    g_autoptr(json_object) all = json_object_new_array();
    for (size_t first = 0; first < count; first += GRID_MAX_LIST) {
        g_autoptr(json_object) body = json_with("ids", json_object_new_array());
        for (size_t i = first; i < MIN(count, first + GRID_MAX_LIST); i++)
            json_append(json_get(body, "ids"), json_object_new_int64(jobs[i]));
        if (wait > 0) json_put_real(body, "wait", wait);
        g_autoptr(json_object) answer = barn_grid_call(grid, path, body, err);
        if (!answer) return NULL;
        const json_object *some = json_get(answer, "jobs");
        for (size_t i = 0; i < json_length(some); i++) json_append(all, json_object_get(json_at(some, i)));
    }
    return g_steal_pointer(&all);
}

json_object *barn_grid_watch(barn_grid *grid, const int64_t *jobs, size_t count, double seconds, barn_error *err) {
    double until = seconds < 0 ? G_MAXDOUBLE : seconds_now() + seconds;
    for (size_t ended = 0; ended < count;) {
        double wait = MIN(until - seconds_now(), LONGEST_WAIT);
        if (wait <= 0) break;
        size_t asked = MIN(count - ended, GRID_MAX_LIST), i = 0;
        g_autoptr(json_object) some = call_for_jobs(grid, "/api/jobs/status", jobs + ended, asked, wait, err);
        if (!some) return NULL;
        while (i < json_length(some) && job_has_ended(json_at(some, i))) i++;
        if (i == count) return g_steal_pointer(&some);
        ended += i;
    }
    return call_for_jobs(grid, "/api/jobs/status", jobs, count, 0, err);
}

static char *take_as_text(json_object *value) {
    char *text = value ? g_strdup(json_print(value)) : NULL;
    json_object_put(value);
    return text;
}

char *barn_grid_status(barn_grid *grid, const int64_t *jobs, size_t count, barn_error *err) {
    return barn_grid_wait(grid, jobs, count, 0, err);
}

char *barn_grid_wait(barn_grid *grid, const int64_t *jobs, size_t count, double seconds, barn_error *err) {
    return take_as_text(barn_grid_watch(grid, jobs, count, seconds, err));
}

char *barn_grid_kill(barn_grid *grid, const int64_t *jobs, size_t count, barn_error *err) {
    return take_as_text(call_for_jobs(grid, "/api/jobs/kill", jobs, count, 0, err));
}

bool barn_grid_delete(barn_grid *grid, const int64_t *jobs, size_t count, barn_error *err) {
    g_autoptr(json_object) none = call_for_jobs(grid, "/api/jobs/delete", jobs, count, 0, err);
    return none != NULL;
}

static json_object *latest_in(const json_object *job) {
    const json_object *history = json_get(job, "history");
    return json_length(history) ? json_at(history, json_length(history) - 1) : NULL;
}

/* The last attempt of a job that has ended. Short output is in it; the rest is in an archive. */
static json_object *last_attempt(barn_grid *grid, int64_t id, barn_error *err) {
    g_autofree char *path = g_strdup_printf("/api/jobs/%" PRId64, id);
    g_autoptr(json_object) job = barn_grid_call(grid, path, NULL, err);
    /* What a job that was just killed has printed is still on its way. */
    while (json_get(latest_in(job), "parting") && barn_grid_pause(grid->stop, 0.05)) {
        json_object_put(job);
        job = barn_grid_call(grid, path, NULL, err);
    }
    if (!job) return NULL;
    if (job_has_ended(job) && latest_in(job)) return json_object_get(latest_in(job));
    if (job_has_ended(job))
        barn_fail(err, BARN_ERROR_NOT_FOUND, "job %" PRId64 " never ran: %s", id, json_text_or(job, "reason", ""));
    else
        barn_fail(err, BARN_ERROR_NOT_FOUND,
                  "job %" PRId64 " has no output yet: it is %s; `output --follow` shows it as it comes", id,
                  json_text(job, "state"));
    return NULL;
}

int barn_grid_output(barn_grid *grid, int64_t job, barn_error *err) {
    g_autofree char *path = g_strdup_printf("/api/jobs/%" PRId64 "/output", job);
    int fd = barn_grid_scratch_file(NULL, err);
    if (fd < 0 || barn_grid_download(grid, path, fd, err)) return fd;
    close(fd);
    return -1;
}

bool barn_grid_print(barn_grid *grid, int64_t job, const char *stream, int fd, barn_error *err) {
    g_autoptr(json_object) attempt = last_attempt(grid, job, err);
    if (!attempt) return false;
    const char *text = json_text_or(attempt, stream, "");
    if (!json_integer(attempt, "archive")) return barn_grid_write(fd, text, strlen(text), err);
    const grid_archiver *archiver = grid_archiver_load(err);
    g_auto(grid_fd) archive = archiver ? barn_grid_output(grid, job, err) : -1;
    return archive >= 0 && archiver->extract(archive, stream, fd, err);
}

static bool save_stream(const json_object *attempt, const char *stream, const char *directory, barn_error *err) {
    g_autofree char *path = g_build_filename(directory, stream, NULL);
    GError *error = NULL;
    return g_file_set_contents(path, json_text_or(attempt, stream, ""), -1, &error) ||
           barn_fail_take_gerror(err, BARN_ERROR_IO, error);
}

static bool was_fetched_before(const grid_archiver *archiver, int archive, const char *name, const char *path) {
    barn_error ignored;
    g_auto(grid_fd) copy = barn_grid_scratch_file(NULL, &ignored);
    if (copy < 0 || !archiver->extract(archive, name, copy, &ignored)) return false;
    g_autoptr(GMappedFile) newer = g_mapped_file_new_from_fd(copy, false, NULL);
    g_autoptr(GMappedFile) older = g_mapped_file_new(path, false, NULL);
    if (!newer || !older) return false;
    g_autoptr(GBytes) new_bytes = g_mapped_file_get_bytes(newer);
    g_autoptr(GBytes) old_bytes = g_mapped_file_get_bytes(older);
    return g_bytes_equal(new_bytes, old_bytes);
}

/* Only files that are named like tables: a job's log would look like rows of text too. */
static bool check_replaced(const grid_archiver *archiver, int archive, const char *directory, bool force,
                           barn_error *err) {
    g_autoptr(GRegex) table =
        g_regex_new("\\.(root|h5|hdf5|csv|jsonl|parquet)(\\.(gz|zst|xz))?$", G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) names = archiver->list(archive, err);
    for (char **name = names; name && *name; name++) {
        if (!barn_grid_path_stays_inside(*name) || !g_regex_match(table, *name, 0, NULL)) continue;
        g_autofree char *path = g_build_filename(directory, *name, NULL);
        if (!barn_guard_check(NULL, path, BARN_GUARD_ROWS | (force ? BARN_GUARD_FORCE : 0), err) &&
            !was_fetched_before(archiver, archive, *name, path))
            return false;
    }
    return names != NULL;
}

bool barn_grid_fetch(barn_grid *grid, int64_t job, const char *directory, barn_error *err) {
    return barn_grid_fetch_over(grid, job, directory, false, err);
}

bool barn_grid_fetch_over(barn_grid *grid, int64_t job, const char *directory, bool force, barn_error *err) {
    g_autoptr(json_object) attempt = last_attempt(grid, job, err);
    if (!attempt) return false;
    if (g_mkdir_with_parents(directory, 0777) != 0) return barn_fail_errno(err, "cannot make '%s'", directory);
    if (!json_integer(attempt, "archive"))
        return save_stream(attempt, "stdout", directory, err) && save_stream(attempt, "stderr", directory, err);
    const grid_archiver *archiver = grid_archiver_load(err);
    g_auto(grid_fd) archive = archiver ? barn_grid_output(grid, job, err) : -1;
    return archive >= 0 && check_replaced(archiver, archive, directory, force, err) &&
           archiver->unpack(archive, directory, err);
}

bool barn_grid_serve(const barn_grid_server_options *options, const barn_grid_host *host, barn_error *err) {
    const grid_server_module *module = grid_server_load(err);
    grid_server *server = module ? module->open(options, host, err) : NULL;
    bool served = server && module->serve(server, err);
    if (server) module->close(server);
    return served;
}
