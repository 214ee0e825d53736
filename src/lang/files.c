/* files.c - loads functions from files, and keeps the record of what an analysis is made from. See files.h. */
#include "io/rules.h"
#include "lang/analysis.h"
#include <dlfcn.h>
#include <link.h>
#include <sys/stat.h>
#include <xxhash.h>

enum { READ_SIZE = 1 << 20 };

static char *print_digest(XXH128_hash_t hash) {
    return g_strdup_printf("%016" PRIx64 "%016" PRIx64, (uint64_t)hash.high64, (uint64_t)hash.low64);
}

char *barn_digest(const void *bytes, size_t size) { return print_digest(XXH3_128bits(bytes, size)); }

G_DEFINE_AUTOPTR_CLEANUP_FUNC(XXH3_state_t, XXH3_freeState)

static char *digest_file(const char *path, barn_error *err) {
    struct stat status;
    /* A pipe has its bytes only once, for the loader. No other run can be shown to have had the same. */
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) return g_uuid_string_random();
    g_autoptr(barn_rules) rules = NULL;
    if (barn_is_logical(path) && !(rules = barn_rules_load(err))) return NULL;
    g_autoptr(barn_stream) stream = rules ? barn_rules_open(rules, path, err) : barn_stream_open(path, err);
    if (!stream) return NULL;
    g_autoptr(XXH3_state_t) state = XXH3_createState();
    g_autofree void *bytes = g_try_malloc(READ_SIZE);
    if (!state || !bytes) return barn_fail(err, BARN_ERROR_LIMIT, "out of memory for '%s'", path), NULL;
    XXH3_128bits_reset(state);
    for (size_t got = READ_SIZE; got == READ_SIZE;) {
        if (!barn_stream_read(stream, bytes, READ_SIZE, &got, NULL, err))
            return barn_error_prefix(err, "%s", path), NULL;
        XXH3_128bits_update(state, bytes, got);
    }
    return print_digest(XXH3_128bits_digest(state));
}

/* Opened files. The static functions expect the lock to be held. */

const barn_opened_file *analysis_find_opened(const barn_analysis *a, const char *name) {
    for (size_t i = 0; i < a->opened.count; i++)
        if (g_str_equal(((barn_opened_file *)a->opened.items[i])->name, name)) return a->opened.items[i];
    return NULL;
}

static bool is_as_opened(const barn_opened_file *file, const char *digest, barn_error *err) {
    return g_str_equal(file->digest, digest) ||
           barn_fail(err, BARN_ERROR_FAILED, "'%s' has changed since the analysis first read it", file->name);
}

/* A file is read anew for each function that is taken from it, and must hold the same each time. */
static const barn_opened_file *note_file(barn_analysis *a, const char *name, const char *path, barn_error *err) {
    const barn_opened_file *known = analysis_find_opened(a, name);
    g_autofree char *digest = digest_file(path, err);
    if (!digest) return NULL;
    if (known) return is_as_opened(known, digest, err) ? known : NULL;
    barn_opened_file file = {barn_arena_printf(&a->arena, "%s", name), barn_arena_printf(&a->arena, "%s", path),
                             barn_arena_printf(&a->arena, "%s", digest)};
    pile_add(&a->arena, &a->opened, barn_arena_copy(&a->arena, &file, sizeof file));
    return a->opened.items[a->opened.count - 1];
}

static bool find_path(const barn_analysis *a, const char *name, char **path, barn_error *err) {
    return (*path = analysis_path(a, name)) ||
           barn_fail(err, BARN_ERROR_NOT_FOUND,
                     "'%s' did not travel with the analysis; it must be a file where the run is started, and its "
                     "name must be written out if no input can be opened there",
                     name);
}

