/* server.c - opens the server's directory, and runs its turns. */
#include "grid/pilot/confine.h"
#include "grid/server/director.h"
#include "grid/server/http.h"
#include "grid/server/request.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

enum {
    DEFAULT_LEASE = 120,
    DEFAULT_GRACE = 30,
    LOCK_SECONDS = 3,
    TIDY_SECONDS = 3600,
    COMPLAINT_SECONDS = 10,
    FAREWELL_SECONDS = 5
};
static const double SWEEP_SECONDS = 0.1;

char *grid_path(const grid_server *server, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *name = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_build_filename(server->directory, name, NULL);
}

bool grid_begin(grid_server *server) {
    server->now = (double)g_get_real_time() * 1e-6;
    if (server->stale) {
        grid_load_queues(server);
        grid_load_pilots(server);
        g_hash_table_remove_all(server->specs);
        server->stale = false;
    }
    return !server->db.failed;
}

bool grid_commit(grid_server *server, barn_error *err) {
    barn_error failure;
    grid_write_tallies(server);
    bool committed = db_commit(&server->db, &failure);
    for (size_t i = 0; committed && i < server->doomed->len; i++) unlink(server->doomed->pdata[i]);
    g_ptr_array_set_size(server->doomed, 0);
    if (committed) return true;
    server->stale = true;
    if (server->now > server->complained + COMPLAINT_SECONDS) {
        barn_grid_log(server->host, "%s", failure.message);
        server->complained = server->now;
    }
    if (err) *err = failure;
    return false;
}

static void close_server(grid_server *server) {
    if (!server) return;
    grid_director_free(server->director);
    db_close(&server->db);
    if (server->lock >= 0) close(server->lock);
    g_hash_table_unref(server->specs);
    json_object_put(server->tallies);
    g_hash_table_unref(server->proofs);
    g_hash_table_unref(server->pilots);
    g_hash_table_unref(server->queues);
    g_hash_table_unref(server->accounts);
    g_hash_table_unref(server->buckets);
    g_ptr_array_unref(server->doomed);
    json_object_put(server->settings);
    g_free(server->directory);
    g_free(server->admin);
    g_free(server->url);
    g_free(server->ca);
    g_free(server);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(grid_server, close_server)

static bool claim_directory(grid_server *server, barn_error *err) {
    static const char *const parts[] = {"files", "logs", "outputs", "scripts", "tls"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_autofree char *path = grid_path(server, "%s", parts[i]);
        if (!barn_grid_make_directory(path, err)) return false;
    }
    server->lock = open(server->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (server->lock < 0) return barn_fail_errno(err, "cannot open '%s'", server->directory);
    /* A server that was just killed holds the lock until its last write is over. */
    for (double until = seconds_now() + LOCK_SECONDS; flock(server->lock, LOCK_EX | LOCK_NB) != 0; g_usleep(10000)) {
        if (errno != EWOULDBLOCK) return barn_fail_errno(err, "cannot lock '%s'", server->directory);
        if (seconds_now() > until)
            return barn_fail(err, BARN_ERROR_FAILED, "another server is running in '%s'", server->directory);
    }
    return true;
}

/* A job on an unconfined local pilot could read the server's directory, and so be an admin. */
static void reserve_unconfined_sites(grid_server *server) {
    const json_object *sites = json_get(server->settings, "sites");
    for (size_t i = 0; i < json_length(sites); i++) {
        json_object *site = json_at(sites, i), *pilot = json_get(site, "pilot");
        if (!json_text_is(site, "batch", "local") || json_get(pilot, "contain") || barn_grid_can_confine()) continue;
        json_put_raw_text(pilot, "user", server->admin);
        barn_grid_log(server->host,
                      "site %s serves only %s: this machine gives no user namespaces, and 'contain' is not set",
                      json_text(site, "name"), server->admin);
    }
}

static bool open_database(grid_server *server, barn_error *err) {
    if (json_get(server->settings, "database"))
        return db_open(&server->db, json_text(server->settings, "database"), err);
    /* SQLite would make the file readable by all. */
    g_autofree char *path = grid_path(server, "grid.db");
    return (g_file_test(path, G_FILE_TEST_EXISTS) || barn_grid_save(path, "", false, err)) &&
           db_open(&server->db, path, err);
}

static void free_row(void *row) { json_object_put(row); }

static grid_server *open_server(const barn_grid_server_options *options, const barn_grid_host *host, barn_error *err) {
    g_autoptr(grid_server) server = g_new(grid_server, 1);
    *server = (grid_server){.host = host,
                            .directory = g_canonicalize_filename(options->directory, NULL),
                            .admin = barn_grid_word(g_get_user_name()),
                            .lock = -1,
                            .stale = true,
                            .accounts = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, grid_free_account),
                            .queues = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, grid_free_queue),
                            .pilots = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, grid_free_pilot),
                            .proofs = g_hash_table_new(g_str_hash, g_str_equal),
                            .specs = g_hash_table_new_full(NULL, NULL, NULL, free_row),
                            .tallies = json_object_new_object(),
                            .buckets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                            .doomed = g_ptr_array_new_with_free_func(g_free)};
    server->settings = grid_read_settings(server->directory, options, err);
    if (!server->settings || !claim_directory(server, err) || !open_database(server, err)) return NULL;
    server->lease = json_number_or(server->settings, "lease", DEFAULT_LEASE);
    server->grace = json_number_or(server->settings, "grace", DEFAULT_GRACE);
    reserve_unconfined_sites(server);
    server->director = grid_director_new(server);
    return g_steal_pointer(&server);
}

