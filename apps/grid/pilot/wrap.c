/* wrap.c - sets a job's directory up, runs its steps, and packs what it leaves. */
#include "grid/pilot/wrap.h"
#include "base/paths.h"
#include "grid/modules/modules.h"
#include "grid/pilot/confine.h"
#include "io/rules.h"
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

enum { DEFAULT_STALL = 1800, FULL_DISK = 1 << 20, PILOT_GONE = 3 /* an exit status */ };

static const char INPUT_LIST[] = "inputs.txt", USER_AREAS[] = "/store/user/";

typedef struct {
    const char *directory;
    bool is_guest; /* and confined */
    json_object *order;
    const json_object *description;
    json_object *inputs; /* physical names */
    GStrv environment;
    grid_watchdog dog;
} job;

static char *path_in(const job *self, const char *name) { return g_build_filename(self->directory, name, NULL); }

static void set_variable(job *self, const char *name, const char *value) {
    self->environment = g_environ_setenv(self->environment, name, value, true);
}

static void prepend_to_path(job *self, const char *directory) {
    const char *before = g_environ_getenv(self->environment, "PATH");
    g_autofree char *path = g_strconcat(directory, ":", before ? before : "/usr/bin:/bin", NULL);
    set_variable(self, "PATH", path);
}

/* In the wrapper's own environment, since it too reads and writes data as the user. */
static bool pass_credential(const job *self, const char *key, const char *variable, barn_error *err) {
    const char *text = json_text(json_get(self->order, "credential"), key);
    g_autofree char *path = path_in(self, key);
    return !text || (barn_grid_save(path, text, false, err) && g_setenv(variable, path, true));
}

static bool enter_directory(job *self, barn_error *err) {
    g_autofree char *work = path_in(self, "work"), *temporary = path_in(self, "tmp");
    if (!barn_grid_make_directory(work, err) || !barn_grid_make_directory(temporary, err)) return false;
    g_setenv("HOME", temporary, true);
    g_setenv("TMPDIR", temporary, true);
    g_setenv("PWD", work, true);
    const char *hosts = json_text(json_get(self->order, "credential"), "token_hosts");
    if (hosts) g_setenv("BARN_TOKEN_HOSTS", hosts, true);
    return pass_credential(self, "token", "BEARER_TOKEN_FILE", err) &&
           pass_credential(self, "proxy", "X509_USER_PROXY", err) &&
           (chdir(work) == 0 || barn_fail_errno(err, "cannot enter '%s'", work));
}

static bool link_software(job *self, barn_error *err) {
    const json_object *software = json_get(self->description, "software");
    if (!json_length(software)) return true;
    g_autofree char *links = path_in(self, "software");
    if (!barn_grid_make_directory(links, err)) return false;
    set_variable(self, "BARN_SOFTWARE", links);
    for (size_t i = json_length(software); i-- > 0;) {
        g_autofree char *link = g_build_filename(links, json_text(json_at(software, i), "name"), NULL);
        g_autofree char *programs = g_build_filename(link, "bin", NULL);
        if (symlink(json_text(json_at(software, i), "path"), link) != 0)
            return barn_fail_errno(err, "cannot make '%s'", link);
        prepend_to_path(self, programs);
    }
    return true;
}

static json_object *stage_inputs(const job *self) {
    barn_error err;
    g_autofree char *copies = path_in(self, "data"), *path = path_in(self, INPUT_LIST);
    g_autofree char *pairs = barn_grid_resolve_inputs(self->order, copies, &err);
    return pairs && barn_grid_save(path, pairs, false, &err) ? wrap_result("done", NULL)
                                                             : wrap_result("fault", err.message);
}

static bool read_inputs(job *self, barn_error *err) {
    if (!json_length(json_get(self->description, "input_data"))) return true;
    g_autofree char *path = path_in(self, INPUT_LIST), *pairs = NULL;
    GError *error = NULL;
    if (!g_file_get_contents(path, &pairs, NULL, &error)) return barn_fail_take_gerror(err, BARN_ERROR_IO, error);
    g_auto(GStrv) lines = g_strsplit(pairs, "\n", -1);
    self->inputs = json_object_new_array();
    for (char **line = lines; *line && strchr(*line, '\t'); line++)
        json_append_raw_text(self->inputs, strchr(*line, '\t') + 1);
    set_variable(self, "BARN_INPUTS", path);
    return true;
}

