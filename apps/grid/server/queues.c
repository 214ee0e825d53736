/* queues.c - task queues of like jobs, and the choice among them: first by fair share, then by priority. */
#include "grid/server/server.h"
#include <math.h>

static const double MEMORY_SECONDS = 3600; /* past use fades by 1/e in this time */
enum { GRACES_FOR_A_SENT_PILOT = 10, JOBS_AHEAD = 32 };

void grid_free_account(void *account) {
    g_free(((grid_account *)account)->name);
    g_free(((grid_account *)account)->credential);
    g_free(account);
}

grid_account *grid_account_of(grid_server *server, const char *name) {
    grid_account *account = g_hash_table_lookup(server->accounts, name);
    if (account) return account;
    g_autoptr(json_object) row = db_row(&server->db, "SELECT * FROM users WHERE name = $1", TEXT(name));
    account = g_new(grid_account, 1);
    *account = (grid_account){.name = g_strdup(name),
                              .credential = g_strdup(json_text(row, "credential")),
                              .share = json_number_or(row, "share", 1),
                              .recent = json_number(row, "recent"),
                              .recent_at = json_number(row, "recent_at")};
    g_hash_table_insert(server->accounts, account->name, account);
    return account;
}

static double recent_use(const grid_account *account, double now) {
    return account->recent * exp(MIN(account->recent_at - now, 0) / MEMORY_SECONDS);
}

void grid_charge(grid_server *server, grid_account *account, double core_seconds) {
    account->recent = recent_use(account, server->now) + core_seconds;
    account->recent_at = server->now;
}

/* Cores in use now plus their recent average, for each share. */
static double load_of(const grid_account *account, double now) {
    return ((double)account->cores + recent_use(account, now) / MEMORY_SECONDS) / account->share;
}

static grid_queue queue_for(grid_server *server, json_object *needs) {
    return (grid_queue){.account = grid_account_of(server, json_text(needs, "owner")),
                        .cores = json_integer_or(needs, "cores", 1),
                        .priority = json_integer(needs, "priority"),
                        .memory = json_number(needs, "memory"),
                        .time = json_number(needs, "time"),
                        .needs = needs,
                        .sites = json_get(needs, "site"),
                        .tags = json_get(needs, "tags"),
                        .avoid = json_get(needs, "avoid"),
                        .avoiding = json_get(needs, "avoid") != NULL};
}

static grid_queue *add_queue(grid_server *server, int64_t id, json_object *needs) {
    grid_queue *queue = g_new(grid_queue, 1);
    *queue = queue_for(server, json_object_get(needs));
    queue->id = id;
    queue->doubted = server->now;
    queue->served = server->matches;
    queue->account->queues++;
    g_hash_table_insert(server->queues, &queue->id, queue);
    return queue;
}

void grid_free_queue(void *queue) {
    json_object_put(((grid_queue *)queue)->needs);
    g_free(((grid_queue *)queue)->why);
    json_object_put(((grid_queue *)queue)->ahead);
    g_free(queue);
}

void grid_load_queues(grid_server *server) {
    g_hash_table_remove_all(server->queues);
    g_hash_table_remove_all(server->accounts);
    g_autoptr(json_object) queues =
        db_rows(&server->db, "SELECT id, needs, (SELECT COUNT(*) FROM jobs WHERE queue = q.id) AS n FROM queues q");
    for (size_t i = 0; i < json_length(queues); i++) {
        const json_object *row = json_at(queues, i);
        g_autoptr(json_object) needs = db_parse(row, "needs");
        add_queue(server, json_integer(row, "id"), needs)->waiting = json_integer(row, "n");
    }
    g_autoptr(json_object) running = db_rows(&server->db, "SELECT owner, cores FROM attempts WHERE ended IS NULL");
    for (size_t i = 0; i < json_length(running); i++) {
        grid_account *account = grid_account_of(server, json_text(json_at(running, i), "owner"));
        account->running++;
        account->cores += json_integer(json_at(running, i), "cores");
    }
    server->arrivals++;
}

/* Of the sites that the job allows, those that hold all of its input that the catalogue knows. If none does, the job
 * may run at any of them, and reads from afar. */
