/* bundle.c - an analysis and the files that it opens, as one JSON text:
 *
 *   {"format": "barn-analysis/1", "kind": "statements" | "select" | "draw", "text": TEXT, "seed": N, "cuts": [TEXT...],
 *    "variations": PATTERNS, "where": TEXT, "binning": [[bins, low, high]...], "files": {NAME: BASE64}}
 *
 * It holds no path of the machine that made it, so the same analysis has the same hash everywhere.
 *
 * The files are those that the compiler has opened. Only where it has had no input to compile for, or not all that it
 * needs, does a bundle also take each file that a string of the text may name. */
#include "base/json.h"
#include "base/paths.h"
#include "io/rules.h"
#include "lang/analysis.h"

#define FORMAT "barn-analysis/1"

static const char *const kinds[] = {"statements", "select", "draw"};

typedef struct {
    bool only_to_hash;     /* then a file that cannot travel stands for itself by its own hash */
    bool named, opened;    /* which files to take */
    json_object *contents; /* by name */
    size_t total;
} packing;

static bool pack_bytes(const char *name, const guchar *bytes, size_t size, packing *files, barn_error *err) {
    bool fits = (files->total += size) <= MAX_BUNDLE_BYTES;
    if (!fits && !files->only_to_hash)
        return barn_fail(err, BARN_ERROR_LIMIT, "with '%s', the files that the analysis names have over %d bytes", name,
                         MAX_BUNDLE_BYTES);
    g_autofree char *text =
        fits ? g_base64_encode(bytes, size) : g_compute_checksum_for_data(G_CHECKSUM_SHA256, bytes, size);
    json_put(files->contents, name, json_object_new_string(text));
    return true;
}

static bool pack_file(const barn_analysis *a, const char *name, packing *files, barn_error *err) {
    if (json_object_object_get(files->contents, name)) return true;
    const barn_opened_file *opened = files->opened ? analysis_find_opened(a, name) : NULL;
    g_autofree char *path = analysis_path(a, name);
    bool is_there = g_file_test(path, G_FILE_TEST_IS_REGULAR);
    if (!is_there && (!opened || barn_is_logical(path))) return true;
    GError *error = NULL;
    g_autoptr(GMappedFile) file = is_there ? g_mapped_file_new(path, false, &error) : NULL;
    if (error) return barn_fail_take_gerror(err, BARN_ERROR_IO, error);
    const guchar *bytes = file ? (guchar *)g_mapped_file_get_contents(file) : NULL;
    size_t size = file ? g_mapped_file_get_length(file) : 0;
    g_autofree char *digest = opened && file ? barn_digest(bytes, size) : NULL;
    if (!opened || g_strcmp0(digest, opened->digest) == 0) return pack_bytes(name, bytes, size, files, err);
    if (files->only_to_hash) return json_put(files->contents, name, json_object_new_string(opened->digest));
    return barn_fail(err, BARN_ERROR_FAILED, "'%s' has changed since the analysis first read it", name);
}

static bool pack_mentioned(const barn_analysis *a, const char *text, packing *files, barn_error *err) {
    if (!files->named) return !analysis_find_opened(a, text) || pack_file(a, text, files, err);
    g_autoptr(GPtrArray) names = strchr(text, '*') ? barn_glob_from(a->directory, text) : NULL;
    for (guint k = 0; k < (names ? names->len : 1); k++)
        if (!pack_file(a, names ? names->pdata[k] : text, files, err)) return false;
    return true;
}

static int compare_names(const void *a, const void *b) { return strcmp(*(char *const *)a, *(char *const *)b); }

/* The order is that of the text, and then of the names: threads open files in any. */
static bool pack_own_files(const barn_analysis *a, packing *files, barn_error *err) {
    for (size_t i = 0; i < a->modules.count; i++) {
        const analysis_part *module = a->modules.items[i];
        bool ok = files->opened ? pack_bytes(module->key, (const guchar *)module->file.text, strlen(module->file.text),
                                             files, err)
                                : pack_file(a, module->key, files, err);
        if (!ok) return false;
    }
    for (size_t i = 0; a->loads_files && i < a->mentioned.count; i++)
        if (!pack_mentioned(a, a->mentioned.items[i], files, err)) return false;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; files->opened && i < a->opened.count; i++)
        g_ptr_array_add(names, (void *)((barn_opened_file *)a->opened.items[i])->name);
    g_ptr_array_sort(names, compare_names);
    for (guint i = 0; i < names->len; i++)
        if (!pack_file(a, names->pdata[i], files, err)) return false;
    return true;
}

