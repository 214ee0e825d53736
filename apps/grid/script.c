/* script.c - the script that fetches barn to a bare node, and starts a pilot.
 * The token travels in here-documents, so it is in no command line and no environment. */
#include "grid/script.h"
#include "grid/client.h"

static const char fetch_lines[] =
    "cache=${TMPDIR:-/tmp}/barn-cache-$(id -u)\n"
    "mkdir -p -m 700 \"$cache\"\n"
    "test -O \"$cache\" -a ! -L \"$cache\"\n"
    "barn=$cache/$hash/bin/barn\n"
    "if [ ! -x \"$barn\" ]; then\n"
    "    new=$(mktemp -d \"$cache/new.XXXXXX\")\n"
    "    trap 'rm -rf \"$new\"' EXIT\n"
    "    printf '%s' \"$ca\" >\"$new/ca.pem\"\n"
    "    curl -fsS --retry 5 ${ca:+--cacert \"$new/ca.pem\"} -K - -o \"$new/barn.tar.gz\" "
    "\"$url/api/runtime.tar.gz\" <<'END'\n"
    "header = \"Authorization: Bearer TOKEN\"\n"
    "END\n"
    "    echo \"$hash  $new/barn.tar.gz\" | sha256sum -c --quiet\n"
    "    tar -xzf \"$new/barn.tar.gz\" -C \"$new\"\n"
    "    mv -T \"$new/barn\" \"$cache/$hash\" || test -x \"$barn\"\n"
    "    rm -rf \"$new\"\n"
    "fi\n";

static void assign(GString *script, const char *name, const char *value) {
    g_autofree char *quoted = g_shell_quote(value);
    g_string_append_printf(script, "%s=%s\n", name, quoted);
}

char *barn_grid_script(json_object *config, const char *program, const char *hash) {
    GString *script = g_string_new("set -e\n");
    if (program) {
        assign(script, "barn", program);
    } else {
        assign(script, "url", json_text(config, "url"));
        assign(script, "hash", hash);
        assign(script, "ca", json_text_or(config, "ca", ""));
        g_autoptr(GString) lines = g_string_new(fetch_lines);
        g_string_replace(lines, "TOKEN", json_text(config, "token"), 1);
        g_string_append(script, lines->str);
    }
    g_string_append_printf(script, "exec \"$barn\" grid pilot --config - <<'END'\n%s\nEND\n", json_print(config));
    return g_string_free(script, false);
}

char *barn_grid_pilot_script(barn_grid *grid, const char *settings, barn_error *err) {
    g_autoptr(json_object) checked = barn_grid_pilot_settings(grid, settings, err);
    g_autoptr(json_object) runtime = checked ? barn_grid_call(grid, "/api/runtime", NULL, err) : NULL;
    if (!runtime) return NULL;
    g_autoptr(json_object) limits = json_object_new_object();
    json_put_same(limits, "site", checked);
    json_put_same(limits, "user", checked);
    g_autoptr(json_object) config = barn_grid_call(grid, "/api/pilots/ticket", limits, err);
    if (!config) return NULL;
    json_put_same(config, "url", grid->config);
    json_put_same(config, "patience", grid->config);
    json_put_optional(config, "pilot", g_steal_pointer(&checked));
    g_autofree char *script = barn_grid_script(config, NULL, json_text_or(runtime, "hash", ""));
    return g_strconcat("#!/bin/sh\n", script, NULL);
}
