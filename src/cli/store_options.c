/* store_options.c - see store_options.h. */
#include "store_options.h"
#include <json.h>

cli_store_words cli_store;
static json_object *written;

static bool parse_size(const char *text, uint64_t *bytes, barn_error *err) {
    static const char units[] = "kmgt";
    char *end;
    double size = g_ascii_strtod(text, &end);
    g_autofree char *rest = g_strstrip(g_ascii_strdown(end, -1));
    const char *unit = *rest ? strchr(units, *rest) : NULL, *tail = rest + (unit != NULL);
    bool binary = unit && *tail == 'i';
    for (const char *u = units; unit && u <= unit; u++) size *= binary ? 1024 : 1000;
    if (!(size >= 1 && size < 1e18) || (tail[binary] && !g_str_equal(tail + binary, "b")))
        return barn_fail(err, BARN_ERROR_USAGE, "--file-size takes a size such as 500MB or 2GB, not '%s'", text);
    *bytes = (uint64_t)size;
    return true;
}

static void on_written(void *context, const char *name, uint64_t events) {
    cli_progress_clear();
    if (!((const cli_call *)context)->json) {
        printf("%s: %" PRIu64 " event%s\n", name, events, events == 1 ? "" : "s");
        return;
    }
    json_object *entry = json_object_new_object();
    json_put(entry, "name", barn_json_text(name));
    json_put_count(entry, "events", events);
    json_append(written ? written : (written = json_object_new_array()), entry);
}

static void on_warning(void *context G_GNUC_UNUSED, const char *text) { cli_warn("%s", text); }

json_object *cli_store_written(void) { return written ? g_steal_pointer(&written) : json_object_new_array(); }

bool cli_store_options(const cli_call *call, barn_store_options *options, barn_error *err) {
    *options = (barn_store_options){.components = (const char *const *)cli_store.components,
                                    .own = (const char *const *)cli_store.own,
                                    .clusters = (const char *const *)cli_store.clusters,
                                    .compression = cli_store.compress,
                                    .packing = (const char *const *)cli_store.packing,
                                    .metadata = (const char *const *)cli_store.metadata,
                                    .weights = (const char *const *)cli_store.weights,
                                    .borrow = cli_store.borrow,
                                    .context = (void *)call,
                                    .on_written = on_written,
                                    .on_warning = on_warning};
    if (!cli_store.to) return barn_fail(err, BARN_ERROR_USAGE, "name the collection to write, with --to /store/NAME");
    cli_catch_interrupt();
    return !cli_store.file_size || parse_size(cli_store.file_size, &options->file_bytes, err);
}

bool cli_store_write(cli_call *call, cli_store_writer *write, barn_error *err) {
    barn_store_options options;
    g_auto(cli_request) request = {0};
    if (!cli_store_options(call, &options, err) || !cli_request_open(&request, call, call->arguments, NULL, err) ||
        !write(request.dataset, cli_store.to, &options, &request.options, err))
        return false;
    if (call->json && request.speaks) {
        json_object *json = json_object_new_object();
        json_put(json, "collections", cli_store_written());
        cli_print_take_json(json);
    }
    return true;
}