static gboolean bucket_is_full(void *name, void *clock, void *now) {
    (void)name;
    return *(double *)clock < *(double *)now;
}

static void sweep(grid_server *server) {
    if (grid_begin(server)) {
        grid_sweep_pilots(server);
        grid_review_avoidance(server);
        if (server->now > server->tidied + TIDY_SECONDS) {
            server->tidied = server->now;
            grid_tidy(server);
        }
    }
    server->swept = server->now;
    g_hash_table_foreach_remove(server->buckets, bucket_is_full, &(double){seconds_now()});
    grid_commit(server, NULL);
    grid_direct(server);
}

static bool serve(grid_server *server, barn_error *err) {
    grid_http *http = grid_http_open(server, err);
    bool started = http && grid_write_client_config(server, err);
    if (started)
        barn_grid_log(server->host, "serving at %s; for clients: export BARN_GRID=%s/client.conf", server->url,
                      server->directory);
    double next_sweep = 0, farewell = G_MAXDOUBLE;
    while (started && seconds_now() < farewell) {
        if (stop_asked(server->host->stop)) {
            farewell = MIN(farewell, seconds_now() + FAREWELL_SECONDS);
            if (grid_director_wind_down(server)) break;
        }
        if (seconds_now() >= next_sweep) {
            sweep(server);
            next_sweep = seconds_now() + SWEEP_SECONDS;
        }
        grid_http_turn(http, next_sweep - seconds_now());
    }
    grid_http_close(http);
    return started;
}

static unsigned ask(grid_server *server, const char *token, const char *method, const char *path, const char *body,
                    size_t size, char **answer) {
    grid_request *request = grid_admit(server, method, path, token, NULL, size);
    grid_receive(request, body, size);
    grid_accept(server, request);
    g_ptr_array_unref(grid_turn(server));
    unsigned status = request->status;
    *answer = g_steal_pointer(&request->answer);
    grid_request_free(server, request);
    return status;
}

static char *issue_admin_token(grid_server *server) {
    g_autoptr(json_object) grant = json_tokener_parse("{\"name\": \"admin\", \"role\": \"admin\"}");
    grid_begin(server);
    g_autoptr(json_object) issued = grid_issue(server, grant);
    return grid_commit(server, NULL) ? g_strdup(json_text(issued, "token")) : NULL;
}

BARN_API const grid_server_module barn_grid_server_module = {open_server, serve, issue_admin_token, ask, close_server};
