/* inputs.c - turns paths, globs and lists into the inputs of a dataset. */
#include "base/paths.h"
#include "dataset/dataset.h"
#include "format/format.h"
#include "io/rules.h"
#include <glob.h>
#include <sys/stat.h>

enum { MAX_BRACE_GROUPS = 32, MAX_BRACE_CHOICES = 100000 };
enum { MAX_LIST_DEPTH = 8, MAX_LIST_BYTES = 1 << 28, MAX_INPUTS = 10 * 1000 * 1000 };

/* Where the inputs that are being added belong. */
typedef struct {
    barn_dataset *dataset;
    const barn_sample *sample;
    int depth;
    size_t lists;
    size_t named;      /* inputs so far, with those that were there already */
    barn_rules *rules; /* once a name under /store/ has needed them */
} adder;

static bool add_input(adder *to, const char *input, const char *directory, barn_error *err);

/* The local file behind a name under /store/, or NULL. */
static char *resolve_logical(adder *to, const char *name) {
    if (!to->rules) to->rules = barn_rules_load(NULL);
    g_auto(GStrv) urls = to->rules ? barn_rules_read_urls(to->rules, name, NULL) : NULL;
    if (!urls || !*urls || barn_url_is_remote(*urls)) return NULL;
    g_autofree char *header = g_strconcat(*urls, BARN_HEADER_SUFFIX, NULL);
    return realpath(g_file_test(header, G_FILE_TEST_EXISTS) ? header : *urls, NULL);
}

/* One spelling for all that lead to the same place, as far as can be told without a server. */
static char *resolve_place(adder *to, const char *url) {
    if (g_str_has_prefix(url, "file://")) url += strlen("file://");
    if (strstr(url, "://") || g_str_equal(url, "-")) return g_strdup(url);
    char *resolved = barn_is_logical(url) ? resolve_logical(to, url) : realpath(url, NULL);
    if (!resolved) return g_canonicalize_filename(url, NULL);
    char *place = g_strdup(resolved);
    free(resolved);
    return place;
}

/* The table is NULL for the file's default one. An empty one marks a file that was given with any table. */
static char *key_of(const adder *to, const char *place, const char *table) {
    return g_strdup_printf("%p %s%s%s", (const void *)to->sample, place, table ? "\n" : "", table ? table : "");
}

static bool has_place(const adder *to, const char *place, const char *table) {
    g_autofree char *key = key_of(to, place, table);
    return g_hash_table_contains(to->dataset->places, key);
}

/* Where a file is given both with a table and without, only opening it tells whether the two are the same. */
static char *default_table(const adder *to, const char *file) {
    g_autoptr(barn_source) source = barn_source_open_leniently(file, NULL, to->dataset->settings, NULL);
    return source ? g_strdup(source->info.table) : NULL;
}

/* Globs and lists that overlap must not count events twice. A copy or a hard link is a file of its own. */
static void add_table_once(adder *to, const char *file, const char *table, bool unchecked) {
    barn_dataset *dataset = to->dataset;
    g_autofree char *place = resolve_place(to, file), *url = g_strjoin(":", file, table, NULL);
    to->named++;
    if (!dataset->places) dataset->places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (!table) table = dataset->table;
    g_autofree char *usual = has_place(to, place, table ? NULL : "") ? default_table(to, file) : NULL;
    if (table && g_strcmp0(table, usual) == 0) return;
    if (!table && usual && has_place(to, place, usual)) return;
    if (table) g_hash_table_add(dataset->places, key_of(to, place, ""));
    if (g_hash_table_add(dataset->places, key_of(to, place, table)))
        barn_dataset_append(dataset, (barn_member){.url = url, .sample = to->sample, .unchecked = unchecked});
}

