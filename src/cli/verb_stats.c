/* verb_stats.c - barn stats: the count, sum and extremes of columns. */
#include "cli.h"
#include <barn/tally.h>

static char **names;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_tally, barn_tally_free)

static json_object *scalar_to_json(barn_scalar scalar) {
    if (scalar.type == BARN_I64) return json_object_new_int64(scalar.i64);
    if (scalar.type == BARN_U64) return json_object_new_uint64(scalar.u64);
    return barn_json_number(scalar.f64);
}

static json_object *column_to_json(const barn_column_tally *column) {
    bool is_text = column->type == BARN_STRING;
    json_object *json = json_object_new_object();
    json_put_count(json, "count", column->count);
    json_put_count(json, "nan", column->nan);
    json_put(json, "sum", is_text ? NULL : scalar_to_json(column->sum));
    json_put(json, "min", column->finite ? scalar_to_json(column->min) : NULL);
    json_put(json, "max", column->finite ? scalar_to_json(column->max) : NULL);
    json_put(json, is_text ? "bytes" : "inf",
             json_object_new_uint64(is_text ? column->text_bytes : column->count - column->nan - column->finite));
    json_put(json, "type", json_object_new_string(barn_type_name(column->type)));
    return json;
}

static void print_json(const barn_tally *tally) {
    json_object *json = json_object_new_object(), *columns = json_object_new_object();
    for (size_t i = 0; i < tally->count; i++) {
        g_autofree char *name = g_utf8_make_valid(tally->columns[i].name, -1);
        json_put(columns, name, column_to_json(&tally->columns[i]));
    }
    json_put_count(json, "events", tally->events);
    json_put(json, "columns", columns);
    cli_print_take_json(json);
}

static double to_double(barn_scalar scalar) {
    if (scalar.type == BARN_I64) return (double)scalar.i64;
    if (scalar.type == BARN_U64) return (double)scalar.u64;
    return scalar.f64;
}

static void add_scalar(cli_table *table, barn_scalar scalar) {
    if (scalar.type == BARN_I64)
        cli_table_add(table, "%" PRId64, scalar.i64);
    else if (scalar.type == BARN_U64)
        cli_table_add(table, "%" PRIu64, scalar.u64);
    else
        cli_table_add(table, "%.7g", scalar.f64);
}

static void print_table(const barn_tally *tally) {
    cli_table *table = cli_table_new("llrrrrrrr");
    cli_table_add_all(table, "column", "type", "count", "nan", "inf", "sum", "mean", "min", "max", NULL);
    for (const barn_column_tally *column = tally->columns; column < tally->columns + tally->count; column++) {
        cli_table_add_all(table, column->name, barn_type_name(column->type), NULL);
        cli_table_add(table, "%" PRIu64, column->count);
        cli_table_add(table, "%" PRIu64, column->nan);
        cli_table_add(table, "%" PRIu64,
                      column->type == BARN_STRING ? 0 : column->count - column->nan - column->finite);
        if (!column->finite) {
            cli_table_add_all(table, "-", "-", "-", "-", NULL);
            continue;
        }
        add_scalar(table, column->sum);
        cli_table_add(table, "%.7g", to_double(column->sum) / (double)column->finite);
        add_scalar(table, column->min);
        add_scalar(table, column->max);
    }
    printf("%" PRIu64 " event%s\n\n", tally->events, tally->events == 1 ? "" : "s");
    cli_table_print(table);
}

static bool stats(cli_call *call, barn_error *err) {
    g_auto(cli_request) request = {0};
    if (!cli_request_open(&request, call, call->arguments, NULL, err)) return false;
    g_autoptr(barn_tally) tally = barn_tally_new(request.dataset, (const char *const *)names,
                                                 names ? g_strv_length(names) : 0, &request.options, err);
    cli_progress_clear();
    if (tally && request.speaks) (call->json ? print_json : print_table)(tally);
    return tally != NULL;
}

static const GOptionEntry options[] = {
    {"column", 'c', 0, G_OPTION_ARG_STRING_ARRAY, &names, "A column to take; may be repeated (default: all)", "NAME"},
    {0},
};

const cli_verb cli_verb_stats = {
    .name = "stats",
    .group = CLI_GROUP_LOOK,
    .usage = "INPUT...",
    .summary = "Count, sum and bound the values of columns",
    .example = "barn stats events.root --column Muon_pt --column MET_pt",
    .description = "The count is of values that are not missing. The sum, minimum and maximum are of the\n"
                   "finite ones, and the sum is exact until it is printed.",
    .shared = CLI_INPUT | CLI_THREADS | CLI_JSON | CLI_RUN,
    .options = options,
    .min_arguments = 1,
    .run = stats,
};
