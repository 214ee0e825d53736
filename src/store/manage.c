/* manage.c - the tools that change the store: rm, mv and reindex.
 * A collection exists while its first file does, so that is the last of its files to come and the first to go. */
#include "io/local.h"
#include "store/builder.h"
#include "store/index.h"
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { BORROWERS_SHOWN = 5 };

typedef struct {
    barn_rules *rules;
    store_index *index;
} store;

static void store_clear(store *s) {
    if (s->index) store_index_close(s->index);
    barn_rules_free(s->rules);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(store, store_clear)

static bool store_open(store *s, barn_error *err) {
    return (s->rules = barn_rules_load(err)) && (s->index = store_index_open(s->rules, err));
}

bool barn_store_reindex(const char *const *remote, void (*on_warning)(void *context, const char *text), void *context,
                        barn_error *err) {
    for (const char *const *name = remote; name && *name; name++) {
        g_autoptr(store_collection) collection = store_collection_open(*name, err);
        if (!collection) return false;
        if (!barn_is_logical(*name)) return barn_fail(err, BARN_ERROR_USAGE, "'%s' is not a name under /store/", *name);
    }
    g_auto(store) s = {0};
    return store_open(&s, err) && s.index->ops->update(s.index, true, remote, on_warning, context, err);
}

/* The paths of a collection's files, the first one first. One whose header is damaged has only that, if `anyhow`. */
static GPtrArray *list_files(const store *s, const char *name, bool anyhow, barn_error *err) {
    g_autofree char *first = g_strconcat(name, BARN_HEADER_SUFFIX, NULL);
    g_auto(GStrv) valid = barn_rules_read_urls(s->rules, name, err);
    g_autofree char *path = valid ? barn_rules_write_url(s->rules, first, err) : NULL;
    if (!path) return NULL;
    if (barn_url_is_remote(path)) {
        barn_fail(err, BARN_ERROR_UNSUPPORTED, "'%s' is on a server, at %s; use that server's own tools", name, path);
        return NULL;
    }
    if (access(path, F_OK) != 0) {
        barn_fail(err, BARN_ERROR_NOT_FOUND, "no collection '%s': there is no file '%s'", name, path);
        return NULL;
    }
    g_autoptr(store_collection) collection = store_collection_open(path, err);
    if (!collection && !anyhow) return NULL;
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, g_strdup(path));
    path[strlen(path) - strlen(BARN_HEADER_SUFFIX)] = 0;
    for (guint i = 0; collection && i < collection->header->files->len; i++) {
        const store_file *file = store_file_at(collection->header, i);
        if (file->own && !g_str_equal(file->name, BARN_HEADER_SUFFIX))
            g_ptr_array_add(paths, g_strconcat(path, file->name, NULL));
    }
    return paths;
}

static void collect_name(void *names, const barn_store_entry *entry) { g_ptr_array_add(names, g_strdup(entry->name)); }

static GPtrArray *find_borrowers(const store *s, const char *name, barn_error *err) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    return s->index->ops->list(s->index, &(barn_store_query){.borrows_from = name}, collect_name, names, err)
               ? g_steal_pointer(&names)
               : NULL;
}

/* `going` is a set of the borrowers that do not count, or NULL. */
static bool check_unborrowed(const store *s, const char *name, GHashTable *going, barn_error *err) {
    g_autoptr(GPtrArray) borrowers = find_borrowers(s, name, err);
    g_autoptr(GString) shown = g_string_new(NULL);
    guint count = 0;
    for (guint i = 0; borrowers && i < borrowers->len; i++)
        if (!(going && g_hash_table_contains(going, borrowers->pdata[i])) && ++count <= BORROWERS_SHOWN)
            g_string_append_printf(shown, "%s'%s'", count > 1 ? ", " : "", (char *)borrowers->pdata[i]);
    if (count > BORROWERS_SHOWN) g_string_append_printf(shown, " and %u more", count - BORROWERS_SHOWN);
    return borrowers && (count == 0 || barn_fail(err, BARN_ERROR_FAILED,
                                                 "'%s' is borrowed from by %s; remove %s first, or use --force", name,
                                                 shown->str, count > 1 ? "these" : "that"));
}