/* A header is named from the analysis's directory, as its source is, so that the two travel side by side. */
static bool note_header(barn_analysis *a, const barn_opened_file *source, const char *header, barn_error *err) {
    g_autofree char *directory = g_path_get_dirname(source->path), *named = g_path_get_dirname(source->name);
    size_t length = strlen(directory);
    bool beside = g_str_has_prefix(header, directory) && header[length] == '/';
    g_autofree char *name = beside ? g_build_filename(named, header + length, NULL) : g_strdup(header);
    const barn_opened_file *read = note_file(a, name, header, err);
    /* With an absolute name, the compiler reads this machine's own header and not the one that travelled. */
    g_autofree char *copy = a->bundled ? analysis_path(a, name) : NULL;
    if (!read || !a->bundled) return read;
    g_autofree char *travelled = copy ? digest_file(copy, NULL) : NULL;
    return g_strcmp0(travelled, read->digest) == 0 ||
           barn_fail(err, BARN_ERROR_FAILED, "'%s' includes '%s', which is another file here than where the run began",
                     source->name, header);
}

static bool note_headers(barn_analysis *a, const barn_opened_file *source, barn_error *err) {
    g_auto(GStrv) headers = barn_extern_headers(source->path, err);
    for (char **header = headers; header && *header; header++)
        if (!note_header(a, source, *header, err)) return false;
    return headers != NULL;
}

static analysis_part *load(barn_analysis *a, barn_outside_kind kind, const char *file, const char *name,
                           barn_error *err) {
    g_autofree char *key = g_strdup_printf("%d\n%s\n%s", kind, file, name ? name : ""), *path = NULL;
    analysis_part *part = (analysis_part *)analysis_find(&a->loaded, key);
    if (part || !find_path(a, file, &path, err)) return part;
    /* Corrections come from the copy that was unpacked for the first of them. */
    const barn_opened_file *opened = kind == BARN_OUTSIDE_CORRECTION ? analysis_find_opened(a, file) : NULL;
    bool unpacked = opened && a->unpacked.files && g_hash_table_contains(a->unpacked.files, path);
    if (!unpacked && !(opened = note_file(a, file, path, err))) return NULL;
    barn_function function;
    if ((kind == BARN_OUTSIDE_EXTERN && !note_headers(a, opened, err)) ||
        !barn_outside_load(&a->unpacked, kind, path, name, &function, err))
        return NULL;
    part = analysis_add_part(a, &a->loaded, key);
    part->function = function;
    part->file_digest = barn_outside_is_own(kind, &function) ? opened->digest : NULL;
    return part;
}

const barn_function *analysis_outside(barn_analysis *a, barn_outside_kind kind, const char *file, const char *name,
                                      barn_error *err) {
    pthread_mutex_lock(&a->lock);
    const analysis_part *part = load(a, kind, file, name, err);
    pthread_mutex_unlock(&a->lock);
    return part ? &part->function : NULL;
}

const barn_opened_file *barn_analysis_open_file(barn_analysis *a, const char *name, barn_error *err) {
    g_autofree char *path = NULL;
    pthread_mutex_lock(&a->lock);
    const barn_opened_file *file = analysis_find_opened(a, name);
    if (!file && find_path(a, name, &path, err)) file = note_file(a, name, path, err);
    pthread_mutex_unlock(&a->lock);
    return file;
}

const barn_opened_file *barn_analysis_opened_at(barn_analysis *a, size_t index) {
    pthread_mutex_lock(&a->lock);
    const barn_opened_file *file = index < a->opened.count ? a->opened.items[index] : NULL;
    pthread_mutex_unlock(&a->lock);
    return file;
}

const char *barn_analysis_file_at(barn_analysis *a, size_t index) {
    if (index < a->texts.count) return a->texts.items[index];
    const barn_opened_file *file = barn_analysis_opened_at(a, index - a->texts.count);
    return file ? file->path : NULL;
}

barn_file_choice barn_analysis_file_choice(const barn_analysis *a) {
    if (!a->loads_files) return BARN_FILES_NONE;
    return a->asks_for_columns ? BARN_FILES_BY_INPUT : BARN_FILES_BY_SAMPLE;
}

