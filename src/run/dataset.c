/* dataset.c - turns paths, globs and lists into the inputs of a dataset. */
#include "io/rules.h"
#include "run/cache.h"
#include <glob.h>
#include <sys/stat.h>

enum { MAX_BRACE_GROUPS = 32, MAX_BRACE_CHOICES = 100000 };
enum { MAX_LIST_DEPTH = 8, MAX_LIST_BYTES = 1 << 28, MAX_INPUTS = 10 * 1000 * 1000 };

const char *barn_arena_text_or_null(barn_arena *arena, const char *text) {
    return text ? barn_arena_text(arena, text, strlen(text)) : NULL;
}

barn_dataset *barn_dataset_new(const char *table, const char *const *settings) {
    barn_dataset *dataset = g_new0(barn_dataset, 1);
    dataset->table = barn_arena_text_or_null(&dataset->arena, table);
    size_t count = 0;
    while (settings && settings[count]) count++;
    dataset->settings = barn_arena_new(&dataset->arena, const char *, count + 1);
    for (size_t i = 0; i < count; i++) dataset->settings[i] = barn_arena_text_or_null(&dataset->arena, settings[i]);
    dataset->inputs = g_array_new(false, false, sizeof(barn_member));
    dataset->used = g_hash_table_new(g_str_hash, g_str_equal);
    pthread_mutex_init(&dataset->lock, NULL);
    return dataset;
}

void barn_dataset_free(barn_dataset *dataset) {
    if (!dataset) return;
    barn_cache_free(dataset->cache);
    for (size_t i = 0; i < dataset->inputs->len; i++)
        g_clear_pointer(&barn_dataset_member(dataset, i)->source, barn_source_close);
    g_array_unref(dataset->inputs);
    g_hash_table_unref(dataset->used);
    pthread_mutex_destroy(&dataset->lock);
    barn_arena_clear(&dataset->arena);
    g_free(dataset);
}

void barn_dataset_append(barn_dataset *dataset, barn_member input) {
    input.url = barn_arena_text_or_null(&dataset->arena, input.url);
    input.location = barn_arena_text_or_null(&dataset->arena, input.location);
    g_array_append_val(dataset->inputs, input);
    dataset->schema = NULL;
}

bool barn_url_is_local_path(const char *url) {
    return strcmp(url, "-") != 0 && !strstr(url, "://") && !g_str_has_prefix(url, "/store/");
}

/* Where the inputs that are being added belong. */
typedef struct {
    barn_dataset *dataset;
    const barn_sample *sample;
    int depth;
    size_t lists;
} adder;

static bool add_input(adder *to, const char *input, const char *directory, barn_error *err);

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
static bool add_matches(adder *to, const char *pattern, barn_error *err) {
    glob_t found;
    bool ok = glob(pattern, GLOB_NOSORT | GLOB_BRACE | GLOB_TILDE | GLOB_MARK, NULL, &found) == 0;
    size_t before = to->dataset->inputs->len;
    if (ok) qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, compare_paths);
    for (size_t i = 0; ok && i < found.gl_pathc; i++)
        if (!g_str_has_suffix(found.gl_pathv[i], "/"))
            barn_dataset_append(to->dataset, (barn_member){.url = found.gl_pathv[i], .sample = to->sample});
    globfree(&found);
    return to->dataset->inputs->len > before || barn_fail(err, BARN_ERROR_NOT_FOUND, "no file matches '%s'", pattern);
}

static bool add_store_matches(adder *to, const char *pattern, barn_error *err) {
    g_autoptr(barn_rules) rules = barn_rules_load(err);
    g_auto(GStrv) names = rules ? barn_rules_glob(rules, pattern, err) : NULL;
    for (char **name = names; name && *name; name++)
        barn_dataset_append(to->dataset, (barn_member){.url = *name, .sample = to->sample});
    return names != NULL;
}

static bool names_something(const char *pattern) {
    glob_t found;
    if (g_file_test(pattern, G_FILE_TEST_EXISTS)) return true;
    bool any = glob(pattern, GLOB_NOSORT | GLOB_BRACE, NULL, &found) == 0;
    globfree(&found);
    return any;
}

