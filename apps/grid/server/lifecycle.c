/* lifecycle.c - how attempts start and end, and what follows for the job and its node. */
#include "grid/server/server.h"

enum {
    DEFAULT_RETRIES = 5,
    NODES_TO_FAIL_A_JOB = 3,
    USERS_TO_BLAME_A_NODE = 3,
    BLAME_SECONDS = 3600, /* for which blame counts, and a node stays aside */
};

json_object *grid_job_row(grid_server *server, int64_t id) {
    return db_row(&server->db, "SELECT j.*, s.body FROM jobs j JOIN specs s ON s.id = j.spec WHERE j.id = $1", INT(id));
}

json_object *grid_start_attempt(grid_server *server, grid_queue *queue, grid_pilot *pilot) {
    grid_db *db = &server->db;
    grid_account *account = queue->account;
    int64_t cores = queue->cores;
    double memory = queue->memory;
    queue->served = ++server->matches;
    g_autoptr(json_object) job = grid_take_first(server, queue);
    if (!job) return NULL;
    int64_t id = json_integer(job, "id"), number = json_integer(job, "attempts") + 1;
    db_write(db, "UPDATE jobs SET state = 'running', queue = NULL, attempts = $2, started = $3 WHERE id = $1", INT(id),
             INT(number), REAL(server->now));
    db_write(db,
             "INSERT INTO attempts (job, attempt, owner, pilot, site, node, cores, reserved, state, waited, started) "
             "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, 'running', $9, $10)",
             INT(id), INT(number), TEXT(account->name), INT(pilot->id), TEXT(pilot->free.site), TEXT(pilot->free.node),
             INT(cores), REAL(memory), REAL(server->now - json_number(job, "submitted")), REAL(server->now));
    db_write(db, "UPDATE pilots SET jobs = jobs + 1 WHERE id = $1", INT(pilot->id));
    pilot->jobs++;
    account->running++;
    account->cores += cores;

    json_object *attempt = json_append_object(pilot->running);
    json_put_integer(attempt, "job", id);
    json_put_integer(attempt, "attempt", number);
    json_put_same(attempt, "spec", job);
    json_put_same(attempt, "awaited", job);
    json_put_same(attempt, "links", job);
    json_put_raw_text(attempt, "owner", account->name);
    json_put_integer(attempt, "pilot", pilot->id);
    json_put_raw_text(attempt, "site", pilot->free.site);
    json_put_raw_text(attempt, "node", pilot->free.node);
    json_put_real(attempt, "started", server->now);
    json_put_integer(attempt, "cores", cores);
    json_put_real(attempt, "reserved", memory);
    return attempt;
}

static void close_job(grid_server *server, int64_t id, const char *owner, const char *state, const char *reason) {
    db_write(&server->db, "UPDATE jobs SET state = $2, queue = NULL, ended = $3, reason = $4 WHERE id = $1", INT(id),
             TEXT(state), REAL(server->now), TEXT(reason));
    grid_count_endings(server, owner, state, 1);
}

/* For a job that has not succeeded. */
static void end_job(grid_server *server, int64_t id, const char *owner, const char *state, const char *reason) {
    close_job(server, id, owner, state, reason);
    grid_fail_dependents(server, id);
}

