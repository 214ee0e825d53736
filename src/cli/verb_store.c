/* verb_store.c - barn store: the tools of the event store. */
#include "store_options.h"
#include <json.h>

enum { NAMES_SHOWN = 8 };

static char *run_number, *made_from, *borrows_from;
static gboolean force;

static void list_as_json(void *collections, const barn_store_entry *entry) {
    json_object *json = json_object_new_object();
    json_put(json, "name", barn_json_text(entry->name));
    json_put(json, "kind", barn_json_text(entry->kind));
    json_put_count(json, "events", entry->events);
    json_put_count(json, "bytes", entry->bytes);
    json_append(collections, json);
}

static void list_as_row(void *context, const barn_store_entry *entry) {
    cli_table **table = context;
    if (!*table) cli_table_add_all(*table = cli_table_new("llrr"), "collection", "kind", "events", "size", NULL);
    g_autofree char *size = g_format_size(entry->bytes);
    cli_table_add_all(*table, entry->name, entry->kind, NULL);
    cli_table_add(*table, "%" PRIu64, entry->events);
    cli_table_add(*table, "%s", size);
}

static bool run_ls(cli_call *call, barn_error *err) {
    barn_store_query query = {call->arguments[0], run_number != NULL, 0, made_from, borrows_from};
    if (run_number && !g_ascii_string_to_signed(run_number, 10, INT64_MIN, INT64_MAX, &query.run, NULL))
        return barn_fail(err, BARN_ERROR_USAGE, "--run takes a whole number, not '%s'", run_number);
    if (!call->json) {
        cli_table *table = NULL;
        bool ok = barn_store_list(&query, list_as_row, &table, err);
        if (table) cli_table_print(table);
        return ok;
    }
    json_object *json = json_object_new_object(), *collections = json_object_new_array();
    json_put(json, "collections", collections);
    bool ok = barn_store_list(&query, list_as_json, collections, err);
    if (ok) cli_print_take_json(json);
    if (!ok) json_object_put(json);
    return ok;
}

static void print_line(const char *format, ...) G_GNUC_PRINTF(1, 2);

static void print_line(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = cli_printable(line, -1);
    puts(printable);
}

static void print_names(const char *title, json_object *names) {
    size_t count = json_object_is_type(names, json_type_array) ? json_object_array_length(names) : 0;
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < MIN(count, NAMES_SHOWN); i++)
        g_string_append_printf(line, "%s%s", i ? ", " : "", json_object_get_string(json_at(names, i)));
    if (count > NAMES_SHOWN) g_string_append_printf(line, " and %zu more", count - NAMES_SHOWN);
    if (count) print_line("%s: %s", title, line->str);
}

static void print_members(const char *prefix, json_object *members) {
    if (!json_object_is_type(members, json_type_object)) return;
    json_object_object_foreach(members, key, value) print_line("%s%s = %s", prefix, key, json_object_get_string(value));
}

static void print_component(const char *name, json_object *component) {
    json_object *files = json_get(component, "files");
    print_line("component %s: %s", name, json_object_get_boolean(json_get(component, "owned")) ? "owned" : "borrowed");
    print_names("  columns", json_get(component, "columns"));
    for (size_t i = 0; i < json_object_array_length(files); i++) {
        json_object *file = json_at(files, i);
        const char *owner = json_text_or(file, "owner", "");
        print_line("  %s events in %s%s%s", json_text_or(file, "events", ""), json_text_or(file, "name", ""),
                   *owner ? " of " : "", owner);
    }
}

static void print_collection(json_object *json) {
    g_autofree char *size = g_format_size(json_object_get_uint64(json_get(json, "bytes")));
    print_line("%s: %s events in %s, made by %s at %s", json_text_or(json, "name", ""),
               json_text_or(json, "events", ""), size, json_text_or(json, "kind", ""),
               json_text_or(json, "created", ""));
    print_names("parents", json_get(json, "parents"));
    print_names("runs", json_get(json, "runs"));
    json_object *before = json_get(json, "before_cuts");
    if (before) print_line("before the cuts: %s events", json_text_or(before, "events", ""));
    print_members("  sum of ", json_get(before, "weights"));
    print_members("", json_get(json, "metadata"));
    json_object_object_foreach(json_get(json, "components"), name, component) print_component(name, component);
    g_auto(GStrv) lines = g_strsplit(json_text_or(json_get(json, "analysis"), "text", ""), "\n", -1);
    if (*lines) puts("analysis:");
    for (char **line = lines; *line; line++)
        if (**line || line[1]) print_line("  %s", g_strchomp(*line));
}

static bool run_show(cli_call *call, barn_error *err) {
    g_autofree char *text = barn_store_describe(call->arguments[0], err);
    if (!text) return false;
    json_object *json = json_tokener_parse(text);
    if (call->json || !json) puts(g_strchomp(text));
    if (!call->json && json) print_collection(json);
    json_object_put(json);
    return true;
}

static void collect_name(void *names, const barn_store_entry *entry) { g_ptr_array_add(names, g_strdup(entry->name)); }

