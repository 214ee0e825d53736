/* monitor.c - the state of the whole system: the monitoring page, its data, and /metrics. */
#include "grid/server/director.h"
#include "grid/server/request.h"
#include "page.inc"

enum { SHOWN = 200, START_TIMES = 1000 };

static json_object *describe_queues(grid_server *server, const grid_request *request) {
    json_object *rows = json_object_new_array();
    const grid_queue *queue;
    GHashTableIter each;
    g_hash_table_iter_init(&each, server->queues);
    while (json_length(rows) < SHOWN && g_hash_table_iter_next(&each, NULL, (void **)&queue)) {
        if (!may_see(request, queue->account->name)) continue;
        json_object *row = NULL;
        json_object_deep_copy(queue->needs, &row, NULL);
        json_put_integer(json_append(rows, row), "jobs", queue->waiting);
    }
    return rows;
}

/* The users whom the caller may see, each with the number of jobs in each state. */
static json_object *describe_users(grid_server *server, const grid_request *request) {
    grid_write_tallies(server);
    g_autoptr(json_object) queued = json_object_new_object();
    const grid_queue *queue;
    GHashTableIter each;
    g_hash_table_iter_init(&each, server->queues);
    while (g_hash_table_iter_next(&each, NULL, (void **)&queue))
        json_put_integer(queued, queue->account->name, json_integer(queued, queue->account->name) + queue->waiting);
    json_object *users = db_rows(&server->db,
                                 "SELECT name, share, stored, open, done, failed, killed FROM users "
                                 "WHERE name = $1 OR $2 = 1 ORDER BY name",
                                 TEXT(request->name), INT(request->role == ROLE_ADMIN));
    for (size_t i = 0; i < json_length(users); i++) {
        json_object *user = json_at(users, i);
        json_put_integer(user, "queued", json_integer(queued, json_text(user, "name")));
        json_put_integer(user, "running", grid_account_of(server, json_text(user, "name"))->running);
        json_put_integer(user, "waiting",
                         json_integer(user, "open") - json_integer(user, "queued") - json_integer(user, "running"));
        json_object_object_del(user, "open");
    }
    return users;
}

static json_object *describe_usage(grid_server *server, const grid_request *request) {
    return db_rows(&server->db, "SELECT * FROM usage WHERE owner = $1 OR $2 = 1 ORDER BY owner, site",
                   TEXT(request->name), INT(request->role == ROLE_ADMIN));
}

/* Those of the settings, and those where pilots were started by hand. */
static json_object *describe_sites(grid_server *server) {
    json_object *sites = grid_director_report(server);
    g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_length(sites); i++)
        g_hash_table_insert(named, (char *)json_text(json_at(sites, i), "site"), json_at(sites, i));
    const grid_pilot *pilot;
    GHashTableIter each;
    g_hash_table_iter_init(&each, server->pilots);
    while (g_hash_table_iter_next(&each, NULL, (void **)&pilot)) {
        const char *name = json_text(pilot->row, "site"), *state = json_text(pilot->row, "state");
        json_object *site = g_hash_table_lookup(named, name);
        if (!site) site = json_append(sites, json_with("site", json_object_new_string(name)));
        g_hash_table_insert(named, (char *)name, site);
        json_put_integer(site, "cores", MAX(json_integer(site, "cores"), json_integer(pilot->settings, "cores")));
        json_put_integer(site, state, json_integer(site, state) + 1);
    }
    return sites;
}

/* Seconds from submission to the start of the first attempt, for the latest jobs. */
static json_object *start_times(grid_server *server) {
    g_autoptr(json_object) rows = db_rows(
        &server->db, "SELECT waited FROM attempts WHERE attempt = 1 ORDER BY job DESC LIMIT $1", INT(START_TIMES));
    json_object *times = json_object_new_array();
    for (size_t i = 0; i < json_length(rows); i++)
        json_append(times, json_object_get(json_get(json_at(rows, i), "waited")));
    return times;
}

