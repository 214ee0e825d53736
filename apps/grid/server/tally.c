/* tally.c - the users' counts and use. A turn ends many attempts of few users, so their rows are written once. */
#include "grid/server/server.h"

static json_object *tally_of(grid_server *server, const char *owner) {
    json_object *tally = json_get(server->tallies, owner);
    if (tally) return tally;
    tally = json_put_object(server->tallies, owner);
    json_put_object(tally, "sites");
    return tally;
}

static void add(json_object *object, const char *key, double amount) {
    json_put_real(object, key, json_number(object, key) + amount);
}

void grid_count_endings(grid_server *server, const char *owner, const char *state, int64_t count) {
    add(tally_of(server, owner), state, (double)count);
    server->endings++;
}

void grid_count_use(grid_server *server, const json_object *attempt, double wall) {
    json_object *sites = json_get(tally_of(server, json_text(attempt, "owner")), "sites");
    const char *site = json_text(attempt, "site");
    json_object *use = json_get(sites, site) ? json_get(sites, site) : json_put_object(sites, site);
    add(use, "attempts", 1);
    add(use, "cpu", json_number(attempt, "cpu"));
    add(use, "wall", wall);
    add(use, "memory_seconds", json_number(attempt, "memory") * wall);
    json_put_real(use, "peak_memory", MAX(json_number(use, "peak_memory"), json_number(attempt, "memory")));
}

static void write_tally(grid_server *server, const char *owner, const json_object *tally) {
    const grid_account *account = grid_account_of(server, owner);
    db_write(&server->db,
             "UPDATE users SET open = open - $2 - $3 - $4, done = done + $2, failed = failed + $3, "
             "killed = killed + $4, recent = $5, recent_at = $6 WHERE name = $1",
             TEXT(owner), INT(json_integer(tally, "done")), INT(json_integer(tally, "failed")),
             INT(json_integer(tally, "killed")), REAL(account->recent), REAL(account->recent_at));
    json_object_iter each;
    json_object_object_foreachC(json_get(tally, "sites"), each) {
        db_write(&server->db,
                 "INSERT INTO usage VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (owner, site) DO UPDATE SET "
                 "attempts = usage.attempts + $3, cpu = usage.cpu + $4, wall = usage.wall + $5, "
                 "memory_seconds = usage.memory_seconds + $6, "
                 "peak_memory = CASE WHEN usage.peak_memory > $7 THEN usage.peak_memory ELSE $7 END",
                 TEXT(owner), TEXT(each.key), INT(json_integer(each.val, "attempts")),
                 REAL(json_number(each.val, "cpu")), REAL(json_number(each.val, "wall")),
                 REAL(json_number(each.val, "memory_seconds")), REAL(json_number(each.val, "peak_memory")));
    }
}

void grid_write_tallies(grid_server *server) {
    if (!json_object_object_length(server->tallies)) return;
    g_autoptr(json_object) tallies = server->tallies;
    server->tallies = json_object_new_object();
    json_object_iter each;
    json_object_object_foreachC(tallies, each) write_tally(server, each.key, each.val);
}
