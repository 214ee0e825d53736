/* depends.c - jobs that wait for others: how they are released, how they fail with them, and how they come back.
 *
 * All the copies of a description wait together through `waits`, and a single job through `follows`. A job waits only
 * for jobs with lower ids. */
#include "grid/server/server.h"

#define DEPENDENT_FAILURE "it depends on job "

static void enqueue_if_free(grid_server *server, int64_t first, bool all_copies) {
    g_autoptr(json_object) row =
        db_row(&server->db, "SELECT s.* FROM jobs j JOIN specs s ON s.id = j.spec WHERE j.id = $1 AND s.blockers = 0",
               INT(first));
    if (all_copies && !row) /* the first copy may have been deleted */
        row = db_row(&server->db, "SELECT * FROM specs WHERE id = $1 AND blockers = 0", INT(first));
    if (!row) return;
    g_autoptr(json_object) spec = db_parse(row, "body");
    int64_t last = all_copies ? first + json_integer(row, "copies") - 1 : first;
    grid_enqueue(server, json_text(row, "owner"), spec, json_integer(row, "id"), first, last, NULL);
}

/* Each is the `id` of a description or, if it is `single`, of a job. */
static json_object *dependents_of(grid_server *server, int64_t id) {
    return db_rows(&server->db,
                   "SELECT spec AS id, 0 AS single FROM waits WHERE job = $1 "
                   "UNION ALL SELECT follower, 1 FROM follows WHERE job = $1",
                   INT(id));
}

void grid_release_dependents(grid_server *server, int64_t id) {
    g_autoptr(json_object) dependents = dependents_of(server, id);
    if (!json_length(dependents)) return;
    db_write(&server->db,
             "UPDATE specs SET blockers = blockers - 1 WHERE id IN (SELECT spec FROM waits WHERE job = $1)", INT(id));
    db_write(&server->db, "DELETE FROM waits WHERE job = $1", INT(id));
    db_write(&server->db, "DELETE FROM follows WHERE job = $1", INT(id));
    for (size_t i = 0; i < json_length(dependents); i++)
        enqueue_if_free(server, json_integer(json_at(dependents, i), "id"),
                        !json_integer(json_at(dependents, i), "single"));
}

void grid_fail_dependents(grid_server *server, int64_t id) {
    g_autofree char *reason = g_strdup_printf(DEPENDENT_FAILURE "%" PRId64 ", which did not succeed", id);
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(int64_t));
    g_array_append_vals(ranges, (int64_t[]){id, id}, 2);
    for (size_t next = 0; next < ranges->len; next += 2) {
        int64_t from = g_array_index(ranges, int64_t, next), to = g_array_index(ranges, int64_t, next + 1);
        g_autoptr(json_object) dependents =
            db_rows(&server->db,
                    "SELECT id, copies, owner, 0 AS single FROM specs WHERE blockers > 0 AND broken = 0 AND id IN "
                    "(SELECT spec FROM waits WHERE job BETWEEN $1 AND $2) "
                    "UNION ALL SELECT id, 1, owner, 1 FROM jobs WHERE state = 'waiting' AND id IN "
                    "(SELECT follower FROM follows WHERE job BETWEEN $1 AND $2)",
                    INT(from), INT(to));
        for (size_t i = 0; i < json_length(dependents); i++) {
            const json_object *some = json_at(dependents, i);
            int64_t first = json_integer(some, "id"), last = first + json_integer(some, "copies") - 1;
            if (!json_integer(some, "single"))
                db_write(&server->db, "UPDATE specs SET broken = 1 WHERE id = $1", INT(first));
            int64_t count = db_change(&server->db,
                                      "UPDATE jobs SET state = 'failed', ended = $3, reason = $4 "
                                      "WHERE id BETWEEN $1 AND $2 AND state = 'waiting'",
                                      INT(first), INT(last), REAL(server->now), TEXT(reason));
            grid_count_endings(server, json_text(some, "owner"), "failed", count);
            g_array_append_vals(ranges, (int64_t[]){first, last}, 2);
        }
    }
}

bool grid_failed_with_another(const json_object *job) {
    return json_text_is(job, "state", "failed") && g_str_has_prefix(json_text_or(job, "reason", ""), DEPENDENT_FAILURE);
}

char *grid_why_waiting(grid_server *server, int64_t id, int64_t spec) {
    g_autoptr(json_object) row =
        db_row(&server->db,
               "SELECT COALESCE((SELECT MIN(job) FROM follows WHERE follower = $1), "
               "(SELECT MIN(job) FROM waits WHERE spec = $2)) AS job, "
               "blockers + (SELECT COUNT(*) FROM follows WHERE follower = $1) - 1 AS more FROM specs WHERE id = $2",
               INT(id), INT(spec));
    if (json_integer(row, "more") < 1) return g_strdup_printf("it waits for job %" PRId64, json_integer(row, "job"));
    return g_strdup_printf("it waits for job %" PRId64 " and %" PRId64 " more", json_integer(row, "job"),
                           json_integer(row, "more"));
}