static void send_overview(grid_server *server, grid_request *request) {
    json_object *overview = json_with("you", json_object_new_string(request->name));
    json_put_optional(overview, "users", describe_users(server, request));
    json_put_optional(overview, "queues", describe_queues(server, request));
    json_put_optional(overview, "usage", describe_usage(server, request));
    json_put_optional(overview, "sites", describe_sites(server));
    json_put_optional(
        overview, "pilots",
        db_rows(&server->db,
                "SELECT id, state, site, node, serves, batch, jobs, created, started, ended, reason FROM pilots "
                "WHERE serves IS NULL OR serves = $1 OR $2 = 1 ORDER BY id DESC LIMIT $3",
                TEXT(request->name), INT(request->role == ROLE_ADMIN), INT(SHOWN)));
    json_put_optional(overview, "aside",
                      db_rows(&server->db, "SELECT * FROM aside WHERE until > $1", REAL(server->now)));
    json_put_optional(overview, "start_times", start_times(server));
    grid_reply(request, overview);
}

static void declare(GString *out, const char *name, const char *type, const char *help) {
    g_string_append_printf(out, "# HELP barn_grid_%s %s\n# TYPE barn_grid_%s %s\n", name, help, name, type);
}

/* Users and sites are words, which need no escaping in a label. */
static void write_states(GString *out, const char *name, const json_object *rows, const char *label, const char *key,
                         const char *const *states) {
    for (size_t i = 0; i < json_length(rows); i++)
        for (const char *const *state = states; *state; state++)
            g_string_append_printf(out, "barn_grid_%s{%s=\"%s\",state=\"%s\"} %" PRId64 "\n", name, label,
                                   json_text(json_at(rows, i), key), *state, json_integer(json_at(rows, i), *state));
}

static void write_usage(GString *out, const json_object *usage, const char *name, const char *key, const char *help) {
    declare(out, name, "counter", help);
    for (size_t i = 0; i < json_length(usage); i++) {
        const json_object *row = json_at(usage, i);
        g_string_append_printf(out, "barn_grid_%s{user=\"%s\",site=\"%s\"} %s\n", name, json_text(row, "owner"),
                               json_text(row, "site"), json_text(row, key));
    }
}

static void write_counter(GString *out, const char *name, uint64_t value, const char *help) {
    declare(out, name, "counter", help);
    g_string_append_printf(out, "barn_grid_%s %" PRIu64 "\n", name, value);
}

static void send_metrics(grid_server *server, grid_request *request) {
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(json_object) users = describe_users(server, request), sites = describe_sites(server);
    g_autoptr(json_object) usage = describe_usage(server, request);
    declare(out, "jobs", "gauge", "Jobs that have not ended.");
    write_states(out, "jobs", users, "user", "name", (const char *[]){"waiting", "queued", "running", NULL});
    declare(out, "jobs_ended_total", "counter", "Jobs that have ended.");
    write_states(out, "jobs_ended_total", users, "user", "name", (const char *[]){"done", "failed", "killed", NULL});
    declare(out, "pilots", "gauge", "Pilots that have not ended.");
    write_states(out, "pilots", sites, "site", "site", (const char *[]){"submitted", "running", NULL});
    write_usage(out, usage, "cpu_seconds_total", "cpu", "Processor time of attempts that have ended.");
    write_usage(out, usage, "wall_seconds_total", "wall", "Their duration.");
    write_usage(out, usage, "memory_megabyte_seconds_total", "memory_seconds",
                "Their peak memory times their duration.");
    write_counter(out, "matches_total", server->matches, "Attempts handed to pilots.");
    write_counter(out, "requests_total", server->requests, "Requests received.");
    write_counter(out, "refusals_total", server->refusals, "Requests refused for their credential.");
    grid_reply_text(request, "text/plain; version=0.0.4", out->str);
}

/* The page's own files hold no data: it logs in, and asks the routes above. */
static void send_page(grid_server *server, grid_request *request) {
    (void)server;
    const char *path = request->route->path;
    if (g_str_has_suffix(path, ".js"))
        grid_reply_text(request, "text/javascript; charset=utf-8", (const char *)page_js);
    else if (g_str_has_suffix(path, ".css"))
        grid_reply_text(request, "text/css; charset=utf-8", (const char *)page_css);
    else
        grid_reply_text(request, "text/html; charset=utf-8", (const char *)page_html);
}

const grid_route grid_monitor_routes[] = {
    {"GET", "/api/overview", ROLE_PEOPLE, .handle = send_overview},
    {"GET", "/metrics", ROLE_PEOPLE, .handle = send_metrics},
    {"GET", "/", .handle = send_page},
    {"GET", "/page.js", .handle = send_page},
    {"GET", "/page.css", .handle = send_page},
    {0},
};
