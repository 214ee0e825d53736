/* verb_ls.c - barn ls: the tables, columns and histograms of a file. They are gathered as JSON, and printed from it. */
#include "cli.h"

static void describe_column(json_object *json, const barn_field *field) {
    json_put_text(json, "name", field->name);
    json_put_text(json, "type", field->unreadable ? NULL : barn_type_name(field->type));
    json_put(json, "depth", json_object_new_int(field->depth));
    json_put_flag(json, "nullable", field->nullable);
    json_put_text(json, "stored_type", field->stored_type);
    json_put_count(json, "bytes", field->stored_bytes);
    json_put_text(json, "unreadable", field->unreadable);
}

static bool describe_table(json_object *json, barn_file *file, const char *path, barn_error *err) {
    g_autoptr(barn_source) source = barn_source_open(file, path, err);
    if (!source) return false;
    const barn_source_info *info = barn_source_describe(source);
    json_object *notes = json_object_new_object();
    for (const char *const *note = info->notes; note && *note; note += 2) {
        g_autofree char *name = g_utf8_make_valid(note[0], -1);
        json_put_text(notes, name, note[1]);
    }
    json_put_text(notes, "warning", info->warning);
    json_put(json, "events", info->events < 0 ? NULL : json_object_new_int64(info->events));
    json_put(json, "notes", notes);
    json_object *columns = json_put_array(json, "columns");
    for (size_t i = 0; i < info->schema.count; i++)
        if (!info->schema.fields[i].alias) describe_column(json_append_object(columns), &info->schema.fields[i]);
    return true;
}

static void describe_histogram(json_object *json, const barn_histogram *histogram) {
    size_t count;
    const barn_axis_spec *axes = barn_histogram_axes(histogram, &count);
    json_object *list = json_put_array(json, "axes");
    for (size_t i = 0; i < count; i++) {
        json_object *axis = json_append_object(list);
        json_put_integer(axis, "bins", axes[i].bins);
        json_put_number(axis, "low", axes[i].low);
        json_put_number(axis, "high", axes[i].high);
        json_put_text(axis, "label", axes[i].label);
    }
}

static json_object *add_object(json_object *objects, const barn_object *object) {
    static const char *const kinds[] = {"table", "histogram", "other"};
    json_object *json = json_append_object(objects);
    json_put_text(json, "path", object->path);
    json_put_text(json, "kind", kinds[object->kind]);
    json_put_text(json, "class", object->class_name);
    return json;
}

static bool describe_object(json_object *json, barn_file *file, const barn_object *object, barn_error *err) {
    if (object->kind == BARN_OBJECT_TABLE) return describe_table(json, file, object->path, err);
    if (object->kind == BARN_OBJECT_OTHER) return true;
    g_autoptr(barn_histogram) histogram = barn_file_histogram(file, object->path, err);
    if (histogram) describe_histogram(json, histogram);
    return histogram != NULL;
}

/* An object that cannot be read is listed with the reason. `damage` gets the first that means a damaged file. */
static bool describe_file(json_object *json, const char *url, const cli_call *call, barn_error *damage,
                          barn_error *err) {
    g_autoptr(barn_file) file = barn_file_open(url, call->settings, err);
    if (!file) return false;
    json_put_text(json, "format", barn_file_format(file));
    json_object *list = json_put_array(json, "objects");
    bool is_pattern = call->tree && strpbrk(call->tree, "*?");
    if (call->tree && !is_pattern)
        return describe_table(add_object(list, &(barn_object){call->tree, BARN_OBJECT_TABLE, NULL}), file, call->tree,
                              err);
    size_t count;
    const barn_object *objects = barn_file_objects(file, &count, err);
    for (size_t i = 0; objects && i < count; i++) {
        if (is_pattern && !g_pattern_match_simple(call->tree, objects[i].path)) continue;
        json_object *item = add_object(list, &objects[i]);
        barn_error failure;
        if (describe_object(item, file, &objects[i], &failure)) continue;
        json_put_text(item, "unreadable", failure.message);
        if (!damage->code && (failure.code != BARN_ERROR_UNSUPPORTED || count == 1)) *damage = failure;
    }
    if (objects && is_pattern && json_object_array_length(list) == 0)
        return barn_fail(err, BARN_ERROR_NOT_FOUND, "%s: no table matches '%s'", url, call->tree);
    return objects != NULL;
}

static bool describe_result(json_object *json, const char *url, barn_error *err) {
    g_autoptr(barn_result) result = barn_result_load_part(url, &(barn_result_choice){.nominal_only = true}, err);
    g_autoptr(barn_result) total = result ? barn_result_total(result, BARN_ALL_SAMPLES, err) : NULL;
    if (!total) return false;
    json_put_text(json, "format", "barn result");
    json_object *list = json_put_array(json, "objects");
    const barn_histogram *histogram;
    const char *name;
    for (size_t i = 0; (histogram = barn_result_histogram_at(total, NULL, i)); i++) {
        barn_object object = {barn_histogram_name(histogram), BARN_OBJECT_HISTOGRAM, "histogram"};
        describe_histogram(add_object(list, &object), histogram);
    }
    for (size_t i = 0; barn_result_summary_at(result, NULL, i, &name); i++)
        add_object(list, &(barn_object){name, BARN_OBJECT_OTHER, "summary"});
    for (size_t i = 0; barn_result_sample_at(result, i, &name); i++)
        add_object(list, &(barn_object){name, BARN_OBJECT_OTHER, "sample"});
    for (size_t i = 0; (name = barn_result_variation_at(total, i)); i++)
        add_object(list, &(barn_object){name, BARN_OBJECT_OTHER, "variation"});
    return true;
}