static bool pack_files(const barn_analysis *a, packing *files, barn_error *err) {
    for (size_t i = 0; i < a->carried.count; i++)
        if (!pack_file(a, a->carried.items[i], files, err)) return false;
    return a->bundled || pack_own_files(a, files, err);
}

/* With the lock held. */
static json_object *pack(const barn_analysis *a, packing files, barn_error *err) {
    g_autoptr(json_object) bundle = json_object_new_object();
    json_put(bundle, "format", json_object_new_string(FORMAT));
    json_put(bundle, "kind", json_object_new_string(kinds[a->kind]));
    json_put(bundle, "text", json_object_new_string(a->main.text));
    json_put(bundle, "seed", json_object_new_uint64(a->seed));
    json_object *cuts = json_put(bundle, "cuts", json_object_new_array());
    for (size_t i = 0; i < a->cuts.count; i++)
        json_object_array_add(cuts, json_object_new_string(((site_file *)a->cuts.items[i])->text));
    if (a->variations) json_put(bundle, "variations", barn_json_text(a->variations));
    if (a->draw_where.text) json_put(bundle, "where", json_object_new_string(a->draw_where.text));
    json_object *binning = json_put(bundle, "binning", json_object_new_array());
    for (size_t k = 0; k < a->binning.axes; k++) {
        json_object *axis = json_object_new_array();
        json_object_array_add(binning, axis);
        json_object_array_add(axis, json_object_new_int64(a->binning.bins[k]));
        json_object_array_add(axis, json_object_new_double(a->binning.low[k]));
        json_object_array_add(axis, json_object_new_double(a->binning.high[k]));
    }
    files.contents = json_put(bundle, "files", json_object_new_object());
    return pack_files(a, &files, err) ? g_steal_pointer(&bundle) : NULL;
}

