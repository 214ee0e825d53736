/* files.c - the archives that the server keeps: sandboxes and software as files/OWNER.HASH, outputs/JOB.ATTEMPT. */
#include "grid/server/request.h"

enum { DEFAULT_QUOTA = 100 * 1024, DAY = 86400 }; /* megabytes, seconds */

static char *stored_path(const grid_server *server, const char *owner, const char *hash) {
    return grid_path(server, "files/%s.%s", owner, hash);
}

char *grid_output_path(const grid_server *server, int64_t job, int64_t attempt) {
    return grid_path(server, "outputs/%" PRId64 ".%" PRId64, job, attempt);
}

char *grid_pilot_log_path(const grid_server *server, int64_t pilot) {
    return grid_path(server, "logs/%" PRId64 ".log", pilot);
}

static void count_stored(grid_server *server, const char *owner, int64_t bytes) {
    db_write(&server->db, "UPDATE users SET stored = stored + $2 WHERE name = $1", TEXT(owner), INT(bytes));
}

bool grid_within_quota(grid_server *server, grid_request *request) {
    double quota = json_number_or(server->settings, "quota", DEFAULT_QUOTA);
    int64_t stored = db_integer(&server->db, "SELECT stored FROM users WHERE name = $1", TEXT(request->name));
    return (double)stored <= quota * (1 << 20) ||
           grid_refuse(request, 413, "your sandboxes take more than %g MB on the server; delete some jobs", quota);
}

static bool commit_file(grid_request *request) {
    barn_error err;
    return barn_output_commit(request->file, &err) || grid_refuse(request, 507, "%s", err.message);
}

static char *stored_target(grid_server *server, grid_request *request) {
    if (strlen(request->word) == 64)
        return grid_within_quota(server, request) ? stored_path(server, request->name, request->word) : NULL;
    grid_refuse(request, 400, "an archive goes by its SHA-256");
    return NULL;
}

static void store_file(grid_server *server, grid_request *request) {
    if (!g_str_equal(g_checksum_get_string(request->hash), request->word)) {
        grid_refuse(request, 400, "the archive does not have this SHA-256");
        return;
    }
    if (!commit_file(request)) return;
    if (!db_change(&server->db, "UPDATE files SET stored = $3 WHERE owner = $1 AND hash = $2", TEXT(request->name),
                   TEXT(request->word), REAL(server->now))) {
        db_write(&server->db, "INSERT INTO files VALUES ($1, $2, $3, $4)", TEXT(request->name), TEXT(request->word),
                 INT(request->size), REAL(server->now));
        count_stored(server, request->name, request->size);
    }
    grid_reply(request, NULL);
}

/* The owner of an archive that the job names, or NULL. */
static const char *owner_of_input(const json_object *job, const json_object *spec, const char *hash) {
    const json_object *software = json_get(spec, "software");
    for (size_t i = 0; i < json_length(software); i++)
        if (json_text_is(json_at(software, i), "hash", hash)) return json_text(json_at(software, i), "owner");
    return json_text_is(spec, "sandbox", hash) ? json_text(job, "owner") : NULL;
}

static void send_input(grid_server *server, grid_request *request) {
    g_autoptr(json_object) attempt = grid_held_attempt(server, request);
    if (!attempt) return;
    g_autoptr(json_object) job = grid_job_row(server, request->numbers[0]);
    g_autoptr(json_object) spec = db_parse(job, "body");
    grid_specialise(server, spec, json_text(job, "owner"), request->numbers[0] - json_integer(job, "spec"));
    const char *owner = owner_of_input(job, spec, request->word);
    g_autofree char *path = owner ? stored_path(server, owner, request->word) : NULL;
    if (path)
        grid_reply_file(request, path);
    else
        grid_refuse(request, 404, "the job names no such archive");
}

static char *output_target(grid_server *server, grid_request *request) {
    g_autoptr(json_object) attempt = grid_printing_attempt(server, request);
    return attempt ? grid_output_path(server, request->numbers[0], request->numbers[1]) : NULL;
}

static void set_archive(grid_server *server, const json_object *attempt, int64_t size) {
    db_write(&server->db, "UPDATE attempts SET archive = $3 WHERE job = $1 AND attempt = $2",
             INT(json_integer(attempt, "job")), INT(json_integer(attempt, "attempt")), INT(size));
    count_stored(server, json_text(attempt, "owner"), size - json_integer(attempt, "archive"));
}

static void store_output(grid_server *server, grid_request *request) {
    g_autoptr(json_object) attempt = grid_printing_attempt(server, request);
    if (!attempt || !commit_file(request)) return;
    set_archive(server, attempt, request->size);
    grid_reply(request, NULL);
}

