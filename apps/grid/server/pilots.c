/* pilots.c - how pilots enrol, leave and get lost, and the nodes that are set aside. */
#include "grid/server/director.h"
#include "grid/server/request.h"
#include <math.h>

enum { MAX_PILOTS = 100000, DEFAULT_ASIDE = 24 * 3600 };

void grid_free_pilot(void *data) {
    grid_pilot *pilot = data;
    json_object_put(pilot->row);
    json_object_put(pilot->settings);
    g_free(pilot);
}

static void forget_pilot(grid_server *server, int64_t id) {
    const grid_pilot *pilot = g_hash_table_lookup(server->pilots, &id);
    if (pilot && pilot->started) g_hash_table_remove(server->proofs, text_of(pilot->row, "proof"));
    g_hash_table_remove(server->pilots, &id);
}

/* Its lease starts now: while the server was away, no pilot could call. */
static grid_pilot *add_pilot(grid_server *server, grid_json *row) {
    grid_pilot *pilot = g_new(grid_pilot, 1);
    *pilot = (grid_pilot){.id = integer_of(row, "id"),
                          .row = json_object_get(row),
                          .settings = db_parse(row, "settings"),
                          .started = member(row, "proof") != NULL,
                          .jobs = integer_of(row, "jobs"),
                          .seen = server->now,
                          .busy = server->now,
                          .poked = true};
    g_hash_table_insert(server->pilots, &pilot->id, pilot);
    if (pilot->started) g_hash_table_insert(server->proofs, (char *)text_of(row, "proof"), pilot);
    return pilot;
}

grid_pilot *grid_load_pilot(grid_server *server, int64_t id) {
    forget_pilot(server, id);
    g_autoptr(grid_json) row = db_row(&server->db, "SELECT * FROM pilots WHERE id = $1", INT(id));
    return row ? add_pilot(server, row) : NULL;
}

void grid_load_pilots(grid_server *server) {
    g_hash_table_remove_all(server->proofs);
    g_hash_table_remove_all(server->pilots);
    g_autoptr(grid_json) rows = db_rows(&server->db, "SELECT * FROM pilots WHERE ended IS NULL");
    for (size_t i = 0; i < length_of(rows); i++) add_pilot(server, item_at(rows, i));
}

grid_offer grid_offer_of(const grid_json *settings) {
    return (grid_offer){.site = text_of(settings, "site"),
                        .node = text_of(settings, "node"),
                        .serves = text_of(settings, "user"),
                        .cores = integer_or(settings, "cores", 1),
                        .min_cores = integer_of(settings, "min_cores"),
                        .memory = number_or(settings, "memory", INFINITY),
                        .time = number_of(settings, "time") > 0 ? number_of(settings, "time") : INFINITY,
                        .tags = member(settings, "tags"),
                        .only_tags = member(settings, "only_tags")};
}

grid_offer grid_pilot_offer(const grid_server *server, const grid_pilot *pilot) {
    grid_offer offer = grid_offer_of(pilot->settings);
    offer.time -= server->now - number_of(pilot->row, "started");
    return offer;
}

void grid_end_pilot(grid_server *server, grid_pilot *pilot, const char *state, const char *reason) {
    int64_t id = pilot->id;
    g_autofree char *loss = g_strdup_printf("pilot %" PRId64 " went away: %s", id, reason);
    db_write(&server->db, "UPDATE pilots SET state = $2, ended = $3, reason = $4, proof = NULL WHERE id = $1", INT(id),
             TEXT(state), REAL(server->now), TEXT(reason));
    db_write(&server->db, "DELETE FROM tokens WHERE id = $1 AND pilot = $2", INT(integer_of(pilot->row, "token")),
             INT(id));
    grid_director_note_end(server, pilot, state, reason);
    forget_pilot(server, id);
    g_autoptr(grid_json) attempts =
        db_rows(&server->db, "SELECT * FROM attempts WHERE pilot = $1 AND ended IS NULL", INT(id));
    for (size_t i = 0; i < length_of(attempts); i++) grid_end_attempt(server, item_at(attempts, i), "lost", loss);
}

void grid_sweep_pilots(grid_server *server) {
    bool server_stalled = server->now - server->swept > server->lease / 2;
    g_autoptr(GList) running = g_hash_table_get_values(server->proofs);
    for (GList *link = running; link; link = link->next) {
        grid_pilot *pilot = link->data;
        if (server_stalled) pilot->seen = server->now;
        if (server->now - pilot->seen > server->lease)
            grid_end_pilot(server, pilot, "lost", "it stopped calling");
        else if (server->now > number_or(pilot->row, "expires", INFINITY))
            grid_end_pilot(server, pilot, "ended", "its credential expired");
    }
}

