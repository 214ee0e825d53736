/* grid_jobs.c - barn grid submit, status, wait, output, kill, resubmit, delete and productions. */
#include "grid.h"
#include <unistd.h>

enum { IDS_A_REQUEST = 10000, MAX_COMPLAINTS = 10, DEFAULT_LIMIT = 100 };

/* Each word is an id, a range, or a name with its index. */
static bool put_after(json_object *job, char *const *words, barn_error *err) {
    json_object *after = words ? json_put_array(job, "after") : NULL;
    for (; words && *words; words++) {
        gint64 first = 1, last = 0;
        if (strstr(*words, "{index}"))
            json_append_raw_text(after, *words);
        else if (!cli_grid_read_range(*words, &first, &last, err))
            return false;
        for (int64_t id = first; id <= last; id++) json_append(after, json_object_new_int64(id));
    }
    return true;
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
    return put_after(job, cli_grid.after, err) && put_pairs(job, cli_grid.software, true, err) &&
           put_pairs(job, cli_grid.variables, false, err);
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
    g_autofree int64_t *ids =
        barn_grid_submit_to(grid, text, directory, cli_grid.key, cli_grid.production, &count, err);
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

static void keep_job(void *jobs, json_object *job) { json_append(jobs, json_object_get(job)); }

static bool list_jobs(const cli_call *call, barn_error *err) {
    gint64 limit = cli_grid.production || cli_grid.name ? G_MAXINT64 : DEFAULT_LIMIT;
    if (cli_grid.count && !g_ascii_string_to_signed(cli_grid.count, 10, 1, G_MAXINT64, &limit, NULL))
        return barn_fail(err, BARN_ERROR_USAGE, "--limit takes a positive number of jobs");
    g_autoptr(barn_grid) grid = barn_grid_open(cli_grid.config, err);
    g_autoptr(json_object) query = cli_grid_query(), jobs = json_object_new_array();
    if (!grid || !cli_grid_list(grid, query, limit, keep_job, jobs, err)) return false;
    cli_grid_print(call, jobs, STATUS_COLUMNS);
    return true;
}

static bool print_jobs(const cli_call *call, const char *text) {
    g_autoptr(json_object) jobs = text ? json_tokener_parse(text) : NULL;
    if (jobs) cli_grid_print(call, jobs, STATUS_COLUMNS);
    return jobs != NULL;
}

bool cli_grid_status(cli_call *call, barn_error *err) {
    if (!call->count) return list_jobs(call, err);
    if (cli_grid.count) return barn_fail(err, BARN_ERROR_USAGE, "--limit is for the latest jobs, and so takes no ids");
    g_auto(cli_grid_choice) jobs = {0};
    if (!cli_grid_choose(call, &jobs, err)) return false;
    g_autofree char *text = barn_grid_status(jobs.grid, jobs.ids, jobs.count, err);
    return print_jobs(call, text);
}

bool cli_grid_wait(cli_call *call, barn_error *err) {
    char *end = "";
    double seconds = cli_grid.timeout ? g_ascii_strtod(cli_grid.timeout, &end) : -1;
    if (cli_grid.timeout && (*end || !(seconds >= 0)))
        return barn_fail(err, BARN_ERROR_USAGE, "--timeout takes seconds");
    g_auto(cli_grid_choice) jobs = {0};
    char *text =
        cli_grid_choose(call, &jobs, err) ? barn_grid_wait(jobs.grid, jobs.ids, jobs.count, seconds, err) : NULL;
    if (call->json) print_jobs(call, text);
    return require_success(text, err);
}

static bool has_output(const json_object *job) { return json_get(job, "ended") && json_integer(job, "attempts"); }

static void warn_of_no_output(const GArray *ids) {
    enum { MOST_NAMED = 20 };
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < MIN(ids->len, MOST_NAMED); i++)
        g_string_append_printf(text, " %" PRId64, g_array_index(ids, int64_t, ids->len - 1 - i));
    if (ids->len > MOST_NAMED) g_string_append_printf(text, " and %u more", ids->len - MOST_NAMED);
    if (ids->len) cli_warn("no output from jobs that have not run and ended:%s", text->str);
}

bool cli_grid_output(cli_call *call, barn_error *err) {
    if (call->output && call->outputs[1]) return barn_fail(err, BARN_ERROR_USAGE, "-o names one directory");
    if (call->output && cli_grid.errors)
        return barn_fail(err, BARN_ERROR_USAGE, "--stderr is for printing; -o fetches it as the file 'stderr'");
    if (call->output && cli_grid.follow) return barn_fail(err, BARN_ERROR_USAGE, "--follow prints, and takes no -o");
    g_auto(cli_grid_choice) jobs = {.wanted = cli_grid.follow ? NULL : has_output,
                                    .unwanted = g_array_new(false, false, sizeof(int64_t))};
    if (!cli_grid_choose(call, &jobs, err)) return false;
    warn_of_no_output(jobs.unwanted);
    for (size_t i = 0; i < jobs.count; i++) {
        if (!call->output) {
            const char *stream = cli_grid.errors ? "stderr" : "stdout";
            if (!(cli_grid.follow ? barn_grid_follow : barn_grid_print)(jobs.grid, jobs.ids[i], stream, STDOUT_FILENO,
                                                                        err))
                return false;
            continue;
        }
        g_autofree char *directory =
            jobs.several ? g_strdup_printf("%s/%" PRId64, call->output, jobs.ids[i]) : g_strdup(call->output);
        if (!barn_grid_fetch_over(jobs.grid, jobs.ids[i], directory, call->force, err)) return false;
    }
    return true;
}

