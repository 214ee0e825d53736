/* grid_daemons.c - the subverbs of `barn grid` that are the server, a pilot, or a pilot's processes. */
#include "grid.h"
#include <signal.h>

static bool is_interrupted(void *flag) { return *(atomic_bool *)flag; }

static void log_line(void *context, const char *line) {
    (void)context;
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%F %T"), *text = cli_printable(line, -1);
    fprintf(stderr, "%s %s\n", time, text);
}

/* In the self-contained barn, the process's own file is the dynamic linker. */
static barn_grid_host this_host(void) {
    static char *program;
    const char *starter = g_getenv("BARN_PROGRAM");
    if (!program) program = starter ? g_canonicalize_filename(starter, NULL) : g_file_read_link("/proc/self/exe", NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    return (barn_grid_host){.program = program, .log = log_line};
}

static barn_grid_host stoppable_host(void) {
    barn_grid_host host = this_host();
    host.stop = (barn_stop){is_interrupted, cli_catch_interrupt()};
    return host;
}

bool cli_grid_serve(cli_call *call, barn_error *err) {
    if (!cli_grid.directory || call->count) return barn_fail(err, BARN_ERROR_USAGE, "expected --dir DIR");
    if (cli_grid.pilots < 0) return barn_fail(err, BARN_ERROR_USAGE, "--pilots cannot be negative");
    barn_grid_server_options options = {cli_grid.directory, cli_grid.listen, cli_grid.port, cli_grid.pilots,
                                        cli_grid.database};
    barn_grid_host host = stoppable_host();
    return barn_grid_serve(&options, &host, err);
}

static char *pilot_settings(const cli_call *call, barn_error *err) {
    if (call->count) {
        barn_fail(err, BARN_ERROR_USAGE, "expected only options, but '%s' follows", call->arguments[0]);
        return NULL;
    }
    g_autofree char *text = cli_grid.settings ? cli_grid_read(cli_grid.settings, err) : g_strdup("{}");
    if (!text) return NULL;
    g_autoptr(json_object) settings = json_tokener_parse(text);
    if (!json_object_is_type(settings, json_type_object)) return g_steal_pointer(&text); /* the library says why */
    json_put_raw_text(settings, "site", cli_grid.site);
    json_put_raw_text(settings, "node", cli_grid.node);
    json_put_raw_text(settings, "user", cli_grid.user);
    json_put_raw_text(settings, "mode", cli_grid.mode);
    cli_grid_put_number(settings, "cores", cli_grid.cores);
    json_put_raw_text(settings, "memory", cli_grid.memory);
    json_put_raw_text(settings, "time", cli_grid.time);
    json_put_raw_text(settings, "idle", cli_grid.idle);
    json_put_raw_text(settings, "scratch", cli_grid.scratch);
    cli_grid_put_list(settings, "tags", cli_grid.tags);
    return g_strdup(json_object_get_string(settings));
}

bool cli_grid_pilot(cli_call *call, barn_error *err) {
    g_autofree char *settings = pilot_settings(call, err);
    g_autoptr(barn_grid) grid = settings ? barn_grid_open(cli_grid.config, err) : NULL;
    barn_grid_host host = stoppable_host();
    return grid && barn_grid_pilot(grid, settings, &host, err);
}

static bool print_and_free(char *text, const char *end) {
    if (text) printf("%s%s", text, end);
    barn_free(text);
    return text != NULL;
}

bool cli_grid_script(cli_call *call, barn_error *err) {
    g_autofree char *settings = pilot_settings(call, err);
    g_autoptr(barn_grid) grid = settings ? barn_grid_open(cli_grid.config, err) : NULL;
    return grid && print_and_free(barn_grid_pilot_script(grid, settings, err), "");
}

bool cli_grid_runtime(cli_call *call, barn_error *err) {
    return print_and_free(barn_grid_pack_runtime(this_host().program, call->arguments[0], err), "\n");
}

bool cli_grid_wrap(cli_call *call, barn_error *err) {
    barn_grid_host host = this_host();
    return barn_grid_wrap(call->arguments[0], call->arguments[1], &host, err);
}

bool cli_grid_part(cli_call *call, barn_error *err) {
    (void)call;
    return barn_grid_part(err);
}
