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

/* The name of the jobs whose copy with the same index a job waits for: "gen[{index}]", or "gen-{index}" for jobs that
 * are named so. NULL for any other value of "after". */
static char *followed_name(json_object *after) {
    const char *text = json_object_get_string(after);
    if (g_str_has_suffix(text, "[{index}]")) return g_strndup(text, strlen(text) - strlen("[{index}]"));
    return strstr(text, "{index}") ? g_strdup(text) : NULL;
}

/* The latest description of that name that was submitted before, in the same production or like it in none. */
static json_object *stored_namesake(submission *self, const entry *one, const char *name) {
    return db_row(&self->server->db,
                  "SELECT id, copies FROM specs WHERE owner = $1 AND name = $2 AND COALESCE(production, '') = $3 "
                  "ORDER BY id DESC LIMIT 1",
                  TEXT(self->request->name), TEXT(name), TEXT(json_text_or(one->spec, "production", "")));
}

static bool check_followed(submission *self, const entry *one, const char *name, barn_error *err) {
    const entry *earlier = g_hash_table_lookup(self->named, name);
    g_autoptr(json_object) stored = earlier ? NULL : stored_namesake(self, one, name);
    if (!earlier && !stored) return barn_fail(err, BARN_ERROR_USAGE, "after: no earlier job is named '%.80s'", name);
    if (earlier && namesake_of(self, earlier))
        return barn_fail(err, BARN_ERROR_USAGE, "after: several jobs are named '%.80s'; give one a 'count'", name);
    int64_t copies = earlier ? earlier->copies : json_integer(stored, "copies");
    if (copies < one->copies)
        return barn_fail(err, BARN_ERROR_USAGE, "after: '%.80s' has %" PRId64 " copies, too few for %" PRId64, name,
                         copies, one->copies);
    self->links += one->copies;
    int64_t first = json_integer(stored, "id");
    return earlier ||
           db_integer(&self->server->db,
                      "SELECT COUNT(*) FROM jobs WHERE id >= $1 AND id < $2 AND state NOT IN ('failed', 'killed')",
                      INT(first), INT(first + one->copies)) == one->copies ||
           barn_fail(err, BARN_ERROR_USAGE, "after: some of '%.80s' are deleted or did not succeed; resubmit them",
                     name);
}

static bool check_after(submission *self, const entry *one, barn_error *err) {
    const json_object *after = json_get(one->spec, "after");
    for (size_t i = 0; i < json_length(after) && self->links <= MAX_LINKS; i++) {
        g_autofree char *followed = followed_name(json_at(after, i));
        if (followed && !check_followed(self, one, followed, err)) return false;
        if (followed) continue;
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
static void pin_software(grid_server *server, const char *owner, json_object *software) {
    g_autoptr(json_object) row =
        db_row(&server->db,
               "SELECT hash, owner FROM software WHERE name = $1 AND version = $2 "
               "AND (owner = $3 OR shared = 1) ORDER BY owner = $3 DESC, owner LIMIT 1",
               TEXT(json_text(software, "name")), TEXT(json_text(software, "version")), TEXT(owner));
    json_put_same(software, "hash", row);
    json_put_same(software, "owner", row);
}

void grid_specialise(grid_server *server, json_object *spec, const char *owner, int64_t index) {
    const json_object *software = json_get(spec, "software");
    for (size_t i = 0; i < json_length(software); i++) {
        if (!strstr(json_print(json_at(software, i)), "{index}")) continue;
        barn_grid_expand_all(json_at(software, i), index);
        pin_software(server, owner, json_at(software, i));
    }
    if (json_get(spec, "count")) barn_grid_expand_all(spec, index);
}

static bool check_entry(submission *self, entry *one, barn_error *err) {
    json_object *spec = one->spec;
    if (!barn_grid_order_job(spec, err) || !check_after(self, one, err)) return false;
    if (json_get(spec, "input_sandbox"))
        return barn_fail(err, BARN_ERROR_USAGE, "input_sandbox: store the files first, and name them as 'sandbox'");
    if (json_get(spec, "sandbox") &&
        !db_integer(&self->server->db, "SELECT 1 FROM files WHERE owner = $1 AND hash = $2", TEXT(self->request->name),
                    TEXT(json_text(spec, "sandbox"))))
        return barn_fail(err, BARN_ERROR_USAGE, "sandbox: you have stored no such archive");
    for (size_t i = 0; i < json_length(json_get(spec, "software")); i++)
        pin_software(self->server, self->request->name, json_at(json_get(spec, "software"), i));

    self->jobs += one->copies;
    self->links += one->copies * (int64_t)json_length(json_get(spec, "input_data"));
    const char *requirements = json_text_or(spec, "requirements", "");
    for (int64_t i = 0; i < (strstr(requirements, "{index}") ? MIN(one->copies, MAX_QUEUES + 1) : 1); i++) {
        g_autofree char *own = barn_grid_expand(requirements, i);
        g_hash_table_add(self->kinds, g_strconcat(json_text_or(spec, "priority", ""), own, NULL));
    }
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
    return db_change(db,
                     "INSERT INTO waits SELECT id, $1 FROM jobs WHERE id BETWEEN $2 AND $3 AND ended IS NULL "
                     "ON CONFLICT DO NOTHING",
                     INT(spec), INT(first), INT(first + count - 1));
}

static void store_follows(submission *self, const entry *one, int64_t first, const char *name) {
    const entry *earlier = g_hash_table_lookup(self->named, name);
    g_autoptr(json_object) stored = earlier ? NULL : stored_namesake(self, one, name);
    int64_t followed = earlier ? first + earlier->offset : json_integer(stored, "id");
    db_write(&self->server->db,
             "INSERT INTO follows SELECT id, id + $3 FROM jobs WHERE id >= $1 AND id < $2 AND ended IS NULL "
             "ON CONFLICT DO NOTHING",
             INT(followed), INT(followed + one->copies), INT(first + one->offset - followed));
}

/* `named` holds the entries before this one. Returns the number of jobs that all its copies wait for. */
static int64_t store_waits(submission *self, const entry *one, int64_t first) {
    const json_object *after = json_get(one->spec, "after");
    self->server->links += json_length(after) > 0;
    int64_t blockers = 0, id = first + one->offset;
    for (size_t i = 0; i < json_length(after); i++) {
        g_autofree char *followed = followed_name(json_at(after, i));
        if (followed) {
            store_follows(self, one, first, followed);
            continue;
        }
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