static const char *print(json_object *bundle) {
    return json_object_to_json_string_ext(bundle, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
}

static json_object *pack_as_known(barn_analysis *a, bool only_to_hash, barn_error *err) {
    pthread_mutex_lock(&a->lock);
    bool named = a->files == FILES_IN_DOUBT || (a->files == FILES_NOT_SOUGHT && a->opened.count == 0);
    json_object *bundle = pack(a, (packing){.only_to_hash = only_to_hash, .named = named, .opened = true}, err);
    pthread_mutex_unlock(&a->lock);
    return bundle;
}

char *barn_analysis_pack(barn_analysis *a, barn_error *err) {
    g_autoptr(json_object) bundle = pack_as_known(a, false, err);
    return bundle ? g_strdup(print(bundle)) : NULL;
}

char *barn_analysis_hash(barn_analysis *a, barn_error *err) {
    g_autoptr(json_object) bundle = pack_as_known(a, true, err);
    json_object *functions =
        bundle && a->handed_in.count ? json_put(bundle, "functions", json_object_new_object()) : NULL;
    const char *name, *digest;
    for (size_t i = 0; functions && (name = barn_analysis_function_at(a, i, &digest)); i++)
        json_put(functions, name, json_object_new_string(digest));
    return bundle ? g_compute_checksum_for_string(G_CHECKSUM_SHA256, print(bundle), -1) : NULL;
}

char *barn_analysis_first_hash(barn_analysis *a, bool *vouches, barn_error *err) {
    pthread_mutex_lock(&a->lock);
    g_autoptr(json_object) bundle = pack(a, (packing){.only_to_hash = true, .named = true}, err);
    json_object *files = json_object_object_get(bundle, "files");
    *vouches = a->handed_in.count == 0;
    for (size_t i = 0; i < a->opened.count; i++)
        *vouches &= json_object_object_get_ex(files, ((barn_opened_file *)a->opened.items[i])->name, NULL);
    pthread_mutex_unlock(&a->lock);
    return bundle ? g_compute_checksum_for_string(G_CHECKSUM_SHA256, print(bundle), -1) : NULL;
}

static bool damaged(barn_error *err) {
    return barn_fail(err, BARN_ERROR_FORMAT, "this is not a bundle of the format " FORMAT);
}

/* Copies lie to each other as the files did, so that a C file finds its headers. Each name is resolved from a made-up
 * directory under a made-up root, above which no ".." leads, so none can land outside. */
static bool unpack_file(barn_analysis *a, const char *name, json_object *content, barn_error *err) {
    static const char deep[] = "/_/_/_/_/_/_/_/_";
    GError *error = NULL;
    if (!json_object_is_type(content, json_type_string)) return damaged(err);
    if (!a->copies) {
        g_autofree char *directory = g_dir_make_tmp("barn-analysis-XXXXXX", &error);
        if (!directory) return barn_fail_take_gerror(err, BARN_ERROR_IO, error);
        a->copies = barn_arena_printf(&a->arena, "%s", directory);
    }
    g_autofree char *inside = g_canonicalize_filename(name, deep);
    char *key = barn_arena_printf(&a->arena, "%s", name);
    char *path = barn_arena_printf(&a->arena, "%s%s", a->copies, inside);
    g_autofree char *directory = g_path_get_dirname(path);
    gsize size;
    g_autofree guchar *bytes = g_base64_decode(json_object_get_string(content), &size);
    pile_add(&a->arena, &a->carried, key);
    g_hash_table_insert(a->bundled, key, path);
    if (g_mkdir_with_parents(directory, 0700) != 0) return barn_fail_errno(err, "cannot unpack '%s'", name);
    return g_file_set_contents_full(path, (char *)bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, &error) ||
           barn_fail_take_gerror(err, BARN_ERROR_IO, error);
}

static bool unpack_binning(barn_binning *out, json_object *binning, barn_error *err) {
    if ((out->axes = json_object_array_length(binning)) > BARN_MAX_AXES) return damaged(err);
    for (size_t k = 0; k < out->axes; k++) {
        json_object *axis = json_object_array_get_idx(binning, k);
        if (!json_object_is_type(axis, json_type_array)) return damaged(err);
        out->bins[k] = (uint32_t)json_object_get_int64(json_object_array_get_idx(axis, 0));
        out->low[k] = json_object_get_double(json_object_array_get_idx(axis, 1));
        out->high[k] = json_object_get_double(json_object_array_get_idx(axis, 2));
    }
    return true;
}

static bool unpack_text(barn_analysis *a, const char *name, json_object *text, bool expression, site_file *out,
                        barn_error *err) {
    return analysis_add_text(a, name, json_object_get_string(text), (size_t)json_object_get_string_len(text),
                             expression, out, err);
}

static bool unpack_into(barn_analysis *a, json_object *bundle, barn_error *err) {
    json_object *text = barn_json_optional(bundle, "text", json_type_string),
                *where = barn_json_optional(bundle, "where", json_type_string);
    json_object *cuts = barn_json_optional(bundle, "cuts", json_type_array),
                *binning = barn_json_optional(bundle, "binning", json_type_array);
    json_object *files = barn_json_optional(bundle, "files", json_type_object);
    const char *kind = json_object_get_string(barn_json_optional(bundle, "kind", json_type_string));
    while (a->kind < G_N_ELEMENTS(kinds) && g_strcmp0(kind, kinds[a->kind]) != 0) a->kind++;
    if (g_strcmp0(json_object_get_string(barn_json_optional(bundle, "format", json_type_string)), FORMAT) != 0 ||
        a->kind == G_N_ELEMENTS(kinds) || !text || !cuts || !binning || !files)
        return damaged(err);
    a->seed = json_object_get_uint64(barn_json_optional(bundle, "seed", json_type_int));
    const char *variations = barn_json_optional_text(bundle, "variations");
    if (variations) barn_analysis_choose_variations(a, variations);
    a->bundled = g_hash_table_new(g_str_hash, g_str_equal);
    json_object_object_foreach(files, name, content) {
        if (!unpack_file(a, name, content, err)) return false;
    }
    for (size_t i = 0; i < json_object_array_length(cuts); i++) {
        json_object *cut = json_object_array_get_idx(cuts, i);
        if (!json_object_is_type(cut, json_type_string)) return damaged(err);
        if (!barn_analysis_where(a, json_object_get_string(cut), err)) return false;
    }
    bool expression = a->kind != ANALYSIS_STATEMENTS;
    return unpack_binning(&a->binning, binning, err) &&
           (!where || unpack_text(a, "where", where, true, &a->draw_where, err)) &&
           unpack_text(a, expression ? "expression" : "analysis", text, expression, &a->main, err);
}

barn_analysis *barn_analysis_unpack(const char *text, barn_error *err) {
    g_autoptr(json_object) bundle = json_tokener_parse(text);
    g_autoptr(barn_analysis) a = analysis_alloc(ANALYSIS_STATEMENTS, NULL);
    return unpack_into(a, bundle, err) ? g_steal_pointer(&a) : NULL;
}