static bool unpack_sandbox(const job *self, barn_error *err) {
    if (!json_get(self->description, "sandbox")) return true;
    g_autofree char *path = path_in(self, WRAP_SANDBOX);
    g_auto(grid_fd) archive = open(path, O_RDONLY | O_CLOEXEC);
    const grid_archiver *archiver = grid_archiver_load(err);
    return (archiver && archiver->unpack(archive, ".", err)) || barn_error_prefix(err, "the input sandbox");
}

static json_object *sandbox_failure(const barn_error *err) {
    return wrap_result(err->code == BARN_ERROR_IO ? "fault" : "stopped", err->message);
}

static const char *cores_of(const job *self) {
    return json_text_or(json_get(self->description, "requirements"), "cores", "1");
}

static json_object *set_up(job *self, const char *program) {
    static const char *const variables[][2] = {{"BARN_JOB", "job"},     {"BARN_ATTEMPT", "attempt"},
                                               {"BARN_INDEX", "index"}, {"BARN_USER", "owner"},
                                               {"BARN_SITE", "site"},   {"BARN_NODE", "node"}};
    self->environment = barn_grid_set_variables(g_get_environ(), json_get(self->description, "environment"));
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        set_variable(self, variables[i][0], json_text(self->order, variables[i][1]));
    set_variable(self, "BARN_CORES", cores_of(self));
    g_autofree char *programs = g_path_get_dirname(program);
    prepend_to_path(self, programs);
    barn_error err;
    if (!unpack_sandbox(self, &err)) return sandbox_failure(&err);
    return link_software(self, &err) && read_inputs(self, &err) ? NULL : wrap_result("fault", err.message);
}

static json_object *run_module(job *self, const json_object *module) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    barn_grid_add_words(builder, json_get(module, "command"));
    if (json_get(module, "analysis")) {
        g_strv_builder_add_many(builder, "barn", "run", "-j", cores_of(self), "-o",
                                json_text_or(module, "output", "result.json"), NULL);
        barn_grid_add_words(builder, json_get(module, "options"));
        g_strv_builder_add_many(builder, "--", json_text(module, "analysis"), NULL);
        barn_grid_add_words(builder, json_get(module, "inputs"));
        if (!json_get(module, "inputs")) barn_grid_add_words(builder, self->inputs);
    }
    g_auto(GStrv) words = g_strv_builder_end(builder);
    return barn_grid_watchdog_run(&self->dog, (const char *const *)words, self->environment);
}

static json_object *require_files(const json_object *patterns, const char *complaint) {
    for (size_t i = 0; i < json_length(patterns); i++) {
        g_autoptr(GPtrArray) found = barn_glob_from(".", json_text_at(patterns, i));
        if (found->len) continue;
        g_autofree char *reason = g_strdup_printf("%s '%s'", complaint, json_text_at(patterns, i));
        return wrap_result("failed", reason);
    }
    return NULL;
}

static json_object *run_step(job *self, const json_object *step) {
    const json_object *modules = json_get(step, "modules");
    json_object *result = require_files(json_get(step, "inputs"), "it has no input");
    for (size_t i = 0; !result && i < json_length(modules); i++) result = run_module(self, json_at(modules, i));
    if (!result) result = require_files(json_get(step, "outputs"), "it did not make");
    if (!result) return NULL;
    g_autofree char *reason = g_strdup_printf("step '%s': %s", json_text(step, "name"), json_text(result, "reason"));
    json_put_raw_text(result, "reason", reason);
    return result;
}

static bool fits_in_report(int fd) {
    bool whole;
    g_free(barn_grid_tail(fd, GRID_MAX_LOG, &whole));
    return whole;
}