static json_object *sites_for(grid_server *server, const char *owner, const json_object *spec, json_object *allowed,
                              int64_t index) {
    if (!json_length(allowed)) allowed = NULL;
    g_autoptr(json_object) sites = json_object_get(allowed);
    const json_object *inputs = json_get(spec, "input_data");
    for (size_t i = 0; i < json_length(inputs); i++) {
        g_autofree char *name = barn_grid_expand(json_text_at(inputs, i), index);
        g_autoptr(json_object) replicas = grid_replicas_of(server, name, owner);
        if (!json_length(replicas)) continue;
        g_autoptr(json_object) before = g_steal_pointer(&sites);
        sites = json_object_new_array();
        for (size_t k = 0; k < json_length(replicas); k++) {
            const char *site = json_text(json_at(replicas, k), "site");
            if (!before || json_has_text(before, site)) json_append_raw_text(sites, site);
        }
        if (!json_length(sites)) return json_object_get(allowed);
    }
    return g_steal_pointer(&sites);
}

static json_object *needs_of(grid_server *server, const char *owner, const json_object *spec, int64_t index,
                             json_object *retry) {
    json_object *needs = json_with("owner", json_object_new_string(owner));
    g_autoptr(json_object) requirements = NULL;
    if (json_get(spec, "requirements")) json_object_deep_copy(json_get(spec, "requirements"), &requirements, NULL);
    barn_grid_expand_all(requirements, index);
    json_put_integer(needs, "priority", json_integer(spec, "priority"));
    json_put_integer(needs, "cores", json_integer_or(requirements, "cores", 1));
    json_put_same(needs, "memory", requirements);
    json_put_same(needs, "time", requirements);
    json_put_same(needs, "tags", requirements);
    json_put_optional(needs, "site", sites_for(server, owner, spec, json_get(requirements, "site"), index));
    if (json_length(json_get(retry, "avoid"))) json_put_same(needs, "avoid", retry);
    json_put_same(needs, "doubt", retry);
    return needs;
}

static void enqueue_alike(grid_server *server, json_object *needs, int64_t first, int64_t last) {
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, json_print(needs), -1);
    hash[15] = 0;
    int64_t id = g_ascii_strtoll(hash, NULL, 16);
    int64_t count =
        db_change(&server->db,
                  "UPDATE jobs SET state = 'queued', queue = $3 WHERE id BETWEEN $1 AND $2 AND state = 'waiting' "
                  "AND NOT EXISTS (SELECT 1 FROM follows WHERE follower = jobs.id)",
                  INT(first), INT(last), INT(id));
    if (!count) return;
    grid_queue *queue = g_hash_table_lookup(server->queues, &id);
    if (!queue) {
        queue = add_queue(server, id, needs);
        db_write(&server->db, "INSERT INTO queues VALUES ($1, $2)", INT(id), TEXT(json_print(needs)));
    }
    queue->waiting += count;
    g_clear_pointer(&queue->ahead, json_object_put);
    queue->doubted = server->now;
    server->arrivals++;
}

void grid_enqueue(grid_server *server, const char *owner, const json_object *spec, int64_t origin, int64_t first,
                  int64_t last, json_object *retry) {
    bool differ =
        json_length(json_get(spec, "input_data")) || strstr(json_text_or(spec, "requirements", ""), "{index}");
    int64_t step = differ ? 1 : last - first + 1;
    for (int64_t id = first; id <= last; id += step) {
        g_autoptr(json_object) needs = needs_of(server, owner, spec, id - origin, retry);
        enqueue_alike(server, needs, id, id + step - 1);
    }
}

static void shorten(grid_server *server, grid_queue *queue) {
    int64_t id = queue->id;
    if (--queue->waiting > 0) return;
    db_write(&server->db, "DELETE FROM queues WHERE id = $1", INT(id));
    queue->account->queues--;
    g_hash_table_remove(server->queues, &id);
}

void grid_dequeue(grid_server *server, int64_t id) {
    grid_queue *queue = g_hash_table_lookup(server->queues, &id);
    if (!queue) return;
    g_clear_pointer(&queue->ahead, json_object_put);
    shorten(server, queue);
}

