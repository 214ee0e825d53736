/* pilots.c - how pilots enrol, leave and get lost, and the nodes that are set aside. */
#include "grid/server/director.h"
#include "grid/server/request.h"
#include <math.h>

enum { MAX_PILOTS = 100000, DEFAULT_ASIDE = 24 * 3600, TICKET_SECONDS = 24 * 3600, UNUSED_TICKET = -1 };

void grid_free_pilot(void *data) {
    grid_pilot *pilot = data;
    json_object_put(pilot->row);
    json_object_put(pilot->settings);
    json_object_put(pilot->questions);
    json_object_put(pilot->running);
    g_free(pilot);
}

static void forget_pilot(grid_server *server, int64_t id) {
    const grid_pilot *pilot = g_hash_table_lookup(server->pilots, &id);
    if (pilot && pilot->started) g_hash_table_remove(server->proofs, json_text(pilot->row, "proof"));
    g_hash_table_remove(server->pilots, &id);
}

/* Its lease starts now: while the server was away, no pilot could call. */
static grid_pilot *add_pilot(grid_server *server, json_object *row) {
    grid_pilot *pilot = g_new(grid_pilot, 1);
    *pilot = (grid_pilot){.id = json_integer(row, "id"),
                          .row = json_object_get(row),
                          .settings = db_parse(row, "settings"),
                          .started = json_get(row, "proof") != NULL,
                          .jobs = json_integer(row, "jobs"),
                          .seen = server->now,
                          .busy = server->now,
                          .poked = true};
    g_hash_table_insert(server->pilots, &pilot->id, pilot);
    if (pilot->started) g_hash_table_insert(server->proofs, (char *)json_text(row, "proof"), pilot);
    return pilot;
}

grid_pilot *grid_load_pilot(grid_server *server, int64_t id) {
    forget_pilot(server, id);
    g_autoptr(json_object) row = db_row(&server->db, "SELECT * FROM pilots WHERE id = $1", INT(id));
    return row ? add_pilot(server, row) : NULL;
}

void grid_load_pilots(grid_server *server) {
    g_hash_table_remove_all(server->proofs);
    g_hash_table_remove_all(server->pilots);
    g_autoptr(json_object) rows = db_rows(&server->db, "SELECT * FROM pilots WHERE ended IS NULL");
    for (size_t i = 0; i < json_length(rows); i++) add_pilot(server, json_at(rows, i));
    g_autoptr(json_object) aside = db_row(&server->db, "SELECT MAX(until) AS until FROM aside");
    server->aside_until = json_number(aside, "until");
}

grid_offer grid_offer_of(const json_object *settings) {
    return (grid_offer){.site = json_text(settings, "site"),
                        .node = json_text(settings, "node"),
                        .serves = json_text(settings, "user"),
                        .cores = json_integer_or(settings, "cores", 1),
                        .min_cores = json_integer(settings, "min_cores"),
                        .memory = json_number_or(settings, "memory", INFINITY),
                        .time = json_number(settings, "time") > 0 ? json_number(settings, "time") : INFINITY,
                        .tags = json_get(settings, "tags"),
                        .only_tags = json_get(settings, "only_tags")};
}

grid_offer grid_pilot_offer(const grid_server *server, const grid_pilot *pilot) {
    grid_offer offer = grid_offer_of(pilot->settings);
    offer.time -= server->now - json_number(pilot->row, "started");
    return offer;
}

void grid_end_pilot(grid_server *server, grid_pilot *pilot, const char *state, const char *reason) {
    int64_t id = pilot->id;
    g_autofree char *loss = g_strdup_printf("pilot %" PRId64 " went away: %s", id, reason);
    db_write(&server->db, "UPDATE pilots SET state = $2, ended = $3, reason = $4, proof = NULL WHERE id = $1", INT(id),
             TEXT(state), REAL(server->now), TEXT(reason));
    db_write(&server->db, "DELETE FROM tokens WHERE pilot = $1", INT(id));
    grid_director_note_end(server, pilot, state, reason);
    forget_pilot(server, id);
    g_autoptr(json_object) attempts =
        db_rows(&server->db, "SELECT * FROM attempts WHERE pilot = $1 AND ended IS NULL", INT(id));
    for (size_t i = 0; i < json_length(attempts); i++) grid_end_attempt(server, json_at(attempts, i), "lost", loss);
}

void grid_sweep_pilots(grid_server *server) {
    bool server_stalled = server->now - server->swept > server->lease / 2;
    g_autoptr(GList) running = g_hash_table_get_values(server->proofs);
    for (GList *link = running; link; link = link->next) {
        grid_pilot *pilot = link->data;
        if (server_stalled) pilot->seen = server->now;
        if (server->now - pilot->seen > server->lease)
            grid_end_pilot(server, pilot, "lost", "it stopped calling");
        else if (server->now > json_number_or(pilot->row, "expires", INFINITY))
            grid_end_pilot(server, pilot, "ended", "its credential expired");
    }
}

