/* access.c - who is calling: tokens, certificate subjects, and what is kept for each user. */
#include "grid/server/request.h"

enum { DEFAULT_LIFETIME = 365 * 86400, MAX_CREDENTIAL = 64 << 10 };

static char *proof_of(const char *token, const char *subject) {
    return token ? g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1) : g_strconcat("x509:", subject, NULL);
}

bool grid_authenticate(grid_server *server, grid_request *request, const char *token, const char *subject) {
    if (!token && !subject) return grid_refuse(request, 401, "a token or a trusted certificate is needed");
    g_autofree char *proof = proof_of(token, subject);
    const grid_pilot *pilot = g_hash_table_lookup(server->proofs, proof);
    if (pilot) {
        request->role = ROLE_ENROLLED;
        request->pilot = pilot->id;
        return true;
    }
    const json_object *row = request->token = db_row(&server->db, "SELECT * FROM tokens WHERE proof = $1", TEXT(proof));
    if (!row && token) return grid_refuse(request, 401, "the server does not know this token");
    if (!row) return grid_refuse(request, 401, "no admin has entered the subject '%s'", subject);
    if (json_get(row, "revoked")) return grid_refuse(request, 401, "this credential was revoked");
    if (json_number(row, "expires") <= server->now) return grid_refuse(request, 401, "this credential has expired");
    if (json_text_is(row, "role", "admin"))
        request->role = ROLE_ADMIN;
    else if (json_text_is(row, "role", "user"))
        request->role = ROLE_USER;
    else
        request->role = ROLE_PILOT;
    request->name = json_text(row, "name");
    return true;
}

json_object *grid_issue(grid_server *server, const json_object *grant) {
    grid_db *db = &server->db;
    const char *name = json_text(grant, "name"), *role = json_text_or(grant, "role", "user");
    g_autofree char *token = json_get(grant, "subject") ? NULL : barn_grid_secret();
    g_autofree char *proof = proof_of(token, json_text(grant, "subject"));
    int64_t id = db_take_ids(db, "token", 1);
    if (!token)
        db_write(db, "UPDATE tokens SET proof = NULL, revoked = $2 WHERE proof = $1", TEXT(proof), REAL(server->now));
    db_write(db, "INSERT INTO tokens VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, NULL, $10)", INT(id), TEXT(proof),
             TEXT(name), TEXT(role), TEXT(json_text(grant, "site")), TEXT(json_text(grant, "serves")),
             INT(json_integer(grant, "pilot")), REAL(server->now),
             REAL(server->now + json_number_or(grant, "lifetime", DEFAULT_LIFETIME)),
             INT(json_integer(grant, "parent")));
    if (!g_str_equal(role, "pilot"))
        db_write(db, "INSERT INTO users (name) VALUES ($1) ON CONFLICT DO NOTHING", TEXT(name));
    json_object *issued = json_with("id", json_object_new_int64(id));
    json_put_raw_text(issued, "token", token);
    return issued;
}

json_object *grid_client_config(const grid_server *server, const char *token) {
    json_object *config = json_with("version", json_object_new_int(1));
    json_put_raw_text(config, "url", server->url);
    json_put_raw_text(config, "token", token);
    json_put_raw_text(config, "ca", server->ca);
    return config;
}

/* Whoever starts the server is its first admin. The token in the file is kept for as long as it is good. */
bool grid_write_client_config(grid_server *server, barn_error *err) {
    g_autofree char *path = grid_path(server, "client.conf");
    g_autoptr(json_object) holder = barn_grid_read_json(path, NULL);
    g_autofree char *proof = proof_of(json_text_or(holder, "token", ""), NULL);
    grid_begin(server);
    if (!db_integer(&server->db, "SELECT 1 FROM tokens WHERE proof = $1 AND revoked IS NULL AND expires > $2",
                    TEXT(proof), REAL(server->now))) {
        g_autoptr(json_object) grant = json_with("name", json_object_new_string(server->admin));
        json_put_raw_text(grant, "role", "admin");
        json_object_put(holder);
        holder = grid_issue(server, grant);
    }
    g_autoptr(json_object) config = grid_client_config(server, json_text(holder, "token"));
    g_autofree char *text = g_strconcat(json_print(config), "\n", NULL);
    g_autofree char *before = NULL;
    bool same = g_file_get_contents(path, &before, NULL, NULL) && g_str_equal(before, text);
    return grid_commit(server, err) && (same || barn_grid_save(path, text, true, err));
}

