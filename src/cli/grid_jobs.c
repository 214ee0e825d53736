/* grid_jobs.c - barn grid submit, status, wait, output, kill and delete. */
#include "grid.h"
#include <unistd.h>

enum { MAX_IDS = 2000000, MAX_COMPLAINTS = 10 };

static bool read_id(const char *text, gint64 *id) {
    return g_ascii_string_to_signed(text, 10, 1, G_MAXINT64 / 2, id, NULL);
}

/* Each word is an id or a range, such as 7-12. */
static GArray *read_ids(char *const *words, barn_error *err) {
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (; words && *words; words++) {
        g_auto(GStrv) ends = g_strsplit(*words, "-", 2);
        gint64 first, last;
        if (!ends[0] || !read_id(ends[0], &first) || !read_id(ends[1] ? ends[1] : ends[0], &last) || last < first ||
            ids->len + (last - first) >= MAX_IDS) {
            barn_fail(err, BARN_ERROR_USAGE, "'%s' is no job id or range of ids", *words);
            return NULL;
        }
        for (int64_t id = first; id <= last; id++) g_array_append_val(ids, id);
    }
    return g_steal_pointer(&ids);
}

/* Each word is a pair such as NAME=VALUE. */
static bool put_pairs(json_object *job, char *const *words, bool software, barn_error *err) {
    if (!words) return true;
    json_object *all = software ? json_object_new_array() : json_object_new_object();
    json_put(job, software ? "software" : "environment", all);
    for (; *words; words++) {
        g_auto(GStrv) pair = g_strsplit(*words, software ? "/" : "=", 2);
        if (g_strv_length(pair) != 2)
            return barn_fail(err, BARN_ERROR_USAGE, "'%s' is not %s", *words, software ? "NAME/VERSION" : "NAME=VALUE");
        if (!software) {
            json_put_raw_text(all, pair[0], pair[1]);
            continue;
        }
        json_object *one = json_object_new_object();
        json_put_raw_text(one, "name", pair[0]);
        json_put_raw_text(one, "version", pair[1]);
        json_append(all, one);
    }
    return true;
}

static bool put_job_options(json_object *job, barn_error *err) {
    g_autoptr(json_object) needs = json_object_new_object();
    cli_grid_put_number(needs, "cores", cli_grid.cores);
    json_put_raw_text(needs, "memory", cli_grid.memory);
    json_put_raw_text(needs, "time", cli_grid.time);
    cli_grid_put_list(needs, "site", cli_grid.sites);
    cli_grid_put_list(needs, "tags", cli_grid.tags);
    if (json_object_object_length(needs)) json_put(job, "requirements", json_object_get(needs));
    json_put_raw_text(job, "name", cli_grid.name);
    cli_grid_put_number(job, "priority", cli_grid.priority);
    cli_grid_put_number(job, "count", cli_grid.count);
    cli_grid_put_number(job, "retries", cli_grid.retries);
    cli_grid_put_list(job, "input_sandbox", cli_grid.inputs);
    cli_grid_put_list(job, "output_sandbox", cli_grid.outputs);
    cli_grid_put_list(job, "input_data", cli_grid.data);
    g_autoptr(GArray) ids = read_ids(cli_grid.after, err);
    if (ids && ids->len) {
        json_object *after = json_object_new_array();
        for (size_t i = 0; i < ids->len; i++) json_append(after, json_object_new_int64(g_array_index(ids, int64_t, i)));
        json_put(job, "after", after);
    }
    return ids && put_pairs(job, cli_grid.software, true, err) && put_pairs(job, cli_grid.variables, false, err);
}