void grid_set_aside(grid_server *server, const char *site, const char *node, double seconds, const char *reason) {
    db_write(&server->db, "DELETE FROM blame WHERE site = $1 AND node = $2", TEXT(site), TEXT(node));
    db_write(&server->db,
             "INSERT INTO aside VALUES ($1, $2, $3, $4) ON CONFLICT (site, node) DO UPDATE SET until = $3, reason = $4",
             TEXT(site), TEXT(node), REAL(server->now + seconds), TEXT(reason));
    server->aside_until = MAX(server->aside_until, server->now + seconds);
    if (seconds > 0) barn_grid_log(server->host, "node %s at %s is set aside: %s", node, site, reason);
    grid_pilot *pilot;
    GHashTableIter each;
    g_hash_table_iter_init(&each, server->proofs);
    while (g_hash_table_iter_next(&each, NULL, (void **)&pilot)) pilot->poked |= json_text_is(pilot->row, "node", node);
}

/* Holds the settings to what the credential allows: a user's pilot serves that user, and a token may fix more. */
static bool confine_settings(grid_request *request, json_object *settings) {
    const char *serves = request->role == ROLE_USER ? request->name : json_text(request->token, "serves");
    const char *site = json_text(request->token, "site");
    if (serves && !g_str_equal(json_text_or(settings, "user", serves), serves))
        return grid_refuse(request, 403, "with this credential a pilot serves only %s", serves);
    if (site && !g_str_equal(json_text_or(settings, "site", site), site))
        return grid_refuse(request, 403, "with this credential a pilot runs only at the site %s", site);
    json_put_raw_text(settings, "user", serves);
    json_put_raw_text(settings, "site", site ? site : json_text_or(settings, "site", "local"));
    return true;
}

/* A token that starts one pilot, and can do no more than the caller's pilots could. */
static void issue_ticket(grid_server *server, grid_request *request) {
    if (json_integer(request->token, "pilot")) {
        grid_refuse(request, 403, "this token starts one pilot, and makes no others");
        return;
    }
    if (!confine_settings(request, request->body)) return;
    g_autoptr(json_object) grant = json_with("name", json_object_new_string(request->name));
    json_put_raw_text(grant, "role", "pilot");
    json_put_same(grant, "site", request->body);
    json_put_raw_text(grant, "serves", json_text(request->body, "user"));
    json_put_integer(grant, "pilot", UNUSED_TICKET);
    json_put_integer(grant, "parent", json_integer(request->token, "id"));
    json_put_real(grant, "lifetime", MIN(TICKET_SECONDS, json_number(request->token, "expires") - server->now));
    g_autoptr(json_object) ticket = grid_issue(server, grant);
    grid_reply(request, grid_client_config(server, json_text(ticket, "token")));
}

/* The row of the credential that answers for a pilot: the caller's, or that which made the caller's ticket. */
static json_object *sponsor_of(grid_server *server, const grid_request *request) {
    int64_t parent = json_integer(request->token, "parent");
    return parent ? db_row(&server->db, "SELECT * FROM tokens WHERE id = $1", INT(parent))
                  : json_object_get(request->token);
}

/* The row that the director made for this pilot, or a new one. 0 after a refusal. */
static int64_t row_for(grid_server *server, grid_request *request) {
    int64_t id = json_integer(request->token, "pilot");
    if (id > 0) {
        const grid_pilot *sent = g_hash_table_lookup(server->pilots, &id);
        return sent && !sent->started ? id : grid_refuse(request, 401, "this token has been used");
    }
    if (g_hash_table_size(server->pilots) >= MAX_PILOTS)
        return grid_refuse(request, 413, "there are %d pilots already", MAX_PILOTS);
    bool ticket = id == UNUSED_TICKET;
    id = db_take_ids(&server->db, "pilot", 1);
    if (ticket && !db_change(&server->db, "UPDATE tokens SET pilot = $2 WHERE id = $1 AND pilot < 0",
                             INT(json_integer(request->token, "id")), INT(id)))
        return grid_refuse(request, 401, "this token has been used");
    g_autoptr(json_object) sponsor = sponsor_of(server, request);
    db_write(&server->db, "INSERT INTO pilots (id, directed, token, created, expires) VALUES ($1, 0, $2, $3, $4)",
             INT(id), INT(json_integer(sponsor, "id")), REAL(server->now), REAL(json_number(sponsor, "expires")));
    return id;
}

