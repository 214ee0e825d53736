/* attempts.c - a pilot's calls about its work: heartbeats, matches and results.
 *
 * In a sync the pilot lists the attempts that it holds, and the answer makes that list equal to the server's: it hands
 * over what is missing and cancels the rest. So a call or an answer may be lost or repeated without harm. */
#include "grid/server/request.h"
#include <math.h>

enum { DEFAULT_IDLE = 60, MAX_HELD = 4096, MAX_MATCHES = 64, MAX_SPEC_BYTES = 32 << 20, SPEC_OVERHEAD = 1000 };
static const double LAST_FRACTION = 0.1; /* of its time, in which a pilot takes no more jobs */

static bool has_attempt(const json_object *list, const json_object *attempt) {
    int64_t job = json_integer(attempt, "job"), number = json_integer(attempt, "attempt");
    for (size_t i = 0; i < json_length(list); i++)
        if (json_integer(json_at(list, i), "job") == job && json_integer(json_at(list, i), "attempt") == number)
            return true;
    return false;
}

static void record_use(grid_server *server, int64_t pilot, int64_t job, int64_t attempt, const json_object *report) {
    db_write(&server->db,
             "UPDATE attempts SET cpu = $4, memory = $5, stdout = $6, stderr = $7 "
             "WHERE job = $1 AND attempt = $2 AND pilot = $3 AND ended IS NULL",
             INT(job), INT(attempt), INT(pilot), REAL(json_number(report, "cpu")), REAL(json_number(report, "memory")),
             TEXT(json_text(report, "stdout")), TEXT(json_text(report, "stderr")));
}

/* The `owner` and `body` of a description, which never change. */
static const json_object *spec_row(grid_server *server, int64_t id) {
    json_object *row = g_hash_table_lookup(server->specs, GSIZE_TO_POINTER(id));
    if (row) return row;
    if (server->spec_bytes > MAX_SPEC_BYTES) {
        g_hash_table_remove_all(server->specs);
        server->spec_bytes = 0;
    }
    row = db_row(&server->db, "SELECT owner, body FROM specs WHERE id = $1", INT(id));
    if (row) g_hash_table_insert(server->specs, GSIZE_TO_POINTER(id), row);
    server->spec_bytes += strlen(json_text_or(row, "body", "")) + SPEC_OVERHEAD;
    return row;
}

/* All that the pilot needs to run an attempt. */
static json_object *order_for(grid_server *server, const json_object *attempt) {
    json_object *order = json_object_new_object();
    const json_object *row = spec_row(server, json_integer(attempt, "spec"));
    if (!row) return order;
    int64_t index = json_integer(attempt, "job") - json_integer(attempt, "spec");
    const char *credential = grid_account_of(server, json_text(row, "owner"))->credential;
    json_put_same(order, "job", attempt);
    json_put_same(order, "attempt", attempt);
    json_put_same(order, "owner", row);
    json_put_integer(order, "index", index);
    if (credential) json_put_optional(order, "credential", json_tokener_parse(credential));
    json_object *description = json_put_optional(order, "description", db_parse(row, "body"));
    grid_specialise(server, description, json_text(row, "owner"), index);
    const json_object *inputs = json_get(description, "input_data");
    json_object *replicas = json_length(inputs) ? json_put_array(order, "replicas") : NULL;
    for (size_t i = 0; i < json_length(inputs); i++) {
        g_autofree char *name = barn_grid_expand(json_text_at(inputs, i), index);
        json_append(replicas, grid_replicas_of(server, name, json_text(row, "owner")));
    }
    return order;
}

static void occupy(grid_pilot *pilot, const json_object *attempt) {
    pilot->free.cores =
        json_text_is(pilot->settings, "mode", "multi") ? pilot->free.cores - json_integer(attempt, "cores") : 0;
    pilot->free.memory -= json_number(attempt, "reserved");
}

/* Why the pilot takes no more jobs, or NULL. */
static const char *reason_to_drain(grid_server *server, const grid_pilot *pilot) {
    if (json_text_is(pilot->settings, "mode", "one") && pilot->jobs > 0) return "it has run its job";
    if (pilot->free.time < LAST_FRACTION * json_number(pilot->settings, "time")) return "its time is nearly over";
    if (server->now < server->aside_until &&
        db_integer(&server->db, "SELECT 1 FROM aside WHERE site = $1 AND node = $2 AND until > $3",
                   TEXT(pilot->free.site), TEXT(pilot->free.node), REAL(server->now)))
        return "its node is set aside";
    return NULL;
}

