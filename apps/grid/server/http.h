/* http.h - the server's side of HTTPS. */
#ifndef BARN_GRID_SERVER_HTTP_H
#define BARN_GRID_SERVER_HTTP_H

#include "grid/server/server.h"

typedef struct grid_http grid_http;

/* Listens, and sets the server's `url` and `ca`. */
grid_http *grid_http_open(grid_server *server, barn_error *err);
/* Waits at most so long for requests, then runs a turn and sends its answers. */
void grid_http_turn(grid_http *http, double seconds);
void grid_http_close(grid_http *http);

/* PEM texts. */
typedef struct {
    char *certificate, *key;
    char *ca;        /* what clients are to trust; NULL for the system's authorities */
    char *client_ca; /* what the server trusts, or NULL */
} grid_identity;

/* Reads the files that the settings name, or else makes a certificate for `host` from an authority in DIR/tls. */
bool grid_identity_load(grid_server *server, const char *host, grid_identity *identity, barn_error *err);
void grid_identity_clear(grid_identity *identity);
/* The subject of the client's certificate, if it sent one that is trusted and current. */
char *grid_verified_subject(void *tls_session);

#endif
