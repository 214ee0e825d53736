/* tables.c - what a recipe must know of a calibration's file: its rows of numbers, and a correction's inputs. */
#include "functions/document.h"
#include "lang/builtins/builtins.h"
#include "lang/output_keys.h"

typedef struct {
    size_t count;
    const char **lines; /* each with one space after every word */
} text_table;

static text_table split_lines(compiler *c, const barn_buffer *bytes) {
    const char *text = (const char *)bytes->data;
    char *out = barn_arena_alloc(&c->g->arena, 2 * bytes->size + 2), *line = out;
    pile lines = {0};
    for (size_t i = 0; i <= bytes->size; i++) {
        bool ends_line = i == bytes->size || text[i] == '\n' || text[i] == '\r';
        if (!ends_line && !g_ascii_isspace(text[i]))
            *out++ = text[i];
        else if (out > line && out[-1] != ' ')
            *out++ = ' ';
        if (!ends_line || out == line) continue;
        if (*line != '#') pile_add(&c->g->arena, &lines, line);
        line = ++out;
    }
    return (text_table){lines.count, (const char **)lines.items};
}

/* A refusal unwinds, so the buffer is freed before. */
static bool load_table(compiler *c, const char *name, text_table *out, barn_error *err) {
    const barn_opened_file *file = barn_analysis_open_file(c->analysis, name, err);
    g_auto(barn_buffer) bytes = {0};
    if (!file || !barn_document_read(file->path, &bytes, err)) return false;
    if (bytes.size > MAX_COMPILE_BYTES / 8)
        return barn_fail(err, BARN_ERROR_LIMIT, "'%s' is too large for read_rows()", name);
    if (!bytes.size || !g_utf8_validate_len((const char *)bytes.data, bytes.size, NULL))
        return barn_fail(err, BARN_ERROR_FORMAT, "'%s' is empty, or is not UTF-8 text", name);
    *out = split_lines(c, &bytes);
    return true;
}

static const text_table *table_named(compiler *c, const char *name) {
    void **slot = compiler_memo(c, '#', name, strlen(name));
    if (*slot) return *slot;
    text_table table;
    barn_error failure;
    if (!load_table(c, name, &table, &failure)) refuse(c, "%s", failure.message);
    barn_keying_note_file(c->keying, c->analysis, name, false);
    return *slot = barn_arena_copy(&c->g->arena, &table, sizeof table);
}

static value *read_word(compiler *c, const char *typed) {
    gint64 whole;
    char *end;
    if (!strchr(typed, '.') && g_ascii_string_to_signed(typed, 10, G_MININT64, G_MAXINT64, &whole, NULL))
        return value_int(c, whole);
    double number = g_ascii_strtod(typed, &end);
    return *end ? value_text(c, typed) : value_float(c, number);
}

static value *read_row(compiler *c, const char *line) {
    pile words = {0};
    for (const char *end; (end = strchr(line, ' ')); line = end + 1)
        pile_add(&c->arena, &words, read_word(c, barn_arena_text(&c->arena, line, (size_t)(end - line))));
    return value_sequence(c, V_FIXED, words.count, (value **)words.items);
}

static value *run_read_rows(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    if (a->values.count == 0 || a->names.count)
        refuse(c, "read_rows() takes a file's name, and the words that the wanted lines start with");
    const char *name = constant_text(c, a->values.items[0], "the file's name"), *start = "";
    for (size_t i = 1; i < a->values.count; i++)
        start = scratch_printf(c, "%s%s ", start, value_format(c, a->values.items[i], "", false));
    const text_table *table = table_named(c, name);
    pile rows = {0};
    size_t size = strlen(start);
    for (size_t i = 0; i < table->count; i++)
        if (strncmp(table->lines[i], start, size) == 0) pile_add(&c->arena, &rows, read_row(c, table->lines[i] + size));
    if (!rows.count) refuse(c, "no line of '%s' starts with '%.*s'", name, (int)size - 1, start);
    return value_sequence(c, V_FIXED, rows.count, (value **)rows.items);
}

static value *run_input_names(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    value *given;
    take_arguments(c, a, "correction", &given);
    const barn_function *function = given->kind == V_FUNCTION && given->outside ? &given->outside->function : NULL;
    const char *const *names = function ? barn_correction_input_names(function) : NULL;
    if (!names) refuse(c, "input_names() needs what correction() gives");
    value **items = scratch(c, value *, (size_t)function->arity);
    for (int i = 0; i < function->arity; i++) items[i] = value_text(c, names[i]);
    return value_sequence(c, V_FIXED, (size_t)function->arity, items);
}

const builtin table_builtins[] = {{"read_rows", run_read_rows, 0}, {"input_names", run_input_names, 0}, {0}};
