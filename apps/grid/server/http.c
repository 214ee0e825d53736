/* http.c - connections, through libmicrohttpd. One whose request is whole stays suspended until a turn answers it. */
#include "grid/server/http.h"
#include "grid/server/request.h"
#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/resource.h>

enum { MAX_CONNECTIONS = 100000, SPARE_DESCRIPTORS = 64, IDLE_SECONDS = 60, CONNECTION_MEMORY = 64 << 10 };

/* TLS 1.2 or later, with the cheapest sound handshake first: a batch system may start a thousand pilots at once. */
static const char PRIORITIES[] =
    "NORMAL:%SERVER_PRECEDENCE:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2:-RSA:-CIPHER-ALL:"
    "+AES-128-GCM:+AES-256-GCM:+CHACHA20-POLY1305:-GROUP-ALL:+GROUP-X25519:+GROUP-SECP256R1";

struct grid_http {
    grid_server *server;
    grid_identity identity;
    struct MHD_Daemon *daemon;
};

static const char *header(struct MHD_Connection *connection, const char *name) {
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static grid_request *admit(grid_http *http, struct MHD_Connection *connection, const char *method, const char *path) {
    const char *authorization = header(connection, "Authorization"), *length = header(connection, "Content-Length");
    const char *token = authorization && !g_ascii_strncasecmp(authorization, "Bearer ", 7) ? authorization + 7 : NULL;
    g_autofree char *subject = NULL;
    if (!token && http->identity.client_ca)
        subject =
            grid_verified_subject(MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session);
    grid_request *request =
        grid_admit(http->server, method, path, token, subject, length ? g_ascii_strtoull(length, NULL, 10) : 0);
    request->connection = connection;
    request->socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    /* A browser sends its certificate with any site's form, but no other site can make it send this type. */
    const char *type = header(connection, "Content-Type");
    if (!request->status && subject && request->route->fields && !(type && g_str_has_prefix(type, "application/json")))
        grid_refuse(request, 415, "the Content-Type must be application/json");
    const char *from = header(connection, "Sec-Fetch-Site");
    if (!request->status && request->route->roles && from && g_str_has_suffix(from, "-site"))
        grid_refuse(request, 403, "a page of another site may not ask this");
    return request;
}

static enum MHD_Result respond(grid_request *request) {
    struct MHD_Response *response =
        request->answer_fd >= 0
            ? MHD_create_response_from_fd64((uint64_t)lseek(request->answer_fd, 0, SEEK_END), request->answer_fd)
            : MHD_create_response_from_buffer(strlen(request->answer), request->answer, MHD_RESPMEM_PERSISTENT);
    if (!response) return MHD_NO;
    request->answer_fd = -1;
    MHD_add_response_header(response, "Content-Type", request->type);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Cache-Control", "no-store");
    if (g_str_has_prefix(request->type, "text/html"))
        MHD_add_response_header(response, "Content-Security-Policy",
                                "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
                                "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'");
    if (request->status == 401) MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    enum MHD_Result queued = MHD_queue_response(request->connection, request->status, response);
    MHD_destroy_response(response);
    return queued;
}

/* Called for the headers, for each piece of the body, at its end, and once more after the connection is resumed. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *bytes, size_t *size,
                                  void **state) {
    (void)version;
    grid_http *http = context;
    grid_request *request = *state;
    if (!request) {
        request = *state = admit(http, connection, method, path);
        /* An answer that comes before the body closes the connection, and a client that is still sending may miss it.
         * So a short body is read first. */
        const char *length = header(connection, "Content-Length");
        bool is_short = length && g_ascii_strtoull(length, NULL, 10) <= GRID_MAX_MESSAGE;
        return request->status && (!is_short || header(connection, "Expect")) ? respond(request) : MHD_YES;
    }
    if (*size) {
        grid_receive(request, bytes, *size);
        *size = 0;
        return request->size <= 2 * (int64_t)GRID_MAX_ARCHIVE ? MHD_YES : MHD_NO;
    }
    grid_accept(http->server, request);
    if (request->status) return respond(request);
    MHD_suspend_connection(connection);
    return MHD_YES;
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode code) {
    (void)connection, (void)code;
    if (*state) grid_request_free(((grid_http *)context)->server, g_steal_pointer(state));
}

void grid_http_turn(grid_http *http, double seconds) {
    MHD_run_wait(http->daemon, (int32_t)(MAX(seconds, 0) * 1000) + 1);
    g_autoptr(GPtrArray) answered = grid_turn(http->server);
    for (size_t i = 0; i < answered->len; i++) MHD_resume_connection(((grid_request *)answered->pdata[i])->connection);
}

