/* correction_set.c - picks one correction, plain or compound, out of a correctionlib file.
 *
 * A file of jet energy corrections has tens of megabytes, and an analysis wants a hundredth of it. So the JSON parser
 * first gets an outline, in which each object within a correction is replaced by its place in the text, [START, SIZE],
 * and then only the trees that are needed. */
#include "functions/correction_program.h"

typedef struct {
    barn_buffer text;
    json_object *outline;
} correction_file;

static void file_free(void *data) {
    correction_file *file = data;
    barn_buffer_clear(&file->text);
    json_object_put(file->outline);
    g_free(file);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(correction_file, file_free)

/* Keeps the line ends, so that messages about the outline give true line numbers. */
static GString *make_outline(const char *text, size_t size) {
    enum { TREE_DEPTH = 4 }; /* the file, its list of corrections, a correction, its tree */
    GString *outline = g_string_new(NULL);
    size_t depth = 0, copied = 0, start = 0, lines = 0;
    for (size_t i = 0; i < size; i++) {
        char c = text[i];
        lines += c == '\n';
        if (c == '"') {
            for (i++; i < size && text[i] != '"'; i++) i += text[i] == '\\';
        } else if ((c == '{' || c == '[') && ++depth == TREE_DEPTH) {
            start = i;
            lines = 0;
        } else if ((c == '}' || c == ']') && depth > 0 && depth-- == TREE_DEPTH && text[start] == '{') {
            g_string_append_len(outline, text + copied, (gssize)(start - copied));
            g_string_append_printf(outline, "[%zu,%zu]", start, i + 1 - start);
            size_t end = outline->len;
            memset(g_string_set_size(outline, end + lines)->str + end, '\n', lines);
            copied = i + 1;
        }
    }
    return g_string_append_len(outline, text + copied, (gssize)(size - copied));
}

static json_object *parse_data(const correction_file *file, json_object *entry, barn_error *err) {
    json_object *data = json_object_object_get(entry, "data");
    if (barn_document_is_number(data)) return json_object_get(data);
    if (json_object_is_type(data, json_type_array)) {
        uint64_t start = json_object_get_uint64(json_object_array_get_idx(data, 0));
        uint64_t size = json_object_get_uint64(json_object_array_get_idx(data, 1));
        if (start <= file->text.size && size <= file->text.size - start)
            return barn_document_parse((const char *)file->text.data + start, size, err);
    }
    barn_fail(err, BARN_ERROR_FORMAT, "\"data\" is neither a number nor a node");
    return NULL;
}

static json_object *find_entry(const correction_file *file, const char *list, barn_nearest *name) {
    json_object *entries = barn_document_member(file->outline, list, json_type_array, NULL);
    for (size_t i = 0; entries && i < json_object_array_length(entries); i++) {
        json_object *entry = json_object_array_get_idx(entries, i);
        const char *found = barn_document_text(entry, "name", NULL);
        if (found && strcmp(found, name->wanted) == 0) return entry;
        if (found) barn_nearest_offer(name, found);
    }
    return NULL;
}

static bool refuse_name(const correction_file *file, const barn_nearest *name, barn_error *err) {
    json_object *entries = barn_document_member(file->outline, "corrections", json_type_array, NULL);
    const char *first = entries ? barn_document_text(json_object_array_get_idx(entries, 0), "name", NULL) : NULL;
    if (name->best)
        return barn_fail(err, BARN_ERROR_NOT_FOUND, "no correction '%s'; did you mean '%s'?", name->wanted, name->best);
    return barn_fail(err, BARN_ERROR_NOT_FOUND, "no correction '%s'; the first in the file is '%s'", name->wanted,
                     first ? first : "");
}

/* Makes the entry's inputs those of the whole stack, or with `check` makes sure that they are among them. */
static bool read_inputs(correction *c, json_object *entry, bool check, barn_error *err) {
    static const barn_type types[] = {BARN_F64, BARN_I64, BARN_STRING};
    json_object *inputs = barn_document_member(entry, "inputs", json_type_array, err);
    correction_inputs known;
    if (!inputs || (check && !correction_find_inputs(c, inputs, BARN_STRING, &known, err))) return false;
    if (json_object_array_length(inputs) > CORRECTION_MAX_INPUTS)
        return barn_fail(err, BARN_ERROR_LIMIT, "it has over %d inputs", CORRECTION_MAX_INPUTS);
    for (size_t i = 0; i < json_object_array_length(inputs); i++) {
        json_object *input = json_object_array_get_idx(inputs, i);
        const char *name = barn_document_text(input, "name", err);
        int type = barn_document_choice(input, "type", (const char *const[]){"real", "int", "string", NULL}, err);
        if (!name || type < 0) return false;
        if (check && c->types[known.at[i]] != types[type])
            return barn_fail(err, BARN_ERROR_FORMAT, "its input '%s' has another type in the compound", name);
        if (check) continue;
        c->names[i] = barn_arena_text(&c->arena, name, strlen(name));
        c->types[c->input_count++] = types[type];
    }
    return true;
}

static bool read_tree(correction *c, const correction_file *file, json_object *entry, correction_node *out,
                      barn_error *err) {
    g_autoptr(json_object) data = parse_data(file, entry, err);
    json_object *formulas = barn_document_member(entry, "generic_formulas", json_type_array, NULL);
    return data && correction_read_tree(c, data, formulas, out, err);
}

static bool read_plain(correction *c, const correction_file *file, json_object *entry, barn_error *err) {
    c->stack = barn_arena_new(&c->arena, correction_node, c->stack_size = 1);
    return read_tree(c, file, entry, c->stack, err);
}

static bool read_compound(correction *c, const correction_file *file, json_object *entry, barn_error *err) {
    enum { MAX_STACK = 100 };
    int input_op = barn_document_choice(entry, "input_op", (const char *const[]){"+", "*", "/", NULL}, err);
    int output_op = barn_document_choice(entry, "output_op", (const char *const[]){"+", "*", "/", "last", NULL}, err);
    json_object *stack = barn_document_member(entry, "stack", json_type_array, err);
    if (input_op < 0 || output_op < 0 || !stack ||
        !correction_find_inputs(c, json_object_object_get(entry, "inputs_update"), BARN_F64, &c->updated, err))
        return false;
    c->input_op = (correction_update)input_op;
    c->output_op = (correction_update)output_op;
    c->stack_size = json_object_array_length(stack);
    if (c->stack_size == 0 || c->stack_size > MAX_STACK)
        return barn_fail(err, BARN_ERROR_FORMAT, "its stack must hold 1 to %d corrections", MAX_STACK);
    c->stack = barn_arena_new(&c->arena, correction_node, c->stack_size);
    for (size_t i = 0; i < c->stack_size; i++) {
        json_object *item = json_object_array_get_idx(stack, i);
        barn_nearest name = {.wanted = item ? json_object_get_string(item) : "null"};
        json_object *part = find_entry(file, "corrections", &name);
        if (!part) return refuse_name(file, &name, err);
        if (!read_inputs(c, part, true, err) || !read_tree(c, file, part, &c->stack[i], err))
            return barn_error_prefix(err, "'%s'", name.wanted);
    }
    return true;
}

static void correction_free(void *self) {
    correction *c = self;
    g_hash_table_unref(c->stacks);
    pthread_mutex_destroy(&c->lock);
    barn_arena_clear(&c->arena);
    g_free(c);
}

static bool read_outline(correction_file *file, barn_error *err) {
    g_autoptr(GString) text = make_outline(file->text.data, file->text.size);
    if (!(file->outline = barn_document_parse(text->str, text->len, err))) return false;
    json_object *version = barn_document_member(file->outline, "schema_version", json_type_int, err);
    if (!version) return barn_error_prefix(err, "not a correctionlib file");
    return json_object_get_int(version) == 2 ||
           barn_fail(err, BARN_ERROR_UNSUPPORTED, "it has schema version %d; barn reads version 2",
                     json_object_get_int(version));
}

static bool pick(const correction_file *file, const char *name, barn_function *out, barn_error *err) {
    barn_nearest nearest = {.wanted = name};
    json_object *plain = find_entry(file, "corrections", &nearest);
    json_object *entry = plain ? plain : find_entry(file, "compound_corrections", &nearest);
    if (!entry) return refuse_name(file, &nearest, err);
    correction *c = g_new0(correction, 1);
    pthread_mutex_init(&c->lock, NULL);
    c->stacks =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, correction_stack_free);
    if (!read_inputs(c, entry, false, err) || !(plain ? read_plain : read_compound)(c, file, entry, err)) {
        correction_free(c);
        return barn_error_prefix(err, "correction '%s'", name);
    }
    *out = (barn_function){c, (int)c->input_count, c->types, BARN_F64, correction_call, correction_free};
    return true;
}

bool barn_correction_parse(const char *text, size_t size, const char *name, barn_function *out, barn_error *err) {
    g_autoptr(correction_file) file = g_new0(correction_file, 1);
    return barn_buffer_append(&file->text, text, size, err) && read_outline(file, err) && pick(file, name, out, err);
}

bool barn_correction_load(barn_outside_cache *cache, const char *path, const char *name, barn_function *out,
                          barn_error *err) {
    if (!cache->files) cache->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, file_free);
    if (!g_hash_table_contains(cache->files, path)) {
        g_autoptr(correction_file) file = g_new0(correction_file, 1);
        if (!barn_document_read(path, &file->text, err) || !read_outline(file, err)) return false;
        g_hash_table_insert(cache->files, g_strdup(path), g_steal_pointer(&file));
    }
    return pick(g_hash_table_lookup(cache->files, path), name, out, err);
}
