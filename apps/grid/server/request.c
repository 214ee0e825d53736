/* request.c - routing, limits, and the turn in which requests are handled and committed together. */
#include "grid/server/request.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>

enum { LONGEST_WAIT = 30, DEFAULT_RATE = 1000, BURST_SECONDS = 5, MAX_PATH = 256, MAX_BRACKETS = 400000 };

static const grid_route *const route_tables[] = {
    grid_attempt_routes,  grid_pilot_routes,  grid_submit_routes,     grid_job_routes,
    grid_file_routes,     grid_access_routes, grid_replica_routes,    grid_monitor_routes,
    grid_director_routes, grid_follow_routes, grid_production_routes,
};

void grid_reply_text(grid_request *request, const char *type, const char *text) {
    if (request->answer_fd >= 0) close(request->answer_fd);
    g_free(request->answer);
    request->answer_fd = -1;
    request->answer = g_strdup(text);
    request->type = type;
    request->status = 200;
}

void grid_reply(grid_request *request, json_object *answer) {
    grid_reply_text(request, "application/json", answer ? json_print(answer) : "{}");
    json_object_put(answer);
}

void grid_reply_file(grid_request *request, const char *path) {
    grid_reply_text(request, "application/octet-stream", NULL);
    request->answer_fd = open(path, O_RDONLY | O_CLOEXEC);
    if (request->answer_fd < 0) grid_refuse(request, errno == ENOENT ? 404 : 503, "the server cannot open the file");
}

bool grid_refuse(grid_request *request, unsigned status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    grid_reply(request, json_with("error", json_object_new_string(valid)));
    request->status = status;
    return false;
}

