/* follow.c - relays what a running job prints.
 *
 * Nothing is stored. A user's request waits while its question goes out with the pilot's next sync, and until the pilot
 * posts the bytes. So a job that nobody follows costs nothing. */
#include "grid/server/request.h"

enum { MAX_QUESTIONS = 100 }; /* for one pilot at a time */

static void ask_pilot(grid_server *server, const grid_request *request) {
    int64_t holder = db_integer(&server->db, "SELECT pilot FROM attempts WHERE job = $1 AND attempt = $2",
                                INT(request->numbers[0]), INT(json_integer(request->body, "attempt")));
    grid_pilot *pilot = g_hash_table_lookup(server->pilots, &holder);
    if (!pilot || json_length(pilot->questions) >= MAX_QUESTIONS) return;
    if (!pilot->questions) pilot->questions = json_object_new_array();
    json_object *question = json_append(pilot->questions, json_with("job", json_object_new_int64(request->numbers[0])));
    json_put_same(question, "attempt", request->body);
    json_put_same(question, "stream", request->body);
    json_put_same(question, "offset", request->body);
    pilot->poked = true;
}

/* Answers with the job's status, and with the `data` in base64 if that attempt runs and its pilot has replied. */
static void follow(grid_server *server, grid_request *request) {
    g_autoptr(json_object) job = grid_visible_job(server, request, request->numbers[0]);
    if (!job) return;
    bool running = json_text_is(job, "state", "running") &&
                   json_integer(job, "attempts") == json_integer(request->body, "attempt");
    if (running && !request->rounds) ask_pilot(server, request);
    json_put_same(job, "data", request->body);
    if (!running || json_get(job, "data") || !may_wait(server, request)) grid_reply(request, g_steal_pointer(&job));
}

static bool follow_wakes(grid_server *server, grid_request *request) {
    bool some_job_ended = request->version != server->endings;
    request->version = server->endings;
    return some_job_ended || json_get(request->body, "data");
}

static void take_printed(grid_server *server, grid_request *request) {
    g_autoptr(json_object) attempt = grid_held_attempt(server, request);
    if (!attempt) return;
    for (const GList *link = server->pending.head; link; link = link->next) {
        grid_request *other = link->data;
        if (other->route->handle == follow && other->numbers[0] == request->numbers[0] &&
            json_integer(other->body, "attempt") == request->numbers[1] &&
            json_text_is(other->body, "stream", json_text(request->body, "stream")) &&
            json_integer(other->body, "offset") == json_integer(request->body, "offset"))
            json_put_same(other->body, "data", request->body);
    }
    grid_reply(request, NULL);
}

static const grid_field follow_fields[] = {
    {"attempt", GRID_INTEGER, .required = true},
    {"stream", GRID_CHOICE, .required = true, .choices = "stdout stderr"},
    {"offset", GRID_INTEGER, .required = true},
    {"wait", .kind = GRID_SECONDS},
    {0},
};

static const grid_field printed_fields[] = {
    {"stream", GRID_CHOICE, .required = true, .choices = "stdout stderr"},
    {"offset", GRID_INTEGER, .required = true},
    {"data", GRID_TEXT, .required = true, .most = 2 * GRID_MAX_FOLLOWED},
    {0},
};

const grid_route grid_follow_routes[] = {
    {"POST", "/api/jobs/#/follow", ROLE_PEOPLE, follow, .fields = follow_fields, .wakes = follow_wakes},
    {"POST", "/api/attempts/#/#/printed", ROLE_ENROLLED, take_printed, .fields = printed_fields},
    {0},
};
