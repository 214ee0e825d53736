/* grid_common.c - from options to the JSON of the grid, and from that to tables. */
#include "batch.h"
#include "grid.h"

cli_grid_options cli_grid;

bool cli_grid_check(barn_error *err) {
    if (!cli_batch_check(err)) return false;
    if (!cli_grid.wanted)
        return !cli_grid.split.jobs || cli_batch.system ||
               barn_fail(err, BARN_ERROR_USAGE, "--jobs is for --grid and --batch; -j sets threads");
    cli_catch_interrupt();
    return true;
}

static json_object *number_or_text(const char *text) {
    gint64 number;
    return g_ascii_string_to_signed(text, 10, G_MININT64, G_MAXINT64, &number, NULL) ? json_object_new_int64(number)
                                                                                     : json_object_new_string(text);
}

void cli_grid_put_number(json_object *object, const char *key, const char *text) {
    if (text) json_put(object, key, number_or_text(text));
}

void cli_grid_put_list(json_object *object, const char *key, char *const *texts) {
    if (!texts) return;
    json_object *list = json_object_new_array();
    for (; *texts; texts++) json_append(list, json_object_new_string(*texts));
    json_put(object, key, list);
}

json_object *cli_grid_call(barn_grid *grid, const char *path, json_object *body, barn_error *err) {
    g_autofree char *text = grid ? barn_grid_request(grid, path, json_object_get_string(body), err) : NULL;
    json_object *answer = text ? json_tokener_parse(text) : NULL;
    if (text && !answer) barn_fail(err, BARN_ERROR_FORMAT, "the server's answer is not JSON");
    return answer;
}

char *cli_grid_read(const char *path, barn_error *err) {
    g_autofree char *text = NULL;
    size_t size;
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(g_str_equal(path, "-") ? "/dev/stdin" : path, &text, &size, &error))
        barn_fail(err, BARN_ERROR_NOT_FOUND, "%s", error->message);
    else if (!g_utf8_validate_len(text, size, NULL))
        barn_fail(err, BARN_ERROR_FORMAT, "'%s' is not UTF-8 text", path);
    else
        return g_steal_pointer(&text);
    return NULL;
}

static void add_cell(cli_table *table, const char *key, json_object *value) {
    static const char *const moments[] = {"submitted", "created", "expires", "revoked", "until", NULL};
    if (!json_object_is_type(value, json_type_double)) {
        cli_table_add(table, "%s", value ? json_object_get_string(value) : "");
    } else if (g_strv_contains(moments, key)) {
        g_autoptr(GDateTime) moment = g_date_time_new_from_unix_local(json_object_get_int64(value));
        g_autofree char *text = moment ? g_date_time_format(moment, "%F %T") : g_strdup("never");
        cli_table_add(table, "%s", text);
    } else {
        cli_table_add(table, "%.1f", json_object_get_double(value));
    }
}

void cli_grid_print(const cli_call *call, json_object *rows, const char *keys) {
    if (call->json) {
        cli_print_take_json(json_object_get(rows));
        return;
    }
    g_auto(GStrv) columns = g_strsplit(keys, " ", -1);
    g_autofree char *alignment = g_strnfill(g_strv_length(columns), 'l');
    cli_table *table = cli_table_new(alignment);
    for (char **key = columns; *key; key++) cli_table_add(table, "%s", *key);
    for (size_t i = 0; i < json_object_array_length(rows); i++)
        for (char **key = columns; *key; key++) add_cell(table, *key, json_get(json_at(rows, i), *key));
    cli_table_print(table);
}