/* A server that was just killed may give up its port a moment after its lock. */
static bool bind_patiently(int fd, const struct addrinfo *address) {
    for (double until = seconds_now() + 1; bind(fd, address->ai_addr, address->ai_addrlen) != 0; g_usleep(10000))
        if (errno != EADDRINUSE || seconds_now() > until) return false;
    return true;
}

static int listen_on(const char *address, int64_t port, barn_error *err) {
    g_autofree char *service = g_strdup_printf("%" PRId64, port);
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_PASSIVE | AI_NUMERICSERV};
    int problem = getaddrinfo(address, service, &hints, &found);
    if (problem) {
        barn_fail(err, BARN_ERROR_USAGE, "cannot listen on '%s': %s", address, gai_strerror(problem));
        return -1;
    }
    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), on = 1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (!bind_patiently(fd, found) || listen(fd, SOMAXCONN) != 0) {
        barn_fail_errno(err, "cannot listen on port %s of %s", service, address);
        close(fd);
        fd = -1;
    }
    freeaddrinfo(found);
    return fd;
}

/* Clients and pilots of the last start look for the server where it was. */
static int64_t last_port(const grid_server *server) {
    g_autofree char *path = grid_path(server, "client.conf");
    g_autoptr(json_object) config = barn_grid_read_json(path, NULL);
    int port = 0;
    g_uri_split_network(json_text_or(config, "url", ""), G_URI_FLAGS_NONE, NULL, NULL, &port, NULL);
    return MAX(port, 0);
}

static char *url_of(const grid_server *server, const char *address, int listener) {
    if (json_get(server->settings, "url")) return g_strdup(json_text(server->settings, "url"));
    struct sockaddr_in6 bound = {0}; /* the port is at the same place for IPv4 */
    getsockname(listener, (struct sockaddr *)&bound, &(socklen_t){sizeof bound});
    bool everywhere = g_str_equal(address, "0.0.0.0") || g_str_equal(address, "::");
    return g_uri_join(G_URI_FLAGS_NONE, "https", NULL, everywhere ? g_get_host_name() : address, ntohs(bound.sin6_port),
                      "", NULL, NULL);
}

static unsigned connection_limit(void) {
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = MIN(files.rlim_max, 2 * MAX_CONNECTIONS + SPARE_DESCRIPTORS);
    setrlimit(RLIMIT_NOFILE, &files);
    return (unsigned)(MAX(files.rlim_cur, 2 * SPARE_DESCRIPTORS) - SPARE_DESCRIPTORS) / 2; /* each may hold a file */
}

static bool start_daemon(grid_http *http, int listener, barn_error *err) {
    char *trust = http->identity.client_ca;
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener, NULL},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed, http},
        {MHD_OPTION_CONNECTION_LIMIT, connection_limit(), NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY, NULL},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, (char *)PRIORITIES},
        {MHD_OPTION_HTTPS_MEM_CERT, 0, http->identity.certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, http->identity.key},
        {trust ? MHD_OPTION_HTTPS_MEM_TRUST : MHD_OPTION_END, 0, trust},
        {MHD_OPTION_END, 0, NULL},
    };
    http->daemon = MHD_start_daemon(MHD_USE_TLS | MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request,
                                    http, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    return http->daemon ||
           barn_fail(err, BARN_ERROR_FAILED, "cannot start TLS; the certificates and the key must be PEM, and match");
}

grid_http *grid_http_open(grid_server *server, barn_error *err) {
    const char *address = json_text_or(server->settings, "listen", "127.0.0.1");
    int64_t port = json_integer(server->settings, "port");
    int listener = listen_on(address, port ? port : last_port(server), err);
    if (listener < 0 && !port) listener = listen_on(address, 0, err);
    if (listener < 0) return NULL;
    server->url = url_of(server, address, listener);
    g_autofree char *host = NULL;
    g_uri_split_network(server->url, G_URI_FLAGS_NONE, NULL, &host, NULL, NULL);

    grid_http *http = g_new0(grid_http, 1);
    http->server = server;
    if ((host || barn_fail(err, BARN_ERROR_USAGE, "'%s' is no URL", server->url)) &&
        grid_identity_load(server, host, &http->identity, err) && start_daemon(http, listener, err)) {
        server->ca = g_strdup(http->identity.ca);
        return http;
    }
    close(listener);
    grid_http_close(http);
    return NULL;
}

void grid_http_close(grid_http *http) {
    if (!http) return;
    /* The library aborts if it is stopped with a connection suspended. */
    for (grid_request *request; (request = g_queue_pop_head(&http->server->pending));) {
        grid_refuse(request, 503, "the server is stopping");
        MHD_resume_connection(request->connection);
    }
    if (http->daemon) MHD_stop_daemon(http->daemon);
    grid_identity_clear(&http->identity);
    g_free(http);
}