static void close_attempt(grid_server *server, const json_object *attempt, const char *outcome, const char *reason) {
    db_write(
        &server->db,
        "UPDATE attempts SET state = $3, ended = $4, reason = $5, cpu = $6, memory = $7, stdout = $8, stderr = $9, "
        "status = NULLIF($10, -1) WHERE job = $1 AND attempt = $2",
        INT(json_integer(attempt, "job")), INT(json_integer(attempt, "attempt")), TEXT(outcome), REAL(server->now),
        TEXT(reason), REAL(json_number(attempt, "cpu")), REAL(json_number(attempt, "memory")),
        TEXT(json_text(attempt, "stdout")), TEXT(json_text(attempt, "stderr")),
        INT(json_integer_or(attempt, "status", -1)));
    double wall = MAX(server->now - json_number(attempt, "started"), 0);
    grid_count_use(server, attempt, wall);
    grid_account *account = grid_account_of(server, json_text(attempt, "owner"));
    account->running--;
    account->cores -= json_integer(attempt, "cores");
    grid_charge(server, account, wall * json_number(attempt, "cores"));

    int64_t holder = json_integer(attempt, "pilot");
    grid_pilot *pilot = g_hash_table_lookup(server->pilots, &holder);
    if (!pilot) return;
    for (size_t i = json_length(pilot->running); i-- > 0;)
        if (json_integer(json_at(pilot->running, i), "job") == json_integer(attempt, "job"))
            json_object_array_del_idx(pilot->running, i, 1);
    pilot->poked = true;
    pilot->busy = server->now;
}

static json_object *nodes_that_failed(grid_server *server, int64_t job) {
    return db_rows(&server->db,
                   "SELECT DISTINCT site, node, site || '/' || node AS place FROM attempts "
                   "WHERE job = $1 AND state IN ('failed', 'fault') "
                   "AND attempt > (SELECT earlier FROM jobs WHERE id = $1) ORDER BY place",
                   INT(job));
}

/* Only a success elsewhere shows that a failure was the node's fault, and not the job's. */
static void blame_nodes(grid_server *server, const json_object *success) {
    g_autoptr(json_object) nodes = nodes_that_failed(server, json_integer(success, "job"));
    for (size_t i = 0; i < json_length(nodes); i++) {
        const char *site = json_text(json_at(nodes, i), "site"), *node = json_text(json_at(nodes, i), "node");
        if (json_text_is(success, "site", site) && json_text_is(success, "node", node)) continue;
        db_write(&server->db,
                 "INSERT INTO blame VALUES ($1, $2, $3, $4) ON CONFLICT (site, node, owner) DO UPDATE SET at = $4",
                 TEXT(site), TEXT(node), TEXT(json_text(success, "owner")), REAL(server->now));
        if (db_integer(&server->db, "SELECT COUNT(*) FROM blame WHERE site = $1 AND node = $2 AND at > $3", TEXT(site),
                       TEXT(node), REAL(server->now - BLAME_SECONDS)) >= USERS_TO_BLAME_A_NODE)
            grid_set_aside(server, site, node, BLAME_SECONDS,
                           "several users' jobs failed here and succeeded elsewhere");
    }
}

static void fail_job(grid_server *server, const json_object *job, const char *reason) {
    int64_t tries = json_integer(job, "attempts") - json_integer(job, "earlier");
    g_autofree char *last = g_strdup_printf("%s (the last of %" PRId64 " attempts)", reason, tries);
    end_job(server, json_integer(job, "id"), json_text(job, "owner"), "failed", tries > 1 ? last : reason);
}

void grid_fail_queue(grid_server *server, int64_t id) {
    g_autoptr(json_object) jobs = db_rows(&server->db,
                                          "SELECT j.id, j.owner, j.attempts, j.earlier, a.reason FROM jobs j JOIN "
                                          "attempts a ON a.job = j.id AND a.attempt = j.attempts WHERE j.queue = $1",
                                          INT(id));
    for (size_t i = 0; i < json_length(jobs); i++) {
        grid_dequeue(server, id);
        fail_job(server, json_at(jobs, i), json_text(json_at(jobs, i), "reason"));
    }
}

/* A broken node must not fail a whole queue just because it is the only one up. But whoever tries out a single job on
 * the server's own pilots should hear of its failure at once. */