/* From "/O=lab/CN=ana" to "CN=ana,O=lab", as GnuTLS spells a certificate's subject (RFC 4514). A slash that no key
 * follows is part of a value, as in "CN=host/node.example.org". */
static char *respell_subject(const char *subject) {
    g_auto(GStrv) parts = g_regex_split_simple("/(?=[A-Za-z0-9.]+=)", subject, 0, 0);
    GString *text = g_string_new(NULL);
    for (size_t i = g_strv_length(parts); i-- > 1;) {
        const char *value = strchr(parts[i], '=') + 1;
        g_autofree char *key = g_strndup(parts[i], (size_t)(value - parts[i]) - 1);
        bool mail = g_regex_match_simple("^(e|email|emailAddress)$", key, G_REGEX_CASELESS, 0);
        g_string_append_printf(text, "%s%s=", text->len ? "," : "", mail ? "EMAIL" : key);
        for (const char *c = value; *c; c++) {
            if (strchr(",+\"\\<>;", *c) || (c == value && strchr("# ", *c)) || (*c == ' ' && !c[1]))
                g_string_append_c(text, '\\');
            g_string_append_c(text, *c);
        }
    }
    return g_string_free(text, false);
}

static void issue(grid_server *server, grid_request *request) {
    if (!json_text_is(request->body, "role", "pilot") &&
        (json_get(request->body, "site") || json_get(request->body, "serves"))) {
        grid_refuse(request, 400, "only a pilot's credential can be held to a site or a user");
        return;
    }
    const char *subject = json_text(request->body, "subject");
    if (subject && !g_regex_match_simple("^/?[A-Za-z0-9.]+=", subject, 0, 0)) {
        grid_refuse(request, 400, "subject: write it as /O=lab/CN=ana or as CN=ana,O=lab");
        return;
    }
    g_autofree char *respelt = subject && *subject == '/' ? respell_subject(subject) : NULL;
    json_put_raw_text(request->body, "subject", respelt);
    json_object *issued = grid_issue(server, request->body);
    json_put_optional(issued, "config", grid_client_config(server, json_text(issued, "token")));
    grid_reply(request, issued);
}

static void list_tokens(grid_server *server, grid_request *request) {
    json_object *tokens = db_rows(&server->db,
                                  "SELECT id, name, role, site, serves, created, expires, revoked, "
                                  "CASE WHEN proof LIKE 'x509:%' THEN substr(proof, 6) END AS subject FROM tokens "
                                  "WHERE pilot = 0 AND (name = $1 OR $2 = 1) ORDER BY id",
                                  TEXT(request->name), INT(request->role == ROLE_ADMIN));
    grid_reply(request, json_with("tokens", tokens));
}

static void keep_credential(grid_server *server, const char *user, const char *text) {
    db_write(&server->db, "UPDATE users SET credential = $2 WHERE name = $1", TEXT(user), TEXT(text));
    grid_account *account = grid_account_of(server, user);
    g_free(account->credential);
    account->credential = g_strdup(text);
}

/* Kills the jobs that a revoked credential submitted. A user who has no other loses all, and the data credential. */
static void stop_jobs_of(grid_server *server, const char *user, int64_t token) {
    bool last = !db_integer(&server->db,
                            "SELECT 1 FROM tokens WHERE name = $1 AND role <> 'pilot' AND revoked IS NULL "
                            "AND expires > $2 LIMIT 1",
                            TEXT(user), REAL(server->now));
    if (last) keep_credential(server, user, NULL);
    g_autoptr(json_object) jobs = db_rows(&server->db,
                                          "SELECT j.id FROM jobs j JOIN specs s ON s.id = j.spec WHERE j.owner = $1 "
                                          "AND j.ended IS NULL AND ($3 = 1 OR s.token = $2) ORDER BY j.id DESC",
                                          TEXT(user), INT(token), INT(last));
    for (size_t i = 0; i < json_length(jobs); i++)
        grid_kill_job(server, json_integer(json_at(jobs, i), "id"), "killed, as its credential was revoked");
}

