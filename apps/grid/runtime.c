/* runtime.c - packs barn for a bare node: an archive that needs only a kernel. */
#include "base/paths.h"
#include "grid/client.h"
#include <barn/output.h>
#include <dlfcn.h>
#include <glob.h>
#include <sys/stat.h>

typedef struct {
    GHashTable *paths; /* of what is to be packed, by its name in the archive */
    char *loader;      /* the name of the dynamic linker */
} runtime;

static void clear_runtime(runtime *self) {
    g_hash_table_unref(self->paths);
    g_free(self->loader);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(runtime, clear_runtime)

/* Adds a file and what ldd names: "NAME => PATH (ADDRESS)" for a library, "PATH (ADDRESS)" for the linker. */
static bool add_with_libraries(runtime *self, const char *path, char *name, barn_error *err) {
    g_hash_table_insert(self->paths, name, g_strdup(path));
    g_autofree char *listing = NULL;
    GError *error = NULL;
    /* Red Hat's ldd warns of each library that is not executable. */
    if (!g_spawn_sync(NULL, (char *[]){"ldd", (char *)path, NULL}, NULL,
                      G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &listing, NULL, NULL, &error))
        return barn_fail_take_gerror(err, BARN_ERROR_FAILED, error);
    g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
    for (char **line = lines; *line; line++) {
        char *library = strchr(*line, '/'), *address = g_strrstr(*line, " (0x");
        if (!library || !address) continue;
        *address = 0;
        g_autofree char *base = g_path_get_basename(library);
        if (!self->loader && g_str_has_prefix(base, "ld-")) self->loader = g_strdup(base);
        g_hash_table_insert(self->paths, g_strconcat("barn/lib/", base, NULL), g_strdup(library));
    }
    return true;
}

/* A node has no use for the server, and MPI and Python must be the site's own. */
static bool add_modules(runtime *self, barn_error *err) {
    g_autofree char *directory = barn_module_directory();
    g_autoptr(GPtrArray) names = barn_grid_list_directory(directory, err);
    for (size_t i = 0; names && i < names->len; i++) {
        const char *name = names->pdata[i];
        if (!g_str_has_suffix(name, ".so") || g_regex_match_simple("^grid_(server|postgres)|mpi|python", name, 0, 0))
            continue;
        g_autofree char *path = g_build_filename(directory, name, NULL);
        if (!add_with_libraries(self, path, g_strconcat("barn/lib/barn/", name, NULL), err)) return false;
    }
    return names != NULL;
}

/* What libraries load by name as they run, which ldd does not show. A node's own would not fit them. */
static bool add_plugins(runtime *self, barn_error *err) {
    static const struct {
        const char *library, *beside;
    } plugins[] = {
        {"barn/lib/libc.so.6", "libnss_{files,dns}.so.2"},             /* host names, before glibc 2.34 */
        {"barn/lib/libXrdCl.so.3", "libXrd{Sec*,Cryptossl}-[0-9].so"}, /* every kind of login */
    };
    bool ok = true;
    for (size_t i = 0; ok && i < G_N_ELEMENTS(plugins); i++) {
        const char *library = g_hash_table_lookup(self->paths, plugins[i].library);
        if (!library) continue;
        g_autofree char *directory = g_path_get_dirname(library);
        g_autofree char *pattern = g_build_filename(directory, plugins[i].beside, NULL);
        glob_t found = {0};
        glob(pattern, GLOB_BRACE, NULL, &found);
        for (size_t k = 0; ok && k < found.gl_pathc; k++) {
            const char *path = found.gl_pathv[k];
            ok = add_with_libraries(self, path, g_strconcat("barn/lib", strrchr(path, '/'), NULL), err);
        }
        globfree(&found);
    }
    return ok;
}

/* It is large, so it goes along only if an analysis has made this process load it. */
static bool add_onnx_runtime(runtime *self, barn_error *err) {
    void *library = dlopen("libonnxruntime.so.1", RTLD_LAZY | RTLD_NOLOAD);
    Dl_info place;
    if (!library || !dladdr(dlsym(library, "OrtGetApiBase"), &place)) return true;
    return add_with_libraries(self, place.dli_fname, g_strdup("barn/lib/libonnxruntime.so.1"), err);
}

/* The recipes, and the fonts of a barn that has its own. Each folder is found by one of its files. */
static bool add_shared_files(runtime *self, barn_error *err) {
    static const char *const known[] = {"barn/physics.barn", "barn/fonts/DejaVuSans.ttf"};
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        g_autofree char *path = barn_shared_file(known[i]);
        if (!path) continue;
        g_autofree char *from = g_path_get_dirname(path), *to = g_path_get_dirname(known[i]);
        g_autoptr(GPtrArray) names = barn_grid_list_directory(from, err);
        if (!names) return false;
        for (size_t k = 0; k < names->len; k++)
            if (g_str_has_suffix(names->pdata[k], strrchr(path, '.')))
                g_hash_table_insert(self->paths, g_build_filename("barn/share", to, names->pdata[k], NULL),
                                    g_build_filename(from, names->pdata[k], NULL));
    }
    return true;
}

