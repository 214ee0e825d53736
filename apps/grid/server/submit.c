/* submit.c - takes in jobs: all of a submission or none, and once however often it is sent. */
#include "grid/server/request.h"

enum { MAX_OPEN_JOBS = 2000000, MAX_QUEUES = 10000, MAX_LINKS = 1000000 };

/* One description in a submission. */
typedef struct {
    json_object *spec;
    int64_t offset, copies; /* of its jobs among those of the submission */
    int64_t namesake;       /* the previous entry with its name, or -1 */
} entry;

typedef struct {
    grid_server *server;
    grid_request *request;
    entry *entries;
    size_t count;
    int64_t jobs;
    int64_t links;     /* names of input data and jobs waited for, over all jobs */
    GHashTable *named; /* the latest entry of each name */
    GHashTable *kinds; /* the distinct requirements */
} submission;

static void clear_submission(submission *self) {
    g_free(self->entries);
    g_hash_table_unref(self->named);
    g_hash_table_unref(self->kinds);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(submission, clear_submission)

static const entry *namesake_of(const submission *self, const entry *one) {
    return one->namesake < 0 ? NULL : &self->entries[one->namesake];
}

static bool check_after(submission *self, const json_object *after, barn_error *err) {
    for (size_t i = 0; i < json_length(after) && self->links <= MAX_LINKS; i++) {
        if (json_object_is_type(json_at(after, i), json_type_string)) {
            const entry *earlier = g_hash_table_lookup(self->named, json_text_at(after, i));
            if (!earlier)
                return barn_fail(err, BARN_ERROR_USAGE, "after: no earlier job of this submission is named '%.80s'",
                                 json_text_at(after, i));
            for (; earlier; earlier = namesake_of(self, earlier)) self->links += earlier->copies;
            continue;
        }
        g_autoptr(json_object) job = db_row(&self->server->db, "SELECT owner, state, ended FROM jobs WHERE id = $1",
                                            INT(json_object_get_int64(json_at(after, i))));
        if (!job || !may_see(self->request, json_text(job, "owner")))
            return barn_fail(err, BARN_ERROR_USAGE, "after: you have no job %s", json_text_at(after, i));
        if (json_get(job, "ended") && !json_text_is(job, "state", "done"))
            return barn_fail(err, BARN_ERROR_USAGE, "after: job %s did not succeed", json_text_at(after, i));
        self->links++;
    }
    return true;
}

/* The user's own publication goes before an admin's. Software that nobody has published must be at the site. */
static void pin_software(submission *self, json_object *software) {
    g_autoptr(json_object) row =
        db_row(&self->server->db,
               "SELECT hash, owner FROM software WHERE name = $1 AND version = $2 "
               "AND (owner = $3 OR shared = 1) ORDER BY owner = $3 DESC, owner LIMIT 1",
               TEXT(json_text(software, "name")), TEXT(json_text(software, "version")), TEXT(self->request->name));
    json_put_same(software, "hash", row);
    json_put_same(software, "owner", row);
}

static bool check_entry(submission *self, entry *one, barn_error *err) {
    json_object *spec = one->spec;
    if (!barn_grid_order_job(spec, err) || !check_after(self, json_get(spec, "after"), err)) return false;
    if (json_get(spec, "input_sandbox"))
        return barn_fail(err, BARN_ERROR_USAGE, "input_sandbox: store the files first, and name them as 'sandbox'");
    if (json_get(spec, "sandbox") &&
        !db_integer(&self->server->db, "SELECT 1 FROM files WHERE owner = $1 AND hash = $2", TEXT(self->request->name),
                    TEXT(json_text(spec, "sandbox"))))
        return barn_fail(err, BARN_ERROR_USAGE, "sandbox: you have stored no such archive");
    for (size_t i = 0; i < json_length(json_get(spec, "software")); i++)
        pin_software(self, json_at(json_get(spec, "software"), i));

    self->jobs += one->copies;
    self->links += one->copies * (int64_t)json_length(json_get(spec, "input_data"));
    g_hash_table_add(self->kinds,
                     g_strconcat(json_text_or(spec, "priority", ""), json_text_or(spec, "requirements", ""), NULL));
    if (!json_get(spec, "name")) return true;
    const entry *earlier = g_hash_table_lookup(self->named, json_text(spec, "name"));
    if (earlier) one->namesake = earlier - self->entries;
    g_hash_table_insert(self->named, (char *)json_text(spec, "name"), one);
    return true;
}

static bool check_submission(submission *self) {
    grid_request *request = self->request;
    for (size_t i = 0; i < self->count; i++) {
        json_object *spec = json_at(json_get(request->body, "jobs"), i);
        self->entries[i] = (entry){spec, self->jobs, json_integer_or(spec, "count", 1), -1};
        barn_error err;
        if (!check_entry(self, &self->entries[i], &err))
            return self->count > 1 ? grid_refuse(request, 400, "jobs[%zu]: %s", i, err.message)
                                   : grid_refuse(request, 400, "%s", err.message);
        if (self->jobs > GRID_MAX_JOBS) return grid_refuse(request, 413, "more than %d jobs at once", GRID_MAX_JOBS);
        if (self->links > MAX_LINKS)
            return grid_refuse(request, 413, "more than %d inputs and dependencies at once", MAX_LINKS);
    }
    if (!self->count) return grid_refuse(request, 400, "there is no job to submit");
    if (db_integer(&self->server->db, "SELECT open FROM users WHERE name = $1", TEXT(request->name)) + self->jobs >
        MAX_OPEN_JOBS)
        return grid_refuse(request, 413, "you would have more than %d unfinished jobs", MAX_OPEN_JOBS);
    if (grid_account_of(self->server, request->name)->queues + g_hash_table_size(self->kinds) > MAX_QUEUES)
        return grid_refuse(request, 413, "your queued jobs would have more than %d different requirements", MAX_QUEUES);
    return grid_within_quota(self->server, request);
}

static int64_t wait_for(grid_db *db, int64_t spec, int64_t first, int64_t count) {
    return db_write(db,
                    "INSERT INTO waits SELECT id, $1 FROM jobs WHERE id BETWEEN $2 AND $3 AND ended IS NULL "
                    "ON CONFLICT DO NOTHING",
                    INT(spec), INT(first), INT(first + count - 1));
}

/* `named` holds the entries before this one. Returns the number of jobs that it waits for. */
static int64_t store_waits(submission *self, const entry *one, int64_t first) {
    const json_object *after = json_get(one->spec, "after");
    int64_t blockers = 0, id = first + one->offset;
    for (size_t i = 0; i < json_length(after); i++) {
        if (!json_object_is_type(json_at(after, i), json_type_string)) {
            blockers += wait_for(&self->server->db, id, json_object_get_int64(json_at(after, i)), 1);
            continue;
        }
        const entry *earlier = g_hash_table_lookup(self->named, json_text_at(after, i));
        for (; earlier; earlier = namesake_of(self, earlier))
            blockers += wait_for(&self->server->db, id, first + earlier->offset, earlier->copies);
    }
    return blockers;
}

static void store_entry(submission *self, entry *one, int64_t first) {
    grid_server *server = self->server;
    const char *owner = self->request->name, *name = json_text(one->spec, "name");
    int64_t id = first + one->offset, last = id + one->copies - 1, blockers = store_waits(self, one, first);
    const char *body = json_print(one->spec);
    db_write(&server->db, "INSERT INTO specs VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 0, $10)", INT(id),
             INT(one->copies), TEXT(owner), TEXT(name), REAL(server->now), INT(blockers),
             TEXT(json_text(one->spec, "sandbox")), TEXT(body), INT(json_integer(self->request->token, "id")),
             TEXT(json_text(one->spec, "production")));
    db_write(&server->db,
             "WITH RECURSIVE ids(id) AS (SELECT $1 UNION ALL SELECT id + 1 FROM ids WHERE id < $2) "
             "INSERT INTO jobs (id, spec, owner, state) SELECT id, $1, $3, 'waiting' FROM ids",
             INT(id), INT(last), TEXT(owner));
    if (!blockers) grid_enqueue(server, owner, one->spec, id, id, last, NULL);
    if (name) g_hash_table_insert(self->named, (char *)name, one);
}

static void reply_with_ids(grid_request *request, int64_t first, int64_t count) {
    json_object *answer = json_with("first", json_object_new_int64(first));
    json_put_integer(answer, "count", count);
    grid_reply(request, answer);
}

static void submit(grid_server *server, grid_request *request) {
    const char *key = json_text(request->body, "key");
    json_object *jobs = json_get(request->body, "jobs");
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, json_print(jobs), -1);
    g_autoptr(json_object) earlier =
        db_row(&server->db, "SELECT * FROM submissions WHERE owner = $1 AND key = $2", TEXT(request->name), TEXT(key));
    if (earlier) {
        if (json_text_is(earlier, "digest", digest))
            reply_with_ids(request, json_integer(earlier, "first"), json_integer(earlier, "count"));
        else
            grid_refuse(request, 409, "the key '%s' was used for other jobs", key);
        return;
    }
    g_auto(submission) self = {.server = server,
                               .request = request,
                               .entries = g_new(entry, json_length(jobs)),
                               .count = json_length(jobs),
                               .named = g_hash_table_new(g_str_hash, g_str_equal),
                               .kinds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    if (!check_submission(&self)) return;

    int64_t first = db_take_ids(&server->db, "job", self.jobs);
    g_hash_table_remove_all(self.named);
    for (size_t i = 0; i < self.count; i++) store_entry(&self, &self.entries[i], first);
    db_write(&server->db, "UPDATE users SET open = open + $2 WHERE name = $1", TEXT(request->name), INT(self.jobs));
    if (key)
        db_write(&server->db, "INSERT INTO submissions VALUES ($1, $2, $3, $4, $5, $6)", TEXT(request->name), TEXT(key),
                 TEXT(digest), INT(first), INT(self.jobs), REAL(server->now));
    reply_with_ids(request, first, self.jobs);
}

static const grid_field submit_fields[] = {
    {"jobs", GRID_OBJECT, .required = true, .list = GRID_MAX_JOBS, .fields = barn_grid_job_fields},
    {"key", GRID_TEXT, .most = 256},
    {0},
};

const grid_route grid_submit_routes[] = {
    {"POST", "/api/jobs", ROLE_PEOPLE, submit, .fields = submit_fields},
    {0},
};