static size_t reconcile(grid_server *server, grid_pilot *pilot, const json_object *held, json_object *answer) {
    if (!pilot->running)
        pilot->running = db_rows(&server->db,
                                 "SELECT a.job, a.attempt, j.spec, a.cores, a.reserved FROM attempts a "
                                 "JOIN jobs j ON j.id = a.job WHERE a.pilot = $1 AND a.ended IS NULL",
                                 INT(pilot->id));
    const json_object *running = pilot->running;
    pilot->free = grid_pilot_offer(server, pilot);
    for (size_t i = 0; i < json_length(running); i++) {
        occupy(pilot, json_at(running, i));
        if (!has_attempt(held, json_at(running, i)))
            json_append(json_get(answer, "jobs"), order_for(server, json_at(running, i)));
    }
    for (size_t i = 0; i < json_length(held); i++) {
        if (has_attempt(running, json_at(held, i))) continue;
        json_object *cancel = json_append(json_get(answer, "cancel"), json_object_new_object());
        json_put_same(cancel, "job", json_at(held, i));
        json_put_same(cancel, "attempt", json_at(held, i));
    }
    return json_length(running);
}

/* A pilot that cannot keep jobs apart stays with the user of its first. */
static void bind_to_user(grid_server *server, grid_pilot *pilot, const char *user) {
    json_put_raw_text(pilot->settings, "user", user);
    json_put_raw_text(pilot->row, "serves", user);
    pilot->free.serves = json_text(pilot->settings, "user");
    const char *settings = json_print(pilot->settings);
    db_write(&server->db, "UPDATE pilots SET serves = $2, settings = $3 WHERE id = $1", INT(pilot->id), TEXT(user),
             TEXT(settings));
}

static void match(grid_server *server, grid_pilot *pilot, json_object *orders) {
    for (grid_queue *queue; json_length(orders) < MAX_MATCHES && (queue = grid_choose(server, &pilot->free));) {
        if (!pilot->free.serves && !json_flag(pilot->settings, "confined"))
            bind_to_user(server, pilot, queue->account->name);
        const json_object *attempt = grid_start_attempt(server, queue, pilot);
        if (!attempt) return;
        occupy(pilot, attempt);
        json_append(orders, order_for(server, attempt));
    }
}

static void hear(grid_server *server, grid_request *request, grid_pilot *pilot) {
    pilot->seen = server->now;
    pilot->turn = MAX(pilot->turn, json_integer(request->body, "turn"));
    const json_object *held = json_get(request->body, "held");
    for (size_t i = 0; i < json_length(held) && pilot->turn == json_integer(request->body, "turn"); i++) {
        const json_object *beat = json_at(held, i);
        if (json_get(beat, "cpu"))
            record_use(server, pilot->id, json_integer(beat, "job"), json_integer(beat, "attempt"), beat);
    }
}

static void sync_pilot(grid_server *server, grid_request *request) {
    grid_pilot *pilot = g_hash_table_lookup(server->pilots, &request->pilot);
    if (!pilot) {
        grid_refuse(request, 401, "the server has given this pilot up");
        return;
    }
    if (!request->rounds) hear(server, request, pilot);
    if (json_integer(request->body, "turn") < pilot->turn) {
        grid_refuse(request, 409, "the pilot has called again since");
        return;
    }
    pilot->poked = false;
    request->version = server->arrivals;
    g_autoptr(json_object) answer = json_with("jobs", json_object_new_array());
    json_put_array(answer, "cancel");
    size_t running = reconcile(server, pilot, json_get(request->body, "held"), answer);

    const char *stop = reason_to_drain(server, pilot);
    if (stop) pilot->free.cores = 0;
    match(server, pilot, json_get(answer, "jobs"));
    if (running || json_length(json_get(answer, "jobs"))) {
        stop = NULL;
    } else if (!stop) {
        double idle = json_number_or(pilot->settings, "idle", DEFAULT_IDLE);
        if (server->now >= pilot->busy + idle) stop = "there is no work for it";
        request->until = MIN(request->until, pilot->busy + idle);
    }
    json_put_raw_text(answer, "stop", stop);
    json_put_optional(answer, "questions", g_steal_pointer(&pilot->questions));
    if (stop || json_get(answer, "questions") || json_length(json_get(answer, "jobs")) ||
        json_length(json_get(answer, "cancel")) || !may_wait(server, request))
        grid_reply(request, g_steal_pointer(&answer));
}