GStrv barn_grid_library_directories(const char *program) {
    g_auto(runtime) self = {g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free), NULL};
    barn_error ignored;
    add_with_libraries(&self, program, g_strdup("barn/libexec/barn"), &ignored);
    add_modules(&self, &ignored);
    g_autoptr(GHashTable) directories = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GList) paths = g_hash_table_get_values(self.paths);
    for (GList *path = paths; path; path = path->next)
        if (strstr(path->data, ".so")) g_hash_table_add(directories, g_path_get_dirname(path->data));
    g_autofree char **list = (char **)g_hash_table_get_keys_as_array(directories, NULL);
    return g_strdupv(list);
}

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const grid_entry *)a)->name, ((const grid_entry *)b)->name);
}

static bool write_runtime(runtime *self, int fd, barn_error *err) {
    const grid_archiver *archiver = grid_archiver_load(err);
    g_auto(grid_fd) starter = archiver ? barn_grid_scratch_file(NULL, err) : -1;
    g_autofree char *text =
        g_strdup_printf("#!/bin/sh\nhome=${0%%/*}/..\nexport BARN_PROGRAM=\"$0\"\n"
                        "exec \"$home/lib/%s\" --library-path \"$home/lib\" \"$home/libexec/barn\" \"$@\"\n",
                        self->loader);
    if (starter < 0 || !barn_grid_write(starter, text, strlen(text), err)) return false;
    fchmod(starter, 0700);
    g_hash_table_insert(self->paths, g_strdup("barn/bin/barn"), g_strdup_printf("/proc/self/fd/%d", starter));

    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(grid_entry));
    grid_entry entry;
    GHashTableIter each;
    g_hash_table_iter_init(&each, self->paths);
    while (g_hash_table_iter_next(&each, (void **)&entry.name, (void **)&entry.path))
        g_array_append_val(entries, entry);
    g_array_sort(entries, compare_entries);
    return archiver->pack(fd, (grid_entry *)entries->data, entries->len, true, err);
}

char *barn_grid_pack_runtime(const char *program, const char *path, barn_error *err) {
    g_auto(runtime) self = {g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free), NULL};
    if (!add_with_libraries(&self, program, g_strdup("barn/libexec/barn"), err)) return NULL;
    if (!self.loader) {
        barn_fail(err, BARN_ERROR_FAILED, "ldd names no dynamic linker for '%s'", program);
        return NULL;
    }
    if (!add_modules(&self, err) || !add_plugins(&self, err) || !add_onnx_runtime(&self, err) ||
        !add_shared_files(&self, err))
        return NULL;
    g_autoptr(barn_output) output = barn_output_open(path, 0, err);
    if (!output || !write_runtime(&self, barn_output_fd(output), err)) return NULL;
    g_autofree char *hash = barn_grid_hash_file(barn_output_fd(output), err);
    return hash && barn_output_commit(output, err) ? g_steal_pointer(&hash) : NULL;
}