json_object *grid_take_first(grid_server *server, grid_queue *queue) {
    if (!json_length(queue->ahead)) {
        json_object_put(queue->ahead);
        queue->ahead = db_rows(&server->db,
                               "SELECT j.*, (SELECT submitted FROM specs WHERE id = j.spec) AS submitted, $3 AS links, "
                               "COALESCE((SELECT 1 FROM waits WHERE job = j.id LIMIT 1), "
                               "(SELECT 1 FROM follows WHERE job = j.id LIMIT 1), 0) AS awaited FROM "
                               "(SELECT id, spec, attempts FROM jobs WHERE queue = $1 ORDER BY id LIMIT $2) j "
                               "ORDER BY id DESC",
                               INT(queue->id), INT(JOBS_AHEAD), INT(server->links));
    }
    size_t count = json_length(queue->ahead);
    if (!count) return NULL;
    json_object *job = json_object_get(json_at(queue->ahead, count - 1));
    json_object_array_del_idx(queue->ahead, count - 1, 1);
    shorten(server, queue);
    return job;
}

static bool node_meets_job(const grid_queue *queue, const grid_offer *offer) {
    if (queue->cores > offer->cores || queue->memory > offer->memory || queue->time > offer->time) return false;
    if (queue->sites && !json_has_text(queue->sites, offer->site)) return false;
    for (size_t i = 0; i < json_length(queue->tags); i++)
        if (!json_has_text(offer->tags, json_text_at(queue->tags, i)) &&
            !json_has_text(offer->only_tags, json_text_at(queue->tags, i)))
            return false;
    if (!queue->avoiding || !offer->node) return true;
    g_autofree char *place = g_strconcat(offer->site, "/", offer->node, NULL);
    return !json_has_text(queue->avoid, place);
}

static bool job_meets_pilot(const grid_queue *queue, const grid_offer *offer) {
    if (queue->cores < offer->min_cores || (offer->serves && strcmp(offer->serves, queue->account->name) != 0))
        return false;
    for (size_t i = 0; i < json_length(offer->only_tags); i++)
        if (json_has_text(queue->tags, json_text_at(offer->only_tags, i))) return true;
    return !json_length(offer->only_tags);
}

bool grid_fits(const grid_queue *queue, const grid_offer *offer) {
    return job_meets_pilot(queue, offer) && node_meets_job(queue, offer);
}

static bool comes_before(const grid_queue *a, const grid_queue *b, double now) {
    if (a->account == b->account) return a->priority != b->priority ? a->priority > b->priority : a->served < b->served;
    double load_a = load_of(a->account, now), load_b = load_of(b->account, now);
    return load_a != load_b ? load_a < load_b : strcmp(a->account->name, b->account->name) < 0;
}

grid_queue *grid_choose(grid_server *server, const grid_offer *offer) {
    grid_queue *best = NULL, *queue;
    GHashTableIter each;
    g_hash_table_iter_init(&each, server->queues);
    while (offer->cores > 0 && g_hash_table_iter_next(&each, NULL, (void **)&queue))
        if (grid_fits(queue, offer) && (!best || comes_before(queue, best, server->now))) best = queue;
    return best;
}

static bool fits_elsewhere(grid_server *server, json_object *needs) {
    grid_queue queue = queue_for(server, needs);
    const grid_pilot *pilot;
    GHashTableIter each;
    g_hash_table_iter_init(&each, server->proofs);
    while (g_hash_table_iter_next(&each, NULL, (void **)&pilot)) {
        grid_offer offer = grid_pilot_offer(server, pilot);
        if (grid_fits(&queue, &offer)) return true;
    }
    return false;
}

bool grid_other_node_fits(grid_server *server, const char *owner, const json_object *spec, int64_t index,
                          json_object *retry) {
    g_autoptr(json_object) needs = needs_of(server, owner, spec, index, retry);
    return fits_elsewhere(server, needs);
}

/* Whether a batch system holds a pilot that could take the queue's jobs. */
static bool pilot_is_coming(grid_server *server, const grid_queue *queue) {
    const json_object *sites = json_get(server->settings, "sites");
    for (size_t i = 0; i < json_length(sites); i++) {
        grid_offer offer = grid_offer_of(json_get(json_at(sites, i), "pilot"));
        if (json_text_is(json_at(sites, i), "batch", "local") || !grid_fits(queue, &offer)) continue;
        const grid_pilot *pilot;
        GHashTableIter each;
        g_hash_table_iter_init(&each, server->pilots);
        while (g_hash_table_iter_next(&each, NULL, (void **)&pilot))
            if (!pilot->started && json_text_is(pilot->row, "site", offer.site)) return true;
    }
    return false;
}

