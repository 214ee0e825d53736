/* guard.c - see guard.h. */
#include "base/arena.h"
#include "dataset/dataset.h"
#include "format/format.h"
#include "guard/contents.h"
#include "io/rules.h"
#include "lang/files.h"
#include "store/files.h"
#include <barn/store.h>
#include <internal/guard.h>
#include <stdlib.h>
#include <sys/stat.h>

#define HOW_TO_GO_ON "name another output, or replace it with --force (in Python, force=True)"

typedef struct {
    const char *url; /* a path is absolute, since the process may change its directory */
    const char *role;
} needed_file;

/* The places that the first `files` needed ones have. */
typedef struct {
    GHashTable *places; /* a set of URLs, and of what place_of gives */
    guint files;
} known_places;

enum { WITH_REPLICAS, WITH_ALL_BEHIND, DEPTHS };

struct barn_guard {
    barn_arena arena;
    GArray *files;       /* of needed_file */
    known_places *known; /* one for each depth; NULL unless it remembers */
};

barn_guard *barn_guard_new(void) {
    barn_guard *guard = g_new0(barn_guard, 1);
    guard->files = g_array_new(false, false, sizeof(needed_file));
    return guard;
}

void barn_guard_free(barn_guard *guard) {
    if (!guard) return;
    barn_arena_clear(&guard->arena);
    g_array_unref(guard->files);
    for (int depth = 0; guard->known && depth < DEPTHS; depth++) g_hash_table_unref(guard->known[depth].places);
    g_free(guard->known);
    g_free(guard);
}

void barn_guard_remember(barn_guard *guard) {
    if (guard->known) return;
    guard->known = g_new0(known_places, DEPTHS);
    for (int depth = 0; depth < DEPTHS; depth++)
        guard->known[depth].places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static const char *without_file_scheme(const char *url) {
    return g_str_has_prefix(url, "file://") ? url + strlen("file://") : url;
}

/* A path keeps its "..", which only the system can resolve after a link. */
static void add(barn_guard *guard, const char *url, const char *role) {
    const char *name = g_str_equal(url, "-") ? "/dev/stdin" : without_file_scheme(url);
    g_autofree char *directory = barn_url_is_local_path(name) && name[0] != '/' ? g_get_current_dir() : NULL;
    needed_file file = {
        barn_arena_printf(&guard->arena, "%s%s%s", directory ? directory : "", directory ? "/" : "", name), role};
    g_array_append_val(guard->files, file);
}

void barn_guard_add_file(barn_guard *guard, const char *path, const char *role) {
    add(guard, path, barn_arena_printf(&guard->arena, "%s", role));
}

void barn_guard_add_input(barn_guard *guard, const char *url) {
    const char *name = without_file_scheme(url), *colon = barn_url_table_colon(name);
    g_autofree char *file = g_strndup(name, colon ? (size_t)(colon - name) : strlen(name));
    add(guard, file, "an input");
}

/* A friend by key may be a pattern, which is expanded once for all the inputs that have it. */
static void add_friend(barn_guard *guard, const barn_friend *added, GHashTable *seen) {
    if (added->source || !g_hash_table_add(seen, (char *)added->url)) return;
    g_autoptr(barn_dataset) files = barn_dataset_new(NULL, NULL);
    if (added->key && barn_dataset_add(files, added->url, NULL))
        barn_guard_add_dataset(guard, files);
    else
        barn_guard_add_input(guard, added->url);
}

void barn_guard_add_dataset(barn_guard *guard, const barn_dataset *dataset) {
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < barn_dataset_size(dataset); i++) {
        const barn_member *member = barn_dataset_member(dataset, i);
        barn_guard_add_input(guard, member->url);
        for (size_t k = 0; k < member->friend_count; k++) add_friend(guard, &member->friends[k], seen);
    }
}

void barn_guard_add_analysis(barn_guard *guard, barn_analysis *analysis) {
    const char *path;
    for (size_t i = 0; (path = barn_analysis_file_at(analysis, i)); i++) add(guard, path, "read by the analysis");
}

