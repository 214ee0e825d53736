/* director.h - keeps as many pilots at each site as the queues need. */
#ifndef BARN_GRID_SERVER_DIRECTOR_H
#define BARN_GRID_SERVER_DIRECTOR_H

#include "grid/server/server.h"

grid_director *grid_director_new(grid_server *server);
void grid_director_free(grid_director *director);
/* One round, between turns. It commits for itself. */
void grid_direct(grid_server *server);
void grid_director_note_end(grid_server *server, const grid_pilot *pilot, const char *state, const char *reason);
/* Sends no more pilots and stops the local ones. True once they are gone. */
bool grid_director_wind_down(grid_server *server);
/* The sites of the settings, with their pilots and last problems. */
json_object *grid_director_report(grid_server *server);

/* batch.c: what differs among batch systems. */

typedef struct {
    const char *name;
    /* Writes the files that start `script` at a site, as STEM.sh and STEM.sub, and returns the command to submit them.
     * That prints the batch id first. What the pilot prints is to go to the file `log`. */
    GStrv (*prepare)(const json_object *site, const char *stem, const char *script, const char *log, barn_error *err);
    const char *const *list;   /* prints a line that starts with its id for each pilot that waits or runs */
    const char *const *cancel; /* takes ids */
} grid_batch;

/* NULL for local processes. */
const grid_batch *grid_batch_of(const json_object *site);
/* The id at the start of a line, or NULL. Slurm's may be "NUMBER;CLUSTER". */
char *grid_batch_id(const char *line);
/* The ";CLUSTER" of an id, or "". */
const char *grid_batch_cluster(const char *id);
/* The start of a command about jobs on the cluster of this id. */
GStrvBuilder *grid_batch_command(const char *const *words, const char *id);
/* Starts a pilot on this machine, and returns its process as a batch id. */
char *grid_local_start(grid_server *server, const json_object *site, json_object *config, pid_t *child,
                       barn_error *err);
/* The process, if it is still running; else 0. */
pid_t grid_local_process(const char *batch);

/* subprocess.c: a command that runs while the server goes on. */

typedef struct grid_subprocess grid_subprocess;

grid_subprocess *grid_subprocess_start(const char *const *words);
/* Whether it is over. If so, it sets either *output or `err`. */
bool grid_subprocess_poll(grid_subprocess *subprocess, char **output, barn_error *err);
/* Kills the command if it is still running. */
void grid_subprocess_free(grid_subprocess *subprocess);

#endif