void grid_drop_output(grid_server *server, const json_object *attempt) {
    if (!json_integer(attempt, "archive")) return;
    set_archive(server, attempt, 0);
    g_ptr_array_add(server->doomed,
                    grid_output_path(server, json_integer(attempt, "job"), json_integer(attempt, "attempt")));
}

static void send_output(grid_server *server, grid_request *request) {
    g_autoptr(json_object) job = grid_visible_job(server, request, request->numbers[0]);
    if (!job) return;
    g_autofree char *path = grid_output_path(server, request->numbers[0], json_integer(job, "attempts"));
    if (json_get(job, "ended"))
        grid_reply_file(request, path);
    else
        grid_refuse(request, 404, "the job has not ended");
}

static void publish(grid_server *server, grid_request *request) {
    const char *name = json_text(request->body, "name"), *version = json_text(request->body, "version");
    const char *hash = json_text(request->body, "hash");
    g_autoptr(json_object) earlier =
        db_row(&server->db, "SELECT hash FROM software WHERE name = $1 AND version = $2 AND owner = $3", TEXT(name),
               TEXT(version), TEXT(request->name));
    if (earlier && !json_text_is(earlier, "hash", hash)) {
        grid_refuse(request, 409, "%s %s is published with other content; choose a new version", name, version);
    } else if (!db_integer(&server->db, "SELECT 1 FROM files WHERE owner = $1 AND hash = $2", TEXT(request->name),
                           TEXT(hash))) {
        grid_refuse(request, 404, "you have stored no such archive");
    } else {
        db_write(&server->db, "INSERT INTO software VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING", TEXT(name),
                 TEXT(version), TEXT(request->name), TEXT(hash), INT(request->role == ROLE_ADMIN));
        grid_reply(request, NULL);
    }
}

static void list_software(grid_server *server, grid_request *request) {
    grid_reply(request, json_with("software", db_rows(&server->db,
                                                      "SELECT name, version, owner, hash FROM software "
                                                      "WHERE owner = $1 OR shared = 1 ORDER BY name, version",
                                                      TEXT(request->name))));
}

void grid_tidy(grid_server *server) {
    grid_db *db = &server->db;
    g_autoptr(json_object) unused =
        db_rows(db,
                "SELECT * FROM files f WHERE stored < $1 "
                "AND NOT EXISTS (SELECT 1 FROM specs s WHERE s.sandbox = f.hash AND s.owner = f.owner) "
                "AND NOT EXISTS (SELECT 1 FROM software s WHERE s.hash = f.hash AND s.owner = f.owner)",
                REAL(server->now - DAY));
    for (size_t i = 0; i < json_length(unused); i++) {
        const char *owner = json_text(json_at(unused, i), "owner"), *hash = json_text(json_at(unused, i), "hash");
        db_write(db, "DELETE FROM files WHERE owner = $1 AND hash = $2", TEXT(owner), TEXT(hash));
        count_stored(server, owner, -json_integer(json_at(unused, i), "size"));
        g_ptr_array_add(server->doomed, stored_path(server, owner, hash));
    }
    db_write(db, "DELETE FROM submissions WHERE created < $1", REAL(server->now - 30 * DAY));
    db_write(db, "DELETE FROM tokens WHERE pilot < 0 AND expires < $1", REAL(server->now));
    g_autoptr(json_object) old =
        db_rows(db, "SELECT id FROM pilots WHERE ended < $1 AND directed = 1", REAL(server->now - 30 * DAY));
    for (size_t i = 0; i < json_length(old); i++)
        g_ptr_array_add(server->doomed, grid_pilot_log_path(server, json_integer(json_at(old, i), "id")));
    db_write(db, "DELETE FROM pilots WHERE ended < $1", REAL(server->now - 30 * DAY));
}

static const grid_field software_fields[] = {
    {"name", GRID_WORD, .required = true},
    {"version", GRID_WORD, .required = true},
    {"hash", GRID_HASH, .required = true},
    {0},
};

const grid_route grid_file_routes[] = {
    {"PUT", "/api/files/*", ROLE_PEOPLE, store_file, .target = stored_target},
    {"GET", "/api/attempts/#/#/files/*", ROLE_ENROLLED, .handle = send_input},
    {"PUT", "/api/attempts/#/#/output", ROLE_ENROLLED, store_output, .target = output_target},
    {"GET", "/api/jobs/#/output", ROLE_PEOPLE, .handle = send_output},
    {"POST", "/api/software", ROLE_PEOPLE, publish, .fields = software_fields},
    {"GET", "/api/software", ROLE_PEOPLE, .handle = list_software},
    {0},
};