void grid_set_aside(grid_server *server, const char *site, const char *node, double seconds, const char *reason) {
    db_write(&server->db, "DELETE FROM blame WHERE site = $1 AND node = $2", TEXT(site), TEXT(node));
    db_write(&server->db,
             "INSERT INTO aside VALUES ($1, $2, $3, $4) ON CONFLICT (site, node) DO UPDATE SET until = $3, reason = $4",
             TEXT(site), TEXT(node), REAL(server->now + seconds), TEXT(reason));
    if (seconds > 0) barn_grid_log(server->host, "node %s at %s is set aside: %s", node, site, reason);
    grid_pilot *pilot;
    GHashTableIter each;
    g_hash_table_iter_init(&each, server->proofs);
    while (g_hash_table_iter_next(&each, NULL, (void **)&pilot)) pilot->poked |= text_is(pilot->row, "node", node);
}

/* Holds the settings to what the credential allows: a user's pilot serves that user, and a token may fix more. */
static bool confine_settings(grid_request *request, grid_json *settings) {
    const char *serves = request->role == ROLE_USER ? request->name : text_of(request->token, "serves");
    const char *site = text_of(request->token, "site");
    if (serves && !g_str_equal(text_or(settings, "user", serves), serves))
        return grid_refuse(request, 403, "with this credential a pilot serves only %s", serves);
    if (site && !g_str_equal(text_or(settings, "site", site), site))
        return grid_refuse(request, 403, "with this credential a pilot runs only at the site %s", site);
    put_text(settings, "user", serves);
    put_text(settings, "site", site ? site : text_or(settings, "site", "local"));
    return member(settings, "node") || grid_refuse(request, 400, "settings: 'node' is missing");
}

/* The row that the director made for this pilot, or a new one. 0 after a refusal. */
static int64_t row_for(grid_server *server, grid_request *request) {
    int64_t id = integer_of(request->token, "pilot");
    if (id) {
        const grid_pilot *sent = g_hash_table_lookup(server->pilots, &id);
        return sent && !sent->started ? id : grid_refuse(request, 401, "this token has been used");
    }
    if (g_hash_table_size(server->pilots) >= MAX_PILOTS)
        return grid_refuse(request, 413, "there are %d pilots already", MAX_PILOTS);
    id = db_take_ids(&server->db, "pilot", 1);
    db_write(&server->db, "INSERT INTO pilots (id, directed, token, created, expires) VALUES ($1, 0, $2, $3, $4)",
             INT(id), INT(integer_of(request->token, "id")), REAL(server->now),
             REAL(number_of(request->token, "expires")));
    return id;
}

static void welcome(grid_server *server, grid_request *request, const grid_pilot *pilot) {
    grid_json *answer = object_with("id", json_object_new_int64(pilot->id));
    put_same(answer, "site", pilot->settings);
    put_same(answer, "user", pilot->settings);
    put_number(answer, "lease", server->lease);
    grid_reply(request, answer);
}

/* The pilot makes up its own token and sends the hash, so a repeated request finds the same pilot. */
static void enrol(grid_server *server, grid_request *request) {
    const char *proof = text_of(request->body, "proof");
    grid_pilot *pilot = g_hash_table_lookup(server->proofs, proof);
    if (pilot) {
        if (integer_of(pilot->row, "token") == integer_of(request->token, "id"))
            welcome(server, request, pilot);
        else
            grid_refuse(request, 409, "another pilot has this proof");
        return;
    }
    grid_json *settings = member(request->body, "settings");
    int64_t id = confine_settings(request, settings) ? row_for(server, request) : 0;
    if (!id) return;
    const char *site = text_of(settings, "site"), *node = text_of(settings, "node"), *text = as_text(settings);
    db_write(&server->db,
             "UPDATE pilots SET state = 'running', site = $2, node = $3, serves = $4, proof = $5, settings = $6, "
             "started = $7 WHERE id = $1",
             INT(id), TEXT(site), TEXT(node), TEXT(text_of(settings, "user")), TEXT(proof), TEXT(text),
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
        grid_end_pilot(server, pilot, flag_of(request->body, "failed") ? "failed" : "ended",
                       text_of(request->body, "reason"));
    grid_reply(request, NULL);
}

static void set_node_aside(grid_server *server, grid_request *request) {
    g_autofree char *reason = g_strconcat("by order of ", request->name, NULL);
    grid_set_aside(server, text_of(request->body, "site"), text_of(request->body, "node"),
                   number_or(request->body, "time", DEFAULT_ASIDE), reason);
    grid_reply(request, NULL);
}

static const grid_field enrol_fields[] = {
    {"proof", GRID_HASH, .required = true},
    {"settings", GRID_OBJECT, .required = true, .fields = barn_grid_pilot_fields},
    {0},
};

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
    {"POST", "/api/pilot/leave", ROLE_ENROLLED, leave, .fields = leave_fields},
    {"POST", "/api/nodes/aside", ROLE_ADMIN, set_node_aside, .fields = aside_fields},
    {0},
};