static bool is_in_doubt(grid_server *server, const grid_queue *queue) {
    double waited = server->now - queue->doubted;
    if (!json_get(queue->needs, "doubt") || waited > GRACES_FOR_A_SENT_PILOT * server->grace) return false;
    return waited < server->grace || pilot_is_coming(server, queue);
}

void grid_review_avoidance(grid_server *server) {
    g_autoptr(GArray) hopeless = g_array_new(false, false, sizeof(int64_t));
    grid_queue *queue;
    GHashTableIter each;
    g_hash_table_iter_init(&each, server->queues);
    while (g_hash_table_iter_next(&each, NULL, (void **)&queue)) {
        bool avoiding = queue->avoid && (is_in_doubt(server, queue) || fits_elsewhere(server, queue->needs));
        server->arrivals += queue->avoiding && !avoiding;
        queue->avoiding = avoiding;
        if (!avoiding && json_text_is(queue->needs, "doubt", "failed")) g_array_append_val(hopeless, queue->id);
    }
    for (size_t i = 0; i < hopeless->len; i++) grid_fail_queue(server, g_array_index(hopeless, int64_t, i));
}

void grid_acquit_node(grid_server *server, const json_object *success) {
    g_autofree char *place = g_strconcat(json_text(success, "site"), "/", json_text(success, "node"), NULL);
    grid_queue *queue;
    GHashTableIter each;
    g_hash_table_iter_init(&each, server->queues);
    while (g_hash_table_iter_next(&each, NULL, (void **)&queue))
        if (json_has_text(queue->avoid, place) && json_text_is(success, "owner", queue->account->name))
            queue->doubted = 0;
}

/* Whether a pilot that runs, or one that the director could send, meets these needs apart from one (or NULL). */
static bool can_be_met(grid_server *server, json_object *all, const char *except) {
    g_autoptr(json_object) needs = NULL;
    json_object_deep_copy(all, &needs, NULL);
    json_object_object_del(needs, "avoid");
    if (except) json_object_object_del(needs, except);
    grid_queue queue = queue_for(server, needs);
    const json_object *sites = json_get(server->settings, "sites");
    for (size_t i = 0; i < json_length(sites); i++) {
        grid_offer offer = grid_offer_of(json_get(json_at(sites, i), "pilot"));
        if (grid_fits(&queue, &offer)) return true;
    }
    return fits_elsewhere(server, needs);
}

static char *why_stranded(grid_server *server, const grid_queue *queue) {
    static const char *const needs[][2] = {
        {"site", ""}, {"tags", ""}, {"cores", ""}, {"memory", " MB"}, {"time", " s"}};
    for (size_t i = 0; i < G_N_ELEMENTS(needs); i++) {
        json_object *need = json_get(queue->needs, needs[i][0]);
        if (need && can_be_met(server, queue->needs, needs[i][0]))
            return g_strdup_printf("no pilot or site fits it yet: it needs %s %s%s", needs[i][0], json_print(need),
                                   needs[i][1]);
    }
    g_autoptr(json_object) least = json_with("owner", json_object_new_string(queue->account->name));
    if (can_be_met(server, least, NULL))
        return g_strconcat("no pilot or site fits it yet: none meets all of ", json_print(queue->needs), NULL);
    return g_strconcat("no pilot or site fits it yet: none serves ", queue->account->name, NULL);
}

static char *judge(grid_server *server, const grid_queue *queue) {
    if (!can_be_met(server, queue->needs, NULL)) return why_stranded(server, queue);
    if (fits_elsewhere(server, queue->needs)) return g_strdup("the pilots that fit it are busy");
    if (queue->avoid)
        return g_strconcat("it failed on ", json_text_at(queue->avoid, 0), ", and waits for another node", NULL);
    if (pilot_is_coming(server, queue)) return g_strdup("its pilots wait in the batch system");
    return g_strdup("no pilot that fits it has started; `barn grid info` shows the sites");
}

const char *grid_why_queued(grid_server *server, int64_t id) {
    grid_queue *queue = g_hash_table_lookup(server->queues, &id);
    if (!queue) return NULL;
    if (queue->judged != server->now) {
        g_free(queue->why);
        queue->why = judge(server, queue);
        queue->judged = server->now;
    }
    return queue->why;
}
