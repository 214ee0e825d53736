/* jobs.c - what users ask about their jobs: status, history, killing, resubmitting and deleting. */
#include "grid/server/request.h"

enum { DEFAULT_PAGE = 100, MAX_SEARCHED = 100000, FAREWELL_SECONDS = 10 };

#define SELECT_STATUS                                                                                                  \
    "SELECT j.id, s.name, s.production, j.id - j.spec AS \"index\", j.owner, j.state, j.reason, j.attempts, "          \
    "s.submitted, j.started,"                                                                                          \
    " j.queue, j.ended, a.site, a.node, a.status, a.cpu, a.memory FROM jobs j JOIN specs s ON s.id = j.spec"           \
    " LEFT JOIN attempts a ON a.job = j.id AND a.attempt = j.attempts "

/* Another user's job is refused in the same words as one that does not exist. */
static bool refuse_job(grid_request *request, int64_t id) {
    return grid_refuse(request, 404, "you have no job %" PRId64, id);
}

static json_object *explain(grid_server *server, json_object *job) {
    int64_t id = json_integer(job, "id"), index = json_integer(job, "index");
    g_autofree char *why = json_text_is(job, "state", "waiting") ? grid_why_waiting(server, id, id - index) : NULL;
    json_put_raw_text(job, "reason", why ? why : grid_why_queued(server, json_integer(job, "queue")));
    barn_grid_expand_all(json_get(job, "name"), index);
    json_object_object_del(job, "queue");
    return job;
}

json_object *grid_visible_job(grid_server *server, grid_request *request, int64_t id) {
    g_autoptr(json_object) job = db_row(&server->db, SELECT_STATUS "WHERE j.id = $1", INT(id));
    if (job && may_see(request, json_text(job, "owner"))) return explain(server, g_steal_pointer(&job));
    refuse_job(request, id);
    return NULL;
}

static int64_t id_at(const grid_request *request, size_t i) {
    return json_object_get_int64(json_at(json_get(request->body, "ids"), i));
}

static size_t id_count(const grid_request *request) { return json_length(json_get(request->body, "ids")); }

/* {"jobs": [the status of each]}, or NULL after a refusal. */
static json_object *statuses(grid_server *server, grid_request *request) {
    g_autoptr(json_object) answer = json_with("jobs", json_object_new_array());
    for (size_t i = 0; i < id_count(request); i++) {
        json_object *job = grid_visible_job(server, request, id_at(request, i));
        if (!job) return NULL;
        json_append(json_get(answer, "jobs"), job);
    }
    return g_steal_pointer(&answer);
}

static bool all_have_ended(grid_server *server, grid_request *request) {
    if (request->rounds && request->version == server->endings) return request->progress == id_count(request);
    request->version = server->endings;
    while (request->progress < id_count(request) &&
           !db_integer(&server->db, "SELECT 1 FROM jobs WHERE id = $1 AND ended IS NULL",
                       INT(id_at(request, request->progress))))
        request->progress++;
    return request->progress == id_count(request);
}

static void report_status(grid_server *server, grid_request *request) {
    g_autoptr(json_object) answer = statuses(server, request);
    if (answer && (!may_wait(server, request) || all_have_ended(server, request)))
        grid_reply(request, g_steal_pointer(&answer));
}

static void kill_jobs(grid_server *server, grid_request *request) {
    g_autoptr(json_object) before = statuses(server, request);
    if (!before) return;
    g_autofree char *reason = g_strconcat("killed by ", request->name, NULL);
    /* The last first, so that a job is killed before the end of one that it waits for can fail it. */
    for (size_t i = id_count(request); i-- > 0;) grid_kill_job(server, id_at(request, i), reason);
    grid_reply(request, statuses(server, request));
}

static void resubmit_jobs(grid_server *server, grid_request *request) {
    g_autoptr(json_object) before = statuses(server, request);
    if (!before) return;
    const json_object *jobs = json_get(before, "jobs");
    /* The credential that reopens jobs answers for them from then on. */
    for (size_t i = 0; i < json_length(jobs); i++) {
        const json_object *job = json_at(jobs, i);
        if (json_text_is(job, "state", "failed") || json_text_is(job, "state", "killed"))
            db_write(&server->db,
                     "UPDATE specs SET token = $3 WHERE id = $1 AND owner = $2 AND COALESCE(token, 0) <> $3",
                     INT(json_integer(job, "id") - json_integer(job, "index")), TEXT(request->name),
                     INT(json_integer(request->token, "id")));
    }
    grid_reply(request, grid_resubmit(server, json_get(request->body, "ids"),
                                      request->role == ROLE_ADMIN ? NULL : request->name));
}

static void delete_job(grid_server *server, int64_t id) {
    grid_db *db = &server->db;
    g_autoptr(json_object) attempts =
        db_rows(db, "SELECT job, attempt, owner, archive FROM attempts WHERE job = $1", INT(id));
    for (size_t i = 0; i < json_length(attempts); i++) grid_drop_output(server, json_at(attempts, i));
    int64_t spec = db_integer(db, "SELECT spec FROM jobs WHERE id = $1", INT(id));
    db_write(db, "DELETE FROM attempts WHERE job = $1", INT(id));
    db_write(db, "DELETE FROM jobs WHERE id = $1", INT(id));
    db_write(db, "DELETE FROM follows WHERE follower = $1", INT(id));
    if (db_integer(db, "SELECT spec FROM jobs WHERE id >= $1 ORDER BY id LIMIT 1", INT(spec)) == spec) return;
    db_write(db, "DELETE FROM specs WHERE id = $1", INT(spec));
    db_write(db, "DELETE FROM waits WHERE spec = $1", INT(spec));
}

