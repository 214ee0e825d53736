/* bundle.c - an analysis and the files that it names, as one JSON text:
 *
 *   {"format": "barn-analysis/1", "kind": "statements" | "select" | "draw", "text": TEXT, "seed": N, "cuts": [TEXT...],
 *    "where": TEXT, "binning": [[bins, low, high]...], "files": {NAME: BASE64}}
 *
 * It holds no path of the machine that made it, so the same analysis has the same hash everywhere. */
#include "lang/analysis.h"
#include "result/json.h"
#include <glob.h>

#define FORMAT "barn-analysis/1"

static const char *const kinds[] = {"statements", "select", "draw"};

static bool pack_file(const barn_analysis *a, const char *name, json_object *files, size_t *total, barn_error *err) {
    g_autofree char *path = analysis_path(a, name);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || json_object_object_get(files, name)) return true;
    GError *error = NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, &error);
    if (!file) return barn_fail_take_gerror(err, BARN_ERROR_IO, error);
    if ((*total += g_mapped_file_get_length(file)) > MAX_BUNDLE_BYTES)
        return barn_fail(err, BARN_ERROR_LIMIT, "with '%s', the files that the analysis names have over %d bytes", name,
                         MAX_BUNDLE_BYTES);
    g_autofree char *encoded =
        g_base64_encode((guchar *)g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
    json_object_object_add(files, name, json_object_new_string(encoded));
    return true;
}

/* The names of the files that a string may stand for. The caller frees them. */
static GPtrArray *matching_names(const barn_analysis *a, const char *pattern) {
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *prefix = g_path_is_absolute(pattern) ? g_strdup("") : g_strconcat(a->directory, "/", NULL);
    g_autofree char *full = g_strconcat(prefix, pattern, NULL);
    glob_t found;
    if (!strchr(pattern, '*')) {
        g_ptr_array_add(names, g_strdup(pattern));
    } else if (glob(full, 0, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++)
            if (g_str_has_prefix(found.gl_pathv[i], prefix))
                g_ptr_array_add(names, g_strdup(found.gl_pathv[i] + strlen(prefix)));
        globfree(&found);
    }
    return names;
}

static bool pack_files(const barn_analysis *a, json_object *files, barn_error *err) {
    size_t total = 0;
    for (size_t i = 0; i < a->carried.count; i++)
        if (!pack_file(a, a->carried.items[i], files, &total, err)) return false;
    for (size_t i = 0; !a->bundled && i < a->modules.count; i++)
        if (!pack_file(a, ((analysis_part *)a->modules.items[i])->key, files, &total, err)) return false;
    for (size_t i = 0; !a->bundled && a->loads_files && i < a->mentioned.count; i++) {
        g_autoptr(GPtrArray) names = matching_names(a, a->mentioned.items[i]);
        for (guint k = 0; k < names->len; k++)
            if (!pack_file(a, names->pdata[k], files, &total, err)) return false;
    }
    return true;
}

static json_object *add(json_object *object, const char *key, json_object *member) {
    if (key)
        json_object_object_add(object, key, member);
    else
        json_object_array_add(object, member);
    return member;
}

char *barn_analysis_pack(barn_analysis *a, barn_error *err) {
    g_autoptr(json_object) bundle = json_object_new_object();
    add(bundle, "format", json_object_new_string(FORMAT));
    add(bundle, "kind", json_object_new_string(kinds[a->kind]));
    add(bundle, "text", json_object_new_string(a->main.text));
    add(bundle, "seed", json_object_new_uint64(a->seed));
    json_object *cuts = add(bundle, "cuts", json_object_new_array());
    for (size_t i = 0; i < a->cuts.count; i++)
        add(cuts, NULL, json_object_new_string(((site_file *)a->cuts.items[i])->text));
    if (a->draw_where.text) add(bundle, "where", json_object_new_string(a->draw_where.text));
    json_object *binning = add(bundle, "binning", json_object_new_array());
    for (size_t k = 0; k < a->binning.axes; k++) {
        json_object *axis = add(binning, NULL, json_object_new_array());
        add(axis, NULL, json_object_new_int64(a->binning.bins[k]));
        add(axis, NULL, json_object_new_double(a->binning.low[k]));
        add(axis, NULL, json_object_new_double(a->binning.high[k]));
    }
    if (!pack_files(a, add(bundle, "files", json_object_new_object()), err)) return NULL;
    return g_strdup(json_object_to_json_string_ext(bundle, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE));
}

char *barn_analysis_hash(barn_analysis *a, barn_error *err) {
    g_autofree char *bundle = barn_analysis_pack(a, err);
    return bundle ? g_compute_checksum_for_string(G_CHECKSUM_SHA256, bundle, -1) : NULL;
}

static json_object *member(json_object *object, const char *key, json_type type) {
    json_object *found = NULL;
    return json_object_object_get_ex(object, key, &found) && json_object_is_type(found, type) ? found : NULL;
}

static bool damaged(barn_error *err) {
    return barn_fail(err, BARN_ERROR_FORMAT, "this is not a bundle of the format " FORMAT);
}

/* Each file is copied under a name of our own, which keeps only its ending, so none can land outside the directory. */
static bool unpack_file(barn_analysis *a, const char *name, json_object *content, barn_error *err) {
    GError *error = NULL;
    if (!json_object_is_type(content, json_type_string)) return damaged(err);
    if (!a->copies) {
        g_autofree char *directory = g_dir_make_tmp("barn-analysis-XXXXXX", &error);
        if (!directory) return barn_fail_take_gerror(err, BARN_ERROR_IO, error);
        a->copies = barn_arena_printf(&a->arena, "%s", directory);
    }
    g_autofree char *base = g_path_get_basename(name);
    char *key = barn_arena_printf(&a->arena, "%s", name);
    char *path = barn_arena_printf(&a->arena, "%s/%zu-%s", a->copies, a->carried.count, g_strdelimit(base, "/", '_'));
    gsize size;
    g_autofree guchar *bytes = g_base64_decode(json_object_get_string(content), &size);
    pile_add(&a->arena, &a->carried, key);
    g_hash_table_insert(a->bundled, key, path);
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
    json_object *text = member(bundle, "text", json_type_string), *where = member(bundle, "where", json_type_string);
    json_object *cuts = member(bundle, "cuts", json_type_array), *binning = member(bundle, "binning", json_type_array);
    json_object *files = member(bundle, "files", json_type_object);
    const char *kind = json_object_get_string(member(bundle, "kind", json_type_string));
    while (a->kind < G_N_ELEMENTS(kinds) && g_strcmp0(kind, kinds[a->kind]) != 0) a->kind++;
    if (g_strcmp0(json_object_get_string(member(bundle, "format", json_type_string)), FORMAT) != 0 ||
        a->kind == G_N_ELEMENTS(kinds) || !text || !cuts || !binning || !files)
        return damaged(err);
    a->seed = json_object_get_uint64(member(bundle, "seed", json_type_int));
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