bool cli_grid_kill(cli_call *call, barn_error *err) {
    g_auto(cli_grid_choice) jobs = {0};
    g_autofree char *text =
        cli_grid_choose(call, &jobs, err) ? barn_grid_kill(jobs.grid, jobs.ids, jobs.count, err) : NULL;
    return call->json ? print_jobs(call, text) : text != NULL;
}

bool cli_grid_delete(cli_call *call, barn_error *err) {
    g_auto(cli_grid_choice) jobs = {.may_be_empty = !cli_grid_filters()};
    if (!cli_grid_choose(call, &jobs, err) || !barn_grid_delete(jobs.grid, jobs.ids, jobs.count, err)) return false;
    /* The server does not tell another user's job from none. */
    gint64 skipped = -(gint64)jobs.count, first, last;
    for (size_t i = 0; i < call->count; i++)
        if (cli_grid_read_range(call->arguments[i], &first, &last, NULL)) skipped += last - first + 1;
    if (skipped > 0 && !cli_grid_filters())
        cli_warn("skipped %" PRId64 " of the ids, whose jobs are other users' or do not exist", (int64_t)skipped);
    return true;
}

static bool fail_as_blocked(const json_object *blocked, barn_error *err) {
    const json_object *first = json_at(blocked, 0);
    g_autofree char *others =
        json_length(blocked) > 1 ? g_strdup_printf(" (and %zu more)", json_length(blocked) - 1) : g_strdup("");
    if (!json_get(first, "by"))
        return barn_fail(err, BARN_ERROR_FAILED, "job %s%s depends on a job that did not succeed; submit it anew",
                         json_text(first, "id"), others);
    return barn_fail(err, BARN_ERROR_FAILED,
                     "job %s%s stays as it is: it depends on job %s, which did not succeed; resubmit that too",
                     json_text(first, "id"), others, json_text(first, "by"));
}

bool cli_grid_resubmit(cli_call *call, barn_error *err) {
    g_auto(cli_grid_choice) jobs = {0};
    if (!cli_grid_choose(call, &jobs, err)) return false;
    g_autoptr(json_object) ids = json_object_new_array(), blocked = json_object_new_array();
    for (size_t first = 0; first < jobs.count; first += IDS_A_REQUEST) {
        g_autoptr(json_object) body = json_with("ids", json_object_new_array());
        for (size_t i = first; i < MIN(jobs.count, first + IDS_A_REQUEST); i++)
            json_append(json_get(body, "ids"), json_object_new_int64(jobs.ids[i]));
        g_autoptr(json_object) answer = cli_grid_call(jobs.grid, "/api/jobs/resubmit", body, err);
        if (!answer) return false;
        const json_object *some = json_get(answer, "ids"), *others = json_get(answer, "blocked");
        for (size_t i = 0; i < json_length(some); i++) keep_job(ids, json_at(some, i));
        for (size_t i = 0; i < json_length(others); i++) keep_job(blocked, json_at(others, i));
    }
    if (call->json) cli_print_take_json(json_object_get(ids));
    for (size_t i = 0; !call->json && i < json_length(ids); i++) printf("%s\n", json_text_at(ids, i));
    if (json_length(blocked)) return fail_as_blocked(blocked, err);
    return json_length(ids) || jobs.several ||
           barn_fail(err, BARN_ERROR_FAILED, "job %s has neither failed nor been killed", call->arguments[0]);
}

bool cli_grid_productions(cli_call *call, barn_error *err) {
    g_autoptr(barn_grid) grid = barn_grid_open(cli_grid.config, err);
    g_autoptr(json_object) query = json_object_new_object();
    if (call->count) json_put_raw_text(query, "production", call->arguments[0]);
    g_autoptr(json_object) answer = cli_grid_call(grid, "/api/productions", query, err);
    json_object *productions = json_get(answer, "productions");
    if (!productions) return false;
    if (call->count && !json_length(productions))
        return barn_fail(err, BARN_ERROR_NOT_FOUND, "you have no production '%s'", call->arguments[0]);
    cli_grid_print(call, productions, "production owner jobs waiting queued running done failed killed");
    for (size_t i = 0; !call->json && i < json_length(productions); i++) {
        json_object *failures = json_get(json_at(productions, i), "failures");
        if (!json_length(failures)) continue;
        printf("\nFailures of %s:\n", json_text(json_at(productions, i), "production"));
        cli_grid_print(call, failures, "jobs job message");
    }
    return true;
}