/* The collections that the arguments name or match, ending with NULL; with no argument, all. */
static char **expand(const cli_call *call, barn_error *err) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    if (call->count == 0 && !barn_store_list(NULL, collect_name, names, err)) return NULL;
    for (char **word = call->arguments; *word; word++) {
        guint before = names->len;
        if (!strpbrk(*word, "*?["))
            g_ptr_array_add(names, g_strdup(*word));
        else if (!barn_store_list(&(barn_store_query){.pattern = *word}, collect_name, names, err))
            return NULL;
        if (names->len > before) continue;
        barn_fail(err, BARN_ERROR_NOT_FOUND, "no collection matches '%s'", *word);
        return NULL;
    }
    g_ptr_array_add(names, NULL);
    return (char **)g_ptr_array_steal(names, NULL);
}

static bool run_verify(cli_call *call, barn_error *err) {
    g_auto(GStrv) names = expand(call, err);
    if (!names) return false;
    json_object *verdicts = json_object_new_object();
    for (char **name = names; *name; name++) {
        barn_error failure;
        bool ok = barn_store_verify(*name, &failure);
        json_put(verdicts, *name, barn_json_text(ok ? "ok" : failure.message));
        if (ok && !call->json) print_line("%s: ok", *name);
        g_autofree char *message = ok ? NULL : cli_printable(failure.message, -1);
        if (!ok) fprintf(stderr, "barn store verify: %s\n", message);
        if (!ok) call->status = CLI_EXIT_FAILURE;
    }
    if (call->json) cli_print_take_json(g_steal_pointer(&verdicts));
    json_object_put(verdicts);
    return true;
}

static bool run_merge(cli_call *call, barn_error *err) { return cli_store_write(call, barn_store_merge, err); }

static bool run_mv(cli_call *call, barn_error *err) {
    return barn_store_move(call->arguments[0], call->arguments[1], force, err);
}

static bool run_rm(cli_call *call, barn_error *err) {
    g_auto(GStrv) names = expand(call, err);
    return names && barn_store_remove((const char *const *)names, force, err);
}

static void warn(void *context G_GNUC_UNUSED, const char *text) { cli_warn("%s", text); }

static bool run_reindex(cli_call *call, barn_error *err) {
    return barn_store_reindex((const char *const *)call->arguments, warn, NULL, err);
}

static const GOptionEntry ls_options[] = {
    {"run", 0, 0, G_OPTION_ARG_STRING, &run_number, "Only those that hold events of this run", "N"},
    {"from", 0, 0, G_OPTION_ARG_FILENAME, &made_from, "Only those that were made from this, directly or not", "INPUT"},
    {"borrowing", 0, 0, G_OPTION_ARG_FILENAME, &borrows_from, "Only those that borrow from this", "INPUT"},
    {0},
};

static const GOptionEntry merge_options[] = {
    CLI_STORE_OPTIONS,
    CLI_STORE_OWN_OPTION,
    {"borrow", 0, 0, G_OPTION_ARG_NONE, &cli_store.borrow, "Point at what the inputs own, instead of copying it", NULL},
    {0},
};

static const GOptionEntry force_options[] = {
    {"force", 0, 0, G_OPTION_ARG_NONE, &force, "Go on although that breaks a borrower", NULL},
    {0},
};

static const cli_verb subverbs[] = {
    {.name = "ls",
     .usage = "[PATTERN]",
     .summary = "List collections, from the bookkeeping",
     .example = "barn store ls\nbarn store ls '/store/skims/*' --run 194050",
     .shared = CLI_JSON,
     .options = ls_options,
     .max_arguments = 1,
     .run = run_ls},
    {.name = "show",
     .usage = "NAME",
     .summary = "What a collection owns, what it borrows and where it comes from",
     .example = "barn store show /store/skims/zmumu",
     .shared = CLI_JSON,
     .min_arguments = 1,
     .max_arguments = 1,
     .run = run_show},
    {.name = "verify",
     .usage = "[NAME...]",
     .summary = "Check the checksums and pointers of some collections, or of all",
     .example = "barn store verify /store/skims/zmumu",
     .shared = CLI_JSON,
     .run = run_verify},
    {.name = "merge",
     .usage = "NAME... --to /store/NAME",
     .summary = "Join collections, in order",
     .example = "barn store merge '/store/skims/*' --to /store/merged",
     .description = "It copies the components that its first input owns, so the inputs can be removed afterwards.",
     .shared = CLI_THREADS | CLI_JSON,
     .options = merge_options,
     .min_arguments = 1,
     .run = run_merge},
    {.name = "mv",
     .usage = "NAME NEW_NAME",
     .summary = "Rename a collection that nothing borrows from",
     .example = "barn store mv /store/skims/zmumu /store/skims/z",
     .options = force_options,
     .min_arguments = 2,
     .max_arguments = 2,
     .run = run_mv},
    {.name = "rm",
     .usage = "NAME...",
     .summary = "Remove collections that nothing else borrows from",
     .example = "barn store rm /store/skims/z",
     .options = force_options,
     .min_arguments = 1,
     .run = run_rm},
    {.name = "reindex",
     .usage = "[NAME...]",
     .summary = "Rebuild the bookkeeping from the files",
     .example = "barn store reindex",
     .description = "It looks through the local places. Collections on servers are added by naming them.",
     .run = run_reindex},
    {0},
};

const cli_verb cli_verb_store = {
    .name = "store",
    .group = CLI_GROUP_STORE,
    .usage = "ls|show|verify|merge|mv|rm|reindex ...",
    .summary = "The tools of the event store",
    .example = "barn store ls",
    .description = "The store is the directory BARN_STORE, or ./store; BARN_RULES may name a file of site rules.",
    .subverbs = subverbs,
};
