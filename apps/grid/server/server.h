/* server.h - the state of the server, and what its files offer each other.
 *
 * The server has one thread and works in turns: it handles all requests that have arrived in one transaction, commits,
 * and only then answers them. So many requests share one wait for the disk, and no answer tells of something that could
 * be lost. A handler must therefore refuse a request before its first write. The queues, accounts and pilots in memory
 * are an index of the database, and are read again after a failed commit.
 *
 *   waiting ──> queued ──> running ──> done | failed | killed
 *                  ^──────────┘ the attempt was lost, or failed where another node may do better */
#ifndef BARN_GRID_SERVER_SERVER_H
#define BARN_GRID_SERVER_SERVER_H

#include "grid/modules/modules.h"
#include "grid/server/database.h"
#include "grid/system.h"

/* A user, as fair shares see them. */
typedef struct {
    char *name;
    double share;
    int64_t running, cores; /* jobs that run now, and their cores */
    double recent, recent_at;
    int64_t queues;
    char *credential; /* for data, as JSON; or NULL */
} grid_account;

/* Queued jobs of one user that need the same. */
typedef struct {
    int64_t id;
    grid_account *account;
    int64_t cores, priority;
    double memory, time;
    json_object *needs;                      /* all of it, as stored */
    const json_object *sites, *tags, *avoid; /* in `needs`; `avoid` lists the nodes where the jobs have failed */
    bool avoiding;                           /* another node could take them */
    double doubted;                          /* since when, if its `needs` have a "doubt": there was no other node */
    char *why;                               /* its jobs wait, as of `judged` */
    double judged;
    int64_t waiting;
    uint64_t served;    /* orders the queues by their last match */
    json_object *ahead; /* its next jobs, the first last; or NULL */
} grid_queue;

/* What a pilot has free, and its conditions. */
typedef struct {
    const char *site, *node, *serves; /* `serves` is a user, or NULL for all */
    int64_t cores, min_cores;
    double memory, time;
    const json_object *tags, *only_tags;
} grid_offer;

/* A pilot that was sent or is running. */
typedef struct {
    int64_t id;
    json_object *row, *settings;
    bool started;
    int64_t jobs;           /* that it has taken */
    int64_t turn;           /* of its latest call */
    double seen, busy;      /* when it last called, and last had a job */
    grid_offer free;        /* as of that call */
    bool poked;             /* one of its attempts has ended since */
    json_object *questions; /* about what its jobs print, for its next call; or NULL */
    json_object *running;   /* its attempts; NULL until they are read */
} grid_pilot;

typedef struct grid_director grid_director;

struct grid_server {
    const barn_grid_host *host;
    char *directory, *url, *ca;
    char *admin; /* the user whose account the server runs under */
    int lock;
    json_object *settings;
    double lease; /* seconds of silence after which a pilot is lost */
    double grace; /* seconds for which a job that failed on the only node waits for another */
    grid_db db;
    double now; /* of this turn, since 1970 */

    bool stale;                  /* the next ones must be read again */
    GHashTable *accounts;        /* by name */
    GHashTable *queues, *pilots; /* by id */
    GHashTable *proofs;          /* running pilots, by the hash of their token */
    GHashTable *specs;           /* some rows of descriptions that were lately matched, by id */
    size_t spec_bytes;
    double aside_until;   /* when the last node comes back */
    json_object *tallies; /* what is yet to be written, by user */

    uint64_t arrivals, endings; /* grow when there is something new to match, and when a job ends */
    int64_t links;              /* grows when jobs that wait for others are submitted */
    uint64_t matches, requests, refusals;
    GQueue pending;      /* requests that are whole and have no answer yet */
    GHashTable *buckets; /* how fast each caller may go on */
    GPtrArray *doomed;   /* files to remove after the commit */
    double swept, tidied, complained;
    grid_director *director;
};

/* server.c */

