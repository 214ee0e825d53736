/* productions.c - how far the latest productions are, and their failures grouped by message. */
#include "grid/server/request.h"

enum { SHOWN = 20, MAX_FAILURES = 10000 /* that are looked at, for each production */, MAX_GROUPS = 20 };

#define JOBS_OF_SPECS "FROM specs s JOIN jobs j ON j.id >= s.id AND j.id < s.id + s.copies "

/* The reason without its count of attempts, and the last line of the log. Numbers there tend to be the job's own. */
static char *message_of(const json_object *job, GRegex *number) {
    if (grid_failed_with_another(job)) return g_strdup("it depends on a job that did not succeed");
    g_autofree char *reason = g_strdup(json_text_or(job, "reason", ""));
    char *count = g_strrstr(reason, " (the last of ");
    if (count) *count = 0;
    g_autofree char *log = g_strchomp(g_strdup(json_text_or(job, "log", "")));
    const char *line = strrchr(log, '\n') ? strrchr(log, '\n') + 1 : log;
    bool telling = strstr(reason, "it ended with status") || strstr(reason, "it died of signal");
    g_autofree char *general = g_regex_replace_literal(number, telling ? line : reason, -1, 0, "#", 0, NULL);
    return telling ? g_strconcat(reason, *line ? ": " : "", general, NULL) : g_steal_pointer(&general);
}

static int most_first(const void *a, const void *b) {
    const json_object *one = *(json_object *const *)a, *other = *(json_object *const *)b;
    int64_t more = json_integer(other, "jobs") - json_integer(one, "jobs");
    return (int)CLAMP(more ? more : json_integer(one, "job") - json_integer(other, "job"), -1, 1);
}

/* Each group has its `message`, the number of its `jobs`, and the first `job`. */
static json_object *group_failures(grid_server *server, const json_object *production) {
    g_autoptr(json_object) jobs =
        db_rows(&server->db,
                "SELECT j.id, j.state, j.reason, "
                "substr(a.stderr, CASE WHEN length(a.stderr) > 300 THEN length(a.stderr) - 299 ELSE 1 END) AS "
                "log " JOBS_OF_SPECS "LEFT JOIN attempts a ON a.job = j.id AND a.attempt = j.attempts "
                "WHERE s.owner = $1 AND s.production = $2 AND j.state = 'failed' ORDER BY j.id LIMIT $3",
                TEXT(json_text(production, "owner")), TEXT(json_text(production, "production")), INT(MAX_FAILURES));
    g_autoptr(GRegex) number = g_regex_new("(?<!limit of )(?<![0-9.])[0-9]+", 0, 0, NULL);
    g_autoptr(json_object) by_message = json_object_new_object();
    json_object *groups = json_object_new_array();
    for (size_t i = 0; i < json_length(jobs); i++) {
        g_autofree char *message = message_of(json_at(jobs, i), number);
        json_object *group = json_get(by_message, message);
        if (!group) {
            group = json_append(groups, json_object_get(json_put_object(by_message, message)));
            json_put_raw_text(group, "message", message);
            json_put_integer(group, "job", json_integer(json_at(jobs, i), "id"));
        }
        json_put_integer(group, "jobs", json_integer(group, "jobs") + 1);
    }
    json_object_array_sort(groups, most_first);
    if (json_length(groups) > MAX_GROUPS)
        json_object_array_del_idx(groups, MAX_GROUPS, json_length(groups) - MAX_GROUPS);
    return groups;
}

static void count_states(grid_server *server, json_object *production) {
    static const char *const states[] = {"waiting", "queued", "running", "done", "failed", "killed", "jobs"};
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++) json_put_integer(production, states[i], 0);
    g_autoptr(json_object) counts = db_rows(
        &server->db,
        "SELECT j.state, COUNT(*) AS n " JOBS_OF_SPECS "WHERE s.owner = $1 AND s.production = $2 GROUP BY j.state",
        TEXT(json_text(production, "owner")), TEXT(json_text(production, "production")));
    for (size_t i = 0; i < json_length(counts); i++) {
        int64_t count = json_integer(json_at(counts, i), "n");
        json_put_integer(production, json_text(json_at(counts, i), "state"), count);
        json_put_integer(production, "jobs", json_integer(production, "jobs") + count);
    }
}

static void list_productions(grid_server *server, grid_request *request) {
    json_object *productions =
        db_rows(&server->db,
                "SELECT production, owner FROM specs WHERE production IS NOT NULL AND (owner = $1 OR $2 = 1) "
                "AND ($3 IS NULL OR production = $3) GROUP BY owner, production ORDER BY MAX(id) DESC LIMIT $4",
                TEXT(request->name), INT(request->role == ROLE_ADMIN), TEXT(json_text(request->body, "production")),
                INT(SHOWN));
    for (size_t i = 0; i < json_length(productions); i++) {
        json_object *production = json_at(productions, i);
        count_states(server, production);
        json_put(production, "failures",
                 json_integer(production, "failed") ? group_failures(server, production) : json_object_new_array());
    }
    grid_reply(request, json_with("productions", productions));
}

static const grid_field list_fields[] = {{"production", .kind = GRID_WORD}, {0}};

const grid_route grid_production_routes[] = {
    {"POST", "/api/productions", ROLE_PEOPLE, list_productions, .fields = list_fields},
    {0},
};
