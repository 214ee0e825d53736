/* grid_admin.c - the subverbs of `barn grid` about users, nodes, software and the catalogue. */
#include "grid.h"

static json_object *ask(const char *path, json_object *body, barn_error *err) {
    g_autoptr(barn_grid) grid = barn_grid_open(cli_grid.config, err);
    return cli_grid_call(grid, path, body, err);
}

static bool post(const char *path, json_object *body, barn_error *err) {
    g_autoptr(json_object) answer = ask(path, body, err);
    return answer != NULL;
}

static bool print_list(const cli_call *call, const char *path, json_object *body, const char *key, const char *columns,
                       barn_error *err) {
    g_autoptr(json_object) answer = ask(path, body, err);
    if (answer) cli_grid_print(call, json_get(answer, key), columns);
    return answer != NULL;
}

bool cli_grid_info(cli_call *call, barn_error *err) {
    static const char *const sections[][3] = {
        {"users", "Users", "name waiting queued running done failed killed share"},
        {"queues", "Queues", "owner jobs priority cores memory time site tags"},
        {"sites", "Sites", "site batch submitted running max_pilots last_problem"},
        {"aside", "Nodes set aside", "site node until reason"},
        {"usage", "Use, in seconds and megabytes", "owner site attempts cpu wall peak_memory"},
    };
    g_autoptr(json_object) overview = ask("/api/overview", NULL, err);
    if (overview && call->json) cli_print_take_json(json_object_get(overview));
    for (size_t i = 0; overview && !call->json && i < G_N_ELEMENTS(sections); i++) {
        json_object *rows = json_get(overview, sections[i][0]);
        if (!json_object_array_length(rows)) continue;
        printf("%s%s:\n", i ? "\n" : "", sections[i][1]);
        cli_grid_print(call, rows, sections[i][2]);
    }
    return overview != NULL;
}

bool cli_grid_token(cli_call *call, barn_error *err) {
    bool describes = cli_grid.role || cli_grid.subject || cli_grid.site || cli_grid.user || cli_grid.lifetime;
    if (!call->count && (call->output || describes))
        return barn_fail(err, BARN_ERROR_USAGE, "these options are for a new credential; give its NAME");
    if (call->output && call->outputs[1]) return barn_fail(err, BARN_ERROR_USAGE, "a credential takes one -o");
    if (call->output && !(cli_check_writable(call->output, err) && cli_check_all_replaced(call, err))) return false;
    if (!call->count)
        return print_list(call, "/api/tokens", NULL, "tokens", "id name role site serves expires revoked subject", err);
    g_autoptr(json_object) grant = json_object_new_object();
    json_put_raw_text(grant, "name", call->arguments[0]);
    json_put_raw_text(grant, "role", cli_grid.role);
    json_put_raw_text(grant, "subject", cli_grid.subject);
    json_put_raw_text(grant, "site", cli_grid.site);
    json_put_raw_text(grant, "serves", cli_grid.user);
    json_put_raw_text(grant, "lifetime", cli_grid.lifetime);
    g_autoptr(json_object) issued = ask("/api/tokens", grant, err);
    if (!issued) return false;
    json_object *config = json_get(issued, "config");
    g_autofree char *text =
        g_strconcat(json_object_to_json_string_ext(config, JSON_C_TO_STRING_NOSLASHESCAPE), "\n", NULL);
    if (!call->output) return fputs(text, stdout), true;
    g_autoptr(GError) error = NULL;
    return g_file_set_contents_full(call->output, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, &error) ||
           barn_fail(err, BARN_ERROR_IO, "%s", error->message);
}

bool cli_grid_revoke(cli_call *call, barn_error *err) {
    g_autoptr(json_object) body = json_object_new_object();
    cli_grid_put_number(body, "id", call->arguments[0]);
    json_put_flag(body, "keep_jobs", cli_grid.keep_jobs);
    return post("/api/tokens/revoke", body, err);
}

bool cli_grid_share(cli_call *call, barn_error *err) {
    char *end;
    double share = g_ascii_strtod(call->arguments[1], &end);
    if (*end || !(share > 0)) return barn_fail(err, BARN_ERROR_USAGE, "a share is a number above 0");
    g_autoptr(json_object) body = json_object_new_object();
    json_put_raw_text(body, "user", call->arguments[0]);
    json_put_number(body, "share", share);
    return post("/api/shares", body, err);
}

bool cli_grid_aside(cli_call *call, barn_error *err) {
    if (cli_grid.restore && cli_grid.time) return barn_fail(err, BARN_ERROR_USAGE, "--restore takes no --time");
    g_autoptr(json_object) body = json_object_new_object();
    json_put_raw_text(body, "site", call->arguments[0]);
    json_put_raw_text(body, "node", call->arguments[1]);
    json_put_raw_text(body, "time", cli_grid.restore ? "0" : cli_grid.time);
    return post("/api/nodes/aside", body, err);
}

static bool put_file(json_object *object, const char *key, const char *path, barn_error *err) {
    g_autofree char *text = path ? cli_grid_read(path, err) : NULL;
    json_put_raw_text(object, key, text);
    return text || !path;
}

bool cli_grid_credential(cli_call *call, barn_error *err) {
    if (call->count || cli_grid.remove == (cli_grid.token || cli_grid.proxy))
        return barn_fail(err, BARN_ERROR_USAGE, "expected --token or --proxy, or else --remove");
    g_autoptr(json_object) body = json_object_new_object();
    if (cli_grid.token) json_put_raw_text(body, "token_hosts", g_getenv("BARN_TOKEN_HOSTS"));
    return put_file(body, "token", cli_grid.token, err) && put_file(body, "proxy", cli_grid.proxy, err) &&
           post("/api/credential", body, err);
}

bool cli_grid_software(cli_call *call, barn_error *err) {
    if (!call->count) return print_list(call, "/api/software", NULL, "software", "name version owner hash", err);
    g_auto(GStrv) pair = g_strsplit(call->arguments[0], "/", 2);
    if (call->count != 2 || g_strv_length(pair) != 2)
        return barn_fail(err, BARN_ERROR_USAGE, "expected NAME/VERSION PATH");
    g_autoptr(barn_grid) grid = barn_grid_open(cli_grid.config, err);
    return grid && barn_grid_publish(grid, pair[0], pair[1], call->arguments[1], err);
}

bool cli_grid_replica(cli_call *call, barn_error *err) {
    g_autoptr(json_object) body = json_object_new_object();
    if (call->count == 1 && !cli_grid.remove) {
        json_put_raw_text(body, "names", call->arguments[0]);
        return print_list(call, "/api/replicas/find", body, call->arguments[0], "site url", err);
    }
    json_object *replica = json_object_new_object();
    static const char *const keys[] = {"name", "site", "url"};
    for (size_t i = 0; i < MIN(call->count, G_N_ELEMENTS(keys)); i++)
        json_put_raw_text(replica, keys[i], call->arguments[i]);
    json_put(body, "replicas", replica);
    json_put_flag(body, "remove", cli_grid.remove);
    return post("/api/replicas", body, err);
}