/* A relative path in a file counts from that file's directory. If nothing is there, it counts from the current one,
 * which is what `ls data/... > lists/a.txt` writes. */
static char *resolve(const char *name, const char *directory) {
    if (!directory || strcmp(directory, ".") == 0 || !barn_url_is_local_path(name) || g_path_is_absolute(name) ||
        name[0] == '~')
        return g_strdup(name);
    g_autofree char *beside = g_build_filename(directory, name, NULL);
    return names_something(beside) || !names_something(name) ? g_steal_pointer(&beside) : g_strdup(name);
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
    size_t before = to->dataset->inputs->len;
    char *rest = NULL, *start = text + (g_str_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0);
    to->depth++;
    for (char *line = strtok_r(start, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
        g_strstrip(line);
        if (line[0] && line[0] != '#' && !add_input(to, line, directory, err)) return false;
    }
    to->depth--;
    return to->dataset->inputs->len > before || barn_fail(err, BARN_ERROR_NOT_FOUND, "the list '%s' is empty", path);
}

static bool add_input(adder *to, const char *input, const char *directory, barn_error *err) {
    if (to->dataset->inputs->len >= MAX_INPUTS)
        return barn_fail(err, BARN_ERROR_LIMIT, "a dataset has at most %d inputs", MAX_INPUTS);
    bool list = input[0] == '@';
    const char *name = input + list;
    bool local = barn_url_is_local_path(name);
    if (local && !check_braces(name, err)) return false;
    g_autofree char *path = resolve(name, directory);
    if (list) return add_list(to, path, err);
    if (barn_is_logical(name) && strpbrk(name, "*?[{")) return add_store_matches(to, name, err);
    if (local && (strpbrk(name, "*?[{") || name[0] == '~') && !g_file_test(path, G_FILE_TEST_EXISTS))
        return add_matches(to, path, err);
    barn_dataset_append(to->dataset, (barn_member){.url = path, .sample = to->sample, .unchecked = local});
    return true;
}

bool barn_dataset_add_to_sample(barn_dataset *dataset, const char *input, const char *directory,
                                const barn_sample *sample, barn_error *err) {
    if (dataset->inputs->len > 0 && !barn_dataset_member(dataset, 0)->sample != !sample)
        return barn_fail(err, BARN_ERROR_USAGE, "give either inputs or a file of samples, not both");
    return add_input(&(adder){.dataset = dataset, .sample = sample}, input, directory, err);
}

bool barn_dataset_add(barn_dataset *dataset, const char *input, barn_error *err) {
    return barn_dataset_add_to_sample(dataset, input, NULL, NULL, err);
}

void barn_dataset_add_source(barn_dataset *dataset, barn_source *source) {
    barn_dataset_append(dataset,
                        (barn_member){.url = barn_source_describe(source)->url, .source = barn_source_ref(source)});
}

void barn_dataset_set_local(barn_dataset *dataset) { dataset->local = true; }

size_t barn_dataset_size(const barn_dataset *dataset) { return dataset->inputs->len; }

const char *barn_dataset_url(const barn_dataset *dataset, size_t input) {
    return barn_dataset_member(dataset, input)->url;
}

const barn_sample *barn_dataset_sample(const barn_dataset *dataset, size_t input) {
    return barn_dataset_member(dataset, input)->sample;
}

void barn_dataset_relocate(barn_dataset *dataset, size_t input, const char *url) {
    barn_member *member = barn_dataset_member(dataset, input);
    member->location = barn_arena_text_or_null(&dataset->arena, url);
    member->unchecked = false;
}

char *barn_url_absolute(const char *url) {
    return barn_url_is_local_path(url) ? g_canonicalize_filename(url, NULL) : g_strdup(url);
}

static bool is_pipe(const char *url) {
    struct stat status;
    return strcmp(url, "-") == 0 ||
           (barn_url_is_local_path(url) && stat(url, &status) == 0 && !S_ISREG(status.st_mode));
}

barn_source *barn_dataset_open(barn_dataset *dataset, size_t input, barn_error *err) {
    if (input >= dataset->inputs->len) {
        barn_fail(err, BARN_ERROR_USAGE, "the dataset has no input number %zu", input);
        return NULL;
    }
    barn_member *member = barn_dataset_member(dataset, input);
    pthread_mutex_lock(&dataset->lock);
    barn_source *source = member->source;
    pthread_mutex_unlock(&dataset->lock);
    if (source) return barn_source_ref(source);
    const char *url = member->location ? member->location : member->url;
    source = barn_source_open_url(url, dataset->table, dataset->settings, err);
    if (source && is_pipe(url)) {
        pthread_mutex_lock(&dataset->lock);
        if (!member->source) member->source = barn_source_ref(source);
        pthread_mutex_unlock(&dataset->lock);
    }
    return source;
}

barn_source *barn_dataset_open_to_read(barn_dataset *dataset, size_t input, barn_error *err) {
    barn_source *source = barn_dataset_open(dataset, input, err);
    if (!source || barn_source_describe(source)->partitions >= 0) return source;
    barn_member *member = barn_dataset_member(dataset, input);
    pthread_mutex_lock(&dataset->lock);
    bool drained = member->drained;
    member->drained = member->source != NULL;
    pthread_mutex_unlock(&dataset->lock);
    if (!drained) return source;
    barn_source_close(source);
    barn_fail(err, BARN_ERROR_USAGE, "'%s' can be read only once, and this needs another pass; save it to a file first",
              member->url);
    return NULL;
}

void barn_dataset_note_used(barn_dataset *dataset, const barn_source *source, const size_t *columns, size_t count) {
    const barn_field *fields = barn_source_describe(source)->schema.fields;
    pthread_mutex_lock(&dataset->lock);
    for (size_t i = 0; i < count; i++)
        if (!g_hash_table_contains(dataset->used, fields[columns[i]].name))
            g_hash_table_add(dataset->used, (char *)barn_arena_text_or_null(&dataset->arena, fields[columns[i]].name));
    pthread_mutex_unlock(&dataset->lock);
}

barn_field *barn_fields_copy(barn_arena *arena, barn_schema schema) {
    barn_field *fields = barn_arena_new(arena, barn_field, schema.count + 1);
    for (size_t i = 0; i < schema.count; i++) {
        fields[i] = schema.fields[i];
        fields[i].name = barn_arena_text_or_null(arena, fields[i].name);
        fields[i].stored_type = barn_arena_text_or_null(arena, fields[i].stored_type);
        fields[i].unreadable = barn_arena_text_or_null(arena, fields[i].unreadable);
    }
    return fields;
}

const barn_sample *barn_dataset_copy_sample(barn_dataset *dataset, const barn_sample *sample) {
    barn_arena *arena = &dataset->arena;
    barn_sample *copy = barn_arena_copy(arena, sample, sizeof *sample);
    barn_constant *constants = barn_arena_new(arena, barn_constant, sample->constant_count + 1);
    for (size_t i = 0; i < sample->constant_count; i++) {
        constants[i] = sample->constants[i];
        constants[i].key = barn_arena_text_or_null(arena, constants[i].key);
        constants[i].text = barn_arena_text_or_null(arena, constants[i].text);
    }
    copy->name = barn_arena_text_or_null(arena, sample->name);
    copy->weight_column = barn_arena_text_or_null(arena, sample->weight_column);
    copy->constants = constants;
    return copy;
}

barn_dataset *barn_dataset_subset(const barn_dataset *dataset, const size_t *inputs, size_t count) {
    barn_dataset *subset = barn_dataset_new(dataset->table, dataset->settings);
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    subset->local = dataset->local;
    for (size_t i = 0; i < count; i++) {
        barn_member input = *barn_dataset_member(dataset, inputs[i]);
        if (input.source) barn_source_ref(input.source);
        if (input.sample && !g_hash_table_contains(copies, input.sample))
            g_hash_table_insert(copies, (void *)input.sample, (void *)barn_dataset_copy_sample(subset, input.sample));
        input.sample = g_hash_table_lookup(copies, input.sample);
        barn_dataset_append(subset, input);
    }
    return subset;
}
