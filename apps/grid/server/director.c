/* director.c - sends pilots where jobs wait, notices those that fail or never start, and withdraws the surplus.
 * A pilot's row is committed before it is sent, so a pilot that starts is always known. */
#include "grid/server/director.h"
#include "grid/script.h"
#include "grid/server/request.h"
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sys/wait.h>

enum {
    DEFAULT_MAX_PILOTS = 10,
    DEFAULT_START_TIMEOUT = 3600,
    DEFAULT_POLL = 30,
    BATCH_PATIENCE = 1800, /* for which a pilot waits for an absent server */
    LOCAL_PATIENCE = 60,
    MAX_SUBMITTING = 16, /* at once, for each site */
    FREE_FAILURES = 5,   /* in a row, before the site gets a rest */
    LONGEST_REST = 300,
    WITHDRAW_AFTER = 2,
    MAX_QUOTED = 500, /* bytes of a pilot's log */
};

typedef struct {
    const json_object *settings;
    const grid_batch *batch;
    GHashTable *submitting; /* subprocesss, by the pilot's id */
    grid_subprocess *listing, *cancelling;
    GArray *listed;        /* the pilots that the listing must show */
    size_t listings;       /* so far; each is of one cluster, and they take turns */
    json_object *unwanted; /* batch ids to cancel */
    double next_listing, rest_until;
    int failures; /* in a row, up to the pilot `last_failed` */
    int64_t last_failed;
    char *problem;
} site;

struct grid_director {
    site *sites;
    size_t site_count;
    GArray *children; /* local pilots, to wait for */
    bool stopping;
    grid_subprocess *packing;
    char *runtime, *runtime_problem; /* its hash, or why there is none */
    double pack_again;               /* when that problem may have passed */
};

static void free_subprocess(void *subprocess) { grid_subprocess_free(subprocess); }

grid_director *grid_director_new(grid_server *server) {
    const json_object *sites = json_get(server->settings, "sites");
    grid_director *director = g_new0(grid_director, 1);
    director->site_count = json_length(sites);
    director->sites = g_new(site, director->site_count);
    director->children = g_array_new(false, false, sizeof(pid_t));
    for (size_t i = 0; i < director->site_count; i++)
        director->sites[i] =
            (site){.settings = json_at(sites, i),
                   .batch = grid_batch_of(json_at(sites, i)),
                   .submitting = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, free_subprocess),
                   .listed = g_array_new(false, false, sizeof(int64_t)),
                   .unwanted = json_object_new_array()};
    return director;
}

void grid_director_free(grid_director *director) {
    if (!director) return;
    for (site *place = director->sites; place < director->sites + director->site_count; place++) {
        g_hash_table_unref(place->submitting);
        grid_subprocess_free(place->listing);
        grid_subprocess_free(place->cancelling);
        g_array_unref(place->listed);
        json_object_put(place->unwanted);
        g_free(place->problem);
    }
    grid_subprocess_free(director->packing);
    g_array_unref(director->children);
    g_free(director->sites);
    g_free(director->runtime);
    g_free(director->runtime_problem);
    g_free(director);
}

static bool is_from(const site *place, const grid_pilot *pilot) {
    return json_integer(pilot->row, "directed") && json_text_is(pilot->row, "site", json_text(place->settings, "name"));
}

static int newest_first(const void *a, const void *b) {
    return (*(grid_pilot *const *)a)->id < (*(grid_pilot *const *)b)->id ? 1 : -1;
}

static GPtrArray *pilots_from(grid_server *server, const site *place) {
    GPtrArray *pilots = g_ptr_array_new();
    grid_pilot *pilot;
    GHashTableIter each;
    g_hash_table_iter_init(&each, server->pilots);
    while (g_hash_table_iter_next(&each, NULL, (void **)&pilot))
        if (is_from(place, pilot)) g_ptr_array_add(pilots, pilot);
    g_ptr_array_sort(pilots, newest_first);
    return pilots;
}

static void note_problem(grid_server *server, site *place, const char *problem) {
    if (g_strcmp0(problem, place->problem) != 0)
        barn_grid_log(server->host, "site %s: %s", json_text(place->settings, "name"), problem);
    g_free(place->problem);
    place->problem = g_utf8_make_valid(problem, -1);
}

static char *script_stem(const grid_server *server, int64_t pilot) {
    return grid_path(server, "scripts/%" PRId64, pilot);
}