static char *describe_job(const cli_call *call, barn_error *err) {
    g_autoptr(json_object) job = json_object_new_object();
    if (!put_job_options(job, err)) return NULL;
    if (call->after_dashes == call->arguments) {
        /* One word with a space in it, that is no program, is a line for the shell. */
        const char *first = call->arguments[0];
        if (call->count == 1 && strchr(first, ' ') && !g_file_test(first, G_FILE_TEST_IS_EXECUTABLE))
            json_put_raw_text(job, "command", first);
        else
            cli_grid_put_list(job, "command", call->arguments);
        return g_strdup(json_object_get_string(job));
    }
    if (call->count > 1)
        barn_fail(err, BARN_ERROR_USAGE, "expected one JOB.json, or else -- and a command");
    else if (json_object_object_length(job))
        barn_fail(err, BARN_ERROR_USAGE, "options describe a command after --; a JOB.json describes itself");
    else
        return cli_grid_read(call->arguments[0], err);
    return NULL;
}

/* Takes the array that the library returned, and fails unless all its jobs succeeded. */
static bool require_success(char *answer, barn_error *err) {
    g_autofree char *text = answer;
    g_autoptr(json_object) jobs = text ? json_tokener_parse(text) : NULL;
    if (!jobs) return false;
    g_autoptr(GString) complaints = g_string_new(NULL);
    size_t bad = 0;
    for (size_t i = 0; i < json_object_array_length(jobs); i++) {
        json_object *job = json_at(jobs, i);
        const char *state = json_text_or(job, "state", "");
        if (g_str_equal(state, "done") || ++bad > MAX_COMPLAINTS) continue;
        g_autofree char *reason = cli_printable(json_text_or(job, "reason", ""), -1);
        g_string_append_printf(complaints, "%sjob %s ", bad > 1 ? "\n" : "", json_text_or(job, "id", ""));
        if (*json_text_or(job, "ended", ""))
            g_string_append_printf(complaints, "%s%s", g_str_equal(state, "failed") ? "failed: " : "was ", reason);
        else
            g_string_append_printf(complaints, "is still %s%s%s", state, *reason ? ": " : "", reason);
    }
    if (bad > MAX_COMPLAINTS) g_string_append_printf(complaints, "\nand %zu more", bad - MAX_COMPLAINTS);
    return !bad || barn_fail(err, BARN_ERROR_FAILED, "%s", complaints->str);
}

bool cli_grid_submit(cli_call *call, barn_error *err) {
    g_autofree char *text = describe_job(call, err);
    g_autoptr(barn_grid) grid = text ? barn_grid_open(cli_grid.config, err) : NULL;
    if (!grid) return false;
    bool from_file = call->after_dashes != call->arguments;
    g_autofree char *directory = from_file ? g_path_get_dirname(call->arguments[0]) : NULL;
    size_t count;
    g_autofree int64_t *ids = barn_grid_submit(grid, text, directory, cli_grid.key, &count, err);
    if (!ids && from_file && err->code != BARN_ERROR_IO) {
        err->code = BARN_ERROR_FAILED;
        barn_error_prefix(err, "%s", call->arguments[0]);
    }
    if (!ids) return false;
    for (size_t i = 0; i < count; i++) {
        if (call->json)
            printf("%s%" PRId64 "%s", i ? "" : "[", ids[i], i + 1 < count ? "," : "]\n");
        else
            printf("%" PRId64 "\n", ids[i]);
    }
    fflush(stdout);
    return !cli_grid.wait || require_success(barn_grid_wait(grid, ids, count, -1, err), err);
}

static const char STATUS_COLUMNS[] = "id state attempts owner name submitted site cpu memory reason";

static bool list_jobs(const cli_call *call, barn_grid *grid, barn_error *err) {
    g_autoptr(json_object) query = json_object_new_object();
    g_autoptr(json_object) jobs = json_object_new_array();
    json_put_raw_text(query, "state", cli_grid.state);
    json_put_raw_text(query, "owner", cli_grid.user);
    cli_grid_put_number(query, "limit", cli_grid.count ? cli_grid.count : "100");
    for (int64_t left = 1; left > 0;) {
        g_autoptr(json_object) page = cli_grid_call(grid, "/api/jobs/list", query, err);
        if (!page) return false;
        json_object *some = json_get(page, "jobs"), *next = json_get(page, "next");
        for (size_t i = 0; i < json_object_array_length(some); i++)
            json_append(jobs, json_object_get(json_at(some, i)));
        left = json_object_get_int64(json_get(query, "limit")) - (int64_t)json_object_array_length(some);
        json_put_integer(query, "limit", left);
        json_put(query, "before", json_object_get(next));
        if (!next) break;
    }
    cli_grid_print(call, jobs, STATUS_COLUMNS);
    return true;
}