/* What jobs must not see, should they run where the server does or share its file systems. */
static json_object *server_paths(const grid_server *server) {
    json_object *paths = json_object_new_array();
    json_append_raw_text(paths, server->directory);
    const char *key = json_text(server->settings, "key");
    g_autofree char *path = key ? g_canonicalize_filename(key, server->directory) : NULL;
    if (path) json_append_raw_text(paths, path);
    return paths;
}

static void welcome(grid_server *server, grid_request *request, const grid_pilot *pilot) {
    json_object *answer = json_with("id", json_object_new_int64(pilot->id));
    json_put_same(answer, "site", pilot->settings);
    json_put_same(answer, "user", pilot->settings);
    g_autoptr(json_object) sponsor = sponsor_of(server, request);
    if (json_integer(pilot->row, "directed"))
        json_put_raw_text(answer, "host", server->admin);
    else if (!json_text_is(sponsor, "role", "pilot"))
        json_put_raw_text(answer, "host", request->name);
    json_put_optional(answer, "server_paths", server_paths(server));
    json_put_real(answer, "lease", server->lease);
    grid_reply(request, answer);
}

/* The pilot makes up its own token and sends the hash, so a repeated request finds the same pilot. */
static void enrol(grid_server *server, grid_request *request) {
    const char *proof = json_text(request->body, "proof");
    grid_pilot *pilot = g_hash_table_lookup(server->proofs, proof);
    if (pilot) {
        if (json_integer(pilot->row, "token") == json_integer(request->token, "id") ||
            pilot->id == json_integer(request->token, "pilot"))
            welcome(server, request, pilot);
        else
            grid_refuse(request, 409, "another pilot has this proof");
        return;
    }
    json_object *settings = json_get(request->body, "settings");
    if (!json_get(settings, "node")) {
        grid_refuse(request, 400, "settings: 'node' is missing");
        return;
    }
    bool confined = json_flag(request->body, "confined");
    json_put_flag(settings, "confined", confined);
    /* Any job there could read the admin's client.conf. */
    if (!confined && request->role == ROLE_ADMIN && !json_get(settings, "user"))
        json_put_raw_text(settings, "user", request->name);
    int64_t id = confine_settings(request, settings) ? row_for(server, request) : 0;
    if (!id) return;
    const char *site = json_text(settings, "site"), *node = json_text(settings, "node"), *text = json_print(settings);
    db_write(&server->db,
             "UPDATE pilots SET state = 'running', site = $2, node = $3, serves = $4, proof = $5, settings = $6, "
             "started = $7 WHERE id = $1",
             INT(id), TEXT(site), TEXT(node), TEXT(json_text(settings, "user")), TEXT(proof), TEXT(text),
             REAL(server->now));
    pilot = grid_load_pilot(server, id);
    if (pilot)
        welcome(server, request, pilot);
    else
        grid_refuse(request, 503, "the database failed");
}

static void leave(grid_server *server, grid_request *request) {
    grid_pilot *pilot = g_hash_table_lookup(server->pilots, &request->pilot);
    if (pilot)
        grid_end_pilot(server, pilot, json_flag(request->body, "failed") ? "failed" : "ended",
                       json_text(request->body, "reason"));
    grid_reply(request, NULL);
}

static void set_node_aside(grid_server *server, grid_request *request) {
    g_autofree char *reason = g_strconcat("by order of ", request->name, NULL);
    grid_set_aside(server, json_text(request->body, "site"), json_text(request->body, "node"),
                   json_number_or(request->body, "time", DEFAULT_ASIDE), reason);
    grid_reply(request, NULL);
}

static const grid_field enrol_fields[] = {
    {"proof", GRID_HASH, .required = true},
    {"confined", .kind = GRID_BOOL},
    {"settings", GRID_OBJECT, .required = true, .fields = barn_grid_pilot_fields},
    {0},
};

static const grid_field ticket_fields[] = {{"site", .kind = GRID_WORD}, {"user", .kind = GRID_WORD}, {0}};

static const grid_field leave_fields[] = {
    {"reason", GRID_TEXT, .required = true, .most = GRID_MAX_LOG},
    {"failed", .kind = GRID_BOOL},
    {0},
};

static const grid_field aside_fields[] = {
    {"site", GRID_WORD, .required = true},
    {"node", GRID_WORD, .required = true},
    {"time", .kind = GRID_SECONDS},
    {0},
};

const grid_route grid_pilot_routes[] = {
    {"POST", "/api/pilots", ROLE_PEOPLE | ROLE_PILOT, enrol, .fields = enrol_fields},
    {"POST", "/api/pilots/ticket", ROLE_PEOPLE | ROLE_PILOT, issue_ticket, .fields = ticket_fields},
    {"POST", "/api/pilot/leave", ROLE_ENROLLED, leave, .fields = leave_fields},
    {"POST", "/api/nodes/aside", ROLE_ADMIN, set_node_aside, .fields = aside_fields},
    {0},
};
