/* client.h - calls to the server, tried again while it is out of reach. Every route may safely be repeated. */
#ifndef BARN_GRID_CLIENT_H
#define BARN_GRID_CLIENT_H

#include "base/owned.h"
#include "grid/modules/modules.h"
#include "grid/system.h"

struct barn_grid {
    const grid_https *https;
    void *connection;
    json_object *config;
    char *config_path;
    barn_stop stop;
    double patience; /* seconds for which a call is tried again */
    double silence;  /* seconds that the server may take to say anything */
    bool reached;    /* once; before that, an absent server is more likely stopped than restarting */
    long status;     /* of the last answer */
};

/* Another connection with the same settings, for another thread. */
barn_grid *barn_grid_copy(const barn_grid *grid);
/* A GET if `body` is NULL, and else a POST. */
json_object *barn_grid_call(barn_grid *grid, const char *path, json_object *body, barn_error *err);
bool barn_grid_upload(barn_grid *grid, const char *path, int fd, barn_error *err);
bool barn_grid_download(barn_grid *grid, const char *path, int fd, barn_error *err);
/* A job's output sandbox, as a file with no name; or -1. */
int barn_grid_output(barn_grid *grid, int64_t job, barn_error *err);

/* Packs files and stores them on the server, which knows them by the hash that is returned. */
char *barn_grid_store_files(barn_grid *grid, const grid_entry *entries, size_t count, barn_error *err);
/* barn_grid_submit, for an array of jobs whose sandboxes are stored. */
int64_t *barn_grid_submit_jobs(barn_grid *grid, json_object *jobs, const char *key, size_t *count, barn_error *err);
/* The array that barn_grid_wait writes out. */
json_object *barn_grid_watch(barn_grid *grid, const int64_t *jobs, size_t count, double seconds, barn_error *err);

/* jdl.c: DIRAC's job description language. Reading gives an array of jobs, whose files are sought in `directory`. */
bool barn_grid_is_jdl(const char *text);
json_object *barn_grid_read_jdl(const char *text, const char *directory, barn_error *err);

/* A pilot's settings, checked: those of the client.conf, and over them the JSON object `given`. */
json_object *barn_grid_pilot_settings(const barn_grid *grid, const char *given, barn_error *err);

static inline bool job_has_ended(const json_object *job) { return json_get(job, "ended") != NULL; }

#endif
