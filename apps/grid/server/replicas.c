/* replicas.c - the catalogue of which sites hold which logical names. A name belongs to the user who entered it. */
#include "grid/server/request.h"

json_object *grid_replicas_of(grid_server *server, const char *name, const char *reader) {
    return db_rows(&server->db,
                   "SELECT site, CASE WHEN vouched = 1 OR owner = $2 THEN url END AS url FROM replicas "
                   "WHERE name = $1 ORDER BY site",
                   TEXT(name), TEXT(reader));
}

void grid_add_replica(grid_server *server, const char *name, const char *site, const char *url, const char *owner,
                      bool vouched) {
    db_write(&server->db,
             "INSERT INTO replicas VALUES ($1, $2, $3, $4, $5) ON CONFLICT (name, site) DO UPDATE SET url = $3, "
             "vouched = $5",
             TEXT(name), TEXT(site), TEXT(url), TEXT(owner), INT(vouched));
}

bool grid_name_is_foreign(grid_server *server, const char *name, const char *owner) {
    return db_integer(&server->db, "SELECT 1 FROM replicas WHERE name = $1 AND owner <> $2", TEXT(name), TEXT(owner));
}

static void change_replicas(grid_server *server, grid_request *request) {
    const json_object *replicas = json_get(request->body, "replicas");
    for (size_t i = 0; i < json_length(replicas) && request->role != ROLE_ADMIN; i++) {
        const char *name = json_text(json_at(replicas, i), "name");
        if (!grid_name_is_foreign(server, name, request->name)) continue;
        grid_refuse(request, 403, "'%s' belongs to another user", name);
        return;
    }
    for (size_t i = 0; i < json_length(replicas); i++) {
        const json_object *replica = json_at(replicas, i);
        const char *name = json_text(replica, "name"), *site = json_text(replica, "site");
        if (json_flag(request->body, "remove"))
            db_write(&server->db, "DELETE FROM replicas WHERE name = $1 AND site = $2", TEXT(name), TEXT(site));
        else
            grid_add_replica(server, name, site, json_text(replica, "url"), request->name, request->role == ROLE_ADMIN);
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
