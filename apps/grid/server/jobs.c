/* jobs.c - what users ask about their jobs: status, history, killing and deleting. */
#include "grid/server/request.h"

enum { DEFAULT_PAGE = 100, MAX_SEARCHED = 100000 };

#define SELECT_STATUS                                                                                                  \
    "SELECT j.id, s.name, j.id - j.spec AS \"index\", j.owner, j.state, j.reason, j.attempts, s.submitted, j.started," \
    " j.queue, j.ended, a.site, a.node, a.status, a.cpu, a.memory FROM jobs j JOIN specs s ON s.id = j.spec"           \
    " LEFT JOIN attempts a ON a.job = j.id AND a.attempt = j.attempts "

/* Another user's job is refused in the same words as one that does not exist. */
static bool refuse_job(grid_request *request, int64_t id) {
    return grid_refuse(request, 404, "you have no job %" PRId64, id);
}

static json_object *explain(grid_server *server, json_object *job) {
    if (grid_is_stranded(server, json_integer(job, "queue")))
        json_put_raw_text(job, "reason", "no pilot or site fits it yet");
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

static void delete_job(grid_server *server, int64_t id) {
    grid_db *db = &server->db;
    g_autoptr(json_object) attempts =
        db_rows(db, "SELECT job, attempt, owner, archive FROM attempts WHERE job = $1", INT(id));
    for (size_t i = 0; i < json_length(attempts); i++) grid_drop_output(server, json_at(attempts, i));
    int64_t spec = db_integer(db, "SELECT spec FROM jobs WHERE id = $1", INT(id));
    db_write(db, "DELETE FROM attempts WHERE job = $1", INT(id));
    db_write(db, "DELETE FROM jobs WHERE id = $1", INT(id));
    if (db_integer(db, "SELECT spec FROM jobs WHERE id >= $1 ORDER BY id LIMIT 1", INT(spec)) != spec)
        db_write(db, "DELETE FROM specs WHERE id = $1", INT(spec));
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
            " stderr FROM attempts WHERE job = $1 ORDER BY attempt",
            INT(id)));
    grid_reply(request, job);
}

/* Newest first. One call looks at a bounded range of ids; `next` is where the following one goes on. */
static void list_jobs(grid_server *server, grid_request *request) {
    const char *owner = json_text_or(request->body, "owner", request->role == ROLE_ADMIN ? NULL : request->name);
    if (!may_see(request, owner)) {
        grid_refuse(request, 403, "only an admin may list another user's jobs");
        return;
    }
    const char *state = json_text(request->body, "state");
    int64_t limit = json_integer_or(request->body, "limit", DEFAULT_PAGE);
    int64_t newest = db_integer(&server->db, "SELECT value FROM counters WHERE name = 'job'");
    int64_t before = MIN(json_integer_or(request->body, "before", newest + 1), newest + 1);
    int64_t from = state ? before - MAX_SEARCHED : 0;
#define IN_RANGE "j.id < $1 AND j.id >= $2 AND ($3 IS NULL OR j.state = $3) ORDER BY j.id DESC LIMIT $4"
    json_object *jobs =
        owner ? db_rows(&server->db, SELECT_STATUS "WHERE j.owner = $5 AND " IN_RANGE, INT(before), INT(from),
                        TEXT(state), INT(limit), TEXT(owner))
              : db_rows(&server->db, SELECT_STATUS "WHERE " IN_RANGE, INT(before), INT(from), TEXT(state), INT(limit));
    for (size_t i = 0; i < json_length(jobs); i++) explain(server, json_at(jobs, i));
    json_object *answer = json_with("jobs", jobs);
    int64_t next =
        (int64_t)json_length(jobs) == limit ? json_integer(json_at(jobs, json_length(jobs) - 1), "id") : from;
    if (next > 1) json_put_integer(answer, "next", next);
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
    {"before", GRID_INTEGER, .least = 1},
    {"limit", GRID_INTEGER, .least = 1, .most = GRID_MAX_LIST},
    {0},
};

const grid_route grid_job_routes[] = {
    {"POST", "/api/jobs/status", ROLE_PEOPLE, report_status, .fields = ids_fields, .wakes = all_have_ended},
    {"POST", "/api/jobs/kill", ROLE_PEOPLE, kill_jobs, .fields = ids_fields},
    {"POST", "/api/jobs/delete", ROLE_PEOPLE, delete_jobs, .fields = ids_fields},
    {"POST", "/api/jobs/list", ROLE_PEOPLE, list_jobs, .fields = list_fields},
    {"GET", "/api/jobs/#", ROLE_PEOPLE, .handle = describe_job},
    {0},
};