void grid_director_note_end(grid_server *server, const grid_pilot *pilot, const char *state, const char *reason) {
    grid_director *director = server->director;
    for (site *place = director->sites; place < director->sites + director->site_count; place++) {
        if (!is_from(place, pilot)) continue;
        if (!g_str_equal(state, "ended") && json_get(pilot->row, "batch"))
            json_append_raw_text(place->unwanted, json_text(pilot->row, "batch"));
        g_autofree char *stem = script_stem(server, pilot->id);
        g_ptr_array_add(server->doomed, g_strconcat(stem, ".sh", NULL));
        g_ptr_array_add(server->doomed, g_strconcat(stem, ".sub", NULL));
        if (pilot->jobs) place->failures = 0;
        if (pilot->jobs || !g_str_equal(state, "failed") || director->stopping) continue;
        note_problem(server, place, reason);
        place->last_failed = pilot->id;
        if (++place->failures > FREE_FAILURES)
            place->rest_until = server->now + MIN(exp2(place->failures - FREE_FAILURES - 1), LONGEST_REST);
    }
}

/* The hash of the self-contained barn. If there is none yet, has it packed. */
static const char *runtime_hash(grid_server *server) {
    grid_director *director = server->director;
    if (server->now > director->pack_again) g_clear_pointer(&director->runtime_problem, g_free);
    if (!director->runtime && !director->packing && !director->runtime_problem) {
        g_autofree char *path = grid_path(server, "runtime.tar.gz");
        director->packing =
            grid_subprocess_start((const char *[]){server->host->program, "grid", "runtime", path, NULL});
    }
    return director->runtime;
}

static void poll_packing(grid_server *server) {
    grid_director *director = server->director;
    barn_error err;
    if (!director->packing || !grid_subprocess_poll(director->packing, &director->runtime, &err)) return;
    grid_subprocess_free(g_steal_pointer(&director->packing));
    director->pack_again = server->now + LONGEST_REST;
    if (director->runtime)
        g_strchomp(director->runtime);
    else
        director->runtime_problem = g_strdup(err.message);
}

static void note_sent(grid_server *server, site *place, int64_t id, const char *batch, const barn_error *err) {
    grid_pilot *pilot = g_hash_table_lookup(server->pilots, &id);
    if (!batch) {
        g_autofree char *reason = g_utf8_make_valid(err->message, -1);
        if (pilot && !pilot->started) grid_end_pilot(server, pilot, "failed", reason);
        return;
    }
    db_write(&server->db, "UPDATE pilots SET batch = $2 WHERE id = $1", INT(id), TEXT(batch));
    if (pilot)
        json_put_raw_text(pilot->row, "batch", batch);
    else
        json_append_raw_text(place->unwanted, batch);
}

static void poll_submissions(grid_server *server, site *place) {
    int64_t *id;
    grid_subprocess *subprocess;
    GHashTableIter each;
    g_hash_table_iter_init(&each, place->submitting);
    while (g_hash_table_iter_next(&each, (void **)&id, (void **)&subprocess)) {
        g_autofree char *output = NULL;
        barn_error err;
        if (!grid_subprocess_poll(subprocess, &output, &err)) continue;
        g_autofree char *batch = output ? grid_batch_id(output) : NULL;
        if (output && !batch) barn_fail(&err, BARN_ERROR_IO, "the batch system gave no id, but '%.200s'", output);
        note_sent(server, place, *id, batch, &err);
        g_hash_table_iter_remove(&each);
    }
}

static void note_gone(grid_server *server, grid_pilot *pilot) {
    if (pilot->started) {
        grid_end_pilot(server, pilot, "lost", "it was killed, or its node failed");
        return;
    }
    g_autofree char *path = grid_pilot_log_path(server, pilot->id);
    g_auto(grid_fd) log = open(path, O_RDONLY | O_CLOEXEC);
    g_autofree char *tail = g_strstrip(barn_grid_tail(log, MAX_QUOTED, NULL));
    g_autofree char *reason =
        g_strconcat("a pilot ended before it had called the server", *tail ? ": " : "", tail, NULL);
    grid_end_pilot(server, pilot, "failed", reason);
}

static char *number_of(const char *batch) { return g_strndup(batch, (size_t)(grid_batch_cluster(batch) - batch)); }