static bool path_matches(const char *pattern, const char *path, grid_request *request) {
    for (size_t numbers = 0; *pattern; pattern++) {
        if (*pattern == '#') {
            size_t digits = strspn(path, G_CSET_DIGITS);
            if (digits == 0 || digits > 15) return false;
            request->numbers[numbers++] = g_ascii_strtoll(path, NULL, 10);
            path += digits;
        } else if (*pattern == '*') {
            size_t letters = strspn(path, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-");
            if (!g_ascii_isalnum(*path)) return false;
            g_free(request->word);
            request->word = g_strndup(path, letters);
            path += letters;
        } else if (*pattern != *path++) {
            return false;
        }
    }
    return !*path;
}

static bool find_route(grid_request *request, const char *method, const char *path) {
    for (size_t i = 0; i < G_N_ELEMENTS(route_tables) && strlen(path) <= MAX_PATH; i++)
        for (request->route = route_tables[i]; request->route->method; request->route++)
            if (g_str_equal(request->route->method, method) && path_matches(request->route->path, path, request))
                return true;
    return grid_refuse(request, 404, "there is no route %.16s %.80s", method, path);
}

/* Each request moves the caller's clock on by 1/rate, and that clock may be only so far ahead of ours. */
static bool within_rate(grid_server *server, grid_request *request) {
    char *key = request->token ? g_strdup(request->name) : g_strdup_printf("#%" PRId64, request->pilot);
    double *clock = g_hash_table_lookup(server->buckets, key), now = seconds_now();
    if (clock)
        g_free(key);
    else
        g_hash_table_insert(server->buckets, key, clock = g_new0(double, 1));
    int64_t rate = json_integer_or(server->settings, "rate", DEFAULT_RATE);
    if (*clock > now + BURST_SECONDS) return grid_refuse(request, 429, "more than %" PRId64 " requests a second", rate);
    *clock = MAX(*clock, now) + 1 / (double)rate;
    return true;
}

static bool within_size(grid_request *request, uint64_t size) {
    uint64_t most = 0;
    if (request->route->target)
        most = GRID_MAX_ARCHIVE;
    else if (request->route->fields)
        most = GRID_MAX_MESSAGE;
    return size <= most || grid_refuse(request, 413, "the request is larger than %" PRIu64 " MB", most >> 20);
}

static void check_caller(grid_server *server, grid_request *request, const char *token, const char *subject,
                         uint64_t size) {
    if (!grid_authenticate(server, request, token, subject) || !within_rate(server, request)) return;
    if (!(request->role & request->route->roles)) {
        grid_refuse(request, 403, "%s",
                    request->route->roles == ROLE_ADMIN ? "only an admin may do this"
                                                        : "this is not for a credential of your role");
        return;
    }
    if (!within_size(request, size) || !request->route->target) return;
    g_autofree char *path = request->route->target(server, request);
    barn_error err;
    if (path && !(request->file = barn_output_open(path, BARN_OUTPUT_DURABLE, &err)))
        grid_refuse(request, 507, "%s", err.message);
    request->hash = g_checksum_new(G_CHECKSUM_SHA256);
}

grid_request *grid_admit(grid_server *server, const char *method, const char *path, const char *token,
                         const char *subject, uint64_t size) {
    grid_request *request = g_new(grid_request, 1);
    *request = (grid_request){.socket = -1, .answer_fd = -1, .text = g_string_new(NULL)};
    server->requests++;
    if (!find_route(request, method, path) || !request->route->roles) return request;
    barn_error err;
    if (grid_begin(server)) check_caller(server, request, token, subject, size);
    if (!grid_commit(server, &err)) grid_refuse(request, 503, "%s", err.message);
    server->refusals += request->status == 401 || request->status == 403;
    return request;
}

void grid_receive(grid_request *request, const char *bytes, size_t size) {
    request->size += (int64_t)size;
    if (request->status || !within_size(request, (uint64_t)request->size)) return;
    barn_error err;
    if (!request->file)
        g_string_append_len(request->text, bytes, (gssize)size);
    else if (barn_output_write(request->file, bytes, size, &err))
        g_checksum_update(request->hash, (const guchar *)bytes, (gssize)size);
    else
        grid_refuse(request, 507, "%s", err.message);
}

/* An empty object is two bytes of text, but most of a kilobyte once it is parsed. */
static bool within_brackets(grid_request *request) {
    size_t count = 0;
    for (const char *c = request->text->str; (c = strpbrk(c, "[{")); c++) count++;
    return count <= MAX_BRACKETS ||
           grid_refuse(request, 413, "the request has more than %d opening brackets", MAX_BRACKETS);
}

void grid_accept(grid_server *server, grid_request *request) {
    if (request->status || !within_brackets(request)) return;
    barn_error err;
    if (request->route->fields && (!(request->body = barn_grid_parse(request->text->str, request->text->len, &err)) ||
                                   !barn_grid_check(request->body, request->route->fields, &err))) {
        grid_refuse(request, err.code == BARN_ERROR_LIMIT ? 413 : 400, "%s", err.message);
        return;
    }
    double wait = request->body ? json_number(request->body, "wait") : LONGEST_WAIT;
    request->until = server->now + MIN(wait, MIN(LONGEST_WAIT, request->pilot ? server->lease / 4 : LONGEST_WAIT));
    g_queue_push_tail(&server->pending, request);
}

void grid_request_free(grid_server *server, grid_request *request) {
    if (!request->status) g_queue_remove(&server->pending, request);
    if (request->answer_fd >= 0) close(request->answer_fd);
    barn_output_close(request->file);
    g_checksum_free(request->hash);
    g_string_free(request->text, true);
    json_object_put(request->body);
    json_object_put(request->token);
    g_free(request->word);
    g_free(request->answer);
    g_free(request);
}

static bool caller_has_gone(const grid_request *request) {
    return poll(&(struct pollfd){.fd = request->socket, .events = POLLRDHUP}, 1, 0) > 0;
}

/* New requests go first, so that those which wait see at once what the new ones have changed. */
static void handle_pending(grid_server *server, bool waiting, GPtrArray *answered) {
    for (GList *link = server->pending.head, *next; link; link = next) {
        next = link->next;
        grid_request *request = link->data;
        if (waiting != (request->rounds > 0)) continue;
        if (waiting && may_wait(server, request) && !request->route->wakes(server, request)) continue;
        if (waiting && caller_has_gone(request))
            grid_refuse(request, 503, "the connection was closed");
        else
            request->route->handle(server, request);
        request->rounds++;
        if (!request->status) continue;
        g_queue_delete_link(&server->pending, link);
        g_ptr_array_add(answered, request);
    }
}

GPtrArray *grid_turn(grid_server *server) {
    GPtrArray *answered = g_ptr_array_new();
    if (grid_begin(server)) {
        handle_pending(server, false, answered);
        handle_pending(server, true, answered);
    } else {
        while (server->pending.length) g_ptr_array_add(answered, g_queue_pop_head(&server->pending));
    }
    barn_error err;
    if (!grid_commit(server, &err))
        for (size_t i = 0; i < answered->len; i++) grid_refuse(answered->pdata[i], 503, "%s", err.message);
    return answered;
}
