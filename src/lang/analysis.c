/* analysis.c - an analysis's texts, the files that it imports, and the functions that it loads or is handed. */
#include "lang/analysis.h"
#include "base/paths.h"
#include "io/rules.h"
#include "lang/sample_uses.h"
#include <glib/gstdio.h>

barn_analysis *analysis_alloc(analysis_kind kind, const char *directory) {
    barn_analysis *a = g_new0(barn_analysis, 1);
    g_autofree char *absolute = g_canonicalize_filename(directory ? directory : ".", NULL);
    a->kind = kind;
    a->directory = barn_arena_printf(&a->arena, "%s", absolute);
    pthread_mutex_init(&a->lock, NULL);
    return a;
}

static void free_functions(const pile *parts) {
    for (size_t i = 0; i < parts->count; i++) {
        const barn_function *function = &((analysis_part *)parts->items[i])->function;
        if (function->free) function->free(function->self);
    }
}

/* Each directory goes with the last copy in it. */
static void remove_copy(G_GNUC_UNUSED void *name, void *copy, void *top) {
    for (char *path = copy; strlen(path) > strlen(top); *strrchr(path, '/') = '\0') g_remove(path);
}

void barn_analysis_free(barn_analysis *a) {
    if (!a) return;
    g_clear_pointer(&a->spare_plans, g_ptr_array_unref);
    free_functions(&a->handed_in);
    free_functions(&a->loaded);
    barn_outside_cache_clear(&a->unpacked);
    if (a->bundled) {
        g_hash_table_foreach(a->bundled, remove_copy, (void *)a->copies);
        g_hash_table_unref(a->bundled);
    }
    if (a->copies) g_rmdir(a->copies);
    pthread_mutex_destroy(&a->lock);
    barn_arena_clear(&a->arena);
    g_free(a);
}

char *analysis_path(const barn_analysis *a, const char *name) {
    const char *copy = a->bundled ? g_hash_table_lookup(a->bundled, name) : NULL;
    if (copy || (a->bundled && !barn_is_logical(name))) return g_strdup(copy);
    return g_canonicalize_filename(name, a->directory);
}

char *analysis_module_file(barn_arena *arena, const char *module) {
    char *file = barn_arena_printf(arena, "%s.barn", module);
    for (char *p = file; p < file + strlen(module); p++) *p = (char)(*p == '.' ? '/' : *p);
    return file;
}

const analysis_part *analysis_find(const pile *parts, const char *key) {
    for (size_t i = parts->count; i-- > 0;)
        if (strcmp(((analysis_part *)parts->items[i])->key, key) == 0) return parts->items[i];
    return NULL;
}

analysis_part *analysis_add_part(barn_analysis *a, pile *parts, const char *key) {
    analysis_part *part = barn_arena_new(&a->arena, analysis_part, 1);
    part->key = barn_arena_printf(&a->arena, "%s", key);
    pile_add(&a->arena, parts, part);
    return part;
}

/* Takes a text as editors save it: with any line ends, with a byte-order mark, or in UTF-16. */
static const char *clean_text(barn_analysis *a, const char *name, const char *text, size_t size, barn_error *err) {
    g_autofree char *converted = NULL;
    const char *end;
    if (size > MAX_TEXT_BYTES)
        return barn_fail(err, BARN_ERROR_LIMIT, "%s: an analysis may have %d bytes", name, MAX_TEXT_BYTES), NULL;
    if (size >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0)) {
        gsize written;
        converted = g_convert(text, (gssize)size, "UTF-8", "UTF-16", NULL, &written, NULL);
        if (converted) text = converted, size = written;
    }
    if (!g_utf8_validate_len(text, size, &end)) {
        unsigned line = site_line((site){&(site_file){name, text}, (uint32_t)(end - text), 0});
        return barn_fail(err, BARN_ERROR_FORMAT,
                         "%s:%u: this is not UTF-8 text; an analysis is a text file, saved as UTF-8", name, line),
               NULL;
    }
    char *clean = barn_arena_alloc(&a->arena, size + 1), *out = clean;
    for (const char *p = text + (size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0); p < end; p++)
        if (*p != '\r' || p + 1 == end || p[1] != '\n') *out++ = (char)(*p == '\r' ? '\n' : *p);
    return clean;
}

