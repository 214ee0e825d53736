/* grid.h - the grid's server and pilots, which `barn grid` starts. */
#ifndef BARN_INTERNAL_GRID_H
#define BARN_INTERNAL_GRID_H

#include <barn/grid.h>
#include <internal/export.h>
#include <internal/sink.h>

/* barn_write_rows, as barn_grid_run is barn_run. Every destination has a path, and there is no limit. */
BARN_INTERNAL barn_result *barn_grid_write_rows(barn_analysis *analysis, barn_dataset *dataset,
                                                const barn_write_options *write, const barn_run_options *options,
                                                const barn_grid_options *grid, barn_error *err);

/* As barn_grid_fetch; with `force` it replaces those too. */
BARN_INTERNAL bool barn_grid_fetch_over(barn_grid *grid, int64_t job, const char *directory, bool force,
                                        barn_error *err);

/* As barn_grid_submit. With a `production` (or NULL), all the jobs belong to that. */
BARN_INTERNAL int64_t *barn_grid_submit_to(barn_grid *grid, const char *text, const char *directory, const char *key,
                                           const char *production, size_t *count, barn_error *err);
/* As barn_grid_print, but from the job's start to its end. Each further attempt is printed from its own start. */
BARN_INTERNAL bool barn_grid_follow(barn_grid *grid, int64_t job, const char *stream, int fd, barn_error *err);

/* What a server or a pilot needs from the program that it runs in. That program must ignore SIGPIPE. */
typedef struct {
    const char *program; /* the absolute path of the barn command */
    barn_stop stop;
    void (*log)(void *context, const char *line); /* from any thread; or NULL */
    void *context;
} barn_grid_host;

typedef struct {
    const char *directory;
    const char *listen;   /* an address; NULL: that in server.json, or loopback */
    int port;             /* 0: that in server.json, or that of the last start, or any free one */
    int pilots;           /* to keep on this machine */
    const char *database; /* a postgresql:// URL; NULL: that in server.json, or SQLite in the directory */
} barn_grid_server_options;

/* Serves until the host asks it to stop. */
BARN_INTERNAL bool barn_grid_serve(const barn_grid_server_options *options, const barn_grid_host *host,
                                   barn_error *err);

/* Runs jobs until the pilot's time is over or the host asks it to stop. `settings` is a JSON object. */
BARN_INTERNAL bool barn_grid_pilot(barn_grid *grid, const char *settings, const barn_grid_host *host, barn_error *err);

/* A shell script that fetches barn from the server and starts such a pilot. Its token starts only that. */
BARN_INTERNAL char *barn_grid_pilot_script(barn_grid *grid, const char *settings, barn_error *err);
/* Writes the program, with all the libraries that it needs, as a tar.gz file. Returns the file's SHA-256. */
BARN_INTERNAL char *barn_grid_pack_runtime(const char *program, const char *path, barn_error *err);

/* The whole life of the process that a pilot starts for a job, as `barn grid wrap DIRECTORY PHASE`. */
BARN_INTERNAL bool barn_grid_wrap(const char *directory, const char *phase, const barn_grid_host *host,
                                  barn_error *err);
/* The work of one job of barn_grid_run or its like, as `barn grid part` in the job's directory. */
BARN_INTERNAL bool barn_grid_part(barn_error *err);

#endif