/* Jobs are taken by rising id, so all that one waits for have been settled before it. */
typedef struct {
    grid_server *server;
    GTree *ahead;                /* ids, each with whether it was asked for */
    GHashTable *opened;          /* descriptions whose jobs are in there */
    int64_t spec, spec_obstacle; /* the latest description, and what stands in the way of all its jobs */
} resubmission;

static int compare_ids(const void *a, const void *b) { return (a > b) - (a < b); }

static void add_ahead(resubmission *self, int64_t id, bool asked) {
    if (asked || !g_tree_lookup_node(self->ahead, GSIZE_TO_POINTER(id)))
        g_tree_insert(self->ahead, GSIZE_TO_POINTER(id), GINT_TO_POINTER(asked));
}

static void add_dependents(resubmission *self, int64_t id) {
    g_autoptr(json_object) dependents = dependents_of(self->server, id);
    for (size_t i = 0; i < json_length(dependents); i++) {
        int64_t first = json_integer(json_at(dependents, i), "id"), copies = 1;
        if (!json_integer(json_at(dependents, i), "single")) {
            if (!g_hash_table_add(self->opened, GSIZE_TO_POINTER(first))) continue;
            copies = db_integer(&self->server->db, "SELECT copies FROM specs WHERE id = $1", INT(first));
        }
        for (int64_t k = 0; k < copies; k++) add_ahead(self, first + k, false);
    }
}

/* A job that this one waits for in vain, or 0. Version 1 of the database does not record which one failed: -1. */
static int64_t obstacle_of(resubmission *self, const json_object *job) {
    grid_db *db = &self->server->db;
    if (json_integer(job, "blockers") < 0) return -1;
    if (self->spec != json_integer(job, "spec")) {
        self->spec = json_integer(job, "spec");
        self->spec_obstacle = db_integer(db,
                                         "SELECT job FROM waits w WHERE spec = $1 AND NOT EXISTS "
                                         "(SELECT 1 FROM jobs WHERE id = w.job AND ended IS NULL) LIMIT 1",
                                         INT(self->spec));
    }
    if (self->spec_obstacle) return self->spec_obstacle;
    return db_integer(db,
                      "SELECT job FROM follows f WHERE follower = $1 AND NOT EXISTS "
                      "(SELECT 1 FROM jobs WHERE id = f.job AND ended IS NULL) LIMIT 1",
                      INT(json_integer(job, "id")));
}

static void reopen(grid_server *server, const json_object *job) {
    grid_db *db = &server->db;
    int64_t id = json_integer(job, "id");
    g_autoptr(json_object) attempt =
        db_row(db, "SELECT job, attempt, owner, archive FROM attempts WHERE job = $1 AND attempt = $2", INT(id),
               INT(json_integer(job, "attempts")));
    grid_drop_output(server, attempt);
    db_write(db,
             "UPDATE jobs SET state = 'waiting', earlier = attempts, started = NULL, ended = NULL, reason = NULL "
             "WHERE id = $1",
             INT(id));
    db_write(db, "UPDATE specs SET broken = 0 WHERE id = $1 AND broken = 1", INT(json_integer(job, "spec")));
    db_write(db, "UPDATE users SET open = open + 1 WHERE name = $1", TEXT(json_text(job, "owner")));
    enqueue_if_free(server, id, false);
}

json_object *grid_resubmit(grid_server *server, const json_object *ids, const char *user) {
    g_autoptr(GTree) ahead = g_tree_new(compare_ids);
    g_autoptr(GHashTable) opened = g_hash_table_new(NULL, NULL);
    resubmission self = {.server = server, .ahead = ahead, .opened = opened};
    for (size_t i = 0; i < json_length(ids); i++) add_ahead(&self, json_object_get_int64(json_at(ids, i)), true);
    json_object *answer = json_object_new_object();
    json_object *reopened = json_put_array(answer, "ids"), *blocked = json_put_array(answer, "blocked");
    for (GTreeNode *node; (node = g_tree_node_first(ahead));) {
        int64_t id = (int64_t)GPOINTER_TO_SIZE(g_tree_node_key(node));
        bool asked = g_tree_node_value(node);
        g_tree_remove(ahead, GSIZE_TO_POINTER(id));
        g_autoptr(json_object) job = db_row(
            &server->db, "SELECT j.*, s.blockers FROM jobs j JOIN specs s ON s.id = j.spec WHERE j.id = $1", INT(id));
        if (!json_get(job, "ended") || json_text_is(job, "state", "done")) continue;
        if (!asked && (!grid_failed_with_another(job) || (user && !json_text_is(job, "owner", user)))) continue;
        int64_t obstacle = obstacle_of(&self, job);
        if (!obstacle) {
            reopen(server, job);
            add_dependents(&self, id);
            json_append(reopened, json_object_new_int64(id));
        } else if (asked) {
            json_object *entry = json_append(blocked, json_with("id", json_object_new_int64(id)));
            if (obstacle > 0) json_put_integer(entry, "by", obstacle);
        }
    }
    return answer;
}
