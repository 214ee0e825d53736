/* pilot.c - enrols with the server, and then holds the attempts that the server says it should. */
#include "grid/pilot/pilot.h"
#include "grid/pilot/confine.h"
#include <sys/prctl.h>

enum { PATIENCE = 1800, FAREWELL_PATIENCE = 2, BEAT_LOG = 2048, ALL_BEAT_LOGS = 256 << 10 };

typedef struct {
    grid_node node;
    barn_grid *sponsor; /* with the credential that the pilot was started with */
    barn_grid *session; /* with the pilot's own token */
    GPtrArray *attempts;
    GQueue spare; /* connections for attempts */
    int64_t id, turn;
    double deadline;
} pilot;

json_object *barn_grid_pilot_settings(const barn_grid *grid, const char *given, barn_error *err) {
    g_autoptr(json_object) settings = barn_grid_parse(given, strlen(given), err);
    if (!settings || !barn_grid_check(settings, barn_grid_pilot_fields, err)) return NULL;
    for (const grid_field *field = barn_grid_pilot_fields; field->name; field++)
        if (!json_get(settings, field->name)) json_put_same(settings, field->name, json_get(grid->config, "pilot"));
    return g_steal_pointer(&settings);
}

static bool must_stop(void *context) {
    pilot *self = context;
    return stop_asked(self->node.host->stop) || self->node.broken || seconds_now() > self->deadline;
}

/* The server learns what it matches by; the site's commands and variables stay here. */
static json_object *offer_of(const pilot *self) {
    static const char *const keys[] = {"site", "node", "user", "mode",      "cores",    "memory",
                                       "idle", "tags", "time", "only_tags", "min_cores"};
    json_object *offer = json_object_new_object();
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) json_put_same(offer, keys[i], self->node.settings);
    if (self->deadline < G_MAXDOUBLE) json_put_real(offer, "time", MAX(self->deadline - seconds_now(), 1e-3));
    return offer;
}

static bool enrol(pilot *self, barn_error *err) {
    g_autofree char *token = barn_grid_secret();
    g_autofree char *proof = g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
    g_autoptr(json_object) body = json_with("settings", offer_of(self));
    json_put_raw_text(body, "proof", proof);
    json_put_flag(body, "confined", self->node.confines || json_get(self->node.settings, "contain"));
    g_autoptr(json_object) welcome = barn_grid_call(self->sponsor, "/api/pilots", body, err);
    if (!welcome) return false;
    self->id = json_integer(welcome, "id");
    json_put_same(self->node.settings, "site", welcome);
    json_put_same(self->node.settings, "host", welcome);
    json_put_same(self->node.settings, "server_paths", welcome);

    barn_grid *session = self->session = barn_grid_copy(self->sponsor);
    void *fresh = session->connection; /* the open one goes where it is needed */
    session->connection = self->sponsor->connection;
    self->sponsor->connection = fresh;
    json_put_raw_text(session->config, "token", token);
    session->silence = MIN(session->silence, json_number(welcome, "lease") / 2);
    barn_grid_log(self->node.host, "pilot %" PRId64 " is on %s at %s, for %s", self->id,
                  json_text(self->node.settings, "node"), json_text(welcome, "site"),
                  json_text_or(welcome, "user", json_flag(body, "confined") ? "the group" : "one user"));
    return true;
}

static void collect_finished(pilot *self) {
    for (size_t i = self->attempts->len; i-- > 0;)
        if (barn_grid_attempt_is_over(self->attempts->pdata[i]))
            g_queue_push_head(&self->spare, barn_grid_attempt_free(g_ptr_array_steal_index_fast(self->attempts, i)));
}

static void drop_attempts(pilot *self) {
    for (size_t i = 0; i < self->attempts->len; i++) barn_grid_attempt_cancel(self->attempts->pdata[i], false);
    for (size_t i = 0; i < self->attempts->len; i++) barn_grid_close(barn_grid_attempt_free(self->attempts->pdata[i]));
    g_ptr_array_set_size(self->attempts, 0);
    while (self->spare.length) barn_grid_close(g_queue_pop_head(&self->spare));
}

static json_object *sync_with_server(pilot *self, barn_error *err) {
    collect_finished(self);
    g_autoptr(json_object) body = json_with("held", json_object_new_array());
    for (size_t i = 0; i < self->attempts->len; i++) {
        size_t log_size = MIN(BEAT_LOG, ALL_BEAT_LOGS / self->attempts->len);
        json_object *beat = barn_grid_attempt_beat(self->attempts->pdata[i], log_size);
        if (beat) json_append(json_get(body, "held"), beat);
    }
    json_put_integer(body, "turn", ++self->turn);
    json_put_real(body, "wait", self->session->silence / 2);
    return barn_grid_call(self->session, "/api/pilot/sync", body, err);
}