void barn_analysis_set_files_known(barn_analysis *a, bool known) {
    pthread_mutex_lock(&a->lock);
    a->files = known ? FILES_KNOWN : FILES_IN_DOUBT;
    pthread_mutex_unlock(&a->lock);
}

void barn_analysis_mention(barn_analysis *a, const char *text) {
    pthread_mutex_lock(&a->lock);
    if (!strchr(text, '*')) pile_add(&a->arena, &a->mentioned, barn_arena_printf(&a->arena, "%s", text));
    pthread_mutex_unlock(&a->lock);
}

GPtrArray *barn_analysis_swap_spare_plans(barn_analysis *a, GPtrArray *plans) {
    pthread_mutex_lock(&a->lock);
    GPtrArray *before = a->spare_plans;
    a->spare_plans = plans;
    pthread_mutex_unlock(&a->lock);
    return before;
}

/* Texts and functions. */

static void add_text(GString *all, char role, const char *text) {
    if (text) g_string_append_printf(all, "%c%zu:%s", role, strlen(text), text);
}

char *barn_analysis_text_digest(const barn_analysis *a) {
    g_autoptr(GString) all = g_string_new(NULL);
    add_text(all, (char)('0' + a->kind), a->main.text);
    add_text(all, 'w', a->draw_where.text);
    add_text(all, 'x', a->draw_weight.text);
    add_text(all, 'v', a->variations);
    for (size_t i = 0; i < a->cuts.count; i++) add_text(all, 'c', ((site_file *)a->cuts.items[i])->text);
    for (size_t i = 0; i < a->modules.count; i++) add_text(all, 'm', ((analysis_part *)a->modules.items[i])->file.text);
    for (size_t k = 0; k < a->binning.axes; k++) {
        char low[G_ASCII_DTOSTR_BUF_SIZE], high[G_ASCII_DTOSTR_BUF_SIZE];
        g_string_append_printf(all, "b%" PRIu32 " %s %s", a->binning.bins[k],
                               g_ascii_dtostr(low, sizeof low, a->binning.low[k]),
                               g_ascii_dtostr(high, sizeof high, a->binning.high[k]));
        for (size_t i = 0; a->binning.edges[k] && i <= a->binning.bins[k]; i++)
            g_string_append_printf(all, " %s", g_ascii_dtostr(low, sizeof low, a->binning.edges[k][i]));
    }
    return barn_digest(all->str, all->len);
}

uint64_t barn_analysis_seed(const barn_analysis *a) { return a->seed; }

const char *analysis_digest_code(barn_analysis *a, const barn_function *function) {
    Dl_info symbol;
    struct link_map *object = NULL;
    if (!dladdr1((void *)function->call, &symbol, (void **)&object, RTLD_DL_LINKMAP)) return "";
    g_autofree char *digest = digest_file(*object->l_name ? object->l_name : "/proc/self/exe", NULL);
    return barn_arena_printf(&a->arena, "%s+%tx", digest ? digest : "",
                             (char *)(void *)function->call - (char *)symbol.dli_fbase);
}

const char *barn_analysis_function_at(const barn_analysis *a, size_t index, const char **digest) {
    if (index >= a->handed_in.count) return NULL;
    const char *name = ((analysis_part *)a->handed_in.items[index])->key;
    *digest = analysis_find(&a->handed_in, name)->digest; /* the last of a name is the one that is called */
    return name;
}

void barn_analysis_describe_function(barn_analysis *a, const char *name, const char *digest) {
    analysis_part *part = (analysis_part *)analysis_find(&a->handed_in, name);
    if (part) part->digest = barn_arena_printf(&a->arena, "%s", digest);
}

void barn_analysis_set_results(barn_analysis *a, const char *name, size_t results) {
    analysis_part *part = (analysis_part *)analysis_find(&a->handed_in, name);
    if (part) part->results = results;
}