/* The file that is at the place of an output. */
typedef struct {
    const char *name; /* as the user spelt it */
    bool is_remote;
    struct stat status;
} older_file;

static bool is_at(const older_file *older, const char *url) {
    struct stat status;
    if (older->is_remote) return g_str_equal(older->name, url);
    return stat(without_file_scheme(url), &status) == 0 && status.st_dev == older->status.st_dev &&
           status.st_ino == older->status.st_ino;
}

static bool is_at_any(const older_file *older, char *const *urls) {
    while (urls && *urls && !is_at(older, *urls)) urls++;
    return urls && *urls;
}

static bool refuse_behind(const older_file *older, const needed_file *file, barn_error *err) {
    return barn_fail(err, BARN_ERROR_FAILED, "'%s' holds data of '%s', which is %s; name another output", older->name,
                     file->url, file->role);
}

/* `file` may be a name under /store/, or a collection that points into other files. NULL is none. */
static GStrv files_behind(const needed_file *file, int depth) {
    if (depth == WITH_ALL_BEHIND) return barn_store_input_files(file->url);
    g_autoptr(barn_rules) rules = barn_is_logical(file->url) ? barn_rules_load(NULL) : NULL;
    return rules ? barn_rules_read_urls(rules, file->url, NULL) : NULL;
}

