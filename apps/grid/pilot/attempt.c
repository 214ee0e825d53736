/* attempt.c - the thread of one attempt: all that needs the pilot's credential.
 * A job can change anything in its directory, so once it has started, only files opened before are read here. */
#include "grid/pilot/confine.h"
#include "grid/pilot/pilot.h"
#include "grid/pilot/wrap.h"
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { POLL_MS = 100, CANCEL_SECONDS = 5, MAX_REPORT = 1 << 20 };

struct grid_attempt {
    grid_node *node;
    barn_grid *grid;
    json_object *order;
    int64_t job, number;
    pthread_t thread;
    char *directory;
    int out, errors, archive; /* set before `measured` */
    atomic_bool cancelled, farewell, over, measured;
    _Atomic double cpu, memory;
};

static bool is_cancelled(void *attempt) { return ((grid_attempt *)attempt)->cancelled; }

static char *route_to(const grid_attempt *self, const char *what, const char *hash) {
    return g_strdup_printf("/api/attempts/%" PRId64 "/%" PRId64 "/%s%s", self->job, self->number, what,
                           hash ? hash : "");
}

static int create(const grid_attempt *self, const char *name, barn_error *err) {
    g_autofree char *path = g_build_filename(self->directory, name, NULL);
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0) barn_fail_errno(err, "cannot make '%s'", path);
    return fd;
}

static bool fetch_inputs(grid_attempt *self, barn_error *err) {
    const json_object *description = json_get(self->order, "description"),
                      *software = json_get(description, "software");
    for (size_t i = 0; i < json_length(software); i++) {
        json_object *one = json_at(software, i);
        g_autofree char *route = route_to(self, "files/", json_text(one, "hash"));
        g_autofree char *path = barn_grid_provide_software(self->node, one, self->grid, route, err);
        if (!path) return false;
        json_put_raw_text(one, "path", path);
    }
    if (!json_get(description, "sandbox")) return true;
    g_autofree char *route = route_to(self, "files/", json_text(description, "sandbox"));
    g_auto(grid_fd) sandbox = create(self, WRAP_SANDBOX, err);
    return sandbox >= 0 &&
           (barn_grid_download(self->grid, route, sandbox, err) || barn_error_prefix(err, "the input sandbox"));
}

static bool prepare(grid_attempt *self, barn_error *err) {
    const json_object *settings = self->node->settings;
    g_autofree char *jobs = barn_grid_jobs_directory(json_text(settings, "scratch"));
    g_autofree char *directory = g_strdup_printf("%s/barn-job-%" PRId64 "-XXXXXX", jobs, self->job);
    if (!barn_grid_claim_directory(jobs, err)) return false;
    barn_grid_claim_directory(json_text(settings, "cache"), NULL); /* only what is there can be hidden */
    if (!g_mkdtemp(directory)) return barn_fail_errno(err, "cannot make '%s'", directory);
    self->directory = g_steal_pointer(&directory);
    if ((self->out = create(self, WRAP_STDOUT, err)) < 0 || (self->errors = create(self, WRAP_STDERR, err)) < 0 ||
        (self->archive = create(self, WRAP_OUTPUT, err)) < 0 || !fetch_inputs(self, err))
        return false;
    json_put_raw_text(self->order, "site", json_text(settings, "site"));
    json_put_raw_text(self->order, "node", json_text(settings, "node"));
    json_put_real(self->order, "memory", json_number(settings, "memory"));
    g_autofree char *path = g_build_filename(self->directory, WRAP_ORDER, NULL);
    return barn_grid_save(path, json_print(self->order), false, err);
}

static pid_t start_wrapper(grid_attempt *self, const char *phase, int channel, barn_error *err) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    const json_object *contain = json_get(self->node->settings, "contain");
    for (size_t i = 0; i < json_length(contain); i++) {
        g_autoptr(GString) word = g_string_new(json_text_at(contain, i));
        g_string_replace(word, "{directory}", self->directory, 0);
        g_strv_builder_add(builder, word->str);
    }
    g_strv_builder_add_many(builder, self->node->host->program, "grid", "wrap", self->directory, phase, NULL);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    g_auto(GStrv) environment = barn_grid_node_environment(self->node);
    if (self->node->confines) {
        g_autoptr(json_object) plan = barn_grid_plan(self->node, self->order, self->directory);
        environment = g_environ_setenv(environment, CONFINE_PLAN, json_print(plan), true);
    }
    grid_launch launch = {channel, channel, self->errors, self->directory, environment, .own_group = true};
    return barn_grid_spawn((const char *const *)words, launch, err);
}