/* The pilots and jobs that were started with a credential end with it. */
static void revoke_token(grid_server *server, grid_request *request) {
    int64_t id = json_integer(request->body, "id");
    g_autoptr(json_object) row =
        db_row(&server->db, "SELECT name, role FROM tokens WHERE id = $1 AND pilot = 0", INT(id));
    if (!row || !may_see(request, json_text(row, "name"))) {
        grid_refuse(request, 404, "you have no credential %" PRId64, id);
        return;
    }
    db_write(&server->db, "UPDATE tokens SET revoked = $2 WHERE id = $1 OR parent = $1", INT(id), REAL(server->now));
    if (!json_text_is(row, "role", "pilot") && !json_flag(request->body, "keep_jobs"))
        stop_jobs_of(server, json_text(row, "name"), id);
    g_autoptr(GList) running = g_hash_table_get_values(server->proofs);
    for (GList *link = running; link; link = link->next)
        if (json_integer(((grid_pilot *)link->data)->row, "token") == id)
            grid_end_pilot(server, link->data, "ended", "its credential was revoked");
    grid_reply(request, NULL);
}

static void set_share(grid_server *server, grid_request *request) {
    const char *name = json_text(request->body, "user");
    double share = json_number(request->body, "share");
    if (share < 1e-6) {
        grid_refuse(request, 400, "share: must be above 0");
    } else if (!db_change(&server->db, "UPDATE users SET share = $2 WHERE name = $1", TEXT(name), REAL(share))) {
        grid_refuse(request, 404, "there is no user %s", name);
    } else {
        grid_account_of(server, name)->share = share;
        grid_reply(request, NULL);
    }
}

static void set_data_credential(grid_server *server, grid_request *request) {
    const char *text = json_object_object_length(request->body) ? json_print(request->body) : NULL;
    keep_credential(server, request->name, text);
    grid_reply(request, NULL);
}

static const grid_field grant_fields[] = {
    {"name", GRID_WORD, .required = true},
    {"role", GRID_CHOICE, .choices = "user pilot admin"},
    {"subject", GRID_LINE, .most = 1024},
    {"site", .kind = GRID_WORD},
    {"serves", .kind = GRID_WORD},
    {"lifetime", .kind = GRID_SECONDS},
    {0},
};

static const grid_field revoke_fields[] = {
    {"id", GRID_INTEGER, .required = true},
    {"keep_jobs", .kind = GRID_BOOL},
    {0},
};

static const grid_field share_fields[] = {
    {"user", GRID_WORD, .required = true},
    {"share", GRID_NUMBER, .required = true},
    {0},
};

static const grid_field credential_fields[] = {
    {"token", GRID_TEXT, .most = MAX_CREDENTIAL},
    {"token_hosts", GRID_TEXT, .most = MAX_CREDENTIAL},
    {"proxy", GRID_TEXT, .most = MAX_CREDENTIAL},
    {0},
};

const grid_route grid_access_routes[] = {
    {"POST", "/api/tokens", ROLE_ADMIN, issue, .fields = grant_fields},
    {"GET", "/api/tokens", ROLE_PEOPLE, .handle = list_tokens},
    {"POST", "/api/tokens/revoke", ROLE_PEOPLE, revoke_token, .fields = revoke_fields},
    {"POST", "/api/shares", ROLE_ADMIN, set_share, .fields = share_fields},
    {"POST", "/api/credential", ROLE_PEOPLE, set_data_credential, .fields = credential_fields},
    {0},
};