static bool add_file(barn_analysis *a, const char *name, const char *path, site_file *out, barn_error *err) {
    g_autofree char *text = g_try_malloc(MAX_TEXT_BYTES + 1);
    if (!text) return barn_fail(err, BARN_ERROR_LIMIT, "out of memory for '%s'", name);
    FILE *file = fopen(path, "rb");
    if (!file) return barn_fail_errno(err, "cannot open '%s'", name);
    size_t size = fread(text, 1, MAX_TEXT_BYTES + 1, file);
    bool read = !ferror(file) || barn_fail_errno(err, "cannot read '%s'", name);
    fclose(file);
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    pile_add(&a->arena, &a->texts, barn_arena_printf(&a->arena, "%s", absolute));
    return read && analysis_add_text(a, name, text, size, false, out, err);
}

/* A recipe comes from barn itself, unless the analysis has a copy beside it. One that travelled is such a copy. */
static char *module_path(const barn_analysis *a, const char *file) {
    g_autofree char *path = analysis_path(a, file);
    if (path && g_file_test(path, G_FILE_TEST_IS_REGULAR)) return g_steal_pointer(&path);
    return !a->bundled && analysis_is_recipe(file) ? barn_shared_file(file) : NULL;
}

/* One that is missing is reported where the compiler reaches it. */
static bool add_module(barn_analysis *a, const syntax *import, barn_error *err) {
    const char *file = analysis_module_file(&a->arena, import->text);
    g_autofree char *path = module_path(a, file);
    if (analysis_find(&a->modules, file) || !path) return true;
    if (a->modules.count == MAX_IMPORTS)
        return site_fail(import->where, err, BARN_ERROR_LIMIT, "over %d files are imported", MAX_IMPORTS);
    return add_file(a, file, path, &analysis_add_part(a, &a->modules, file)->file, err);
}

/* Notes a string that may name a file, with a star for each field of an f-string. */
static void note_string(barn_analysis *a, const syntax *s) {
    g_autoptr(GString) pattern = g_string_new(s->text);
    for (size_t i = 0; i < s->count; i++)
        g_string_append(pattern, s->kids[i]->kind == S_STRING ? s->kids[i]->text : "*");
    const char *ending = strrchr(pattern->str, '.');
    if (ending && ending[1] && !strchr(ending, '*') && pattern->len < PATH_MAX)
        pile_add(&a->arena, &a->mentioned, barn_arena_printf(&a->arena, "%s", pattern->str));
}

static void note_files(barn_analysis *a, const syntax *s, pile *imports, barn_arena *arena) {
    static const char *const loaders[] = {"correction", "lookup",    "lumi_mask", "extern",
                                          "predictor",  "read_rows", NULL};
    static const char *const askers[] = {"has", "hasattr", "getattr", NULL};
    if (s->kind == S_IMPORT || s->kind == S_FROM) pile_add(arena, imports, s);
    if (s->kind == S_KEYWORD && g_strcmp0(s->text, "default") == 0) a->asks_for_columns = true; /* as in col() */
    if (s->kind == S_STRING || s->kind == S_JOINED) note_string(a, s);
    if (s->kind == S_NAME || s->kind == S_ATTRIBUTE) {
        a->names_keep |= g_str_equal(s->text, "keep");
        a->loads_files |= g_strv_contains(loaders, s->text);
        a->asks_for_columns |= g_strv_contains(askers, s->text);
    }
    for (size_t i = 0; i < s->count; i++)
        if (s->kids[i]) note_files(a, s->kids[i], imports, arena);
}

