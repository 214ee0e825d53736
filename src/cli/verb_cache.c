/* verb_cache.c - barn cache: what the cache on disk holds, and emptying it. */
#include "cli.h"
#include <internal/cache.h>

static void print_size(const char *title, uint64_t bytes) {
    g_autofree char *size = g_format_size(bytes);
    printf("%-10s %s\n", title, size);
}

static void print_json(const barn_disk_cache_usage *usage) {
    g_autoptr(json_object) object = json_object_new_object();
    json_put(object, "directory", usage->directory ? json_object_new_string(usage->directory) : NULL);
    json_put_flag(object, "on", !usage->off);
    json_put_count(object, "column_bytes", usage->column_bytes);
    json_put_count(object, "output_bytes", usage->output_bytes);
    json_put_count(object, "entries", usage->entries);
    json_put_count(object, "limit", usage->limit);
    puts(json_object_to_json_string_ext(object, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE));
}

static void print_text(const barn_disk_cache_usage *usage) {
    if (usage->off) printf("The cache is not used, since %s.\n", usage->off);
    if (!usage->directory) return;
    printf("%-10s %s\n", "directory", usage->directory);
    print_size("columns", usage->column_bytes);
    print_size("outputs", usage->output_bytes);
    print_size("limit", usage->limit);
}

static bool show(cli_call *call, barn_error *err) {
    barn_disk_cache_usage usage;
    if (call->count) return barn_fail(err, BARN_ERROR_USAGE, "it takes no argument; BARN_CACHE names the directory");
    if (!barn_disk_cache_show(&usage, err)) return false;
    (call->json ? print_json : print_text)(&usage);
    barn_free(usage.directory);
    return true;
}

static bool clear(cli_call *call, barn_error *err) {
    if (call->count) return barn_fail(err, BARN_ERROR_USAGE, "it takes no argument; BARN_CACHE names the directory");
    return barn_disk_cache_clear(err);
}

static const cli_verb subverbs[] = {
    {.name = "show",
     .usage = "",
     .summary = "Show where the cache is, and how full",
     .example = "barn cache show",
     .shared = CLI_JSON,
     .run = show},
    {.name = "clear", .usage = "", .summary = "Empty the cache", .example = "barn cache clear", .run = clear},
    {0},
};

const cli_verb cli_verb_cache = {
    .name = "cache",
    .group = CLI_GROUP_ANALYSE,
    .usage = "show|clear",
    .summary = "Show or empty the cache of columns and outputs",
    .example = "barn cache show",
    .description = "Runs keep costly columns and finished outputs on disk, and no result depends on that.\n"
                   "BARN_CACHE is a directory or 'off', and BARN_CACHE_SIZE a limit such as 50GB.",
    .subverbs = subverbs,
};