static bool sync_wakes(grid_server *server, grid_request *request) {
    const grid_pilot *pilot = g_hash_table_lookup(server->pilots, &request->pilot);
    if (!pilot || pilot->poked) return true;
    if (request->version == server->arrivals) return false;
    request->version = server->arrivals;
    return grid_choose(server, &pilot->free) != NULL;
}

static json_object *own_attempt(grid_server *server, grid_request *request) {
    json_object *attempt = db_row(&server->db, "SELECT * FROM attempts WHERE job = $1 AND attempt = $2 AND pilot = $3",
                                  INT(request->numbers[0]), INT(request->numbers[1]), INT(request->pilot));
    if (!attempt) grid_refuse(request, 404, "this pilot has no such attempt");
    return attempt;
}

json_object *grid_held_attempt(grid_server *server, grid_request *request) {
    g_autoptr(json_object) attempt = own_attempt(server, request);
    if (!json_get(attempt, "ended")) return g_steal_pointer(&attempt);
    grid_refuse(request, 409, "the attempt is over");
    return NULL;
}

json_object *grid_printing_attempt(grid_server *server, grid_request *request) {
    g_autoptr(json_object) attempt = own_attempt(server, request);
    bool parting = json_text_is(attempt, "state", "killed") && !json_integer(attempt, "parted");
    return parting ? g_steal_pointer(&attempt) : grid_held_attempt(server, request);
}

static void take_farewell(grid_server *server, grid_request *request) {
    g_autoptr(json_object) attempt = grid_printing_attempt(server, request);
    if (!attempt) return;
    db_write(&server->db, "UPDATE attempts SET stdout = $3, stderr = $4, parted = 1 WHERE job = $1 AND attempt = $2",
             INT(request->numbers[0]), INT(request->numbers[1]), TEXT(json_text(request->body, "stdout")),
             TEXT(json_text(request->body, "stderr")));
    grid_reply(request, NULL);
}

/* The logical names of the job's output data, in order. */
static GPtrArray *output_names(grid_server *server, int64_t id) {
    g_autoptr(json_object) job = grid_job_row(server, id);
    g_autoptr(json_object) spec = db_parse(job, "body");
    const json_object *outputs = json_get(spec, "output_data");
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < json_length(outputs); i++)
        g_ptr_array_add(names,
                        barn_grid_expand(json_text(json_at(outputs, i), "name"), id - json_integer(job, "spec")));
    return names;
}

/* Asked before output data is written. The first attempt to ask may only create files, so if it turns out to be late it
 * overwrites nothing; a later one replaces what the first may have left. But one that was stopped has met a file that
 * is someone else's. */
static void claim_outputs(grid_server *server, grid_request *request) {
    g_autoptr(json_object) attempt = grid_held_attempt(server, request);
    if (!attempt) return;
    int64_t job = request->numbers[0], number = request->numbers[1];
    g_autoptr(GPtrArray) names = output_names(server, job);
    for (size_t i = 0; i < names->len; i++) {
        const char *name = names->pdata[i], *owner = json_text(attempt, "owner");
        g_autoptr(json_object) replicas = grid_replicas_of(server, name, owner);
        if (json_length(replicas))
            grid_refuse(request, 403, "the catalogue has '%s' already", name);
        else if (grid_name_is_foreign(server, name, owner))
            grid_refuse(request, 403, "'%s' belongs to another user", name);
        else
            continue;
        return;
    }
    db_write(&server->db, "UPDATE attempts SET claimed = 1 WHERE job = $1 AND attempt = $2", INT(job), INT(number));
    bool replace = db_integer(&server->db,
                              "SELECT 1 FROM attempts WHERE job = $1 AND attempt < $2 AND claimed = 1 "
                              "AND state <> 'stopped'",
                              INT(job), INT(number));
    grid_reply(request, json_with("replace", json_object_new_boolean(replace)));
}