/* Takes the whole lines out of `text`, and returns the result if it is among them. */
static json_object *take_reports(grid_attempt *self, GString *text) {
    for (const char *end; (end = memchr(text->str, '\n', text->len));) {
        g_autoptr(json_object) report = barn_grid_parse(text->str, (size_t)(end - text->str), NULL);
        g_string_erase(text, 0, end + 1 - text->str);
        if (json_get(report, "outcome")) return g_steal_pointer(&report);
        self->cpu = CLAMP(json_number(report, "cpu"), 0, 1e12);
        self->memory = CLAMP(json_number(report, "memory"), 0, 1e12);
        self->measured = true;
    }
    return NULL;
}

static json_object *listen_to(grid_attempt *self, int channel) {
    g_autoptr(GString) text = g_string_new(NULL);
    json_object *result = NULL;
    for (double until = G_MAXDOUBLE; !result && text->len < MAX_REPORT && seconds_now() < until;) {
        if (self->cancelled && until == G_MAXDOUBLE) {
            send(channel, "x", 1, MSG_NOSIGNAL);
            until = seconds_now() + CANCEL_SECONDS;
        }
        if (poll(&(struct pollfd){.fd = channel, .events = POLLIN}, 1, POLL_MS) <= 0) continue;
        char bytes[4096];
        ssize_t got = read(channel, bytes, sizeof bytes);
        if (got <= 0) break;
        result = take_reports(self, g_string_append_len(text, bytes, got));
    }
    return result;
}

static json_object *run_phase(grid_attempt *self, const char *phase) {
    barn_error err;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return wrap_result("fault", "the pilot has too many open files");
    g_auto(grid_fd) channel = ends[0];
    pid_t wrapper = start_wrapper(self, phase, ends[1], &err);
    close(ends[1]);
    if (!wrapper) return wrap_result("fault", err.message);
    json_object *result = listen_to(self, channel);
    if (!result) kill(-wrapper, SIGKILL);
    waitpid(wrapper, NULL, 0);
    return result ? result : wrap_result("lost", "its watchdog was killed");
}

static void overrule(json_object *result, const json_object *later) {
    json_put_same(result, "outcome", later);
    json_put_same(result, "reason", later);
    json_put_same(result, "stored", later);
}

static json_object *store_output_data(grid_attempt *self) {
    barn_error err;
    g_autofree char *route = route_to(self, "claim", NULL);
    g_autoptr(json_object) nothing = json_object_new_object();
    g_autoptr(json_object) claim = barn_grid_call(self->grid, route, nothing, &err);
    if (!claim) return wrap_result(self->grid->status == 403 ? "stopped" : "lost", err.message);
    return run_phase(self, json_flag(claim, "replace") ? "replace" : "store");
}

static json_object *run_attempt(grid_attempt *self) {
    barn_error err;
    if (!prepare(self, &err)) return wrap_result("fault", err.message);
    if (json_length(json_get(json_get(self->order, "description"), "input_data"))) {
        g_autoptr(json_object) staged = run_phase(self, "stage");
        if (!json_text_is(staged, "outcome", "done")) return g_steal_pointer(&staged);
    }
    json_object *result = run_phase(self, "run");
    if (self->cancelled) return result;
    g_autoptr(json_object) later = NULL;
    g_autofree char *route = route_to(self, "output", NULL);
    if (json_flag(result, "archive") && !barn_grid_upload(self->grid, route, self->archive, &err))
        later = wrap_result("lost", err.message);
    else if (json_text_is(result, "outcome", "done") &&
             json_length(json_get(json_get(self->order, "description"), "output_data")))
        later = store_output_data(self);
    if (later) overrule(result, later);
    return result;
}

static void put_logs(const grid_attempt *self, json_object *report, size_t size) {
    g_autofree char *out = barn_grid_tail(self->out, size, NULL), *errors = barn_grid_tail(self->errors, size, NULL);
    json_put_raw_text(report, "stdout", out);
    json_put_raw_text(report, "stderr", errors);
}

