/* correction_set.c - picks one correction, plain or compound, out of a correctionlib file.
 *
 * A file of jet energy corrections has tens of megabytes, and an analysis wants a part of it. So the file is first
 * parsed to an outline, without the corrections' trees, and then only the trees that are needed. */
#include "functions/correction_program.h"

typedef struct {
    barn_buffer text;
    document *outline;
    barn_arena arena; /* of the outline */
} correction_file;

static void file_free(void *data) {
    correction_file *file = data;
    barn_buffer_clear(&file->text);
    barn_arena_clear(&file->arena);
    g_free(file);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(correction_file, file_free)

static document *find_entry(const correction_file *file, const char *list, const barn_nearest *name) {
    document *entries = barn_document_member(file->outline, list, DOCUMENT_ARRAY, NULL);
    for (size_t i = 0; entries && i < document_length(entries); i++) {
        document *entry = document_at(entries, i);
        const char *found = barn_document_text(entry, "name", NULL);
        if (found && strcmp(found, name->wanted) == 0) return entry;
    }
    return NULL;
}

static void offer_names(const correction_file *file, const char *list, barn_nearest *nearest) {
    document *entries = document_get(file->outline, list);
    for (size_t i = 0; i < document_length(entries); i++) {
        const char *name = barn_document_text(document_at(entries, i), "name", NULL);
        if (name) barn_nearest_offer(nearest, name);
    }
}

static bool refuse_name(const correction_file *file, barn_nearest *name, barn_error *err) {
    offer_names(file, "corrections", name);
    offer_names(file, "compound_corrections", name);
    document *entries = barn_document_member(file->outline, "corrections", DOCUMENT_ARRAY, NULL);
    const char *first = entries ? barn_document_text(document_at(entries, 0), "name", NULL) : NULL;
    if (name->best)
        return barn_fail(err, BARN_ERROR_NOT_FOUND, "no correction '%s'; did you mean '%s'?", name->wanted, name->best);
    return barn_fail(err, BARN_ERROR_NOT_FOUND, "no correction '%s'; the first in the file is '%s'", name->wanted,
                     first ? first : "");
}

/* Makes the entry's inputs those of the whole stack, or with `check` makes sure that they are among them. */
static bool read_inputs(correction *c, document *entry, bool check, barn_error *err) {
    static const barn_type types[] = {BARN_F64, BARN_I64, BARN_STRING};
    document *inputs = barn_document_member(entry, "inputs", DOCUMENT_ARRAY, err);
    correction_inputs known;
    if (!inputs || (check && !correction_find_inputs(c, inputs, BARN_STRING, &known, err))) return false;
    if (document_length(inputs) > CORRECTION_MAX_INPUTS)
        return barn_fail(err, BARN_ERROR_LIMIT, "it has over %d inputs", CORRECTION_MAX_INPUTS);
    for (size_t i = 0; i < document_length(inputs); i++) {
        document *input = document_at(inputs, i);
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

static bool read_tree(correction *c, const correction_file *file, document *entry, correction_node *out,
                      barn_error *err) {
    g_auto(barn_arena) arena = {0};
    document *data = document_get(entry, "data");
    if (document_is(data, DOCUMENT_UNPARSED))
        data = barn_document_parse_rest(&file->text, data, &arena, err);
    else if (!document_is_number(data))
        return barn_fail(err, BARN_ERROR_FORMAT, "\"data\" is neither a number nor a node");
    document *formulas = barn_document_member(entry, "generic_formulas", DOCUMENT_ARRAY, NULL);
    return data && correction_read_tree(c, data, formulas, out, err);
}

static bool read_plain(correction *c, const correction_file *file, document *entry, barn_error *err) {
    c->stack = barn_arena_new(&c->arena, correction_node, c->stack_size = 1);
    return read_tree(c, file, entry, c->stack, err);
}

static bool read_compound(correction *c, const correction_file *file, document *entry, barn_error *err) {
    enum { MAX_STACK = 100 };
    int input_op = barn_document_choice(entry, "input_op", (const char *const[]){"+", "*", "/", NULL}, err);
    int output_op = barn_document_choice(entry, "output_op", (const char *const[]){"+", "*", "/", "last", NULL}, err);
    document *stack = barn_document_member(entry, "stack", DOCUMENT_ARRAY, err);
    if (input_op < 0 || output_op < 0 || !stack ||
        !correction_find_inputs(c, document_get(entry, "inputs_update"), BARN_F64, &c->updated, err))
        return false;
    c->input_op = (correction_update)input_op;
    c->output_op = (correction_update)output_op;
    c->stack_size = document_length(stack);
    if (c->stack_size == 0 || c->stack_size > MAX_STACK)
        return barn_fail(err, BARN_ERROR_FORMAT, "its stack must hold 1 to %d corrections", MAX_STACK);
    c->stack = barn_arena_new(&c->arena, correction_node, c->stack_size);
    for (size_t i = 0; i < c->stack_size; i++) {
        barn_nearest name = {.wanted = document_text(document_at(stack, i))};
        if (!name.wanted) return barn_fail(err, BARN_ERROR_FORMAT, "its stack must hold names");
        document *part = find_entry(file, "corrections", &name);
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
    enum { TREE_DEPTH = 4 }; /* the file, its list of corrections, a correction, its tree */
    if (!(file->outline = barn_document_parse(&file->text, TREE_DEPTH, &file->arena, err))) return false;
    document *version = barn_document_member(file->outline, "schema_version", DOCUMENT_INT, err);
    if (!version) return barn_error_prefix(err, "not a correctionlib file");
    return version->integer == 2 ||
           barn_fail(err, BARN_ERROR_UNSUPPORTED, "it has schema version %" PRId64 "; barn reads version 2",
                     version->integer);
}

static bool pick(const correction_file *file, const char *name, barn_function *out, barn_error *err) {
    barn_nearest nearest = {.wanted = name};
    document *plain = find_entry(file, "corrections", &nearest);
    document *entry = plain ? plain : find_entry(file, "compound_corrections", &nearest);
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

const char *const *barn_correction_input_names(const barn_function *function) {
    return function->call == correction_call ? ((const correction *)function->self)->names : NULL;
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