/* Adds each table that matches. False if none does, or the file does not open: its own turn will tell why. */
static bool add_tables(adder *to, const char *file, const char *pattern, bool unchecked) {
    if (barn_url_is_pipe(file)) return false;
    g_autoptr(barn_file) opened = barn_file_open_leniently(file, to->dataset->settings, NULL);
    size_t count = 0, before = to->named;
    const barn_object *objects = opened ? barn_file_objects(opened, &count, NULL) : NULL;
    for (size_t i = 0; objects && i < count; i++)
        if (objects[i].kind == BARN_OBJECT_TABLE && g_pattern_match_simple(pattern, objects[i].path))
            add_table_once(to, file, objects[i].path, unchecked);
    return to->named > before;
}

static void add_once(adder *to, const char *file, const char *table, bool unchecked) {
    const char *wanted = table ? table : to->dataset->table;
    if (!wanted || !barn_is_table_pattern(wanted) || !add_tables(to, file, wanted, unchecked))
        add_table_once(to, file, table, unchecked);
}

static int compare_paths(const void *a, const void *b) { return strcmp(*(char *const *)a, *(char *const *)b); }

/* Each group of braces multiplies the patterns that glob() tries. */
static bool check_braces(const char *pattern, barn_error *err) {
    double patterns = 1, choices = 1;
    size_t groups = 0;
    for (const char *c = pattern; *c; c++) {
        if (*c == '{') patterns *= choices, choices = 1, groups++;
        choices += *c == ',';
    }
    return (groups <= MAX_BRACE_GROUPS && patterns * choices <= MAX_BRACE_CHOICES) ||
           barn_fail(err, BARN_ERROR_LIMIT, "a pattern has at most %d groups of braces, which make at most %d choices",
                     MAX_BRACE_GROUPS, MAX_BRACE_CHOICES);
}

/* Sorts by bytes, so that ranks in different locales see one order. */
static bool add_matches(adder *to, const char *pattern, const char *table, barn_error *err) {
    glob_t found;
    bool ok = glob(pattern, GLOB_NOSORT | GLOB_BRACE | GLOB_TILDE | GLOB_MARK, NULL, &found) == 0;
    size_t before = to->named;
    if (ok) qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, compare_paths);
    for (size_t i = 0; ok && i < found.gl_pathc; i++)
        if (!g_str_has_suffix(found.gl_pathv[i], "/")) add_once(to, found.gl_pathv[i], table, false);
    globfree(&found);
    return to->named > before || barn_fail(err, BARN_ERROR_NOT_FOUND, "no file matches '%s'", pattern);
}

static bool add_store_matches(adder *to, const char *pattern, const char *table, barn_error *err) {
    g_autoptr(barn_rules) rules = barn_rules_load(err);
    g_auto(GStrv) names = rules ? barn_rules_glob(rules, pattern, err) : NULL;
    for (char **name = names; name && *name; name++) add_once(to, *name, table, false);
    return names != NULL;
}

static bool is_pattern(const char *name) { return strpbrk(name, "*?[{") || name[0] == '~'; }

static bool matches_something(const char *pattern) {
    glob_t found;
    bool any = glob(pattern, GLOB_NOSORT | GLOB_BRACE, NULL, &found) == 0;
    globfree(&found);
    return any;
}

/* A path, and the pattern for it in which only the name's own signs count. */
typedef struct {
    char *path, *pattern;
} spelling;