static void catalogue_outputs(grid_server *server, const json_object *attempt, const json_object *urls) {
    g_autoptr(GPtrArray) names = output_names(server, json_integer(attempt, "job"));
    g_autoptr(json_object) pilot =
        db_row(&server->db, "SELECT serves, directed FROM pilots WHERE id = $1", INT(json_integer(attempt, "pilot")));
    const char *owner = json_text(attempt, "owner");
    bool vouched = !json_get(pilot, "serves"), shared = vouched || json_integer(pilot, "directed");
    for (size_t i = 0; i < MIN(names->len, json_length(urls)); i++)
        if (!grid_name_is_foreign(server, names->pdata[i], owner))
            grid_add_replica(server, (grid_replica){names->pdata[i], json_text(attempt, "site"), json_text_at(urls, i),
                                                    owner, vouched, shared});
}

/* What was noted at an attempt's start is all that its success needs, so the usual result waits for no query. */
static json_object *remembered_attempt(grid_server *server, const grid_request *request) {
    const grid_pilot *pilot = g_hash_table_lookup(server->pilots, &request->pilot);
    for (size_t i = 0; pilot && i < json_length(pilot->running); i++) {
        json_object *attempt = json_at(pilot->running, i);
        if (json_integer(attempt, "job") == request->numbers[0] &&
            json_integer(attempt, "attempt") == request->numbers[1] &&
            json_integer_or(attempt, "links", -1) == server->links)
            return json_object_get(attempt);
    }
    return NULL;
}

static void take_result(grid_server *server, grid_request *request) {
    bool done = json_text_is(request->body, "outcome", "done");
    g_autoptr(json_object) attempt = done ? remembered_attempt(server, request) : NULL;
    if (!attempt) attempt = grid_held_attempt(server, request);
    if (!attempt) return;
    const json_object *result = request->body;
    static const char *const figures[] = {"status", "cpu", "memory", "stdout", "stderr"};
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        json_put(attempt, figures[i], json_object_get(json_get(result, figures[i])));
    if (done && json_get(result, "stored")) catalogue_outputs(server, attempt, json_get(result, "stored"));
    grid_end_attempt(server, attempt, json_text(result, "outcome"),
                     done ? NULL : json_text_or(result, "reason", "it failed"));
    grid_reply(request, NULL);
}

static const grid_field held_fields[] = {
    {"job", GRID_INTEGER, .required = true},
    {"attempt", GRID_INTEGER, .required = true},
    {"cpu", .kind = GRID_NUMBER},
    {"memory", .kind = GRID_NUMBER},
    {"stdout", GRID_TEXT, .most = 3 * GRID_MAX_LOG}, /* a byte that is not UTF-8 becomes three */
    {"stderr", GRID_TEXT, .most = 3 * GRID_MAX_LOG},
    {0},
};

static const grid_field sync_fields[] = {
    {"turn", GRID_INTEGER, .required = true},
    {"held", GRID_OBJECT, .list = MAX_HELD, .fields = held_fields},
    {"wait", .kind = GRID_SECONDS},
    {0},
};

static const grid_field result_fields[] = {
    {"outcome", GRID_CHOICE, .required = true, .choices = "done failed stopped fault lost"},
    {"reason", GRID_TEXT, .most = GRID_MAX_LOG},
    {"status", GRID_INTEGER, .most = 255},
    {"cpu", .kind = GRID_NUMBER},
    {"memory", .kind = GRID_NUMBER},
    {"stdout", GRID_TEXT, .most = 3 * GRID_MAX_LOG},
    {"stderr", GRID_TEXT, .most = 3 * GRID_MAX_LOG},
    {"stored", GRID_LINE, .list = 100},
    {0},
};

static const grid_field farewell_fields[] = {
    {"stdout", GRID_TEXT, .most = 3 * GRID_MAX_LOG},
    {"stderr", GRID_TEXT, .most = 3 * GRID_MAX_LOG},
    {0},
};

static const grid_field no_fields[] = {{0}};

const grid_route grid_attempt_routes[] = {
    {"POST", "/api/pilot/sync", ROLE_ENROLLED, sync_pilot, .fields = sync_fields, .wakes = sync_wakes},
    {"POST", "/api/attempts/#/#/result", ROLE_ENROLLED, take_result, .fields = result_fields},
    {"POST", "/api/attempts/#/#/farewell", ROLE_ENROLLED, take_farewell, .fields = farewell_fields},
    {"POST", "/api/attempts/#/#/claim", ROLE_ENROLLED, claim_outputs, .fields = no_fields},
    {0},
};