static void print_take_line(char *text) {
    g_autofree char *printable = cli_printable(text, -1);
    puts(g_strchomp(printable));
    g_free(text);
}

static void add_column_row(cli_table *table, json_object *column) {
    const char *unreadable = json_text_or(column, "unreadable", "");
    g_autoptr(GString) type = g_string_new(*unreadable ? "unreadable" : json_text_or(column, "type", ""));
    if (json_object_get_boolean(json_get(column, "nullable"))) g_string_append_c(type, '?');
    for (int i = json_object_get_int(json_get(column, "depth")); i > 0 && !*unreadable; i--)
        g_string_append(type, "[]");
    uint64_t bytes = json_object_get_uint64(json_get(column, "bytes"));
    g_autofree char *size = bytes ? g_format_size(bytes) : g_strdup("");
    cli_table_add(table, "  %s", json_text_or(column, "name", ""));
    cli_table_add_all(table, type->str, size, NULL);
    const char *stored = json_text_or(column, "stored_type", "");
    if (g_str_equal(stored, json_text_or(column, "type", ""))) stored = "";
    cli_table_add(table, "%s%s%s", stored, *stored && *unreadable ? ": " : "", unreadable);
}

/* A table may have the columns of others that are joined to it, which are shown under these alone. */
static bool is_joined(const char *column, const char *table, GHashTable *tables) {
    for (const char *dot = column; (dot = strchr(dot, '.')); dot++) {
        g_autofree char *prefix = g_strndup(column, (gsize)(dot - column));
        if (g_hash_table_contains(tables, prefix) && !g_str_equal(prefix, table)) return true;
    }
    return false;
}

static void print_table(json_object *json, json_object *columns, GHashTable *tables) {
    size_t count = json_object_array_length(columns);
    const char *events = json_text_or(json, "events", ""), *class = json_text_or(json, "class", "");
    putchar('\n');
    print_take_line(g_strdup_printf("%s%s%s: %s%s%zu columns", json_text_or(json, "path", ""), *class ? "  " : "",
                                    class, events, *events ? " events, " : "", count));
    json_object_object_foreach(json_get(json, "notes"), name, note)
        print_take_line(g_strdup_printf("  (%s: %s)", name, json_object_get_string(note)));
    cli_table *table = cli_table_new("llrl");
    size_t joined = 0;
    for (size_t i = 0; i < count; i++) {
        json_object *column = json_at(columns, i);
        if (is_joined(json_text_or(column, "name", ""), json_text_or(json, "path", ""), tables))
            joined++;
        else
            add_column_row(table, column);
    }
    cli_table_print(table);
    if (joined) printf("  and %zu from the other tables\n", joined);
}

static void add_object_row(cli_table *table, json_object *json) {
    json_object *axes = json_get(json, "axes");
    g_autoptr(GString) about = g_string_new(json_text_or(json, "unreadable", ""));
    for (size_t i = 0; axes && i < json_object_array_length(axes); i++) {
        json_object *axis = json_at(axes, i);
        g_string_append_printf(about, "%s%s bins over [%s, %s)", i ? " x " : "", json_text_or(axis, "bins", ""),
                               json_text_or(axis, "low", ""), json_text_or(axis, "high", ""));
    }
    cli_table_add_all(table, json_text_or(json, "path", ""), json_text_or(json, "class", ""), about->str, NULL);
}

static void print_listing(json_object *json) {
    json_object *objects = json_get(json, "objects");
    print_take_line(g_strdup_printf("%s: %s", json_text_or(json, "file", ""), json_text_or(json, "format", "")));
    g_autoptr(GHashTable) tables = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_object_array_length(objects); i++) {
        json_object *object = json_at(objects, i);
        if (json_get(object, "columns")) g_hash_table_add(tables, (void *)json_text_or(object, "path", ""));
    }
    cli_table *others = cli_table_new("lll");
    bool has_others = false;
    for (size_t i = 0; i < json_object_array_length(objects); i++) {
        json_object *object = json_at(objects, i), *columns = json_get(object, "columns");
        has_others |= !columns;
        if (columns)
            print_table(object, columns, tables);
        else
            add_object_row(others, object);
    }
    if (has_others) putchar('\n');
    cli_table_print(others);
}

static bool list(cli_call *call, barn_error *err) {
    g_autoptr(barn_dataset) files = barn_dataset_new(NULL, NULL); /* expands globs and lists */
    for (char **argument = call->arguments; *argument; argument++)
        if (!barn_dataset_add(files, *argument, err)) return false;
    barn_error damage = {0};
    for (size_t i = 0; i < barn_dataset_size(files); i++) {
        const char *url = barn_dataset_url(files, i);
        g_autoptr(json_object) json = json_object_new_object();
        json_put_text(json, "file", url);
        if (!((cli_output_kind(url) & CLI_TO_WHOLE) || cli_ends_with(url, ".json.gz")
                  ? describe_result(json, url, err)
                  : describe_file(json, url, call, &damage, err)))
            return false;
        if (i && !call->json) putchar('\n');
        if (call->json)
            cli_print_take_json(g_steal_pointer(&json));
        else
            print_listing(json);
    }
    *err = damage;
    return !damage.code;
}

const cli_verb cli_verb_ls = {
    .name = "ls",
    .group = CLI_GROUP_LOOK,
    .usage = "FILE...",
    .summary = "List the tables, columns and histograms of a file",
    .example = "barn ls events.root",
    .description = "Each column has its type ([] for a list, ? where values may be missing), its size in the\n"
                   "file and the file's own name for the type. A FILE may also be a saved result.",
    .shared = CLI_INPUT | CLI_JSON,
    .min_arguments = 1,
    .run = list,
};