static void clear_spelling(spelling *s) {
    g_clear_pointer(&s->path, g_free);
    g_clear_pointer(&s->pattern, g_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(spelling, clear_spelling)

static bool names_something(const char *path, const char *pattern) {
    return g_file_test(path, G_FILE_TEST_EXISTS) || matches_something(pattern);
}

/* A relative path in a file counts from that file's directory. If nothing is there, it counts from the current one,
 * which is what `ls data/... > lists/a.txt` writes. */
static spelling resolve(const char *name, const char *directory) {
    if (directory && strcmp(directory, ".") != 0 && barn_url_is_local_path(name) && !g_path_is_absolute(name) &&
        name[0] != '~') {
        g_autofree char *escaped = barn_glob_escape(directory);
        spelling beside = {g_build_filename(directory, name, NULL), g_build_filename(escaped, name, NULL)};
        if (names_something(beside.path, beside.pattern) || !names_something(name, name)) return beside;
        clear_spelling(&beside);
    }
    return (spelling){g_strdup(name), g_strdup(name)};
}

char *barn_read_listing(const char *path, size_t *size, barn_error *err) {
    struct stat status;
    char *text = NULL;
    GError *error = NULL;
    if (stat(path, &status) != 0)
        barn_fail_errno(err, "cannot read '%s'", path);
    else if (status.st_size > MAX_LIST_BYTES || S_ISCHR(status.st_mode))
        barn_fail(err, BARN_ERROR_LIMIT, "'%s' is not a text of at most %d bytes", path, MAX_LIST_BYTES);
    else if (!g_file_get_contents(path, &text, size, &error))
        barn_fail_take_gerror(err, BARN_ERROR_IO, error);
    return text;
}

static bool add_list(adder *to, const char *path, barn_error *err) {
    if (to->depth == MAX_LIST_DEPTH || ++to->lists > MAX_INPUTS / 100)
        return barn_fail(err, BARN_ERROR_LIMIT, "the list '%s' is nested too deeply; does it name itself?", path);
    size_t size = 0;
    g_autofree char *text = barn_read_listing(path, &size, err);
    if (!text) return false;
    if (strlen(text) != size)
        return barn_fail(err, BARN_ERROR_FORMAT, "'%s' is not a list of inputs in plain text, one a line", path);

    g_autofree char *directory = g_path_get_dirname(path);
    size_t before = to->named;
    char *rest = NULL, *start = text + (g_str_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0);
    to->depth++;
    for (char *line = strtok_r(start, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
        g_strstrip(line);
        if (line[0] && line[0] != '#' && !add_input(to, line, directory, err)) return false;
    }
    to->depth--;
    return to->named > before || barn_fail(err, BARN_ERROR_NOT_FOUND, "the list '%s' is empty", path);
}

static bool add_input(adder *to, const char *input, const char *directory, barn_error *err) {
    if (MAX(to->dataset->inputs->len, to->named) >= MAX_INPUTS)
        return barn_fail(err, BARN_ERROR_LIMIT, "a dataset has at most %d inputs", MAX_INPUTS);
    bool list = input[0] == '@';
    const char *name = input + list;
    bool local = barn_url_is_local_path(name);
    if (local && !check_braces(name, err)) return false;
    g_auto(spelling) at = resolve(name, directory);
    if (list) return add_list(to, at.path, err);
    const char *colon = barn_url_table_colon(name), *table = NULL;
    g_autofree char *file = colon && !names_something(at.path, at.pattern) ? g_strndup(name, colon - name) : NULL;
    if (file) {
        name = file;
        table = colon + 1;
        clear_spelling(&at);
        at = resolve(name, directory);
    }
    if (barn_is_logical(name) && is_pattern(name)) return add_store_matches(to, name, table, err);
    if (local && is_pattern(name) && !g_file_test(at.path, G_FILE_TEST_EXISTS))
        return add_matches(to, at.pattern, table, err);
    add_once(to, at.path, table, local);
    return true;
}

bool barn_dataset_add_to_sample(barn_dataset *dataset, const char *input, const char *directory,
                                const barn_sample *sample, barn_error *err) {
    if (dataset->inputs->len > 0 && !barn_dataset_member(dataset, 0)->sample != !sample)
        return barn_fail(err, BARN_ERROR_USAGE, "give either inputs or a file of samples, not both");
    adder to = {.dataset = dataset, .sample = sample};
    bool ok = add_input(&to, input, directory, err);
    g_clear_pointer(&to.rules, barn_rules_free);
    return ok;
}

bool barn_dataset_add(barn_dataset *dataset, const char *input, barn_error *err) {
    return barn_dataset_add_to_sample(dataset, input, NULL, NULL, err);
}
