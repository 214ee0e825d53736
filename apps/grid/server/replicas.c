/* replicas.c - the catalogue of which sites hold which logical names.
 *
 * A name under /store/user/NAME/ belongs to that user, and any other to whoever has a shared entry for it. An entry
 * that is not shared is its owner's word alone, and has no effect on other users. */
#include "grid/server/request.h"

static const char USER_AREA[] = "/store/user/";

json_object *grid_replicas_of(grid_server *server, const char *name, const char *reader) {
    g_autoptr(json_object) rows =
        db_rows(&server->db,
                "SELECT site, CASE WHEN vouched = 1 OR owner = $2 THEN url END AS url FROM catalogue "
                "WHERE name = $1 AND (shared = 1 OR owner = $2) ORDER BY site, owner = $2 DESC, vouched DESC",
                TEXT(name), TEXT(reader));
    json_object *replicas = json_object_new_array();
    for (size_t i = 0; i < json_length(rows); i++)
        if (i == 0 || !json_text_is(json_at(rows, i - 1), "site", json_text(json_at(rows, i), "site")))
            json_append(replicas, json_object_get(json_at(rows, i)));
    return replicas;
}

void grid_add_replica(grid_server *server, grid_replica replica) {
    db_write(&server->db,
             "INSERT INTO catalogue VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (name, site, owner) "
             "DO UPDATE SET url = $4, vouched = $5, shared = CASE WHEN $6 = 1 THEN 1 ELSE catalogue.shared END",
             TEXT(replica.name), TEXT(replica.site), TEXT(replica.owner), TEXT(replica.url), INT(replica.vouched),
             INT(replica.shared));
}

bool grid_name_is_foreign(grid_server *server, const char *name, const char *owner) {
    if (g_str_has_prefix(name, USER_AREA)) {
        g_autofree char *user = g_strndup(name + strlen(USER_AREA), strcspn(name + strlen(USER_AREA), "/"));
        if (db_integer(&server->db, "SELECT 1 FROM users WHERE name = $1", TEXT(user)))
            return !g_str_equal(user, owner);
    }
    return db_integer(&server->db, "SELECT 1 FROM catalogue WHERE name = $1 AND owner <> $2 AND shared = 1", TEXT(name),
                      TEXT(owner));
}

static void change_replicas(grid_server *server, grid_request *request) {
    const json_object *replicas = json_get(request->body, "replicas");
    bool admin = request->role == ROLE_ADMIN;
    for (size_t i = 0; i < json_length(replicas) && !admin; i++) {
        const char *name = json_text(json_at(replicas, i), "name");
        if (!grid_name_is_foreign(server, name, request->name)) continue;
        grid_refuse(request, 403, "'%s' belongs to another user", name);
        return;
    }
    for (size_t i = 0; i < json_length(replicas); i++) {
        const json_object *replica = json_at(replicas, i);
        const char *name = json_text(replica, "name"), *site = json_text(replica, "site");
        if (json_flag(request->body, "remove"))
            db_write(&server->db, "DELETE FROM catalogue WHERE name = $1 AND site = $2 AND (owner = $3 OR $4 = 1)",
                     TEXT(name), TEXT(site), TEXT(request->name), INT(admin));
        else
            grid_add_replica(server,
                             (grid_replica){name, site, json_text(replica, "url"), request->name, admin, admin});
    }
    grid_reply(request, NULL);
}

static void find_replicas(grid_server *server, grid_request *request) {
    const json_object *names = json_get(request->body, "names");
    json_object *found = json_object_new_object();
    for (size_t i = 0; i < json_length(names); i++)
        json_put_optional(found, json_text_at(names, i),
                          grid_replicas_of(server, json_text_at(names, i), request->name));
    grid_reply(request, found);
}

static const grid_field replica_fields[] = {
    {"name", GRID_LOGICAL, .required = true},
    {"site", GRID_WORD, .required = true},
    {"url", .kind = GRID_LINE},
    {0},
};

static const grid_field change_fields[] = {
    {"replicas", GRID_OBJECT, .required = true, .list = GRID_MAX_LIST, .fields = replica_fields},
    {"remove", .kind = GRID_BOOL},
    {0},
};

static const grid_field find_fields[] = {
    {"names", GRID_LOGICAL, .required = true, .list = GRID_MAX_LIST},
    {0},
};

const grid_route grid_replica_routes[] = {
    {"POST", "/api/replicas", ROLE_PEOPLE, change_replicas, .fields = change_fields},
    {"POST", "/api/replicas/find", ROLE_PEOPLE, find_replicas, .fields = find_fields},
    {0},
};