static void poll_listing(grid_server *server, site *place) {
    g_autofree char *output = NULL;
    barn_error err;
    if (!place->listing || !grid_subprocess_poll(place->listing, &output, &err)) return;
    grid_subprocess_free(g_steal_pointer(&place->listing));
    if (!output) {
        note_problem(server, place, err.message);
        return;
    }
    g_autoptr(GHashTable) present = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    for (char **line = lines; *line; line++) {
        char *batch = grid_batch_id(*line);
        if (batch) g_hash_table_add(present, batch);
    }
    for (size_t i = 0; i < place->listed->len; i++) {
        grid_pilot *pilot = g_hash_table_lookup(server->pilots, &g_array_index(place->listed, int64_t, i));
        g_autofree char *number = pilot ? number_of(json_text_or(pilot->row, "batch", "")) : NULL;
        if (number && !g_hash_table_contains(present, number)) note_gone(server, pilot);
    }
}

static const char *listed_id(grid_server *server, const site *place, size_t index) {
    const grid_pilot *pilot = g_hash_table_lookup(server->pilots, &g_array_index(place->listed, int64_t, index));
    return json_text(pilot->row, "batch");
}

static void start_listing(grid_server *server, site *place) {
    const char *chosen = listed_id(server, place, place->listings++ % place->listed->len);
    for (size_t i = place->listed->len; i-- > 0;)
        if (!g_str_equal(grid_batch_cluster(listed_id(server, place, i)), grid_batch_cluster(chosen)))
            g_array_remove_index_fast(place->listed, i);
    g_autoptr(GStrvBuilder) builder = grid_batch_command(place->batch->list, chosen);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    place->listing = grid_subprocess_start((const char *const *)words);
}

static void check_pilots(grid_server *server, site *place) {
    bool list = place->batch && !place->listing && server->now >= place->next_listing;
    if (list) g_array_set_size(place->listed, 0);
    double timeout = json_number_or(place->settings, "start_timeout", DEFAULT_START_TIMEOUT);
    g_autoptr(GPtrArray) pilots = pilots_from(server, place);
    for (size_t i = 0; i < pilots->len; i++) {
        grid_pilot *pilot = pilots->pdata[i];
        const char *batch = json_text(pilot->row, "batch");
        if (pilot->jobs && pilot->id > place->last_failed) place->failures = 0;
        if (batch && !place->batch && !grid_local_process(batch))
            note_gone(server, pilot);
        else if (!pilot->started && server->now > json_number(pilot->row, "created") + timeout)
            grid_end_pilot(server, pilot, "failed", "a pilot did not start in time");
        else if (!pilot->started && !batch && !g_hash_table_contains(place->submitting, &pilot->id))
            grid_end_pilot(server, pilot, "withdrawn", "the server stopped while sending it");
        else if (list && batch)
            g_array_append_val(place->listed, pilot->id);
    }
    if (!list || !place->listed->len) return;
    start_listing(server, place);
    place->next_listing = server->now + json_number_or(place->settings, "poll", DEFAULT_POLL);
}

/* Those on one cluster; the others are left for the next round. */
static void start_cancelling(site *place) {
    g_autoptr(json_object) all = place->unwanted;
    place->unwanted = json_object_new_array();
    g_autoptr(GStrvBuilder) builder = grid_batch_command(place->batch->cancel, json_text_at(all, 0));
    for (size_t i = 0; i < json_length(all); i++) {
        g_autofree char *number = number_of(json_text_at(all, i));
        if (g_str_equal(grid_batch_cluster(json_text_at(all, i)), grid_batch_cluster(json_text_at(all, 0))))
            g_strv_builder_add(builder, number);
        else
            json_append_raw_text(place->unwanted, json_text_at(all, i));
    }
    g_auto(GStrv) words = g_strv_builder_end(builder);
    place->cancelling = grid_subprocess_start((const char *const *)words);
}

static void cancel_unwanted(site *place) {
    g_autofree char *output = NULL;
    barn_error ended_already;
    if (place->cancelling && !grid_subprocess_poll(place->cancelling, &output, &ended_already)) return;
    grid_subprocess_free(g_steal_pointer(&place->cancelling));
    if (!json_length(place->unwanted)) return;
    if (place->batch) {
        start_cancelling(place);
        return;
    }
    for (size_t i = 0; i < json_length(place->unwanted); i++) {
        pid_t process = grid_local_process(json_text_at(place->unwanted, i));
        if (process) kill(process, SIGKILL);
    }
    json_object_array_del_idx(place->unwanted, 0, json_length(place->unwanted));
}

/* How many more pilots the jobs of one user, or of the group, could use. */
typedef struct {
    char *serves; /* "" for the group */
    double wanted;
    int64_t present;
} demand;

static void free_demand(void *one) {
    g_free(((demand *)one)->serves);
    g_free(one);
}

