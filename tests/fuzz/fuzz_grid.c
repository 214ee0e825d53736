/* fuzz_grid.c - requests to the grid server, without a network.
 * An input is lines of the form "CALLER METHOD PATH BODY", where the caller is a(dmin), u(ser) or p(ilot). Each input
 * gets a new server. No request may break the database, since that would fail the requests of others too. */
#include "grid/modules/modules.h"
#include "grid/system.h"
#include <stdlib.h>

enum { MAX_REQUESTS = 32 };

static const char PILOT_TOKEN[] = "p";

static char *issue_user_token(const grid_server_module *module, grid_server *server, const char *admin) {
    static const char grant[] = "{\"name\": \"user\"}";
    g_autofree char *text = NULL;
    if (module->ask(server, admin, "POST", "/api/tokens", grant, strlen(grant), &text) != 200) abort();
    g_autoptr(json_object) answer = json_tokener_parse(text);
    return g_strdup(json_text(answer, "token"));
}

static void ask_all(const grid_server_module *module, grid_server *server, const char *input) {
    g_autofree char *admin = module->issue_admin_token(server);
    g_autofree char *user = issue_user_token(module, server, admin);
    g_auto(GStrv) lines = g_strsplit(input, "\n", MAX_REQUESTS);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", 4);
        if (g_strv_length(words) < 3 || g_str_has_prefix(words[2], "/api/runtime")) continue;
        const char *token = *words[0] == 'a' ? admin : *words[0] == 'u' ? user : PILOT_TOKEN;
        const char *body = words[3] ? words[3] : "";
        g_autofree char *answer = NULL;
        if (module->ask(server, token, words[1], words[2], body, strlen(body), &answer) >= 500)
            g_error("%s: %s", *line, answer);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const barn_grid_host host = {.program = "false"};
    char directory[] = "/dev/shm/barn-fuzz-XXXXXX"; /* where a commit waits for no disk */
    barn_error err = {0};
    const grid_server_module *module = g_mkdtemp(directory) ? grid_server_load(&err) : NULL;
    grid_server *server =
        module ? module->open(&(barn_grid_server_options){.directory = directory}, &host, &err) : NULL;
    if (!server) g_error("no server: %s", err.message);
    g_autofree char *input = g_strndup(size ? (const char *)data : "", size);
    ask_all(module, server, input);
    module->close(server);
    barn_grid_remove_tree(directory);
    return 0;
}