/* A job that is gone already is no error, so that the request can be repeated. */
static bool may_delete(grid_server *server, grid_request *request, int64_t id) {
    g_autoptr(json_object) job = db_row(&server->db, "SELECT owner, state, ended FROM jobs WHERE id = $1", INT(id));
    if (!job)
        return id <= db_integer(&server->db, "SELECT value FROM counters WHERE name = 'job'") ||
               refuse_job(request, id);
    if (!may_see(request, json_text(job, "owner"))) return refuse_job(request, id);
    return json_get(job, "ended") ||
           grid_refuse(request, 409, "job %" PRId64 " is %s; kill it first", id, json_text(job, "state"));
}

static void delete_jobs(grid_server *server, grid_request *request) {
    for (size_t i = 0; i < id_count(request); i++)
        if (!may_delete(server, request, id_at(request, i))) return;
    for (size_t i = 0; i < id_count(request); i++) delete_job(server, id_at(request, i));
    grid_reply(request, NULL);
}

static void describe_job(grid_server *server, grid_request *request) {
    int64_t id = request->numbers[0];
    json_object *job = grid_visible_job(server, request, id);
    if (!job) return;
    g_autoptr(json_object) row = grid_job_row(server, id);
    json_put_optional(job, "description", db_parse(row, "body"));
    json_put_optional(
        job, "history",
        db_rows(
            &server->db,
            "SELECT attempt, state, reason, pilot, site, node, started, ended, status, cpu, memory, archive, stdout,"
            " stderr, CASE WHEN state = 'killed' AND parted = 0 AND ended > $2 THEN 1 END AS parting"
            " FROM attempts WHERE job = $1 ORDER BY attempt",
            INT(id), REAL(server->now - FAREWELL_SECONDS)));
    grid_reply(request, job);
}

/* Newest first. One call looks at a bounded range of ids; `next` is where the following one goes on. */
static void list_jobs(grid_server *server, grid_request *request) {
    bool everyone = request->role == ROLE_ADMIN && !json_flag(request->body, "own");
    const char *owner = json_text_or(request->body, "owner", everyone ? NULL : request->name);
    if (!may_see(request, owner)) {
        grid_refuse(request, 403, "only an admin may list another user's jobs");
        return;
    }
    const char *state = json_text(request->body, "state"), *site = json_text(request->body, "site");
    const char *name = json_text(request->body, "name"), *production = json_text(request->body, "production");
    int64_t limit = json_integer_or(request->body, "limit", DEFAULT_PAGE);
    int64_t newest = db_integer(&server->db, "SELECT value FROM counters WHERE name = 'job'");
    int64_t before = MIN(json_integer_or(request->body, "before", newest + 1), newest + 1);
    int64_t first = json_integer_or(request->body, "from", 1);
    int64_t from = state || site || name || production ? MAX(before - MAX_SEARCHED, first) : first;
#define MATCHING                                                                                                       \
    "j.id < $1 AND j.id >= $2 AND ($3 IS NULL OR j.state = $3) AND ($4 IS NULL OR a.site = $4) "                       \
    "AND ($5 IS NULL OR $5 IN (s.name, s.production, replace(s.name, '{index}', CAST(j.id - j.spec AS TEXT)))) "       \
    "AND ($6 IS NULL OR s.production = $6) ORDER BY j.id DESC LIMIT $7"
#define WANTED INT(before), INT(from), TEXT(state), TEXT(site), TEXT(name), TEXT(production), INT(limit)
    json_object *jobs =
        owner ? db_rows(&server->db, SELECT_STATUS "WHERE j.owner = $8 AND " MATCHING, WANTED, TEXT(owner))
              : db_rows(&server->db, SELECT_STATUS "WHERE " MATCHING, WANTED);
    for (size_t i = 0; i < json_length(jobs); i++) explain(server, json_at(jobs, i));
    json_object *answer = json_with("jobs", jobs);
    int64_t next =
        (int64_t)json_length(jobs) == limit ? json_integer(json_at(jobs, json_length(jobs) - 1), "id") : from;
    if (next > first) json_put_integer(answer, "next", next);
    grid_reply(request, answer);
}

static const grid_field ids_fields[] = {
    {"ids", GRID_INTEGER, .required = true, .list = GRID_MAX_LIST, .least = 1},
    {"wait", .kind = GRID_SECONDS},
    {0},
};

static const grid_field list_fields[] = {
    {"owner", .kind = GRID_WORD},
    {"state", GRID_CHOICE, .choices = "waiting queued running done failed killed"},
    {"own", .kind = GRID_BOOL},
    {"site", .kind = GRID_WORD},
    {"name", .kind = GRID_TEXT},
    {"production", .kind = GRID_WORD},
    {"from", GRID_INTEGER, .least = 1},
    {"before", GRID_INTEGER, .least = 1},
    {"limit", GRID_INTEGER, .least = 1, .most = GRID_MAX_LIST},
    {0},
};

const grid_route grid_job_routes[] = {
    {"POST", "/api/jobs/status", ROLE_PEOPLE, report_status, .fields = ids_fields, .wakes = all_have_ended},
    {"POST", "/api/jobs/kill", ROLE_PEOPLE, kill_jobs, .fields = ids_fields},
    {"POST", "/api/jobs/resubmit", ROLE_PEOPLE, resubmit_jobs, .fields = ids_fields},
    {"POST", "/api/jobs/delete", ROLE_PEOPLE, delete_jobs, .fields = ids_fields},
    {"POST", "/api/jobs/list", ROLE_PEOPLE, list_jobs, .fields = list_fields},
    {"GET", "/api/jobs/#", ROLE_PEOPLE, .handle = describe_job},
    {0},
};