static demand *demand_of(GHashTable *demands, const char *serves) {
    demand *one = g_hash_table_lookup(demands, serves);
    if (one) return one;
    one = g_new0(demand, 1);
    one->serves = g_strdup(serves);
    g_hash_table_insert(demands, one->serves, one);
    return one;
}

static void count_demand(grid_server *server, const site *place, GHashTable *demands) {
    const json_object *settings = json_get(place->settings, "pilot");
    grid_offer offer = grid_offer_of(settings);
    bool shared = json_flag(place->settings, "group") && !offer.serves;
    const grid_queue *queue;
    GHashTableIter each;
    g_hash_table_iter_init(&each, server->queues);
    while (g_hash_table_iter_next(&each, NULL, (void **)&queue)) {
        if (!grid_fits(queue, &offer)) continue;
        double part = json_text_is(settings, "mode", "multi") ? (double)queue->cores / (double)offer.cores : 1;
        demand_of(demands, shared ? "" : queue->account->name)->wanted += part * (double)queue->waiting;
    }
}

/* Of those who want a pilot, the one who has the fewest. */
static demand *neediest(GHashTable *demands) {
    demand *best = NULL, *one;
    GHashTableIter each;
    g_hash_table_iter_init(&each, demands);
    while (g_hash_table_iter_next(&each, NULL, (void **)&one))
        if (one->wanted > 1e-9 && (!best || one->present < best->present)) best = one;
    return best;
}

/* Enters a pilot with a token that starts only it, and returns its id and its client.conf. */
static json_object *enter_pilot(grid_server *server, const site *place, const char *serves) {
    int64_t id = db_take_ids(&server->db, "pilot", 1);
    const char *name = json_text(place->settings, "name");
    g_autoptr(json_object) grant = json_with("pilot", json_object_new_int64(id));
    json_put_raw_text(grant, "name", name);
    json_put_raw_text(grant, "role", "pilot");
    json_put_raw_text(grant, "site", name);
    json_put_raw_text(grant, "serves", serves);
    json_put_real(grant, "lifetime", json_number_or(place->settings, "start_timeout", DEFAULT_START_TIMEOUT));
    g_autoptr(json_object) ticket = grid_issue(server, grant);
    db_write(&server->db,
             "INSERT INTO pilots (id, state, site, serves, directed, token, created) "
             "VALUES ($1, 'submitted', $2, $3, 1, $4, $5)",
             INT(id), TEXT(name), TEXT(serves), INT(json_integer(ticket, "id")), REAL(server->now));
    grid_load_pilot(server, id);
    json_object *entry = json_with("id", json_object_new_int64(id));
    json_object *config = json_put_optional(entry, "config", grid_client_config(server, json_text(ticket, "token")));
    json_put_integer(config, "patience", place->batch ? BATCH_PATIENCE : LOCAL_PATIENCE);
    json_put_same(config, "pilot", place->settings);
    return entry;
}

static bool can_send(grid_server *server, site *place) {
    if (server->director->stopping || server->now < place->rest_until) return false;
    if (!place->batch || json_get(place->settings, "program") || runtime_hash(server)) return true;
    if (server->director->runtime_problem) note_problem(server, place, server->director->runtime_problem);
    return false;
}

/* Withdraws waiting pilots that no job needs, and appends the new ones to `entries`. */
static void balance(grid_server *server, site *place, json_object *entries) {
    g_autoptr(GHashTable) demands = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_demand);
    count_demand(server, place, demands);
    g_autoptr(GPtrArray) pilots = pilots_from(server, place);
    int64_t present = pilots->len, least = json_integer(place->settings, "min_pilots");
    for (size_t i = pilots->len; i-- > 0;) {
        grid_pilot *pilot = pilots->pdata[i];
        demand *one = demand_of(demands, json_text_or(pilot->row, "serves", ""));
        if (!pilot->started && one->wanted <= 1e-9 && present > least &&
            server->now > json_number(pilot->row, "created") + WITHDRAW_AFTER) {
            grid_end_pilot(server, pilot, "withdrawn", "no job needs it");
            present--;
            continue;
        }
        one->wanted -= !pilot->turn && !pilot->jobs;
        one->present++;
    }
    int64_t most = MAX(json_integer_or(place->settings, "max_pilots", DEFAULT_MAX_PILOTS), least);
    for (; present < most && json_length(entries) + g_hash_table_size(place->submitting) < MAX_SUBMITTING; present++) {
        demand *one = neediest(demands);
        if ((!one && present >= least) || !can_send(server, place)) break;
        if (!one) one = demand_of(demands, json_text_or(json_get(place->settings, "pilot"), "user", ""));
        json_append(entries, enter_pilot(server, place, *one->serves ? one->serves : NULL));
        one->wanted--;
        one->present++;
    }
}

