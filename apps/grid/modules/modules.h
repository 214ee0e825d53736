/* modules.h - what the grid's modules offer. Each wraps libraries that other commands should not have to load. */
#ifndef BARN_GRID_MODULES_H
#define BARN_GRID_MODULES_H

#include "grid/message.h"
#include <barn/grid.h>
#include <internal/grid.h>

static inline bool stop_asked(barn_stop stop) { return stop.asked && stop.asked(stop.context); }

/* grid_https: one request and its answer, over a connection that is kept. */
typedef struct {
    const char *url;
    const char *token, *ca, *certificate, *key; /* each may be NULL; `ca` is PEM text, and the last two are paths */
    const char *json;                           /* to POST, or NULL */
    int upload;                                 /* a file to PUT, or -1 */
    int download;                               /* a file for the body of a successful answer, or -1 */
    double silence;                             /* seconds without a byte after which the connection counts as cut */
    barn_stop stop;

    long status;   /* of the answer; 0 if none came whole */
    GString *body; /* added to */
} grid_exchange;

typedef struct {
    void *(*open)(void);
    void (*close)(void *connection);
    /* Fails with BARN_ERROR_IO if trying again may help. */
    bool (*exchange)(void *connection, grid_exchange *exchange, barn_error *err);
} grid_https;

/* grid_archive: compressed tar files. Equal files give equal bytes. */
typedef struct {
    const char *path; /* on disk: a file, a link to one, or a directory with all that it holds */
    const char *name; /* in the archive */
} grid_entry;

typedef struct {
    /* With `gzip`, any tar can unpack the result; the default is zstd. */
    bool (*pack)(int fd, const grid_entry *entries, size_t count, bool gzip, barn_error *err);
    /* Writes nothing outside `directory`. For a moment it changes the umask, so only one thread may be in it. */
    bool (*unpack)(int fd, const char *directory, barn_error *err);
    bool (*extract)(int fd, const char *name, int out, barn_error *err);
    /* The names of its entries, for g_strfreev. */
    char **(*list)(int fd, barn_error *err);
} grid_archiver;

static inline const grid_archiver *grid_archiver_load(barn_error *err) {
    return barn_module_symbol("grid_archive", "barn_grid_archiver", "libarchive-dev", err);
}

/* grid_server. Besides serving, it can be asked without a network, by the fuzzer. */
typedef struct grid_server grid_server;

typedef struct {
    grid_server *(*open)(const barn_grid_server_options *options, const barn_grid_host *host, barn_error *err);
    bool (*serve)(grid_server *server, barn_error *err);
    char *(*issue_admin_token)(grid_server *server);
    /* Returns the HTTP status, or 0 if the request would wait. */
    unsigned (*ask)(grid_server *server, const char *token, const char *method, const char *path, const char *body,
                    size_t size, char **answer);
    void (*close)(grid_server *server);
} grid_server_module;

static inline const grid_server_module *grid_server_load(barn_error *err) {
    return barn_module_symbol("grid_server", "barn_grid_server_module",
                              "libmicrohttpd-dev, libgnutls28-dev and libsqlite3-dev", err);
}

#endif
