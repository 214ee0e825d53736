/* verb_ls.c - barn ls: the tables, columns and histograms of a file. They are gathered as JSON, and printed from it. */
#include "cli.h"

static void add_text(json_object *json, const char *key, const char *text) {
    if (text) json_object_object_add(json, key, cli_json_text(text, -1));
}

static json_object *add_list(json_object *json, const char *key) {
    json_object *list = json_object_new_array();
    json_object_object_add(json, key, list);
    return list;
}

static json_object *add_item(json_object *list) {
    json_object *item = json_object_new_object();
    json_object_array_add(list, item);
    return item;
}

static void describe_column(json_object *json, const barn_field *field) {
    add_text(json, "name", field->name);
    add_text(json, "type", field->unreadable ? NULL : barn_type_name(field->type));
    json_object_object_add(json, "depth", json_object_new_int(field->depth));
    json_object_object_add(json, "nullable", json_object_new_boolean(field->nullable));
    add_text(json, "stored_type", field->stored_type);
    json_object_object_add(json, "bytes", json_object_new_uint64(field->stored_bytes));
    add_text(json, "unreadable", field->unreadable);
}

static bool describe_table(json_object *json, barn_file *file, const char *path, barn_error *err) {
    g_autoptr(barn_source) source = barn_source_open(file, path, err);
    if (!source) return false;
    const barn_source_info *info = barn_source_describe(source);
    json_object *notes = json_object_new_object();
    for (const char *const *note = info->notes; note && *note; note += 2) {
        g_autofree char *name = g_utf8_make_valid(note[0], -1);
        add_text(notes, name, note[1]);
    }
    add_text(notes, "warning", info->warning);
    json_object_object_add(json, "events", info->events < 0 ? NULL : json_object_new_int64(info->events));
    json_object_object_add(json, "notes", notes);
    json_object *columns = add_list(json, "columns");
    for (size_t i = 0; i < info->schema.count; i++)
        if (!info->schema.fields[i].alias) describe_column(add_item(columns), &info->schema.fields[i]);
    return true;
}

static void describe_histogram(json_object *json, const barn_histogram *histogram) {
    size_t count;
    const barn_axis_spec *axes = barn_histogram_axes(histogram, &count);
    json_object *list = add_list(json, "axes");
    for (size_t i = 0; i < count; i++) {
        json_object *axis = add_item(list);
        json_object_object_add(axis, "bins", json_object_new_int64(axes[i].bins));
        json_object_object_add(axis, "low", cli_json_double(axes[i].low));
        json_object_object_add(axis, "high", cli_json_double(axes[i].high));
        add_text(axis, "label", axes[i].label);
    }
}

static json_object *add_object(json_object *objects, const barn_object *object) {
    static const char *const kinds[] = {"table", "histogram", "other"};
    json_object *json = add_item(objects);
    add_text(json, "path", object->path);
    add_text(json, "kind", kinds[object->kind]);
    add_text(json, "class", object->class_name);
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
    add_text(json, "format", barn_file_format(file));
    json_object *list = add_list(json, "objects");
    if (call->tree)
        return describe_table(add_object(list, &(barn_object){call->tree, BARN_OBJECT_TABLE, NULL}), file, call->tree,
                              err);
    size_t count;
    const barn_object *objects = barn_file_objects(file, &count, err);
    for (size_t i = 0; objects && i < count; i++) {
        json_object *item = add_object(list, &objects[i]);
        barn_error failure;
        if (describe_object(item, file, &objects[i], &failure)) continue;
        add_text(item, "unreadable", failure.message);
        if (!damage->code && (failure.code != BARN_ERROR_UNSUPPORTED || count == 1)) *damage = failure;
    }
    return objects != NULL;
}

static bool describe_result(json_object *json, const char *url, barn_error *err) {
    g_autoptr(barn_result) result = barn_result_load_part(url, &(barn_result_choice){.nominal_only = true}, err);
    g_autoptr(barn_result) total = result ? barn_result_total(result, BARN_ALL_SAMPLES, err) : NULL;
    if (!total) return false;
    add_text(json, "format", "barn result");
    json_object *list = add_list(json, "objects");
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
    const char *unreadable = cli_text_of(column, "unreadable");
    g_autoptr(GString) type = g_string_new(*unreadable ? "unreadable" : cli_text_of(column, "type"));
    if (json_object_get_boolean(json_object_object_get(column, "nullable"))) g_string_append_c(type, '?');
    for (int i = json_object_get_int(json_object_object_get(column, "depth")); i > 0 && !*unreadable; i--)
        g_string_append(type, "[]");
    uint64_t bytes = json_object_get_uint64(json_object_object_get(column, "bytes"));
    g_autofree char *size = bytes ? g_format_size(bytes) : g_strdup("");
    cli_table_add(table, "  %s", cli_text_of(column, "name"));
    cli_table_add_all(table, type->str, size, NULL);
    const char *stored = cli_text_of(column, "stored_type");
    if (g_str_equal(stored, cli_text_of(column, "type"))) stored = "";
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
    const char *events = cli_text_of(json, "events"), *class = cli_text_of(json, "class");
    putchar('\n');
    print_take_line(g_strdup_printf("%s%s%s: %s%s%zu columns", cli_text_of(json, "path"), *class ? "  " : "", class,
                                    events, *events ? " events, " : "", count));
    json_object_object_foreach(json_object_object_get(json, "notes"), name, note)
        print_take_line(g_strdup_printf("  (%s: %s)", name, json_object_get_string(note)));
    cli_table *table = cli_table_new("llrl");
    size_t joined = 0;
    for (size_t i = 0; i < count; i++) {
        json_object *column = json_object_array_get_idx(columns, i);
        if (is_joined(cli_text_of(column, "name"), cli_text_of(json, "path"), tables))
            joined++;
        else
            add_column_row(table, column);
    }
    cli_table_print(table);
    if (joined) printf("  and %zu from the other tables\n", joined);
}

static void add_object_row(cli_table *table, json_object *json) {
    json_object *axes = json_object_object_get(json, "axes");
    g_autoptr(GString) about = g_string_new(cli_text_of(json, "unreadable"));
    for (size_t i = 0; axes && i < json_object_array_length(axes); i++) {
        json_object *axis = json_object_array_get_idx(axes, i);
        g_string_append_printf(about, "%s%s bins over [%s, %s)", i ? " x " : "", cli_text_of(axis, "bins"),
                               cli_text_of(axis, "low"), cli_text_of(axis, "high"));
    }
    cli_table_add_all(table, cli_text_of(json, "path"), cli_text_of(json, "class"), about->str, NULL);
}

static void print_listing(json_object *json) {
    json_object *objects = json_object_object_get(json, "objects");
    print_take_line(g_strdup_printf("%s: %s", cli_text_of(json, "file"), cli_text_of(json, "format")));
    g_autoptr(GHashTable) tables = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_object_array_length(objects); i++) {
        json_object *object = json_object_array_get_idx(objects, i);
        if (json_object_object_get(object, "columns")) g_hash_table_add(tables, (void *)cli_text_of(object, "path"));
    }
    cli_table *others = cli_table_new("lll");
    bool has_others = false;
    for (size_t i = 0; i < json_object_array_length(objects); i++) {
        json_object *object = json_object_array_get_idx(objects, i),
                    *columns = json_object_object_get(object, "columns");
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
        add_text(json, "file", url);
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