static bool unlink_all(const store *s, const char *name, const GPtrArray *paths, barn_error *err) {
    if (!s->index->ops->doubt(s->index, (const char *[]){name, NULL}, err)) return false;
    for (guint i = 0; i < paths->len; i++)
        if (unlink(paths->pdata[i]) != 0 && errno != ENOENT)
            return barn_fail_errno(err, "cannot remove '%s'", (char *)paths->pdata[i]);
    return s->index->ops->record(s->index, &(store_record){.name = name}, 1, err);
}

/* Removes a collection after those of `going` that borrow from it. */
static bool remove_in_order(const store *s, const char *name, GHashTable *going, barn_error *err) {
    g_autoptr(GPtrArray) paths = NULL;
    if (!g_hash_table_steal_extended(going, name, NULL, (gpointer *)&paths)) return true;
    g_autoptr(GPtrArray) borrowers = find_borrowers(s, name, err);
    for (guint i = 0; borrowers && i < borrowers->len; i++)
        if (!remove_in_order(s, borrowers->pdata[i], going, err)) return false;
    return borrowers && unlink_all(s, name, paths, err);
}

bool barn_store_remove(const char *const *names, bool force, barn_error *err) {
    g_auto(store) s = {0};
    if (!store_open(&s, err)) return false;
    g_autoptr(GHashTable) going =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (const char *const *name = names; *name; name++) {
        GPtrArray *paths = list_files(&s, *name, force, err);
        if (!paths) return false;
        g_hash_table_insert(going, (char *)*name, paths);
    }
    /* A borrower may have been copied in behind the bookkeeping's back. */
    if (!s.index->ops->update(s.index, false, NULL, NULL, NULL, err)) return false;
    for (const char *const *name = names; !force && *name; name++)
        if (!check_unborrowed(&s, *name, going, err)) return false;
    for (const char *const *name = names; *name; name++)
        if (!remove_in_order(&s, *name, going, err)) return false;
    return true;
}

/* A second name for the file where the file system allows that, or else a copy. */
static bool duplicate(const char *from, const char *to, barn_error *err) {
    if (!barn_url_is_remote(to) && link(from, to) == 0) return true;
    g_autoptr(barn_output) output = barn_output_open(to, BARN_OUTPUT_NEW | BARN_OUTPUT_DURABLE, err);
    if (!output) return false;
    int fd = open(from, O_RDONLY | O_CLOEXEC);
    bool ok = (fd >= 0 && barn_fd_copy(fd, barn_output_fd(output))) ||
              barn_fail_errno(err, "cannot copy '%s' to '%s'", from, to);
    if (fd >= 0) close(fd);
    return ok && barn_output_commit(output, err);
}

static bool duplicate_all(const store *s, const GPtrArray *paths, const char *to, barn_error *err) {
    size_t stem = strlen(paths->pdata[0]) - strlen(BARN_HEADER_SUFFIX);
    g_autoptr(GPtrArray) made = g_ptr_array_new_with_free_func(g_free);
    for (guint i = paths->len; i-- > 0;) {
        char *url = store_prepare_place(s->rules, to, (char *)paths->pdata[i] + stem, err);
        if (url && i > 0) unlink(url); /* left by a move that was killed */
        if (url && duplicate(paths->pdata[i], url, err)) {
            g_ptr_array_add(made, url);
            continue;
        }
        g_free(url);
        for (guint k = 0; k < made->len; k++) unlink(made->pdata[k]);
        return false;
    }
    return true;
}

bool barn_store_move(const char *from, const char *to, bool force, barn_error *err) {
    g_auto(store) s = {0};
    g_autoptr(GPtrArray) paths = store_open(&s, err) ? list_files(&s, from, false, err) : NULL;
    if (!paths || !store_check_new_name(s.rules, to, err) ||
        !s.index->ops->update(s.index, false, NULL, NULL, NULL, err) ||
        (!force && !check_unborrowed(&s, from, NULL, err)) ||
        !s.index->ops->doubt(s.index, (const char *[]){to, NULL}, err) || !duplicate_all(&s, paths, to, err))
        return false;
    g_autoptr(store_collection) moved = store_collection_open(to, err);
    return moved && s.index->ops->record(s.index, &(store_record){to, moved->header, moved->first_bytes}, 1, err) &&
           unlink_all(&s, from, paths, err);
}