static void obey(pilot *self, const json_object *answer) {
    const json_object *cancel = json_get(answer, "cancel"), *orders = json_get(answer, "jobs");
    for (size_t i = 0; i < json_length(cancel); i++)
        for (size_t k = 0; k < self->attempts->len; k++)
            if (barn_grid_attempt_is(self->attempts->pdata[k], json_at(cancel, i)))
                barn_grid_attempt_cancel(self->attempts->pdata[k], true);
    collect_finished(self);
    for (size_t i = 0; i < json_length(orders); i++) {
        barn_grid *connection = self->spare.length ? g_queue_pop_head(&self->spare) : barn_grid_copy(self->session);
        grid_attempt *attempt = barn_grid_attempt_start(&self->node, json_at(orders, i), connection);
        if (attempt)
            g_ptr_array_add(self->attempts, attempt);
        else
            self->node.broken = true;
    }
}

static void answer_questions(pilot *self, const json_object *questions) {
    for (size_t i = 0; i < json_length(questions); i++)
        for (size_t k = 0; k < self->attempts->len; k++)
            if (barn_grid_attempt_is(self->attempts->pdata[k], json_at(questions, i)))
                barn_grid_attempt_show(self->attempts->pdata[k], json_at(questions, i), self->session);
}

/* Returns why the pilot ends in good order, or else NULL. */
static char *work(pilot *self, barn_error *err) {
    while (!must_stop(self)) {
        g_autoptr(json_object) answer = sync_with_server(self, err);
        if (!answer && err->code != BARN_ERROR_CANCELLED) return NULL;
        if (json_get(answer, "stop")) return g_strdup(json_text(answer, "stop"));
        obey(self, answer);
        answer_questions(self, json_get(answer, "questions"));
    }
    if (!self->node.broken)
        return g_strdup(seconds_now() > self->deadline ? "its time is over" : "it was told to stop");
    if (barn_grid_check_disk(&self->node, err))
        barn_fail(err, BARN_ERROR_FAILED, "the node ran out of disk or threads");
    return NULL;
}

static void leave(pilot *self, const char *reason, bool failed) {
    g_autofree char *valid = g_utf8_make_valid(reason, -1);
    g_autoptr(json_object) body = json_with("reason", json_object_new_string(valid));
    json_put_flag(body, "failed", failed);
    self->session->stop = (barn_stop){0};
    self->session->patience = self->session->silence = FAREWELL_PATIENCE;
    json_object_put(barn_grid_call(self->session, "/api/pilot/leave", body, NULL));
    if (!failed) barn_grid_log(self->node.host, "pilot %" PRId64 " ends: %s", self->id, reason);
}

/* A pilot that the server has given up for lost starts afresh, if its credential allows that. */
static bool serve(pilot *self, barn_error *err) {
    barn_error failure = {0};
    bool sound = barn_grid_check_node(&self->node, &failure);
    for (bool given_up = true; given_up;) {
        if (!enrol(self, err)) return false;
        g_autofree char *reason = sound ? work(self, &failure) : NULL;
        given_up = self->session->status == 401;
        drop_attempts(self);
        if (!given_up) leave(self, reason ? reason : failure.message, !reason);
        barn_grid_close(g_steal_pointer(&self->session));
        if (reason) return true;
    }
    return barn_fail(err, failure.code, "%s", failure.message);
}

static void hide_credentials(const barn_grid *grid, json_object *settings) {
    const char *paths[] = {grid->config_path, json_text(grid->config, "key"), json_text(grid->config, "certificate")};
    if (!json_get(settings, "hidden")) json_put_array(settings, "hidden");
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        if (paths[i]) json_append_raw_text(json_get(settings, "hidden"), paths[i]);
}

bool barn_grid_pilot(barn_grid *grid, const char *settings, const barn_grid_host *host, barn_error *err) {
    g_autoptr(json_object) checked = barn_grid_pilot_settings(grid, settings, err);
    if (!checked) return false;
    barn_grid_describe_node(checked);
    hide_credentials(grid, checked);
    bool confines = !json_get(checked, "contain") && barn_grid_can_confine();
    if (!confines && !json_get(checked, "contain"))
        barn_grid_log(host, "this machine gives no user namespaces and 'contain' is not set, so jobs are not confined");
    prctl(PR_SET_DUMPABLE, 0); /* jobs may run as the same user, and must not read this process's memory */
    double time = json_number(checked, "time");
    g_autoptr(barn_grid) sponsor = barn_grid_copy(grid);
    g_autoptr(GPtrArray) attempts = g_ptr_array_new();
    pilot self = {
        .node = {.host = host, .settings = checked, .confines = confines, .installing = PTHREAD_MUTEX_INITIALIZER},
        .sponsor = sponsor,
        .attempts = attempts,
        .deadline = time > 0 ? seconds_now() + time : G_MAXDOUBLE};
    sponsor->stop = (barn_stop){must_stop, &self};
    sponsor->patience = json_number_or(grid->config, "patience", PATIENCE);
    sponsor->reached = json_get(grid->config, "pilot") != NULL; /* with nobody watching, it waits for the server */
    return serve(&self, err);
}