static bool deserves_another_node(grid_server *server, const json_object *job, const json_object *attempt) {
    const grid_account *account = grid_account_of(server, json_text(attempt, "owner"));
    const json_object *sites = json_get(server->settings, "sites");
    bool trying_out =
        !account->queues && !account->running && json_length(sites) == 1 &&
        json_text_is(json_at(sites, 0), "batch", "local") &&
        db_integer(&server->db, "SELECT directed FROM pilots WHERE id = $1", INT(json_integer(attempt, "pilot")));
    /* It waits once for each node. */
    return server->grace > 0 && !trying_out &&
           db_integer(&server->db,
                      "SELECT COUNT(*) FROM attempts WHERE job = $1 AND attempt > $2 AND site = $3 AND node = $4 "
                      "AND state IN ('failed', 'fault')",
                      INT(json_integer(job, "id")), INT(json_integer(job, "earlier")), TEXT(json_text(attempt, "site")),
                      TEXT(json_text(attempt, "node"))) == 1;
}

/* A job that failed by itself gets another try only on another node. */
static void retry_or_fail(grid_server *server, const json_object *attempt, const char *outcome, const char *reason) {
    int64_t id = json_integer(attempt, "job");
    const char *owner = json_text(attempt, "owner");
    g_autoptr(json_object) job = grid_job_row(server, id);
    if (!job) return;
    g_autoptr(json_object) spec = db_parse(job, "body");
    g_autoptr(json_object) nodes = nodes_that_failed(server, id);
    g_autoptr(json_object) retry = json_object_new_object();
    json_object *avoid = json_put_array(retry, "avoid");
    for (size_t i = 0; i < json_length(nodes); i++) json_append_raw_text(avoid, json_text(json_at(nodes, i), "place"));

    int64_t origin = json_integer(job, "spec"), tries = json_integer(job, "attempts") - json_integer(job, "earlier");
    bool by_itself = g_str_equal(outcome, "failed");
    bool alone = !g_str_equal(outcome, "lost") && !grid_other_node_fits(server, owner, spec, id - origin, retry);
    bool doubt = alone && deserves_another_node(server, job, attempt);
    bool hopeless = by_itself && (json_length(avoid) >= NODES_TO_FAIL_A_JOB || (alone && !doubt));
    if (hopeless || tries > json_integer_or(spec, "retries", DEFAULT_RETRIES)) {
        fail_job(server, job, reason);
        return;
    }
    if (doubt) json_put_raw_text(retry, "doubt", outcome);
    if (!doubt || !by_itself) grid_drop_output(server, attempt); /* or else it may be the last attempt */
    db_write(&server->db, "UPDATE jobs SET state = 'waiting' WHERE id = $1", INT(id));
    grid_enqueue(server, owner, spec, origin, id, id, retry);
}

void grid_end_attempt(grid_server *server, const json_object *attempt, const char *outcome, const char *reason) {
    close_attempt(server, attempt, outcome, reason);
    int64_t id = json_integer(attempt, "job");
    if (g_str_equal(outcome, "done")) {
        close_job(server, id, json_text(attempt, "owner"), "done", NULL);
        if (json_integer_or(attempt, "awaited", 1)) grid_release_dependents(server, id);
        grid_acquit_node(server, attempt);
        if (json_integer(attempt, "attempt") > 1) blame_nodes(server, attempt);
    } else if (g_str_equal(outcome, "stopped")) {
        end_job(server, id, json_text(attempt, "owner"), "failed", reason);
    } else {
        retry_or_fail(server, attempt, outcome, reason);
    }
}

void grid_kill_job(grid_server *server, int64_t id, const char *reason) {
    g_autoptr(json_object) job = db_row(&server->db, "SELECT * FROM jobs WHERE id = $1 AND ended IS NULL", INT(id));
    if (!job) return;
    g_autoptr(json_object) attempt =
        db_row(&server->db, "SELECT * FROM attempts WHERE job = $1 AND attempt = $2 AND ended IS NULL", INT(id),
               INT(json_integer(job, "attempts")));
    if (attempt) close_attempt(server, attempt, "killed", reason);
    if (json_get(job, "queue")) grid_dequeue(server, json_integer(job, "queue"));
    end_job(server, id, json_text(job, "owner"), "killed", reason);
}