/* Short text on the two streams travels in the result, and needs no archive. */
static bool pack_output(const job *self, json_object *result, barn_error *err) {
    bool lost = json_text_is(result, "outcome", "lost");
    const json_object *patterns = lost ? NULL : json_get(self->description, "output_sandbox");
    if (!json_length(patterns) && fits_in_report(self->dog.out) && fits_in_report(self->dog.errors)) return true;
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(grid_entry));
    g_array_append_vals(entries, (grid_entry[]){{"../" WRAP_STDOUT, "stdout"}, {"../" WRAP_STDERR, "stderr"}}, 2);
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < json_length(patterns); i++) {
        g_autoptr(GPtrArray) found = barn_glob_from(".", json_text_at(patterns, i));
        for (size_t k = 0; k < found->len; k++) {
            if (!barn_grid_path_stays_inside(found->pdata[k]) || g_hash_table_contains(names, found->pdata[k]))
                continue;
            char *name = g_strdup(found->pdata[k]);
            g_hash_table_add(names, name);
            g_array_append_vals(entries, &(grid_entry){name, name}, 1);
        }
    }
    g_auto(grid_fd) archive = open("../" WRAP_OUTPUT, O_WRONLY | O_CLOEXEC);
    const grid_archiver *archiver = grid_archiver_load(err);
    if (!archiver || !archiver->pack(archive, (grid_entry *)entries->data, entries->len, false, err))
        return barn_error_prefix(err, "the output sandbox");
    json_put_flag(result, "archive", true);
    return true;
}

static bool disk_is_full(void) {
    struct statvfs disk;
    return statvfs(".", &disk) == 0 && disk.f_bavail * disk.f_frsize < FULL_DISK;
}

static json_object *run_job(job *self, const char *program) {
    const json_object *requirements = json_get(self->description, "requirements");
    const json_object *steps = json_get(self->description, "steps");
    g_auto(grid_fd) out = open("../" WRAP_STDOUT, O_RDWR | O_APPEND | O_CLOEXEC);
    g_auto(grid_fd) errors = open("../" WRAP_STDERR, O_RDWR | O_APPEND | O_CLOEXEC);
    self->dog =
        (grid_watchdog){.time_limit = json_number(requirements, "time"),
                        .memory_limit = json_number_or(requirements, "memory", json_number(self->order, "memory")),
                        .stall_limit = json_number_or(self->description, "stall", DEFAULT_STALL),
                        .out = out,
                        .errors = errors};
    json_object *result = set_up(self, program);
    barn_grid_watchdog_start(&self->dog);
    if (!result && json_get(self->description, "command")) result = run_module(self, self->description);
    for (size_t i = 0; !result && i < json_length(steps); i++) result = run_step(self, json_at(steps, i));
    if (!result) result = require_files(json_get(self->description, "output_sandbox"), "it did not make");
    if (!result) result = wrap_result("done", NULL);
    barn_grid_watchdog_finish(&self->dog, result);

    barn_error err;
    g_autoptr(json_object) worse = NULL;
    if (!pack_output(self, result, &err) && json_text_is(result, "outcome", "done")) worse = sandbox_failure(&err);
    /* Even a job that says it went well may have lost output. */
    if (disk_is_full()) {
        json_object_put(worse);
        worse = wrap_result("fault", "the node's disk is full");
    }
    json_put_same(result, "outcome", worse);
    json_put_same(result, "reason", worse);
    return result;
}

static json_object *do_phase(job *self, const char *phase, const char *program) {
    barn_error err;
    if (!enter_directory(self, &err)) return wrap_result("fault", err.message);
    if (g_str_equal(phase, "stage")) return stage_inputs(self);
    if (g_str_equal(phase, "run")) return run_job(self, program);
    return barn_grid_store_outputs(self->order, g_str_equal(phase, "replace"), self->is_guest ? self->directory : NULL);
}

static bool is_hidden(const json_object *plan, const char *place) {
    const json_object *hidden = json_get(plan, "hidden");
    for (size_t i = 0; i < json_length(hidden); i++) {
        g_autofree char *below = g_strconcat(json_text_at(hidden, i), "/", NULL);
        if (g_str_has_prefix(place, below)) return true;
    }
    return false;
}

/* No link is followed, since it could lead to what is not the owner's. */
static void open_own_area(json_object *plan, const barn_rules *rules, const char *place) {
    g_autofree char *areas = g_build_filename(place, "user", NULL);
    g_autofree char *own = g_build_filename(areas, json_text(plan, "owner"), NULL);
    g_autofree char *name = g_strconcat(USER_AREAS, json_text(plan, "owner"), "/file", NULL);
    g_autofree char *url = barn_rules_write_url(rules, name, NULL);
    if (g_file_test(areas, G_FILE_TEST_IS_SYMLINK) || g_file_test(own, G_FILE_TEST_IS_SYMLINK)) return;
    if (url && g_str_has_prefix(url, place)) g_mkdir_with_parents(own, 0777);
    json_append_raw_text(json_get(plan, "writable"), own);
}

