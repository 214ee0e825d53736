/* request.h - a request on its way through the server, and the routes that take it. */
#ifndef BARN_GRID_SERVER_REQUEST_H
#define BARN_GRID_SERVER_REQUEST_H

#include "grid/server/server.h"
#include <barn/output.h>

enum {
    ROLE_USER = 1,
    ROLE_ADMIN = 2,
    ROLE_PILOT = 4,    /* may start a pilot, */
    ROLE_ENROLLED = 8, /* which then calls with a token of its own */
    ROLE_PEOPLE = ROLE_USER | ROLE_ADMIN,
};

typedef struct grid_request grid_request;

typedef struct {
    const char *method;
    const char *path; /* "#" stands for a number, and "*" for a word */
    unsigned roles;   /* 0: anyone */
    /* Answers or refuses; or leaves the request without a status, to wait. */
    void (*handle)(grid_server *server, grid_request *request);
    const grid_field *fields; /* of a POST */
    /* Whether to handle a waiting request again before its time is up. */
    bool (*wakes)(grid_server *server, grid_request *request);
    /* Where the body of a PUT goes; NULL after a refusal. */
    char *(*target)(grid_server *server, grid_request *request);
} grid_route;

/* Each ends with a route that has no method. */
extern const grid_route grid_access_routes[], grid_attempt_routes[], grid_director_routes[], grid_file_routes[],
    grid_follow_routes[], grid_production_routes[], grid_job_routes[], grid_monitor_routes[], grid_pilot_routes[],
    grid_replica_routes[], grid_submit_routes[];

struct grid_request {
    const grid_route *route;
    int64_t numbers[2]; /* from the path */
    char *word;

    unsigned role;
    const char *name;   /* of the caller */
    json_object *token; /* its row, unless the caller is an enrolled pilot */
    int64_t pilot;      /* if it is */
    GString *text;      /* of a POST, */
    json_object *body;  /* and once it is checked */
    barn_output *file;  /* of a PUT */
    GChecksum *hash;
    int64_t size;

    double until;     /* when it stops waiting */
    unsigned rounds;  /* for which it has been handled before */
    uint64_t version; /* the count of arrivals or endings that it has seen */
    size_t progress;
    int socket; /* or -1 */
    void *connection;

    unsigned status;
    const char *type;
    char *answer;
    int answer_fd; /* instead of `answer`; or -1 */
};

/* Finds the route and checks the caller, before any of the body is read. `token` and `subject` (that of a verified
 * certificate) may be NULL. A request that comes back with a status was refused. */
grid_request *grid_admit(grid_server *server, const char *method, const char *path, const char *token,
                         const char *subject, uint64_t size);
void grid_receive(grid_request *request, const char *bytes, size_t size);
/* Checks the whole body. Unless that gives the request a status, it is pending. */
void grid_accept(grid_server *server, grid_request *request);
void grid_request_free(grid_server *server, grid_request *request);
/* Handles what is pending, commits, and returns the requests that now have an answer. */
GPtrArray *grid_turn(grid_server *server);

/* Takes over `answer`; NULL is an empty object. */
void grid_reply(grid_request *request, json_object *answer);
void grid_reply_text(grid_request *request, const char *type, const char *text);
void grid_reply_file(grid_request *request, const char *path);
/* Returns false. */
bool grid_refuse(grid_request *request, unsigned status, const char *format, ...) G_GNUC_PRINTF(3, 4);

static inline bool may_wait(const grid_server *server, const grid_request *request) {
    return server->now < request->until;
}
static inline bool may_see(const grid_request *request, const char *owner) {
    return request->role == ROLE_ADMIN || g_strcmp0(request->name, owner) == 0;
}

/* Sets the request's role and name, or refuses it. */
bool grid_authenticate(grid_server *server, grid_request *request, const char *token, const char *subject);
/* The attempt that the path names, if the calling pilot is running it; else refuses. */
json_object *grid_held_attempt(grid_server *server, grid_request *request);
/* The same, or one that was killed and whose output has yet to come. */
json_object *grid_printing_attempt(grid_server *server, grid_request *request);
/* The job's status, if the caller may see it; else refuses. */
json_object *grid_visible_job(grid_server *server, grid_request *request, int64_t id);
/* Refuses if the user stores more than the quota. */
bool grid_within_quota(grid_server *server, grid_request *request);

#endif
