/* settings.c - DIR/server.json, and the options of the command that override it. */
#include "grid/server/server.h"

enum { MAX_SITES = 100, MAX_SITE_PILOTS = 10000, FOREVER = 1000000000 };

static const grid_field site_fields[] = {
    {"name", GRID_WORD, .required = true},
    {"batch", GRID_CHOICE, .required = true, .choices = "local slurm htcondor"},
    {"max_pilots", GRID_INTEGER, .most = MAX_SITE_PILOTS},
    {"min_pilots", GRID_INTEGER, .most = MAX_SITE_PILOTS},
    {"group", .kind = GRID_BOOL},
    {"start_timeout", .kind = GRID_SECONDS},
    {"poll", .kind = GRID_SECONDS},
    {"options", GRID_LINE, .list = 100},
    {"launcher", GRID_TEXT, .list = 100},
    {"program", .kind = GRID_LINE},
    {"pilot", GRID_OBJECT, .fields = barn_grid_pilot_fields},
    {0},
};

static const grid_field server_fields[] = {
    {"version", GRID_INTEGER, .least = 1, .most = 1},
    {"listen", .kind = GRID_LINE},
    {"port", GRID_INTEGER, .most = 65535},
    {"url", .kind = GRID_LINE},
    {"database", .kind = GRID_LINE},
    {"certificate", .kind = GRID_LINE},
    {"key", .kind = GRID_LINE},
    {"ca", .kind = GRID_LINE},
    {"client_ca", .kind = GRID_LINE},
    {"lease", .kind = GRID_SECONDS},
    {"grace", .kind = GRID_SECONDS},
    {"rate", GRID_INTEGER, .least = 1},
    {"quota", .kind = GRID_MEGABYTES},
    {"sites", GRID_OBJECT, .list = MAX_SITES, .fields = site_fields},
    {0},
};

static void add_local_site(json_object *settings, int pilots) {
    if (!json_get(settings, "sites")) json_put_array(settings, "sites");
    json_object *site = json_append(json_get(settings, "sites"), json_with("name", json_object_new_string("local")));
    json_put_raw_text(site, "batch", "local");
    json_put_integer(site, "min_pilots", pilots);
    json_put_integer(site, "max_pilots", pilots);
    json_put_flag(site, "group", true);
    json_put_optional(site, "pilot", json_with("idle", json_object_new_int(FOREVER)));
}

static bool complete_site(const json_object *sites, size_t index, barn_error *err) {
    json_object *site = json_at(sites, index);
    for (size_t i = 0; i < index; i++)
        if (json_text_is(json_at(sites, i), "name", json_text(site, "name")))
            return barn_fail(err, BARN_ERROR_USAGE, "two sites have this name");
    json_object *pilot = json_get(site, "pilot") ? json_get(site, "pilot") : json_put_object(site, "pilot");
    if (json_integer(site, "min_pilots") && !json_flag(site, "group") && !json_get(pilot, "user"))
        return barn_fail(err, BARN_ERROR_USAGE, "'min_pilots' needs pilots that serve the \"group\", or one \"user\"");
    json_put_optional(pilot, "site", json_object_get(json_get(site, "name")));
    if (json_text_is(site, "batch", "local")) barn_grid_describe_machine(pilot);
    if (!json_get(pilot, "cores")) json_put_integer(pilot, "cores", 1);
    return true;
}

/* Loopback is taken for the address of a batch site's pilots only where 'url' says so. */
static bool check_reach(const json_object *settings, const json_object *site, barn_error *err) {
    const char *address = json_text_or(settings, "listen", "localhost");
    bool loopback = g_regex_match_simple("^(localhost$|127\\.|::1$)", address, 0, 0);
    if (!loopback || json_get(settings, "url") || json_text_is(site, "batch", "local")) return true;
    return barn_fail(
        err, BARN_ERROR_USAGE,
        "its nodes cannot reach a server on loopback; set \"listen\": \"0.0.0.0\", or the \"url\" that they "
        "are to call");
}

static bool check_settings(json_object *settings, const barn_grid_server_options *options, barn_error *err) {
    if (!barn_grid_check(settings, server_fields, err)) return false;
    json_put_raw_text(settings, "listen", options->listen);
    json_put_raw_text(settings, "database", options->database);
    if (options->port) json_put_integer(settings, "port", options->port);
    if (options->pilots) add_local_site(settings, options->pilots);
    if (!barn_grid_check(settings, server_fields, err)) return false;
    if (json_number_or(settings, "lease", 1) < 1)
        return barn_fail(err, BARN_ERROR_USAGE, "lease: must be at least a second");
    if (!g_str_has_prefix(json_text_or(settings, "url", "https://"), "https://"))
        return barn_fail(err, BARN_ERROR_USAGE, "url: must start with https://");
    if (!g_str_has_prefix(json_text_or(settings, "database", "postgres"), "postgres"))
        return barn_fail(err, BARN_ERROR_USAGE, "database: must be a postgresql:// URL");
    if (!json_get(settings, "certificate") != !json_get(settings, "key"))
        return barn_fail(err, BARN_ERROR_USAGE, "'certificate' and 'key' go together");
    const json_object *sites = json_get(settings, "sites");
    for (size_t i = 0; i < json_length(sites); i++)
        if (!complete_site(sites, i, err) || !check_reach(settings, json_at(sites, i), err))
            return barn_error_prefix(err, "site '%s'", json_text(json_at(sites, i), "name"));
    return true;
}

json_object *grid_read_settings(const char *directory, const barn_grid_server_options *options, barn_error *err) {
    g_autofree char *path = g_build_filename(directory, "server.json", NULL);
    bool given = g_file_test(path, G_FILE_TEST_EXISTS);
    g_autoptr(json_object) settings = given ? barn_grid_read_json(path, err) : json_object_new_object();
    if (!settings || check_settings(settings, options, err)) return g_steal_pointer(&settings);
    if (given) barn_error_prefix(err, "%s", path);
    return NULL;
}