static char *place_of(const struct stat *status) {
    return g_strdup_printf("%ju:%ju", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
}

static void note_place(known_places *known, const char *url) {
    struct stat status;
    g_hash_table_add(known->places, stat(without_file_scheme(url), &status) == 0 ? place_of(&status) : g_strdup(url));
}

/* False if the older file is known to be none of the guard's. */
static bool may_be_needed(const barn_guard *guard, const older_file *older, int depth) {
    if (!guard->known) return true;
    known_places *known = &guard->known[depth];
    for (; known->files < guard->files->len; known->files++) {
        const needed_file *file = &g_array_index(guard->files, needed_file, known->files);
        g_auto(GStrv) behind = files_behind(file, depth);
        note_place(known, file->url);
        for (char **url = behind; url && *url; url++) note_place(known, *url);
    }
    g_autofree char *place = older->is_remote ? g_strdup(older->name) : place_of(&older->status);
    return g_hash_table_contains(known->places, place);
}

static bool check_needed(const barn_guard *guard, const older_file *older, barn_error *err) {
    /* Looking behind a collection opens it, which a run that only replaces its last result should not pay for. */
    bool may_be_lent = guard && !older->is_remote && contents_of(older->name, &(barn_error){0}) != CONTENTS_REPLACEABLE;
    int depth = may_be_lent ? WITH_ALL_BEHIND : WITH_REPLICAS;
    if (!guard || !may_be_needed(guard, older, depth)) return true;
    for (guint i = 0; i < guard->files->len; i++) {
        const needed_file *file = &g_array_index(guard->files, needed_file, i);
        if (is_at(older, file->url))
            return barn_fail(err, BARN_ERROR_FAILED, "'%s' is %s, and would be overwritten; name another output",
                             older->name, file->role);
        g_auto(GStrv) behind = files_behind(file, depth);
        if (is_at_any(older, behind)) return refuse_behind(older, file, err);
    }
    return true;
}

static void note_first(void *first, const barn_store_entry *entry) {
    if (!*(char **)first) *(char **)first = g_strdup(entry->name);
}

/* A collection of the store that points into the file, or NULL. Asking makes no bookkeeping where there is none. */
static char *find_borrower(const char *path) {
    barn_error ignored;
    g_autoptr(barn_rules) rules = barn_rules_load(&ignored);
    g_auto(GStrv) places = rules ? barn_rules_local_places(rules) : NULL;
    g_autofree char *index = places && *places ? g_build_filename(*places, ".index.sqlite", NULL) : NULL;
    char *first = NULL;
    if (index && g_file_test(index, G_FILE_TEST_EXISTS))
        barn_store_list(&(barn_store_query){.borrows_from = path}, note_first, &first, &ignored);
    return first;
}

static bool check_own_events(const char *name, const char *resolved, unsigned flags, barn_error *err) {
    if (!(flags & BARN_GUARD_ROWS))
        return barn_fail(err, BARN_ERROR_FAILED, "'%s' holds events, and the new output has none; " HOW_TO_GO_ON, name);
    g_autofree char *borrower = find_borrower(name);
    if (!borrower) borrower = find_borrower(resolved);
    return !borrower || barn_fail(err, BARN_ERROR_FAILED, "'%s' points into '%s'; " HOW_TO_GO_ON, borrower, name);
}

static bool check_contents(const char *name, const char *resolved, unsigned flags, barn_error *err) {
    barn_error cause;
    contents_kind contents = contents_of(resolved, &cause);
    if (contents == CONTENTS_COLLECTION)
        return barn_fail(err, BARN_ERROR_FAILED, "'%s' is a file of the store; name another output", name);
    if (flags & BARN_GUARD_FORCE) return true;
    switch (contents) {
    case CONTENTS_OWN_EVENTS: return check_own_events(name, resolved, flags, err);
    case CONTENTS_FOREIGN_EVENTS:
        return barn_fail(err, BARN_ERROR_FAILED, "'%s' holds events that barn did not write; " HOW_TO_GO_ON, name);
    case CONTENTS_FOREIGN_OBJECTS:
        return !(flags & BARN_GUARD_SUM) ||
               barn_fail(err, BARN_ERROR_FAILED,
                         "'%s' may be one of the parts, as barn did not write it; " HOW_TO_GO_ON, name);
    case CONTENTS_FOREIGN_ARCHIVE:
        return barn_fail(err, BARN_ERROR_FAILED, "'%s' is an archive that barn did not write; " HOW_TO_GO_ON, name);
    case CONTENTS_FOREIGN_JSON:
        return barn_fail(err, BARN_ERROR_FAILED, "'%s' is a JSON file that barn did not write; " HOW_TO_GO_ON, name);
    case CONTENTS_UNKNOWN:
        return barn_fail(err, BARN_ERROR_FAILED, "'%s' cannot be read, and may hold events (%s); " HOW_TO_GO_ON, name,
                         cause.message);
    default: return true;
    }
}

/* False if nothing is there that an output would replace. */
static bool find_older(const char *path, older_file *older) {
    *older = (older_file){.name = path, .is_remote = barn_url_is_remote(path)};
    return older->is_remote || (stat(path, &older->status) == 0 && S_ISREG(older->status.st_mode));
}

bool barn_guard_check_needed(const barn_guard *guard, const char *path, barn_error *err) {
    older_file older;
    return !find_older(path, &older) || check_needed(guard, &older, err);
}

bool barn_guard_check(const barn_guard *guard, const char *path, unsigned flags, barn_error *err) {
    older_file older;
    char resolved[PATH_MAX];
    if (!find_older(path, &older)) return true;
    bool is_resolved = !older.is_remote && realpath(path, resolved);
    return check_needed(guard, &older, err) && check_contents(path, is_resolved ? resolved : path, flags, err);
}

/* With its links followed, as far as the path exists. */
static char *resolve(const char *path) {
    char resolved[PATH_MAX];
    if (realpath(path, resolved)) return g_strdup(resolved);
    g_autofree char *directory = g_path_get_dirname(path), *base = g_path_get_basename(path);
    return realpath(directory, resolved) ? g_build_filename(resolved, base, NULL) : g_strdup(path);
}

bool barn_guard_check_apart(const char *path, const char *other, barn_error *err) {
    g_autofree char *first = resolve(path), *second = resolve(other);
    return !g_str_equal(first, second) ||
           barn_fail(err, BARN_ERROR_USAGE, "'%s' is named for two outputs, which need a file each", other);
}