static void send_pilot(grid_server *server, site *place, int64_t id, json_object *config) {
    barn_error err;
    if (!place->batch) {
        pid_t child = 0;
        g_autofree char *batch = grid_local_start(server, place->settings, config, &child, &err);
        if (child) g_array_append_val(server->director->children, child);
        note_sent(server, place, id, batch, &err);
        return;
    }
    g_autofree char *stem = script_stem(server, id), *log = grid_pilot_log_path(server, id);
    g_autofree char *script =
        barn_grid_script(config, json_text(place->settings, "program"), server->director->runtime);
    g_auto(GStrv) words = place->batch->prepare(place->settings, stem, script, log, &err);
    if (words)
        g_hash_table_insert(place->submitting, g_memdup2(&id, sizeof id),
                            grid_subprocess_start((const char *const *)words));
    else
        note_sent(server, place, id, NULL, &err);
}

static void direct_site(grid_server *server, site *place) {
    g_autoptr(json_object) entries = json_object_new_array();
    if (grid_begin(server)) {
        poll_submissions(server, place);
        poll_listing(server, place);
        check_pilots(server, place);
        balance(server, place, entries);
    }
    if (!grid_commit(server, NULL)) return;
    for (size_t i = 0; i < json_length(entries); i++)
        send_pilot(server, place, json_integer(json_at(entries, i), "id"), json_get(json_at(entries, i), "config"));
    grid_commit(server, NULL);
    cancel_unwanted(place);
}

void grid_direct(grid_server *server) {
    grid_director *director = server->director;
    for (size_t i = director->children->len; i-- > 0;)
        if (waitpid(g_array_index(director->children, pid_t, i), NULL, WNOHANG) != 0)
            g_array_remove_index_fast(director->children, i);
    poll_packing(server);
    for (size_t i = 0; i < director->site_count; i++) direct_site(server, &director->sites[i]);
}

bool grid_director_wind_down(grid_server *server) {
    grid_director *director = server->director;
    bool gone = director->children->len == 0;
    for (site *place = director->sites; place < director->sites + director->site_count; place++) {
        g_autoptr(GPtrArray) pilots = pilots_from(server, place);
        for (size_t i = 0; !place->batch && i < pilots->len; i++) {
            pid_t process = grid_local_process(json_text_or(((grid_pilot *)pilots->pdata[i])->row, "batch", ""));
            if (process && !director->stopping) kill(process, SIGTERM);
            gone &= !process;
        }
    }
    director->stopping = true;
    return gone;
}

json_object *grid_director_report(grid_server *server) {
    json_object *sites = json_object_new_array();
    for (size_t i = 0; i < server->director->site_count; i++) {
        const site *place = &server->director->sites[i];
        json_object *row = json_append(sites, json_with("site", json_object_get(json_get(place->settings, "name"))));
        json_put_same(row, "batch", place->settings);
        json_put_integer(row, "max_pilots", json_integer_or(place->settings, "max_pilots", DEFAULT_MAX_PILOTS));
        json_put_same(row, "cores", json_get(place->settings, "pilot"));
        json_put_raw_text(row, "last_problem", place->problem);
    }
    return sites;
}

static bool runtime_is_settled(grid_server *server, grid_request *request) {
    (void)request;
    return runtime_hash(server) || server->director->runtime_problem;
}

static bool runtime_is_there(grid_server *server, grid_request *request) {
    if (runtime_hash(server)) return true;
    if (server->director->runtime_problem) return grid_refuse(request, 500, "%s", server->director->runtime_problem);
    return !may_wait(server, request) && grid_refuse(request, 503, "barn is still being packed");
}

static void name_runtime(grid_server *server, grid_request *request) {
    if (runtime_is_there(server, request))
        grid_reply(request, json_with("hash", json_object_new_string(server->director->runtime)));
}

static void send_runtime(grid_server *server, grid_request *request) {
    g_autofree char *path = grid_path(server, "runtime.tar.gz");
    if (runtime_is_there(server, request)) grid_reply_file(request, path);
}

const grid_route grid_director_routes[] = {
    {"GET", "/api/runtime", ROLE_PEOPLE | ROLE_PILOT, name_runtime, .wakes = runtime_is_settled},
    {"GET", "/api/runtime.tar.gz", ROLE_PEOPLE | ROLE_PILOT, send_runtime, .wakes = runtime_is_settled},
    {0},
};