/* Starts a turn; false if the database is out of reach. */
bool grid_begin(grid_server *server);
bool grid_commit(grid_server *server, barn_error *err);
/* A path in the server's directory. */
char *grid_path(const grid_server *server, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* settings.c */

json_object *grid_read_settings(const char *directory, const barn_grid_server_options *options, barn_error *err);

/* queues.c */

void grid_load_queues(grid_server *server);
void grid_free_queue(void *queue);
void grid_free_account(void *account);
grid_account *grid_account_of(grid_server *server, const char *name);
void grid_charge(grid_server *server, grid_account *account, double core_seconds);
/* Queues those of the jobs `first` to `last` that are waiting and follow no other. They share `spec`, whose first job
 * is `origin`. `retry` is NULL, or has the nodes to "avoid", and as "doubt" the outcome there if no other node fits. */
void grid_enqueue(grid_server *server, const char *owner, const json_object *spec, int64_t origin, int64_t first,
                  int64_t last, json_object *retry);
/* Notes that a job has left the queue `id`. */
void grid_dequeue(grid_server *server, int64_t id);
/* Takes the first job out of a queue, which that may free. It has an `id`, a `spec`, `attempts` and `submitted`,
 * and whether it was `awaited` when the server had so many `links`. */
json_object *grid_take_first(grid_server *server, grid_queue *queue);
bool grid_fits(const grid_queue *queue, const grid_offer *offer);
/* The queue whose turn it is among those that fit, or NULL. */
grid_queue *grid_choose(grid_server *server, const grid_offer *offer);
/* Whether a running pilot outside the nodes to avoid could take such a job once it is free. */
bool grid_other_node_fits(grid_server *server, const char *owner, const json_object *spec, int64_t index,
                          json_object *retry);
/* Why the jobs of a queue have not started. */
const char *grid_why_queued(grid_server *server, int64_t id);
/* Ends the wait of jobs for which no other node has come. */
void grid_review_avoidance(grid_server *server);
/* A job of this user has succeeded on the node, so those that failed there did so by themselves. */
void grid_acquit_node(grid_server *server, const json_object *success);

/* lifecycle.c */

/* The job's row with its `body`, or NULL. */
json_object *grid_job_row(grid_server *server, int64_t id);
/* Starts an attempt at the first job of a queue, and adds it to the pilot's `running`, and returns it. */
json_object *grid_start_attempt(grid_server *server, grid_queue *queue, grid_pilot *pilot);
/* Ends a running attempt, given as its row with the last figures and logs, and decides what becomes of the job.
 * The row may say with an `awaited` of 0 that no job depends on it. */
void grid_end_attempt(grid_server *server, const json_object *attempt, const char *outcome, const char *reason);
void grid_kill_job(grid_server *server, int64_t id, const char *reason);
/* Fails the jobs of a queue for the reasons of their last attempts. */
void grid_fail_queue(grid_server *server, int64_t id);

/* tally.c */

void grid_count_endings(grid_server *server, const char *owner, const char *state, int64_t count);
void grid_count_use(grid_server *server, const json_object *attempt, double wall);
/* Before a commit, and before the tables `users` and `usage` are read. */
void grid_write_tallies(grid_server *server);

/* depends.c */

void grid_release_dependents(grid_server *server, int64_t id);
/* Fails all that wait for a job, however far down. */
void grid_fail_dependents(grid_server *server, int64_t id);
/* Whether it failed that way, given its `state` and `reason`. */
bool grid_failed_with_another(const json_object *job);
char *grid_why_waiting(grid_server *server, int64_t id, int64_t spec);
/* Reopens those of the jobs that failed or were killed, and those of `user` (NULL: anyone) that failed with them.
 * Returns their "ids", and as "blocked" the `id` of each that would fail again `by` another. */
json_object *grid_resubmit(grid_server *server, const json_object *ids, const char *user);

/* submit.c */

/* Makes a stored description into that of one of its copies. */
void grid_specialise(grid_server *server, json_object *spec, const char *owner, int64_t index);

/* pilots.c */

void grid_load_pilots(grid_server *server);
void grid_free_pilot(void *data);
/* Reads a pilot's row into memory, anew or again. */
grid_pilot *grid_load_pilot(grid_server *server, int64_t id);
/* All that a pilot with these settings has. */
grid_offer grid_offer_of(const json_object *settings);
/* All that a running pilot has, in the time that is left to it. */
grid_offer grid_pilot_offer(const grid_server *server, const grid_pilot *pilot);
/* Its attempts are lost. Frees the pilot. */
void grid_end_pilot(grid_server *server, grid_pilot *pilot, const char *state, const char *reason);
void grid_sweep_pilots(grid_server *server);
void grid_set_aside(grid_server *server, const char *site, const char *node, double seconds, const char *reason);

/* access.c */

/* `grant` has a name and a role, and may have a subject, a site, `serves`, a pilot, a parent and a lifetime. Returns
 * the row's id and the token, if it is not for a subject. */
json_object *grid_issue(grid_server *server, const json_object *grant);
/* What a client needs to call with a token. */
json_object *grid_client_config(const grid_server *server, const char *token);
bool grid_write_client_config(grid_server *server, barn_error *err);

/* files.c */

char *grid_output_path(const grid_server *server, int64_t job, int64_t attempt);
char *grid_pilot_log_path(const grid_server *server, int64_t pilot);
void grid_drop_output(grid_server *server, const json_object *attempt);
/* Removes archives that nothing names any more, and old records. */
void grid_tidy(grid_server *server);

/* replicas.c */

/* The places of one logical name that count for the reader. A URL that another user made up is left out: the reader's
 * credential would go to it. */
json_object *grid_replicas_of(grid_server *server, const char *name, const char *reader);

typedef struct {
    const char *name, *site, *url, *owner;
    bool vouched, shared; /* whether other users may rely on the URL, and on the site */
} grid_replica;

void grid_add_replica(grid_server *server, grid_replica replica);
/* Whether the name belongs to another user. */
bool grid_name_is_foreign(grid_server *server, const char *name, const char *owner);

#endif