bool analysis_add_text(barn_analysis *a, const char *name, const char *text, size_t size, bool expression,
                       site_file *out, barn_error *err) {
    g_auto(barn_arena) arena = {0};
    pile imports = {0};
    *out = (site_file){barn_arena_printf(&a->arena, "%s", name), clean_text(a, name, text, size, err)};
    if (!out->text) return false;
    const syntax *tree = expression ? syntax_parse_expression(&arena, out, err) : syntax_parse(&arena, out, err);
    if (!tree) return false;
    note_files(a, tree, &imports, &arena);
    analysis_note_sample_uses(a, tree);
    for (size_t i = 0; i < imports.count; i++)
        if (!add_module(a, imports.items[i], err)) return false;
    return true;
}

bool barn_analysis_may_keep(const barn_analysis *a) { return a->names_keep; }

barn_analysis *barn_analysis_new(const char *text, const char *name, const char *directory, barn_error *err) {
    g_autoptr(barn_analysis) a = analysis_alloc(ANALYSIS_STATEMENTS, directory);
    return analysis_add_text(a, name ? name : "analysis", text, strlen(text), false, &a->main, err)
               ? g_steal_pointer(&a)
               : NULL;
}

barn_analysis *barn_analysis_load(const char *path, barn_error *err) {
    g_autofree char *directory = g_path_get_dirname(path);
    g_autoptr(barn_analysis) a = analysis_alloc(ANALYSIS_STATEMENTS, directory);
    return add_file(a, path, path, &a->main, err) ? g_steal_pointer(&a) : NULL;
}

barn_analysis *barn_analysis_select(const char *expressions, barn_error *err) {
    g_autoptr(barn_analysis) a = analysis_alloc(ANALYSIS_SELECT, NULL);
    return analysis_add_text(a, "expression", expressions, strlen(expressions), true, &a->main, err)
               ? g_steal_pointer(&a)
               : NULL;
}

barn_analysis *barn_analysis_draw(const char *expression, const char *where, const barn_binning *binning,
                                  barn_error *err) {
    g_autoptr(barn_analysis) a = analysis_alloc(ANALYSIS_DRAW, NULL);
    if (binning->axes > BARN_MAX_AXES)
        return barn_fail(err, BARN_ERROR_LIMIT, "a histogram has 1 to %d axes", BARN_MAX_AXES), NULL;
    a->binning = *binning;
    if (!analysis_add_text(a, "expression", expression, strlen(expression), true, &a->main, err)) return NULL;
    return !where || analysis_add_text(a, "where", where, strlen(where), true, &a->draw_where, err)
               ? g_steal_pointer(&a)
               : NULL;
}

bool analysis_set_draw_weight(barn_analysis *a, const char *weight, barn_error *err) {
    return analysis_add_text(a, "weight", weight, strlen(weight), true, &a->draw_weight, err);
}

bool barn_analysis_where(barn_analysis *a, const char *condition, barn_error *err) {
    site_file *cut = barn_arena_new(&a->arena, site_file, 1);
    if (!analysis_add_text(a, "where", condition, strlen(condition), true, cut, err)) return false;
    for (size_t i = 0; i < a->cuts.count; i++)
        if (strcmp(((site_file *)a->cuts.items[i])->text, cut->text) == 0) return true;
    pile_add(&a->arena, &a->cuts, cut);
    return true;
}

void barn_analysis_set_seed(barn_analysis *a, uint64_t seed) { a->seed = seed; }

const char *barn_analysis_text(const barn_analysis *a) { return a->main.text; }

void barn_analysis_take_function(barn_analysis *a, const char *name, const barn_function *function) {
    analysis_part *part = analysis_add_part(a, &a->handed_in, name);
    part->digest = analysis_digest_code(a, function);
    barn_function *kept = &part->function;
    *kept = *function;
    if (function->arity > 0)
        kept->parameters =
            barn_arena_copy(&a->arena, function->parameters, (size_t)function->arity * sizeof(barn_type));
}

void barn_analysis_note_foreign(barn_analysis *a, const char *name, const char *complaint) {
    analysis_add_part(a, &a->foreign, name)->note = barn_arena_printf(&a->arena, "%s", complaint);
}