/* An attempt whose result does not get through is handed to the pilot again, or its lease runs out. */
static void report(grid_attempt *self, json_object *result) {
    barn_error err;
    g_autofree char *route = route_to(self, "result", NULL);
    json_object_object_del(result, "archive");
    put_logs(self, result, GRID_MAX_LOG);
    json_object_put(barn_grid_call(self->grid, route, result, &err));
    if (self->grid->status != 400 && self->grid->status != 413) return;
    g_autoptr(json_object) refused = wrap_result("stopped", err.message);
    json_object_put(barn_grid_call(self->grid, route, refused, NULL));
}

/* The server takes this if the job was killed. */
static void say_farewell(grid_attempt *self, const json_object *result) {
    double patience = self->grid->patience;
    self->grid->stop = (barn_stop){0};
    self->grid->patience = 0;
    g_autofree char *output = route_to(self, "output", NULL), *route = route_to(self, "farewell", NULL);
    if (json_flag(result, "archive")) barn_grid_upload(self->grid, output, self->archive, NULL);
    g_autoptr(json_object) logs = json_object_new_object();
    put_logs(self, logs, GRID_MAX_LOG);
    json_object_put(barn_grid_call(self->grid, route, logs, NULL));
    self->grid->patience = patience;
}

static void *attempt_thread(void *attempt) {
    grid_attempt *self = attempt;
    g_autoptr(json_object) result = run_attempt(self);
    /* A report would bring the next job to a node that cannot run it. */
    if (json_text_is(result, "outcome", "fault") && !barn_grid_check_disk(self->node, NULL))
        self->node->broken = true;
    else if (!self->cancelled)
        report(self, result);
    if (self->farewell) say_farewell(self, result);
    if (self->directory) barn_grid_remove_tree(self->directory);
    self->over = true;
    return NULL;
}

grid_attempt *barn_grid_attempt_start(grid_node *node, json_object *order, barn_grid *grid) {
    grid_attempt *self = g_new(grid_attempt, 1);
    *self = (grid_attempt){.node = node,
                           .grid = grid,
                           .job = json_integer(order, "job"),
                           .number = json_integer(order, "attempt"),
                           .out = -1,
                           .errors = -1,
                           .archive = -1};
    json_object_deep_copy(order, &self->order, NULL);
    grid->stop = (barn_stop){is_cancelled, self};
    if (pthread_create(&self->thread, NULL, attempt_thread, self) == 0) return self;
    barn_grid_close(grid);
    json_object_put(self->order);
    g_free(self);
    return NULL;
}

bool barn_grid_attempt_is(const grid_attempt *self, const json_object *name) {
    return self->job == json_integer(name, "job") && self->number == json_integer(name, "attempt");
}

void barn_grid_attempt_cancel(grid_attempt *self, bool farewell) {
    if (farewell) self->farewell = true;
    self->cancelled = true;
}

void barn_grid_attempt_show(const grid_attempt *self, const json_object *question, barn_grid *grid) {
    g_autofree guchar *bytes = g_malloc(GRID_MAX_FOLLOWED);
    ssize_t got = 0;
    if (self->measured)
        got = pread(json_text_is(question, "stream", "stderr") ? self->errors : self->out, bytes, GRID_MAX_FOLLOWED,
                    json_integer(question, "offset"));
    g_autofree char *data = g_base64_encode(bytes, (size_t)MAX(got, 0)), *route = route_to(self, "printed", NULL);
    g_autoptr(json_object) body = json_with("data", json_object_new_string(data));
    json_put_same(body, "stream", question);
    json_put_same(body, "offset", question);
    json_object_put(barn_grid_call(grid, route, body, NULL));
}

bool barn_grid_attempt_is_over(const grid_attempt *self) { return self->over; }

json_object *barn_grid_attempt_beat(const grid_attempt *self, size_t log_size) {
    if (self->cancelled) return NULL;
    json_object *beat = json_with("job", json_object_new_int64(self->job));
    json_put_integer(beat, "attempt", self->number);
    if (!self->measured) return beat;
    json_put_real(beat, "cpu", self->cpu);
    json_put_real(beat, "memory", self->memory);
    put_logs(self, beat, log_size);
    return beat;
}

barn_grid *barn_grid_attempt_free(grid_attempt *self) {
    pthread_join(self->thread, NULL);
    barn_grid *grid = self->grid;
    const int files[] = {self->out, self->errors, self->archive};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        if (files[i] >= 0) close(files[i]);
    json_object_put(self->order);
    g_free(self->directory);
    g_free(self);
    return grid;
}