/* The jobs that the arguments name, and a connection. */
typedef struct {
    GArray *list;
    const int64_t *ids;
    size_t count;
    barn_grid *grid;
} chosen;

static void clear_chosen(chosen *jobs) {
    if (jobs->list) g_array_unref(jobs->list);
    barn_grid_close(jobs->grid);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(chosen, clear_chosen)

static bool choose(const cli_call *call, chosen *jobs, barn_error *err) {
    if (!(jobs->list = read_ids(call->arguments, err))) return false;
    jobs->ids = (int64_t *)jobs->list->data;
    jobs->count = jobs->list->len;
    return (jobs->grid = barn_grid_open(cli_grid.config, err)) != NULL;
}

static bool print_jobs(const cli_call *call, const char *text) {
    g_autoptr(json_object) jobs = text ? json_tokener_parse(text) : NULL;
    if (jobs) cli_grid_print(call, jobs, STATUS_COLUMNS);
    return jobs != NULL;
}

bool cli_grid_status(cli_call *call, barn_error *err) {
    if (call->count && (cli_grid.state || cli_grid.user || cli_grid.count))
        return barn_fail(err, BARN_ERROR_USAGE, "--state, --user and --limit choose jobs, and so take no ids");
    g_auto(chosen) jobs = {0};
    if (!choose(call, &jobs, err)) return false;
    if (!jobs.count) return list_jobs(call, jobs.grid, err);
    g_autofree char *text = barn_grid_status(jobs.grid, jobs.ids, jobs.count, err);
    return print_jobs(call, text);
}

bool cli_grid_wait(cli_call *call, barn_error *err) {
    char *end = "";
    double seconds = cli_grid.timeout ? g_ascii_strtod(cli_grid.timeout, &end) : -1;
    if (cli_grid.timeout && (*end || !(seconds >= 0)))
        return barn_fail(err, BARN_ERROR_USAGE, "--timeout takes seconds");
    g_auto(chosen) jobs = {0};
    char *text = choose(call, &jobs, err) ? barn_grid_wait(jobs.grid, jobs.ids, jobs.count, seconds, err) : NULL;
    if (call->json) print_jobs(call, text);
    return require_success(text, err);
}

bool cli_grid_output(cli_call *call, barn_error *err) {
    if (call->output && call->outputs[1]) return barn_fail(err, BARN_ERROR_USAGE, "-o names one directory");
    if (call->output && cli_grid.errors)
        return barn_fail(err, BARN_ERROR_USAGE, "--stderr is for printing; -o fetches it as the file 'stderr'");
    g_auto(chosen) jobs = {0};
    if (!choose(call, &jobs, err)) return false;
    for (size_t i = 0; i < jobs.count; i++) {
        if (!call->output) {
            const char *stream = cli_grid.errors ? "stderr" : "stdout";
            if (!barn_grid_print(jobs.grid, jobs.ids[i], stream, STDOUT_FILENO, err)) return false;
            continue;
        }
        g_autofree char *directory =
            jobs.count > 1 ? g_strdup_printf("%s/%" PRId64, call->output, jobs.ids[i]) : g_strdup(call->output);
        if (!barn_grid_fetch_over(jobs.grid, jobs.ids[i], directory, call->force, err)) return false;
    }
    return true;
}

bool cli_grid_kill(cli_call *call, barn_error *err) {
    g_auto(chosen) jobs = {0};
    g_autofree char *text = choose(call, &jobs, err) ? barn_grid_kill(jobs.grid, jobs.ids, jobs.count, err) : NULL;
    return call->json ? print_jobs(call, text) : text != NULL;
}

bool cli_grid_delete(cli_call *call, barn_error *err) {
    g_auto(chosen) jobs = {0};
    return choose(call, &jobs, err) && barn_grid_delete(jobs.grid, jobs.ids, jobs.count, err);
}