/* The job chooses the name, so the directory is opened only if it is made here, and thus holds nobody's data. In the
 * users' areas the owner needs none, and others get none. */
static void open_parts(json_object *plan, const barn_rules *rules) {
    const char *name = json_text(plan, "parts");
    if (!name || !g_regex_match_simple("^/store/.*-parts-[0-9a-f]{8}/[0-9]+-[0-9]+$", name, 0, 0)) return;
    g_autofree char *plain = g_canonicalize_filename(name, NULL);
    if (!g_str_equal(plain, name) || g_str_has_prefix(name, USER_AREAS)) return;
    g_autofree char *path = barn_rules_write_url(rules, name, NULL);
    if (!path || barn_url_is_remote(path)) return;
    g_autofree char *parent = g_path_get_dirname(path);
    if (g_mkdir_with_parents(parent, 0777) == 0 && mkdir(path, 0777) == 0)
        json_append_raw_text(json_get(plan, "writable"), path);
}

/* The store stays in reach even within the server's directory. A guest's commands only read it, but for what is their
 * own. Output data is written in another phase, under names that the server has checked. */
static void open_store(json_object *plan, bool runs_commands) {
    g_autoptr(barn_rules) rules = barn_rules_load(NULL);
    g_auto(GStrv) places = rules ? barn_rules_write_places(rules) : NULL;
    bool guest = json_flag(plan, "guest"), guarded = guest && runs_commands;
    g_auto(GStrv) read_places = rules && guest ? barn_rules_local_places(rules) : NULL;
    for (char **place = read_places; place && *place; place++)
        if (!g_strv_contains((const char *const *)places, *place) && !is_hidden(plan, *place))
            json_append_raw_text(json_get(plan, "visible"), *place);
    for (char **place = places; place && *place; place++) {
        if (!(guest || is_hidden(plan, *place)) || g_mkdir_with_parents(*place, 0777) != 0) continue;
        json_append_raw_text(json_get(plan, guarded ? "visible" : "writable"), *place);
        if (guarded) open_own_area(plan, rules, *place);
    }
    if (guarded && rules) open_parts(plan, rules);
}

/* Only the confined process returns. The other stays outside, from where the directory can be removed. */
static bool confine(const char *directory, const char *phase, json_object *plan, barn_error *err) {
    int status;
    open_store(plan, g_str_equal(phase, "run"));
    if (!barn_grid_confine(plan, &status, err)) return barn_error_prefix(err, "the job cannot be confined");
    if (status == PILOT_GONE) barn_grid_remove_tree(directory);
    if (status >= 0) _exit(status);
    return true;
}

static json_object *wrap(const char *directory, const char *phase, const char *program, json_object *plan) {
    barn_error err;
    job self = {.directory = directory, .is_guest = json_flag(plan, "guest")};
    g_autofree char *path = path_in(&self, WRAP_ORDER);
    if (plan && !confine(directory, phase, plan, &err)) return wrap_result("fault", err.message);
    g_autoptr(json_object) order = self.order = barn_grid_read_json(path, &err);
    if (!order) return wrap_result("fault", err.message);
    self.description = json_get(order, "description");
    json_object *result = do_phase(&self, phase, program);
    json_object_put(self.inputs);
    g_strfreev(self.environment);
    return result;
}

bool barn_grid_wrap(const char *directory, const char *phase, const barn_grid_host *host, barn_error *err) {
    const char *text = g_getenv(CONFINE_PLAN);
    g_autoptr(json_object) plan = text ? barn_grid_parse(text, strlen(text), err) : NULL;
    if (text && !plan) return false;
    g_unsetenv(CONFINE_PLAN);
    umask(022);
    g_autoptr(json_object) result = wrap(directory, phase, host->program, plan);
    if (barn_grid_tell_pilot(result)) return true;
    if (plan) _exit(PILOT_GONE);
    barn_grid_remove_tree(directory); /* the pilot has died, and cannot */
    return true;
}
