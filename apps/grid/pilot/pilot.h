/* pilot.h - a pilot, and the attempts that it holds.
 *
 * The pilot's main thread talks to the server. Each attempt has a thread that fetches its files, starts a wrapper
 * process (wrap.h) and reports the result. The wrapper never sees the pilot's credential. */
#ifndef BARN_GRID_PILOT_PILOT_H
#define BARN_GRID_PILOT_PILOT_H

#include "grid/client.h"
#include <pthread.h>
#include <stdatomic.h>

/* What attempts share. Their threads read only texts of `settings`, which do not change. To those the server adds its
 * own "server_paths", and as "host" the user whose account the pilot runs under, if it knows. */
typedef struct {
    const barn_grid_host *host;
    json_object *settings;
    bool confines; /* with confine.h */
    pthread_mutex_t installing;
    atomic_bool broken; /* an attempt has found that the node no longer works */
} grid_node;

/* node.c */

/* Fills in what the settings leave open. */
void barn_grid_describe_node(json_object *settings);
/* What holds the directories of all this account's jobs in `scratch`. */
char *barn_grid_jobs_directory(const char *scratch);
/* Makes a directory that must be this account's, in a place that everybody may be able to write to. */
bool barn_grid_claim_directory(const char *path, barn_error *err);
bool barn_grid_check_disk(const grid_node *node, barn_error *err);
/* The disk, and the site's own check. */
bool barn_grid_check_node(const grid_node *node, barn_error *err);
/* The variables that a wrapper starts with: a few of the pilot's own, and the site's. */
GStrv barn_grid_node_environment(const grid_node *node);
/* The directory of a job's software: the site's, or one in the cache, for which `route` is downloaded. */
char *barn_grid_provide_software(grid_node *node, const json_object *software, barn_grid *grid, const char *route,
                                 barn_error *err);

/* plan.c */

/* How to confine the job in `directory`, once its software is there. */
json_object *barn_grid_plan(const grid_node *node, const json_object *order, const char *directory);

/* attempt.c */

typedef struct grid_attempt grid_attempt;

/* Copies the order. The connection is the attempt's until that is freed. */
grid_attempt *barn_grid_attempt_start(grid_node *node, json_object *order, barn_grid *grid);
bool barn_grid_attempt_is(const grid_attempt *self, const json_object *name);
/* With `farewell`, the server is then sent what the job has printed. */
void barn_grid_attempt_cancel(grid_attempt *self, bool farewell);
/* Answers the server's question about what the job has printed so far, over `grid`. */
void barn_grid_attempt_show(const grid_attempt *self, const json_object *question, barn_grid *grid);
bool barn_grid_attempt_is_over(const grid_attempt *self);
/* Its heartbeat, with at most `log_size` bytes of each output stream; NULL once it is cancelled. */
json_object *barn_grid_attempt_beat(const grid_attempt *self, size_t log_size);
/* Waits for its thread, and returns the connection. */
barn_grid *barn_grid_attempt_free(grid_attempt *self);

#endif
